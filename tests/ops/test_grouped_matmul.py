"""The experts' products, and the operators that are built on them."""

import pytest
import torch
from cases import FAULT, FLOATS, assert_close, refused
from quantized import Output, grouping
from torch.nn import functional
from weights import fractals, integers, nibbles, packed, packed_scales, stored

F32, HALF = torch.float32, torch.float16
ACTIVATIONS = {
    "relu": functional.relu,
    "tanh_gelu": lambda x: functional.gelu(x, approximate="tanh"),
    "gelu": functional.gelu,
    "fastgelu": lambda x: x * torch.sigmoid(1.702 * x),
    "silu": functional.silu,
}


def by_group(x, weights, counts):
    """Rows after the last group are 0."""
    parts = x.double().split([*counts.tolist(), len(x) - int(counts.sum())])
    products = [part @ weight.double() for part, weight in zip(parts, weights, strict=False)]
    return torch.cat([*products, torch.zeros(len(parts[-1]), weights.shape[-1])])


def rows_of(table, groups):
    return torch.cat([table.double(), torch.zeros_like(table[:1])])[groups]


def assert_near(got, wanted, ulps=3):
    assert_close(got, wanted, ulps=ulps, scale=wanted.abs().max() / (1 if got.dtype == F32 else 16))


def group_list(counts, kind):
    pairs = torch.stack([torch.arange(len(counts)), counts], 1)
    return [counts.cumsum(0), counts, torch.cat([pairs[counts != 0], pairs[counts == 0]])][kind]


def multiply(npu, cases, x, weight, counts, out, bias=None, scale=None, rows=None, antiquant=(None, None), act=0):
    name, extra = cases.choice([("V4", []), ("V5", [[7]]), ("WeightNz", [None, 0])])
    kind = cases.randint(0, 2)
    tables = [
        None if table is None else list(table) if isinstance(weight, list) else [table]
        for table in (bias, scale, None, *antiquant)
    ]
    weights, row_scales = weight if isinstance(weight, list) else [weight], None if rows is None else [rows]
    options = [group_list(counts, kind), None, None, None, 3, 0, kind, act, *extra]
    npu.run(f"GroupedMatmul{name}", [x], weights, *tables, row_scales, *options, [out], None, None)


def problem(cases):
    m = cases.choice([1, 9, 40, 300])
    return m, cases.choice([64, 192]), cases.choice([16, 64, 136]), *grouping(cases, m, cases.random() < 0.6)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floats_in_fractals(npu, cases, dtype):
    for _ in range(8):
        m, k, n, counts, groups = problem(cases)
        x, weights, bias = (
            cases.tensor([m, k], dtype),
            cases.values([len(counts), k, n], dtype),
            cases.tensor([len(counts), n], dtype),
        )
        out = cases.tensor([m, n], dtype)
        multiply(npu, cases, x, packed(weights, cases.random() < 0.5), counts, out, bias)
        assert_near(out, by_group(x, weights, counts) + rows_of(bias, groups))


def test_integers(npu, cases):
    for _ in range(40):
        m, k, n, counts, groups = problem(cases)
        x, weights, bias = (
            integers(cases, [m, k]),
            integers(cases, [len(counts), k, n]),
            cases.tensor([len(counts), n], torch.int32),
        )
        scales, rows = cases.values(bias.shape, F32) / 1e4, cases.tensor([m], F32)
        weight = cases.choice([stored(cases, weights), [stored(cases, each) for each in weights]])
        sums = by_group(x, weights, counts) + rows_of(bias, groups)
        out, act = cases.tensor([m, n], cases.choice(FLOATS)), cases.randint(0, 5)
        multiply(npu, cases, x, weight, counts, out, bias, scales, rows, act=act)
        assert_near(out, [torch.clone, *ACTIVATIONS.values()][act](sums * rows_of(scales, groups) * rows[:, None]))
        out = cases.tensor([m, n], torch.int32)
        multiply(npu, cases, x, weight, counts, out, bias)
        assert torch.equal(out.double(), sums)
        out, (given, scales) = Output(cases, [m, n]), packed_scales(scales * 20)
        multiply(npu, cases, x, weight, counts, out.argument, bias, given)
        out.check(sums * rows_of(scales, groups))


