"""Copies that keep, convert, transpose and permute; fills and patterns; gathers and scatters."""

import functools
from collections.abc import Callable, Iterator

import torch
from ops.case import FLOATS, Case, Maker, Work
from ops.cases_maps import fill, ramp, triangle
from ops.cases_shapes import gather_elements, gather_rows, scatter_elements, scatter_rows, spelled

Shape = tuple[int, ...]


def copy_of(x: torch.Tensor, out: torch.Tensor) -> Work:
    return Work("InplaceCopy", [out, x], out, lambda: out.copy_(x))


def copy(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    return copy_of(new(shape, dtype), new(shape, dtype))


def widen(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    return copy_of(new(shape, dtype), new(shape, torch.float32))


def narrow(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    return copy_of(new(shape, torch.float32), new(shape, dtype))


def transpose(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    """Of the first two dimensions."""
    turned = new(shape, dtype).transpose(0, 1)
    return copy_of(turned, new(turned.shape, dtype))


def crop(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    return copy_of(new(shape, dtype)[:, 1:], new((shape[0], shape[1] - 1), dtype))


def add_rows(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    """Each row of the output takes in four. Whole numbers make the sums exact in PyTorch's order too."""
    x, start = new(shape, dtype).round_(), new((shape[0] // 4, shape[1]), dtype).round_()
    index = new([shape[0], 1], torch.int64, torch.randperm(shape[0])[:, None] // 4).expand(shape)
    out = new(start.shape, dtype)
    return Work("Scatter", [start, 0, index, x, 1, out], out, lambda: torch.scatter_add(start, 0, index, x, out=out))


SMALL, MIDDLE, LARGE = (8, 128), (1024, 4096), (16384, 4096)
CASES: list[tuple[str, Callable[..., Work], str, list[Shape]]] = [
    ("copy", copy, "fp16", [SMALL, MIDDLE, LARGE]),
    ("copy to fp32", widen, "bf16", [LARGE]),
    ("copy from fp32", narrow, "bf16", [LARGE]),
    ("copy transposed", transpose, "fp16", [LARGE, (4096, 32, 128)]),
    ("copy cropped", crop, "fp16", [LARGE]),
    ("pattern fill", fill, "fp32", [LARGE]),
    ("pattern triangle", triangle, "fp32", [(4096, 4096)]),
    ("pattern ramp", ramp, "fp32", [MIDDLE]),
    ("gather rows", gather_rows, "bf16", [(8, 4096), LARGE]),
    ("gather elements", gather_elements, "fp32", [(4096, 4096)]),
    ("scatter rows", scatter_rows, "bf16", [(32, 1024), (512, 1024), (16384, 1024)]),
    ("scatter elements", scatter_elements, "fp32", [(4096, 8), (4096, 4096), (16, 128000)]),
    ("scatter adding rows", add_rows, "fp32", [(8192, 4096)]),
]


def cases(new: Maker) -> Iterator[Case]:
    for title, work, dtype, shapes in CASES:
        for shape in shapes:
            yield Case(f"{title} {dtype} {spelled(shape)}", functools.partial(work, new, shape, FLOATS[dtype]))
