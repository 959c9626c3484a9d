"""The indexers, and attention over the keys that they select, on plain and paged caches."""

import math

import pytest
import torch
from cases import FAULT, FLOATS, refused
from selected import (
    EVERY,
    F32,
    assert_best,
    assert_near,
    attention,
    block_scores,
    causal,
    ends,
    index_scores,
    lists_of,
    paged,
    scores_of,
)

HALF = torch.float16
LAYOUTS = [("TND", "TND"), ("TND", "PA_BSND"), ("BSND", "BSND"), ("BSND", "PA_BSND")]
QUERIES, KEYS = [3, 1, 6], [40, 333, 6]


def rows(cases, lengths, shape, dtype):
    return [cases.values([length, *shape], dtype) for length in lengths]


def joined(layout, sequences, padding=0):
    return torch.cat(sequences) if layout == "TND" else torch.nn.utils.rnn.pad_sequence(sequences, True, padding)


def caches_of(cases, layout, *sequences):
    return paged(cases, sequences, 16) if layout == "PA_BSND" else (None, *(joined(layout, each) for each in sequences))


def lengths_of(layouts):
    return [
        torch.tensor(ends(each) if layout == "TND" else each).int()
        for layout, each in zip(layouts, (QUERIES, KEYS), strict=True)
    ]


@pytest.mark.parametrize("layouts", LAYOUTS, ids="-".join)
@pytest.mark.parametrize("dtype", [*FLOATS[1:], torch.int8], ids=str)
def test_lightning_indexer(npu, cases, dtype, layouts):
    is_quantised, mode = dtype == torch.int8, cases.choice([0, 3, 3])
    query, key, weights = (
        rows(cases, QUERIES, [5, 32], dtype),
        rows(cases, KEYS, [1, 32], dtype),
        rows(cases, QUERIES, [5], HALF if is_quantised else dtype),
    )
    steps = [
        [each.abs() / 50 if is_quantised else torch.ones_like(each) for each in rows(cases, *shape, HALF)]
        for shape in ((QUERIES, [5]), (KEYS, [1]))
    ]
    scores = []
    for q, k, w, q_steps, k_steps in zip(query, key, weights, *steps, strict=True):
        own = index_scores(q.double() * q_steps[..., None], k.double() * k_steps[..., None], w)[:, None]
        own = own.masked_fill(~causal(len(q), len(k)) & (mode == 3), -math.inf)
        scores.append(torch.nn.functional.pad(own, (0, max(KEYS) - len(k)), value=-math.inf))
    scores, (table, cache, cached_steps) = (
        joined(layouts[0], scores, -math.inf),
        caches_of(cases, layouts[1], key, steps[1]),
    )
    inputs, options = (
        [joined(layouts[0], query), cache, joined(layouts[0], weights)],
        [*layouts, 20, mode, EVERY, EVERY],
    )
    indices, values = (cases.tensor([*scores.shape[:-1], 20], each) for each in (torch.int32, HALF))
    if is_quantised:
        npu.QuantLightningIndexer(
            *inputs, joined(layouts[0], steps[0]), cached_steps, *lengths_of(layouts), table, 0, 0, *options, indices
        )
    else:
        npu.LightningIndexer(*inputs, *lengths_of(layouts), table, *options, True, indices, values)
        assert_near(values, scores.topk(20).values)
    assert_best(indices, scores)


def selection(cases, key_heads, block):
    lists, seen = zip(
        *(lists_of(cases, q, key_heads, k, block, 30) for q, k in zip(QUERIES, KEYS, strict=True)), strict=True
    )
    return list(lists), [each & causal(*each.shape[::2]) for each in seen]


