"""How far each column of one table moves T outputs, over its training rows.

The effect of a column at a sample is the gradient in its code, times the code's standard
deviation. Where a kernel has no gradient, it is the change when the cell is swapped for that of
another sample, over √2. For a linear function, both have the root mean square |weight| × deviation.
"""

from collections.abc import Sequence
from functools import cached_property
from numbers import Real
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from mkl.arrays import Array, Floats, Indices
from mkl.bands import even_slices
from mkl.data.header import Columns
from mkl.data.matrices import as_slice
from mkl.data.table import Table
from mkl.kernels.functions.base import Code, Measure
from mkl.kernels.functions.categories import Categories
from mkl.kernels.functions.rows import Rows
from mkl.kernels.functions.string_measures import feature_of
from mkl.kernels.functions.vector_measures import column_variances
from mkl.kernels.slopes.expansions import Expansion, Mapped

Part: TypeAlias = Expansion | Mapped

_MOST_POINTS, _LEAST_POINTS = 200, 16  # samples at which effects are taken
_GRADIENTS = 600  # of all outputs together
_SWAPS = 1000  # of all columns together
_EFFECTS, _VALUES = 1 << 19, 1 << 22  # effects that stay in cache, and kernel values held at a time
_DENSE_ROWS, _SPARSE_ROWS = 48, 8  # of gradients, which are worth a pass over the table
_FEW_COLUMNS, _FEW_LEVELS = 10, 5
_ONE_WAY = 0.5  # |Σ effect| / Σ |effect| when three quarters of the effect go one way


def column_effects(
    parts: Sequence[Part], table: Table, rows: Rows, fitted: Indices, outputs: int
) -> tuple[Floats, Array]:
    """The root mean square of each column's effect on the sum of the parts, and its sign.

    Both are (T, d). `rows` are those of the table, encoded, and `fitted` those that count. The sign
    is 0 unless three quarters of the effect go one way.
    """
    shape = outputs, table.header.count
    steady, unordered, varying = np.zeros(shape), np.zeros(shape), list["_Sloped | _Swapped"]()
    order = np.random.default_rng(0).permutation(fitted)
    shared = dict[int, _Columns]()  # several measures may read one code
    for part in parts:
        columns, code = _columns_of(part.measure, table), _code_of(part, table, rows)
        encoded = shared.setdefault(id(code), _Columns(code, fitted))
        if isinstance(part, Expansion) and part.is_linear:
            steady[:, _as_index(columns)] += part.weights * encoded.deviation
        elif isinstance(part, Expansion) and (categories := _categories(part.measure)):
            unordered[:, _as_index(columns)] += _among_levels(part, categories, table.take(fitted))
        elif part.is_smooth:
            varying.append(_Sloped(part, columns, encoded, order))
        else:
            varying.append(_Swapped(part, table, code, order))
    count = min(_points(parts, table, outputs), len(order)) if varying else 1
    total, size, square = np.zeros((3, *shape))
    for band in even_slices(count, _band(table, outputs)):
        effects = np.repeat(steady[:, None], band.stop - band.start, axis=1)
        for one in varying:
            effects[:, :, one.columns] += one.effects(band)
        total += effects.sum(axis=1)
        square += np.einsum("tnd,tnd->td", effects, effects)
        size += np.abs(effects, out=effects).sum(axis=1)
    signed = (np.abs(total) >= _ONE_WAY * size) & (unordered == 0)
    for one in varying:
        if isinstance(one, _Swapped):
            signed[:, one.columns] &= one.ordered
    return np.sqrt(square / count + unordered**2), (np.sign(total) * signed).astype(int)


def _columns_of(measure: Measure, table: Table) -> Columns:
    """Those that a measure reads. A user's own measure need not say, and may then read any."""
    columns = getattr(getattr(measure, "encoder", measure), "columns", None)
    return tuple(range(table.header.count)) if columns is None else columns


def _code_of(part: Part, table: Table, rows: Rows) -> Code:
    """All N rows as a part reads them. `rows` lacks the code of a gene set."""
    if rows.has(part.measure):
        return rows.code(part.measure)
    if isinstance(part, Expansion) and np.array_equal(part.rows, np.arange(len(rows))):
        return part.B
    return part.measure.encode(table)


def swapped_columns(parts: Sequence[Part], table: Table) -> int:
    """How many columns have no gradient, counted for each part. Each costs some predictions."""
    swapped = (one for one in parts if not (one.is_smooth or _categories(one.measure)))
    return sum(len(_columns_of(one.measure, table)) for one in swapped)


