"""Q = [K_i β], kept up to date from only the rows whose β changed."""

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.weights.base import Coordinates


class Products:
    """Kernels that no step has needed may lag behind, at the β of the last full update."""

    def __init__(self, space: Coordinates, tasks: int) -> None:
        self._space = space
        self._Q = np.zeros((len(space.stack), tasks, space.stack.size))
        self.beta = self._earlier = np.zeros(self._Q.shape[1:])
        self._lags = np.zeros(len(space.live), bool)
        self._u = np.zeros(len(space.live))  # at each kernel's own β

    def among(self, kernels: Indices, space: Coordinates) -> "Products":
        """Those of some kernels, which make up the stack of `space`. None may lag."""
        part = Products(space, len(self.beta))
        part._Q[:], part.beta[:] = self._Q[kernels], self.beta
        part._u = part._overlaps(part.beta)
        return part

    @property
    def is_whole(self) -> bool:
        """Whether no kernel lags."""
        return not self._lags.any()

    def update(self, beta: Floats, only: Indices | None = None) -> Floats:
        """Move to β, and return u_i = ½ Σ_t β_tᵀK_iβ_t / r_i for the live kernels.

        With `only`, the others may lag, and then get the u_i of `estimate`.
        """
        live, lags = self._space.live, np.full(len(self._lags), only is not None)
        if only is not None:
            lags[only] = False
        if self.is_whole:
            self._earlier, self._lags = self.beta, lags
        self._add(live[~self._lags], beta - self.beta)
        if len(joining := live[self._lags & ~lags]):
            self._add(joining, beta - self._earlier)
        self.beta, self._lags = beta.copy(), self._lags & lags
        overlaps = self._overlaps(beta)
        np.copyto(self._u, overlaps, where=~self._lags)
        return overlaps if self.is_whole else self._least(overlaps)

    def estimate(self, beta: Floats) -> Floats:
        """At most what `update` would return, and right to first order. It reads no kernel."""
        return self._least(self._overlaps(beta))

    def _overlaps(self, beta: Floats) -> Floats:
        space = self._space
        return (self._Q.reshape(len(self._Q), -1) @ beta.ravel())[space.live] / (2 * space.r)

    def _least(self, overlaps: Floats) -> Floats:
        """By the Cauchy-Schwarz inequality."""
        return overlaps * np.divide(
            overlaps, self._u, out=np.ones(len(overlaps)), where=self._u > 0
        )

    def _add(self, kernels: Indices, change: Floats) -> None:
        if len(rows := np.nonzero(change.any(axis=0))[0]):
            self._space.stack.add_products(kernels, rows, change.take(rows, axis=1), self._Q)

    def rescale(self, factors: Floats) -> None:
        """Multiply each task's β by its factor. No kernel may lag."""
        self._Q *= factors[:, None]
        self.beta *= factors[:, None]
        self._u = self._overlaps(self.beta)

    def scores(self, mu: Floats) -> Floats:
        """K(μ)β, of shape (T, N), for a μ without weight on a lagging kernel."""
        return (mu @ self._Q.reshape(len(mu), -1)).reshape(self.beta.shape)

    def at(self, among: Indices, task: int | Indices, rows: Indices) -> Floats:
        """(K_i β_task)[rows] / r_i for the live kernels `among`."""
        return self._Q[self._space.live[among, None], task, rows] / self._space.r[among, None]
