"""What it costs to launch a kernel, to compile one, and to hold a device."""

import shutil
import subprocess

import torch
from harness import CORES, DRIVER, ROOT, SCRATCH, Device, Problem, show_time, time_side_by_side

EXAMPLE = ROOT / "examples" / "add.asc"
HELLO = '#include <iostream>\nint main() { std::cout << "hello\\n"; }\n'


def compare(what: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{what:34}{show_time(ours)}   {ours / theirs:5.2f} times {peer} ({show_time(theirs).strip()})")


def launch(device: Device) -> None:
    a, b, out = torch.randn(3, 1024)
    calls = [device.launcher("empty", Problem(blocks=CORES)), lambda: torch.add(a, b, out=out)]
    ours, theirs = time_side_by_side(calls, seconds=0.6)
    compare(f"launch and wait, {CORES} empty cores", ours, "PyTorch's add of 1K elements", theirs)


def compilation() -> None:
    hello = SCRATCH / "hello.cpp"
    hello.write_text(HELLO)
    compiler = shutil.which("g++") or ROOT / "build" / "env" / "bin" / "clang++"
    ours, theirs = time_side_by_side(
        [
            lambda: subprocess.run([DRIVER, "cc", EXAMPLE, "-o", SCRATCH / "add"], check=True),
            lambda: subprocess.run([compiler, "-O2", hello, "-o", SCRATCH / "hello"], check=True),
        ]
    )
    compare("compile and link examples/add.asc", ours, f"an <iostream> program with {compiler}", theirs)


def memory() -> None:
    program = SCRATCH / "memory"
    subprocess.run([DRIVER, "cc", ROOT / "bench" / "memory.asc", "-o", program], check=True)
    subprocess.run([program], check=True)


def run(device: Device) -> None:
    launch(device)
    compilation()
    memory()
