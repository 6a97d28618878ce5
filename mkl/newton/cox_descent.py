"""The steps in the weights, for Cox's model. The notation is that of `mkl.newton.cox_inner`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.kernels.stacks.base import Combination
from mkl.newton.bounds import Bracket, Dual, Primal, dual_of
from mkl.newton.cox_inner import CoxInner, CoxTask
from mkl.newton.outer_loop import OuterLoop
from mkl.newton.products import Products
from mkl.newton.weight_step import Point, Proposal
from mkl.numerics.hessian import Hessian
from mkl.weights.base import FeasibleSet

_FINAL = 1e-7  # the accuracy of a machine that is handed over


class CoxDescent(OuterLoop[CoxInner]):
    """A point's β is the dual variable of its scores f, and its value is the primal one."""

    def __init__(
        self,
        task: CoxTask,
        feasible: FeasibleSet,
        tol: float,
        deadline: float = np.inf,
        products: Products | None = None,
    ) -> None:
        super().__init__(feasible, tol, deadline, products or Products(feasible.space, 1))
        self._task = task

    def begin(
        self, w: Floats, accuracy: float = 1e-2, K: Combination | None = None
    ) -> Point[CoxInner]:
        products, mu, self._accuracy = self._products, self._space.mu(w), accuracy
        products.update(products.beta)  # so that no kernel lags
        inner = CoxInner(self._task, K or self._space.stack.combine(mu), self._deadline)
        beta, f = products.beta, products.scores(mu)
        if np.delete(beta, self._task.loss.rows).any():  # that of a fit to other samples
            beta, f = 0 * beta, 0 * f
        inner.start(beta[0], f[0])
        return self._solve(Point(w, inner, beta, f))

    def run(self, point: Point[CoxInner]) -> Iterator[Bracket]:
        """The gap is of second order in the scores, so a close one leaves them to be finished."""
        for found in super().run(point):
            yield self._finished(found) if found.gap <= self._tol else found

    def _finished(self, found: Bracket) -> Bracket:
        inner, model = CoxInner(self._task, found.K, self._deadline), found.primal
        inner.start(model.beta[0], model.f[0])
        inner.improve(_FINAL)
        upper = inner.now.value + self._feasible.penalty(found.w)
        return replace(found, primal=inner.machine(), upper=upper)

    def _negligible(self, point: Point[CoxInner]) -> float:
        return self._task.negligible

    def _values(self, point: Point[CoxInner]) -> tuple[Primal, float]:
        return point.inner.machine(), point.inner.now.value - point.inner.gap

    def _lower(self, point: Point[CoxInner], u: Floats) -> Dual:
        loss = point.inner.now.loss
        gain = self._task.gain(loss) if self._task.loss.is_balanced(loss) else -np.inf
        return replace(dual_of(gain, self._feasible, point.w, point.beta, u), scores=loss.scores)

    def _curvature(self, point: Point[CoxInner], among: Indices) -> Hessian:
        everyone = np.arange(self._task.loss.size)
        return point.inner.curvature(self._products.at(among, 0, everyone))

    def _evaluate(self, point: Point[CoxInner], to: Proposal, ceiling: float) -> Point[CoxInner]:
        mu = self._space.mu(to.w)
        point.inner.forget()
        inner = CoxInner(self._task, self._space.stack.combine(mu, point.inner.K), self._deadline)
        inner.start_near(point.inner, self._products.scores(mu)[0])
        return self._solve(Point(to.w, inner, point.beta, point.f), ceiling)

    def _solve(self, point: Point[CoxInner], ceiling: float = np.inf) -> Point[CoxInner]:
        inner, penalty = point.inner, self._feasible.penalty(point.w)
        inner.improve(self._accuracy, ceiling - penalty)
        point.beta, point.f = inner.beta[None], inner.now.loss.scores[None]
        point.value = inner.now.value + penalty
        return point
