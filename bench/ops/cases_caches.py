"""Fused rotary embeddings, updates of caches, and the short recurrences of hybrid models."""

import functools
from collections.abc import Callable, Iterator

import torch
from torch.nn.functional import conv1d, normalize, rms_norm, silu

from ops.case import Case, Maker, Work

BF16, F32 = torch.bfloat16, torch.float32
BLOCK = 128


def turned(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    first, second = x.chunk(2, -1)
    return (x * cos).addcmul_(torch.cat([-second, first], -1), sin)


def turned_neighbours(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    return turned(x.unflatten(-1, (-1, 2)).mT.flatten(-2), cos, sin)


def slots_for(new: Maker, tokens: int) -> tuple[int, torch.Tensor]:
    """The number of blocks. A few tokens are of different sequences, and many fill whole blocks."""
    blocks = max(64, 2 * tokens // BLOCK)
    starts = torch.randperm(blocks)[:, None] * BLOCK
    slots = (starts + (torch.arange(BLOCK) if tokens > 64 else 5)).flatten()[:tokens]
    return blocks, new([tokens], torch.int64, slots)


def rope_from_cache(new: Maker, tokens: int) -> Work:
    cache, positions = new([8192, 128], BF16), new([tokens], torch.int64, torch.randint(8192, [tokens]))
    query, query_out, key, key_out = (new([tokens, heads * 128], BF16) for heads in (32, 32, 8, 8))

    def pytorch() -> torch.Tensor:
        cos, sin = (half.repeat(1, 2)[:, None] for half in cache[positions].chunk(2, 1))
        turned(key.view(tokens, -1, 128), cos, sin)
        return turned(query.view(tokens, -1, 128), cos, sin)

    return Work(
        "RopeWithSinCosCache", [positions, query, key, cache, None, 128, True, query_out, key_out], query_out, pytorch
    )


def rope_gradient(new: Maker, tokens: int) -> Work:
    x, dy, dx = (new([1, tokens, 32, 128], BF16) for _ in range(3))
    cos, sin, dcos, dsin = (new([1, tokens, 1, 128], BF16) for _ in range(4))

    def pytorch() -> torch.Tensor:
        (first, second), (low, high) = x.chunk(2, -1), (dy * sin).chunk(2, -1)
        (dy * x).sum(2), (dy * torch.cat([-second, first], -1)).sum(2)
        return torch.cat([high, -low], -1).addcmul_(dy, cos)

    return Work("RotaryPositionEmbeddingGrad", [dy, cos, sin, x, 0, dx, dcos, dsin], dx, pytorch)


def store(new: Maker, tokens: int) -> Work:
    blocks, slots = slots_for(new, tokens)
    key, value = (new([tokens, 8, 128], BF16) for _ in range(2))
    keys, values = (new([blocks, BLOCK, 8, 128], BF16) for _ in range(2))

    def pytorch() -> torch.Tensor:
        values.flatten(0, 1).index_copy_(0, slots, value)
        return keys.flatten(0, 1).index_copy_(0, slots, key)

    return Work(
        "ScatterPaKvCache", [key, keys, slots, value, values, None, None, None, "Norm", None, None, None], keys, pytorch
    )


def load(new: Maker, tokens: int) -> Work:
    count = tokens // BLOCK
    keys, values = (new([2 * count, BLOCK, 8, 128], BF16) for _ in range(2))
    key, value = (new([tokens, 8, 128], BF16) for _ in range(2))
    table = new([1, count], torch.int32, torch.randperm(2 * count)[:count])
    lengths = new([1], torch.int32, torch.tensor([tokens]))

    def pytorch() -> torch.Tensor:
        torch.index_select(values, 0, table[0], out=value.view(count, BLOCK, 8, 128))
        return torch.index_select(keys, 0, table[0], out=key.view(count, BLOCK, 8, 128))

    return Work("GatherPaKvCache", [keys, values, table, lengths, key, value, None, "Norm", False], key, pytorch)


def latents(new: Maker, tokens: int) -> Work:
    blocks, slots = slots_for(new, tokens)
    kv, gamma = new([tokens, 1, 1, 576], BF16), new([512], BF16)
    cos, sin = (new([tokens, 1, 1, 64], BF16) for _ in range(2))
    keys, cache = (new([blocks, BLOCK, 1, width], BF16) for width in (64, 512))

    def pytorch() -> torch.Tensor:
        keys.view(-1, 64).index_copy_(0, slots, turned_neighbours(kv[..., 512:], cos, sin).view(-1, 64))
        return cache.view(-1, 512).index_copy_(0, slots, rms_norm(kv[:, 0, 0, :512], [512], gamma, 1e-5))

    arguments = [kv, gamma, cos, sin, slots, keys, cache, *[None] * 4, 1e-5, "PA", False, None, None]
    return Work("KvRmsNormRopeCache", arguments, cache, pytorch)


def convolution(new: Maker, shape: tuple[int, int]) -> Work:
    """Each state starts as the last token, over and over, so that a second run gives the same."""
    batch, length = shape
    x, y = new([batch, 1, 4096], BF16), new([batch, length, 4096], BF16)
    x, states = new(y.shape, BF16, x), new([batch, 3, 4096], BF16, x)
    weight, bias = new([4, 4096], BF16), new([4096], BF16)
    filters = weight.T[:, None].contiguous()

    def pytorch() -> torch.Tensor:
        whole = torch.cat([states, x], 1)
        states.copy_(whole[:, -3:])
        if length == 1:
            return silu((whole * weight).sum(1).add_(bias), inplace=True)
        return silu(conv1d(whole.mT, filters, bias, groups=4096), inplace=True).mT

    return Work("CausalConv1d", [x, weight, bias, states, None, None, None, None, 1, -1, 1, y], y, pytorch)


def delta_scan(new: Maker, tokens: int) -> Work:
    """PyTorch takes chunks of 64 tokens, as the models' own code does."""
    heads, width, chunk = 8, 128, 64
    shape = [tokens, heads, width]
    query, key = (new(shape, BF16, normalize(torch.randn(shape), dim=-1)) for _ in range(2))
    value, out = new(shape, BF16), new(shape, BF16)
    beta, decay = new(shape[:2], BF16, torch.rand(shape[:2])), new(shape[:2], F32, -torch.rand(shape[:2]) / 8)
    first, last = (new([1, heads, width, width], F32) for _ in range(2))

    def pytorch() -> torch.Tensor:
        q, k, v, b, g = (
            each.float().view(-1, chunk, heads, each[0, 0].numel()).transpose(1, 2).contiguous()
            for each in (query, key, value, beta, decay)
        )
        g = g.cumsum(2)
        fading, state, results = (g - g.mT).tril().exp().tril(), first[0].mT, []
        solved = torch.linalg.solve_triangular(
            (k * b) @ k.mT * fading, torch.cat([v * b, k * b * g.exp()], -1), upper=False, unitriangular=True
        )
        scores, asked, faded = q @ k.mT * fading, q * g.exp(), k * (g[:, :, -1:] - g).exp()
        for i in range(len(q)):
            change = solved[i, ..., :width] - solved[i, ..., width:] @ state
            results.append(torch.baddbmm(asked[i] @ state, scores[i], change))
            state = torch.baddbmm(state * g[i, :, -1:].exp(), faded[i].mT, change)
        return torch.stack(results).transpose(1, 2).to(BF16)

    lengths = new([1], torch.int32, torch.tensor([tokens]))
    return Work("ChunkGatedDeltaRule", [query, key, value, beta, first, lengths, 1.0, decay, out, last], out, pytorch)


def streams_in(new: Maker, tokens: int) -> Work:
    x, y = new([tokens, 4, 4096], BF16), new([tokens, 4096], BF16)
    phi, alpha, bias = new([24, 16384], F32, torch.randn(24, 16384) / 128), new([3], F32), new([24], F32)
    post, among = new([tokens, 4], F32), new([tokens, 4, 4], F32)
    spread = alpha.repeat_interleave(torch.tensor([4, 4, 16]))

    def pytorch() -> torch.Tensor:
        floats = x.float()
        scale = (torch.linalg.vector_norm(floats, dim=(1, 2)).square() / 16384 + 1e-6).rsqrt()
        logits = torch.addcmul(bias, floats.flatten(1) @ phi.T * scale[:, None], spread)
        gates, matrices = logits[:, :8].sigmoid(), logits[:, 8:].view(-1, 4, 4).softmax(-1) + 1e-6
        torch.mul(gates[:, 4:], 2, out=post)
        for axis in ([-2, -1] * 20)[:-1]:
            matrices /= matrices.sum(axis, keepdim=True) + 1e-6
        return ((gates[:, None, :4] + 1e-6) @ floats).to(BF16)

    return Work("HcPre", [x, phi, alpha, bias, 4, 20, 1e-6, 1e-6, y, post, among], y, pytorch)


def streams_out(new: Maker, tokens: int) -> Work:
    x, out, result = new([tokens, 4, 4096], BF16), new([tokens, 4, 4096], BF16), new([tokens, 4096], BF16)
    among, post = new([tokens, 4, 4], F32), new([tokens, 4], F32)
    return Work(
        "MhcPost",
        [x, among, result, post, out],
        out,
        lambda: out.copy_((among.mT @ x.float()).addcmul_(post[..., None], result[:, None])),
    )


def cases(new: Maker) -> Iterator[Case]:
    works: list[tuple[str, Callable[..., Work], list[object]]] = [
        ("rope from a cache", rope_from_cache, [1, 2048]),
        ("rope gradient", rope_gradient, [1024]),
        ("cache store", store, [16, 4096]),
        ("cache load", load, [4096]),
        ("cache latents", latents, [16, 4096]),
        ("recurrence conv1d", convolution, [(16, 1), (1, 1024)]),
        ("recurrence delta_rule", delta_scan, [512]),
        ("mhc pre", streams_in, [4, 256]),
        ("mhc post", streams_out, [4, 256]),
    ]
    for title, work, sizes in works:
        for size in sizes:
            label = "x".join(map(str, size)) if isinstance(size, tuple) else size
            yield Case(f"fused_{title} bf16 {label}", functools.partial(work, new, size))
