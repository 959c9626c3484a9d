"""What a benchmark case is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import torch

FLOATS = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}

Run = Callable[[], object]
Peer = Callable[[], Run]  # sets itself up


class Maker(Protocol):
    """Gives a tensor in device memory, of normal random numbers unless it is given values."""

    def __call__(
        self, shape: Sequence[int], dtype: torch.dtype, values: torch.Tensor | None = None
    ) -> torch.Tensor: ...


@dataclass
class Work:
    operator: str
    arguments: Sequence[object]  # as tools/operators/client.py takes them
    output: torch.Tensor
    pytorch: Callable[[], torch.Tensor]  # returns what `output` should hold
    peers: dict[str, Peer] = field(default_factory=dict)
    # False where PyTorch has no fast way, as for fp16 products. It then only checks the result.
    times_pytorch: bool = True
    operations: float = 0  # to show a share of the machine's fp32 peak
    bytes_read: int = 0  # to show a share of the memory's bandwidth; only where they are far more than any cache holds


@dataclass
class Case:
    name: str
    make: Callable[[], Work]


def matrices(dtype: torch.dtype) -> list[tuple[int, int]]:
    """1K elements, a size that fits the cache, and 256 MB."""
    return [(8, 128), (256, 1024), ((256 << 20) // dtype.itemsize // 4096, 4096)]
