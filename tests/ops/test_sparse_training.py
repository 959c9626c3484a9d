"""Attention over selected keys, its gradients, and what trains the selection."""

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
    eights,
    ends,
    index_scores,
    leaves,
    lists_of,
    scores_of,
)

HALF = torch.float16


def operands(cases, dtype, queries, keys, heads=4, key_heads=2, widths=(24, 16)):
    shapes = (
        [queries, heads, widths[0]],
        [keys, key_heads, widths[0]],
        [keys, key_heads, widths[1]],
        [queries, heads, widths[1]],
    )
    return [cases.tensor(shape, dtype) for shape in shapes]


def reference(query, key, value, dy, query_lengths, key_lengths, seen):
    """Of packed sequences: the result, the peak and the total, and then the gradients."""
    inputs = leaves(query, key, value)
    parts = zip(
        inputs[0].split(query_lengths), inputs[1].split(key_lengths), inputs[2].split(key_lengths), seen, strict=True
    )
    results = [torch.cat(each) for each in zip(*(attention(*part, 0.3) for part in parts), strict=True)]
    return results, torch.autograd.grad(results[0], inputs, dy.double())


def check_all(outputs, wanted, like=None):
    for got, each in zip(outputs, wanted, strict=True):
        assert_near(got, each, like)


def like(cases, *tensors):
    return [cases.tensor(tensor.shape, tensor.dtype) for tensor in tensors]


@pytest.mark.parametrize("layout", ["TND", "BNSD"])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_block_sparse_attention(npu, cases, dtype, layout):
    queries, keys = ([70, 9], [45, 150]) if layout == "TND" else ([40, 40], [100, 100])
    query, key, value, dy = operands(cases, dtype, sum(queries), sum(keys))
    flags = cases.tensor([2, 4, 5, 5], torch.bool)
    flags[..., 0] = True
    spread = flags.repeat_interleave(16, 2).repeat_interleave(32, 3).transpose(1, 2)
    seen = [spread[i, : queries[i], :, : keys[i]] for i in range(2)]
    (result, peak, total), gradients = reference(query, key, value, dy, queries, keys, seen)

    def view(rows):
        return rows if layout == "TND" else rows.unflatten(0, (2, -1)).transpose(1, 2)

    inputs, options = [view(query), view(key), view(value)], [flags, None, [16, 32], queries, keys]
    out, lse, outputs = *like(cases, view(dy), view(peak[..., None].float())), like(cases, *inputs)
    npu.BlockSparseAttention(*inputs, *options, None, layout, layout, 2, 0, 0.3, 0, 0, EVERY, EVERY, 1, out, lse)
    check_all([out, lse], [view(result), view((peak + total.log())[..., None])], query)
    npu.BlockSparseAttentionGrad(
        view(dy), *inputs, out, lse, *options, layout, layout, 2, 0, 0.3, EVERY, EVERY, *outputs
    )
    check_all(outputs, map(view, gradients))


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nsa_selected_attention(npu, cases, dtype, is_causal):
    queries, keys = [40, 7], [48, 100]
    query, key, value, dy = operands(cases, dtype, sum(queries), sum(keys))
    lists, seen = zip(*(lists_of(cases, q, 2, k, 16, 3) for q, k in zip(queries, keys, strict=True)), strict=True)
    if is_causal:
        seen = [each & torch.ones(each.shape[::2], dtype=torch.bool).tril()[:, None] for each in seen]
    (result, peak, total), gradients = reference(query, key, value, dy, queries, keys, seen)
    mask, mode = (torch.ones(16, 16, dtype=torch.bool).triu(1), 2) if is_causal else (None, 0)
    inputs, lengths, lists = [query, key, value], [ends(queries), ends(keys)], torch.cat(lists)
    saved, outputs = like(cases, eights(peak), eights(total), dy), like(cases, *inputs)
    npu.NsaSelectedAttention(*inputs, lists, mask, *lengths, 0.3, 4, "TND", mode, 16, 3, *saved)
    check_all(saved, [eights(peak), eights(total), result], query)
    npu.NsaSelectedAttentionGrad(
        *inputs, saved[2], dy, *saved[:2], lists, *lengths, mask, 0.3, 16, 3, 4, "TND", mode, *outputs
    )
    check_all(outputs, gradients)
    lists[3, 1, 0] = 50
    with refused("the index 50 of a block", FAULT):
        npu.NsaSelectedAttention(*inputs, lists, mask, *lengths, 0.3, 4, "TND", mode, 16, 3, *saved)


