"""Attention for training on packed sequences, with prefixes, ALiBi and rotary parts, against autograd in float64."""

import itertools
import math

import pytest
import torch
from cases import FLOATS, NOT_IMPLEMENTED, assert_close, refused
from test_attention_gradient import packed

FAR = 2**31 - 1
TRIANGLE = torch.ones(2048, 2048, dtype=torch.bool).triu(1)
PREFIX_MASK = torch.cat([TRIANGLE, (torch.arange(2048) >= 1024).expand(1024, -1)])
FORWARD, BACKWARD = "FlashAttentionVarLenScore", "FlashAttentionUnpaddingScoreGrad"
# The gradients' names for the forward operators' parameters.
SYNONYMS = {
    "keyIn": "key",
    "keyInRope": "keyRope",
    "pseShift": "realShift",
    "sinkIn": "sink",
    "softmaxMax": "softmaxMaxOut",
    "softmaxSum": "softmaxSumOut",
    "attentionIn": "attentionOutOut",
    "softmaxInLayout": "softmaxOutLayout",
}


def call(npu, operator, **named):
    """By the parameters' names. Those that are not given are null, empty or 0, and spare ones are left out."""
    blanks = {"int64_t": 0, "bool": False, "Text": ""}
    parameters = npu.operators[operator].parameters
    npu.run(operator, *(named.get(p.name, named.get(SYNONYMS.get(p.name), blanks.get(p.kind))) for p in parameters))


def ends_of(lengths):
    return list(itertools.accumulate(lengths))


def weights_of(scores, sinks=None):
    """With the peaks and the totals. A row that is wholly hidden gives zeros."""
    sink = torch.tensor(-math.inf) if sinks is None else sinks.view(-1, 1, 1)
    scores = torch.cat([scores, sink.expand(*scores.shape[:-1], 1)], -1)
    peak = scores.amax(-1, keepdim=True).detach()
    weights = (scores - peak.nan_to_num(neginf=0)).exp()
    total = weights.sum(-1, keepdim=True)
    return (weights / total.clamp(min=1e-300))[..., :-1], peak[..., 0], total[..., 0].detach()


def assert_near(got, wanted, floor=1.0):
    """Beside the largest element. In bfloat16 the weights may be rounded."""
    if got.numel():
        size = float(wanted.detach().nan_to_num(0, 0, 0).abs().max())
        assert_close(got, wanted.detach(), 64 if got.dtype == torch.float32 else 3, max(size, floor))


def leaves(*tensors):
    return [None if each is None else each.double().requires_grad_() for each in tensors]


def gradient_of(leaf):
    return torch.zeros_like(leaf) if leaf.grad is None else leaf.grad


def hidden_by(named, index, lengths):
    (queries, keys), mode, mask = lengths[index], named["sparseMode"], named["attenMask"]
    row, column = torch.arange(queries)[:, None], torch.arange(keys)
    if mask is None:
        return torch.zeros(queries, keys, dtype=torch.bool)
    used = [i for i, each in enumerate(lengths) if each[0]] or [0]
    mode = {7: 4 if index == used[-1] else 3, 8: 4 if index == used[0] else 2}.get(mode, mode)
    distance = column - row - (keys - queries if mode in (3, 4, 6) else 0)
    outside = (distance < -named["preTokens"]) | (distance > named["nextTokens"])
    if mode in (0, 1, 5):
        return (mask[index, 0] if mode == 5 else mask[:queries, :keys]) | (outside & (mode == 0))
    return outside if mode == 4 else (distance > 0) & (column >= (named["prefix"][index] if mode == 6 else 0))


def alibi(named, index, queries, keys):
    slopes = named["realShift"].double()
    start = named.get("qStartIdx", [0])[0] - named.get("kvStartIdx", [0])[0]
    distance = (torch.arange(queries)[:, None] + start - torch.arange(keys)).abs().double()
    return -(slopes[index] if slopes.dim() == 2 else slopes)[:, None, None] * distance ** (1 / (named["pseType"] - 1))


