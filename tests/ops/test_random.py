"""Random numbers: exactly, against a Philox in NumPy that gives the published answers, and by their distributions."""

import math

import numpy as np
import pytest
import torch
from cases import FAULT, FLOATS, INTEGERS, NOT_IMPLEMENTED, assert_close, refused

REALS = [*FLOATS, torch.float64]


def philox(counter, key):
    a, b, c, d = (np.asarray(word, dtype=np.uint64) for word in counter)
    for step in range(10):
        key0, key1 = (key[0] + step * 0x9E3779B9) % 2**32, (key[1] + step * 0xBB67AE85) % 2**32
        first, second = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = (second >> 32) ^ b ^ key0, second % 2**32, (first >> 32) ^ d ^ key1, first % 2**32
    return np.stack([a, b, c, d], -1)


def words(seed, offset, count):
    index = np.arange(count // 4 + 1)
    counter = [index, 0 * index, 0 * index + offset % 2**32, 0 * index + offset // 2**32]
    return philox(counter, [seed % 2**32, seed // 2**32]).flatten()[:count]


def wide_words(seed, offset, count):
    return words(seed, offset, 2 * count).astype(np.uint32).view(np.uint64)


def fractions(seed, offset, count, dtype, bits=None):
    """From the high bits, and by default as many as the type computes with."""
    width, digits = (64, 53) if dtype == torch.float64 else (32, 24)
    drawn = (wide_words if width == 64 else words)(seed, offset, count)
    bits = width - 1 if bits == "all" else digits
    return torch.from_numpy((drawn >> (width - bits)).astype(np.float64) / 2.0**bits)


def trials(seed, offset, count, chance):
    return torch.from_numpy((words(seed, offset, count) >> 1).astype(np.int64) < round(chance * 2**31))


def state(cases):
    return cases.getrandbits(63), cases.getrandbits(cases.choice([4, 62]))


def in_tensors(seed, offset):
    return torch.tensor([seed]), torch.tensor([offset - offset // 3]), offset // 3


def assert_follows(sample, cdf):
    """Kolmogorov and Smirnov's test, which a true sample fails once in a million times."""
    ranks = (torch.arange(sample.numel()) + 0.5) / sample.numel()
    assert (cdf(sample.flatten().double().sort().values) - ranks).abs().max() < 2.7 / math.sqrt(sample.numel())


def assert_frequencies(chosen, chances):
    counts, wanted = torch.bincount(chosen.flatten(), minlength=len(chances)), chances * chosen.numel()
    assert ((counts - wanted).abs() <= 5.5 * wanted.sqrt()).all()


def test_the_reference_gives_random123s_known_answers():
    pi = [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0]
    for given, wanted in [
        ([0] * 6, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        ([2**32 - 1] * 6, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
        (pi, [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]),
    ]:
        assert philox(given[:4], given[4:]).tolist() == wanted


def test_the_first_block_is_the_known_answer(npu):
    out = torch.zeros(2, dtype=torch.int64)
    npu.InplaceRandomWithoutFromTo(out, 0, 0)
    assert out.tolist() == [0xE169C58D6627E8D5 >> 1, 0x9B00DBD8BC57AC4C >> 1]


def test_neighbouring_offsets_share_no_numbers(npu):
    out = torch.zeros(5, 10_000, dtype=torch.int64)
    for row, offset in zip(out, [0, 1, 4, 10, 12], strict=True):
        npu.InplaceRandomWithoutFromTo(row, 7, offset)
    assert out.unique().numel() == out.numel()


@pytest.mark.parametrize("dtype", REALS)
def test_uniform(npu, cases, dtype):
    for _ in range(8):
        out, (seed, offset) = cases.tensor(cases.shape(), dtype), state(cases)
        low, high = cases.choice([(0, 1), (-3, 0), (-0.5, 96), (2, 2)])
        if cases.random() < 0.5:
            npu.InplaceUniform(out, low, high, seed, offset)
        else:
            npu.InplaceUniformTensor(out, low, high, *in_tensors(seed, offset))
        wanted = low + (high - low) * fractions(seed, offset, out.numel(), dtype).view(out.shape)
        assert_close(out, wanted, scale=high - low)
        assert low == high or ((out >= low) & (out < high)).all()


def test_uniform_over_a_range_wider_than_a_float(npu):
    out = torch.zeros(10_000)
    npu.InplaceUniform(out, -3e38, 3e38, 1, 0)
    assert_follows(out, lambda x: x / 6e38 + 0.5)


@pytest.mark.parametrize("dtype", [*REALS, *INTEGERS, torch.bool])
def test_whole_numbers(npu, cases, dtype):
    ranges = {torch.bool: [(0, 2)], torch.int64: [(-(2**63), 2**63 - 1), (5, 2**40)]}.get(dtype, [(3, 4), (1, 101)])
    for low, high in ranges:
        out, (seed, offset) = cases.tensor([7, 301], dtype), state(cases)
        wanted = [low + (word * (high - low) >> 64) for word in wide_words(seed, offset, out.numel()).tolist()]
        again = torch.zeros_like(out)
        npu.InplaceRandom(out, low, high, seed, offset)
        npu.InplaceRandomTensor(again, low, high, *in_tensors(seed, offset))
        assert out.flatten().tolist() == again.flatten().tolist() == wanted

    digits = 1 - math.log2(torch.finfo(dtype).eps) if dtype.is_floating_point else None
    highest = 2**digits if digits else 1 if dtype == torch.bool else torch.iinfo(dtype).max
    out = torch.zeros(20_000, dtype=dtype)
    npu.InplaceRandomWithoutFromToTensor(out, *in_tensors(1, 8))
    assert 0 <= out.double().min() <= 0.001 * highest and 0.999 * highest <= out.double().max() <= highest


def test_whole_numbers_are_not_rounded_out_of_their_range(npu):
    out = torch.zeros(1000, dtype=torch.bfloat16)
    npu.InplaceRandom(out, 1025, 1040, 1, 0)
    assert out.unique().tolist() == [1032]
    npu.InplaceRandom(out, -1039, -1024, 1, 0)
    assert out.unique().tolist() == [-1032]


def exponentials(seed, offset, count, dtype):
    return -(fractions(seed, offset, count, dtype, "all") + 2.0 ** (-64 if dtype == torch.float64 else -32)).log()


def normals(seed, offset, shape, dtype):
    count = math.prod(shape) + 1 & -2
    radius = (2 * exponentials(seed, offset, count, dtype)[::2]).sqrt()
    angle = 2 * math.pi * fractions(seed, offset, count, dtype)[1::2]
    return torch.stack([radius * angle.cos(), radius * angle.sin()], 1).flatten()[: math.prod(shape)].view(shape)


@pytest.mark.parametrize("dtype", REALS)
def test_normal(npu, cases, dtype):
    # A short radius is the root of a logarithm near 1, and so has half the digits.
    scale = {torch.float32: 4e3, torch.float64: 1e5}.get(dtype, 1)
    for _ in range(3):
        shape, (seed, offset) = cases.shape(), state(cases)
        mean, std, z = (
            cases.tensor(shape, dtype),
            cases.tensor(shape, dtype).abs_(),
            normals(seed, offset, shape, dtype),
        )
        narrow = cases.tensor(cases.broadcastable_to(shape), dtype)
        out = cases.tensor(shape, dtype)
        for name, arguments, wanted in [
            ("InplaceNormal", [out, 1.5, 2, seed, offset], 1.5 + 2 * z),
            ("InplaceNormalTensor", [out, -1, 0.5, *in_tensors(seed, offset)], 0.5 * z - 1),
            ("NormalFloatFloat", [3, 0, seed, offset, out], 3 + 0 * z),
            ("NormalTensorFloat", [mean, 2, seed, offset, out], mean + 2 * z),
            ("NormalFloatTensor", [1, std, seed, offset, out], 1 + std * z),
            ("NormalTensorTensor", [narrow, std, seed, offset, out], narrow.double() + std * z),
        ]:
            npu.run(name, *arguments)
            assert_close(out, wanted, scale=scale)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_distributions(npu, dtype):
    out = torch.zeros(100_001, dtype=dtype)
    npu.InplaceUniform(out, 0, 1, 1, 0)
    assert_follows(out, lambda x: x)
    npu.InplaceNormal(out, 0, 1, 1, 12)
    assert_follows(out, torch.special.ndtr)
    assert_follows((out[1::2] + out[:-1:2]) / math.sqrt(2), torch.special.ndtr)
    npu.SimThreadExponential(out, out.numel(), 4, 1, 24)
    assert_follows(out, lambda x: 1 - torch.exp(-4 * x))
    assert_close(out, exponentials(1, 24, out.numel(), dtype) / 4, ulps=4, scale=1)
    assert out.min() > 0


@pytest.mark.parametrize("dtype", [*FLOATS, torch.int64, torch.bool])
def test_bernoulli(npu, cases, dtype):
    for chance in [0.0, 0.3, 0.9, 1.0]:
        shape, (seed, offset) = cases.shape(), state(cases)
        out = cases.tensor(shape, dtype)
        npu.InplaceBernoulli(out, chance, seed, offset)
        assert torch.equal(out, trials(seed, offset, out.numel(), chance).view(shape).to(dtype))
        chances = cases.tensor(cases.broadcastable_to(shape), cases.choice(REALS)).clamp_(0, 1)
        npu.InplaceBernoulliTensor(out, chances, seed, offset)
        wanted = fractions(seed, offset, out.numel(), chances.dtype).view(shape) < chances.double()
        assert torch.equal(out, wanted.to(dtype))


def unpacked(mask):
    return torch.from_numpy(np.unpackbits(mask.contiguous().numpy(), bitorder="little")).bool()


@pytest.mark.parametrize("dtype", FLOATS)
def test_dropout(npu, cases, dtype):
    for shape in [[300, 1001], *(cases.shape() for _ in range(7))]:
        (seed, offset), p = state(cases), cases.choice([0, 0.1, 0.1, 0.5, 1])
        x, count = cases.tensor(shape, dtype, special=True), math.prod(shape)
        masks = [
            cases.tensor([cases.choice([(count + 7) // 8, (count + 127) // 128 * 16])], torch.uint8) for _ in "1234"
        ]
        outs = [cases.tensor(shape, dtype) for _ in "12"]
        npu.DropoutGenMask(shape, p, seed, offset, masks[0])
        npu.DropoutGenMaskV2(shape, p, seed, offset, dtype, masks[1])
        npu.DropoutGenMaskV2Tensor(shape, p, *in_tensors(seed, offset), dtype, masks[2])
        npu.DropoutV3(x, None, p, seed, offset, outs[0], masks[3])
        npu.DropoutDoMask(x, masks[0], p, outs[1])
        kept = trials(seed, offset, count, 1 - p)
        wanted = x.double() * kept.view(shape) / (1 - p if p != 1 else 1)
        npu.DropoutDoMask(x, masks[1], p, x)
        assert all(torch.equal(unpacked(mask)[:count], kept) for mask in masks)
        for out in [*outs, x]:
            assert_close(out, wanted)


@pytest.mark.parametrize("dtype", FLOATS)
def test_masked_scale_and_random_slopes(npu, cases, dtype):
    for _ in range(4):
        shape, (seed, offset) = cases.shape(), state(cases)
        x, noise, out = (cases.tensor(shape, dtype, special=True) for _ in "123")
        mask = cases.laid_out(cases.values(shape, torch.bool).to(cases.choice([torch.uint8, torch.bool, dtype])))
        npu.MaskedScale(x, mask, 1.25, out)
        assert_close(out, x.double() * mask * 1.25)
        npu.RReluWithNoise(x, noise, 0.1, 0.3, False, seed, offset, out)
        assert_close(out, torch.nn.functional.rrelu(x.double(), 0.1, 0.3))
        before = x.double()
        npu.InplaceRReluWithNoise(x, noise, 0.1, 0.3, True, seed, offset)
        slopes = 0.1 + 0.2 * fractions(seed, offset, x.numel(), dtype).view(shape)
        assert_close(noise, torch.where(before <= 0, slopes, 1))
        assert_close(x, before * noise)


@pytest.mark.parametrize("dtype", REALS)
def test_multinomial_inverts_the_running_sum(npu, cases, dtype):
    for _ in range(8):
        rows, count, (seed, offset) = cases.choice([[], [0], [1], [37]]), cases.length(False), state(cases)
        weights = cases.values([*rows, cases.length(False)], torch.int32).clamp(min=0).to(dtype)
        weights[..., cases.randrange(weights.shape[-1])] = 1
        out, again = (cases.tensor([*rows, count], torch.int64) for _ in "12")
        npu.Multinomial(cases.laid_out(weights), count, True, seed, offset, out)
        npu.MultinomialTensor(weights, count, True, *in_tensors(seed, offset), again)
        sums = weights.double().cumsum(-1)
        draws = fractions(seed, offset, out.numel(), torch.float64).view(out.shape)
        assert out.tolist() == again.tolist() == torch.searchsorted(sums, draws * sums[..., -1:], right=True).tolist()


def test_multinomial_without_replacement(npu):
    weights, out = torch.tensor([0.1, 0, 0.6, -0.0, 0.3]), torch.zeros(20_000, 5, dtype=torch.int64)
    npu.Multinomial(weights.expand(20_000, 5), 5, False, 3, 0, out)
    assert (out.sort().values == torch.arange(5)).all() and (out[:, 3:] == torch.tensor([1, 3])).all()
    pairs = weights[:, None] * weights / (1 - weights[:, None]) * (1 - torch.eye(5))
    assert_frequencies(out[:, 0] * 5 + out[:, 1], pairs.flatten().abs())

    weights, out = 0.5 ** torch.arange(0, 1000, 100, dtype=torch.float64), torch.zeros(10, dtype=torch.int64)
    npu.Multinomial(weights.flip(0), 10, False, 3, 0, out)
    assert out.tolist() == [*range(9, -1, -1)]


@pytest.mark.parametrize("dtype", [torch.int64, torch.int32, torch.float32])
def test_randperm(npu, cases, dtype):
    for n in [0, 1, 17, 5000]:
        out, (seed, offset) = cases.tensor([n], dtype), state(cases)
        npu.Randperm(n, seed, offset, out)
        assert out.tolist() == np.argsort((wide_words(seed, offset, n) - 1).view(np.int64)).tolist()


def test_refusals(npu):
    x, mask, index = torch.ones(20), torch.zeros(16, dtype=torch.uint8), torch.zeros(21, dtype=torch.int64)
    for words_of_message, name, arguments in [
        ("from is 2 and to is 1", "InplaceUniform", [x, 2, 1, 0, 0]),
        ("from is 2 and to is 2", "InplaceRandom", [x, 2, 2, 0, 0]),
        ("seedTensor has the shape", "InplaceRandomTensor", [x, 0, 2, index, index[:1], 0]),
        ("std is -1", "InplaceNormal", [x, 0, -1, 0, 0]),
        ("prob is 1.5", "InplaceBernoulli", [x, 1.5, 0, 0]),
        ("lambd is 0", "SimThreadExponential", [x, 20, 0, 0, 0]),
        ("mask has 2 bytes", "DropoutDoMask", [x, mask[:2], 0.5, x]),
        ("out has 16 bytes", "DropoutGenMask", [[129], 0.5, 0, 0, mask]),
        ("shape is", "DropoutGenMask", [[2**40, 2**40], 0.5, 0, 0, mask]),
        ("numsamples is 21", "Multinomial", [x, 21, False, 0, 0, index]),
    ]:
        with refused(words_of_message):
            npu.run(name, *arguments)
    with refused("optionalNoiseShape", NOT_IMPLEMENTED):
        npu.DropoutV3(x, index[:1], 0.5, 0, 0, x, mask)


@pytest.mark.parametrize(
    ("weight", "message"), [(-1, "negative"), (math.nan, "NaN"), (0, "to 0"), (math.inf, "to inf")]
)
def test_bad_weights_are_a_fault(npu, weight, message):
    with refused(f"row 1 of self.*{message}", FAULT):
        npu.Multinomial(torch.tensor([[1.0, 1], [0, weight]]), 1, True, 0, 0, torch.zeros(2, 1, dtype=torch.int64))
