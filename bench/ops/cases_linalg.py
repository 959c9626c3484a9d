"""Factorisations, products with vectors, distances, recurrent networks and CTC."""

import functools
from collections.abc import Callable, Iterator

import torch

from ops.case import Case, Maker, Work

F32 = torch.float32
Shape = tuple[int, ...]


def well_conditioned(new: Maker, shape: Shape) -> torch.Tensor:
    noise = torch.randn(shape) / shape[-1] ** 0.5 / 8
    return new(shape, F32, noise + noise.mT + torch.eye(shape[-1]) * 1.5)


def inverse(new: Maker, shape: Shape) -> Work:
    a, out = well_conditioned(new, shape), new(shape, F32)
    return Work("Inverse", [a, out], out, lambda: torch.linalg.inv(a))


def cholesky(new: Maker, shape: Shape) -> Work:
    a, out = well_conditioned(new, shape), new(shape, F32)
    return Work("LinalgCholesky", [a, False, out], out, lambda: torch.linalg.cholesky(a))


def slogdet(new: Maker, shape: Shape) -> Work:
    a, sign, out = well_conditioned(new, shape), new(shape[:1], F32), new(shape[:1], F32)
    return Work("Slogdet", [a, sign, out], out, lambda: torch.linalg.slogdet(a)[1])


def qr(new: Maker, shape: Shape) -> Work:
    a, q, r = well_conditioned(new, shape), new(shape, F32), new(shape, F32)
    return Work("LinalgQr", [a, 0, q, r], q, lambda: torch.linalg.qr(a)[0])


def svd(new: Maker, shape: Shape) -> Work:
    a, u, v = (new(shape, F32) for _ in range(3))
    values = new(shape[:2], F32)
    return Work("Svd", [a, False, True, values, u, v], values, lambda: torch.linalg.svd(a)[1])


def double_product(new: Maker, shape: Shape) -> Work:
    a, b, out = (new(shape, torch.float64) for _ in range(3))
    return Work("Mm", [a, b, out, 0], out, lambda: torch.mm(a, b, out=out))


def dot(new: Maker, shape: Shape) -> Work:
    a, b, out = new(shape, F32), new(shape, F32), new([1], F32)[0]
    b.copy_(a)
    return Work("Dot", [a, b, out], out, lambda: torch.dot(a, b))


def addr(new: Maker, shape: Shape) -> Work:
    a, x, y, out = new(shape, F32), new(shape[:1], F32), new(shape[1:], F32), new(shape, F32)
    return Work("Addr", [a, x, y, 1, 1, out], out, lambda: torch.addr(a, x, y, out=out))


def cross(new: Maker, shape: Shape) -> Work:
    a, b, out = (new(shape, F32) for _ in range(3))
    return Work("LinalgCross", [a, b, 1, out], out, lambda: torch.linalg.cross(a, b, out=out))


def cdist(new: Maker, shape: Shape, p: float = 2) -> Work:
    a, b, out = new(shape, F32), new(shape, F32), new([shape[0]] * 2, F32)
    return Work("Cdist", [a, b, p, 0, out], out, lambda: torch.cdist(a, b, p))


def recurrent(new: Maker, shape: Shape, is_lstm: bool) -> Work:
    _, batch, width = shape
    model = (torch.nn.LSTM if is_lstm else torch.nn.GRU)(width, width).requires_grad_(False).eval()
    params = [new(each.shape, F32, each) for each in model.parameters()]
    x, y, last = new(shape, F32), new(shape, F32), [new([1, batch, width], F32) for _ in range(1 + is_lstm)]
    arguments = [x, params, None, None, True, 1, 0.0, False, False, False, y, *last, *[None] * (7 if is_lstm else 5)]
    return Work("LSTM" if is_lstm else "GRU", arguments, y, lambda: model(x)[0])


def ctc(new: Maker, shape: Shape) -> Work:
    steps, batch, classes = shape
    x, count = new(shape, F32, torch.randn(shape).log_softmax(-1)), steps // 4
    labels = new([batch, count], torch.int64, torch.randint(1, classes, [batch, count]))
    loss, alphas = new([batch], F32), new([batch, steps, 2 * count + 1], F32)
    lengths = [steps] * batch, [count] * batch
    return Work(
        "CtcLoss",
        [x, labels, *lengths, 0, False, loss, alphas],
        loss,
        lambda: torch.nn.functional.ctc_loss(x, labels, *lengths, reduction="none"),
    )


def cases(new: Maker) -> Iterator[Case]:
    squares: list[Shape] = [(256, 4, 4), (1, 64, 64), (1, 512, 512)]
    sequences: list[Shape] = [(32, 1, 64), (32, 32, 256)]
    table: list[tuple[str, Callable[[Maker, Shape], Work], list[Shape]]] = [
        *((f"factorise {work.__name__}", work, squares) for work in (inverse, cholesky, slogdet, qr, svd)),
        ("matmul fp64", double_product, [(512, 512)]),
        ("vectors dot", dot, [(1024,), (1 << 20,)]),
        ("vectors addr", addr, [(32, 32), (1024, 1024)]),
        ("vectors cross", cross, [(256, 3), (65536, 3)]),
        ("cdist p=2", cdist, [(20, 3), (1024, 128)]),
        ("cdist p=1", functools.partial(cdist, p=1), [(256, 64)]),
        ("recurrent lstm", functools.partial(recurrent, is_lstm=True), sequences),
        ("recurrent gru", functools.partial(recurrent, is_lstm=False), sequences),
        ("ctc_loss", ctc, [(20, 2, 10), (200, 32, 64)]),
    ]
    for title, work, shapes in table:
        for shape in shapes:
            yield Case(f"{title} {'x'.join(map(str, shape))}", functools.partial(work, new, shape))
