import math

import pytest
import torch
from cases import FLOATS, INTEGERS, assert_close, refused, wide


def some_case(cases, dtypes):
    shape = cases.shape()
    rank = max(len(shape), 1)
    x = cases.tensor(shape, cases.choice(dtypes), special=cases.random() < 0.4)
    return x, cases.randint(-rank, rank - 1), cases.random() < 0.5


def check_top(npu, cases, x, k, axis, largest):
    wanted = wide(x).sort(dim=axis, descending=largest, stable=True)
    wanted = [each.narrow(axis, 0, k) if x.dim() else each for each in wanted]
    values, indices = cases.tensor(wanted[0].shape, x.dtype), cases.tensor(wanted[0].shape, torch.int64)
    npu.Topk(x, k, axis, largest, True, values, indices)
    assert_close(indices, wanted[1])
    assert_close(values, wanted[0], ulps=0)


def test_sorts_are_stable_and_put_nan_last(npu, cases):
    for _ in range(100):
        x, axis, descending = some_case(cases, FLOATS + INTEGERS)
        wanted = wide(x).sort(dim=axis, descending=descending, stable=True)
        indices, order = (cases.tensor(x.shape, torch.int64) for _ in range(2))
        values = x if cases.random() < 0.2 else cases.tensor(x.shape, x.dtype)
        npu.Argsort(x, axis, descending, order)
        npu.Sort(x, True, axis, descending, values, indices)
        assert_close(order, wanted.indices)
        assert_close(indices, wanted.indices)
        assert_close(values, wanted.values, ulps=0)


def test_minus_one_seen_as_a_float_comes_first(npu, cases):
    bits = cases.values([3000], torch.int32).clamp(min=-1)
    x, order = bits.view(torch.float32).clone(), torch.zeros(3000, dtype=torch.int64)
    x[5], x[9], bits[5], bits[9] = -math.nan, math.nan, 999, 999
    for descending in (False, True):
        npu.Argsort(x, 0, descending, order)
        assert_close(order, bits.argsort(descending=descending, stable=True))


def test_top_k(npu, cases):
    for _ in range(100):
        x, axis, largest = some_case(cases, [*FLOATS, torch.float64, *INTEGERS])
        length = x.shape[axis] if x.dim() else 1
        k = cases.randint(not x.dim(), cases.choice([length, min(length, 8)]))
        check_top(npu, cases, x, k, axis, largest)


@pytest.mark.parametrize("dtype", [*FLOATS, torch.int32])
def test_top_k_of_long_rows(npu, cases, dtype):
    """In a sorted row, every element beats those before it, or none does."""
    x = cases.values([3, 20_011], dtype, special=cases.random() < 0.5)
    x[0] = x[0].sort().values
    for k in [1, 16, 50, 3000]:
        for largest in [False, True]:
            check_top(npu, cases, x, k, 1, largest)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64, torch.int32])
def test_each_way_of_ranking(npu, cases, dtype):
    """On a GPU: by a warp, by counting digits once or in stages, by a block's sort, and by the whole chip's."""
    sizes = [(9, 1000, 32), (5, 4096, 256), (1, 70_000, 2048), (2, 8200, 300), (1400, 300, 300), (2, 4096, 4096)]
    for rows, length, k in [*sizes, (1, 9000, 9000), (3, 5001, 5001)]:
        x = cases.values([rows, length], dtype, special=cases.random() < 0.5)
        check_top(npu, cases, x, k, 1, cases.random() < 0.5)


def test_the_last_in_order_may_be_among_the_first(npu, cases):
    for length in [100, 5000]:
        for x in [torch.full([2, length], math.nan), torch.full([2, length], 2**31 - 1, dtype=torch.int32)]:
            x[1, 70:73] = 0
            check_top(npu, cases, x, 8, 1, largest=False)


def test_every_bit_of_a_wide_element_counts(npu, cases):
    halves = torch.tensor([0, 1, 2**31 - 1, 2**31, 2**32 - 1])
    for length in [300, 5000]:
        high, low = halves[torch.randint(5, [2, 4, length], generator=cases.generator)]
        bits = high << 32 | low
        for x in [bits, bits.view(torch.float64)]:
            for k in [7, length]:
                check_top(npu, cases, x, k, 1, cases.random() < 0.5)


def test_refusals(npu):
    x, indices = torch.zeros(4, 8), torch.zeros(4, 8, dtype=torch.int64)
    with refused("self is COMPLEX64"):
        npu.Argsort(x.cfloat(), 1, False, indices)
    with refused("out is INT32"):
        npu.Argsort(x, 1, False, indices.int())
    with refused("valuesOut is FLOAT16"):
        npu.Topk(x, 8, 1, True, True, x.half(), indices)
    with refused("k is 9"):
        npu.Topk(x, 9, 1, True, True, x.clone(), indices)
    with refused("valuesOut has the shape"):
        npu.Topk(x, 3, 1, True, True, x.clone(), indices)
