"""MoE dispatch and combine, against a model that follows each token by itself."""

import pytest
import torch
from cases import FAULT, assert_close, refused

PEER_FAILED = 507049


class Batch:
    """One rank's tokens. Each expert multiplies by a number of its own."""

    def __init__(self, cases, model):
        self.tokens = cases.randint(1, model.most_tokens)
        self.x = cases.tensor([self.tokens, model.width], model.dtype)
        choices = [cases.sample(range(model.routed + sum(model.special)), model.k) for _ in range(self.tokens)]
        self.ids = cases.laid_out(torch.tensor(choices, dtype=torch.int32))
        self.weights = cases.tensor(self.ids.shape, torch.float32)
        self.mask = cases.choice([None, torch.arange(self.tokens) < 3, cases.tensor(self.ids.shape, torch.bool)])
        self.active = torch.ones(1, 1).bool() if self.mask is None else self.mask.reshape(self.tokens, -1)
        self.active = self.active.expand(self.ids.shape)


class Model:
    def __init__(self, cases, size, version, shared=0, shared_ranks=0):
        self.size, self.version, self.shared, self.shared_ranks = size, version, shared, shared_ranks
        self.per_rank, self.width, self.most_tokens = cases.randint(1, 3), cases.choice([8, 40, 256]), 9
        self.routed = self.per_rank * (size - shared_ranks)
        self.special = [cases.randint(0, 2) * (version >= 3) for _ in range(3)]
        self.k, self.dtype = cases.randint(1, min(self.routed, 4)), cases.choice([torch.float16, torch.bfloat16])
        self.constants = [cases.tensor([self.special[2], self.width], self.dtype) for _ in range(3)]
        self.batches = [Batch(cases, self) for _ in range(size)]
        self.suffix = f"V{version}" * (version > 1)

    def experts_of(self, rank):
        """Shared experts are numbered from -shared."""
        if rank < self.shared_ranks:
            return [rank // (self.shared_ranks // self.shared) - self.shared]
        return [(rank - self.shared_ranks) * self.per_rank + local for local in range(self.per_rank)]

    def arrivals(self, rank):
        """For each local expert and then each sender: the expert, the sender's batch, its tokens and their weights."""
        for expert in self.experts_of(rank):
            for sender, batch in enumerate(self.batches):
                chosen = (batch.ids == expert) & batch.active
                tokens, weights = chosen.any(1), batch.weights[chosen]
                if expert < 0:
                    tokens = batch.active.any(1) & ((sender - rank) % (self.shared_ranks // self.shared) == 0)
                    weights = torch.ones(int(tokens.sum()))
                yield expert, batch, tokens, weights

    def group(self, rank):
        return [rank.group, self.size, rank.number, self.routed, "", 0, 0, 0, self.shared, self.shared_ranks]

    def dispatch(self, rank, x=None, scales=None, quant_mode=0, sums=False, room=None):
        batch, local = self.batches[rank.number], len(self.experts_of(rank.number))
        x, room = batch.x if x is None else x, room or self.most_tokens * self.size * local
        outs = [torch.zeros(room, x.shape[1], dtype=torch.int8 if quant_mode else x.dtype), torch.zeros(room)]
        outs += [torch.zeros(128).int(), torch.zeros(local).long(), torch.zeros(local * self.size + 3).int()]
        outs += [torch.zeros(0).int(), torch.zeros(2 * room)[::2]]
        inputs = [x, batch.ids, scales, batch.mask, batch.weights] + [None] * max(self.version - 2, 0)
        options = [quant_mode, self.most_tokens * self.size, int(not sums)] + self.later_options()
        rank.run(f"MoeDistributeDispatch{self.suffix}", *inputs, *self.group(rank), *options, *outs)
        return outs

    def later_options(self, *between):
        return [""] * (self.version >= 2) + list(between) + self.special * (self.version >= 3)

    def combine_arguments(self, rank, skip):
        """Those before and after the place where the form with a norm has two more."""
        batch = self.batches[rank.number]
        rows, _, assist, counts, ends, _, weights = self.dispatch(rank)
        factors = torch.tensor([factor_of(expert) for expert in self.experts_of(rank.number)]).repeat_interleave(counts)
        rows[: len(factors)] *= factors[:, None]
        after = [None, batch.mask, None, None, None, weights] + [skip] * (self.version >= 2)
        after += [None, batch.x, *self.constants] * (self.version >= 3) + [None] * (self.version == 4)
        after += [*self.group(rank), self.most_tokens * self.size, 0, 0, 0]
        return [rows, batch.ids, assist, ends, batch.weights], after

    def output_of(self, expert, x):
        zeros, copies, _ = self.special
        if expert < self.routed:
            return x * factor_of(expert)
        if expert < self.routed + zeros + copies:
            return x * (expert >= self.routed + zeros)
        alpha1, alpha2, v = (each[expert - self.routed - zeros - copies].double() for each in self.constants)
        return alpha1 * x + alpha2 * v

    def combined(self, batch):
        out = torch.zeros(batch.x.shape, dtype=torch.float64)
        for token, x in enumerate(batch.x.double()):
            for j in batch.active[token].nonzero()[:, 0]:
                out[token] += batch.weights[token, j] * self.output_of(int(batch.ids[token, j]), x)
            for expert in range(-self.shared, 0) if batch.active[token].any() else []:
                out[token] += self.output_of(expert, x)
        return out


def factor_of(expert):
    """A power of two, so that products are exact."""
    return (-2.0) ** (expert % 5 - 1)


LAYOUTS = [(1, 0, 0), (2, 0, 0), (3, 0, 0), (3, 1, 2), (3, 2, 2), (4, 1, 1)]


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_dispatch(group_of, cases, version):
    def check(model, sums):
        results = group_of(model.size).each(lambda rank: model.dispatch(rank, sums=sums))
        for number, (rows, _, turns, counts, ends, _, weights) in enumerate(results):
            arrivals, own = list(model.arrivals(number)), model.batches[number]
            lengths = torch.tensor([int(tokens.sum()) for _, _, tokens, _ in arrivals])
            total, of_experts = int(lengths.sum()), lengths.view(-1, model.size).sum(1)
            assert torch.equal(rows[:total], torch.cat([batch.x[tokens] for _, batch, tokens, _ in arrivals]))
            assert torch.equal(weights[:total], torch.cat([each for *_, each in arrivals]))
            assert not rows[total:].any()
            assert ends[:-3].tolist() == lengths.cumsum(0).tolist()
            assert counts.tolist() == (of_experts.cumsum(0) if sums else of_experts).tolist()
            for expert in range(model.routed):
                chosen = ((own.ids == expert) & own.active).flatten()
                assert turns[: len(chosen)][chosen].tolist() == list(range(int(chosen.sum())))

    for size, *shared in LAYOUTS:
        check(Model(cases, size, version, *shared), cases.choice([False, True]))


@pytest.mark.parametrize(("quant_mode", "smooths"), [(2, False), (2, True), (1, True)])
def test_dispatch_quantises(group_of, cases, quant_mode, smooths):
    def check(model):
        table = cases.values([model.shared + model.routed, model.width], torch.float32) * 20
        scales = table if smooths else None
        results = group_of(model.size).each(lambda rank: model.dispatch(rank, scales=scales, quant_mode=quant_mode))
        for number, (rows, row_scales, *_) in enumerate(results):
            wanted = torch.cat(
                [
                    b.x[tokens].double() * (table[model.shared + e] if smooths else 1)
                    for e, b, tokens, _ in model.arrivals(number)
                ]
            )
            if quant_mode == 2:
                assert_close(row_scales[: len(wanted)], wanted.abs().amax(1) / 127, ulps=4)
                wanted /= row_scales[: len(wanted), None]
            assert ((rows[: len(wanted)] - wanted.clamp(-128, 127)).abs() < 0.501).all()

    for size, *shared in LAYOUTS[1:5]:
        check(Model(cases, size, 2, *shared))


def test_dispatch_passes_packed_int4_with_its_scales(group_of, cases):
    model = Model(cases, 2, 4)
    for batch in model.batches:
        batch.x, batch.scales = cases.tensor(batch.x.shape, torch.int32), cases.tensor([batch.tokens], torch.float32)
    results = group_of(2).each(lambda rank: model.dispatch(rank, scales=model.batches[rank.number].scales))
    for number, (rows, scales, *_) in enumerate(results):
        for got, name in ((rows, "x"), (scales, "scales")):
            wanted = torch.cat([getattr(batch, name)[tokens] for _, batch, tokens, _ in model.arrivals(number)])
            assert torch.equal(got[: len(wanted)], wanted)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_combine(group_of, cases, version):
    def check(model):
        skips = [cases.tensor(batch.x.shape, model.dtype) * (version >= 2) for batch in model.batches]
        outs = [cases.tensor(batch.x.shape, model.dtype) for batch in model.batches]

        def work(rank):
            before, after = model.combine_arguments(rank, skips[rank.number])
            rank.run(f"MoeDistributeCombine{model.suffix}", *before, *after, *model.later_options(), outs[rank.number])

        group_of(model.size).each(work)
        for batch, skip, out in zip(model.batches, skips, outs, strict=True):
            assert_close(out, model.combined(batch) + skip, scale=8 if model.special[2] else 1e-2)

    for size, *shared in LAYOUTS:
        check(Model(cases, size, version, *shared))


@pytest.mark.parametrize(("suffix", "version"), [("", 2), ("V2", 3)])
def test_combine_add_rms_norm(group_of, cases, suffix, version):
    model = Model(cases, 2, version)
    gamma = cases.tensor([model.width], model.dtype)
    residuals = [cases.tensor([batch.tokens, 1, model.width], model.dtype) for batch in model.batches]

    def work(rank):
        residual, (before, after) = residuals[rank.number], model.combine_arguments(rank, None)
        outs = torch.empty_like(residual), torch.empty(len(residual), 1, 1), torch.empty_like(residual)
        rank.run(
            f"MoeDistributeCombineAddRmsNorm{suffix}",
            *before,
            residual,
            gamma,
            *after,
            *model.later_options(1e-6),
            *outs,
        )
        return outs

    for batch, residual, (y, rstd, x) in zip(model.batches, residuals, group_of(2).each(work), strict=True):
        assert_close(x, model.combined(batch)[:, None] + residual, scale=8)
        wanted = (x.double().square().mean(-1, keepdim=True) + 1e-6).rsqrt()
        torch.testing.assert_close(rstd.double(), wanted, rtol=1e-2, atol=0)
        assert_close(y, x.double() * wanted * gamma, ulps=3)


def test_bad_layouts_are_refused(group_of, cases):
    def work(rank):
        for name, value, words in [
            ("routed", 3, "moeExpertNum is 3"),
            ("shared_ranks", 1, "sharedExpertNum is 0"),
            ("special", [0, 2**31, 0], "ids must fit INT32"),
        ]:
            model = Model(cases, 2, 4)
            setattr(model, name, value)
            model.experts_of = lambda _: [0]
            with refused(words):
                model.dispatch(rank)

    group_of(2).start(work)[0].result()


def test_an_expert_out_of_range_fails_all_ranks(group_of, cases):
    model = Model(cases, 2, 2)
    model.batches[1].mask, model.batches[1].ids[0, 0] = None, 99
    with group_of(2, own=True) as ranks:
        errors = ranks.errors(model.dispatch)
    assert [error.status for error in errors] == [PEER_FAILED, FAULT]
    assert all("token 0 the expert 99" in str(error) for error in errors)
    assert "rank 1" in str(errors[0])


def test_too_little_room_for_the_arrivals_is_a_fault(group_of, cases):
    model = Model(cases, 2, 2)
    for batch in model.batches:
        batch.mask, batch.ids[0, 0] = None, 0
    with group_of(2, own=True) as ranks:
        errors = ranks.errors(lambda rank: model.dispatch(rank, room=1 if rank.number == 0 else None))
    assert [error.status for error in errors] == [FAULT, PEER_FAILED]
    assert "expandXOut has 1 rows" in str(errors[0])
