"""Tokens to their experts' rows and back, by a mask of tokens and experts."""

import pytest
import torch
from cases import FAULT, FLOATS, assert_close, refused
from test_moe_rows import sizes


def deal(cases, pads):
    """The mask, each row's token and expert, and the index that the operators pass on."""
    tokens, k, experts, _ = sizes(cases)
    tokens, experts = max(tokens, 1), min(experts, 20)
    mask = cases.values([tokens, experts], torch.float32).argsort(1) < k
    if pads:
        ranked = mask.t().int().sort(descending=True, stable=True).indices[:, : cases.randint(1, min(tokens, 9))]
        token, expert = ranked.flatten(), torch.arange(experts).repeat_interleave(ranked.shape[1])
    else:
        expert, token = mask.t().nonzero().t()
    index = token if pads else token.argsort(stable=True)
    return cases.laid_out(mask.to(cases.choice([torch.bool, torch.int8]))), token, expert, cases.laid_out(index.int())


def assert_near(got, wanted, terms):
    assert_close(got, wanted, scale=terms if got.dtype == torch.float32 else 1e-2)


@pytest.mark.parametrize("pads", [False, True])
def test_permute_and_its_gradient(npu, cases, pads):
    for _ in range(12):
        mask, token, expert, index = deal(cases, pads)
        dtype, width = cases.choice(FLOATS), min(cases.length(), 130)
        x, probs = cases.tensor([len(mask), width], dtype), cases.choice([None, cases.tensor(mask.shape, dtype)])
        rows, row_probs = cases.tensor([len(token), width], dtype), cases.tensor(token.shape, dtype)
        got = cases.tensor(index.shape, torch.int32)
        npu.MoeTokenPermuteWithRoutingMap(x, mask, probs, len(token), pads, rows, row_probs, got)
        assert_close(rows, x[token], ulps=0)
        assert_close(got, index)

        of_rows, of_x = cases.tensor(rows.shape, dtype), cases.tensor(x.shape, dtype)
        of_row_probs, of_probs = None if probs is None else row_probs, cases.tensor(mask.shape, dtype)
        options = mask.shape[1], len(mask), pads
        npu.MoeTokenPermuteWithRoutingMapGrad(of_rows, of_row_probs, index, mask, *options, of_x, of_probs)
        assert_near(of_x, torch.zeros_like(x).double().index_add(0, token, of_rows.double()), 20)
        if probs is not None:
            assert_close(row_probs, probs[token, expert], ulps=0)
            assert_close(of_probs, torch.zeros_like(probs).index_put((token, expert), row_probs), ulps=0)


@pytest.mark.parametrize("pads", [False, True])
def test_unpermute_and_its_gradient(npu, cases, pads):
    for _ in range(12):
        mask, token, expert, index = deal(cases, pads)
        dtype, shape = cases.choice(FLOATS), [len(mask), min(cases.length(), 130)]
        rows = cases.tensor([len(token), shape[1]], dtype)
        probs = cases.choice([None, cases.tensor(mask.shape, dtype), cases.tensor(mask.shape, torch.float32)])
        leaves = [each.double().requires_grad_() for each in (rows, torch.ones(mask.shape) if probs is None else probs)]
        wanted = torch.zeros(shape).double().index_add(0, token, leaves[0] * leaves[1][token, expert, None])
        out, order, owners = cases.tensor(shape, dtype), *(cases.tensor(token.shape, torch.int32) for _ in range(2))
        weights = None if probs is None else cases.tensor(token.shape, probs.dtype)
        npu.MoeTokenUnpermuteWithRoutingMap(rows, index, mask, probs, pads, shape, out, order, owners, weights)
        assert_near(out, wanted.detach(), 20)
        assert_close(order, token.argsort(stable=True))
        assert_close(owners, token.sort().values)

        gradient, of_rows = cases.tensor(shape, dtype), cases.tensor(rows.shape, dtype)
        of_probs = None if probs is None else cases.tensor(probs.shape, probs.dtype)
        inputs = gradient, order, owners, mask, rows, probs
        npu.MoeTokenUnpermuteWithRoutingMapGrad(*inputs, pads, shape, of_rows, of_probs)
        wanted.backward(gradient.double())
        assert_close(of_rows, leaves[0].grad)
        if probs is not None:
            assert_close(weights, probs[token, expert] if pads else probs[mask.bool()], ulps=0)
            assert_near(of_probs, leaves[1].grad, shape[1])


def test_faults_and_refusals(npu):
    x, rows, mask = torch.zeros(2, 8), torch.zeros(4, 8), torch.ones(2, 4, dtype=torch.bool)
    index = torch.arange(4, dtype=torch.int32)
    lists = index.clone(), index.clone(), None
    for wrong in (mask, ~mask):
        with refused("the data give", FAULT):
            npu.MoeTokenPermuteWithRoutingMap(x, wrong, None, 4, False, rows, None, index.clone())
        with refused("the data give", FAULT):
            npu.MoeTokenUnpermuteWithRoutingMap(rows, index, wrong, mask.float(), False, None, x, *lists)
    with refused("index 2 is not one of the 2 from 0", FAULT):
        npu.MoeTokenUnpermuteWithRoutingMap(rows, index.clamp(max=2), None, None, True, None, x, *lists)
    with refused("numOutTokens is 9"):
        npu.MoeTokenPermuteWithRoutingMap(x, mask, None, 9, False, rows, None, index)
    with refused("restoreShapeOptional is"):
        npu.MoeTokenUnpermuteWithRoutingMap(rows, index, None, None, False, [3, 8], x, *lists)
    with refused("no multiple of 3"):
        npu.MoeTokenPermuteWithRoutingMapGrad(rows, None, index, None, 4, 3, False, torch.zeros(3, 8), None)
