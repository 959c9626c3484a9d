"""Checks the Ascend C kernels of `./x bench kernels` on the GPU, and times the large ones beside its copy."""

import contextlib
import ctypes
import itertools
import math
import os
import re
import statistics
import timeit
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from harness import CORES, Problem, require_close
from kernels import DTYPES, LARGE_BYTES, SUITE, Shape, Work

from gpu.device import Gpu

LARGE_TILE_BYTES = 16 << 10

# Rows of short floats fill a large tile at this length. The other kernels' buffers would not fit in UB.
WIDE = ("add", "swiglu", "softmax")

# These are not timed, but compared with the CPU model's bits.
SMALL: list[Shape] = [(8, 128), (61, 1003), (140, 4096)]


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
        ours = self._output(kernel, work, problem, self._on_gpu)
        # Each piece costs a wait for the GPU.
        require_close("PyTorch", ours, expected, step=ours.numel())
        if exactly:
            ours = ours.clone()
            with without_stderr():  # which would say that the reference runs on the CPU model
                theirs = self._output(kernel, work, problem, self._on_cpu)
            if not torch.equal(ours.view(torch.uint8), theirs.view(torch.uint8)):
                raise AssertionError("the bits differ from the CPU model's")

    def _output(self, kernel: str, work: Work, problem: Problem, library: ctypes.CDLL) -> torch.Tensor:
        work.output.fill_(math.nan)
        torch.cuda.synchronize()
        self._gpu.launcher(kernel, problem, library)
        return work.output

    def seconds(self, kernel: str, problem: Problem) -> float:
        """The median time of a launch and the wait for it."""
        call = self._gpu.launcher(kernel, problem, self._on_gpu)
        return statistics.median(timeit.repeat(call, number=1, repeat=5))


@contextlib.contextmanager
def without_stderr() -> Iterator[None]:
    with open(os.dup(2), "wb") as saved, open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved.fileno(), 2)


def cases() -> Iterator[tuple[str, str, Shape]]:
    """Those with large tiles come first."""
    for kernel, (name, dtype) in itertools.product(SUITE.kernels, DTYPES.items()):
        yield kernel, name, (None, 8192 if dtype.itemsize == 2 and kernel in WIDE else 4096)
    yield from itertools.product(SUITE.kernels, DTYPES, SMALL)


def measure(gpu: Gpu, kernels: Kernels, only: str) -> Iterator[Result]:
    multiprocessors = torch.cuda.get_device_properties().multi_processor_count
    for kernel, dtype_name, (given_rows, columns) in cases():
        dtype, type_index = DTYPES[dtype_name], list(DTYPES).index(dtype_name)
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
                work.problem(type_index, rows, strided, min(blocks, work.tiles)) for blocks in (multiprocessors, CORES)
            ]
            try:
                kernels.check(kernel, work, problems[0], expected, exactly=given_rows is not None and not strided)
                if given_rows is None:
                    result.rates = tuple(moved / kernels.seconds(kernel, problem) for problem in problems)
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
            verdict = result.failure and f"FAILED {result.failure}"
            print(f"{result.name:44}{result.tile_bytes:8}{shares} {verdict}", flush=True)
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
