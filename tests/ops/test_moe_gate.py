"""The grouped gate, its gradient, and the choice among an expert's copies."""

import math

import torch
from cases import FAULT, FLOATS, NOT_IMPLEMENTED, assert_close, refused
from test_moe_rows import numbers

SCORES = [lambda x: x.softmax(-1), torch.sigmoid, lambda x: torch.nn.functional.softplus(x).sqrt()]


def best(scores, k):
    return scores.sort(dim=-1, descending=True, stable=True).indices[..., :k]


def choose(scores, bias, k, kept_groups, groups, mode):
    """In float32, from the operator's own scores, since roundings decide near ties."""
    biased = (scores if bias is None else scores + bias.float()).nan_to_num(-math.inf, math.inf, -math.inf)
    biased = biased.unflatten(1, [groups, -1])
    ranks = biased.topk(1 + mode).values.sum(-1).nan_to_num(-math.inf, math.inf, -math.inf)
    is_kept = torch.zeros_like(ranks, dtype=torch.bool).scatter_(1, best(ranks, kept_groups), True)
    return best(biased.masked_fill(~is_kept[..., None], -math.inf).flatten(1), k)


def weigh(scores, experts, renorm, norm, scale, eps):
    weights = scores.gather(1, experts.long())
    return scale * weights / (weights.sum(1, keepdim=True) + eps if renorm or norm else 1)


def check_gate(npu, cases, x, k, kept_groups, groups):
    tokens, count = x.shape
    bias = cases.choice([None, cases.tensor([count], x.dtype), torch.zeros(count, dtype=x.dtype)])
    mode = cases.randint(0, 1) if count > groups else 0
    renorm, norm, scale, eps = cases.randint(0, 1), cases.randint(0, 2), cases.choice([1, 2.5]), cases.choice([0, 0.1])
    y, experts = cases.tensor([tokens, k], x.dtype), cases.tensor([tokens, k], torch.int32)
    scores, wanted = cases.tensor(x.shape, torch.float32), SCORES[norm](x.double())
    npu.MoeGatingTopK(x, bias, k, kept_groups, groups, mode, renorm, norm, True, scale, eps, y, experts, scores)
    assert_close(scores, wanted, ulps=16)
    assert_close(experts, choose(scores, bias, k, kept_groups, groups, mode))
    assert_close(y, weigh(wanted, experts, renorm, norm, scale, eps), ulps=16 if x.dtype == torch.float32 else 1)

    again = torch.empty_like(y), torch.empty_like(experts), torch.zeros(3)
    npu.MoeGatingTopKHash(x, bias, None, None, k, kept_groups, groups, scale, eps, mode, renorm, norm, False, *again)
    assert_close(again[0], y, ulps=0)
    assert_close(again[1], experts)


def test_any_shape(npu, cases):
    for _ in range(60):
        groups, members = cases.choice([1, 1, 2, 3, 8, 20]), min(cases.length(empty=False), 130)
        kept_groups = cases.randint(1, groups)
        k = cases.randint(1, min(kept_groups * members, cases.choice([8, 8, 20, 100])))
        x = cases.tensor([min(cases.length(), 33), groups * members], cases.choice(FLOATS), cases.random() < 0.1)
        check_gate(npu, cases, x.round() if cases.random() < 0.2 else x, k, kept_groups, groups)


def test_the_sizes_of_models(npu, cases):
    for count, k, kept_groups, groups in [(256, 8, 4, 8), (384, 8, 1, 1), (160, 6, 3, 8), (2048, 32, 2, 4)]:
        check_gate(npu, cases, cases.values([131, count], cases.choice(FLOATS)), k, kept_groups, groups)


def test_experts_from_a_table(npu, cases):
    for norm, dtype in enumerate(FLOATS):
        x, ids = cases.tensor([19, 40], dtype), numbers(cases, 0, 50, [19], cases.choice([torch.int32, torch.int64]))
        table = numbers(cases, 0, 40, [50, 6], cases.choice([torch.int32, torch.int64]))
        wanted = weigh(SCORES[norm](x.double()), table[ids], 0, norm, 1.5, 1e-20)
        for is_hash in (False, True):
            out = cases.tensor([19, 6], dtype), cases.tensor([19, 6], torch.int32), None
            if is_hash:
                npu.MoeGatingTopKHash(x, None, ids[:, None], table, 6, 1, 1, 1.5, 1e-20, 1, 0, norm, False, *out)
            else:
                npu.MoeGatingTopKV2(x, None, ids, table, 6, 1, 1, 0, 0, norm, False, 1.5, 1e-20, *out)
            assert_close(out[0], wanted, ulps=16 if dtype == torch.float32 else 1)
            assert_close(out[1], table[ids])