def _points(parts: Sequence[Part], table: Table, outputs: int) -> int:
    affordable = min(_GRADIENTS // outputs, _SWAPS // max(swapped_columns(parts, table), 1))
    return int(np.clip(affordable, _LEAST_POINTS, _MOST_POINTS))


def _band(table: Table, outputs: int) -> int:
    """How many samples have their effects taken together."""
    least = _DENSE_ROWS if table.sparse is None else _SPARSE_ROWS
    rows = min(max(_EFFECTS // table.header.count, least), _VALUES // len(table))
    return max(rows // outputs, 1)


def _as_index(columns: Columns) -> slice | Indices:
    """A slice if the columns are evenly spaced, since that is added to without a copy."""
    places = np.array(columns)
    return as_slice(places) or places


class _Columns:
    """A code with a column for each of some of the table's, and what training shows of them."""

    def __init__(self, code: Floats, fitted: Indices) -> None:
        self.code, self._fitted = code, fitted

    @cached_property
    def deviation(self) -> Floats:
        return np.sqrt(column_variances(self._training()))

    def inward(self, A: Floats) -> Floats:
        """1 at a column's least value, −1 at its greatest, and else 0."""
        least, greatest = self._ends
        return (least >= A) - (greatest <= A).astype(float)

    @cached_property
    def levels(self) -> dict[int, Floats]:
        """The values of each column that has only a few, if the columns are few too.

        A step between two values can then be longer than a kernel is wide, so that the kernel is
        flat at both.
        """
        if self.code.shape[1] > _FEW_COLUMNS:
            return {}
        distinct = enumerate(map(np.unique, self._training().T))
        return {column: own for column, own in distinct if 1 < len(own) <= _FEW_LEVELS}

    @cached_property
    def _ends(self) -> tuple[Floats, Floats]:
        training = self._training()
        return training.min(axis=0), training.max(axis=0)

    def _training(self) -> Floats:
        return self.code if len(self._fitted) == len(self.code) else self.code[self._fitted]


class _Sloped:
    """The (T, n, d) effects of a part with a gradient, at runs of the samples in `order`."""

    def __init__(self, part: Part, columns: Columns, encoded: _Columns, order: Indices) -> None:
        self._part, self._encoded, self._order = part, encoded, order
        self.columns = _as_index(columns)

    def effects(self, band: slice) -> Floats:
        points, encoded = self._order[band], self._encoded
        A = encoded.code[points]
        gradient = self._part.gradient(A, points, lambda: encoded.inward(np.asarray(A)))
        before = self._part.values(A) if encoded.levels else 0.0
        for column, levels in encoded.levels.items():  # the slope towards the next value
            moved = A.copy()
            moved[:, column] = np.append(levels[1:], levels[-2])[levels.searchsorted(A[:, column])]
            gradient[:, :, column] = (self._part.values(moved) - before) / (moved - A)[:, column]
        gradient *= encoded.deviation
        return gradient


class _Swapped:
    """The same for a part without one. Each sample takes a cell from the next in `order`."""

    def __init__(self, part: Part, table: Table, code: Code, order: Indices) -> None:
        self._part, self._table, self._code, self._order = part, table, code, order
        self.columns = list(_columns_of(part.measure, table))
        cells = table.take(order[: _MOST_POINTS + 1]).cells(tuple(self.columns))
        self.ordered = np.array([all(isinstance(x, Real) for x in own) for own in cells.T.tolist()])

    def effects(self, band: slice) -> Floats:
        part, table, points = self._part, self._table, self._order[band]
        own, others = table.take(points).cells(), table.take(np.roll(self._order, -1)[band]).cells()
        before, changes = part.values(self._code[points]), []
        for column, ordered in zip(self.columns, self.ordered, strict=True):
            cells = own.copy()
            cells[:, column] = others[:, column]
            swapped = Table(cells, table.header)
            swapped.spelling = table.spelling
            change = part.values(part.measure.encode(swapped)) - before
            if ordered:  # as for a rise of the cell
                change *= np.sign(others[:, column].astype(float) - own[:, column].astype(float))
            changes.append(change)
        return np.stack(changes, axis=2) / np.sqrt(2)


def _categories(measure: Measure) -> Categories | None:
    encoder = getattr(measure, "encoder", None)
    return encoder if isinstance(encoder, Categories) else None


def _among_levels(part: Expansion, categories: Categories, table: Table) -> Floats:
    """(T, d): each column adds a number for its category, so all swaps can be averaged exactly."""
    keys, B = feature_of(categories.hashes(table)), part.B
    known = np.union1d(keys, B.indices)
    features = csr_array(
        (B.data, known.searchsorted(B.indices), B.indptr), (B.shape[0], len(known))
    )
    weights = sum(one.coef for one in part.summands) @ features / np.sqrt(keys.shape[1])
    places = known.searchsorted(keys)
    return np.array([own[places].std(axis=0) for own in weights])
