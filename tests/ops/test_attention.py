"""The attention operators, against the whole matrix of scores in float64."""

import math

import pytest
import torch
from cases import FLOATS, NULL_PARAMETER, assert_close, refused
from torch.nn.functional import scaled_dot_product_attention

HALVES = [torch.float16, torch.bfloat16]
FAR = 2**31 - 1
TRIANGLE = torch.ones(2048, 2048, dtype=torch.bool).triu(1)


def in_layout(tensor, layout):
    """From [batch, heads, length, width]."""
    if layout == "BNSD":
        return tensor
    turned = tensor.permute(2, 0, 1, 3) if layout == "SBH" else tensor.transpose(1, 2)
    return turned.flatten(2) if layout.endswith("H") else turned


def scores_of(query, key, scale):
    return query.double() @ key.double().repeat_interleave(query.shape[1] // key.shape[1], 1).mT * scale


def mixed(scores, value):
    weights = scores.softmax(-1).where((scores != -math.inf).any(-1, keepdim=True), 0)
    return weights @ value.double().repeat_interleave(scores.shape[1] // value.shape[1], 1)


def out_of_band(shape, mode, before, after, queries, keys):
    """For one batch, of which so many queries and keys count."""
    row, column = torch.arange(shape[0])[:, None], torch.arange(shape[1])
    distance = column - row - (keys - queries if mode in (3, 4) else 0)
    before, after = {1: (FAR, FAR), 2: (FAR, 0), 3: (FAR, 0)}.get(mode, (before, after))
    return (distance < -before) | (distance > after) | (row >= queries) | (column >= keys)


def infer(npu, query, key, value, out, heads, layout="BNSD", form="FusedInferAttentionScoreV2", **given):
    named = dict.fromkeys(["pseShift", "attenMask", "actualSeqLengths", "actualSeqLengthsKv", "softmaxLse"])
    named |= {"query": query, "key": key, "value": value, "attentionOut": out, "inputLayout": layout}
    named |= {"numHeads": heads, "scaleValue": 1.0, "preTokens": FAR, "nextTokens": FAR} | given
    named.setdefault("softmaxLseFlag", named["softmaxLse"] is not None)
    parameters = npu.operators[form].parameters
    assert named.keys() <= {each.name for each in parameters}
    npu.run(form, *(named.get(each.name, 0 if each.kind == "int64_t" else None) for each in parameters))


class Problem:
    """Random operands as [batch, heads, length, width], with a sparse mode and its mask."""

    def __init__(self, cases, dtype, queries, least_width=0):
        self.batches, self.key_heads, group = (
            cases.choice([1, 1, 2, 3]),
            cases.choice([1, 2] + [6, 8] * (queries < 6)),
            cases.choice([1, 2, 3, 7]),
        )
        self.heads, self.queries = self.key_heads * group, queries
        self.keys = cases.choice([0, 1, 5, 16, 63, 64, 65, 130, 257] + [1100, 1700] * (queries < 50))
        widths = [least_width, 1, 7, 16, 33, 64, 80, 128, 150]
        width = cases.choice(widths)
        value_width = width if cases.random() < 0.5 else cases.choice(widths)
        self.scale = cases.choice([1, 1, 3, -1]) / math.sqrt(max(width, 1))
        self.query = cases.values([self.batches, self.heads, queries, width], dtype)
        self.key, self.value = (
            cases.values([self.batches, self.key_heads, self.keys, each], dtype) for each in (width, value_width)
        )
        self.out = cases.values([self.batches, self.heads, queries, value_width], dtype)

        self.mode = cases.choice([0, 0, 0, 1, 2, 3, 4])
        self.before, self.after = (cases.choice([FAR, 2**63 - 1, 100, 20, 0, -3]) for _ in range(2))
        self.mask = TRIANGLE if self.mode > 1 else None
        if self.mode == 1 or (self.mode == 0 and cases.random() < 0.5):
            self.mask = self.pattern(cases, [cases.choice([1, self.batches]), 1])
        self.bias = None
        if cases.random() < 0.5:
            hidden = self.pattern(cases, [cases.choice([1, self.batches]), cases.choice([1, self.heads])])
            self.bias = (cases.values(hidden.shape, dtype) * cases.choice([0, 1])).masked_fill(hidden, -math.inf)

    def pattern(self, cases, leading):
        """Scattered, with whole rows and long runs of keys hidden."""
        hidden = torch.rand([*leading, self.queries, self.keys], generator=cases.generator) < cases.choice([0, 0, 0.5])
        for axis in (2, 3, 3):
            start = cases.randint(0, hidden.shape[axis])
            length = cases.randint(0, hidden.shape[axis] - start)
            hidden.narrow(axis, start, length // 4 if axis == 2 else length).fill_(True)
        return hidden

    def hide(self, scores, mode, lengths):
        if self.mask is not None and self.mask is not TRIANGLE:
            scores = scores.masked_fill(self.mask, -math.inf)
        mode = 1 if self.mask is None else mode
        bands = [out_of_band(scores.shape[2:], mode, self.before, self.after, *each) for each in lengths]
        return scores.masked_fill(torch.stack(bands)[:, None], -math.inf)


def assert_mixture(out, scores, value, layout):
    # In bfloat16 the weights may be rounded, as on the device.
    ulps, scale = {torch.float32: (32, 1), torch.float16: (1, 0.02), torch.bfloat16: (1, 1)}[out.dtype]
    assert_close(out, in_layout(mixed(scores, value), layout), ulps, scale)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("positions", [[1], [0, 2, 3, 5], [17, 40, 97, 300]], ids=["one", "few", "many"])
def test_inference(npu, cases, dtype, positions):
    for _ in range(25):
        p = Problem(cases, dtype, cases.choice(positions))
        layout = cases.choice(["BSH", "BSND", "BNSD", "BNSD_BSND"])
        lengths = [
            cases.choice([None, [cases.randint(0, most)], [cases.randint(0, most) for _ in range(p.batches + 1)]])
            for most in (p.queries, p.keys)
        ]
        queries, keys = (
            ((each or [most]) * p.batches)[: p.batches] for each, most in zip(lengths, (p.queries, p.keys), strict=True)
        )
        mode = p.mode
        if p.queries == 1:
            queries, mode, p.mask = [1] * p.batches, 1, None if p.mask is TRIANGLE else p.mask
        scores = scores_of(p.query, p.key, p.scale) + (0 if p.bias is None else p.bias)
        scores, value = p.hide(scores, mode, zip(queries, keys, strict=True)), p.value.clone()
        for batch, length in enumerate(keys):
            p.key[batch, :, length:] = p.value[batch, :, length:] = math.nan

        mask, bias = p.mask, p.bias
        if mask is not None and mask is not TRIANGLE:
            mask = torch.nn.functional.pad(mask, (0, cases.choice([0, 9]))).to(cases.choice([torch.bool, torch.int8]))
            mask = cases.laid_out(
                cases.choice([mask, mask[:, 0]] + [mask.flatten(0, 2)] * (1 in (len(mask), p.queries)))
            )
        if bias is not None:
            bias = cases.laid_out(torch.nn.functional.pad(bias, (0, cases.choice([0, 5]), 0, cases.choice([0, 2]))))
        size = cases.choice([1, p.batches, p.batches])
        key, values = (
            [cases.laid_out(in_layout(part, layout[:4])) for part in t.split(size)] for t in (p.key, p.value)
        )
        out = cases.laid_out(in_layout(p.out, layout[-4:]))
        lse = cases.choice([None, cases.tensor([p.batches, p.heads, p.queries, 1], torch.float32)])
        infer(
            npu,
            *(cases.laid_out(in_layout(p.query, layout[:4])), key, values, out, p.heads, layout),
            pseShift=bias,
            attenMask=mask,
            actualSeqLengths=lengths[0],
            actualSeqLengthsKv=lengths[1],
            scaleValue=p.scale,
            preTokens=p.before,
            nextTokens=p.after,
            sparseMode=p.mode,
            numKeyValueHeads=p.key_heads % p.heads,
            softmaxLse=lse,
        )
        assert_mixture(out, scores, value, layout[-4:])
        if lse is not None:
            assert_close(lse, scores.logsumexp(-1, keepdim=True), 16, 1)


@pytest.mark.parametrize("dtype", FLOATS)
def test_training(npu, cases, dtype):
    for _ in range(30):
        p = Problem(cases, dtype, cases.choice([1, 1, 2, 4, 17, 70, 200]), least_width=1)
        layout, scale = cases.choice(["BSH", "SBH", "BSND", "BNSD"]), abs(p.scale)
        bias = None if p.bias is None else cases.choice([p.bias, p.bias[:, :, :1]])
        scores = scores_of(p.query, p.key, scale) + (0 if bias is None else bias.double() * scale)
        scores = p.hide(scores, p.mode, [(p.queries, p.keys)])
        query, key, value, out = (cases.laid_out(in_layout(each, layout)) for each in (p.query, p.key, p.value, p.out))
        peak, total = (cases.tensor([p.batches, p.heads, p.queries, 8], torch.float32) for _ in range(2))
        options = (scale, 1.0, p.before, p.after, p.heads, layout, 0, p.mode)
        npu.FlashAttentionScore(query, key, value, bias, None, None, p.mask, None, *options, peak, total, None, out)
        assert_mixture(out, scores, p.value, layout)
        highest = torch.nn.functional.pad(scores, (0, 1), value=-math.inf).amax(-1, keepdim=True)
        assert_close(peak, highest.expand(peak.shape), 16, 1)
        assert_close(total, (scores - highest).exp().nansum(-1, keepdim=True).expand(total.shape), 128)


@pytest.mark.parametrize(
    ("queries", "keys", "width", "value_width"), [(300, 300, 64, 64), (130, 1500, 128, 128), (3, 70, 20, 100)]
)
def test_floats_in_aligned_rows_keep_their_precision(npu, cases, queries, keys, width, value_width):
    """A GPU's tensor cores take these in pieces, and round towards zero, which values of one sign would show."""
    query, key = (cases.values([1, 2, length, width], torch.float32) for length in (queries, keys))
    value, out = (cases.values([1, 2, length, value_width], torch.float32) + 4 for length in (keys, queries))
    value[0, 1, 9, 5] = math.inf
    peak, total = (torch.empty(1, 2, queries, 8) for _ in range(2))
    options = (width**-0.5, 1.0, FAR, FAR, 2, "BNSD", 0, 0)
    npu.FlashAttentionScore(query, key, value, None, None, None, None, None, *options, peak, total, None, out)
    scores = scores_of(query, key, width**-0.5)
    assert_close(out, mixed(scores, value), 16)
    assert_close(peak, scores.amax(-1, keepdim=True).expand(peak.shape), 16, 1)


@pytest.mark.parametrize("queries", [1, 90])
def test_a_padded_cache_as_llama_cpp_gives_it(npu, cases, queries):
    used = 150
    query, key, value = (cases.values([1, *each, 64], torch.float16) for each in ([8, queries], [2, 2048], [2, 2048]))
    hidden = out_of_band((queries, 2048), 3, 0, 0, queries, used)
    bias = torch.zeros(queries, 2048, dtype=torch.float16).masked_fill(hidden, -math.inf).expand(1, 8, -1, -1)
    scores, values = scores_of(query, key, 0.125) + bias, value.clone()
    # Tiles that are wholly hidden are skipped, so what they hold does not matter.
    key[:, :, used:] = value[:, :, 256:] = math.nan
    query, key, value = (in_layout(each, "BSND").contiguous() for each in (query, key, value))
    out = torch.empty_like(query)
    infer(npu, query, [key], [value], out, 8, "BSND", pseShift=bias, scaleValue=0.125, numKeyValueHeads=2)
    assert_mixture(out, scores, values, "BSND")


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("queries", [6, 40])
@pytest.mark.parametrize("keys", [100, 1200])
def test_extreme_scores_stay_in_their_rows(npu, cases, dtype, queries, keys):
    query, key, value = (cases.values([1, 1, length, 16], dtype) for length in (queries, keys, keys))
    bias = torch.zeros(1, 1, queries, keys, dtype=dtype)
    query[0, 0, 0, 3] = bias[0, 0, 1, 70] = math.nan
    bias[0, 0, 2, 5], bias[0, 0, 3, keys - 1], bias[0, 0, 4, 1:] = math.inf, 60000, -60000
    out = torch.empty_like(query)
    infer(npu, query, [key], [value], out, 1, pseShift=bias)
    assert_mixture(out, scores_of(query, key, 1) + bias, value, "BNSD")


@pytest.mark.parametrize(
    ("heads", "queries", "keys", "width", "value_width"),
    [(4, 1, 9000, 128, 128), (8, 1, 700, 256, 256), (2, 70, 300, 192, 136), (3, 9, 200, 320, 288)],
)
def test_long_and_wide_caches(npu, cases, heads, queries, keys, width, value_width):
    for dtype in HALVES:
        query, key = cases.values([1, heads, queries, width], dtype), cases.values([1, 1, keys, width], dtype)
        value, out = (cases.values([1, *each, value_width], dtype) for each in ([1, keys], [heads, queries]))
        infer(npu, query, [key], [value], out, heads, scaleValue=width**-0.5, numKeyValueHeads=1)
        assert_mixture(out, scores_of(query, key, width**-0.5), value, "BNSD")


class Prefill:
    """Large enough for a GPU's library, which rounds the weights in either dtype, as the device does."""

    def __init__(self, cases, dtype):
        self.width = cases.choice([64, 128])
        self.heads, self.queries, self.keys, self.scale = 1024 // self.width, 261, 523, self.width**-0.5
        self.query, self.out = (cases.values([2, self.heads, self.queries, self.width], dtype) for _ in range(2))
        self.key, self.value = (cases.values([2, 2, self.keys, self.width], dtype) for _ in range(2))
        self.scores = scores_of(self.query, self.key, self.scale)
        self.hidden = torch.rand([2, 1, self.queries, self.keys], generator=cases.generator) < 0.3
        self.hidden[0, :, 70:75] = self.hidden[1, :, :, 400:] = True
        self.bias = cases.values(self.hidden.shape, dtype).masked_fill(self.hidden, -math.inf)

    def hide_band(self, mode, before, after, lengths=None):
        shape = self.queries, self.keys
        bands = [out_of_band(shape, mode, before, after, *each) for each in lengths or [shape]]
        self.scores.masked_fill_(torch.stack(bands)[:, None], -math.inf)


@pytest.mark.parametrize(
    ("mode", "before", "after", "extra"),
    [
        (0, FAR, FAR, None),
        (0, FAR, FAR, "bias"),
        (0, FAR, FAR, "lengths"),
        (1, FAR, FAR, "mask"),
        (2, FAR, 0, None),
        (3, FAR, 0, "bias"),
        (3, FAR, 0, "lengths"),
        (4, 100, 7, None),
    ],
)
def test_large_prefill(npu, cases, mode, before, after, extra):
    p = Prefill(cases, cases.choice(HALVES))
    value, lengths = p.value.clone(), None
    given = {"sparseMode": mode, "preTokens": before, "nextTokens": after, "attenMask": TRIANGLE if mode else None}
    if extra == "lengths":
        lengths = [(p.queries, 200), (100, 470)]
        given["actualSeqLengths"], given["actualSeqLengthsKv"] = zip(*lengths, strict=True)
        p.key[1, :, 470:] = p.value[0, :, 200:, 9] = math.nan
    elif extra:
        given |= {"pseShift": p.bias} if extra == "bias" else {"attenMask": p.hidden}
        p.scores = p.scores + p.bias if extra == "bias" else p.scores.masked_fill(p.hidden, -math.inf)
        p.key[1, 0, 400:] = math.nan
    p.hide_band(mode, before, after, lengths)
    layout = cases.choice(["BSND", "BNSD"])
    query, key, values, out = (in_layout(each, layout).contiguous() for each in (p.query, p.key, p.value, p.out))
    again, lse = out.clone(), cases.values([2, p.heads, p.queries, 1], torch.float32)
    for each in (out, again):
        infer(
            npu,
            query,
            [key],
            [values],
            each,
            p.heads,
            layout,
            scaleValue=p.scale,
            numKeyValueHeads=2,
            softmaxLse=lse,
            **given,
        )
    assert_close(out, in_layout(mixed(p.scores, value), layout), 1, 1)
    assert_close(lse, p.scores.logsumexp(-1, keepdim=True), 16, 1)
    assert torch.equal(out, again)


@pytest.mark.parametrize("has_bias", [False, True])
def test_large_training(npu, cases, has_bias):
    p = Prefill(cases, cases.choice(HALVES))
    if has_bias:
        p.scores += p.bias.double() * p.scale
    p.hide_band(2, FAR, 0)
    peak, total = (cases.values([2, p.heads, p.queries, 8], torch.float32) for _ in range(2))
    bias, options = p.bias if has_bias else None, (p.scale, 1.0, FAR, 0, p.heads, "BNSD", 0, 2)
    npu.FlashAttentionScore(
        p.query, p.key, p.value, bias, None, None, TRIANGLE, None, *options, peak, total, None, p.out
    )
    assert_close(p.out, mixed(p.scores, p.value), 1, 1)
    highest = p.scores.amax(-1, keepdim=True)
    assert_close(peak, highest.expand(peak.shape), 16, 1)
    assert_close(total, (p.scores - highest).exp().nansum(-1, keepdim=True).expand(total.shape), 128)


def test_large_prefills_of_growing_length(npu, cases):
    """A kernel that was compiled for one length must not serve another."""
    for length in (520, 1400, 700):
        query, out = (cases.values([1, 8, length, 128], torch.bfloat16) for _ in range(2))
        key, value = (cases.values([1, 2, length, 128], torch.bfloat16) for _ in range(2))
        infer(npu, query, [key], [value], out, 8, scaleValue=0.1, numKeyValueHeads=2, sparseMode=2, attenMask=TRIANGLE)
        wide = (each.float() for each in (query, key, value))
        assert_close(out, scaled_dot_product_attention(*wide, is_causal=True, scale=0.1, enable_gqa=True), 1, 1)


def test_inference_refuses(npu):
    x = torch.zeros(2, 4, 3, 16, dtype=torch.float16)

    def call(query=x, key=(x,), value=(x,), out=None, heads=4, **given):
        infer(npu, query, key, value, x.clone() if out is None else out, heads, **given)

    with refused("softmaxLse is null", NULL_PARAMETER):
        call(softmaxLseFlag=True)
    for words, given in {
        "query is FLOAT;": {"query": x.float()},
        "value is BFLOAT16": {"value": [x.bfloat16()]},
        "null tensor": {"key": [None]},
        "hold 2 and 1 tensors": {"key": [x, x]},
        "inputLayout is SBH": {"layout": "SBH"},
        "not in the layout BSH": {"layout": "BSH"},
        "not one of 2 heads": {"heads": 2},
        "4 heads and 3 key heads": {"numKeyValueHeads": 3},
        "key is .* it must be": {"key": [x[..., :8]]},
        "value is .* it must be": {"value": [x[:, :, :2]]},
        "attentionOut is .* it must be": {"out": x[:1].clone()},
        "pseShift covers 2 queries": {"pseShift": x[:, :, :2]},
        "pseShift .* does not broadcast": {"pseShift": x[:, :2]},
        "sparseMode is 5": {"sparseMode": 5},
        "needs attenMask": {"sparseMode": 3},
        "attenMask has the shape": {"sparseMode": 2, "attenMask": TRIANGLE[:3, :3]},
        "actualSeqLengthsKv holds 4": {"actualSeqLengthsKv": [1, 4]},
        "actualSeqLengths holds -1": {"actualSeqLengths": [-1]},
        "softmaxLse has the shape": {"softmaxLse": torch.zeros(2, 4, 3)},
    }.items():
        with refused(words):
            call(**given)


@pytest.mark.parametrize(
    "form",
    [f"PromptFlashAttention{version}" for version in ("", "V2", "V3")]
    + [f"IncreFlashAttention{version}" for version in ("", "V2", "V3", "V4")]
    + [f"FusedInferAttentionScore{version}" for version in ("", "V3")],
)
def test_each_form_passes_its_arguments_on(npu, cases, form):
    is_prompt, queries = form.startswith("Prompt"), 1 if form.startswith("Incre") else 9
    query, key, value = (cases.tensor([2, *each, 16], torch.float16) for each in ([4, queries], [2, 9], [2, 9]))
    bias, mask = cases.tensor([2, 4, queries, 9], torch.float16), cases.values([2, 1, queries, 9], torch.bool)
    names = {each.name for each in npu.operators[form].parameters}
    before, after = (4, 2) if "preTokens" in names else (FAR, FAR)
    lengths = (1, 7) if queries == 1 else (8, 7 if "actualSeqLengthsKv" in names else 9)
    scores = (scores_of(query, key, 0.3) + bias).masked_fill(mask, -math.inf)
    scores.masked_fill_(out_of_band((queries, 9), 0, before, after, *lengths), -math.inf)
    named = {"query": query, "key": key if is_prompt else [key], "value": value if is_prompt else [value]}
    named |= {"pseShift": bias, "attenMask": mask, "preTokens": before, "nextTokens": after, "inputLayout": "BNSD"}
    named |= {"actualSeqLengths": [lengths[queries == 1]], "actualSeqLengthsKv": [7], "softmaxLseFlag": False}
    named |= {"numHeads": 4, "numKeyValueHeads": 2, "scaleValue": 0.3, "attentionOut": torch.empty_like(query)}
    parameters = npu.operators[form].parameters
    npu.run(form, *(named.get(each.name, 0 if each.kind == "int64_t" else None) for each in parameters))
    assert_mixture(named["attentionOut"], scores, value, "BNSD")
