"""Coordinates whose dot products are the kernel, so that any linear method becomes a kernel one."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import ArpackError, eigsh
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import KernelCenterer
from sklearn.utils.extmath import svd_flip

from mkl.arrays import Array, Floats
from mkl.kernels.definite import indefinite, rounding_noise
from mkl.machines.precomputed import OnKernel
from mkl.memory import require_memory


class Embedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, OnKernel):
    """Z with Z Zᵀ = K, by falling eigenvalue. New samples are projected on the training span.

    `center` moves the origin to the training mean. `n_components` keeps the leading columns; by
    default there is one for each eigenvalue above rounding noise.
    """

    def __init__(self, n_components: int | None = None, *, center: bool = False) -> None:
        self.n_components = n_components
        self.center = center

    def fit(self, X: Any, y: Any = None) -> Self:
        K = self._training_kernel(X)
        require_memory(4 * K.nbytes, "the embedding", "use fewer samples, or feature maps")
        self.centerer_ = (
            KernelCenterer().set_output(transform="default").fit(K) if self.center else None
        )
        resolved = np.finfo(float).eps * len(K) * np.abs(K).max()
        values, vectors = _eigenpairs(self._centered(K), self._count("n_components"), resolved)
        if values[0] < -resolved and values[0] < -rounding_noise(np.asarray(X)):
            raise indefinite("X", values[0], values[-1])
        # Negative eigenvalues are rounding, and positive ones of the same size are no better.
        floor = max(resolved, -2 * values[0])
        count = self._count("n_components") or max(int((values > floor).sum()), 1)
        values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
        self.eigenvalues_ = np.where(values > floor, values, 0.0)
        vectors = svd_flip(vectors, None)[0]
        self.projection_ = vectors / np.sqrt(np.where(values > floor, values, np.inf))
        self._n_features_out = len(values)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        return self.fit(X).projection_ * self.eigenvalues_

    def transform(self, X: Any) -> Floats:
        return self._centered(self._block(X)) @ self.projection_

    def _centered(self, K: Floats) -> Floats:
        return self.centerer_.transform(K) if self.centerer_ else K


def _eigenpairs(K: Floats, count: int | None, resolved: float) -> tuple[Floats, Floats]:
    """In rising order: all, or the leading few once Cholesky shows that none is negative."""
    if count and len(K) >= max(500, 20 * count) and resolved:
        work = K.copy()
        work.flat[:: len(K) + 1] += resolved
        with suppress(linalg.LinAlgError, ArpackError):
            linalg.cholesky(work.T, lower=True, overwrite_a=True, check_finite=False)
            start = np.random.default_rng(0).normal(size=len(K))
            np.divide(K, resolved, out=work)  # ARPACK's tolerance is absolute for small values
            values, vectors = eigsh(work, count, which="LA", v0=start, maxiter=30)
            return values * resolved, vectors
    return linalg.eigh(K, driver="evd", check_finite=False)


def embedded(K: Array, n_components: int | None = None) -> tuple[Embedding, Floats]:
    """A centred embedding for use inside another estimator, and the training coordinates."""
    embedding = Embedding(n_components, center=True).set_output(transform="default")
    return embedding, embedding.fit_transform(K)
