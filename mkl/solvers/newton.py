"""Our own solver. Its unknowns are the m weights, not the N² entries of a cone."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mkl.arrays import Floats
from mkl.formulations.angle import Angle
from mkl.formulations.problem import Problem
from mkl.formulations.weights.base import Region
from mkl.solvers.descent import Descent
from mkl.solvers.inner import inseparable
from mkl.solvers.products import Products
from mkl.solvers.protocol import Solution
from mkl.solvers.weight_step import Point

_MOST_STEPS = 500
_PATIENCE = 60  # steps in which the gap must fall by a tenth
_SUSPICIOUS = 25  # steps, after which an indefinite kernel is a likely cause

Progress = Callable[[int, float], None]


@dataclass(frozen=True)
class Newton:
    """`start` is a μ to begin at. `products` brings an earlier β, and is left at the last one.

    `progress` is called with the number of steps taken and the gap.
    """

    start: Floats | None = None
    products: Products | None = None
    progress: Progress | None = None
    name: ClassVar[str] = "newton"

    def solve(self, problem: Problem, tol: float, time_limit: float | None) -> Solution:
        deadline = np.inf if time_limit is None else time.monotonic() + time_limit
        goal, region = problem.goal, problem.region
        if isinstance(goal, Angle):  # a quadratic, so one step solves it
            return Solution(region.space.mu(region.nearest_in_cone(goal.S, goal.q, tol)), 1)
        descent = Descent(goal, region, tol, deadline, self.products)
        mark, marked = np.inf, 0
        for step, evidence in enumerate(descent.run(self._first_point(descent, region))):
            gap = evidence.gap
            if self.progress:
                self.progress(step, gap)
            if gap < 0.9 * mark:
                mark, marked = gap, step
            stuck = step >= min(_MOST_STEPS, marked + _PATIENCE)
            if gap <= tol or stuck or time.monotonic() > deadline:
                break
            if step == _SUSPICIOUS:
                region.require_definite(evidence.K)
        return Solution(region.space.mu(evidence.w), step, evidence)

    def _first_point(self, descent: Descent, region: Region) -> Point:
        """If any weights separate the classes, uniform ones do: they span the widest range."""
        if self.start is not None:
            point = descent.begin(region.admit(region.space.w(self.start)), 3e-4)
            if point:
                return point
        w = region.uniform()
        if point := descent.begin(w):
            return point
        region.require_definite(region.space.stack.combine(region.space.mu(w)))
        raise inseparable()
