import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mkl
from mkl.kernels.stacks import stored
from mkl.newton.products import Products
from tests.kernels.test_stored import whole_number_kernels


@given(st.integers(0, 999), st.integers(1, 3))
def test_kernels_that_lag_are_never_overestimated_and_catch_up_exactly(seed, tasks):
    random, K = np.random.default_rng(seed), whole_number_kernels(seed, 6, 12)
    space = mkl.Problem(K, np.arange(12) % 2).feasible_set.space
    products, beta = Products(space, tasks), np.zeros((tasks, 12))
    for step in range(7):
        beta = beta + random.normal(size=beta.shape) * (random.random(12) < 0.6)
        true = np.einsum("tj,ijk,tk->i", beta, K, beta) / (2 * space.r)
        only = np.sort(random.permutation(6)[: random.integers(1, 6) if step % 6 else 6])
        u = products.update(beta, only)
        np.testing.assert_allclose(u[only], true[only], atol=1e-9)
        assert (u <= true + 1e-9).all()
        assert products.is_whole == (len(only) == 6)
    np.testing.assert_allclose(products.scores(np.ones(6)), beta @ K.sum(axis=0), atol=1e-9)


def test_the_estimate_is_exact_for_kernels_of_rank_one():
    X, first, second = np.split(np.random.default_rng(0).normal(size=(5, 9)), [3, 4])
    space = mkl.Problem(X[:, :, None] * X[:, None], np.arange(9) % 2).feasible_set.space
    products = Products(space, 1)
    products.update(first)
    np.testing.assert_allclose(products.estimate(second), (X @ second[0]) ** 2 / (2 * space.r))


@given(st.integers(0, 999), st.floats(0, 1), st.floats(0, 1))
def test_sums_of_classes_change_no_product(seed, share, other_share):
    random, K = np.random.default_rng(seed), whole_number_kernels(seed, 5, 20)
    y = np.arange(17) % 2  # and three without a label
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stored, "_WORTH_ANTICIPATING", 0)
        stack = mkl.Problem(K, y).stack
    beta, bounded = np.zeros(20), random.random(17) < np.where(y, share, other_share)
    free = random.random(17) * (random.random(17) < 0.3)
    beta[:17] = np.where(y, 2.0, -0.7) * np.where(bounded, 1, free)
    np.testing.assert_allclose(stack.products(beta[None])[:, 0], K @ beta, atol=1e-9)
    np.testing.assert_allclose(stack.quadratic_forms(beta[None]), K @ beta @ beta, atol=1e-9)


def test_a_class_at_its_bound_needs_no_row(monkeypatch):
    monkeypatch.setattr(stored, "_WORTH_ANTICIPATING", 0)
    K, y = whole_number_kernels(0, 5, 20), np.arange(20) % 2
    stack, beta = mkl.Problem(K, y).stack, y - 0.5
    wanted, K[:] = K @ beta, 0
    np.testing.assert_allclose(stack.products(beta[None])[:, 0], wanted)
