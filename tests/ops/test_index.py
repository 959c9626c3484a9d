"""Gathers and scatters. Of repeated indices the last wins, as it does in PyTorch on one thread."""

import pytest
import torch
from cases import FAULT, FLOATS, INTEGERS, NOT_IMPLEMENTED, refused

REALS = [*FLOATS, *INTEGERS, torch.float64, torch.bool]
DTYPES = [*REALS, torch.complex64, torch.complex128]


def assert_same(got, wanted):
    torch.testing.assert_close(got, wanted, rtol=0, atol=0, equal_nan=True)


def indices(cases, shape, length):
    values = torch.randint(length, shape, generator=cases.generator)
    return cases.laid_out(values.to(cases.choice([torch.int32, torch.int64])))


def tables(cases, count=50, dtypes=DTYPES):
    """Each with a dimension to index. The last are shared among threads, by rows and by columns."""
    shapes = [cases.shape(1, 4) for _ in range(count)]
    for shape, dim in [*((s, cases.randrange(-len(s), len(s))) for s in shapes), ([700, 333], 0), ([9, 40000], 0)]:
        shape[dim] = max(shape[dim], 1)
        yield cases.tensor(shape, cases.choice(dtypes)), dim


def count_for(cases, x, dim):
    return cases.randint(0, 2 * x.shape[dim] + 2)


def test_gathers_of_slices(npu, cases):
    for x, dim in tables(cases):
        index = indices(cases, [count_for(cases, x, dim)], x.shape[dim])
        wanted = x.index_select(dim, index)
        out = cases.tensor(wanted.shape, x.dtype)
        npu.IndexSelect(x, dim, index, out)
        assert_same(out, wanted)

        index = indices(cases, [cases.randint(1, 3) for _ in range(cases.randint(0, 3))], x.shape[dim])
        wanted = x[(*[slice(None)] * (dim % x.dim()), index.long())]
        out = cases.tensor(wanted.shape, x.dtype)
        npu.GatherV2(x, dim, index, out)
        assert_same(out, wanted)


def test_one_index_and_no_dimensions(npu):
    x, out = torch.arange(6.0).view(3, 2), torch.zeros(1, 2)
    npu.IndexSelect(x, 0, torch.tensor(2), out)
    assert out.tolist() == [[4, 5]]
    one, zero, out = torch.tensor(7.0), torch.tensor(0), torch.tensor(0.0)
    npu.IndexSelect(one, 0, zero[None], out)
    npu.InplaceScatter(out, 0, zero, one, 1)
    npu.Gather(out, -1, zero, one)
    assert one.item() == 14


def test_embedding(npu, cases):
    # The last two outputs are written past the cache.
    for width, shape in [
        *((cases.length(), cases.shape(0, 2)[:2]) for _ in range(15)),
        (1031, [4100]),
        (16, [270_000]),
    ]:
        weight, index = cases.values([50, width], torch.float32), indices(cases, shape, 50)
        if index.numel() * width > 5_000_000:
            continue
        out = torch.empty(*shape, width)
        npu.Embedding(weight, index, out)
        assert torch.equal(out, weight[index.long()])


def element_indices(cases, x, dim):
    shape = [length if cases.random() < 0.7 else cases.randint(0, length) for length in x.shape]
    shape[dim] = count_for(cases, x, dim)
    stored = [min(length, 1) if cases.random() < 0.25 else length for length in shape]
    return indices(cases, stored, x.shape[dim]).expand(shape)


def test_gather(npu, cases):
    for x, dim in tables(cases):
        index = element_indices(cases, x, dim)
        out = cases.tensor(index.shape, x.dtype)
        npu.Gather(x, dim, index, out)
        assert_same(out, x.gather(dim, index.long()))


def check_both_forms(cases, x, wanted, operator, in_place, *arguments):
    out = cases.tensor(x.shape, x.dtype)
    operator(x, *arguments, out)
    assert_same(out, wanted)
    in_place(x, *arguments)
    assert_same(x, wanted)


