"""Sorting tokens into their experts' rows, with counts, capacities and quantisation."""

import torch
from cases import FAULT, FLOATS, NOT_IMPLEMENTED, assert_close, refused
from test_moe_rows import numbers, sizes


def deal(ids, first, end, capacity):
    """Each pair's place, and the pairs that each kept expert has."""
    members = [(ids.flatten() == expert).nonzero().flatten() for expert in range(first, end)]
    places, start = torch.full([ids.numel()], -1), 0
    for pairs in members:
        places[pairs[: capacity or None]] = start + torch.arange(len(pairs))[: capacity or None]
        start += capacity or len(pairs)
    return places, members


class Routing:
    """The arguments that the forms share, and the check of what they share."""

    def __init__(self, cases, quantizing, takes_range):
        tokens, k, experts, width = sizes(cases)
        experts, width, self.quantizing = min(experts, 64), max(width, 1), quantizing
        self.x = cases.tensor([tokens, width], cases.choice(FLOATS + [torch.int8] * (quantizing < 0)))
        self.ids = numbers(cases, 0, experts, [tokens, k])
        capacity, active = cases.choice([(0, 0), (0, -1), (0, 7), (0, 10**6), (3, 0), (20, 0)])
        self.options = active, capacity, experts, int(capacity > 0)
        first = cases.randrange(experts) if takes_range and not capacity and cases.random() < 0.5 else 0
        self.range = first, cases.randint(first + 1, experts) if first else experts
        self.places, self.members = deal(self.ids, *self.range, capacity)
        self.counts = torch.tensor([len(pairs) for pairs in self.members])
        lines = [experts, capacity] if capacity else [min(tokens * k, active) if active > 0 else tokens * k]
        self.rows = cases.tensor([*lines, width], self.x.dtype if quantizing < 0 else torch.int8)
        self.row_scales = cases.tensor([self.rows.shape[:-1].numel()], torch.float32)
        self.index = cases.tensor([tokens * k], torch.int32)
        shapes = [[None, [tokens]], [[1]], [None, [1, width], [len(self.members), width]]][quantizing + 1]
        shape = cases.choice(shapes) if quantizing >= 0 or takes_range else None
        self.scale = None if shape is None else cases.tensor(shape, torch.float32).mul_(20)
        self.offset = torch.tensor([2.25]) if quantizing == 0 and cases.random() < 0.7 else None

    def check_rows(self):
        rows = self.rows.flatten(0, -2)
        pairs = ((self.places >= 0) & (self.places < len(rows))).nonzero().flatten()
        places, tokens = self.places[pairs], pairs // self.ids.shape[1]
        wanted, scales = self.x[tokens].double(), None
        if self.quantizing == 0:
            wanted = (wanted * self.scale + (0 if self.offset is None else self.offset)).clamp(-128, 127)
        elif self.quantizing == 1:
            if self.scale is not None:
                wanted *= self.scale.expand(len(self.members), -1)[self.ids.flatten()[pairs] - self.range[0]]
            scales = wanted.abs().amax(1) / 127
            wanted /= scales[:, None]
        elif self.scale is not None:
            scales = self.scale[tokens]
        assert ((rows[places] - wanted).abs() <= (0 if self.quantizing < 0 else 0.5001)).all()
        is_padding = torch.full([len(rows)], self.rows.dim() == 3).index_fill(0, places, False)
        assert not rows[is_padding].any()
        if scales is not None:
            assert_close(self.row_scales[places], scales)
            assert not self.row_scales[is_padding].any()


def test_v3(npu, cases):
    for _ in range(70):
        case = Routing(cases, cases.randint(-1, 1), takes_range=True)
        _, capacity, experts, _ = case.options
        form, gives_counts, by_row = cases.randint(0, 2), cases.random() < 0.8, not capacity and cases.random() < 0.5
        counts = cases.tensor([experts, 2] if form == 2 else case.counts.shape, torch.int64)
        span = cases.choice([None, case.range]) if case.range == (0, experts) else case.range
        inputs, outputs = (case.x, case.ids, case.scale, case.offset), (case.rows, case.index, counts, case.row_scales)
        npu.MoeInitRoutingV3(*inputs, *case.options, form, gives_counts, case.quantizing, span, by_row, *outputs)
        case.check_rows()
        wanted = torch.cat(case.members) if by_row else case.places
        assert_close(case.index[: len(wanted)], wanted)
        listed = [[case.range[0] + i, count] for i, count in enumerate(case.counts.tolist()) if count]
        listing = torch.tensor(listed + [[0, 0]] * (experts - len(listed)))
        if gives_counts:
            assert_close(counts, [case.counts.cumsum(0), case.counts, listing][form])


