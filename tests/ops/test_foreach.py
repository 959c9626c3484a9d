"""Operators on lists of tensors, against PyTorch's on each member."""

import pytest
import torch
from cases import FLOATS, NULL_PARAMETER, assert_close, refused, wide

NUMBERS = [*FLOATS, torch.int32, torch.int64, torch.int8]


def add(a, b, alpha):
    return a + alpha * b


def subtract(a, b, alpha):
    return a - alpha * b


def add_product(x, a, b, scale):
    return x + scale * a * b


def add_quotient(x, a, b, scale):
    return x + scale * a / b


def maximum(a, b):
    return torch.maximum(a, torch.as_tensor(b, dtype=a.dtype))


def minimum(a, b):
    return torch.minimum(a, torch.as_tensor(b, dtype=a.dtype))


# A letter for each operand: x is a list of tensors, and p one of small positive numbers; s is a scalar, and S a list of
# them; t is a scalar in a tensor, and T a tensor of one for each member.
ON_NUMBERS = {
    "ForeachAbs": ("x", torch.abs),
    "ForeachNeg": ("x", torch.neg),
    "ForeachSign": ("x", torch.sign),
    "ForeachCopy": ("x", torch.clone),
    "ForeachAddList": ("xxt", add),
    "ForeachAddListV2": ("xxs", add),
    "ForeachAddScalar": ("xt", torch.add),
    "ForeachAddScalarV2": ("xs", torch.add),
    "ForeachAddScalarList": ("xS", torch.add),
    "ForeachSubList": ("xxt", subtract),
    "ForeachSubListV2": ("xxs", subtract),
    "ForeachSubScalar": ("xt", torch.sub),
    "ForeachSubScalarV2": ("xs", torch.sub),
    "ForeachSubScalarList": ("xS", torch.sub),
    "ForeachMulList": ("xx", torch.mul),
    "ForeachMulScalar": ("xt", torch.mul),
    "ForeachMulScalarV2": ("xs", torch.mul),
    "ForeachMulScalarList": ("xS", torch.mul),
    "ForeachMaximumList": ("xx", maximum),
    "ForeachMaximumScalar": ("xt", maximum),
    "ForeachMaximumScalarV2": ("xs", maximum),
    "ForeachMaximumScalarList": ("xS", maximum),
    "ForeachMinimumList": ("xx", minimum),
    "ForeachMinimumScalar": ("xt", minimum),
    "ForeachMinimumScalarV2": ("xs", minimum),
    "ForeachMinimumScalarList": ("xS", minimum),
    "ForeachPowList": ("pp", torch.pow),
    "ForeachPowScalar": ("pt", torch.pow),
    "ForeachPowScalarV2": ("ps", torch.pow),
    "ForeachPowScalarList": ("pS", torch.pow),
    "ForeachPowScalarAndTensor": ("sp", torch.pow),
    "ForeachAddcmulScalar": ("xxxt", add_product),
    "ForeachAddcmulScalarV2": ("xxxs", add_product),
    "ForeachAddcmulScalarList": ("xxxT", add_product),
}
ON_REALS = {
    "ForeachReciprocal": ("x", torch.reciprocal),
    "ForeachSqrt": ("x", torch.sqrt),
    "ForeachExp": ("x", torch.exp),
    "ForeachExpm1": ("x", torch.expm1),
    "ForeachLog": ("x", torch.log),
    "ForeachLog2": ("x", torch.log2),
    "ForeachLog10": ("x", torch.log10),
    "ForeachLog1p": ("x", torch.log1p),
    "ForeachSin": ("x", torch.sin),
    "ForeachCos": ("x", torch.cos),
    "ForeachTan": ("x", torch.tan),
    "ForeachAsin": ("x", torch.asin),
    "ForeachAcos": ("x", torch.acos),
    "ForeachAtan": ("x", torch.atan),
    "ForeachSinh": ("x", torch.sinh),
    "ForeachCosh": ("x", torch.cosh),
    "ForeachTanh": ("x", torch.tanh),
    "ForeachSigmoid": ("x", torch.sigmoid),
    "ForeachErf": ("x", torch.erf),
    "ForeachErfc": ("x", torch.erfc),
    "ForeachDivList": ("xx", torch.div),
    "ForeachDivScalar": ("xt", torch.div),
    "ForeachDivScalarV2": ("xs", torch.div),
    "ForeachDivScalarList": ("xS", torch.div),
    "ForeachLerpList": ("xxx", torch.lerp),
    "ForeachLerpScalar": ("xxs", torch.lerp),
    "ForeachAddcdivScalar": ("xxpt", add_quotient),
    "ForeachAddcdivScalarV2": ("xxps", add_quotient),
    "ForeachAddcdivScalarList": ("xxpT", add_quotient),
}


