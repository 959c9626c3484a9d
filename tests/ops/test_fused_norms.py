import pytest
import torch
from cases import assert_close
from torch.nn import functional

EPSILON, ALPHA = 1e-3, 0.3
SHAPE = [3, 6, 37]


def check_all(outputs, wanted):
    for got, expected in zip(outputs, wanted, strict=True):
        assert_close(got, expected.detach(), ulps=32, scale=4)


def floats(cases, shape, count):
    return [cases.tensor(shape, torch.float32) for _ in range(count)]


def leaves_of(*tensors):
    return [each.double().requires_grad_() for each in tensors]


def test_add_layer_norm(npu, cases):
    (x1, x2, y, total, dy, dsum, dx), (gamma, beta, bias, dgamma, dbeta) = (
        floats(cases, SHAPE, 7),
        floats(cases, [37], 5),
    )
    mean, rstd = floats(cases, [3, 6, 1], 2)
    leaves = leaves_of(x1.double() + x2 + bias, gamma, beta)
    wanted = functional.layer_norm(leaves[0], [37], *leaves[1:], EPSILON)
    npu.AddLayerNorm(x1, x2, gamma, beta, bias, EPSILON, True, y, mean, rstd, total)
    check_all([y, total], [wanted, leaves[0]])
    npu.AddLayerNormGrad(dy, x1 + bias, x2, rstd, mean, gamma, dsum, dx, dgamma, dbeta)
    check_all([dx, dgamma, dbeta], torch.autograd.grad([wanted, leaves[0]], leaves, [dy.double(), dsum.double()]))


def test_deep_norm(npu, cases):
    (x, gx, y, dy, dx, dgx), (gamma, beta, dgamma, dbeta) = floats(cases, SHAPE, 6), floats(cases, [37], 4)
    statistics, leaves = floats(cases, [3, 6, 1], 2), leaves_of(x, gx, gamma, beta)
    wanted = functional.layer_norm(ALPHA * leaves[0] + leaves[1], [37], *leaves[2:], EPSILON)
    npu.DeepNorm(x, gx, beta, gamma, ALPHA, EPSILON, *statistics, y)
    npu.DeepNormGrad(dy, x, gx, gamma, *statistics, ALPHA, dx, dgx, dbeta, dgamma)
    check_all([y, dx, dgx, dgamma, dbeta], [wanted, *torch.autograd.grad(wanted, leaves, dy.double())])


def test_rms_norms(npu, cases):
    x, other, y, total = (cases.tensor(SHAPE, torch.bfloat16) for _ in range(4))
    gamma, rstd, wide = cases.tensor([37], x.dtype), torch.zeros(3, 6, 1), cases.tensor(SHAPE, torch.float32)
    npu.GemmaRmsNorm(x, gamma, EPSILON, y, rstd)
    assert_close(y, functional.rms_norm(x.double(), [37], gamma.double() + 1, EPSILON), ulps=1)
    npu.AddRmsNormCast(x, other, gamma, EPSILON, wide, y, rstd, total)
    assert_close(y, functional.rms_norm((x + other).double(), [37], gamma.double(), EPSILON), ulps=1)
    assert torch.equal(wide, y.float())


@pytest.mark.parametrize("scale", [1.0, 1.7])
def test_group_norm_and_swish(npu, cases, scale):
    (x, y, dy, dx), (gamma, beta, dgamma, dbeta) = floats(cases, SHAPE, 4), floats(cases, [6], 4)
    statistics, leaves = floats(cases, [3, 2], 2), leaves_of(x, gamma, beta)
    plain = torch.group_norm(leaves[0], 2, *leaves[1:], EPSILON)
    wanted = plain * (plain * scale).sigmoid()
    if scale == 1:
        npu.GroupNormSilu(x, gamma, beta, 2, EPSILON, y, *statistics)
    else:
        npu.GroupNormSwish(x, gamma, beta, 2, "NCHW", EPSILON, True, scale, y, *statistics)
    npu.GroupNormSwishGrad(dy, *statistics, x, gamma, beta, 2, "NCHW", scale, True, True, dx, dgamma, dbeta)
    check_all([y, dx, dgamma, dbeta], [wanted, *torch.autograd.grad(wanted, leaves, dy.double())])
