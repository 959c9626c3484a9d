"""`uncanny profile` on whole programs: what it costs, and its estimates beside times that others measured on cards."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from harness import DRIVER

SOURCES = Path(__file__).with_name("programs")


class Program(NamedTuple):
    chip: str
    published_us: dict[str, list[float]]  # for each kernel
    vector_time_only: bool = False


# docs/performance.md names the sources. Where one names no chip, this has the 910B2.
PROGRAMS = {
    "gemm": Program("Ascend910B2", {"gemm_8192": [3630, 3900]}),
    "attention": Program("Ascend910_9382", {"attention": [37555, 46643]}),
    "row_sum": Program(
        "Ascend910B2",
        {"row_sum_127x64": [0.14, 0.14], "row_sum_16x1024": [0.2, 0.5], "row_sum_2x8192": [0.22, 3.0]},
        vector_time_only=True,
    ),
    "short_instructions": Program("Ascend910B3", {"short_instructions": []}),
}


# A child starts with its parent's peak of memory, so a small process stands between.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_once(command: list[object], chip: str) -> tuple[float, int]:
    """Its seconds, and the peak bytes of its largest process."""
    words = [sys.executable, "-S", "-c", METER, *map(str, command)]
    seconds, kilobytes = subprocess.check_output(words, env=os.environ | {"SOC_VERSION": chip}).split()
    return float(seconds), int(kilobytes) << 10


def vector_time(trace: Path, name: str) -> float:
    """From the start of the kernel's first vector instruction to the end of its last."""
    events = json.loads(trace.read_bytes())["traceEvents"]
    named = [(event["pid"], event["tid"], event["args"]["name"]) for event in events if event["ph"] == "M"]
    process = next(pid for pid, _, text in named if text.startswith(f"{name} "))
    lane = next((pid, tid) for pid, tid, text in named if pid == process and text.endswith(" V"))
    own = [event for event in events if event["ph"] == "X" and (event["pid"], event["tid"]) == lane]
    return float(own[-1]["ts"] + own[-1]["dur"] - own[0]["ts"])


def measure(name: str, program: Program, folder: Path) -> None:
    binary = folder / name
    subprocess.run([DRIVER, "cc", SOURCES / f"{name}.asc", "-o", binary], check=True)
    plain, plain_bytes = run_once([binary], program.chip)
    profiled, profiled_bytes = run_once([DRIVER, "profile", f"--output={folder}", "--", binary], program.chip)
    kernels: list[dict[str, Any]] = json.loads((folder / "profile.json").read_bytes())["kernels"]
    print(
        f"{name}: {sum(kernel['instructions'] for kernel in kernels):,} instructions; "
        f"{profiled:.2f} s and {profiled_bytes >> 20} MB profiled, {plain:.2f} s and {plain_bytes >> 20} MB plain "
        f"({profiled / plain:.2f}x); a report of {(folder / 'report.html').stat().st_size / 1e6:.1f} MB"
    )
    for kernel in sorted(kernels, key=lambda kernel: kernel["name"]):
        whole = kernel["estimated_us"]
        estimate = vector_time(folder / "trace.json", kernel["name"]) if program.vector_time_only else whole
        ratios = [f"{estimate / each:.2f} of {each:g}" for each in program.published_us[kernel["name"]]]
        print(f"  {kernel['name']:20}{estimate:12.3f} µs   {', '.join(ratios)}", flush=True)


def run(only: str) -> None:
    print()
    for name, program in PROGRAMS.items():
        if re.search(only, name):
            with tempfile.TemporaryDirectory() as folder:
                measure(name, program, Path(folder))
