"""How well held-out scores predict their labels, for choosing among candidates."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.data import Target
from mkl.numerics.partial_likelihood import PartialLikelihood

Key = TypeVar("Key", bound=Hashable)


class Winner(NamedTuple, Generic[Key]):
    """The best candidate, the position of its best value in the grid, and its main metric."""

    key: Key
    step: int
    score: float


class Contest(Generic[Key]):
    """Gathers each candidate's scores along a grid, fold by fold, and judges them all together."""

    def __init__(self) -> None:
        self._rows: list[Indices] = []
        self._scores: dict[Key, list[Floats]] = defaultdict(list)
        self._judged: dict[Key, Floats] | None = None

    @property
    def is_empty(self) -> bool:
        return not self._rows

    def add(self, rows: Indices, scores: Mapping[Key, Floats]) -> None:
        """One fold: its n test samples, and each candidate's scores of shape (steps, n, T)."""
        self._rows.append(rows)
        self._judged = None
        for key, own in scores.items():
            self._scores[key].append(own)

    def winner(self, target: Target, among: Collection[Key] | None = None) -> Winner[Key] | None:
        """The first of the best, or None if no candidate took part in every fold."""
        if self._judged is None:
            self._judged = self._merits(target)
        keys = [key for key in self._judged if among is None or key in among]
        if not keys:
            return None
        main, tie_breaker = np.hstack([self._judged[key] for key in keys])
        best = int(np.lexsort((-tie_breaker, -main))[0])
        which, step = divmod(best, len(main) // len(keys))
        return Winner(keys[which], step, float(main[best]))

    def _merits(self, target: Target) -> dict[Key, Floats]:
        """(2, steps) for each candidate that took part in every fold. See `merits`."""
        keys = [key for key, own in self._scores.items() if len(own) == len(self._rows)]
        if not keys:
            return {}
        paths = np.concatenate([np.concatenate(self._scores[key], axis=1) for key in keys])
        if target.kind == "survival":
            both = np.tile(self._likelihoods(target, paths[:, :, 0]), (2, 1))
        else:
            both = np.array(merits(target.take(np.concatenate(self._rows)), paths))
        return dict(zip(keys, np.split(both, len(keys), axis=1), strict=True))

    def _likelihoods(self, target: Target, risks: Floats) -> Floats:
        """Each candidate's log partial likelihood, within the test samples of each fold.

        Unlike Harrell's C, it also asks for risks of the right size, which survival curves need.
        """
        total, ends = np.zeros(len(risks)), np.cumsum([len(rows) for rows in self._rows])
        for rows, own in zip(self._rows, np.split(risks, ends[:-1], axis=1), strict=True):
            time, event = target.values[:, rows]
            if event.any():
                total -= PartialLikelihood(time, event, np.ones(len(rows))).values(own)
        return total.round(9)


def main_metric(target: Target) -> str:
    """The one that the verdict and the permutation test use, and but for survival, tuning."""
    if target.kind == "survival":
        return "c_index"
    return "r2" if target.classes is None else "balanced_accuracy"


def merits(target: Target, scores: Floats) -> tuple[Floats, Floats]:
    """The main metric and a tie-breaker for each candidate, from (candidates, n, T) scores.

    Accuracy on few samples often ties. The tie goes to the least hinge loss, capped at that of a
    confident error, so that a wider margin wins.
    """
    if target.classes is None:
        share = entry_shares(target)
        errors = (scores - observed(target)) ** 2 * share / variances(target)
        return np.round(1 - errors.sum(axis=(1, 2)) / share.shape[1], 5), np.zeros(len(scores))
    share = class_shares(target)
    accuracy = ((decided(target, scores) == observed(target)) * share).sum(axis=(1, 2))
    loss = np.clip(1 - scores * target.targets.T, 0, 2)
    return accuracy.round(12), -(loss * share).sum(axis=(1, 2)).round(3)


def observed(target: Target) -> Array:
    """(n, Q): the values, or the labels' positions among the classes."""
    return target.targets.T if target.classes is None else target.codes.T


def decided(target: Target, scores: Floats) -> Array:
    """From (..., n, T) scores to (..., n, Q) predictions, in the form of `observed`."""
    if target.kind == "multiclass":
        return scores.argmax(axis=-1)[..., None]
    return scores if target.classes is None else (scores > 0).astype(np.intp)


def entry_shares(target: Target) -> Floats:
    """(n, Q): equal weights on the known entries, which sum to 1 in each column."""
    known = target.known.T
    return known / np.maximum(known.sum(axis=0), 1)


def class_shares(target: Target) -> Floats:
    """(n, Q): weights that sum to 1, and to the same for each class that is present."""
    counts = target.membership.sum(axis=0)
    each = target.membership / np.maximum(counts, 1) / np.count_nonzero(counts)
    return each.reshape(len(target), len(target.values), -1).sum(axis=2)


def variances(target: Target) -> Floats:
    """(Q,): that of each column of values, or 1 if it is constant."""
    values, share = observed(target), entry_shares(target)
    variance = ((values - (values * share).sum(axis=0)) ** 2 * share).sum(axis=0)
    return np.where(variance > 0, variance, 1.0)
