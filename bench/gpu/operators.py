"""Times operators beside PyTorch's eager ones, and sums them up."""

import importlib
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import torch
from client import Client, StatusError
from harness import TOOLKIT, require_close, show_time
from ops.calls import ResidentCall
from ops.case import Case, Maker, Work

from gpu.device import Gpu, time_queued

# A case's group is the first word of its name.
FAMILIES = {
    "fused": ("add_rms_norm", "swiglu", "rotary", "moe_routing"),
    "products": ("matmul", "linear", "batch_matmul"),
}


def all_cases(new: Maker) -> Iterator[Case]:
    for path in sorted(Path(__file__).parent.glob("cases_*.py")):
        yield from importlib.import_module(f"gpu.{path.stem}").cases(new)


def measure(client: Client, name: str, work: Work) -> float:
    with ResidentCall(client) as call:
        torch.cuda.synchronize()  # PyTorch's stream has made the inputs
        ours = call.runner(work.operator, work.arguments, waits=False)
        got = work.output.clone()
        require_close(name, got, work.pytorch())
        del got
        our_time, their_time = time_queued([ours, work.pytorch])
        client.check("aclrtSynchronizeStream", client.stream)
    rate = f"{work.operations / our_time * 1e-12:7.1f} TFLOP/s" if work.operations else ""
    print(f"{name:60}{show_time(our_time)} {show_time(their_time)}{their_time / our_time:7.2f}x{rate}", flush=True)
    return their_time / our_time


def run(gpu: Gpu, only: str) -> dict[str, float | None]:
    """Each case's speed beside PyTorch, or None if it failed."""
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False  # Uncanny never lowers the precision
    client = Client(TOOLKIT)
    speeds: dict[str, float | None] = {}
    print(f"\n{'case':60}{'Uncanny':>11}{'PyTorch':>12}   speed")
    for case in all_cases(gpu.new):
        if not re.search(only, case.name):
            continue
        try:
            speeds[case.name] = measure(client, case.name, case.make())
        except (AssertionError, RuntimeError, StatusError) as error:
            print(f"{case.name:60}FAILED {error}", flush=True)
            speeds[case.name] = None
        gpu.free_all()
    return speeds


def summarise(speeds: dict[str, float | None]) -> None:
    groups: dict[str, dict[str, float]] = defaultdict(dict)
    timed = {name: speed for name, speed in speeds.items() if speed is not None}
    for name, speed in timed.items():
        groups[name.split()[0]][name] = speed
    for family, members in FAMILIES.items():
        groups[f"all {family}"] = {name: speed for name, speed in timed.items() if name.split()[0] in members}
    print(f"\n{'':22}cases   mean   slowest")
    for group, cases in (groups | {"all": timed}).items():
        if cases:
            worst = min(cases, key=cases.__getitem__)
            mean = statistics.geometric_mean(cases.values())
            print(f"{group:22}{len(cases):5}{mean:6.2f}x{cases[worst]:7.2f}x {worst}")
    print(f"{len(speeds) - len(timed)} cases failed, and {sum(speed < 0.8 for speed in timed.values())} are under 0.8x")
