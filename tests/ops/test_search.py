"""Searches, histograms and order statistics."""

import pytest
import torch
from cases import FAULT, FLOATS, INTEGERS, assert_close, refused, wide
from test_index import assert_same

NUMBERS = [*FLOATS, *INTEGERS, torch.float64]


def test_search_sorted(npu, cases):
    for outer, count in [*((cases.shape(0, 2)[:1], cases.length()) for _ in range(40)), ([3], 20_000)]:
        outer = [min(length, 33) for length in outer]
        sequence = cases.tensor([*outer, cases.length()], cases.choice(NUMBERS))
        x = cases.tensor([*outer, count], cases.choice([sequence.dtype, *NUMBERS[::2]]), special=True)
        narrow, right, sorter = cases.random() < 0.5, cases.random() < 0.5, sequence.argsort()
        if cases.random() < 0.7:
            sequence, sorter = cases.laid_out(sequence.sort().values), None
        options = {"out_int32": narrow, "right": right}
        wanted = torch.searchsorted(
            sequence.contiguous(), x.contiguous(), sorter=None if sorter is None else sorter.contiguous(), **options
        )
        out = cases.tensor(x.shape, wanted.dtype)
        npu.SearchSorted(sequence, x, narrow, right, sorter, out)
        assert_same(out, wanted)
        if not outer and sorter is None:
            npu.Bucketize(x, sequence, narrow, right, out.zero_())
            assert_same(out, wanted)
            value, out = cases.choice([0.5, 7]), cases.tensor([], wanted.dtype)
            npu.SearchSorteds(sequence, value, narrow, right, None, out)
            assert_same(out, torch.searchsorted(sequence.contiguous(), value, **options))


def test_is_in(npu, cases):
    for _ in range(15):
        x, invert = cases.tensor(cases.shape(0, 3), cases.choice(NUMBERS)), cases.random() < 0.5
        value = x.flatten()[-1].item() if x.numel() and cases.random() < 0.5 else 101
        out, one = cases.tensor(x.shape, torch.bool), cases.tensor([], torch.bool)
        npu.IsInTensorScalar(x, value, False, invert, out)
        npu.IsInScalarTensor(value, x, False, invert, one)
        assert_same(out, torch.isin(x, value, invert=invert))
        assert_same(one, torch.isin(value, x, invert=invert))


def test_histc(npu, cases):
    for shape in [*(cases.shape(empty=False) for _ in range(20)), [200_000]]:
        (low, high), bins = cases.choice([(0, 0), (-1, 1.5), (3, 50)]), cases.choice([1, 7, 100, 3000])
        x = cases.tensor(shape, cases.choice([torch.float32, torch.float64, torch.int32]), special=low != high)
        out = cases.tensor([bins], x.dtype)
        npu.Histc(x, bins, low, high, out)
        assert_same(out, torch.histc(x if x.is_floating_point() else x.double(), bins, low, high).to(x.dtype))
    with refused("not finite", FAULT):
        npu.Histc(torch.tensor([1, torch.inf]), 3, 0, 0, torch.zeros(3))


def test_bincount(npu, cases):
    for _ in range(15):
        x, least = cases.tensor([cases.length(empty=False)], cases.choice(INTEGERS)).abs_(), cases.choice([0, 150])
        weights = cases.choice([None, cases.tensor(x.shape, cases.choice([torch.float32, torch.float64, torch.int32]))])
        wanted = x.bincount(weights, least)
        out = cases.tensor(wanted.shape, wanted.dtype)
        npu.Bincount(x, weights, least, out)
        assert_close(out, wanted)
    with refused("index -1 is out of range", FAULT):
        npu.Bincount(torch.tensor([-1]), None, 0, torch.zeros(3))


@pytest.mark.parametrize("name", ["Kthvalue", "MedianDim", "NanMedianDim"])
def test_order_statistics(npu, cases, name):
    for shape in [*(cases.shape(0, 3, empty=False) for _ in range(30)), [40, 3000]]:
        x, keep = cases.tensor(shape, cases.choice(NUMBERS), special=cases.random() < 0.5), cases.random() < 0.5
        dim = cases.randrange(-len(shape), len(shape)) if shape else 0
        if name == "Kthvalue":
            k = cases.randint(1, shape[dim] if shape else 1)
            arguments, wanted = [k, dim, keep], x.kthvalue(k, dim, keep)
        else:
            arguments, wanted = [dim, keep], (x.median if name == "MedianDim" else x.nanmedian)(dim, keep)
        values, places = cases.tensor(wanted.values.shape, x.dtype), cases.tensor(wanted.values.shape, torch.int64)
        npu.run(name, x, *arguments, values, places)
        assert_same(values, wanted.values)
        chosen = x.gather(dim, places if keep or not shape else places.unsqueeze(dim))
        assert_same(chosen.reshape(values.shape), values)
        if name == "MedianDim":  # PyTorch's other ties go any way
            assert_same(places, wanted.indices)


def test_medians_of_all(npu, cases):
    for shape in [*(cases.shape(empty=False) for _ in range(15)), [0]]:
        x = cases.tensor(shape, cases.choice(NUMBERS if shape != [0] else FLOATS), special=cases.random() < 0.5)
        for operator, wanted in [(npu.Median, wide(x).median()), (npu.NanMedian, wide(x).nanmedian())]:
            out = cases.tensor([], x.dtype)
            operator(x, out)
            assert_same(out, wanted.to(x.dtype))


def test_refusals(npu):
    x, out = torch.zeros(2, 3), torch.zeros(2, dtype=torch.int64)
    with refused("k is 4"):
        npu.Kthvalue(x, 4, 1, False, torch.zeros(2), out)
    with refused("empty in dimension 1"):
        npu.MedianDim(x[:, :0], 1, False, torch.zeros(2), out)
    with refused("last dimensions"):
        npu.SearchSorted(x, x[0, :2], False, False, None, out)
    with refused("bins is 0"):
        npu.Histc(x, 0, 0, 1, torch.zeros(0))
