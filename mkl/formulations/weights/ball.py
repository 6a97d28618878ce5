"""Regions w ≥ 0, Σ φ(w_i) ≤ 1 for a strictly convex φ, such as p-norms and the elastic net.

Their support function σ is smooth, and its gradient is the point of the region that u prefers.
So a step is found in the dual, where there are no constraints.
"""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from mkl.arrays import Floats, Indices
from mkl.formulations.weights.base import Coordinates, Region
from mkl.threads import blas_threads

_DUAL_STEPS = 200


class Ball(Region):
    def __init__(self, space: Coordinates, norm: Callable[[Floats], float]) -> None:
        super().__init__(space)
        self._norm = norm

    @abstractmethod
    def preferred(self, u: Floats) -> tuple[Floats, Floats]:
        """The w that maximises uᵀw, and dw_i/du_i at a fixed multiplier. Some u_i is positive."""

    def admit(self, w: Floats) -> Floats:
        w = np.maximum(w, 0)
        return w / self._norm(w) if w.any() else self.uniform()

    def support(self, u: Floats) -> float:
        return float(u @ self.preferred(u)[0]) if u.max() > 0 else 0.0

    def step(self, w: Floats, u: Floats, H: Floats, among: Indices) -> Floats:
        """Newton's method on ½dᵀHd + wᵀHd + σ(u − Hd), which is least at the step d."""
        if u.max() <= 0:
            return w
        d, slope, value = np.zeros(self.size), u, self.support(u)
        for _ in range(_DUAL_STEPS):
            x, rates = self.preferred(slope)
            residual = x - w - d
            # The model's duality gap is ½ residualᵀ H residual; compare it with the gain.
            gain = u @ (x - w) - 0.5 * (x - w) @ H @ (x - w)
            pushed = H @ residual
            if residual @ pushed <= max(1e-6 * gain, 1e-26 * abs(value)):
                break
            move = _solve_dual(H, rates, slope, residual)
            bent, length = H @ move, 1.0
            while length > 1e-12:
                trial = slope - length * bent
                reached = self.support(trial) + (u - trial) @ (w + 0.5 * (d + length * move))
                enough = value - 0.1 * length * (pushed @ move) + 1e-14 * abs(value)
                if trial.max() > 0 and reached <= enough:
                    break
                length /= 3
            else:
                break
            d, slope, value = d + length * move, trial, reached
        return x


def _solve_dual(H: Floats, rates: Floats, u: Floats, residual: Floats) -> Floats:
    """Solve (I + ∇²σ H) move = residual, with ∇²σ = D − D u uᵀ D / uᵀDu and D = diag(rates)."""
    along = rates * u
    system = rates[:, None] * H - np.outer(along / (along @ u), along @ H)
    system.flat[:: len(u) + 1] += 1
    with blas_threads(len(u) ** 3):
        lu, order, _ = lapack.dgetrf(system.T, overwrite_a=True)
    return lapack.dgetrs(lu, order, residual, trans=1)[0]
