"""Moving tokens to their experts' rows, and back."""

import torch
from cases import FAULT, FLOATS, NOT_IMPLEMENTED, assert_close, refused


def sizes(cases):
    """Tokens, choices, experts and the width."""
    experts = cases.choice([1, 3, 8, 64, 300])
    tokens, width = cases.shape(2, 2)
    return min(tokens, 130), cases.randint(1, min(experts, 6)), experts, width


def numbers(cases, low, high, shape, dtype=torch.int32):
    return cases.laid_out(torch.randint(low, high, shape, generator=cases.generator).to(dtype))


def shuffled(cases, count):
    return torch.randperm(count, generator=cases.generator).int()


def rows_at(rows, places):
    """In float64, with zeros for a place that has no row."""
    padded = torch.cat([rows.double(), torch.zeros(1, rows.shape[1])])
    return padded[torch.where(places < len(rows), places, -1).long()]


def assert_sum(got, terms, axis=1):
    scale = terms.abs().sum(axis).max() if terms.numel() and got.dtype == torch.float32 else 1e-3
    assert_close(got, terms.sum(axis), scale=scale)


def test_permute_and_its_gradient(npu, cases):
    for _ in range(40):
        tokens, k, experts, width = sizes(cases)
        x = cases.tensor([tokens, width], cases.choice([*FLOATS, torch.int8]))
        low, high = cases.choice([(0, experts), (0, experts), (-2, 3), (-(2**31), 2**31)])
        shape = [tokens] if k == 1 and cases.random() < 0.5 else [tokens, k]
        ids = numbers(cases, low, high, shape, cases.choice([torch.int32, torch.int64]))
        order, limit = ids.flatten().argsort(stable=True), cases.choice([0, 0, 5, -3, 10**6])
        wanted = x[order[: limit or None] // k]
        rows, places = cases.tensor(wanted.shape, x.dtype), cases.tensor([tokens * k], torch.int32)
        npu.MoeTokenPermute(x, ids, limit, False, rows, places)
        assert_close(rows, wanted, ulps=0)
        assert_close(places, order.argsort())
        if x.is_floating_point():
            gradient = cases.tensor(rows.shape, x.dtype)
            npu.MoeTokenPermuteGrad(gradient, places, k, False, x)
            assert_sum(x, rows_at(gradient, places.reshape(tokens, k)))


def check_unpermute(npu, cases, rows, places, probs):
    tokens, k = (len(places), 1) if probs is None else probs.shape
    leaves = [each.double().requires_grad_() for each in (rows, torch.ones(tokens, k) if probs is None else probs)]
    terms = rows_at(leaves[0], places.reshape(tokens, k)) * leaves[1][..., None]
    out = cases.tensor([tokens, rows.shape[1]], rows.dtype)
    npu.MoeTokenUnpermute(rows, places, probs, False, cases.choice([None, [1]]), out)
    assert_sum(out, terms.detach())

    gradient, of_rows = cases.tensor(out.shape, rows.dtype), cases.tensor(rows.shape, rows.dtype)
    of_probs = torch.zeros(()) if probs is None else cases.tensor(probs.shape, probs.dtype)
    saved = None if probs is None and cases.random() < 0.5 else rows
    npu.MoeTokenUnpermuteGrad(saved, gradient, places, probs, False, None, of_rows, of_probs)
    terms.sum(1).backward(gradient.double())
    assert_close(of_rows, leaves[0].grad)
    if probs is not None:
        assert_close(of_probs, leaves[1].grad, scale=rows.shape[1] if probs.dtype == torch.float32 else 1)


def test_unpermute_and_its_gradient(npu, cases):
    for _ in range(40):
        tokens, k, _, width = sizes(cases)
        places = shuffled(cases, tokens * k)
        places[cases.values(places.shape, torch.float32) > 1.5] = -1
        rows = cases.tensor([cases.choice([tokens * k, tokens * k // 2]), width], cases.choice(FLOATS))
        probs = cases.choice([None, *(cases.tensor([tokens, k], dtype) for dtype in (rows.dtype, torch.float32))])
        check_unpermute(npu, cases, rows, cases.laid_out(places), probs)


def test_rows_that_go_past_the_cache(npu, cases):
    x, ids = cases.values([1, 4099], torch.float32).repeat(260, 1), numbers(cases, 0, 16, [260, 4])
    x[:, ::64] += torch.arange(260)[:, None]
    rows, places, order = (
        torch.empty(1040, 4099),
        torch.empty(1040, dtype=torch.int32),
        ids.flatten().argsort(stable=True),
    )
    npu.MoeTokenPermute(x, ids, 0, False, rows, places)
    assert torch.equal(rows, x[order // 4])
    probs, of_rows = cases.values([260, 4], torch.float32), torch.empty_like(rows)
    npu.MoeTokenUnpermuteGrad(rows, x, places, probs, False, None, of_rows, None)
    assert torch.equal(of_rows, rows * probs.flatten()[order, None])


def test_finalize(npu, cases):
    for _ in range(60):
        tokens, k, experts, width = sizes(cases)
        dtype, mode, form = cases.choice(FLOATS), cases.randint(0, 3), cases.choice([1, 2, 4])
        mode *= form != 1

        def optional(shape, dtype=dtype, form=form):
            return cases.tensor(shape, dtype) if form == 1 or cases.random() < 0.6 else None

        scales = optional([tokens, k], cases.choice([dtype, torch.float32]))
        k = 1 if scales is None and form == 2 else k
        x1, x2, bias = optional([tokens, width]), optional([tokens, width]), optional([experts, width])
        rows = cases.tensor([min(experts, 8), 3, width] if mode % 2 else [tokens * k, width], dtype)
        flat = rows.flatten(0, -2)
        places, ids = numbers(cases, -1, max(len(flat), 1), [tokens, k]), numbers(cases, 0, experts, [tokens, k])
        terms = rows_at(flat, places) + (0 if bias is None else bias[ids.long()].double())
        terms = terms * (1 if scales is None else scales.double()[..., None])
        terms = torch.cat([terms, *(each[:, None].double() for each in (x1, x2) if each is not None)], 1)
        listed, out = (
            cases.laid_out((places if mode >= 2 else places.t()).flatten()),
            cases.tensor([tokens, width], dtype),
        )
        if form == 1:
            npu.MoeFinalizeRouting(rows, x1, x2, bias, scales, listed, ids, out)
        elif form == 2:
            npu.MoeFinalizeRoutingV2(rows, listed, x1, x2, bias, scales, ids, mode, out)
        else:
            npu.MoeFinalizeRoutingV4(rows, listed, x1, x2, bias, scales, ids, *[None] * 4, mode, *[None] * 3, k, out)
        assert_sum(out, terms)


def test_faults_and_refusals(npu):
    rows, out, probs = torch.zeros(4, 8), torch.zeros(2, 8), torch.ones(2, 2)
    places, ids = torch.arange(4, dtype=torch.int32), torch.tensor([[0, 1], [2, 3]], dtype=torch.int32)
    for place in [4, -2]:
        wrong = torch.tensor([0, 1, place, 2], dtype=torch.int32)
        with refused(f"row index {place} is out of range for 4 rows", FAULT):
            npu.MoeTokenUnpermute(rows, wrong, probs, False, None, out)
        with refused(f"row index {place} is out of range for 4 rows", FAULT):
            npu.MoeTokenUnpermuteGrad(rows, out, wrong, probs, False, None, rows.clone(), probs.clone())
    with refused("row index 2 is given twice", FAULT):
        npu.MoeTokenUnpermuteGrad(rows, out, places.clamp(max=2), probs, False, None, rows.clone(), probs.clone())
    with refused("expert 3 is out of range for 3 experts", FAULT):
        npu.MoeFinalizeRoutingV2(rows, places, None, None, rows[:3], probs, ids, 0, out)
    with refused("so expertIdxOptional must be"):
        npu.MoeFinalizeRoutingV2(rows, places, None, None, rows, probs, None, 0, out)
    with refused("dropPadMode is 4"):
        npu.MoeFinalizeRoutingV2(rows, places, None, None, None, probs, None, 4, out)
    with refused("expandedRowIdx has the shape"):
        npu.MoeFinalizeRoutingV2(rows, places[:3], None, None, None, probs, None, 0, out)
    with refused("three lists", NOT_IMPLEMENTED):
        npu.MoeFinalizeRoutingV4(rows, places, None, None, None, probs, *[None] * 5, 0, [0, 1], None, None, 2, out)
    with refused("paddedMode is true"):
        npu.MoeTokenPermute(out, ids, 0, True, rows, places)
    with refused("permuteTokensOut has the shape"):
        npu.MoeTokenPermute(out, ids, 3, False, rows, places)
    with refused("numTopk is 0"):
        npu.MoeTokenPermuteGrad(rows, places, 0, False, out)
