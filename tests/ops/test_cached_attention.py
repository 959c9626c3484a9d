"""Inference over packed, paged and quantised caches, against the whole matrix of scores in float64."""

import ctypes
import itertools
import math

import pytest
import torch
from cases import FAULT, FLOATS, NOT_IMPLEMENTED, assert_close, refused
from client import INT4, Call, Described, Handle
from test_attention import FAR, HALVES, TRIANGLE, infer, mixed, out_of_band, scores_of
from torch.nn.functional import pad

PADDED = ["BSH", "BSND", "BNSD", "BNSD_BSND", "BSH_BNSD", "BSND_BNSD", "BSH_NBSD", "BSND_NBSD", "BNSD_NBSD"]
PACKED = ["TND", "TND", "NTD", "TND_NTD", "NTD_TND"]
NEWEST = "FusedInferAttentionScoreV5"
PER_CHANNEL, PER_TOKEN, PER_HEAD, PER_TOKEN_AND_HEAD, PER_SLOT, PER_SLOT_AND_HEAD = range(6)


def arranged(tensor, layout, lengths):
    """From [batch, heads, length, width]."""
    if layout in ("TND", "NTD"):
        joined = torch.cat([each[:, :length] for each, length in zip(tensor, lengths, strict=True)], 1)
        return joined if layout == "NTD" else joined.transpose(0, 1)
    if layout == "NSD":
        return tensor[0]
    turned = tensor.permute(["BNSD".index(axis) for axis in layout.replace("H", "ND")])
    return turned.flatten(2) if layout == "BSH" else turned


def in_nibbles(tensor, in_words):
    pairs = (tensor[..., ::2] & 15 | tensor[..., 1::2] << 4).flatten().clone().view(*tensor.shape[:-1], -1)
    if in_words:
        return pairs.view(torch.int32)
    strides = torch.empty(tensor.shape).stride()
    return Described(pairs, dtype=INT4, shape=tensor.shape, strides=strides, storage_shape=[tensor.numel()])


