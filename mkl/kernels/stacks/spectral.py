"""The rank-one kernels v_i v_iᵀ over the eigenvectors of one kernel, held as one matrix V."""

from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from mkl.arrays import Floats, Indices
from mkl.errors import InputError
from mkl.kernels import definite
from mkl.kernels.stacks.base import Combination, Stack, Summary
from mkl.threads import blas_threads


class SpectralStack(Stack):
    """Eigenvectors come largest first. Those that rounding could explain are left out."""

    def __init__(self, source: Stack, rank: int | None) -> None:
        if len(source) != 1:
            raise InputError(
                f"spectral weights reshape one kernel, and there are {len(source)}; "
                "give one, such as their average"
            )
        if source.summary.diagonal[0] <= 0:
            raise InputError(f'kernel "{source.names[0]}" is all zero; give another')
        self._source, self.size, self.ids = source, source.size, source.ids
        with blas_threads(self.size**3):
            values, vectors = eigh(source.kernel(0), overwrite_a=True, driver="evd")
        noise = source.rounding_noise(np.ones(1))
        if values[0] < -noise:
            raise definite.indefinite(source.names[0], values[0], values[-1])
        kept = np.flatnonzero(values > noise)[::-1][:rank]
        self._values, self._V = values[kept], np.ascontiguousarray(vectors.T[kept])
        self.names = tuple(f"eigenvector {i + 1}" for i in range(len(kept)))

    @cached_property
    def summary(self) -> Summary:
        all_different = np.full((len(self), 1), np.nan)
        return Summary(np.full(len(self), 1 / self.size), self._V.mean(axis=1) ** 2, all_different)

    def add_products(self, kernels: Indices, rows: Indices, D: Floats, out: Floats) -> None:
        full = np.zeros((self.size, len(D)))
        full[rows] = D.T
        loadings = self._V @ full
        for i in kernels:
            out[i] += loadings[i, :, None] * self._V[i]

    def combine(self, mu: Floats, reuse: Combination | None = None) -> Combination:
        return _Reshaped(self._V[mu != 0].T * np.sqrt(mu[mu != 0]))

    def gram(self, center: bool) -> Floats:
        sums = self._V.sum(axis=1) * center
        return (self.size * np.eye(len(self)) - np.outer(sums, sums)) ** 2

    @property
    def given(self) -> Stack:
        return self._source

    def expansion(self, mu: Floats, beta: Floats) -> tuple[Floats, Floats]:
        """Nyström's extension: on a new sample x, v_i(x) = k(x)ᵀv_i / λ_i."""
        return np.ones(1), (beta @ self._V.T * (mu / self._values)) @ self._V


class _Reshaped(Combination):
    """K(μ) = Z Zᵀ."""

    def __init__(self, Z: Floats) -> None:
        self._Z = np.ascontiguousarray(Z)

    def block(self, rows: Indices) -> Floats:
        part = self._Z[rows]
        with blas_threads(len(rows) * part.size):
            return part @ part.T

    def dot(self, rows: Indices, d: Floats) -> Floats:
        return self._Z @ (d @ self._Z[rows])
