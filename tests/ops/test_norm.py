import math

import pytest
import torch
from cases import FLOATS, assert_close, refused
from torch.nn import functional

EPSILON = 1e-3


def check(got, wanted, scale=1.0):
    if got is not None:
        is_float = got.dtype == torch.float32
        assert_close(
            got, wanted.reshape(got.shape), ulps=16 if is_float else 1, scale=scale if is_float else scale / 100
        )


def weights(cases, shape, dtype):
    return [cases.choice([None, cases.tensor(shape, dtype), cases.tensor(shape, torch.float32)]) for _ in range(2)]


def affine(x, gamma, beta):
    return x * (1 if gamma is None else gamma) + (0 if beta is None else beta)


def moments(rows):
    mean = rows.mean(-1, keepdim=True)
    return mean, ((rows - mean).square().mean(-1, keepdim=True) + EPSILON).rsqrt()


def some_rows(cases):
    """A tensor, the shape of its rows, and that of a statistic."""
    x = cases.tensor(cases.shape(least=1), cases.choice(FLOATS), special=cases.random() < 0.1)
    axis = cases.randrange(x.dim())
    return x, list(x.shape[axis:]), [*x.shape[:axis], *[1] * (x.dim() - axis) * (cases.random() < 0.8)]


def test_layer_norm(npu, cases):
    for _ in range(120):
        x, shape, statistic = some_rows(cases)
        x += cases.choice([0, 0, 100])
        gamma, beta = weights(cases, shape, x.dtype)
        rows = x.double().flatten(-len(shape))
        wanted = affine(functional.layer_norm(x.double(), shape, eps=EPSILON), gamma, beta)
        y = x if cases.random() < 0.2 else cases.tensor(x.shape, x.dtype)
        mean, rstd = weights(cases, statistic, x.dtype)
        cases.choice([npu.LayerNorm, npu.FastLayerNorm])(x, shape, gamma, beta, EPSILON, y, mean, rstd)
        check(y, wanted, scale=4)
        for got, expected in zip([mean, rstd], moments(rows), strict=True):
            check(got, expected)


def test_group_norm(npu, cases):
    for _ in range(80):
        batch, groups, each, dtype = cases.randint(0, 3), cases.randint(1, 5), cases.randint(1, 4), cases.choice(FLOATS)
        positions = cases.shape(most=2, empty=False)
        x = cases.tensor([batch, groups * each, *positions], dtype)
        gamma, beta = weights(cases, [groups * each], dtype)
        y, mean, rstd = (cases.tensor(shape, dtype) for shape in [x.shape, [batch, groups], [batch, groups]])
        npu.GroupNorm(x, gamma, beta, batch, groups * each, math.prod(positions), groups, EPSILON, y, mean, rstd)
        plain = torch.group_norm(x.double(), groups, eps=EPSILON)
        check(y, affine(plain.movedim(1, -1), gamma, beta).movedim(-1, 1), scale=4)
        rows = x.double().reshape(batch, groups, each * math.prod(positions))
        for got, expected in zip([mean, rstd], moments(rows), strict=True):
            check(got, expected)


def check_rms(x, gamma, y, rstd):
    check(y, functional.rms_norm(x.double(), gamma.shape, gamma.double(), EPSILON), scale=0)
    check(rstd, (x.double().flatten(-gamma.dim()).square().mean(-1) + EPSILON).rsqrt(), scale=0)


def test_rms_norms(npu, cases):
    for _ in range(80):
        x, shape, statistic = some_rows(cases)
        gamma = cases.tensor(shape, cases.choice([x.dtype, torch.float32]))
        residual, y, total = (cases.tensor(x.shape, x.dtype) for _ in range(3))
        rstd, wanted = cases.tensor(statistic, torch.float32), x + residual
        npu.RmsNorm(x, gamma, EPSILON, y, rstd)
        check_rms(x, gamma, y, rstd)
        npu.AddRmsNorm(x, residual, gamma, EPSILON, y, rstd, total)
        assert_close(total, wanted, ulps=0)
        check_rms(wanted, gamma, y, rstd)
        npu.InplaceAddRmsNorm(x, residual, gamma, EPSILON, rstd)
        assert_close(residual, wanted, ulps=0)
        check_rms(wanted, gamma, x, rstd)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [[37, 64], [300, 4096], [3, 40_000], [3, 20_004], [2, 270_016], [2, 140_004]])