def test_gradient(npu, cases):
    for _ in range(16):
        tokens, count = min(cases.length(), 33), cases.length(empty=False)
        k, renorm, norm = cases.randint(1, min(count, 8)), cases.randint(0, 1), cases.randint(0, 1)
        x = cases.values([tokens, count], torch.float64).requires_grad_()
        scores, experts = SCORES[norm](x), cases.laid_out(best(x.detach(), k).int())
        gradient = cases.tensor([tokens, k], cases.choice(FLOATS))
        out = cases.tensor(x.shape, gradient.dtype)
        npu.MoeGatingTopKBackward(cases.laid_out(scores.detach().float()), gradient, experts, renorm, norm, 2, 0.1, out)
        weigh(scores, experts, renorm, norm, 2, 0.1).backward(gradient.double())
        assert_close(out, x.grad, scale=8 if out.dtype == torch.float32 else 1e-2)


def test_update_expert(npu, cases):
    for _ in range(16):
        tokens, k, ranks, mode = (
            min(cases.length(), 130),
            cases.randint(1, 8),
            cases.randint(1, 20),
            cases.randint(0, 1),
        )
        ids, rank = numbers(cases, 0, 30, [tokens, k], cases.choice([torch.int32, torch.int64])), cases.randrange(ranks)
        table = numbers(cases, 0, 99, [30, 5])
        table[:, 0] = numbers(cases, 1, 5, [30])
        counts = table[ids, 0]
        copies = torch.arange(tokens)[:, None] % counts if mode else rank // (ranks / counts).ceil().long()
        active = cases.choice([None, cases.tensor([tokens], torch.bool)])
        stays = torch.ones(tokens, k, dtype=torch.bool) & (True if active is None else active[:, None])
        scales = bars = None
        if cases.random() < 0.7:
            scales = cases.tensor([tokens, k], cases.choice(FLOATS)).abs()
            bars = cases.tensor(cases.choice([[k], [1, k]]), torch.float32).abs() / k
            stays &= scales >= bars * scales.double().sum(1, keepdim=True)
        balanced, mask = cases.tensor(ids.shape, ids.dtype), cases.tensor(ids.shape, torch.bool)
        npu.MoeUpdateExpert(ids, table, scales, bars, active, rank, ranks, mode, balanced, mask)
        assert_close(balanced, table[ids, copies + 1])
        assert_close(mask, stays)


def test_faults_and_refusals(npu):
    x, y, experts = torch.zeros(4, 8), torch.zeros(4, 2), torch.zeros(4, 2, dtype=torch.int32)

    def gate(ids=None, table=None, k=2, kept_groups=1, groups=1, mode=0, norm=0):
        npu.MoeGatingTopKV2(x, None, ids, table, k, kept_groups, groups, mode, 0, norm, False, 1, 0, y, experts, None)

    for words, options in [
        ("groupCount is 3", {"groups": 3}),
        ("groupCount is 0", {"groups": 0}),
        ("kGroup is 3", {"kept_groups": 3, "groups": 2}),
        ("k is 2", {"groups": 8}),
        ("groupSelectMode is 1", {"kept_groups": 2, "groups": 8, "mode": 1}),
        ("normType is 3", {"norm": 3}),
        ("yOut has the shape", {"k": 3}),
        ("must be given together", {"ids": torch.arange(4)}),
    ]:
        with refused(words):
            gate(**options)
    with refused("expert 8 is out of range for 8 experts", FAULT):
        gate(torch.arange(4), torch.full([4, 2], 8))
    with refused("out of range", FAULT):
        gate(torch.arange(4), torch.full([3, 2], 0))
    with refused("out of range", FAULT):
        npu.MoeGatingTopKBackward(x, y, experts + 8, 0, 1, 1, 0, x.clone())
    with refused("normType of 2", NOT_IMPLEMENTED):
        npu.MoeGatingTopKBackward(x, y, experts, 0, 2, 1, 0, x.clone())
    table, out = torch.full([3, 2], 9, dtype=torch.int32), (experts.clone(), experts.bool())
    with refused("out of range", FAULT):
        npu.MoeUpdateExpert(experts.fill_(0), table, None, None, None, 7, 8, 0, *out)
    with refused("localRankId is 8"):
        npu.MoeUpdateExpert(experts, table, None, None, None, 8, 8, 0, *out)
