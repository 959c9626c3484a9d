"""Matrix products."""

import ctypes
import math

import pytest
import torch
from cases import FAULT, FLOATS, INTEGERS, ON_CUDA, assert_close, refused, scale_of_early_rounding
from client import DTYPES, FRACTAL_NZ, INT4, Call, Described
from weights import fractals, packed, packed_scales


def sizes(cases):
    """M, K and N, on both sides of each method's limits and of its blocks."""
    while True:
        m = cases.choice([0, 1, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 16, 17, 31, 50, 271])
        k = cases.choice([0, 1, 2, 7, 16, 17, 33, 64, 130, 257, 530, 1031])
        n = cases.choice([0, 1, 2, 5, 8, 9, 16, 31, 48, 64, 65, 130, 450, 1100, 4200])
        if max(m, 8) * k * n < 6e6:
            return m, k, n


def assert_product(got, left, right, addend=0.0):
    """Off by the output's own rounding, and by that of sums in float."""
    left, right = left.double(), right.double()
    wanted = left @ right + addend
    magnitude = (left.abs() @ right.abs() + abs(addend)).nan_to_num(0, 0)
    scale = float(magnitude.max()) if magnitude.numel() else 0.0
    scale *= 2 * torch.finfo(torch.float32).eps / torch.finfo(got.dtype).eps
    assert_close(got, wanted, ulps=2, scale=scale + scale_of_early_rounding(addend))


def matrix(cases, shape, dtype, special=False):
    if len(shape) >= 2 and cases.random() < 0.4:
        return cases.values([*shape[:-2], shape[-1], shape[-2]], dtype, special).mT
    return cases.tensor(shape, dtype, special)


@pytest.mark.parametrize("dtype", FLOATS)
def test_mm(npu, cases, dtype):
    for _ in range(120):
        m, k, n = sizes(cases)
        left, right = matrix(cases, [m, k], dtype), matrix(cases, [k, n], dtype)
        out = cases.tensor([m, n], dtype)
        npu.Mm(left, right, out, cases.randint(0, 3))
        assert_product(out, left, right)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_one_row_by_transposed_weights(npu, cases, dtype):
    for _ in range(12):
        k, n = cases.randint(1, 700), cases.randint(1, 300)
        x, weights, out = cases.values([1, k], dtype), cases.tensor([n, k], dtype), cases.tensor([1, n], dtype)
        npu.Mm(x, weights.t(), out, 0)
        assert_product(out, x, weights.t())


def test_many_rows_by_transposed_weights(npu, cases):
    for m, k, n in [(29, 768, 1601), (48, 1030, 1540), (127, 3000, 801), (300, 770, 1600), (575, 1200, 770)]:
        x, weights = cases.values([m, k + 3], torch.bfloat16)[:, :k], cases.values([n, k + 2], torch.bfloat16)[:, :k]
        bias, out = cases.tensor([n], torch.bfloat16), cases.tensor([m, n], torch.bfloat16)
        npu.Addmm(bias, x, weights.t(), 1, 1, out, 0)
        assert_product(out, x, weights.t(), bias.double())
        out = cases.values([m, n], cases.choice(FLOATS))
        npu.Mm(x, weights.t(), out, 0)
        assert_product(out, x, weights.t())


def test_long_sums_and_mixed_types(npu, cases):
    for m, k, n in [(1, 40000, 3), (3, 17000, 70), (300, 600, 1100), (20, 5000, 20)] * 2:
        left, right = matrix(cases, [m, k], cases.choice(FLOATS)), matrix(cases, [k, n], cases.choice(FLOATS))
        out = cases.tensor([m, n], torch.float32)
        npu.Mm(left, right, out, 2)
        assert_product(out, left, right)


def test_nan_and_infinity_reach_only_their_rows_and_columns(npu, cases):
    for _ in range(80):
        dtype, m, k, n = cases.choice(FLOATS), cases.choice([1, 3, 20]), cases.choice([1, 3, 17]), cases.choice([3, 70])
        left, right = matrix(cases, [m, k], dtype, special=True), matrix(cases, [k, n], dtype, special=True)
        out = cases.tensor([m, n], dtype)
        npu.Mm(left, right, out, 0)
        assert_product(out, left, right)


