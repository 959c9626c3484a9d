"""What `uncanny check` or `profile` costs on the kernel benchmarks. Each is on for a whole process, so two take turns."""

import itertools
import json
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from harness import DRIVER, Device, show_time, time_side_by_side

T = TypeVar("T")

MEGABYTE = 1 << 20
SPARE_BYTES = 100 * MEGABYTE

Row = tuple[str, float, int]  # a case, its time, and the memory of its buffers and of the library


def resident_bytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) << 10


class AloneDevice(Device):
    """Leaves the peer out, and notes how far memory rises above the buffers while a case runs."""

    def __init__(self) -> None:
        super().__init__()
        self.buffer_bytes = self.peak_bytes = self._kept_bytes = 0

    def allocate(self, size: int) -> int:
        self.buffer_bytes += size
        return super().allocate(size)

    def free_all(self) -> None:
        self.buffer_bytes = 0
        super().free_all()

    def launcher(self, *arguments: Any) -> Callable[[], object]:
        return self._watched(lambda: Device.launcher(self, *arguments))

    def time(self, calls: Sequence[Callable[[], object]], seconds: float = 0.06) -> list[float]:
        return [0.0, *self._watched(lambda: time_side_by_side(calls[1:], seconds / 2))]

    def _watched(self, work: Callable[[], T]) -> T:
        Path("/proc/self/clear_refs").write_text("5")
        before = resident_bytes("VmRSS")
        result = work()
        self.peak_bytes = max(self.peak_bytes, self._kept_bytes + resident_bytes("VmHWM") - before)
        self._kept_bytes += max(resident_bytes("VmRSS") - before, 0)
        return result


def measure(only: str) -> Iterator[Row]:
    import cube
    import high_level
    import kernels

    device = AloneDevice()
    suites = [kernels.measure(device, suite, only, suite.shapes) for suite in (kernels.SUITE, high_level.SUITE)]
    suites += [
        cube.measure_products(device, only, cube.PRODUCTS),
        cube.measure_attention(device, only, cube.ATTENTIONS),
    ]
    for name, time, _ in itertools.chain(*suites):
        yield name, time, device.buffer_bytes + device.peak_bytes


def rows_of(command: list[str]) -> Iterator[Row]:
    """The process works only when it is asked for its next row."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        assert process.stdin and process.stdout
        while line := process.stdout.readline():
            name, time, memory = json.loads(line)
            yield name, time, memory
            print(file=process.stdin, flush=True)
    if process.returncode:
        raise SystemExit(f"{command[0]} gave {process.returncode}")


def run(command: str, only: str) -> None:
    worker = [sys.executable, __file__, only]
    ratios: dict[str, float] = {}
    added_bytes: dict[str, int] = {}
    over = 0
    print(f"\n{'case':44}{command:>11}{'plain':>12}   times   more memory")
    plain_rows, observed_rows = rows_of(worker), rows_of([str(DRIVER), command, "--", *worker])
    for (name, plain, plain_bytes), (_, observed, observed_bytes) in zip(plain_rows, observed_rows, strict=True):
        ratios[name], added_bytes[name] = observed / plain, observed_bytes - plain_bytes
        over += observed_bytes > 1.5 * plain_bytes + SPARE_BYTES
        more = added_bytes[name] / MEGABYTE
        print(f"{name:44}{show_time(observed)} {show_time(plain)} {ratios[name]:6.2f}x {more:7.0f} MB", flush=True)
    if not ratios:
        return
    print(f"\n{'':18}{'geometric mean':>14}   slowest case")
    for group in [*dict.fromkeys(name.split()[0] for name in ratios), "all"]:
        members = {name: ratio for name, ratio in ratios.items() if group in ("all", name.split()[0])}
        worst = max(members, key=members.__getitem__)
        print(f"{group:18}{statistics.geometric_mean(members.values()):13.2f}x   {members[worst]:.2f}x {worst}")
    most = max(added_bytes.values()) / MEGABYTE
    print(f"at most {most:.0f} MB more; {over} cases take over 1.5 times the memory plus 100 MB")


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tools" / "operators"))
    for row in measure(sys.argv[1]):
        print(json.dumps(row), flush=True)
        sys.stdin.readline()
