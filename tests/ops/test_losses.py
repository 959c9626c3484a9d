"""The losses that compare each element with its own target."""

import math

import pytest
import torch
from cases import FLOATS, assert_close, refused

aten = torch.ops.aten
PLAIN, PROBABILITY = (lambda x: x), (lambda x: x.sigmoid().clamp(0.01, 0.99))

# The operator, PyTorch's, how to make a prediction and a target, the number of weights, and what follows the reduction.
LOSSES = [
    ("MseLoss", aten.mse_loss, PLAIN, PLAIN, 0, []),
    ("L1Loss", aten.l1_loss, torch.round, torch.round, 0, []),
    ("SmoothL1Loss", aten.smooth_l1_loss, PLAIN, PLAIN, 0, [0.75]),
    ("SoftMarginLoss", aten.soft_margin_loss, PLAIN, torch.sign, 0, []),
    ("BinaryCrossEntropy", aten.binary_cross_entropy, PROBABILITY, PROBABILITY, 1, []),
    ("BinaryCrossEntropyWithLogits", aten.binary_cross_entropy_with_logits, PLAIN, PROBABILITY, 2, []),
    ("KlDiv", lambda *all_: aten.kl_div(*all_[:3], log_target=all_[3]), PLAIN, PROBABILITY, 0, [False]),
    ("KlDiv", lambda *all_: aten.kl_div(*all_[:3], log_target=all_[3]), PLAIN, PLAIN, 0, [True]),
]


def check(got, wanted, scale=1.0):
    is_short = got.element_size() == 2
    assert_close(got, wanted.detach(), ulps=1 if is_short else 16, scale=scale / 50 if is_short else scale)


@pytest.mark.parametrize("loss", LOSSES, ids=[loss[0] for loss in LOSSES])
def test_losses_and_their_gradients(npu, cases, loss):
    name, function, *makers, weight_count, settings = loss
    for reduction in [0, 1, 2] * 4:
        shape, dtype = cases.shape(most=3), cases.choice(FLOATS + [torch.float64] * ("L1" in name or "Mse" in name))
        x, target = (cases.laid_out(make(cases.values(shape, dtype))) for make in makers)
        weights = [
            cases.choice([None, cases.values(cases.broadcastable_to(shape), dtype).abs()]) for _ in range(weight_count)
        ]
        leaves = [x.double().clone().requires_grad_(), target.double().clone().requires_grad_(name == "KlDiv")]
        wanted = function(*leaves, *[None if each is None else each.double() for each in weights], reduction, *settings)
        out, dy, dx = (cases.tensor(each, dtype) for each in [wanted.shape, wanted.shape, shape])
        inputs = x, target, *weights, reduction, *settings
        npu.run(name, *inputs, out)
        check(out, wanted, scale=math.sqrt(x.numel()) if reduction == 2 else 1)
        for suffix, leaf in zip(["Backward", "TargetBackward"][: 1 + (name == "KlDiv")], leaves, strict=False):
            npu.run(name + suffix, dy, *inputs, dx)
            expected = torch.autograd.grad(wanted, leaf, dy.double(), retain_graph=True)[0]
            check(dx, expected, scale=4 / max(x.numel(), 1) if reduction == 1 else 4)


def test_operands_broadcast(npu, cases):
    x, target, dy = cases.values([5, 1], torch.float32), cases.values([3, 1, 4], torch.float32), torch.tensor(2.0)
    leaves = [each.double().requires_grad_() for each in (x, target)]
    wanted, out = aten.kl_div(*leaves, 1, log_target=True), torch.zeros([])
    npu.KlDiv(x, target, 1, True, out)
    check(out, wanted)
    for name, expected in zip(
        ["KlDivBackward", "KlDivTargetBackward"], torch.autograd.grad(wanted, leaves, dy), strict=True
    ):
        got = cases.tensor(expected.shape, torch.float32)
        npu.run(name, dy, x, target, 1, True, got)
        check(got, expected)


def test_the_edges_of_probabilities(npu):
    x, target, out = torch.tensor([0.0, 0, 1, 1]), torch.tensor([0.0, 1, 0, 1]), torch.zeros(4)
    npu.BinaryCrossEntropy(x, target, None, 0, out)
    assert out.tolist() == [0, 100, 100, 0]
    npu.BinaryCrossEntropyWithLogits(400 * x - 200, target, None, None, 0, out)
    assert out.tolist() == [0, 200, 200, 0]
    npu.KlDiv(x, target, 0, False, out)
    assert out.tolist() == [0, 0, 0, -1]


def test_refusals(npu):
    x = torch.zeros(4, 8)
    with refused("do not broadcast"):
        npu.MseLoss(x, x[:3], 0, x)
    with refused("out has the shape"):
        npu.MseLoss(x, x, 1, x)
    with refused("beta is -1"):
        npu.SmoothL1Loss(x, x, 0, -1.0, x)
