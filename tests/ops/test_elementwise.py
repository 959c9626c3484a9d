"""Arithmetic, comparisons and choices."""

import math

import pytest
import torch
from cases import FLOATS, INTEGERS, NOT_IMPLEMENTED, assert_close, refused, wide

REALS = [*FLOATS, torch.float64]
NUMBERS = [*REALS, *INTEGERS]
ARITHMETIC = [
    ("Add", "InplaceAdd", "Adds", "InplaceAdds", torch.add),
    ("Sub", "InplaceSub", "Subs", "InplaceSubs", torch.sub),
    ("Mul", "InplaceMul", "Muls", "InplaceMuls", torch.mul),
    ("Div", "InplaceDiv", "Divs", "InplaceDivs", torch.div),
]
COMPARISONS = [
    ("EqTensor", "InplaceEqTensor", "EqScalar", "InplaceEqScalar", torch.eq),
    ("NeTensor", "InplaceNeTensor", "NeScalar", "InplaceNeScalar", torch.ne),
    ("LtTensor", "InplaceLtTensor", "LtScalar", "InplaceLtScalar", torch.lt),
    ("LeTensor", "InplaceLeTensor", "LeScalar", "InplaceLeScalar", torch.le),
    ("GtTensor", "InplaceGtTensor", "GtScalar", "InplaceGtScalar", torch.gt),
    ("GeTensor", "InplaceGeTensor", "GeScalar", "InplaceGeScalar", torch.ge),
]


def operands(cases, dtypes, count=2):
    """Tensors that broadcast, mostly of one dtype, and the shape that they broadcast to."""
    shape, dtype = cases.shape(), cases.choice(dtypes)
    shapes = [cases.choice([shape, cases.broadcastable_to(shape)]) for _ in range(count)]
    tensors = [cases.tensor(each, cases.choice([dtype, dtype, cases.choice(dtypes)]), special=True) for each in shapes]
    return *tensors, torch.broadcast_shapes(*shapes)


def run_either(npu, cases, names, x, arguments, shape, dtype):
    """In place at times, where that can be."""
    if x.shape == shape and x.dtype == dtype and cases.random() < 0.4:
        npu.run(names[1], x, *arguments)
        return x
    out = cases.tensor(shape, dtype)
    npu.run(names[0], x, *arguments, out)
    return out


@pytest.mark.parametrize("row", ARITHMETIC, ids=lambda row: row[0])
def test_arithmetic(npu, cases, row):
    function = row[4]
    for _ in range(150):
        a, b, shape = operands(cases, NUMBERS)
        names, dtype = row[:2], torch.promote_types(a.dtype, b.dtype)
        if cases.random() < 0.3:
            b, shape, names = cases.choice([3, 7, 0.1, -2.5]), a.shape, row[2:4]
            dtype = a.dtype if a.is_floating_point() or isinstance(b, int) else torch.float32
        if function is torch.div and not dtype.is_floating_point:
            dtype = torch.float32
        options = {"alpha": cases.choice([1, 1, 2])} if function in (torch.add, torch.sub) else {}
        x, y = (
            torch.as_tensor(each, dtype=torch.float64 if dtype.is_floating_point else torch.int64) for each in (a, b)
        )
        wanted = function(x, y, **options)
        got = run_either(npu, cases, names, a, [b, *options.values()], shape, dtype)
        assert_close(got, wanted, scale=1 if options and isinstance(b, float) else 0)


