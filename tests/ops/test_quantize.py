import math

import pytest
import torch
from cases import FAULT, FLOATS, NOT_IMPLEMENTED, assert_close, refused
from client import DTYPES, INT4, NCDHW, Described
from quantized import INT8, INT32, ROUNDINGS, Output, grouping, int4_of, lines_of, rows_shape

UNITS = {INT8: 1, INT4: 2, INT32: 8}


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8, torch.int32])
def test_quantize(npu, cases, dtype):
    for _ in range(8):
        shape = cases.shape(1, 4, empty=False)
        axis = cases.randrange(len(shape))
        # The quotients are exact, and none is a tie.
        x = cases.laid_out(cases.values(shape, torch.int32).float() * 0.75 + 0.0625)
        scales = 2.0 ** -(cases.values([shape[axis]], torch.uint8) % 3).float()
        zeros = cases.values([shape[axis]], torch.uint8).int()
        out = cases.tensor(shape, dtype)
        npu.Quantize(x, scales, zeros, dtype, axis, out)
        along = [-1] + [1] * (len(shape) - 1 - axis)
        wanted = (x.double() / scales.view(along)).round() + zeros.view(along)
        assert torch.equal(out, wanted.clamp(torch.iinfo(dtype).min, torch.iinfo(dtype).max).to(dtype))


def test_scales_must_fit_the_axis(npu):
    with refused("scales of shape"):
        npu.Quantize(torch.ones(2, 3), torch.ones(2), None, torch.int8, 1, torch.ones(2, 3, dtype=torch.int8))


@pytest.mark.parametrize("code", UNITS)
def test_ascend_quant(npu, cases, code):
    for _ in range(20):
        shape, dtype = rows_shape(cases, UNITS[code], least=1), cases.choice(FLOATS)
        axis = cases.choice([-1, -1, -2][: len(shape) + 1])
        along = cases.choice([[1], [shape[axis]] + [1] * (-1 - axis)])
        x, scale, offset = (cases.tensor(each, dtype, special=each is shape) for each in (shape, along, along))
        scale *= 3 if code != INT8 else 9
        squares, mode, y = (
            cases.random() < 0.3,
            cases.choice(["round", "floor", "ceil", "trunc"]),
            Output(cases, shape, code),
        )
        offset = cases.choice([offset, None])
        if axis == -1:
            npu.AscendQuant(x, scale, offset, squares, mode, code, y.argument)
        else:
            npu.AscendQuantV3(x, scale, offset, squares, mode, code, axis, y.argument)
        wanted = x.float() * scale * (scale if squares else 1) + (0 if offset is None else offset)
        y.check(wanted, mode.replace("round", "rint"), slack=0)


@pytest.mark.parametrize("mode", ROUNDINGS)
def test_ties(npu, cases, mode):
    x = torch.cat([torch.arange(-132, 132, 0.25), torch.tensor([0.49999997, -0.49999997])]).view(1, 1, -1)
    y = Output(cases, x.shape)
    npu.InplaceQuantScatterV2(y.argument, torch.zeros(1, dtype=torch.int32), x, torch.ones(1), None, 1, -1, 1, mode)
    y.check(x, mode, slack=0)


def test_quant_scatter(npu, cases):
    cache, updates = cases.tensor([3, 2, 9, 32], torch.int8), cases.tensor([3, 2, 2, 32], torch.bfloat16)
    scales, zeros = torch.rand(1, 1, 32, generator=cases.generator) / 30, cases.values([32], torch.int32)
    wanted = cache.clone()
    for batch, start in enumerate([7, 0, 3]):
        wanted[batch, :, start : start + 2] = (updates[batch] / scales + zeros).round().clamp(-128, 127)
    npu.InplaceQuantScatter(cache, torch.tensor([7, 0, 3], dtype=torch.int32), updates, scales, zeros, -2, -1, 1)
    assert torch.equal(cache, wanted)


