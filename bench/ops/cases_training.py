"""Batch norm, the gradients of the norms and of softmax, the losses, and the statistics."""

import functools
from collections.abc import Callable, Iterator

import torch

from ops.case import FLOATS, Case, Maker, Work

EPSILON, MOMENTUM, MEAN = 1e-5, 0.1, 1
ALL = [True] * 3
aten = torch.ops.aten


def number(new: Maker, like: torch.Tensor) -> torch.Tensor:
    return new([1], like.dtype)[0]


def batch_norm(new: Maker, x: torch.Tensor, training: bool) -> Work:
    gamma, beta, mean, variance, *saved = (new(x.shape[1:2], torch.float32).abs_() for _ in range(6))
    inputs, out = (x, gamma, beta, mean, variance, training, MOMENTUM, EPSILON), new(x.shape, x.dtype)
    return Work("BatchNorm", [*inputs, out, *saved], out, lambda: torch.native_batch_norm(*inputs)[0])


def batch_norm_gradient(new: Maker, x: torch.Tensor) -> Work:
    gamma, mean, rstd, *sums = (new(x.shape[1:2], torch.float32) for _ in range(5))
    inputs, out = (new(x.shape, x.dtype), x, gamma, None, None, mean, rstd, True, EPSILON, ALL), new(x.shape, x.dtype)
    return Work("BatchNormBackward", [*inputs, out, *sums], out, lambda: aten.native_batch_norm_backward(*inputs)[0])


def layer_norm_gradient(new: Maker, x: torch.Tensor) -> Work:
    gamma, beta, *sums = (new(x.shape[1:], torch.float32) for _ in range(4))
    statistics = [
        new(each.shape, each.dtype, each) for each in torch.native_layer_norm(x, x.shape[1:], gamma, beta, EPSILON)[1:]
    ]
    inputs, out = (new(x.shape, x.dtype), x, x.shape[1:], *statistics, gamma, beta, ALL), new(x.shape, x.dtype)
    return Work("LayerNormBackward", [*inputs, out, *sums], out, lambda: aten.native_layer_norm_backward(*inputs)[0])


def group_norm_gradient(new: Maker, x: torch.Tensor, groups: int = 4) -> Work:
    x = x.flatten(2)
    gamma, *sums = (new(x.shape[1:2], torch.float32) for _ in range(3))
    mean, rstd = (new([len(x), groups], torch.float32) for _ in range(2))
    inputs, out = (new(x.shape, x.dtype), x, mean, rstd, gamma, *x.shape, groups, ALL), new(x.shape, x.dtype)
    return Work("GroupNormBackward", [*inputs, out, *sums], out, lambda: aten.native_group_norm_backward(*inputs)[0])


def softmax_gradient(new: Maker, dy: torch.Tensor, of_logarithms: bool) -> Work:
    y, out = new(dy.shape, dy.dtype, (dy.log_softmax if of_logarithms else dy.softmax)(1)), new(dy.shape, dy.dtype)
    function = aten._log_softmax_backward_data if of_logarithms else aten._softmax_backward_data
    name = "LogSoftmaxBackward" if of_logarithms else "SoftmaxBackward"
    return Work(name, [dy, y, 1, out], out, lambda: function(dy, y, 1, y.dtype))


def targets_for(new: Maker, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, int, int]:
    targets = new(x.shape[:1], torch.int64, torch.randint(x.shape[1], x.shape[:1]))
    return targets, new(x.shape[1:], x.dtype).fill_(1), MEAN, -100


def nll_loss(new: Maker, x: torch.Tensor) -> Work:
    inputs, out = (x.abs_(), *targets_for(new, x)), number(new, x)
    return Work("NLLLoss", [*inputs, out, number(new, x)], out, lambda: aten.nll_loss_forward(*inputs)[0])


def nll_loss_gradient(new: Maker, x: torch.Tensor) -> Work:
    inputs, out = (number(new, x), x, *targets_for(new, x), number(new, x)), new(x.shape, x.dtype)
    return Work("NLLLossBackward", [*inputs, out], out, lambda: aten.nll_loss_backward(*inputs, grad_input=out))


def pointwise_loss(
    new: Maker, x: torch.Tensor, name: str, function: Callable[..., torch.Tensor], weights: int = 0
) -> Work:
    inputs, out = (x, new(x.shape, x.dtype).sigmoid_(), *[None] * weights, MEAN), number(new, x)
    return Work(name, [*inputs, out], out, lambda: function(*inputs))


