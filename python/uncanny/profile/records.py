"""Reads what the profiled processes have left."""

import json
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

PIPES = ["S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX"]
ACTIVITIES = ["call", "operator", "kernel"]

Extent = tuple[str, int, int]  # a memory, and offsets in it


class Place(NamedTuple):
    file: str
    line: int
    text: str

    def __str__(self) -> str:
        path = Path(self.file)
        name = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        return f"{name}:{self.line}" if self.line else f"{path.name or 'a library'} (no line table)"


@dataclass
class Line:
    """One instruction of the source. Times are cycles, summed over all cores."""

    places: list[Place]  # innermost first
    name: str
    kind: str
    pipe: str
    is_assumed: bool
    is_librarys: bool
    count: int
    busy: int
    waited: int
    contended: int
    overhead: int
    conflict_cycles: int
    reads_conflict: bool
    write_conflicts: bool
    stride_conflicts: bool
    bytes: int
    rows: int
    traffic: int
    missed: int
    operations: int
    written: list[Extent]
    read: list[Extent]
    follows: int  # the line whose result it waited for, or -1

    @property
    def place(self) -> Place:
        return self.places[0]


class Core(NamedTuple):
    slot: int
    member: int
    end: int
    contended: int
    busy: list[int]

    @property
    def kind(self) -> str:
        return "vector" if self.member else "cube"


class Span(NamedTuple):
    core: int
    pipe: int
    line: int  # -1 for a run of instructions
    start: int
    end: int
    busy: int


@dataclass
class Launches:
    estimated: int = 0
    passed_over: int = 0
    faulted: int = 0
    too_long: int = 0
    total: int = 0
    least: int = 2**64
    most: int = 0

    def add(self, more: dict[str, int]) -> None:
        for name in ("estimated", "passed_over", "faulted", "too_long", "total"):
            setattr(self, name, getattr(self, name) + more[name])
        self.least, self.most = min(self.least, more["least"]), max(self.most, more["most"])


class Kernel:
    """The slowest launch of a kernel on so many blocks."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            facts = json.loads(file.readline())
        self.name: str = facts["name"]
        self.blocks: int = facts["blocks"]
        self.slots: int = facts["slots"]  # how many blocks the chip holds
        self.cycles: int = max(facts["cycles"], 1)
        self.chip: dict[str, Any] = facts["chip"]
        self.sources: dict[str, list[str]] = {
            name: text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
            for name, text in facts["sources"].items()
            if text
        }
        self.place = self._places(facts["frames"])[-1]
        self.lines = [Line(self._places(line.pop("frames")), **line) for line in facts["lines"]]
        self.cores = [Core(**core) for core in facts["cores"]]
        self.buffers = [(tuple(each["extent"]), self._places(each["frames"])[0]) for each in facts["buffers"]]
        self.hand_sets = {
            pair: (each["count"], self._places(each["frames"])[0]) for pair, each in facts["hand_sets"].items()
        }
        # What stands if the process ended without writing its totals.
        self.launches = Launches(estimated=1, total=self.cycles, least=self.cycles, most=self.cycles)

    def _places(self, frames: list[dict[str, Any]]) -> list[Place]:
        def place(file: str, line: int) -> Place:
            lines = self.sources.get(file, [])
            return Place(file, line, lines[line - 1].strip() if 0 < line <= len(lines) else "")

        return [place(**frame) for frame in frames] or [Place("", 0, "")]

    def microseconds(self, cycles: float) -> float:
        return float(cycles / self.chip["clock_mhz"])

    def core_name(self, core: Core) -> str:
        """As GetBlockIdx numbers the first blocks."""
        in_slot = self._vector_cores_in_slot
        return f"{core.kind} core {core.slot * in_slot + core.member - 1 if core.member else core.slot}"

    @cached_property
    def _vector_cores_in_slot(self) -> int:
        return max(core.member for core in self.cores)

    def span_numbers(self) -> "array[int]":
        return array("q", self._path.read_bytes().split(b"\n", 1)[1])

    def spans(self) -> Iterator[Span]:
        return map(Span, *[iter(self.span_numbers())] * len(Span._fields))


class HostEvent(NamedTuple):
    process: int
    activity: str
    name: str
    thread: int
    start: int  # in nanoseconds
    time: int


@dataclass
class Records:
    kernels: list[Kernel] = field(default_factory=list)  # the costliest first
    launches: dict[tuple[str, int], Launches] = field(default_factory=dict)
    host_totals: dict[tuple[str, str], tuple[int, int]] = field(default_factory=dict)  # a count, and nanoseconds
    host_events: list[HostEvent] = field(default_factory=list)
    processes: int = 0


def read_records(folder: Path) -> Records:
    records = Records()
    for path in sorted(folder.glob("*.totals")):
        totals = json.loads(path.read_bytes())
        records.processes += 1
        for each in totals["launches"]:
            records.launches.setdefault((each["name"], each["blocks"]), Launches()).add(each)
        for activity, name, count, time in totals["totals"]:
            earlier = records.host_totals.get((ACTIVITIES[activity], name), (0, 0))
            records.host_totals[ACTIVITIES[activity], name] = earlier[0] + count, earlier[1] + time
        for activity, *rest in totals["events"]:
            records.host_events.append(HostEvent(totals["process"], ACTIVITIES[activity], *rest))

    slowest: dict[tuple[str, int], Kernel] = {}
    for kernel in map(Kernel, sorted(folder.glob("*.kernel"))):
        key = kernel.name, kernel.blocks
        if key in records.launches and records.launches[key].estimated:
            kernel.launches = records.launches[key]
        if key not in slowest or kernel.cycles > slowest[key].cycles:
            slowest[key] = kernel
    records.kernels = sorted(slowest.values(), key=lambda kernel: (-kernel.launches.total, kernel.name))
    return records
