"""Machines along a path of C, by rough pairs, against scikit-learn and the exact solver."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import mkl
from mkl.newton.boxes import Boxes, BoxPath, RidgePath
from mkl.newton.task import Task

CS = 0.01, 0.1, 3.0, 1000.0


def solved(steps, K, accuracy):
    return (BoxPath.of(steps) or RidgePath.of(steps)).solve(K, accuracy)


@pytest.mark.parametrize("classes", [2, 7])
def test_each_step_is_libsvms_machine(classes):
    X = np.random.default_rng(0).normal(size=(70, 7))
    K, y = rbf_kernel(X), X[:, :classes].argmax(axis=1)
    steps = [mkl.Problem([K], y, mkl.Margin(C)).goal.tasks for C in CS]
    _, f, bias = solved(steps, K, 1e-8)
    for C, tasks, scores in zip(CS, steps, f + bias[:, :, None], strict=True):
        for task, own in zip(tasks, scores, strict=True):
            expected = SVC(C=C, kernel="precomputed", tol=1e-9).fit(K, task.c).decision_function(K)
            np.testing.assert_allclose(own, expected, atol=1e-5)


@pytest.mark.parametrize("classes", [2, 5])
def test_the_squared_hinge_is_a_hard_margin_on_the_kernel_plus_its_ridge(classes):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(70, 5)), random.choice([0.5, 1, 3], 70)
    K, y, Cs = rbf_kernel(X), X[:, :classes].argmax(axis=1), CS[:3]
    losses = [mkl.Margin(C, "squared_hinge") for C in Cs]
    steps = [mkl.Problem([K], y, one, sample_weight=weights).goal.tasks for one in losses]
    _, f, bias = solved(steps, K, 1e-8)
    for C, tasks, scores in zip(Cs, steps, f + bias[:, :, None], strict=True):
        for task, own in zip(tasks, scores, strict=True):
            hard = SVC(C=1e9, kernel="precomputed", tol=1e-9)
            hard.fit(K + np.diag(1 / (C * weights)), task.c)
            np.testing.assert_allclose(own, hard.decision_function(K), atol=1e-5)


@settings(max_examples=25)
@given(
    st.integers(0, 99),
    st.booleans(),
    st.sampled_from(["gaussian", "linear", "nearly constant"]),
    st.sampled_from([1e-60, 1.0, 1e60]),
)
def test_any_kernel_in_any_unit_reaches_the_optimum(seed, values, kind, unit):
    random = np.random.default_rng(seed)
    X, weights = random.normal(size=(40, 3)), random.choice([0, 1, 1, 3], 40)
    X[-1], weights[:3] = X[-2], 1
    y = X[:, :2] ** 2 if values else np.r_[0:3, random.integers(3, size=37)]
    kernels = {"gaussian": rbf_kernel(X), "linear": X @ X.T, "nearly constant": rbf_kernel(X) + 1e4}
    K = kernels[kind] * unit
    criteria = [mkl.SVR(C / unit, 0.1) if values else mkl.Margin(C / unit) for C in CS]
    steps = [mkl.Problem([K], y, one, sample_weight=weights).goal.tasks for one in criteria]
    for tasks, beta, f, bias in zip(steps, *solved(steps, K, 1e-6), strict=True):
        np.testing.assert_allclose(f, beta @ K, atol=1e-5)
        assert all(map(Task.allows, tasks, map(Task.repaired, tasks, beta)))
        np.testing.assert_allclose(beta.sum(axis=1), 0, atol=1e-11 * np.abs(beta).sum())
        rows = Boxes.of(tasks).rows
        gap = rows.primal(beta, f, bias[:, None]) - rows.dual(beta, f)
        assert abs(gap) <= 1e-6 * (rows.hi - rows.lo).sum()


@given(st.integers(0, 99), st.sampled_from([0.01, 1, 100]))
@settings(max_examples=15)
def test_the_multiples_are_those_of_each_task(seed, C):
    random = np.random.default_rng(seed)
    K, y = rbf_kernel(random.normal(size=(20, 3))), random.normal(size=(20, 4))
    tasks = mkl.Problem([K], y, mkl.SVR(C, 0.1)).goal.tasks
    beta = np.array([y[:, 0] - y[:, 0].mean(), y[:, 1].mean() - y[:, 1], y[:, 2], np.zeros(20)])
    expected = [*map(Task.multiple, tasks, beta, beta @ K)]
    np.testing.assert_allclose(Boxes.of(tasks).multiples(beta, beta @ K), expected)