@pytest.mark.parametrize("dtype", FLOATS)
def test_arithmetic_is_rounded_as_pytorch_rounds_it(npu, cases, dtype):
    bits = torch.randint(1 << 32, [2, 1 << 16], generator=cases.generator)
    a, b = bits.to(torch.int32 if dtype == torch.float32 else torch.int16).view(dtype)
    for other in (b, a * 0.37, a.roll(1) * 0 + 1.5):
        for name, function, alpha in [("Add", torch.add, [1]), ("Mul", torch.mul, []), ("Div", torch.div, [])]:
            out = torch.empty_like(a)
            npu.run(name, a, other, *alpha, out)
            torch.testing.assert_close(out, function(a, other), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", [*REALS, torch.int32])
def test_aligned_rows_broadcast(npu, cases, dtype):
    for columns in [4, 24, 61, 64]:
        x, out = (cases.values([3, 37, 64], dtype)[..., :columns] for _ in range(2))
        for shape in [[columns], [37, 1], [3, 1, columns], []]:
            other, mask = cases.values(shape, dtype), cases.values(shape, torch.bool)
            npu.Mul(x, other, out)
            assert_close(out, x * other, ulps=0)
            npu.InplaceMaskedFillScalar(out, mask, 7)
            assert_close(out, (x * other).masked_fill(mask, 7), ulps=0)
            npu.LtTensor(other, x, truths := torch.empty(x.shape, dtype=torch.bool))
            assert_close(truths, other < x)


def test_narrow_results_wrap_before_they_are_widened(npu):
    x, out = torch.tensor([100, -100], dtype=torch.int8), torch.zeros(2, dtype=torch.int64)
    npu.Add(x, x, 1, out)
    assert out.tolist() == [-56, 56]
    truths = torch.tensor([True, False])
    npu.Add(truths, truths, 1, out)
    assert out.tolist() == [1, 0]


@pytest.mark.parametrize("dtype", FLOATS)
def test_large_outputs_are_streamed(npu, cases, dtype):
    rows = (16 << 20) // dtype.itemsize // 1031 + 1
    a, b = cases.values([rows, 1], dtype).expand(rows, 1031).contiguous(), cases.values([1031], dtype)
    out = torch.empty(rows * 1031 + 1, dtype=dtype)[1:].view(rows, 1031)
    npu.Mul(a, b, out)
    assert torch.equal(out, a * b)
    npu.Triu(a, -5, out)
    assert torch.equal(out, a.triu(-5))
    npu.Arange(0, out.numel() / 1024, 1 / 1024, out)
    assert torch.equal(out.flatten(), (torch.arange(out.numel()) / 1024).to(dtype))


def test_powers(npu, cases):
    for _ in range(200):
        a, b, shape = operands(cases, [cases.choice([*REALS, torch.int32, torch.int64, torch.int8])])
        numbers = [2, 3, 0.5, -0.5, -1, 0, 1, 1.7, -2] if a.is_floating_point() else [0, 1, 2, 3, 11]
        form = cases.randrange(3)
        if form == 0:
            wanted = wide(a) ** wide(b)
            got = run_either(npu, cases, ["PowTensorTensor", "InplacePowTensorTensor"], a, [b], shape, a.dtype)
        elif form == 1:
            exponent = cases.choice(numbers)
            wanted = wide(a) ** exponent
            got = run_either(npu, cases, ["PowTensorScalar", "InplacePowTensorScalar"], a, [exponent], a.shape, a.dtype)
        else:
            base, got = cases.choice(numbers), cases.tensor(a.shape, a.dtype)
            wanted = base ** wide(a)
            npu.PowScalarTensor(base, a, got)
        assert_close(got, wanted, ulps=4)


def test_sums_of_several(npu, cases):
    for _ in range(40):
        x, a, b, shape = operands(cases, [cases.choice(REALS)], 3)
        wanted = torch.addcdiv(wide(x), wide(a), wide(b), value=0.5)
        assert_close(
            run_either(npu, cases, ["Addcdiv", "InplaceAddcdiv"], x, [a, b, 0.5], shape, x.dtype), wanted, scale=4
        )

        dtype = cases.choice([torch.float32, torch.float16, torch.int8, torch.uint8, torch.int32])
        *tensors, shape = operands(cases, [dtype], cases.randint(1, 4))
        wanted = sum(map(wide, tensors))
        out = tensors[-1] if tensors[-1].shape == shape else cases.tensor(shape, dtype)
        npu.Sum(tensors, out)
        assert_close(out, wanted, scale=4 if dtype == torch.float32 else 0.01)


@pytest.mark.parametrize("row", COMPARISONS, ids=lambda row: row[0])
def test_comparisons(npu, cases, row):
    for _ in range(80):
        a, b, shape = operands(cases, [*NUMBERS, torch.bool])
        for each in (a, b):
            each.copy_((each * 2).round() / 10 if each.is_floating_point() else each.long() % 4)
        names, dtype = row[:2], torch.promote_types(a.dtype, b.dtype)
        wanted = row[4](a.to(dtype), b.to(dtype))
        if cases.random() < 0.4:
            b, shape, names = cases.choice([0, 2, 0.1, math.nan]), a.shape, row[2:4]
            wanted = row[4](a, b)
        assert_close(run_either(npu, cases, names, a, [b], shape, cases.choice([torch.bool, a.dtype])), wanted, ulps=0)


def test_comparisons_are_exact(npu):
    out = torch.empty(2, dtype=torch.bool)
    for x, name, other, wanted in [
        (torch.tensor([1 << 60, 1 << 60 | 1]), "GtScalar", 1 << 60, [False, True]),
        (torch.tensor([1, -1], dtype=torch.int32), "LtScalar", 1 << 32, [True, True]),
        (torch.tensor([1, 1 << 31], dtype=torch.uint32), "GtScalar", 1, [False, True]),
        (torch.tensor([2049, 2051], dtype=torch.int32), "EqTensor", torch.tensor([2048.0]).half(), [True, False]),
    ]:
        npu.run(name, x, other, out)
        assert out.tolist() == wanted


def test_logical_not_and_masked_fill(npu, cases):
    for _ in range(80):
        x = cases.tensor(cases.shape(), cases.choice([*NUMBERS, torch.bool]), special=True)
        mask = cases.tensor(cases.broadcastable_to(x.shape), torch.bool)
        value = cases.choice([0, 5, -math.inf if x.is_floating_point() else 1])
        wanted = x.masked_fill(mask, value)
        npu.InplaceMaskedFillScalar(x, mask, value)
        assert_close(x, wanted, ulps=0)
        dtype = cases.choice([torch.bool, x.dtype])
        got = run_either(npu, cases, ["LogicalNot", "InplaceLogicalNot"], x, [], x.shape, dtype)
        assert_close(got, wanted.logical_not(), ulps=0)


def test_clamps_and_thresholds(npu, cases):
    for _ in range(100):
        x = cases.tensor(cases.shape(), cases.choice(NUMBERS), special=True)
        low, high = cases.choice([(-0.5, 0.25), (-math.inf, 1), (0, math.nan)]) if x.is_floating_point() else (3, 50)
        out = cases.tensor(x.shape, x.dtype)
        below = x.minimum(torch.tensor(high, dtype=x.dtype))  # clamp ignores a lone NaN in some versions of PyTorch
        for name, bounds, wanted in [
            ("Clamp", [low, high], x.clamp(low, high)),
            ("Clamp", [None, high], below),
            ("Clamp", [low, None], x.clamp(low, None)),
            ("ClampMin", [low], x.clamp(low, None)),
        ]:
            npu.run(name, x, *bounds, out)
            assert_close(out, wanted, ulps=0)
        assert_close(
            run_either(npu, cases, ["ClampMax", "InplaceClampMax"], x, [high], x.shape, x.dtype), below, ulps=0
        )
        if x.dtype != torch.float64:
            wanted = torch.threshold(x, low, 9)
            got = run_either(npu, cases, ["Threshold", "InplaceThreshold"], x, [low, 9], x.shape, x.dtype)
            assert_close(got, wanted, ulps=0)


def test_crossed_bounds_give_the_lower_one_as_the_manual_says(npu):
    x = torch.tensor([-9.0, 0, 9])
    npu.Clamp(x, 2, 1, x)
    assert x.tolist() == [2, 2, 2]


@pytest.mark.parametrize("row", [("Tril", "InplaceTril", torch.tril), ("Triu", "InplaceTriu", torch.triu)])
def test_triangles(npu, cases, row):
    for _ in range(80):
        x = cases.tensor(cases.shape(least=2), cases.choice([*NUMBERS, torch.bool, torch.complex128]), special=True)
        diagonal = cases.choice([0, 0, 1, -1, 5, -20, 2**63 - 1, -(2**63)])
        wanted = row[2](x, max(-(10**6), min(diagonal, 10**6)))
        got = run_either(npu, cases, row, x, [diagonal], x.shape, x.dtype)
        torch.testing.assert_close(got, wanted, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", [*REALS, torch.int32, torch.int64])
def test_arange(npu, cases, dtype):
    ranges = [(0, 10, 1), (5, -7, -3), (4, 4, 1), (-30000, 30000, 1)]
    ranges += [(0.5, 2.3, 0.1), (1, 0, -0.25)] if dtype.is_floating_point else []
    ranges += [(1 << 60, (1 << 60) + 7, 2)] if dtype == torch.int64 else []
    for bounds in ranges:
        wanted = torch.arange(*bounds, dtype=torch.float64 if dtype.is_floating_point else dtype)
        out = cases.tensor(cases.choice([[len(wanted)], [1, 1, 1, len(wanted)]]), dtype)
        npu.Arange(*bounds, out)
        assert_close(out.flatten(), wanted, ulps=1)


def test_refusals(npu):
    x, whole = torch.zeros(2, 3), torch.zeros(2, 3, dtype=torch.int32)
    with refused("self of shape .* and other of shape .* do not broadcast"):
        npu.Add(x, torch.zeros(2), 1, x)
    with refused("selfRef has the shape"):
        npu.InplaceMul(x[0], x)
    with refused("selfRef is INT32, which cannot hold"):
        npu.InplaceDivs(whole, 2)
    with refused("alpha is not whole"):
        npu.InplaceAdd(whole, whole, 0.5)
    with refused("no negative powers"):
        npu.InplacePowTensorScalar(whole, -1)
    with refused("complex numbers of exponent", NOT_IMPLEMENTED):
        npu.PowTensorTensor(x, x.to(torch.complex64), x.to(torch.complex64))
    with refused("order of UINT64", NOT_IMPLEMENTED):
        npu.InplaceLtScalar(x.to(torch.uint64), 1)
    with refused("both null"):
        npu.Clamp(x, None, None, x)
    with refused("mask is FLOAT"):
        npu.InplaceMaskedFillScalar(x, x, 1)
    with refused("2 to 8 dimensions"):
        npu.InplaceTril(x[0], 0)
    with refused("step is 0"):
        npu.Arange(0, 3, 0, x[0])
    with refused("does not lead"):
        npu.Arange(0, 3, -1, x[0])
    with refused("out has the shape"):
        npu.Arange(0, 4, 1, x[0])
    with refused("tensors is INT32"):
        npu.Sum([x, whole], x)
