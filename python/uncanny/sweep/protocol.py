"""What a sweep and its worker send each other. Before its reply, the worker sends the name of each step."""

from pathlib import Path
from typing import Any, NamedTuple

from uncanny.calling import acl
from uncanny.project.description import Operator

# Each byte of an output before the kernel runs. It makes a NaN of every type of float.
UNWRITTEN = 0xFF
INFERENCE, TILING, KERNEL = "shape inference", "tiling", "the kernel"


class Request(NamedTuple):
    package: Path
    operator: Operator
    given: list[Any]  # the inputs and attributes
    outputs: list[Any]  # as the reference has them, filled with UNWRITTEN
    widths: list[int]  # of the outputs' elements


class Reply(NamedTuple):
    error: str = ""  # from the last step
    tensors: tuple[list[acl.Tensor], ...] = ()  # of each input, attribute and output, afterwards
    inferred: list[list[acl.Tensor]] | str | None = None  # or why that failed; None if the operator has no inference
    has_findings: bool = False
