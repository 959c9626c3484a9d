"""Copies: plain, converting and transposing."""

import functools
from collections.abc import Iterator

import torch
from ops.case import Case, Maker, Work

SHAPES = [(8, 128), (1024, 4096), (32768, 4096)]


def copy(new: Maker, shape: tuple[int, int], dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new(shape, dtype)
    return Work("InplaceCopy", [out, x], out, lambda: out.copy_(x))


def convert(new: Maker, shape: tuple[int, int], dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new(shape, torch.float32)
    return Work("InplaceCopy", [out, x], out, lambda: out.copy_(x))


def transpose(new: Maker, shape: tuple[int, int], dtype: torch.dtype) -> Work:
    turned, out = new(shape, dtype).t(), new(shape[::-1], dtype)
    return Work("InplaceCopy", [out, turned], out, lambda: out.copy_(turned))


def cases(new: Maker) -> Iterator[Case]:
    for work in (copy, convert, transpose):
        for shape in SHAPES:
            yield Case(
                f"{work.__name__} fp16 {shape[0]}x{shape[1]}", functools.partial(work, new, shape, torch.float16)
            )
