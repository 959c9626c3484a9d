"""What the tests of quantising operators share."""

import torch
from cases import assert_close
from client import DTYPES, INT4, Described

INT8, INT32 = DTYPES[torch.int8], DTYPES[torch.int32]
ROUNDINGS = {
    "rint": torch.round,
    "round": lambda x: (x.abs() + 0.5).floor().copysign(x),
    "floor": torch.floor,
    "ceil": torch.ceil,
    "trunc": torch.trunc,
}


def rows_shape(cases, unit=1, least=2):
    """With a last dimension that is a multiple of the unit. At times there are no rows, or enough for several threads."""
    if cases.random() < 0.1:
        return [cases.randint(40, 70), unit * cases.randint(300, 600)]
    return [cases.choice([1, 2, 3, 5, 5, 0]) for _ in range(cases.randint(least, 3) - 1)] + [unit * cases.length(False)]


def int4_of(words):
    pairs = words.flatten().clone().view(torch.int8)
    shape = [*words.shape[:-1], words.shape[-1] * 2 * words.itemsize]
    return torch.stack([pairs << 4 >> 4, pairs >> 4], -1).view(shape)


class Output:
    """Quantised numbers in one of the three forms that operators take, which `code` names."""

    def __init__(self, cases, shape, code=INT8):
        self.code, self.top = code, 127 if code == INT8 else 7
        if code == INT4:
            self.tensor = cases.values([*shape[:-1], shape[-1] // 2], torch.int8)
            strides = torch.empty(shape).stride()
            self.argument = Described(self.tensor, dtype=INT4, shape=shape, strides=strides, storage_shape=shape)
        else:
            held = [*shape[:-1], shape[-1] // 8] if code == INT32 else shape
            self.tensor = self.argument = cases.tensor(held, torch.int32 if code == INT32 else torch.int8)

    def check(self, wanted, rounding="rint", slack=2e-3):
        """`wanted` is yet to be rounded, and may be off by the slack."""
        got = (self.tensor if self.code == INT8 else int4_of(self.tensor)).double()
        low, high = (
            ROUNDINGS[rounding](wanted.double().nan_to_num(0) + off).clamp(-self.top - 1, self.top)
            for off in (-slack, slack)
        )
        assert got.shape == wanted.shape
        assert ((low <= got) & (got <= high)).all()

    def check_dynamic(self, values, scales, rounding="rint", slack=2e-3, ulps=64):
        wanted = values.abs().amax(-1) / self.top
        assert_close(scales, wanted, ulps=ulps, scale=1e-3)
        self.check(values / wanted[..., None], rounding, slack)


def grouping(cases, rows, covers=True):
    """The groups' lengths, and each row's group. A row after the last group has the number of groups."""
    ends = sorted(cases.randint(0, rows) for _ in range(cases.randint(2, 5)))
    ends = torch.tensor(ends[:-1] + [rows] if covers else ends)
    return ends.diff(prepend=torch.zeros(1, dtype=torch.int64)), torch.bucketize(torch.arange(rows), ends, right=True)


def lines_of(table, groups, shape):
    """Each row's line of a table, and zeros after the last group."""
    lines = torch.cat([table.double(), torch.zeros_like(table[:1])]).reshape(len(table) + 1, -1)
    return lines[groups].view(*shape[:-1], lines.shape[1])