@pytest.mark.parametrize("code", UNITS)
def test_group_quant(npu, cases, code):
    for _ in range(6):
        shape, dtype = [cases.randint(1, 40), UNITS[code] * cases.length(False)], cases.choice(FLOATS)
        counts, groups = grouping(cases, shape[0])
        x, scale, offset = (cases.tensor(each, dtype) for each in (shape, [len(counts), shape[1]], [1]))
        y, ends = Output(cases, shape, code), counts.cumsum(0).to(cases.choice([torch.int32, torch.int64]))
        npu.GroupQuant(x, scale.mul_(8), cases.laid_out(ends), offset, code, y.argument)
        y.check(x.float() * scale[groups] + offset, slack=0)


@pytest.mark.parametrize("code", UNITS)
def test_anti_quant(npu, cases, code):
    for _ in range(10):
        shape, dtype = rows_shape(cases, UNITS[code], least=1), cases.choice(FLOATS)
        x, y, along = Output(cases, shape, code), cases.tensor(shape, dtype), cases.choice([[1], shape[-1:]])
        scale, offset, squares = (
            cases.tensor(along, torch.float32),
            cases.tensor(along, torch.float32),
            cases.random() < 0.3,
        )
        npu.AscendAntiQuant(x.argument, scale, offset, DTYPES[dtype], squares, y)
        values = x.tensor if code == INT8 else int4_of(x.tensor)
        assert_close(y, (values + offset.double()) * scale.double() ** (1 + squares))


@pytest.mark.parametrize("bias_dtype", [torch.int32, torch.float32, torch.bfloat16])
def test_dequant_bias(npu, cases, bias_dtype):
    for _ in range(4):
        shape, dtype = [cases.length(), cases.length(False)], cases.choice(FLOATS[1:])
        x, y, bias = cases.tensor(shape, torch.int32), cases.tensor(shape, dtype), cases.tensor(shape[1:], bias_dtype)
        by_column, by_row = cases.tensor(shape[1:], torch.float32), cases.tensor(shape[:1], torch.float32)
        npu.DequantBias(x, by_column, by_row, bias, DTYPES[dtype], y)
        scales = by_column.double() * by_row[:, None]
        assert_close(y, (x + bias) * scales if bias_dtype == torch.int32 else x * scales + bias, ulps=1, scale=1e-2)


def test_quant_convolution(npu, cases):
    x, weight = cases.tensor([2, 4, 5, 6, 7], torch.int8), cases.tensor([6, 2, 2, 3, 3], torch.int8)
    scale, bias = cases.tensor([6], torch.float32) / 100, cases.tensor([6], torch.float32)
    sums = torch.conv3d(x.double(), weight.double(), None, [1, 2, 1], [0, 1, 1], 1, 2)
    y = cases.tensor(sums.shape, torch.float16)
    x, weight, out = (Described(each, NCDHW) for each in (x, weight, y))
    npu.QuantConvolution(x, weight, bias, scale, None, [1, 2, 1], [0, 1, 1], [1] * 3, False, None, 2, 0, "rint", out)
    assert_close(y, sums * scale.view(6, 1, 1, 1) + bias.view(6, 1, 1, 1), ulps=1, scale=1)


def test_fake_quantization(npu, cases):
    for _ in range(6):
        shape = cases.shape(1, 3, empty=False)
        axis, (x, out) = cases.randrange(len(shape)), (cases.tensor(shape, torch.float32) for _ in range(2))
        scale = torch.rand(shape[axis], generator=cases.generator) / 8 + 0.01
        zero, mask = cases.values([shape[axis]], torch.int32) % 16, cases.tensor(shape, torch.bool)
        npu.FakeQuantPerChannelAffineCachemask(x, scale, zero, axis, 0, 15, out, mask)
        wanted = torch.ops.aten.fake_quantize_per_channel_affine_cachemask(x, scale, zero, axis, 0, 15)
        assert torch.equal(out, wanted[0]) and torch.equal(mask, wanted[1])
        npu.FakeQuantPerTensorAffineCachemask(x, scale[:1], zero[:1], 1.0, -3, 15, out, mask)
        wanted = torch.ops.aten.fake_quantize_per_tensor_affine_cachemask(x, float(scale[0]), int(zero[0]), -3, 15)
        assert torch.equal(out, wanted[0]) and torch.equal(mask, wanted[1])
    npu.FakeQuantPerTensorAffineCachemask(x, scale[:1], zero[:1], 0.0, -3, 15, out, mask)
    assert torch.equal(out, x) and mask.all()


