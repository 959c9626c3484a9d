"""Makes a PyTorch operator of the kernel in scale.asc."""

from pathlib import Path

import torch
import uncanny


def multiply(kernels, x: torch.Tensor, factor: float = 2.0) -> torch.Tensor:
    assert x.dtype == torch.float32
    y = torch.empty_like(x)
    kernels.scale[8](x, y, factor, x.numel())
    return y


function = uncanny.load(Path(__file__).with_suffix(".asc"), multiply)

if __name__ == "__main__":
    print(function(torch.arange(5.0).npu(), factor=0.5))
