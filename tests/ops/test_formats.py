"""The private formats, against layouts built with PyTorch's pad, reshape and permute."""

import ctypes

import aclop
import pytest
import torch
from aclop import Stored
from cases import NOT_IMPLEMENTED, refused
from client import FRACTAL_NZ, NCDHW, NCHW, ND, NHWC, Call, Described
from torch.nn.functional import pad

NC1HWC0, FRACTAL_Z, NDHWC, NDC1HWC0, FRACTAL_Z_3D = 3, 4, 27, 32, 33


def blocked(x, axis, block):
    """Splits an axis in two, after padding it."""
    return pad(x, [0, 0] * (x.dim() - 1 - axis) + [0, -x.shape[axis] % block]).unflatten(axis, (-1, block))


def fractal_z(x, block):
    strips = blocked(blocked(x, 1, block), 0, 16)  # N1, N0, C1, C0, D, H, W
    return strips.permute(4, 2, 5, 6, 0, 1, 3).flatten(0, 3)


LAYOUTS = {  # the rank, the origin's format, and the storage
    FRACTAL_NZ: (3, ND, lambda x, block: blocked(blocked(x, 2, block), 1, 16).permute(0, 3, 1, 2, 4)),
    NC1HWC0: (4, NCHW, lambda x, block: blocked(x, 1, block).permute(0, 1, 3, 4, 2)),
    NDC1HWC0: (5, NCDHW, lambda x, block: blocked(x, 1, block).permute(0, 3, 1, 4, 5, 2)),
    FRACTAL_Z: (4, NCHW, lambda x, block: fractal_z(x.unsqueeze(2), block)),
    FRACTAL_Z_3D: (5, NCDHW, fractal_z),
}


def calculated_shape(npu, x, format):
    shape, rank, actual = ctypes.POINTER(ctypes.c_int64)(), ctypes.c_uint64(), ctypes.c_int()
    with Call(npu) as call:
        source = call.arguments("Abs", [x, x])[0]
        results = map(ctypes.byref, (shape, rank, actual))
        npu.check("aclnnNpuFormatCastCalculateSizeAndFormat", source, format, -1, *results)
    assert actual.value == format
    return tuple(shape[: rank.value])


@pytest.mark.parametrize("format", LAYOUTS)
@pytest.mark.parametrize(("dtype", "block"), [(torch.float16, 16), (torch.float32, 16), (torch.int8, 32)])
def test_casts_both_ways(npu, cases, format, dtype, block):
    rank, origin, lay_out = LAYOUTS[format]
    for _ in range(4):
        shape = [cases.choice([1, 2, 16, 19, 35] if axis < 3 else [1, 2, 3]) for axis in range(rank)]
        x = cases.tensor(shape, dtype)
        wanted = lay_out(x, block).contiguous()
        assert calculated_shape(npu, x, format) == wanted.shape

        stored, back = cases.values(wanted.shape, dtype), cases.tensor(shape, dtype)
        aclop.run(
            npu,
            "Identity",
            [Stored(x.contiguous().clone(), origin, shape, origin)],
            [Stored(stored, format, shape, origin)],
        )
        assert torch.equal(stored, wanted)

        stored = cases.values(wanted.shape, dtype)
        described = Described(
            stored, format, shape=shape, strides=torch.empty(shape).stride(), storage_shape=wanted.shape
        )
        npu.NpuFormatCast(x, described)
        npu.NpuFormatCast(described, back)
        assert torch.equal(stored, wanted)
        assert torch.equal(back, x)


def test_any_operator_type_takes_private_formats(npu, cases):
    a, b = cases.values([2, 19, 3, 5], torch.float32), cases.values([19, 1, 1], torch.float32)
    five = Stored(LAYOUTS[NC1HWC0][2](a, 16).contiguous(), NC1HWC0, a.shape, NCHW)
    wanted = LAYOUTS[FRACTAL_Z][2](a * b, 16).contiguous()
    out = cases.values(wanted.shape, torch.float32)
    aclop.run(npu, "Mul", [five, b], [Stored(out, FRACTAL_Z, a.shape, NCHW)])
    assert torch.equal(out, wanted)


def test_channels_may_come_last(npu, cases):
    x = cases.values([2, 3, 4, 19], torch.float16)
    wanted = LAYOUTS[NC1HWC0][2](x.permute(0, 3, 1, 2), 16).contiguous()
    out = torch.ones_like(wanted)
    aclop.run(npu, "TransData", [Stored(x, NHWC, x.shape, NHWC)], [Stored(out, NC1HWC0, out.shape, NC1HWC0)])
    assert torch.equal(out, wanted)

    x, out = cases.values([2, 3, 4, 5, 6], torch.float16), torch.ones(2, 4, 5, 6, 3, dtype=torch.float16)
    aclop.run(npu, "Identity", [x], [Stored(out, NDHWC, x.shape, NCDHW)])
    assert torch.equal(out, x.permute(0, 2, 3, 4, 1))


def test_refusals(npu):
    x, stored = torch.ones(20, 20), torch.ones(1, 2, 16, 16)
    described = Described(stored, FRACTAL_NZ, shape=[20, 16], strides=[16, 1], storage_shape=stored.shape)
    with refused("dstTensor"):
        npu.NpuFormatCast(x, described)
    with refused("two private formats", NOT_IMPLEMENTED):
        npu.NpuFormatCast(described, described)
