"""The quadratic program under both the SVM and the step in the weights:

    maximise cᵀx − ε‖x‖₁ − ½xᵀHx  with  lo ≤ x ≤ hi  and, if `balanced`, 1ᵀx held as it is.

Both methods improve a feasible x in place, keep g = c − Hx with it, and stop when no two slopes
differ by more than `tolerance`. Each call does bounded work, so that Ctrl-C is heard.
"""

from dataclasses import dataclass, field

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.numerics.active_set_loop import pivot
from mkl.numerics.cholesky import Cholesky, Factor, Reordered, factorise
from mkl.numerics.smo_loop import smo

_WORK_PER_CALL = 1e9
_QUICKLY_ADDED = 12  # free variables, which pivots take on one by one sooner than LAPACK is called
_FEW_FREE = 100


def is_free(x: Floats, lo: Floats, hi: Floats, epsilon: float) -> Array:
    """Where x is at no bound, and not at the kink of ε|x|."""
    inside = (lo < x) & (x < hi)
    return inside & (x != 0) if epsilon else inside


@dataclass
class BoxQP:
    """Once pivots have solved it, `factor` is that of H among the ascending variables `free`."""

    H: Floats
    g: Floats
    x: Floats
    lo: Floats
    hi: Floats
    epsilon: float = 0.0
    balanced: bool = True
    free: Indices = field(init=False)
    factor: Factor | None = field(init=False, default=None)

    def by_pairs(self, tolerance: float, steps: int) -> bool:
        """SMO: cheap from a cold start, slow when H is ill-conditioned. Needs `balanced`."""
        steps = min(steps, int(_WORK_PER_CALL / len(self.x)))
        return smo(self.H, self.g, self.x, self.lo, self.hi, self.epsilon, tolerance, steps)

    def by_pairs_while_cheaper(self, tolerance: float) -> bool:
        """SMO for about as long as pivoting would take, so that at worst the time is doubled."""
        n = len(self.x)
        if self.by_pairs(tolerance, 3 * n + 100):
            return True
        free = int(is_free(self.x, self.lo, self.hi, self.epsilon).sum())
        return self.by_pairs(tolerance, free**3 // (60 * n))

    def by_pivots(self, tolerance: float) -> bool:
        """Active sets: exact at any conditioning, and cheap when few variables change bounds."""
        n = len(self.x)
        inside = is_free(self.x, self.lo, self.hi, self.epsilon).nonzero()[0]
        if len(inside) <= _QUICKLY_ADDED:
            inside = inside[:0]
        factor = factorise(self.H[inside[:, None], inside]) if len(inside) else None
        if factor and len(inside) > _FEW_FREE:
            # Where H has low rank, to add the few that stay free is quicker than to drop the rest.
            independent = factor.U.diagonal() ** 2 > 1e7 * factor.jitter
            if 0 < independent.sum() < len(inside) / 2:
                inside = inside[independent]
                factor = factorise(self.H[inside[:, None], inside])
        size = len(inside)
        room = min(n, size + 128 + size // 4)
        U, free = np.empty((room, room)), np.empty(room, np.intp)
        diagonal = np.abs(self.H.diagonal())
        jitter = 1e-13 * (diagonal + (1e-3 * diagonal.min() or 1e-3 * diagonal.mean() or 1.0))
        if factor:
            U[:size, :size], free[:size], jitter[inside] = factor.U, inside, factor.jitter
        steps = min(10 * n + 100, 20 + int(_WORK_PER_CALL / (room * n)))
        state = self.H, self.g, self.x, self.lo, self.hi, self.epsilon, self.balanced
        size = pivot(*state, tolerance, steps, U, free, size, jitter)
        if size > 0:
            places = free[:size].argsort()
            self.free = free[places]
            self.factor = Reordered(Cholesky(U[:size, :size], jitter[free[:size]]), places)
        return size >= 0

    def solve(self, tolerance: float) -> None:
        """Pivot until optimal, or until rounding leaves nothing to gain."""
        for _ in range(3 + len(self.x) // 32):
            if self.by_pivots(tolerance):
                return
