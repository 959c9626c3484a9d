"""The shapes that a sweep tries, and the smaller ones that a failure is shrunk to."""

import math
import random
import re
from collections.abc import Iterator
from pathlib import Path

Shape = tuple[int, ...]

# Blocks and repeats of each width of element, and common tiles.
ROUND = [8, 16, 32, 64, 128, 256, 1024, 4096, 8192]
# The most repeats of an instruction, 16-bit counts, and one tile for each vector core.
LIMITS = [255 * 64, 255 * 128, 65536, 40 * 4096, 48 * 4096]
LARGE = [1_000_003, 1 << 20]
SHAPES = [(), (3, 0), (0, 16), (1, 1), (7, 1), (3, 5), (2, 3, 17), (8, 2048), (41, 129), (2, 3, 4, 32), (2, 1) * 4]
SMALL, ALIGNED = [1, 2, 3, 5, 8, 17], [16, 32, 64]
CONSTANT = re.compile(rb"(?:\bconst(?:expr)?\s[^=;(\n]*=|#define\s+\w+)\s*(\d{2,6})\b")
MOST_CONSTANTS = 6


def constants_in(project: Path) -> list[int]:
    """Tile lengths are likely to be among the numbers that the sources name."""
    sources = [path for pattern in ("op_*/**/*.cpp", "op_*/**/*.h") for path in project.glob(pattern)]
    found = {int(number) for path in sources for number in CONSTANT.findall(path.read_bytes())}
    return sorted(each for each in found - {*ROUND, *LIMITS} if each > 8)[:MOST_CONSTANTS]


def _around(lengths: list[int]) -> list[int]:
    return [length + step for length in lengths for step in (-1, 0, 1)]


def _any_rank(constants: list[int], chance: random.Random) -> Iterator[Shape]:
    lengths = [0, 1, 2, 3, *_around(ROUND + LIMITS + constants), *LARGE]
    yield from ((length,) for length in lengths + [2 * each for each in constants])
    yield from SHAPES
    for rank in (1, 1, 1, 2, 2, 3):
        yield tuple(round(2 ** chance.uniform(0, 18 / rank)) for _ in range(rank))


def _of_rank(rank: int, constants: list[int], chance: random.Random) -> Iterator[Shape]:
    """Each axis in turn takes the edges, while the others stay small."""
    for length in [1, *_around(ALIGNED), round(LARGE[1] ** (1 / rank)), round(LARGE[1] ** (1 / rank)) + 3]:
        yield (length,) * rank if length**rank <= 4 * LARGE[1] else (2,) * rank
    for axis in range(rank):
        for length in [0, 1, 2, *_around([8, 16, 64, 256, 4096, *constants]), 41, 49, 65537]:
            others = ALIGNED if length % 16 == 0 and 0 < length <= 256 and rank <= 3 else SMALL
            yield tuple(length if each == axis else chance.choice(others) for each in range(rank))


def edges(rank: int | None, constants: list[int], seed: int) -> list[Shape]:
    """The smallest first. The rank is None if it is free."""
    if rank == 0:
        return [()]
    chance = random.Random(seed)
    shapes = _any_rank(constants, chance) if rank in (None, 1) else _of_rank(rank or 0, constants, chance)
    return sorted(
        {shape for shape in shapes if rank in (None, len(shape))}, key=lambda shape: (math.prod(shape), shape)
    )


def smaller(shape: Shape, is_rank_free: bool) -> Iterator[Shape]:
    """The boldest first. None is empty unless this one is, since an empty tensor is a case apart."""
    if is_rank_free and len(shape) > 1:
        yield (math.prod(shape),)
        yield from (shape[:axis] + shape[axis + 1 :] for axis, length in enumerate(shape) if length)
    for axis, length in enumerate(shape):
        # Powers of two keep a length's remainder, which a fault in a tail depends on.
        powers = [1 << bit for bit in reversed(range(length.bit_length()))]
        lengths = {1, 2, 3, length // 2, *(length % power for power in powers), *(length - power for power in powers)}
        yield from (shape[:axis] + (each,) + shape[axis + 1 :] for each in sorted(lengths) if 0 < each < length)
