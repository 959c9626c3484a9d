import math

import pytest
import torch
from cases import FAULT, FLOATS, assert_close, refused
from torch.nn import functional

IGNORED = 2


def check(got, wanted):
    assert_close(
        got, wanted, ulps=8 if got.dtype == torch.float32 else 1, scale=1 if got.dtype == torch.float32 else 0.01
    )


@pytest.mark.parametrize("reduction", [0, 1, 2])
def test_negative_log_likelihood(npu, cases, reduction):
    for shape in [[7], [0, 3], [5000, 4], [3, 5, 40, 41], *([cases.length(), cases.randint(3, 40)] for _ in range(10))]:
        name, dtype = "NLLLoss2d" if len(shape) == 4 else "NLLLoss", cases.choice(FLOATS)
        forward, backward = (getattr(torch.ops.aten, f"nll_loss{name[7:]}_{way}") for way in ("forward", "backward"))
        x, classes = cases.laid_out(-cases.values(shape, dtype).abs()), shape[min(1, len(shape) - 1)]
        targets = torch.randint(classes, shape[:1] * (len(shape) > 1) + shape[2:], generator=cases.generator)
        weight = cases.laid_out(cases.values([classes], dtype).abs() + 0.5)
        rest = weight.double(), reduction, IGNORED
        wanted, wanted_total = forward(x.double(), targets, *rest)
        given = cases.laid_out(targets.to(cases.choice([torch.int64, torch.int32])))
        out, total, dy, dx = (cases.tensor(each, dtype) for each in [wanted.shape, [], wanted.shape, shape])
        npu.run(name, x, given, weight, reduction, IGNORED, out, total)
        check(out, wanted)
        if reduction != 0:
            check(total, wanted_total)
        npu.run(f"{name}Backward", dy, x, given, weight, reduction, IGNORED, total, dx)
        assert_close(dx, backward(dy.double(), x.double().contiguous(), targets, *rest, total.double()))


@pytest.mark.parametrize("reduction", [0, 1, 2])
def test_multilabel_margin(npu, cases, reduction):
    for shape in [[5], [1, 1], [30, 17], [4, 130]]:
        x = cases.tensor(shape, cases.choice(FLOATS))
        targets = torch.randint(-1, shape[-1], shape, generator=cases.generator)
        wanted = torch.ops.aten.multilabel_margin_loss_forward(x.double(), targets, reduction)
        outputs = [cases.tensor(each.shape, x.dtype) for each in wanted]
        npu.MultilabelMarginLoss(x, cases.laid_out(targets), reduction, *outputs)
        for got, expected in zip(outputs, wanted, strict=True):
            check(got, expected)


def test_an_ignored_target_hides_its_score(npu):
    x, out, total = torch.tensor([[math.nan] * 3, [1, 2, 3]]), torch.zeros([]), torch.zeros([])
    npu.NLLLoss(x, torch.tensor([-100, 1]), None, 1, -100, out, total)
    assert (out, total) == (-2, 1)


@pytest.mark.parametrize("target", [-1, 3])
def test_a_target_out_of_range_is_a_fault(npu, target):
    x, targets, number = torch.zeros(2, 3), torch.tensor([0, target]), torch.ones([])
    with refused(f"target {target} is out of range", FAULT):
        npu.NLLLoss(x, targets, None, 1, -100, number, number.clone())
    with refused(f"target {target} is out of range", FAULT):
        npu.NLLLossBackward(number, x, targets, None, 1, -100, number, x)
    with refused("target 3 is out of range", FAULT):
        npu.MultilabelMarginLoss(x, torch.full([2, 3], 3), 1, number, x.clone())


def test_refusals(npu):
    x, targets, number = torch.zeros(2, 3), torch.tensor([0, 1]), torch.ones([])
    with refused("reduction is 3"):
        npu.NLLLoss(x, targets, None, 3, -100, number, number.clone())
    with refused("weight has the shape"):
        npu.NLLLoss(x, targets, torch.ones(2), 1, -100, number, number.clone())


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_cross_entropy(npu, cases, reduction, smoothing):
    x, targets = cases.tensor([40, 7], torch.float32), torch.randint(7, [40], generator=cases.generator)
    for weight in [None, cases.values([7], torch.float32).abs()]:
        leaf, wide_weight = x.double().requires_grad_(), None if weight is None else weight.double()
        wanted = functional.cross_entropy(
            leaf, targets, wide_weight, None, IGNORED, None, reduction, smoothing
        ).reshape(-1)
        loss, dy, logarithms, dx = (cases.tensor(shape, x.dtype) for shape in [wanted.shape] * 2 + [x.shape] * 2)
        npu.CrossEntropyLoss(
            x, targets, weight, reduction, IGNORED, smoothing, 0.0, False, loss, logarithms, None, None
        )
        npu.CrossEntropyLossGrad(dy, logarithms, targets, weight, None, None, reduction, IGNORED, smoothing, 0.0, dx)
        check(loss, wanted.detach())
        check(dx, torch.autograd.grad(wanted, leaf, dy.double())[0])


@pytest.mark.parametrize("keeps_softmax", [False, True])
def test_a_vocabulary_in_parts_matches_the_whole(npu, cases, keeps_softmax):
    x, weight, dy = (cases.values(shape, torch.float32) / 2 for shape in [[13, 6], [20, 6], [13]])
    targets, leaves = (
        torch.randint(20, [13], generator=cases.generator),
        [each.double().requires_grad_() for each in (x, weight)],
    )
    wanted = functional.cross_entropy(functional.linear(*leaves), targets, reduction="none")
    (maxima, sums, chosen), logits = torch.zeros(3, 2, 13), torch.zeros(2, 13, 10)
    masks, own, halves = (
        torch.zeros(2, 2, dtype=torch.uint8),
        torch.zeros(2, 13, dtype=torch.int64),
        weight.view(2, 10, 6),
    )
    for i in range(2):
        outputs = maxima[i], sums[i], chosen[i], masks[i], own[i], logits[i]
        npu.FusedLinearOnlineMaxSum(x, halves[i], targets, 10 * i, 10 * i + 9, *outputs)
    assert masks[0].tolist() == [
        sum(bit << k for k, bit in enumerate(byte))
        for byte in functional.pad(targets >= 10, [0, 3], value=True).view(2, 8).tolist()
    ]
    top = maxima.amax(0)
    total, score = (sums * (maxima - top).exp()).sum(0), (chosen + maxima - top).gather(0, targets[None] // 10)[0]
    loss, softmax, dx, dweight = (
        torch.zeros(13),
        torch.zeros(13, 10) if keeps_softmax else None,
        torch.zeros(2, 13, 6),
        torch.zeros(2, 10, 6),
    )
    for i in range(2):
        npu.FusedCrossEntropyLossWithMaxSum(top, total, score, 0.0, None, None, logits[i], loss, softmax)
        npu.FusedLinearCrossEntropyLossGrad(
            dy, x, halves[i], masks[i], own[i], 0.0, top, total, softmax, dx[i], dweight[i]
        )
    check(loss, wanted.detach())
    for got, expected in zip(
        [dx.sum(0), dweight.view(20, 6)], torch.autograd.grad(wanted, leaves, dy.double()), strict=True
    ):
        check(got, expected)
