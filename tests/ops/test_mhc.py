"""Manifold-constrained hyper-connections."""

import pytest
import torch
from cases import FLOATS, assert_close, refused

F32 = torch.float32


def sizes(cases):
    leading = cases.choice([[1], [0], [2, 3], [37]])
    return cases.choice(FLOATS), leading, cases.choice([1, 4, 4, 6]), cases.choice([1, 7, 64, 600])


def leaves_of(*tensors):
    return [None if each is None else each.double().requires_grad_() for each in tensors]


def assert_all_near(outputs, wanted):
    """To within float's rounding of the largest."""
    for got, each in zip(outputs, wanted, strict=True):
        scale = float(each.detach().abs().max()) + 1 if each.numel() else 1
        assert_close(got, each.detach(), 1, scale * (200 if got.dtype == F32 else 0.02))


def before_a_layer(x, phi, alpha, bias, gamma):
    n, flat = x.shape[-2], x.flatten(-2)
    inv_rms = (flat.square().mean(-1) + 1e-3).rsqrt()
    mixed = (flat if gamma is None else flat * gamma.flatten()) @ phi.T
    logits = mixed * inv_rms[..., None] * alpha.repeat_interleave(torch.tensor([n, n, n * n])[: len(alpha)]) + bias
    pre, among = logits[..., :n].sigmoid() + 1e-2, logits[..., 2 * n :]
    among = among.unflatten(-1, (n, n)) if len(alpha) == 3 else torch.zeros(*pre.shape, n)
    return (pre[..., None] * x).sum(-2), 2 * logits[..., n : 2 * n].sigmoid(), among, inv_rms, mixed, pre


def weights(cases, n, width, groups=3):
    count = n * (2 + n) if groups == 3 else 2 * n
    phi = cases.laid_out(cases.values([count, n * width], F32) / (n * width) ** 0.5)
    return phi, cases.tensor([groups], F32), cases.tensor([count], F32)


def balanced(x, epsilon, rounds):
    x = x.softmax(-1) + epsilon
    for axis in ([-2, -1] * rounds)[:-1]:
        x = x / (x.sum(axis, keepdim=True) + epsilon)
    return x


def test_before_a_layer_with_its_gradients(npu, cases):
    for _ in range(14):
        dtype, leading, n, width = sizes(cases)
        x, gamma = cases.tensor([*leading, n, width], dtype), cases.choice([None, cases.tensor([n, width], F32)])
        phi, alpha, bias = weights(cases, n, width, cases.choice([2, 3, 3, 3]))
        leaves = leaves_of(x, phi, alpha, bias, gamma)
        wanted = before_a_layer(*leaves)
        outputs = [cases.tensor(each.shape, F32 if i else dtype) for i, each in enumerate(wanted)]
        arguments = (x, phi, alpha, bias, gamma, 1e-3, 1e-2)
        npu.MhcPre(*arguments, *outputs) if cases.random() < 0.5 else npu.MhcPreV2(*arguments, 1, *outputs)
        assert_all_near(outputs, wanted)
        if len(alpha) == 2:
            continue
        given = [cases.tensor(each.shape, each.dtype) for each in outputs[:3]]
        added = cases.choice([None, cases.tensor(x.shape, dtype)])
        torch.autograd.backward(wanted[:3], [each.double() for each in given])
        wanted = [torch.zeros(n, width) if leaf is None else leaf.grad for leaf in leaves]
        wanted[0] += 0 if added is None else added
        gradients = [cases.tensor(each.shape, F32 if i else dtype) for i, each in enumerate(wanted)]
        npu.MhcPreBackward(x, phi, alpha, *given, *outputs[3:], outputs[1], gamma, added, 1e-2, *gradients)
        assert_all_near(gradients, wanted)


def test_after_a_layer_with_its_gradients(npu, cases):
    for _ in range(14):
        dtype, leading, n, width = sizes(cases)
        x, out, given = (cases.tensor([*leading, n, width], dtype) for _ in range(3))
        among = cases.tensor([*leading, n, n], F32) if cases.random() < 0.7 else None
        result, post = cases.tensor([*leading, width], dtype), cases.tensor([*leading, n], F32)
        leaves = leaves_of(x, among, result, post)
        wanted = (leaves[0] if among is None else leaves[1].mT @ leaves[0]) + leaves[3][..., None] * leaves[2][
            ..., None, :
        ]
        wanted.backward(given.double())
        gradients = [cases.tensor(each.shape, each.dtype) for each in (x, torch.zeros(*leading, n, n), result, post)]
        npu.MhcPostBackward(given, x, among, result, post, *gradients)
        assert_all_near(gradients, [torch.zeros(*leading, n, n) if leaf is None else leaf.grad for leaf in leaves])
        out = cases.choice([x, out])
        npu.MhcPost(x, among, result, post, out)
        assert_all_near([out], [wanted])


@pytest.mark.parametrize("n", [1, 4, 6, 8])
def test_sinkhorn_with_its_gradient(npu, cases, n):
    for leading, rounds in [([1], 1), ([3, 7], 20), ([300], 3)]:
        x, out, given, gradient = (cases.tensor([*leading, n, n], F32) for _ in range(4))
        [leaf] = leaves_of(x)
        wanted = balanced(leaf, 1e-3, rounds)
        wanted.backward(given.double())
        history, sums = (torch.empty(2 * rounds * x[..., 0, 0].numel() * 8 * each) for each in (n, 1))
        for records in [(None, None), (history, sums)]:
            npu.MhcSinkhorn(x, 1e-3, rounds, out.zero_(), *records)
            assert_all_near([out], [wanted])
        npu.MhcSinkhornBackward(given, history, sums, gradient)
        assert_all_near([gradient], [leaf.grad])


def test_both_sides_as_vllm_calls_them(npu, cases):
    x, parameters = cases.tensor([2, 3, 4, 50], torch.bfloat16), weights(cases, 4, 50)
    wanted = list(before_a_layer(*leaves_of(x, *parameters, None))[:3])
    wanted[2] = balanced(wanted[2], 1e-2, 5)
    y, post, among = outputs = [cases.tensor(each.shape, F32 if i else x.dtype) for i, each in enumerate(wanted)]
    npu.HcPre(x, *parameters, 4, 5, 1e-2, 1e-3, *outputs)
    assert_all_near(outputs, wanted)
    out, post, among = torch.empty_like(x), post.half(), among.half()
    npu.HcPost(y, x, post, among, out)
    assert_all_near([out], [among.double().mT @ x.double() + post.double()[..., None] * y[..., None, :]])


def test_refusals(npu):
    x, squares = torch.zeros(2, 4, 8).half(), torch.zeros(2, 4, 4)
    with refused("hPost has the shape"):
        npu.MhcPost(x, squares, x[:, 0], torch.zeros(2, 3), x.clone())
    with refused("phi has the shape"):
        outputs = (x[:, 0].clone(), torch.zeros(2, 4), squares, None, None, None)
        npu.MhcPre(x, torch.zeros(24, 8), torch.zeros(3), torch.zeros(24), None, 1e-6, 1e-6, *outputs)
    with refused("numIters is 0"):
        npu.MhcSinkhorn(squares, 1e-6, 0, squares.clone(), None, None)
    with refused("squares of 1 to 8 rows"):
        npu.MhcSinkhorn(torch.zeros(1, 9, 9), 1e-6, 1, torch.zeros(1, 9, 9), None, None)
    with refused("normOut has the shape"):
        npu.MhcSinkhorn(squares, 1e-6, 2, squares.clone(), torch.zeros(5), None)
