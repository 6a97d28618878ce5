import math
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

import mkl
from mkl.generalisation import largest_forms
from tests.solvers.bank import CANCER, WEIGHTS, WINE, N, arguments

SIGNS = np.random.default_rng(0).choice([-1.0, 1.0], (3, N))


@pytest.mark.filterwarnings("ignore:pnorm")
@pytest.mark.parametrize(
    ("criterion", "weights"), [*(("hinge", each) for each in WEIGHTS), ("learned-C", "p2")]
)
def test_the_largest_form_is_that_of_a_conic_solver(criterion, weights):
    problem = mkl.Problem(**arguments(criterion, weights))
    terms = [problem.basis.kernel(i) / problem.r[i] for i in range(len(problem.basis))]
    w, u = cp.Variable(len(terms)), cp.Parameter(len(terms))
    if "signed" in weights:
        limits = [sum(w[i] * K for i, K in enumerate(terms)) >> 0, cp.sum(w) == 1]
    elif weights == "elastic":
        limits = [w >= 0, 0.6 * cp.sum(w) + 0.4 * cp.sum_squares(w) <= 1]
    else:
        limits = [w >= 0, cp.pnorm(w, WEIGHTS[weights].p) <= 1]
    program = cp.Problem(cp.Maximize(u @ w), limits)
    for sigma, ours in zip(SIGNS, largest_forms(problem, SIGNS), strict=True):
        u.value = np.array([sigma @ K @ sigma for K in terms])
        exact = program.solve(solver="CLARABEL")
        assert exact * (1 - 1e-6) <= ours <= exact * (1 + (2e-3 if "signed" in weights else 1e-6))


def test_with_one_kernel_the_terms_are_those_of_the_formula():
    K, y, n = CANCER[0][2], CANCER[1][:12], 12
    fit = mkl.learn([K], y, scale="none", tol=1e-7)
    bound = mkl.error_bound(fit, 0.1, draws=4000)
    assert bound.rademacher == pytest.approx(K.trace(), abs=4 * bound.standard_error)
    svm = SVC(kernel="precomputed", tol=1e-8).fit(K[:n, :n], y)
    beta, support = svm.dual_coef_[0], np.ix_(svm.support_, svm.support_)
    kappa = bound.rademacher / (2 * n)
    squared_norm = beta @ K[support] @ beta + svm.intercept_[0] ** 2 / kappa
    k = math.ceil(math.sqrt((bound.rademacher + 2 * n * kappa) * squared_norm / n))
    hinge = np.maximum(1 - (2 * y - 1) * svm.decision_function(K[:n, :n]), 0).mean()
    rest = (4 + math.sqrt(4 * math.log(k * (k + 1) / 0.1)) + k) / math.sqrt(n)
    assert bound.value == pytest.approx(hinge + rest, rel=1e-4)
    assert bound.vacuous
    assert str(bound).startswith("The bound is vacuous")


def test_on_many_easy_samples_it_says_something_true():
    random = np.random.default_rng(0)
    y = random.integers(2, size=1500)
    X = random.normal(size=(1500, 2)) * 0.3 + np.c_[2 * y - 1, 0 * y]
    fit = mkl.learn([np.outer(x, x) for x in X.T], y[:700], mkl.Margin(0.05))
    bound = mkl.error_bound(fit)
    assert np.mean(fit.predict()[700:] != y[700:]) <= bound.value < 1
    assert not bound.vacuous
    assert "a random 700 of the 800 unlabelled" in str(bound)
    assert "no better than guessing" in str(replace(bound, hinge=0.6, confidence=0.1))


@given(st.floats(1e-6, 0.5), st.floats(1e-3, 1e3))
def test_more_confidence_costs_more_and_units_do_not_matter(delta, factor):
    fit, rescaled = mkl.learn(*CANCER), mkl.learn(CANCER[0] * factor, CANCER[1])
    bound = mkl.error_bound(fit, delta)
    assert bound.n == 4
    assert mkl.error_bound(fit, delta / 2).value > bound.value
    assert mkl.error_bound(rescaled, delta).value == pytest.approx(bound.value, rel=1e-2)


@pytest.mark.parametrize(
    ("learned", "options", "message"),
    [
        (CANCER, {"delta": 1.0}, "delta is a probability"),
        (CANCER, {"draws": 1}, "at least 2"),
        (WINE, {}, "two classes"),
        ((*CANCER, mkl.Alignment()), {}, "margin criterion"),
        ((CANCER[0][:, :20, :20], CANCER[1]), {}, "this fit has none"),
    ],
)
def test_what_the_theorem_does_not_cover_is_refused(learned, options, message):
    with pytest.raises(mkl.InputError, match=message):
        mkl.error_bound(mkl.learn(*learned), **options)
