"""Kernels cut to one split, with all that depends on the data fitted on its training side."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.io.view_kernels import ViewKernels
from mkl.io.views import View
from mkl.kernels import Bank, Factors, Preparation, Rows, stack_for
from mkl.kernels.stacks import row_loops
from mkl.kernels.stacks.base import Stack
from mkl.kernels.stacks.stored import StoredStack
from mkl.machines import Scorer
from mkl.machines.predictor import Predictor

_SMALL = 1e7  # numbers


class Cut(ABC):
    """m kernels among n training samples, and between t test samples and those."""

    stack: Stack

    @abstractmethod
    def scores(self, predictors: Sequence[Predictor]) -> Floats:
        """(predictors, t, T)."""

    @abstractmethod
    def only(self, kernels: Indices) -> "Cut":
        """The same samples under some of the kernels."""


class StoredCut(Cut):
    def __init__(self, K: Any, B: Any, names: Sequence[str]) -> None:
        """Each is an array or a list: (m, n, n) and (m, t, n)."""
        self.K, self.B, self.stack = K, B, StoredStack(K, names)

    def scores(self, predictors: Sequence[Predictor]) -> Floats:
        mu, coef = (np.vstack([getattr(p, name) for p in predictors]) for name in ("mu", "coef"))
        scores = np.tile(np.concatenate([p.intercept for p in predictors]), (len(self.B[0]), 1))
        for i in np.flatnonzero(mu.any(axis=0)):
            scores += self.B[i] @ (coef.T * mu[:, i])
        return scores.reshape(len(scores), len(predictors), -1).transpose(1, 0, 2)

    def only(self, kernels: Indices) -> Cut:
        return StoredCut(
            *([part[i] for i in kernels] for part in (self.K, self.B, self.stack.names))
        )


@dataclass
class StreamedCut(Cut):
    """For kernels too large to store, and for feature maps."""

    bank: Bank
    train: Rows
    test: Rows
    n_features: int | None

    @cached_property
    def _source(self) -> Bank | Factors:
        return self.bank if self.n_features is None else Factors(self.bank, self.n_features)

    @cached_property
    def stack(self) -> Stack:  # type: ignore[override]
        return stack_for(self._source, self.train)

    def scores(self, predictors: Sequence[Predictor]) -> Floats:
        scorers = (Scorer(predictor, self._source, self.train) for predictor in predictors)
        scores = np.array([scorer.decision_function(self.test) for scorer in scorers])
        return scores.reshape(len(predictors), len(self.test), -1)

    def only(self, kernels: Indices) -> Cut:
        bank = copy(self.bank)
        bank.terms_, bank.names_ = (
            [part[i] for i in kernels] for part in (bank.terms_, bank.names_)
        )
        return StreamedCut(bank, self.train, self.test, self.n_features)


@dataclass(frozen=True)
class Matrices:
    K: Array  # (m, N, N), in one block, which other processes can map
    names: tuple[str, ...]
    preparation: Preparation | None

    def __len__(self) -> int:
        return self.K.shape[1]

    def names_on(self, train: Indices, y: Any) -> Sequence[str]:
        return self.names

    def cut(self, train: Indices, test: Indices, y: Any) -> Cut:
        m, n = len(self.K), len(train)
        K, B = np.empty((m, n, n)), np.empty((m, len(test), n))
        for i, whole in enumerate(np.asarray(self.K)):
            row_loops.gather(whole, train, train, K[i])
            row_loops.gather(whole, test, train, B[i])
        return _prepared(self.preparation, K, B, self.K[:, test, test], self.names)

    def contents(self) -> Any:
        """What tells this input from any other."""
        return self


@dataclass(frozen=True)
class Tables:
    views: list[View]
    kernels: Mapping[str, Any]  # what `Bank` takes, for each view
    n_features: int | None
    preparation: Preparation | None

    def __len__(self) -> int:
        return len(self.views[0].values)

    def _fitted(self, train: Indices, y: Any) -> ViewKernels:
        tables = {view.name: view.table(view.values[train]) for view in self.views}
        fitted = ViewKernels.fit(tables, self.kernels, y)
        if list(tables) == ["X"]:
            fitted.bank.names_ = [name.removeprefix("X/") for name in fitted.names]
        return fitted

    def names_on(self, train: Indices, y: Any) -> Sequence[str]:
        """The default bank follows what the rows hold, so it can differ between folds."""
        return self._fitted(train, y).names

    def cut(self, train: Indices, test: Indices, y: Any) -> Cut:
        fitted = self._fitted(train, y)
        bank, own = fitted.bank, fitted.rows
        new = fitted.encode([view.values[test] for view in self.views])
        if self.preparation:
            K, B = bank.stack(own), bank.block(new, own)
            return _prepared(self.preparation, K, B, bank.diagonals(new), bank.names_)
        cut = StreamedCut(bank, own, new, self.n_features)
        few = len(test) <= len(train) or len(bank.names_) * len(test) * len(train) < _SMALL
        if few and isinstance(cut.stack, StoredStack):
            return StoredCut(cut.stack.matrices, bank.block(new, own), bank.names_)
        return cut

    def contents(self) -> Any:
        """A function is known only by its values, so the kernels' own products stand for it."""
        rows = np.arange(len(self))
        bank = self._fitted(rows, rows % 2).bank
        marks = bank.products(np.cos(rows), Z=bank.rows_[:: max(1, len(rows) // 2000)])
        cells = [
            repr(v.values.tolist()) if v.values.dtype == object else v.values for v in self.views
        ]
        return cells, bank.names_, marks, self.n_features, self.preparation


def _prepared(
    preparation: Preparation | None, K: Array, B: Array, diagonals: Array, names: Sequence[str]
) -> Cut:
    if not preparation:
        return StoredCut(K, B, names)
    kernels, prepared = preparation.fit(K, names)
    return StoredCut(kernels, prepared.apply(B, diagonals), names)
