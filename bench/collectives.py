"""Times all-reduce among processes of this host, beside PyTorch's Gloo."""

import ctypes
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable

import torch
import torch.distributed as dist
from client import Client, Handle
from harness import TOOLKIT, Device, show_time

RANKS = [2, 4]
SIZES = {"1 KB": 1 << 10, "16 KB": 16 << 10, "256 KB": 256 << 10, "1 MB": 1 << 20, "8 MB": 8 << 20, "64 MB": 64 << 20}
FP32, SUM, ROOT_INFO_BYTES = 4, 0, 4108
TURNS, SECONDS_A_TURN = 3, 0.1


def time_together(call: Callable[[], object]) -> float:
    """All ranks must make as many calls, so the first one's clock decides."""

    def batch(count: int) -> float:
        dist.barrier()
        call()  # the ranks leave a barrier at different times
        start = time.perf_counter()
        for _ in range(count):
            call()
        seconds = torch.tensor((time.perf_counter() - start) / count)
        dist.broadcast(seconds, 0)
        return float(seconds)

    return batch(max(int(SECONDS_A_TURN / batch(3)), 3))


def measure(client: Client, comm: Handle, name: str, values: torch.Tensor) -> float:
    """Both sides sum in place, in the same pages, and wait for the result."""
    address, count = Handle(values.data_ptr()), ctypes.c_uint64(values.numel())
    all_reduce, synchronize = client.library.HcclAllReduce, client.library.aclrtSynchronizeStream

    def ours() -> None:
        if status := all_reduce(address, address, count, FP32, SUM, comm, client.stream) or synchronize(client.stream):
            raise RuntimeError(f"{name} gave {status}")

    wanted = values.random_(1000).clone()
    dist.all_reduce(wanted)
    ours()
    if not torch.equal(values, wanted):
        raise AssertionError(f"{name}: the result differs from Gloo's")
    values.zero_()
    turns = [(time_together(ours), time_together(lambda: dist.all_reduce(values))) for _ in range(TURNS)]
    our_time, their_time = (statistics.median(times) for times in zip(*turns, strict=True))
    if dist.get_rank() == 0:
        print(f"{name:50}{show_time(our_time)}{their_time / our_time:8.2f}x", flush=True)
    return float(their_time / our_time)


def run_rank(rank: int, ranks: int, folder: str, sizes: dict[str, int]) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)  # as under torchrun
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=ranks)
    device, client, comm = Device(), Client(TOOLKIT), Handle()
    root_info = torch.empty(ROOT_INFO_BYTES, dtype=torch.uint8)
    if rank == 0:
        client.check("HcclGetRootInfo", Handle(root_info.data_ptr()))
    dist.broadcast(root_info, 0)
    client.check("HcclCommInitRootInfo", ranks, Handle(root_info.data_ptr()), rank, ctypes.byref(comm))
    speeds = [measure(client, comm, name, device.empty([size // 4], torch.float32)) for name, size in sizes.items()]
    if rank == 0:
        print(f"{f'the mean for {ranks} ranks':61}{statistics.geometric_mean(speeds):8.2f}x")
    client.check("HcclCommDestroy", comm)
    dist.destroy_process_group()


def run(only: str) -> None:
    for ranks in RANKS:
        named = {f"all_reduce fp32 {ranks} ranks {name}": size for name, size in SIZES.items()}
        if sizes := {name: size for name, size in named.items() if re.search(only, name)}:
            print(f"\n{'case':50}{'Uncanny':>11}{'Gloo':>9}", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                torch.multiprocessing.spawn(run_rank, (ranks, folder, sizes), ranks)
