"""Calls the AddCustom of the project that is named, among PyTorch's own operators and through torch.compile."""

import sys

import torch
import uncanny

add = uncanny.load(sys.argv[1])


def layer(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return add(x.relu(), y.T) * 2


x, y = torch.randn(33, 1000), torch.randn(1000, 33)
for function in (layer, torch.compile(layer, backend="aot_eager", fullgraph=True)):
    torch.testing.assert_close(function(x.npu(), y.npu()).cpu(), (x.relu() + y.T) * 2)
print(f"torch.ops.{add} agrees with PyTorch, eager and compiled")
