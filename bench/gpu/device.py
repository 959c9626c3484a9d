"""Lends the GPU's memory to PyTorch, and times work that is queued."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from types import SimpleNamespace

import torch
from harness import Device


class Gpu(Device):
    def empty(self, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        size = math.prod(shape) * dtype.itemsize
        interface = {"shape": (size,), "typestr": "|u1", "data": (self.allocate(size), False), "version": 2}
        return (
            torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda").view(dtype).view(*shape)
        )

    def new(self, shape: Sequence[int], dtype: torch.dtype, values: torch.Tensor | None = None) -> torch.Tensor:
        """Of normal random numbers, unless it is given values."""
        return self.empty(shape, dtype).copy_(torch.randn(shape, device="cuda") if values is None else values)

    def free_all(self) -> None:
        torch.cuda.synchronize()
        super().free_all()

    def copy_bandwidth(self) -> float:
        """Bytes read and written in a second, by PyTorch's copy of 1 GB."""
        source, target = (torch.randn(1 << 28, device="cuda") for _ in range(2))
        return 2 * float(source.nbytes) / time_queued([lambda: target.copy_(source)])[0]


def time_queued(calls: Sequence[Callable[[], object]], seconds: float = 2e-3, turns: int = 7) -> list[float]:
    """The median time of each call, in turns that alternate among them. A turn makes calls for about `seconds`, and
    then waits for the GPU, so a call costs its time on the host or on the GPU, whichever is longer."""

    def turn(call: Callable[[], object], count: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(count):
            call()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    counts = [math.ceil(seconds / min(turn(call, 1), turn(call, 4))) for call in calls]
    samples = [[turn(call, count) for call, count in zip(calls, counts, strict=True)] for _ in range(turns)]
    return [statistics.median(times) for times in zip(*samples, strict=True)]
