"""Heads that are normalised, rotated, quantised and stored in one operator."""

import pytest
import torch
from cases import FAULT, assert_close, refused
from heads import Cache, normalised, rotated

SHORT_FLOATS = [torch.float16, torch.bfloat16]
LAYOUTS = {
    "Norm": "by_head",
    "PA": "plain",
    "PA_BNSD": "plain",
    "PA_NZ": "hidden_pieces",
    "PA_BLK_BNSD": "plain",
    "PA_BLK_NZ": "hidden_pieces",
}


def distinct(cases, shape, end):
    """Some are -1."""
    return torch.tensor(cases.sample(range(-1, end), torch.Size(shape).numel()), dtype=torch.int64).view(shape)


def places(cases, mode, batch, length, blocks, size):
    """The index, and each token's slot."""
    if mode == "Norm":
        index = torch.stack([distinct(cases, [length], size) for _ in range(batch)])
        return index, torch.where(index < 0, -1, index + size * torch.arange(batch)[:, None])
    if "BLK" in mode:
        index = distinct(cases, [batch, -(-length // size)], blocks) * size
        return index.flatten(), (index[..., None] + torch.arange(size)).flatten(1)[:, :length]
    index = distinct(cases, [batch * length], blocks * size)
    return index, index


def quantisation(cases, shape, chance=0.5):
    scales = cases.laid_out(cases.values(shape, torch.float32).abs() * 20 + 1) if cases.random() < chance else None
    return scales, None if scales is None or cases.random() < 0.5 else cases.tensor(shape, torch.float32)


def scaled(values, scales, offsets):
    return values * (1 if scales is None else scales) + (0 if offsets is None else offsets)


@pytest.mark.parametrize("mode", LAYOUTS)
@pytest.mark.parametrize("has_values", [False, True])
def test_kv_rms_norm_rope_cache(npu, cases, mode, has_values):
    for _ in range(4):
        dtype, batch, length = cases.choice(SHORT_FLOATS), cases.randint(1, 3), cases.choice([1, 5, 40])
        heads, unit = cases.randint(1, 3) if has_values else 1, 32 if "NZ" in mode else cases.choice([6, 32])
        blocks, size = (batch, length + 3) if mode == "Norm" else (10, 16)
        kv = cases.tensor([batch, heads, length, 5 * unit], dtype)
        gamma = cases.tensor([(5 if has_values else 3) * unit], dtype)
        cos, sin = cases.tensor([2, batch, 1, cases.choice([1, length]), 2 * unit], dtype)
        if has_values:
            second = values = cases.tensor([batch, heads, length, 3 * unit], dtype)
            first = normalised(kv, gamma, 1e-3)
            first[..., : 2 * unit] = rotated(first[..., : 2 * unit], cos, sin, 3)
        else:
            first, second = rotated(kv[..., 3 * unit :], cos, sin, 3), normalised(kv[..., : 3 * unit], gamma, 1e-3)
        index, slots = places(cases, mode, batch, length, blocks, size)
        caches, tables = [], []
        for tokens in (first, second):
            tables.append(quantisation(cases, [heads, tokens.shape[3]]))
            stored = dtype if tables[-1][0] is None else torch.int8
            caches.append(Cache(cases, [blocks, size, heads, tokens.shape[3]], stored, LAYOUTS[mode]))
            caches[-1].expect(slots, scaled(tokens.transpose(1, 2), *tables[-1]))
        scales, offsets = zip(*tables, strict=True)
        outputs, gives = [cases.tensor(each.shape, dtype) for each in (first, second)], cases.random() < 0.7
        arguments = (kv, gamma, cos, sin, cases.laid_out(index), *(each.argument for each in caches), *scales, *offsets)
        if has_values:
            npu.KvRmsNormRopeCacheV2(*arguments, values, 1e-3, mode, gives, *outputs)
        else:
            npu.KvRmsNormRopeCache(*arguments, 1e-3, mode, gives, *outputs)
        for cache, got, wanted in zip(caches, outputs, (first, second), strict=True):
            cache.check()
            if gives:
                assert_close(got, wanted, 1, 0.02)


def test_qkv_rms_norm_rope_cache(npu, cases):
    for _ in range(8):
        dtype, batch, length, width = cases.choice(SHORT_FLOATS), cases.randint(1, 3), cases.choice([1, 20]), 64
        tokens, counts = batch * length, [4, 2, 2]
        qkv, gammas = cases.tensor([tokens, 8 * width], dtype), cases.tensor([2, width], dtype)
        cos, sin = cases.tensor([2, cases.choice([batch, tokens]), width], dtype)
        heads = list(qkv.reshape(batch, length, 8, width).split(counts, 2))
        for i, gamma in enumerate(gammas):
            angles = (each.reshape(batch, -1, 1, width) for each in (cos, sin))
            heads[i] = rotated(normalised(heads[i], gamma, 1e-4), *angles, 0)
        slots, tables = distinct(cases, [tokens], 80), [quantisation(cases, [2, width]) for _ in range(2)]
        caches = [
            Cache(cases, [5, 16, 2, width], dtype if each is None else torch.int8, "pieces") for each, _ in tables
        ]
        for cache, new, (scales, offsets) in zip(caches, heads[1:], tables, strict=True):
            cache.expect(slots, scaled(new.double(), scales, offsets))
        divisors, offsets = [None if each is None else 1 / each for each, _ in tables], [each for _, each in tables]
        outputs = [cases.tensor([tokens, count * width], dtype) for count in [4, *counts]]
        operands = (qkv, *gammas, cos, sin, slots, outputs[0], *(each.argument for each in caches), *divisors, *offsets)
        npu.QkvRmsNormRopeCache(*operands, [batch, length, 8, width], counts, 1e-4, "PA_NZ", *outputs[1:])
        for got, wanted in zip(outputs, [heads[0], *heads], strict=True):
            assert_close(got, wanted.reshape(got.shape), 1, 0.02)
        for cache in caches:
            cache.check()


@pytest.mark.parametrize("mode", ["contiguous", "page"])
def test_dequant_rope_quant_kvcache(npu, cases, mode):
    for _ in range(6):
        dtype, leading, width = cases.choice(SHORT_FLOATS), cases.choice([[3], [3, 1], [3, 4]]), cases.choice([10, 64])
        x = cases.tensor([*leading, 7 * width], cases.choice([dtype, torch.int32]))
        floats, before = x.double(), [None] * 3
        if x.dtype == torch.int32:
            before = [cases.values(shape, torch.float32) / 8 for shape in (x.shape[-1:], leading, x.shape[-1:])]
            floats = floats * before[0] * before[1][..., None] + before[2]
        cos, sin = cases.tensor([2, *leading, 1, width], dtype)
        query, key, value = floats.unflatten(-1, (7, width)).split([3, 2, 2], -2)
        heads = [rotated(query, cos, sin, 0), rotated(key, cos, sin, 0), value]
        index = slots = distinct(cases, [torch.Size(leading).numel()], 27)
        if mode == "contiguous":
            index = torch.tensor([5, 0, 2])
            slots = (index + 9 * torch.arange(3))[:, None] + torch.arange(len(slots) // 3)
        caches = [Cache(cases, [3, 9, 2, width], torch.int8) for _ in range(2)]
        tables = [quantisation(cases, [2 * width], 1) for _ in range(2)]
        for cache, new, table in zip(caches, heads[1:], tables, strict=True):
            cache.expect(slots, scaled(new.flatten(-2), *table))
        scales, offsets = zip(*tables, strict=True)
        outputs, splits = [cases.tensor(each.shape, dtype) for each in heads], [3 * width, 2 * width, 2 * width]
        operands = (x, cos, sin, *(each.argument for each in caches), index.int(), *scales, *offsets, *before)
        npu.DequantRopeQuantKvcache(*operands, splits, "static", "BSND", True, mode, *outputs)
        for got, wanted in zip(outputs, heads, strict=True):
            assert_close(got, wanted, 1, 0.02)
        for cache in caches:
            cache.check()


def test_refusals(npu):
    kv, angles, scales = torch.zeros(1, 1, 2, 12).half(), torch.zeros(1, 1, 2, 4).half(), torch.ones(4)

    def call(index=(0, 1), mode="PA", scales=None, offsets=None, size=2, gamma=8):
        caches = (torch.zeros(3, size, 1, width).half() for width in (4, 8))
        operands = (kv, torch.ones(gamma).half(), angles, angles, torch.tensor(index), *caches)
        npu.KvRmsNormRopeCache(*operands, scales, None, offsets, None, 1e-5, mode, False, None, None)

    for words, given in {
        "kv has the shape": {"gamma": 7},
        "cacheMode is BSH": {"mode": "BSH"},
        "index has the shape": {"index": (0,)},
        "kCacheRef is FLOAT16": {"scales": scales},
        "is given without": {"offsets": scales},
        "must be a multiple of 16": {"mode": "PA_NZ"},
        "kCacheRef is empty": {"size": 0},
        "blocks that are empty": {"size": 0, "mode": "PA_BLK_BNSD"},
    }.items():
        with refused(words):
            call(**given)
    with refused("index holds 6", FAULT):
        call(index=(0, 6))
