"""The jobs of an evaluation. Each has a random stream of its own, whoever runs it and when."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mkl.arrays import Indices
from mkl.errors import InputError
from mkl.evaluation.fold import Job
from mkl.evaluation.splits import Split, deal, is_drawn, lacking, outer_splits, permuted
from mkl.evaluation.truth import Truth

_DRAWS = 200


@dataclass(frozen=True)
class Plan:
    truth: Truth
    units: Indices
    ids: Any
    folds: Any
    repeats: int
    inner_folds: int  # 0 if there is nothing to tune
    seed: int

    @cached_property
    def jobs(self) -> list[Job]:
        """Those on the real labels."""
        return self._jobs(0, self.truth, self._outer(self.truth))

    @property
    def splits(self) -> list[Split]:
        return [job.split for job in self.jobs]

    @property
    def grouped(self) -> bool:
        return bool(self.units.max() + 1 < len(self.units))

    def shuffled(self, permutations: int) -> Iterator[Job]:
        for permutation in range(1, permutations + 1):
            yield from self._shuffled(permutation)

    def _shuffled(self, permutation: int) -> list[Job]:
        """Only labellings that the folds can be run on count, as the real one is such."""
        random = np.random.default_rng([self.seed, 2, permutation])
        for _ in range(_DRAWS):
            truth = permuted(self.truth, self.units, random)
            try:
                splits = self._outer(truth) if is_drawn(self.folds) else self.splits
                if not any(len(lacking(truth, split)) for split in splits):
                    return self._jobs(permutation, truth, splits)
            except InputError:
                continue
        raise InputError("shuffled labels leave some class out of training; use other splits")

    def _outer(self, truth: Truth) -> list[Split]:
        random = np.random.default_rng([self.seed, 0])
        return outer_splits(self.folds, self.repeats, truth, self.units, self.ids, random)

    def _jobs(self, permutation: int, truth: Truth, splits: list[Split]) -> list[Job]:
        unlabelled = np.flatnonzero(~truth.known.any(axis=1))
        return [
            Job(
                permutation,
                number,
                truth,
                split,
                self._inner(truth, split, number),
                unlabelled[~np.isin(self.units[unlabelled], self.units[split.test])],
            )
            for number, split in enumerate(splits)
        ]

    def _inner(self, truth: Truth, split: Split, number: int) -> list[Split]:
        if not self.inner_folds:
            return []
        rows, random = split.train, np.random.default_rng([self.seed, 1, number])
        try:
            dealt = deal(truth.take(rows), self.units[rows], self.inner_folds, random)
        except InputError as error:
            raise InputError(
                f"among the training samples of split {number + 1}, {error}, or tune nothing: "
                "one value of C, and no baselines"
            ) from error
        return [Split(rows[one.train], rows[one.test]) for one in dealt]