def check_asymmetric(y, values, scale, offset):
    least, most = values.amin(-1), values.amax(-1)
    wanted = torch.where(least == most, 2.0**-23, (most - least) / (2 * y.top + 1))
    assert_close(scale, wanted, ulps=8, scale=0.1)
    assert_close(offset, y.top - most / scale, ulps=8, scale=y.top)
    y.check((values - most[..., None]) / wanted[..., None] + y.top, slack=1e-2)


@pytest.mark.parametrize("is_symmetric", [True, False])
@pytest.mark.parametrize("code", UNITS)
def test_dynamic_quant(npu, cases, code, is_symmetric):
    for _ in range(15):
        shape, dtype = rows_shape(cases, UNITS[code]), cases.choice(FLOATS[1:])
        x, y, (counts, groups) = (
            cases.tensor(shape, dtype),
            Output(cases, shape, code),
            grouping(cases, math.prod(shape[:-1])),
        )
        table, (scale, offset) = (
            cases.tensor([len(counts), shape[-1]], dtype),
            (cases.tensor(shape[:-1], torch.float32) for _ in range(2)),
        )
        smoothing, ends, factors = cases.choice(
            [
                (None, None, 1),
                (table[0], None, table[0]),
                (table, counts.cumsum(0).int(), lines_of(table, groups, shape)),
            ]
        )
        if is_symmetric and ends is None:
            npu.DynamicQuant(x, smoothing, y.argument, scale)
        else:
            npu.DynamicQuantV2(x, smoothing, ends, code, y.argument, scale, None if is_symmetric else offset)
        if is_symmetric:
            y.check_dynamic(x.double() * factors, scale)
        else:
            check_asymmetric(y, x.double() * factors, scale, offset)


def test_dynamic_quant_of_channels_and_tensors(npu, cases):
    x, y = cases.tensor([2, 19, 40], torch.float16), Output(cases, [2, 19, 40])
    by_row, by_column, scale = cases.tensor([19, 1], x.dtype), cases.tensor([40], x.dtype), torch.zeros(2, 40)
    npu.DynamicQuantV3(x, by_row, None, INT8, True, "perchannel", y.argument, scale, None)
    y.tensor = y.tensor.mT
    y.check_dynamic((x.double() * by_row).mT, scale)
    for code, smoothing in [(INT8, None), (INT32, by_column)]:
        y, scale, offset = Output(cases, x.shape, code), torch.zeros(1), torch.zeros(1)
        npu.DynamicQuantV4(x, smoothing, None, code, False, "pertensor", 0.0, y.argument, scale, offset)
        y.tensor = y.tensor.reshape(1, -1)
        check_asymmetric(y, (x.double() * (1 if smoothing is None else smoothing)).reshape(1, -1), scale, offset)


def test_rows_without_a_range(npu, cases):
    x = torch.tensor([[0.0], [3], [math.nan], [math.inf]]).repeat(1, 37).half()
    x[2:, 1:] = 1
    y, scale, offset = Output(cases, x.shape), torch.ones(4), torch.ones(4)
    npu.DynamicQuant(x, None, y.argument, scale)
    y.check_dynamic(x.double(), scale)
    npu.DynamicQuantV2(x, None, None, INT8, y.argument, scale, offset)
    assert_close((y.tensor[:2] - offset[:2, None]) * scale[:2, None], x[:2])
    assert scale[2].isnan()