def test_index_copy(npu, cases):
    for x, dim in tables(cases):
        shape = [*x.shape]
        shape[dim] = count_for(cases, x, dim)
        index, source = indices(cases, [shape[dim]], x.shape[dim]), cases.tensor(shape, x.dtype)
        wanted = x.clone()
        for i, at in enumerate(index.tolist()):
            wanted.select(dim, at).copy_(source.select(dim, i))
        check_both_forms(cases, x, wanted, npu.IndexCopy, npu.InplaceIndexCopy, dim, index, source)


def test_index_fill(npu, cases):
    for x, dim in tables(cases, 30, [*FLOATS, torch.int32, torch.int64, torch.bool]):
        index = [cases.randrange(-x.shape[dim], x.shape[dim]) for _ in range(count_for(cases, x, dim))]
        value = cases.choice([-1.0, 0.3, 5])
        wanted = x.index_fill(dim, torch.tensor(index, dtype=torch.int64), value)
        check_both_forms(cases, x, wanted, npu.IndexFillTensor, npu.InplaceIndexFillTensor, dim, index, value)


@pytest.mark.parametrize(("reduce", "options"), [(0, {}), (1, {"reduce": "add"}), (2, {"reduce": "multiply"})])
@pytest.mark.filterwarnings("ignore:The reduce argument")
def test_scatter(npu, cases, reduce, options):
    for x, dim in tables(cases, 50, REALS if reduce else DTYPES):
        index = element_indices(cases, x, dim)
        src = cases.tensor([length + cases.choice([0, 0, 1]) for length in index.shape], x.dtype)
        wanted = x.scatter(dim, index.long().contiguous(), src, **options)
        check_both_forms(cases, x, wanted, npu.Scatter, npu.InplaceScatter, dim, index, src, reduce)


@pytest.mark.parametrize(("reduce", "options"), [(0, {}), (1, {"reduce": "add"}), (2, {"reduce": "multiply"})])
@pytest.mark.parametrize(
    ("table", "dim", "stored", "shape"),
    [
        ([2100, 9], 1, [2100, 150], [2100, 150]),
        ([3, 66_000], 0, [6, 66_000], [6, 66_000]),
        ([3, 500], 1, [3, 5000], [3, 5000]),
        ([40, 2, 24], 0, [1500, 2, 1], [1500, 2, 24]),
        ([5], 0, [1], [3000]),
        ([2, 5, 30_001], 2, [2, 5, 17_000], [2, 5, 17_000]),
        ([2, 500], 1, [2, 17_000], [2, 17_000]),
        ([300, 12], 0, [1203, 1], [1203, 12]),
    ],
    ids=[
        "many rows",
        "many columns",
        "long rows",
        "shared by rows",
        "all alike",
        "long tables",
        "longer rows",
        "whole rows",
    ],
)
@pytest.mark.filterwarnings("ignore:The reduce argument")
def test_scatters_keep_their_order(npu, cases, reduce, options, table, dim, stored, shape):
    for dtype in [torch.float32, cases.choice(INTEGERS), cases.choice([torch.float64, torch.bool])]:
        x, index = cases.values(table, dtype), indices(cases, stored, table[dim]).expand(shape)
        src = cases.values(shape, dtype)
        if reduce == 2 and dtype != torch.bool:
            src = 1 + src / 64 if dtype.is_floating_point else src | 1  # or the products would soon be 0
        wanted = x.scatter(dim, index.long().contiguous(), src, **options)
        npu.InplaceScatter(x, dim, index, src, reduce)
        assert_same(x, wanted)