@pytest.mark.parametrize("layouts", LAYOUTS, ids="-".join)
@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_sparse_flash_attention(npu, cases, dtype, layouts):
    block, sinks = cases.choice([1, 4]), cases.tensor([4], F32)
    query, key, (lists, seen) = (
        rows(cases, QUERIES, [4, 40], dtype),
        rows(cases, KEYS, [2, 40], dtype),
        selection(cases, 2, block),
    )
    parts = [
        attention(q.double(), k.double(), k[..., :32].double(), each, 0.3)
        for q, k, each in zip(query, key, seen, strict=True)
    ]
    result, peak, total = (
        joined(layouts[0], list(each), padding)
        for each, padding in zip(zip(*parts, strict=True), (0, -math.inf, 0), strict=True)
    )
    query, (table, cache) = joined(layouts[0], query), caches_of(cases, layouts[1], key)
    latent = cache[..., :32]
    inputs = [
        query[..., :32],
        latent,
        latent,
        joined(layouts[0], lists),
        table,
        *lengths_of(layouts),
        query[..., 32:],
        cache[..., 32:],
    ]
    wanted = [result, *(each.unflatten(-1, (2, 2)).transpose(-2, -3) for each in (peak, total))]
    outputs = [cases.tensor(each.shape, kind) for each, kind in zip(wanted, (dtype, F32, F32), strict=True)]
    options = [0.3, block, *layouts, 3, EVERY, EVERY, 2]
    npu.SparseFlashAttention(*inputs, *options, True, *outputs)
    for got, each in zip(outputs, wanted, strict=True):
        assert_near(got, each, query)
    npu.SparseFlashAttentionV2(*inputs, sinks, *options, False, outputs[0], None, None)
    assert_near(outputs[0], result * (peak + total.log() - sinks).sigmoid()[..., None])
    if table is not None:
        table[1] = 99
        with refused("names the page 99", FAULT):
            npu.SparseFlashAttention(*inputs, *options, True, *outputs)


@pytest.mark.parametrize("layouts", LAYOUTS[1:], ids="-".join)
def test_sparse_attention_over_quantised_tiles(npu, cases, layouts):
    dtype, (lists, seen) = torch.bfloat16, selection(cases, 1, 1)
    query, wholes, ropes = (
        rows(cases, QUERIES, [4, 72], dtype),
        rows(cases, KEYS, [1, 64], torch.int8),
        rows(cases, KEYS, [1, 8], dtype),
    )
    steps = [2.0 ** (each.float() % 3 - 8) for each in rows(cases, KEYS, [1, 2], torch.int8)]
    stored, results = [], []
    for q, whole, rope, step, each in zip(query, wholes, ropes, steps, seen, strict=True):
        stored.append(torch.cat([whole, rope.view(torch.int8), step.view(torch.int8)], -1))
        latent = whole.double() * step.repeat_interleave(32, -1)
        results.append(attention(q.double(), torch.cat([latent, rope], -1), latent, each, 0.3)[0])
    (table, cache), wanted = caches_of(cases, layouts[1], stored), joined(layouts[0], results)
    inputs = [
        joined(layouts[0], query),
        cache,
        cache,
        joined(layouts[0], lists),
        None,
        None,
        table,
        *lengths_of(layouts),
    ]
    for version, sinks in [("", []), ("V2", [None])]:
        out = cases.tensor(wanted.shape, dtype)
        npu.run(
            f"KvQuantSparseFlashAttention{version}",
            *inputs,
            *sinks,
            0.3,
            2,
            2,
            1,
            *layouts,
            3,
            EVERY,
            EVERY,
            2,
            1,
            32,
            8,
            out,
        )
        assert_near(out, wanted)


@pytest.mark.parametrize("layout", ["TND", "BSND"])
def test_native_sparse_attention(npu, cases, layout):
    keys = [40, 90, 23]
    query, key, value = (
        rows(cases, [1] * 3, [4, 24], HALF),
        rows(cases, keys, [2, 24], HALF),
        rows(cases, keys, [2, 16], HALF),
    )
    table, *caches = paged(cases, [key, value], 16)
    inputs, sequences = (
        [joined(layout, query), *(each.flatten(2) for each in caches)],
        [[each.double() for each in own] for own in zip(query, key, value, strict=True)],
    )
    lists, seen = zip(*(lists_of(cases, 1, 2, count, 16, 3) for count in keys), strict=True)
    wanted = joined(layout, [attention(*own, each, 0.3)[0] for own, each in zip(sequences, seen, strict=True)])
    out, indices = cases.tensor(wanted.shape, HALF), cases.tensor([*wanted.shape[:-2], 2, 5], torch.int32)
    npu.NsaSelectedAttentionInfer(
        *inputs, torch.cat(lists), None, table, None, keys, layout, 4, 2, 16, 3, 16, 0.3, 0, out
    )
    assert_near(out, wanted)

    npu.NsaCompressAttentionInfer(
        *inputs, None, table, None, keys, None, None, 4, 2, 64, 5, 32, 16, 0.3, layout, 16, 0, out, indices
    )
    for (q, k, v), got, ranks in zip(sequences, out, indices, strict=True):
        assert_near(got.reshape(1, 4, 16), attention(q, k, v, causal(1, len(k)), 0.3)[0])
        scores = block_scores((scores_of(q, k) * 0.3).softmax(-1), 2, math.ceil(((len(k) - 1) * 16 + 32) / 64))
        scores[..., [0, -2, -1]] = math.inf
        assert_best(ranks.reshape(1, 2, 5), scores)