class Batch:
    """Operands are [batch, heads, length, width] until the call. Each method adds a feature to it and to the answer."""

    def __init__(self, cases, layouts, widths=(7, 16, 32, 64, 80, 128), queries=(1, 1, 1, 2, 3, 5, 19, 70), batches=3):
        self.prefix = 0
        self.cases, self.dtype, self.layout = cases, cases.choice(HALVES), cases.choice(layouts)
        self.is_packed = self.layout in PACKED
        self.batches = 1 if self.layout == "NSD" else cases.randint(1, batches)
        self.queries = cases.choice(queries)
        self.key_heads = cases.choice([1, 2] + [4] * (self.queries < 4))
        self.heads = self.key_heads * cases.choice([1, 2, 3] + [4, 7, 16] * (self.queries < 4))
        self.keys = cases.choice([1, 17, 64, 130, 200, 257] + [1100] * (self.queries < 4))
        self.width, self.value_width = cases.choice(widths), cases.choice(widths)
        self.is_decoding = self.queries == 1 and not self.is_packed
        self.query_lengths = [1] * self.batches if self.is_decoding else self.lengths(self.queries)
        self.key_lengths = self.lengths(self.keys)

        self.query = cases.values([self.batches, self.heads, self.queries, self.width], self.dtype)
        self.key, self.value = (self.rows(width, self.dtype) for width in (self.width, self.value_width))
        self.given = {"scaleValue": self.width**-0.5, "numKeyValueHeads": self.key_heads}
        self.scores = self.meant = self.table = self.sinks = None
        self.ropes, self.penalty, self.slack = {}, 0, 1 if self.dtype == torch.bfloat16 else 0.02
        self.is_shared = self.is_int4 = False
        self.in_words = cases.random() < 0.5

    def lengths(self, most):
        return [self.cases.choice([most, self.cases.randint(0, most)]) for _ in range(self.batches)]

    def rows(self, width, dtype):
        rows = self.cases.values([self.batches, self.key_heads, self.keys, width], dtype)
        rows[1:, :, : self.prefix] = rows[:1, :, : self.prefix]
        return rows

    def add_masks(self, modes=(0, 0, 1, 2, 3, 3, 4)):
        cases, keys = self.cases, self.keys
        mode = cases.choice([0] if self.is_decoding and not self.ropes else modes)
        before, after = (cases.choice([FAR, 2**63 - 1, 100, 20, 0, -3]) for _ in range(2))
        mask = TRIANGLE if mode > 1 else None
        if mode == 1 or (mode == 0 and cases.random() < 0.5):
            mask = cases.tensor([cases.choice([1, self.batches]), 1, self.queries, keys], torch.bool)
            self.penalty = torch.zeros(mask.shape).masked_fill(mask, -math.inf)
        if cases.random() < 0.3:
            self.given["pseShift"] = cases.tensor([1, self.heads, self.queries, keys], self.dtype)
            self.penalty = self.penalty + self.given["pseShift"]
        self.given |= {"sparseMode": mode, "preTokens": before, "nextTokens": after, "attenMask": mask}
        mode = 1 if mask is None or (self.is_decoding and mode == 0) else mode
        pairs = zip(self.query_lengths, self.key_lengths, strict=True)
        hidden = torch.stack([out_of_band((self.queries, keys), mode, before, after, *each) for each in pairs])
        self.penalty = self.penalty + torch.zeros(hidden.shape).masked_fill(hidden, -math.inf)[:, None]

    def add_sinks(self):
        self.sinks = self.given["learnableSink"] = self.cases.tensor([self.heads], self.dtype)

    def add_ropes(self):
        width = self.cases.choice([16, 32, 64])
        query = self.cases.values([*self.query.shape[:3], width], self.dtype)
        self.ropes = {"queryRope": query, "keyRope": self.rows(width, self.dtype)}
        if self.cases.random() < 0.6:
            self.is_shared, self.value, self.value_width = True, self.key, self.width

    def add_pages(self):
        self.page = self.cases.choice([16, 48, 64, 128, 256] + [1, 5] * (self.keys < 200))
        columns = -(-self.keys // self.page)
        self.order = torch.randperm(self.batches * columns, generator=self.cases.generator)
        self.table = self.order.view(self.batches, columns).int()
        for row, length in zip(self.table, self.key_lengths, strict=True):
            row[-(-length // self.page) :] = -1
        fits_strips = self.width % 32 == self.value_width % 32 == 0
        self.page_layout = self.cases.choice(["BSH", "BSH", "BNSD"] + ["NZ"] * fits_strips)
        self.given |= {"blockTable": self.cases.laid_out(self.table), "blockSize": self.page}

    def in_pages(self, tensor):
        pages = pad(tensor, (0, 0, 0, -self.keys % self.page)).unflatten(2, (-1, self.page))
        return pages.transpose(1, 2).flatten(0, 1)[self.order.argsort()]

    def factors(self, mode, width):
        """What a cache's integers stand for, and its arguments. No product needs rounding."""
        heads = self.key_heads if mode in (PER_CHANNEL, PER_HEAD, PER_TOKEN_AND_HEAD, PER_SLOT_AND_HEAD) else 1
        shape = {PER_CHANNEL: [1, heads, 1, width], PER_HEAD: [1, heads, 1, 1]}.get(
            mode, [self.batches, heads, self.keys, 1]
        )
        scale = 2.0 ** (self.cases.values(shape, torch.int8) % 3 - (4 if self.is_int4 else 8))
        offset = (self.cases.values(shape, torch.int8) % 7 - 3).float()
        given = [self.in_pages(each) if mode >= PER_SLOT else each for each in (scale, offset)]
        dtype = self.dtype if mode in (PER_CHANNEL, PER_HEAD) else torch.float32
        return scale, offset, *(self.cases.laid_out(each.squeeze(-1).to(dtype)) for each in given)

    def quantize(self):
        cases = self.cases
        self.is_int4 = cases.random() < 0.3 and not (self.table is not None and self.page_layout == "NZ")
        self.key, self.value = (
            self.rows(width, torch.int8) >> (4 if self.is_int4 else 0) for width in (self.width, self.value_width)
        )
        self.meant, self.is_shared, self.slack = [self.key, self.value], False, 1
        modes = [PER_CHANNEL, PER_HEAD] + [PER_SLOT, PER_SLOT_AND_HEAD] * (self.table is not None)
        modes += [PER_TOKEN, PER_TOKEN_AND_HEAD] * (self.table is not None or not self.is_packed)
        key_mode = cases.choice(modes)
        modes = key_mode, cases.choice([key_mode, cases.choice(modes)])
        has_offsets, given = cases.random() < 0.5, []
        for side, mode in enumerate(modes):
            scale, offset, *arguments = self.factors(mode, self.meant[side].shape[3])
            self.meant[side] = (self.meant[side] + offset * has_offsets) * scale
            given.append({"Scale": arguments[0], "Offset": arguments[1] if has_offsets else None, "Mode": mode})
        if modes == (PER_TOKEN, PER_TOKEN) or (modes == (PER_CHANNEL, PER_CHANNEL) and self.width == self.value_width):
            self.given["antiquantMode"] = key_mode
            for name in ["Scale", "Offset"][: 1 + has_offsets]:
                self.given[f"antiquant{name}"] = torch.stack([each[name] for each in given])
        else:
            for side, each in zip(["key", "value"], given, strict=True):
                self.given |= {f"{side}Antiquant{name}": argument for name, argument in each.items()}

    def stored(self, tensor):
        if tensor.is_floating_point():
            tensor = tensor.clone()
            for rows, length in zip(tensor, self.key_lengths, strict=True):
                rows[:, length:] = math.nan
        if self.table is None:
            tensor = arranged(tensor, self.layout.split("_")[0], self.key_lengths)
        elif self.page_layout == "NZ":
            tensor = self.in_pages(tensor).unflatten(3, (-1, 32 // tensor.element_size())).transpose(2, 3)
        else:
            tensor = arranged(self.in_pages(tensor), self.page_layout, None)
        return self.laid_out(tensor)

    def laid_out(self, cache):
        if self.is_int4 and cache.dtype == torch.int8 and cache.numel() != 0:
            return in_nibbles(cache, self.in_words)
        return self.cases.laid_out(cache)

    def answer(self):
        query, (key, value) = self.query, self.meant or (self.key, self.value)
        if self.ropes:
            pairs = zip((query, key), self.ropes.values(), strict=True)
            query, key = (torch.cat([plain.double(), rope.double()], 3) for plain, rope in pairs)
        scores = scores_of(query, key, self.given["scaleValue"]) + self.penalty
        if self.sinks is not None:
            scores = torch.cat([scores, self.sinks[:, None, None].expand(*scores.shape[:3], 1)], 3)
            value = pad(value, (0, 0, 0, 1))
        result, lse = mixed(scores, value), scores.logsumexp(-1, keepdim=True)
        for batch, length in enumerate(self.query_lengths):
            lse[batch, :, length:] = -math.inf
        lse_layout = "TND" if self.is_packed else "BNSD"
        return arranged(result, self.layout.split("_")[-1], self.query_lengths), arranged(
            lse, lse_layout, self.query_lengths
        )

    def of_queries(self, tensor):
        return self.cases.laid_out(arranged(tensor, self.layout.split("_")[0], self.query_lengths))

    def run(self, npu, out, **given):
        key = self.stored(self.key)
        totals = [list(itertools.accumulate(each)) for each in (self.query_lengths, self.key_lengths)]
        named = {"query": self.of_queries(self.query), "key": [key], "out": out, "heads": self.heads}
        named["value"] = [key if self.is_shared else self.stored(self.value)]
        named["actualSeqLengths"] = totals[0] if self.is_packed else self.query_lengths
        named["actualSeqLengthsKv"] = totals[1] if self.is_packed and self.table is None else self.key_lengths
        if self.ropes:
            named["queryRope"] = self.of_queries(self.ropes["queryRope"])
            named["keyRope"] = self.stored(self.ropes["keyRope"])
        form = self.cases.choice(["FusedInferAttentionScoreV4", NEWEST])
        infer(npu, layout=self.layout, form=form, **named | self.given | given)

    def check(self, npu, answer=None, **given):
        result, lse = answer or self.answer()
        out = self.cases.tensor(result.shape, self.dtype)
        got_lse = self.cases.choice([None, self.cases.tensor(lse.shape, torch.float32)])
        self.run(npu, out, softmaxLse=got_lse, **given)
        assert_close(out, result, 1, self.slack)
        if got_lse is not None:
            assert_close(got_lse, lse, 4096 if self.meant else 16, 1)


@pytest.mark.parametrize("is_paged", [False, True], ids=["whole", "paged"])
@pytest.mark.parametrize("layouts", [[*PADDED, "NSD"], PACKED], ids=["padded", "packed"])
def test_caches_of_floats(npu, cases, layouts, is_paged):
    for _ in range(30):
        batch = Batch(cases, layouts)
        for add, chance in (batch.add_ropes, 0.3), (batch.add_sinks, 0.3), (batch.add_pages, is_paged):
            if cases.random() < chance:
                add()
        batch.add_masks()
        batch.check(npu)


@pytest.mark.parametrize("is_paged", [False, True], ids=["whole", "paged"])
def test_quantised_caches(npu, cases, is_paged):
    for _ in range(50):
        batch = Batch(cases, PADDED + PACKED, widths=[32, 64, 128, 160, 40])
        if batch.is_packed:
            batch.key_lengths[0] = batch.keys
        for add, chance in (batch.add_ropes, 0.1), (batch.add_sinks, 0.2), (batch.add_pages, is_paged):
            if cases.random() < chance:
                add()
        batch.quantize()
        batch.add_masks()
        batch.check(npu)


@pytest.mark.parametrize("heads", [8, 16, 40])
def test_latent_attention_at_its_real_width(npu, cases, heads):
    batch = Batch(cases, ["BNSD_NBSD", "TND_NTD"], widths=[512], queries=[1], batches=1)
    batch.heads, batch.key_heads, batch.keys, batch.key_lengths = heads, 1, 1100, [1037]
    batch.query, batch.key = cases.values([1, heads, 1, 512], batch.dtype), batch.rows(512, batch.dtype)
    batch.given["numKeyValueHeads"] = 1
    batch.add_ropes()
    batch.value, batch.is_shared = batch.key, True
    batch.add_pages()
    batch.add_masks(modes=[3])
    batch.check(npu)


def test_a_list_of_quantised_caches(npu, cases):
    for _ in range(6):
        batch = Batch(cases, ["BNSD"], widths=[32, 64])
        batch.quantize()
        batch.add_masks()
        keys, values = ([batch.laid_out(each) for each in whole.split(1)] for whole in (batch.key, batch.value))
        batch.check(npu, key=keys, value=values)


def test_shared_prefix(npu, cases):
    for _ in range(25):
        batch = Batch(cases, PADDED, widths=[32, 64, 40])
        length, spare, own_lengths = cases.choice([0, 1, 30, 150]), cases.choice([0, 3]), batch.key_lengths
        batch.prefix, batch.keys = length, length + batch.keys
        batch.key_lengths = [length + each for each in own_lengths]
        batch.key, batch.value = batch.rows(batch.width, batch.dtype), batch.rows(batch.value_width, batch.dtype)
        if length and cases.random() < 0.4:
            batch.quantize()
        batch.add_masks()
        answer, layout = batch.answer(), batch.layout.split("_")[0]
        for name, whole in ("key", batch.key), ("value", batch.value):
            prefix = pad(whole[:1, :, :length], (0, 0, 0, spare))
            batch.given[f"{name}SharedPrefix"] = batch.laid_out(arranged(prefix, layout, None))
        batch.key, batch.value, batch.key_lengths = batch.key[:, :, length:], batch.value[:, :, length:], own_lengths
        batch.check(npu, answer, actualSharedPrefixLen=[length] if spare else None)


def moved(tensor, axis, distances):
    return torch.stack([each.roll(distance, axis) for each, distance in zip(tensor, distances, strict=True)])


def test_padding_on_the_left(npu, cases):
    for _ in range(25):
        batch = Batch(cases, ["BNSD"])
        batch.add_masks(modes=[1, 2, 3, 4])
        result, lse = batch.answer()
        key, value = batch.key, batch.value
        for side, name in enumerate(["queryPaddingSize", "kvPaddingSize"]):
            if cases.random() < 0.2:
                continue
            room, lengths = [(batch.queries, batch.query_lengths), (batch.keys, batch.key_lengths)][side]
            padding = cases.randint(-2, room - max(lengths))
            batch.given[name] = torch.tensor([padding])
            starts = [room - max(padding, 0) - length for length in lengths]
            if side == 0:
                batch.query, result, lse = (moved(each, 1, starts) for each in (batch.query, result, lse))
            else:
                key, value = moved(key, 1, starts), moved(value, 1, starts)
            for scores in ("pseShift", "attenMask"):
                if (tensor := batch.given.get(scores)) is not None and tensor is not TRIANGLE:
                    batch.given[scores] = moved(tensor.expand(batch.batches, -1, -1, -1), 1 + side, starts)
        batch.check(npu, (result, lse), key=[key], value=[value])


def test_padding_that_leaves_too_little_room(npu):
    x = torch.ones(1, 1, 4, 16, dtype=torch.float16)
    given = {"actualSeqLengthsKv": [3], "kvPaddingSize": torch.tensor([2])}
    out = x[:, :, :1].clone()
    infer(npu, x[:, :, :1], [x], [x], out, 1, **given)
    assert not out.any()
    with refused("the padding puts the keys of batch 0 at -1", FAULT):
        infer(npu, x, [x], [x], x.clone(), 1, **given)
    with refused("the padding puts the queries of batch 0 at -", FAULT):
        infer(npu, x, [x], [x], x.clone(), 1, actualSeqLengths=[4], queryPaddingSize=torch.tensor([2**63 - 1]))


def test_a_tree_of_drafted_tokens(npu, cases):
    for _ in range(15):
        batch = Batch(cases, ["BSND", "BNSD_NBSD", "TND", "TND_NTD"], queries=[1, 2, 5, 16])
        batch.keys += batch.queries
        batch.key_lengths = [sum(each) for each in zip(batch.key_lengths, batch.query_lengths, strict=True)]
        batch.key, batch.value = batch.rows(batch.width, batch.dtype), batch.rows(batch.value_width, batch.dtype)
        batch.add_ropes()
        if cases.random() < 0.7:
            batch.add_pages()
        mask = cases.values([batch.batches, batch.queries, batch.queries], torch.bool)
        squares = [each[:side, :side] for each, side in zip(mask, batch.query_lengths, strict=True)]
        batch.penalty = torch.full([batch.batches, 1, batch.queries, batch.keys], -math.inf)
        for penalty, square, keys in zip(batch.penalty, squares, batch.key_lengths, strict=True):
            penalty[0, : len(square), :keys].zero_()[:, keys - len(square) :].masked_fill_(square, -math.inf)
        flat = torch.cat([each.flatten() for each in squares])
        batch.check(npu, sparseMode=9, attenMask=cases.laid_out(flat if batch.is_packed else mask))


def assert_quantised(out, exact):
    assert (out - exact.clamp(-128, 127)).abs().le(0.7).all()


def test_quantised_output(npu, cases):
    for _ in range(12):
        batch = Batch(cases, PADDED + PACKED)
        batch.add_masks()
        shape = cases.choice([[1, 1, 1, 1], [1, batch.heads, 1, batch.value_width]])
        scale, offset = ((cases.values(shape, torch.float32) * 4).to(batch.dtype).float() for _ in range(2))
        offset, dtype = cases.choice([offset * 16, None]), cases.choice([torch.float32, batch.dtype])
        result, whole = batch.answer()[0], [batch.batches, batch.heads, batch.queries, batch.value_width]
        factor, shift = (
            0 if each is None else arranged(each.expand(whole), batch.layout.split("_")[-1], batch.query_lengths)
            for each in (scale, offset)
        )
        out = cases.tensor(result.shape, torch.int8)
        batch.run(npu, out, quantScale2=scale.to(dtype), quantOffset2=None if offset is None else offset.to(dtype))
        assert_quantised(out, result * factor + shift)


@pytest.mark.parametrize("queries", [1, 40])
def test_integer_queries_with_the_cube_units_scales(npu, cases, queries):
    query, key, value = (cases.tensor([2, *each, 64], torch.int8) for each in ([4, queries], [2, 90], [2, 90]))
    first, weights, second = torch.tensor([3e-4]), torch.tensor([127.0]), torch.tensor([1e-4])
    result = mixed(scores_of(query, key, 0.125 * first.item()), value) * weights.item() * second.item()
    given = {"scaleValue": 0.125, "numKeyValueHeads": 2, "quantScale1": weights, "deqScale2": second}
    out = cases.tensor(query.shape, torch.float16)
    infer(npu, query, [key], [value], out, 4, deqScale1=first, **given)
    assert_close(out, result, 1, 1)
    out, bits = cases.tensor(query.shape, torch.int8), first.view(torch.int32).long().view(torch.uint64)
    infer(npu, query, [key], [value], out, 4, deqScale1=bits, quantScale2=torch.tensor([90.0]), **given)
    assert_quantised(out, result * 90)


def test_integer_queries_with_scales_of_their_own(npu, cases):
    """The rope parts have been divided by the scales beforehand."""
    for _ in range(8):
        batch = Batch(cases, ["BSH", "BSND_NBSD", "TND"], widths=[64, 512], queries=[1, 2])
        batch.add_ropes()
        batch.add_pages()
        batch.ropes = {name: each * 32 for name, each in batch.ropes.items()}
        batch.query, batch.key = cases.values(batch.query.shape, torch.int8), batch.rows(batch.width, torch.int8)
        batch.value, batch.value_width, batch.is_shared, batch.slack = batch.key, batch.width, True, 1
        batch.add_masks(modes=[3])
        scales = cases.values([*batch.query.shape[:3], 1], torch.float32).abs() / 100
        given = {"query": batch.of_queries(batch.query), "queryRope": batch.of_queries(batch.ropes["queryRope"])}
        batch.meant = [batch.key.double(), batch.key.double() / 32]
        batch.query, batch.ropes["queryRope"] = (each * scales / 64 for each in (batch.query, batch.ropes["queryRope"]))
        given |= {"keyAntiquantScale": torch.tensor([1 / 64]), "valueAntiquantScale": torch.tensor([1 / 32])}
        batch.check(npu, dequantScaleQuery=batch.of_queries(scales), queryQuantMode=PER_TOKEN_AND_HEAD, **given)


@pytest.mark.parametrize("version", [3, 4, 5])
def test_the_largest_workspace_serves_any_lengths(npu, version):
    name = f"FusedInferAttentionScoreV{version}"
    query, cache = torch.zeros(40, 2, 16, dtype=torch.float16), torch.zeros(3, 16, 32, dtype=torch.float16)
    named = {"query": query, "key": [cache], "value": [cache], "attentionOut": query.clone(), "inputLayout": "TND"}
    named |= {"numHeads": 2, "scaleValue": 1.0, "softmaxLseFlag": False, "blockTable": torch.zeros(40, 9).int()}

    def size_from(function, lengths):
        given = named | {"actualSeqLengths": lengths, "actualSeqLengthsKv": lengths}
        values = [
            given.get(each.name, 0 if each.kind == "int64_t" else None) for each in npu.operators[name].parameters
        ]
        size, executor = ctypes.c_uint64(), Handle()
        with Call(npu) as call:
            npu.check(f"aclnn{name}{function}", *call.arguments(name, values), *map(ctypes.byref, (size, executor)))
            npu.check("aclDestroyAclOpExecutor", executor)
        return size.value

    largest = size_from("GetMaxWorkspaceSize", [40])
    assert all(size_from("GetWorkspaceSize", each) <= largest for each in ([3], [5, 40], range(1, 41)))


@pytest.mark.parametrize("queries", [1, 40])
@pytest.mark.parametrize("page", [-1, 3, 2**31 - 1])
def test_a_block_that_there_is_not(npu, queries, page):
    query, cache = torch.ones(1, 1, queries, 32, dtype=torch.float16), torch.ones(3, 64, 32, dtype=torch.float16)
    table = torch.tensor([[2, page]], dtype=torch.int32)
    with refused(f"blockTable holds {page} for batch 0, but there are 3 blocks", FAULT):
        infer(npu, query, [cache], [cache], query.clone(), 1, blockTable=table, actualSeqLengthsKv=[65])


def test_refusals(npu):
    x, cache = torch.zeros(2, 4, 3, 32, dtype=torch.float16), torch.zeros(5, 16, 128, dtype=torch.float16)
    one, table = torch.ones(1), torch.zeros(2, 2, dtype=torch.int32)
    paged = {"key": [cache], "value": [cache], "blockTable": table, "actualSeqLengthsKv": [3, 20]}
    rows = x.transpose(1, 2).flatten(0, 1)
    packed = {"query": rows, "key": [rows], "value": [rows], "out": rows.clone(), "layout": "TND"}
    packed |= {"actualSeqLengths": [2, 6], "actualSeqLengthsKv": [2, 6]}
    whole = {"key": [x.char()], "value": [x.char()], "keyAntiquantScale": one, "valueAntiquantScale": one}

    def call(**given):
        infer(npu, **{"query": x, "key": [x], "value": [x], "out": x.clone(), "heads": 4, "form": NEWEST} | given)

    for words, given in {
        "blockTable needs the lengths of the keys": paged | {"actualSeqLengthsKv": None},
        "actualSeqLengthsKv holds 33; it must be 0 to 32": paged | {"actualSeqLengthsKv": [1, 33]},
        "blockTable has 1 rows for 2 batches": paged | {"blockTable": table[:1]},
        "blockTable is INT64": paged | {"blockTable": table.long()},
        "blockSize is 128, but the blocks of key have 16 rows": paged | {"blockSize": 128},
        "value has 4 batches or blocks": paged | {"value": [cache[:4]]},
        "the heads of key are 16 wide": paged | {"key": [cache[..., :64]]},
        "in NZ it must be": paged | {"key": [cache.view(5, 4, 4, 16, 8)]},
        "attenMask covers 3 queries and 19 keys": paged | {"attenMask": TRIANGLE[:3, :19]},
        "kvPaddingSize cannot be given with blockTable": paged | {"kvPaddingSize": one.long()},
        "needs actualSeqLengths and": packed | {"actualSeqLengths": None},
        "actualSeqLengths holds 1; as a running total it must be 2 to 6": packed | {"actualSeqLengths": [2, 1]},
        "actualSeqLengthsKv holds 7": packed | {"actualSeqLengthsKv": [2, 7]},
        "too few for a square": packed | {"sparseMode": 9, "attenMask": TRIANGLE[0, :19]},
        "3 queries and only 2 keys": {"sparseMode": 9, "attenMask": x[:, 0].bool(), "actualSeqLengthsKv": [2]},
        "queryRope and keyRope must be given together": {"queryRope": x},
        "the heads of keyRope must be 32 wide": {"queryRope": x, "keyRope": x[..., :16]},
        "keySharedPrefix has 2 batches": {"keySharedPrefix": x, "valueSharedPrefix": x},
        "key is INT8": whole | {"keyAntiquantScale": None, "valueAntiquantScale": None},
        "key is FLOAT16": whole | {"key": [x], "value": [x]},
        "keyAntiquantScale has the shape .* in the mode 0": whole | {"keyAntiquantScale": torch.ones(4, 31)},
        "does not cover 3 keys": whole | {"keyAntiquantScale": torch.ones(2, 2), "keyAntiquantMode": PER_TOKEN},
        "is 4, which needs blockTable": whole | {"keyAntiquantScale": torch.ones(6), "keyAntiquantMode": PER_SLOT},
        "query is INT8, which needs either": whole | {"query": x.char()},
        "attentionOut is FLOAT16": {"quantScale2": one},
        "must hold 1 number or 128": {"quantScale2": torch.ones(32), "out": x.char()},
        "learnableSink has the shape": {"learnableSink": one},
    }.items():
        with refused(words):
            call(**given)
    for words, given in {"pseType 2": {"pseType": 2}, "MX types": whole | {"valueAntiquantMode": 6}}.items():
        with refused(words, NOT_IMPLEMENTED):
            call(**given)


@pytest.mark.parametrize("dtype", FLOATS)
def test_joining_parts_gives_the_whole(npu, cases, dtype):
    for parts in (1, 2, 4, 5, 17):
        queries, width = cases.length(), cases.choice([1, 8, 40, 128])
        logarithms = cases.values([parts, queries], torch.float32) * 5
        logarithms[cases.values(logarithms.shape, torch.bool)] = -math.inf
        results = cases.values([parts, queries, width], dtype)
        wanted = (logarithms.double().softmax(0).nan_to_num(0)[..., None] * results).sum(0)
        results[logarithms == -math.inf] = math.nan
        out, lse = cases.tensor([queries, width], dtype), cases.choice([None, cases.tensor([queries], torch.float32)])
        lists = ([cases.laid_out(each) for each in whole] for whole in (logarithms, results))
        npu.AttentionUpdate(*lists, int(lse is not None), out, lse)
        assert_close(out, wanted, 16 if dtype == torch.float32 else 1, 1)
        if lse is not None:
            assert_close(lse, logarithms.double().logsumexp(0), 8, 1)
    lse, out = torch.zeros(3), torch.zeros(3, 8, dtype=dtype)
    with refused("hold 1 and 2 tensors"):
        npu.AttentionUpdate([lse], [out, out], 0, out, None)
    with refused("lse has the shape"):
        npu.AttentionUpdate([lse[:2]], [out], 0, out, None)
