"""Attention for inference, as servers use it: paged, packed and quantised caches."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from generate import read_operators
from torch.nn.functional import scaled_dot_product_attention

from ops.case import Case, Maker, Work
from ops.cases_attend import FAR

PAGE = 128
BF16, FP16 = torch.bfloat16, torch.float16
LEAST_UNCACHED_BYTES = 250 << 20


def inference(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, out: torch.Tensor, **given: Any
) -> tuple[str, list[object]]:
    """The operator and its arguments, which are given by their names in snake case."""
    name = "FusedInferAttentionScoreV4"
    named = {"query": query, "key": [key], "value": [value], "attention_out": out, "softmax_lse_flag": False}
    named |= {"scale_value": 128**-0.5, "pre_tokens": FAR, "next_tokens": FAR} | given
    named = {each.replace("_", ""): argument for each, argument in named.items()}
    parameters = next(each.parameters for each in read_operators() if each.name == name)
    return name, [named.get(each.name.lower(), 0 if each.kind == "int64_t" else None) for each in parameters]


class Pages:
    """A block table for sequences of these lengths, whose pages lie in a random order."""

    def __init__(self, new: Maker, lengths: Sequence[int], size: int = PAGE) -> None:
        counts = [-(-length // size) for length in lengths]
        self.lengths, self.shape = lengths, [sum(counts), size]
        self.rows = torch.randperm(sum(counts)).split(counts)
        table = torch.nn.utils.rnn.pad_sequence([*self.rows], batch_first=True)
        self.table = new(table.shape, torch.int32, table)
        self.given = {"block_table": self.table, "block_size": size, "actual_seq_lengths_kv": lengths}

    def gather(self, cache: torch.Tensor, sequence: int) -> torch.Tensor:
        """From [pages, rows, ...] to [length, ...]. One sequence at a time stays in the CPU's cache, and is faster."""
        return cache.index_select(0, self.rows[sequence]).flatten(0, 1)[: self.lengths[sequence]]


def uneven(sequences: int, mean: int) -> list[int]:
    return [mean] if sequences == 1 else [int(each) for each in torch.linspace(mean / 2, mean * 3 / 2, sequences)]


def if_uncached(size: int) -> int:
    return size if size >= LEAST_UNCACHED_BYTES else 0


def paged_decode(
    new: Maker, dtype: torch.dtype, shape: tuple[int, ...], stored: torch.dtype | None = None, page: int = PAGE
) -> Work:
    """The peer takes a key head's queries as the rows of one attention, which is faster than `enable_gqa`."""
    sequences, length, heads, key_heads, width = shape
    pages = Pages(new, uneven(sequences, length), page)
    query, out = (new([sequences, heads, width], dtype) for _ in range(2))
    key, value = (new([*pages.shape, key_heads, width], stored or dtype) for _ in range(2))
    scales = new([key_heads, width], dtype, torch.rand(key_heads, width) + 0.5)
    given: dict[str, Any] = {"key_antiquant_scale": scales, "value_antiquant_scale": scales} if stored else {}
    fastest = torch.float32 if dtype == FP16 else dtype  # PyTorch has no fast product in fp16

    def attend(sequence: int) -> torch.Tensor:
        k, v = (pages.gather(each, sequence).to(fastest).transpose(0, 1)[None] for each in (key, value))
        q = query[sequence].view(1, key_heads, -1, width).to(fastest)
        if stored:
            return scaled_dot_product_attention(q * scales[:, None], k, v) * scales[:, None]
        return scaled_dot_product_attention(q, k, v)

    given |= {"num_heads": heads, "num_key_value_heads": key_heads, "input_layout": "TND", "scale_value": width**-0.5}
    given |= pages.given | {"actual_seq_lengths": range(1, sequences + 1)}
    return Work(
        *inference(query, key.flatten(2), value.flatten(2), out, **given),
        out,
        lambda: torch.cat([attend(each) for each in range(sequences)]),
        bytes_read=if_uncached(2 * sum(pages.lengths) * key_heads * width * key.itemsize),
    )


