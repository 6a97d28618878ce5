"""Weights of either sign, under the linear matrix inequality K(μ) ⪰ 0."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.errors import InputError
from mkl.formulations.weights.base import Coordinates, Region, WeightSet, require_between
from mkl.formulations.weights.lmi import LMI
from mkl.kernels.stacks.base import Combination, Stack, require_matrix_memory

if TYPE_CHECKING:
    from mkl.numerics.small_sdp import SmallSDP

_REFINEMENTS = 40
_UNBOUNDED = 1e3  # times the largest base kernel's trace


@dataclass(frozen=True)
class Signed(WeightSet):
    """K(μ) ⪰ 0 on labelled and unlabelled samples together, with rᵀμ = 1.

    `pull` adds ½·pull·‖share − uniform‖² to the objective.
    """

    pull: float = 0.0
    name: ClassVar[str] = "signed"

    def __post_init__(self) -> None:
        require_between("pull", self.pull, 0, 1e100)

    def region(self, space: Coordinates) -> Region:
        return Spectrahedron(space, self.pull)

    def basis(self, stack: Stack) -> Stack:
        remedy = "use non-negative weights, or approximate the kernels with n_features"
        require_matrix_memory(stack.condensed.size, 5, "the LMI of signed weights", remedy)
        return stack

    def norm(self, w: Floats) -> float:
        if w.sum() <= 0:
            raise _unbounded()
        return float(w.sum())

    def cone(self) -> WeightSet:
        return super().cone() if self.pull else self


class Spectrahedron(Region):
    """Steps are taken in a relaxation, where the LMI holds on a subspace, and pulled back."""

    _last_cut: tuple[tuple[Floats, float], ...] = ()  # the last step's; often the most exact

    @cached_property
    def _lmi(self) -> LMI:
        return LMI(self.space)

    @cached_property
    def _ball(self) -> tuple[Floats, float]:
        """R and ρ with ‖Rw‖ ≤ ρ on the region: a PSD matrix's norm is at most its trace."""
        stack, live, r = self.space.stack, self.space.live, self.space.r
        center = bool(np.allclose(stack.summary.variance[live] / r, 1, rtol=1e-12))
        traces = (stack.summary.variance if center else stack.summary.diagonal)[live] / r
        scale = stack.units[live] / (r * stack.size)
        values, vectors = np.linalg.eigh(
            stack.gram(center)[np.ix_(live, live)] * np.outer(scale, scale)
        )
        # Along a dependence among the kernels, weights up to about 1e3 lose nothing.
        values = np.where(values > 1e-13 * values[-1], values, 1e-9)
        fixed_trace = np.ptp(traces) <= 1e-9 * traces.max()
        radius = traces.max() * (1.001 if fixed_trace else _UNBOUNDED)
        return (vectors * np.sqrt(values)).T, float(radius)

    def uniform(self) -> Floats:
        _ = self._lmi  # refuses kernels whose uniform mix is indefinite
        return np.full(self.size, 1 / self.size)

    def require_definite(self, K: Combination) -> None:
        """`admit` has made sure already."""

    def admit(self, w: Floats) -> Floats:
        w = np.where(self._signs.any(axis=0), np.maximum(w, 0), w)
        if not w.sum() > 0:
            return self.uniform()
        w = w / w.sum()
        return w + self._lmi.shortfall(w) * (1 / self.size - w)

    @cached_property
    def _signs(self) -> Floats:
        """Picks the weights that are no part of the kernel, and must each be non-negative."""
        return np.eye(self.size)[self.space.live >= len(self.space.stack.given)]

    def _relaxation(self, P: Floats, c: Floats) -> "SmallSDP":
        from mkl.numerics.small_sdp import SmallSDP

        plane, lmi, none = np.ones((1, self.size)), self._lmi, np.zeros((0, self.size))
        return SmallSDP(P, c, plane, np.ones(1), self._signs, lmi.B, lmi.offset, none)

    def _solve(self, program: "SmallSDP", size: float) -> tuple[Floats, Floats, float]:
        """x, and a and b from the multipliers, such that aᵀw + b ≥ 0 over the whole region."""
        x, signs, Z = program.solve()
        slope = signs @ self._signs + self._lmi.B.reshape(self.size, -1) @ Z.ravel()
        return x, size * slope, size * float(np.vdot(Z, self._lmi.offset))

    def support(self, u: Floats) -> float:
        """Any multipliers of the LMI give a bound, so it does not rest on Clarabel's status."""
        (R, radius), size = self._ball, np.abs(u).max() or 1.0
        P = self.pull / size * np.eye(self.size)
        program = replace(self._relaxation(P, (u.mean() - u) / size), R=R, radius=radius)
        cuts = [self._solve(program, size)[1:], *self._last_cut]
        return min(self._support_of_ball(u + slope) + constant for slope, constant in cuts)

    def _support_of_ball(self, u: Floats) -> float:
        """The most of uᵀw − penalty(w) where the ball meets the plane 1ᵀw = 1."""
        (R, radius), level = self._ball, u.mean()
        u = u - level
        if self.pull:
            return float(level + u @ u / (2 * self.pull))
        a, normal = np.array([R @ u, R.sum(axis=1)]) / (R * R).sum(axis=1)  # in x = Rw
        along = a @ normal / (normal @ normal)
        reach = max(radius**2 - 1 / (normal @ normal), 0) ** 0.5
        return float(level + along + reach * np.linalg.norm(a - along * normal))

    def step(self, w: Floats, u: Floats, H: Floats, among: Indices) -> Floats:
        H, u = H + self.pull * np.eye(self.size), u - self.pull * w
        u = u - u.mean()
        size = np.abs(u).max() or 1.0

        values, vectors = np.linalg.eigh(H / size)
        units = vectors / np.sqrt(np.maximum(values, 1))  # Clarabel fails on a steep quadratic

        def solve() -> Floats:
            program = self._relaxation(H / size, -u / size)
            moved = self._lmi.restricted(w)
            around = replace(program, level=np.zeros(1), offset=moved, margins=self._signs @ w)
            d, slope, constant = self._solve(around.in_units(units), size)
            self._last_cut = ((slope, constant),)
            return w + units @ d

        def gain(x: Floats) -> float:
            return float(u @ (x - w) - 0.5 * (x - w) @ H @ (x - w))

        x = self._refine(solve, gain, 0.3, w)
        if np.linalg.norm(self._ball[0] @ x) > max(self._ball[1], _UNBOUNDED):
            raise _unbounded()
        # J can be very steep at the boundary, so a long step stops a little short.
        return x - 0.01 * min(np.abs(x - w).max(), 1.0) * (x - w)

    def _nearest_in_relaxation(self, S: Floats, q: Floats) -> tuple[Floats, Floats]:
        """v, and an a such that aᵀw ≥ 0 over the cone."""
        size = np.abs(q).max() or 1.0
        program = self._relaxation(S, -q / size)
        B = program.B + program.offset  # δ grows with the weights' sum
        cone = replace(program, plane=program.R, level=np.zeros(0), B=B, offset=0 * B[0])
        v, slope, constant = self._solve(cone, size)
        return size * v, slope + constant

    def cosine_bound(self, S: Floats, q: Floats, v: Floats) -> float:
        """qᵀw ≤ (q + a)ᵀw, and the multipliers' a leaves next to nothing of q + a − Sv."""
        v, slope = self._nearest_in_relaxation(S, q)
        rest = self._support_of_ball(q + slope - S @ v)
        return float(max(float(v @ S @ v), 0) ** 0.5 + max(rest, 0))

    def nearest_in_cone(self, S: Floats, q: Floats, tol: float) -> Floats:
        def cosine(w: Floats) -> float:
            return float(q @ w / (w @ S @ w) ** 0.5)

        w = self._refine(
            lambda: self._nearest_in_relaxation(S, q)[0], cosine, tol / 10, self.uniform()
        )
        return w * max(float(q @ w), 0) / (w @ S @ w)

    def _refine(
        self,
        solve: Callable[[], Floats],
        gain: Callable[[Floats], float],
        loss: float,
        best: Floats,
    ) -> Floats:
        """Tighten the relaxation until pulling its answer back costs at most `loss` of the gain."""
        for _ in range(_REFINEMENTS):
            relaxed = solve()
            if not (np.isfinite(relaxed).all() and relaxed.any()):
                break
            # Without a positive sum it is infeasible, and whatever cuts off `lifted` cuts it off.
            lifted = relaxed + max(1e-9 * np.abs(relaxed).sum() - relaxed.sum(), 0) / self.size
            feasible, hoped = self.admit(lifted), gain(relaxed)
            best = max(best, feasible, key=gain)
            if gain(best) >= hoped - loss * abs(hoped):
                break
            if np.abs(feasible - lifted / lifted.sum()).max() <= 1e-12:
                break
        return best

    def cone_constraints(self, w: Any) -> list[Any]:
        from mkl.formulations.conic import combined

        signs = [self._signs @ w >= 0] if len(self._signs) else []
        return [combined(self.space, w, self.space.stack.given) >> 0, *signs]

    def size_constraint(self, w: Any) -> Any:
        return w.sum() == 1


def _unbounded() -> InputError:
    return InputError(
        "signed weights that sum to 1 leave the size of this kernel unbounded; "
        'use scale="variance" or "trace"'
    )
