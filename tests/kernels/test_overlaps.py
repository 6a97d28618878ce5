import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import mkl
from mkl.kernels import Bank, ComputedStack
from mkl.kernels.stacks import computed, sets
from mkl.kernels.stacks.sets import SetStack
from mkl.kernels.stacks.stored import StoredStack

TYPES = st.sampled_from([np.float32, float])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sampled_from([1, 2, 7, 9, 33, 150]), st.integers(1, 3), TYPES, TYPES)
def test_one_pass_gives_the_overlaps_and_the_products(n, count, stored, single):
    random = np.random.default_rng(n)
    K, M, B = (
        random.normal(size=(3, n, n)),
        random.normal(size=(n, n)),
        random.normal(size=(count, n)),
    )
    K, M = (K + K.mT).astype(stored), (M + M.T).astype(single)
    overlaps, products = StoredStack(K, "abc").overlaps_and_products(np.triu(M), B)
    assert_allclose(overlaps, np.tensordot(K.astype(float), M.astype(float)), atol=1e-10)
    assert_allclose(products, B @ K, atol=1e-10)


@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e30])
def test_sets_in_any_unit_have_their_overlaps_in_single_precision(unit):
    random, members = np.random.default_rng(0), [np.arange(5), np.arange(3, 9)]
    X, A = unit * random.normal(size=(9, 20)), random.normal(size=(20, 20))
    X[0], M = 0, A @ A.T
    found, _ = SetStack.of(X, members, "ab").overlaps_and_products(
        np.triu(M).astype(np.float32), A[:1]
    )
    assert_allclose(found, [np.vdot(X[own].T @ X[own], M) for own in members], rtol=1e-5)


@pytest.mark.parametrize("genes", [30, 200])  # among many, the sets' matrices are held
def test_sets_give_a_search_what_their_matrices_would(genes):
    random = np.random.default_rng(0)
    X, A, B = (random.normal(size=(rows, 12)) for rows in (genes, 12, 2))
    members = [random.choice(genes, size, replace=False) for size in (3, 25, 25, 10)]
    stack, K = SetStack.of(X, members, "abcd"), np.array([X[own].T @ X[own] for own in members])
    mu, M = np.array([1.0, 0.0, 2.0, -0.5]), A @ A.T
    assert_allclose(np.triu(stack.triangle(mu)), np.triu(np.tensordot(mu, K, 1)), atol=1e-10)
    overlaps, products = stack.overlaps_and_products(np.triu(M), B)
    assert_allclose(overlaps, np.tensordot(K, M))
    assert_allclose(products, B @ K)
    stack.add_products(np.array([2, 0]), np.arange(12), -B, products)
    assert_allclose(products, B @ K * np.array([0, 1, 0, 1])[:, None, None], atol=1e-10)


def test_estimated_variances_are_near_and_leave_the_stack_exact(monkeypatch):
    monkeypatch.setattr(computed, "_ESTIMATED_FROM", 100)
    X = np.random.default_rng(0).normal(size=(600, 5))
    bank = Bank(["linear:standardize=false", "gaussian"]).fit(X + 1000)
    stack, K = ComputedStack(bank), bank.stack()
    exact = K.diagonal(0, 1, 2).mean(axis=1) - K.mean(axis=(1, 2))
    rough = stack.estimated().summary.variance
    assert_allclose(rough, exact, rtol=0.1)
    assert (abs(rough / exact - 1) > 1e-6).all()
    assert_allclose(stack.summary.variance, exact, rtol=1e-6)


@pytest.mark.parametrize(("factors", "noise"), [(0.0, 1.0), (10.0, 0.0)])
def test_auto_finds_the_same_weights_of_sets_in_single_precision(factors, noise, monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 400)) + factors * np.outer(*map(random.standard_normal, (60, 400)))
    X[1] = X[0]
    y = X[:, :20].sum(axis=1) + noise * random.normal(size=60)
    stack = SetStack.of(X.T.copy(), np.split(np.arange(400), 20), [f"S{i}" for i in range(20)])
    monkeypatch.setattr(sets, "_MOST_STORED", 0)
    exact = mkl.learn(stack, y, "auto")
    monkeypatch.setattr(sets, "_SINGLE_FROM", 0)
    rough = mkl.learn(stack, y, "auto")
    assert rough.converged
    assert (rough.mu != exact.mu).any()
    assert_allclose(rough.share, exact.share, atol=2e-3)
