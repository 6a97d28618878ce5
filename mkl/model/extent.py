"""How far the training samples reach, and which new samples lie well beyond that.

Each limit is a multiple of what the most extreme training sample shows when it is measured as a new
one, against the others. Whatever the data's distribution, a new sample from the same source is
then beyond a limit less often than once in N, and the multiple makes that far rarer.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.data import Dataset, Table
from mkl.data.header import Columns
from mkl.data.ids import Origin
from mkl.data.sparse import column_moments, column_ranges, entry_columns, row_sums, with_values
from mkl.kernels.scaling import inverse_deviations
from mkl.wording import quoted

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_TIMES_AS_FAR = 2
_TIMES_AS_SIMILAR = 10
_FEWEST_SAMPLES = 10  # fewer say too little of their source


@dataclass(frozen=True, eq=False)
class TableExtent:
    """That of the d numeric columns of one view.

    A sample is far if it is twice as far from the mean as any training sample, in standard
    deviations if the kernels standardise. So it is if it leaves the training range in most columns,
    and in twice as many as any training sample: that shows numbers which are all too small, such
    as logarithms where training had counts.
    """

    mean: Floats  # (d,)
    scale: Floats  # (d,): the factor on each column, which is 0 for a constant column
    low: Floats  # (d,)
    high: Floats  # (d,)
    most_distance: float
    most_outside: float

    @classmethod
    def of(cls, X: Floats, standardized: bool) -> Self:
        """From the (N, d) training rows, which it overwrites."""
        low, high, mean = X.min(axis=0), X.max(axis=0), X.mean(axis=0)
        deviation = X.std(axis=0) if standardized else np.ones(len(mean))
        extent = cls._unlimited(mean, deviation, low, high)
        if len(X) < _FEWEST_SAMPLES:
            return extent
        outside = _alone_at(X, low) + _alone_at(X, high)
        X -= mean
        X *= extent.scale
        return extent._limited(_from_others(X, len(X), standardized).sum(axis=1), outside)

    @classmethod
    def of_sparse(cls, X: "csc_array", standardized: bool) -> Self:
        """The same, from sparse rows."""
        n, (mean, variance), (low, high) = X.shape[0], column_moments(X), column_ranges(X)
        extent = cls._unlimited(mean, np.sqrt(variance) if standardized else 1.0, low, high)
        if n < _FEWEST_SAMPLES:
            return extent
        outside = _sparse_alone_at(X, low) + _sparse_alone_at(X, high)
        squares = row_sums(lambda x, c: _from_others(extent._scaled(x, c), n, standardized), X)
        return extent._limited(squares, outside)

    @classmethod
    def _unlimited(cls, mean: Floats, deviation: Floats | float, low: Floats, high: Floats) -> Self:
        return cls(mean, inverse_deviations(deviation, low, high), low, high, np.inf, np.inf)

    def _limited(self, squares: Floats, outside: Array) -> Self:
        """By each training row's squared distance from the others, and its columns outside them."""
        return replace(
            self,
            most_distance=_TIMES_AS_FAR * max(float(squares.max()), 0) ** 0.5 or np.inf,
            most_outside=max(_TIMES_AS_FAR * max(outside.max(), 2), (self.scale > 0).sum() / 2),
        )

    def _scaled(self, x: Floats, c: Indices | slice = slice(None)) -> Floats:
        return (x - self.mean[c]) * self.scale[c]

    def _outside(self, x: Floats, c: Indices | slice = slice(None)) -> Array:
        return ((self.low[c] > x) | (self.high[c] < x)) & (self.scale[c] > 0)

    def beyond(self, X: "Floats | csc_array") -> Array:
        """A mask of the (n, d) rows that are far."""
        with np.errstate(over="ignore"):
            if isinstance(X, np.ndarray):
                distance = np.linalg.norm(self._scaled(X), axis=1)
                outside = self._outside(X).sum(axis=1)
            else:
                distance = np.sqrt(np.abs(row_sums(lambda x, c: self._scaled(x, c) ** 2, X)))
                outside = row_sums(self._outside, X)
        return (distance > self.most_distance) | (outside > self.most_outside)

    def example(self, row: Floats) -> tuple[int, str]:
        """The column in which a row is farthest out, and words for its value."""
        j = int(np.abs(self._scaled(row)).argmax())
        return j, f"is {row[j]:.4g}, where training had {self.low[j]:.4g} to {self.high[j]:.4g}"


