"""Cube and mix kernels: matrix products beside oneDNN, and attention beside PyTorch."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from harness import CUBE_CORES, Device, Problem, require_close, show_time
from ops.peers import onednn_product
from torch.nn import functional

Timing = tuple[str, float, float]

PRODUCTS: list[tuple[int, ...]] = [
    (256, 256, 256),
    (1024, 1024, 1024),
    (2048, 2048, 2048),
    (1000, 3000, 700),
    (32, 4096, 4096),
]  # M, K, N
ATTENTIONS: list[tuple[int, ...]] = [(8, 256, 64), (32, 1024, 128), (4, 4000, 128)]  # heads, length, width
GEMM_KERNELS = ("basic_gemm", "matmul_gemm")
SECONDS = 0.6


@dataclass
class Types:
    index: int  # in kernels/problem.h
    ours: tuple[torch.dtype, torch.dtype]  # of the operands and of the result
    peers: tuple[torch.dtype, torch.dtype]


# oneDNN has no fast fp16 product on most CPUs.
TYPES = {
    "fp16": Types(1, (torch.float16, torch.float16), (torch.float32, torch.float32)),
    "bf16": Types(2, (torch.bfloat16, torch.bfloat16), (torch.bfloat16, torch.bfloat16)),
    "int8": Types(3, (torch.int8, torch.int32), (torch.int8, torch.int32)),
}


def on_device(device: Device, values: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return device.empty(values.shape, dtype).copy_(values)


def measure_products(device: Device, only: str, shapes: list[tuple[int, ...]]) -> Iterator[Timing]:
    for (type_name, types), (m, k, n) in itertools.product(TYPES.items(), shapes):
        names = {kernel: f"{kernel} {type_name} {m}x{k}x{n}" for kernel in GEMM_KERNELS}
        names = {kernel: name for kernel, name in names.items() if re.search(only, name)}
        if not names:
            continue
        scale = 30 if type_name == "int8" else 1
        a, b = (on_device(device, torch.randn(shape) * scale, types.ours[0]) for shape in ((m, k), (k, n)))
        c = device.empty((m, n), types.ours[1])
        peers = [on_device(device, a, types.peers[0]), on_device(device, b, types.peers[0])]
        peers.append(device.empty((m, n), types.peers[1]))
        onednn = onednn_product(*peers)["oneDNN"]()
        onednn()

        problem = Problem(output=c.data_ptr(), type=types.index, blocks=CUBE_CORES, rows=m, columns=n, parameter=k)
        problem.inputs[:2] = [a.data_ptr(), b.data_ptr()]
        calls = []
        for kernel, name in names.items():
            c.zero_()
            calls.append(device.launcher(kernel, problem))
            require_close(name, c, peers[2])
        peer_time, *times = device.time([onednn, *calls], SECONDS)
        yield from ((name, time, peer_time) for name, time in zip(names.values(), times, strict=True))
        device.free_all()


def measure_attention(device: Device, only: str, shapes: list[tuple[int, ...]]) -> Iterator[Timing]:
    for kernel, (heads, length, width) in itertools.product(("full_attention", "causal_attention"), shapes):
        name = f"{kernel} fp16 {heads}x{length}x{width}"
        if not re.search(only, name):
            continue
        *inputs, out = (on_device(device, torch.randn(1, heads, length, width), torch.float16) for _ in range(4))
        q, k, v = (on_device(device, tensor, torch.float32) for tensor in inputs)
        workspace = device.empty((CUBE_CORES, device.constant("attention_workspace_bytes")), torch.uint8)
        problem = Problem(output=out.data_ptr(), workspace=workspace.data_ptr(), blocks=CUBE_CORES)
        problem.inputs[:] = [tensor.data_ptr() for tensor in inputs]
        problem.rows, problem.columns, problem.parameter = length, width, heads

        def peer(operands: tuple[torch.Tensor, ...] = (q, k, v), causal: bool = "causal" in kernel) -> torch.Tensor:
            return functional.scaled_dot_product_attention(operands[0], operands[1], operands[2], is_causal=causal)

        call = device.launcher(kernel, problem)
        require_close(name, out, peer())
        peer_time, our_time = device.time([peer, call], SECONDS)
        yield name, our_time, peer_time
        device.free_all()


def show(peer: str, timings: Iterator[Timing]) -> None:
    torch.manual_seed(0)
    for row, (name, ours, theirs) in enumerate(timings):
        if row == 0:
            print(f"\n{'case':44}{'Uncanny':>11}{peer:>12}   speed")
        print(f"{name:44}{show_time(ours)} {show_time(theirs)} {theirs / ours:6.2f}x", flush=True)
