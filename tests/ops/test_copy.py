"""Copies, casts and fills."""

import math

import pytest
import torch
from cases import FLOATS, INTEGERS, refused

UNSIGNED = [torch.uint16, torch.uint32, torch.uint64]
DTYPES = [*FLOATS, torch.float64, *INTEGERS, *UNSIGNED, torch.bool, torch.complex64, torch.complex128]

pytestmark = pytest.mark.filterwarnings("ignore:Casting complex values")


def assert_same(got, wanted):
    torch.testing.assert_close(got, wanted.to(got.dtype).expand(got.shape), rtol=0, atol=0, equal_nan=True)


def convertible(cases, shape, source, to):
    """Values whose conversion PyTorch defines."""
    if not (source.is_floating_point or source.is_complex):
        return (cases.values(shape, torch.int64) * cases.choice([1, 331, 1 << 24 | 1, 1 << 55 | 1])).to(source)
    if to.is_floating_point or to.is_complex or to == torch.bool:
        return cases.values(shape, source, special=True)
    values = cases.values(shape, source) * 20
    return values if to.is_signed else values.abs().to(source)


@pytest.mark.parametrize("source", DTYPES)
def test_every_pair_of_dtypes_converts(npu, cases, source):
    for to in DTYPES:
        for shape in [[1031], cases.shape()]:
            x, out = cases.laid_out(convertible(cases, shape, source, to)), cases.tensor(shape, to)
            npu.Cast(x, to, out)
            assert_same(out, x)


def test_copies_broadcast_with_any_strides(npu, cases):
    for _ in range(400):
        shape, to = cases.shape(), cases.choice(DTYPES)
        source = cases.choice([to, cases.choice(DTYPES)])
        x = cases.laid_out(convertible(cases, cases.broadcastable_to(shape), source, to))
        out = cases.tensor(shape, to)
        npu.InplaceCopy(out, x)
        assert_same(out, x)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32, torch.int64])
def test_transposes(npu, cases, dtype):
    for _ in range(30):
        rows, columns = (cases.choice([2, 3, 4, 8, 17, 64, 65, 100, 256, 321, 1024]) for _ in range(2))
        x = cases.values([2, columns, rows], dtype).mT
        out = cases.values([2, rows, columns], cases.choice([dtype, dtype, torch.bfloat16]))
        npu.InplaceCopy(out, x)
        assert_same(out, x)


@pytest.mark.parametrize(
    ("shape", "source", "to"),
    [([2, 33, 3, 70], torch.complex128, torch.complex128), ([3, 130, 9, 301], torch.float32, torch.float16)],
)
def test_channels_move_last(npu, cases, shape, source, to):
    x = cases.values(shape, source)
    out = torch.empty(shape, dtype=to, memory_format=torch.channels_last)
    npu.InplaceCopy(out, x)
    assert_same(out, x)


def test_aligned_rows_with_ragged_ends(npu, cases):
    for _ in range(100):
        columns, source = cases.randint(1, 48), cases.choice(DTYPES)
        to = cases.choice([source, cases.choice(DTYPES)])
        x, out = convertible(cases, [5, 48], source, to)[:, :columns], cases.values([5, 64], to)[:, :columns]
        npu.InplaceCopy(out, x)
        assert_same(out, x)


def test_large_outputs_are_streamed(npu, cases):
    x = torch.arange(2048 * 2064, dtype=torch.int32).view(2048, 2064)
    memory = torch.zeros(x.numel() + 1, dtype=torch.int32)
    for source, out in [(x, memory[1:]), (x.t(), memory[:-1]), (x, memory[1:].view(torch.float32))]:
        npu.InplaceCopy(out.view(source.shape), source)
        assert torch.equal(out.view(source.shape), source.to(out.dtype))
    npu.InplaceFillScalar(memory[1:], 7)
    assert (memory[1:] == 7).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_short_floats_round_to_even(npu, dtype):
    every = torch.arange(1 << 16).to(torch.int16).view(dtype)
    exact = torch.empty(1 << 16)
    npu.Cast(every, torch.float32, exact)
    assert_same(exact, every)
    tie = 1 << (12 if dtype == torch.float16 else 15)
    x = (exact.view(torch.int32) + torch.tensor([[0], [1], [tie - 1], [tie], [tie + 1]], dtype=torch.int32)).view(
        torch.float32
    )
    out = torch.empty(x.shape, dtype=dtype)
    npu.Cast(x, dtype, out)
    assert_same(out, x)


@pytest.mark.parametrize("source", [torch.float32, torch.float64])
@pytest.mark.parametrize("to", [torch.int32, torch.int64])
def test_reals_saturate(npu, source, to):
    out, limits = torch.ones(5, dtype=to), torch.iinfo(to)
    npu.Cast(torch.tensor([math.nan, math.inf, 1e30, -1e30, -2.9], dtype=source), to, out)
    assert out.tolist() == [0, limits.max, limits.max, limits.min, -2]


@pytest.mark.parametrize("dtype", DTYPES)
def test_fills(npu, cases, dtype):
    for value in [2.75, 0.25, 101, True, torch.tensor(3.0, dtype=torch.float16), torch.tensor(1 << 62 | 1)]:
        out = cases.tensor(cases.shape(), dtype)
        npu.InplaceFillScalar(out, value)
        assert_same(out, torch.as_tensor(value))
        npu.InplaceZero(out)
        assert_same(out, torch.tensor(0))


def test_refusals(npu):
    x = torch.zeros(2, 3)
    with refused("src of shape .* does not broadcast"):
        npu.InplaceCopy(x, torch.zeros(2))
    with refused("out is FLOAT; it must be INT32"):
        npu.Cast(x, torch.int32, x.clone())
    with refused("out has the shape"):
        npu.Cast(x, torch.float32, torch.zeros(6))
