"""Regions w ≥ 0, Σ φ(w_i) ≤ 1 for a strictly convex φ, such as p-norms and the elastic net.

Their support function σ is smooth, and its gradient is the point of the region that u prefers.
So a step is found in the dual, where there are no constraints.
"""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from mkl.arrays import Floats, Indices
from mkl.formulations.weights.base import Coordinates, Region
from mkl.threads import blas_threads

_DUAL_STEPS = 400
_DIRECT_UP_TO = 400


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
            residual, bent = x - w - d, H @ (x - w)
            pushed = bent - (u - slope)  # H residual
            # The model's duality gap is ½ residualᵀ H residual; compare it with the gain.
            if residual @ pushed <= max(1e-6 * (u - bent / 2) @ (x - w), 1e-26 * abs(value)):
                break
            move = residual - _correction(H, rates, slope, pushed)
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


def _correction(H: Floats, rates: Floats, u: Floats, pushed: Floats) -> Floats:
    """Solve (I + ∇²σ H) z = ∇²σ pushed, among the weights that respond to u at all.

    ∇²σ = D − D u uᵀ D / uᵀDu, with D = diag(rates).
    """
    z, active = np.zeros(len(u)), np.flatnonzero(rates * H.diagonal() > 1e-3 / len(u))
    if not len(active):
        return z
    weight, along, rates = rates @ (u * u), (rates * u)[active], rates[active]
    H, pushed = H if len(active) == len(u) else H[np.ix_(active, active)], pushed[active]
    A = blas.dger(-1 / weight, along @ H, along, a=(rates[:, None] * H).T, overwrite_a=True).T
    A.flat[:: len(A) + 1] += 1
    z[active] = _solve(A, rates * pushed - along * (along @ pushed / weight))
    return z


def _solve(A: Floats, b: Floats) -> Floats:
    """Many kernels are alike, so a large A is near I but for a few directions: GMRES does it."""
    if len(b) > _DIRECT_UP_TO:
        from scipy.sparse.linalg import gmres

        x, failed = gmres(A, b, rtol=1e-8, restart=len(b) // 16, maxiter=1)
        if not failed:
            return x
    with blas_threads(len(b) ** 3):
        *_, x, singular = lapack.dgesv(A, b)
    return np.zeros(len(b)) if singular else x
