"""The descent for many small tasks, which handles them all at once. See `mkl.newton.boxes`."""

from collections.abc import Callable

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.newton.bounds import Dual, Primal, best_stretch, dual_of
from mkl.newton.box_loops import whiten
from mkl.newton.boxes import Boxes, BoxPath
from mkl.newton.curvature import FREE_PER_WEIGHT, without_size
from mkl.newton.descent import Descent
from mkl.newton.inner import Inner, intercept, refuse_indefinite
from mkl.newton.products import Products
from mkl.newton.task import Task
from mkl.newton.weight_step import Point
from mkl.numerics.boxqp import is_free
from mkl.numerics.hessian import Hessian
from mkl.weights.base import FeasibleSet

_MOST_SAMPLES, _MOST_WEIGHTS = 1024, 200
_MOST_FREE = 150  # in a task; with more, LAPACK's speed is worth its calls
_JITTER = 1e-11  # of the diagonal


def descent_of(
    tasks: tuple[Task, ...],
    feasible: FeasibleSet,
    tol: float,
    deadline: float,
    products: Products | None,
    prove: Callable[[Floats], Dual],
) -> Descent:
    """The kind that suits these tasks."""
    suits = len(tasks) > 1 and feasible.space.stack.size <= _MOST_SAMPLES and not feasible.cones
    if suits and (boxes := Boxes.of(tasks)):
        return Together(boxes, tasks, feasible, tol, deadline, products)
    return Descent(tasks, feasible, tol, deadline, products, prove)


class Together(Descent):
    """It leaves to `Descent` the kernels of low rank, and any steps under a proximal term."""

    def __init__(
        self,
        boxes: Boxes,
        tasks: tuple[Task, ...],
        feasible: FeasibleSet,
        tol: float,
        deadline: float,
        products: Products | None,
    ) -> None:
        super().__init__(tasks, feasible, tol, deadline, products)
        self._boxes, self._everyone = boxes, np.arange(feasible.space.stack.size)
        self._path = BoxPath.at(boxes)
        self._held: tuple[Inner, Floats] | None = None
        self._solved: tuple[Point[Inner], Floats] | None = None  # the last, and its intercepts

    def _matrix(self, point: Point[Inner]) -> Floats | None:
        """K(μ), unless the point is left to `Descent`."""
        if self._stiffness or point.inner.K.low_rank_part():
            return None
        if self._held is None or self._held[0] is not point.inner:
            self._held = point.inner, point.inner.K.shared_block(self._everyone)
            self._path.hold(self._held[1])
        return self._held[1]

    def _solve(self, point: Point[Inner], ceiling: float = np.inf) -> Point[Inner]:
        self._solved = None
        if self._matrix(point) is None:
            return super()._solve(point, ceiling)
        boxes, beta, f = self._boxes, point.beta, point.f
        if not beta.any():
            self._path.improve(beta[None], f[None], 0.1 * boxes.units)
        mass, value = np.abs(beta).sum(), boxes.rows.dual(beta, f)
        size = abs(value) / mass if mass else boxes.units.min()
        tolerances = np.full(len(beta), self._accuracy / 2 * size)
        (bias,) = self._path.improve(beta[None], f[None], tolerances)
        self._solved = None if np.isnan(bias).any() else (point, bias)
        value = boxes.rows.dual(beta, f)
        if np.vdot(beta, f) < -1e-2 * abs(value):
            refuse_indefinite(point.inner.K)
        point.value = value + self._feasible.penalty(point.w)
        return point

    def _values(self, point: Point[Inner]) -> tuple[Primal, float]:
        rows, beta, f = self._boxes.rows, point.beta, point.f
        if self._solved and self._solved[0] is point:
            bias = self._solved[1]
        else:
            bias = np.array([*map(intercept, self._stated, beta, f)])
        s, value = best_stretch(rows, beta, f, bias[:, None])
        return Primal(s * beta, s * f, s * bias, value), rows.dual(beta, f)

    def _lower(self, point: Point[Inner], u: Floats) -> Dual:
        gain = self._boxes.rows.gain(point.beta)
        return dual_of(gain, self._feasible, point.w, point.beta, u)

    def _curvature(self, point: Point[Inner], among: Indices) -> Hessian:
        rows, K = self._boxes.rows, self._matrix(point)
        free = is_free(point.beta, rows.lo, rows.hi, rows.epsilon)
        counts = free.sum(axis=1)
        few_free = counts.sum() < FREE_PER_WEIGHT * np.count_nonzero(point.w)
        if K is None or few_free or len(among) > _MOST_WEIGHTS or counts.max() > _MOST_FREE:
            return super()._curvature(point, among)
        tasks, samples = np.divmod(np.flatnonzero(free), len(K))
        Q = self._products.at(among, tasks, samples).T.copy()
        if not whiten(K, samples, counts.cumsum(), _JITTER * K.trace() / len(K), Q):
            return super()._curvature(point, among)
        return without_size(Q.T @ Q, point, among)

    def _first_beta(self, mu: Floats, inner: Inner) -> tuple[Floats, Floats]:
        products = self._products
        products.update(products.beta)  # so that no kernel lags
        products.rescale(self._boxes.multiples(products.beta, products.scores(mu)))
        return self._boxes.rows.snapped(products.beta), products.scores(mu)
