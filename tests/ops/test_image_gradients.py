"""The gradients of convolutions, pools, padding and upsampling, with the forward operators that they undo."""

import math

import pytest
import torch
from cases import FAULT, FLOATS, assert_close, refused
from torch.nn import functional

aten = torch.ops.aten


def assert_near(got, wanted, share=2e-6):
    """Within a rounding to its dtype, and a share of the largest value for the arithmetic in fp32."""
    largest = wanted.nan_to_num(0, 0, 0).abs().max().item() if wanted.numel() else 0
    assert_close(got, wanted.detach(), ulps=1, scale=share * max(largest, 1) / torch.finfo(got.dtype).eps)


def differentiate(cases, x, function, dtype=torch.float64):
    """The result, a gradient of it, and what that gives for x."""
    leaf = x.to(dtype).contiguous().detach().requires_grad_()
    result = function(leaf)
    gradient = cases.tensor(result.shape, x.dtype)
    return result.detach(), gradient, torch.autograd.grad(result, leaf, gradient.to(dtype).contiguous())[0]


def check(npu, cases, name, arguments, wanted, share=2e-6):
    out = cases.tensor(wanted.shape, arguments[0].dtype)
    npu.run(name, *arguments, out)
    assert_near(out, wanted, share)


def images(cases, dimensions, least=1):
    most = {1: [5, 40, 700], 2: [4, 20, 70], 3: [3, 9, 20]}[dimensions]
    return [
        cases.randint(1, 2),
        cases.randint(1, 3),
        *(least + cases.randrange(cases.choice(most)) for _ in range(dimensions)),
    ]


def check_convolution(npu, cases, x, weight, options, mask=(True, True, True), share=2e-6):
    y = torch.convolution(x.double(), weight.double(), None, *options)
    bias = cases.tensor([y.shape[1]], x.dtype)
    dy, out = (
        cases.values(y.shape, x.dtype) if x.is_contiguous() else cases.tensor(y.shape, x.dtype) for _ in range(2)
    )
    npu.Convolution(x, weight, bias, *options, out, 0)
    assert_near(out, y + bias.double().view(-1, *[1] * (x.dim() - 2)), share)
    wanted = aten.convolution_backward(dy.double(), x.double(), weight.double(), [y.shape[1]], *options, [True] * 3)
    got = [torch.ones_like(each) if asks else None for each, asks in zip((x, weight, bias), mask, strict=True)]
    npu.ConvolutionBackward(dy, x, weight, None, *options, mask, 0, *got)
    for ours, theirs in zip(got, wanted, strict=True):
        if ours is not None:
            assert_near(ours, theirs, share)


@pytest.mark.parametrize("dtype", FLOATS)
def test_convolution_gradients(npu, cases, dtype):
    for _ in range(24):
        dimensions, groups, transposed = cases.randint(1, 3), cases.choice([1, 1, 1, 3]), cases.random() < 0.3
        inputs, outputs = cases.choice([1, 2, 3, 17]), cases.choice([1, 3, 32, 37])
        size, stride, dilation = ([cases.choice([1, 1, 2, 3]) for _ in range(dimensions)] for _ in range(3))
        extra = [cases.randrange(each) * transposed for each in stride]
        options = stride, [cases.randint(0, 2) for _ in size], dilation, transposed, extra, groups
        lengths = [cases.randint(7, {1: 300, 2: 36, 3: 8}[dimensions]) for _ in size]
        weight = [inputs * groups, outputs, *size] if transposed else [outputs * groups, inputs, *size]
        x = cases.tensor([cases.randint(1, 3), inputs * groups, *lengths], dtype)
        check_convolution(npu, cases, x, cases.tensor(weight, dtype), options, [cases.random() < 0.8 for _ in range(3)])


@pytest.mark.parametrize(
    ("x", "weight", "stride", "padding"),
    [
        ([2, 35, 13, 18], [70, 35, 3, 3], 1, 1),  # Winograd's method, for few tiles
        ([2, 33, 30, 67], [32, 33, 3, 3], 1, 0),  # for many, and with sums in parts
        ([3, 70, 17, 19], [67, 70, 3, 3], 1, 3),
        ([2, 3, 60, 70], [33, 3, 7, 7], 2, 3),  # as patches
        ([3, 250, 8, 7], [40, 250, 3, 3], 2, 1),  # which are too deep for one panel
        ([5, 66, 7, 7], [50, 66, 1, 1], 1, 0),
        ([2, 40, 15, 70], [64, 40, 1, 1], 2, 0),
    ],
)
def test_dense_layers(npu, cases, x, weight, stride, padding):
    options = [stride] * 2, [padding] * 2, [1, 1], False, [0, 0], 1
    for dtype in (torch.float32, cases.choice(FLOATS[1:]), torch.bfloat16):
        check_convolution(npu, cases, cases.values(x, dtype), cases.values(weight, dtype), options, share=1e-5)


