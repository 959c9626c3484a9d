"""Routing among experts."""

import math

import pytest
import torch
from cases import FLOATS, assert_close, refused


def check(npu, cases, x, k):
    """Both forms, against a softmax in float64 and a stable sort."""
    tokens, count = x.shape[:-1], x.shape[-1]
    finished = cases.choice([None, cases.tensor(tokens, torch.bool)])
    best, chosen = (each[..., :k] for each in x.double().sort(dim=-1, descending=True, stable=True))
    softmax = x.double().softmax(-1)
    named = chosen if finished is None else chosen.masked_fill(finished.unsqueeze(-1), count)
    ulps = 16 if x.dtype == torch.float32 else 1

    y, experts, rows = (cases.tensor(chosen.shape, dtype) for dtype in [x.dtype, torch.int32, torch.int32])
    npu.MoeGatingTopKSoftmax(x, finished, k, y, experts, rows)
    assert_close(y, softmax.gather(-1, chosen), ulps)
    assert_close(experts, named)
    assert_close(rows, torch.arange(rows.numel()).view(k, math.prod(tokens)).t().reshape(rows.shape))

    for renorm, gives_softmax in [(0, False), (0, True), (1, cases.random() < 0.5)]:
        is_due = gives_softmax and renorm == 0
        result = cases.tensor(x.shape, torch.float32) if is_due else cases.choice([None, torch.zeros(0)])
        npu.MoeGatingTopKSoftmaxV2(x, finished, k, renorm, gives_softmax, y.fill_(-1), experts.fill_(-1), result)
        assert_close(y, best.softmax(-1) if renorm else softmax.gather(-1, chosen), ulps)
        assert_close(experts, named)
        if is_due:
            assert_close(result, softmax, ulps=16)


def test_any_shape(npu, cases):
    for _ in range(60):
        count = cases.length(empty=False)
        tokens = [min(length, 17) for length in cases.shape(1, 2)]
        x = cases.tensor([*tokens, count], cases.choice(FLOATS), special=cases.random() < 0.2)
        check(npu, cases, x, cases.randint(1, cases.choice([count, min(count, 8)])))


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_sizes_of_models(npu, cases, dtype):
    for count, k in [(8, 2), (60, 4), (128, 8), (256, 8), (384, 8), (1024, 32), (5120, 9)]:
        check(npu, cases, cases.values([131, count], dtype), k)


def test_ties_and_masks_choose_the_first_experts(npu, cases):
    x = cases.values([40, 160], torch.int32).remainder(3).float()
    x[::2, 3:] = -math.inf
    check(npu, cases, x, 6)


def test_refusals(npu):
    x, y, indices = torch.zeros(4, 8), torch.zeros(4, 2), torch.zeros(4, 2, dtype=torch.int32)
    with refused("x is DOUBLE"):
        npu.MoeGatingTopKSoftmax(x.double(), None, 2, y.double(), indices, indices.clone())
    for k in [0, 9]:
        with refused(f"k is {k}"):
            npu.MoeGatingTopKSoftmax(x, None, k, y, indices, indices.clone())
    with refused("finishedOptional has the shape"):
        npu.MoeGatingTopKSoftmax(x, torch.zeros(8, dtype=torch.bool), 2, y, indices, indices.clone())
    with refused("rowIdxOut is INT64"):
        npu.MoeGatingTopKSoftmax(x, None, 2, y, indices, indices.long())
    with refused("yOut has the shape"):
        npu.MoeGatingTopKSoftmaxV2(x, None, 3, 0, False, y, indices, None)
    with refused("renorm is 2"):
        npu.MoeGatingTopKSoftmaxV2(x, None, 2, 2, False, y, indices, None)
    with refused("softmaxResultOutOptional is FLOAT16"):
        npu.MoeGatingTopKSoftmaxV2(x, None, 2, 0, True, y, indices, x.half())
