"""Products of integers, and those with a quantised output."""

import pytest
import torch
from cases import FLOATS, NOT_IMPLEMENTED, assert_close, refused
from weights import integers, nibbles, packed, packed_scales, stored

F32, HALF = torch.float32, torch.float16


def sizes(cases, unit=1):
    """On both sides of the tiles, the passes and the blocks."""
    while True:
        m = cases.choice([0, 1, 1, 2, 5, 6, 7, 13, 19, 49, 271])
        k, n = cases.choice([1, 3, 16, 33, 64, 130, 530, 1031]), cases.choice([1, 5, 16, 31, 64, 65, 130, 450, 2200])
        if max(m, 8) * k * n * unit**2 < 4e6:
            return m, k * unit, n * unit


def assert_scaled(got, wanted):
    assert_close(got, wanted, ulps=3, scale=wanted.abs().max() / (1 if got.dtype == F32 else 64) if got.numel() else 0)


def multiply(npu, x, weight, scales, out, row_scales=None, offset=None, compensation=None, bias=None, run=0):
    npu.QuantMatmulV5(x, weight, row_scales, scales, None, None, offset, compensation, bias, False, False, run, out)


def test_sums_are_exact(npu, cases):
    for _ in range(150):
        m, k, n = sizes(cases)
        x, weight, out = integers(cases, [m, k]), integers(cases, [k, n]), cases.tensor([m, n], torch.int32)
        bias = cases.choice([None, cases.tensor([n], torch.int32)])
        multiply(npu, cases.laid_out(x), stored(cases, weight), torch.ones(1), out, bias=bias)
        assert torch.equal(out.double(), x.double() @ weight.double() + (0 if bias is None else bias))


def test_the_largest_sums_and_none(npu):
    for k in (0, 65535):
        x, weight = (
            torch.full([2, k], -128, dtype=torch.int8),
            torch.tensor([[-128, 127]] * k).to(torch.int8).view(k, 2),
        )
        out = torch.ones(2, 2, dtype=torch.int32)
        multiply(npu, x, weight, torch.ones(1), out)
        assert out.tolist() == [[16384 * k, -16256 * k]] * 2


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_scales_and_biases(npu, cases, dtype):
    for _ in range(30):
        m, k, n = sizes(cases)
        x, weight, out = integers(cases, [m, k]), integers(cases, [k, n]), cases.tensor([m, n], dtype)
        scales = cases.tensor([cases.choice([1, n, n])], cases.choice([F32, torch.bfloat16])).mul_(1e-3)
        given, scales = packed_scales(scales.float()) if cases.random() < 0.3 else (scales, scales)
        rows = cases.choice([None, cases.tensor([m], F32)])
        bias = cases.choice([None, cases.tensor([n], cases.choice([torch.int32, *FLOATS]))])
        npu.QuantMatmulV4(x, stored(cases, weight), given, None, rows, bias, False, False, out)
        early, late = (0, 0) if bias is None else (0, bias) if bias.is_floating_point() else (bias, 0)
        wanted = (x.double() @ weight.double() + early) * scales * (1 if rows is None else rows[:, None]) + late
        assert_scaled(out, wanted)


