"""A Hessian among m weights: a matrix or, where its rank is far below m, its factors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.linalg import blas, lu_factor, lu_solve

from mkl.arrays import Array, Floats, Indices
from mkl.numerics.boxqp import BoxQP
from mkl.threads import blas_threads, in_parallel

_EXCHANGES = 30
_FRESH = 32  # unknowns that join a working set in one round, beyond doubling it


@dataclass(frozen=True)
class LowRankHessian:
    """diag(d) + Vᵀ diag(signs) V, for V of shape (k, m)."""

    d: Floats
    V: Floats
    signs: Floats

    def __len__(self) -> int:
        return len(self.d)

    def __matmul__(self, x: Floats) -> Floats:
        return self.d * x + (self.signs * (self.V @ x)) @ self.V

    def diagonal(self) -> Floats:
        return self.d + np.einsum("k,ki,ki->i", self.signs, self.V, self.V)


Hessian: TypeAlias = Floats | LowRankHessian


def difference(A: Floats, B: Floats, low_rank: bool) -> Hessian:
    """AAᵀ − BBᵀ."""
    if not low_rank:
        return A @ A.T - B @ B.T
    signs = np.repeat([1.0, -1.0], [A.shape[1], B.shape[1]])
    return LowRankHessian(np.zeros(len(A)), np.vstack([A.T, B.T]), signs)


def block(H: Hessian, among: Indices | slice = slice(None)) -> Floats:
    """H[among][:, among], as a matrix."""
    if isinstance(H, np.ndarray):
        return H[among][:, among]
    V = H.V[:, among]
    with blas_threads(V.size * V.shape[1]):
        added, taken = V[H.signs > 0], V[H.signs < 0]
        matrix = added.T @ added - taken.T @ taken
    matrix.flat[:: len(matrix) + 1] += H.d[among]
    return matrix


def plus(H: Hessian, added: Hessian) -> Hessian:
    """H plus another, or plus the diagonal matrix of a vector."""
    if isinstance(added, LowRankHessian):
        if isinstance(H, LowRankHessian) and len(H.V) + len(added.V) <= len(H):
            V, signs = np.vstack([H.V, added.V]), np.append(H.signs, added.signs)
            return LowRankHessian(H.d + added.d, V, signs)
        added = block(added)
    if added.ndim == 2:
        return block(H) + added
    if isinstance(H, LowRankHessian):
        return LowRankHessian(H.d + added, H.V, H.signs)
    H = H.copy()
    H.flat[:: len(H) + 1] += added
    return H


def copied(H: Hessian) -> Hessian:
    """For the functions that overwrite a matrix. Factors never change."""
    return H.copy() if isinstance(H, np.ndarray) else H


def mapped(H: Hessian, times: Callable[[Floats], Floats]) -> Hessian:
    """AᵀHA, where `times` multiplies rows by A. Each entry of `d` that is not 0 adds a factor."""
    if isinstance(H, np.ndarray):
        H = times(times(H).T)
        return (H + H.T) / 2
    places = np.flatnonzero(H.d)
    roots = np.sqrt(H.d) * (places[:, None] == np.arange(len(H)))
    V = times(np.vstack([H.V, roots]))
    return LowRankHessian(np.zeros(V.shape[1]), V, np.append(H.signs, np.ones(len(places))))


def scaled(H: Hessian, scale: Floats) -> Hessian:
    """diag(scale) H diag(scale). A matrix is overwritten."""
    if isinstance(H, LowRankHessian):
        return LowRankHessian(H.d * scale**2, H.V * scale, H.signs)
    H *= scale
    H *= scale[:, None]
    return H


def less_outer(H: Hessian, v: Floats, divisor: float) -> Hessian:
    """H − v vᵀ / divisor, for a divisor of either sign. A matrix is overwritten."""
    if isinstance(H, LowRankHessian):
        V = np.vstack([H.V, v / abs(divisor) ** 0.5])
        return LowRankHessian(H.d, V, np.append(H.signs, -np.sign(divisor)))
    return blas.dger(-1 / divisor, v, v, a=H.T, overwrite_a=True).T


def best_above(
    H: Hessian, slope: Floats, start: Floats, low: Floats, few_free: bool = False
) -> Floats:
    """The z ≥ `low` that maximises slope·d − ½dᵀHd, where d = z − `start`. H is definite.

    `few_free` is a hint that most of z will be at its bounds.
    """
    if isinstance(H, LowRankHessian):
        z = None if few_free else _by_exchanges(H, slope, start, low)
        return _by_parts(H, slope, start, low) if z is None else z
    z = start.copy()
    BoxQP(H, slope.copy(), z, low, low + np.inf, balanced=False).solve(1e-9)
    return z


def working_set(in_use: Array, slope: Floats, others: int) -> Indices:
    """The unknowns that are in use, and this many of the steepest others."""
    return np.argsort(np.where(in_use, -np.inf, -slope))[: np.count_nonzero(in_use) + others]


def _by_exchanges(H: LowRankHessian, slope: Floats, start: Floats, low: Floats) -> Floats | None:
    """Exchanges all the bounds that are wrong at once. None if that goes in circles."""
    least, held = low - start, (start <= low) & (slope < 0)
    V = H.V / np.sqrt(H.d)

    def scatter(part: slice) -> Floats:
        free = V[:, part] * ~held[part]
        return free @ free.T

    core = sum(in_parallel(scatter, len(H), V.size * len(V) / 50), np.diag(H.signs))
    with blas_threads(V.size * len(V)):
        for _ in range(_EXCHANGES):
            step, inverse, factor = least * held, ~held / H.d, lu_factor(core)
            for _ in range(2):  # a tiny d costs Woodbury's identity digits, which this restores
                t = (slope - H @ step) * inverse
                step += t - lu_solve(factor, H.V @ t) @ H.V * inverse
            wrong = np.where(held, slope - H @ step > 1e-9, step < least)
            if not wrong.any():
                return np.where(held, low, start + step)
            core += (V[:, wrong] * np.where(held[wrong], 1.0, -1.0)) @ V[:, wrong].T
            held ^= wrong
    return None


def _by_parts(H: LowRankHessian, slope: Floats, start: Floats, low: Floats) -> Floats:
    """Solves among the unknowns that are off their bounds and the steepest others, in rounds."""
    z, value = (start if np.count_nonzero(start > low) <= len(H.V) else low).copy(), -np.inf
    while True:
        left, free = slope - H @ (z - start), z > low
        before, value = value, float((z - start) @ (slope + left)) / 2
        if np.where(free, abs(left), left).max() <= 1e-9 or value <= before:
            return z
        among = working_set(free, left, int(free.sum()) + _FRESH)
        z[among] = best_above(block(H, among), left[among], z[among], low[among])
