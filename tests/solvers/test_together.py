"""Many small tasks at once, against the same tasks one at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel

import mkl
from mkl.newton import together
from mkl.newton.boxes import Boxes, BoxPath
from mkl.newton.descent import Descent
from mkl.newton.inner import intercept
from mkl.newton.task import Task


def problem_of(seed, C, values):
    random = np.random.default_rng(seed)
    X, weights = random.normal(size=(48, 6)), random.choice([0, 1, 1, 3], 48)
    weights[:4] = 1
    y = X[:, :3] ** 2 if values else np.r_[0:4, X[4:, :4].argmax(axis=1)]
    K = [rbf_kernel(X[:, first : first + 2]) for first in range(5)]
    criterion = mkl.SVR(C, 0.1) if values else mkl.Margin(C)
    return K, y, criterion, weights


@settings(max_examples=15)
@given(st.integers(0, 99), st.sampled_from([0.01, 1, 300]), st.booleans())
def test_each_row_solves_its_task(seed, C, values):
    K, y, criterion, weights = problem_of(seed, C, values)
    tasks = mkl.Problem(K, y, criterion, sample_weight=weights).goal.tasks
    boxes = Boxes.of(tasks)
    (beta,), (f,), _ = BoxPath.at(boxes).solve(K[0], 1e-9)
    bias = np.array([*map(intercept, tasks, beta, f)])
    np.testing.assert_allclose(f, beta @ K[0], atol=1e-7)
    dual = sum(map(Task.dual, tasks, beta, f))
    assert boxes.rows.dual(beta, f) == pytest.approx(dual)
    assert sum(map(Task.primal, tasks, beta, f, bias)) == pytest.approx(dual)
    assert boxes.rows.primal(beta, f, bias[:, None]) == pytest.approx(dual)


@pytest.mark.parametrize("values", [False, True])
def test_the_hessian_is_that_of_the_plain_descent(values):
    K, y, criterion, weights = problem_of(0, 10, values)
    problem = mkl.Problem(K, y, criterion, sample_weight=weights)
    tasks, feasible = problem.goal.tasks, problem.feasible_set
    descent = together.descent_of(tasks, feasible, 1e-4, np.inf, None, None)
    point, among = descent.begin(feasible.uniform(), 1e-8), np.arange(5)
    descent._products.update(point.beta)
    assert isinstance(descent, together.Together)
    expected = Descent._curvature(descent, point, among)
    np.testing.assert_allclose(descent._curvature(point, among), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("values", [False, True])
@pytest.mark.parametrize(("C", "p"), [(0.01, 1), (1, 2), (1000, 1)])
def test_both_descents_reach_one_optimum(monkeypatch, values, C, p):
    K, y, criterion, weights = problem_of(1, C, values)
    ours = mkl.learn(K, y, criterion, mkl.NonNegative(p), tol=1e-7, sample_weight=weights)
    monkeypatch.setattr(together, "_MOST_SAMPLES", 0)
    plain = mkl.learn(K, y, criterion, mkl.NonNegative(p), tol=1e-7, sample_weight=weights)
    assert ours.converged
    assert ours.objective == pytest.approx(plain.objective, rel=2e-7)
