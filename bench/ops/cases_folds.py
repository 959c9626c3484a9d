"""Reductions, running sums, sorts, softmax, the norms and routing among experts."""

import ctypes
import functools
from collections.abc import Callable, Iterator

import torch
from torch.nn import functional

from ops import peers
from ops.case import FLOATS, Case, Maker, Peer, Run, Work, matrices

EPSILON = 1e-5
ROUTED = [(1, 128), (512, 64), (16384, 256)]  # tokens and experts


def onednn(x: torch.Tensor, y: torch.Tensor, function: str, *arguments: torch.Tensor | float | None) -> dict[str, Peer]:
    def set_up() -> Run:
        library = peers.native("onednn_rows", "-ldnnl")
        address = ctypes.c_void_p
        library.set_matrices(address(x.data_ptr()), address(y.data_ptr()), peers.ONEDNN_TYPES[x.dtype], *x.shape)
        held = [each.float() if isinstance(each, torch.Tensor) else each for each in arguments]
        numbers = [ctypes.c_float(each) if isinstance(each, float) else each for each in held]
        library[function](*(address(each.data_ptr()) if isinstance(each, torch.Tensor) else each for each in numbers))
        library.operands = held  # type: ignore[attr-defined]  # keeps the copies alive
        return library.run_rows

    return {"oneDNN": set_up} if x.dtype in peers.ONEDNN_TYPES else {}


def ggml(x: torch.Tensor, function: str, *arguments: float, applies: bool = True) -> dict[str, Peer]:
    return peers.ggml(lambda g: getattr(g, function)(g.tensor(x), *arguments), applies and x.dtype == torch.float32)


def total(new: Maker, x: torch.Tensor, axis: int) -> Work:
    out = new([x.shape[1 - axis]], x.dtype)
    others = peers.onnx_runtime("ReduceSum", [x], [out], [torch.tensor([axis])], keepdims=0)
    others |= ggml(x, "sum_rows", applies=axis == 1)
    return Work("ReduceSum", [x, [axis], False, x.dtype, out], out, lambda: torch.sum(x, axis, out=out), others)


def mean(new: Maker, x: torch.Tensor) -> Work:
    x, out = x.abs_().view(-1), new([1], x.dtype)
    others = peers.onnx_runtime("ReduceMean", [x], [out]) | ggml(x, "mean")
    return Work("Mean", [x, [0], True, x.dtype, out], out, lambda: torch.mean(x, 0, True, out=out), others)


def maximum(new: Maker, x: torch.Tensor) -> Work:
    out = new(x.shape[:1], x.dtype)
    others = peers.onnx_runtime("ReduceMax", [x], [out], [torch.tensor([1])], keepdims=0)
    return Work("Amax", [x, [1], False, out], out, lambda: torch.amax(x, 1, out=out), others)


def argmax(new: Maker, x: torch.Tensor) -> Work:
    out = new(x.shape[:1], torch.int64)
    others = peers.onnx_runtime("ArgMax", [x], [out], axis=1, keepdims=0) | ggml(x, "argmax")
    return Work("ArgMax", [x, 1, False, out], out, lambda: torch.argmax(x, 1, out=out), others)


def cumsum(new: Maker, x: torch.Tensor) -> Work:
    out = new(x.shape, x.dtype)
    others = peers.onnx_runtime("CumSum", [x], [out], [torch.tensor(1)]) | ggml(x, "cumsum")
    return Work("Cumsum", [x, 1, x.dtype, out], out, lambda: torch.cumsum(x, 1, out=out), others)


def sort(new: Maker, x: torch.Tensor) -> Work:
    x = x[:4096]  # PyTorch would take minutes over 256 MB
    both = new(x.shape, x.dtype), new(x.shape, torch.int64)
    return Work(
        "Sort",
        [x, True, 1, False, *both],
        both[1],
        lambda: torch.sort(x, dim=1, stable=True, out=both)[1],
        ggml(x, "argsort", 0),
    )


def top(new: Maker, x: torch.Tensor, k: int = 8) -> Work:
    both = new([len(x), k], x.dtype), new([len(x), k], torch.int64)
    others = peers.onnx_runtime("TopK", [x], both, [torch.tensor([k])]) | ggml(x, "top_k", k)
    return Work("Topk", [x, k, 1, True, True, *both], both[0], lambda: torch.topk(x, k, out=both)[0], others)


def softmax(new: Maker, x: torch.Tensor, axis: int) -> Work:
    if axis == 0:
        x = x.view(min(len(x), 256), -1)  # PyTorch's sums down longer columns are too rough to check against
    out = new(x.shape, x.dtype)
    others = peers.onnx_runtime("Softmax", [x], [out], axis=axis) | onednn(x, out, "prepare_softmax", axis, False)
    others |= ggml(x, "soft_max", applies=axis == 1)
    return Work("Softmax", [x, axis, out], out, lambda: torch.softmax(x, axis, out=out), others)


