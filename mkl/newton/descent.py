"""Damped Newton steps in the weights, for a saddle problem.

J(w) is the inner optimum, and u its negative gradient. The gap at a point has two parts. The
inner gap is between the primal and the dual value at w, and closes as β is solved more exactly.
The outer gap is between that dual value and the lower bound, and closes as w improves.

Where K(μ) has low rank, β is not unique and J has kinks. When steps fail for that reason, a
proximal term holds β near a centre, which smooths J. The centre then follows β until it settles.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import Generic

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.kernels.stacks.base import Combination
from mkl.newton.bounds import Bracket, Dual, Primal, dual_of, primal_of, relative_gap
from mkl.newton.curvature import curvature, fading
from mkl.newton.inner import Inner, infinite_beyond
from mkl.newton.kinks import KinkedModel, samples_near_kinks
from mkl.newton.products import Products
from mkl.newton.task import Task, negligible
from mkl.newton.weight_step import Model, Point, Proposal, S, Stepper, quadratic_model
from mkl.numerics.hessian import Hessian, scaled
from mkl.weights.base import FeasibleSet

_FINEST = 1e-14
_STEPS_UNCHECKED = 9  # for which kernels may lag, on the word of their estimates
_LARGE = 1e6  # numbers in a stack whose products cost more than guessing them
_EARLY_PROOFS = 2
_NEAR = 1.0  # the gap below which steps are short enough for a model of the kinks
_STUCK = 100.0  # the damping at which J is still too kinked


class OuterLoop(ABC, Generic[S]):
    """The steps in the weights, whatever the machine. A subclass solves the inner problem."""

    def __init__(
        self, feasible: FeasibleSet, tol: float, deadline: float, products: Products
    ) -> None:
        self._feasible, self._tol, self._deadline = feasible, tol, deadline
        self._space, self._products = feasible.space, products
        self.proves = True  # if not, a guess at the bound may end the search
        self._accuracy = 0.0  # of the inner solves
        self._nearly_done = False  # whether the next step is likely to be the last

    @abstractmethod
    def begin(
        self, w: Floats, accuracy: float = 1e-2, K: Combination | None = None
    ) -> Point[S] | None:
        """Solve the inner problem at w, or return None if J is infinite there. K is K(w)."""

    @abstractmethod
    def _negligible(self, point: Point[S]) -> float:
        """The size of a J that counts as zero."""

    @abstractmethod
    def _values(self, point: Point[S]) -> tuple[Primal, float]:
        """The machine, and the dual value without the weights' penalty."""

    @abstractmethod
    def _lower(self, point: Point[S], u: Floats) -> Dual:
        """The lower bound that the point's β proves."""

    @abstractmethod
    def _curvature(self, point: Point[S], among: Indices) -> Hessian:
        """The Hessian of J among these weights."""

    @abstractmethod
    def _evaluate(self, point: Point[S], to: Proposal, ceiling: float) -> Point[S]:
        """`_solve` at other weights, starting from this point."""

    @abstractmethod
    def _solve(self, point: Point[S], ceiling: float = np.inf) -> Point[S]:
        """Improve β in place, giving up once the value passes `ceiling`."""

    def run(self, point: Point[S]) -> Iterator[Bracket]:
        """Yield the best bracket so far, before each step."""
        feasible, products, best = self._feasible, self._products, None
        # Among very many samples, a first step that overshoots takes long to undo.
        caution = 500 if self._space.stack.size > point.inner.K.largest_block else 100
        damping = caution * self._accuracy**1.5  # a start near the optimum needs little
        point.drift = 100 * self._accuracy * abs(point.value) / (np.abs(point.beta).sum() or 1.0)
        stepper = Stepper(feasible, self._evaluate, self._deadline, damping)
        floor = self._negligible(point)
        for step in count():
            penalty = feasible.penalty(point.w)
            primal, dual = self._values(point)
            upper, dual = primal.value + penalty, dual + penalty
            guess = products.estimate(point.beta)
            if best and (early := self._early_bound(point, guess, upper, floor)):
                best = best.joined(Bracket(point.w, point.inner.K, primal, upper, early, floor))
                if best.gap <= self._tol:
                    yield best
            among = feasible.candidates(point.w, guess)
            may_lag = step % _STEPS_UNCHECKED and time.monotonic() < self._deadline
            u, lower = self._gradient(point, among if may_lag else None)
            if not products.is_whole and relative_gap(dual, lower.value, floor) <= self._tol:
                u, lower = self._gradient(point)
            if products.is_whole and len(among) < feasible.size:
                among = feasible.candidates(point.w, u)
            # While some kernels lag, the lower bound is only a guess.
            proven = lower if products.is_whole else replace(lower, value=-np.inf)
            here = Bracket(point.w, point.inner.K, primal, upper, proven, floor)
            best = here if best is None else best.joined(here)
            yield best
            outer_gap = relative_gap(dual, lower.value, floor)
            if self._refine(point, stepper, relative_gap(upper, dual, floor), outer_gap, best):
                point = self._step(point, stepper, u, among, outer_gap)

    def _early_bound(self, point: Point[S], u: Floats, upper: float, floor: float) -> Dual | None:
        """A proven bound, if it is likely to end the search, which then needs no gradient."""
        return None

    def _gradient(self, point: Point[S], among: Indices | None = None) -> tuple[Floats, Dual]:
        u = self._products.update(point.beta, among)
        return u, self._lower(point, u)

    def _refine(
        self,
        point: Point[S],
        stepper: Stepper[S],
        inner_gap: float,
        outer_gap: float,
        best: Bracket,
    ) -> bool:
        """Keep the inner problem ahead of the outer. False if that has changed β."""
        self._tighten(max(min(0.1 * outer_gap**1.5, 0.03 * outer_gap), self._tol / 10))
        inner_lags = inner_gap > 0.3 * max(outer_gap, self._tol)
        return self._catch_up(point, stepper, inner_gap, inner_lags, best)

    def _catch_up(
        self,
        point: Point[S],
        stepper: Stepper[S],
        inner_gap: float,
        inner_lags: bool,
        best: Bracket,
    ) -> bool:
        """What `_refine` does if the inner problem lags."""
        if inner_lags:
            self._tighten(self._accuracy / 10)
        return True

    def _tighten(self, accuracy: float) -> None:
        self._accuracy = max(min(self._accuracy, accuracy), _FINEST)

    def _step(
        self, point: Point[S], stepper: Stepper[S], u: Floats, among: Indices, gap: float
    ) -> Point[S]:
        """Better weights or, failing that, a better β."""
        if gap > self._tol / 2:
            self._nearly_done = gap < self._tol ** (0.7 if point.w.min() == 0 else 0.5)
            model = self._model(point, u, among, gap)
            if trial := stepper.step(point, u, model, among, gap, self._accuracy):
                return trial
        self._tighten(self._accuracy / 10)
        return self._solve(point)

    def _model(self, point: Point[S], u: Floats, among: Indices, gap: float) -> Model:
        H = self._curvature(point, among)
        H = scaled(H, fading(u[among], self._feasible.balancing(point.w, u)[among]))
        return quadratic_model(self._feasible, point.w, u, H, among)


class Descent(OuterLoop[Inner]):
    """For machines whose dual problems are `Task`s. `prove` gives the bound that a β proves."""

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

    def _early_bound(
        self, point: Point[Inner], u: Floats, upper: float, floor: float
    ) -> Dual | None:
        """Of the second-order part of u, only the weighted sum is known. Take it as uneven."""
        if not (self._prove and self._proofs_left):
            return None
        w, u = point.w, u.copy()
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
        task, *others = self._tasks
        plain = not (others or task.is_smooth or task.is_hard or task.covariates)
        suits = plain and self._feasible.is_flat and not point.inner.K.low_rank_part()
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
