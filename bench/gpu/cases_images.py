"""Convolutions, pools and resampling, with the shapes of common vision, speech and diffusion models."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from ops.case import FLOATS, Case, Maker, Work
from torch.nn import functional


class Layer(NamedTuple):
    dtype: str
    x: list[int]
    outputs: int
    size: int
    stride: int = 1
    groups: int = 1
    has_bias: bool = True
    transposed: bool = False


LAYERS = [
    Layer("fp32", [1, 8, 32, 32], 16, 3),
    Layer("fp16", [1, 64, 56, 56], 64, 3),
    Layer("fp16", [32, 3, 224, 224], 64, 7, stride=2),
    Layer("fp16", [32, 64, 56, 56], 64, 3, has_bias=False),
    Layer("fp16", [32, 256, 14, 14], 256, 3),
    Layer("fp16", [32, 512, 7, 7], 512, 3),
    Layer("fp16", [32, 256, 56, 56], 64, 1),
    Layer("fp16", [32, 256, 28, 28], 256, 3, groups=32),
    Layer("bf16", [2, 320, 64, 64], 320, 3),
    Layer("bf16", [1, 128, 512, 512], 128, 3),
    Layer("bf16", [32, 3, 224, 224], 768, 16, stride=16),
    Layer("fp16", [4, 1280, 3000], 1280, 3, stride=2),
    Layer("bf16", [1, 64, 16, 56, 56], 64, 3),
    Layer("fp16", [16, 256, 32, 32], 128, 4, stride=2, transposed=True),
    Layer("fp32", [32, 128, 28, 28], 128, 3),
    Layer("fp32", [32, 512, 28, 28], 128, 1),
    Layer("fp16", [32, 144, 56, 56], 144, 3, groups=144),
    Layer("bf16", [32, 384, 14, 14], 384, 7, groups=384),
    Layer("bf16", [4, 4096, 2048], 4096, 4, groups=4096),
]


def convolution(new: Maker, layer: Layer) -> Work:
    dtype, dimensions = FLOATS[layer.dtype], len(layer.x) - 2
    whole, shared = (layer.x[1], layer.outputs) if layer.transposed else (layer.outputs, layer.x[1])
    shape = [whole, shared // layer.groups, *[layer.size] * dimensions]
    x, weight = new(layer.x, dtype), new(shape, dtype, torch.randn(shape) / math.prod(shape[1:]) ** 0.5)
    bias = new([layer.outputs], dtype) if layer.has_bias else None
    padding = (layer.size - layer.stride + 1) // 2
    stride, paddings, dilation, extra = ([each] * dimensions for each in (layer.stride, padding, 1, 0))
    arguments = (x, weight, bias, stride, paddings, dilation, layer.transposed, extra, layer.groups)
    out = new(torch.convolution(*arguments).shape, dtype)
    operations = 2 * (x if layer.transposed else out).numel() * math.prod(shape[1:])
    return Work("Convolution", [*arguments, out, 0], out, lambda: torch.convolution(*arguments), operations=operations)


def pool(new: Maker, kind: str, shape: list[int], dtype: torch.dtype, size: int, stride: int, padding: int) -> Work:
    x = new(shape, dtype)
    sizes, strides, paddings = [size] * 2, [stride] * 2, [padding] * 2
    pytorch = functools.partial(getattr(functional, f"{kind}_pool2d"), x, sizes, strides, paddings)
    out = new(pytorch().shape, dtype)
    if kind == "max":
        return Work("MaxPool", [x, sizes, strides, 0, paddings, [1, 1], 0, out], out, pytorch)
    return Work("AvgPool2d", [x, sizes, strides, paddings, False, True, 0, 0, out], out, pytorch)


def upsample(new: Maker, shape: list[int], dtype: torch.dtype) -> Work:
    size = [2 * each for each in shape[2:]]
    x, out = new(shape, dtype), new(shape[:2] + size, dtype)
    return Work("UpsampleNearest2d", [x, size, out], out, lambda: functional.interpolate(x, size))


def reflect(new: Maker, shape: list[int], dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new([*shape[:-1], shape[-1] + 6], dtype)
    return Work("ReflectionPad1d", [x, [3, 3], out], out, lambda: functional.pad(x, [3, 3], "reflect"))


def named(shape: list[int]) -> str:
    return "x".join(map(str, shape))


def cases(new: Maker) -> Iterator[Case]:
    for layer in LAYERS:
        label = f"convolution {layer.dtype} {named(layer.x)} to {layer.outputs} k{layer.size} s{layer.stride}"
        label += f" g{layer.groups}" * (layer.groups > 1) + " transposed" * layer.transposed
        yield Case(label, functools.partial(convolution, new, layer))
    for kind, name, shape, size, stride, padding in [
        ("max", "fp32", [1, 16, 28, 28], 2, 2, 0),
        ("max", "fp16", [64, 64, 112, 112], 3, 2, 1),
        ("avg", "fp32", [64, 128, 56, 56], 2, 2, 0),
        ("avg", "fp32", [32, 64, 128, 128], 4, 4, 0),
        ("avg", "fp16", [64, 2048, 7, 7], 7, 1, 0),
    ]:
        work = functools.partial(pool, new, kind, shape, FLOATS[name], size, stride, padding)
        yield Case(f"pool {kind} {name} {named(shape)} k{size} s{stride}", work)
    for resample, name, shape in [
        (upsample, "fp32", [1, 16, 20, 20]),
        (upsample, "fp16", [4, 256, 128, 128]),
        (reflect, "fp32", [16, 256, 8192]),
    ]:
        label = f"resample {resample.__name__} {name} {named(shape)}"
        yield Case(label, functools.partial(resample, new, shape, FLOATS[name]))
