"""Quantisation, norms and gated units, alone and joined.

Integers must match exactly, and a rounding may go either way, so most cases compare their scales.
"""

import functools
from collections.abc import Iterator

import torch
from torch.nn.functional import gelu, layer_norm, rms_norm, silu

from ops.case import Case, Maker, Work

INT8, EPSILON = 2, 1e-6
HALF = torch.bfloat16


def to_int8(values: torch.Tensor, out: torch.Tensor) -> torch.Tensor:
    return out.copy_(values.round_().clamp_(-128, 127))


def dynamically(values: torch.Tensor, out: torch.Tensor) -> torch.Tensor:
    scales = values.abs().amax(-1, keepdim=True) / 127
    out.copy_(values.div_(scales).round_())
    return scales


def outputs(new: Maker, rows: int, width: int) -> tuple[torch.Tensor, torch.Tensor]:
    return new([rows, width], torch.int8), new([rows], torch.float32)


def ascend_quant(new: Maker, rows: int, width: int) -> Work:
    x, (y, _) = new([rows, width], HALF), outputs(new, rows, width)
    scale, offset = new([width], HALF, torch.rand(width) * 40), new([width], HALF)
    arguments = [x, scale, offset, False, "round", INT8, -1, y]
    return Work("AscendQuantV3", arguments, y, lambda: to_int8(x.float().mul_(scale).add_(offset), y))


def dynamic_quant(new: Maker, rows: int, width: int) -> Work:
    x, (y, scales) = new([rows, width], HALF), outputs(new, rows, width)
    return Work("DynamicQuantV2", [x, None, None, INT8, y, scales, None], scales, lambda: dynamically(x.float(), y))


def add_rms_norm_dynamic_quant(new: Maker, rows: int, width: int) -> Work:
    x1, x2, total = (new([rows, width], HALF) for _ in range(3))
    gamma, smoothing, (y, scales) = new([width], HALF), new([width], HALF), outputs(new, rows, width)
    weights, factors = gamma.float(), smoothing.float()

    def compose() -> torch.Tensor:
        added = x1.float().add_(x2)
        total.copy_(added)
        return dynamically(rms_norm(added, [width], weights, EPSILON).mul_(factors), y)

    arguments = [x1, x2, gamma, smoothing, None, None, EPSILON, None, y, None, total, scales, None]
    return Work("AddRmsNormDynamicQuantV2", arguments, scales, compose)


def add_rms_norm_quant(new: Maker, rows: int, width: int) -> Work:
    x1, x2, total = (new([rows, width], HALF) for _ in range(3))
    gamma, zeros, (y, _) = new([width], HALF), new([width], HALF), outputs(new, rows, width)
    scales = new([width], HALF, torch.rand(width) / 20 + 0.02)

    def compose() -> torch.Tensor:
        to_int8(rms_norm(torch.add(x1, x2, out=total), [width], gamma, EPSILON).div_(scales).add_(zeros), y)
        return total

    arguments = [x1, x2, gamma, scales, None, zeros, None, None, -1, EPSILON, True, y, None, total, None]
    return Work("AddRmsNormQuantV2", arguments, total, compose)


def dequant_swiglu_quant(new: Maker, rows: int, width: int) -> Work:
    x = new([rows, width], torch.int32, torch.randint(-30000, 30000, [rows, width]))
    by_column, by_row = (new(shape, torch.float32, torch.rand(shape) / 50) for shape in ([1, width], [rows, 1]))
    smoothing, (y, scales) = new([1, width // 2], torch.float32), outputs(new, rows, width // 2)

    def compose() -> torch.Tensor:
        gate, up = x.float().mul_(by_column).mul_(by_row).chunk(2, -1)
        return dynamically(silu(gate).mul_(up).mul_(smoothing), y)

    arguments = [x, by_column, by_row, None, smoothing, None, None, True, "dynamic", y, scales]
    return Work("DequantSwigluQuant", arguments, scales, compose)


def clipped_swiglu(new: Maker, rows: int, width: int) -> Work:
    x, out = new([rows, width], HALF), new([rows, width // 2], HALF)

    def compose() -> torch.Tensor:
        gate, up = x[:, ::2].clamp(max=7), x[:, 1::2].clamp(-7, 7)
        return torch.mul((gate * 1.702).sigmoid_().mul_(gate), up.add_(1), out=out)

    return Work("ClippedSwiglu", [x, None, -1, 1.702, 7.0, 1.0, True, out], out, compose)


def anti_quant(new: Maker, rows: int, width: int) -> Work:
    x, out = new([rows, width], torch.int8, torch.randint(-128, 128, [rows, width])), new([rows, width], HALF)
    scale, offset = new([width], HALF), new([width], HALF)
    arguments = [x, scale, offset, 27, False, out]
    return Work("AscendAntiQuant", arguments, out, lambda: out.copy_(x).add_(offset).mul_(scale))


def block_quant(new: Maker, rows: int, width: int) -> Work:
    x, y, scales = new([rows, width], HALF), new([rows, width], torch.int8), new([rows, width // 128], torch.float32)
    blocks = (rows, -1, 128)
    arguments = [x, 0.0, "rint", INT8, 1, 128, y, scales]
    return Work(
        "DynamicBlockQuant", arguments, scales, lambda: dynamically(x.float().view(blocks), y.view(blocks))[..., 0]
    )


def add_layer_norm(new: Maker, rows: int, width: int) -> Work:
    x1, x2, y, total = (new([rows, width], HALF) for _ in range(4))
    gamma, beta, statistics = new([width], HALF), new([width], HALF), [new([rows, 1], torch.float32) for _ in range(2)]
    arguments = [x1, x2, gamma, beta, None, EPSILON, True, y, *statistics, total]
    return Work(
        "AddLayerNorm", arguments, y, lambda: layer_norm(torch.add(x1, x2, out=total), [width], gamma, beta, EPSILON)
    )


def gelu_mul(new: Maker, rows: int, width: int) -> Work:
    x, out = new([rows, width], HALF), new([rows, width // 2], HALF)
    gate, up = x.chunk(2, -1)
    return Work("GeluMul", [x, "tanh", out], out, lambda: torch.mul(gelu(gate, approximate="tanh"), up, out=out))


def swiglu_gradient(new: Maker, rows: int, width: int) -> Work:
    x, dy, dx = new([rows, width], HALF), new([rows, width // 2], HALF), new([rows, width], HALF)
    (gate, up), (d_gate, d_up) = x.chunk(2, -1), dx.chunk(2, -1)

    def compose() -> torch.Tensor:
        torch.ops.aten.silu_backward.grad_input(dy * up, gate, grad_input=d_gate)
        torch.mul(silu(gate), dy, out=d_up)
        return dx

    return Work("SwiGluGrad", [dy, x, -1, dx], dx, compose)


def cases(new: Maker) -> Iterator[Case]:
    for family, work, width in [
        ("quant", ascend_quant, 4096),
        ("quant", dynamic_quant, 7168),
        ("quant", block_quant, 7168),
        ("quant", anti_quant, 4096),
        ("norm", add_rms_norm_dynamic_quant, 5120),
        ("norm", add_rms_norm_quant, 4096),
        ("norm", add_layer_norm, 1024),
        ("glu", dequant_swiglu_quant, 4096),
        ("glu", clipped_swiglu, 5760),
        ("glu", gelu_mul, 2048),
        ("glu", swiglu_gradient, 4096),
    ]:
        for rows in (8, (16 << 20) // width):
            name = f"fused_{family} {work.__name__.replace('_', ' ')} {rows}x{width}"
            yield Case(name, functools.partial(work, new, rows, width))
