"""The score test of one kernel, whose statistic is q = rᵀKr / rᵀr.

Under the null model r = σ W^½ P e, for standard normal e. So with M = P W^½ K W^½ P and B = P W P,
the p-value is the chance that eᵀ(M − qB)e is positive. That is a sum of chi-squares, weighted by
the eigenvalues of M − qB. σ drops out, so for values the test is exact at any sample size.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from mkl.arrays import Floats, Indices
from mkl.association.nulls import Null, without
from mkl.association.tails import positive_probability
from mkl.kernels.stacks.base import Stack, require_matrix_memory
from mkl.kernels.stacks.factored import FactoredStack
from mkl.kernels.stacks.validity import probe
from mkl.threads import blas_threads

_EPS = float(np.finfo(float).eps)
_FEW = 100  # units, on which all eigenvalues cost no more than the search for a low rank
_COPIES = 5  # of an n × n matrix, alive at one time


@dataclass(frozen=True, eq=False)
class UnitKernel:
    """A kernel of trace 1, held as its matrix or as a factor Z with K = ZZᵀ.

    `rounding` is the size that errors in its entries can have, in the Frobenius norm.
    """

    values: Floats
    is_factor: bool
    rounding: float

    @classmethod
    def of(cls, stack: Stack, index: int, rows: Indices) -> "UnitKernel":
        """One kernel among some samples. A matrix of low rank is factored, in N² · rank steps."""
        if (whole := stack.factor(index)) is not None:
            Z = np.asarray(whole if len(rows) == len(whole) else whole[rows], float)
            return cls(Z / (np.linalg.norm(Z) or 1.0), True, 64 * _EPS)
        precision = float(np.broadcast_to(stack.summary.precision, len(stack))[index])
        combination = stack.alone(index)
        K = combination.block(rows)
        K /= K.trace() or 1.0
        rounding = 64 * _EPS + 2 * precision
        if len(K) > _FEW and (factor := _low_rank_factor(K, precision)) is not None:
            return cls(factor, True, rounding)
        if K.any():
            combination.require_definite()
        return cls(K, False, rounding)

    def on_units(self, null: Null, rows: Indices, below: int = 0) -> "UnitKernel":
        """From the samples at `rows` to a null model's units.

        It stays a factor only if it is thin, or its rank is `below` this.
        """
        own = slice(None) if len(null.rows) == len(rows) else np.searchsorted(rows, null.rows)
        values = null.contrast(self.values[own])
        if not self.is_factor:
            return UnitKernel(null.contrast(values.T[own]), False, self.rounding)
        factored = UnitKernel(values, True, self.rounding)
        if values.shape[1] < below or is_thin(values.shape[1], null):
            return factored
        return UnitKernel(factored.matrix(), False, self.rounding)

    def matrix(self) -> Floats:
        if not self.is_factor:
            return self.values
        with blas_threads(len(self.values) * self.values.size):
            return self.values @ self.values.T


def is_thin(rank: int, null: Null) -> bool:
    """Whether a factor of this many columns is tested without forming its matrix."""
    return null.freedom > max(_FEW, 2 * rank)


def require_room(stack: Stack, nulls: list[Null]) -> None:
    """Refuse a faulty stack, or one whose tests would not fit in memory."""
    if isinstance(stack, FactoredStack):
        dense = [len(null.design) for null in nulls if not is_thin(stack.sizes.max(), null)]
    else:
        dense = [len(null.rows) for null in nulls]
    remedy = "use fewer samples, linear kernels of fewer features, or n_features (--n-features)"
    require_matrix_memory(max(dense, default=0), _COPIES, "testing a kernel", remedy)
    _ = stack.summary


def _low_rank_factor(K: Floats, precision: float) -> Floats | None:
    """By Cholesky's method with pivoting, if the rank is below half of the size."""
    n = len(K)
    negligible = max(n * _EPS, 8 * precision) * K.diagonal().max()
    with blas_threads(n**3 / 3):
        L, order, rank, _ = lapack.dpstrf(K.T, tol=negligible, lower=True)
    if not 0 < 2 * rank < n:
        return None
    Z, v = np.empty((n, rank)), probe(n)
    Z[order - 1] = np.tril(L[:, :rank])
    # The method stops at a small diagonal, which hides large entries if K is indefinite.
    return Z if np.abs(K @ v - Z @ (v @ Z)).max() < 20 * negligible * n**0.5 else None