@pytest.mark.parametrize("dtype", FLOATS)
def test_depthwise_gradients(npu, cases, dtype):
    for _ in range(16):
        dimensions, groups, each = cases.randint(1, 3), cases.choice([4, 16, 37, 260]), cases.choice([1, 1, 3])
        size, stride, dilation = ([cases.choice([1, 2, 3]) for _ in range(dimensions)] for _ in range(3))
        options = stride, [cases.randint(0, 4) for _ in size], dilation, False, [0] * dimensions, groups
        lengths = [cases.randint(7, {1: 300, 2: 70 if groups < 100 else 12, 3: 8}[dimensions]) for _ in size]
        x = cases.choice([cases.values, cases.tensor])([cases.randint(1, 5), groups, *lengths], dtype)
        check_convolution(npu, cases, x, cases.tensor([groups * each, 1, *size], dtype), options, share=1e-5)


def test_an_infinity_stays_within_its_windows(npu, cases):
    x, weight = cases.values([2, 32, 16, 16], torch.float32), cases.values([32, 32, 3, 3], torch.float32)
    x[1, 3, 5, 6] = math.inf
    check_convolution(npu, cases, x, weight, ([1, 1], [1, 1], [1, 1], False, [0, 0], 1), share=1e-5)


def test_gradients_of_no_images_are_zero(npu):
    x, dy, weight = torch.ones(0, 2, 5), torch.ones(0, 3, 4), torch.ones(3, 2, 2)
    got = [torch.ones_like(x), torch.ones_like(weight), torch.ones(3)]
    npu.ConvolutionBackward(dy, x, weight, [3], [1], [0], [1], False, [0], 1, [True] * 3, 0, *got)
    assert not any(each.any() for each in got)


@pytest.mark.parametrize("dtype", FLOATS)
def test_other_forms_of_convolution(npu, cases, dtype):
    x, weight, bias = (cases.tensor(shape, dtype) for shape in ([19, 3, 5], [3, 5, 7], [7]))
    leaves = [each.double().contiguous().requires_grad_() for each in (x, weight, bias)]
    wanted = torch.conv_tbc(*leaves, 2)
    out = cases.tensor(wanted.shape, dtype)
    npu.ConvTbc(x, weight, bias, 2, out, 0)
    assert_near(out, wanted)
    got = [cases.tensor(each.shape, dtype) for each in leaves]
    npu.ConvTbcBackward(out, x, weight, bias, 2, 0, *got)
    for ours, theirs in zip(got, torch.autograd.grad(wanted, leaves, out.double().contiguous()), strict=True):
        assert_near(ours, theirs)

    x, weight = cases.tensor([2, 3, 9, 8], dtype), cases.tensor([6, 1, 3, 2], dtype)
    wanted = functional.conv2d(x.double(), weight.double(), None, [2, 1], [1, 0], [1, 2], 3)
    out = cases.tensor(wanted.shape, dtype)
    npu.ConvDepthwise2d(x, weight, [3, 2], None, [2, 1], [1, 0], [1, 2], out, 0)
    assert_near(out, wanted)


