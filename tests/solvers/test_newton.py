import _thread
import threading
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

import mkl
from mkl.newton.curvature import curvature, fading
from mkl.newton.descent import Descent
from mkl.newton.inner import Inner
from mkl.newton.products import Products
from mkl.numerics.hessian import scaled
from problems.random_problems import random_problem
from tests.footprints import modules_after
from tests.samples import sample

K, y = sample()
CRITERIA = st.sampled_from(
    [mkl.Margin(), mkl.Margin(5, "squared_hinge"), mkl.Fisher(), mkl.Alignment(), mkl.SVR()]
)


@pytest.mark.parametrize("criterion", [mkl.Margin(), mkl.Ridge(), mkl.Ridge(1, False), mkl.SVR()])
def test_the_gradient_and_curvature_are_those_of_finite_differences(criterion):
    problem, w, h = mkl.Problem(K, y, criterion), np.array([0.4, 0.1, 0.2, 0.3]), 1e-6

    def at(w):
        products = Products(problem.feasible_set.space, 1)
        point = Descent(problem.goal.tasks, problem.feasible_set, 1e-9, products=products).begin(
            w, 1e-13
        )
        u = products.update(point.beta)
        return point.value, u, curvature(problem.goal.tasks, point, products, np.arange(4))

    J, u, model = at(w)
    pairs = [(at(w + step), at(w - step)) for step in h * np.eye(4)]
    np.testing.assert_allclose([(b[0] - a[0]) / (2 * h) for a, b in pairs], u, rtol=1e-6)
    H = np.array([(b[1] - a[1]) / (2 * h) for a, b in pairs])
    np.testing.assert_allclose(
        model, H - 0.9 * np.outer(H @ w, H @ w) / (2 * J), atol=1e-5 * H.max()
    )


@given(st.integers(0, 999), CRITERIA, st.sampled_from([mkl.NonNegative(), mkl.Signed()]))
def test_rescaling_and_reordering_change_no_prediction(seed, criterion, weights):
    random = np.random.default_rng(seed)
    kernels, samples = random.permutation(4), random.permutation(len(y))
    labels = np.where(np.arange(len(y)) < 60, y, np.nan)
    moved = (K * 10 ** random.uniform(-6, 6, (4, 1, 1)))[kernels][:, samples][:, :, samples]
    plain = mkl.learn(K, labels, criterion, weights, tol=1e-7)
    fit = mkl.learn(moved, labels[samples], criterion, weights, tol=1e-7)
    np.testing.assert_allclose(
        fit.decision_function(), plain.decision_function()[samples], atol=5e-3
    )


@given(st.integers(0, 999), CRITERIA, st.floats(1e-4, 0.5))
def test_no_bound_passes_the_optimum_and_signed_is_never_worse(seed, criterion, tol):
    X = np.random.default_rng(seed).normal(size=(4, 30, 3))
    kernels = (X @ X.transpose(0, 2, 1) + 1) ** np.arange(1, 5)[:, None, None]
    labels, sign = X[1, :24, 0] > np.median(X[1, :24, 0]), -1 if criterion == mkl.Alignment() else 1
    optima = []
    for weights in mkl.NonNegative(), mkl.Signed():
        rough = mkl.learn(kernels, labels, criterion, weights, tol=tol)
        optima.append(sign * mkl.learn(kernels, labels, criterion, weights, tol=1e-6).objective)
        slack = 1e-6 * abs(optima[-1])
        assert sign * rough.bound - slack <= optima[-1] <= sign * rough.objective + slack
    assert optima[1] <= optima[0] + slack


def test_nearly_singular_kernels_have_no_hard_margin():
    random = np.random.default_rng(0)
    X = random.normal(size=(900, 2))
    smooth = np.exp(-((X[:, None] - X) ** 2).sum(axis=2))
    with pytest.raises(mkl.InputError, match="no hard margin"):
        mkl.learn(smooth, X[:, 0] + random.normal(size=900) > 0, mkl.Margin(np.inf))


def test_a_working_set_of_kernels_reaches_the_optimum_of_the_lp():
    """With a kernel for each column, MKL's hard margin is the ℓ1 one: J = ½‖w‖₁²."""
    from scipy.optimize import linprog

    X = np.random.default_rng(0).normal(size=(40, 400))
    signs = np.sign(X[:, 0] + X[:, 1])
    A = -signs[:, None] * np.column_stack([X, -X, np.ones(40), -np.ones(40)])
    norm = linprog(np.r_[np.ones(800), 0, 0], A, -np.ones(40)).fun
    fit = mkl.learn(X.T[:, :, None] * X.T[:, None], signs, mkl.Margin(np.inf), scale="none")
    assert fit.bound <= norm**2 / 2 <= fit.objective <= fit.bound * 1.0001


