"""Top k and top p, sampling, and stepping sequences on."""

import math

import torch
from cases import FAULT, FLOATS, NULL_PARAMETER, assert_close, refused
from test_moe_rows import numbers


def logits_of(cases, count=None):
    """Some have many ties, or masked tokens."""
    x = cases.values([cases.randint(1, 4), count or cases.length(empty=False)], torch.float32)
    x *= cases.choice([0.1, 1, 4])
    if cases.random() < 0.2:
        x[:, 1::3] = -math.inf
    return cases.laid_out((x.round() if cases.random() < 0.3 else x).to(cases.choice(FLOATS)))


def share_and_count(cases, probabilities):
    """A p that no rounding makes doubtful, and how many it keeps."""
    before, clear = probabilities.cumsum(0) - probabilities, (probabilities > 2e-5).sum().item()
    rank = cases.randrange(max(clear, 1))
    share = (before[rank] + probabilities[rank] / 2).item()
    return cases.choice([(1, len(before)), (0, 1), *[(share, rank + 1)] * 6 * (clear > 0 and share < 1)])


def check_apply(npu, cases, x):
    count, (has_k, has_p) = x.shape[1], cases.choice([(True, True), (True, False), (False, True)])
    ks = [cases.randint(1, cases.choice([count, min(count, 50)])) if has_k else count for _ in x]
    wanted, shares = torch.full_like(x, -math.inf), []
    for row, k, filtered in zip(x, ks, wanted, strict=True):
        values, order = (each.flip(0) for each in row.double().sort(stable=True))
        values = values[values >= values[k - 1]]
        share, kept = share_and_count(cases, values.softmax(0)) if has_p else (1, len(values))
        filtered[order[:kept]] = row[order[:kept]]
        shares.append(share)
    p, k = cases.laid_out(torch.tensor(shares).float()), cases.laid_out(torch.tensor(ks).int())
    out = cases.tensor(x.shape, x.dtype)
    npu.ApplyTopKTopP(x, p if has_p else None, k if has_k else None, out)
    assert_close(out, wanted, ulps=0)


def shortlist(cases, row, takes_logits, min_p):
    """A row's k and p, and the tokens and probabilities that are left."""
    k = cases.choice([0, 2000, cases.randint(1, min(len(row), 1024)), cases.randint(1, min(len(row), 50))])
    has_k = 1 <= k <= min(len(row), 1024)
    values, order = (each[: k if has_k else None] for each in row.double().sort(descending=True, stable=True))
    probabilities = values.softmax(0) if takes_logits else values
    p, kept = share_and_count(cases, probabilities)
    kept = 1 if min_p >= 1 else min(kept, (probabilities >= probabilities[0] * min_p).sum().item())
    ranks = torch.arange(kept) if has_k or p < 1 else order[:kept].argsort()
    return k, p, order[ranks], torch.ones(1) if p == 0 and takes_logits else probabilities[ranks]


def check_sample(npu, cases, x):
    form = cases.choice(["v1", "noise", "best", "list"])
    takes_logits = form == "v1" or cases.random() < 0.7
    x = x if takes_logits else x.float().softmax(1).to(x.dtype)
    min_p = torch.tensor([0 if form == "v1" else cases.choice([0, 0, 0.013, 0.31, 1]) for _ in x]).float()
    rows = [shortlist(cases, row, takes_logits, least) for row, least in zip(x, min_p, strict=True)]
    k, p = torch.tensor([row[0] for row in rows]).int(), torch.tensor([row[1] for row in rows]).float()
    noise = cases.tensor(x.shape, torch.float32) if form in ("v1", "noise") else None
    choices, tokens = cases.tensor([len(x)], torch.int64), cases.tensor(x.shape, torch.int64)
    filtered, listed = (cases.tensor(x.shape, torch.float32) for _ in range(2))
    filters = cases.random() < 0.6
    if form == "v1":
        npu.TopKTopPSample(x, k, p, noise, 1e-8, filters, 32, choices, filtered)
    else:
        options = 1e-8, filters, 32, 1024, takes_logits, form == "list"
        npu.TopKTopPSampleV2(x, k, p, noise, min_p, *options, choices, filtered, tokens, listed)
    for i, (_, _, kept, probabilities) in enumerate(rows):
        scores = probabilities if noise is None else probabilities / (noise[i, : len(kept)].abs() + 1e-8)
        assert choices[i] == kept[scores.argmax()]
        if filters:
            wanted = torch.full_like(x[i], -math.inf if takes_logits else 0).index_put((kept,), x[i, kept])
            assert_close(filtered[i], wanted, ulps=0)
        if form == "list":
            padding = 0, x.shape[1] - len(kept)
            assert_close(tokens[i], torch.nn.functional.pad(kept, padding))
            assert_close(listed[i], torch.nn.functional.pad(probabilities, padding), ulps=32)


