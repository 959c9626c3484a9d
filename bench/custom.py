"""What a custom operator costs beyond its kernel: each call, and each rebuild."""

import ctypes
import shutil
import subprocess
from pathlib import Path

import torch
from harness import CORES, DRIVER, ROOT, SCRATCH, TOOLKIT, Device, Problem, time_side_by_side
from overheads import compare

PROJECT = SCRATCH / "AddCustom"
KERNEL = PROJECT / "op_kernel" / "add_custom.cpp"
API = PROJECT / "build_out" / "op_api"
TILING = """#include <stdint.h>
struct TheStructOf_REGISTER_TILING_DEFAULT { uint64_t total, perCore; uint32_t perTile; };
"""
PER_TILE = 4032  # what the generated tiling function chooses for three tensors of floats


def in_toolkit(*command: str | Path) -> None:
    script = 'source "$0/set_env.sh"; exec "$@"'
    subprocess.run(["bash", "-c", script, TOOLKIT, *command], check=True, stdout=subprocess.DEVNULL)


def make_project() -> list[str | Path]:
    """Gives the options with which its kernel compiles alone."""
    shutil.rmtree(PROJECT, ignore_errors=True)
    description = ROOT / "examples" / "operator" / "add.json"
    in_toolkit("msopgen", "gen", "-i", description, "-c", "ai_core-Ascend910B", "-f", "aclnn", "-out", PROJECT)
    KERNEL.write_text(KERNEL.read_text().replace("Zero(z, count);", "Add(z, x, y, count);"))
    in_toolkit("bash", PROJECT / "build.sh")
    (SCRATCH / "tiling.h").write_text(TILING)
    return ["-include", SCRATCH / "tiling.h", *(f"-DDTYPE_{name}=float" for name in "XYZ")]


def calls(device: Device, options: list[str | Path]) -> None:
    path = SCRATCH / "libcustom.so"
    linked = [f"-I{KERNEL.parent}", f"-I{API}/include", f"-L{API}/lib", f"-Wl,-rpath,{API}/lib", "-lcust_opapi"]
    subprocess.run([DRIVER, "cc", "-shared", *options, ROOT / "bench" / "custom.asc", *linked, "-o", path], check=True)
    library = ctypes.CDLL(str(path))
    for count in (8, 1024, 100_000, 10_000_000):
        x, y, z = (device.empty([count], torch.float32).normal_() for _ in range(3))
        per_core = -(-count // (PER_TILE * CORES)) * PER_TILE
        tiling = device.empty([3], torch.int64).copy_(torch.tensor([count, per_core, PER_TILE]))
        inputs = (x.data_ptr(), y.data_ptr(), tiling.data_ptr())
        problem = Problem(inputs=inputs, output=z.data_ptr(), blocks=-(-count // per_core), columns=count)
        device.launcher("describe", problem, library)
        routes = []
        for name in ("call", "launch"):
            z.zero_()
            routes.append(device.launcher(name, problem, library))
            if not torch.equal(z, x + y):
                raise AssertionError(f"{name} gives a wrong sum")
        ours, theirs = time_side_by_side(routes, seconds=0.6)
        compare(f"custom add of {count:,} floats", ours, "a direct launch of its kernel", theirs)
        device.free_all()


def rebuilds(options: list[str | Path]) -> None:
    def edit_and_build() -> None:
        KERNEL.write_text(KERNEL.read_text() + "\n")
        in_toolkit("bash", PROJECT / "build.sh")

    alone: list[str | Path] = [DRIVER, "cc", "-c", *options, KERNEL, "-o", SCRATCH / "add_custom.o"]
    ours, theirs = time_side_by_side([edit_and_build, lambda: subprocess.run(alone, check=True)])
    compare("rebuild it, for two dtypes", ours, "`uncanny cc -c` of its kernel for one", theirs)


def run(device: Device) -> None:
    options = make_project()
    calls(device, options)
    rebuilds(options)