@pytest.mark.parametrize("repeats", [0, 1])
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_many_rows_with_one_repeated_or_none(npu, cases, repeats, dtype):
    x, rows = cases.values([700, 300], torch.float32), cases.values([500, 300], torch.float32)
    index = torch.randperm(700, generator=cases.generator)[:500]
    index[250 : 250 + repeats] = index[249]
    wanted = x.scatter(0, index[:, None].expand(rows.shape), rows)
    npu.InplaceIndexCopy(x, 0, index.to(dtype), rows)
    assert torch.equal(x, wanted)


def test_a_few_writes_to_a_long_table(npu, cases):
    x, src = torch.zeros(17_000_000, dtype=torch.int8), cases.values([600], torch.int8)
    index = torch.randint(170, [600], generator=cases.generator) * 99_991
    wanted = x.scatter(0, index, src)
    npu.InplaceScatter(x, 0, index, src, 0)
    assert torch.equal(x, wanted)


@pytest.mark.parametrize("tokens", [1, 7, 100, 300, 5000])
def test_rows_of_any_alignment(npu, cases, tokens):
    for width, dtype in [(64, torch.float16), (12, torch.bfloat16), (6, torch.int16), (34, torch.int8)]:
        cache, rows = cases.values([2, 90, width], dtype), cases.values([2, tokens, width], dtype)
        index = indices(cases, [tokens], 90)
        wanted = cache.scatter(1, index.long()[:, None].expand(rows.shape), rows)
        npu.InplaceIndexCopy(cache, 1, index, rows)
        assert_same(cache, wanted)
        npu.IndexSelect(cache, 1, index, rows)
        assert_same(rows, wanted.index_select(1, index))


@pytest.mark.parametrize("bad", [-1, 4, 2**32])
def test_an_index_out_of_range_is_a_fault(npu, bad):
    x, rows, index = torch.zeros(4, 32), torch.zeros(2, 32), torch.tensor([1, bad])
    elements = index[:, None].repeat(1, 32)
    for call in (
        lambda: npu.IndexSelect(x, 0, index, rows),
        lambda: npu.Gather(x, 0, elements, rows),
        lambda: npu.InplaceIndexCopy(x, 0, index, rows),
        lambda: npu.InplaceScatter(x, 0, elements, rows, 1),
    ):
        with refused(f"index {bad} is out of range", FAULT):
            call()


@pytest.mark.parametrize("count", [300, 5000])
def test_one_bad_index_among_many_is_a_fault(npu, count):
    index = torch.arange(count) % 4
    index[count // 2] = 4
    for dtype, reduce in [(torch.float32, 0), (torch.float32, 1), (torch.int32, 1)]:
        with refused("index 4 is out of range", FAULT):
            npu.InplaceScatter(torch.zeros(4, dtype=dtype), 0, index, torch.ones(count, dtype=dtype), reduce)


def test_refusals(npu):
    x, index = torch.zeros(2, 3), torch.zeros(2, 3, dtype=torch.int64)
    with refused("index is FLOAT"):
        npu.Gather(x, 0, x, x.clone())
    with refused("exceeds self"):
        npu.Gather(x[:1], 1, index, x.clone())
    with refused("out has the shape"):
        npu.GatherV2(x, 0, index, x.clone())
    with refused("dim is 2"):
        npu.IndexSelect(x, 2, index[0], x.clone())
    with refused("source has the shape"):
        npu.InplaceIndexCopy(x, 0, index[0], x.clone())
    with refused("is empty"):
        npu.InplaceIndexCopy(x[:0], 0, index[0, :2], x.clone())
    with refused("index holds 2"):
        npu.InplaceIndexFillTensor(x, 0, [2], 1.0)
    with refused("reduce is 3"):
        npu.InplaceScatter(x, 0, index, x.clone(), 3)
    with refused("within src"):
        npu.InplaceScatter(x, 0, index, x[:1].clone(), 0)
    with refused("COMPLEX64", NOT_IMPLEMENTED):
        npu.InplaceScatter(x.cfloat(), 0, index, x.cfloat(), 2)
