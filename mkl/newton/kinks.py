"""A model of J on the simplex that sees its kinks. The notation is that of `mkl.newton.task`.

J has a kink wherever a sample becomes free. With few free samples for each weight, a step crosses
many, and a quadratic model misleads. Here a step d in w and a step δ in β are found together, as in
sequential quadratic programming:

    J(w + d) − J(w) ≈ −uᵀd + max { (g − Qᵀd)ᵀδ − ½δᵀKδ : β + δ is feasible },

where g holds the dual objective's slopes. With the damping ½dᵀDd, the best d is M(u + Qδ + s).
M is D⁻¹ on the subspace 1ᵀd = 0, and s ≥ 0 are the multipliers of w + d ≥ 0. What remains is one
quadratic program in δ and s, with only bounds.
"""

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.newton.curvature import FREE_PER_WEIGHT, fading
from mkl.newton.inner import Inner, distance_from_free, intercept
from mkl.newton.products import Products
from mkl.newton.task import Task
from mkl.newton.weight_step import Point, Proposal
from mkl.numerics.boxqp import BoxQP, is_free

_MOST_SAMPLES, _MOST_WEIGHTS = 300, 130  # with more, the model costs more than it saves
_BALANCE = 10.0  # the price of 1ᵀδ ≠ 0, relative to the curvature
_LEAST_DAMPING = 1e-4  # of the largest u; M is its inverse, which must not swamp K


def samples_near_kinks(task: Task, point: Point[Inner], among: Indices) -> Indices | None:
    """The free samples and those nearest to being so. None if a quadratic model does better."""
    if task.is_smooth or task.is_hard or task.covariates or point.inner.K.low_rank_part():
        return None
    beta, kept = point.beta[0], int(np.count_nonzero(point.w))
    free = int(np.count_nonzero(is_free(beta, task.lo, task.hi, task.epsilon)))
    count = min(free + 3 * kept + 32, len(task.rows))
    if free >= FREE_PER_WEIGHT * kept or count > _MOST_SAMPLES or len(among) > _MOST_WEIGHTS:
        return None
    return np.sort(distance_from_free(task, beta, point.f[0]).argpartition(count - 1)[:count])


class KinkedModel:
    """For one task, `among` some weights, with δ on some `rows`. Call it with the diagonal of D."""

    def __init__(
        self,
        task: Task,
        point: Point[Inner],
        products: Products,
        u: Floats,
        among: Indices,
        rows: Indices,
    ) -> None:
        self._task, self._point, self._among, self._rows = task, point, among, rows
        c, self._lo, self._hi, tau = task.table.take(rows, axis=1)
        self._beta, level = point.beta[0, rows], float(u @ point.w)
        self._g = c - point.f[0, rows] - tau * self._beta
        self._K = point.inner.K.block(rows)
        self._K.flat[:: len(rows) + 1] += tau
        self._Q = products.at(among, 0, rows) * fading(u[among], level)[:, None]
        if task.total is not None:  # constants then make no difference
            self._g -= intercept(task, point.beta[0], point.f[0])
            self._Q -= self._Q.mean(axis=1, keepdims=True)
        self._u, self._least = u[among] - level, _LEAST_DAMPING * u.max()

    def __call__(self, damping: Floats) -> Proposal:
        w, u, Q = self._point.w[self._among], self._u, self._Q
        inverse = 1 / np.maximum(damping, self._least)
        M = np.diag(inverse) - np.outer(inverse, inverse / inverse.sum())
        beta, s = self._solve(M, w)
        delta = beta - self._beta
        kept = np.where(s > 0, 0.0, np.maximum(w + M @ (u + Q @ delta + s), 0))
        x = np.zeros(len(self._point.w))
        x[self._among] = kept / kept.sum() if kept.any() else w
        d = x[self._among] - w
        rise = (self._g - d @ Q - self._K @ delta / 2) @ delta
        rise -= self._task.epsilon * (np.abs(beta).sum() - np.abs(self._beta).sum())
        return Proposal(x, float(u @ d - rise), self._on_all_samples(beta))

    def _solve(self, M: Floats, w: Floats) -> tuple[Floats, Floats]:
        """β + δ, and s."""
        Q, n, epsilon = self._Q, len(self._rows), self._task.epsilon
        H = np.empty((n + len(w),) * 2)
        H[n:, :n] = across = M @ Q
        H[:n, :n], H[:n, n:], H[n:, n:] = self._K + Q.T @ across, across.T, M
        if self._task.total is not None:
            H[:n, :n] += _BALANCE * H[:n, :n].trace() / n
        s = np.where(w > 0, 0.0, np.maximum(-self._u, 0))
        d = M @ (self._u + s)
        z = np.concatenate([self._beta, s])
        slope = np.concatenate([self._g - d @ Q, epsilon - w - d])  # s is not to pay for ε
        lo, hi = np.concatenate([self._lo, 0 * w]), np.concatenate([self._hi, w + np.inf])
        BoxQP(H, slope, z, lo, hi, epsilon, balanced=False).by_pivots(1e-7 * self._task.unit)
        return z[:n], z[n:]

    def _on_all_samples(self, part: Floats) -> Floats | None:
        """The sample with most room takes up what is left of 1ᵀδ, if it can."""
        if self._task.total is not None:
            lacking = self._beta.sum() - part.sum()
            room = np.minimum(part - self._lo, self._hi - part)
            if not room.max() > abs(lacking):
                return None
            part[room.argmax()] += lacking
        beta = self._point.beta.copy()
        beta[0, self._rows] = part
        return beta
