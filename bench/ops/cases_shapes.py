"""Gathers, scatters, convolutions, pools and resampling."""

import functools
import math
from collections.abc import Iterator

import torch
from torch.nn import functional

from ops import peers
from ops.case import FLOATS, Case, Maker, Work, matrices

Shape = tuple[int, ...]

# The input, the weights, the stride and the groups: a small one, and layers of ResNet-50 and MobileNet.
CONVOLUTIONS = [
    ((1, 4, 16, 16), (4, 4, 3, 3), 1, 1),
    ((1, 64, 56, 56), (64, 64, 3, 3), 1, 1),
    ((1, 3, 224, 224), (64, 3, 7, 7), 2, 1),
    ((1, 256, 56, 56), (64, 256, 1, 1), 1, 1),
    ((1, 512, 7, 7), (512, 512, 3, 3), 1, 1),
    ((1, 128, 56, 56), (128, 1, 3, 3), 1, 128),
]


def rows_of(new: Maker, count: int) -> torch.Tensor:
    return new([count], torch.int64, torch.randperm(count))


def columns_of(new: Maker, shape: Shape) -> torch.Tensor:
    return new(shape, torch.int64, torch.randperm(shape[1]).expand(shape))


def gather_rows(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, index, out = new(shape, dtype), rows_of(new, shape[0]), new(shape, dtype)
    others = peers.onnx_runtime("Gather", [x, index], [out])
    others |= peers.ggml(lambda g: g.get_rows(g.tensor(x), g.tensor(index.int())), dtype == torch.float32)
    return Work("IndexSelect", [x, 0, index, out], out, lambda: torch.index_select(x, 0, index, out=out), others)


def gather_elements(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, index, out = new(shape, dtype), columns_of(new, shape), new(shape, dtype)
    others = peers.onnx_runtime("GatherElements", [x, index], [out], axis=1)
    return Work("Gather", [x, 1, index, out], out, lambda: torch.gather(x, 1, index, out=out), others)


def scatter_rows(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, index, out = new(shape, dtype), rows_of(new, shape[0]), new(shape, dtype)
    others = peers.ggml(lambda g: g.set_rows(g.tensor(out), g.tensor(x), g.tensor(index.int())), dtype == torch.float32)
    return Work("InplaceIndexCopy", [out, 0, index, x], out, lambda: out.index_copy_(0, index, x), others)


def scatter_elements(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, index, out = new(shape, dtype), columns_of(new, shape), new(shape, dtype)
    return Work("InplaceScatter", [out, 1, index, x, 0], out, lambda: out.scatter_(1, index, x))


def images(dtype: torch.dtype) -> list[Shape]:
    """1K elements, a size that fits the cache, and 256 MB."""
    return [(1, 1, 32, 32), (1, 64, 56, 56), (256 // dtype.itemsize, 64, 128, 128)]


def halved(shape: Shape) -> Shape:
    return (*shape[:2], shape[2] // 2, shape[3] // 2)


def pool_max(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new(halved(shape), dtype)
    others = peers.onnx_runtime("MaxPool", [x], [out], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    arguments = [x, [3, 3], [2, 2], 0, [1, 1], [1, 1], 0, out]
    return Work("MaxPool", arguments, out, lambda: functional.max_pool2d(x, 3, 2, 1), others)


def pool_mean(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new(halved(shape), dtype)
    others = peers.onnx_runtime("AveragePool", [x], [out], kernel_shape=[2, 2], strides=[2, 2])
    arguments = [x, [2, 2], [2, 2], [0, 0], False, True, 0, 0, out]
    return Work("AvgPool2d", arguments, out, lambda: functional.avg_pool2d(x, 2), others)


def resample(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, out = new(halved(shape), dtype), new(shape, dtype)
    settings = [torch.empty(0), torch.tensor([1.0, 1, 2, 2])]
    others = peers.onnx_runtime(
        "Resize", [x], [out], settings, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
    )
    return Work("UpsampleNearest2d", [x, shape[2:], out], out, lambda: functional.interpolate(x, shape[2:]), others)


def convolution(new: Maker, shape: Shape, window: Shape, stride: int, groups: int, dtype: torch.dtype) -> Work:
    terms, padding = math.prod(window[1:]), window[2] // 2
    # Whole numbers make the sums exact in any order.
    x, weight = new(shape, dtype).round_(), new(window, dtype).round_()
    out = new([shape[0], window[0], shape[2] // stride, shape[3] // stride], dtype)
    # ONNX Runtime packs constant weights beforehand, which aclnn gives no chance to do.
    others = peers.onnx_runtime("Conv", [x], [out], [weight], strides=[stride] * 2, pads=[padding] * 4, group=groups)
    # PyTorch has no fast way in fp16, so it is timed in fp32 instead.
    computed = [x.float(), weight.float()] if dtype == torch.float16 else [x, weight]

    def pytorch() -> torch.Tensor:
        return functional.conv2d(computed[0], computed[1], None, stride, padding, 1, groups)

    if dtype == torch.float16:
        others["PyTorch fp32"] = lambda: pytorch
    arguments = [x, weight, None, [stride] * 2, [padding] * 2, [1, 1], False, [0, 0], groups, out, 0]
    return Work("Convolution", arguments, out, pytorch, others, dtype != torch.float16, 2 * out.numel() * terms)


def spelled(shape: Shape) -> str:
    return "x".join(map(str, shape))


def cases(new: Maker) -> Iterator[Case]:
    indexed, planar = (gather_rows, gather_elements, scatter_rows, scatter_elements), (pool_max, pool_mean, resample)
    for work in (*indexed, *planar):
        for name, dtype in FLOATS.items():
            for shape in images(dtype) if work in planar else matrices(dtype):
                yield Case(
                    f"{work.__name__.replace('_', ' ')} {name} {spelled(shape)}",
                    functools.partial(work, new, shape, dtype),
                )
    for name, dtype in FLOATS.items():
        large = ((256 << 20) // dtype.itemsize // (16 * 256 * 256), 16, 256, 256), (16, 16, 3, 3), 1, 1
        for layer in (*CONVOLUTIONS, large):
            yield Case(
                f"convolution {name} {spelled(layer[0])} by {spelled(layer[1])}",
                functools.partial(convolution, new, *layer, dtype),
            )
