"""Seeded shapes, layouts and values, and the comparisons that tests share."""

import contextlib
import math
import os
import random

import pytest
import torch
from client import StatusError

ON_CUDA = os.environ.get("UNCANNY_BACKEND") == "cuda"
FLOATS = [torch.float32, torch.float16, torch.bfloat16]
INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]
NULL_PARAMETER, INVALID_PARAMETER, FAULT, NOT_IMPLEMENTED = 161001, 161002, 507035, 561000


class Cases(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.generator = torch.Generator().manual_seed(seed)

    def length(self, empty=True):
        """Mostly short, at times around a vector's or a tile's length."""
        if empty and self.random() < 0.03:
            return 0
        return self.choice([1, 2, 3, 5, 7]) if self.random() < 0.6 else self.choice([15, 16, 17, 33, 64, 130, 1031])

    def shape(self, least=0, most=5, empty=True):
        """At times large enough to be shared among threads."""
        limit = 400_000 if self.random() < 0.1 else 20_000
        while True:
            shape = [self.length(empty) for _ in range(self.randint(least, most))]
            if math.prod(max(length, 1) for length in shape) <= limit:
                return shape

    def broadcastable_to(self, shape):
        return [1 if self.random() < 0.3 else length for length in shape[self.randint(0, len(shape)) // 2 :]]

    def values(self, shape, dtype, special=False):
        """With `special`, floats include NaN, infinities and zeros of both signs."""
        if dtype == torch.bool:
            return torch.rand(shape, generator=self.generator) < 0.5
        if not (dtype.is_floating_point or dtype.is_complex):
            return torch.randint(-100 if dtype.is_signed else 0, 100, shape, generator=self.generator).to(dtype)
        values = torch.randn(shape, generator=self.generator, dtype=dtype if dtype.is_complex else torch.float64)
        for value in [math.nan, math.inf, -math.inf, 0.0, -0.0] * special:
            values[torch.rand(shape, generator=self.generator) < 0.02] = value
        return values.to(dtype)

    def laid_out(self, values):
        """The same values: contiguous, or with an offset, gaps, steps and its dimensions in any order."""
        if self.random() < 0.4:
            return values.contiguous().clone()
        order = list(range(values.dim()))
        if self.random() < 0.5:
            self.shuffle(order)
        strides, stride = [0] * values.dim(), self.choice([1, 1, 1, 2])
        for axis in reversed(order):
            strides[axis] = stride
            stride = stride * max(values.shape[axis], 1) + self.choice([0, 0, 3])
        offset = self.randint(0, 5)
        return self.values([offset + stride], values.dtype).as_strided(values.shape, strides, offset).copy_(values)

    def tensor(self, shape, dtype, special=False):
        """An input, or an output that holds noise."""
        return self.laid_out(self.values(shape, dtype, special))


def wide(tensor):
    """What a reference computes in."""
    return tensor.double() if tensor.is_floating_point() else tensor


def assert_close(got, wanted, ulps=2, scale=0.0):
    """Integers must be equal. A float may be off by `ulps` of its own size, plus as many of `scale`."""
    assert got.shape == wanted.shape
    if not got.is_floating_point():
        return torch.testing.assert_close(got, wanted.to(got.dtype), rtol=0, atol=0)
    info = torch.finfo(got.dtype)
    wanted = torch.where(wanted.to(got.dtype).isinf(), wanted.to(got.dtype).double(), wanted.double())
    absolute = ulps * info.eps * max(float(scale), info.smallest_normal)
    return torch.testing.assert_close(got.double(), wanted, rtol=ulps * info.eps, atol=absolute, equal_nan=True)


def scale_of_early_rounding(bias):
    """cuBLASLt and cuDNN may round a sum before they add its bias. Where the two cancel, that is half an ulp of the bias."""
    return (
        float(bias.nan_to_num(0, 0, 0).abs().max()) / 4 if ON_CUDA and torch.is_tensor(bias) and bias.numel() else 0.0
    )


@contextlib.contextmanager
def refused(words, status=INVALID_PARAMETER):
    with pytest.raises(StatusError, match=words) as caught:
        yield
    assert caught.value.status == status
