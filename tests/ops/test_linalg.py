"""Factorisations, the rarer products and distances."""

import math

import pytest
import torch
from cases import FLOATS, NOT_IMPLEMENTED, assert_close, refused

REALS = [torch.float32, torch.float64]


def shapes(cases, count=14):
    """A batch, rows and columns. The last few take several blocks."""
    for _ in range(count):
        batch = [cases.choice([1, 2, 3] * 8 + [0]) for _ in range(cases.randint(0, 2))]
        yield batch, min(cases.length(), 40), min(cases.length(), 40)
    yield from [([], 150, 131), ([], 20, 90), ([], 170, 70)]


def identity_like(matrices):
    return torch.eye(matrices.shape[-1], dtype=torch.float64).expand(matrices.shape)


def assert_orthonormal(vectors):
    products = vectors.double().mT @ vectors.double()
    assert_close(products.to(vectors.dtype), identity_like(products), 64, 1)


@pytest.mark.parametrize("dtype", [*REALS, torch.float16])
def test_inverse_slogdet_and_cholesky(npu, cases, dtype):
    ulps = 1 if dtype == torch.float16 else 64
    for batch, n, _ in [*shapes(cases), ([], 270, 0)]:
        near = cases.values([*batch, n, n], torch.float64) / math.sqrt(max(n, 1)) / 6 + torch.eye(n)
        a = cases.laid_out(near[..., torch.randperm(n, generator=cases.generator), :].to(dtype))
        sign, logarithm = (cases.tensor(batch, dtype) for _ in range(2))
        npu.Slogdet(a, sign, logarithm)
        assert_close(sign, a.double().slogdet().sign, 0)
        assert_close(logarithm, a.double().slogdet().logabsdet, ulps, 1)
        wanted, out = a.double().inverse(), cases.choice([a, cases.tensor(a.shape, dtype)])
        npu.Inverse(a, out)
        assert_close(out, wanted, ulps, 1)

        square, upper = (near @ near.mT).to(dtype), cases.random() < 0.5
        unread = torch.ones(n, n, dtype=torch.bool).triu(1)
        npu.LinalgCholesky(cases.laid_out(square.masked_fill(unread.T if upper else unread, math.nan)), upper, out)
        assert_close(out, torch.linalg.cholesky(square.double(), upper=upper), ulps, 1)


def test_singular_and_indefinite_matrices(npu):
    a, out, sign, logarithm = torch.tensor([[1.0, 2], [2, 4]]), torch.zeros(2, 2), torch.ones(()), torch.ones(())
    npu.Slogdet(a, sign, logarithm)
    assert (sign, logarithm) == (0, -math.inf)
    npu.Inverse(a, out)
    assert not out.isfinite().any()
    npu.LinalgCholesky(a, False, out)
    assert_close(out, torch.tensor([[1, 0], [2, math.nan]]))


@pytest.mark.parametrize("dtype", REALS)
def test_qr(npu, cases, dtype):
    for batch, m, n in shapes(cases):
        size, mode = cases.choice([1, 1, 1e-25, 1e25]), cases.randint(0, 2)
        a = cases.laid_out((cases.values([*batch, m, n], dtype) + torch.eye(m, n) * 3 * math.sqrt(m + n)) * size)
        wanted = torch.linalg.qr(a.double(), ["reduced", "complete", "r"][mode])
        q, r = (cases.tensor(each.shape, dtype) for each in wanted)
        npu.Qr(a, mode == 0, q, r) if mode < 2 and cases.random() < 0.3 else npu.LinalgQr(a, mode, q, r)
        assert_close(q, wanted.Q, 64, 1)
        assert_close(r, wanted.R, 64, size * math.sqrt(m + n))


