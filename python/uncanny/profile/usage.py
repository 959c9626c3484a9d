"""How much of each of the chip's resources a kernel uses, and which of them bounds it."""

from collections.abc import Iterable
from typing import NamedTuple

from uncanny.profile.records import PIPES, Extent, Kernel, Line

ROLES = {
    "S": "scalar code and the issue of instructions",
    "V": "vector arithmetic",
    "M": "matrix products",
    "MTE1": "loads from L1",
    "MTE2": "copies from global memory",
    "MTE3": "copies out of UB",
    "FIX": "copies out of L0C",
}
SATURATED = 0.75

# A core's operations in a cycle, on fp16.
CUBE_PEAK, VECTOR_PEAK = 8192, 128


class Bound(NamedTuple):
    name: str
    share: float
    text: str


def pipe_shares(kernel: Kernel) -> dict[str, dict[str, float]]:
    """For each kind of core, the mean share of the kernel's time in which each pipe works."""
    shares = {}
    for kind in ("cube", "vector"):
        if cores := [core.busy for core in kernel.cores if core.kind == kind]:
            sums = zip(PIPES, map(sum, zip(*cores, strict=True)), strict=True)
            shares[kind] = {pipe: busy / len(cores) / kernel.cycles for pipe, busy in sums if busy}
    return shares


def traffic(kernel: Kernel) -> dict[str, int]:
    loads, stores = ([line for line in kernel.lines if line.kind == kind] for kind in ("load", "store"))
    return {
        "read": sum(line.traffic for line in loads),
        "written": sum(line.traffic for line in stores),
        "read_misses": sum(line.missed for line in loads),
        "beyond_l2": sum(line.missed for line in loads + stores),
    }


def bandwidth_shares(kernel: Kernel) -> dict[str, float]:
    moved, seconds = traffic(kernel), kernel.microseconds(kernel.cycles) / 1e6
    return {
        "memory": moved["beyond_l2"] / seconds / kernel.chip["memory_bytes_per_second"],
        "L2": (moved["read"] + moved["written"]) / seconds / kernel.chip["l2_bytes_per_second"],
    }


def bound_of(kernel: Kernel) -> Bound:
    name, share = max(bandwidth_shares(kernel).items(), key=lambda item: item[1])
    busy, pipe = max((busy, pipe) for core in kernel.cores for pipe, busy in zip(PIPES, core.busy, strict=True))
    busiest = busy / kernel.cycles
    # A copy that queues for bandwidth keeps its pipe busy too.
    if share >= SATURATED and (share >= busiest or pipe in ("MTE2", "MTE3", "FIX")):
        return Bound(name, share, f"the bandwidth of {name}, of which it uses {share:.0%}")
    if busiest >= SATURATED:
        return Bound(pipe, busiest, f"{pipe} ({ROLES[pipe]}), which is busy {busiest:.0%} of the time")
    return Bound("waiting", busiest, f"waiting: the busiest pipe, {pipe}, works {busiest:.0%} of the time")


def slack_of(kernel: Kernel) -> float:
    """The cycles that perfect overlap would save on the core that ends last."""
    last = max(kernel.cores, key=lambda core: core.end)
    partners = [core for core in kernel.cores if core.slot == last.slot]
    floor = max(*(max(core.busy) for core in partners), kernel.cycles * max(bandwidth_shares(kernel).values()))
    return float(max(kernel.cycles - floor, 0))


def cores_in_block(kernel: Kernel) -> int:
    return sum(core.slot == 0 for core in kernel.cores)


def cores_of(kernel: Kernel, line: Line) -> int:
    """How many cores share the line's cycles."""
    on_cube = line.pipe in ("M", "MTE1", "FIX") or any(memory != "UB" for memory, _, _ in line.written + line.read)
    counts = [sum(core.kind == kind for core in kernel.cores) for kind in ("cube", "vector")]
    return counts[0] if on_cube and counts[0] else counts[1] or counts[0]


def share_of(kernel: Kernel, line: Line, cycles: float) -> float:
    return cycles / cores_of(kernel, line) / kernel.cycles


def memory_use(kernel: Kernel) -> dict[str, dict[str, int]]:
    touched = [extent for line in kernel.lines for extent in line.written + line.read]
    declared: list[Extent] = [extent for extent, _ in kernel.buffers]
    use = {}
    for memory in ("UB", "L1", "L0A", "L0B", "L0C"):
        capacity = kernel.chip["capacities"][memory]
        if peak := _covered(memory, touched + declared):
            use[memory] = {"peak": peak, "touched": _covered(memory, touched), "capacity": capacity}
    return use


def roofline(kernel: Kernel) -> dict[str, object]:
    """Operations a second: those of each unit, and the roofs of the whole chip."""
    chip, seconds = kernel.chip, kernel.microseconds(kernel.cycles) / 1e6
    moved = traffic(kernel)
    peaks = {"M": chip["cube_cores"] * CUBE_PEAK, "V": chip["vector_cores"] * VECTOR_PEAK}
    units = []
    for pipe, name in (("M", "cube"), ("V", "vector")):
        if operations := sum(line.operations for line in kernel.lines if line.pipe == pipe):
            peak = peaks[pipe] * chip["clock_mhz"] * 1e6
            units.append({"name": name, "operations": operations, "rate": operations / seconds, "peak": peak})
    return {
        "units": units,
        "levels": [
            {"name": "memory", "bytes": moved["beyond_l2"], "rate": chip["memory_bytes_per_second"]},
            {"name": "L2", "bytes": moved["read"] + moved["written"], "rate": chip["l2_bytes_per_second"]},
        ],
    }


def _covered(memory: str, extents: Iterable[Extent]) -> int:
    total = reached = 0
    for begin, end in sorted((begin, end) for where, begin, end in extents if where == memory):
        total += max(end - max(begin, reached), 0)
        reached = max(reached, end)
    return total
