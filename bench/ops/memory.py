"""Shows how attention's memory grows with the length of a sequence."""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

import torch
from client import Client
from harness import TOOLKIT, Device

from ops.calls import ResidentCall
from ops.cases_attend import FAR
from ops.cases_infer import PAGE, inference

HEADS, WIDTH = 2, 128
LENGTHS = [2048, 4096, 8192, 16384]


def resident_bytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) << 10


def attend(device: Device, client: Client, length: int) -> int:
    """Causal prefill, whole and paged, and then training with its gradient. Returns the largest workspace."""
    shape = [1, length, HEADS * WIDTH]
    query, key, value, out, *gradients = (device.empty(shape, torch.bfloat16).normal_() for _ in range(7))
    peak, total = (device.empty([1, HEADS, length, 8], torch.float32) for _ in range(2))
    table = device.empty([1, length // PAGE], torch.int32).copy_(torch.arange(length // PAGE))
    triangle = device.empty([2048, 2048], torch.bool).fill_(True).triu_(1)
    causal = {"atten_mask": triangle, "sparse_mode": 3, "num_heads": HEADS, "input_layout": "BSH"}
    pages = [each.view(-1, PAGE, HEADS * WIDTH) for each in (key, value)]
    masks, options = [None, None, None, triangle], [None, WIDTH**-0.5, 1.0, FAR, 0, HEADS, "BSH", 0, 2]
    calls = [
        inference(query, key, value, out, **causal),
        inference(query, pages[0], pages[1], out, block_table=table, actual_seq_lengths_kv=[length], **causal),
        ("FlashAttentionScore", [query, key, value, *masks, *options, peak, total, None, out]),
        (
            "FlashAttentionScoreGrad",
            [query, key, value, out, *masks, peak, total, None, out, *options, *gradients, None],
        ),
    ]
    largest = 0
    for name, values in calls:
        with ResidentCall(client) as call:
            workspace, size = call.run_once(name, call.arguments(name, values))
            ctypes.memset(workspace, 0, size.value)  # so that all of it counts
            largest = max(largest, size.value)
    return largest


def show_one(length: int) -> None:
    device, client = Device(), Client(TOOLKIT)
    attend(device, client, PAGE)  # loads the back end
    device.free_all()
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = resident_bytes("VmRSS")
    workspace = attend(device, client, length)
    peak, scores = resident_bytes("VmHWM") - before, HEADS * length * length * 4
    print(f"{length:8}{peak / 1e6:9.1f} MB{peak / length / 1e3:11.1f} kB{workspace:12} B{scores / 1e6:21.0f} MB")


def show_attention_memory() -> None:
    """Each length has a new process, since memory that one has kept would hide what attention takes, or add to it."""
    print(f"\nattention's peak memory, in prefill and training with {HEADS} heads of {WIDTH}; operands included")
    print(f"{'length':>8}{'peak':>12}{'for a token':>14}{'workspace':>14}{'the scores would take':>24}", flush=True)
    for length in LENGTHS:
        program = f"import sys; sys.path = {sys.path}; import ops.memory; ops.memory.show_one({length})"
        subprocess.run([sys.executable, "-c", program], check=True)
