import math

import pytest
import torch
from cases import FLOATS, NULL_PARAMETER, assert_close, refused

EPSILON, MOMENTUM = 1e-3, 0.25
# Long planes in pieces, many rows of columns, more channels than a block holds, and no channel but one.
SHAPES = [[2, 2, 40_001], [700, 70], [3, 2100], [70, 37, 7, 7], [9, 1, 3000], [2, 1100, 3]]


def check(got, wanted, scale=1.0):
    is_float = got.dtype == torch.float32
    assert_close(got, wanted, ulps=32 if is_float else 1, scale=scale if is_float else scale / 50)


def batches(cases, count=40):
    """Each with at least four elements in a channel, some far from 0, and some with their channels last."""
    for shape in SHAPES + [cases.shape(least=2, empty=False) for _ in range(count)]:
        if math.prod(shape) >= 4 * shape[1]:
            x = cases.tensor(shape, cases.choice(FLOATS))
            x += cases.choice([0, 0, 10])
            yield x.movedim(1, -1).contiguous().movedim(-1, 1) if cases.random() < 0.3 else x


def numbers(cases, x, count, dtype=None):
    return [cases.tensor([x.shape[1]], dtype or cases.choice([x.dtype, torch.float32])) for _ in range(count)]


def doubled(*tensors):
    return [None if tensor is None else tensor.double().contiguous() for tensor in tensors]


@pytest.mark.parametrize("training", [False, True])
def test_batch_norm(npu, cases, training):
    for x in batches(cases):
        gamma, beta = (cases.choice([None, each, each]) for each in numbers(cases, x, 2))
        mean, variance = numbers(cases, x, 2)
        variance.abs_().add_(0.5)
        if training and cases.random() < 0.2:
            mean = variance = None
        wide = doubled(x, gamma, beta, mean, variance)
        wanted = torch.native_batch_norm(*wide, training, MOMENTUM, EPSILON)
        y, saved = x if cases.random() < 0.2 else cases.tensor(x.shape, x.dtype), numbers(cases, x, 2, torch.float32)
        npu.BatchNorm(x, gamma, beta, mean, variance, training, MOMENTUM, EPSILON, y, *saved)
        check(y, wanted[0], scale=4)
        for got, expected in zip(
            saved, wanted[1:] if training else [wide[3], (wide[4] + EPSILON).rsqrt()], strict=True
        ):
            check(got, expected)
        for got, expected in zip([mean, variance] * (mean is not None), wide[3:], strict=False):
            check(got, expected)


def statistics_of(x):
    return [each.float() for each in torch.native_batch_norm(x.double(), None, None, None, None, True, 0, EPSILON)[1:]]


@pytest.mark.parametrize("training", [False, True])
def test_gradients(npu, cases, training):
    for x in batches(cases):
        dy, dx = (cases.tensor(x.shape, x.dtype) for _ in range(2))
        gamma, mean, variance = numbers(cases, x, 3)
        inputs = [dy, x, gamma, mean, variance.abs() + 0.5, *statistics_of(x)]
        mask = [cases.random() < 0.8 for _ in range(3)]
        wanted = torch.ops.aten.native_batch_norm_backward(*doubled(*inputs), training, EPSILON, [True] * 3)
        outputs = [
            each if is_wanted else None for each, is_wanted in zip([dx, *numbers(cases, x, 2)], mask, strict=True)
        ]
        npu.BatchNormBackward(*inputs, training, EPSILON, mask, *outputs)
        sums = math.sqrt(x.numel() / x.shape[1]) * (1 if training else 10)
        for got, expected, scale in zip(outputs, wanted, [8, sums, sums], strict=True):
            if got is not None:
                check(got, expected, scale)


def test_a_batch_in_parts_matches_the_whole(npu, cases):
    x, dy = cases.values([2, 9, 5, 6, 7], torch.float32) + 3
    gamma, beta, mean, variance = numbers(cases, x, 4, torch.float32)
    wide = doubled(x, gamma, beta, mean, variance)
    y, *saved = torch.native_batch_norm(*wide, True, MOMENTUM, EPSILON)
    wanted = torch.ops.aten.native_batch_norm_backward(
        dy.double(), *wide[:2], None, None, *saved, True, EPSILON, [True] * 3
    )
    parts, counts = [slice(0, 2), slice(2, 9)], torch.tensor([2 * 42, 7 * 42], dtype=torch.int32)

    own, joint = torch.zeros(2, 2, 5), torch.zeros(2, 5)
    for i, part in enumerate(parts):
        npu.BatchNormStats(x[part], EPSILON, *own[:, i])
    npu.BatchNormGatherStatsWithCounts(x, *own, mean, variance, MOMENTUM, EPSILON, counts.float(), *joint)
    for got, expected in zip([*joint, mean, variance], [*saved, *wide[3:]], strict=True):
        check(got, expected)

    out, sums = torch.empty_like(x), torch.zeros(4, 2, 5)
    npu.BatchNormElemt(x, gamma, beta, *joint, EPSILON, out)
    check(out, y, scale=4)
    for i, part in enumerate(parts):
        npu.BatchNormReduceBackward(dy[part], x[part], *joint, gamma, True, True, True, *sums[:, i])
    totals = sums.sum(1)
    for part in parts:
        npu.BatchNormElemtBackward(dy[part], x[part], *joint, gamma, *totals[:2], counts, out[part])
    for got, expected, scale in zip([out, *totals[2:]], wanted, [4, 100, 100], strict=True):
        check(got, expected, scale)

    averages = torch.zeros(2, 5)
    for i, part in enumerate(parts):
        npu.BatchNormReduce(x[part], *own[:, i])
    npu.SyncBatchNormGatherStats(*own, counts, *averages, MOMENTUM, EPSILON, *joint)
    for got, expected in zip([*joint, *averages / MOMENTUM], [*saved, saved[0], saved[1] ** -2 - EPSILON], strict=True):
        check(got, expected, scale=10)


def test_an_output_that_streams(npu, cases):
    x, variance = cases.values([1, 3, 1001], torch.float32), torch.tensor([1.0, 4, 16])
    y = torch.empty(1400, 3, 1001)
    npu.BatchNorm(x.expand(y.shape), None, None, None, variance, False, 0.0, 0.0, y, None, None)
    assert torch.equal(y, (x / variance.sqrt()[:, None]).expand(y.shape))


def test_an_empty_batch_leaves_the_averages(npu):
    x, averages, saved = torch.zeros(0, 3, 4), torch.ones(2, 3), torch.ones(2, 3)
    npu.BatchNorm(x, None, None, *averages, True, MOMENTUM, EPSILON, x, *saved)
    assert torch.equal(averages, torch.ones(2, 3))


def test_refusals(npu):
    x, numbers = torch.zeros(4, 3, 2), torch.zeros(3)
    with refused("weight has the shape"):
        npu.BatchNorm(x, numbers[:2], None, None, None, True, MOMENTUM, EPSILON, x, None, None)
    with refused("input has the shape"):
        npu.BatchNormStats(numbers, EPSILON, numbers, numbers.clone())
    with refused("training needs saveMean"):
        npu.BatchNormBackward(x, x, *[None] * 5, True, EPSILON, [True, False, False], x, None, None)
    with refused("gradWeight is null", NULL_PARAMETER):
        npu.BatchNormBackward(x, x, *[None] * 5, False, EPSILON, [True, True, False], x, None, None)
