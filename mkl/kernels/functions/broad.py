"""The kernels that `criterion="auto"` weighs, with a relevance for each numeric column."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.stats import rankdata

from mkl.arrays import Floats
from mkl.data.header import Columns, Selection
from mkl.data.table import Table
from mkl.kernels.functions import vector_loops as loops
from mkl.kernels.functions.base import Code, Term, Training
from mkl.kernels.functions.families import Default
from mkl.kernels.functions.profile_loops import DECAY
from mkl.kernels.functions.profiles import Profile
from mkl.kernels.functions.sparse_encoders import SparseRanks
from mkl.kernels.functions.vector_measures import (
    ColumnSum,
    Dot,
    Numbers,
    VectorMeasure,
    mean_distance,
    rank_knots,
)
from mkl.kernels.functions.vectors import numbers_for
from mkl.kernels.scaling import inverse_deviations
from mkl.threads import in_parallel

_COST = 40  # of a rank, in numbers read from memory
_WIDTHS = {":width=0.25": 0.25, "": 1.0, ":width=4": 4.0}


class Broad(Default):
    """The `Default` kernels, but with the thirteen of `mkl.Auto` on the numeric columns.

    The standardised columns get a linear, three Gaussian and an exponential kernel. Their ranks get
    the same five, and three Laplacians.

    Parameters
    ----------
    relevances : list of float, optional
        For each numeric column, a factor on its part of every squared distance and product.
    columns : name, position, list of those, slice or mask, optional
        The columns of X that it reads. By default, all.
    """

    keyword = "broad"

    def __init__(
        self, relevances: Sequence[float] | None = None, *, columns: Selection | None = None
    ) -> None:
        self.relevances = relevances
        self.columns = columns

    def _on_numbers(self, training: Training, columns: Columns) -> Iterator[Term]:
        standardized = numbers_for(training.table, columns)(training, columns, True, True)
        ranks = ranks_of(training, columns)
        for encoder in standardized, ranks:
            encoder.factor = encoder.factor * np.sqrt(self._relevances(len(columns)))
        yield from _euclidean(training, standardized, "")
        yield from _euclidean(training, ranks, "rank_")
        absolute = ColumnSum(ranks, loops.ABSOLUTE)
        yield from _widths("rank_laplacian", absolute, mean_distance(training, absolute))

    def _relevances(self, count: int) -> Floats:
        if self.relevances is None:
            return np.ones(count)
        given = np.asarray(self.relevances)
        numeric = given.shape == (count,) and given.dtype.kind in "iuf"
        if not (numeric and np.isfinite(given).all() and given.min() >= 0):
            self.refuse("relevances", f"{count} numbers of at least 0, one for each numeric column")
        return given.astype(float)


class Ranks(Numbers):
    """Each number's standardised rank in its training column, interpolated for new numbers."""

    def __init__(self, training: Training, columns: Columns) -> None:
        self.columns = columns
        ordered = np.sort(training.table.numbers(columns).T)
        ranks = rankdata(ordered, axis=1)
        self.shift = ranks.mean(axis=1)
        self.factor = inverse_deviations(ranks.std(axis=1), ordered[:, 0], ordered[:, -1])
        knots = rank_knots(ranks.shape[1])
        self._values, self._ranks = ordered.take(knots, axis=1), ranks.take(knots, axis=1)

    def __call__(self, table: Table) -> Floats:
        X = table.numbers(self.columns)
        interpolate = partial(loops.interpolate_columns, X, self._values, self._ranks)
        in_parallel(lambda part: interpolate(part.start, part.stop), X.shape[1], _COST * X.size)
        X -= self.shift
        X *= self.factor
        return X


def ranks_of(training: Training, columns: Columns) -> Numbers:
    """`Ranks`, or the same for a wide sparse table."""
    return (SparseRanks if training.table.stays_sparse(columns) else Ranks)(training, columns)


class Root(VectorMeasure):
    """The square root of a squared distance."""

    def __init__(self, squared: ColumnSum) -> None:
        super().__init__(squared.encoder)
        self._squared = squared

    def panel(self, B: Floats) -> Code:
        return self._squared.panel(B)

    def pairs(self, A: Floats, panel: Code) -> Floats:
        distances = self._squared.pairs(A, panel)
        return np.sqrt(distances, out=distances)

    def diagonal(self, A: Floats) -> Floats:
        return np.zeros(len(A))


def _euclidean(training: Training, encoder: Numbers, prefix: str) -> Iterator[Term]:
    squared = ColumnSum(encoder, loops.SQUARED)
    mean = mean_distance(training, squared)
    yield Term(f"{prefix}linear", Dot(encoder))
    yield from _widths(f"{prefix}gaussian", squared, mean)
    yield Term(f"{prefix}exponential", Root(squared), Profile(DECAY, mean**-0.5))


def _widths(name: str, distance: ColumnSum, mean: float) -> Iterator[Term]:
    for suffix, width in _WIDTHS.items():
        yield Term(name + suffix, distance, Profile(DECAY, 1 / mean / width))