def test_matmul_broadcasts(npu, cases):
    for _ in range(150):
        batch = [cases.choice([1, 2, 3]) for _ in range(cases.randint(0, 4))]
        m, k, n = (cases.choice([1, 1, 2, 5, 17, 70]) for _ in range(3))
        left_shape = [k] if cases.random() < 0.15 else [*cases.broadcastable_to(batch), m, k]
        right_shape = [k] if cases.random() < 0.15 else [*cases.broadcastable_to(batch), k, n]
        left, right = matrix(cases, left_shape, cases.choice(FLOATS)), matrix(cases, right_shape, cases.choice(FLOATS))
        out = cases.tensor((left.float() @ right.float()).shape, cases.choice(FLOATS))
        npu.Matmul(left, right, out, 1)
        assert_product(out, left, right)


def test_batch_matmul_and_mv(npu, cases):
    for _ in range(30):
        dtype, (m, k, n), batch = cases.choice(FLOATS[:2]), sizes(cases), cases.choice([0, 2, 3])
        left, right = matrix(cases, [batch, m, k], dtype), matrix(cases, [cases.choice([1, batch]), k, n], dtype)
        out = cases.tensor([batch, m, n], dtype)
        npu.BatchMatMul(left, right, out, 0)
        assert_product(out, left, right)
        left, vector, out = matrix(cases, [n, k], dtype), cases.tensor([k], dtype), cases.tensor([n], dtype)
        npu.Mv(left, vector, out, 0)
        assert_product(out, left, vector)


@pytest.mark.parametrize(("name", "batch"), [("Addmm", []), ("Baddbmm", [2])])
def test_products_with_an_addend(npu, cases, name, batch):
    for _ in range(50):
        dtype, (m, k, n) = cases.choice(FLOATS), sizes(cases)
        right_batch = [cases.choice([1, length]) for length in batch]
        left, right = matrix(cases, [*batch, m, k], dtype), matrix(cases, [*right_batch, k, n], dtype)
        beta, alpha = cases.choice([0, 1, -0.5]), cases.choice([1, 1, 2.0])
        in_place = cases.random() < 0.3
        addend = cases.tensor([*batch, m, n] if in_place else cases.broadcastable_to([*batch, m, n]), dtype, True)
        added = beta * addend.double() if beta else 0.0
        out = addend if in_place else cases.tensor([*batch, m, n], dtype)
        if in_place:
            {"Addmm": npu.InplaceAddmm, "Baddbmm": npu.InplaceBaddbmm}[name](out, left, right, beta, alpha, 0)
        else:
            {"Addmm": npu.Addmm, "Baddbmm": npu.Baddbmm}[name](addend, left, right, beta, alpha, out, 0)
        assert_product(out, alpha * left.double(), right, added)


def test_a_factor_may_be_the_output(npu, cases):
    square = cases.values([70, 70], torch.float32)
    before = square.clone()
    npu.Mm(square, square, square, 0)
    assert_product(square, before, before)


def test_ger(npu, cases):
    for dtype in [torch.float32, torch.float16, torch.float64, torch.bool, *INTEGERS] * 2:
        left, right = cases.tensor([cases.length()], dtype), cases.tensor([cases.length()], dtype)
        out = cases.tensor([len(left), len(right)], dtype)
        npu.Ger(left, right, out)
        assert_close(out, torch.outer(left, right))


def test_weights_in_fractals(npu, cases):
    for _ in range(80):
        dtype, (m, k, n) = cases.choice(FLOATS), sizes(cases)
        if min(k, n) < 2:
            continue
        batch = cases.choice([[], [], [1], [2]])
        left, weight = matrix(cases, [*batch, m, k], cases.choice(FLOATS)), cases.values([*batch, k, n], dtype)
        out = cases.tensor([*batch, m, n], cases.choice(FLOATS))
        npu.Matmul(left, packed(weight, cases.random() < 0.5), out, 2)
        assert_product(out, left, weight)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_aligned_weights_of_other_types_and_layouts(npu, cases, dtype):
    """As language models have them. A GPU reads these where they lie, and may cut a long k into parts."""
    few_rows = [(1, 2064, 40), (3, 136, 300), (8, 4096, 24)]
    for m, k, n in [*few_rows, (9, 1040, 136), (70, 520, 530), (200, 264, 400), (130, 504, 72), (60, 1040, 72)]:
        for left_dtype in [dtype, torch.float32]:
            left, weight = cases.values([m, k], left_dtype), cases.values([n, k], dtype).T
            bias = cases.values([n], left_dtype)
            for stored in [weight, packed(weight, True), packed(weight, False)]:
                out = cases.tensor([m, n], left_dtype)
                npu.Addmm(bias, left, stored, 1, 1, out, 0)
                assert_product(out, left, weight, bias.double())


