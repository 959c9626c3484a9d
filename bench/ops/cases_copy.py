"""Copies: plain, converting and transposing."""

import functools
from collections.abc import Iterator

import torch

from ops import peers
from ops.case import FLOATS, Case, Maker, Work, matrices


def copy(new: Maker, shape: tuple[int, int], dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new(shape, dtype)
    others = peers.onnx_runtime("Identity", [x], [out]) | peers.ggml(lambda g: g.dup(g.tensor(x)))
    return Work("InplaceCopy", [out, x], out, lambda: out.copy_(x), others)


def convert(new: Maker, shape: tuple[int, int], dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new(shape, torch.float16 if dtype == torch.float32 else torch.float32)
    return Work("InplaceCopy", [out, x], out, lambda: out.copy_(x))


def transpose(new: Maker, shape: tuple[int, int], dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new(shape[::-1], dtype)
    turned = x.t()
    return Work(
        "InplaceCopy", [out, turned], out, lambda: out.copy_(turned), peers.onnx_runtime("Transpose", [x], [out])
    )


def cases(new: Maker) -> Iterator[Case]:
    for work in (copy, convert, transpose):
        for name, dtype in FLOATS.items():
            for shape in matrices(dtype):
                yield Case(f"{work.__name__} {name} {shape[0]}x{shape[1]}", functools.partial(work, new, shape, dtype))
