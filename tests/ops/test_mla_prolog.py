"""What comes before latent attention."""

import pytest
import torch
from cases import assert_close
from weights import integers, packed

BF16, F32 = torch.bfloat16, torch.float32
HIDDEN, LOW, HEADS, PLAIN, LATENT, TURNED = 96, 64, 3, 16, 64, 32


def normalised(x, gamma):
    return x * (x.square().mean(-1, keepdim=True) + 1e-5).rsqrt() * gamma


def turned(x, cos, sin):
    even, odd = x[..., 0::2], x[..., 1::2]
    return torch.cat([even, odd], -1) * cos + torch.cat([-odd, even], -1) * sin


def assert_near(got, wanted, ulps=2):
    assert_close(got.to(BF16), wanted, ulps=ulps, scale=wanted.abs().max())


class Layer:
    def __init__(self, cases, leading, quantised=0):
        """With 1 the queries' second weight is INT8, and with 2 the tokens and all three are."""

        def matrix(shape, is_whole, scales):
            if not is_whole:
                return cases.values(shape, BF16), None
            return integers(cases, shape), cases.values(scales, F32).abs() / 200 + 0.005

        self.x, steps = matrix([*leading, HIDDEN], quantised == 2, [torch.Size(leading).numel(), 1])
        shapes = [HIDDEN, LOW], [LOW, HEADS * (PLAIN + TURNED)], [HIDDEN, LATENT + TURNED]
        stored = [
            matrix(shape, quantised >= least, [1, shape[1]]) for shape, least in zip(shapes, (2, 1, 2), strict=True)
        ]
        self.weights = [weight.double() * (1 if scales is None else scales) for weight, scales in stored]
        self.tokens = self.x.double() * (1 if steps is None else steps.view(*leading, 1))
        self.up, self.gammas = (
            cases.tensor([HEADS, PLAIN, LATENT], BF16),
            [cases.tensor([n], BF16) for n in (LOW, LATENT)],
        )
        self.sin, self.cos = (cases.tensor([*leading, TURNED], BF16) for _ in range(2))
        dq, uq, dkv = (packed(weight, False) for weight, _ in stored)
        self.inputs = [self.x, dq, uq, self.up, dkv, *self.gammas, self.sin, self.cos]
        self.scales = [steps, *(scales for _, scales in stored)]

    def low_rank(self):
        return normalised(self.tokens @ self.weights[0], self.gammas[0])

    def queries(self, low_rank):
        plain, rope = (low_rank @ self.weights[1]).unflatten(-1, (HEADS, -1)).split([PLAIN, TURNED], -1)
        return torch.einsum("...hd,hdc->...hc", plain, self.up.double()), turned(
            rope, self.cos[..., None, :], self.sin[..., None, :]
        )

    def keys(self):
        latent, rope = (self.tokens @ self.weights[2]).split([LATENT, TURNED], -1)
        return normalised(latent, self.gammas[1]), turned(rope, self.cos, self.sin)


@pytest.mark.parametrize("mode", ["PA_BSND", "PA_NZ"])
@pytest.mark.parametrize("leading", [[7], [2, 3]], ids=str)
def test_floats(npu, cases, leading, mode):
    layer = Layer(cases, leading)
    slots = torch.tensor(cases.sample(range(48), layer.x[..., 0].numel())).view(leading)
    for name, extra in [("MlaProlog", []), ("MlaPrologV2WeightNz", [None])]:
        caches = [torch.zeros(3, 16, 1, width, dtype=BF16) for width in (LATENT, TURNED)]
        outputs = [cases.tensor([*leading, HEADS, width], BF16) for width in (LATENT, TURNED)]
        npu.run(name, *layer.inputs, slots, *caches, *[None] * 7, 1e-5, 1e-5, mode, *outputs, *extra)
        for got, wanted in zip(outputs, layer.queries(layer.low_rank()), strict=True):
            assert_near(got, wanted)
        for cache, keys in zip(caches, layer.keys(), strict=True):
            rows = (cache.view(3, -1, 16, 16).transpose(1, 2) if mode == "PA_NZ" else cache).reshape(48, -1)
            assert_near(rows, torch.zeros(rows.shape, dtype=torch.float64).index_put([slots], keys))


@pytest.mark.parametrize(("mode", "quantised"), [("BSND", 1), ("PA_BLK_BSND", 2)])
def test_integers(npu, cases, mode, quantised):
    layer, smoothing, factor = Layer(cases, [2, 4], quantised), cases.values([1, LOW], F32), torch.tensor([9.0])
    caches = [cases.values([2, 4, 1, LATENT], torch.int8), cases.values([2, 4, 1, TURNED], BF16)]
    query, rope = cases.tensor([2, 4, HEADS, LATENT], torch.int8), cases.tensor([2, 4, HEADS, TURNED], BF16)
    steps, low_rank, low_steps = (
        cases.tensor([8, HEADS, 1], F32),
        cases.tensor([2, 4, LOW], torch.int8),
        cases.tensor([8, 1], F32),
    )
    tensors = [*caches, torch.tensor([[0], [1]]), *layer.scales, factor, None, smoothing, None, None]
    options = [1e-5, 1e-5, mode, True, quantised, 1, 1, 0, 0, 128, 0.5, 2.0]
    npu.MlaPrologV3WeightNz(*layer.inputs, *tensors, *options, query, rope, steps, low_rank, low_steps)
    found = low_rank.double() * low_steps.view(2, 4, 1)
    assert_near(found, layer.low_rank() * 0.5 * smoothing)
    steps = steps.reshape(2, 4, HEADS, 1)
    for got, wanted in zip([query * steps, rope * steps / factor], layer.queries(found), strict=True):
        assert_near(got, wanted)
    latent, keys = layer.keys()
    assert_near(caches[0][:, :, 0], (latent * 2 * factor).clamp(-128, 127), ulps=3)
    assert_near(caches[1][:, :, 0], keys)
