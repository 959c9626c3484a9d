"""Elementwise operators: cheap and costly formulas, broadcasts, masks and patterns."""

import functools
from collections.abc import Iterator

import torch
import torch.nn.functional as F

from ops import peers
from ops.case import FLOATS, Case, Maker, Work, matrices

Shape = tuple[int, int]

# For each operator: PyTorch's function, ONNX's node and ggml's function.
FUNCTIONS = {
    "Exp": (torch.exp, "Exp", "exp"),
    "Log": (torch.log, "Log", "log"),
    "Tanh": (torch.tanh, "Tanh", "tanh"),
    "Sigmoid": (torch.sigmoid, "Sigmoid", "sigmoid"),
    "Gelu": (torch.ops.aten.gelu.out, "Gelu", "gelu_erf"),
}


def function(name: str, new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new(shape, dtype)
    if name == "Log":
        x.abs_().add_(0.01)
    pytorch, node, in_ggml = FUNCTIONS[name]
    others = peers.onnx_runtime(node, [x], [out])
    others |= peers.ggml(lambda g: getattr(g, in_ggml)(g.tensor(x)), dtype != torch.bfloat16 or name != "Gelu")
    return Work(name, [x, out], out, lambda: pytorch(x, out=out), others)


def add(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    a, b, out = (new(shape, dtype) for _ in range(3))
    others = peers.onnx_runtime("Add", [a, b], [out]) | peers.ggml(lambda g: g.add(g.tensor(a), g.tensor(b)))
    return Work("Add", [a, b, 1, out], out, lambda: torch.add(a, b, out=out), others)


def multiply_by_row(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    a, b, out = new(shape, dtype), new(shape[1:], dtype), new(shape, dtype)
    others = peers.onnx_runtime("Mul", [a, b], [out]) | peers.ggml(lambda g: g.mul(g.tensor(a), g.tensor(b)))
    return Work("Mul", [a, b, out], out, lambda: torch.mul(a, b, out=out), others)


def multiply_short_rows(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    return multiply_by_row(new, (shape[0] * shape[1] // 4, 4), dtype)


def compare(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new(shape, torch.bool)
    truths = out.view(torch.uint8)  # results are compared as numbers
    return Work("GtScalar", [x, 0.5, out], truths, lambda: (torch.gt(x, 0.5, out=out), truths)[1])


def swiglu(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new((shape[0], shape[1] // 2), dtype)
    gate, value = x.chunk(2, 1)
    others = peers.ggml(lambda g: g.swiglu(g.tensor(x)), dtype != torch.bfloat16)
    return Work("SwiGlu", [x, -1, out], out, lambda: torch.mul(F.silu(gate), value, out=out), others)


def fill(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    out = new(shape, dtype)
    return Work("InplaceFillScalar", [out, 1.5], out, lambda: out.fill_(1.5))


def triangle(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new(shape, dtype)
    return Work(
        "Tril", [x, 0, out], out, lambda: torch.tril(x, out=out), peers.onnx_runtime("Trilu", [x], [out], upper=0)
    )


def ramp(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    count = shape[0] * shape[1]
    out, step = new([count], dtype), 1024 / count
    return Work("Arange", [0, 1024, step, out], out, lambda: torch.arange(0, 1024, step, out=out))


def cases(new: Maker) -> Iterator[Case]:
    maps = [add, multiply_by_row, multiply_short_rows, compare, swiglu]
    works = {f"map {work.__name__.replace('_', ' ')}": functools.partial(work) for work in maps}
    works |= {f"map {name.lower()}": functools.partial(function, name) for name in FUNCTIONS}
    works |= {work.__name__: functools.partial(work) for work in (fill, triangle, ramp)}
    for title, work in works.items():
        for name, dtype in FLOATS.items():
            for shape in matrices(dtype):
                yield Case(f"{title} {name} {shape[0]}x{shape[1]}", functools.partial(work, new, shape, dtype))
