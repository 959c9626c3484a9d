"""Functions of several numbers: quotients, bits, choices and complex numbers."""

import math

import pytest
import torch
from cases import FLOATS, INTEGERS, NOT_IMPLEMENTED, assert_close, refused, wide
from test_elementwise import NUMBERS, REALS, operands, run_either

WHOLES = [*INTEGERS, torch.bool]
DIVISIONS = ["DivMod", "FmodTensor", "RemainderTensorTensor", "Gcd"]
COMPLEX = [torch.complex64, torch.complex128]


def twins(npu, name):
    return [name, f"Inplace{name}"] if f"Inplace{name}" in npu.operators else None


def run(npu, cases, name, x, arguments, shape, dtype):
    if names := twins(npu, name):
        return run_either(npu, cases, names, x, arguments, shape, dtype)
    npu.run(name, x, *arguments, out := cases.tensor(shape, dtype))
    return out


def quotient(mode):
    """Short floats are divided as floats. An integer's quotient by zero is 0."""

    def function(a, b):
        if a.is_floating_point():
            return torch.div(a, b, rounding_mode=mode)
        return torch.div(a, b.where(b != 0, 1), rounding_mode=mode) * (b != 0)

    return function


def rest(function):
    return lambda a, b: function(a, b) if a.is_floating_point() else function(a, b.where(b != 0, 1)).where(b != 0, a)


# The operator, its form for a scalar, their dtypes, their other arguments, and the answer, which is exact.
EXACT = [
    ("Maximum", None, [*NUMBERS, torch.bool], [], torch.maximum),
    ("Minimum", None, [*NUMBERS, torch.bool], [], torch.minimum),
    ("ClampMinTensor", None, NUMBERS, [], torch.clamp_min),
    ("ClampMaxTensor", None, NUMBERS, [], torch.clamp_max),
    ("Rsub", "Rsubs", NUMBERS, [2], lambda a, b: b - 2 * a),
    ("AddRelu", None, NUMBERS, [1], lambda a, b: (a + b).relu()),
    ("DivMod", "DivMods", REALS, [0], torch.div),
    ("DivMod", "DivMods", NUMBERS, [1], quotient("trunc")),
    ("DivMod", "DivMods", NUMBERS, [2], quotient("floor")),
    ("FloorDivide", "FloorDivides", NUMBERS, [], quotient("floor")),
    ("FmodTensor", "FmodScalar", NUMBERS, [], rest(torch.fmod)),
    ("RemainderTensorTensor", "RemainderTensorScalar", NUMBERS, [], rest(torch.remainder)),
    ("BitwiseAndTensor", "BitwiseAndScalar", WHOLES, [], torch.bitwise_and),
    ("BitwiseOrTensor", "BitwiseOrScalar", WHOLES, [], torch.bitwise_or),
    ("BitwiseXorTensor", "BitwiseXorScalar", WHOLES, [], torch.bitwise_xor),
    ("LeftShift", "LeftShifts", INTEGERS, [], torch.bitwise_left_shift),
    ("RightShift", None, INTEGERS, [], torch.bitwise_right_shift),
    ("Gcd", None, INTEGERS, [], torch.gcd),
    ("ThresholdBackward", None, NUMBERS, [1], lambda g, x: g.masked_fill(x <= 1, 0)),
]


