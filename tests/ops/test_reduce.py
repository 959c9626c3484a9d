"""Reductions and running sums."""

import math

import pytest
import torch
from cases import FLOATS, INTEGERS, NOT_IMPLEMENTED, assert_close, refused, wide

REALS = [*FLOATS, torch.float64]
NUMBERS = REALS + INTEGERS
# Rows of several pieces, columns of several pieces and tiles, and more rows than a tile.
LARGE = [([3, 40_001], 1), ([70_001, 3], 0), ([2, 300, 2100], 1), ([2500, 9], 1)]


def some_axes(cases, shape):
    """None at all means every one."""
    axes = [axis - len(shape) * cases.randint(0, 1) for axis in range(len(shape)) if cases.random() < 0.5]
    cases.shuffle(axes)
    return axes


def one_axis(cases, shape):
    rank = max(len(shape), 1)
    return cases.randint(-rank, rank - 1)


def size_of(x):
    """What the rounding errors of a sum of these are proportional to."""
    return x.double().nan_to_num(0, 0, 0).abs()


def largest(x):
    return x.max() if x.numel() else 0


def test_sums_and_means(npu, cases):
    for _ in range(150):
        source = cases.choice([*NUMBERS, torch.bool])
        dtype = cases.choice([source, source, torch.float32, cases.choice(REALS)])
        if not source.is_floating_point:
            dtype = cases.choice([dtype, torch.int64, torch.int8])
        x = cases.tensor(cases.shape(), source, special=cases.random() < 0.2)
        axes, keeps = some_axes(cases, x.shape), cases.random() < 0.5
        operators = [(npu.ReduceSum, torch.sum)] + [(npu.Mean, torch.mean)] * (dtype in REALS and source in NUMBERS)
        for operator, reference in operators:
            wanted = reference(wide(x.to(dtype)), axes, keeps)
            out = cases.tensor(wanted.shape, dtype)
            operator(x, axes, keeps, dtype, out)
            scale = largest(reference(size_of(x), axes, keeps).nan_to_num())
            assert_close(out, wanted, scale=scale * (1 if dtype.itemsize >= 4 else 1e-3))


@pytest.mark.parametrize(("shape", "axis"), [([3_000_001], 0), ([400_001, 5], 0), *LARGE])
def test_long_sums_stay_accurate(npu, cases, shape, axis):
    x = torch.rand(shape, generator=cases.generator) + 1
    wanted = x.double().sum(axis)
    out = torch.empty(wanted.shape)
    npu.ReduceSum(x, [axis], False, torch.float32, out)
    assert_close(out, wanted, ulps=6)
    npu.Norm(x, 2.0, [axis], False, out)
    assert_close(out, x.double().norm(2, axis), ulps=6)


def test_more_than_two_to_the_31_elements(npu):
    x, out = torch.arange(4096).remainder(4).half().expand(2**19 + 1, 4096), torch.zeros([])
    npu.Mean(x, [], False, torch.float32, out)
    assert_close(out, torch.tensor(1.5))


def test_products(npu, cases):
    for _ in range(60):
        dtype = cases.choice(NUMBERS)
        x = cases.values(cases.shape(), dtype)
        x = cases.laid_out(1 + x / 64 if dtype.is_floating_point else x | 1)
        axis, keeps = one_axis(cases, x.shape), cases.random() < 0.5
        wanted = wide(x).prod(axis, keeps)
        out, total = cases.tensor(wanted.shape, dtype), cases.tensor([], dtype)
        npu.ProdDim(x, axis, keeps, dtype, out)
        npu.Prod(x, dtype, total)
        ulps = 4 + x.numel() * (dtype.itemsize >= 4) / 4
        assert_close(out, wanted, ulps)
        if x.numel() < 20_000:
            assert_close(total, wide(x).prod(), ulps)


@pytest.mark.parametrize("p", [0.0, 1.0, 2.0, 3.0, 0.5, -1.0, math.inf, -math.inf])
def test_norms(npu, cases, p):
    for _ in range(20):
        x = cases.tensor(cases.shape(empty=0 <= p < math.inf), cases.choice(FLOATS), special=cases.random() < 0.2)
        axes, keeps = some_axes(cases, x.shape), cases.random() < 0.5
        wanted = torch.linalg.vector_norm(x.double(), p, axes or None, keeps)
        out = cases.tensor(wanted.shape, cases.choice([x.dtype, torch.float32]))
        npu.Norm(x, p, axes, keeps, out)
        assert_close(out, wanted, ulps=12 if out.dtype == torch.float32 else 1)


def test_extremes(npu, cases):
    for _ in range(60):
        x = cases.tensor(cases.shape(empty=False), cases.choice([*NUMBERS, torch.bool]), special=cases.random() < 0.3)
        axes, keeps = some_axes(cases, x.shape), cases.random() < 0.5
        for over_axes, over_all, reference in [(npu.Amax, npu.Max, torch.amax), (npu.Amin, npu.Min, torch.amin)]:
            wanted = reference(x, axes, keeps)
            out, single = cases.tensor(wanted.shape, x.dtype), cases.tensor([], x.dtype)
            over_axes(x, axes, keeps, out)
            over_all(x, single)
            assert_close(out, wanted, ulps=0)
            assert_close(single, reference(x), ulps=0)


