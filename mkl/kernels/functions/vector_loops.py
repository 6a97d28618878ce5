"""Compiled loops over pairs of numeric rows."""

import numpy as np

from mkl.arrays import Floats
from mkl.numerics.jit import compiled, subroutine

SQUARED, ABSOLUTE, CHI2, HARMONIC, MINIMUM = range(5)

_CHUNK = 512
_TINY = 1e-300  # makes 0/0 zero without a branch
_CANCELLATION = 1e-4


@subroutine
def _add(kind: int, a: float, b: Floats, total: Floats) -> None:
    if kind == SQUARED:
        for j in range(len(b)):
            total[j] += (a - b[j]) * (a - b[j])
    elif kind == ABSOLUTE:
        for j in range(len(b)):
            total[j] += abs(a - b[j])
    elif kind == CHI2:
        for j in range(len(b)):
            total[j] += (a - b[j]) * (a - b[j]) / (a + b[j] + _TINY)
    elif kind == HARMONIC:
        for j in range(len(b)):
            total[j] += 2 * a * b[j] / (a + b[j] + _TINY)
    elif a > 0:  # most counts are zero, and none is negative
        for j in range(len(b)):
            total[j] += a if a < b[j] else b[j]


@compiled
def column_sums(kind: int, A: Floats, Bt: Floats) -> Floats:
    """Σ_c f(A[i, c], Bt[c, j]) for every i and j, where `kind` names f."""
    out = np.zeros((len(A), Bt.shape[1]))
    for start in range(0, Bt.shape[1], _CHUNK):
        for first in range(0, len(Bt), 64):  # this much of Bt stays in L2 for all rows of A
            for i in range(len(A)):
                total = out[i, start : start + _CHUNK]
                for c in range(first, min(first + 64, len(Bt))):
                    _add(kind, A[i, c], Bt[c, start : start + _CHUNK], total)
    return out


@compiled
def products_to_distances(products: Floats, A: Floats, B: Floats, norms: Floats) -> None:
    """Turn A Bᵀ into squared distances in place, given the squared norms of B's rows.

    Close pairs, whose digits would cancel, are summed directly. So equal rows are at exactly 0.
    """
    for i in range(len(A)):
        own = np.sum(A[i] * A[i])
        for j in range(len(B)):
            distance = own + norms[j] - 2 * products[i, j]
            if distance < _CANCELLATION * own:
                distance = 0.0
                for c in range(A.shape[1]):
                    distance += (A[i, c] - B[j, c]) ** 2
            products[i, j] = distance


@compiled
def interpolate_columns(X: Floats, knots: Floats, values: Floats, start: int, stop: int) -> None:
    """X[:, c] = np.interp(X[:, c], knots[c], values[c]), for c from `start` to `stop`.

    Equal knots must have equal values.
    """
    last = knots.shape[1] - 1
    for c in range(start, stop):
        at, of = knots[c], values[c]
        for i in range(len(X)):
            x, low, length = X[i, c], 0, last + 1
            while length > 1:  # bisection, without a branch to mispredict
                half = length // 2
                low = low + half if at[low + half] <= x else low
                length -= half
            X[i, c] = of[low]
            if low < last and x > at[low]:
                X[i, c] += (of[low + 1] - of[low]) * ((x - at[low]) / (at[low + 1] - at[low]))
