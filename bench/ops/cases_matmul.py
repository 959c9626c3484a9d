"""Matrix products: square, of a few rows, in batches, and with quantised weights."""

import functools
from collections.abc import Iterator

import torch
from client import INT4, Described

from ops import peers
from ops.case import FLOATS, Case, Maker, Work

GROUP = 32


def product(new: Maker, sizes: tuple[int, int, int], dtype: torch.dtype, transposed: bool) -> Work:
    m, k, n = sizes
    x, out = new((m, k), dtype), new((m, n), dtype)
    weight = new((n, k), dtype).t() if transposed else new((k, n), dtype)
    others = peers.onednn_product(x, weight, out)
    if transposed:
        others |= peers.onnx_runtime("Gemm", [x, weight.t()], [out], transB=1)
        others |= peers.ggml(lambda g: g.mul_mat(g.tensor(weight.t()), g.tensor(x.float())))
    else:
        others |= peers.onnx_runtime("MatMul", [x, weight], [out])
    is_half = dtype == torch.float16
    pytorch = (lambda: (x.float() @ weight.float()).half()) if is_half else (lambda: torch.mm(x, weight, out=out))
    return Work("Mm", [x, weight, out, 0], out, pytorch, others, not is_half, 2 * m * k * n)


def batch(new: Maker, dtype: torch.dtype) -> Work:
    queries, keys, out = new((32, 256, 64), dtype), new((32, 256, 64), dtype), new((32, 256, 256), dtype)
    turned = keys.mT
    others = peers.ggml(lambda g: g.mul_mat(g.tensor(keys), g.tensor(queries.float())))
    is_half = dtype == torch.float16
    pytorch = (
        (lambda: (queries.float() @ turned.float()).half())
        if is_half
        else (lambda: torch.bmm(queries, turned, out=out))
    )
    return Work("BatchMatMul", [queries, turned, out, 0], out, pytorch, others, not is_half, 2 * 64 * out.numel())


def quantised(new: Maker, sizes: tuple[int, int, int], bits: int) -> Work:
    """As llama.cpp calls it."""
    m, k, n = sizes
    x, out = new((m, k), torch.float16), new((m, n), torch.float16)
    whole = torch.randint(-(2 ** (bits - 1)), 2 ** (bits - 1), (n, k), dtype=torch.int8)
    scales = new((n, k // GROUP), torch.float16, (1 + torch.rand(n, k // GROUP)) / 2 ** (bits + 3))
    exact = whole * scales.float().repeat_interleave(GROUP, 1)
    if bits == 8:
        weight: object = new((n, k), torch.int8, whole).t()
    else:
        nibbles = new((n, k // 2), torch.int8, (whole[:, 0::2] & 15) | (whole[:, 1::2] << 4))
        weight = Described(nibbles, dtype=INT4, shape=(k, n), strides=(1, k))
    kind = peers.GGML_Q8_0 if bits == 8 else peers.GGML_Q4_0
    others = peers.ggml(lambda g: g.mul_mat(g.tensor(exact, kind), g.tensor(x.float())))
    arguments = [x, weight, scales.t(), None, None, None, None, GROUP, out]
    return Work(
        "WeightQuantBatchMatmulV2", arguments, out, lambda: (x.float() @ exact.t()).half(), others, False, 2 * m * k * n
    )


def cases(new: Maker) -> Iterator[Case]:
    def named(sizes: tuple[int, int, int]) -> str:
        return "x".join(map(str, sizes))

    for name, dtype in FLOATS.items():
        for sizes in [(32, 32, 32), (256, 256, 256), (2048, 2048, 2048), (1, 8192, 8192), (16, 4096, 4096)]:
            yield Case(f"matmul {name} {named(sizes)}", functools.partial(product, new, sizes, dtype, False))
        for sizes in [(1, 576, 1536), (1, 8192, 8192), (16, 4096, 4096), (512, 4096, 4096)]:
            yield Case(f"linear {name} {named(sizes)}", functools.partial(product, new, sizes, dtype, True))
        yield Case(f"batch_matmul {name} 32x256x64x256", functools.partial(batch, new, dtype))
    for bits in (8, 4):
        for sizes in [(1, 576, 576), (1, 576, 49152), (1, 4096, 4096), (512, 576, 1536), (512, 4096, 4096)]:
            yield Case(f"quantised int{bits} {named(sizes)}", functools.partial(quantised, new, sizes, bits))
