import pytest
import torch
from cases import refused


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8, torch.int32])
def test_quantize(npu, cases, dtype):
    for _ in range(8):
        shape = cases.shape(1, 4, empty=False)
        axis = cases.randrange(len(shape))
        # The quotients are exact, and none is a tie.
        x = cases.laid_out(cases.values(shape, torch.int32).float() * 0.75 + 0.0625)
        scales = 2.0 ** -(cases.values([shape[axis]], torch.uint8) % 3).float()
        zeros = cases.values([shape[axis]], torch.uint8).int()
        out = cases.tensor(shape, dtype)
        npu.Quantize(x, scales, zeros, dtype, axis, out)
        along = [-1] + [1] * (len(shape) - 1 - axis)
        wanted = (x.double() / scales.view(along)).round() + zeros.view(along)
        assert torch.equal(out, wanted.clamp(torch.iinfo(dtype).min, torch.iinfo(dtype).max).to(dtype))


def test_scales_must_fit_the_axis(npu):
    with refused("scales of shape"):
        npu.Quantize(torch.ones(2, 3), torch.ones(2), None, torch.int8, 1, torch.ones(2, 3, dtype=torch.int8))
