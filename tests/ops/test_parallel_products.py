"""The MC2 operators that join a product to a collective."""

import pytest
import torch
from cases import assert_close, refused
from client import StatusError

HALVES = [torch.float16, torch.bfloat16]
SIZES = [1, 2, 3]
SUM = ("sum", 0, 1)
PEER_FAILED = 507049


def some_rows(cases, turn):
    """Every other time, enough to be done in parts."""
    return cases.randint(512, 1100) if turn % 2 else cases.choice([1, 5, 33])


def maybe(cases, shape, dtype):
    return cases.tensor(shape, dtype) if cases.random() < 0.6 else None


def added(values, *terms):
    return sum((term.double() for term in terms if term is not None), values)


def assert_summed(got, terms):
    """Each rank rounds its term."""
    assert_close(got, sum(terms), scale=sum(term.abs().max() for term in terms))


def packed_scales(scales):
    return scales.view(torch.int32).long()


class Quantized:
    def __init__(self, cases, m, k, n, dtype, per_token):
        self.x, self.weight = cases.tensor([m, k], torch.int8), cases.tensor([k, n], torch.int8)
        self.scales = (
            (cases.values([n], torch.float32) / 1000).bfloat16().to(torch.float32 if dtype == torch.half else dtype)
        )
        self.row_scales = cases.values([m], torch.float32) if per_token else None

    def product(self, rows=None, bias=None):
        rows = rows or self
        scaled = added(rows.x.double() @ self.weight.double(), bias) * self.scales.double()
        return scaled if rows.row_scales is None else scaled * rows.row_scales.double()[:, None]