def check(npu, cases, dtype, operators, lengths, layout="TND", spare=0, bias_of=alibi, **named):
    """Tensors are [tokens, heads, width] here. In BSND, all sequences have the same lengths."""
    key_heads, width, value_width = cases.choice([1, 2]), cases.choice([8, 33, 64]), cases.choice([5, 64])
    heads, rope = named["headNum"], named.pop("rope", 0)
    key_heads = math.gcd(key_heads, heads)
    tokens = [sum(side) + spare for side in zip(*lengths, strict=True)]
    shapes = {"query": (0, heads, width), "key": (1, key_heads, width), "value": (1, key_heads, value_width)}
    shapes |= {"queryRope": (0, heads, rope), "keyRope": (1, key_heads, rope)} if rope else {}
    given = {name: cases.values([tokens[side], *rest], dtype) for name, (side, *rest) in shapes.items()}
    exact = dict(zip([*given, "sink"], leaves(*given.values(), named.get("sink")), strict=True))
    q, k = (torch.cat([exact[each]] + ([exact[each + "Rope"]] if rope else []), -1) for each in ("query", "key"))
    k, v = (each.repeat_interleave(heads // key_heads, 1) for each in (k, exact["value"]))
    scale, keep = (width + rope) ** -0.5, named.setdefault("keepProb", 1.0)

    results, statistics, kept, first_query, first_key = [], [], [], 0, 0
    for index, (queries, keys) in enumerate(lengths):
        own_q = q[first_query : first_query + queries].transpose(0, 1)
        own_k, own_v = (each[first_key : first_key + keys].transpose(0, 1) for each in (k, v))
        scores = own_q @ own_k.mT * scale + (bias_of(named, index, queries, keys) if "realShift" in named else 0)
        weights, *both = weights_of(scores.masked_fill(hidden_by(named, index, lengths), -math.inf), exact["sink"])
        kept.append(torch.rand(weights.shape, generator=cases.generator) < keep)
        results.append(((weights * kept[-1] / keep) @ own_v).transpose(0, 1))
        both = torch.stack(both)
        statistics.append((both.mT if named.get("softmaxOutLayout") else both).flatten(1))
        first_query, first_key = first_query + queries, first_key + keys
    wanted = torch.cat([*results, torch.zeros(spare, heads, value_width)])
    feedback = cases.values(wanted.shape, dtype)
    wanted.backward(feedback.double())

    def arranged(tensor):
        return cases.laid_out(tensor if layout == "TND" else tensor.unflatten(0, (len(lengths), -1)))

    outputs = {"dqOut": "query", "dkOut": "key", "dvOut": "value", "dqRopeOut": "queryRope", "dkRopeOut": "keyRope"}
    outputs = {name: of for name, of in outputs.items() if of in given}
    named |= {name: arranged(each) for name, each in given.items()}
    named |= {name: arranged(torch.ones_like(given[of])) for name, of in outputs.items()}
    shape = [tokens[0], heads, 8] if layout == "TND" else [len(lengths), heads, lengths[0][0], 8]
    named |= {name: cases.tensor(shape, torch.float32) for name in ("softmaxMaxOut", "softmaxSumOut")}
    named |= {"attentionOutOut": arranged(feedback), "dy": arranged(feedback), "scaleValue": scale}
    named |= {"inputLayout": layout, "dropMask": packed(torch.cat([each.flatten() for each in kept]))}
    for name, side in zip(["actualSeqQLen", "actualSeqKvLen"], zip(*lengths, strict=True), strict=True):
        named[name] = ends_of(side) + [0] * (spare if "prefix" not in named and "realShift" not in named else 0)
    if "sink" in named:
        outputs["dsinkOut"], named["dsinkOut"] = "sink", torch.ones(heads)
    for operator in operators:
        call(npu, operator, **named)

    assert_near(named["attentionOutOut"].reshape(wanted.shape), wanted)
    for name, statistic in zip(["softmaxMaxOut", "softmaxSumOut"], torch.cat(statistics, 1), strict=True):
        assert_near(named[name].reshape(-1, 8)[: len(statistic)], statistic[:, None].expand(-1, 8))
    for name, of in outputs.items():
        noise = math.sqrt(value_width * heads * tokens[0]) / (2 if of == "sink" else 8)
        assert_near(named[name].reshape(exact[of].shape).to(dtype), gradient_of(exact[of]), max(noise, 1))


def masking(cases, mode, lengths):
    most = [max(side) for side in zip(*lengths, strict=True)]
    named = {"sparseMode": mode, "preTokens": cases.choice([FAR, 20, 3]), "nextTokens": cases.choice([FAR, 5, 0, -2])}
    if mode == 6:
        return named | {"attenMask": PREFIX_MASK, "prefix": [cases.randint(0, keys) for _, keys in lengths]}
    scattered = torch.rand([len(lengths), 1] * (mode == 5) + most, generator=cases.generator) < 0.3
    return named | {"attenMask": {0: cases.choice([None, scattered]), 1: scattered, 5: scattered}.get(mode, TRIANGLE)}


def slopes_for(cases, sequences, heads):
    slopes = torch.rand(cases.choice([[heads], [sequences, heads]]), generator=cases.generator) / 8
    starts = {"qStartIdx": [cases.randint(0, 40)], "kvStartIdx": [cases.randint(0, 40)]} if cases.random() < 0.5 else {}
    return {"realShift": slopes, "pseType": cases.choice([2, 3])} | starts


@pytest.mark.parametrize("version", ["", "V2", "V3", "V4", "V5"])
def test_packed_attention(npu, cases, version):
    for mode in [0, 1, 2, 3, 4, 6, 7, 8]:
        lengths = [(cases.choice([0, 1, 3, 18, 40]), cases.choice([0, 2, 17, 70])) for _ in range(cases.randint(1, 3))]
        lengths = [each for each in lengths for _ in range(cases.choice([1, 1, 2]))]
        heads = cases.choice([1, 2, 6])
        named = masking(cases, mode, lengths) | {"headNum": heads, "keepProb": cases.choice([1.0, 0.8])}
        if version in ("V2", "V3", "V5") and cases.random() < 0.5:
            named |= slopes_for(cases, len(lengths), heads)
        if version in ("V3", "V5"):
            named["rope"] = cases.choice([0, 16])
        if version in ("V4", "V5"):
            named["softmaxOutLayout"] = cases.choice(["", "same_as_input"])
        if version == "V5" and cases.random() < 0.5:
            named["sink"] = cases.tensor([heads], torch.float32)
        operators = [FORWARD + version, BACKWARD + version]
        check(npu, cases, cases.choice(FLOATS), operators, lengths, spare=cases.choice([0, 2]), **named)


@pytest.mark.parametrize("layout", ["BSND", "TND"])
def test_fourth_forms(npu, cases, layout):
    for mode in [0, 3, 6, 6, 5 if layout == "BSND" else 7]:
        lengths = [(cases.choice([1, 9, 70]), cases.choice([5, 70, 130]))] * cases.randint(1, 3)
        named = masking(cases, mode, lengths) | {"headNum": 4, "rope": cases.choice([0, 8])}
        named |= slopes_for(cases, len(lengths), 4) if cases.random() < 0.5 else {}
        operators = ["FlashAttentionScoreV4", "FlashAttentionScoreGradV4"]
        check(npu, cases, cases.choice(FLOATS), operators, lengths, layout, keepProb=cases.choice([1.0, 0.8]), **named)


@pytest.mark.parametrize(("layout", "lengths"), [("TND", [(30, 30), (70, 70)]), ("BSND", [(1030, 1030)])])
def test_compressed_alibi(npu, cases, layout, lengths):
    most = max(lengths)[0]

    def bias_of(_named, _index, queries, keys):
        return (torch.arange(keys) - torch.arange(queries)[:, None]).double() / 32

    last_rows = (torch.arange(most) - torch.arange(most - 1024, most)[:, None]).view(1, 1, 1024, most) / 32
    named = masking(cases, 2, lengths) | {"headNum": 1, "realShift": last_rows, "bias_of": bias_of}
    check(npu, cases, torch.float32, ["FlashAttentionScoreV4", "FlashAttentionScoreGradV4"], lengths, layout, **named)


def small_problem():
    x, statistic = torch.randn(6, 2, 8, generator=torch.Generator().manual_seed(0)), torch.zeros(6, 2, 8)
    named = {"query": x, "key": x, "value": x, "attentionOutOut": x.clone(), "inputLayout": "TND", "headNum": 2}
    named |= {"softmaxMaxOut": statistic, "softmaxSumOut": statistic.clone(), "scaleValue": 1.0, "keepProb": 1.0}
    return named | {"actualSeqQLen": [2, 6], "actualSeqKvLen": [2, 6]}


def test_a_seed_stands_for_its_mask(npu):
    mask, by_mask, by_seed = torch.zeros(16, dtype=torch.uint8), small_problem(), small_problem()
    npu.DropoutGenMask([2 * (4 + 16)], 0.5, 7, 8, mask)
    call(npu, "FlashAttentionScoreV4", **by_mask | {"keepProb": 0.5, "dropMask": mask})
    call(npu, "FlashAttentionScoreV4", **by_seed | {"keepProb": 0.5, "seed": 7, "offset": 8})
    assert torch.equal(by_mask["attentionOutOut"], by_seed["attentionOutOut"])


def test_packed_attention_refuses(npu):
    for words, given in {
        r"actualSeqQLen\[1\] is 7": {"actualSeqQLen": [2, 7]},
        r"actualSeqKvLen\[1\] is 1": {"actualSeqKvLen": [2, 1]},
        "actualSeqKvLen has 1 elements": {"actualSeqKvLen": [6]},
        "sparseMode is 5": {"sparseMode": 5},
        "prefix has 0 elements": {"sparseMode": 6, "attenMask": PREFIX_MASK},
        r"prefix\[0\] is 3": {"sparseMode": 6, "attenMask": PREFIX_MASK, "prefix": [3, 3]},
        "given together": {"queryRope": torch.zeros(6, 2, 4)},
        "inputLayout is BSH": {"inputLayout": "BSH"},
    }.items():
        with refused(words):
            call(npu, FORWARD + "V5", **small_problem() | given)
    with refused("FP8", NOT_IMPLEMENTED):
        call(npu, "FlashAttentionScoreV4", **small_problem(), dScaleQ=torch.ones(1))
