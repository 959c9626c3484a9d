"""Operator types for detectors, against the formulas of their papers and of MMDetection."""

import math

import pytest
import torch
from aclop import check


def boxes(cases, count):
    """Rows of two corners, at least 2 apart."""
    corner, size = torch.rand(2, count, 2, generator=cases.generator) * 20
    return torch.cat([corner, corner + size + 2], 1)


def sizes(b):
    return b[..., 2:4] - b[..., :2]


def centres(b):
    return (b[..., :2] + b[..., 2:4]) / 2


def shared(a, b):
    return (a[..., 2:].minimum(b[..., 2:]) - a[..., :2].maximum(b[..., :2])).clamp(min=0).prod(-1)


def measure(name, a, b):
    union = sizes(a).prod(-1) + sizes(b).prod(-1) - shared(a, b)
    iou, hull = shared(a, b) / union, a[..., 2:].maximum(b[..., 2:]) - a[..., :2].minimum(b[..., :2])
    diou = iou - (centres(a) - centres(b)).square().sum(-1) / hull.square().sum(-1)
    v = (2 / math.pi * (torch.atan2(*sizes(a).unbind(-1)) - torch.atan2(*sizes(b).unbind(-1)))).square()
    giou = iou - (hull.prod(-1) - union) / hull.prod(-1)
    return {"GIoU": giou, "DIoU": diou, "CIoU": diou - (v / (1 - iou + v)).detach() * v}[name]


@pytest.mark.parametrize("name", ["GIoU", "DIoU", "CIoU"])
def test_overlaps(npu, cases, name):
    a, b = boxes(cases, 37), boxes(cases, 37)
    check(npu, name, [a.T, b[:5].T], measure(name, a, b[:5, None]), is_cross=True)

    given = [torch.cat([centres(each), sizes(each)], 1).T.requires_grad_() for each in (a, b)]
    wanted = measure(name, *(torch.cat([each[:2] - each[2:] / 2, each[:2] + each[2:] / 2]).T for each in given))
    grad = cases.values([37], torch.float32)
    check(npu, name, given, wanted[None].detach(), trans=True, is_cross=False)
    check(npu, f"{name}Grad", [grad, *given], torch.autograd.grad(wanted, given, grad), trans=True, is_cross=False)


def test_iou(npu, cases):
    a, b = boxes(cases, 9), boxes(cases, 4)[:, None]
    areas = [(sizes(each) + 0.5).prod(-1) for each in (a, b)]
    check(npu, "Iou", [a, b[:, 0]], shared(a, b) / (sum(areas) - shared(a, b)), eps=0.5)
    check(npu, "Iou", [a, b[:, 0]], shared(a, b) / areas[1], eps=0.5, mode="iof")


def test_coders(npu, cases):
    anchors, truths = boxes(cases, 11), boxes(cases, 11)
    shifts = centres(truths) - centres(anchors)

    scales = {"means": [0.0, 0.1, 0.2, 0.3], "stds": [0.5, 1.0, 2.0, 4.0]}
    deltas = torch.cat([shifts / (sizes(anchors) + 1), ((sizes(truths) + 1) / (sizes(anchors) + 1)).log()], 1)
    deltas = (deltas - torch.tensor(scales["means"])) / torch.tensor(scales["stds"])
    check(npu, "BoundingBoxEncode", [anchors, truths], deltas, **scales)
    clipped = truths.minimum(torch.tensor([24, 29, 24, 29]))
    check(npu, "BoundingBoxDecode", [anchors, deltas], clipped, 1e-4, max_shape=[30, 25], **scales)

    ratios = (sizes(truths) / sizes(anchors)).log()
    wanted = torch.cat([(shifts / 16 + 0.5).clamp(1e-6, 1 - 1e-6), ratios], 1)
    check(npu, "YoloBoxesEncode", [anchors, truths, torch.full([11], 16, dtype=torch.int32)], wanted)

    angles, weight = torch.rand(2, 11, 1, generator=cases.generator) * 120 - 60, [1.0, 2.0, 3.0, 4.0, 5.0]
    deltas = torch.cat([shifts / sizes(anchors), ratios, angles.deg2rad().tan().diff(dim=0)[0]], 1) * torch.tensor(
        weight
    )
    anchors, truths = (torch.cat(pair, 1).T[None] for pair in zip((anchors, truths), angles, strict=True))
    check(npu, "RotatedBoxEncode", [anchors, truths], deltas.T[None], 1e-4, weight=weight)
    check(npu, "RotatedBoxDecode", [anchors, deltas.T[None]], truths, 1e-4, weight=weight)


def test_response_flags(npu, cases):
    truths, wanted = boxes(cases, 6), torch.zeros(5, 10, 3, dtype=torch.uint8)
    wanted[(centres(truths)[:, 1] // 8).long(), (centres(truths)[:, 0] // 4).long()] = 1
    check(
        npu, "AnchorResponseFlags", [truths], wanted.flatten(), featmap_size=[5, 10], strides=[4, 8], num_base_anchors=3
    )


@pytest.mark.parametrize("assigns_all", [False, True])
def test_grid_assignment(npu, cases, assigns_all):
    overlaps = (torch.rand(5, 40, generator=cases.generator) * 8).round() / 8
    flags, before = cases.values([40], torch.bool), torch.full([40], -1.0)
    (most, box), (best, anchor) = overlaps.max(0), overlaps.max(1)
    wanted = torch.where((most > 0.8) & flags, box + 1, before)
    for index in range(4):
        chosen = overlaps[index] == best[index] if assigns_all else torch.arange(40) == anchor[index]
        wanted[chosen & flags] = index + 1
    inputs = [before, overlaps, flags.byte(), most, box.int(), best, anchor.int(), 4]
    check(npu, "GridAssignPositive", inputs, wanted, pos_iou_thr=0.8, min_pos_iou=0.0, gt_max_assign_all=assigns_all)
