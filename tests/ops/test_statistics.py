"""Moments, joint extremes, truth, and the scans other than plain sums."""

import math

import aclop
import pytest
import torch
from cases import FLOATS, INTEGERS, assert_close, refused, wide

pytestmark = pytest.mark.filterwarnings("ignore:.*degrees of freedom")

# Pieces of rows and of columns, sets of channels, and axes that need a copy.
LARGE = [
    ([140_001], [0]),
    ([600, 70], [0]),
    ([3, 70, 4200], [1]),
    ([5, 9, 70_000], [0, 2]),
    ([3, 4, 5, 6, 7], [0, 2, 4]),
]


def reductions(cases, dtypes, count=40, special=False, empty=True):
    """An input, its axes, whether they stay, and the result's shape."""
    shapes = [cases.shape(empty=empty) for _ in range(count)]
    drawn = [(shape, cases.sample(range(len(shape)), cases.randint(0, len(shape)))) for shape in shapes]
    for shape, dims in [*cases.sample(LARGE, 3), *drawn]:
        x, keeps = cases.tensor(shape, cases.choice(dtypes), special and cases.random() < 0.3), cases.random() < 0.5
        yield x, dims, keeps, torch.empty(shape, device="meta").sum(dims, keeps).shape


def every(dims, x):
    return dims or list(range(x.dim()))


def check(got, wanted, scale=1.0):
    assert_close(
        got, wanted, ulps=32 if got.element_size() > 2 else 1, scale=scale if got.element_size() > 2 else scale / 50
    )


def test_moments(npu, cases):
    for x, dims, keeps, shape in reductions(cases, FLOATS):
        x += cases.choice([0, 100])
        correction = cases.choice([0, 1, 1, 2])
        variance, mean = torch.var_mean(x.double(), dims or None, correction=correction, keepdim=keeps)
        for name, wanted in [
            ("VarCorrection", [variance]),
            ("Std", [variance.sqrt()]),
            ("VarMean", [variance, mean]),
            ("StdMeanCorrection", [variance.sqrt(), mean]),
        ][cases.randrange(2) :: 2]:
            outputs = [cases.tensor(shape, x.dtype) for _ in wanted]
            npu.run(name, x, dims, correction, keeps, *outputs)
            for got, expected in zip(outputs, wanted, strict=True):
                check(got, expected)
    out = torch.zeros([])
    npu.Var(torch.tensor([1.0, 3.0]), None, True, False, out)
    assert out == 2


def test_joint_extremes(npu, cases):
    for x, dims, keeps, shape in reductions(
        cases, [*FLOATS, *FLOATS, torch.int8, torch.int64], special=True, empty=False
    ):
        least, most = (cases.tensor(shape, x.dtype) for _ in range(2))
        if len(dims) == 1:
            npu.AminmaxDim(x, dims[0], keeps, least, most)
        elif dims or keeps:
            npu.Aminmax(x, dims, keeps, least, most)
        else:
            npu.AminmaxAll(x, least, most)
        assert_close(least, x.amin(dims, keeps), ulps=0)
        assert_close(most, x.amax(dims, keeps), ulps=0)


def test_log_sum_exp(npu, cases):
    for x, dims, keeps, shape in reductions(cases, [*FLOATS, torch.int32], special=True):
        out = cases.tensor(shape, x.dtype if x.is_floating_point() else torch.float32)
        npu.LogSumExp(x, dims, keeps, out)
        check(out, x.double().logsumexp(every(dims, x) or 0, keeps))


def test_nansum(npu, cases):
    for x, dims, keeps, shape in reductions(cases, [*FLOATS, torch.float64, torch.int64], special=True):
        out = cases.tensor(shape, x.dtype)
        npu.ReduceNansum(x, dims, keeps, x.dtype, out)
        check(out, wide(x).nansum(dims or None, keeps), scale=math.sqrt(x.numel() / max(out.numel(), 1)))


def test_vector_norm(npu, cases):
    for x, dims, keeps, shape in reductions(cases, FLOATS, count=15, empty=False):
        order, out = cases.choice([0, 1, 2, 3.5, math.inf, -math.inf]), cases.tensor(shape, torch.float32)
        npu.LinalgVectorNorm(x, order, dims, keeps, out.dtype, out)
        check(out, torch.linalg.vector_norm(x.double(), order, dims or None, keeps), scale=0)


@pytest.mark.parametrize(("order", "given"), [(0.5, 0.5), (0, 0.0), (math.inf, 2.0**31), (-math.inf, -(2.0**31))])
def test_vector_norm_in_two_types(npu, cases, order, given):
    x, total = cases.values([3, 40, 5], torch.float32), torch.zeros(3, 5)
    aclop.run(npu, "LpNormReduceV2", [x], [total], p=given, axes=[1], keepdim=False, epsilon=0.0)
    aclop.check(npu, "LpNormUpdateV2", [total], torch.linalg.vector_norm(x, order, 1), p=given, epsilon=0.0)


