"""Gating, moving tokens to experts and back, and sampling. PyTorch is spared the indices that it does not need."""

import functools
import math
from collections.abc import Callable, Iterator

import torch

from ops.case import FLOATS, Case, Maker, Work

K = 8


def choices(new: Maker, tokens: int, experts: int) -> torch.Tensor:
    return new([tokens, K], torch.int32, torch.rand(tokens, experts).topk(K).indices)


def gate(new: Maker, tokens: int, experts: int, dtype: torch.dtype, groups: int) -> Work:
    """DeepSeek's, which keeps half of the groups."""
    x, bias, kept = new([tokens, experts], dtype), new([experts], dtype), (groups + 1) // 2
    y, chosen, wide_bias = new([tokens, K], dtype), new([tokens, K], torch.int32), bias.float()

    def pytorch() -> torch.Tensor:
        scores = x.float().sigmoid()
        biased = (scores + wide_bias).view(tokens, groups, -1)
        if groups > 1:
            worst = biased.topk(2).values.sum(-1).topk(groups - kept, largest=False, sorted=False).indices
            biased.scatter_(1, worst[..., None].expand(-1, -1, experts // groups), -math.inf)
        weights = scores.gather(1, biased.view(tokens, -1).topk(K).indices)
        return weights.mul_(2.5 / weights.sum(1, keepdim=True)).to(dtype)

    return Work("MoeGatingTopK", [x, bias, K, kept, groups, 1, 0, 1, False, 2.5, 1e-20, y, chosen, None], y, pytorch)


def init_routing(new: Maker, tokens: int, width: int, dtype: torch.dtype, quantizes: bool = False) -> Work:
    x, ids, experts = new([tokens, width], dtype), choices(new, tokens, 256), 256
    rows, scales = new([tokens * K, width], torch.int8 if quantizes else dtype), new([tokens * K], torch.float32)
    places, counts = new([tokens * K], torch.int32), new([experts], torch.int64)
    positions = torch.arange(tokens * K, dtype=torch.int32)

    def pytorch() -> torch.Tensor:
        order = ids.view(-1).argsort(stable=True)
        places.scatter_(0, order, positions)
        torch.bincount(ids.view(-1), minlength=experts)
        if not quantizes:
            return torch.index_select(x, 0, order // K, out=rows)
        steps, owners = x.abs().amax(1, keepdim=True).float() / 127, order // K
        torch.index_select((x / steps).round_().to(torch.int8), 0, owners, out=rows)
        return torch.index_select(steps.view(-1), 0, owners, out=scales)

    options = [0, 0, experts, 0, 1, True, 1 if quantizes else -1, None, 0]
    arguments = [x, ids, None, None, *options, rows, places, counts, scales]
    return Work("MoeInitRoutingV3", arguments, scales if quantizes else rows, pytorch)


def unpermute(new: Maker, tokens: int, width: int, dtype: torch.dtype) -> Work:
    rows, out = new([tokens * K, width], dtype), new([tokens, width], dtype)
    places = new([tokens * K], torch.int32, choices(new, tokens, 256).view(-1).argsort(stable=True).argsort())
    weights = new([tokens, K], dtype, torch.randn(tokens, K).softmax(1))
    bags = places.view(tokens, K)
    return Work(
        "MoeTokenUnpermute",
        [rows, places, weights, False, None, out],
        out,
        lambda: torch.nn.functional.embedding_bag(bags, rows, mode="sum", per_sample_weights=weights),
    )


def unpermute_gradient(new: Maker, tokens: int, width: int, dtype: torch.dtype) -> Work:
    rows, of_rows = (new([tokens * K, width], dtype) for _ in range(2))
    order = choices(new, tokens, 256).view(-1).argsort(stable=True)
    places, owners = new([tokens * K], torch.int32, order.argsort()), order // K
    gradient, weights, of_weights = new([tokens, width], dtype), new([tokens, K], dtype), new([tokens, K], dtype)

    def pytorch() -> torch.Tensor:
        torch.index_select(gradient, 0, owners, out=of_rows)
        torch.index_select(torch.linalg.vecdot(of_rows, rows), 0, places, out=of_weights.view(-1))
        return of_rows.mul_(weights.view(-1)[order, None])

    arguments = [rows, gradient, places, weights, False, None, of_rows, of_weights]
    return Work("MoeTokenUnpermuteGrad", arguments, of_rows, pytorch)


def logits_of(new: Maker, rows: int, words: int, dtype: torch.dtype) -> torch.Tensor:
    return new([rows, words], dtype, 3 * torch.randn(rows, words))


def top_k_top_p(new: Maker, rows: int, words: int, dtype: torch.dtype, k: int | None) -> Work:
    """With a k, PyTorch sorts only those."""
    x, out = logits_of(new, rows, words, dtype), new([rows, words], dtype)
    # About 0.9, and in the middle of a word's share, so that rounding decides nothing.
    sums = x.topk(k or words).values.double().softmax(1).cumsum(1)
    last = (sums < 0.9).sum(1, keepdim=True).clamp(min=1)
    p = new([rows], dtype, (sums.gather(1, last - 1) + sums.gather(1, last))[:, 0] / 2)
    ks = None if k is None else new([rows], torch.int32, torch.full([rows], k))

    def pytorch() -> torch.Tensor:
        values, order = x.sort(descending=True) if k is None else x.topk(k)
        probabilities = values.softmax(1, dtype=torch.float32)
        totals = probabilities.cumsum(1)  # a long row's does not quite end at 1
        values.masked_fill_(totals - probabilities >= p[:, None] * totals[:, -1:], -math.inf)
        return out.fill_(-math.inf).scatter_(1, order, values)

    return Work("ApplyTopKTopP", [x, p, ks, out], out, pytorch)


def sample(new: Maker, rows: int, words: int, dtype: torch.dtype, k: int) -> Work:
    x, out = logits_of(new, rows, words, dtype), new([rows], torch.int64)
    ks, p = new([rows], torch.int32, torch.full([rows], k)), new([rows], dtype, torch.full([rows], 0.9))
    noise = new([rows, words], torch.float32, torch.empty(rows, words).exponential_())

    def pytorch() -> torch.Tensor:
        values, order = x.topk(k)
        probabilities = values.softmax(1, dtype=torch.float32)
        probabilities.masked_fill_(probabilities.cumsum(1) - probabilities >= p[:, None], 0)
        return order.gather(1, (probabilities / noise[:, :k]).argmax(1, keepdim=True)).view(-1)

    return Work("TopKTopPSample", [x, ks, p, noise, 0.0, False, 32, out, None], out, pytorch)


WORKS: list[tuple[str, Callable[..., Work], str, list[tuple[int, int]]]] = [
    ("fused_moe gate in 8 groups", functools.partial(gate, groups=8), "fp32", [(16, 256), (4096, 256)]),
    ("fused_moe gate", functools.partial(gate, groups=1), "fp32", [(512, 384)]),
    ("fused_moe init routing", init_routing, "bf16", [(16, 7168), (2048, 2048)]),
    ("fused_moe init routing to int8", functools.partial(init_routing, quantizes=True), "bf16", [(512, 7168)]),
    ("fused_moe unpermute", unpermute, "bf16", [(16, 7168), (2048, 2048)]),
    ("fused_moe unpermute gradient", unpermute_gradient, "bf16", [(1024, 2048)]),
    ("fused_sampling top 50, p", functools.partial(top_k_top_p, k=50), "fp32", [(1, 32000), (32, 151936)]),
    ("fused_sampling top p", functools.partial(top_k_top_p, k=None), "fp32", [(4, 128256)]),
    ("fused_sampling draw of 40", functools.partial(sample, k=40), "fp32", [(16, 129280)]),
]


def cases(new: Maker) -> Iterator[Case]:
    for title, work, name, shapes in WORKS:
        for shape in shapes:
            yield Case(f"{title} {name} {shape[0]}x{shape[1]}", functools.partial(work, new, *shape, FLOATS[name]))
