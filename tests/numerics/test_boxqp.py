import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkl.numerics.boxqp import BoxQP
from mkl.numerics.cholesky import factorise
from mkl.numerics.lanczos import lanczos


@pytest.mark.parametrize(
    ("method", "balanced"), [("pairs", True), ("pivots", True), ("pivots", False)]
)
@given(st.integers(0, 999), st.integers(1, 20), st.sampled_from([0.0, 0.3]))
def test_reaches_the_optimum_of_a_conic_solver(method, balanced, seed, rank, epsilon):
    random, n = np.random.default_rng(seed), 14
    R, c = random.normal(size=(rank, n)), random.normal(size=n)
    lo, hi = -random.integers(0, 3, n).astype(float), random.uniform(0.1, 2, n)
    program = BoxQP(R.T @ R, c.copy(), np.zeros(n), lo, hi, epsilon, balanced)
    if method == "pairs":
        assert program.by_pairs(1e-9, 10**6)
    else:
        program.solve(1e-9)

    x = cp.Variable(n)
    value = c @ x - epsilon * cp.norm1(x) - cp.sum_squares(R @ x) / 2
    constraints = [lo <= x, x <= hi, *[cp.sum(x) == 0] * balanced]
    best = cp.Problem(cp.Maximize(value), constraints).solve("CLARABEL")
    x.value = program.x
    assert all(constraint.value(1e-10) for constraint in constraints)
    assert value.value == pytest.approx(best, abs=1e-6)
    np.testing.assert_allclose(program.g, c - R.T @ R @ program.x, atol=1e-9)


def test_a_slightly_indefinite_matrix_is_factorised_with_a_small_jitter():
    R = np.random.default_rng(0).normal(size=(3, 10))
    M = R.T @ R - 1e-8 * np.eye(10)
    factor = factorise(M.copy())
    U = np.triu(factor.U)
    np.testing.assert_allclose(U.T @ U, M + np.diag(factor.jitter), atol=1e-12)
    assert factor.jitter.max() < 1e-4


def test_lanczos_finds_isolated_extremes():
    random = np.random.default_rng(0)
    basis = np.linalg.qr(random.normal(size=(200, 200)))[0]
    M = basis * np.r_[-1, random.uniform(0, 1, 198), 9] @ basis.T
    values, vectors = lanczos(M.dot, random.normal(size=200), 20)
    np.testing.assert_allclose(values[[0, -1]], [-1, 9])
    assert abs(vectors[0] @ basis[:, 0]) == pytest.approx(1)


def test_pivots_finish_from_many_more_free_variables_than_the_rank():
    random, n = np.random.default_rng(0), 150
    R, c, ones = random.normal(size=(5, n)), random.normal(size=n), np.ones(n)
    program = BoxQP(R.T @ R, c.copy(), np.zeros(n), -ones, ones)
    assert program.by_pivots(1e-9)
    x = cp.Variable(n)
    value = c @ x - cp.sum_squares(R @ x) / 2
    cp.Problem(cp.Maximize(value), [cp.abs(x) <= 1, cp.sum(x) == 0]).solve("CLARABEL")
    np.testing.assert_allclose(program.x, x.value, atol=1e-5)
