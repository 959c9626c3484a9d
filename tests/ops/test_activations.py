"""Functions of one number, activations and gated units."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from cases import FLOATS, INTEGERS, assert_close, refused, wide

REALS = [*FLOATS, torch.float64]


def gelu(x):
    return x * torch.special.erfc(-x / math.sqrt(2)) / 2


def tanh_gelu(x):
    return x * torch.sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))


def fast_gelu(x):
    return x * torch.sigmoid(1.702 * x)


def from_numpy(function):
    """PyTorch's hyperbolic functions overflow a little early."""
    return np.errstate(all="ignore")(lambda x: torch.as_tensor(function(x.numpy())))


# The operator, its twin, its dtypes, its arguments, the answer, and the size below which its error is absolute.
# As in PyTorch, a sigmoid is 0 from where the exponential overflows.
FUNCTIONS = [
    ("Abs", None, [*REALS, *INTEGERS], [], torch.abs, 0),
    ("Neg", "InplaceNeg", [*REALS, *INTEGERS], [], torch.neg, 0),
    ("Sign", None, [*REALS, *INTEGERS, torch.bool], [], torch.sign, 0),
    ("Sqrt", "InplaceSqrt", REALS, [], torch.sqrt, 0),
    ("Exp", "InplaceExp", REALS, [], torch.exp, 0),
    ("Log", "InplaceLog", REALS, [], torch.log, 0),
    ("Sin", "InplaceSin", REALS, [], torch.sin, 1e-3),
    ("Cos", "InplaceCos", REALS, [], torch.cos, 1e-3),
    ("Tanh", "InplaceTanh", REALS, [], torch.tanh, 0),
    ("Sigmoid", "InplaceSigmoid", REALS, [], torch.sigmoid, 1e-31),
    ("Relu", "InplaceRelu", [*FLOATS, torch.int8, torch.uint8, torch.int32, torch.int64], [], torch.relu, 0),
    ("LeakyRelu", "InplaceLeakyRelu", REALS, [0.2], lambda x: F.leaky_relu(x, 0.2), 0),
    ("Elu", "InplaceElu", FLOATS, [1.5, 2, 0.5], lambda x: torch.ops.aten.elu(x, 1.5, 2, 0.5), 0),
    ("Silu", None, FLOATS, [], F.silu, 1e-29),
    ("Gelu", None, FLOATS, [], gelu, 0.1),
    ("GeluV2", None, FLOATS, [0], gelu, 0.1),
    ("GeluV2", None, FLOATS, [1], tanh_gelu, 0.1),
    ("Hardsigmoid", "InplaceHardsigmoid", FLOATS, [], F.hardsigmoid, 0),
    ("Hardswish", "InplaceHardswish", FLOATS, [], lambda x: x * F.hardsigmoid(x), 0),
    ("Softplus", None, FLOATS, [1, 20], F.softplus, 0),
    ("Softplus", None, FLOATS, [-2, 3], lambda x: F.softplus(x, -2, 3), 0),
    *(
        (name, f"Inplace{name}", REALS, [], getattr(torch, name.lower()), 0)
        for name in [
            "Reciprocal",
            "Rsqrt",
            "Exp2",
            "Expm1",
            "Log2",
            "Log10",
            "Log1p",
            "Tan",
            "Asin",
            "Acos",
            "Atan",
            "Asinh",
            "Acosh",
            "Atanh",
            "Erf",
            "Erfc",
            "Frac",
        ]
    ),
    *(
        (name, f"Inplace{name}", [*REALS, torch.int64], [], getattr(torch, name.lower()), 0)
        for name in ["Floor", "Ceil", "Trunc", "Round"]
    ),
    ("Erfinv", "InplaceErfinv", FLOATS, [], torch.erfinv, 0),
    ("Sinc", "InplaceSinc", REALS, [], lambda x: x.sinc().masked_fill(x.isfinite() & (x * math.pi).isinf(), 0), 0.5),
    ("Sinh", "InplaceSinh", REALS, [], from_numpy(np.sinh), 0),
    ("Cosh", "InplaceCosh", REALS, [], from_numpy(np.cosh), 0),
    ("Logit", None, REALS, [-1], torch.logit, 0.5),
    ("Logit", None, REALS, [0.125], lambda x: torch.logit(x, 0.125), 0.5),
    ("AngleV2", None, REALS, [], torch.angle, 0),
    ("NanToNum", "InplaceNanToNum", [*REALS, torch.int32], [1, 2, 3], lambda x: x.nan_to_num(1, 2, 3), 0),
    ("Celu", "InplaceCelu", FLOATS, [2], lambda x: F.celu(x, 2), 0),
    ("Mish", "InplaceMish", FLOATS, [], F.mish, 1e-29),
    ("FastGelu", None, FLOATS, [], fast_gelu, 0.1),
    ("LogSigmoid", None, FLOATS, [], F.logsigmoid, 1e-8),
    ("Hardtanh", "InplaceHardtanh", [*REALS, torch.int32], [-1, 2], lambda x: F.hardtanh(x, -1, 2), 0),
    ("Hardshrink", None, FLOATS, [0.5], F.hardshrink, 0),
    ("Softshrink", None, FLOATS, [0.5], F.softshrink, 0),
]


