"""Advanced indexing, masks, searches, order statistics and embeddings."""

import functools
from collections.abc import Callable, Iterator

import torch
from torch.nn import functional

from ops.case import FLOATS, Case, Maker, Work

Shape = tuple[int, int]
Family = Callable[[Maker, Shape], Work]

SHAPES = [(8, 128), (1024, 1024)]
F32 = torch.float32


def longs(new: Maker, *shape: int, below: int = 1) -> torch.Tensor:
    return new(shape, torch.int64, torch.randint(below, shape))


def half_of(new: Maker, shape: Shape) -> torch.Tensor:
    return new(shape, torch.bool, torch.rand(shape) < 0.5)


def giving(
    new: Maker, operator: str, arguments: list[object], pytorch: Callable[[], torch.Tensor], *rest: object
) -> Work:
    """The output follows the arguments."""
    model = pytorch()
    out = new(model.shape, model.dtype, torch.zeros_like(model))
    return Work(operator, [*arguments, out, *rest], out, pytorch)


def index_rows(new: Maker, shape: Shape) -> Work:
    x, rows = new(shape, F32), longs(new, shape[0], below=shape[0])
    return giving(new, "Index", [x, [rows]], lambda: x[rows])


def index_pairs(new: Maker, shape: Shape) -> Work:
    x, rows, columns = new(shape, F32), longs(new, shape[0], 1, below=shape[0]), longs(new, *shape, below=shape[1])
    return giving(new, "Index", [x, [rows, columns]], lambda: x[rows, columns])


def index_put(new: Maker, shape: Shape) -> Work:
    x, values, rows = new(shape, F32), new(shape, F32), new(shape[:1], torch.int64, torch.randperm(shape[0]))
    return Work("IndexPutImpl", [x, [rows], values, False, False], x, lambda: x.index_put_((rows,), values))


def index_add(new: Maker, shape: Shape) -> Work:
    x, source, rows = new(shape, F32), new(shape, F32), longs(new, shape[0], below=shape[0])
    return giving(new, "IndexAdd", [x, 0, rows, source, 1], lambda: x.index_add(0, rows, source))


def scatter_max(new: Maker, shape: Shape) -> Work:
    x, src, index = new(shape, F32), new(shape, F32), longs(new, *shape, below=shape[1])
    return giving(new, "ScatterReduce", [x, 1, index, src, 3, True], lambda: x.scatter_reduce(1, index, src, "amax"))


def mask_nonzero(new: Maker, shape: Shape) -> Work:
    mask = half_of(new, shape)
    return giving(new, "Nonzero", [mask], mask.nonzero)


def mask_select(new: Maker, shape: Shape) -> Work:
    x, mask = new(shape, F32), half_of(new, shape)
    return giving(new, "MaskedSelect", [x, mask], lambda: x.masked_select(mask))


def mask_scatter(new: Maker, shape: Shape) -> Work:
    x, mask, source = new(shape, F32), half_of(new, shape), new(shape, F32)
    return Work("InplaceMaskedScatter", [x, mask, source], x, lambda: x.masked_scatter_(mask, source))


def arrange_flip(new: Maker, shape: Shape) -> Work:
    x = new(shape, F32)
    return giving(new, "Flip", [x, [1]], lambda: x.flip(1))


def arrange_stack(new: Maker, shape: Shape) -> Work:
    parts = [new(shape, F32), new(shape, F32)]
    return giving(new, "Stack", [parts, -1], lambda: torch.stack(parts, -1))


def arrange_repeat(new: Maker, shape: Shape) -> Work:
    x = new(shape, F32)
    return giving(new, "RepeatInterleaveInt", [x, 2, 2 * x.numel()], lambda: x.repeat_interleave(2))


def arrange_one_hot(new: Maker, shape: Shape) -> Work:
    x, values = longs(new, shape[0], below=shape[1]), new([2], torch.int64, torch.tensor([1, 0]))
    return giving(new, "OneHot", [x, shape[1], values[:1], values[1:], -1], lambda: functional.one_hot(x, shape[1]))


def search_sorted(new: Maker, shape: Shape) -> Work:
    x, bounds = new(shape, F32), new(shape[1:], F32, torch.randn(shape[1]).sort().values)
    return giving(new, "SearchSorted", [bounds, x, False, False, None], lambda: torch.searchsorted(bounds, x))


def search_histogram(new: Maker, shape: Shape) -> Work:
    x = new(shape, F32)
    return giving(new, "Histc", [x, 100, -3, 3], lambda: x.histc(100, -3, 3))


def search_bincount(new: Maker, shape: Shape) -> Work:
    x = longs(new, shape[0] * shape[1], below=shape[1])
    return giving(new, "Bincount", [x, None, 0], x.bincount)


def search_median(new: Maker, shape: Shape) -> Work:
    x = new(shape, F32)
    return giving(new, "MedianDim", [x, 1, False], lambda: x.median(1).values, longs(new, shape[0]))


def search_unique(new: Maker, shape: Shape) -> Work:
    x = longs(new, shape[0] * shape[1] // 4, below=shape[1])
    return giving(new, "Unique", [x, True, True], lambda: x.unique(return_inverse=True)[0], longs(new, len(x)))


def embedding_bags(new: Maker, shape: Shape) -> Work:
    bags, size = shape[0], 32
    table, index = new([10 * shape[1], 128], F32).round_(), longs(new, bags * size, below=10 * shape[1])
    offsets = new([bags], torch.int64, torch.arange(bags) * size)
    arguments: list[object] = [table, index, offsets, False, 0, False, None, False, -1]
    rest = longs(new, bags)[:0], longs(new, bags), longs(new, bags)
    return giving(
        new, "EmbeddingBag", arguments, lambda: functional.embedding_bag(index, table, offsets, mode="sum"), *rest
    )


def embedding_gradient(new: Maker, rows: int, tokens: int, width: int, dtype: torch.dtype) -> Work:
    grad, index = new([tokens, width], dtype).round_(), longs(new, tokens, below=rows)
    pytorch = functools.partial(torch.ops.aten.embedding_dense_backward.default, grad, index, rows, -1, False)
    return giving(new, "EmbeddingDenseBackward", [grad, index, rows, -1, False], pytorch)


FAMILIES: list[Family] = [
    *(index_rows, index_pairs, index_put, index_add, scatter_max),
    *(mask_nonzero, mask_select, mask_scatter),
    *(arrange_flip, arrange_stack, arrange_repeat, arrange_one_hot),
    *(search_sorted, search_histogram, search_bincount, search_median, search_unique, embedding_bags),
]


def cases(new: Maker) -> Iterator[Case]:
    for work in FAMILIES:
        for shape in SHAPES:
            yield Case(f"{work.__name__.replace('_', ' ')} {shape[0]}x{shape[1]}", functools.partial(work, new, shape))
    for name in ("fp32", "bf16"):
        for rows, tokens, width in [(64, 16, 64), (1024, 512, 768), (50257, 512, 768)]:
            yield Case(
                f"embedding gradient {name} {tokens} of {rows}x{width}",
                functools.partial(embedding_gradient, new, rows, tokens, width, FLOATS[name]),
            )
