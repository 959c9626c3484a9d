"""Times every case, and sums them up."""

import ctypes
import functools
import importlib
import math
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from client import Client
from harness import TOOLKIT, Device, require_close, show_time, time_side_by_side

from ops.calls import ResidentCall
from ops.case import Case, Maker, Work
from ops.memory import show_attention_memory
from ops.peers import THREADS, native


@dataclass
class Result:
    name: str
    against_pytorch: float | None
    against_best: float
    of_bandwidth: float | None


def maker_on(device: Device) -> Maker:
    def new(shape: Sequence[int], dtype: torch.dtype, values: torch.Tensor | None = None) -> torch.Tensor:
        tensor = device.empty(shape, dtype)
        if values is not None:
            return tensor.copy_(values)
        pattern = torch.randn(min(tensor.numel(), 1_000_003)).to(dtype)
        for piece in tensor.view(-1).split(pattern.numel()):
            piece.copy_(pattern[: piece.numel()])
        return tensor

    return new


def all_cases(new: Maker) -> Iterator[Case]:
    for path in sorted(Path(__file__).parent.glob("cases_*.py")):
        yield from importlib.import_module(f"ops.{path.stem}").cases(new)


def fp32_peak() -> float:
    """Operations a second, on all cores."""
    function = native("peak", "-march=native", "-ffp-contract=fast").multiply_and_add
    function.restype = ctypes.c_double
    rates = []
    for _ in range(20):
        start = time.perf_counter()
        rates.append(function(THREADS) / (time.perf_counter() - start))
    return float(max(rates))


@functools.cache
def memory_bandwidth() -> float:
    """Bytes a second that all cores read from a gigabyte in huge pages, in the best of several ways."""
    function = native("peak", "-march=native", "-ffp-contract=fast").best_reading_rate
    function.restype = ctypes.c_double
    rate = float(function(THREADS, ctypes.c_size_t(1 << 30)))
    print(f"the memory's bandwidth is {rate * 1e-9:.1f} GB/s")
    return rate


def measure(client: Client, name: str, work: Work, peak: float) -> Result:
    with ResidentCall(client) as call:
        ours = call.runner(work.operator, work.arguments)
        got = work.output.clone()
        require_close(name, got, work.pytorch())
        del got
        peers = {"PyTorch": work.pytorch} if work.times_pytorch else {}
        runs = peers | {peer: set_up() for peer, set_up in work.peers.items()}
        our_time, *their_times = time_side_by_side([ours, *runs.values()])
    times = dict(zip(runs, their_times, strict=True))
    best = min(times, key=times.__getitem__)
    of_bandwidth = work.bytes_read / our_time / memory_bandwidth() if work.bytes_read else None
    result = Result(name, times["PyTorch"] / our_time if peers else None, times[best] / our_time, of_bandwidth)
    pytorch = f"{result.against_pytorch:7.2f}x" if peers else ""
    share = f"   {work.operations / our_time / peak:.0%} of the fp32 peak" if work.operations else ""
    share += f"   {of_bandwidth:.0%} of the bandwidth" if of_bandwidth else ""
    print(f"{name:50}{show_time(our_time)}{pytorch:>9}{result.against_best:8.2f}x {best}{share}", flush=True)
    return result


def summarise(results: list[Result]) -> None:
    groups = defaultdict(list)
    for result in results:
        groups[result.name.split()[0]].append(result)
    print(f"\n{'':24}{'mean beside PyTorch':>20}   slowest beside the best peer")
    if fused := [result for result in results if result.name.startswith("fused_")]:
        groups[f"all {len(fused)} fused"] = fused
    for group, members in (groups | {f"all {len(results)}": results}).items():
        speeds = [member.against_pytorch for member in members if member.against_pytorch]
        worst = min(members, key=lambda member: member.against_best)
        mean = statistics.geometric_mean(speeds) if speeds else math.nan
        print(f"{group:24}{mean:19.2f}x   {worst.against_best:.2f}x {worst.name}")
    print(f"{sum(result.against_best < 0.9 for result in results)} cases are under 0.9x their best peer")
    if shares := [each.of_bandwidth for each in results if each.of_bandwidth and " paged decode " in each.name]:
        print(f"paged decode attention reads its cache at {min(shares):.0%} to {max(shares):.0%} of the bandwidth")


def heap_growth(client: Client, new: Maker) -> None:
    class Heap(ctypes.Structure):
        _fields_ = (("others", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t), ("rest", ctypes.c_size_t * 2))

    statistics_of_heap = ctypes.CDLL(None).mallinfo2
    statistics_of_heap.restype = Heap
    with ResidentCall(client) as call:
        run = call.runner("InplaceCopy", [new([1024], torch.float32), new([1024], torch.float32)])
        before = statistics_of_heap().in_use
        for _ in range(1_000_000):
            run()
        print(f"the heap grew by {statistics_of_heap().in_use - before} bytes over a million calls")


def run(device: Device, only: str) -> None:
    torch.manual_seed(0)
    client, new, peak = Client(TOOLKIT), maker_on(device), fp32_peak()
    print(f"\nthe fp32 peak is {peak * 1e-9:.0f} GFLOP/s")
    heap_growth(client, new)
    print(f"\n{'case':50}{'Uncanny':>11}{'PyTorch':>9}  best peer")
    results = []
    for case in all_cases(new):
        if re.search(only, case.name):
            results.append(measure(client, case.name, case.make(), peak))
            device.free_all()
    if results:
        summarise(results)
    if re.search(only, "attention memory"):
        show_attention_memory()
