"""Ordinary Ascend C kernels beside PyTorch doing the same arithmetic."""

import itertools
import math
import re
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from harness import CORES, Device, Problem, require_close, show_time
from torch.nn import functional

DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
LARGE_BYTES = 256 << 20

Shape = tuple[int | None, int]  # with no number of rows, a tensor has 256 MB


@dataclass
class Work:
    """What a kernel is given, and PyTorch's way to the same result."""

    inputs: list[torch.Tensor]
    output: torch.Tensor
    peer: Callable[[], torch.Tensor]
    tiles: int
    parameter: int = 0

    def problem(self, dtype_index: int, rows: int, strided: int, blocks: int) -> Problem:
        problem = Problem(output=self.output.data_ptr(), type=dtype_index, blocks=blocks)
        problem.inputs[: len(self.inputs)] = [tensor.data_ptr() for tensor in self.inputs]
        problem.rows, problem.columns = rows, self.inputs[0].shape[-1]
        problem.strided, problem.parameter = strided, self.parameter
        return problem


Maker = Callable[..., torch.Tensor]
Kernel = Callable[[Maker, int, int], Work]


@dataclass
class Suite:
    kernels: dict[str, Kernel]  # by the name of the function that launches each
    dtypes: tuple[str, ...]
    sharings: tuple[str, ...]
    shapes: list[Shape]
    column_multiple: int = 1


def add(new: Maker, rows: int, columns: int) -> Work:
    a, b, out = (new(rows, columns) for _ in range(3))
    return Work([a, b], out, lambda: torch.add(a, b, out=out), rows)


def swiglu(new: Maker, rows: int, columns: int) -> Work:
    a, b, out = (new(rows, columns) for _ in range(3))
    return Work([a, b], out, lambda: torch.mul(functional.silu(a), b, out=out), rows)


def rms_norm(new: Maker, rows: int, columns: int) -> Work:
    x, gamma = new(rows, columns), new(columns)
    return Work([x, gamma], new(rows, columns), lambda: torch.rms_norm(x, (columns,), gamma, 1e-6), rows)


def softmax(new: Maker, rows: int, columns: int) -> Work:
    x, out = new(rows, columns), new(rows, columns)
    return Work([x], out, lambda: torch.softmax(x, -1, out=out), rows)


def rotary(new: Maker, rows: int, columns: int) -> Work:
    half, positions = columns // 2, rows if rows % 4096 else 4096
    x, out = (new(rows // positions, positions, 2 * half) for _ in range(2))
    cos, sin = new(positions, half), new(positions, half)
    (first, second), (first_out, second_out) = x.split(half, -1), out.split(half, -1)

    def peer() -> torch.Tensor:
        torch.mul(first, cos, out=first_out).addcmul_(second, sin, value=-1)
        torch.mul(second, cos, out=second_out).addcmul_(first, sin)
        return out

    return Work([x, cos, sin], out, peer, rows, positions)


def transpose(new: Maker, rows: int, columns: int) -> Work:
    x, out = new(rows, columns), new(columns, rows)
    side, turned = 16 if columns <= 128 else 64, x.t()
    return Work([x], out, lambda: out.copy_(turned), math.ceil(rows / side) * math.ceil(columns / side), side)


# A tile is a row.
SUITE = Suite(
    kernels={kernel.__name__: kernel for kernel in (add, swiglu, rms_norm, softmax, rotary, transpose)},
    dtypes=tuple(DTYPES),
    sharings=("blocked", "strided"),
    shapes=[(8, 128), (61, 1003), (8192, 128), (6000, 170), (1000, 1003), (1024, 4096), (None, 128), (None, 4096)],
)


def measure(device: Device, suite: Suite, only: str, shapes: list[Shape]) -> Iterator[tuple[str, float, float]]:
    for kernel, dtype_name, (rows, columns) in itertools.product(suite.kernels, suite.dtypes, shapes):
        dtype, dtype_index = DTYPES[dtype_name], list(DTYPES).index(dtype_name)
        columns += -columns % suite.column_multiple
        rows = rows or LARGE_BYTES // dtype.itemsize // columns
        names = [f"{kernel} {dtype_name} {rows}x{columns} {sharing}" for sharing in suite.sharings]
        chosen = [(strided, name) for strided, name in enumerate(names) if re.search(only, name)]
        if not chosen:
            continue

        def new(*shape: int, dtype: torch.dtype = dtype) -> torch.Tensor:
            tensor = device.empty(shape, dtype)
            pattern = torch.randn(min(tensor.numel(), 1_000_003))
            for piece in tensor.view(-1).split(pattern.numel()):
                piece.copy_(pattern[: piece.numel()])
            return tensor

        work = suite.kernels[kernel](new, rows, columns)
        expected = work.peer().clone()
        calls = []
        for strided, name in chosen:
            problem = work.problem(dtype_index, rows, strided, min(CORES, work.tiles))
            work.output.fill_(math.nan)
            calls.append(device.launcher(kernel, problem))
            require_close(name, work.output, expected)
        peer_time, *times = device.time([work.peer, *calls])
        for (_, name), our_time in zip(chosen, times, strict=True):
            yield name, our_time, peer_time
        device.free_all()


def run(device: Device, suite: Suite, only: str, shapes: list[Shape]) -> None:
    torch.manual_seed(0)
    speeds: dict[str, float] = {}
    for name, ours, theirs in measure(device, suite, only, shapes):
        if not speeds:
            print(f"\n{'case':44}{'Uncanny':>11}{'PyTorch':>12}   speed")
        speeds[name] = theirs / ours
        print(f"{name:44}{show_time(ours)} {show_time(theirs)} {speeds[name]:6.2f}x", flush=True)
    if speeds:
        print(f"\n{'':16}{'geometric mean':>14}   slowest case")
    for group in [*suite.kernels, "all"]:
        if members := {name: speed for name, speed in speeds.items() if group in ("all", name.split()[0])}:
            worst = min(members, key=members.__getitem__)
            print(f"{group:16}{statistics.geometric_mean(members.values()):13.2f}x   {members[worst]:.2f}x {worst}")
