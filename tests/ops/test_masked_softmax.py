"""Softmax of attention's scores, and the joining of two attentions."""

import pytest
import torch
from cases import FLOATS, assert_close, refused

F32 = torch.float32


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_scaled_masked_softmax(npu, cases, dtype):
    for _ in range(15):
        shape = [2, cases.randint(1, 3), cases.choice([0, 1, 5, 40]), cases.length(False)]
        x, y, dy, dx = (cases.tensor(shape, dtype) for _ in range(4))
        mask = cases.tensor(cases.broadcastable_to(shape), torch.bool)
        npu.ScaledMaskedSoftmax(x, mask, 0.7, False, y)
        assert_close(y, (x.double() * 0.7).masked_fill(mask, -10000).softmax(-1), ulps=8)
        npu.ScaledMaskedSoftmaxBackward(dy, y, mask, 0.7, False, dx)
        wanted = 0.7 * y.double() * (dy - (dy.double() * y).sum(-1, keepdim=True))
        assert_close(dx, wanted.masked_fill(mask, 0), ulps=4, scale=1)
    with refused("fixedTriuMask"):
        npu.ScaledMaskedSoftmax(x, mask, 0.7, True, y)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_windows_with_a_relative_bias(npu, cases, dtype):
    for leading in ([2, 3], [6]):
        x, out = (cases.tensor([*leading, 4, 5, 49], dtype) for _ in range(2))
        mask, bias = cases.tensor([3, 5, 49], dtype), cases.tensor([4, 5, 49], dtype)
        npu.MaskedSoftmaxWithRelPosBias(x, mask, bias, 0.5, 0, out)
        wanted = x.double().reshape(2, 3, 4, 5, 49) * 0.5 + mask[:, None] + bias
        assert_close(out, wanted.softmax(-1).view(x.shape), ulps=12)


@pytest.mark.parametrize("layout", ["SBH", "TND", "TND by tokens"])
def test_ring_attention_update(npu, cases, layout):
    """Two halves of the keys give what all of them do."""
    lengths, heads = [3, 0, 6], 2
    scores, values = cases.values([9, heads, 20], torch.float64) * 3, cases.values([heads, 20, 16], torch.float64)

    def statistic(numbers):
        if layout == "SBH":
            numbers = numbers.T[None]
        elif layout == "TND":
            numbers = torch.cat([part.T.flatten() for part in numbers.split(lengths)]).view(9, heads)
        return cases.laid_out(numbers[..., None].expand(*numbers.shape, 8).float())

    def attention(keys):
        own = scores[..., keys]
        out, peak = torch.einsum("thk,hkd->thd", own.softmax(-1), values[:, keys]), own.amax(-1)
        out = out.reshape(9, 1, -1) if layout == "SBH" else out
        return cases.laid_out(out.float()), statistic(peak), statistic((own - peak[..., None]).exp().sum(-1))

    wanted = attention(slice(None))
    inputs = [*attention(slice(7)), *attention(slice(7, 20)), torch.tensor([0, 3, 3, 9]), layout[:3]]
    outputs = [cases.tensor(each.shape, F32) for each in wanted]
    if layout == "TND by tokens":
        npu.RingAttentionUpdateV2(*inputs, "TND", *outputs)
    else:
        npu.RingAttentionUpdate(*inputs, *outputs)
    for got, each in zip(outputs, wanted, strict=True):
        assert_close(got, each, ulps=16, scale=1)
