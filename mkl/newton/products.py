"""Q = [K_i β], kept up to date from only the rows whose β changed."""

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.weights.base import Coordinates


class Products:
    """Kernels outside a working set may lag behind, at the β of the last full update."""

    def __init__(self, space: Coordinates, tasks: int) -> None:
        self._space = space
        self._Q = np.zeros((len(space.stack), tasks, space.stack.size))
        self.beta = np.zeros(self._Q.shape[1:])
        self._current = space.live
        self._lagging: tuple[Indices, Floats] | None = None  # the other kernels, and their β

    def among(self, kernels: Indices, space: Coordinates) -> "Products":
        """Those of some kernels, which make up the stack of `space`. None may lag."""
        part = Products(space, len(self.beta))
        part._Q[:], part.beta[:] = self._Q[kernels], self.beta
        return part

    def update(self, beta: Floats, only: Indices | None = None) -> Floats:
        """Move to β, and return u_i = ½ Σ_t β_tᵀK_iβ_t / r_i for the live kernels.

        With `only`, which must not change between full updates, the others lag and get u_i = 0.
        """
        space = self._space
        if only is not None and not self._lagging:
            self._current = space.live[only]
            self._lagging = np.delete(space.live, only), self.beta
        self._add(self._current, beta - self.beta)
        self.beta = beta.copy()
        if only is None and self._lagging:
            self._add(self._lagging[0], beta - self._lagging[1])
            self._current, self._lagging = space.live, None
        forms = self._Q.reshape(len(self._Q), -1) @ beta.ravel()
        if self._lagging:
            forms[self._lagging[0]] = 0.0
        return forms[space.live] / (2 * space.r)

    def extrapolated(self, beta: Floats) -> Floats:
        """What `update` would return, to first order in the change of β. It reads no kernel."""
        space, Q = self._space, self._Q.reshape(len(self._Q), -1)
        forms = Q @ (2 * beta - self.beta).ravel()
        if self._lagging:
            kernels, earlier = self._lagging
            forms[kernels] = (Q @ (2 * beta - earlier).ravel())[kernels]
        return forms[space.live] / (2 * space.r)

    def _add(self, kernels: Indices, change: Floats) -> None:
        if len(rows := np.nonzero(change.any(axis=0))[0]):
            self._space.stack.add_products(kernels, rows, change.take(rows, axis=1), self._Q)

    def rescale(self, factors: Floats) -> None:
        """Multiply each task's β by its factor. No kernel may lag."""
        self._Q *= factors[:, None]
        self.beta *= factors[:, None]

    def scores(self, mu: Floats) -> Floats:
        """K(μ)β, of shape (T, N), for a μ without weight on a lagging kernel."""
        return (mu @ self._Q.reshape(len(mu), -1)).reshape(self.beta.shape)

    def at(self, among: Indices, task: int | Indices, rows: Indices) -> Floats:
        """(K_i β_task)[rows] / r_i for the live kernels `among`."""
        return self._Q[self._space.live[among, None], task, rows] / self._space.r[among, None]