def test_the_first_extreme_is_found(npu, cases):
    shapes = [cases.shape(empty=False) for _ in range(60)]
    for shape, axis in [(shape, one_axis(cases, shape)) for shape in shapes] + LARGE * 3:
        x = cases.tensor(shape, cases.choice(NUMBERS), special=cases.random() < 0.3)
        keeps = cases.random() < 0.5
        for index_only, both, reference in [(npu.ArgMax, npu.MaxDim, torch.max), (npu.ArgMin, npu.MinDim, torch.min)]:
            wanted = reference(wide(x), axis, keeps)
            indices = cases.tensor(wanted.indices.shape, cases.choice([torch.int32, torch.int64]))
            index_only(x, axis, keeps, indices)
            assert_close(indices, wanted.indices)
            if x.dtype in [*FLOATS, torch.int64]:
                values = cases.tensor(indices.shape, x.dtype)
                both(x, axis, keeps, values, indices.fill_(-1))
                assert_close(values, wanted.values, ulps=0)
                assert_close(indices, wanted.indices)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int32, torch.int64])
def test_long_lines_of_whole_numbers(npu, cases, dtype):
    """Their sums are exact and their extremes recur. On a GPU they take clusters of blocks, or several launches."""
    for shape, axis in [([2, 150_001], 1), ([2_200_003], 0), ([2, 9000, 16], 1), ([100, 4096], 0)]:
        x = torch.randint(-2, 3, shape, generator=cases.generator)
        x = (x + 5 * (torch.rand(shape, generator=cases.generator) < 5 / shape[axis])).to(dtype)
        sums, indices = torch.zeros(2, *x.select(axis, 0).shape, dtype=torch.int64)
        sums, running = sums.float() if dtype.is_floating_point else sums, torch.empty_like(x)
        npu.ReduceSum(x, [axis], False, sums.dtype, sums)
        npu.ArgMax(x, axis, False, indices)
        npu.Cumsum(x, axis, dtype, running)
        assert torch.equal(sums.long(), x.long().sum(axis))
        assert torch.equal(indices, x.argmax(axis))
        assert torch.equal(running, x.long().cumsum(axis).to(dtype))


def test_running_sums(npu, cases):
    shapes = [cases.shape() for _ in range(100)]
    for shape, axis in [(shape, one_axis(cases, shape)) for shape in shapes] + LARGE:
        x = cases.tensor(shape, cases.choice(NUMBERS), special=cases.random() < 0.2)
        dtype = cases.choice([x.dtype, x.dtype, torch.float32 if x.is_floating_point() else torch.int64])
        wanted, scale = wide(x.to(dtype)).cumsum(axis), largest(size_of(x).sum(axis))
        out = x if dtype == x.dtype and cases.random() < 0.3 else cases.tensor(shape, dtype)
        npu.Cumsum(x, axis, dtype, out)
        assert_close(
            out,
            wanted,
            ulps=1,
            scale=scale * (2 if dtype == torch.float64 else 1e-6 if dtype == torch.float32 else 1e-3),
        )


@pytest.mark.parametrize("axis", [0, 1])
def test_running_sums_that_stream(npu, cases, axis):
    x = torch.randint(-9, 9, [2051, 2049], generator=cases.generator, dtype=torch.float32)
    out = torch.empty_like(x)
    npu.Cumsum(x, axis, x.dtype, out)
    assert torch.equal(out, x.cumsum(axis))


def test_a_single_result_may_have_one_dimension(npu):
    x, out, index = torch.tensor([3.0, 0.0, 4.0, 0.0])[::2], torch.zeros(1), torch.zeros(1, dtype=torch.int64)
    npu.ReduceSum(x, [0], False, torch.float32, out)
    assert out.tolist() == [7]
    npu.Norm(x, 2.0, [0], False, out)
    assert out.tolist() == [5]
    npu.ArgMax(x, 0, False, index)
    assert index.tolist() == [1]


def test_refusals(npu):
    x, out = torch.zeros(4, 8), torch.zeros(4)
    with refused("dims is 2"):
        npu.ReduceSum(x, [2], False, torch.float32, out)
    with refused("axis 1 twice"):
        npu.ReduceSum(x, [1, -1], False, torch.float32, out)
    with refused("out has the shape"):
        npu.Mean(x, [1], True, torch.float32, out)
    with refused("a mean in COMPLEX64", NOT_IMPLEMENTED):
        npu.Mean(x.cfloat(), [1], False, torch.complex64, out.cfloat())
    with refused("a mean in INT32", NOT_IMPLEMENTED):
        npu.Mean(x.int(), [1], False, torch.int32, out.int())
    with refused("self is DOUBLE"):
        npu.Norm(x.double(), 2.0, [1], False, out.double())
    with refused("out is FLOAT"):
        npu.ArgMax(x, 1, False, out)
    with refused("out is FLOAT"):
        npu.MaxDim(x.int(), 1, False, out, out.long())
    with refused("no elements"):
        npu.Amax(x[:, :0], [1], False, out)
    with refused("out has the shape"):
        npu.Cumsum(x, 1, torch.float32, out)


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128], ids=str)
def test_sums_of_complex_numbers(npu, cases, dtype):
    for dims in ([0], [1, 2], []):
        x = cases.tensor([5, 33, 7], dtype)
        wanted = x.to(torch.complex128).sum(dims)
        out = cases.tensor(wanted.shape, dtype)
        npu.ReduceSum(x, dims, False, dtype, out)
        assert_close(torch.view_as_real(out), torch.view_as_real(wanted), scale=100)
