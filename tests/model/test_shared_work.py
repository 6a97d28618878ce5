"""What tuning and refits take over from other fits, against fits that take nothing."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import mkl
from mkl.data import Matrices, join
from mkl.kernels.stacks.convert import as_stack
from mkl.model.narrowed import Narrowed
from mkl.model.recipe import Recipe
from mkl.model.tuning import Tuning


def built_for(recipe, classes=2):
    """The first kernel is constant, so that weights and kernels are numbered differently."""
    X = np.random.default_rng(0).normal(size=(90, 12))
    K = [np.ones((90, 90)), *(rbf_kernel(X[:, first : first + 4]) for first in range(9))]
    y = X[:, ::3].sum(axis=1)
    y = y if classes is None else y.argsort().argsort() * classes // 90
    return recipe.build(join(None, K, y))


@pytest.mark.parametrize(
    ("criterion", "weights", "classes"),
    [
        (mkl.Margin(10), mkl.NonNegative(), 2),
        (mkl.Margin(10), mkl.NonNegative(2), 7),
        (mkl.Margin("learn", "squared_hinge"), mkl.NonNegative(), 2),
        (mkl.Ridge(), mkl.NonNegative(pull=5), None),
    ],
)
def test_a_refit_starts_near_its_optimum_and_reaches_it(criterion, weights, classes):
    recipe = Recipe(criterion, weights, tol=1e-7)
    built = built_for(recipe, classes)
    start, errors = Narrowed(recipe.learn(built)), np.zeros(2)
    for gone in np.flatnonzero(start.fit.mu):
        rest = built.among(set(built.stack.names) - {built.stack.names[gone]})
        cold, warm = recipe.learn(rest), recipe.learn(rest, start)
        assert warm.converged
        assert warm.objective == pytest.approx(cold.objective, rel=2e-7)
        guesses = start.start_for(0, cold.problem)[0], np.delete(start.fit.mu, gone)
        for which, mu in enumerate(guesses):
            share = mu[:9] * cold.problem.r[:9]
            errors[which] += np.abs(share / share.sum() - cold.share).sum()
    assert errors[0] < errors[1] / 2


@pytest.mark.parametrize(("criterion", "classes"), [(mkl.Margin(), 3), (mkl.SVR(), None)])
def test_a_path_stops_solving_only_where_the_machine_stays(criterion, classes):
    recipe, values = Recipe(criterion, tol=1e-8), [0.1, 1, 3, 1e3, 1e4]
    built = built_for(recipe, classes)
    ranked = replace(recipe, only_ranks=True).path(built, values)
    for fit, value in zip(ranked, values, strict=True):
        expected = recipe.at(value).learn(built).decision_function()
        np.testing.assert_allclose(fit.decision_function(), expected, atol=1e-3)
    assert ranked[-1].objective == ranked[-2].objective != ranked[1].objective


def test_a_drop_that_leaves_an_indefinite_kernel_is_refused():
    X = np.random.default_rng(0).normal(size=(60, 4))
    y = X[:, 0] > 0
    kernels = {"good": np.outer(y, y) + 0.0, "other": rbf_kernel(X[:, 1:2])}
    kernels["bent"] = rbf_kernel(X) - 0.05 * np.eye(60)
    found = mkl.evaluate(kernels, y, folds=2, repeats=1, Cs=[1], baselines=False)
    for outcome in found.outcomes:
        assert "not positive semidefinite" in outcome.views.refused_without["good"]
        assert list(outcome.views.refused_alone) == ["bent"]


@settings(max_examples=10)
@given(st.integers(0, 99), st.integers(230, 237))
def test_large_cuts_are_numpys(seed, count):
    random = np.random.default_rng(seed)
    K = random.normal(size=(2, 250, 240))
    rows, columns = random.integers(-1, 250, count), random.integers(-1, 240, count)
    expected = np.pad(K, ((0, 0), (0, 1), (0, 1)))[:, rows][:, :, columns]
    np.testing.assert_array_equal(Matrices(("a", "b"), K).at(rows, columns).values, expected)
    with pytest.raises(IndexError):
        Matrices(("a", "b"), K).at(rows, columns + 240)


def test_the_products_of_many_rows_are_numpys():
    random = np.random.default_rng(0)
    K = np.array([rbf_kernel(random.normal(size=(30, 2))) for _ in range(3)])
    B = random.normal(size=(8, 30)) * (random.random(30) < 0.7)
    np.testing.assert_allclose(as_stack(K).products(B), B @ K, atol=1e-12)


def test_tuning_refuses_an_indefinite_kernel():
    X = np.random.default_rng(0).normal(size=(80, 4))
    kernels = {"good": rbf_kernel(X[:, :1]), "bent": np.round(rbf_kernel(X, gamma=0.01), 2)}
    built = Recipe().build(join(None, kernels, X[:, 0] > 0))
    with pytest.raises(mkl.InputError, match="not positive semidefinite"):
        Tuning((1, 1000)).search(Recipe(), built)


def test_a_view_alone_tells_apart_classes_whose_scores_are_close():
    """At a small C, each of many classes scores within 1e-4 of −1."""
    X = np.random.default_rng(0).normal(size=(200, 4))
    y = X.sum(axis=1).argsort().argsort() // 10
    kernels = {"a": rbf_kernel(X[:, :2]), "b": rbf_kernel(X[:, 2:])}
    train, test = np.arange(140), np.arange(140, 200)
    options = {"folds": [(train, test)], "Cs": [1e-3], "scale": "none", "baselines": False}
    (outcome,) = mkl.evaluate(kernels, y, **options).outcomes
    for view, K in kernels.items():
        exact = OneVsRestClassifier(SVC(C=1e-3, kernel="precomputed", tol=1e-10))
        expected = exact.fit(K[:140, :140], y[train]).decision_function(K[140:, :140])
        np.testing.assert_allclose(outcome.views.alone[view], expected, rtol=0, atol=1e-6)