def latent_decode(new: Maker, dtype: torch.dtype, shape: tuple[int, ...]) -> Work:
    """DeepSeek's: all heads share one row of 512, which is both key and value, and a rotary part of 64."""
    sequences, length, heads = shape
    pages, scale = Pages(new, uneven(sequences, length)), 576**-0.5
    query, query_rope, out = (new([sequences, 1, heads, width], dtype) for width in (512, 64, 512))
    latent, rope = (new([*pages.shape, width], dtype) for width in (512, 64))

    def attend(sequence: int) -> torch.Tensor:
        rows, ropes = pages.gather(latent, sequence), pages.gather(rope, sequence)
        scores = torch.addmm(query_rope[sequence, 0] @ ropes.T, query[sequence, 0], rows.T, beta=scale, alpha=scale)
        return scores.softmax(-1) @ rows

    given = {"num_heads": heads, "num_key_value_heads": 1, "input_layout": "BSND", "scale_value": scale}
    return Work(
        *inference(query, latent, latent, out, query_rope=query_rope, key_rope=rope, **given, **pages.given),
        out,
        lambda: torch.cat([attend(each) for each in range(sequences)]),
        operations=2 * sum(pages.lengths) * heads * (576 + 512),
    )


def prefill(new: Maker, dtype: torch.dtype, shape: tuple[int, ...]) -> Work:
    """Packed prompts, or the last chunks of prompts whose keys are in pages."""
    sequences, length, chunk, heads, key_heads = shape
    pages = Pages(new, uneven(sequences, length))
    is_paged = chunk < length
    counts = [chunk] * sequences if is_paged else pages.lengths
    ends = [*itertools.accumulate(counts)]
    query, out = (new([ends[-1], heads, 128], dtype) for _ in range(2))
    key, value = (new([*(pages.shape if is_paged else ends[-1:]), key_heads, 128], dtype) for _ in range(2))
    triangle = new([2048, 2048], torch.bool, torch.ones(2048, 2048, dtype=torch.bool).triu(1))
    masks = [torch.full([chunk, each], -torch.inf, dtype=dtype).triu(each - chunk + 1) for each in pages.lengths]

    def attend(sequence: int) -> torch.Tensor:
        own = slice(ends[sequence] - counts[sequence], ends[sequence])
        caches = (pages.gather(each, sequence) if is_paged else each[own] for each in (key, value))
        q, k, v = (each.transpose(0, 1)[None] for each in (query[own], *caches))
        mask = masks[sequence] if is_paged else None
        return scaled_dot_product_attention(q, k, v, mask, is_causal=not is_paged, enable_gqa=True)[0].transpose(0, 1)

    given: dict[str, Any] = {"num_heads": heads, "num_key_value_heads": key_heads, "input_layout": "TND"}
    given |= {"atten_mask": triangle, "sparse_mode": 3, "actual_seq_lengths": ends, "actual_seq_lengths_kv": ends}
    keys, values = (each.flatten(2) for each in (key, value))
    seen = sum(count * (each - count / 2) for count, each in zip(counts, pages.lengths, strict=True))
    return Work(
        *inference(query, keys, values, out, **given | (pages.given if is_paged else {})),
        out,
        lambda: torch.cat([attend(each) for each in range(sequences)]),
        operations=4 * seen * heads * 128,
    )


def join(new: Maker, dtype: torch.dtype, shape: tuple[int, ...]) -> Work:
    logarithms, results, out = new(shape[:2], torch.float32), new(shape, dtype), new(shape[1:], dtype)
    return Work(
        "AttentionUpdate",
        [[*logarithms], [*results], 0, out, None],
        out,
        lambda: (logarithms.softmax(0)[..., None] * results).sum(0),
    )


def cases(new: Maker) -> Iterator[Case]:
    table: list[tuple[str, Callable[..., Work], torch.dtype, list[tuple[int, ...]]]] = [
        (
            "paged decode bf16",
            paged_decode,
            BF16,
            [(4, 200, 16, 2, 64), (32, 4096, 32, 8, 128), (8, 2048, 32, 32, 128)],
        ),
        ("paged decode bf16", paged_decode, BF16, [(1, 262144, 28, 4, 128)]),
        ("paged decode fp16", functools.partial(paged_decode, page=16), FP16, [(64, 2048, 32, 8, 128)]),
        ("paged decode int8", functools.partial(paged_decode, stored=torch.int8), BF16, [(64, 4096, 32, 8, 128)]),
        ("latent decode bf16", latent_decode, BF16, [(16, 4096, 16), (4, 1024, 128)]),
        ("prefill bf16", prefill, BF16, [(16, 96, 96, 16, 4), (4, 2048, 256, 16, 4)]),
        ("join fp32", join, torch.float32, [(4, 2048, 128)]),
    ]
    for title, work, dtype, shapes in table:
        for shape in shapes:
            yield Case(f"fused_infer {title} {'x'.join(map(str, shape))}", functools.partial(work, new, dtype, shape))
