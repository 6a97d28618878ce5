"""Which new samples are not held out: those with a training ID, and exact copies.

A model holds its training tables, so their rows are compared as they are. It does not hold the
training kernels, so it keeps a few random sums along each of their rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from typing import Self

import numpy as np

from mkl.arrays import Array, Floats
from mkl.data import Dataset
from mkl.data.ids import only_counts
from mkl.kernels.stacks.base import Stack
from mkl.model.extent import evenly_spaced
from mkl.model.kernel_map import KernelMap
from mkl.model.predictor import Predictor
from mkl.model.repeats import are_coarse, are_copies
from mkl.model.samples import Predictions, Samples
from mkl.threads import own_threads
from mkl.wording import listing

_MOST_KERNELS = 6
_MOST_COLUMNS = 32
_SUMS = 4
_ROUNDING = 2e-3  # of the spread between samples: room for a file saved with four decimals
_SCORE_ROUNDING = 5e-2  # the same for scores, in which large coefficients magnify it


@dataclass(frozen=True, eq=False)
class Checksums:
    """Those of a sample x are Σ_i mu[i] Σ_j probes[:, j] K_i(x, x_j)."""

    mu: Floats  # (m,)
    probes: Floats  # (P, N)
    values: Floats  # (N, P): those of the training samples

    @classmethod
    def of(cls, stack: Stack, weights: Floats, labelled: Array) -> Self:
        """From the kernels of most weight, and the columns of some of the labelled samples."""
        variance = stack.summary.variance
        order = np.lexsort((-weights * variance, variance <= 0))
        chosen, rows = np.sort(order[:_MOST_KERNELS]), evenly_spaced(labelled, _MOST_COLUMNS)
        mu = np.zeros(len(stack))
        mu[chosen] = 1 / stack.units[chosen]
        probes = np.zeros((_SUMS, stack.size))
        probes[:, rows] = draws = _draws(len(rows))
        products = np.zeros((len(stack), _SUMS, stack.size))
        with own_threads():
            stack.add_products(chosen, rows, draws.copy(), products)
        return cls(mu, probes, np.einsum("i,ipn->np", mu[chosen], products[chosen]))

    def are_copies(
        self, data: Dataset, scores: Floats, kernels: KernelMap, machine: Predictor, among: Array
    ) -> Array:
        """A mask of the new samples with the sums and scores of an old one that `among` marks."""
        from scipy.spatial import KDTree

        count, own_scores = len(self.probes), machine.fitted
        mu = np.tile(self.mu, (count, 1))
        summing = replace(machine.kernel_part, mu=mu, coef=self.probes, intercept=np.zeros(count))
        sums, scores = kernels.scorer(summing)(data), scores.reshape(len(data), -1)
        step = _ROUNDING * _spread(self.values)
        score_step = _SCORE_ROUNDING * float(own_scores.std()) or np.inf
        old = np.hstack([self.values / step, own_scores / score_step])[among]
        new = np.hstack([sums / step, scores / score_step])
        return KDTree(old).query(new, p=np.inf, distance_upper_bound=1)[0] < np.inf


def seen_samples(
    data: Dataset,
    scores: Floats,
    own: Samples,
    kernels: KernelMap,
    machine: Predictor,
    checksums: Checksums | None,
) -> tuple[Array, list[str]]:
    """A mask of the new samples whose labels the model has used, and any remark on it."""
    named, copies, among = np.zeros(len(data), bool), np.ones(len(data), bool), own.seen[own.rows]
    if data.ids and own.ids and not only_counts(data.ids):
        named = np.isin(data.ids, list(compress(own.ids, own.seen)))
    if kernels.features:
        copies &= are_copies(data.tables, kernels.features.tables, among)
    if checksums:
        copies &= checksums.are_copies(data, scores, kernels, machine, among)
    equal = np.count_nonzero(copies & ~named)
    tables = kernels.features.tables if kernels.features and not checksums else None
    if tables and equal and not copies.all() and are_coarse(tables, among, own.seen.sum()):
        return named, [
            f"{equal:,} of these samples have the features of a training sample, as is common in "
            "so few discrete columns, so they count as held out; if any is the same sample, give "
            "it the same ID"
        ]
    return named | copies, []


def relatives(found: Predictions, own: Samples, groups: Mapping[str, str]) -> list[str]:
    """Other samples of a subject that was trained on are held out only in name."""
    known = {groups[name] for name in compress(own.ids or (), own.seen) if groups.get(name)}
    fresh = list(compress(found.ids, ~found.seen))
    if not (related := [name for name in fresh if groups.get(name) in known]):
        return []
    return [
        f"Of the {len(fresh):,} held-out samples, {len(related):,} share a group with a training "
        f"sample ({listing(related, 2)}); new subjects may score worse."
    ]


@cache
def _draws(count: int) -> Floats:
    return np.random.default_rng(0).standard_normal((_SUMS, count))


def _spread(values: Floats) -> float:
    deviations = np.abs(values - np.median(values, axis=0))
    return float(max(np.median(deviations), 1e-3 * deviations.mean(), 1e-200))
