"""Tokens to and from paged caches."""

import pytest
import torch
from cases import FAULT, NOT_IMPLEMENTED, refused

DTYPES = [torch.int8, torch.bfloat16, torch.float32]


def in_pieces(cache, piece):
    """From [blocks, block size, heads, width] to [blocks, pieces, block size, piece]."""
    return cache.flatten(2).unflatten(2, (-1, piece)).transpose(1, 2)


def new_cache(cases, shape, dtype, mode):
    """Its tokens, and the argument."""
    tokens = cases.values(shape, dtype)
    return tokens, cases.laid_out(in_pieces(tokens, 32 // dtype.itemsize) if mode == "PA_NZ" else tokens)


def cache_shapes(cases, mode):
    leading = [cases.randint(1, 9), cases.choice([1, 5, 16]), cases.randint(1, 3)]
    return [[*leading, cases.choice([32, 96, 512] if mode == "PA_NZ" else [1, 7, 32, 600])] for _ in range(2)]


@pytest.mark.parametrize("mode", [None, "Norm", "PA_NZ"])
def test_scatter(npu, cases, mode):
    for _ in range(12):
        dtype, shapes = cases.choice(DTYPES), cache_shapes(cases, mode)
        room = shapes[0][0] * shapes[0][1]
        slots = torch.tensor(cases.sample(range(-2, room), cases.randint(0, room)), dtype=torch.int64)
        wanted, caches = zip(*(new_cache(cases, shape, dtype, mode) for shape in shapes), strict=True)
        tokens = [cases.tensor([len(slots), *shape[2:]], dtype) for shape in shapes]
        for cache, new in zip(wanted, tokens, strict=True):
            cache.flatten(0, 1)[slots[slots >= 0]] = new[slots >= 0]
        slots = cases.laid_out(slots.to(cases.choice([torch.int32, torch.int64])))
        if cases.random() < 0.7:
            npu.ScatterPaKvCache(tokens[0], caches[0], slots, tokens[1], caches[1], *[None] * 3, mode, *[None] * 3)
        else:
            for cache, new in zip(caches, tokens, strict=True):
                npu.ScatterPaCache(new, cache, slots, None, None, None, mode)
        for got, cache in zip(caches, wanted, strict=True):
            assert torch.equal(got, in_pieces(cache, got.shape[3]) if mode == "PA_NZ" else cache)


@pytest.mark.parametrize("mode", ["Norm", "PA_NZ"])
def test_gather(npu, cases, mode):
    for _ in range(12):
        dtype, shapes = cases.choice(DTYPES), cache_shapes(cases, mode)
        (blocks, size), batch = shapes[0][:2], cases.randint(1, 4)
        tables = cases.laid_out(torch.randint(blocks, [batch, 5], generator=cases.generator).int())
        lengths = torch.randint(3 * size + 1, [batch], generator=cases.generator)
        skipped = torch.randint(3, [batch], generator=cases.generator) * cases.randint(0, 1)
        stored, caches = zip(*(new_cache(cases, shape, dtype, mode) for shape in shapes), strict=True)
        count = max(int(lengths.sum()) + cases.choice([0, 0, 2, -1]), 0)
        outputs = [cases.tensor([count, *shape[2:]], dtype) for shape in shapes]
        wanted = [each.clone() for each in outputs]
        for cache, tokens in zip(stored, wanted, strict=True):
            found = torch.cat([cache[tables[i, skipped[i] :]].flatten(0, 1)[: lengths[i]] for i in range(batch)])
            tokens[: len(found)] = found[:count]
        is_cumulative, starts = cases.random() < 0.5, (skipped * size).int() if skipped.any() else None
        lengths = torch.nn.functional.pad(lengths.cumsum(0), (1, 0)) if is_cumulative else lengths
        npu.GatherPaKvCache(*caches, tables, cases.laid_out(lengths.int()), *outputs, starts, mode, is_cumulative)
        assert all(map(torch.equal, outputs, wanted))


def test_more_tokens_than_the_processor_caches(npu, cases):
    cache = torch.zeros(64, 128, 8, 320, dtype=torch.int16)
    tokens, order = torch.arange(cache.numel(), dtype=torch.int32).short().view(-1, 8, 320), torch.arange(63, -1, -1)
    npu.ScatterPaCache(tokens, cache, (order[:, None] * 128 + torch.arange(128)).flatten(), None, None, None, "Norm")
    assert torch.equal(cache.flip(0).view(tokens.shape), tokens)
    keys, values = torch.empty_like(tokens), torch.empty(len(tokens), 1, 1, dtype=torch.int16)
    lengths = torch.tensor([len(tokens)])
    npu.GatherPaKvCache(cache, cache[:, :, :1, :1], order[None], lengths, keys, values, None, "Norm", False)
    assert torch.equal(keys, tokens)


def test_blocks_that_are_missing_read_as_zeros(npu):
    cache, keys, values = torch.ones(2, 2, 1, 3), torch.ones(8, 1, 3), torch.ones(8, 1, 3)
    npu.GatherPaKvCache(cache, cache, torch.tensor([[-1, 1, 2]]), torch.tensor([8]), keys, values, None, "Norm", False)
    assert keys[:, 0, 0].tolist() == values[:, 0, 2].tolist() == [0, 0, 1, 1, 0, 0, 0, 0]


def test_blocks_from_several_senders(npu, cases):
    for senders in [1, 2, 4]:
        caches, chosen = [cases.tensor([5, 3, 4, 10], torch.float16) for _ in range(4)], torch.tensor([3, 0])
        wanted = [cache.clone() for cache in caches]
        for cache in wanted:
            cache[chosen] = cache[chosen].reshape(2, senders, 3, -1).transpose(1, 2).reshape(2, 3, 4, 10)
        npu.TransposeKvCacheByBlock(caches[:2], caches[2:], chosen, 3, 4, 10, senders, 2)
        assert all(map(torch.equal, caches, wanted))
    with refused("the index 5 is out of range", FAULT):
        npu.TransposeKvCacheByBlock(caches[:2], caches[2:], chosen + 2, 3, 4, 10, 2, 2)


def test_scatter_list(npu, cases):
    for axis in [1, 2, -2, -1]:
        updates = cases.tensor([3, 2, 4, 5], cases.choice(DTYPES))
        shape, along = list(updates.shape[1:]), axis % 4 - 1
        shape[along] += 6
        members, starts = [cases.tensor(shape, updates.dtype) for _ in range(3)], torch.tensor([6, 0, 3])
        mask = cases.choice([None, torch.tensor([1, 0, 1], dtype=torch.uint8)])
        wanted = [member.clone() for member in members]
        for i in range(0, 3, 1 if mask is None else 2):
            wanted[i].narrow(along, starts[i], updates.shape[axis]).copy_(updates[i])
        npu.ScatterList(members, starts, updates, mask, "update", axis)
        assert all(map(torch.equal, members, wanted))
    with refused("indice holds 7", FAULT):
        npu.ScatterList(members, starts + 1, updates, None, "update", axis)


def test_refusals(npu):
    tokens, cache = torch.zeros(2, 3, 8), torch.zeros(4, 2, 3, 8)

    def scatter(cache=cache, slots=(0, 1), mode="Norm", how=None):
        slots = torch.tensor(slots)
        npu.ScatterPaKvCache(tokens, cache, slots, tokens, cache.clone(), None, None, None, mode, how, None, None)

    for words, given in {
        "keyCacheRef has the shape": {"cache": cache[:, :, :2]},
        "keyCacheRef is FLOAT16": {"cache": cache.half()},
        "keyCacheRef is empty": {"cache": cache[:, :0]},
        "slotMapping has the shape": {"slots": (0,)},
        "cacheMode is PA": {"mode": "PA"},
        "pieces, block size": {"mode": "PA_NZ"},
    }.items():
        with refused(words):
            scatter(**given)
    with refused("slotMapping holds 8, which leads outside a cache of 4 blocks of 2", FAULT):
        scatter(slots=(0, 8))
    with refused("scatter mode Alibi", NOT_IMPLEMENTED):
        scatter(how="Alibi")
    for words, lengths, start in [("seqLens holds -1", -1, 0), ("seqOffsetOptional holds -2", 1, -2)]:
        with refused(words, FAULT):
            numbers = (torch.tensor([[0]]), torch.tensor([lengths]))
            npu.GatherPaKvCache(cache, cache, *numbers, tokens, tokens.clone(), torch.tensor([start]), "Norm", False)