def by_groups(numbers, key_heads):
    return numbers.unflatten(1, (key_heads, -1)).transpose(0, 1).float()


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_sparse_flash_attention_gradient(npu, cases, dtype):
    queries, keys = [5, 12], [30, 70]
    query, key, value, dy = operands(cases, dtype, sum(queries), sum(keys), key_heads=1)
    lists, seen = zip(*(lists_of(cases, q, 1, k, 1, 20) for q, k in zip(queries, keys, strict=True)), strict=True)
    seen = [each & causal(*each.shape[::2]) for each in seen]
    (result, peak, total), gradients = reference(query, key, value, dy, queries, keys, seen)
    plain, rope = [query[..., :16], key[..., :16], value], [query[..., 16:], key[..., 16:]]
    saved = [result.detach().to(dtype), by_groups(peak, 1), by_groups(total, 1)]
    lengths, outputs = [torch.tensor(ends(each)).int() for each in (queries, keys)], like(cases, *plain, *rope)
    npu.SparseFlashAttentionGrad(
        *plain, torch.cat(lists), dy, *saved, *lengths, *rope, 0.3, 1, "TND", 3, EVERY, EVERY, True, *outputs
    )
    check_all([torch.cat(outputs[0::3], -1), torch.cat(outputs[1::3], -1), outputs[2]], gradients)


@pytest.mark.parametrize(("size", "stride"), [(8, 8), (8, 4), (7, 3)])
def test_nsa_compress(npu, cases, size, stride):
    lengths = [30, 5, 0, 17]
    rows, weight = cases.tensor([52, 3, 20], HALF), cases.tensor([size, 3], HALF)
    inputs = leaves(rows, weight)
    windows = torch.cat([part.unfold(0, size, stride) for part in inputs[0].split(lengths) if len(part) >= size])
    wanted = torch.einsum("whds,sh->whd", windows, inputs[1])
    out, dy, outputs = cases.tensor(wanted.shape, HALF), cases.tensor(wanted.shape, HALF), like(cases, rows, weight)
    npu.NsaCompress(rows, weight, ends(lengths), "TND", size, stride, 0, out)
    assert_near(out, wanted)
    npu.NsaCompressGrad(dy, rows, weight, lengths, size, stride, 1, "TND", *outputs)
    check_all(outputs, torch.autograd.grad(wanted, inputs, dy.double()))


def test_nsa_compress_into_a_cache(npu, cases):
    pages, weight, cache = cases.values([6, 8, 3, 20], HALF), cases.tensor([8, 3], HALF), cases.tensor([5, 3, 20], HALF)
    table, lengths, slots = torch.tensor([[4, 1], [0, 5], [3, 2]]).int(), [12, 13, 8], torch.tensor([3, 1, 0]).int()
    wanted = cache.double()
    for i in (0, 2):
        window = pages[table[i]].flatten(0, 1)[lengths[i] - 8 : lengths[i]]
        wanted[slots[i]] = torch.einsum("shd,sh->hd", window.double(), weight.double())
    npu.NsaCompressWithCache(pages, weight, slots, lengths, table, "TND", 8, 4, 1, 8, cache)
    assert_near(cache, wanted)


def test_nsa_compress_attention(npu, cases):
    queries, keys, blocks = [9, 20], [30, 15], [8, 4]
    query, key, value, dy = operands(cases, HALF, sum(queries), sum(keys))
    seen = [torch.ones(q, 1, k, dtype=torch.bool) for q, k in zip(queries, keys, strict=True)]
    (result, peak, total), _ = reference(query, key, value, dy, queries, keys, seen)
    favoured = torch.zeros(20, 8, dtype=torch.bool)
    favoured[:, 2] = True
    outputs, indices = like(cases, eights(peak), eights(total), dy), cases.tensor([29, 2, 5], torch.int32)
    npu.NsaCompressAttention(
        query,
        key,
        value,
        None,
        favoured,
        ends(queries),
        ends(keys),
        ends(blocks),
        0.3,
        4,
        "TND",
        0,
        32,
        16,
        64,
        5,
        *outputs,
        indices,
    )
    heads_first = [torch.cat([part.T.flatten() for part in each.split(queries)]).view(29, 4) for each in (peak, total)]
    check_all(outputs, [*map(eights, heads_first), result], query)
    for q, k, count, got in zip(query.split(queries), key.split(keys), blocks, indices.split(queries), strict=True):
        scores = block_scores((scores_of(q.double(), k.double()) * 0.3).softmax(-1), 2, count)
        scores[..., 2] = math.inf
        assert_best(got, scores)


def test_lightning_indexer_gradient(npu, cases):
    query, key, weights = (
        cases.tensor([2, 6, 4, 32], HALF),
        cases.tensor([2, 50, 1, 32], HALF),
        cases.tensor([2, 6, 4], HALF),
    )
    lists = torch.stack([lists_of(cases, 6, 1, 50, 1, 12)[0] for _ in range(2)])
    dy, inputs, outputs = cases.tensor(lists.shape, HALF), leaves(query, key, weights), like(cases, query, key, weights)
    scores = torch.stack([index_scores(*each) for each in zip(*inputs, strict=True)])[:, :, None] * causal(6, 50)
    npu.LightningIndexerGrad(query, key, dy, lists, weights, None, None, 4, "BSND", 3, EVERY, EVERY, False, *outputs)
    check_all(
        outputs, torch.autograd.grad(scores.gather(-1, lists.long().clamp(min=0)) * (lists >= 0), inputs, dy.double())
    )