def test_v2_and_its_quantized_form(npu, cases):
    for _ in range(40):
        case = Routing(cases, cases.randint(-1, 1), takes_range=False)
        form, gives_uncut, has_capacity = cases.randint(0, 2), cases.random() < 0.5, case.options[3]
        counts, uncut = (cases.tensor(case.counts.shape, torch.int32) for _ in range(2))
        options, outputs = (*case.options, form, gives_uncut), (case.rows, case.index, counts, uncut)
        if case.quantizing < 0:
            npu.MoeInitRoutingV2(case.x, case.ids, *options, *outputs)
        else:
            inputs = case.x, case.ids, case.scale, case.offset
            npu.MoeInitRoutingQuantV2(*inputs, *options, case.quantizing, *outputs, case.row_scales)
        case.check_rows()
        assert_close(case.index, case.places)
        if form and not has_capacity:
            assert_close(counts, case.counts.cumsum(0) if form == 1 else case.counts)
        if gives_uncut and has_capacity:
            assert_close(uncut, case.counts)


def test_v1_and_the_ends_of_its_experts(npu, cases):
    for _ in range(16):
        tokens, k, experts, width = sizes(cases)
        x, ids = cases.tensor([tokens, width], cases.choice(FLOATS)), numbers(cases, 0, experts + 1, [tokens, k])
        pairs, active = cases.laid_out(torch.arange(tokens * k).view(k, tokens).t().int()), cases.choice([2, 10**6])
        wanted, order = ids.flatten().sort(stable=True)
        rows = cases.tensor([min(active, tokens) * k, width], x.dtype)
        places, sorted_ids = (cases.tensor([tokens * k], torch.int32) for _ in range(2))
        npu.MoeInitRouting(x, pairs, ids, active, rows, places, sorted_ids)
        assert_close(rows, x[order // k][: len(rows)], ulps=0)
        assert_close(places, pairs.flatten()[order].argsort())
        assert_close(sorted_ids, wanted)
        ends = cases.tensor([experts], torch.int32)
        npu.MoeComputeExpertTokens(sorted_ids, experts, ends)
        assert_close(ends, torch.searchsorted(wanted, torch.arange(experts), right=True))


def test_re_routing(npu, cases):
    for _ in range(16):
        ranks, experts = cases.randint(1, 5), cases.randint(1, 9)
        runs = numbers(cases, 0, cases.choice([1, 3, 9]), [ranks, experts], cases.choice([torch.int32, torch.int64]))
        order = torch.arange(experts).repeat(ranks).repeat_interleave(runs.flatten()).argsort(stable=True)
        x = cases.tensor([len(order), cases.length()], cases.choice([*FLOATS, torch.int8]))
        scales = cases.choice([None, cases.tensor([len(x)], torch.float32)])
        form, index_form = cases.randint(0, 1), cases.randint(0, 1)
        rows, row_scales = cases.tensor(x.shape, x.dtype), cases.tensor([len(x)], torch.float32)
        index, counts = cases.tensor([len(x)], torch.int32), cases.tensor([experts], runs.dtype)
        npu.MoeReRouting(x, runs, scales, form, index_form, rows, row_scales, index, counts)
        assert_close(rows, x[order], ulps=0)
        assert_close(index, order.argsort() if index_form else order)
        assert_close(counts, runs.sum(0) if form else runs.sum(0).cumsum(0))
        if scales is not None:
            assert_close(row_scales, scales[order], ulps=0)


def test_strays_and_refusals(npu):
    x, ids = torch.randn(2, 8), torch.tensor([[-1, 3], [2**31 - 1, 0]], dtype=torch.int32)
    rows, places, counts = torch.zeros(4, 8), torch.zeros(4, dtype=torch.int32), torch.zeros(4, dtype=torch.int64)

    def route(capacity=0, experts=4, mode=0, form=1, quantizing=-1, span=None, by_row=0, rows=rows):
        options = 0, capacity, experts, mode, form, True, quantizing, span, by_row
        npu.MoeInitRoutingV3(x, ids, None, None, *options, rows, places, counts, None)

    route()
    assert (places.tolist(), counts.tolist()) == ([-1, 1, -1, 0], [1, 0, 0, 1])
    for words, options in [
        ("expertCapacity is 0", {"mode": 1}),
        ("dropPadMode is 2", {"mode": 2}),
        ("all must be active", {"mode": 1, "capacity": 1, "span": [1, 4]}),
        ("expertNum is 0", {"experts": 0}),
        ("expertNum is 1099511627776", {"experts": 2**40}),
        ("expertTokensCountOrCumsumOut has the shape", {"experts": 5}),
        ("expertTokensNumType is 3", {"form": 3}),
        ("must rise", {"span": [2, 2]}),
        ("must rise", {"span": [0, 5]}),
        ("rowIdxType is 2", {"by_row": 2}),
        ("expandedXOut has the shape", {"rows": rows[:3]}),
        ("is null, but quantMode is 0", {"quantizing": 0, "rows": rows.char()}),
        ("is null, but quantMode is 1", {"quantizing": 1, "rows": rows.char()}),
    ]:
        with refused(words):
            route(**options)
    with refused("Ascend 950", NOT_IMPLEMENTED):
        route(quantizing=2)
    with refused("out of range", FAULT):
        npu.MoeInitRouting(x, ids, ids, 2, rows, places, places.clone())
    for runs in ([[3, -1, 2, 0]], [[2**62, 2**62, 2**62, 2**62]]):
        with refused("out of range", FAULT):
            npu.MoeReRouting(rows, torch.tensor(runs), None, 1, 0, rows.clone(), None, places, counts)
