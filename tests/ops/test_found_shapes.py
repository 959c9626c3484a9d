"""Masks and unique elements. The second phase gives the outputs' handles the shapes that the data show."""

import ctypes

import pytest
import torch
from cases import FAULT, refused
from client import Call, Handle
from test_index import DTYPES, REALS, assert_same


def prepared(npu, call, name, arguments):
    """Returns the second phase."""
    size, executor = ctypes.c_uint64(), Handle()
    npu.check(f"aclnn{name}GetWorkspaceSize", *arguments, ctypes.byref(size), ctypes.byref(executor))
    workspace = call.allocate(size.value)
    return lambda: npu.check(f"aclnn{name}", workspace, size, executor, npu.stream)


def shape_of(npu, handle):
    lengths, rank = ctypes.POINTER(ctypes.c_int64)(), ctypes.c_uint64()
    npu.check("aclGetViewShape", handle, ctypes.byref(lengths), ctypes.byref(rank))
    return lengths[: rank.value]


def found(npu, name, inputs, outputs):
    with Call(npu) as call:
        arguments = call.arguments(name, [*inputs, *outputs])
        prepared(npu, call, name, arguments)()
        shapes = [shape_of(npu, handle) for handle in arguments[len(inputs) :]]
        npu.check("aclrtSynchronizeStream", npu.stream)
        call.bring_back()
    return [out.resize_(shape) for out, shape in zip(outputs, shapes, strict=True)]


def longs(*shape):
    return torch.full(shape, -7)


def masks(cases, count):
    """The last are shared among threads."""
    for shape in [*(cases.shape() for _ in range(count)), [300_007], [37, 3, 2100]]:
        share = cases.choice([0, 0.002, 0.2, 0.5, 0.97, 1]) if len(shape) < 3 or shape[0] != 37 else 0.6
        yield cases.laid_out(torch.rand(shape, generator=cases.generator) < share)


def test_nonzero(npu, cases):
    for mask in masks(cases, 30):
        dtype = cases.choice(DTYPES)
        x = cases.laid_out(torch.where(mask, cases.values(mask.shape, dtype, True), torch.zeros((), dtype=dtype)))
        assert_same(*found(npu, "Nonzero", [x], [longs(x.numel(), x.dim())]), x.nonzero())
        assert_same(*found(npu, "NonzeroV2", [x], [longs(x.dim(), x.numel())]), x.nonzero().T)


def test_masked_select_and_scatter(npu, cases):
    for mask in masks(cases, 40):
        x = cases.tensor(cases.choice([mask.shape, cases.broadcastable_to(mask.shape)]), cases.choice(DTYPES))
        given = mask.to(torch.uint8) * 6 if cases.random() < 0.3 else mask
        room = torch.zeros(mask.numel(), dtype=x.dtype)
        assert_same(*found(npu, "MaskedSelect", [x, given], [room]), x.masked_select(mask))
        x, source = cases.tensor(mask.shape, x.dtype), cases.tensor([int(mask.sum()) + cases.randint(0, 1)], x.dtype)
        wanted = x.contiguous().masked_scatter(mask, source)
        npu.InplaceMaskedScatter(x, given, source)
        assert_same(x, wanted)


@pytest.mark.parametrize("dtype", [torch.int16, torch.float32, torch.int64])
def test_just_enough_room(npu, cases, dtype):
    x, mask = cases.values([70_000], dtype), cases.values([70_000], torch.bool)
    room = torch.zeros(70_000, dtype=dtype)[: int(mask.sum())]
    npu.MaskedSelect(x, mask, room)
    assert_same(room, x[mask])
    with refused(f"the data give {len(room)} elements, but out has {len(room) - 1}", FAULT):
        npu.MaskedSelect(x, mask, room[1:])
    with refused("but source has", FAULT):
        npu.InplaceMaskedScatter(x, mask, room[1:])
    with refused("must be contiguous"):
        npu.MaskedSelect(x, mask, room[::2])


def few_values(cases, shape, dtype):
    return cases.laid_out(torch.randint(cases.choice([2, 3, 100]), shape, generator=cases.generator).to(dtype))


def test_unique_elements(npu, cases):
    for shape in [*(cases.shape() for _ in range(15)), [60_000]]:
        x = few_values(cases, shape, cases.choice(REALS))
        for name, flags, wanted in [
            ("Unique", [True, True], x.unique(return_inverse=True)),
            ("Unique2", [True, True, True], x.unique(return_inverse=True, return_counts=True)),
            ("UniqueConsecutive", [True, True, 1000], x.unique_consecutive(True, True)),
        ]:
            outputs = [torch.zeros(x.numel(), dtype=x.dtype), longs(*shape), longs(x.numel())][: len(wanted)]
            for got, each in zip(found(npu, name, [x, *flags], outputs), wanted, strict=True):
                assert_same(got, each)


def test_unique_without_the_rest(npu):
    x = torch.tensor([2, torch.nan, -0.0, 2, 0, torch.nan])
    values, inverse, counts = found(npu, "Unique2", [x, False, False, False], [torch.zeros(6), longs(0), longs(0)])
    assert_same(values, torch.tensor([0, 2, torch.nan, torch.nan]))
    assert inverse.shape == counts.shape == (0,)


def test_unique_slices(npu, cases):
    for _ in range(25):
        shape = [cases.randint(1, 3) for _ in range(cases.randint(1, 3))]
        dim = cases.randrange(-len(shape), len(shape))
        shape[dim] = cases.length(empty=False)
        x = few_values(cases, shape, cases.choice(REALS))
        for name, flags, wanted in [
            ("UniqueDim", [True, True], x.unique(True, True, True, dim)),
            ("UniqueConsecutive", [True, True], x.unique_consecutive(True, True, dim)),
        ]:
            outputs = [torch.zeros(shape, dtype=x.dtype), longs(shape[dim]), longs(shape[dim])]
            for got, each in zip(found(npu, name, [x, *flags, dim], outputs), wanted, strict=True):
                assert_same(got, each)


def test_the_handle_may_be_destroyed_before_the_launch(npu):
    x, out = torch.tensor([0, 5, 0, 7]), longs(4, 1)
    with Call(npu) as call:
        source, handle = call._tensor(x, False), call._tensor(out, True, owned=False)
        launch = prepared(npu, call, "Nonzero", [source, handle])
        npu.check("aclDestroyTensor", handle)
        heir = call._tensor(x, False)  # likely at the same address
        launch()
        assert shape_of(npu, heir) == [4]
        npu.check("aclrtSynchronizeStream", npu.stream)
        call.bring_back()
    assert out.flatten().tolist() == [1, 3, -7, -7]
