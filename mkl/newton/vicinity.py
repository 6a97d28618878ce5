"""What an optimum says of the optimum without some of its kernels.

J is nearly quadratic around it, so one Hessian gives the first Newton step of every such refit, and
that step reads no kernel. The notation is that of `outer_loop`.
"""

from functools import cached_property

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.newton.curvature import curvature
from mkl.newton.inner import Inner
from mkl.newton.products import Products
from mkl.newton.task import Task
from mkl.newton.weight_step import Point
from mkl.numerics.hessian import Hessian, block, plus
from mkl.weights.base import FeasibleSet

_DAMPING = 0.01


class Vicinity:
    """Around the weights μ, at which β solves the tasks."""

    def __init__(
        self, tasks: tuple[Task, ...], feasible: FeasibleSet, mu: Floats, beta: Floats
    ) -> None:
        self._tasks, self._feasible, self._w = tasks, feasible, feasible.space.w(mu)
        self.products = Products(feasible.space, len(tasks))
        self._u = self.products.update(beta)
        self._among = feasible.candidates(self._w, self._u)

    def best_among(self, kernels: Indices, narrow: FeasibleSet) -> Floats:
        """The point of `narrow`, a set of weights on these kernels, where J is likely least."""
        kept = self._feasible.space.live.searchsorted(kernels[narrow.space.live])
        w, among, H = narrow.make_feasible(self._w[kept]), self._among, self._hessian
        if H is None:
            return w
        moved, u = -self._w, self._u.copy()
        moved[kept] += w
        u[among] -= H @ moved[among]
        _, own, places = np.intersect1d(kept, among, assume_unique=True, return_indices=True)
        metric = np.abs(u[among]).max() * narrow.metric(w, own)
        return narrow.step(w, u[kept], plus(block(H, places), _DAMPING * metric), own)

    @cached_property
    def _hessian(self) -> Hessian | None:
        """None for a kernel of low rank, where J has too many kinks."""
        space, beta = self._feasible.space, self.products.beta
        K, f = space.stack.combine(space.mu(self._w)), self.products.scores(space.mu(self._w))
        if K.low_rank_part():
            return None
        point = Point(self._w, Inner(K), beta, f, sum(map(Task.dual, self._tasks, beta, f)))
        return curvature(self._tasks, point, self.products, self._among)
