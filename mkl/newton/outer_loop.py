"""Damped Newton steps in the weights, for a saddle problem.

J(w) is the inner optimum, and u its negative gradient. The gap at a point has two parts. The
inner gap is between the primal and the dual value at w, and closes as β is solved more exactly.
The outer gap is between that dual value and the lower bound, and closes as w improves.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Generic

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.kernels.stacks.base import Combination
from mkl.newton.bounds import Bracket, Dual, Primal, relative_gap
from mkl.newton.curvature import fading
from mkl.newton.products import Products
from mkl.newton.weight_step import Model, Point, Proposal, S, Stepper, quadratic_model
from mkl.numerics.hessian import Hessian, scaled
from mkl.weights.base import FeasibleSet

_FINEST = 1e-14
_FUTILE = 1e-3  # of gap², which is about what a step gains where J is smooth
_STEPS_UNCHECKED = 9  # for which kernels may lag, on the word of their estimates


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
            if best and (early := self._early_bound(point, upper, floor)):
                best = best.joined(Bracket(point.w, point.inner.K, primal, upper, early, floor))
                if best.gap <= self._tol:
                    yield best
            may_lag = step % _STEPS_UNCHECKED > 0 and time.monotonic() < self._deadline
            among, u, lower = self._gradient(point, may_lag, dual, floor)
            # While some kernels lag, the lower bound is only a guess.
            proven = lower if products.is_whole else replace(lower, value=-np.inf)
            here = Bracket(point.w, point.inner.K, primal, upper, proven, floor)
            best = here if best is None else best.joined(here)
            yield best
            outer_gap = relative_gap(dual, lower.value, floor)
            if self._refine(point, stepper, relative_gap(upper, dual, floor), outer_gap, best):
                point = self._step(point, stepper, u, among, outer_gap)

    def _early_bound(self, point: Point[S], upper: float, floor: float) -> Dual | None:
        """A proven bound, if it is likely to end the search, which then needs no gradient."""
        return None

    def _gradient(
        self, point: Point[S], may_lag: bool, dual: float, floor: float
    ) -> tuple[Indices, Floats, Dual]:
        """The weights that the next step may change, a u that is exact for those, and its bound."""
        feasible, products = self._feasible, self._products
        if may_lag and feasible.has_idle(point.w):
            among = feasible.candidates(point.w, products.estimate(point.beta))
            u = products.update(point.beta, among)
            lower = self._lower(point, u)
            if products.is_whole or relative_gap(dual, lower.value, floor) > self._tol:
                return among, u, lower
        u = products.update(point.beta)
        return feasible.candidates(point.w, u), u, self._lower(point, u)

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
                if point.value - trial.value < _FUTILE * gap**2 * abs(point.value):
                    self._tighten(self._accuracy / 10)  # then the gap is that of a rough β
                return trial
        self._tighten(self._accuracy / 10)
        return self._solve(point)

    def _model(self, point: Point[S], u: Floats, among: Indices, gap: float) -> Model:
        H = self._curvature(point, among)
        H = scaled(H, fading(u[among], self._feasible.balancing(point.w, u)[among]))
        return quadratic_model(self._feasible, point.w, u, H, among)