@pytest.mark.parametrize("bits", [4, 8])
def test_quantised_weights(npu, cases, bits):
    for _ in range(25):
        m, k, n, counts, groups = problem(cases)
        dtype, lines = cases.choice(FLOATS[1:]), cases.choice([1, 2])
        x, weights, out = (
            cases.tensor([m, k], dtype),
            integers(cases, [len(counts), k, n], bits),
            cases.tensor([m, n], dtype),
        )
        scales, offsets = (cases.values([len(counts), lines, n], dtype) / 64 for _ in range(2))
        bias = cases.tensor([len(counts), n], dtype)
        multiply(npu, cases, x, stored(cases, weights, bits), counts, out, bias, antiquant=(scales, offsets))
        exact = (weights + offsets.double().repeat_interleave(k // lines, 1)) * scales.repeat_interleave(k // lines, 1)
        assert_near(out, by_group(x, exact, counts) + rows_of(bias, groups), ulps=6)


def int4_experts(cases, count, k, n):
    """With the compensation that makes the product exact."""
    weights, (given, scales) = integers(cases, [count, k, n], 4), packed_scales(cases.values([count, 2, n], F32) / 500)
    exact = weights * scales.double().repeat_interleave(k // 2, 1)
    return weights, given, 8 * exact.sum(1).float(), exact


def test_int8_by_int4(npu, cases):
    for _ in range(10):
        m, k, n, counts, _ = problem(cases)
        x, rows, out = integers(cases, [m, k]), cases.tensor([m], F32), cases.tensor([m, n], HALF)
        weights, scales, compensation, exact = int4_experts(cases, len(counts), k, n)
        multiply(npu, cases, x, stored(cases, weights, 4), counts, out, compensation, scales, rows)
        assert_near(out, by_group(x, exact, counts) * rows[:, None])


def test_groups_that_the_host_lists(npu, cases):
    x, weights, counts = cases.tensor([9, 20], HALF), cases.tensor([3, 20, 7], HALF), torch.tensor([2, 0, 7])
    for split_item, outputs in [(3, [cases.tensor([9, 7], HALF)]), (1, [cases.tensor([m, 7], HALF) for m in counts])]:
        npu.GroupedMatmul([x], list(weights), *[None] * 5, [2, 2, 9], split_item, outputs)
        assert_near(torch.cat(outputs), by_group(x, weights, counts))
    with refused("does not divide 9 rows"):
        npu.GroupedMatmul([x], list(weights), *[None] * 5, [2, 1, 9], 1, outputs)


def test_groups_of_integers_must_lie_within_the_rows(npu, cases):
    x, weights, out = integers(cases, [4, 8]), integers(cases, [2, 8, 8]), torch.ones(4, 8, dtype=torch.int32)
    with refused("group 1 runs from 2 to 5", FAULT):
        npu.GroupedMatmulV3([x], [weights], *[None] * 5, torch.tensor([2, 5]), 3, 0, [out])


def test_gradients_are_added(npu, cases):
    x, gradients, counts = cases.tensor([30, 20], HALF), cases.tensor([30, 9], HALF), torch.tensor([11, 0, 19])
    terms = torch.stack(
        [a.double().T @ b.double() for a, b in zip(x.split([11, 0, 19]), gradients.split([11, 0, 19]), strict=True)]
    )
    y = cases.tensor([60, 9], F32)
    wanted = y + 2 * terms.view(60, 9)
    npu.GroupedMatmulAdd(x, gradients, counts.cumsum(0), y, True, False, 2)
    npu.GroupedMatmulAddV2(x, gradients, counts, y, True, False, 2, 1)
    assert_near(y, wanted)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("version", ["", "WeightNZ", "V2", "WeightNzV2"])
def test_swiglu_and_quantisation_follow(npu, cases, version, bits):
    for _ in range(4):
        m, k, _, counts, groups = problem(cases)
        x, rows, n = integers(cases, [m, k]), cases.tensor([m], F32), 128
        weights, scales, compensation, exact = int4_experts(cases, len(counts), k, n)
        if bits == 8:
            weights, scales, compensation = (
                integers(cases, weights.shape),
                cases.values([len(counts), n], F32) / 1e4,
                None,
            )
            exact = weights * scales.double()[:, None]
        own_shape = fractals(weights if bits == 8 else nibbles(weights)).unflatten(2, (-1, 16))
        weight = cases.choice([stored(cases, weights, bits), own_shape if bits == 8 else own_shape.view(torch.int32)])
        gate, other = (by_group(x, exact, counts) * rows[:, None]).chunk(2, 1)
        wanted, out, steps = functional.silu(gate) * other, Output(cases, [m, n // 2]), cases.tensor([m], F32)
        if version.endswith("V2"):
            smoothing = cases.tensor([len(counts), n // 2], F32)
            inputs = [x, [weight], [scales], [compensation], None, rows, smoothing, counts]
            npu.run(f"GroupedMatmulSwigluQuant{version}", *inputs, 0, 0, 0, 1, None, out.argument, steps)
            wanted *= rows_of(smoothing, groups)
        else:
            inputs = [x, weight, compensation, None, scales, rows, counts.cumsum(0)]
            npu.run(f"GroupedMatmulSwigluQuant{version}", *inputs, out.argument, steps, torch.ones([]))
        assert_close(steps, wanted.abs().amax(1) / 127, ulps=200)
        out.check(wanted / steps[:, None], slack=0.02)


@pytest.mark.parametrize("version", ["V2", "V3", "WeightNz", "WeightNzV2"])
def test_rows_return_to_their_tokens(npu, cases, version):
    m, k, n, counts, _ = problem(cases)
    x, weights, scales = (
        integers(cases, [m, k]),
        integers(cases, [len(counts), k, n]),
        cases.values([len(counts), n], F32),
    )
    rows, logits, tokens = (
        cases.tensor([m], F32),
        cases.tensor([m], F32),
        torch.randint(7, [m], generator=cases.generator),
    )
    shared, out = cases.tensor([3, n], torch.bfloat16), cases.tensor([7, n], F32)
    reserved, tuning = [None] * 3 * (version != "WeightNz"), [None] * (version in ("V3", "WeightNzV2"))
    inputs = [x, stored(cases, weights), scales, None, *reserved, rows, counts, shared, logits, tokens]
    npu.run(f"GroupedMatmulFinalizeRouting{version}", *inputs, 0, 0.5, 2, False, False, 1, *tuning, out)
    terms = by_group(x, weights * scales.double()[:, None], counts) * (rows.double() * logits)[:, None]
    assert_near(out, functional.pad(shared.double() / 2, (0, 0, 2, 2)).index_add(0, tokens, terms))


@pytest.mark.parametrize("has_a", [False, True])
def test_add_lora(npu, cases, has_a):
    y, x, out = cases.tensor([20, 70], HALF), cases.tensor([20, 48], HALF), cases.tensor([20, 70], HALF)
    a, b = cases.tensor([4, 2, 16, 48], HALF), cases.tensor([4, 2, 32, 16 if has_a else 48], HALF)
    indices = torch.randint(-1, 4, [20], generator=cases.generator).int()
    npu.AddLora(y, x, b, indices, a if has_a else None, 1, 0.25, 5, 32, out)
    hidden = (a[indices, 1].double() @ x.double()[..., None]).half() if has_a else x[..., None]
    terms = (b[indices, 1].double() @ hidden.double())[..., 0] * (indices >= 0)[:, None]
    assert_near(out, y + functional.pad(terms / 4, (5, 33)))


def ffn(npu, x, weights, tokens, activation, y, biases=(None, None), quant=(None,) * 4, antiquant=(None,) * 4):
    arguments = [*biases, *quant, *antiquant, activation, 0]
    if tokens is None:
        return npu.FFN(x, *weights, None, *arguments, y)
    return npu.FFNV2(x, *weights, tokens.cumsum(0).tolist(), *arguments, True, y)


@pytest.mark.parametrize("activation", ["relu", "gelu", "fastgelu", "SiLU", "reglu", "geglu", "swiglu"])
def test_ffn(npu, cases, activation):
    gated = {"reglu": "relu", "geglu": "gelu", "swiglu": "silu"}
    x, y = cases.tensor([3, 5, 40], HALF), cases.tensor([3, 5, 40], HALF)
    weights, biases = (
        [cases.tensor([40, 64], HALF), cases.tensor([32 if activation in gated else 64, 40], HALF)],
        [cases.tensor([n], HALF) for n in (64, 40)],
    )
    ffn(npu, x, weights, None, activation, y, biases)
    hidden = (x.double() @ weights[0].double() + biases[0]).half().double()
    if activation in gated:
        hidden = ACTIVATIONS[gated[activation]](hidden[..., :32]) * hidden[..., 32:]
    else:
        hidden = ACTIVATIONS[activation.lower()](hidden)
    assert_near(y, hidden @ weights[1].double() + biases[1], ulps=12)


def test_quantised_ffn_with_experts(npu, cases):
    counts, groups = grouping(cases, 20)
    weights = [integers(cases, [len(counts), *shape]) for shape in ([32, 64], [64, 32])]
    scales = [2.0 ** (integers(cases, [len(counts), n], 2).float() - 9) for n in (64, 32)]
    exact = [weight * scale[:, None] for weight, scale in zip(weights, scales, strict=True)]
    x, y = cases.tensor([20, 32], HALF), cases.tensor([20, 32], HALF)
    ffn(npu, x, weights, counts, "relu", y, antiquant=(scales[0].half(), scales[1].half(), None, None))
    assert_near(y, by_group(by_group(x, exact[0], counts).half().relu(), exact[1], counts), ulps=6)
    x, factors, offsets = (
        integers(cases, [20, 32]),
        2.0 ** integers(cases, [len(counts)], 2).float(),
        cases.values([len(counts)], torch.int8) / 8,
    )
    ffn(npu, x, weights, counts, "relu", y, quant=(factors, offsets, *scales))
    hidden = by_group(x, exact[0], counts).half().relu() * factors[groups, None] + offsets[groups, None]
    assert_near(y, by_group(hidden.round().clamp(-128, 127), exact[1], counts))
