"""Builds the benchmark kernels, lends device memory to PyTorch, and times calls."""

import ctypes
import functools
import math
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parent.parent
TOOLKIT = ROOT / "build" / "toolkit"
DRIVER = TOOLKIT / "bin" / "uncanny"
SCRATCH = ROOT / "build" / "bench"
CORES = 40
CUBE_CORES = 20


class Problem(ctypes.Structure):
    """The struct of kernels/problem.h."""

    _fields_ = (
        ("inputs", ctypes.c_void_p * 3),
        ("output", ctypes.c_void_p),
        ("workspace", ctypes.c_void_p),
        ("stream", ctypes.c_void_p),
        ("type", ctypes.c_uint32),
        ("blocks", ctypes.c_uint32),
        ("rows", ctypes.c_uint32),
        ("columns", ctypes.c_uint32),
        ("strided", ctypes.c_uint32),
        ("parameter", ctypes.c_uint32),
    )


class Device:
    """Device 0, with one stream."""

    def __init__(self) -> None:
        SCRATCH.mkdir(exist_ok=True)
        self._library = ctypes.CDLL(str(TOOLKIT / "lib64" / "libascendcl.so"))
        self._allocations: list[ctypes.c_void_p] = []
        self._stream = ctypes.c_void_p()
        self._call("aclInit", None)
        self._call("aclrtSetDevice", 0)
        self._call("aclrtCreateStream", ctypes.byref(self._stream))

    @functools.cached_property
    def _kernels(self) -> ctypes.CDLL:
        library = SCRATCH / "libkernels.so"
        sources = sorted((ROOT / "bench" / "kernels").glob("*.asc"))
        subprocess.run([DRIVER, "cc", "-shared", *sources, "-o", library], check=True)
        return ctypes.CDLL(str(library))

    def _call(self, function: str, *arguments: object) -> None:
        if status := self._library[function](*arguments):
            raise RuntimeError(f"{function} gave {status}")

    def time(self, calls: Sequence[Callable[[], object]], seconds: float = 0.06) -> list[float]:
        """Of a peer's call, and then of Uncanny's."""
        return time_side_by_side(calls, seconds)

    def constant(self, name: str) -> int:
        return ctypes.c_uint32.in_dll(self._kernels, name).value

    def empty(self, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        """A tensor in device memory, so that both sides work on the very same pages."""
        size = math.prod(shape) * dtype.itemsize
        return torch.frombuffer((ctypes.c_char * size).from_address(self.allocate(size)), dtype=dtype).view(*shape)

    def allocate(self, size: int) -> int:
        address = ctypes.c_void_p()
        self._call("aclrtMalloc", ctypes.byref(address), ctypes.c_size_t(size), 0)
        self._allocations.append(address)
        return address.value or 0

    def free_all(self) -> None:
        while self._allocations:
            self._call("aclrtFree", self._allocations.pop())

    def launcher(self, kernel: str, problem: Problem, library: ctypes.CDLL | None = None) -> Callable[[], object]:
        """A call that launches the kernel and waits for it. It is run once here, to see that it works."""
        problem.stream = self._stream
        function, argument = (library or self._kernels)[kernel], ctypes.byref(problem)
        if status := function(argument):
            raise RuntimeError(f"{kernel} gave {status}")
        return lambda: function(argument)


def require_close(name: str, got: torch.Tensor, want: torch.Tensor, step: int = 1 << 22) -> None:
    """A peer may round short floats after each step, so the two differ by a few units of the largest term.
    Long sums of floats differ by more."""
    tolerance = max(8 * torch.finfo(got.dtype).eps, 1e-5) if got.is_floating_point() else 0
    for ours, theirs in zip(got.flatten().split(step), want.flatten().split(step), strict=True):
        errors = (ours.float() - theirs.float()).abs().masked_fill_(ours == theirs, 0)
        if not errors.max() <= tolerance * theirs.float().nan_to_num(0, 0, 0).abs().max():
            raise AssertionError(f"{name}: the kernel's result differs from its peer's")


def time_side_by_side(calls: Sequence[Callable[[], object]], seconds: float = 0.06) -> list[float]:
    """The median time of each call, from three turns that alternate among them."""
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(3):
        for call, times in zip(calls, samples, strict=True):
            time.sleep(0.01)  # the other side's workers stop spinning
            times += _time_batches(call, seconds / 3)
    return [statistics.median(times) for times in samples]


def _time_batches(call: Callable[[], object], seconds: float) -> list[float]:
    def batch(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        return (time.perf_counter() - start) / count

    count = 1
    while batch(count) * count < 1e-3:  # also warms up
        count *= 4
    end = time.perf_counter() + seconds
    times = [batch(count)]
    while time.perf_counter() < end:
        times.append(batch(count))
    return times


def show_time(seconds: float) -> str:
    return f"{seconds * 1e3:8.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:8.2f} µs"