def mse_loss_gradient(new: Maker, x: torch.Tensor) -> Work:
    inputs, out = (number(new, x), x, new(x.shape, x.dtype), MEAN), new(x.shape, x.dtype)
    return Work("MseLossBackward", [*inputs, out], out, lambda: aten.mse_loss_backward(*inputs, grad_input=out))


def variance(new: Maker, x: torch.Tensor, axis: int) -> Work:
    out = new([x.shape[1 - axis]], x.dtype)
    return Work("VarCorrection", [x, [axis], 1, False, out], out, lambda: torch.var(x, axis, out=out))


def extremes(new: Maker, x: torch.Tensor) -> Work:
    both = number(new, x), number(new, x)
    return Work("AminmaxAll", [x, *both], both[0], lambda: torch.aminmax(x, out=both)[0])


def log_sum_exp(new: Maker, x: torch.Tensor) -> Work:
    out = new(x.shape[:1], x.dtype)
    return Work("LogSumExp", [x, [1], False, out], out, lambda: torch.logsumexp(x, 1, out=out))


def truth(new: Maker, x: torch.Tensor) -> Work:
    marks, out = new(x.shape, torch.bool, x > 3), new(x.shape[:1], torch.bool)
    as_bytes = out.view(torch.uint8)
    return Work("Any", [marks, [1], False, out], as_bytes, lambda: torch.any(marks, 1, out=out).view(torch.uint8))


def running_product(new: Maker, x: torch.Tensor) -> Work:
    x, out = x.sign_(), new(x.shape, x.dtype)
    return Work("Cumprod", [x, 1, x.dtype, out], out, lambda: torch.cumprod(x, 1, out=out))


def running_maximum(new: Maker, x: torch.Tensor) -> Work:
    both = new(x.shape, x.dtype), new(x.shape, torch.int64)
    return Work("Cummax", [x, 1, *both], both[1], lambda: torch.cummax(x, 1, out=both)[1])


Shapes = list[tuple[int, ...]]
IMAGES: Shapes = [(2, 8, 8, 8), (8, 2048, 7, 7), (8, 64, 112, 112)]
ROWS: Shapes = [(8, 128), (1024, 768), (4096, 4096)]
FEW_ROWS = ROWS[:2]

WORKS: dict[str, tuple[Callable[[Maker, torch.Tensor], Work], Shapes]] = {
    "batch_norm inference": (functools.partial(batch_norm, training=False), IMAGES),
    "batch_norm training": (functools.partial(batch_norm, training=True), [*IMAGES, (4096, 256)]),
    "batch_norm gradient": (batch_norm_gradient, IMAGES),
    "gradient of layer norm": (layer_norm_gradient, ROWS),
    "gradient of group norm": (group_norm_gradient, IMAGES[::2]),
    "gradient of softmax": (functools.partial(softmax_gradient, of_logarithms=False), ROWS),
    "gradient of log softmax": (functools.partial(softmax_gradient, of_logarithms=True), [ROWS[0], (256, 50257)]),
    "loss nll": (nll_loss, FEW_ROWS),
    "loss nll gradient": (nll_loss_gradient, ROWS[::2]),
    "loss mse": (functools.partial(pointwise_loss, name="MseLoss", function=aten.mse_loss), ROWS),
    "loss mse gradient": (mse_loss_gradient, FEW_ROWS),
    "loss of logits": (
        functools.partial(
            pointwise_loss,
            name="BinaryCrossEntropyWithLogits",
            function=aten.binary_cross_entropy_with_logits,
            weights=2,
        ),
        ROWS[1:2],
    ),
    "statistics variance of rows": (functools.partial(variance, axis=1), ROWS[::2]),
    "statistics variance of columns": (functools.partial(variance, axis=0), ROWS[1:2]),
    "statistics extremes": (extremes, ROWS[::2]),
    "statistics log sum exp": (log_sum_exp, ROWS[1:2]),
    "statistics any": (truth, FEW_ROWS),
    "scan product": (running_product, ROWS[1:2]),
    "scan maximum": (running_maximum, ROWS[1:2]),
}


def cases(new: Maker) -> Iterator[Case]:
    def make(title: str, shape: tuple[int, ...], dtype: torch.dtype) -> Work:
        return WORKS[title][0](new, new(shape, dtype))

    for title, (_, shapes) in WORKS.items():
        for name in ("fp32", "bf16"):
            for shape in shapes:
                yield Case(
                    f"{title} {name} {'x'.join(map(str, shape))}", functools.partial(make, title, shape, FLOATS[name])
                )
