"""Q = [K_i β], kept up to date from only the rows whose β changed."""

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.formulations.weights.base import Coordinates


class Products:
    """Kernels outside the working set may lag behind, at the β of the last full update."""

    def __init__(self, space: Coordinates, tasks: int) -> None:
        self._space = space
        self._Q = np.zeros((len(space.stack), tasks, space.stack.size))
        self.beta = np.zeros(self._Q.shape[1:])

    def update(self, beta: Floats) -> Floats:
        """Move to β, and return u_i = ½ Σ_t β_tᵀK_iβ_t / r_i for the live kernels."""
        space, change = self._space, beta - self.beta
        rows = np.flatnonzero(change.any(axis=0))
        space.stack.add_products(space.live, rows, change.take(rows, axis=1), self._Q)
        self.beta = beta.copy()
        return (self._Q.reshape(len(self._Q), -1) @ beta.ravel())[space.live] / (2 * space.r)

    def rescale(self, factors: Floats) -> None:
        """Multiply each task's β by its factor."""
        self._Q *= factors[:, None]
        self.beta *= factors[:, None]

    def scores(self, mu: Floats) -> Floats:
        """K(μ)β, of shape (T, N)."""
        return (mu @ self._Q.reshape(len(mu), -1)).reshape(self.beta.shape)

    def at(self, among: Indices, task: int, rows: Indices) -> Floats:
        """(K_i β_task)[rows] / r_i for the live kernels `among`."""
        return self._Q[self._space.live[among, None], task, rows] / self._space.r[among, None]
