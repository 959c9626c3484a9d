"""Operators that move features among the points of a cloud."""

import aclop
import pytest
import torch
from cases import FAULT, FLOATS, assert_close, refused


def interpolated(features, index, weight):
    """Of features [B, M, C]."""
    return (features[torch.arange(len(index))[:, None, None], index.long()] * weight[..., None]).sum(2)


@pytest.mark.parametrize("dtype", FLOATS)
def test_three_interpolate(npu, cases, dtype):
    for tail in ([], [1]):
        batch, known, points, channels = (cases.randint(1, 20) for _ in range(4))
        features, weight = cases.values([batch, known, channels], dtype), cases.tensor([batch, points, 3], dtype)
        index = cases.laid_out(cases.values([batch, points, 3], cases.choice([torch.int32, torch.int64])) % known)
        leaf = features.double().requires_grad_()
        wanted = interpolated(leaf, index, weight.double())
        aclop.check(npu, "ThreeInterpolate", [features, index, weight], wanted.to(dtype), 8 * torch.finfo(dtype).eps)
        grad, got = (cases.tensor([batch, channels, length, *tail], dtype) for length in (points, known))
        npu.run("ThreeInterpolateBackward", grad, index, weight, known, got)
        wanted.backward(grad.reshape(batch, channels, points).mT.double())
        assert_close(got, leaf.grad.mT.reshape(got.shape), scale=leaf.grad.abs().max().item())


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
def test_segment_sums(npu, cases, dtype):
    for row in ([], [3], [4, 5]):
        x, ids = cases.values([6, 7, *row], torch.int8).to(dtype), cases.values([6, 7], torch.int32) % 24 - 2
        wanted = torch.stack([x[ids == segment].sum(0) for segment in range(22)]).to(dtype)
        aclop.check(npu, "UnsortedSegmentSum", [x, ids, 22], wanted)
        aclop.check(npu, "UnsortedSegmentSum", [x, ids, 9], wanted[:9], check_ids=True)
    with refused("index", FAULT):
        aclop.check(npu, "UnsortedSegmentSum", [x, ids, 9], wanted[:9])
