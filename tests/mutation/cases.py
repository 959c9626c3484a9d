"""Each kernel's inputs, and its answer in float64."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

VECTOR = ("V", "MTE2", "MTE3")
CUBE = ("M", "MTE1", "MTE2", "FIX")
MIX = ("V", "M", "MTE1", "MTE2", "MTE3", "FIX")

SHARES = (3, 6, 256)  # cores, tiles, elements
HALF, FLOAT, INT8, INT = "float16", "float32", "int8", "int32"
FLOATS, HALVES, INTS = (FLOAT, SHARES), (HALF, SHARES), (INT, SHARES)
SQUARE = (HALF, (64, 64))
DEEP = [(HALF, (192, 192)), (HALF, (64, 192))]


@dataclass(frozen=True)
class Case:
    kernel: str
    inputs: list
    answer: Callable
    out: str = FLOAT
    blocks: int = 3
    pipes: tuple = VECTOR
    tolerance: float = 0  # as a share of the largest value, if the output's type does not decide it
    source: str = ""
    auto_sync: str = "on"

    @property
    def name(self):
        return self.kernel if self.auto_sync == "on" else f"{self.kernel}-no-auto-sync"

    def make_inputs(self):
        random = np.random.default_rng(1)
        return [
            (random.integers(0, 100, shape) if "int" in dtype else random.uniform(-2, 2, shape)).astype(dtype)
            for dtype, shape in self.inputs
        ]


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def causal_attention(q, k, v):
    return softmax(np.where(np.tri(len(q)), q @ k.T / np.sqrt(q.shape[1]), -np.inf)) @ v


def interleave_scaled(x, y):
    return np.stack([2 * x.reshape(-1, 8), y.reshape(-1, 8) + 1], axis=1)


def difference_of_squares(x):
    return np.pad(x[..., 8:] ** 2, [(0, 0), (0, 0), (0, 8)]) - x**2


def pad_and_stamp(x, y):
    out = np.full_like(x, -1)
    out[..., 32:-32] = x[..., 32:-32]
    out[..., :8] = y
    return out


def normalise_rows(x):
    rows = x.reshape(-1, 64)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def roll_tiles(x):
    return np.stack([np.roll(x[:, i], -i - 1, axis=1) for i in range(x.shape[1])], axis=1)


def product(x, y):
    return x @ y.swapaxes(-1, -2)


def cube(kernel, inputs, answer, pipes=CUBE, **options):
    return Case(kernel, inputs, answer, blocks=1, pipes=pipes, **options)


STREAMS = [
    Case("add_single_buffer", [FLOATS, FLOATS], np.add),
    Case("axpy_double_buffer", [FLOATS, FLOATS], lambda x, y: 3 * x + y),
    Case("exp_in_place", [FLOATS], np.exp),
    Case("silu_prefetched", [HALVES], lambda x: x / (1 + np.exp(-x)), HALF),
    Case("slice_ragged_rows", [FLOATS], lambda x: x.reshape(-1, 64)[:, 3:24]),
    Case("interleave_scaled", [FLOATS, FLOATS], interleave_scaled),
    Case("difference_through_workspace", [FLOATS], difference_of_squares),
    Case("column_sums_by_atomics", [INTS], lambda x: x.sum((0, 1)), INT),
    Case("maximum_with_barriers", [FLOATS, FLOATS], np.maximum),
    Case("pad_and_stamp", [FLOATS, (FLOAT, 8)], pad_and_stamp),
]
SCALARS = [
    Case("softmax_rows", [FLOATS], softmax),
    Case("normalise_rows", [FLOATS], normalise_rows),
    Case("embedding_lookup", [(FLOAT, (100, 64)), (INT, 24)], lambda x, y: x[y.astype(int)], blocks=1),
    Case("roll_by_gather", [FLOATS], roll_tiles),
    Case("histograms", [INTS], lambda x: (x[..., None] % 16 == np.arange(16)).sum(2), INT),
    Case("running_sums", [INTS], lambda x: x.reshape(3, -1).cumsum(1), INT),
    Case("select_above", [FLOATS, (FLOAT, 1)], lambda x, y: np.where(x > y, x, 0)),
    Case("best_of_32", [FLOATS], lambda x: x.reshape(-1, 32).max(1)),
]
INTRINSICS = [
    Case("add_relu_intrinsics", [HALVES, HALVES], lambda x, y: np.maximum(x + y, 0), HALF),
    Case("divide_by_first_intrinsics", [FLOATS], lambda x: np.exp(x - x[..., :1])),
    cube("batched_products_intrinsics", [(HALF, (6, 16, 16))] * 2, product),
]
CUBES = [
    cube("product_single_buffer", [(HALF, (192, 64)), SQUARE], product),
    cube("product_ping_pong", DEEP, product),
    cube("product_with_biases", [SQUARE, SQUARE, (FLOAT, (3, 1, 64))], lambda x, y, z: product(x, y) + z),
    cube("product_with_unit_flag", DEEP, product),
    cube("chained_products", [SQUARE, SQUARE], lambda x, y: x @ y.T @ y.T, tolerance=1e-3),
]
CORES = [
    cube("product_then_relu", [(HALF, (256, 64)), SQUARE], lambda x, y: np.maximum(x @ y.T, 0), MIX),
    cube("widen_then_product", [(INT8, (256, 64)), SQUARE], product, MIX),
    Case("subtract_totals", [INTS], lambda x: x - x.sum(0), INT),
    Case("pass_round_ring", [FLOATS], lambda x: np.roll(x, -1, axis=0)),
    Case("swap_in_pairs", [(FLOAT, (2, 2, 6, 256))], lambda x: x[:, ::-1], blocks=2),
    Case("subtract_mean", [FLOATS], lambda x: x - x.mean()),
]
QUEUES = [
    Case("multiply_by_queues", [FLOATS, FLOATS], np.multiply),
    Case("reverse_tiles_by_bound_queue", [FLOATS], lambda x: x[:, ::-1]),
    Case("column_maxima_prefetched", [FLOATS], lambda x: x.max(1)),
]
EXAMPLES = [
    cube("gemm", [(HALF, (176, 600)), (HALF, (600, 64))], np.matmul),
    cube("flash_attention", [(HALF, (576, 64))] * 3, causal_attention, MIX, out=HALF),
    Case("asc_softmax", [(HALF, (6, 203))], softmax, HALF, blocks=2),
]

CASES = [
    replace(case, source=source, auto_sync=auto_sync)
    for source, auto_sync, cases in [
        ("streams.asc", "on", STREAMS),
        ("scalars.asc", "on", SCALARS),
        ("scalars.asc", "off", SCALARS),
        ("intrinsics.asc", "off", INTRINSICS),
        ("cube.asc", "on", CUBES),
        ("cores.asc", "on", CORES),
        ("queues.asc", "on", QUEUES),
        ("examples.asc", "on", EXAMPLES),
    ]
    for case in cases
]