def test_long_rows(npu, cases, dtype, shape):
    """On a GPU: a part of a warp, a block, a cluster of blocks, and pieces; with and without alignment."""
    x, residual, y = (cases.values(shape, dtype) for _ in range(3))
    gamma, beta = cases.values([2, shape[1]], cases.choice([dtype, torch.float32]))
    mean, rstd = torch.zeros(2, len(x), 1)
    x[0] += 100
    npu.LayerNorm(x, shape[1:], gamma, beta, EPSILON, y, mean, rstd)
    check(y, affine(functional.layer_norm(x.double(), shape[1:], eps=EPSILON), gamma, beta), scale=4)
    for got, expected in zip([mean, rstd], moments(x.double()), strict=True):
        check(got, expected)

    planes, scales = x.view(1, 4 * len(x), -1), cases.values([4 * len(x)], dtype)
    npu.GroupNorm(planes, scales, None, *planes.shape, len(x), EPSILON, y.view_as(planes), mean.t(), rstd.t())
    check(y, torch.group_norm(planes.double(), len(x), eps=EPSILON) * scales[:, None], scale=4)

    wanted = x + residual
    npu.InplaceAddRmsNorm(x, residual, gamma, EPSILON, rstd)
    assert torch.equal(residual, wanted)
    check_rms(wanted, gamma, x, rstd)


def test_a_long_row_stays_accurate(npu):
    """Equal terms round the same way each time, so their errors add up."""
    x, rstd = torch.full([1, 3_000_001], 1.1), torch.zeros(1)
    npu.RmsNorm(x, x[0], 0.0, torch.empty_like(x), rstd)
    assert_close(rstd, 1 / x[:, 0].double(), ulps=16)


def test_the_sum_may_take_the_place_of_gamma(npu, cases):
    x, residual, gamma, y = (cases.values([50], torch.float32) for _ in range(4))
    total, rstd = gamma.clone(), torch.zeros(1)
    npu.AddRmsNorm(x, residual, total, EPSILON, y, rstd, total)
    assert torch.equal(total, x + residual)
    check_rms(total, gamma, y, rstd)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_outputs_that_stream(npu, cases, dtype):
    x, gamma = cases.values([3, 1001], dtype), cases.values([1001], dtype)
    copies = (16 << 20) // x.nbytes + 1
    many, rstd = x.expand(copies, 3, 1001), torch.empty(copies, 3, 1)
    y, total = (torch.empty(many.shape, dtype=dtype) for _ in range(2))
    npu.AddRmsNorm(many, many, gamma, EPSILON, y, rstd, total)
    check_rms(x + x, gamma, y[0], rstd[0])
    assert torch.equal(y, y[0].expand(y.shape))
    assert torch.equal(total, (x + x).expand(y.shape))
    npu.LayerNorm(many, [1001], gamma, None, EPSILON, y, None, None)
    check(y[0], functional.layer_norm(x.double(), [1001], gamma.double(), eps=EPSILON), scale=4)
    assert torch.equal(y, y[0].expand(y.shape))


def test_refusals(npu):
    x, gamma, rstd = torch.zeros(4, 8), torch.zeros(8), torch.zeros(4, 1)
    with refused("x is DOUBLE"):
        npu.RmsNorm(x.double(), gamma, EPSILON, x.double(), rstd)
    with refused("gamma .4. must match"):
        npu.RmsNorm(x, gamma[:4], EPSILON, x, rstd)
    with refused("rstdOut has the shape"):
        npu.RmsNorm(x, gamma, EPSILON, x, rstd[:3])
    with refused("x2 has the shape"):
        npu.AddRmsNorm(x, gamma, gamma, EPSILON, x, rstd, x.clone())
    with refused("normalizedShape"):
        npu.LayerNorm(x, [4], None, None, EPSILON, x, None, None)
    with refused("weightOptional is FLOAT16"):
        npu.LayerNorm(x, [8], gamma.half(), None, EPSILON, x, None, None)
    with refused("group is 3"):
        npu.GroupNorm(x, None, None, 4, 8, 1, 3, EPSILON, x, rstd, rstd.clone())
    with refused("HxW"):
        npu.GroupNorm(x, None, None, 4, 8, 2, 1, EPSILON, x, rstd, rstd.clone())
