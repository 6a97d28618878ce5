"""A relevance for each feature, by the likelihood of a small Gaussian process.

V is the noise, plus a linear and a Gaussian kernel for each view. Both read the view's columns
times the roots of their relevances. The unknowns are the logarithms of the relevances, and for each
view those of the two kernels' sizes and of the Gaussian's gamma, all in units of their priors.
Single precision is enough, since the search stops early and the result only shapes other kernels.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import Bounds, minimize

from mkl.arrays import Array, Floats
from mkl.kernels.functions.sparse_rows import SparseRows
from mkl.threads import in_parallel

T = TypeVar("T")

_START = np.array([0.5, 2.0, 0.5])  # the sizes of the two kernels, and gamma
_UNIT, _SIZE_SPREAD = 0.5, 4.0  # their logarithms are in this unit, with a prior of so many units
_REACH = 6.0  # of any logarithm, which keeps V well within single precision


def relevances(
    views: Sequence[Floats], Y: Floats, weights: Floats, spread: float, steps: int
) -> list[Floats]:
    """The relevances of each view's columns, with a mean of 1, after some steps of L-BFGS.

    Parameters
    ----------
    views : list of ndarray or SparseRows of shape (n, d)
        Standardised columns.
    Y : ndarray of shape (n, T)
        Centred outputs.
    weights : ndarray of shape (n,)
    spread : float
        The standard deviation of the normal prior on the logarithm of a relevance.
    steps : int
    """
    posterior = Posterior(views, Y, weights, spread)
    limits = _REACH / posterior.units
    found = minimize(
        posterior,
        np.zeros(len(limits)),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(-limits, limits),
        options={"maxfun": steps, "ftol": 1e-5},
    )
    return [np.exp(own[3:]) / np.exp(own[3:]).mean() for own in posterior.by_view(found.x)]


class Posterior:
    """Called with the unknowns, it gives minus their log posterior, and its gradient."""

    def __init__(self, views: Sequence[Floats], Y: Floats, weights: Floats, spread: float) -> None:
        self._views = [Z if isinstance(Z, SparseRows) else np.asarray(Z, np.float32) for Z in views]
        self._Y = np.asarray(Y / np.abs(Y).max(), np.float32)
        self._noise = np.clip(np.median(weights) / weights, 0.1, 1e3).astype(np.float32)
        self._count = int(np.linalg.matrix_rank(self._Y))  # classes add up to a constant
        is_size = np.concatenate([np.arange(3 + Z.shape[1]) < 3 for Z in views])
        self.units = np.where(is_size, _UNIT, spread)
        self._precisions = np.where(is_size, _SIZE_SPREAD**-2, 1.0)

    def by_view(self, x: Floats) -> list[Floats]:
        """For each view, the logarithms: three of sizes, and then those of the relevances."""
        return np.split(x * self.units, np.cumsum([3 + Z.shape[1] for Z in self._views])[:-1])

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        V, views, logs = np.diag(self._noise), self._views, self.by_view(x)
        parts = self._of_each(lambda v: _ViewPart(views[v], logs[v], len(views)))
        for part in parts:
            V += part.kernel
        value, slopes = _likelihood(V, self._Y)
        gradient = np.concatenate(self._of_each(lambda v: parts[v].gradient(slopes))) * self.units
        prior = self._precisions * x
        return float(self._count * value + prior @ x) / 2, self._count * gradient / 2 + prior

    def _of_each(self, find: Callable[[int], T]) -> list[T]:
        """Dense views share the cores. The products of sparse ones have threads of their own."""
        views = range(len(self._views))
        is_dense = all(isinstance(Z, np.ndarray) for Z in self._views)
        numbers = 4 * len(views) * len(self._Y) ** 2 * is_dense
        return list(
            chain(*in_parallel(lambda part: [*map(find, views[part])], len(views), numbers))
        )


class _ViewPart:
    """The two kernels of one view, whose sum is `kernel`."""

    def __init__(self, Z: Array | SparseRows, logs: Floats, views: int) -> None:
        self._linear, size, self._gamma = (_START * np.exp(logs[:3]) / [views, views, 1]).tolist()
        self._shares = np.exp(logs[3:]) / np.exp(logs[3:]).sum()
        self._A: Array | SparseRows
        if isinstance(Z, SparseRows):  # no offset changes the restricted likelihood
            self._A = Z.moved(np.sqrt(self._shares))
            products = self._A.products().astype(np.float32)
        else:
            self._A = Z * np.sqrt(self._shares).astype(np.float32)
            products = self._A @ self._A.T
        halves = products.diagonal() / 2
        gaussian = products - halves
        gaussian -= halves[:, None]
        gaussian *= self._gamma
        np.maximum(gaussian, -20, out=gaussian)  # or subnormal numbers follow, which are slow
        np.exp(gaussian, out=gaussian)
        gaussian *= size
        products *= self._linear
        products += gaussian
        self._gaussian, self.kernel = gaussian, products

    def gradient(self, slopes: Array) -> Floats:
        """⟨slopes, ∂V⟩ for each logarithm. It can be asked only once."""
        A, weighted = self._A, self._gaussian
        weighted *= slopes
        sums = weighted.sum(axis=1)
        linear = np.vecdot(slopes, self.kernel).sum(dtype=float) - sums.sum(dtype=float)
        weighted *= self._gamma
        weighted += np.multiply(slopes, self._linear, out=self.kernel)
        squares = A.squares(sums) if isinstance(A, SparseRows) else sums @ (A * A)
        both = _forms(weighted, A) - self._gamma * squares
        total = both.sum(dtype=float)
        return np.r_[linear, sums.sum(), total - linear, both - self._shares * total]


def _forms(M: Array, A: Array | SparseRows) -> Array:
    """aᵀMa for each column a."""
    return A.forms(M) if isinstance(A, SparseRows) else (A * (M @ A)).sum(axis=0)


def _likelihood(V: Array, Y: Array) -> tuple[float, Array]:
    """−2 × the restricted log likelihood of an output at the best scale, and its slopes in V."""
    n = len(V)
    factor, failed = lapack.spotrf(V.T, lower=True, overwrite_a=True)
    if failed:
        return np.inf, np.zeros_like(V)
    log_determinant = 2 * np.log(factor.diagonal(), dtype=float).sum()
    lower = lapack.spotri(factor, lower=True, overwrite_c=True)[0]
    inverse = np.add(lower, lower.T, order="C")
    inverse.flat[:: n + 1] /= 2
    ones = inverse.sum(axis=1)
    total = float(ones.sum())
    beta = inverse @ Y - np.outer(ones, ones @ Y) / total
    squares = float(np.sum(beta * Y, dtype=float))
    if not (total > 0 and squares > 0):
        return np.inf, np.zeros_like(V)
    explained = np.column_stack([beta * ((n - 1) / squares) ** 0.5, ones / total**0.5])
    inverse -= explained @ explained.T.copy()
    return log_determinant + np.log(total) + (n - 1) * np.log(squares), inverse
