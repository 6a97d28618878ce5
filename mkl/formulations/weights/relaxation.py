"""Small conic programs over a superset of the signed weights: the LMI on its thin subspace.

Their multipliers give *cuts*, inequalities aᵀw + b ≥ 0 that hold over the whole region. Bounds are
made from cuts, so they do not rest on Clarabel's status.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mkl.arrays import Floats
from mkl.formulations.weights.base import Coordinates
from mkl.formulations.weights.lmi import LMI
from mkl.numerics.small_sdp import SmallSDP

_UNBOUNDED = 1e3  # times the largest base kernel's trace


@dataclass(frozen=True)
class Cut:
    slope: Floats
    constant: float


class Relaxation:
    """`signs` picks the weights that must each be non-negative."""

    def __init__(self, space: Coordinates, signs: Floats, pull: float) -> None:
        self._space, self._signs, self._pull = space, signs, pull
        self.lmi = LMI(space)

    @cached_property
    def _ball(self) -> tuple[Floats, float, bool]:
        """R and ρ with ‖Rw‖ ≤ ρ on the region: a PSD matrix's norm is at most its trace.

        The third result says whether that trace is the same throughout.
        """
        stack, live, r = self._space.stack, self._space.live, self._space.r
        center = bool(np.allclose(stack.summary.variance[live] / r, 1, rtol=1e-12))
        traces = (stack.summary.variance if center else stack.summary.diagonal)[live] / r
        scale = stack.units[live] / (r * stack.size)
        gram = stack.gram(center)[np.ix_(live, live)] * np.outer(scale, scale)
        values, vectors = np.linalg.eigh(gram)
        # Along a dependence among the kernels, weights up to about 1e3 lose nothing.
        values = np.where(values > 1e-13 * values[-1], values, 1e-9)
        fixed_trace = np.ptp(traces) <= 1e-9 * traces.max()
        radius = traces.max() * (1.001 if fixed_trace else _UNBOUNDED)
        return (vectors * np.sqrt(values)).T, float(radius), bool(fixed_trace)

    def has_diverged(self, w: Floats) -> bool:
        """Only where the scale does not fix the trace can K(w) grow without bound."""
        R, radius, fixed_trace = self._ball
        return not fixed_trace and bool(np.linalg.norm(R @ w) > radius)

    def best_cut(self, u: Floats) -> Cut:
        """The cut with which `support` is least."""
        (R, radius, _), size = self._ball, np.abs(u).max() or 1.0
        program = self._program(self._pull / size * np.eye(len(u)), (u.mean() - u) / size)
        return self._solve(replace(program, R=R, radius=radius), size)[1]

    def support(self, u: Floats, cut: Cut) -> float:
        """The most of uᵀw − penalty(w) plus the cut, where the ball meets the plane 1ᵀw = 1."""
        u = u + cut.slope
        (R, radius, _), level, u = self._ball, u.mean() + cut.constant, u - u.mean()
        if self._pull:
            return float(level + u @ u / (2 * self._pull))
        a, normal = np.array([R @ u, R.sum(axis=1)]) / (R * R).sum(axis=1)  # in x = Rw
        along = a @ normal / (normal @ normal)
        reach = max(radius**2 - 1 / (normal @ normal), 0) ** 0.5
        return float(level + along + reach * np.linalg.norm(a - along * normal))

    def step(self, w: Floats, u: Floats, H: Floats) -> tuple[Floats, Cut]:
        """The x that minimises ½(x − w)ᵀH(x − w) − uᵀx."""
        size = np.abs(u).max() or 1.0
        program = replace(
            self._program(H / size, -u / size),
            level=np.zeros(1),
            offset=self.lmi.restricted(w),
            margins=self._signs @ w,
        )
        units = _units(program.P, 1.0)
        d, cut = self._solve(program.in_units(units), size)
        return w + units @ d, cut

    def nearest_in_cone(self, S: Floats, q: Floats) -> tuple[Floats, Cut]:
        """The v that minimises ½vᵀSv − qᵀv, whatever its sum."""
        size = np.abs(q).max() or 1.0
        program = self._program(S, -q / size)
        B = program.B + program.offset  # δ grows with the weights' sum
        cone = replace(program, plane=program.R, level=np.zeros(0), B=B, offset=0 * B[0])
        units = _units(S, 1e-9 * S.trace())
        cone = cone.in_units(units)
        # A trace of curvature keeps v from drifting where dependent kernels leave S flat.
        v, cut = self._solve(replace(cone, P=cone.P + 1e-9 * np.eye(len(q))), size)
        return size * units @ v, cut

    def _program(self, P: Floats, c: Floats) -> SmallSDP:
        plane, none = np.ones((1, len(c))), np.zeros((0, len(c)))
        return SmallSDP(P, c, plane, np.ones(1), self._signs, self.lmi.B, self.lmi.offset, none)

    def _solve(self, program: SmallSDP, size: float) -> tuple[Floats, Cut]:
        """The program's objective is the true one divided by `size`."""
        x, signs, Z = program.solve()
        slope = signs @ self._signs + self.lmi.B.reshape(len(x), -1) @ Z.ravel()
        return x, Cut(size * slope, size * float(np.vdot(Z, self.lmi.offset)))


def _units(P: Floats, least: float) -> Floats:
    """A basis in which no curvature of P passes 1. Clarabel fails on an ill-conditioned one."""
    values, vectors = np.linalg.eigh(P)
    flat = values < 1e-13 * values[-1]  # stretching these would stretch only rounding
    return vectors / np.sqrt(np.where(flat, max(least, 1.0), np.maximum(values, least)))
