"""Damped Newton steps in the weights, for a saddle problem.

J(w) is the inner optimum, and u its negative gradient. The gap at a point has two parts. The
inner gap is between the primal and the dual value at w, and closes as β is solved more exactly.
The outer gap is between that dual value and the lower bound, and closes as w improves.

Where K(μ) has low rank, β is not unique and J has kinks. When steps fail for that reason, a
proximal term holds β near a centre, which smooths J. The centre then follows β until it settles.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mkl.arrays import Floats
from mkl.formulations.saddle import Saddle, Task
from mkl.formulations.weights.base import Region
from mkl.solvers.bounds import Evidence, lower_bound, model_of, relative_gap
from mkl.solvers.curvature import curvature, damping_metric
from mkl.solvers.inner import Inner, infinite_beyond
from mkl.solvers.products import Products

_TRIALS = 12
_FINEST = 1e-14


@dataclass
class Point:
    """The inner solution at w. `value` is its dual value plus the penalty."""

    w: Floats
    inner: Inner
    beta: Floats
    f: Floats
    value: float = 0.0


class Descent:
    def __init__(
        self,
        goal: Saddle,
        region: Region,
        tol: float,
        deadline: float = np.inf,
        products: Products | None = None,
    ) -> None:
        self._goal, self._region, self._tol, self._deadline = goal, region, tol, deadline
        self._space, self._tasks = region.space, goal.tasks
        self._products = products or Products(region.space, len(goal.tasks))
        self._damping, self._accuracy = 0.0, 0.0
        self._stiffness = 0.0  # of the proximal term, relative to J
        self._failures = 0  # of the quadratic model
        self._last_inner_gap = np.inf

    def begin(self, w: Floats, accuracy: float = 1e-2) -> Point | None:
        """Solve the inner problem at w, or return None if there is no hard margin there.

        Ask for more `accuracy` where w is thought to be near the optimum.
        """
        stack, mu = self._space.stack, self._space.mu(w)
        self._damping, self._accuracy = 10 * accuracy, accuracy
        inner = Inner(stack.combine(mu), self._deadline)
        point = Point(w, inner, *self._first_beta(mu, inner))
        ceiling = infinite_beyond(self._tasks, np.abs(mu) @ stack.summary.variance)
        return point if self._solve(point, ceiling).value <= ceiling else None

    def run(self, point: Point) -> Iterator[Evidence]:
        """Yield the best evidence so far, before each step."""
        goal, region, best = self._goal, self._region, None
        floor = goal.negligible(self._space.stack, self._space.mu(point.w))
        while True:
            u = self._products.update(point.beta)
            penalty, model = region.penalty(point.w), model_of(goal, point.beta, point.f)
            upper, lower = model.value + penalty, lower_bound(goal, region, point.beta, u)
            here = Evidence(point.w, point.inner.K, model, upper, lower, floor)
            best = here if best is None else best.joined(here)
            dual = _dual(goal.tasks, point) + penalty
            inner_gap, outer_gap = (
                relative_gap(upper, dual, floor),
                relative_gap(dual, lower, floor),
            )
            yield best
            point = self._advance(point, u, inner_gap, outer_gap, best)

    def _advance(
        self, point: Point, u: Floats, inner_gap: float, outer_gap: float, best: Evidence
    ) -> Point:
        """Work on whichever gap is the larger."""
        self._tighten(max(min(0.1 * outer_gap**1.5, 0.03 * outer_gap), self._tol / 10))
        inner_lags = inner_gap > 0.5 * max(outer_gap, self._tol)
        if inner_lags and (not self._stiffness or inner_gap > self._last_inner_gap / 1.5):
            self._tighten(self._accuracy / 10)
        if self._stiffness and inner_lags:
            self._last_inner_gap = inner_gap
            self._stiffness *= 0.3
            return self._solve(self._recentre(point, best))
        if not self._stiffness and self._failures >= 2 and not self._tasks[0].is_smooth:
            self._stiffness = 0.3 * min(best.gap, 1.0)
            self._recentre(point, best)
        if outer_gap > self._tol / 2 and (trial := self._step(point, u, outer_gap)):
            return trial
        self._tighten(self._accuracy / 10)
        return self._solve(point)

    def _tighten(self, accuracy: float) -> None:
        self._accuracy = max(min(self._accuracy, accuracy), _FINEST)

    def _recentre(self, point: Point, best: Evidence) -> Point:
        size = max(abs(best.upper), best.floor) / np.vdot(point.beta, point.beta)
        pairs = zip(self._goal.tasks, point.beta, strict=True)
        self._tasks = tuple(task.near(beta, self._stiffness * size) for task, beta in pairs)
        point.value = _dual(self._tasks, point) + self._region.penalty(point.w)
        self._damping = min(self._damping, 1.0)
        return point

    def _step(self, point: Point, u: Floats, gap: float) -> Point | None:
        """Minimise the damped model, with more damping until J falls. None if it never does."""
        region, w, size = self._region, point.w, abs(point.value) or 1.0
        among = region.candidates(w, u)
        H = curvature(self._tasks, point.beta, point.inner, self._products, among, w[among], size)
        metric = np.abs(u[among]).max() * damping_metric(w[among])
        noise, excess, damping, ratio = 1e-13 * size, np.inf, self._damping, 0.0
        for _ in range(_TRIALS):
            x = region.step(w, u, H + np.diag(damping * metric), among)
            d = (x - w)[among]
            gain = u[among] @ d - 0.5 * d @ H @ d + region.penalty(w) - region.penalty(x)
            hoped = gain / (1 + abs(gain) / size)  # the model is of −1/J
            if hoped < 1e-7 * gap**2 * size:  # a smooth J would promise about gap²
                self._failures += 1
            if not hoped > -noise or not d.any():
                damping = 10 * max(damping, 1e-6) if damping < 1 else 0.1
                break
            trial = self._solve(self._moved(point, x), point.value + 5 * hoped + 9 * noise)
            rise = trial.value - point.value
            ratio = (2 * noise - rise) / (hoped + 2 * noise)
            if 0.8 * excess < rise < self._accuracy * size:
                return None  # a rise that shorter steps do not shrink is error in point.value
            if ratio > 0.7:
                damping = max(damping / 5, 1e-12)
            elif ratio < 0.3:  # add the curvature that would have predicted this step
                damping = max(2 * damping, 2 * gain * (1 - max(ratio, -5)) / (d * d @ metric))
                self._failures += 1
            if ratio > 0 or time.monotonic() > self._deadline:
                break
            excess = rise
        self._damping = damping
        return trial if ratio > 0 else None

    def _moved(self, point: Point, w: Floats) -> Point:
        mu = self._space.mu(w)
        point.inner.forget()
        inner = Inner(self._space.stack.combine(mu, point.inner.K), self._deadline)
        return Point(w, inner, point.beta.copy(), self._products.scores(mu))

    def _solve(self, point: Point, ceiling: float = np.inf) -> Point:
        """Improve β in place, giving up once the value passes `ceiling`."""
        values = [0.0] + [*map(Task.dual, self._tasks[1:], point.beta[1:], point.f[1:])]
        penalty = self._region.penalty(point.w)
        for t, task in enumerate(self._tasks):
            room = ceiling - penalty - (sum(values) - values[t])
            values[t] = point.inner.improve(task, point.beta[t], point.f[t], self._accuracy, room)
        point.value = sum(values) + penalty
        return point

    def _first_beta(self, mu: Floats, inner: Inner) -> tuple[Floats, Floats]:
        """The best feasible multiple of the β that `products` has, or else a cold start."""
        products = self._products
        if not products.beta.any():
            return tuple(map(np.array, zip(*map(inner.start, self._tasks), strict=True)))
        factors = map(Task.multiple, self._tasks, products.beta, products.scores(mu))
        products.rescale(np.array([*factors]))
        beta, f = products.beta.copy(), products.scores(mu)
        for t, task in enumerate(self._tasks):
            beta[t], f[t] = (task.snapped(beta[t]), f[t]) if beta[t].any() else inner.start(task)
        return beta, f


def _dual(tasks: tuple[Task, ...], point: Point) -> float:
    return sum(map(Task.dual, tasks, point.beta, point.f))
