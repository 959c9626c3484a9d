"""The gradients of activations, against PyTorch's autograd on the activations."""

import math

import pytest
import torch
import torch.nn.functional as F
from cases import FLOATS, assert_close, refused
from test_activations import REALS, fast_gelu, gelu, tanh_gelu

G, X, Y = "the result's gradient", "the operand", "the result"


def elu(x):
    return torch.ops.aten.elu(x, 1.5, 2, 0.5)


# The operator, its dtypes, its arguments, and the activation.
GRADIENTS = [
    ("SigmoidBackward", REALS, [G, Y], torch.sigmoid),
    ("TanhBackward", REALS, [G, Y], torch.tanh),
    ("SiluBackward", FLOATS, [G, X], F.silu),
    ("FastGeluBackward", FLOATS, [G, X], fast_gelu),
    ("GeluBackward", FLOATS, [G, X], gelu),
    ("GeluBackwardV2", FLOATS, [G, X, "none"], gelu),
    ("GeluBackwardV2", FLOATS, [G, X, "tanh"], tanh_gelu),
    ("MishBackward", FLOATS, [G, X], F.mish),
    ("LeakyReluBackward", REALS, [G, X, 0.2, False], lambda x: F.leaky_relu(x, 0.2)),
    ("EluBackward", FLOATS, [G, 1.5, 2, 0.5, False, X], elu),
    ("EluBackward", FLOATS, [G, 1.5, 2, 0.5, True, Y], elu),
    ("SoftplusBackward", REALS, [G, X, 2, 3], lambda x: F.softplus(x, 2, 3)),
    ("LogSigmoidBackward", REALS, [G, X, None], F.logsigmoid),
    ("HardtanhBackward", FLOATS, [G, X, -1, 3], lambda x: F.hardtanh(x, -1, 3)),
    ("HardsigmoidBackward", FLOATS, [G, X], F.hardsigmoid),
    ("HardswishBackwardV2", FLOATS, [G, X], F.hardswish),
    ("HardshrinkBackward", FLOATS, [G, X, 0.5], F.hardshrink),
    ("SoftshrinkBackward", FLOATS, [G, X, 0.5], F.softshrink),
    ("LogitGrad", REALS, [X, G, -1], torch.logit),
    ("LogitGrad", REALS, [X, G, 0.125], lambda x: torch.logit(x, 0.125)),
]


def differentiate(function, g, *operands):
    """The result, and the gradient of each operand."""
    leaves = [each.double().clone().requires_grad_() for each in operands]
    result = function(*leaves)
    return result.detach(), *torch.autograd.grad(result, leaves, g.double())


@pytest.mark.parametrize("row", GRADIENTS, ids=lambda row: row[0])
def test_gradients(npu, cases, row):
    name, dtypes, arguments, function = row
    line = torch.cat([torch.arange(-1024, 1024) / 64, torch.tensor([-1000, -100, 100, 1000])])
    for dtype in dtypes:
        for x in [line.to(dtype), *(cases.tensor(cases.shape(), dtype) for _ in range(2))]:
            g = cases.laid_out(cases.values(x.shape, dtype).clamp(-1, 1))
            y, wanted = differentiate(function, g, x)
            given = {G: g, X: x, Y: y.to(dtype)}
            npu.run(name, *(given.get(each, each) for each in arguments), out := cases.tensor(x.shape, dtype))
            is_rounded_once = dtype.itemsize == 2 and Y not in arguments
            assert_close(out, wanted, ulps=1 if is_rounded_once else 4, scale=0.05 if is_rounded_once else 4)


def test_the_older_hardswish_gradient_includes_the_ends(npu):
    x = torch.tensor([-3.5, -3, 0, 3, 3.5])
    npu.HardswishBackward(torch.ones(5), x, x)
    assert_close(x, torch.tensor([0, -0.5, 0.5, 1.5, 1]))


def test_a_gradient_keeps_nan(npu):
    for name in ["GeluBackward", "SiluBackward", "MishBackward"]:
        for dtype in FLOATS:
            npu.run(name, torch.ones(1, dtype=dtype), x := torch.tensor([math.nan], dtype=dtype), x)
            assert x.isnan()


def test_learned_slopes(npu, cases):
    for dtype in REALS * 4:
        shape = cases.shape(most=4)
        x, g, out = (cases.tensor(shape, dtype) for _ in range(3))
        weight = cases.tensor(shape[1:2] if len(shape) > 1 and cases.random() < 0.7 else [1], dtype)
        y, dx, d_weight = differentiate(F.prelu, g, x, weight)
        npu.Prelu(x, weight, out)
        assert_close(out, y)
        npu.PreluBackward(g, x, weight, out, sums := cases.tensor(weight.shape, dtype))
        assert_close(out, dx)
        assert_close(sums, d_weight, scale=math.sqrt(x.numel()) if dtype.itemsize > 2 else 0.01)


def test_gated_units(npu, cases):
    for dtype in FLOATS * 4:
        shape = cases.shape(least=1, most=4)
        dim = cases.randrange(-len(shape), len(shape))
        left, right, g, out = (cases.tensor(shape, dtype) for _ in range(4))
        x = cases.laid_out(torch.cat([left, right], dim))
        dx = cases.tensor(x.shape, dtype)
        approximate = cases.randrange(2)
        activate = [gelu, tanh_gelu][approximate]
        activated = [activate(half.double()).to(dtype) for half in (left, right)]
        for name, arguments, function in [
            ("GluBackward", [dim], lambda a, b: a * b.sigmoid()),
            ("SwiGluGrad", [dim], lambda a, b: F.silu(a) * b),
            ("GeGluV3Backward", [activated[0], dim, approximate, True], lambda a, b, f=activate: f(a) * b),
            ("GeGluV3Backward", [activated[1], dim, approximate, False], lambda a, b, f=activate: a * f(b)),
        ]:
            npu.run(name, g, x, *arguments, dx)
            wanted = torch.cat(differentiate(function, g, left, right)[1:], dim)
            assert_close(dx, wanted, ulps=4, scale=16 if dtype == torch.float32 else 0.1)
        npu.Glu(x, dim, out)
        assert_close(out, F.glu(x.double(), dim), ulps=3)
        npu.GeluMul(torch.cat([left, right], -1), ["none", "tanh"][approximate], out)
        assert_close(out, activate(left.double()) * right.double(), ulps=3, scale=0.5)


def test_refusals(npu):
    x = torch.zeros(2, 3)
    with refused('approximate is "erf"'):
        npu.GeluBackwardV2(x, x, "erf", x)
    with refused("negativeSlope is -1"):
        npu.LeakyReluBackward(x, x, -1, True, x)
    with refused("one for each channel"):
        npu.Prelu(x, x[:, 0], x)
    with refused("gradOut has the shape"):
        npu.GluBackward(x, x, 0, x)
    with refused("gradInput has the shape"):
        npu.TanhBackward(x, x, x[0])
