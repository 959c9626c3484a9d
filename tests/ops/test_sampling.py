"""Grids, boxes and what reads images through them."""

import itertools
import math

import pytest
import torch
from cases import FAULT, FLOATS, assert_close, refused
from test_image_gradients import assert_near, check, differentiate
from torch.nn import functional


@pytest.mark.parametrize("border", range(3))
@pytest.mark.parametrize(("dimensions", "mode"), [(2, 0), (2, 1), (2, 2), (3, 0), (3, 1)])
def test_grid_sample(npu, cases, dimensions, mode, border):
    function = getattr(torch, f"grid_sampler_{dimensions}d")
    for dtype, aligns in itertools.product(FLOATS, [False, True]):
        images, channels = cases.randint(1, 5), cases.choice([1, 3, 5, 19])
        lengths, places = (
            [cases.randint(1, 20 if dimensions == 2 else 6) for _ in range(dimensions)] for _ in range(2)
        )
        x, grid = cases.tensor([images, channels, *lengths], dtype), cases.tensor([images, *places, dimensions], dtype)
        leaves = [each.double().contiguous().requires_grad_() for each in (x, grid)]
        wanted = function(*leaves, mode, border, aligns)
        check(npu, cases, f"GridSampler{dimensions}D", [x, grid, mode, border, aligns], wanted, 1e-5)
        # Where a coordinate falls on a pixel, as short floats' often do, the grid's gradient has two values.
        dy, mask = cases.tensor(wanted.shape, dtype), [cases.random() < 0.8, cases.random() < 0.8]
        got = [cases.tensor(each.shape, dtype) if asks else None for each, asks in zip(leaves, mask, strict=True)]
        npu.run(f"GridSampler{dimensions}DBackward", dy, x, grid, mode, border, aligns, mask, *got)
        gradients = torch.autograd.grad(wanted, leaves, dy.double())
        if mask[0]:
            assert_near(got[0], gradients[0], 1e-5)
        if mask[1]:
            pixels = grid.double() * (torch.tensor(lengths[::-1]) - int(aligns))
            is_smooth = (pixels - pixels.round()).abs() > 1e-4
            assert_near(got[1] * is_smooth, gradients[1] * is_smooth, 1e-5)


def test_wild_coordinates_read_nothing(npu):
    grid, out = torch.tensor([1e30, 0, -1e30, 0, 0, 3e9]).view(1, 1, 3, 2), torch.ones(1, 1, 1, 3)
    for mode in range(3):
        npu.GridSampler2D(torch.ones(1, 1, 4, 4), grid, mode, 0, False, out)
        assert not out.any()
    npu.GridSampler2D(torch.ones(1, 1, 4, 4), torch.full_like(grid, math.nan), 1, 0, False, out)
    assert not out.any()


@pytest.mark.parametrize("dtype", FLOATS)
def test_affine_grid(npu, cases, dtype):
    for axes, aligns in itertools.product([2, 3], [False, True]):
        size = [cases.randint(1, 3), 2, *(cases.randint(1 + aligns, 30) for _ in range(axes))]
        theta = cases.tensor([size[0], axes, axes + 1], dtype)
        check(npu, cases, "AffineGrid", [theta, size, aligns], functional.affine_grid(theta.double(), size, aligns))


def test_channel_shuffle(npu, cases):
    for dtype in [*FLOATS, torch.int8, torch.int64]:
        groups = cases.randint(1, 4)
        x = cases.tensor([2, groups * cases.randint(1, 5), *cases.shape(1, 2, empty=False)], dtype)
        out = cases.tensor(x.shape, dtype)
        npu.ChannelShuffle(x, groups, out)
        assert torch.equal(out, functional.channel_shuffle(x.contiguous(), groups))


def roi_align(x, boxes, bins, scale, samples, aligned, fold=torch.mean):
    results = []
    for index, *corners in boxes.tolist():
        places = []
        for low, high, count, length in zip(corners[:2], corners[2:], bins[::-1], x.shape[:1:-1], strict=True):
            side = max((high - low) * scale, 0 if aligned else 1)
            total = count * (samples or math.ceil(side / count))
            at = low * scale - aligned / 2 + (torch.arange(total).double() + 0.5) * side / total
            places.append((2 * at / (length - 1) - 1, (at >= -1) & (at <= length)))
        (across, is_across), (down, is_down) = places
        grid = torch.stack(torch.meshgrid(across, down, indexing="xy"), -1)
        values = functional.grid_sample(x[None, int(index)], grid[None], "bilinear", "border", True)[0]
        values = (values * is_down[:, None] * is_across).unflatten(2, [bins[1], -1]).unflatten(1, [bins[0], -1])
        results.append(fold(values, (2, 4)))
    return torch.stack(results)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("aligned", [False, True])
