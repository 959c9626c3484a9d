"""torch.compile with TorchAir's back end, which builds a graph and runs it in a ge::Session."""

from pathlib import Path

import pytest
import torch
import torch_npu
import torchair
import uncanny


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = torch.nn.Embedding(100, 64)
        self.norms = torch.nn.ModuleList(torch.nn.LayerNorm(64) for _ in range(2))
        self.qkv, self.out = torch.nn.Linear(64, 192), torch.nn.Linear(64, 64)
        self.mlp = torch.nn.Sequential(torch.nn.Linear(64, 128), torch.nn.GELU(), torch.nn.Linear(128, 64))

    def forward(self, tokens):
        x = self.embedding(tokens)
        q, k, v = self.qkv(self.norms[0](x)).view(*tokens.shape, 3, 4, 16).permute(2, 0, 3, 1, 4)
        weights = torch.softmax(q @ k.transpose(-1, -2) / 4, -1)
        x = x + self.out((weights @ v).transpose(1, 2).reshape(x.shape))
        return x + self.mlp(self.norms[1](x))


def compiled(function, dynamic=False):
    torch.compiler.reset()
    return torch.compile(function, backend=torchair.get_npu_backend(), dynamic=dynamic, fullgraph=True)


@pytest.mark.parametrize("dynamic", [False, True])
@torch.no_grad()
def test_transformer(dynamic):
    torch.manual_seed(0)
    model = Block().eval()
    batches = [torch.randint(100, (2, length)) for length in (12, 12, 7)]
    wanted = [model(tokens) for tokens in batches]
    graph = compiled(model.npu(), dynamic)
    for tokens, want in zip(batches, wanted, strict=True):
        torch.testing.assert_close(graph(tokens.npu()).cpu(), want, atol=2e-3, rtol=1e-3)


def test_fused_operators():
    def layer(x, residual, gamma):
        normal = torch_npu.npu_add_rms_norm(x, residual, gamma)[0]
        return torch_npu.npu_rms_norm(torch_npu.npu_swiglu(normal), gamma[:32])[0]

    torch.manual_seed(0)
    inputs = [torch.randn(shape).npu() for shape in ((5, 64), (5, 64), (64,))]
    torch.testing.assert_close(compiled(layer)(*inputs).cpu(), layer(*inputs).cpu())


def test_custom_operator():
    plus = uncanny.load(Path(__file__).resolve().parents[1] / "sweep/project", "Plus")
    x, y = torch.randn(7, 331), torch.randn(7, 331)
    got = compiled(lambda a, b: plus(a * 2, b, bug=0).relu())(x.npu(), y.npu())
    torch.testing.assert_close(got.cpu(), (x * 2 + y).relu())
