"""A fit, as the warm start for some of its kernels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.data.ids import positions
from mkl.formulations.goals.saddle import Saddle
from mkl.formulations.problem import Problem
from mkl.model.fit import Fit
from mkl.newton.products import Products
from mkl.newton.vicinity import Vicinity


@dataclass(frozen=True)
class Narrowed:
    """Keep one for all refits, which then share what it works out of the fit."""

    fit: Fit

    def start_for(self, part: int, problem: Problem) -> tuple[Floats | None, Floats | None]:
        """The fit's β, with the weights that are likely to be best among the problem's kernels."""
        mu, beta = self.fit.start_for(part, self.fit.problem)
        kept, feasible = self._kept(problem), problem.feasible_set
        if not mu[kept][: len(problem.basis)].any():
            return None, None
        if self._vicinity is None or feasible.size == 1:
            return mu[kept], beta
        return feasible.space.mu(self._vicinity.best_among(kept, feasible)), beta

    def products_for(self, problem: Problem) -> Products | None:
        """Those of that β with the problem's kernels."""
        if self._vicinity is None:
            return None
        return self._vicinity.products.among(self._kept(problem), problem.feasible_set.space)

    def _kept(self, problem: Problem) -> Indices:
        return np.asarray(positions(problem.stack.names, self.fit.problem.stack.names))

    @cached_property
    def _vicinity(self) -> Vicinity | None:
        problem = self.fit.problem
        if self.fit.mu.ndim > 1 or problem.feasible_set.cones:
            return None
        goal, (mu, beta) = problem.goal, self.fit.start_for(0, problem)
        if beta is None or not isinstance(goal, Saddle):
            return None
        return Vicinity(goal.tasks, goal.feasible, mu, beta)
