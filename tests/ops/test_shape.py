"""Operators that rearrange or pad. They move bits, so results must be exact."""

import math

import pytest
import torch
from cases import FLOATS, INTEGERS, NULL_PARAMETER, refused
from torch.nn import functional

DTYPES = [*FLOATS, *INTEGERS, torch.float64, torch.bool, torch.complex64]


def check(cases, wanted, operator, *arguments):
    out = cases.tensor(wanted.shape, wanted.dtype)
    operator(*arguments, out)
    torch.testing.assert_close(out, wanted, rtol=0, atol=0, equal_nan=True)


def inputs(cases, count=40, least=0, most=5, empty=True, dtypes=DTYPES):
    return (cases.tensor(cases.shape(least, most, empty), cases.choice(dtypes), special=True) for _ in range(count))


def some_dim(cases, x):
    return cases.randrange(-x.dim(), x.dim())


def test_cat(npu, cases):
    for x in inputs(cases, least=1):
        dim, parts = some_dim(cases, x), [x]
        for _ in range(cases.randint(0, 3)):
            shape = [*x.shape]
            shape[dim] = cases.randint(0, 4)
            dtype = x.dtype if cases.random() < 0.7 else cases.choice([*FLOATS, torch.int32])
            parts.append(cases.tensor(shape if cases.random() < 0.9 else [0], dtype))
        cases.shuffle(parts)
        check(cases, torch.cat(parts, dim), npu.Cat, parts, dim)


def test_permute(npu, cases):
    for x in inputs(cases, most=8):
        dims = [dim - cases.choice([0, x.dim()]) for dim in cases.sample(range(x.dim()), x.dim())]
        check(cases, x.permute(dims), npu.Permute, x, dims)


def test_slice(npu, cases):
    for x in inputs(cases, least=1):
        dim, step = some_dim(cases, x), cases.choice([1, 1, 2, 3, 2**62])
        start, end = (cases.randint(-x.shape[dim] - 1, x.shape[dim] + 1) for _ in range(2))
        end = cases.choice([end, 2**63 - 1])
        chosen = torch.tensor(range(x.shape[dim])[start:end:step], dtype=torch.int64)
        check(cases, x.index_select(dim, chosen), npu.Slice, x, dim, start, end, step)


def test_repeat(npu, cases):
    for x in inputs(cases, most=4):
        repeats = [cases.choices(range(4), [1, 20, 10, 3])[0] for _ in range(x.dim() + cases.randint(0, 2))]
        check(cases, x.repeat(repeats), npu.Repeat, x, repeats)
    x = cases.tensor([2] * 8, torch.int16)
    check(cases, x.repeat([2] * 8), npu.Repeat, x, [2] * 8)


def test_repeat_interleave(npu, cases):
    for x in inputs(cases, least=1, most=8):
        dim, repeats = some_dim(cases, x), cases.choice([0, 1, 2, 2, 3, 9])
        wanted = x.repeat_interleave(repeats, dim)
        check(cases, wanted, npu.RepeatInterleaveIntWithDim, x, repeats, dim, wanted.shape[dim])


def test_roll(npu, cases):
    for x in inputs(cases):
        dims = [some_dim(cases, x) for _ in range(cases.randint(0, x.dim()))]
        shifts = [cases.randint(-40, 40) for _ in dims or [0]]
        check(cases, x.roll(shifts, dims), npu.Roll, x, shifts, dims)
    x = cases.values([5, 6], torch.float32)
    wanted = x.roll([2, -1], [0, 1])
    npu.Roll(x, [2, -1], [0, 1], x)
    assert torch.equal(x, wanted)


def test_constant_pad(npu, cases):
    for x in inputs(cases, 80, most=4):
        lengths = x.shape[::-1][: cases.randint(0, x.dim())]
        pad = [
            cases.randint(-((length - 1) // 2) if length > 2 and cases.random() < 0.2 else 0, 3)
            for length in lengths
            for _ in "ab"
        ]
        value = cases.choice([0.0, 1.0, 7.0, -math.inf if x.is_floating_point() else 3])
        check(cases, functional.pad(x, pad, value=value), npu.ConstantPadNd, x, pad, value)


def test_reflection_pad(npu, cases):
    for x in [*inputs(cases, 60, 2, 3, False, [*FLOATS, *INTEGERS]), cases.values([3, 5000], torch.float64)]:
        width = x.shape[-1]
        pad = [cases.randint(-1 if width > 9 else 0, width - 1) for _ in range(2)]
        check(cases, functional.pad(x, pad, mode="reflect"), npu.ReflectionPad1d, x, pad)


@pytest.mark.parametrize("dtype", FLOATS)
def test_im2col(npu, cases, dtype):
    for _ in range(20):
        size, dilation, padding, stride = ([cases.randint(least, 3) for _ in range(2)] for least in (1, 1, 0, 1))
        shape = [cases.randint(1, 3) for _ in range(cases.randint(1, 2))] + [cases.randint(7, 70) for _ in range(2)]
        x = cases.tensor(shape, dtype, special=True)
        window = size, dilation, padding, stride
        check(cases, functional.unfold(x, *window), npu.Im2col, x, *window)


def test_refusals(npu):
    x, out = torch.zeros(2, 3), torch.zeros(2, 3)
    with refused("may differ only in dimension 0"):
        npu.Cat([x, x.t()], 0, out)
    with refused("null", NULL_PARAMETER):
        npu.Cat([x, None], 0, out)
    with refused("twice"):
        npu.Permute(x, [1, -1], out)
    with refused("out has the shape"):
        npu.Permute(x, [1, 0], out)
    with refused("step is 0"):
        npu.Slice(x, 0, 0, 2, 0, out)
    with refused("repeats has -1"):
        npu.Repeat(x, [1, -1], out)
    with refused("outputSize is 4"):
        npu.RepeatInterleaveIntWithDim(x, 1, 1, 4, out)
    with refused("shifts"):
        npu.Roll(x, [1, 2], [0], out)
    with refused("does not suit"):
        npu.ConstantPadNd(x, [-2, -2], 0, out)
    with refused("less than the width"):
        npu.ReflectionPad1d(x, [3, 0], torch.zeros(2, 6))
    with refused("too small for a window"):
        npu.Im2col(x[None], [3, 3], [1, 1], [0, 0], [1, 1], out)