@pytest.mark.parametrize("weights", [mkl.NonNegative(), mkl.NonNegative(2), mkl.Signed()])
@pytest.mark.parametrize(
    "criterion", [mkl.Margin(), mkl.Margin(1, "squared_hinge"), mkl.SVR(), mkl.Fisher()]
)
def test_a_path_has_the_optima_of_cold_fits_in_the_order_given(criterion, weights):
    Cs = [10, 0.01, 1, 1000, 0.1]
    for C, fit in zip(Cs, mkl.path(K, y, Cs, criterion, weights), strict=True):
        cold = mkl.learn(K, y, fit.problem.criterion, weights)
        assert fit.C == C
        assert fit.objective == pytest.approx(cold.objective, rel=1e-4)


@pytest.mark.parametrize("criterion", [mkl.Margin(), mkl.OneClass(), mkl.Ridge(1, False)])
def test_a_warm_start_at_the_optimum_takes_no_step(criterion):
    first = mkl.learn(K, y, criterion, tol=1e-6)
    assert mkl.learn(K, y, criterion, warm_start=first).iterations == 0


@given(CRITERIA, CRITERIA | st.just(mkl.OneClass()), st.booleans())
def test_a_warm_start_from_any_other_fit_reaches_the_same_optimum(criterion, other, signed):
    earlier = mkl.learn(K, y[::-1], other, mkl.Signed() if signed else mkl.NonNegative())
    warm, cold = (
        mkl.learn(K, y[:50], criterion, warm_start=earlier),
        mkl.learn(K, y[:50], criterion),
    )
    assert warm.objective == pytest.approx(cold.objective, rel=1e-4)


def test_huge_opposite_weights_on_twins_do_not_spoil_the_certificate():
    twins, options = [K[2], K[3], K[2]], {"criterion": mkl.Ridge(1e5), "weights": mkl.Signed()}
    best = mkl.learn(twins, y, tol=1e-6, **options)

    class Drifting:
        name = "drifting"

        def solve(self, problem, tol, time_limit):
            return mkl.Solution(best.mu + np.array([1e8, 0, -1e8]))

    fit = mkl.learn(twins, y, solver=Drifting(), **options)
    assert fit.objective == pytest.approx(best.objective, rel=1e-6)


def test_a_fit_that_runs_out_of_time_says_so_and_its_bounds_hold():
    with pytest.warns(mkl.ConvergenceWarning, match="time_limit"):
        fit = mkl.learn(
            K, y, tol=1e-12, time_limit=1e-9, progress=lambda *_: threading.Event().wait(0.01)
        )
    assert not fit.converged
    assert fit.bound < mkl.learn(K, y).objective < fit.objective


def test_an_interrupt_ends_the_fit_and_gives_blas_its_threads_back():
    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(KeyboardInterrupt):
            mkl.learn(K, y, progress=lambda *_: _thread.interrupt_main())
        assert threadpool_info() == before


def test_it_needs_neither_cvxpy_nor_scikit_learn():
    script = (
        "import numpy as np; X = np.random.default_rng(0).normal(size=(3, 20, 4))\n"
        "for c in mkl.Margin(), mkl.Alignment():\n"
        "    mkl.learn(X @ X.transpose(0, 2, 1), X[0, :, 0] > 0, c, mkl.Signed()).predict()"
    )
    assert not {"cvxpy", "sklearn"} & modules_after(script)


@pytest.mark.parametrize("seed", [3083, 3306])
def test_a_missing_hard_margin_is_refused_where_beta_would_crawl_or_overflow(seed):
    with pytest.raises(mkl.InputError, match="do not separate"):
        random_problem(seed).learn(time_limit=20)


def test_the_rounding_in_an_objective_of_zero_is_not_taken_for_progress(monkeypatch):
    """One class around the origin. Each round raised J by 1e-28, for ever."""
    rounds, step = count(), Inner._box_step

    def counted(*arguments):
        assert next(rounds) < 100
        step(*arguments)

    monkeypatch.setattr(Inner, "_box_step", counted)
    fit = random_problem(109_754).learn()
    assert fit.converged
    assert fit.objective == pytest.approx(0, abs=1e-12)


def test_beta_is_refined_where_steps_gain_next_to_nothing():
    """With a pull and a large C, the weights are optimal long before β shows it."""
    assert random_problem(103_976).learn().converged


def test_one_scaled_step_takes_a_small_weight_all_the_way():
    """J = 1/w is least, at a price of 4 for each unit of w, at w = ½."""
    w = np.array([1e-3])
    u, H, price = 1 / w**2, np.diag(2 / w**3), np.array([4.0])
    step = np.linalg.solve(scaled(H, fading(u, price)), u - price)
    np.testing.assert_allclose(w + step, 0.5)
