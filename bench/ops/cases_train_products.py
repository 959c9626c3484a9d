"""The products of a training step: attention's gradient, and the three of a Linear layer."""

import functools
from collections.abc import Iterator

import torch
from torch.nn.functional import scaled_dot_product_attention

from ops.case import FLOATS, Case, Maker, Work

FAR = 2**31 - 1


def attention_gradient(new: Maker, shape: tuple[int, int, int, int], dtype: torch.dtype, is_causal: bool) -> Work:
    _, heads, length, width = shape
    query, key, value, dy, dq, dk, dv = (new(shape, dtype) for _ in range(7))
    leaves = [each.detach().requires_grad_() for each in (query, key, value)]
    with torch.enable_grad():
        result = scaled_dot_product_attention(*leaves, is_causal=is_causal)
    hidden = torch.ones(2048, 2048, dtype=torch.bool).triu(1) & is_causal
    scores = (query.float() @ key.float().mT * width**-0.5).masked_fill(hidden[:length, :length], -torch.inf)
    statistics = [*shape[:3], 8]
    peak = new(statistics, torch.float32, scores.logsumexp(-1, keepdim=True))
    total, out = new(statistics, torch.float32, torch.ones(1)), new(shape, dtype, result.detach())
    mask = new(hidden.shape, torch.bool, hidden) if is_causal else None
    options = [width**-0.5, 1.0, FAR, FAR, heads, "BNSD", 0, 2 * is_causal]
    return Work(
        "FlashAttentionScoreGrad",
        [query, key, value, dy, None, None, None, mask, peak, total, None, out, None, *options, dq, dk, dv, None],
        dq,
        lambda: torch.autograd.grad(result, leaves, dy, retain_graph=True)[0],
        operations=10 * query.numel() * length / (1 + is_causal),
    )


def linear(new: Maker, sizes: tuple[int, int, int], dtype: torch.dtype, product: str) -> Work:
    rows, inputs, outputs = sizes
    x, weight, dy = new((rows, inputs), dtype), new((outputs, inputs), dtype), new((rows, outputs), dtype)
    operations = 2 * rows * inputs * outputs
    if product == "forward":
        bias = new((outputs,), dtype)
        arguments = [bias, x, weight.t(), 1, 1, dy, 0]
        return Work("Addmm", arguments, dy, lambda: torch.addmm(bias, x, weight.t(), out=dy), operations=operations)
    a, b, out = (dy, weight, x) if product == "input" else (dy.t(), x, weight)
    return Work("Mm", [a, b, out, 0], out, lambda: torch.mm(a, b, out=out), operations=operations)


def cases(new: Maker) -> Iterator[Case]:
    for name in ("fp32", "bf16"):
        for shape, is_causal in [((1, 2, 16, 32), True), ((4, 12, 197, 64), False), ((1, 8, 1024, 128), True)]:
            work = functools.partial(attention_gradient, new, shape, FLOATS[name], is_causal)
            yield Case(f"attention_gradient {name} {'x'.join(map(str, shape))}", work)
        for product in ("forward", "input", "weight"):
            for sizes in [(128, 768, 3072), (1024, 3072, 768)]:
                work = functools.partial(linear, new, sizes, FLOATS[name], product)
                yield Case(f"linear_step {product} {name} {'x'.join(map(str, sizes))}", work)
