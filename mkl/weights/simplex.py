"""The set w ≥ 0, 1ᵀw = 1."""

import math
from typing import TYPE_CHECKING

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.kernels.stacks.gram import Gram
from mkl.numerics.boxqp import BoxQP
from mkl.numerics.hessian import Hessian, LowRankHessian, block, plus, working_set
from mkl.weights.base import FeasibleSet, SupportProgram

if TYPE_CHECKING:
    from cvxpy import Constraint, Expression

_FEW = 48  # weights that pivoting empties quickly
_FRESH = 128  # kernels that one round tries, where there are too many to try all


class Simplex(FeasibleSet):
    @property
    def is_flat(self) -> bool:
        return not self.pull

    def make_feasible(self, w: Floats) -> Floats:
        w = np.maximum(w, 0)
        return w / w.sum() if w.any() else self.uniform()

    def support(self, u: Floats) -> float:
        if not self.pull:
            return float(u.max())
        best = _project((u - u.max()) / self.pull)
        return float(u @ best) - self.penalty(best)

    def has_idle(self, w: Floats) -> bool:
        return self._count(w) < 0.9 * self.size

    def candidates(self, w: Floats, u: Floats) -> Indices:
        """The kernels with weight, and the most promising others."""
        if not self.has_idle(w):
            return np.arange(self.size)
        count = self._count(w)
        return np.sort(np.where(w > 0, -np.inf, -u).argpartition(count)[:count])

    def _count(self, w: Floats) -> int:
        return 4 * int(np.count_nonzero(w)) // 3 + 2 + math.isqrt(self.size)

    def balancing(self, w: Floats, u: Floats) -> Floats:
        return u @ w + self.pull * (w - w @ w)

    def step(self, w: Floats, u: Floats, H: Hessian, among: Indices) -> Floats:
        x, slope = w[among], u[among]
        if self.pull:
            H, slope = plus(H, np.full(len(x), self.pull)), slope - self.pull * x
        tolerance = 1e-11 * np.abs(slope).max()
        if isinstance(H, LowRankHessian):
            x = _solved_by_parts(H, slope + H @ x, tolerance)
        else:
            _solve(H, slope, x, tolerance)
        stepped = np.zeros(self.size)
        stepped[among] = x / x.sum()
        return stepped

    def nearest_in_cone(self, S: Gram, q: Floats, tol: float) -> Floats:
        """Solves among the kernels with weight and the steepest others, until none is left."""
        v, slope, gain, tolerance = np.zeros(self.size), q, 0.0, 1e-12 * np.abs(q).max()
        while True:
            among = working_set(v > 0, slope, _FRESH)
            x, H, zero = v[among], S.block(among), np.zeros(len(among))
            BoxQP(H, q[among] - H @ x, x, zero, zero + np.inf, balanced=False).solve(tolerance)
            v[among], before, gain = x, gain, float(x @ (q[among] - H @ x / 2))
            if len(among) == self.size or gain <= before * (1 + 1e-13):
                return v
            slope = q - S.times(v)
            if np.delete(slope, among).max() <= tolerance:
                return v

    def size_constraint(self, w: "Expression") -> "Constraint":
        return w.sum() == 1

    def support_program(self) -> SupportProgram:
        import cvxpy as cp

        level = cp.Variable(name="t")
        if not self.pull:
            return level * np.ones(self.size), level, []
        excess = cp.Variable(self.size)
        value = level + cp.sum(excess) / self.size + cp.sum_squares(excess) / (2 * self.pull)
        return level + excess, value, []


def _solve(H: Floats, slope: Floats, x: Floats, tolerance: float) -> None:
    """Move x over the simplex, to the maximum of the quadratic that has this slope at x."""
    program = BoxQP(H, slope, x, np.zeros(len(x)), np.full(len(x), np.inf))
    if np.count_nonzero(x) > _FEW or len(x) > 2 * _FEW:  # pairs find the support far faster
        program.by_pairs(1e6 * tolerance, 6 * len(x))
    program.solve(tolerance)


def _solved_by_parts(H: LowRankHessian, q: Floats, tolerance: float) -> Floats:
    """The maximum of qᵀx − ½xᵀHx, among the weights in use and the steepest others, in rounds."""
    x, value = np.eye(1, len(q), int(q.argmax()))[0], -np.inf
    while True:
        slope, used = q - H @ x, int(np.count_nonzero(x))
        before, value = value, float(x @ (q + slope)) / 2
        if slope.max() - slope @ x <= tolerance or value <= before:
            return x
        among = working_set(x > 0, slope, used + _FRESH)
        part = x[among]
        _solve(block(H, among), slope[among], part, tolerance)
        x[among] = part


def _project(point: Floats) -> Floats:
    """The nearest point of the simplex."""
    levels = (np.cumsum(np.sort(point)[::-1]) - 1) / np.arange(1, len(point) + 1)
    return np.maximum(point - levels.max(), 0)
