"""Convolutions, pools and resampling."""

import pytest
import torch
from cases import FLOATS, NOT_IMPLEMENTED, assert_close, refused, scale_of_early_rounding
from client import NHWC, Described
from torch.nn import functional


def check_convolution(npu, cases, dtype, x, weight, stride, padding, dilation, transposed, extra, groups):
    x, weight = cases.tensor(x, dtype), cases.tensor(weight, dtype)
    outputs = weight.shape[1] * groups if transposed else weight.shape[0]
    bias = cases.tensor([outputs], dtype) if cases.random() < 0.6 else None
    options = stride, padding, dilation, transposed, extra, groups
    wanted = torch.convolution(x.double(), weight.double(), bias if bias is None else bias.double(), *options)
    out = cases.tensor(wanted.shape, dtype)
    npu.Convolution(x, weight, bias, *options, out, 0)
    # Sums are kept in fp32, and rounded once.
    scale = (16 + weight.numel() / outputs) * torch.finfo(torch.float32).eps / torch.finfo(dtype).eps
    assert_close(out, wanted, scale=scale + scale_of_early_rounding(bias))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("dtype", FLOATS)
def test_convolution(npu, cases, dtype, transposed):
    for _ in range(20):
        dimensions, groups = cases.randint(1, 3), cases.choice([1, 1, 2, 5])
        inputs, outputs = (cases.choice([1, 1, 2, 3, 17]) for _ in range(2))
        size, stride, dilation = ([cases.choice([1, 1, 2, 3]) for _ in range(dimensions)] for _ in range(3))
        padding, extra = (
            [cases.randint(0, 2) for _ in size],
            [cases.randrange(max(each)) for each in zip(stride, dilation, strict=True)],
        )
        most = {1: 3000, 2: 50, 3: 10}[dimensions]
        lengths = [
            cases.randint(5 if transposed else (k - 1) * d + 1, most) for k, d in zip(size, dilation, strict=True)
        ]
        weight = [inputs * groups, outputs, *size] if transposed else [outputs * groups, inputs, *size]
        x = [cases.randint(1, 3), inputs * groups, *lengths]
        check_convolution(npu, cases, dtype, x, weight, stride, padding, dilation, transposed, extra, groups)


@pytest.mark.parametrize(
    ("x", "weight", "stride", "padding", "transposed", "groups"),
    [
        ([2, 16, 83, 80], [24, 16, 3, 3], 1, 1, False, 1),  # in bands
        ([1, 32, 100, 100], [32, 32, 1, 1], 2, 70, False, 1),
        ([1, 20, 41, 40], [20, 24, 4, 4], 2, 1, True, 1),
        ([1, 16, 9001], [16, 8, 2], 3, 0, True, 1),
        ([1, 192, 5, 5], [128, 192, 3, 3], 1, 1, False, 1),  # in chunks of outputs
        ([1, 192, 5, 5], [192, 128, 3, 3], 1, 1, True, 1),
        ([6, 192, 9, 9], [128, 192, 3, 3], 1, 0, False, 1),  # and in batches of images
        ([1, 128, 40, 40], [128, 1, 3, 3], 1, 1, False, 128),  # in chunks of groups
        ([1, 64, 40, 30], [64, 32, 2, 2], 2, 0, True, 2),
        ([2, 1536, 4], [1536, 1, 4], 1, 0, False, 1536),
        ([2, 40, 13, 11], [70, 40, 1, 1], 1, 0, False, 1),  # as a matrix product
        ([1, 32, 144], [200, 32, 1], 1, 0, False, 1),
        ([3, 1, 4, 6, 8], [5, 1, 1, 1, 1], 1, 0, False, 1),
    ],
)
def test_convolution_in_tiles(npu, cases, x, weight, stride, padding, transposed, groups):
    stride, padding, dilation, extra = ([each] * (len(x) - 2) for each in (stride, padding, 1, stride - 1))
    for dtype in FLOATS:
        check_convolution(npu, cases, dtype, x, weight, stride, padding, dilation, transposed, extra, groups)


