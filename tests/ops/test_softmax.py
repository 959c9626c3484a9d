import math

import pytest
import torch
from cases import FLOATS, assert_close, refused

# On a GPU: a part of a warp, a block, a cluster of blocks, and pieces; with and without alignment.
LONG_ROWS = [[37, 64], [3, 4096], [2, 50_257], [2, 151_936], [2, 270_000]]


def check(npu, x, axis, out):
    """An exponential magnifies the rounding of its argument."""
    source, ulps = x.clone(), 32 if out.dtype.itemsize >= 4 else 1
    npu.Softmax(x, axis, out)
    assert_close(out, source.double().softmax(axis), ulps)
    npu.LogSoftmax(x.copy_(source), axis, out)
    assert_close(out, source.double().log_softmax(axis), ulps, scale=1)


def test_any_axis(npu, cases):
    for _ in range(150):
        x = cases.tensor(cases.shape(), cases.choice([*FLOATS, torch.float64]), special=cases.random() < 0.2)
        rank = max(x.dim(), 1)
        dtype = torch.float32 if cases.random() < 0.1 else x.dtype
        out = x if cases.random() < 0.2 else cases.tensor(x.shape, dtype)
        check(npu, x, cases.randint(-rank, rank - 1), out)


@pytest.mark.parametrize("dtype", [*FLOATS, torch.float64])
def test_masked_and_far_off_rows(npu, cases, dtype):
    x = (
        (cases.values([150, 150], torch.float64) + 1000)
        .masked_fill(torch.ones(150, 150).triu() > 0, -math.inf)
        .to(dtype)
    )
    for axis in [0, 1]:
        check(npu, x, axis, torch.empty_like(x))


@pytest.mark.parametrize("dtype", FLOATS)
def test_rows_too_long_to_stage(npu, cases, dtype):
    x = cases.values([2, 170_001], dtype)
    check(npu, x, 1, torch.empty_like(x))


@pytest.mark.parametrize(
    ("dtype", "shape"), [(torch.float32, [7, 1003]), (torch.bfloat16, [5, 1001]), (torch.float16, [3, 5, 601])]
)
def test_outputs_that_stream(npu, cases, dtype, shape):
    x = cases.values(shape, dtype)
    copies = (16 << 20) // x.nbytes + 1
    out = torch.empty(copies, *shape, dtype=dtype)
    npu.Softmax(x.expand(out.shape), 2, out)
    assert_close(out[0], x.double().softmax(1), ulps=16 if dtype == torch.float32 else 1)
    assert torch.equal(out, out[0].expand(out.shape))


@pytest.mark.parametrize("dtype", [*FLOATS, torch.float64])
def test_long_lines(npu, cases, dtype):
    """The first line of each is masked but for its end."""
    for shape, axis in [(shape, 1) for shape in LONG_ROWS] + [([200, 64], 0), ([5000, 16], 0), ([9000, 3], 0)]:
        x = cases.values(shape, dtype)
        x.movedim(axis, 1)[0, :-100] = -math.inf
        check(npu, x, axis, cases.choice([x, torch.empty_like(x)]))


def test_cross_entropy(npu, cases):
    for shape in [cases.shape(2, 2) for _ in range(50)] + LONG_ROWS:
        dtype = cases.choice(FLOATS)
        x, labels = cases.tensor(shape, dtype), cases.laid_out(cases.values(shape, torch.float32).softmax(1).to(dtype))
        loss, gradient = cases.tensor(shape[:1], dtype), cases.tensor(shape, dtype)
        npu.SoftmaxCrossEntropyWithLogits(x, labels, loss, gradient)
        ulps = 8 if dtype == torch.float32 else 1
        assert_close(loss, -(labels * x.double().log_softmax(1)).sum(1), ulps, scale=1)
        assert_close(gradient, x.double().softmax(1) - labels, ulps, scale=1 if dtype == torch.float32 else 1e-3)


def test_refusals(npu):
    x = torch.zeros(4, 8)
    with refused("self is INT32"):
        npu.Softmax(x.int(), 1, x)
    with refused("dim is -3"):
        npu.LogSoftmax(x, -3, x)
    with refused("out has the shape"):
        npu.Softmax(x, 1, x.t())
    with refused("labels is FLOAT16"):
        npu.SoftmaxCrossEntropyWithLogits(x, x.half(), torch.zeros(4), x)
    with refused("loss has the shape"):
        npu.SoftmaxCrossEntropyWithLogits(x, x, torch.zeros(8), x)