def test_heads_that_share_their_keys(npu, cases):
    for rows, dtype in [(1, torch.float32), (2, torch.float16), (150, torch.float32)]:
        queries = cases.values([2, rows, 3, 2, 64], dtype).permute(0, 2, 3, 1, 4)
        keys = cases.values([2, 200, 3, 1, 64], torch.float16).permute(0, 2, 3, 4, 1)
        out = cases.tensor([2, 3, 2, rows, 200], dtype)
        npu.Matmul(queries, keys, out, 1)
        assert_product(out, queries, keys)


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_float_rows_keep_their_bits_and_range_beside_short_weights(npu, cases, dtype):
    sizes = 10.0 ** torch.linspace(-30, 30, 300, dtype=torch.float64)[:, None]
    left, right = (cases.values([300, 200], torch.float64) * sizes).float(), cases.values([200, 300], dtype)
    left[7, 3], left[8, 4], right[5, 6] = math.inf, math.nan, -math.inf
    out = torch.empty(300, 300)
    npu.Mm(left, right, out, 0)
    for row in range(300):
        assert_product(out[row], left[row], right)


def weight_size(npu, shape, dtype=None):
    size = ctypes.c_uint64()
    npu.library.aclCreateIntArray.restype = ctypes.c_void_p
    lengths = (ctypes.c_int64 * len(shape))(*shape)
    array = ctypes.c_void_p(npu.library.aclCreateIntArray(lengths, ctypes.c_uint64(len(shape))))
    try:
        if dtype is None:
            npu.check("aclnnCalculateMatmulWeightSize", array, ctypes.byref(size))
        else:
            npu.check("aclnnCalculateMatmulWeightSizeV2", array, DTYPES[dtype], ctypes.byref(size))
    finally:
        npu.check("aclDestroyIntArray", array)
    return size.value


def test_trans_matmul_weight(npu, cases):
    assert weight_size(npu, [510, 510]) == 262144  # the manual's example
    for dtype in [*FLOATS, torch.int8] * 6:
        shape = [2] * (dtype == torch.int8) + [cases.length(empty=False), cases.length(empty=False)]
        weight = cases.values(shape, dtype)
        memory = cases.values([weight_size(npu, shape, dtype)], dtype)
        memory[: weight.numel()] = weight.flatten()
        npu.TransMatmulWeight(Described(memory, shape=shape, strides=weight.stride()))
        assert torch.equal(memory, fractals(weight).flatten())
    with refused("each length must be"):
        weight_size(npu, [0, 16])
    with refused("2 to 6 dimensions"):
        weight_size(npu, [16])


def test_a_transformed_handle_is_multiplied_as_fractals(npu, cases):
    left, weight = cases.values([3, 32], torch.float16), cases.values([32, 48], torch.float16)
    out, original = torch.empty(3, 48, dtype=torch.float16), weight.clone()
    with Call(npu) as call:
        (handle,) = call.arguments("TransMatmulWeight", [weight])
        product = call.arguments("Mm", [left, None, out, 0])
        product[1] = handle
        for name, arguments in [("TransMatmulWeight", [handle]), ("Mm", product)]:
            size, executor = ctypes.c_uint64(), ctypes.c_void_p()
            npu.check(f"aclnn{name}GetWorkspaceSize", *arguments, ctypes.byref(size), ctypes.byref(executor))
            npu.check(f"aclnn{name}", call.allocate(size.value), size, executor, npu.stream)
        npu.check("aclrtSynchronizeStream", npu.stream)
        call.bring_back()
    assert_product(out, left, original)


def stored_weight(cases, weight, bits, transposed):
    lines = (weight.T if transposed else weight).contiguous()
    view = lines.T if transposed else lines
    if bits == 8:
        return cases.choice(
            [view, view, view, cases.laid_out(weight), packed(weight, transposed) if min(weight.shape) > 1 else view]
        )
    nibbles = (lines[:, 0::2] & 15) | (lines[:, 1::2] << 4)
    if lines.shape[1] % 8 == 0 and lines.shape[1] > 8 and cases.random() < 0.3:
        return nibbles.view(torch.int32).T if transposed else nibbles.view(torch.int32)
    return Described(nibbles, dtype=INT4, shape=view.shape, strides=view.stride())


def rounds_weights(rows):
    """For many rows, a GPU expands quantised weights to the rows' type."""
    return rows > 128 and ON_CUDA


def error_of(got, wanted):
    return float((got.double() - wanted).square().mean().sqrt())