@dataclass(frozen=True, eq=False)
class BlockExtent:
    """That of a few precomputed kernels, before any preparation.

    A sample's size is the root mean square of its entries with the training samples. It is far if
    that is under a tenth of any training sample's, as a Gaussian makes it, or over ten times, as a
    linear kernel or a distance does.
    """

    kernels: Indices  # (k,): positions among the precomputed kernels
    columns: Indices  # the training samples that sizes are measured against
    sizes: Floats  # (k, 2): the least and the greatest in training

    @classmethod
    def of(cls, matrices: Mapping[int, Array], columns: Indices) -> Self | None:
        """From some kernels among the samples `columns`, by their position."""
        if not matrices or len(columns) < _FEWEST_SAMPLES:
            return None
        others, n = np.array(list(matrices.values()), float), len(columns)
        others.reshape(len(others), -1)[:, :: n + 1] = 0
        sizes = _sizes(others) * (n / (n - 1)) ** 0.5
        return cls(np.array(list(matrices)), columns, np.array([sizes.min(1), sizes.max(1)]).T)

    def beyond(self, place: int, block: Array) -> tuple[Array, str]:
        """A mask of the far rows of a block of `kernels[place]`, and words for the first."""
        found, (least, greatest) = _sizes(np.asarray(block, float)), self.sizes[place]
        far = (found < least / _TIMES_AS_SIMILAR) | (found > greatest * _TIMES_AS_SIMILAR)
        words = (
            f"has entries of about {found[far.argmax()]:.3g}, where training samples had "
            f"{least:.3g} to {greatest:.3g}"
        )
        return far, words


# For each view, the columns that count, and their extent.
TableExtents = dict[str, tuple[tuple[int, ...], TableExtent]]


def extent_of(table: Table, columns: Columns, standardized: bool) -> TableExtent:
    """That of some columns of the training rows."""
    if table.stays_sparse(columns):
        return TableExtent.of_sparse(table.sparse_numbers(columns), standardized)
    return TableExtent.of(table.numbers(columns), standardized)


def far_samples(
    data: Dataset, tables: TableExtents, blocks: BlockExtent | None, columns: Indices
) -> tuple[Array, list[str]]:
    """A mask of the new samples that are far in any view, and a warning if there are some.

    `columns` are the training samples that the blocks of `data` have.
    """
    far, reasons = np.zeros(len(data), bool), []
    for view, (own, extent) in tables.items():
        table = data.tables[view]
        numbers = table.sparse_numbers(own) if table.stays_sparse(own) else table.numbers(own)
        if (beyond := extent.beyond(numbers)).any():
            row = int(beyond.argmax())
            place, words = extent.example(table.take(np.array([row])).numbers(own)[0])
            where = f" of view {quoted(view)}" if view else ""
            label = quoted(table.header.label(own[place]))
            reasons.append(f"in {table.origin.name(row)}, column {label}{where} {words}")
            far |= beyond
    if blocks and data.matrices:
        places = np.searchsorted(columns, blocks.columns)
        for place, i in enumerate(blocks.kernels):
            beyond, words = blocks.beyond(place, data.matrices.arrays[i][:, places])
            if beyond.any():
                sample = Origin(np.arange(len(data)), data.ids).name(int(beyond.argmax()))
                reasons.append(f"in kernel {quoted(data.matrices.names[i])}, {sample} {words}")
                far |= beyond
    return far, [far_warning(far, "; ".join(reasons[:2]))] if reasons else []


def far_warning(far: Array, reason: str) -> str:
    """The sentence about the samples that a mask marks."""
    verb = "lies" if far.sum() == 1 else "lie"
    return (
        f"{far.sum():,} of {len(far):,} samples {verb} far outside the training data, where "
        f"predictions mean little: {reason}; check their units, logarithms and normalisation"
    )


def evenly_spaced(mask: Array, most: int) -> Indices:
    """Some of the positions that a mask marks."""
    rows = np.flatnonzero(mask)
    return rows[:: -(-len(rows) // most)]


def _alone_at(X: Floats, ends: Floats) -> Indices:
    """For each row, in how many columns it alone has the extreme value."""
    there = np.equal(X, ends)
    return np.count_nonzero(there & (there.sum(axis=0) == 1), axis=1)


def _sparse_alone_at(X: "csc_array", ends: Floats) -> Floats:
    there = with_values(X, (X.data == ends[entry_columns(X)]).astype(np.intp)).sum(axis=0)
    alone = there + (ends == 0) * (X.shape[0] - np.diff(X.indptr)) == 1
    return row_sums(lambda x, c: (x == ends[c]) & alone[c], X)


def _from_others(Z: Floats, n: int, standardized: bool) -> Floats:
    """The square of each centred entry, as the n − 1 other rows would measure it, in its place."""
    Z *= Z
    if not standardized:
        Z *= (n / (n - 1)) ** 2
        return Z
    # In the others' deviations, z² is n z² / (n − 1 − z²). A column that is constant without the
    # row does not count, as it would not for a new row.
    rest = n - 1 - Z
    rest[rest < 1e-6] = np.inf
    Z /= rest
    Z *= n
    return Z


def _sizes(rows: Floats) -> Floats:
    """The root mean square of each row of a matrix, or of several."""
    unit = np.abs(rows).max(axis=(-2, -1), keepdims=True)  # its square may overflow
    rows = rows / np.where(unit > 0, unit, 1.0)
    return np.asarray(unit[..., 0] * np.sqrt(np.vecdot(rows, rows) / rows.shape[-1]))