@pytest.mark.parametrize("dtype", FLOATS)
def test_depthwise_convolution(npu, cases, dtype):
    for size, stride in [(3, 1), (3, 2), (4, 1), (5, 1), (5, 2), (7, 1), (6, 3)]:
        x = cases.values([2, 5, cases.randint(9, 20), cases.randint(7, 40)], dtype)
        weight, bias = cases.values([5, 1, cases.randint(1, 4), size], dtype), cases.tensor([5], cases.choice(FLOATS))
        window = [cases.randint(1, 3), stride], [cases.randint(0, 3) for _ in range(2)], [cases.randint(1, 2), 1]
        wanted = functional.conv2d(x.double(), weight.double(), bias.double(), *window, 5)
        out = cases.values(wanted.shape, dtype)
        npu.Convolution(x, weight, bias, *window, False, None, 5, out, 0)
        assert_close(out, wanted, scale=32 * torch.finfo(torch.float32).eps / torch.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=["first", "last"])
def test_large_dense_convolution(npu, cases, dtype, layout):
    for size, stride, padding, transposed in [
        (3, 1, [1, 1, 1, 1], False),
        (1, 1, [0, 0, 0, 0], False),
        (3, 2, [0, 1, 0, 1], False),
        (4, 2, [1, 1, 1, 1], True),
        (3, 2, [0, 1, 2, 0], True),
    ]:
        x, weight = (
            cases.values(shape, dtype).contiguous(memory_format=layout)
            for shape in ([2, 64, 24, 28], [64, 64, size, size])
        )
        pads = padding[2:] + padding[:2]
        if transposed:
            sums = functional.conv_transpose2d(x.double(), weight.double(), stride=stride)
            sums = functional.pad(sums, [-each for each in pads])
        else:
            sums = functional.conv2d(functional.pad(x.double(), pads), weight.double(), stride=stride)
        for bias in [None, *((8 * cases.values([64], each)) for each in dict.fromkeys([dtype, torch.float32]))]:
            out = torch.empty(sums.shape, dtype=dtype, memory_format=layout)
            npu.Convolution(x, weight, bias, [stride] * 2, padding, [1, 1], transposed, None, 1, out, 0)
            scale = 5e-6 * sums.abs().max() / torch.finfo(dtype).eps  # Winograd's error goes with the largest value
            scale += scale_of_early_rounding(bias) * (size == 1)
            assert_close(out, sums if bias is None else sums + bias[:, None, None], scale=scale)


def test_output_padding_beyond_the_stride(npu, cases):
    for stride in (1, 2):
        window = [stride] * 2, [0, 5], [3, 3], True, [2, 2]
        check_convolution(npu, cases, torch.float32, [1, 16, 60, 50], [16, 24, 3, 2], *window, 1)


def test_convolutions_that_onednn_gets_wrong_in_bfloat16(npu, cases):
    window = [1, 1, 1], [1, 2, 1], [1, 1, 1], False, [0, 0, 0]
    check_convolution(npu, cases, torch.bfloat16, [1, 3, 1, 13, 17], [9, 1, 3, 5, 5], *window, 3)
    check_convolution(npu, cases, torch.bfloat16, [3, 3, 562], [3, 17, 1], [3], [0], [2], True, [2], 1)


def test_convolution_with_uneven_padding_mixed_types_or_no_inputs(npu, cases):
    x, weight, out = (
        cases.values([1, 2, 6, 7], torch.float32),
        cases.values([3, 2, 3, 3], torch.float16),
        torch.zeros(1, 3, 5, 10),
    )
    npu.Convolution(x, weight, None, [1, 1], [0, 1, 2, 3], [1, 1], False, None, 1, out, 0)
    assert_close(out, functional.conv2d(functional.pad(x.double(), [2, 3, 0, 1]), weight.double()), scale=10)
    bias = torch.arange(3.0)
    npu.Convolution(x[:, :0], weight[:, :0], bias, [1, 1], [0, 1, 2, 3], [1, 1], False, None, 1, out, 0)
    assert torch.equal(out, bias[:, None, None].expand_as(out))


