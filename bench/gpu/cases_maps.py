"""Elementwise operators, and the fused ones among them: SwiGLU and rotary embedding."""

import functools
from collections.abc import Callable, Iterator

import torch
from ops.case import FLOATS, Case, Maker, Work
from ops.cases_attend import rotary
from ops.cases_maps import add, compare, function, multiply_by_row, swiglu
from ops.cases_shapes import spelled

Shape = tuple[int, ...]
DTYPES = FLOATS | {"int32": torch.int32, "int8": torch.int8}


def scale_rows(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, scales, out = new(shape, dtype), new((shape[0], 1), torch.float32), new(shape, torch.float32)
    return Work("Mul", [x, scales, out], out, lambda: torch.mul(x, scales, out=out))


SMALL, MIDDLE, LARGE = (8, 128), (1024, 4096), (16384, 4096)
CASES: list[tuple[str, Callable[..., Work], str, list[Shape]]] = [
    ("map add", add, "bf16", [SMALL, MIDDLE, LARGE]),
    ("map add", add, "int32", [LARGE]),
    ("map add", add, "int8", [LARGE]),
    ("map multiply by row", multiply_by_row, "bf16", [LARGE]),
    ("map multiply by fp32 column", scale_rows, "bf16", [LARGE]),
    ("map compare", compare, "fp32", [LARGE]),
    ("map exp", functools.partial(function, "Exp"), "fp32", [LARGE]),
    ("map tanh", functools.partial(function, "Tanh"), "fp16", [LARGE]),
    ("map gelu", functools.partial(function, "Gelu"), "bf16", [LARGE]),
    ("swiglu", swiglu, "bf16", [(1, 28672), (256, 28672), (4096, 28672)]),
    ("swiglu", swiglu, "fp32", [(2048, 28672)]),
    ("rotary", rotary, "bf16", [(1, 32, 128), (512, 32, 128), (16384, 32, 128)]),
    ("rotary", rotary, "fp32", [(8192, 32, 128)]),
]


def cases(new: Maker) -> Iterator[Case]:
    for title, work, dtype, shapes in CASES:
        for shape in shapes:
            yield Case(f"{title} {dtype} {spelled(shape)}", functools.partial(work, new, shape, DTYPES[dtype]))
