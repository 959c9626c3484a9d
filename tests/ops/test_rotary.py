import pytest
import torch
from cases import FAULT, FLOATS, assert_close, refused
from heads import rotated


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


def assert_turned(got, wanted):
    assert_close(got, wanted, 1, 16 if got.dtype == torch.float32 else 0.01)


def operands(cases, mode):
    dtype, leading = cases.choice(FLOATS), [min(length, 9) for length in cases.shape(2, 3)]
    width = cases.choice([1, 3, 8, 9, 32, 150]) * (4 if mode == 2 else 2)
    angles = [*cases.broadcastable_to(leading), width]
    return [cases.tensor(shape, dtype) for shape in ([*leading, width], angles, angles, [*leading, width])]


@pytest.mark.parametrize("mode", range(4))
def test_gradients(npu, cases, mode):
    for _ in range(12):
        x, cos, sin, dy = operands(cases, mode)
        leaves = [each.double().requires_grad_() for each in (x, cos, sin)]
        rotated(*leaves, mode).backward(dy.double())
        gradients = [cases.tensor(each.shape, x.dtype) for each in leaves]
        has_x = cases.random() < 0.8
        npu.RotaryPositionEmbeddingGrad(dy, cos, sin, x if has_x else None, mode, *gradients)
        for got, leaf in list(zip(gradients, leaves, strict=True))[: 3 if has_x else 1]:
            assert_close(got, leaf.grad, 1, 200 if x.dtype == torch.float32 else 0.1)


def test_a_matrix_in_place_of_the_mode(npu, cases):
    for _ in range(8):
        x, cos, sin, out = operands(cases, 0)
        matrix = cases.laid_out(torch.eye(x.shape[-1], dtype=x.dtype).roll(1, 0) * -1)
        npu.RotaryPositionEmbeddingV2(x, cos, sin, 0, matrix, out)
        assert_turned(out, x.double() * cos + x.double() @ matrix.double() * sin)
        npu.RotaryPositionEmbeddingV2(x, cos, sin, 1, None, out)
        assert_turned(out, rotated(x, cos, sin, 1))
        npu.InterleaveRope(x, cos, sin, out)
        assert_turned(out, rotated(x, cos, sin, 3))


@pytest.mark.parametrize("mode", range(4))
def test_some_columns_in_place(npu, cases, mode):
    for dtype, of_angles in [(torch.float16, torch.float16), (torch.bfloat16, torch.float32)]:
        x = cases.tensor([3, 1, 5, 50], dtype)
        cos, sin = (cases.tensor([3, 1, 1, 36], of_angles) for _ in range(2))
        wanted = x.double()
        wanted[..., 9:45] = rotated(x[..., 9:45], cos, sin, mode)
        npu.InplacePartialRotaryMul(x, cos, sin, mode, [9, 45])
        assert_turned(x, wanted)
    with refused("partialSlice is"):
        npu.InplacePartialRotaryMul(x, cos, sin, mode, [15, 51])


@pytest.mark.parametrize("dtype", FLOATS)
def test_queries_and_keys_of_one_projection(npu, cases, dtype):
    for mode, name in enumerate(["half", "interleave", "quarter"]):
        layout, turned = cases.choice([1, 4]), cases.choice([40, 24])
        leading = [2, 3] if layout == 1 else [5]
        both = cases.tensor([*leading, 7, 40], dtype)
        cos, sin = (cases.tensor([*leading, 1, turned], dtype) for _ in range(2))
        wanted = both.double().clone()
        wanted[..., :6, :turned] = rotated(both[..., :6, :turned], cos, sin, mode)
        arguments = (both[..., :4, :], both[..., 4:6, :], cos, sin, layout)
        npu.ApplyRotaryPosEmbV2(*arguments, name) if mode else npu.ApplyRotaryPosEmb(*arguments)
        assert_turned(both, wanted)
    with refused("rotaryMode is third"):
        npu.ApplyRotaryPosEmbV2(*arguments, "third")


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("sections", "cache_mode"), [(None, 0), ([4, 7, 9], 0), ([5, 5, 0, 10], 0), ([8, 6, 6], 1), ([6, 7, 7], 1)]
)
def test_angles_from_a_cache(npu, cases, dtype, sections, cache_mode):
    for is_neox in [True, False]:
        tokens, size = cases.choice([0, 1, 5, 70]), cases.choice([40, 64])
        cache = cases.tensor([30, 40], dtype)
        positions = torch.randint(30, [len(sections or [0]), tokens], generator=cases.generator)
        owners = torch.arange(len(positions)).repeat_interleave(torch.tensor(sections or [20]))
        if cache_mode:
            owners = torch.arange(20) % 3 * (torch.arange(20) < 3 * sections[1])
        halves = (half[positions[owners].T, torch.arange(20)][:, None] for half in cache.chunk(2, 1))
        cos, sin = (half.repeat(1, 1, 2) if is_neox else half.repeat_interleave(2, 2) for half in halves)
        inputs = [cases.tensor([tokens, heads * size], dtype) for heads in (3, 1)]
        wanted = [each.double().unflatten(1, (-1, size)).clone() for each in inputs]
        for heads in wanted:
            heads[..., :40] = rotated(heads[..., :40], cos, sin, 0 if is_neox else 1)
        outputs = [cases.choice([each, cases.tensor(each.shape, dtype)]) for each in inputs]
        positions = cases.laid_out(positions if sections else positions[0])
        arguments = (positions, *inputs, cache, sections or [0, 0, 0], size, is_neox)
        if cache_mode:
            npu.RopeWithSinCosCacheV2(*arguments, cache_mode, *outputs)
        else:
            npu.RopeWithSinCosCache(*arguments, *outputs)
        for got, heads in zip(outputs, wanted, strict=True):
            assert_turned(got, heads.flatten(1))


def test_a_cache_of_angles_refuses(npu):
    x, cache = torch.zeros(2, 16), torch.zeros(5, 8)

    def call(positions=(0, 1), sections=None, size=8):
        npu.RopeWithSinCosCache(torch.tensor(positions), x, x, cache, sections, size, True, x.clone(), x.clone())

    with refused("the index 5 is out of range", FAULT):
        call(positions=(0, 5))
    with refused("mropeSection is"):
        call(positions=[(0, 1)] * 3, sections=[1, 1, 1])
    for words, size in {"to headSize, which is 0": 0, "whole heads of 12": 12}.items():
        with refused(words):
            call(size=size)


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
