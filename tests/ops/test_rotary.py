import pytest
import torch
from cases import FLOATS, assert_close, refused


def rotated(x, cos, sin, mode):
    x, cos, sin = x.double(), cos.double(), sin.double()
    if mode == 3:
        x = torch.cat([x[..., ::2], x[..., 1::2]], -1)
    if mode == 1:
        turned = torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)
    else:
        parts = x.tensor_split(4 if mode == 2 else 2, -1)
        turned = torch.cat([each for a, b in zip(parts[::2], parts[1::2], strict=True) for each in (-b, a)], -1)
    return x * cos + turned * sin


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("mode", range(4))
def test_rotary(npu, cases, dtype, mode):
    for _ in range(25):
        width = cases.choice([0, 1, 3, 8, 9, 16, 20, 32, 64, 77]) * (4 if mode == 2 else 2)
        leading = [min(length, 40) for length in cases.shape(2, 3)]
        x = cases.tensor([*leading, width], dtype, special=True)
        angles = [*cases.broadcastable_to(leading), width]
        cos, sin = (cases.tensor(angles, dtype) for _ in range(2))
        wanted = rotated(x, cos, sin, mode)
        out = cases.choice([x, cases.tensor(x.shape, dtype)])
        npu.RotaryPositionEmbedding(x, cos, sin, mode, out)
        assert_close(out, wanted, 1, 16 if dtype == torch.float32 else 0.01)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("mode", range(4))
def test_heads_within_a_projection(npu, cases, dtype, mode):
    x = cases.values([2, 19, 7, 96], dtype)[:, :, :5, :64]
    cos, sin = (cases.values([19, 1, 64], dtype) for _ in range(2))
    wanted = rotated(x, cos, sin, mode)
    for out in [torch.empty(x.shape, dtype=dtype), x]:
        npu.RotaryPositionEmbedding(x, cos, sin, mode, out)
        assert_close(out, wanted, 1, 16 if dtype == torch.float32 else 0.01)


@pytest.mark.parametrize(("dtype", "mode"), [(torch.float32, 0), (torch.float16, 1), (torch.bfloat16, 3)])
def test_an_output_too_large_for_the_cache(npu, cases, dtype, mode):
    head, cos, sin = (cases.values([1, 1024, 128], dtype) for _ in range(3))
    out = torch.empty(128 // dtype.itemsize, 1024, 128, dtype=dtype)
    npu.RotaryPositionEmbedding(head.expand(out.shape), cos, sin, mode, out)
    assert_close(out[:1], rotated(head, cos, sin, mode), 1, 16 if dtype == torch.float32 else 0.01)
    assert torch.equal(out[1:], out[:-1])


def test_rotary_refuses(npu):
    x = torch.zeros(2, 3, 6)
    for words, arguments in {
        "mode is 4": (x, x, x, 4),
        "multiple of 4": (x, x, x, 2),
        "x is DOUBLE": (x.double(), x, x, 0),
        "cos is FLOAT16": (x, x.half(), x, 0),
        "cos .* does not broadcast": (x, x[:, :2], x[:, :2], 0),
        "as long as x's": (x, x[..., :1], x[..., :1], 0),
        "sin has the shape": (x, x, x[:1], 0),
    }.items():
        with refused(words):
            npu.RotaryPositionEmbedding(*arguments, x.clone())