def pools(cases, dtype):
    for _ in range(60):
        size = [cases.choice([1, 2, 2, 3, 3, 4, 7, 19]) for _ in range(2)]
        stride = cases.choice([[], size, [1, 1], [2, 2], [cases.randint(1, 5) for _ in size]])
        padding = [cases.choice([0, cases.randint(0, each // 2)]) for each in size]
        image = [each + cases.choice([0, 1, 5, 14, 30, 62, 150]) for each in size]
        shape = [cases.choice([0, 1, 2, 2]), cases.randint(1, 9), *image][cases.randint(0, 1) :]
        yield cases.tensor(shape, dtype, special=cases.random() < 0.3), size, stride, padding, cases.random() < 0.4


@pytest.mark.parametrize("dtype", FLOATS)
def test_max_pool(npu, cases, dtype):
    for x, size, stride, padding, ceil_mode in pools(cases, dtype):
        wanted = functional.max_pool2d(x.double(), size, stride, padding, ceil_mode=ceil_mode)
        out = cases.tensor(wanted.shape, dtype)
        pads = cases.choice([padding, [padding[0]] * 2 + [padding[1]] * 2])
        npu.MaxPool(x, size, stride, 0, pads, [1, 1], ceil_mode, out)
        assert_close(out, wanted, ulps=0)


@pytest.mark.parametrize("dtype", FLOATS)
def test_average_pool(npu, cases, dtype):
    for x, *window in pools(cases, dtype):
        counts_padding, divisor = cases.random() < 0.5, cases.choice([0, 0, 0, 5])
        wanted = functional.avg_pool2d(x.double(), *window, counts_padding, divisor or None)
        out = cases.tensor(wanted.shape, dtype)
        npu.AvgPool2d(x, *window, counts_padding, divisor, 0, out)
        assert_close(
            out, wanted, scale=(30 if divisor else 2) * torch.finfo(torch.float32).eps / torch.finfo(dtype).eps
        )


@pytest.mark.parametrize("dtype", [*FLOATS, torch.uint8])
def test_upsample_nearest(npu, cases, dtype):
    for _ in range(30):
        x = cases.tensor([cases.randint(0, 2), cases.randint(1, 4), cases.randint(1, 20), cases.length(False)], dtype)
        size = [cases.choice([each, 2 * each, 3 * each, cases.randint(1, 3 * each)]) for each in x.shape[2:]]
        wanted = functional.interpolate(x.float().contiguous(), size).to(dtype)
        out = cases.tensor(wanted.shape, dtype)
        if cases.random() < 0.2:
            npu.UpsampleNearest2d(
                Described(x.permute(0, 2, 3, 1), NHWC), size, Described(out.permute(0, 2, 3, 1), NHWC)
            )
        else:
            npu.UpsampleNearest2d(x, size, out)
        assert torch.equal(out, wanted)


def test_upsample_past_the_cache(npu, cases):
    x, out = cases.values([1, 4, 512, 512], torch.float32), torch.empty(1, 4, 1024, 1024)
    npu.UpsampleNearest2d(x, [1024, 1024], out)
    assert torch.equal(out, functional.interpolate(x, [1024, 1024]))


def test_refusals(npu):
    x, weight, out = torch.zeros(1, 4, 5, 5), torch.zeros(2, 4, 3, 3), torch.zeros(1, 2, 3, 3)

    def convolve(x=x, stride=(1, 1), transposed=False, extra=(0, 0), groups=1, out=out):
        npu.Convolution(x, weight, None, stride, [0, 0], [1, 1], transposed, extra, groups, out, 0)

    with refused("input is INT32"):
        convolve(x.int())
    with refused("input has 4 channels"):
        convolve(groups=2)
    with refused("stride is"):
        convolve(stride=[1, 0])
    with refused("outputPadding is"):
        convolve(x[:, :2], transposed=True, extra=[1, 0])
    with refused("output has the shape"):
        convolve(out=out[:, :1])
    with refused("channels last", NOT_IMPLEMENTED):
        convolve(Described(x, NHWC))
    with refused("at most half"):
        npu.AvgPool2d(x, [2, 2], [1, 1], [2, 0], False, True, 0, 0, out)
    with refused("too small"):
        npu.MaxPool(x, [6], [], 0, [], [], 0, out)
    with refused("dilations"):
        npu.MaxPool(x, [2], [], 0, [], [2], 0, out)
    with refused("outputSize"):
        npu.UpsampleNearest2d(x, [0, 3], out)
