"""What the tests of operators that fill caches of heads share."""

import torch
from cases import assert_close


def normalised(x, gamma, epsilon):
    return torch.nn.functional.rms_norm(x.double(), gamma.shape, gamma.double(), epsilon)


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


class Cache:
    """Holds noise, and knows what it should hold once tokens are stored."""

    def __init__(self, cases, shape, dtype, layout="plain"):
        self.shape, self.layout = shape, layout
        blocks, size, heads, width = shape
        self._piece = 32 // dtype.itemsize
        shapes = {
            "by_head": [blocks, heads, size, width],
            "pieces": [blocks, heads * width // self._piece, size, self._piece],
        }
        self.argument = cases.tensor(shapes.get(layout, shape), dtype)
        self.wanted = self.tokens().double().clone()

    def tokens(self):
        """As [slots, heads, width]."""
        stored = self.argument
        if self.layout == "hidden_pieces":
            stored = stored.reshape(self.shape[0], -1, self.shape[1], self._piece)
        return (stored if self.layout == "plain" else stored.transpose(1, 2)).reshape(-1, *self.shape[2:])

    def expect(self, slots, tokens):
        slots, tokens = slots.flatten(), tokens.reshape(-1, *self.shape[2:])
        self.wanted[slots[slots >= 0]] = tokens[slots >= 0].double()

    def check(self, slack=2e-3):
        if self.argument.dtype == torch.int8:
            assert ((self.tokens() - self.wanted.clamp(-128, 127)).abs() <= 0.5 + slack).all()
        else:
            assert_close(self.tokens(), self.wanted, 1, 0.02)
