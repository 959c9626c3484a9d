"""Checks and times the CUDA back end, and prints a short table. It needs a GPU, pytest, pytest-xdist and PyTorch for
CUDA, but no build tools other than a C compiler."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILT = ROOT / "build" / "gpu"
PARTS = ["runtime", "examples", "conformance", "sanitizer", "operators", "kernels"]


def run_check(command: list[object], summary: str) -> tuple[bool, str]:
    """Whether it passed, and the lines that match `summary`. The whole output of a failure is shown."""
    result = subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if result.returncode:
        print(result.stdout)
    return result.returncode == 0, "; ".join(re.findall(summary, result.stdout, re.MULTILINE))


def conformance_command() -> list[object]:
    return [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-n", "auto", ROOT / "tests" / "ops"]


def run_checks(parts: list[str]) -> dict[str, tuple[bool, str]]:
    tests = r"\d+ (?:passed|failed)"
    sanitizer = ["compute-sanitizer", "--target-processes=all", "--error-exitcode=1"]
    commands: dict[str, tuple[list[object], str]] = {
        "runtime": ([BUILT / "accelerator_test"], r"(?:PASSED|FAILED) +\] \d+ tests?"),
        "conformance": (conformance_command(), tests),
        "sanitizer": ([*sanitizer, *conformance_command()], rf"{tests}|ERROR SUMMARY.*"),
    }
    results = {name: run_check(*command) for name, command in commands.items() if name in parts}
    for example in sorted((BUILT / "examples").iterdir()) if "examples" in parts else ():
        results[example.name] = run_check([example], "on the CPU model")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--only", default="", metavar="REGEX", help="the benchmark cases whose names match")
    options = parser.parse_args()
    os.environ["UNCANNY_BACKEND"] = "cuda"
    # The programs were built elsewhere.
    libraries = [str(ROOT / "build" / "toolkit" / "lib64"), os.environ.get("LD_LIBRARY_PATH")]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, libraries))
    sys.path[:1] = [str(ROOT / "bench"), str(ROOT / "tools" / "operators")]
    import torch

    from gpu import kernels, operators
    from gpu.device import Gpu

    checks = run_checks(options.parts)
    gpu = Gpu()
    speeds = operators.run(gpu, options.only) if "operators" in options.parts else {}

    bandwidth = gpu.copy_bandwidth()
    cases = kernels.run(gpu, BUILT / "libkernels.so", options.only, bandwidth) if "kernels" in options.parts else []
    print(f"\n{torch.cuda.get_device_name()}, which copies {bandwidth * 1e-12:.2f} TB/s; PyTorch {torch.__version__}")
    for name, (passed, summary) in checks.items():
        print(f"{name:22}{'ok' if passed else 'FAILED':8}{summary}")
    if speeds:
        operators.summarise(speeds)
    if cases:
        kernels.summarise(cases, bandwidth)
    is_wrong = None in speeds.values() or any(case.failure for case in cases)
    sys.exit(is_wrong or not all(passed for passed, _ in checks.values()))


if __name__ == "__main__":
    main()
