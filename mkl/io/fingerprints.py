"""Recognises a model's training samples in later blocks, even where they come without IDs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mkl.arrays import Array, Floats
from mkl.kernels.stacks.base import Stack
from mkl.threads import own_threads

_MOST_KERNELS = 6
_PROBES = 4
_SAME = 2e-3  # of the spread between samples: room for a file rounded to four decimals


@dataclass(frozen=True)
class Fingerprints:
    """The fingerprint of a sample x is Σ_i mu[i] Σ_j probes[:, j] K_i(x, x_j)."""

    mu: Floats  # (m,)
    probes: Floats  # (P, N)
    values: Floats  # (N, P): those of the training samples

    @property
    def columns(self) -> Array:
        """The training samples for which a block needs a column."""
        return np.asarray(self.probes.any(axis=0))

    @classmethod
    def of(cls, stack: Stack, weights: Floats, columns: Array) -> Self:
        """From the kernels of most weight, and only the columns that the mask marks."""
        varies = stack.summary.variance > 0
        order = np.lexsort((-weights * stack.summary.variance, ~varies))
        chosen, rows = np.sort(order[:_MOST_KERNELS]), np.flatnonzero(columns)
        mu = np.zeros(len(stack))
        mu[chosen] = 1 / stack.units[chosen]
        probes = np.random.default_rng(0).standard_normal((_PROBES, stack.size)) * columns
        products = np.zeros((len(stack), _PROBES, stack.size))
        with own_threads():
            stack.add_products(chosen, rows, probes.take(rows, axis=1), products)
        return cls(mu, probes, np.einsum("i,ipn->np", mu[chosen], products[chosen]))

    def are_among(self, found: Floats, samples: Array) -> Array:
        """Which of these fingerprints belong to the training samples that the mask marks."""
        from scipy.spatial import KDTree

        tree = KDTree(self._standard(self.values[samples]))
        return tree.query(self._standard(found), p=np.inf, distance_upper_bound=_SAME)[0] < np.inf

    def are_own(self, found: Floats, samples: Array) -> bool:
        """Whether these are, roughly, the fingerprints of these training samples, in that order."""
        errors = self._standard(found) - self._standard(self.values[samples])
        return bool(np.median(np.abs(errors)) <= 0.2)

    def _standard(self, values: Floats) -> Floats:
        deviations = np.abs(self.values - np.median(self.values, axis=0))
        spread = max(np.median(deviations), 1e-3 * deviations.mean(), 1e-300)
        return values / spread