@pytest.mark.parametrize("bits", [8, 4])
@pytest.mark.parametrize("dtype", FLOATS[1:])
def test_weight_quant_batch_matmul(npu, cases, dtype, bits):
    for _ in range(60):
        m, n = cases.choice([1, 1, 2, 4, 5, 13, 20, 40, 140, 140]), cases.choice([2, 6, 16, 70, 130, 330])
        k, group = cases.choice([2, 32, 50, 64, 96, 576, 600, 1408]), cases.choice([0, 0, 32, 32, 64, 96])
        x = matrix(cases, [m, k], dtype) if cases.random() < 0.2 else cases.values([m, k], dtype)
        weight = torch.randint(-(2 ** (bits - 1)), 2 ** (bits - 1), [k, n], generator=cases.generator).to(torch.int8)
        shape = [math.ceil(k / group), n] if group else cases.choice([[1], [1, 1], [n], [1, n]])
        scale = matrix(cases, shape, dtype).mul_(2.0**-bits)
        offset = matrix(cases, shape, dtype) if cases.random() < 0.4 else None
        bias = cases.tensor([n], dtype if dtype == torch.float16 else torch.float32) if cases.random() < 0.4 else None
        out = cases.tensor([m, n], dtype)
        stored = stored_weight(cases, weight, bits, cases.random() < 0.7)
        npu.WeightQuantBatchMatmulV2(x, stored, scale, offset, None, None, bias, group, out)

        def by_row(values, group=group, k=k):
            return values.double().repeat_interleave(group, 0)[:k] if group else values.double()

        exact = (weight + (0 if offset is None else by_row(offset))) * by_row(scale)
        weights = exact.to(dtype).double() if rounds_weights(m) else exact
        wanted = x.double() @ weights + (0 if bias is None else bias.double())
        assert_close(out, wanted, ulps=1, scale=float(wanted.abs().max()) / 8)


