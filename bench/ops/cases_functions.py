"""The gradients of activations, choices, bits, and the functions that models seldom use."""

import functools
from collections.abc import Callable, Iterator, Sequence

import torch

from ops.case import FLOATS, Case, Maker, Work, matrices

aten = torch.ops.aten
Function = Callable[..., torch.Tensor]

# For each operator: its number of tensors, its other arguments, and PyTorch's function of the tensors and the output.
COMMON: dict[str, tuple[int, Sequence[object], Function]] = {
    "GeluBackward": (2, [], lambda g, x, out: aten.gelu_backward.grad_input(g, x, grad_input=out)),
    "SiluBackward": (2, [], lambda g, x, out: aten.silu_backward.grad_input(g, x, grad_input=out)),
    "TanhBackward": (2, [], lambda g, y, out: aten.tanh_backward.grad_input(g, y, grad_input=out)),
    "ThresholdBackward": (2, [1], lambda g, x, out: aten.threshold_backward.grad_input(g, x, 1, grad_input=out)),
    "Addcmul": (3, [0.5], lambda x, a, b, out: torch.addcmul(x, a, b, value=0.5, out=out)),
    "Lerps": (2, [0.1], lambda a, b, out: torch.lerp(a, b, 0.1, out=out)),
    "Maximum": (2, [], lambda a, b, out: torch.maximum(a, b, out=out)),
}
RARE: dict[str, tuple[int, Sequence[object], Function]] = {
    "Floor": (1, [], lambda x, out: torch.floor(x, out=out)),
    "Erf": (1, [], lambda x, out: torch.erf(x, out=out)),
    "Log1p": (1, [], lambda x, out: torch.log1p(x, out=out)),
    "Atan": (1, [], lambda x, out: torch.atan(x, out=out)),
    "RemainderTensorTensor": (2, [], lambda a, b, out: torch.remainder(a, b, out=out)),
}


def function(name: str, new: Maker, shape: tuple[int, int], dtype: torch.dtype) -> Work:
    count, arguments, pytorch = (COMMON | RARE)[name]
    *inputs, out = (new(shape, dtype) for _ in range(count + 1))
    if name in RARE:
        inputs[-1].abs_().add_(0.01)
    return Work(name, [*inputs, *arguments, out], out, lambda: pytorch(*inputs, out))


def truths(new: Maker, shape: tuple[int, int]) -> torch.Tensor:
    return new(shape, torch.bool, torch.rand(shape) < 0.5)


def where(new: Maker, shape: tuple[int, int], dtype: torch.dtype) -> Work:
    mask, a, b, out = truths(new, shape), *(new(shape, dtype) for _ in range(3))
    return Work("SWhere", [mask, a, b, out], out, lambda: torch.where(mask, a, b, out=out))


def both(new: Maker, shape: tuple[int, int]) -> Work:
    a, b, out = (truths(new, shape) for _ in range(3))
    numbers = out.view(torch.uint8)  # results are compared as numbers
    return Work("BitwiseAndTensor", [a, b, out], numbers, lambda: (torch.bitwise_and(a, b, out=out), numbers)[1])


def cases(new: Maker) -> Iterator[Case]:
    works = {name: functools.partial(function, name) for name in COMMON | RARE} | {"Where": functools.partial(where)}
    for title, work in works.items():
        for name in ["fp32", "bf16"]:
            # The largest size is of the same speed for all that are cheap, and takes long to set up.
            for shape in matrices(FLOATS[name])[: 3 if title in ("GeluBackward", "Floor") else 2]:
                make = functools.partial(work, new, shape, FLOATS[name])
                yield Case(f"map {title.lower()} {name} {shape[0]}x{shape[1]}", make)
    for shape in matrices(torch.float32)[:2]:
        yield Case(f"map and bool {shape[0]}x{shape[1]}", functools.partial(both, new, shape))
