"""Attention: prefill and decoding, as models do them and as llama.cpp does."""

import functools
import math
from collections.abc import Iterator

import torch
from ops.case import FLOATS, Case, Maker, Work
from ops.cases_attend import FAR
from torch.nn.functional import scaled_dot_product_attention

# Batches, heads, key heads, queries, keys and width.
Shape = tuple[int, int, int, int, int, int]


def triangle(new: Maker) -> torch.Tensor:
    return new([2048, 2048], torch.bool, torch.ones(2048, 2048, dtype=torch.bool).triu(1))


def infer(new: Maker, shape: Shape, dtype: torch.dtype, form: str) -> Work:
    """With a bias or a mask, a position's heads lie side by side, as in llama.cpp, and the last query sees all keys."""
    batches, heads, key_heads, queries, keys, width = shape
    layout = "BSND" if form in ("bias", "mask") else "BNSD"
    order = [0, 2, 1, 3] if layout == "BSND" else [0, 1, 2, 3]
    query, key, value, out = (
        new([[batches, *each, width][axis] for axis in order], dtype)
        for each in ([heads, queries], [key_heads, keys], [key_heads, keys], [heads, queries])
    )
    bias = mask = given = None
    if layout == "BSND":
        hidden = torch.ones(1, 1, queries, keys, dtype=torch.bool, device="cuda").triu(keys - queries + 1)
        if form == "bias":
            given = new(hidden.shape, dtype, torch.where(hidden, -math.inf, 0))
            bias = given.expand(1, heads, -1, -1)
        else:
            mask, given = new(hidden.shape, torch.bool, hidden), ~hidden
    is_causal = form == "causal"
    options = [heads, width**-0.5, FAR, FAR, layout, key_heads, 2 * is_causal, 0, 0, 0, False, 0, 0]
    q, k, v = (each.permute(order) for each in (query, key, value))
    return Work(
        "FusedInferAttentionScoreV2",
        [query, [key], [value], bias, triangle(new) if is_causal else mask, *[None] * 19, *options, out, None],
        out.permute(order),
        lambda: scaled_dot_product_attention(q, k, v, given, is_causal=is_causal, enable_gqa=heads != key_heads),
        operations=(2 if is_causal else 4) * batches * heads * queries * keys * width,
    )


def train(new: Maker, shape: Shape, dtype: torch.dtype) -> Work:
    """Causal, with the statistics that a backward pass needs. PyTorch is spared those."""
    batches, heads, _, length, _, width = shape
    query, key, value, out = (new([batches, heads, length, width], dtype) for _ in range(4))
    peak, total = (new([batches, heads, length, 8], torch.float32) for _ in range(2))
    options = [width**-0.5, 1.0, FAR, 0, heads, "BNSD", 0, 2]
    return Work(
        "FlashAttentionScore",
        [query, key, value, None, None, None, triangle(new), None, *options, peak, total, None, out],
        out,
        lambda: scaled_dot_product_attention(query, key, value, is_causal=True),
        operations=2 * batches * heads * length * length * width,
    )


def cases(new: Maker) -> Iterator[Case]:
    for form, name, shape in [
        ("causal", "fp16", (1, 8, 8, 128, 128, 64)),
        ("causal", "fp16", (1, 32, 8, 240, 240, 128)),
        ("causal", "bf16", (1, 32, 8, 512, 512, 128)),
        ("causal", "bf16", (1, 32, 8, 8192, 8192, 128)),
        ("causal", "fp16", (8, 12, 12, 1024, 1024, 64)),
        ("full", "fp16", (32, 12, 12, 197, 197, 64)),
        ("full", "fp16", (64, 12, 12, 50, 50, 64)),
        ("full", "bf16", (2, 24, 24, 4096, 4096, 128)),
        ("full", "bf16", (16, 32, 8, 32, 2048, 128)),
        ("bias", "fp16", (1, 32, 8, 512, 512, 128)),
        ("bias", "fp16", (1, 32, 8, 512, 4096, 128)),
        ("mask", "bf16", (2, 16, 16, 1024, 1024, 64)),
        ("bias", "fp16", (1, 32, 8, 1, 256, 128)),
        ("bias", "fp16", (1, 32, 8, 1, 4096, 128)),
        ("bias", "fp16", (1, 32, 8, 1, 32768, 128)),
        ("bias", "fp16", (1, 32, 8, 8, 8192, 128)),
        ("full", "bf16", (32, 32, 8, 1, 4096, 128)),
        ("full", "fp16", (16, 32, 32, 1, 2048, 64)),
        ("full", "bf16", (256, 28, 4, 1, 512, 128)),
        ("full", "bf16", (4, 16, 8, 1, 8192, 256)),
        ("train", "bf16", (4, 16, 16, 2048, 2048, 128)),
        ("train", "fp32", (2, 16, 16, 1024, 1024, 64)),
        ("train", "fp32", (1, 32, 32, 1024, 1024, 128)),
    ]:
        work = train if form == "train" else functools.partial(infer, form=form)
        label = "attention {} {} {}x{}/{} {}x{}x{}".format(form, name, *shape)
        yield Case(label, functools.partial(work, new, shape, FLOATS[name]))