@pytest.mark.parametrize("size", SIZES)
def test_matmul_all_reduce(group_of, cases, size):
    def check(turn, dtype):
        rows, k, n = [2] * (turn // 2 % 2) + [some_rows(cases, turn)], cases.randint(1, 70), cases.randint(1, 70)
        shapes = [*rows, k], [k, n]
        inputs = [
            [
                *(cases.tensor(shape, dtype) for shape in shapes),
                maybe(cases, [n], dtype),
                maybe(cases, [*rows, n], dtype),
            ]
            for _ in range(size)
        ]
        outs = [cases.tensor([*rows, n], dtype) for _ in range(size)]

        def work(rank):
            own, out = inputs[rank.number], outs[rank.number]
            if own[3] is None:
                rank.MatmulAllReduce(*own[:3], rank.group, *SUM, out)
            elif turn % 2:
                rank.MatmulAllReduceV2(*own, rank.group, *SUM, out)
            else:
                rank.MatmulAllReduceV3(*own, rank.group, "sum", "ai_cpu", 0, 1, out)

        group_of(size).each(work)
        assert_summed(outs[0], [added(x.double() @ weight.double(), *rest) for x, weight, *rest in inputs])
        for out in outs:
            assert torch.equal(out, outs[0])

    for turn in range(8):
        check(turn, cases.choice(HALVES))


def test_the_output_may_be_an_input(group_of, cases):
    xs, weights = ([cases.values(shape, torch.half) for _ in range(2)] for shape in ([600, 16], [16, 16]))
    terms = [x.double() @ weight.double() + x.double() for x, weight in zip(xs, weights, strict=True)]
    group_of(2).each(
        lambda r: r.MatmulAllReduceV2(xs[r.number], weights[r.number], None, xs[r.number], r.group, *SUM, xs[r.number])
    )
    assert_summed(xs[1], terms)


@pytest.mark.parametrize("group", [0, 32])
def test_weight_quant_matmul_all_reduce(group_of, cases, group):
    def check(turn, dtype):
        m, k, n = some_rows(cases, turn), 96, cases.randint(1, 40)
        table = [k // group, n] if group else cases.choice([[1], [n], [1, n]])
        inputs = [
            [cases.tensor([m, k], dtype), cases.tensor([k, n], torch.int8), maybe(cases, [n], dtype)]
            + [cases.values(table, dtype) / 64, maybe(cases, table, dtype), maybe(cases, [m, n], dtype)]
            for _ in range(2)
        ]
        outs = [cases.tensor([m, n], dtype) for _ in range(2)]

        def work(rank):
            run, mode = (
                (rank.WeightQuantMatmulAllReduceV2, ["ai_cpu"]) if turn < 2 else (rank.WeightQuantMatmulAllReduce, [])
            )
            run(*inputs[rank.number], rank.group, "sum", *mode, 0, 1, group, outs[rank.number])

        def term(x, weight, bias, scales, offsets, x3):
            spread = [
                each.repeat_interleave(group, 0) if group and each is not None else each for each in (scales, offsets)
            ]
            return added(x.double() @ (added(weight.double(), spread[1]) * spread[0].double()), bias, x3)

        group_of(2).each(work)
        assert_summed(outs[1], [term(*own) for own in inputs])

    for turn in range(4):
        check(turn, cases.choice(HALVES))


@pytest.mark.parametrize("version", ["", "V2", "V3", "V4", "V5"])
def test_quant_matmul_all_reduce(group_of, cases, version):
    def check(turn, dtype):
        m, k, n = some_rows(cases, turn), cases.randint(1, 70), cases.randint(1, 40)
        parts = [Quantized(cases, m, k, n, dtype, per_token=version != "") for _ in range(2)]
        terms = [(maybe(cases, [n], torch.int32), maybe(cases, [m, n], dtype)) for _ in range(2)]
        outs = [cases.tensor([m, n], dtype) for _ in range(2)]

        def work(rank):
            own, out = parts[rank.number], outs[rank.number]
            rest = {
                "": [packed_scales(own.scales) if dtype == torch.half else own.scales, rank.group, *SUM],
                "V2": [own.scales, own.row_scales, rank.group, *SUM],
                "V3": [own.scales, own.row_scales, None, None, rank.group, *SUM],
                "V4": [own.row_scales, own.scales, None, None, rank.group, *SUM, 0, 0],
                "V5": [own.row_scales, own.scales, None, None, rank.group, "sum", "ai_cpu", 0, 1, 0, 0],
            }[version]
            rank.run(f"QuantMatmulAllReduce{version}", own.x, own.weight, *terms[rank.number], *rest, out)

        group_of(2).each(work)
        assert_summed(
            outs[0], [added(own.product(bias=bias), x3) for own, (bias, x3) in zip(parts, terms, strict=True)]
        )

    for turn, dtype in enumerate(HALVES):
        check(turn, dtype)


@pytest.mark.parametrize("m", [7, 600])
def test_all_reduce_in_int8_rounds_and_saturates_twice(group_of, cases, m):
    """All numbers are small multiples of powers of two, so every step is exact."""
    xs, weights = ([cases.values(shape, torch.int8) // 16 for _ in range(3)] for shape in ([m, 24], [24, 9]))
    first, second = (2.0 ** (cases.values([9], torch.int32) % 3 - 1).half() for _ in range(2))
    outs = [cases.tensor([m, 9], torch.half) for _ in range(3)]
    group_of(3).each(
        lambda r: r.QuantMatmulAllReduceV3(
            xs[r.number],
            weights[r.number],
            None,
            None,
            torch.ones(9),
            torch.ones(m),
            first,
            second,
            r.group,
            *SUM,
            outs[r.number],
        )
    )
    terms = [
        (x.double() @ weight.double() / first).round().clamp(-128, 127) for x, weight in zip(xs, weights, strict=True)
    ]
    assert_close(outs[2], (sum(terms) * first / second).round().clamp(-128, 127) * second, ulps=0)


@pytest.mark.parametrize("size", SIZES)
def test_all_gather_matmul_and_matmul_reduce_scatter(group_of, cases, size):
    def check(turn, dtype):
        m, k, n = some_rows(cases, turn) // 2 + 1, cases.randint(1, 50), cases.randint(1, 50)
        xs = [cases.tensor([m * size, k], dtype) for _ in range(size)]
        factors = [(cases.tensor([k, n], dtype), maybe(cases, [n], dtype)) for _ in range(size)]
        outs = [
            [cases.tensor(shape, dtype) for shape in ([m * size, n], cases.choice([[m * size, k], [0]]), [m, n])]
            for _ in range(size)
        ]

        def work(rank):
            x, (product, gathered, share) = xs[rank.number], outs[rank.number]
            rank.AllGatherMatmul(x[:m], *factors[rank.number], rank.group, 0, 0, 1, product, gathered)
            rank.MatmulReduceScatter(x, *factors[rank.number], rank.group, *SUM, share)

        group_of(size).each(work)
        rows = torch.cat([x[:m] for x in xs])
        terms = [added(x.double() @ weight.double(), bias) for x, (weight, bias) in zip(xs, factors, strict=True)]
        for (product, gathered, _), (weight, bias) in zip(outs, factors, strict=True):
            assert_summed(product, [added(rows.double() @ weight.double(), bias)])
            assert gathered.numel() == 0 or torch.equal(gathered, rows)
        assert_summed(torch.cat([share for *_, share in outs]), terms)

    for turn in range(6):
        check(turn, cases.choice(HALVES))


@pytest.mark.parametrize("m", [6, 600])
@pytest.mark.parametrize("per_token", [False, True])
def test_quantised_gather_and_scatter(group_of, cases, m, per_token):
    parts = [Quantized(cases, m, 40, 17, torch.half, per_token) for _ in range(2)]
    outs = [[cases.tensor([rows, 17], torch.half) for rows in (2 * m, m // 2)] for _ in range(2)]

    def work(rank):
        own, (product, share) = parts[rank.number], outs[rank.number]
        scales = [own.row_scales[:, None], own.scales[None]] if per_token else [None, packed_scales(own.scales)[None]]
        factors = [own.x, own.weight, None, *scales, None, 0, rank.group]
        rank.AllGatherMatmulV2(*factors, 0, 0, 1, 0, "aiv", product, None, None)
        rank.MatmulReduceScatterV2(*factors, *SUM, 0, "aiv", share, None)

    group_of(2).each(work)
    for own, (product, _) in zip(parts, outs, strict=True):
        assert_summed(product, [torch.cat([own.product(rows) for rows in parts])])
    assert_summed(torch.cat([share for _, share in outs]), [own.product() for own in parts])


@pytest.mark.parametrize("size", SIZES)
def test_products_beside_all_to_all(group_of, cases, size):
    def check(turn, dtype):
        m, k, n = some_rows(cases, turn), cases.randint(1, 20), cases.randint(1, 20)
        xs, weights = (
            [cases.tensor(shape, dtype) for _ in range(size)] for shape in ([m * size, k], [k * size, n * size])
        )
        bias, transposed = maybe(cases, [n * size], dtype), cases.choice([False, True])
        outs = [
            [cases.tensor(shape, dtype) for shape in ([m * size, n], [m, n * size], [m, k * size])] for _ in range(size)
        ]

        def work(rank):
            x, weight, (before, after, joined) = xs[rank.number], weights[rank.number], outs[rank.number]
            version, options = ("V2", [rank.group, "aiv"]) if turn < 2 else ("", [rank.group])
            short, whole = (each.T if transposed else each for each in (weight[:k], weight))
            rank.run(f"MatmulAlltoAll{version}", x[:m], short, bias, None, *options, False, transposed, before)
            rank.run(f"AlltoAllMatmul{version}", x, whole, bias, [-2, -1], *options, False, transposed, after, joined)

        group_of(size).each(work)
        products = torch.cat([added(x[:m].double() @ w[:k].double(), bias) for x, w in zip(xs, weights, strict=True)])
        assert_summed(torch.cat([out[0] for out in outs], 1), [products])
        assert torch.equal(torch.cat([out[2] for out in outs]), torch.cat(xs, 1))
        for (_, after, joined), weight in zip(outs, weights, strict=True):
            assert_summed(after, [added(joined.double() @ weight.double(), bias)])

    for turn in range(4):
        check(turn, cases.choice(HALVES))


@pytest.mark.parametrize("size", SIZES)
def test_grouped_products_beside_all_to_all(group_of, cases, size):
    def check(turn, dtype):
        experts, k = cases.randint(1, 3), cases.randint(1, 40)
        counts = (cases.values([size, size, experts], torch.int64) // 10).clamp(min=0)  # from, to, expert
        xs = [cases.tensor([int(own.sum()), k], dtype) for own in counts]
        weights, shared = cases.values([size, experts, k, k], dtype), cases.tensor([k, 5], dtype)
        extra, transposed = maybe(cases, [4, k], dtype), cases.choice([False, True])

        def work(rank):
            x, sent, received = xs[rank.number], counts[rank.number], counts[:, rank.number]
            version, group = ("V2", [rank.group, "ai_cpu", size]) if turn < 2 else ("", [rank.group, size])
            own, common = (each.mT if transposed else each for each in (weights[rank.number], shared))
            lists = [each.flatten().tolist() for each in (sent, received)]
            rows, first = (torch.empty(int(received.sum()), k, dtype=dtype) for _ in range(2))
            back, extras = (
                torch.empty_like(x),
                [None if extra is None else torch.empty(4, 5, dtype=dtype) for _ in range(2)],
            )
            operands, flags = [own, None, None, extra, None if extra is None else common, *group], [transposed] * 2
            rank.run(f"AlltoAllvGroupedMatMul{version}", x, *operands, *lists, *flags, True, first, extras[0], rows)
            rank.run(f"GroupedMatMulAlltoAllv{version}", rows, *operands, *lists[::-1], *flags, back, extras[1])
            return rows, first, back, extras

        results = group_of(size).each(work)
        runs = [x.split(own.flatten().tolist()) for x, own in zip(xs, counts, strict=True)]
        for number, (rows, first, back, extras) in enumerate(results):
            arrived = [(run[number * experts + e], weights[number, e]) for e in range(experts) for run in runs]
            assert torch.equal(rows, torch.cat([run for run, _ in arrived]))
            assert_close(first, torch.cat([run.double() @ weight.double() for run, weight in arrived]), scale=1)
            pairs = zip(runs[number], weights.flatten(0, 1), strict=True)
            assert_close(back, torch.cat([run.double() @ weight.double() for run, weight in pairs]), scale=1)
            for each in extras * (extra is not None):
                assert_close(each, extra.double() @ shared.double(), scale=1)

    for turn in range(4):
        check(turn, cases.choice(HALVES))


def test_bad_arguments_are_refused_and_spoil_nothing(group_of):
    x, weight, out = torch.ones(5, 8).half(), torch.ones(8, 4).half(), torch.empty(5, 4).half()

    def work(rank):
        with refused('no communicator named "nobody"'):
            rank.MatmulAllReduce(x, weight, None, "nobody", *SUM, out)
        with refused('reduceOp is "max"'):
            rank.MatmulAllReduce(x, weight, None, rank.group, "max", 0, 1, out)
        with refused("x1 has 5 rows, which 2 ranks cannot share"):
            rank.MatmulReduceScatter(x, weight, None, rank.group, *SUM, out[:2])
        with refused("output"):
            rank.AllGatherMatmul(x, weight, None, rank.group, 0, 0, 1, out, None)
        with refused("worldSize is 3, but the group has 2"):
            rank.DistributeBarrier(x, rank.group, 3)
        rank.DistributeBarrier(x, rank.group, 2)
        rank.DistributeBarrierV2(x, None, None, rank.group, 2)

    group_of(2).each(work)


def test_ranks_whose_shapes_differ_both_fail(group_of):
    def work(rank):
        x = torch.ones(600 + 2 * rank.number, 8).half()
        rank.MatmulAllReduce(x, torch.ones(8, 8).half(), None, rank.group, *SUM, torch.empty_like(x))

    with group_of(2, own=True) as ranks:
        for error in ranks.errors(work):
            assert isinstance(error, StatusError)
            assert error.status == PEER_FAILED
            assert "the calls do not match" in str(error)