def test_renorm_of_order_0_counts(npu):
    x = torch.tensor([[3.0, 0, 0], [3, 6, 9]])
    npu.InplaceRenorm(x, 0, 0, 1.0)
    check(x, torch.tensor([[3.0, 0, 0], [1, 2, 3]]))


def test_renorm(npu, cases):
    for _ in range(20):
        x = cases.tensor(cases.shape(least=2), cases.choice(FLOATS))
        arguments = cases.choice([1, 2, 3.0]), cases.randrange(x.dim()), cases.choice([0.5, 3.0])
        wanted, out = x.double().renorm(*arguments), cases.tensor(x.shape, x.dtype)
        npu.Renorm(x, *arguments, out)
        npu.InplaceRenorm(x, *arguments)
        check(out, wanted, scale=0)
        assert torch.equal(x, out)


@pytest.mark.parametrize("name", ["All", "Any"])
def test_truth(npu, cases, name):
    for x, dims, keeps, shape in reductions(cases, [torch.bool, torch.bool, *FLOATS, *INTEGERS], special=True):
        is_rare = torch.rand(x.shape, generator=cases.generator) < 0.7 * math.prod(shape) / max(x.numel(), 1)
        x.masked_fill_(x == 0, 1).masked_fill_(is_rare if name == "All" else ~is_rare, 0)
        out = cases.tensor(shape, cases.choice([torch.bool, torch.uint8]))
        npu.run(name, x, dims, keeps, out)
        assert_close(out, getattr(x, name.lower())(every(dims, x), keeps))


def test_equal(npu, cases):
    for _ in range(30):
        x = cases.tensor(cases.shape(), cases.choice([*FLOATS, *INTEGERS]), special=cases.random() < 0.2)
        other = x.clone().contiguous()
        if other.numel() and cases.random() < 0.5:
            other.view(-1)[cases.randrange(other.numel())] += 1
        other, out = other[None] if cases.random() < 0.1 else cases.laid_out(other), cases.tensor([1], torch.bool)
        npu.Equal(x, other, out)
        assert out.item() == torch.equal(x, other)


def lines(cases, dtypes, special=False):
    for _ in range(40):
        x = cases.tensor(cases.shape(), cases.choice(dtypes), special and cases.random() < 0.3)
        yield x, cases.randrange(max(x.dim(), 1))


def test_exclusive_and_reversed_sums(npu, cases):
    for x, dim in lines(cases, [torch.float32, torch.int32]):
        exclusive, reverse, out = cases.random() < 0.5, cases.random() < 0.5, cases.tensor(x.shape, x.dtype)
        npu.CumsumV2(x, dim, exclusive, reverse, out)
        sums = wide(x).flip(dim).cumsum(dim).flip(dim) if reverse else wide(x).cumsum(dim)
        check(out, sums - x * exclusive)


def test_running_products(npu, cases):
    for x, dim in lines(cases, [*FLOATS, torch.float64, torch.int64]):
        if x.is_floating_point():
            x.copy_(x.sign() * (x / 50).exp())
        wanted, out = wide(x).cumprod(dim), cases.tensor(x.shape, x.dtype)
        npu.Cumprod(x, dim, x.dtype, out)
        npu.InplaceCumprod(x, dim)
        assert_close(out, wanted, ulps=256 if x.dtype == torch.float64 else 2)
        assert torch.equal(x, out)


@pytest.mark.parametrize("name", ["Cummax", "Cummin"])
def test_running_extremes(npu, cases, name):
    for x, dim in lines(cases, [*FLOATS, torch.float64, torch.int8, torch.int64, torch.bool], special=True):
        outputs = cases.tensor(x.shape, x.dtype), cases.tensor(x.shape, cases.choice([torch.int32, torch.int64]))
        npu.run(name, x, dim, *outputs)
        for got, expected in zip(outputs, getattr(x, name.lower())(dim), strict=True):
            assert_close(got, expected, ulps=0)


def test_refusals(npu):
    x = torch.zeros(4, 8)
    with refused("meanOut has the shape"):
        npu.VarMean(x, [1], 1, False, x[:, 0], x[0].clone())
    with refused("no elements to choose from"):
        npu.Aminmax(x[:0], [0], False, x[0], x[1])
    with refused("out is FLOAT"):
        npu.Any(x, [0], False, x[0])
    with refused("p is -1"):
        npu.Renorm(x, -1, 0, 1.0, x)
