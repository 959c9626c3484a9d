"""Advanced indexing, and the scatters that reduce."""

import pytest
import torch
from cases import FAULT, FLOATS, NOT_IMPLEMENTED, assert_close, refused, wide
from test_index import DTYPES, REALS, assert_same, check_both_forms, count_for, element_indices, indices, tables

pytestmark = pytest.mark.filterwarnings("ignore:The reduce argument", "ignore:scatter_reduce")


def signed_indices(cases, shape, length):
    return indices(cases, shape, 2 * length).sub_(length)


def whole(cases, shape, dtype):
    """Their sums are exact in any order."""
    if dtype.is_complex:
        return cases.laid_out((cases.values(shape, dtype.to_real()).round() * (1 + 2j)).to(dtype))
    return cases.laid_out(cases.values(shape, dtype).round() if dtype.is_floating_point else cases.values(shape, dtype))


def subscripts(cases, x, with_mask):
    """As PyTorch takes them, and as aclnn does."""
    common = [cases.choice([1, 2, 3, 40]) for _ in range(cases.randint(0, 2))]
    key, axis = [], 0
    while axis < x.dim():
        if with_mask and (cases.random() < 0.5 or axis == x.dim() - 1):
            key.append(cases.tensor(x.shape[axis : cases.randint(axis + 1, x.dim())], torch.bool))
            axis += key[-1].dim()
            with_mask, common = False, None
            continue
        is_gap = with_mask or common is None or (cases.random() < 0.4 and axis != x.dim() - 1)
        key.append(None if is_gap else signed_indices(cases, cases.broadcastable_to(common), x.shape[axis]))
        axis += 1
    gap = cases.choice([None, torch.empty(0, dtype=x.dtype)])
    return key, [gap if index is None else index for index in key]


@pytest.mark.parametrize("with_mask", [False, True])
def test_index_and_index_put(npu, cases, with_mask):
    for shape in [*(cases.shape(1, 4, empty=False) for _ in range(50)), [300, 400]]:
        x = whole(cases, shape, cases.choice(DTYPES))
        key, given = subscripts(cases, x, with_mask)
        wanted = torch.ops.aten.index(x, key)
        if wanted.numel() > 300_000:
            continue
        out = cases.tensor(wanted.shape, x.dtype)
        npu.Index(x, given, out)
        assert_same(out, wanted)

        accumulate = cases.random() < 0.5
        values = whole(cases, cases.broadcastable_to(list(wanted.shape)), x.dtype)
        order = torch.ops.aten.index(torch.arange(x.numel()).view(shape), key).flatten()
        flat, terms = wide(x).flatten(), wide(values).expand(wanted.shape).flatten()
        wanted = (flat.scatter_add if accumulate else flat.scatter)(0, order, terms).view(shape)
        npu.IndexPutImpl(x, given, values, accumulate, False)
        assert_same(x, wanted.to(x.dtype))


def test_a_mask_beside_an_index(npu):
    x, mask, index = torch.arange(24.0).view(2, 3, 4), torch.tensor([True, False, True]), torch.tensor([[-1], [0]])
    out = torch.empty(2, 2, 4)
    npu.Index(x, [index, mask], out)
    assert_same(out, x[index, mask])
    with refused("the data give 2 elements", FAULT):
        npu.Index(x, [None, mask], torch.empty(2, 3, 4))
    with refused("beside other indices", NOT_IMPLEMENTED):
        npu.IndexPutImpl(x, [index, mask], torch.tensor(1.0), False, False)


def test_an_empty_index_of_the_tensors_own_dtype(npu):
    x, nothing = torch.arange(6).view(2, 3), torch.empty(0, dtype=torch.int64)
    npu.Index(x, [nothing], torch.empty(0, 3, dtype=torch.int64))
    npu.IndexPutImpl(x, [nothing, nothing], torch.tensor(7), False, False)
    assert x.flatten().tolist() == list(range(6))


