"""Matrix products, triangular solves and the delta rule. Sizes are m, k and n.

PyTorch has no weights in fractals and no quantised ones, so it gets those expanded to the type of the rows."""

import functools
from collections.abc import Callable, Iterator

import torch
from client import FRACTAL_NZ, INT4, Described
from ops.case import FLOATS, Case, Maker, Work
from ops.cases_attend import delta_rule, solve

GROUP = 32

Sizes = tuple[int, ...]


def matmul(new: Maker, sizes: Sizes, dtype: torch.dtype) -> Work:
    m, k, n = sizes
    x, weight, out = new((m, k), dtype), new((k, n), dtype), new((m, n), dtype)
    return Work("Mm", [x, weight, out, 0], out, lambda: torch.mm(x, weight, out=out), operations=2 * m * k * n)


def linear(new: Maker, sizes: Sizes, dtype: torch.dtype) -> Work:
    m, k, n = sizes
    x, weight, bias, out = new((m, k), dtype), new((n, k), dtype).t(), new((n,), dtype), new((m, n), dtype)
    arguments = [bias, x, weight, 1, 1, out, 0]
    return Work("Addmm", arguments, out, lambda: torch.addmm(bias, x, weight, out=out), operations=2 * m * k * n)


def batch_matmul(new: Maker, sizes: Sizes, dtype: torch.dtype) -> Work:
    count, m, k, n = sizes
    x, keys, out = new((count, m, k), dtype), new((count, n, k), dtype).mT, new((count, m, n), dtype)
    operations = 2 * k * out.numel()
    return Work("BatchMatMul", [x, keys, out, 0], out, lambda: torch.bmm(x, keys, out=out), operations=operations)


def fractals(new: Maker, sizes: Sizes, dtype: torch.dtype) -> Work:
    """The weights are fp16. llama.cpp's rows are fp32, for which PyTorch needs fp32 weights."""
    m, k, n = sizes
    x, out, weight = new((m, k), dtype), new((m, n), dtype), new((n, k), torch.float16)
    strips = new((k // 16, n, 16), torch.float16, weight.unflatten(1, (-1, 16)).transpose(0, 1))
    packed, turned = Described(strips, FRACTAL_NZ, shape=(k, n), strides=(1, k)), weight.t().to(dtype)
    return Work("Mm", [x, packed, out, 0], out, lambda: torch.mm(x, turned, out=out), operations=2 * m * k * n)


def quantised(new: Maker, sizes: Sizes, dtype: torch.dtype, bits: int, group: int = GROUP) -> Work:
    """With groups, as llama.cpp calls it. Without, the weights lie by rows."""
    m, k, n = sizes
    x, out = new((m, k), dtype), new((m, n), dtype)
    whole = torch.randint(-(2 ** (bits - 1)), 2 ** (bits - 1), (n, k), dtype=torch.int8, device="cuda")
    groups = k // group if group else 1
    scales = new((n, groups), dtype, (1 + torch.rand(n, groups, device="cuda")) / 2 ** (bits + 3))
    expanded = (whole * scales.repeat_interleave(k // groups, 1)).t()
    if bits == 8:
        weight: object = new((n, k), torch.int8, whole).t() if group else new((k, n), torch.int8, whole.t())
    else:
        nibbles = new((n, k // 2), torch.int8, (whole[:, 0::2] & 15) | (whole[:, 1::2] << 4))
        weight = Described(nibbles, dtype=INT4, shape=(k, n), strides=(1, k))
    arguments = [x, weight, scales.t(), None, None, None, None, group, out]
    return Work(
        "WeightQuantBatchMatmulV2", arguments, out, lambda: torch.mm(x, expanded, out=out), operations=2 * m * k * n
    )


def grouped(new: Maker, sizes: Sizes, dtype: torch.dtype) -> Work:
    """Each row goes to an expert at random."""
    experts, m, k, n = sizes
    x, weights, out = new((m, k), dtype), new((experts, k, n), dtype), new((m, n), dtype)
    ends = new((experts,), torch.int64, torch.randint(experts, (m,)).bincount(minlength=experts).cumsum(0))
    offsets = ends.int()
    arguments = [[x], [weights], None, None, None, None, None, ends, 3, 0, [out]]
    peer = functools.partial(torch.nn.functional.grouped_mm, x, weights, offs=offsets)
    return Work("GroupedMatmulV3", arguments, out, peer, operations=2 * m * k * n)


def cases(new: Maker) -> Iterator[Case]:
    table: list[tuple[str, Callable[..., Work], str, list[Sizes]]] = [
        ("matmul", matmul, "fp32", [(32, 32, 32), (2048, 2048, 2048)]),
        ("matmul", matmul, "fp16", [(256, 256, 256), (4096, 4096, 4096)]),
        ("linear", linear, "bf16", [(1, 576, 1536), (1, 4096, 14336), (16, 4096, 4096), (2048, 4096, 14336)]),
        ("batch_matmul", batch_matmul, "bf16", [(32, 1, 128, 1024), (32, 1024, 128, 1024)]),
        ("fractals", fractals, "fp16", [(1, 4096, 14336), (32, 4096, 14336), (512, 4096, 4096)]),
        ("fractals", fractals, "fp32", [(1, 4096, 14336), (512, 4096, 4096)]),
        ("quantised int8", functools.partial(quantised, bits=8), "fp16", [(1, 4096, 14336), (512, 4096, 4096)]),
        ("quantised int4", functools.partial(quantised, bits=4), "fp16", [(1, 4096, 14336), (32, 14336, 4096)]),
        ("quantised int8 by column", functools.partial(quantised, bits=8, group=0), "bf16", [(8, 4096, 14336)]),
        ("grouped", grouped, "bf16", [(64, 48, 2048, 1408), (64, 8192, 2048, 1408), (8, 8192, 4096, 4096)]),
        ("solve", solve, "fp32", [(512, 64, 64), (1, 1024, 1), (1, 1024, 1024)]),
        ("delta_rule", delta_rule, "bf16", [(1, 32, 128), (64, 32, 128)]),
    ]
    for title, work, name, shapes in table:
        for sizes in shapes:
            yield Case(f"{title} {name} {'x'.join(map(str, sizes))}", functools.partial(work, new, sizes, FLOATS[name]))
