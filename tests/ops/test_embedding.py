import pytest
import torch
from cases import FAULT, FLOATS, assert_close, refused, wide
from test_index import assert_same, indices

SIZES = [(1000, 40, 130), (5, 300, 33), (3000, 900, 256), (7, 0, 4), (40, 15, 1), (9, 4, 17)]  # rows, indices, width


def rounding_scale(dtype):
    """Short floats are rounded once, and so need no allowance for what cancels."""
    return 32 if dtype.itemsize > 2 else 0.02


@pytest.mark.parametrize("dtype", FLOATS)
def test_dense_backward(npu, cases, dtype):
    for rows, count, width in SIZES:
        index = indices(cases, [count // 2, 2], min(rows, cases.choice([rows, 20])))
        grad, out = cases.tensor([*index.shape, width], dtype), cases.tensor([rows, width], dtype)
        options = rows, cases.choice([-1, 2]), cases.random() < 0.5
        npu.EmbeddingDenseBackward(grad, index, *options, out)
        wanted = torch.ops.aten.embedding_dense_backward(wide(grad), index, *options)
        assert_close(out, wanted, scale=rounding_scale(dtype))


def test_renorm(npu, cases):
    for rows, count, width in SIZES:
        table, index = cases.tensor([rows, width], cases.choice(FLOATS)), indices(cases, [count], rows)
        power = 0.0 if width == 17 else cases.choice([1.0, 2.0, 3.0])
        most = width ** (1 / (power or 1)) * 0.9
        wanted = torch.embedding_renorm_(wide(table).contiguous(), index, most, power)
        npu.EmbeddingRenorm(table, index, most, power)
        assert_close(table, wanted, ulps=8 if table.dtype == torch.float32 else 1)


@pytest.mark.parametrize("mode", [0, 1, 2])
def test_bags(npu, cases, mode):
    for rows, count, width in SIZES * 2:
        dtype, has_last, padding = cases.choice([*FLOATS, torch.float64]), cases.random() < 0.5, cases.choice([-1, 2])
        table, index, bags = cases.tensor([rows, width], dtype), indices(cases, [count], rows), cases.randint(1, 40)
        cuts = sorted(cases.randint(0, count) for _ in range(bags - 1))
        offsets = torch.tensor([0, *cuts] + [count] * has_last, dtype=index.dtype)
        factors = cases.tensor([count], dtype) if mode == 0 and cases.random() < 0.5 else None
        exact = None if factors is None else wide(factors)
        wanted = torch.embedding_bag(
            wide(table).requires_grad_(),
            index,
            offsets,
            False,
            mode,
            False,
            exact,
            has_last,
            None if padding < 0 else padding,
        )
        shapes = [count], [bags], [bags, width] if mode == 2 else [bags]
        out, (owners, sizes, winners) = (
            cases.tensor([bags, width], dtype),
            (cases.tensor(s, index.dtype) for s in shapes),
        )
        table.requires_grad_(False)
        npu.EmbeddingBag(
            table, index, offsets, False, mode, False, factors, has_last, padding, out, owners, sizes, winners
        )
        assert_close(out, wanted[0].detach(), scale=rounding_scale(dtype) * (1 + count / 30))
        bag_of = torch.arange(bags).repeat_interleave(torch.tensor([0, *cuts, count]).diff())
        assert_same(owners.long(), bag_of)
        assert_same(sizes.long(), bag_of[index != padding].bincount(minlength=bags))
        if mode == 2:
            assert_same(winners[sizes != 0], wanted[3][sizes != 0])


@pytest.mark.parametrize(("index", "offsets", "words"), [([0, 3], [0, 1], "index 3"), ([0, 1], [0, 3], "bag . goes")])
def test_bags_out_of_range(npu, index, offsets, words):
    wholes = [torch.zeros(2, dtype=torch.int64) for _ in range(3)]
    inputs = torch.zeros(3, 4), torch.tensor(index), torch.tensor(offsets)
    with refused(words, FAULT):
        npu.EmbeddingBag(*inputs, False, 0, False, None, False, -1, torch.zeros(2, 4), *wholes)
