"""The labels that predictions are held against."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.errors import InputError
from mkl.formulations.criteria.base import Criterion
from mkl.formulations.labels import Column, Kind


@dataclass(frozen=True)
class Truth:
    """Q columns on N samples: numbers, or positions in `classes`. Q > 1 for several labels."""

    kind: Kind
    classes: Array | None
    values: Array  # (N, Q)
    known: Array  # (N, Q)
    weight: Floats | None  # (N,): in training only

    @classmethod
    def of(cls, column: Column, criterion: Criterion) -> "Truth":
        labels = criterion.labels(column)
        values, known = labels.targets.T, labels.weights.T > 0
        if labels.kind == "multiclass":
            values, known = values.argmax(axis=1)[:, None], known[:, :1]
        elif labels.classes is not None:
            values = (values > 0).astype(np.intp)
        elif not all(np.ptp(y[used]) for y, used in zip(values.T, known.T, strict=True)):
            raise InputError("y is constant, so there is nothing to predict; check the labels")
        weight = np.pad(column.sample_weight, (0, len(values) - len(column.sample_weight)))
        plain = (weight[known.any(axis=1)] == 1).all()
        return cls(labels.kind, labels.classes, values, known, None if plain else weight)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def labelled(self) -> Indices:
        return np.flatnonzero(self.known.any(axis=1))

    @property
    def metric(self) -> str:
        """The one that tuning, the verdict and the permutation test use."""
        return "r2" if self.classes is None else "balanced_accuracy"

    def take(self, rows: Indices) -> "Truth":
        weight = None if self.weight is None else self.weight[rows]
        return replace(self, values=self.values[rows], known=self.known[rows], weight=weight)

    @property
    def y(self) -> Array:
        """As `mkl.learn` takes it."""
        named = self.named(self.values)
        return named if self.known.all() else np.ma.array(named, mask=~self.known)

    def named(self, decided: Array) -> Array:
        return decided if self.classes is None else self.classes[decided]

    def decide(self, scores: Floats) -> Array:
        """From (..., n, T) scores to (..., n, Q) predictions, in the form of `values`."""
        if self.kind == "multiclass":
            return scores.argmax(axis=-1)[..., None]
        return scores if self.classes is None else (scores > 0).astype(np.intp)

    @cached_property
    def members(self) -> Array:
        """(N, Q · classes): which samples have each class in each column."""
        count = 0 if self.classes is None else len(self.classes)
        inside = (self.values[:, :, None] == np.arange(count)) & self.known[:, :, None]
        return inside.reshape(len(self), self.values.shape[1] * count)

    def describe(self, member: Any) -> str:
        """Names a column of `members`."""
        assert self.classes is not None
        column, code = divmod(int(member), len(self.classes))
        where = f" in column {column + 1}" if self.kind == "multilabel" else ""
        name = self.classes.tolist()[code]
        return f'class "{name:g}"{where}' if isinstance(name, float) else f'class "{name}"{where}'