@pytest.mark.parametrize("dtype", REALS)
def test_svd(npu, cases, dtype):
    for batch, m, n in shapes(cases, 24):
        a, k, is_full = cases.values([*batch, m, n], dtype), min(m, n), cases.random() < 0.5
        kinds = [a, a, a * 1e-25, a * 1e25, a * 0, a.sign().relu(), a.triu(1), a.sum(-1, keepdim=True).expand(a.shape)]
        a = cases.laid_out(cases.choice([*kinds, a * 0.3 ** torch.arange(n)]))
        wanted = torch.linalg.svdvals(a.double())
        size = float(wanted.max()) if wanted.numel() else 0
        values, alone = (cases.tensor([*batch, k], dtype) for _ in range(2))
        u, v = (cases.tensor([*batch, length, length if is_full else k], dtype) for length in (m, n))
        npu.Svd(a, is_full, True, values, u, v)
        npu.Svd(a, is_full, False, alone, None, None)
        for each in (values, alone):
            assert_close(each, wanted, 32, size)
        assert_orthonormal(u)
        assert_orthonormal(v)
        assert_close(a, (u[..., :k].double() * values[..., None, :]) @ v[..., :k].double().mT, 32, size)
    values = torch.zeros(2)
    npu.Svd(torch.tensor([[1, math.inf], [0, 1]]), False, False, values, None, None)
    assert values.isnan().all()


@pytest.mark.parametrize("dtype", REALS)
def test_svd_that_threads_share(npu, cases, dtype):
    a = cases.values([600, 300], dtype) @ cases.values([300, 530], dtype)
    values, u, v = (torch.zeros(shape, dtype=dtype) for shape in ([530], [600, 530], [530, 530]))
    npu.Svd(a, False, True, values, u, v)
    wanted = torch.linalg.svdvals(a.double())
    assert_close(values, wanted, 32, float(wanted[0]))
    assert_close(a, (u.double() * values) @ v.double().mT, 32, float(wanted[0]))


@pytest.mark.parametrize("dtype", [*FLOATS, torch.float64, torch.int32])
def test_products_with_vectors(npu, cases, dtype):
    beta, alpha = (0.5, -2.0) if dtype.is_floating_point else (3, -2)
    wide = torch.float64 if dtype.is_floating_point else torch.int64
    ulps = 16 if dtype in REALS else 1
    for _ in range(8):
        m, n = cases.length(), min(cases.length(), 130)
        a, x, y = cases.tensor([m, n], dtype), cases.tensor([n], dtype), cases.tensor([m], dtype)
        out, number = cases.tensor([m], dtype), cases.tensor([], dtype)
        npu.Addmv(y, a, x, alpha, beta, out, 0)
        assert_close(out, beta * y.to(wide) + alpha * (a.to(wide) @ x.to(wide)), ulps, math.sqrt(n))
        npu.Mv(a, x, out, 0)
        assert_close(out, a.to(wide) @ x.to(wide), ulps, math.sqrt(n))
        number = number if dtype.is_floating_point else number.long()
        npu.Trace(a, number)
        assert_close(number, a.to(wide).trace(), ulps, math.sqrt(n))
        scale = cases.choice([0, 1, beta])
        wanted = scale * a.to(wide) + alpha * y.to(wide).outer(x.to(wide))
        npu.InplaceAddr(a, y, x, scale, alpha)
        assert_close(a, wanted, 2, 4)
    for n in (0, 1, 77, 32768, 50_001):
        x, y, number = cases.tensor([n], dtype), cases.tensor([n], dtype), cases.tensor([], dtype)
        npu.Dot(x, y, number)
        assert_close(number, x.to(wide) @ y.to(wide), ulps, math.sqrt(n))


def test_addr_of_booleans(npu, cases):
    a, x, y, out = (cases.tensor(shape, torch.bool) for shape in ([5, 7], [5], [7], [5, 7]))
    npu.Addr(a, x, y, None, None, out)
    assert_close(out, torch.addr(a, x, y))


@pytest.mark.parametrize("dtype", [*REALS, torch.bfloat16])
def test_sums_of_batches_and_products_of_doubles(npu, cases, dtype):
    for _, m, n in shapes(cases, 6):
        count, k = cases.randint(0, 3), min(cases.length(), 140)
        a, b, c = (cases.tensor(shape, dtype) for shape in ([count, m, k], [cases.choice([1, count]), k, n], [m, n]))
        products, out = a.double() @ b.double(), cases.tensor([count, m, n], dtype)
        cases.choice([npu.MatmulWeightNz, npu.BatchMatMulWeightNz])(a, b, out, 0)
        assert_close(out, products, 16, math.sqrt(k))
        wanted = 0.5 * c.double() + 2 * products.sum(0)
        total = cases.tensor([m, n], dtype)
        npu.Addbmm(c, a, b, 0.5, 2.0, total, 0)
        assert_close(total, wanted, 16, math.sqrt(3 * k))
        npu.InplaceAddbmm(c, a, b, 0.5, 2.0, 0)
        assert_close(c, wanted, 16, math.sqrt(3 * k))
        if count:
            wanted = c.double() - products[0]
            npu.AddmmWeightNz(c, a[0], b[0], 1, -1, c, 0)
            assert_close(c, wanted, 16, math.sqrt(k))