def test_apply(npu, cases):
    for count in [None] * 60 + [5000, 5000, 20_011, 20_011]:
        check_apply(npu, cases, logits_of(cases, count))


def test_sample(npu, cases):
    for count in [None] * 60 + [5000, 5000, 20_011, 20_011]:
        check_sample(npu, cases, logits_of(cases, count))


def test_rows_that_are_sorted_or_have_no_probabilities(npu):
    rising = torch.arange(9000.0)
    x = torch.stack([rising, -rising, rising * 0, rising - math.inf, rising * math.nan, rising + math.inf])
    k, p = torch.full([6], 3).int(), torch.full([6], 0.5)
    choices, out = torch.zeros(6, dtype=torch.int64), torch.zeros_like(x)
    npu.TopKTopPSample(x, k, p, None, 0, True, 32, choices, out)
    assert choices.tolist() == [8999, 0, 0, 0, 0, 0]
    assert (out != -math.inf).sum(1).tolist() == [1, 1, 2, 0, 2, 2]
    npu.ApplyTopKTopP(x, p * math.nan, k * -1, out)
    assert_close(out, x, ulps=0)


def test_advance_step(npu, cases):
    for _ in range(8):
        count, block = cases.randint(1, 40), cases.choice([1, 8, 128])
        live = cases.randint(1, count)
        tokens, positions, lengths, slots = (numbers(cases, 0, 5 * block, [count], torch.int64) for _ in range(4))
        sampled, tables = numbers(cases, 0, 999, [live, 1], torch.int64), numbers(cases, 0, 99, [count, 5], torch.int64)
        old, padding = lengths.tolist(), count - live
        npu.AdvanceStep(tokens, sampled, positions, lengths, slots, tables, count, live, block)
        assert tokens.tolist() == sampled[:, 0].tolist() + [0] * padding
        assert positions.tolist() == old[:live] + [0] * padding
        assert lengths.tolist() == [length + (i < live) for i, length in enumerate(old)]
        wanted = [(tables[0, at // block] + 5 * i) * block + at % block for i, at in enumerate(old[:live])]
        assert slots.tolist() == wanted + [-1] * padding


def test_advance_step_with_guesses(npu, cases):
    for _ in range(8):
        count, guesses, block = cases.randint(1, 40), cases.randint(0, 4), cases.choice([4, 128])

        def longs(high, *shape):
            return numbers(cases, 0, high, shape, torch.int64)

        tokens, positions, lengths, slots = (longs(5 * block, count * (1 + guesses)) for _ in range(4))
        sampled, spec, tables = longs(999, count, 1 + guesses), longs(999, count, guesses), longs(99, count, 7)
        accepted = longs(1 + guesses, count)
        sampled[torch.arange(1 + guesses) > accepted[:, None]] = -1
        wanted = positions.reshape(count, -1) + accepted[:, None] + 1
        npu.AdvanceStepV2(tokens, sampled, positions, lengths, slots, tables, spec, accepted, count, count, block)
        assert_close(tokens, torch.cat([sampled.gather(1, accepted[:, None]), spec], 1).flatten())
        assert_close(positions, wanted.flatten())
        assert_close(lengths, wanted.flatten() + 1)
        assert_close(slots, (tables.gather(1, wanted // block) * block + wanted % block).flatten())


def test_faults_and_refusals(npu):
    x, k, p, choices = torch.zeros(2, 8), torch.ones(2).int(), torch.ones(2), torch.zeros(2, dtype=torch.int64)
    with refused("both null"):
        npu.ApplyTopKTopP(x, None, None, x.clone())
    with refused("k has the shape"):
        npu.ApplyTopKTopP(x, p, k[:1], x.clone())
    with refused("its rows must have 1 to"):
        npu.ApplyTopKTopP(x[:, :0], p, k, x[:, :0])
    with refused("q has the shape"):
        npu.TopKTopPSample(x, k, p, x[:, :4], 0, False, 32, choices, None)
    with refused("is null", NULL_PARAMETER):
        npu.TopKTopPSample(x, k, p, None, 0, True, 32, choices, None)
    with refused("ksMax is 0"):
        npu.TopKTopPSampleV2(x, k, p, None, None, 0, False, 32, 0, True, False, choices, None, None, None)
    tokens, positions, lengths, slots = (torch.full([2], 8) for _ in range(4))
    arguments = tokens, choices[:, None], positions, lengths, slots, torch.zeros(2, 2, dtype=torch.int64)
    with refused("out of range", FAULT):
        npu.AdvanceStep(*arguments, 2, 2, 4)
    with refused("blockSize is 0"):
        npu.AdvanceStep(*arguments, 2, 2, 0)
    with refused("numQueries is 3"):
        npu.AdvanceStep(*arguments, 2, 3, 4)