def test_dynamic_block_quant(npu, cases):
    for _ in range(8):
        shape, block, least = rows_shape(cases), cases.choice([32, 128]), cases.choice([0, 0.02])
        x, y = cases.tensor(shape, cases.choice(FLOATS[1:])), Output(cases, shape)
        wanted = torch.stack([part.abs().amax(-1) / 127 for part in x.double().split(block, -1)], -1).clamp(least)
        scale = cases.tensor(wanted.shape, torch.float32)
        if least:
            npu.DynamicBlockQuant(x, least, "rint", INT8, 1, block, y.argument, scale)
        else:
            npu.DynamicBlockQuantV2(x, least, "rint", INT8, 1, block, 0.0, y.argument, scale)
        assert_close(scale, wanted)
        y.check(x / wanted.repeat_interleave(block, -1)[..., : shape[-1]])


def small_integers(cases, *shapes):
    """Their products are exact."""
    return [cases.laid_out((cases.values(shape, torch.int32) % 5 - 2).half()) for shape in shapes]


@pytest.mark.parametrize("code", [INT4, INT32])
def test_flat_quant(npu, cases, code):
    x, left, right = small_integers(cases, [5, 7, 16], [7, 7], [16, 16])
    y, scale = Output(cases, x.shape, code), cases.tensor([5], torch.float32)
    if code == INT4:
        npu.FlatQuant(x, left, right, 0.75, y.argument, scale)
    else:
        npu.FlatQuantV2(x, left, right, 0.75, 0.0, y.argument, scale)
    values = left.double() @ x.double() @ right.double()
    assert_close(scale, values.abs().amax([1, 2]) * 0.75 / 7)
    y.check(values / scale.view(5, 1, 1))


@pytest.mark.parametrize("code", [INT8, INT32])
def test_rotate_quant(npu, cases, code):
    x, rotation = small_integers(cases, [9, 96], [32, 32])
    y, scale = Output(cases, x.shape, code), cases.tensor([9], torch.float32)
    npu.RotateQuant(x, rotation, None, -1, "rint", 0, 0.0, False, y.argument, scale)
    y.check_dynamic(x.double() @ torch.block_diag(*[rotation.double()] * 3), scale)


@pytest.mark.parametrize(
    ("ends", "words"), [([2, 1], r"\[1\] is 1; it must be 2 to 4"), ([-1, 4], "is -1"), ([2, 5], "is 5")]
)
def test_ends_of_groups_are_checked(npu, ends, words):
    with refused("groupIndex.*" + words, FAULT):
        npu.GroupQuant(torch.ones(4, 8), torch.ones(2, 8), torch.tensor(ends), None, INT8, torch.ones(4, 8).char())


def test_refusals(npu):
    x, y, scale = torch.ones(4, 12).half(), torch.ones(4, 12).char(), torch.ones(4)
    with refused("smoothScalesOptional has the shape"):
        npu.DynamicQuant(x, x[0, :5], y, scale)
    with refused("scaleOut has the shape"):
        npu.DynamicQuant(x, None, y, scale[:3])
    with refused("in eights"):
        npu.DynamicQuant(x, None, y[:, :1].int(), scale)
    with refused("rows must not be empty"):
        npu.DynamicQuant(x[:, :0], None, y[:, :0], scale)
    with refused("yOut is INT8"):
        npu.DynamicQuantV2(x, None, None, INT4, y, scale, None)
    with refused("quantMode is"):
        npu.DynamicQuantV3(x, None, None, INT8, True, "perhead", y, scale, None)
    with refused("roundMode is"):
        npu.AscendQuant(x, x[0], None, False, "odd", INT8, y)
    with refused("a block of 128 by 128", NOT_IMPLEMENTED):
        npu.DynamicBlockQuant(x, 0.0, "rint", INT8, 128, 128, y, scale[:1])
