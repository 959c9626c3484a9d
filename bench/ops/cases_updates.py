"""Random numbers, dropout, optimisers and operators on lists."""

import functools
from collections.abc import Callable, Iterator

import torch

from ops.case import FLOATS, Case, Maker, Run, Work

SIZES = [1 << 10, 1 << 18, 1 << 24]


def unchecked(operator: str, arguments: list[object], out: torch.Tensor, pytorch: Run) -> Work:
    """The two generators give different numbers, so only the conformance suite can check ours."""
    return Work(operator, arguments, out, lambda: (pytorch(), out)[1])


def uniform(new: Maker, count: int, dtype: torch.dtype) -> Work:
    out, theirs = new([count], dtype), new([count], dtype)
    return unchecked("InplaceUniform", [out, 0, 1, 1, 0], out, theirs.uniform_)


def normal(new: Maker, count: int, dtype: torch.dtype) -> Work:
    out, theirs = new([count], dtype), new([count], dtype)
    return unchecked("InplaceNormal", [out, 0, 1, 1, 0], out, theirs.normal_)


def bernoulli(new: Maker, count: int, dtype: torch.dtype) -> Work:
    out, theirs = new([count], dtype), new([count], dtype)
    return unchecked("InplaceBernoulli", [out, 0.3, 1, 0], out, lambda: theirs.bernoulli_(0.3))


def dropout(new: Maker, count: int, dtype: torch.dtype) -> Work:
    x, out, mask = new([count], dtype), new([count], dtype), new([count // 8], torch.uint8)
    return unchecked("DropoutV3", [x, None, 0.1, 1, 0, out, mask], out, lambda: torch.dropout(x, 0.1, True))


def permutation(new: Maker, count: int) -> Work:
    out, theirs = new([count], torch.int64), new([count], torch.int64)
    return unchecked("Randperm", [count, 1, 0, out], out, lambda: torch.randperm(count, out=theirs))


def multinomial(new: Maker, rows: int, columns: int, count: int, replaces: bool) -> Work:
    x, out = new([rows, columns], torch.float32).abs_(), new([rows, count], torch.int64)
    return unchecked("Multinomial", [x, count, replaces, 1, 0, out], out, lambda: x.multinomial(count, replaces))


def twice(new: Maker, count: int, dtype: torch.dtype, tensors: int) -> list[list[torch.Tensor]]:
    """Each side updates operands of its own, which start equal."""
    ours = [new([count], dtype).abs_() for _ in range(tensors)]
    return [ours, [new([count], dtype, tensor) for tensor in ours]]


def adamw(new: Maker, count: int, dtype: torch.dtype) -> Work:
    (var, m, v, grad), theirs = twice(new, count, dtype, 4)
    weights, *moments, grads = ([tensor] for tensor in theirs)
    settings = {"lr": 0.01, "beta1": 0.9, "beta2": 0.99, "weight_decay": 0.1, "eps": 1e-8}
    operands = [weights, grads, *moments, [], [torch.tensor(10.0)]]
    step = functools.partial(torch._fused_adamw_, *operands, **settings, amsgrad=False, maximize=False)
    arguments = [var, m, v, None, grad, new([1], torch.float32).fill_(9), *settings.values(), False, False]
    return Work("ApplyAdamWV2", arguments, var, lambda: (step(), weights[0])[1])


def sgd(new: Maker, count: int, dtype: torch.dtype) -> Work:
    ours, theirs = ([[tensor] for tensor in side] for side in twice(new, count, dtype, 3))
    settings = {"weight_decay": 0.1, "momentum": 0.9, "lr": 0.01, "dampening": 0.0}
    switches = {"nesterov": False, "maximize": False, "is_first_step": False}
    step = functools.partial(torch._fused_sgd_, *theirs, **settings, **switches)
    arguments = [*ours, None, *settings.values(), *switches.values()]
    return Work("FusedSgd", arguments, ours[0][0], lambda: (step(), theirs[0][0])[1])


def unscale(new: Maker, count: int, dtype: torch.dtype) -> Work:
    ours, theirs = twice(new, count, dtype, 1)
    found, factor = new([1], torch.float32).zero_(), new([1], torch.float32).fill_(-1)
    step = functools.partial(torch._amp_foreach_non_finite_check_and_unscale_, theirs, found, factor)
    return Work("ForeachNonFiniteCheckAndUnscale", [ours, found, factor], ours[0], lambda: (step(), theirs[0])[1])


def add_products(new: Maker, members: int, count: int, dtype: torch.dtype) -> Work:
    (ours, theirs), grads = twice(new, count, dtype, members), [new([count], dtype) for _ in range(members)]
    step = functools.partial(torch._foreach_addcmul_, theirs, grads, grads, 0.01)
    return Work("ForeachAddcmulScalarV2", [ours, grads, grads, 0.01, ours], ours[-1], lambda: (step(), theirs[-1])[1])


def norms(new: Maker, members: int, count: int, dtype: torch.dtype) -> Work:
    x, out = ([new(shape, dtype) for _ in range(members)] for shape in ([count], [1]))
    return Work("ForeachNorm", [x, 2, out], out[-1], lambda: torch._foreach_norm(x)[-1])


def cases(new: Maker) -> Iterator[Case]:
    def case(name: str, work: Callable[..., Work], *arguments: object) -> Case:
        return Case(name, functools.partial(work, new, *arguments))

    for name in ("fp32", "bf16"):
        for group, works in [("random", [uniform, normal, bernoulli, dropout]), ("optimiser", [adamw, sgd, unscale])]:
            for work in works:
                for count in SIZES if work in (dropout, adamw) else SIZES[:2]:
                    yield case(f"{group} {work.__name__} {name} {count}", work, count, FLOATS[name])
        for title, on_lists in [("addcmul", add_products), ("norm", norms)]:
            for members, count in [(500, 768), (256, 1 << 16)]:
                yield case(f"foreach {title} {name} {members} of {count}", on_lists, members, count, FLOATS[name])
    for count in SIZES[:2]:
        yield case(f"random permutation {count}", permutation, count)
    for rows, columns, count, replaces in [(1, 50257, 1, False), (256, 1024, 16, False), (1, 1000, 10000, True)]:
        yield case(f"random multinomial {count} of {rows}x{columns}", multinomial, rows, columns, count, replaces)