@pytest.mark.parametrize("row", EXACT, ids=lambda row: row[0])
def test_exact_functions(npu, cases, row):
    for _ in range(80):
        name, scalar_name, dtypes, arguments, function = row
        a, b, shape = operands(cases, dtypes)
        dtype = torch.promote_types(a.dtype, b.dtype)
        if scalar_name and cases.random() < 0.5:
            name, shape, dtype = scalar_name, a.shape, a.dtype
            b = True if dtype == torch.bool else cases.choice([3, 7, -2.5 if a.is_floating_point() else 0])
        computed = torch.float32 if dtype in FLOATS else dtype
        wanted = function(*torch.broadcast_tensors(a.to(computed), torch.as_tensor(b).to(computed)))
        assert_close(run(npu, cases, name, a, [b, *arguments], shape, dtype), wanted.to(dtype), ulps=0)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_integers_of_every_size_divide_exactly(npu, cases, dtype):
    info = torch.iinfo(dtype)
    a, b = (
        torch.randint(info.min, info.max, [2, 4096], generator=cases.generator, dtype=dtype)
        >> torch.randint(info.bits - 1, [2, 4096], generator=cases.generator, dtype=dtype)
    ).unbind()
    for name, _, _, arguments, function in (row for row in EXACT if row[0] in DIVISIONS and row[3] != [0]):
        npu.run(name, a, b, *arguments, out := torch.empty_like(a))
        assert_close(out, function(a, b))
    npu.InplaceFloorDivides(lowest := torch.tensor([info.min], dtype=dtype), -1)
    assert lowest.item() == info.min


def test_scalars_that_come_first(npu, cases):
    for dtype in [*REALS, torch.int32]:
        x = cases.tensor(cases.shape(), dtype, special=True)
        out = cases.tensor(x.shape, dtype)
        npu.AddV3(3, x, 2, out)
        assert_close(out, 3 + 2 * wide(x))
        npu.RemainderScalarTensor(7, x, out)
        assert_close(out, rest(torch.remainder)(torch.full_like(wide(x), 7), wide(x)))
        if dtype in REALS:
            npu.XLogYScalarSelf(2, x, out)
            assert_close(out, 2 * wide(x).log(), ulps=3)


def test_a_short_float_is_taken_from_the_nearest_of_its_kind(npu):
    x = torch.tensor([50.0, 49.0], dtype=torch.float16)
    npu.Rsubs(x, 50.01, 1, x)
    assert x.tolist() == [0, 1]


def lerp(start, end, weight):
    return torch.where(weight.abs() < 0.5, start + weight * (end - start), end + (weight - 1) * (end - start))


# The operator, its number of tensors, its other arguments, the answer, and the size below which its error is absolute.
ROUNDED = [
    ("Atan2", 2, [], torch.atan2, 0),
    ("LogAddExp", 2, [], torch.logaddexp, 1),
    ("LogAddExp2", 2, [], torch.logaddexp2, 1),
    ("XLogYTensor", 2, [], torch.xlogy, 0),
    ("XLogYScalarOther", 1, [2.5], lambda x: torch.xlogy(x, 2.5), 0),
    ("Addcmul", 3, [0.5], lambda x, a, b: x + 0.5 * a * b, 4),
    ("Lerp", 3, [], lerp, 8),
    ("Lerps", 2, [0.25], lambda a, b: a + 0.25 * (b - a), 4),
]


@pytest.mark.parametrize("row", ROUNDED, ids=lambda row: row[0])
def test_rounded_functions(npu, cases, row):
    name, count, arguments, function, scale = row
    for dtype in REALS * 4:
        x, *others, shape = operands(cases, [dtype], count)
        wanted = function(*map(wide, [x, *others]))
        got = run(npu, cases, name, x, [*others, *arguments], shape, dtype)
        assert_close(got, wanted, ulps=3, scale=scale if dtype.itemsize > 2 else scale / 1024)


def test_truths(npu, cases):
    for _ in range(20):
        a, b, shape = operands(cases, [*NUMBERS, torch.bool, torch.bool, torch.bool])
        for name, function in [("And", torch.logical_and), ("Or", torch.logical_or), ("Xor", torch.logical_xor)]:
            wanted = function(a != 0, b != 0)
            got = run(npu, cases, f"Logical{name}", a, [b], shape, cases.choice([torch.bool, a.dtype]))
            assert_close(got, wanted, ulps=0)
        for name in ["IsFinite", "IsPosInf", "IsNegInf", "Signbit"]:
            assert_close(run(npu, cases, name, b, [], b.shape, torch.bool), getattr(torch, name.lower())(b))
        x = cases.tensor(shape, cases.choice(WHOLES))
        assert_close(run(npu, cases, "BitwiseNot", x, [], shape, x.dtype), ~x)