@pytest.mark.parametrize("left_bits", [4, 8])
def test_int4_weights_in_runs(npu, cases, left_bits):
    for _ in range(50):
        m, k, n = sizes(cases, 2)
        run = cases.choice([0, 32, 96, 256])
        k = run * cases.randint(2, 5) - cases.choice([0, 0, 8]) if run else k * 4
        x, weight, out = integers(cases, [m, k], left_bits), integers(cases, [k, n], 4), cases.tensor([m, n], F32)
        lines = [-(-k // run), n] if run else [n]
        scales, rows, compensation = cases.tensor(lines, F32), cases.tensor([m, 1], F32), cases.tensor([n], F32)
        zero_points = cases.tensor(lines, HALF) if run and cases.random() < 0.5 else None
        left = nibbles(x).view(torch.int32) if left_bits == 4 else x
        multiply(npu, left, stored(cases, weight, 4), scales, out, rows, zero_points, compensation, run=run)

        def by_row(table, run=run, k=k):
            return table.double().repeat_interleave(run, 0)[:k] if run else table.double()

        exact = (weight - (0 if zero_points is None else by_row(zero_points))) * by_row(scales)
        assert_scaled(out, ((x.double() - 8 * (left_bits == 8)) @ exact + compensation) * rows)


def test_batches_broadcast(npu, cases):
    for left, right in [([3], []), ([3], [3]), ([], [2]), ([2, 1], [3]), ([2, 3], [2, 1]), ([0], [0])]:
        x, weight = integers(cases, [*left, 5, 40]), integers(cases, [*right, 70, 40])
        batch = torch.broadcast_shapes(left, right)
        scales, rows, out = cases.tensor([70], F32), cases.tensor([5], F32), cases.tensor([*batch, 5, 70], F32)
        bias = cases.tensor([*batch, 1, 70], torch.int32)
        npu.QuantMatmulWeightNz(x, packed(weight, False), rows, scales, *[None] * 4, bias, False, True, 0, out)
        assert_scaled(out, (x.double() @ weight.double().mT + bias) * scales * rows[:, None])


def test_trans_quant_param(npu, cases):
    scales, offsets, out = cases.tensor([70], F32), cases.values([70], F32) * 200, cases.tensor([70], torch.int64)
    npu.TransQuantParamV2(scales, offsets, out)
    assert torch.equal(out, packed_scales(scales, offsets.round().clamp(-256, 255).long())[0])
    # These are within the range of FLOAT16, which also keeps 10 bits.
    scales = torch.cat([cases.values([67], F32).abs() + 1, 1 + torch.tensor([1, 3, 2047]) / 2048])
    npu.TransQuantParamV3(scales, None, 1, out)
    assert torch.equal(out, packed_scales(scales.half().float())[0])


def assert_rounded(got, values):
    assert (got - values.clamp(-128, 127)).abs().max() < 0.501


def test_int8_outputs(npu, cases):
    x, weight, out = integers(cases, [9, 50]), integers(cases, [50, 70]), cases.tensor([9, 70], torch.int8)
    offsets = cases.values([70], torch.int64)
    given, scales = packed_scales(cases.values([70], F32) / 500, offsets)
    for offset in (None, offsets.float()):
        npu.QuantMatmulV3(x, weight, given, offset, None, False, False, out)
        assert_rounded(out, x.double() @ weight.double() * scales + offsets)
    left, steps = x.half() / 4, torch.full([70], 0.25, dtype=HALF)
    npu.WeightQuantBatchMatmulV3(left, weight, steps, None, given, None, None, 0, 1, out)
    assert_rounded(out, (left.double() @ weight.double() / 4).half().double() * scales + offsets)


@pytest.mark.parametrize("bits", [4, 8])
def test_batches_of_quantised_weights(npu, cases, bits):
    for batch in ([], [3]) * 4:
        x, weight = cases.values([3, 5, 96], HALF), integers(cases, [*batch, 96, 80], bits)
        scales, out = cases.values([3, 80], HALF) / 64, cases.tensor([3, 5, 80], HALF)
        npu.WeightQuantBatchMatmulNz(x, stored(cases, weight, bits), scales, None, None, None, None, 32, out)
        assert_scaled(out, x.double() @ (weight * scales.double().repeat_interleave(32, 0)))


def test_a_gelu_or_a_sum_follows(npu, cases):
    x, weight = integers(cases, [3, 5, 40]), integers(cases, [3, 40, 70])
    scales, rows, out = cases.values([70], F32) / 1e4, cases.tensor([3, 5], F32), cases.tensor([3, 5, 70], HALF)
    products = x.double() @ weight.double() * scales * rows[..., None]
    for name, kind, approximate in [("FusedQuantMatmul", "erf", "none"), ("FusedQuantMatmulWeightNz", "tanh", "tanh")]:
        npu.run(name, x, weight, rows, scales, *[None] * 6, f"gelu_{kind}", 0, out)
        assert_scaled(out, torch.nn.functional.gelu(products, approximate=approximate))
    npu.QuantMatmulReduceSumWeightNz(x, packed(weight, False), rows, scales, *[None] * 5, 0, 0, 0, [0], False, out[0])
    assert_scaled(out[0], products.sum(0))


@pytest.mark.parametrize("mode", ["dynamic", "pertoken", "pertensor"])
def test_rows_are_quantised_first(npu, cases, mode):
    whole, weight, scales = (
        integers(cases, [9, 48]).clamp(min=-127),
        integers(cases, [2, 70, 48]),
        cases.values([2, 70], F32),
    )
    whole[:, 0] = 127
    steps = 2.0 ** -torch.arange(9 if mode != "pertensor" else 1).float().add(6)
    smoothing, out = 2.0 ** integers(cases, [48], 2).half(), cases.tensor([9, 70], HALF)
    x = (whole * steps[:, None] / smoothing).half()
    options = [
        None,
        None if mode == "dynamic" else steps,
        None,
        smoothing,
        mode.replace("dynamic", "pertoken"),
        True,
        out,
    ]
    wanted = whole.double() @ weight.double().mT * scales[:, None] * steps[:, None]
    npu.QuantMatmulDequant(x, weight[0], scales[0], *options)
    assert_scaled(out, wanted[0])
    for name in ("QuantGroupedMatmulDequant", "QuantGroupedMatmulDequantWeightNZ"):
        npu.run(name, x, weight, scales, torch.tensor([4, 9]), *options)
        assert_scaled(out, torch.cat([wanted[0, :4], wanted[1, 4:]]))


def test_refusals(npu, cases):
    x, weight, scales, out = integers(cases, [2, 64]), integers(cases, [64, 3]), torch.ones(3), torch.ones(2, 3)
    with refused("cannot be multiplied"):
        multiply(npu, x, weight.T, scales, out)
    with refused("x1 of INT8 cannot be multiplied by x2 of FLOAT16"):
        multiply(npu, x, weight.half(), scales, out)
    with refused("x2Scale has the shape"):
        multiply(npu, x, weight, torch.ones(2), out)
    with refused("x1Scale has the shape"):
        multiply(npu, x, weight, scales, out, torch.ones(3))
    with refused("do not cut the 64 rows"):
        multiply(npu, x, weight, torch.ones(4, 3), out)
    with refused("x2Offset is given, but out is not INT8"):
        multiply(npu, x, weight, scales, out, offset=scales)
    with refused("each block", NOT_IMPLEMENTED):
        multiply(npu, x, weight, scales, out, run=128 << 16 | 128)
