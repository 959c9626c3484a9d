"""The forms in which clients store weights."""

import torch
from client import FRACTAL_NZ, INT4, Described


def fractals(lines):
    """Of the last two dimensions: strips of 16 columns, or 32 of int8, with rows padded to 16."""
    width = 32 if lines.dtype == torch.int8 else 16
    padded = torch.nn.functional.pad(lines, (0, -lines.shape[-1] % width, 0, -lines.shape[-2] % 16))
    return padded.unflatten(-1, (-1, width)).transpose(-2, -3).contiguous()


def packed(weight, transposed):
    """As llama.cpp describes it: by the strides that it had before."""
    lines = (weight.mT if transposed else weight).clone(memory_format=torch.contiguous_format)
    return Described(
        fractals(lines), FRACTAL_NZ, shape=weight.shape, strides=(lines.mT if transposed else lines).stride()
    )


def integers(cases, shape, bits=8):
    return torch.randint(-(2 ** (bits - 1)), 2 ** (bits - 1), shape, generator=cases.generator).to(torch.int8)


def nibbles(lines):
    return ((lines[..., 0::2] & 15) | (lines[..., 1::2] << 4)).contiguous()


def stored(cases, weight, bits=8):
    """Integers by rows or by columns, plain or in fractals, and INT4 also in words."""
    transposed, in_fractals = cases.random() < 0.5, cases.random() < 0.4 and min(weight.shape[-2:]) > 1
    lines = (weight.mT if transposed else weight).clone(memory_format=torch.contiguous_format)
    view = lines.mT if transposed else lines
    if bits == 8:
        return packed(weight, transposed) if in_fractals else cases.choice([view, view, cases.laid_out(weight)])
    pairs = nibbles(lines)
    memory, layout = (fractals(pairs), {"format": FRACTAL_NZ}) if in_fractals else (pairs, {})
    if lines.shape[-1] % 8 != 0 or lines.shape[-1] == 8 or cases.random() < 0.5:
        return Described(memory, dtype=INT4, shape=view.shape, strides=view.stride(), **layout)
    words = pairs.view(torch.int32).mT if transposed else pairs.view(torch.int32)
    return Described(memory.view(torch.int32), shape=words.shape, strides=words.stride(), **layout)


def packed_scales(scales, offsets=0):
    """Returns them with the scales that they keep."""
    bits = scales.view(torch.int32) & -(1 << 13)
    return bits.long() & 0xFFFFFFFF | (offsets & 511) << 37 | 1 << 46, bits.view(torch.float32)