@pytest.mark.parametrize("bad", [-4, 3, 2**40])
def test_each_subscript_is_checked(npu, bad):
    x, good, index = torch.zeros(5, 3), torch.tensor([0, 0]), torch.tensor([1, bad])
    for call in (
        lambda: npu.Index(x, [good, index], torch.zeros(2)),
        lambda: npu.IndexPutImpl(x, [good, index], torch.zeros(2), True, True),
        lambda: npu.InplaceIndexFill(x, 1, index, 1.0),
        lambda: npu.Take(x[0], index, torch.zeros(2)),
    ):
        with refused(f"index {bad} is out of range for a dimension of length 3", FAULT):
            call()


def test_take_and_put(npu, cases):
    for x, _ in tables(cases, 15):
        if x.numel() == 0:
            continue
        x.copy_(whole(cases, x.shape, x.dtype))
        index = signed_indices(cases, cases.shape(0, 2), x.numel())
        out = cases.tensor(index.shape, x.dtype)
        npu.Take(x, index, out)
        assert_same(out, x.take(index.long()))
        source, accumulate = whole(cases, [index.numel()], x.dtype), cases.random() < 0.5
        wanted = wide(x).put(index.long(), wide(source), accumulate).to(x.dtype)
        npu.InplacePut(x, index, source, accumulate)
        assert_same(x, wanted)


def test_index_add_and_fill(npu, cases):
    for x, dim in tables(cases, 30, REALS):
        shape = [*x.shape]
        shape[dim] = count_for(cases, x, dim) // cases.choice([1, 8])
        index, source = indices(cases, [shape[dim]], x.shape[dim]), cases.tensor(shape, x.dtype)
        alpha = cases.choice([1, 3])
        alpha = True if x.dtype == torch.bool else alpha
        wanted, out = wide(x).index_add(dim, index, wide(source), alpha=alpha), cases.tensor(x.shape, x.dtype)
        npu.IndexAdd(x, dim, index, source, alpha, out)
        assert_close(out, wanted, scale=16 if x.element_size() > 2 else 0.01)
        npu.IndexAddV2(x, dim, index, source, alpha, 0, x)
        assert_same(x, out)

        index = signed_indices(cases, [shape[dim]], x.shape[dim])
        check_both_forms(
            cases, x, x.index_fill(dim, index.long(), 1), npu.IndexFill, npu.InplaceIndexFill, dim, index, 1
        )


@pytest.mark.parametrize("dtype", [*FLOATS, torch.float64])
def test_index_add_of_whole_rows(npu, cases, dtype):
    for rows, count, *rest in [(16, 2, 16), (40, 300, 3, 7), (700, 700, 171), (33, 33, 300)]:
        x, source, out = (cases.values([length, *rest], dtype) for length in (rows, count, rows))
        index, scale = indices(cases, [count], cases.choice([rows, 5])), 64 if x.element_size() > 2 else 0.05
        npu.IndexAdd(x, 0, index, source, 1, out)
        assert_close(out, wide(x).index_add(0, index, wide(source)), scale=scale)
        source = x if count == rows else source
        wanted = wide(x).index_add(0, index, wide(source))
        npu.IndexAdd(x, 0, index, source, 1, x)
        assert_close(x, wanted, scale=scale)
    index[3] = rows
    with refused(f"index {rows} is out of range", FAULT):
        npu.IndexAdd(x, 0, index, source, 1, out)


def test_scatters_of_a_value_and_of_sums(npu, cases):
    for x, dim in tables(cases, 15, REALS):
        x.copy_(whole(cases, x.shape, x.dtype))
        index = element_indices(cases, x, dim)
        src, out = whole(cases, index.shape, x.dtype), cases.tensor(x.shape, x.dtype)
        npu.ScatterAdd(x, dim, index, src, out)
        assert_same(out, wide(x).scatter_add(dim, index.long().contiguous(), wide(src)).to(x.dtype))
        reduce, options = cases.choice([(0, {}), (1, {"reduce": "add"})])
        wanted = wide(x).scatter(dim, index.long().contiguous(), 1, **options).to(x.dtype)
        check_both_forms(cases, x, wanted, npu.ScatterValue, npu.InplaceScatterValue, dim, index, 1, reduce)


