"""Products of integers, and the experts' products. PyTorch has its own int8 product, and weights as it likes them."""

import functools
from collections.abc import Iterator

import torch
from torch.nn import functional

from ops.case import Case, Maker, Work

BF16 = torch.bfloat16


def integers(new: Maker, shape: list[int]) -> torch.Tensor:
    return new(shape, torch.int8, torch.randint(-128, 128, shape, dtype=torch.int8))


def scales(new: Maker, shape: list[int]) -> torch.Tensor:
    return new(shape, torch.float32, torch.rand(shape) / 256)


def quant_matmul(new: Maker, m: int, k: int, n: int, transposed: bool) -> Work:
    x, weight = integers(new, [m, k]), integers(new, [n, k]).T if transposed else integers(new, [k, n])
    rows, columns, out = scales(new, [m]), scales(new, [n]), new([m, n], BF16)
    arguments = [x, weight, rows, columns, None, None, None, None, None, False, False, 0, out]
    return Work(
        "QuantMatmulV5", arguments, out, lambda: (torch._int_mm(x, weight) * columns).mul_(rows[:, None]).to(BF16)
    )


def counts_of(rows: int, experts: int) -> list[int]:
    return list(torch.bincount(torch.randint(experts, [rows]), minlength=experts).tolist())


def grouped(new: Maker, m: int, k: int, n: int, experts: int) -> Work:
    x, weights, out, counts = new([m, k], BF16), new([experts, k, n], BF16), new([m, n], BF16), counts_of(m, experts)

    def pytorch() -> torch.Tensor:
        for part, weight, result in zip(x.split(counts), weights, out.split(counts), strict=True):
            torch.mm(part, weight, out=result)
        return out

    groups = new([experts], torch.int64, torch.tensor(counts))
    arguments = [[x], [weights], *[None] * 6, groups, None, None, None, 3, 0, 1, 0, [out], None, None]
    return Work("GroupedMatmulV4", arguments, out, pytorch)


def swiglu_quant(new: Maker, m: int, k: int, n: int, experts: int) -> Work:
    x, weights, counts = integers(new, [m, k]), integers(new, [experts, k, n]), counts_of(m, experts)
    rows, columns = scales(new, [m]), scales(new, [experts, n])
    out, steps, groups = (
        new([m, n // 2], torch.int8),
        new([m], torch.float32),
        new([experts], torch.int64, torch.tensor(counts)),
    )

    def pytorch() -> torch.Tensor:
        parts = zip(x.split(counts), weights, columns, strict=True)
        products = torch.cat([torch._int_mm(part, weight) * scale for part, weight, scale in parts if len(part)])
        gate, other = products.mul_(rows[:, None]).chunk(2, 1)
        values = functional.silu(gate).mul_(other)
        found = values.abs().amax(1) / 127
        out.copy_(values.div_(found[:, None]).round_())
        return found

    arguments = [x, [weights], [columns], None, None, rows, None, groups, 0, 0, 0, 1, None, out, steps]
    return Work("GroupedMatmulSwigluQuantV2", arguments, steps, pytorch)


def ffn(new: Maker, m: int, width: int, hidden: int) -> Work:
    x, y = new([m, width], BF16), new([m, width], BF16)
    up, down = (new([k, n], BF16, torch.randn(k, n) / k**0.5) for k, n in ([width, hidden], [hidden, width]))
    return Work("FFN", [x, up, down, *[None] * 11, "gelu", 0, y], y, lambda: functional.gelu(x @ up) @ down)


def cases(new: Maker) -> Iterator[Case]:
    for m, k, n, transposed in [(1, 7168, 8192, False), (16, 4096, 11008, True), (1024, 2048, 2048, False)]:
        name = f"fused_products int8 {m}x{k}x{n}{' transposed' * transposed}"
        yield Case(name, functools.partial(quant_matmul, new, m, k, n, transposed))
    for m in (64, 2048):
        yield Case(f"fused_products 16 experts bf16 {m}x2048x768", functools.partial(grouped, new, m, 2048, 768, 16))
        name = f"fused_products 32 experts int8, swiglu {m}x2048x1536"
        yield Case(name, functools.partial(swiglu_quant, new, m, 2048, 1536, 32))
    for m in (4, 512):
        yield Case(f"fused_products ffn bf16 {m}x1024x4096", functools.partial(ffn, new, m, 1024, 4096))
