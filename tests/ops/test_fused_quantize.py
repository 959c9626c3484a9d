"""Norms and activations that are joined with a quantisation."""

import math

import pytest
import torch
from cases import FAULT, FLOATS, NULL_PARAMETER, assert_close, refused
from client import INT4
from quantized import INT8, INT32, ROUNDINGS, Output, grouping, lines_of, rows_shape
from torch.nn import functional

EPSILON = 1e-3


def swiglu(gate, up, limit=math.inf, alpha=1.0, bias=0.0):
    gate = gate.clamp(max=limit)
    return gate * (alpha * gate).sigmoid() * (up.clamp(-limit, limit) + bias)


def halves(x, is_left):
    return x.chunk(2, -1)[:: 1 if is_left else -1]


def halved(shape):
    return [*shape[:-1], shape[-1] // 2]


def positive(cases, shape, dtype=torch.float32):
    return cases.laid_out((torch.rand(shape, generator=cases.generator) + 0.5).to(dtype))


@pytest.mark.parametrize("mode", ["static", "dynamic"])
@pytest.mark.parametrize("code", [INT8, INT4])
def test_swiglu_quant(npu, cases, code, mode):
    for _ in range(10):
        shape, is_left, as_counts = rows_shape(cases, 4), cases.random() < 0.5, cases.randrange(2)
        x, y = cases.tensor(shape, cases.choice(FLOATS)), Output(cases, halved(shape), code)
        counts, groups = grouping(cases, math.prod(shape[:-1]))
        along = [len(counts)] + cases.choice([[], [shape[-1] // 2]])
        factors, offsets = cases.tensor(along, torch.float32).mul_(9), cases.tensor(along, torch.float32)
        index, scale = (counts if as_counts else counts.cumsum(0)).int(), cases.tensor(shape[:-1], torch.float32)
        if code == INT8 and not as_counts:
            npu.SwiGluQuant(x, factors, offsets, index, is_left, mode, y.argument, scale)
        else:
            out = cases.choice([y.argument, y.tensor])
            npu.SwiGluQuantV2(x, factors, offsets, index, is_left, mode, as_counts, code, out, scale)
        values = swiglu(*halves(x.double(), is_left)) * lines_of(factors, groups, shape)
        if mode == "static":
            y.check(values + lines_of(offsets, groups, shape))
        else:
            y.check_dynamic(values, 1 / scale)


@pytest.mark.parametrize("mode", ["static", "dynamic"])
@pytest.mark.parametrize("form", [0, 1, 2])
def test_dequant_swiglu_quant(npu, cases, form, mode):
    for _ in range(10):
        shape, is_left, rounding = (
            rows_shape(cases, 2),
            cases.random() < 0.5,
            cases.choice([*ROUNDINGS, "rint", "rint"]),
        )
        rows, width = math.prod(shape[:-1]), shape[-1]
        counts, groups = (
            grouping(cases, rows, covers=False) if cases.random() < 0.6 else (None, torch.zeros(rows).long())
        )
        lines = 1 if counts is None else len(counts)
        x, y = cases.tensor(shape, cases.choice([torch.int32] * 2 + FLOATS[1:])), Output(cases, halved(shape))
        values, before = x.double(), [None] * 3
        if x.dtype == torch.int32:
            bias = cases.tensor([lines, width], cases.choice([torch.int32, torch.float16]))
            before = [positive(cases, [lines, width]).div_(50), positive(cases, [*shape[:-1], 1]), bias]
            scales, terms = lines_of(before[0], groups, shape) * before[1], lines_of(bias, groups, shape)
            values = (values + terms) * scales if bias.dtype == torch.int32 else values * scales + terms
        factors, offsets = positive(cases, [lines, width // 2]).div_(8), cases.tensor([lines, 1], torch.float32)
        arguments, scale = (
            [x, *before, factors, offsets, counts, is_left, mode],
            cases.tensor(shape[:-1], torch.float32),
        )
        if form == 0 and rounding == "rint":
            npu.DequantSwigluQuant(*arguments, y.argument, scale)
        else:
            npu.DequantSwigluQuantV2(*arguments, INT8, rounding, -1, form, 1.5, 1.7, 0.5, y.argument, scale)
        parts = (values[..., ::2], values[..., 1::2]) if form == 1 else halves(values, is_left)
        values = swiglu(*parts, *[1.5, 1.7, 0.5] * (form != 0)) * (groups < lines).view(*shape[:-1], 1)
        if mode == "static":
            y.check(values / lines_of(factors, groups, shape) + lines_of(offsets, groups, shape), rounding)
            assert not scale.any()
        else:
            y.check_dynamic(values * lines_of(factors, groups, shape), scale, rounding, slack=2e-2, ulps=1024)


@pytest.mark.parametrize("interleaved", [True, False])
def test_clipped_swiglu(npu, cases, interleaved):
    for _ in range(12):
        shape, dtype = cases.shape(1, 4, empty=False), cases.choice(FLOATS)
        dim, counts = cases.randrange(len(shape)), cases.choice([None, torch.tensor([1, 0, 3])])
        out = cases.tensor(shape, dtype)
        x = cases.tensor([length * (1 + (axis == dim)) for axis, length in enumerate(shape)], dtype, special=True)
        npu.ClippedSwiglu(x, counts, dim, 1.702, 1.25, 1.0, interleaved, out)
        rows = x.double().reshape(math.prod(shape[:dim]), -1)
        wanted = swiglu(*((rows[:, ::2], rows[:, 1::2]) if interleaved else halves(rows, True)), 1.25, 1.702, 1)
        if counts is not None:
            wanted[4:] = 0
        assert_close(out, wanted.reshape(shape), ulps=8, scale=0.1)


@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu_quant(npu, cases, approximate):
    for _ in range(5):
        shape, dtype = rows_shape(cases, 8), cases.choice(FLOATS)
        x, y, scale = cases.tensor(shape, dtype), Output(cases, shape), cases.tensor(shape[:-1], torch.float32)
        factors, offsets = positive(cases, shape[-1:], dtype).mul_(30), cases.tensor([1], dtype)
        values = functional.gelu(x.double(), approximate=approximate) * factors
        npu.GeluQuant(x, factors, offsets, approximate, "static", "rint", INT8, y.argument, None)
        y.check(values + offsets)
        npu.GeluQuant(x, factors, None, approximate, "dynamic", "rint", INT8, y.argument, scale)
        y.check_dynamic(values, scale)


class Norm:
    """The operands of an RMS norm of a sum."""

    def __init__(self, cases, unit=1, dimensions=1):
        self.shape, self.dtype = rows_shape(cases, unit), cases.choice(FLOATS[1:])
        self.shape[-dimensions] = max(self.shape[-dimensions], 2 * (dimensions > 1))
        self.row = self.shape[-dimensions:]
        self.x1, self.x2, self.sum, self.result = (cases.tensor(self.shape, self.dtype) for _ in range(4))
        self.gamma, self.beta = (cases.tensor(self.row, self.dtype) for _ in range(2))
        self.rstd = cases.tensor(self.shape[:-dimensions] + [1] * dimensions, torch.float32)

    def wanted(self, adds=True, has_beta=True):
        x = self.x1.double() + self.x2 * adds
        return functional.rms_norm(x, self.row, self.gamma.double(), EPSILON) + self.beta * has_beta

    def check_sum(self):
        assert torch.equal(self.sum, self.x1 + self.x2)


@pytest.mark.parametrize("dimensions", [1, 2])
def test_add_rms_norm_bias(npu, cases, dimensions):
    for _ in range(6):
        n = Norm(cases, dimensions=dimensions)
        npu.AddRmsNormBias(n.x1, n.x2, n.gamma, n.beta, EPSILON, n.result, n.rstd, n.sum)
        n.check_sum()
        assert_close(n.result, n.wanted(), ulps=1, scale=1e-2)
        squares = (n.x1.double() + n.x2).square().mean(list(range(-dimensions, 0)), keepdim=True)
        assert_close(n.rstd, (squares + EPSILON).rsqrt(), ulps=8)


@pytest.mark.parametrize("divides", [True, False])
def test_add_rms_norm_quant(npu, cases, divides):
    for _ in range(8):
        n, is_first_form = Norm(cases, dimensions=cases.randint(1, 2)), cases.random() < 0.3
        scales = [positive(cases, n.row).mul_(0.05 if divides else 20) for _ in range(2)]
        zeros, ys = [cases.tensor(n.row, torch.int32), None], [Output(cases, n.shape) for _ in range(2)]
        front, back = [n.x1, n.x2, n.gamma, *scales, *zeros], [-1, EPSILON, divides, *(y.argument for y in ys), n.sum]
        if is_first_form:
            npu.AddRmsNormQuant(*front, *back)
        else:
            npu.AddRmsNormQuantV2(*front, n.beta, *back, n.result)
            assert_close(n.result, n.wanted(), ulps=1, scale=1e-2)
        n.check_sum()
        for y, scale, zero in zip(ys, scales, [zeros[0], 0], strict=True):
            y.check(n.wanted(has_beta=not is_first_form) * (1 / scale.double() if divides else scale) + zero)


@pytest.mark.parametrize("code", [INT8, INT32])
def test_rms_norm_quant(npu, cases, code):
    for _ in range(4):
        n = Norm(cases, 8)
        y, scale, offset = Output(cases, n.shape, code), positive(cases, [1], n.dtype), torch.tensor([-3]).char()
        npu.RmsNormQuant(n.x1, n.gamma[None], n.beta[None], scale, offset, EPSILON, y.argument)
        y.check(n.wanted(adds=False) * scale + offset)
        npu.RmsNormQuantV3(n.x1, n.gamma, scale, None, None, EPSILON, True, True, y.argument, n.rstd)
        y.check(n.wanted(adds=False, has_beta=False) / scale)
        assert_close(n.rstd, (n.x1.double().square().mean(-1, keepdim=True) + EPSILON).rsqrt(), ulps=8)


@pytest.mark.parametrize("name", ["AddRmsNormDynamicQuant", "AddRmsNormDynamicQuantV2", "RmsNormDynamicQuant"])
def test_norm_and_dynamic_quant(npu, cases, name):
    for _ in range(10):
        n, code, smoothed = Norm(cases, 8), cases.choice([INT8, INT8, INT32]), cases.randrange(3)
        smoothing = [cases.tensor(n.row, n.dtype) if i < smoothed else None for i in range(2)]
        ys, scales = (
            [Output(cases, n.shape, code) for _ in range(2)],
            [cases.tensor(n.shape[:-1], torch.float32) for _ in range(2)],
        )
        mask, outs = cases.choice([None, [True, True], [False, True]]), [y.argument for y in ys]
        if name == "AddRmsNormDynamicQuant":
            npu.run(name, n.x1, n.x2, n.gamma, *smoothing, EPSILON, *outs, n.sum, *scales)
            mask, values = None, n.wanted(has_beta=False)
        elif name == "AddRmsNormDynamicQuantV2":
            npu.run(name, n.x1, n.x2, n.gamma, *smoothing, n.beta, EPSILON, mask, *outs, n.sum, *scales)
            values = n.wanted()
            n.check_sum()
        else:
            npu.run(name, n.x1, n.gamma, *smoothing, n.beta, EPSILON, mask, 0, *outs, *scales)
            values = n.wanted(adds=False)
        for is_taken, y, scale, factors in zip(mask or [True, smoothed == 2], ys, scales, smoothing, strict=True):
            if is_taken:
                y.check_dynamic(values if factors is None else values * factors, scale)


def test_the_sum_may_replace_the_residual(npu, cases):
    n = Norm(cases, 8)
    ys, scales = [Output(cases, n.shape) for _ in range(2)], [torch.zeros(n.shape[:-1]) for _ in range(2)]
    values, outs = n.wanted(), [y.argument for y in ys]
    npu.AddRmsNormDynamicQuantV2(n.x1, n.x2, n.gamma, None, None, n.beta, EPSILON, [True] * 2, *outs, n.x2, *scales)
    for y, scale in zip(ys, scales, strict=True):
        y.check_dynamic(values, scale)


def test_rms_norm_grad_quant(npu, cases):
    x, dy, gamma, dgamma = (cases.tensor(shape, torch.float32) for shape in ([5, 37], [5, 37], [37], [37]))
    leaves, dx = [each.double().requires_grad_() for each in (x, gamma)], Output(cases, [5, 37])
    wanted = torch.autograd.grad(functional.rms_norm(leaves[0], [37], leaves[1], EPSILON), leaves, dy.double())
    rstd, scale = (x.square().mean(-1) + EPSILON).rsqrt(), torch.tensor([1 / 32])
    npu.RmsNormGradQuant(dy, x, rstd, gamma, scale, torch.tensor([2]).int(), "static", True, dx.argument, dgamma)
    dx.check(wanted[0] * 32 + 2)
    assert_close(dgamma, wanted[1], ulps=32, scale=4)


def test_refusals(npu):
    x, y, scale, nothing = torch.ones(4, 12).half(), torch.ones(4, 6).char(), torch.ones(4), [None] * 5
    with refused(r"groupIndexOptional\[1\] is 2; it must be 0 to 1", FAULT):
        npu.DequantSwigluQuant(x, *nothing, torch.tensor([3, 2]), True, "dynamic", y, scale)
    with refused("must be even"):
        npu.DequantSwigluQuant(x[:, :11], *nothing, None, True, "dynamic", y, scale)
    with refused("smoothScalesOptional has the shape"):
        npu.SwiGluQuant(x, torch.ones(3, 6), None, torch.tensor([1, 4]).int(), True, "dynamic", y, scale)
    with refused("outScaleOptional is null", NULL_PARAMETER):
        npu.GeluQuant(x[:, :6], None, None, "none", "dynamic", "rint", INT8, y, None)
    with refused("gamma"):
        npu.RmsNormDynamicQuant(x, x[0, :5], None, None, None, EPSILON, None, 0, x.char(), None, scale, None)
    with refused("outputMask"):
        npu.RmsNormDynamicQuant(x, x[0], None, None, None, EPSILON, [False] * 2, 0, x.char(), None, scale, None)