@pytest.mark.parametrize("name", ["Dense", "Sparse", "SparseV2"])
def test_the_indexer_learns_the_weights_of_attention(npu, cases, name):
    queries, keys, key_heads = [7, 20], [7, 45], 2 if name == "Dense" else 1
    query, key, _, _ = operands(cases, HALF, 27, 52, key_heads=key_heads)
    indexer = [cases.tensor([27, 3, 16], HALF) / 2, cases.tensor([52, 1, 16], HALF) / 2, cases.tensor([27, 3], HALF)]
    inputs, sinks = leaves(*indexer), cases.tensor([4], F32) if name == "SparseV2" else None
    lists, statistics, loss = [], [], 0
    lengths = [queries, keys, queries, keys, queries]
    for q, k, *own in zip(
        *(each.split(cuts) for each, cuts in zip([query, key, *inputs], lengths, strict=True)), strict=True
    ):
        chosen, seen = lists_of(cases, len(q), 1, len(k), 1, 9)
        chosen[..., 0][~seen[..., 0]] = 0  # each query sees a key
        seen = (chosen[..., None] == torch.arange(len(k))).any(2)
        seen = causal(len(q), len(k)) & (seen | (name == "Dense"))
        scores = (scores_of(q.double(), k.double()) * 0.3).masked_fill(~seen, -math.inf)
        ranks = index_scores(*own).masked_fill(~seen[:, 0], -math.inf)
        peak, index_peak = scores.amax(-1), ranks.detach().amax(-1)
        weights = (scores - peak[..., None]).exp()
        total = weights.sum(-1) + (0 if sinks is None else (sinks - peak).exp())
        target = (weights / total[..., None]).sum(1)
        target /= target.sum(-1, keepdim=True)
        loss += (target.xlogy(target) - target * ranks.log_softmax(-1).masked_fill(~seen[:, 0], 0)).sum()
        lists.append(chosen)
        statistics.append([peak, total, index_peak, (ranks.detach() - index_peak[:, None]).exp().sum(-1)])
    peak, total, *of_index = (torch.cat(each) for each in zip(*statistics, strict=True))
    saved, lengths = [by_groups(peak, key_heads), by_groups(total, key_heads)], [ends(queries), ends(keys)]
    outputs, options = [*like(cases, *indexer), torch.ones(1)], ["TND", 3, EVERY, EVERY]
    plain, rope = [query[..., :16], key[..., :16]], [query[..., 16:], key[..., 16:]]
    if name == "Dense":
        found = [cases.tensor([1, 27], F32) for _ in range(2)]
        npu.DenseLightningIndexerSoftmaxLse(*indexer, *lengths, *options, *found)
        check_all(found, [each[None] for each in of_index], query)
        npu.DenseLightningIndexerGradKLLoss(*plain, *indexer, *saved, *found, *rope, *lengths, 0.3, *options, *outputs)
    else:
        arguments = [*plain, *indexer, torch.cat(lists), *saved, *rope, *lengths, *[sinks] * (sinks is not None)]
        npu.run(f"SparseLightningIndexerGradKLLoss{name[6:]}", *arguments, 0.3, *options, False, *outputs)
    check_all(outputs, [*torch.autograd.grad(loss, inputs), loss[None]], query)


@pytest.mark.parametrize(("dtype", "sides"), [(F32, (70, 67)), (HALF, (5, 9)), (torch.bfloat16, (3, 66))], ids=str)
def test_floyd_attention(npu, cases, dtype, sides):
    (i, k), j = sides, 11
    query, dy = (cases.tensor([2, 2, i, k, 8], dtype) for _ in range(2))
    edges = [cases.tensor([2, 2, *pair, 8], dtype) for pair in ([i, j], [i, j], [j, k], [j, k])]
    mask = cases.tensor([2, 1, i, 1, j], torch.bool)
    mask[..., 0] = False
    q, k1, v1, k2, v2 = inputs = leaves(query, *edges)
    scores = torch.einsum("bhikd,bhijd->bhikj", q, k1) + torch.einsum("bhikd,bhjkd->bhikj", q, k2)
    scores = (scores * 0.3).masked_fill(mask, -math.inf)
    weights, peak = scores.softmax(-1), scores.amax(-1)
    result = torch.einsum("bhikj,bhijd->bhikd", weights, v1) + torch.einsum("bhikj,bhjkd->bhikd", weights, v2)
    saved, outputs = like(cases, eights(peak), eights(peak), dy), like(cases, query, *edges)
    npu.FusedFloydAttention(query, *edges, mask, 0.3, *saved)
    check_all(saved, [eights(peak), eights((scores - peak[..., None]).exp().sum(-1)), result], query)
    npu.FusedFloydAttentionGrad(query, *edges, dy, mask, *saved, 0.3, *outputs)
    check_all(outputs, torch.autograd.grad(result, inputs, dy.double()))
