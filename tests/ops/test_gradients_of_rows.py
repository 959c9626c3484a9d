"""The gradients of the norms of rows, and of softmax."""

import math

import pytest
import torch
from cases import FLOATS, assert_close, refused
from torch.nn import functional

EPSILON = 1e-3


def check(got, wanted, scale):
    if got is not None:
        is_short = got.element_size() == 2
        assert_close(got, wanted, ulps=1 if is_short else 32, scale=scale / 50 if is_short else scale)


def gradients(function, dy, *inputs):
    leaves = [each.double().requires_grad_() for each in inputs]
    return torch.autograd.grad(function(*leaves), leaves, dy.double())


def some_rows(cases):
    for shape in [[700, 65], [9, 9001], *(cases.shape(least=1) for _ in range(50))]:
        axis, dtype = cases.randrange(len(shape)), cases.choice(FLOATS)
        if math.prod(shape[axis:]) >= 5:  # the gradients of fewer are all cancellation
            dy, x, dx = (cases.tensor(shape, dtype) for _ in range(3))
            yield dy, x, dy if cases.random() < 0.2 else dx, shape[axis:], tuple(range(axis, len(shape)))


def check_all(outputs, wanted, terms):
    for got, expected, scale in zip(outputs, wanted, [8, *[2 * math.sqrt(terms)] * 2], strict=False):
        check(got, expected, scale)


def masked(cases, dx, shape):
    outputs = [dx, *(cases.tensor(shape, cases.choice([dx.dtype, torch.float32])) for _ in range(2))]
    mask = [cases.random() < 0.8 for _ in outputs]
    return mask, [each if is_wanted else None for each, is_wanted in zip(outputs, mask, strict=True)]


def test_layer_norm(npu, cases):
    for dy, x, dx, shape, axes in some_rows(cases):
        gamma = cases.choice([None, cases.tensor(shape, x.dtype), cases.tensor(shape, torch.float32)])
        weights = [torch.ones(shape) if gamma is None else gamma, torch.zeros(shape)]
        wanted = gradients(
            lambda x, *both, shape=shape: functional.layer_norm(x, shape, *both, EPSILON), dy, x, *weights
        )
        mean = x.double().mean(axes, keepdim=True)
        rstd = ((x - mean).square().mean(axes, keepdim=True) + EPSILON).rsqrt()
        mask, outputs = masked(cases, dx, shape)
        npu.LayerNormBackward(dy, x, shape, mean.float(), rstd.float(), gamma, None, mask, *outputs)
        check_all(outputs, wanted, mean.numel())


def test_rms_norm(npu, cases):
    for dy, x, dx, shape, axes in some_rows(cases):
        gamma, dgamma = cases.tensor(shape, x.dtype), cases.tensor(shape, torch.float32)
        wanted = gradients(lambda x, gamma: functional.rms_norm(x, gamma.shape, gamma, EPSILON), dy, x, gamma)
        rstd = (x.double().square().mean(axes, keepdim=True) + EPSILON).rsqrt()
        npu.RmsNormGrad(dy, x, rstd.float(), gamma, dx, dgamma)
        check_all([dx, dgamma], wanted, rstd.numel())


def test_group_norm(npu, cases):
    for _ in range(40):
        batch, groups, each, dtype = (
            cases.randint(1, 3),
            cases.randint(1, 4),
            cases.choice([1, 3, 18]),
            cases.choice(FLOATS),
        )
        channels, positions = groups * each, cases.choice([5, 16, 49, 1031])
        dy, x, dx = (cases.tensor([batch, channels, positions], dtype) for _ in range(3))
        gamma, beta = cases.values([2, channels], dtype)
        wanted = gradients(
            lambda x, *both, groups=groups: torch.group_norm(x, groups, *both, EPSILON), dy, x, gamma, beta
        )
        variance, mean = torch.var_mean(x.double().reshape(batch, groups, -1), 2, correction=0)
        mask, outputs = masked(cases, dx, [channels])
        statistics = mean.float(), (variance + EPSILON).rsqrt().float()
        npu.GroupNormBackward(dy, x, *statistics, gamma, *x.shape, groups, mask, *outputs)
        check_all(outputs, wanted, batch * positions)


@pytest.mark.parametrize("of_logarithms", [False, True])
def test_softmax(npu, cases, of_logarithms):
    forward = torch.log_softmax if of_logarithms else torch.softmax
    backward = torch.ops.aten._log_softmax_backward_data if of_logarithms else torch.ops.aten._softmax_backward_data
    for shape in [[3, 50_257], [5, 9, 2100], *(cases.shape() for _ in range(70))]:
        dtype, dim = cases.choice([*FLOATS, torch.float64]), cases.randrange(max(len(shape), 1))
        dy, y = cases.tensor(shape, dtype), cases.laid_out(forward(cases.values(shape, dtype), dim))
        wanted = backward(dy.double().contiguous(), y.double().contiguous(), dim, torch.float64)
        dx = cases.choice([dy, y, *[cases.tensor(shape, dtype)] * 4])
        (npu.LogSoftmaxBackward if of_logarithms else npu.SoftmaxBackward)(dy, y, dim, dx)
        check(dx, wanted, scale=1)


def test_refusals(npu):
    x, statistic = torch.zeros(4, 8), torch.zeros(4, 1)
    with refused("outputMask has 2"):
        npu.LayerNormBackward(x, x, [8], statistic, statistic, None, None, [True, False], x, None, None)
    with refused("rstd has the shape"):
        npu.RmsNormGrad(x, x, statistic[:3], x[0], x, x[0].clone())
    with refused("output has the shape"):
        npu.SoftmaxBackward(x, x[:3], 1, x)
