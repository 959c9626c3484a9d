"""Attention over selected keys, what selects them, and the softmax of attention that is not fused."""

import functools
from collections.abc import Callable, Iterator

import torch
from torch.nn.functional import scaled_dot_product_attention

from ops.case import Case, Maker, Work
from ops.cases_attend import FAR

BF16 = torch.bfloat16


def indexer(new: Maker, queries: int, keys: int, heads: int) -> Work:
    query, key, weights = (
        new([1, queries, heads, 128], BF16),
        new([1, keys, 1, 128], BF16),
        new([1, queries, heads], BF16),
    )
    indices, values = new([1, queries, 1, 2048], torch.int32), new([1, queries, 1, 2048], BF16)

    def pytorch() -> torch.Tensor:
        scores = [weights[0, i : i + 1] @ (query[0, i] @ key[0, :, 0].T).relu_() for i in range(queries)]
        return torch.cat(scores).float().topk(2048).values

    arguments = [query, key, weights, None, None, None, "BSND", "BSND", 2048, 0, FAR, FAR, True, indices, values]
    return Work("LightningIndexer", arguments, values, pytorch)


def sparse_latent(new: Maker, queries: int, keys: int, heads: int) -> Work:
    """DeepSeek's, over 2048 keys for each query."""
    query, query_rope, out = (new([1, queries, heads, width], BF16) for width in (512, 64, 512))
    latent, rope = (new([1, keys, 1, width], BF16) for width in (512, 64))
    lists, scale = (
        new([1, queries, 1, 2048], torch.int32, torch.rand(1, queries, 1, keys).topk(2048).indices),
        576**-0.5,
    )

    def attend(i: int) -> torch.Tensor:
        rows, ropes = (each[0, :, 0].index_select(0, lists[0, i, 0]) for each in (latent, rope))
        return torch.addmm(query_rope[0, i] @ ropes.T, query[0, i], rows.T, beta=scale, alpha=scale).softmax(-1) @ rows

    options = [scale, 1, "BSND", "BSND", 0, FAR, FAR, 2, False, out, None, None]
    arguments = [query, latent, latent, lists, None, None, None, query_rope, rope, *options]
    return Work("SparseFlashAttention", arguments, out, lambda: torch.cat([attend(i) for i in range(queries)]))


def block_sparse(new: Maker, heads: int, length: int, kept: int) -> Work:
    query, key, value, out = (new([1, heads, length, 128], BF16) for _ in range(4))
    blocks = length // 128
    chosen = torch.rand(heads, blocks, blocks).topk(kept).indices
    flags = new([1, heads, blocks, blocks], torch.int8, torch.zeros(heads, blocks, blocks).scatter(2, chosen, 1))

    def attend(head: int) -> torch.Tensor:
        k, v = (each[0, head].view(blocks, 128, 128)[chosen[head]].view(1, blocks, -1, 128) for each in (key, value))
        return scaled_dot_product_attention(query[0, head].view(1, blocks, 128, 128), k, v)

    options = [None, [128, 128], None, None, None, "BNSD", "BNSD", heads, 0, 128**-0.5, 0, 0, FAR, FAR, 0, out, None]
    arguments = [query, key, value, flags, *options]
    return Work("BlockSparseAttention", arguments, out, lambda: torch.cat([attend(head) for head in range(heads)]))


def masked_softmax(new: Maker, heads: int, length: int) -> Work:
    x, y = (new([1, heads, length, length], BF16) for _ in range(2))
    mask = new([1, 1, length, length], torch.bool, torch.ones(length, length).triu(1))
    return Work(
        "ScaledMaskedSoftmax", [x, mask, 0.125, False, y], y, lambda: (x * 0.125).masked_fill_(mask, -1e4).softmax(-1)
    )


WORKS: list[tuple[str, Callable[..., Work], list[tuple[int, ...]]]] = [
    ("indexer", indexer, [(1, 32768, 64), (64, 8192, 64)]),
    ("latent attention", sparse_latent, [(16, 32768, 16), (16, 8192, 128)]),
    ("attention by blocks", block_sparse, [(4, 4096, 4)]),
    ("masked softmax", masked_softmax, [(4, 128), (16, 2048)]),
]


def cases(new: Maker) -> Iterator[Case]:
    for title, work, shapes in WORKS:
        for shape in shapes:
            yield Case(f"fused_sparse {title} bf16 {'x'.join(map(str, shape))}", functools.partial(work, new, *shape))
