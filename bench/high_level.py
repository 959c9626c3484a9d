"""Kernels that make one call of the high-level API on each tile, and PyTorch's way to the same result."""

import math
from collections.abc import Callable

import torch
from kernels import Kernel, Maker, Suite, Work
from torch.nn import functional

TILE_ELEMENTS = 4096
EPSILON = 1e-3
TOP = 16

Peer = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]


def kernel(peer: Peer, out_columns: int | None = None) -> Kernel:
    def work(new: Maker, rows: int, columns: int) -> Work:
        x, weights, out = new(rows, columns), new(columns), new(rows, out_columns or columns)
        tile_rows = max(1, TILE_ELEMENTS // columns)
        return Work([x, weights], out, lambda: peer(x, weights, out), math.ceil(rows / tile_rows), tile_rows)

    return work


SUITE = Suite(
    kernels={
        "high_gelu": kernel(lambda x, _, out: torch.ops.aten.gelu.out(x, approximate="tanh", out=out)),
        "high_sin": kernel(lambda x, _, out: torch.sin(x, out=out)),
        "high_tanh": kernel(lambda x, _, out: torch.tanh(x, out=out)),
        "high_erf": kernel(lambda x, _, out: torch.erf(x, out=out)),
        "high_softmax": kernel(lambda x, _, out: torch.softmax(x, -1, out=out)),
        "high_rms_norm": kernel(lambda x, weights, _: torch.rms_norm(x, weights.shape, weights, EPSILON)),
        "high_layer_norm": kernel(lambda x, w, _: functional.layer_norm(x, w.shape, w, w, EPSILON)),
        "high_cumsum": kernel(lambda x, _, out: torch.cumsum(x, -1, out=out)),
        "high_sum": kernel(lambda x, _, out: torch.sum(x, -1, keepdim=True, out=out), 1),
        "high_top_k": kernel(lambda x, _weights, _out: torch.topk(x, TOP).values, TOP),
    },
    dtypes=("fp32", "fp16"),
    sharings=("blocked",),
    shapes=[(64, 128), (8192, 128), (1000, 992), (None, 4096)],
    column_multiple=32,
)
