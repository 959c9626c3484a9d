"""The optimisers and loss scaling, against PyTorch's in float64."""

import itertools
import math

import pytest
import torch
from cases import FLOATS, NULL_PARAMETER, assert_close, refused
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

# As floats hold them.
RATE, BETA1, BETA2, DECAY, EPSILON = torch.tensor([0.05, 0.9, 0.99, 0.1, 1e-3]).tolist()


def adam_operands(cases, dtype):
    """Weights, the two moments, the highest second moments and gradients: each laid out its own way, or all alike."""
    shape = cases.shape()
    tensors = [cases.tensor(shape, dtype) for _ in range(5)]
    if cases.random() < 0.3:
        tensors = [torch.empty_like(tensors[0]).copy_(tensor) for tensor in tensors]
    tensors[2].abs_().add_(0.1)
    tensors[3].abs_()
    return tensors


def after_adamw(tensors, steps, amsgrad, maximize):
    var, m, v, highest, grad = ([tensor.double()] for tensor in tensors)
    settings = {"beta1": BETA1, "beta2": BETA2, "lr": RATE, "weight_decay": DECAY, "eps": EPSILON}
    adamw(var, grad, m, v, highest, [torch.tensor(float(steps))], amsgrad=amsgrad, maximize=maximize, **settings)
    return [*var, *m, *v, *highest]


def assert_all_close(got, wanted):
    for ours, theirs in zip(got, wanted, strict=True):
        assert_close(ours, theirs, ulps=4 if ours.dtype == torch.float32 else 1, scale=1)


def numbers(*values):
    return [torch.tensor([value], dtype=torch.float64) for value in values]


@pytest.mark.parametrize("dtype", FLOATS)
def test_adamw(npu, cases, dtype):
    for amsgrad, maximize, steps in itertools.product([False, True], [False, True], [0, 30]):
        var, m, v, highest, grad = tensors = adam_operands(cases, dtype)
        if dtype == torch.float32 and steps:
            grad = tensors[4] = grad.bfloat16()
        wanted = after_adamw(tensors, steps, amsgrad, maximize)
        step = torch.tensor(cases.choice([steps, [float(steps)]]))
        given = highest if amsgrad or steps else None
        npu.ApplyAdamWV2(var, m, v, given, grad, step, RATE, BETA1, BETA2, DECAY, EPSILON, amsgrad, maximize)
        assert_all_close(tensors[:4], wanted)

        wanted = after_adamw(tensors, steps + 1, amsgrad, maximize)
        settings = numbers(BETA1 ** (steps + 1), BETA2 ** (steps + 1), RATE, DECAY, BETA1, BETA2, EPSILON)
        npu.ApplyAdamW(var, m, v, *settings, grad, given, amsgrad, maximize)
        assert_all_close(tensors[:3], wanted[:3])


@pytest.mark.parametrize("dtype", FLOATS)
def test_adam(npu, cases, dtype):
    for nesterov in [False, True] * 2:
        var, m, v, _, grad = adam_operands(cases, dtype)
        first, second = torch.lerp(grad.double(), m.double(), BETA1), torch.lerp(grad.double() ** 2, v.double(), BETA2)
        direction = torch.lerp(grad.double(), first, BETA1) if nesterov else first
        wanted = var.double() - RATE * math.sqrt(1 - 0.8) / (1 - 0.5) * direction / (second.sqrt() + EPSILON)
        npu.ApplyAdam(var, m, v, *numbers(0.5, 0.8, RATE, BETA1, BETA2, EPSILON), grad, False, nesterov)
        assert_all_close([var, m, v], [wanted, first, second])


@pytest.mark.parametrize("dtype", FLOATS)
def test_sgd(npu, cases, dtype):
    for _ in range(12):
        shapes = [cases.shape(most=3) for _ in range(cases.randint(1, 3))]
        params, grads, momenta = ([cases.tensor(shape, dtype) for shape in shapes] for _ in range(3))
        nesterov, maximize, is_first, is_scaled = (cases.random() < 0.4 for _ in range(4))
        decay, momentum, dampening = cases.choice([0, DECAY]), cases.choice([0, BETA1, BETA1]), cases.choice([0, 0.25])
        wanted_params, wanted_grads = (
            [p.double() for p in params],
            [g.double() / (4 if is_scaled else 1) for g in grads],
        )
        wanted_momenta = [None if is_first else each.double() for each in momenta]
        settings = {"weight_decay": decay, "momentum": momentum, "lr": RATE, "dampening": dampening}
        sgd(wanted_params, wanted_grads, wanted_momenta, nesterov=nesterov, maximize=maximize, **settings)
        scale = torch.tensor(4.0) if is_scaled else None
        npu.FusedSgd(
            params, grads, momenta if momentum else [], scale, *settings.values(), nesterov, maximize, is_first
        )
        assert_all_close(params + grads, wanted_params + wanted_grads)
        if momentum:
            assert_all_close(momenta, wanted_momenta)


@pytest.mark.parametrize("dtype", FLOATS)
def test_unscale(npu, cases, dtype):
    for bad, before in [(None, 0.0), (None, 1.0), (math.inf, 0.0), (-math.inf, 0.0), (math.nan, 0.0)]:
        grads = [cases.tensor(shape, dtype) for shape in [cases.shape(), [cases.choice([3, 70_001])], [0]]]
        if bad:
            grads[1][cases.choice([0, -1])] = bad
        wanted, found = [grad.double() * 0.375 for grad in grads], torch.tensor([before])
        npu.ForeachNonFiniteCheckAndUnscale(grads, found, torch.tensor(0.375))
        assert_all_close(grads, wanted)
        assert found.item() == (1 if bad else before)


def test_update_scale(npu):
    for start, successes, overflowed in itertools.product([1024.0, 3e38], [0, 2], [0.0, 1.0]):
        scale, tracker, found = torch.tensor([start]), torch.tensor([successes]).int(), torch.tensor([overflowed])
        wanted_scale, wanted_tracker = scale.clone(), tracker.clone()
        torch._amp_update_scale_(wanted_scale, wanted_tracker, found, 2.0, 0.25, 3)
        npu.AmpUpdateScale(scale, tracker, found, 2.0, 0.25, 3, scale, tracker)
        assert (scale.item(), tracker.item()) == (wanted_scale.item(), wanted_tracker.item())


def test_refusals(npu):
    var, m, v, grad = torch.ones(4, 8).unbind()
    settings = [RATE, BETA1, BETA2, DECAY, EPSILON]
    with refused("maxGradNormOptionalRef is null", NULL_PARAMETER):
        npu.ApplyAdamWV2(var, m, v, None, grad, grad[0], *settings, True, False)
    with refused("step has the shape"):
        npu.ApplyAdamWV2(var, m, v, None, grad, grad, *settings, False, False)
    with refused("mRef"):
        npu.ApplyAdamWV2(var, m[1:], v, None, grad, grad[0], *settings, False, False)
    with refused("momentumBuffers has 0 members"):
        npu.FusedSgd([var], [grad], [], None, 0, 0.9, RATE, 0, False, False, False)
