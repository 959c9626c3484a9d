"""The single operators of object detection, which have no aclnn form."""

import itertools
import math

import aclop
import pytest
import torch
from test_sampling import survivors
from torch.nn import functional


def some_boxes(cases, *shape):
    low, size = (cases.values([*shape, 2], torch.int32) % most + 1.0 for most in (30, 20))
    return torch.cat([low, low + size], -1)


def test_suppression(npu, cases):
    boxes, scores = some_boxes(cases, 50), cases.values([50], torch.float32)
    rows, order = torch.cat([boxes, scores[:, None]], 1), scores.argsort(descending=True)
    mask = torch.isin(order, torch.tensor(survivors(boxes, scores, 0.25)))
    aclop.check(npu, "NMSWithMask", [rows], (rows[order], order.int(), mask.byte()), iou_threshold=0.25)
    for most in (5, 40):
        kept = survivors(boxes, scores, 0.25, 0.1)[:most]
        wanted = torch.tensor(kept + [0] * (40 - len(kept))).int(), torch.tensor(len(kept)).int()
        limits = torch.tensor(most).int(), torch.tensor(0.25), torch.tensor(0.1)
        aclop.check(npu, "NonMaxSuppressionV4", [boxes, scores, *limits], wanted)


@pytest.mark.parametrize(("sets", "most"), [(1, 7), (3, 100)])
def test_suppression_of_classes(npu, cases, sets, most):
    boxes, scores = some_boxes(cases, 2, 20, sets), cases.values([2, 20, 3], torch.float32)
    wanted = torch.zeros(2, most, 4), torch.zeros(2, most), torch.zeros(2, most), torch.zeros(2).int()
    for image in range(2):
        found = [
            (boxes[image, box, kind % sets], scores[image, box, kind], kind)
            for kind in range(3)
            for box in survivors(boxes[image, :, kind % sets], scores[image, :, kind], 0.25, 0.1)[:4]
        ]
        for place, fields in enumerate(sorted(found, key=lambda each: -each[1])[:most]):
            wanted[0][image, place], wanted[1][image, place], wanted[2][image, place] = fields
            wanted[3][image] += 1
    limits = {"score_threshold": 0.1, "iou_threshold": 0.25, "max_size_per_class": 4, "max_total_size": most}
    aclop.check(npu, "BatchMultiClassNonMaxSuppression", [boxes, scores], wanted, **limits)


def test_rotated_overlaps(npu, cases):
    """Against a count of the points that lie in both."""
    generator = cases.generator
    a, b = (
        torch.rand(1, 5, count, generator=generator) * torch.tensor([[1], [1], [1], [1], [360]]) for count in (4, 5)
    )
    for each in (a, b):
        each[:, 2:4] += 0.5
    side = torch.arange(-1.1, 2.1, 0.008)
    points = torch.complex(*torch.meshgrid(side, side, indexing="ij")).flatten()

    def covers(boxes):
        x, y, width, height, angle = boxes[0, :, :, None]
        turned = (points - torch.complex(x, y)) * torch.exp(-1j * angle.deg2rad())
        return ((turned.real.abs() < width / 2) & (turned.imag.abs() < height / 2)).float()

    both, first, second = (covers(a) @ covers(b).T)[None] * 0.008**2, a[:, 2:4].prod(1).T, b[:, 2:4].prod(1)
    aclop.check(npu, "RotatedOverlaps", [a, b], both, 0.01)
    aclop.check(npu, "RotatedIou", [a, b], both / (first + second - both), 0.01, mode="iou")
    corners = [torch.cat([c[:, :2] - c[:, 2:4] / 2, c[:, :2] + c[:, 2:4] / 2, c[:, 4:]], 1) for c in (a, b)]
    aclop.check(npu, "RotatedIou", corners, both / first, 0.01, mode="iof", trans=True)
    aclop.check(npu, "RotatedIou", [a[..., :1], a[..., :1]], torch.ones(1, 1, 1))


def test_position_sensitive_pooling(npu, cases):
    x, boxes = cases.values([2, 3 * 4, 16, 20], torch.float32).requires_grad_(), some_boxes(cases, 2, 5)
    wanted = torch.zeros(2, 5, 3, 2, 2)
    for image, box, i, j in itertools.product(range(2), range(5), range(2), range(2)):
        left, top, right, bottom = boxes[image, box].tolist()
        down, across = (
            slice(
                math.floor((low + k * (high + 1 - low) / 2) / 2), math.ceil((low + (k + 1) * (high + 1 - low) / 2) / 2)
            )
            for low, high, k in ((top, bottom, i), (left, right, j))
        )
        pixels = x[image, 2 * i + j :: 4, down, across]
        wanted[image, box, :, i, j] = pixels.sum((1, 2)) / max(pixels[0].numel(), 1)
    wanted, rois = wanted.flatten(0, 1), functional.pad(boxes, [1, 0]).mT
    options, dy = {"spatial_scale": 0.5, "group_size": 2, "output_dim": 3}, cases.values(wanted.shape, torch.float32)
    aclop.check(npu, "PSROIPoolingV2", [x, rois], wanted, **options)
    aclop.check(npu, "PSROIPoolingGradV2D", [dy, rois], torch.autograd.grad(wanted, x, dy), **options)


def test_deformable_patches(npu, cases):
    x, offsets = (cases.values(shape, torch.float32).requires_grad_() for shape in ([2, 9, 8, 6], [2, 5, 7, 36]))
    across, down, factors = offsets.view(2, 5, 7, 3, 2, 3, 2).permute(3, 0, 4, 1, 5, 2, 6)
    across = across + torch.arange(7)[:, None] - 1 + 2 * torch.arange(2)
    down = down + (2 * torch.arange(5)[:, None] - 1 + torch.arange(3))[..., None, None]
    grid = torch.stack([across / 3.5 - 1, down / 4 - 1], -1).reshape(4, 15, 14, 2)
    samples = functional.grid_sample(x.permute(0, 3, 1, 2).reshape(4, 3, 9, 8), grid, align_corners=True)
    wanted = (samples * factors.reshape(4, 1, 15, 14)).view(2, 6, 15, 14).permute(0, 2, 3, 1)
    options = {"ksize": [3, 2], "strides": [1, 2, 1, 1], "dilations": [1, 1, 2, 1], "pads": [1, 1, 1, 0]}
    options |= {"deformable_groups": 2, "data_format": "NHWC"}
    aclop.check(npu, "DeformableOffsets", [x, offsets], wanted, 1e-4, **options)
    dy = cases.values(wanted.shape, torch.float32)
    gradients = torch.autograd.grad(wanted, (x, offsets), dy)
    aclop.check(npu, "DeformableOffsetsGrad", [dy, x, offsets], gradients, 1e-4, **options)