def log_softmax(new: Maker, x: torch.Tensor) -> Work:
    out = new(x.shape, x.dtype)
    others = peers.onnx_runtime("LogSoftmax", [x], [out]) | onednn(x, out, "prepare_softmax", 1, True)
    return Work("LogSoftmax", [x, 1, out], out, lambda: torch.log_softmax(x, 1, out=out), others)


def layer_norm(new: Maker, x: torch.Tensor) -> Work:
    row = x.shape[1:]
    gamma, beta, out = new(row, x.dtype), new(row, x.dtype), new(x.shape, x.dtype)
    others = peers.onnx_runtime("LayerNormalization", [x, gamma, beta], [out]) | ggml(x, "norm", EPSILON)
    others |= onednn(x, out, "prepare_norm", gamma, beta, EPSILON)
    arguments = [x, row, gamma, beta, EPSILON, out, None, None]
    return Work("LayerNorm", arguments, out, lambda: functional.layer_norm(x, row, gamma, beta), others)


def rms_norm(new: Maker, x: torch.Tensor) -> Work:
    gamma, out, rstd = new(x.shape[1:], x.dtype), new(x.shape, x.dtype), new([len(x), 1], torch.float32)
    others = peers.onnx_runtime("RMSNormalization", [x, gamma], [out]) | ggml(x, "rms_norm", EPSILON)
    others |= onednn(x, out, "prepare_norm", gamma, None, EPSILON)
    arguments = [x, gamma, EPSILON, out, rstd]
    return Work("RmsNorm", arguments, out, lambda: torch.rms_norm(x, gamma.shape, gamma, EPSILON), others)


def add_rms_norm(new: Maker, x: torch.Tensor) -> Work:
    other, out, both = (new(x.shape, x.dtype) for _ in range(3))
    gamma, rstd = new(x.shape[1:], x.dtype), new([len(x), 1], torch.float32)
    return Work(
        "AddRmsNorm",
        [x, other, gamma, EPSILON, out, rstd, both],
        out,
        lambda: torch.rms_norm(torch.add(x, other, out=both), gamma.shape, gamma, EPSILON),
    )


def group_norm(new: Maker, x: torch.Tensor, channels: int = 8, groups: int = 2) -> Work:
    x = x.view(-1, channels, x.shape[1])
    gamma, beta, out = new([channels], x.dtype), new([channels], x.dtype), new(x.shape, x.dtype)
    statistics = [new([len(x), groups], x.dtype) for _ in range(2)]
    others = peers.onnx_runtime("GroupNormalization", [x, gamma, beta], [out], num_groups=groups)
    others |= ggml(x.unsqueeze(2), "group_norm", groups, EPSILON)
    arguments = [x, gamma, beta, *x.shape, groups, EPSILON, out, *statistics]
    return Work("GroupNorm", arguments, out, lambda: torch.group_norm(x, groups, gamma, beta), others)


def moe_routing(new: Maker, x: torch.Tensor, k: int = 8) -> Work:
    """PyTorch is spared the row indices, and the conversion of its own to int32."""
    y, experts, rows = (new([len(x), k], dtype) for dtype in (x.dtype, torch.int32, torch.int32))
    arguments = [x, None, k, y, experts, rows]
    return Work("MoeGatingTopKSoftmax", arguments, y, lambda: torch.softmax(x, 1).topk(k).values)


WORKS: dict[str, Callable[[Maker, torch.Tensor], Work]] = {
    "reduce sum of rows": functools.partial(total, axis=1),
    "reduce sum of columns": functools.partial(total, axis=0),
    "reduce mean of all": mean,
    "reduce max": maximum,
    "reduce argmax": argmax,
    "scan": cumsum,
    "sort (4096 rows at most)": sort,
    "sort top 8": top,
    "softmax of rows": functools.partial(softmax, axis=1),
    "softmax of columns": functools.partial(softmax, axis=0),
    "softmax log": log_softmax,
    "norm layer": layer_norm,
    "norm rms": rms_norm,
    "norm add and rms": add_rms_norm,
    "norm group": group_norm,
}


def cases(new: Maker) -> Iterator[Case]:
    def make(title: str, shape: tuple[int, int], dtype: torch.dtype) -> Work:
        return WORKS[title](new, new(shape, dtype))

    def route(shape: tuple[int, int], dtype: torch.dtype) -> Work:
        return moe_routing(new, new(shape, dtype))

    for title in WORKS:
        for name, dtype in FLOATS.items():
            for shape in matrices(dtype):
                yield Case(f"{title} {name} {shape[0]}x{shape[1]}", functools.partial(make, title, shape, dtype))
    for name, dtype in FLOATS.items():
        for shape in ROUTED:
            yield Case(f"moe_routing {name} {shape[0]}x{shape[1]}", functools.partial(route, shape, dtype))
