"""Checks the Ascend C kernels of `./x bench kernels` on the GPU, and times the large ones beside its copy."""

import ctypes
import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from harness import CORES, Problem, require_close
from kernels import DTYPES, LARGE_BYTES, SUITE, Shape, Work

from gpu.device import Gpu, time_queued

LARGE_TILE_BYTES = 16 << 10

# Rows of short floats fill a large tile at this length. The other kernels' buffers would not fit in UB.
WIDE: dict[str, list[Shape]] = {name: [(None, 8192)] for name in ("add", "swiglu", "softmax")}


@dataclass
class Result:
    name: str
    tile_bytes: int
    failure: str = ""
    rates: tuple[float, ...] = ()  # bytes in a second, with a block for each multiprocessor and with the chip's 40


class Kernels:
    """The same kernels twice: with PTX, and without, which leaves them to the CPU model."""

    def __init__(self, gpu: Gpu, library: Path) -> None:
        self._gpu = gpu
        self._on_gpu = ctypes.CDLL(str(library))
        self._on_cpu = ctypes.CDLL(str(library.with_stem(library.stem + "-cpu")))

    def check(self, kernel: str, work: Work, problem: Problem, expected: torch.Tensor, *, exactly: bool) -> None:
        results = []
        for library in (self._on_gpu, self._on_cpu)[: 1 + exactly]:
            work.output.fill_(math.nan)
            torch.cuda.synchronize()
            self._gpu.launcher(kernel, problem, library)
            results.append(work.output.clone())
        require_close("PyTorch", results[0], expected)
        if not torch.equal(results[0].view(torch.uint8), results[-1].view(torch.uint8)):
            raise AssertionError("the bits differ from the CPU model's")

    def launcher(self, kernel: str, problem: Problem) -> Callable[[], object]:
        return self._gpu.launcher(kernel, problem, self._on_gpu)


def measure(gpu: Gpu, kernels: Kernels, only: str) -> Iterator[Result]:
    multiprocessors = torch.cuda.get_device_properties().multi_processor_count
    for kernel, (type_index, (dtype_name, dtype)) in itertools.product(SUITE.kernels, enumerate(DTYPES.items())):
        for given_rows, columns in SUITE.shapes + (WIDE.get(kernel, []) if dtype.itemsize == 2 else []):
            rows = given_rows or LARGE_BYTES // dtype.itemsize // columns
            case = f"{kernel} {dtype_name} {rows}x{columns}"
            if not any(re.search(only, f"{case} {sharing}") for sharing in SUITE.sharings):
                continue
            work = SUITE.kernels[kernel](lambda *shape, dtype=dtype: gpu.new(shape, dtype), rows, columns)
            expected = work.peer().clone()
            moved = sum(tensor.nbytes for tensor in [*work.inputs, work.output])
            for strided, sharing in enumerate(SUITE.sharings):
                result = Result(f"{case} {sharing}", work.output.nbytes // work.tiles)
                problems = [
                    work.problem(type_index, rows, strided, min(blocks, work.tiles))
                    for blocks in (multiprocessors, CORES)
                ]
                try:
                    for problem in problems:
                        kernels.check(kernel, work, problem, expected, exactly=rows * columns < 100_000)
                    if given_rows is None:
                        calls = [kernels.launcher(kernel, problem) for problem in problems]
                        result.rates = tuple(moved / time for time in time_queued(calls, seconds=1e-4, turns=3))
                except (AssertionError, RuntimeError) as error:
                    result.failure = str(error)
                yield result
            gpu.free_all()


def run(gpu: Gpu, library: Path, only: str, bandwidth: float) -> list[Result]:
    torch.manual_seed(0)
    results = []
    print(f"\n{'case':44}{'tile':>8}   of the copy's speed: all multiprocessors, {CORES} blocks")
    for result in measure(gpu, Kernels(gpu, library), only):
        results.append(result)
        if result.failure or result.rates:
            shares = "".join(f"{rate / bandwidth:7.0%}" for rate in result.rates)
            print(f"{result.name:44}{result.tile_bytes:8}{shares} {result.failure and 'FAILED'} {result.failure}")
    return results


def summarise(results: list[Result], bandwidth: float) -> None:
    right = sum(not result.failure for result in results)
    print(f"\nkernels: {right} of {len(results)} cases right. Of the copy's speed, with tiles of 16 KiB or more:")
    large = [result for result in results if result.rates and result.tile_bytes >= LARGE_TILE_BYTES]
    for kernel, group in itertools.groupby(large, key=lambda result: result.name.split()[0]):
        full, few = (
            f"{min(rates) / bandwidth:4.0%} to {max(rates) / bandwidth:4.0%}"
            for rates in zip(*(result.rates for result in group), strict=True)
        )
        print(f"{kernel:22}{full}, and {few} with {CORES} blocks")
