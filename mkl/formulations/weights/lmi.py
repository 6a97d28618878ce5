"""The constraint K(w) + δI ⪰ 0 on all N samples, and its restriction to a thin subspace.

δ is the least that rounding needs. The base point is the uniform mix K̄ + δI = LLᵀ, which is
positive definite. Eigenvalues are those of the pencil (K(w) + δI, K̄ + δI), and the subspace V is
orthonormal in K̄ + δI, so that they tell how far to pull w towards the base point.
"""

import numpy as np
from scipy.linalg import blas, eigh, lapack

from mkl.arrays import Floats
from mkl.formulations.weights.base import Coordinates
from mkl.memory import require_memory
from mkl.numerics.cholesky import try_factorise
from mkl.threads import blas_threads

_FRESH = 6  # eigenvectors that one refinement adds, at most


class LMI:
    """`B` is Vᵀ K_i V / r_i for each live kernel, and `offset` is δ VᵀV."""

    def __init__(self, space: Coordinates) -> None:
        self._space, self._stack = space, space.stack.given
        self._own = space.live < len(self._stack)  # a learned ridge is no part of the kernel
        m, n = len(space.live), self._stack.size
        require_memory(32.0 * n * n, f"the LMI on {n:,} samples", "use non-negative weights")
        self._keep = int((2 * m) ** 0.5) + 3
        self._factor, self.delta = self._base_point(np.full(m, 1 / m))
        self._span(np.random.default_rng(0).standard_normal((1, n)))

    def _mu(self, w: Floats) -> Floats:
        return self._space.mu(w)[: len(self._stack)]

    def matrix(self, w: Floats, shift: float) -> Floats:
        K = self._stack.matrix(self._mu(w))
        K.flat[:: len(K) + 1] += shift
        return K

    def _base_point(self, uniform: Floats) -> tuple[Floats, float]:
        mu = self._mu(uniform)
        delta = 1e-12 * self._stack.size * float(mu @ self._stack.summary.diagonal)
        if not try_factorise(self.matrix(uniform, delta / 2)):
            self._stack.combine(mu).require_definite()
            while not try_factorise(self.matrix(uniform, delta / 2)):
                delta *= 4
        factor = self.matrix(uniform, delta)
        try_factorise(factor)
        return factor.T, delta

    def shortfall(self, w: Floats) -> float:
        """The share of the base point that makes w feasible. Cuts w off if it is not."""
        if try_factorise(self.matrix(w, self.delta * 1.01)):
            return 0.0
        values, V = self._lowest(self.matrix(w, self.delta))
        if values[0] >= 0:
            return 0.0
        self._extend(w, V)
        return float(-values[0] / (1 - values[0]))

    def _lowest(self, K: Floats) -> tuple[Floats, Floats]:
        """The lowest eigenvalues of the pencil, and their eigenvectors as rows."""
        with blas_threads(len(K) ** 3):
            whitened = lapack.dsygst(K.T, self._factor, lower=True, overwrite_a=True)[0]
            lowest = (0, min(_FRESH, len(K)) - 1)
            values, Y = eigh(whitened, subset_by_index=lowest, overwrite_a=True, check_finite=False)
        return values, blas.dtrsm(1.0, self._factor, Y, lower=True, trans_a=True).T

    def _extend(self, w: Floats, fresh: Floats) -> None:
        """Keep the directions in which K(w) is least, and add the fresh ones."""
        least = np.linalg.eigh(np.tensordot(w, self.B, 1) + self.offset)[1][:, : self._keep]
        self._span(np.vstack([least.T @ self._V, fresh]))

    def _span(self, vectors: Floats) -> None:
        whitened = blas.dtrmm(1.0, self._factor, vectors.T, lower=True, trans_a=True)
        V = blas.dtrsm(1.0, self._factor, np.linalg.qr(whitened)[0], lower=True, trans_a=True).T
        live, r = self._space.live[self._own], self._space.r[self._own]
        B = np.zeros((len(self._own), len(V), len(V)))
        B[self._own] = self._stack.products(V)[live] @ V.T / r[:, None, None]
        self._V, self.B, self.offset = V, (B + B.transpose(0, 2, 1)) / 2, self.delta * V @ V.T
