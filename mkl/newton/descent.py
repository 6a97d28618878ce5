"""The steps in the weights of machines that are `Task`s. The notation is that of `outer_loop`.

Where K(μ) has low rank, β is not unique and J has kinks. When steps fail for that reason, a
proximal term holds β near a centre, which smooths J. The centre then follows β until it settles.
"""

from collections.abc import Callable

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.kernels.stacks.base import Combination
from mkl.newton.bounds import Bracket, Dual, Primal, dual_of, primal_of, relative_gap
from mkl.newton.curvature import curvature
from mkl.newton.inner import Inner, infinite_beyond
from mkl.newton.kinks import KinkedModel, samples_near_kinks
from mkl.newton.outer_loop import OuterLoop
from mkl.newton.products import Products
from mkl.newton.task import Task, negligible
from mkl.newton.weight_step import Model, Point, Proposal, Stepper
from mkl.numerics.hessian import Hessian
from mkl.weights.base import FeasibleSet

_LARGE = 1e6  # numbers in a stack whose products cost more than guessing them
_EARLY_PROOFS = 2
_NEAR = 1.0  # the gap below which steps are short enough for a model of the kinks
_STUCK = 100.0  # the damping at which J is still too kinked


class Descent(OuterLoop[Inner]):
    """`prove` gives the bound that a β proves."""

    def __init__(
        self,
        tasks: tuple[Task, ...],
        feasible: FeasibleSet,
        tol: float,
        deadline: float = np.inf,
        products: Products | None = None,
        prove: Callable[[Floats], Dual] | None = None,
    ) -> None:
        super().__init__(feasible, tol, deadline, products or Products(feasible.space, len(tasks)))
        stack = feasible.space.stack
        worthwhile = len(stack) * stack.size**2 > _LARGE and not feasible.cones
        self._prove, self._proofs_left = prove, _EARLY_PROOFS if worthwhile else 0
        self._stated, self._tasks = tasks, tasks  # the second with any proximal term
        self._stiffness = 0.0  # of the proximal term, relative to J
        self._last_inner_gap = np.inf
        self._sees_kinks = False  # whether the last model did

    def begin(
        self, w: Floats, accuracy: float = 1e-2, K: Combination | None = None
    ) -> Point[Inner] | None:
        """Solve the inner problem at w, or return None if there is no hard margin there.

        Ask for more `accuracy` where w is thought to be near the optimum.
        """
        stack, mu = self._space.stack, self._space.mu(w)
        self._accuracy = accuracy
        inner = Inner(K or stack.combine(mu), self._deadline)
        point = Point(w, inner, *self._first_beta(mu, inner))
        ceiling = infinite_beyond(self._tasks, float(np.abs(mu) @ stack.summary.variance))
        return point if self._solve(point, ceiling).value <= ceiling else None

    def _negligible(self, point: Point[Inner]) -> float:
        return negligible(self._stated, self._space.stack, self._space.mu(point.w))

    def _values(self, point: Point[Inner]) -> tuple[Primal, float]:
        return primal_of(self._stated, point.beta, point.f, point.inner), _dual(self._stated, point)

    def _lower(self, point: Point[Inner], u: Floats) -> Dual:
        gain = sum(map(Task.gain, self._stated, point.beta))
        return dual_of(gain, self._feasible, point.w, point.beta, u)

    def _early_bound(self, point: Point[Inner], upper: float, floor: float) -> Dual | None:
        """Of the second-order part of u, only the weighted sum is known. Take it as uneven."""
        if not (self._prove and self._proofs_left):
            return None
        w, u = point.w, self._products.estimate(point.beta)
        whole = float(np.vdot(point.beta, point.f)) / 2
        if not u @ w > 0:
            return None
        u[::2] *= 1 + 2 * abs(whole / (u @ w) - 1)
        guess = self._lower(point, u * whole / (u @ w))
        if relative_gap(upper, guess.value, floor) > 0.8 * self._tol:
            return None
        self._proofs_left -= 1
        return self._prove(point.beta) if self.proves else guess

    def _model(self, point: Point[Inner], u: Floats, among: Indices, gap: float) -> Model:
        task, suits = self._tasks[0], len(self._tasks) == 1 and self._feasible.is_flat
        rows = samples_near_kinks(task, point, among) if suits and gap < _NEAR else None
        self._sees_kinks = rows is not None
        if rows is None:
            return super()._model(point, u, among, gap)
        return KinkedModel(task, point, self._products, u, among, rows)

    def _curvature(self, point: Point[Inner], among: Indices) -> Hessian:
        return curvature(self._tasks, point, self._products, among)

    def _catch_up(
        self,
        point: Point[Inner],
        stepper: Stepper[Inner],
        inner_gap: float,
        inner_lags: bool,
        best: Bracket,
    ) -> bool:
        if inner_lags and (not self._stiffness or inner_gap > self._last_inner_gap / 1.5):
            self._tighten(self._accuracy / 10)
        if self._stiffness and inner_lags:
            self._last_inner_gap = inner_gap
            self._recentre(point, stepper, 0.3 * self._stiffness, best)
            self._solve(point)
            return False
        failing = stepper.failures >= (8 if self._sees_kinks else 3)
        if not self._stiffness and failing and not self._tasks[0].is_smooth:
            self._recentre(point, stepper, 0.1 * min(best.gap, 1.0), best)
        elif self._stiffness and stepper.damping > _STUCK and inner_gap < 0.01 * best.gap:
            self._recentre(point, stepper, min(10 * self._stiffness, 1.0), best)
        return True

    def _recentre(
        self, point: Point[Inner], stepper: Stepper[Inner], stiffness: float, best: Bracket
    ) -> None:
        self._stiffness, stepper.damping = stiffness, min(stepper.damping, 1.0)
        stiffness *= max(abs(best.upper), best.floor) / (np.vdot(point.beta, point.beta) or 1.0)
        pairs = zip(self._stated, point.beta, strict=True)
        self._tasks = tuple(task.near(beta, stiffness) for task, beta in pairs)
        point.value = _dual(self._tasks, point) + self._feasible.penalty(point.w)

    def _evaluate(self, point: Point[Inner], to: Proposal, ceiling: float) -> Point[Inner]:
        mu = self._space.mu(to.w)
        point.inner.forget()
        inner = Inner(self._space.stack.combine(mu, point.inner.K), self._deadline)
        if self._nearly_done:
            inner.K.expect_all()
        f = self._products.scores(mu)
        if self._tasks[0].covariates:  # their effects so far are a good start
            f += point.f - self._products.scores(self._space.mu(point.w))
        trial = Point(to.w, inner, point.beta.copy(), f)
        if to.beta is not None:
            change = np.array([inner.product(row) for row in to.beta - point.beta])
            expected = Point(to.w, inner, to.beta, f + change)
            if _dual(self._tasks, expected) > _dual(self._tasks, trial):
                trial = expected
        return self._solve(trial, ceiling)

    def _solve(self, point: Point[Inner], ceiling: float = np.inf) -> Point[Inner]:
        values = [0.0, *map(Task.dual, self._tasks[1:], point.beta[1:], point.f[1:])]
        penalty = self._feasible.penalty(point.w)
        for t, task in enumerate(self._tasks):
            room = ceiling - penalty - (sum(values) - values[t])
            values[t] = point.inner.improve(task, point.beta[t], point.f[t], self._accuracy, room)
        point.value = sum(values) + penalty
        return point

    def _first_beta(self, mu: Floats, inner: Inner) -> tuple[Floats, Floats]:
        """The best feasible multiple of the β that `products` has, or else a cold start."""
        products = self._products
        products.update(products.beta)  # so that no kernel lags
        if not products.beta.any():
            starts = np.array([inner.start(task) for task in self._tasks])
            return starts[:, 0].copy(), starts[:, 1].copy()
        factors = map(Task.multiple, self._tasks, products.beta, products.scores(mu))
        products.rescale(np.array([*factors]))
        beta, f = products.beta.copy(), products.scores(mu)
        for t, task in enumerate(self._tasks):
            beta[t], f[t] = (task.snapped(beta[t]), f[t]) if beta[t].any() else inner.start(task)
        return beta, f


def _dual(tasks: tuple[Task, ...], point: Point[Inner]) -> float:
    return sum(map(Task.dual, tasks, point.beta, point.f))
