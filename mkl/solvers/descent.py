"""Damped Newton steps in the weights, for a saddle problem.

J(w) is the inner optimum. With Q_i = K_i β / r_i, its gradient is −u = −½Qβ, and its Hessian is
Q_F P Q_Fᵀ, where F is the free samples and P inverts K(μ)_FF + τ on the subspace 1ᵀβ = 0.

Where K(μ) has low rank, β is not unique and J has kinks. When steps fail for that reason, a
proximal term holds β near a centre, which smooths J. The centre then follows β until it settles.
"""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.formulations.saddle import Saddle, Task
from mkl.formulations.weights.base import Region
from mkl.numerics.boxqp import is_free
from mkl.solvers.bounds import Evidence, lower_bound, model_of, relative_gap
from mkl.solvers.inner import Inner, infinite_beyond
from mkl.solvers.products import Products

DEBUG = os.environ.get("MKL_DEBUG")
P = dict(trigger=2, theta=1.0, kappa=1.0, decay=0.5, d0=0.03, down=4.0, stiff_up=1.0, acc=0.03)
COUNT = [0, 0]

_TRIALS = 12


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
        self._damping, self._accuracy = P["d0"], 1e-2
        self._stiffness, self._failures = 0.0, 0

    def begin(self, w: Floats, accuracy: float = 1e-2) -> Point | None:
        """Solve the inner problem at w. None if there is no hard margin there."""
        stack, mu = self._space.stack, self._space.mu(w)
        self._accuracy = accuracy
        inner = Inner(stack.combine(mu), self._deadline)
        point = Point(w, inner, *self._first_beta(mu, inner))
        ceiling = infinite_beyond(self._tasks, np.abs(mu) @ stack.summary.variance)
        return point if self._solve(point, ceiling).value <= ceiling else None

    def _first_beta(self, mu: Floats, inner: Inner) -> tuple[Floats, Floats]:
        """The best feasible multiple of the β that `products` has, if there is one."""
        products = self._products
        products.rescale(
            np.array([*map(Task.multiple, self._tasks, products.beta, products.scores(mu))])
        )
        beta, f = products.beta.copy(), products.scores(mu)
        for t, task in enumerate(self._tasks):
            beta[t] = task.snapped(beta[t])
            if task.total and not beta[t].any():
                beta[t], f[t] = inner.start(task)
        return beta, f

    def run(self, point: Point) -> Iterator[Evidence]:
        """Yield the best evidence so far, before each step."""
        goal, region, best = self._goal, self._region, None
        while True:
            u = self._products.update(point.beta)
            penalty, model = region.penalty(point.w), model_of(goal, point.beta, point.f)
            upper, lower = model.value + penalty, lower_bound(goal, region, point.beta, u)
            here = Evidence(
                point.w,
                point.inner.K,
                model,
                upper,
                lower,
                goal.negligible(region.space.stack, region.space.mu(point.w)),
            )
            best = here if best is None else best.joined(here)
            dual = sum(map(Task.dual, goal.tasks, point.beta, point.f)) + penalty
            inner_gap, outer_gap = (
                relative_gap(upper, dual, here.floor),
                relative_gap(dual, lower, here.floor),
            )
            if DEBUG:
                print(
                    f"J {dual:.8g} gap {best.gap:.2g} inner {inner_gap:.2g} outer {outer_gap:.2g} acc {self._accuracy:.2g} stiff {self._stiffness:.2g} free {[int(np.count_nonzero(is_free(b, t.lo, t.hi, t.epsilon))) for b, t in zip(point.beta, self._tasks)]} sv {np.count_nonzero(point.beta)}"
                )
            yield best
            point = self._advance(point, u, inner_gap, outer_gap, best)

    def _advance(
        self, point: Point, u: Floats, inner_gap: float, outer_gap: float, best: Evidence
    ) -> Point:
        needed = max(min(0.1 * outer_gap**1.5, P["acc"] * outer_gap), self._tol / 10)
        self._accuracy = min(self._accuracy, needed)
        if (
            not self._stiffness
            and self._failures >= P["trigger"]
            and not self._goal.tasks[0].is_smooth
        ):
            self._stiffness = P["theta"] * min(best.gap, 1.0)
            self._damping = min(self._damping, 1.0)
            self._recentre(point, best)
        elif self._stiffness and inner_gap > P["kappa"] * outer_gap:
            self._stiffness *= P["decay"]
            self._accuracy = min(self._accuracy, max(inner_gap / 30, self._tol / 30))
            return self._solve(self._recentre(point, best))
        if outer_gap > self._tol / 2 and (trial := self._step(point, u)):
            return trial
        self._accuracy /= 10
        return self._solve(point)

    def _recentre(self, point: Point, best: Evidence) -> Point:
        stiffness = (
            self._stiffness * max(abs(best.upper), best.floor) / np.vdot(point.beta, point.beta)
        )
        self._tasks = tuple(
            task.near(beta.copy(), stiffness)
            for task, beta in zip(self._goal.tasks, point.beta, strict=True)
        )
        point.value = sum(map(Task.dual, self._tasks, point.beta, point.f)) + self._region.penalty(
            point.w
        )
        return point

    def _solve(self, point: Point, ceiling: float = np.inf) -> Point:
        COUNT[0] += 1
        point.value = self._region.penalty(point.w)
        rest = (
            list(map(Task.dual, self._tasks, point.beta, point.f))
            if len(self._tasks) > 1
            else [0.0]
        )
        for t, task in enumerate(self._tasks):
            room = ceiling - point.value - sum(rest[t + 1 :])
            point.value += point.inner.improve(
                task, point.beta[t], point.f[t], self._accuracy, room
            )
        return point

    def _step(self, point: Point, u: Floats) -> Point | None:
        """Minimise the damped model, with more damping until J falls. None if it never does."""
        region, w = self._region, point.w
        among = region.candidates(w, u)
        H, scale = self._hessian(point, among), np.abs(u[among]).max()
        noise = 1e-13 * abs(point.value)
        for _ in range(_TRIALS):
            x = region.step(w, u, H + self._damping * scale * np.eye(len(H)), among)
            d = (x - w)[among]
            hoped = u[among] @ d - 0.5 * d @ H @ d + region.penalty(w) - region.penalty(x)
            if not hoped > -noise or not d.any():
                if DEBUG:
                    print("    no hope", hoped)
                break
            trial = self._solve(self._moved(point, x), point.value + 2 * hoped + 4 * noise)
            ratio = (point.value - trial.value + 2 * noise) / (hoped + 2 * noise)
            if DEBUG:
                print(
                    f"    damping {self._damping:.2g} hoped {hoped / abs(point.value):.2g} ratio {ratio:.2f} nnz {np.count_nonzero(x)}"
                )
            if ratio > 0.7:
                self._damping /= P["down"]
            elif ratio < 0.3:  # add the curvature that would have predicted this step
                missing = 2 * hoped * (1 - max(ratio, -5)) / (d @ d * scale)
                self._damping = max(2 * self._damping, missing)
                self._failures += 1
            if ratio > 0:
                return trial
            if time.monotonic() > self._deadline:
                break
        return None

    def _moved(self, point: Point, w: Floats) -> Point:
        mu = self._space.mu(w)
        point.inner.forget()
        inner = Inner(self._space.stack.combine(mu, point.inner.K), self._deadline)
        return Point(w, inner, point.beta.copy(), self._products.scores(mu))

    def _hessian(self, point: Point, among: Indices) -> Floats:
        COUNT[1] += 1
        H = np.zeros((len(among),) * 2)
        for t, (task, beta) in enumerate(zip(self._tasks, point.beta, strict=True)):
            free = np.flatnonzero(is_free(beta, task.lo, task.hi, task.epsilon))
            balanced = task.total is not None
            if len(free) <= balanced:
                continue
            B = np.ones((len(among) + 1, len(free)))
            B[:-1] = self._products.at(among, t, free)
            if balanced:  # P ignores constants, and they would only add rounding
                B[:-1] -= B[:-1].mean(axis=1, keepdims=True)
            G = point.inner.factor(task, free).inner(B)
            H += G[:-1, :-1]
            if balanced:
                H -= np.outer(G[-1, :-1], G[-1, :-1] / G[-1, -1])
        return H
