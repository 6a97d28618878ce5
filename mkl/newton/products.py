"""Q = [K_i β], kept up to date from only the rows whose β changed."""

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.kernels.stacks.held_rows import gathered
from mkl.weights.base import Coordinates


class Products:
    """A kernel that a step does not need lags behind, at the β of its own last update."""

    def __init__(self, space: Coordinates, tasks: int) -> None:
        self._space = space
        self._Q = np.zeros((len(space.stack), tasks, space.stack.size))
        self.beta = np.zeros(self._Q.shape[1:])
        self._everyone = np.arange(len(space.live))
        self._groups = [(self._everyone, self.beta)]  # live kernels, and their β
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
        return len(self._groups) == 1

    def update(self, beta: Floats, only: Indices | None = None) -> Floats:
        """Move to β, and return u_i = ½ Σ_t β_tᵀK_iβ_t / r_i for the live kernels.

        With `only`, the others lag, and get the u_i of `estimate`.
        """
        groups, self.beta = self._groups, beta.copy()
        if only is None:
            self._groups = [(self._everyone, self.beta)]
        else:
            wanted = np.zeros(len(self._u), bool)
            wanted[only] = True
            lagging = [(kernels[~wanted[kernels]], earlier) for kernels, earlier in groups]
            groups = [(kernels[wanted[kernels]], earlier) for kernels, earlier in groups]
            self._groups = [(only, self.beta), *(group for group in lagging if len(group[0]))]
        for kernels, earlier in groups:
            self._add(kernels, beta - earlier)
        overlaps, current = self._overlaps(beta), self._groups[0][0]
        self._u[current] = overlaps[current]
        return overlaps if self.is_whole else self._least(overlaps)

    def estimate(self, beta: Floats) -> Floats:
        """At most the true u, and right to first order. It reads no kernel."""
        return self._least(self._overlaps(beta))

    def _overlaps(self, beta: Floats) -> Floats:
        space = self._space
        return (self._Q.reshape(len(self._Q), -1) @ beta.ravel())[space.live] / (2 * space.r)

    def _least(self, overlaps: Floats) -> Floats:
        """By the Cauchy-Schwarz inequality."""
        growth = np.divide(overlaps, self._u, out=np.ones(len(overlaps)), where=self._u > 0)
        return overlaps * growth

    def _add(self, kernels: Indices, change: Floats) -> None:
        if len(kernels) and len(rows := np.nonzero(change.any(axis=0))[0]):
            space = self._space
            space.stack.add_products(space.live[kernels], rows, change.take(rows, axis=1), self._Q)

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
        space, flat = self._space, self._Q.reshape(len(self._Q), -1)
        found = gathered(flat, space.live[among], task * space.stack.size + rows)
        found /= space.r[among, None]
        return found