def test_roi_align(npu, cases, dtype, aligned):
    x, bins, samples = cases.tensor([2, cases.choice([3, 20]), 11, 14], dtype), [3, 4], cases.choice([0, 2])
    starts = [[cases.randint(0, 1), cases.randint(-6, 20), cases.randint(-6, 20)] for _ in range(7)]
    boxes = torch.tensor(
        [[i, a + 0.25, b + 0.25, a + cases.randint(1, 20), b + cases.randint(1, 20)] for i, a, b in starts]
    ).to(dtype)
    wanted, dy, dx = differentiate(cases, x, lambda leaf: roi_align(leaf, boxes, bins, 0.5, samples, aligned))
    check(npu, cases, "RoiAlignV2", [x, cases.laid_out(boxes), *bins, 0.5, samples, aligned], wanted, 1e-5)
    check(npu, cases, "RoiAlignV2Backward", [dy, boxes, x.shape, *bins, 0.5, samples, aligned], dx, 1e-5)
    shorter = boxes - torch.tensor([0, 0, 0, 1, 1], dtype=dtype)
    for given, mode in [(boxes, 3)] if aligned else [(boxes, 0), (shorter, 1)]:
        check(npu, cases, "ROIAlign", [x, given, 0.5, *bins, samples, mode], wanted, 1e-5)
        check(npu, cases, "ROIAlignBackward", [dy, given, x.shape, *bins[::-1], 0.5, samples, mode], dx, 1e-5)
    for mode, fold in [("avg", torch.mean), ("max", torch.amax)]:
        wanted = roi_align(x.double(), boxes, bins, 0.5, samples, False, fold)
        check(npu, cases, "RoiAlign", [x, boxes[:, 1:], boxes[:, 0].int(), mode, *bins, samples, 0.5], wanted, 1e-5)


def survivors(boxes, scores, most_overlap, least_score=-math.inf):
    """Their indices, the best first."""
    low, high = boxes.split(2, -1)
    both = (torch.minimum(high, high[:, None]) - torch.maximum(low, low[:, None])).relu().prod(-1)
    areas = (high - low).prod(-1)
    overlaps, kept = (both / (areas + areas[:, None] - both) > most_overlap).tolist(), []
    for box in scores.argsort(descending=True, stable=True).tolist():
        if scores[box] >= least_score and not any(overlaps[box][other] for other in kept):
            kept.append(box)
    return kept


@pytest.mark.parametrize("has_centres", [0, 1])
def test_non_maximum_suppression(npu, cases, has_centres):
    centres, sizes = (cases.values([2, 90, 2], torch.int32) % most + 1.0 for most in (60, 30))
    scores = cases.tensor([2, 3, 90], torch.float16)
    low, high = centres - sizes / 2, centres + sizes / 2
    wanted = [
        [image, kind, box]
        for image, kind in itertools.product(range(2), range(3))
        for box in survivors(torch.cat([low, high], -1)[image], scores[image, kind], 0.25, 0.125)[:25]
    ]
    boxes, out = torch.cat([centres, sizes] if has_centres else [high, low], -1), cases.tensor([150, 3], torch.int32)
    npu.NonMaxSuppression(cases.laid_out(boxes), scores, [25], [0.25], [0.125], has_centres, out)
    assert_close(out, torch.tensor(wanted + [[-1] * 3] * (150 - len(wanted))))


def test_refusals(npu):
    x, out = torch.zeros(1, 2, 4, 4), torch.zeros(1, 2, 2, 2)
    for box, words in [([1.0, 0, 0, 2, 2], "in image 1"), ([0, 0, 0, math.inf, 2], "not finite")]:
        with refused(words, FAULT):
            npu.RoiAlignV2(x, torch.tensor([box]), 2, 2, 1.0, 0, False, out)
    with refused("interpolationMode"):
        npu.GridSampler2D(x, out, 3, 0, False, out.clone())
    with refused("grid has the shape"):
        npu.GridSampler2D(x, x, 0, 0, False, out)
    with refused("groups is 3"):
        npu.ChannelShuffle(x, 3, x.clone())
