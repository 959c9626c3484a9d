"""What the tests of attention over selected keys share. A sequence's rows are [positions, heads, width]."""

import math

import torch
from cases import assert_close

F32, EVERY = torch.float32, 2**62


def scores_of(query, key):
    return torch.einsum("qhd,khd->qhk", query, key.repeat_interleave(query.shape[1] // key.shape[1], 1))


def attention(query, key, value, seen, scale):
    """`seen` is [queries, heads or key heads, keys]. Returns the result, the peak and the total."""
    seen = seen.repeat_interleave(query.shape[1] // seen.shape[1], 1)
    scores = (scores_of(query, key) * scale).masked_fill(~seen, -math.inf)
    peak = scores.detach().amax(-1)
    weights = (scores - peak.nan_to_num(0, 0, 0)[..., None]).exp()
    total = weights.sum(-1)
    out = torch.einsum("qhk,khd->qhd", weights, value.repeat_interleave(query.shape[1] // value.shape[1], 1))
    return out / (total + (total == 0))[..., None], peak, total.detach()


def causal(queries, keys):
    return torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)[:, None]


def lists_of(cases, queries, key_heads, keys, block, count):
    """Blocks in any order, then -1; and the keys that they show."""
    blocks = -(-keys // block)
    lists = torch.full([queries, key_heads, count], -1, dtype=torch.int32)
    for row in lists.view(-1, count):
        chosen = cases.sample(range(blocks), cases.randint(1, min(count, blocks)))
        row[: len(chosen)] = torch.tensor(chosen)
    return lists, (lists[..., None] == torch.arange(keys) // block).any(2)


def index_scores(query, key, weights):
    return (scores_of(query, key).relu() * weights[..., None]).sum(1)


def paged(cases, sequences, size):
    """Each list of sequences becomes a cache. All have the table that comes first."""
    counts = [-(-len(rows) // size) for rows in sequences[0]]
    order = torch.tensor(cases.sample(range(sum(counts) + 2), sum(counts)))
    table = torch.nn.utils.rnn.pad_sequence(list(order.split(counts)), True, -1).int()
    caches = [cases.values([sum(counts) + 2, size, *each[0].shape[1:]], each[0].dtype) for each in sequences]
    for cache, each in zip(caches, sequences, strict=True):
        for pages, rows in zip(table, each, strict=True):
            for page, part in zip(pages, rows.split(size), strict=False):
                cache[page, : len(part)] = part
    return table, *caches


def ends(lengths):
    return torch.tensor(lengths).cumsum(0).tolist()


def leaves(*tensors):
    return [tensor.double().requires_grad_() for tensor in tensors]


def eights(numbers):
    return numbers[..., None].expand(*numbers.shape, 8).float()


def assert_near(got, wanted, like=None):
    """Weights may be rounded to the inputs' dtype, which `like` has."""
    wanted = wanted.detach()
    ulps = 16 if got.dtype == F32 else 2
    if like is not None:
        ulps = max(ulps, 2 * torch.finfo(like.dtype).eps / torch.finfo(got.dtype).eps)
    assert_close(got, wanted, ulps=ulps, scale=wanted.nan_to_num(0, 0, 0).abs().max())


def block_scores(weights, key_heads, blocks):
    """Native sparse attention's, for windows of 32 in steps of 16, and blocks of 64."""
    sums = torch.nn.functional.pad(weights.unflatten(1, (key_heads, -1)).sum(2), (0, 4 * blocks))
    return sum(sums[..., 4 * torch.arange(1, blocks + 1) - i - j] for i in range(4) for j in range(2))


def assert_best(indices, scores):
    """They rank the scores from the top, but for near ties, and are -1 where the rest is -inf."""
    scores = torch.nn.functional.pad(scores, (0, indices.shape[-1]), value=-math.inf)
    wanted = scores.topk(indices.shape[-1]).values
    assert torch.equal(indices == -1, wanted == -math.inf)
    torch.testing.assert_close(scores.gather(-1, indices.long() % scores.shape[-1]), wanted, rtol=1e-4, atol=1e-4)