@pytest.mark.parametrize(("reduce", "name"), [(1, "sum"), (2, "prod"), (3, "amax"), (4, "amin"), (5, "mean")])
def test_scatter_reduce(npu, cases, reduce, name):
    dtypes = [torch.float32, torch.bfloat16, torch.float64, torch.int32, torch.int64] + [torch.int8] * (name != "mean")
    for x, dim in tables(cases, 14, dtypes):
        index, include_self = element_indices(cases, x, dim), cases.random() < 0.5
        if index.numel() > 300_000:
            continue
        src = cases.tensor(index.shape, x.dtype, special=name.startswith("a"))
        wanted = wide(x).scatter_reduce(dim, index.long().contiguous(), wide(src), name, include_self=include_self)
        out = cases.tensor(x.shape, x.dtype)
        npu.ScatterReduce(x, dim, index, src, reduce, include_self, out)
        assert_close(out, wanted, ulps=8, scale=4 if x.element_size() > 2 else 0.01)
        npu.InplaceScatterReduce(x, dim, index, src, reduce, include_self)
        assert_same(x, out)


def test_updates_of_caches(npu, cases):
    cache, updates = cases.tensor([3, 2, 9, 5], torch.float16), cases.tensor([3, 2, 4, 5], torch.float16)
    starts, wanted = torch.tensor([5, 0, 2]), cache.clone()
    for batch, start in enumerate(starts):
        wanted[batch, :, start : start + 4] = updates[batch]
    npu.InplaceScatterUpdate(cache, starts, updates, -2)
    assert_same(cache, wanted)
    with refused("index 9 is out of range", FAULT):
        npu.InplaceScatterUpdate(cache, starts + 1, updates, 2)

    places, rows = torch.tensor([[2, 1], [0, 0]], dtype=torch.int32), cases.tensor([2, 9, 5], torch.float16)
    wanted[places[:, 0], places[:, 1]] = rows
    npu.ScatterNdUpdate(cache, places, rows)
    assert_same(cache, wanted)
    npu.GatherV3(cache[:, 0], 0, places[:, 0], 0, 1, rows)
    assert_same(rows, wanted[[2, 0], 0])


def test_subscripts_in_the_last_dimension(npu, cases):
    for depth in [1, 2, 3]:
        table = cases.tensor([4, 3, 5], cases.choice([torch.float16, torch.int32]))
        chosen = torch.tensor(cases.sample(range(table.shape[:depth].numel()), 4)).view(2, 2)
        columns = torch.unravel_index(chosen, table.shape[:depth])
        places = cases.laid_out(torch.stack(columns, -1))
        slices, out = cases.tensor([2, 2, *table.shape[depth:]], table.dtype), cases.tensor(table.shape, table.dtype)
        wanted = table.index_put(columns, slices)
        npu.ScatterNd(table, places, slices, out)
        assert_same(out, wanted)
        npu.GatherNd(table, places, False, slices)
        assert_same(slices, table[columns])
        npu.ScatterNdUpdateV2(out, places, slices, out.stride())
        assert_same(out, table)


def test_coalesce_sparse(npu, cases):
    places, values = torch.randint(4, [30, 2], generator=cases.generator).int(), whole(cases, [30, 3], torch.float32)
    wanted = torch.sparse_coo_tensor(places.T, values, [4, 4, 3], check_invariants=True).coalesce()
    distinct, inverse = (places[:, 0] * 4 + places[:, 1]).unique(return_inverse=True)
    new_places, new_values = (
        cases.tensor([len(distinct), 2], torch.int32),
        cases.tensor([len(distinct), 3], torch.float32),
    )
    npu.CoalesceSparse(distinct, inverse.int(), places, values, new_places, new_values)
    assert_same(new_places.T.long(), wanted.indices())
    assert_same(new_values, wanted.values())


def test_refusals(npu):
    x, index = torch.zeros(2, 3), torch.tensor([0, 1])
    with refused("more dimensions"):
        npu.Index(x, [index] * 3, torch.zeros(2))
    with refused("indices is FLOAT"):
        npu.Index(x, [x], x.clone())
    with refused("out has the shape"):
        npu.Index(x, [index], torch.zeros(2))
    with refused("is empty"):
        npu.Index(x[:0], [index], x.clone())
    with refused("values"):
        npu.IndexPutImpl(x, [index], torch.zeros(2), False, False)
    with refused("reduce is 6"):
        npu.InplaceScatterReduce(x, 0, index[None], x.clone(), 6, True)
