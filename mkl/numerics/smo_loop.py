"""Sequential minimal optimisation, with second-order pair choice (Fan, Chen and Lin, 2005).

The notation is that of `mkl.numerics.boxqp`. Searches take the maximum over integers that hold a
score in their high bits and its position in the low ones, because that reduction vectorises.
"""

import numpy as np

from mkl.arrays import Floats
from mkl.numerics.jit import compiled, subroutine

_POSITION = (1 << 20) - 1
_FLAT = 1e-14  # the least curvature along a pair, relative to the diagonal


@subroutine
def _packed(score: float, position: int) -> int:
    return (np.float64(score).view(np.int64) & ~_POSITION) | position  # type: ignore[return-value]


@subroutine
def _offsets(x: float, lo: float, hi: float, epsilon: float) -> tuple[float, float]:
    """What to add to g for the slope on raising x, and for that on lowering it."""
    up = (epsilon if x < 0 else -epsilon) if x < hi else -np.inf
    down = (-epsilon if x > 0 else epsilon) if x > lo else np.inf
    return up, down


@compiled
def smo(
    H: Floats,
    g: Floats,
    x: Floats,
    lo: Floats,
    hi: Floats,
    epsilon: float,
    tolerance: float,
    steps: int,
) -> bool:
    """Update x and g in place for at most `steps` pairs. True if the tolerance was reached."""
    n = len(x)
    up, down, diagonal = np.empty(n), np.empty(n), np.empty(n)
    i, top, flat = 0, -np.inf, 1e-300
    for k in range(n):
        up[k], down[k] = _offsets(x[k], lo[k], hi[k], epsilon)
        diagonal[k] = H[k, k]
        flat += _FLAT * abs(H[k, k]) / n
        if g[k] + up[k] > top:
            i, top = k, g[k] + up[k]

    for _ in range(steps):
        row, best, own = H[i], 0, diagonal[i]
        for k in range(n):
            excess = top - g[k] - down[k]
            curvature = max(own + diagonal[k] - 2 * row[k], flat)
            gain = excess * excess / curvature if excess > tolerance else 0.0
            best = max(best, _packed(gain, k))
        if best <= _POSITION:
            return True
        j = best & _POSITION

        floor = g[j] + down[j]
        end_i = min(hi[i], 0.0) if epsilon > 0 and x[i] < 0 else hi[i]
        end_j = max(lo[j], 0.0) if epsilon > 0 and x[j] > 0 else lo[j]
        room_i, room_j = end_i - x[i], x[j] - end_j
        step = min((top - floor) / max(own + diagonal[j] - 2 * row[j], flat), min(room_i, room_j))
        x[i] = end_i if step == room_i else x[i] + step
        x[j] = end_j if step == room_j else x[j] - step
        up[i], down[i] = _offsets(x[i], lo[i], hi[i], epsilon)
        up[j], down[j] = _offsets(x[j], lo[j], hi[j], epsilon)

        other, best = H[j], 0
        floor = g[j] - step * (row[j] - other[j]) + up[j] - (top - floor)  # under the next top
        for k in range(n):
            g[k] -= step * (row[k] - other[k])
            best = max(best, _packed(g[k] + up[k] - floor, k))
        i = best & _POSITION
        top = g[i] + up[i]
    return False
