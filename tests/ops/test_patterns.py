"""Sequences, flips, stacks, splits and repeats."""

import pytest
import torch
from cases import FAULT, FLOATS, assert_close, refused, wide
from test_index import DTYPES, REALS, assert_same, indices, tables


def check(cases, operator, *arguments, wanted):
    out = cases.tensor(wanted.shape, wanted.dtype)
    operator(*arguments, out)
    assert_same(out, wanted)


def test_flip(npu, cases):
    for x, _ in tables(cases, 60):
        dims = cases.sample(range(-x.dim(), 0), cases.randint(0, x.dim()))
        check(cases, npu.Flip, x, dims, wanted=x.flip(dims))
    x = torch.arange(4_300_000, dtype=torch.int32).view(2, -1)[:, 1:]  # written past the cache
    out = torch.empty(x.shape, dtype=x.dtype)
    npu.Flip(x, [1], out)
    assert torch.equal(out, x.flip(1))


def test_stack_expand_and_split(npu, cases):
    for x, dim in tables(cases, 15):
        others = [x, *(cases.tensor(x.shape, x.dtype) for _ in range(cases.randint(0, 2)))]
        place = cases.randint(-x.dim() - 1, x.dim())
        check(cases, npu.Stack, others, place, wanted=torch.stack(others, place))
        size = [2, *(3 if length == 1 else -1 for length in x.shape)]
        check(cases, npu.Expand, x, size, wanted=x.expand(size))
        cut = cases.randint(0, x.shape[dim])
        for operator, sizes in [
            (npu.SplitWithSize, [cut, 0, x.shape[dim] - cut]),
            (npu.SplitTensor, x.shape[dim] // 3 + 1),
        ]:
            outs = [cases.tensor(part.shape, x.dtype) for part in x.split(sizes, dim)]
            operator(x, sizes, dim, outs)
            for out, part in zip(outs, x.split(sizes, dim), strict=True):
                assert_same(out, part)


def test_chunk_cat(npu, cases):
    for _ in range(15):
        outer, chunks, dtype = [2] * cases.randint(0, 1), cases.randint(1, 6), cases.choice(FLOATS)
        shapes = [outer + [cases.randint(1, 9) for _ in range(cases.randint(1, 3))] for _ in range(cases.randint(1, 3))]
        parts = [cases.tensor(shape, dtype) for shape in shapes]
        wanted = torch._chunk_cat([part.contiguous() for part in parts], len(outer), chunks)
        check(cases, npu.ChunkCat, parts, len(outer), chunks, wanted=wanted.to(cases.choice([dtype, torch.float32])))


def test_unfold_grad(npu, cases):
    for _ in range(30):
        shape = [cases.randint(1, 20) for _ in range(cases.randint(1, 3))]
        dim, step = cases.randrange(-len(shape), len(shape)), cases.randint(1, 4)
        size = cases.randint(1, shape[dim])
        grad = cases.tensor(torch.empty(shape).unfold(dim, size, step).shape, cases.choice(FLOATS))
        out = cases.tensor(shape, grad.dtype)
        npu.UnfoldGrad(grad, shape, dim, size, step, out)
        assert_close(
            out,
            torch.ops.aten.unfold_backward(wide(grad), shape, dim, size, step),
            scale=8 * (grad.dtype == torch.float32),
        )


def test_repeat_interleave(npu, cases):
    for _ in range(25):
        x = cases.tensor([cases.randint(1, 30) for _ in range(cases.randint(1, 3))], cases.choice(DTYPES))
        dim, times = cases.randrange(-x.dim(), x.dim()), cases.randint(0, 9)
        check(cases, npu.RepeatInterleaveInt, x, times, x.numel() * times, wanted=x.repeat_interleave(times))
        repeats = indices(cases, cases.choice([[], [1], [x.numel()]]), 3)
        wanted = x.repeat_interleave(repeats)
        check(cases, npu.RepeatInterleave, x, repeats, len(wanted), wanted=wanted)
        repeats = indices(cases, [x.shape[dim]], 12)
        total, wanted = int(repeats.sum()), x.repeat_interleave(repeats, dim)
        check(cases, npu.RepeatInterleaveWithDim, x, repeats, dim, total, wanted=wanted)
        check(cases, npu.RepeatInterleaveTensor, repeats, total, wanted=torch.repeat_interleave(repeats))
        grad = cases.tensor(wanted.shape, cases.choice(FLOATS)).round_()
        leaf = torch.zeros(x.shape, dtype=torch.float64, requires_grad=True)
        leaf.repeat_interleave(repeats, dim).backward(wide(grad))
        check(cases, npu.RepeatInterleaveGrad, grad, repeats, dim, wanted=leaf.grad.to(grad.dtype))


@pytest.mark.parametrize(
    ("repeats", "words"), [([5, -1], "more than 4"), ([-1, 5], "negative"), ([1, 2], "less than 4")]
)
def test_repeats_that_do_not_fill_the_output(npu, repeats, words):
    with refused(words, FAULT):
        npu.RepeatInterleave(torch.zeros(2), torch.tensor(repeats), 4, torch.zeros(4))


@pytest.mark.filterwarnings("ignore:torch.range")
def test_sequences(npu, cases):
    for _ in range(30):
        dtype, steps = cases.choice([*FLOATS, torch.float64, torch.int32, torch.int64]), cases.length()
        start, end, out = cases.uniform(-4, 4), cases.randint(-4, 4), cases.tensor([steps], dtype)
        exact = torch.float64 if dtype.is_floating_point else dtype
        npu.Linspace(start, end, steps, out)
        reals = torch.linspace(start if dtype.is_floating_point else int(start), end, steps, dtype=torch.float64)
        if dtype.is_floating_point:
            assert_close(out, reals, scale=4)
        else:  # where a step lands on a whole number, the last bit decides
            assert ((out == (reals - 1e-9).to(dtype)) | (out == (reals + 1e-9).to(dtype))).all()
        assert steps < 2 or out[-1] == end
        if dtype.is_floating_point:
            npu.LogSpace(start, end, steps, 2.5, out)
            assert_close(out, torch.logspace(start, end, steps, 2.5, dtype=exact), ulps=16 if dtype == exact else 1)
        step = cases.choice([1, 3, 0.25] if dtype.is_floating_point else [1, 3])
        check(cases, npu.Range, end, 9, step, wanted=torch.range(end, 9, step, dtype=exact).to(dtype))


def test_fills(npu, cases):
    for _ in range(25):
        n, m, dtype, wrap = cases.randint(0, 20), cases.randint(0, 6), cases.choice(DTYPES), cases.random() < 0.5
        check(cases, npu.Eye, n, m, wanted=torch.eye(n, m, dtype=dtype))
        x = cases.tensor(cases.choice([[n, m + 1], [m + 1, n + 1], [m] * 3]), dtype)
        wanted = x.contiguous().clone().fill_diagonal_(1, wrap)
        npu.InplaceFillDiagonal(x, 1, wrap)
        assert_same(x, wanted)
        npu.InplaceOne(x)
        assert_same(x, torch.ones_like(x))
        npu.InplaceFillTensor(x, torch.tensor(3))
        assert_same(x, torch.full_like(x, 3))


def test_one_hot(npu, cases):
    for _ in range(15):
        classes, dtype = cases.randint(1, 20), cases.choice(REALS)
        x = indices(cases, [cases.randint(0, 9) for _ in range(cases.randint(0, 3))], classes + 2).sub_(1)
        on, off, axis = cases.tensor([1], dtype), cases.tensor([1], dtype), cases.randint(-1, x.dim())
        wanted = torch.where(x[..., None] == torch.arange(classes), on, off).movedim(-1, axis)
        check(cases, npu.OneHot, x, classes, on, off, axis, wanted=wanted)


def test_refusals(npu):
    x = torch.zeros(2, 3)
    with refused("twice"):
        npu.Flip(x, [0, -2], x.clone())
    with refused("which differ"):
        npu.Stack([x, x[:1]], 0, torch.zeros(2, 2, 3))
    with refused("add up to 3"):
        npu.SplitWithSize(x, [2], 1, [torch.zeros(2, 2)])
    with refused("out has the shape"):
        npu.ChunkCat([x], 0, 2, torch.zeros(2, 2))
    with refused("size is 4"):
        npu.UnfoldGrad(x, [3], 0, 4, 1, torch.zeros(3))
    with refused("as steps says"):
        npu.Linspace(0, 1, 5, x)
