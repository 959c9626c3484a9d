"""The gradients of convolutions and pools, interpolation, borders and grids."""

import functools
from collections.abc import Callable, Iterator

import torch
from torch.nn import functional

from ops.case import Case, Maker, Work
from ops.cases_shapes import Shape, halved, spelled

aten = torch.ops.aten

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}
IMAGES = [(1, 1, 32, 32), (8, 64, 56, 56)]
# Layers of ResNet-18 and MobileNet: the input, the weights, the stride and the groups.
LAYERS = [
    ((4, 3, 224, 224), (64, 3, 7, 7), 2, 1),
    ((4, 64, 56, 56), (64, 64, 3, 3), 1, 1),
    ((4, 128, 28, 28), (256, 128, 3, 3), 2, 1),
    ((4, 512, 7, 7), (512, 512, 3, 3), 1, 1),
    ((4, 128, 28, 28), (128, 1, 3, 3), 1, 128),
]
WINDOW = [3, 3], [2, 2], [1, 1], [1, 1], False


def convolution_gradients(
    new: Maker, shape: Shape, window: Shape, stride: int, groups: int, dtype: torch.dtype
) -> Work:
    x, weight, dx, dw = (new(each, dtype).round_() for each in (shape, window, shape, window))
    dy = new([shape[0], window[0], shape[2] // stride, shape[3] // stride], dtype).round_()
    # A network's first layer needs no gradient of its input.
    mask = [shape[1] > 3, True, False]
    given = dy, x, weight, None, [stride] * 2, [window[2] // 2] * 2, [1, 1], False, [0, 0], groups, mask
    return Work("ConvolutionBackward", [*given, 0, dx, dw, None], dw, lambda: aten.convolution_backward(*given)[1])


def pool_max_with_indices(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, out, indices = new(shape, dtype), new(halved(shape), dtype), new(halved(shape), torch.int32)
    return Work(
        "MaxPool2dWithIndices", [x, *WINDOW, out, indices], out, lambda: aten.max_pool2d_with_indices(x, *WINDOW)[0]
    )


def pool_max_gradient(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, dy, dx = new(shape, dtype), new(halved(shape), dtype), new(shape, dtype)
    indices = aten.max_pool2d_with_indices(x, *WINDOW)[1]
    arguments = [dy, x, new(dy.shape, torch.int32, indices), *WINDOW, dx]
    return Work(
        "MaxPool2dWithIndicesBackward",
        arguments,
        dx,
        lambda: aten.max_pool2d_with_indices_backward(dy, x, *WINDOW, indices),
    )


def pool_mean_gradient(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    dx, given = new(shape, dtype), (new(halved(shape), dtype), new(shape, dtype), *WINDOW[:3], False, True)
    return Work("AvgPool2dBackward", [*given, 0, 0, dx], dx, lambda: aten.avg_pool2d_backward(*given, None))


def pool_adaptive(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new([*shape[:2], 7, 7], dtype)
    return Work("AdaptiveAvgPool2d", [x, [7, 7], out], out, lambda: functional.adaptive_avg_pool2d(x, 7))


def resample_bilinear(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    given, out = (new(halved(shape), dtype), shape[2:], False), new(shape, dtype)
    return Work("UpsampleBilinear2d", [*given, 0, 0, out], out, lambda: aten.upsample_bilinear2d(*given))


def resample_bicubic_gradient(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    given, dx = (new(shape, dtype), shape[2:], halved(shape), False), new(halved(shape), dtype)
    return Work("UpsampleBicubic2dBackward", [*given, 0, 0, dx], dx, lambda: aten.upsample_bicubic2d_backward(*given))


def pad_reflect(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    x, out = new(shape, dtype), new([*shape[:2], shape[2] + 4, shape[3] + 4], dtype)
    return Work("ReflectionPad2d", [x, [2] * 4, out], out, lambda: aten.reflection_pad2d(x, [2] * 4))


def pad_reflect_gradient(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    given, dx = (new([*shape[:2], shape[2] + 4, shape[3] + 4], dtype), new(shape, dtype), [2] * 4), new(shape, dtype)
    return Work("ReflectionPad2dBackward", [*given, dx], dx, lambda: aten.reflection_pad2d_backward(*given))


def grid_for(new: Maker, shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    turned = functional.affine_grid(
        torch.tensor([[0.9, 0.3, 0], [-0.3, 0.9, 0]]).expand(shape[0], 2, 3), list(shape), False
    )
    return new(turned.shape, dtype, turned)


def sample_grid(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    given, out = (new(shape, dtype), grid_for(new, shape, dtype), 0, 0, False), new(shape, dtype)
    return Work("GridSampler2D", [*given, out], out, lambda: aten.grid_sampler_2d(*given))


def sample_grid_gradient(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    grid, dx = grid_for(new, shape, dtype), new(shape, dtype)
    given = new(shape, dtype), new(shape, dtype), grid, 0, 0, False, [True, True]
    return Work(
        "GridSampler2DBackward",
        [*given, dx, new(grid.shape, dtype)],
        dx,
        lambda: aten.grid_sampler_2d_backward(*given)[0],
    )


def cases(new: Maker) -> Iterator[Case]:
    def case(work: Callable[..., Work], name: str, shape: Shape) -> Case:
        title = f"{work.__name__.replace('_', ' ')} {name} {spelled(shape)}"
        return Case(title, functools.partial(work, new, shape, DTYPES[name]))

    for name, dtype in DTYPES.items():
        for layer in LAYERS:
            title = f"convolution gradients {name} {spelled(layer[0])} by {spelled(layer[1])}"
            yield Case(title, functools.partial(convolution_gradients, new, *layer, dtype))
        for shape in IMAGES:
            yield from (
                case(work, name, shape) for work in (pool_max_with_indices, pool_max_gradient, resample_bilinear)
            )
    for shape in IMAGES:
        for work in (pool_mean_gradient, pool_adaptive, resample_bicubic_gradient, pad_reflect, pad_reflect_gradient):
            yield case(work, "fp32", shape)
    for shape in (*IMAGES, (2, 3, 256, 256)):
        yield from (case(work, "fp32", shape) for work in (sample_grid, sample_grid_gradient))