class Score(ABC):
    """One kernel under one null model. A = M − `mean` · B gives the statistic's deviation.

    Attributes
    ----------
    ratios : ndarray of shape (T,)
        q, for each comparison.
    mean : float
        tr M / tr B, about which q varies.
    diagonal : ndarray of shape (n,)
        That of A.
    squares : float
        ‖A‖². For normal e, the variance of eᵀAe is twice this.
    """

    ratios: Floats
    mean: float
    diagonal: Floats
    squares: float

    def __init__(self, null: Null, kernel: UnitKernel) -> None:
        self.null, self.kernel = null, kernel

    @staticmethod
    def of(null: Null, kernel: UnitKernel) -> "Score":
        """For a kernel on the null model's units."""
        return _Factored(null, kernel) if kernel.is_factor else _Dense(null, kernel)

    @abstractmethod
    def chi_squares(self, q: float) -> tuple[Floats, Floats]:
        """The weights and the degrees of freedom of eᵀ(M − qB)e."""

    @property
    def is_informative(self) -> bool:
        """False if q is the same for all labels, as under a constant kernel or the identity."""
        return self.squares > (self.kernel.rounding * self.null.w.max()) ** 2

    def p_values(self) -> Floats:
        """(T,), which are NaN if the kernel is not informative."""
        if not self.is_informative:
            return np.full(len(self.ratios), np.nan)
        ratios = self.ratios
        if self.null.skewness is not None:  # for classes the excess is known, and not estimated
            ratios = self.mean + (ratios - self.mean) / self.excess**0.5
        found = [positive_probability(*self.chi_squares(q)) for q in ratios]
        return np.maximum(found, self.null.floor)

    @property
    def excess(self) -> float:
        """How many times q's variance is that under normal errors, if it is more.

        For values it follows from the residuals' kurtosis. A standardised class label has
        e² = 1 + skewness · e, so A's diagonal acts as a linear term. Less variance is not counted,
        since q's long right tail does not shrink with it.
        """
        null, diagonal = self.null, self.diagonal
        if not self.is_informative:
            return 1.0
        if null.skewness is None:
            added = null.kurtosis * (diagonal @ diagonal) if null.variances is None else 0.0
        else:
            linear = without(null.basis, null.skewness * diagonal)
            added = linear @ linear - 2 * diagonal @ diagonal
        return 1 + max(float(added), 0.0) / (2 * self.squares)


class _Dense(Score):
    def __init__(self, null: Null, kernel: UnitKernel) -> None:
        super().__init__(null, kernel)
        K, r = kernel.values, null.residuals
        self.ratios = (r @ K * r).sum(axis=1) / (r**2).sum(axis=1)
        V = null.basis * null.w[:, None] ** 0.5
        self.mean = float((null.w @ K.diagonal() - np.vdot(V, K @ V)) / null.noise[0].sum())
        self._A = self._shifted(self.mean)
        self.diagonal, self.squares = self._A.diagonal(), float(np.vdot(self._A, self._A))

    def chi_squares(self, q: float) -> tuple[Floats, Floats]:
        if self.null.has_equal_variances:
            weights = self._spectrum - (q - self.mean) * self.null.w[0]
        else:
            weights = self._eigenvalues(self._shifted(q))
        return weights, np.ones(len(weights))

    @cached_property
    def _spectrum(self) -> Floats:
        return self._eigenvalues(self._A)

    def _shifted(self, q: float) -> Floats:
        K = self.kernel.values.copy()
        K.flat[:: len(K) + 1] -= q
        return self.null.project_both_sides(K)

    def _eigenvalues(self, A: Floats) -> Floats:
        """Without the zeros that P adds."""
        with blas_threads(len(A) ** 3):
            values = np.asarray(np.linalg.eigvalsh(A), float)
        return values[np.argsort(np.abs(values))[-self.null.freedom :]]


class _Factored(Score):
    """In time linear in n. M has few eigenvectors, and outside them only B counts.

    With equal variances, B is 1 there. Otherwise one chi-square stands for all that B has beside
    its diagonal in those eigenvectors, with the same mean and variance.
    """

    def __init__(self, null: Null, kernel: UnitKernel) -> None:
        super().__init__(null, kernel)
        Z, r, w = kernel.values, null.residuals, null.w
        G = null.project(Z)
        self.ratios = ((r @ Z) ** 2).sum(axis=1) / (r**2).sum(axis=1)
        with blas_threads(G.size * G.shape[1]):
            if null.has_equal_variances:
                values = np.linalg.eigvalsh(G.T @ G)
                noise = w[0] * values
            else:
                values, vectors = np.linalg.eigh(G.T @ G)
                noise = w @ (G @ vectors) ** 2
        kept = values > 1e-13 * values[-1]
        self._values, self._noise = values[kept], noise[kept] / values[kept]
        noise_diagonal, noise_squares = null.noise
        self._rest = noise_diagonal.sum() - self._noise.sum()
        self._rest_squares = noise_squares - self._noise @ self._noise
        self.mean = float(self._values.sum() / noise_diagonal.sum())
        self.diagonal = np.einsum("ij,ij->i", G, G) - self.mean * noise_diagonal
        weights, degrees = self.chi_squares(self.mean)
        self.squares = float(weights**2 @ degrees)

    def chi_squares(self, q: float) -> tuple[Floats, Floats]:
        scale = self._rest_squares / self._rest
        weights = np.append(self._values - q * self._noise, -q * scale)
        return weights, np.append(np.ones(len(self._values)), self._rest / scale)
