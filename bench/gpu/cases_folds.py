"""Reductions, running sums, sorts, softmax, the norms and routing among experts."""

import functools
from collections.abc import Callable, Iterator

import torch
from ops.case import FLOATS, Case, Maker, Work
from torch.nn import functional

EPSILON = 1e-5
VOCABULARY = 151936


def add_rms_norm(new: Maker, x: torch.Tensor) -> Work:
    other, out, both = (new(x.shape, x.dtype) for _ in range(3))
    row = x.shape[1:]
    gamma, rstd = new(row, x.dtype), new([len(x), 1], torch.float32)
    arguments = [x, other, gamma, EPSILON, out, rstd, both]
    return Work("AddRmsNorm", arguments, out, lambda: torch.rms_norm(x + other, row, gamma, EPSILON))


def moe_routing(new: Maker, x: torch.Tensor, k: int) -> Work:
    """PyTorch is spared the row indices, and the conversion of its own to int32."""
    y, experts, rows = (new([len(x), k], dtype) for dtype in (x.dtype, torch.int32, torch.int32))
    return Work("MoeGatingTopKSoftmax", [x, None, k, y, experts, rows], y, lambda: torch.softmax(x, 1).topk(k)[0])


def rms_norm(new: Maker, x: torch.Tensor) -> Work:
    row = x.shape[1:]
    gamma, out, rstd = new(row, x.dtype), new(x.shape, x.dtype), new([len(x), 1], torch.float32)
    return Work("RmsNorm", [x, gamma, EPSILON, out, rstd], out, lambda: torch.rms_norm(x, row, gamma, EPSILON))


def layer_norm(new: Maker, x: torch.Tensor) -> Work:
    row = x.shape[1:]
    gamma, beta, out = new(row, x.dtype), new(row, x.dtype), new(x.shape, x.dtype)
    arguments = [x, row, gamma, beta, EPSILON, out, None, None]
    return Work("LayerNorm", arguments, out, lambda: functional.layer_norm(x, row, gamma, beta))


def group_norm(new: Maker, x: torch.Tensor, groups: int) -> Work:
    gamma, beta, out = new(x.shape[1:2], x.dtype), new(x.shape[1:2], x.dtype), new(x.shape, x.dtype)
    statistics = [new([len(x), groups], x.dtype) for _ in range(2)]
    arguments = [x, gamma, beta, *x.shape, groups, EPSILON, out, *statistics]
    return Work("GroupNorm", arguments, out, lambda: torch.group_norm(x, groups, gamma, beta))


def softmax(new: Maker, x: torch.Tensor, axis: int) -> Work:
    out = new(x.shape, x.dtype)
    return Work("Softmax", [x, axis, out], out, lambda: torch.softmax(x, axis, out=out))


def reduce_sum(new: Maker, x: torch.Tensor, axis: int) -> Work:
    out = new(x.select(axis, 0).shape, x.dtype)
    return Work("ReduceSum", [x.abs_(), [axis], False, x.dtype, out], out, lambda: torch.sum(x, axis, out=out))


def argmax(new: Maker, x: torch.Tensor, axis: int) -> Work:
    out = new(x.select(axis, 0).shape, torch.int64)
    return Work("ArgMax", [x, axis, False, out], out, lambda: torch.argmax(x, axis, out=out))


def cumsum(new: Maker, x: torch.Tensor, axis: int) -> Work:
    """Of whole numbers, since PyTorch's long sums of others are too rough to check against."""
    out = new(x.shape, x.dtype)
    return Work("Cumsum", [x.round_(), axis, x.dtype, out], out, lambda: torch.cumsum(x, axis, out=out))


def sort(new: Maker, x: torch.Tensor) -> Work:
    both = new(x.shape, x.dtype), new(x.shape, torch.int64)
    return Work("Sort", [x, True, 1, False, *both], both[1], lambda: torch.sort(x, dim=1, stable=True, out=both)[1])


def topk(new: Maker, x: torch.Tensor, k: int) -> Work:
    both = new([len(x), k], x.dtype), new([len(x), k], torch.int64)
    return Work("Topk", [x, k, 1, True, True, *both], both[0], lambda: torch.topk(x, k, out=both)[0])


# The work, its input's dtype and shape, and its other arguments.
Row = tuple[Callable[..., Work], str, list[int], dict[str, int]]
ROWS: list[Row] = [
    (add_rms_norm, "bf16", [1, 4096], {}),
    (add_rms_norm, "bf16", [512, 4096], {}),
    (add_rms_norm, "bf16", [16384, 4096], {}),
    (moe_routing, "bf16", [1, 128], {"k": 8}),
    (moe_routing, "fp32", [512, 64], {"k": 6}),
    (moe_routing, "bf16", [16384, 256], {"k": 8}),
    (rms_norm, "bf16", [16384, 4096], {}),
    (rms_norm, "bf16", [262144, 128], {}),
    (layer_norm, "fp16", [32768, 1024], {}),
    (group_norm, "fp16", [2, 320, 4096], {"groups": 32}),
    (softmax, "fp32", [1, VOCABULARY], {"axis": 1}),
    (softmax, "bf16", [512, VOCABULARY], {"axis": 1}),
    (softmax, "fp32", [65536, 1024], {"axis": 1}),
    (softmax, "fp16", [151296, 197], {"axis": 1}),
    (softmax, "fp16", [256, 131072], {"axis": 0}),
    (reduce_sum, "fp32", [8, 128], {"axis": 1}),
    (reduce_sum, "bf16", [32768, 4096], {"axis": 1}),
    (reduce_sum, "bf16", [32768, 4096], {"axis": 0}),
    (argmax, "fp32", [1, VOCABULARY], {"axis": 1}),
    (cumsum, "fp32", [16384, 4096], {"axis": 1}),
    (cumsum, "fp32", [1, 1 << 26], {"axis": 1}),
    (sort, "fp32", [4096, 1024], {}),
    (sort, "fp32", [1, VOCABULARY], {}),
    (topk, "fp32", [1, VOCABULARY], {"k": 50}),
    (topk, "bf16", [256, VOCABULARY], {"k": 50}),
]


def cases(new: Maker) -> Iterator[Case]:
    def make(work: Callable[..., Work], dtype: str, shape: list[int], others: dict[str, int]) -> Work:
        return work(new, new(shape, FLOATS[dtype]), **others)

    for work, dtype, shape, others in ROWS:
        words = [work.__name__, dtype, "x".join(map(str, shape)), *(f"{key} {value}" for key, value in others.items())]
        yield Case(" ".join(words), functools.partial(make, work, dtype, shape, others))
