import math

import pytest
import torch
from cases import NOT_IMPLEMENTED, assert_close, refused


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_triangular_solve(npu, cases, dtype):
    for _ in range(60):
        batch = [cases.choice([1, 2, 3] * 8 + [0]) for _ in range(cases.randint(0, 2))]
        order, columns = (min(cases.length(), 150) for _ in range(2))
        upper, transpose, unit = (cases.random() < 0.5 for _ in range(3))
        unit &= dtype == torch.float32
        a = cases.values([*cases.broadcastable_to(batch), order, order], dtype) / max(order, 4)
        a = (a.triu(1) if upper else a.tril(-1)) + torch.eye(order) * (1 if unit else cases.choice([1.5, -3]))
        b = cases.tensor([*cases.broadcastable_to(batch), order, columns], dtype)
        wanted = torch.linalg.solve_triangular(
            (a.mT if transpose else a).double(), b.double(), upper=upper != transpose
        )
        unread = torch.ones(order, order, dtype=torch.bool).tril(0 if unit else -1)
        a = cases.laid_out(a.masked_fill(unread if upper else unread.T, math.nan))
        x = b if b.shape == wanted.shape and cases.random() < 0.3 else cases.tensor(wanted.shape, dtype)
        m = cases.tensor([*wanted.shape[:-1], order], dtype)
        npu.TriangularSolve(b, a, upper, transpose, unit, x, m)
        assert_close(x, wanted, 16, 1)
        assert_close(m, a.expand(m.shape), 0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("upper", [False, True])
def test_large_solves(npu, cases, dtype, upper):
    few_columns = [([], 530, 70), ([2, 3], 270, 5), ([2], 301, 1), ([], 70, 1), ([], 1024, 1), ([], 1100, 2)]
    for batch, order, columns in [*few_columns, ([], 530, 140), ([2, 3], 270, 25), ([40], 70, 67)]:
        a = cases.laid_out(cases.values([*batch, order, order], dtype) / order + torch.eye(order))
        b, x = (cases.tensor([*batch, order, columns], dtype) for _ in range(2))
        npu.TriangularSolve(b, a, upper, False, False, x, torch.empty_like(a))
        assert_close(x, torch.linalg.solve_triangular(a.double(), b.double(), upper=upper), 16, 1)


@pytest.mark.parametrize("columns", [2, 140])
def test_many_small_terms_lose_no_digits(npu, cases, columns):
    a, b = (cases.values([1000, 1000], torch.float32) / 1000).tril() + torch.eye(1000), torch.ones(1000, columns)
    x = torch.empty_like(b)
    npu.TriangularSolve(b, a, False, False, False, x, torch.empty_like(a))
    assert_close(x, torch.linalg.solve_triangular(a.double(), b.double(), upper=False), 2)


def test_triangular_solve_refuses(npu):
    a, b = torch.eye(3), torch.zeros(3, 2)

    def call(b, a, unit=False):
        npu.TriangularSolve(b, a, True, False, unit, b.clone(), a.clone())

    with refused("self is FLOAT16"):
        call(b.half(), a.half())
    with refused("self is DOUBLE"):
        call(b.double(), a.double(), unit=True)
    with refused("A has the shape"):
        call(b, a[:2])
    with refused("do not broadcast"):
        call(b.repeat(2, 1, 1), a.repeat(3, 1, 1))
    with refused("xOut has the shape"):
        call(b, a.repeat(3, 1, 1))
    with refused("COMPLEX64", NOT_IMPLEMENTED):
        call(b.cfloat(), a.cfloat())