@pytest.mark.parametrize("row", FUNCTIONS, ids=lambda row: row[0])
def test_any_shape_and_layout(npu, cases, row):
    name, twin, dtypes, arguments, function, scale = row
    for _ in range(12):
        x = cases.tensor(cases.shape(), cases.choice(dtypes), special=True)
        wanted = function(wide(x))
        if twin and cases.random() < 0.3:
            npu.run(twin, out := x, *arguments)
        else:
            if x.dim() and x.numel() and cases.random() < 0.1:
                x, wanted = x[..., :1].expand(x.shape), wanted[..., :1].expand(x.shape)
            npu.run(name, x, *arguments, out := cases.tensor(x.shape, x.dtype))
        assert_close(out, wanted, ulps=3, scale=scale)


@pytest.mark.parametrize("row", FUNCTIONS, ids=lambda row: row[0])
def test_the_whole_range(npu, cases, row):
    """Every short float is within two thirds of a unit, and floats of every exponent are within three."""
    name, _, dtypes, arguments, function, scale = row
    bits = torch.randint(-(1 << 63), (1 << 63) - 1, [1 << 14], generator=cases.generator)
    near = torch.linspace(-110, 110, 1 << 15, dtype=torch.float64)
    every = torch.arange(1 << 16).to(torch.int16)
    for x, ulps, floor in [
        (every.view(torch.float16), 0.67, min(scale, 1e-6)),
        (every.view(torch.bfloat16), 0.67, min(scale, 2e-6)),
        (torch.cat([bits.view(torch.float32), near.float(), near.float() / 16]), 3, scale),
        (torch.cat([bits.view(torch.float64), near * 7]), 3, scale),
    ]:
        if x.dtype in dtypes:
            npu.run(name, x, *arguments, out := torch.empty_like(x))
            assert_close(out, function(x.double()), ulps=ulps, scale=floor)


def test_integers_give_floats(npu, cases):
    for name, function in [("Sqrt", torch.sqrt), ("Exp", torch.exp), ("Log", torch.log), ("Sigmoid", torch.sigmoid)]:
        for dtype in [*INTEGERS, torch.bool]:
            x = cases.tensor(cases.shape(), dtype)
            npu.run(name, x, out := cases.tensor(x.shape, torch.float32))
            assert_close(out, function(x.float()), ulps=3)


def test_rounding_to_decimals(npu, cases):
    for dtype in [torch.float32, torch.float64]:
        for decimals in [-1, 0, 2]:
            x = cases.tensor(cases.shape(), dtype, special=True).mul_(100)
            wanted = x.round(decimals=decimals)
            npu.InplaceRoundDecimals(x, decimals)
            assert_close(x, wanted, ulps=0)
    npu.RoundDecimals(torch.tensor([15, 25, -149]), -1, out := torch.empty(3, dtype=torch.int64))
    assert out.tolist() == [20, 20, -150]


def test_log_sigmoid_takes_an_empty_buffer(npu, cases):
    x = cases.values([40], torch.float32)
    npu.LogSigmoidForward(x, out := torch.empty(40), torch.empty(0))
    assert_close(out, F.logsigmoid(x.double()), ulps=3)


def test_gated_units(npu, cases):
    for _ in range(60):
        shape, dtype = cases.shape(least=1, most=4), cases.choice(FLOATS)
        dim = cases.randrange(-len(shape), len(shape))
        out, activated = cases.tensor(shape, dtype), cases.tensor(shape, dtype)
        left, right = cases.values(shape, dtype, special=True), cases.values(shape, dtype, special=True)
        x = cases.laid_out(torch.cat([left, right], dim))
        npu.SwiGlu(x, dim, out)
        assert_close(out, F.silu(wide(left)) * wide(right), ulps=3)

        approximate, activates_left = cases.randrange(2), cases.random() < 0.5
        if activates_left or cases.random() < 0.5:
            npu.GeGluV3(x, dim, approximate, activates_left, out, activated)
        else:
            npu.GeGlu(x, dim, approximate, out, activated)
        gate, value = (left, right) if activates_left else (right, left)
        assert_close(activated, [gelu, tanh_gelu][approximate](wide(gate)), ulps=3, scale=0.1)
        assert_close(out, wide(activated) * wide(value), ulps=1)


def test_refusals(npu):
    x = torch.zeros(2, 3)
    with refused("self is DOUBLE"):
        npu.Gelu(x.double(), x.double())
    with refused("out is FLOAT16; it must be FLOAT"):
        npu.Relu(x, x.half())
    with refused("selfRef is INT32, which cannot hold"):
        npu.InplaceExp(x.int())
    with refused("out has the shape"):
        npu.Exp(x[0], x)
    with refused("approximate is 2"):
        npu.GeluV2(x, 2, x)
    with refused("dimension 1 must be even"):
        npu.SwiGlu(x, -1, x)
    with refused("outGelu has the shape"):
        npu.GeGluV3(x, 0, 0, True, x[:1], x)