def windows(cases, dimensions):
    size = [cases.choice([1, 2, 3, 3, 4]) for _ in range(dimensions)]
    stride = cases.choice([[], [1] * dimensions, [2] * dimensions, [cases.randint(1, 5) for _ in size]])
    return size, stride, [cases.randint(0, each // 2) for each in size]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("form", ["2dWithMask", "2dWithIndices", "3dWithArgmax", "Adaptive2d", "Adaptive3d"])
def test_maxima(npu, cases, form, dtype):
    dimensions, is_adaptive = 3 if "3d" in form else 2, "Adaptive" in form
    name = f"AdaptiveMaxPool{dimensions}d" if is_adaptive else f"MaxPool{form}"
    function = getattr(
        aten, f"adaptive_max_pool{dimensions}d" if is_adaptive else f"max_pool{dimensions}d_with_indices"
    )
    for _ in range(10):
        # Rounding makes ties.
        x = cases.laid_out(
            cases.values(images(cases, dimensions, 7)[cases.randint(0, 1) :], dtype, special=True).round()
        )
        options = [*windows(cases, dimensions), [cases.randint(1, 2) for _ in range(dimensions)], cases.random() < 0.4]
        options = [[cases.randint(1, 20) for _ in range(dimensions)]] if is_adaptive else options
        wanted, dy, dx = differentiate(cases, x, lambda leaf, options=options: function(leaf, *options)[0])
        out, indices = (
            cases.tensor(wanted.shape, dtype),
            cases.tensor(wanted.shape, cases.choice([torch.int32, torch.int64])),
        )
        if "Mask" in form:
            blocks = math.ceil(math.prod(wanted.shape[-2:]) / 16) + 1
            indices = cases.values([*wanted.shape[:-2], math.prod(options[0]), 32 * blocks], torch.int8)
        npu.run(name, x, *options, out, indices)
        assert_close(out, wanted, ulps=0)
        if "Mask" not in form:
            assert_close(indices, function(x.double().contiguous(), *options)[1])
        check(npu, cases, f"{name}Backward", [dy, x, indices, *([] if is_adaptive else options)], dx)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_unpool(npu, cases, dimensions):
    for dtype in FLOATS:
        x = cases.values(images(cases, dimensions, 2), dtype)
        values, indices = getattr(functional, f"max_pool{dimensions}d")(x, 2, return_indices=True)
        wanted = getattr(functional, f"max_unpool{dimensions}d")(values.double(), indices, 2, output_size=x.shape[2:])
        arguments = [
            cases.laid_out(values),
            cases.laid_out(indices),
            x.shape[2:],
            *[[2] * 3, [0] * 3] * (dimensions - 2),
        ]
        check(npu, cases, f"MaxUnpool{dimensions}d", arguments, wanted, 0)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("dimensions", [2, 3])
def test_means(npu, cases, dimensions, dtype):
    mean, adapt = (getattr(functional, f"{kind}_pool{dimensions}d") for kind in ("avg", "adaptive_avg"))
    for _ in range(12):
        x = cases.tensor(images(cases, dimensions, 4)[cases.randint(0, 1) :], dtype)
        options, divisor = (
            [*windows(cases, dimensions), cases.random() < 0.5, cases.random() < 0.5],
            cases.choice([0, 0, 5]),
        )
        wanted, dy, dx = differentiate(cases, x, lambda leaf, rest=(*options, divisor or None): mean(leaf, *rest))
        options += [divisor, 0] if dimensions == 2 else [divisor]
        check(npu, cases, f"AvgPool{dimensions}d", [x, *options], wanted)
        check(npu, cases, f"AvgPool{dimensions}dBackward", [dy, x, *options], dx)

        size = cases.choice([[1] * dimensions, *[[cases.randint(1, 20) for _ in range(dimensions)]] * 3])
        wanted, dy, dx = differentiate(cases, x, lambda leaf, size=size: adapt(leaf, size))
        check(npu, cases, f"AdaptiveAvgPool{dimensions}d", [x, size], wanted)
        check(npu, cases, f"AdaptiveAvgPool{dimensions}dBackward", [dy, x], dx)


@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize(("name", "mode"), [("Reflection", "reflect"), ("Replication", "replicate")])
def test_borders(npu, cases, name, mode, dimensions):
    for dtype in FLOATS * 3:
        x = cases.tensor(images(cases, dimensions, 3)[cases.randint(0, 1) :], dtype, special=True)
        padding = [cases.randint(-1, min(x.shape[-1 - i // 2] - 1, 20)) for i in range(2 * dimensions)]
        wanted, dy, dx = differentiate(cases, x, lambda leaf, padding=padding: functional.pad(leaf, padding, mode))
        check(npu, cases, f"{name}Pad{dimensions}d", [x, padding], wanted, 0)
        check(npu, cases, f"{name}Pad{dimensions}dBackward", [dy, x, padding], dx)


@pytest.mark.parametrize("dtype", FLOATS)
def test_patches_fold_back(npu, cases, dtype):
    for _ in range(10):
        x = cases.values(images(cases, 2, 7)[cases.randint(0, 1) :], dtype)
        options = [[cases.randint(least, 3) for _ in range(2)] for least in (1, 1, 0, 1)]
        _, dy, dx = differentiate(cases, x, lambda leaf, options=options: functional.unfold(leaf, *options))
        check(npu, cases, "Im2colBackward", [dy, x.shape[-2:], *options], dx)


@pytest.mark.parametrize(
    ("name", "gradients", "function"),
    [
        ("Nearest1dV2", ["Nearest1dBackward"], aten.upsample_nearest1d),
        ("Nearest2dV2", ["Nearest2dBackward"], aten.upsample_nearest2d),
        ("Nearest3d", ["Nearest3dBackward"], aten.upsample_nearest3d),
        ("NearestExact1d", ["NearestExact1dBackward"], aten._upsample_nearest_exact1d),
        ("NearestExact2d", ["NearestExact2dBackward"], aten._upsample_nearest_exact2d),
        ("NearestExact3d", ["NearestExact3dBackward"], aten._upsample_nearest_exact3d),
        ("Linear1d", ["Linear1dBackward"], aten.upsample_linear1d),
        ("Bilinear2d", ["Bilinear2dBackward", "Bilinear2dBackwardV2"], aten.upsample_bilinear2d),
        ("Trilinear3d", ["Trilinear3dBackward"], aten.upsample_trilinear3d),
        ("Bicubic2d", ["Bicubic2dBackward"], aten.upsample_bicubic2d),
        ("Bilinear2dAA", ["Bilinear2dAABackward"], aten._upsample_bilinear2d_aa),
        ("Bicubic2dAA", ["Bicubic2dAAGrad"], aten._upsample_bicubic2d_aa),
    ],
)
def test_upsampling(npu, cases, name, gradients, function):
    dimensions, is_nearest = int(next(filter(str.isdigit, name))), "Nearest" in name
    for dtype in FLOATS * 3:
        x = cases.tensor(images(cases, dimensions, 8), dtype)  # PyTorch antialiases wrongly to a width of 1
        scales = [cases.choice([0.25, 0.5, 1.0, 1.5, 2.0, 2.5]) for _ in range(dimensions)]
        size = [int(length * scale) for length, scale in zip(x.shape[2:], scales, strict=True)]
        if cases.random() < 0.5:
            size, scales = [cases.randint(2, 2 * length) for length in x.shape[2:]], [0.0] * dimensions
        options = scales if is_nearest else [cases.random() < 0.4, *scales]
        # Positions are computed in fp32, so in fp64 other neighbours would be nearest.
        reference = torch.float32 if is_nearest else torch.float64
        wanted, dy, dx = differentiate(cases, x, lambda leaf, rest=(size, *options): function(leaf, *rest), reference)
        share = 2e-6 if is_nearest else 2e-6 + 4e-7 * max(x.shape)
        check(npu, cases, f"Upsample{name}", [x, size, *options], wanted, share)
        for gradient in gradients:
            check(npu, cases, f"Upsample{gradient}", [dy, size, x.shape, *options], dx, share)


def test_nearest_bytes_and_doubles(npu, cases):
    x = cases.tensor([2, 3, 37], torch.uint8)
    for name, options, mode in [("Nearest1d", [], "nearest"), ("NearestExact1d", [0.0], "nearest-exact")]:
        out = cases.tensor([2, 3, 50], torch.uint8)
        npu.run(f"Upsample{name}", x, [50], *options, out)
        assert_close(out, functional.interpolate(x.float(), [50], mode=mode))
    x = cases.tensor([2, 3, 37], torch.float64)
    check(npu, cases, "UpsampleNearest1d", [x, [74]], x.repeat_interleave(2, -1), 0)


def test_refusals(npu):
    x, small = torch.zeros(1, 2, 4, 4), torch.zeros(1, 2, 2, 2)
    with refused("outside a plane", FAULT):
        npu.AdaptiveMaxPool2dBackward(small, x, torch.full(small.shape, 1 << 32), x.clone())
    with refused("indices has the shape"):
        npu.MaxPool2dWithMask(x, [2], [], [0], [1], False, small, small.to(torch.int8))
    with refused("gradOutput has the shape"):
        npu.AvgPool2dBackward(x, x, [2], [], [0], False, True, 0, 0, x.clone())
    with refused("padding is"):
        npu.ReflectionPad2d(small, [2, 0, 0, 2], x)
    with refused("inputSize is"):
        npu.UpsampleNearest2dBackward(x, [4, 4], [1, 2, 3, 3], 0.0, 0.0, small)
    with refused("outputMask asks for output 1"):
        options = [1], [0], [1], False, [0], 1, [False, True, False], 0
        npu.ConvolutionBackward(x, x, torch.zeros(2, 2, 1, 1), None, *options, None, None, None)