@pytest.mark.parametrize("bits", [8, 4])
def test_long_quantised_products(npu, cases, bits):
    """A GPU cuts k into parts, unless the output is large."""
    narrow = [(1, 9024, 40), (12, 2112, 96), (30, 2112, 160), (120, 1088, 288), (150, 2112, 130)]
    for m, k, n in [*narrow, (2, 4224, 2144), (1000, 1120, 2144)]:
        dtype, group = cases.choice(FLOATS[1:]), cases.choice([32, 64] if k % 64 == 0 else [32])
        x, scale = cases.values([m, k], dtype), matrix(cases, [k // group, n], dtype).mul_(2.0**-bits)
        weight = torch.randint(-(2 ** (bits - 1)), 2 ** (bits - 1), [k, n], generator=cases.generator).to(torch.int8)
        exact, rows = weight * scale.double().repeat_interleave(group, 0), slice(0, m, 7 if m > 200 else 1)
        wanted = x[rows].double() @ (exact.to(dtype).double() if rounds_weights(m) else exact)
        for transposed in [True, False]:
            out, stored = torch.empty(m, n, dtype=dtype), stored_weight(cases, weight, bits, transposed)
            npu.WeightQuantBatchMatmulV2(x, stored, scale, None, None, None, None, group, out)
            assert_close(out[rows], wanted, ulps=1, scale=float(wanted.abs().max()) / 8)


@pytest.mark.parametrize("rows", [1, 4, 280])
def test_quantised_products_err_no_more_than_rounded_weights_would(npu, cases, rows):
    """Activations have outliers, as a language model's do. Halves that nearly cancel hide the output's rounding."""
    half = cases.values([rows, 768], torch.float64) * (2 * cases.values([rows, 768], torch.float64)).exp()
    x = torch.cat([half, half.roll(16, 1)], 1).half()
    weight = torch.randint(-127, 128, [300, 768], generator=cases.generator).to(torch.int8)
    weight = torch.cat([weight, -weight.roll(16, 1)], 1).T
    scale = (0.01 + 1e-4 * cases.values([300, 48], torch.float64)).half().T
    out = torch.empty(rows, 300, dtype=torch.float16)
    npu.WeightQuantBatchMatmulV2(x, weight, scale, None, None, None, None, 32, out)
    exact = weight * scale.double().repeat_interleave(32, 0)
    wanted = x.double() @ exact
    share = 1.15 if rounds_weights(rows) else 0.5
    assert error_of(out, wanted) < share * error_of(x.double() @ exact.half().double(), wanted)


def test_quantised_rows_do_not_depend_on_the_columns_beside_them(npu, cases):
    """Threads cut the columns anywhere, and the last of them take other code."""
    for rows in [1, 20]:
        x, weight = cases.values([rows, 576], torch.float16), cases.values([700, 576], torch.int8).T
        scale = (cases.values([700, 18], torch.float16) / 100).T
        whole, part = torch.empty(rows, 700, dtype=torch.float16), torch.empty(rows, 77, dtype=torch.float16)
        npu.WeightQuantBatchMatmulV2(x, weight, scale, None, None, None, None, 32, whole)
        npu.WeightQuantBatchMatmulV2(x, weight[:, 5:82], scale[:, 5:82], None, None, None, None, 32, part)
        assert torch.equal(part, whole[:, 5:82])


def test_quantised_products_pass_on_nan_and_infinity(npu, cases):
    for rows in [1, 3, 9]:
        x = cases.values([rows, 64], torch.float16)
        x[0, 40], x[2:3, 3] = math.inf, math.nan
        weight, scale = cases.values([20, 64], torch.int8).T, torch.full([20], 0.25, dtype=torch.float16)
        out = torch.empty(rows, 20, dtype=torch.float16)
        npu.WeightQuantBatchMatmulV2(x, weight, scale, None, None, None, None, 0, out)
        assert_product(out, x, weight / 4)


def grouped(npu, x, weight, bias, ends, split_item, group_type, y):
    npu.GroupedMatmulV3(x, weight, bias, None, None, None, None, ends, split_item, group_type, y)


def test_grouped_matmul(npu, cases):
    for _ in range(12):
        dtype, k, n = cases.choice(FLOATS), cases.choice([1, 17, 64]), cases.choice([1, 5, 70])
        counts = [cases.choice([0, 1, 3, 20]) for _ in range(3)]
        ends, m = cases.laid_out(torch.tensor(counts).cumsum(0)), sum(counts)
        x, weights, biases = matrix(cases, [m, k], dtype), matrix(cases, [3, k, n], dtype), cases.tensor([3, n], dtype)
        parts = list(x.split(counts))
        for arguments in [
            ([x], [weights], [biases]),
            ([x], list(weights), list(biases)),
            (parts, list(weights), list(biases)),
        ]:
            y = cases.tensor([m, n], dtype)
            grouped(npu, *arguments, ends, 3, 0, [y])
            for got, part, weight, bias in zip(y.split(counts), parts, weights, biases, strict=True):
                assert_product(got, part, weight, bias.double())
        outputs = [cases.tensor([count, n], dtype) for count in counts]
        grouped(npu, parts, list(weights), None, None, 0, -1, outputs)
        for got, part, weight in zip(outputs, parts, weights, strict=True):
            assert_product(got, part, weight)
        gradients, y = matrix(cases, [m, n], dtype), cases.tensor([3, k, n], dtype)
        grouped(npu, [x.T], [gradients], None, ends, 2, 2, [y])
        for got, part, gradient in zip(y, parts, gradients.split(counts), strict=True):
            assert_product(got, part.T, gradient)


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_many_groups_and_long_ones(npu, cases, dtype):
    """On both sides of the sizes at which a GPU takes larger tiles."""
    for groups, lengths, k, n in [
        (70, [0, 0, 1, 5, 70], 328, 136),
        (3, [0, 130, 2200], 264, 200),
        (4, [2200], 72, 2056),
    ]:
        counts = [cases.choice(lengths) for _ in range(groups)]
        ends, m = torch.tensor(counts).cumsum(0), sum(counts)
        x, biases = cases.values([m + 3, k], dtype), cases.values([groups, n], torch.float32)
        for weights in [cases.values([groups, k, n], dtype), cases.values([groups, n, k], dtype).mT]:
            y = torch.ones(m + 3, n, dtype=dtype)
            grouped(npu, [x], [weights], [biases], ends, 3, 0, [y])
            assert not y[m:].any()
            for got, part, weight, bias in zip(y[:m].split(counts), x[:m].split(counts), weights, biases, strict=True):
                assert_product(got[::7], part[::7], weight, bias.double())
        gradients, sums = y[:m], torch.ones(groups, k, n, dtype=dtype)
        grouped(npu, [x[:m].T], [gradients], None, ends, 2, 2, [sums])
        for got, part, gradient in zip(sums, x[:m].split(counts), gradients.split(counts), strict=True):
            assert_product(got, part.T, gradient)


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_groups_must_lie_within_the_rows(npu, dtype):
    x, weights, y = (torch.ones(shape, dtype=dtype) for shape in [(4, 2), (2, 2, 3), (4, 3)])
    grouped(npu, [x], [weights], None, torch.tensor([1, 3]), 3, 0, [y])
    assert y[:, 0].tolist() == [2, 2, 2, 0]
    for ends in [[1, 5], [3, 2], [-1, 2]]:
        with refused("along a dimension of 4", FAULT):
            grouped(npu, [x], [weights], None, torch.tensor(ends), 3, 0, [y])


def test_refusals(npu):
    a, b, out = torch.ones(2, 64), torch.ones(64, 3), torch.ones(2, 3)
    with refused("cannot be multiplied"):
        npu.Mm(a, a, out, 0)
    with refused("out has the shape"):
        npu.Matmul(a, b, out.T, 0)
    with refused("mat2 is INT32"):
        npu.Mm(a, b.int(), out, 0)
    with refused("do not broadcast"):
        npu.BatchMatMul(a.expand(2, -1, -1), b.expand(3, -1, -1), out[None], 0)
    with refused("cubeMathType is 9"):
        npu.Mm(a, b, out, 9)
    with refused("contiguous or transposed"):
        npu.Mm(a, Described(torch.ones(64, 32)[:, :3], FRACTAL_NZ), out, 0)
    x, weight, scale, y = a.half(), b.to(torch.int8), torch.ones(3).half(), out.half()
    with refused("antiquantGroupSize is 16"):
        npu.WeightQuantBatchMatmulV2(x, weight, scale, None, None, None, None, 16, y)
    with refused("antiquantScale has the shape"):
        npu.WeightQuantBatchMatmulV2(x, weight, scale, None, None, None, None, 32, y)
    with refused("whole bytes"):
        npu.WeightQuantBatchMatmulV2(x, Described(weight, dtype=INT4), scale, None, None, None, None, 0, y)
    with refused("y has 2 rows"):
        grouped(npu, [a, a], [b, b], None, None, 2, 0, [out])


@pytest.mark.parametrize("shape", [(200, 256, 256), (37, 5, 80), (530, 130, 48)])
def test_small_dense_products_of_floats(npu, cases, shape):
    m, k, n = shape
    a, b, out = (cases.values(each, torch.float32) for each in ([m, k], [k, n], [m, n]))
    npu.Mm(a, b, out, 0)
    assert_close(out, a.double() @ b.double(), scale=k)


def test_gemm_and_fused_matmul(npu, cases):
    a, b, c, out = (cases.tensor(shape, torch.float32) for shape in ([20, 9], [33, 20], [9, 33], [9, 33]))
    npu.Gemm(a, b, c, 1.0, 0.5, 1, 1, out, 0)
    assert_product(out, a.T, b.T, c.double() / 2)
    products, gelu = a.T.double() @ b.T.double() + c[0], torch.nn.functional.gelu
    results = {"": products, "add": products + c, "mul": products * c, "relu": products.relu()}
    for kind, wanted in {
        **results,
        "gelu_erf": gelu(products),
        "gelu_tanh": gelu(products, approximate="tanh"),
    }.items():
        npu.FusedMatmul(a.T, b.T, c[0], c if kind in ("add", "mul") else None, kind, 0, out)
        assert_close(out, wanted, scale=wanted.abs().max())


def test_transpose_batch_mat_mul(npu, cases):
    x, weight = cases.tensor([5, 4, 32], torch.float16), cases.values([4, 32, 16], torch.float16)
    wanted, orders = (x.double().transpose(0, 1) @ weight.double()).transpose(0, 1), ([1, 0, 2], [0, 1, 2], [1, 0, 2])
    out = cases.tensor([5, 4, 16], torch.float16)
    npu.TransposeBatchMatMulWeightNz(x, packed(weight, False), None, None, *orders, 0, 1, out)
    assert_close(out, wanted, scale=0.01)
    out = cases.tensor([2, 5, 32], torch.float16)
    npu.TransposeBatchMatMul(x, weight, None, None, *orders, 0, 2, out)
    assert_close(out, wanted.reshape(5, 2, 32).transpose(0, 1), scale=0.01)
    out, (given, scales) = cases.tensor([5, 1, 64], torch.int8), packed_scales(cases.values([64], torch.float32) * 9)
    npu.TransposeBatchMatMul(x, weight, None, given, *orders, 0, 1, out)
    assert (out - (wanted.reshape(5, 1, 64) * scales).clamp(-128, 127)).abs().max() < 0.501