@pytest.mark.parametrize("dtype", [*FLOATS, torch.float64, torch.int32])
def test_cross(npu, cases, dtype):
    for _ in range(6):
        shape = cases.shape(1, 3)
        axis = cases.randrange(len(shape))
        shape[axis] = 3
        other = [length if i == axis else cases.choice([1, length]) for i, length in enumerate(shape)]
        a, b, out = (cases.tensor(each, dtype) for each in (shape, other, shape))
        npu.LinalgCross(a, b, axis, out)
        assert_close(out, torch.linalg.cross(a.double(), b.double(), dim=axis), 2, 4)


@pytest.mark.parametrize("dtype", FLOATS)
def test_transform_bias_rescale_qkv(npu, cases, dtype):
    qkv, bias = cases.tensor([2, 5, 72], dtype), cases.tensor([72], dtype)
    outs = [cases.tensor([2, 4, 5, 6], dtype) for _ in range(3)]
    npu.TransformBiasRescaleQkv(qkv, bias, 4, *outs)
    for got, wanted in zip(outs, torch._transform_bias_rescale_qkv(qkv.double(), bias.double(), 4), strict=True):
        assert_close(got, wanted, 2, 1)


@pytest.mark.parametrize("p", [0, 0.5, 1, 1.5, 2, 3, math.inf])
def test_distances(npu, cases, p):
    for batch, m, n in shapes(cases, 5):
        dtype, width = cases.choice([torch.float32, *FLOATS]), cases.choice([1, 3, 9, 20])
        ulps = 32 if dtype == torch.float32 else 1
        # On this grid differences are exact, and some are 0 or equal.
        x1, x2 = (
            cases.laid_out((cases.values(shape, dtype) * 8).round() / 8)
            for shape in ([*batch, m, width], [*cases.broadcastable_to(batch), n, width])
        )
        leaf = x1.double().requires_grad_()
        wanted = torch.cdist(leaf, x2.double(), p, "donot_use_mm_for_euclid_dist")
        out, feedback, gradient = (cases.tensor(each.shape, dtype) for each in (wanted, wanted, x1))
        npu.Cdist(x1, x2, p, 0, out)
        assert_close(out, wanted.detach(), ulps)
        npu.CdistBackward(feedback, x1, x2, out, -1 if p == math.inf else p, gradient)
        slopes = torch.autograd.grad(wanted, leaf, feedback.double())[0]
        assert_close(gradient, slopes, ulps + 1, float(slopes.abs().max()) + 1 if slopes.numel() else 0)
        points, out = cases.tensor([m, width], dtype), cases.tensor([m * (m - 1) // 2], dtype)
        npu.Pdist(points, p, out)
        assert_close(out, torch.pdist(points.double(), p), ulps)


def test_linalg_refuses(npu):
    a, wide = torch.eye(3), torch.zeros(3, 4)
    with refused("must be square"):
        npu.Inverse(wide, wide.clone())
    with refused("COMPLEX64", NOT_IMPLEMENTED):
        npu.Inverse(a.cfloat(), a.cfloat())
    with refused("R has the shape"):
        npu.LinalgQr(wide, 0, a.clone(), a.clone())
    with refused("mode is 3"):
        npu.LinalgQr(a, 3, a.clone(), a.clone())
    with refused("3 along dim 1"):
        npu.LinalgCross(wide, wide, 1, wide.clone())
    with refused("differ in width"):
        npu.Cdist(a, wide, 2, 0, a.clone())
    with refused("p is -2"):
        npu.Pdist(a, -2, a[0].clone())
    with refused("tensor has the shape"):
        npu.Dot(a[0], wide[0], torch.zeros(()))
