"""Attention, rotary embeddings, triangular solves and the delta rule."""

import functools
import math
from collections.abc import Iterator

import torch
from torch.nn.functional import normalize, scaled_dot_product_attention

from ops import peers
from ops.case import FLOATS, Case, Maker, Peer, Work

FAR = 2**31 - 1


def ggml_attention(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, bias: torch.Tensor) -> dict[str, Peer]:
    """Of tensors that are [batch, heads, length, width]. ggml takes the query in fp32 and the bias in fp16."""
    operands, scale = (query.float(), key, value, bias.half()), query.shape[-1] ** -0.5
    return peers.ggml(lambda g: g.flash_attn_ext(*(g.tensor(each) for each in operands), scale, 0.0, 0.0))


def causal(new: Maker, shape: tuple[int, int, int], dtype: torch.dtype) -> Work:
    heads, length, width = shape
    query, key, value, out = (new([1, *shape], dtype) for _ in range(4))
    peak, total = (new([1, heads, length, 8], torch.float32) for _ in range(2))
    triangle = new([2048, 2048], torch.bool, torch.ones(2048, 2048, dtype=torch.bool).triu(1))
    options = [width**-0.5, 1.0, FAR, 0, heads, "BNSD", 0, 2]
    others = peers.onnx_runtime("Attention", [query, key, value], [out], is_causal=1)
    return Work(
        "FlashAttentionScore",
        [query, key, value, None, None, None, triangle, None, *options, peak, total, None, out],
        out,
        lambda: scaled_dot_product_attention(query, key, value, is_causal=True),
        others | ggml_attention(query, key, value, torch.full([length, length], -math.inf).triu(1)),
        times_pytorch=dtype != torch.float16,
        operations=2 * heads * length * length * width,
    )


def decode(new: Maker, shape: tuple[int, int, int], dtype: torch.dtype) -> Work:
    """As llama.cpp does it: 4 heads to a key head, a cache with its heads side by side, and the mask as a bias."""
    key_heads, length, width = shape
    heads = 4 * key_heads
    query, out = (new([1, 1, heads, width], dtype) for _ in range(2))
    key, value = (new([1, length, key_heads, width], dtype) for _ in range(2))
    bias = new([1, 1, 1, length], dtype, torch.zeros(length))
    options = [heads, width**-0.5, FAR, FAR, "BSND", key_heads, 0, 0, 0, 0, False, 0, 0]
    q, k, v = (each.transpose(1, 2) for each in (query, key, value))
    return Work(
        "FusedInferAttentionScoreV2",
        [query, [key], [value], bias.expand(1, heads, 1, length), *[None] * 20, *options, out, None],
        out,
        lambda: scaled_dot_product_attention(q, k, v, bias, enable_gqa=True),
        ggml_attention(q, k, v, bias),
        times_pytorch=dtype != torch.float16,
    )


def rotary(new: Maker, shape: tuple[int, int, int], dtype: torch.dtype) -> Work:
    tokens, _, width = shape
    x, out = new([1, *shape], dtype), new([1, *shape], dtype)
    angles = torch.randn(1, tokens, 1, width // 2).repeat(1, 1, 1, 2)
    cos, sin = (new(angles.shape, dtype, each) for each in (angles.cos(), angles.sin()))
    first, second = x.chunk(2, -1)
    positions, neox = torch.arange(tokens, dtype=torch.int32), 2
    return Work(
        "RotaryPositionEmbedding",
        [x, cos, sin, 0, out],
        out,
        lambda: torch.mul(x, cos, out=out).addcmul_(torch.cat([-second, first], -1), sin),
        peers.ggml(lambda g: g.rope(g.tensor(x), g.tensor(positions), width, neox), applies=dtype != torch.bfloat16),
    )


def solve(new: Maker, shape: tuple[int, int, int], dtype: torch.dtype) -> Work:
    batches, order, columns = shape
    triangles = (torch.randn(batches, order, order) / order).tril() + torch.eye(order)
    a, b = new(triangles.shape, dtype, triangles), new(shape, dtype)
    x, m = new(shape, dtype), new(a.shape, dtype)
    return Work(
        "TriangularSolve",
        [b, a, False, False, False, x, m],
        x,
        lambda: torch.linalg.solve_triangular(m.copy_(a), b, upper=False),
        peers.ggml(lambda g: g.solve_tri(g.tensor(a), g.tensor(b), True, True, False)),
        operations=batches * order * order * columns,
    )


def delta_rule(new: Maker, shape: tuple[int, int, int], dtype: torch.dtype) -> Work:
    """One token of each sequence. With a beta of 1 and no decay, a second step changes nothing but roundings."""
    tokens, _, width = shape
    query, key = (new(shape, dtype, normalize(torch.randn(shape), dim=-1)) for _ in range(2))
    value, out, states = new(shape, dtype), new(shape, dtype), new([*shape, width], dtype)
    lengths, slots = (new([tokens], torch.int32, each) for each in (torch.ones(tokens), torch.arange(tokens)))

    def step() -> torch.Tensor:
        states.addcmul_(value[..., None] - states @ key[..., None], key[:, :, None])
        return states @ query[..., None]

    arguments = [query, key, value, None, states, lengths, slots, None, None, None, 1.0, out]
    return Work("RecurrentGatedDeltaRule", arguments, out, step)


def cases(new: Maker) -> Iterator[Case]:
    for title, work, names, shapes in [
        ("attention causal", causal, FLOATS, [(2, 16, 32), (8, 256, 64), (32, 1024, 128)]),
        ("attention decode", decode, ["fp16", "bf16"], [(2, 256, 64), (8, 256, 128), (8, 4096, 128)]),
        ("rotary", rotary, FLOATS, [(1, 8, 128), (64, 32, 128), (16384, 32, 128)]),
        ("solve", solve, ["fp32"], [(1, 32, 32), (32, 64, 64), (1, 1024, 1), (1, 1024, 1024)]),
        ("delta_rule", delta_rule, ["bf16"], [(1, 1, 32), (1, 32, 128), (64, 32, 128)]),
    ]:
        for name in names:
            for shape in shapes:
                label = f"{title} {name} {'x'.join(map(str, shape))}"
                yield Case(label, functools.partial(work, new, shape, FLOATS[name]))