def operand(cases, letter, shapes, dtype):
    """The argument, and what it gives each member."""
    if letter in "xp":
        tensors = [cases.tensor(shape, dtype) for shape in shapes]
        if letter == "p":
            tensors = [tensor.abs_().add_(1).clamp_(max=3) for tensor in tensors]
        return tensors, [wide(tensor).clone() for tensor in tensors]
    choices = [0.25, 0.5, 2.0, 2.75] if dtype.is_floating_point else [1, 2, 3]
    numbers = [cases.choice(choices) for _ in shapes] if letter in "ST" else [cases.choice(choices)] * len(shapes)
    argument = numbers if letter in "ST" else numbers[0]
    return (torch.tensor(argument, dtype=dtype) if letter in "tT" else argument), numbers


@pytest.mark.parametrize("name", [*ON_NUMBERS, *ON_REALS])
def test_members(npu, cases, name):
    letters, reference = (ON_NUMBERS | ON_REALS)[name]
    for is_in_place, dtypes in [(False, FLOATS), (True, NUMBERS[3:] if name in ON_NUMBERS else FLOATS), (True, FLOATS)]:
        dtype, shapes = cases.choice(dtypes), [[], [cases.randint(0, 5), 37], [cases.length(), 2, 3]]
        arguments, members = zip(*(operand(cases, letter, shapes, dtype) for letter in letters), strict=True)
        out = arguments[letters[0] == "s"] if is_in_place else [cases.tensor(shape, dtype) for shape in shapes]
        npu.run(name, *arguments, out)
        for got, *operands in zip(out, *members, strict=True):
            assert_close(got, reference(*operands), ulps=8 if dtype == torch.float32 else 1, scale=1)


def to_odd(x):
    return torch.where(x.floor() % 2 == 1, x.floor(), x.ceil())


def half_away(x):
    return (x.abs() + 0.5).floor() * x.sign()


@pytest.mark.parametrize("dtype", FLOATS)
def test_rounding(npu, cases, dtype):
    x = [cases.tensor([50], dtype).mul_(9), torch.arange(-4, 4, 0.25, dtype=dtype)]
    modes = [torch.clone, torch.round, torch.floor, torch.ceil, half_away, torch.trunc, to_odd, torch.frac]
    for mode, reference in enumerate(modes):
        outs = [[torch.zeros_like(member) for member in x] for _ in "12"]
        npu.ForeachRoundOffNumber(x, torch.tensor(mode, dtype=torch.int8), outs[0])
        npu.ForeachRoundOffNumberV2(x, mode, outs[1])
        for member, *results in zip(x, *outs, strict=True):
            assert all(torch.equal(result.double(), reference(member.double())) for result in results)


@pytest.mark.parametrize("dtype", FLOATS)
def test_norm_and_zero(npu, cases, dtype):
    x = [cases.tensor(shape, dtype) for shape in [[], [0, 3], [5, 1031], [7]]]
    out = [torch.ones(shape, dtype=dtype) for shape in [[], [], [1], []]]
    for order in [1, 2.0]:
        npu.ForeachNorm(x, order, out)
        for member, got in zip(x, out, strict=True):
            assert_close(got.squeeze(), torch.linalg.vector_norm(member.double(), order), ulps=4)
    npu.ForeachZeroInplace(x)
    assert not any(member.any() for member in x)


def test_inputs_are_read_before_any_output_is_written(npu, cases):
    for _ in range(10):
        memory = cases.values([700], torch.float32)
        starts = cases.sample(range(0, 690, 10), 60)
        x, out = [memory[cases.randrange(690) :][:10] for _ in starts], [memory[start:][:10] for start in starts]
        wanted = [-member for member in x]
        npu.ForeachNeg(x, out)
        assert torch.equal(torch.cat(out), torch.cat(wanted))


def test_refusals(npu):
    x, whole = torch.ones(3), torch.ones(3, dtype=torch.int32)
    npu.ForeachAbs([], [])
    with refused("x2 has 1 members; it must have 2"):
        npu.ForeachMulList([x, x], [x], [x, x])
    with refused("scalars has 2 members"):
        npu.ForeachMulScalarList([x], [1, 2], [x])
    with refused("scalars has 3 members"):
        npu.ForeachAddcmulScalarList([x], [x], [x], x, [x])
    with refused("out"):
        npu.ForeachSqrt([x], [x[1:]])
    with refused("scalar must be whole"):
        npu.ForeachMulScalarV2([whole], 0.5, [whole])
    with refused("a member of x is null", NULL_PARAMETER):
        npu.ForeachAbs([None], [x])