def test_closeness(npu, cases):
    for dtype in [torch.float32, torch.float64, torch.int32] * 4:
        a, b, shape = operands(cases, [dtype])
        options = [0.25, 0.5, cases.random() < 0.5]
        wanted = a.expand(shape).isclose(b, *options)  # PyTorch 2.11 cannot broadcast a with equal_nan
        assert_close(run(npu, cases, "IsClose", a, [b, *options], shape, torch.bool), wanted)


def test_choices_among_tensors(npu, cases):
    for _ in range(30):
        a, b, c, shape = operands(cases, [*NUMBERS, torch.bool], 3)
        mask, dtype = c != 0, torch.promote_types(a.dtype, b.dtype)
        npu.SWhere(mask.to(cases.choice([torch.bool, torch.uint8])), a, b, out := cases.tensor(shape, dtype))
        assert_close(out, torch.where(mask, a, b), ulps=0)
        value = cases.values([], torch.float32).abs()
        wanted = out.masked_fill(mask, value.to(dtype))
        npu.InplaceMaskedFillTensor(out, mask, value)
        assert_close(out, wanted, ulps=0)

        x, low, high, _ = operands(cases, [cases.choice(NUMBERS)], 3)
        bounds = cases.choice([(low, high), (low, high), (low, None), (None, high)])
        wanted = x.clamp(*bounds)
        assert_close(run(npu, cases, "ClampTensor", x, bounds, wanted.shape, x.dtype), wanted, ulps=0)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_numbers(npu, cases, dtype):
    def check(name, x, arguments, wanted):
        got = run(npu, cases, name, x, arguments, wanted.shape, wanted.dtype)
        torch.testing.assert_close(got, wanted, rtol=8 * torch.finfo(dtype).eps, atol=8 * torch.finfo(dtype).eps)

    for _ in range(6):
        shape = cases.shape(most=3)
        a = cases.tensor(shape, dtype)
        b = cases.tensor(cases.broadcastable_to(shape), cases.choice([dtype, dtype, torch.float32]))
        check("Mul", a, [b], a * b)
        check("Div", a, [b], a / b)
        check("Sub", a, [b, 0.5], a - 0.5 * b)
        check("Adds", a, [2, 1], a + 2)
        check("Muls", a, [3], a * 3)
        check("Neg", a, [], -a)
        check("Sign", a * (a.real > 0), [], (a * (a.real > 0)).sgn())
        check("Reciprocal", a, [], 1 / a)
        check("Abs", a, [], a.abs())
        check("AngleV2", a, [], a.angle())
        check("Complex", a.real, [a.imag], a)
        check("Polar", a.real, [a.imag], torch.polar(a.real, a.imag))
        check("SWhere", a.real > 0, [a, b], torch.where(a.real > 0, a, b))
        near = torch.complex(a.real, a.imag.relu())
        check("EqTensor", a.clone(), [near], a == near)
        check("NeTensor", a.clone(), [near], a != near)


def test_refusals(npu):
    x, whole = torch.zeros(2, 3), torch.zeros(2, 3, dtype=torch.int32)
    with refused("mode is 3"):
        npu.InplaceDivMod(x, x, 3)
    with refused("self is FLOAT"):
        npu.BitwiseAndTensor(x, whole, whole)
    with refused("other is DOUBLE; it must be an integer"):
        npu.InplaceBitwiseOrScalar(whole, 0.5)
    with refused("condition is FLOAT"):
        npu.SWhere(x, x, x, x)
    with refused("must have one element"):
        npu.InplaceMaskedFillTensor(x, x > 0, x)
    with refused("both null"):
        npu.ClampTensor(x, None, None, x)
    with refused("out is FLOAT"):
        npu.Polar(x, x, x)
    with refused("complex numbers of selfRef", NOT_IMPLEMENTED):
        npu.InplaceLog1p(torch.polar(x, x + math.pi))
