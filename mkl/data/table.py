"""Raw samples as rows and columns, whichever container they came in."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Sized
from copy import copy
from typing import TYPE_CHECKING, Literal

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.data.cells import (
    FILL,
    LARGEST,
    Cells,
    as_cells,
    as_number,
    as_sparse,
    gaps_in,
    is_missing,
    row_ids,
)
from mkl.data.containers import (
    Container,
    as_ids,
    axis_labels,
    has_default_labels,
    rows_of_nan,
)
from mkl.data.header import Columns, Header
from mkl.data.ids import Origin, ids_at
from mkl.data.sparse import entry_columns, with_rows, with_values
from mkl.errors import InputError
from mkl.memory import require_memory
from mkl.wording import as_text, listing

if TYPE_CHECKING:
    from scipy.sparse import csc_array


_MOST_DENSE = 256  # columns of a sparse table, which then take less room than most kernels
_NO_NUMBER = "but NaN, infinity and text are not usable numbers; correct or impute it"
_GAP = f"a missing value (NaN); correct or impute it, or {FILL} to have gaps filled in"
_NO_STRING = (
    f"which is not a string; fill it in or choose another column, or for a gap in categories {FILL}"
)
_NEEDS_NUMBERS = (
    'but this kernel takes only numbers; use the "default" or "categorical" kernel, which take '
    "text, or leave that column out"
)


class Table:
    """One view of features: n samples by d columns.

    Parameters
    ----------
    X : array, sparse matrix, data frame, xarray, dict of columns, or list of strings or objects
    header : Header, optional
        That of the training rows. Named columns are then put in its order, and others left out.
    names, ids : list of str, optional
        Of the columns and of the rows, in place of those that X has.
    source : str, optional
        The file that X came from.

    Attributes
    ----------
    origin : Origin
        By which messages name a row. It survives `take`.
    spelling : "merged", "trained" or "verbatim"
        Which categories are the same. "merged": all spellings of a word. The others serve stored
        models, whose training rows count as typed: later rows take a "trained" spelling, or none.
    order : list of str, or None
        That of the samples in the container of several views that this one came from.
    """

    _cells: Cells
    header: Header
    origin: Origin
    source: str | None
    spelling: Literal["merged", "trained", "verbatim"] = "merged"
    order: list[str] | None = None

    def __init__(
        self,
        X: Container,
        header: Header | None = None,
        origin: Origin | None = None,
        *,
        names: Sequence[str] | None = None,
        ids: Sequence[object] | None = None,
        source: str | None = None,
    ) -> None:
        if isinstance(X, Table):
            vars(self).update(vars(X))
        else:
            if header and header.ragged and isinstance(X, list | tuple):
                X = np.fromiter(X, dtype=object)  # even if these few happen to have one length
            own_ids = row_ids(X) if ids is None else as_ids(ids)
            self._cells, self.source = as_cells(X), source
            self.header = _header(self._cells, _column_names(X) if names is None else names)
            self.origin = origin or Origin(np.arange(len(self)), own_ids)
        if header is not None and header is not self.header:
            self._match(header)

    def __len__(self) -> int:
        return self._cells.shape[0]

    @property
    def ids(self) -> list[str] | None:
        """The samples, if they have IDs."""
        return ids_at(self.origin.ids, self.origin.rows)

    def take(self, rows: Array) -> "Table":
        """The rows at these positions, or under this mask."""
        part = copy(self)
        part._cells, part.order = self._cells[rows], None
        part.origin = self.origin._replace(rows=self.origin.rows[rows])
        return part

    def in_order(self, rows: Indices, ids: list[str] | None) -> "Table":
        """The rows at these positions, as the samples `ids`. −1 gives a row of NaN.

        If none moves, none is copied.
        """
        table = copy(self) if np.array_equal(rows, np.arange(len(self))) else self.take(rows)
        table.order = None
        if len(absent := np.flatnonzero(rows < 0)) and table.sparse is not None:
            blank = np.full((len(absent), self.header.count), np.nan)
            table = table.with_cells(with_rows(table.sparse, absent, blank))
        elif len(absent):
            cells = table.cells().astype(object if self.holds_objects else float, copy=False)
            cells[rows < 0] = np.nan
            table = table.with_cells(cells)
        if ids is not None:
            table.origin = Origin(np.arange(len(rows)), ids)
        return table

    def empty_rows(self) -> Indices:
        """The rows that hold only gaps."""
        if isinstance(self._cells, np.ndarray) and not self.holds_objects:
            return rows_of_nan(self._cells)
        if (X := self.sparse) is not None:
            counts = np.bincount(X.indices[np.isnan(X.data)], minlength=len(self))
            return np.flatnonzero(counts == self.header.count)
        if gaps_in(self.cells((0,))) is None or (gaps := self.gaps()) is None:
            return np.zeros(0, np.intp)
        return np.flatnonzero(gaps.all(axis=1))

    def gaps(self) -> Array | None:
        """An (n, d) mask of the cells that hold NaN, None or NA. None if there are none."""
        if isinstance(self._cells, np.ndarray):
            return gaps_in(self._cells)
        gaps = gaps_in(self._cells.data)
        return None if gaps is None else with_values(self._cells, gaps).toarray()

    @property
    def holds_objects(self) -> bool:
        """Whether some cells may be other than numbers."""
        return self._cells.dtype == object

    def with_cells(self, cells: Cells) -> "Table":
        """The same samples and columns, with these (n, d) cells."""
        table = copy(self)
        table._cells = cells
        return table

    def with_text_as_trained(self) -> "Table":
        """With text in the header's columns of text, where a few new rows all look like numbers."""
        if not self.header.text:
            return self
        table = copy(self)
        table._cells = cells = self.cells().astype(object)
        for j in self.header.text:
            cells[:, j] = [cell if is_missing(cell) else as_text(cell) for cell in cells[:, j]]
        return table

    def _match(self, trained: Header) -> None:
        """Put the columns in the order of training: by name if both have names."""
        own, wanted = self.header.names, trained.names
        numbers = [str(j) for j in range(trained.count)] if own and not wanted else []
        if own and numbers and set(own) == set(numbers):  # pandas' default names, shuffled
            wanted = tuple(numbers)
        if own and wanted and own != wanted:
            self._cells = self._cells[:, self._places(own, wanted)]
        elif self.header.count != trained.count:
            raise InputError(
                f"X has {self.header.count} features, but the model is expecting {trained.count} "
                "features as input; give the columns that it was trained on"
                + (", and name any labels with --column" if self.source else "")
            )
        self.header = trained

    def _places(self, own: Sequence[str], wanted: Sequence[str]) -> list[int]:
        """Where each wanted column is. Case may differ, if that confuses no two columns."""
        by_name, by_folded = defaultdict(list), defaultdict(list)
        for place, name in enumerate(own):
            by_name[name].append(place)
            by_folded[name.casefold()].append(place)
        counts = Counter(wanted)
        spellings = Counter(name.casefold() for name in counts)
        found = {}
        for name in counts:
            unique = spellings[name.casefold()] == 1
            found[name] = by_name[name] or (by_folded[name.casefold()] if unique else [])
        if lacking := [name for name in counts if not found[name]]:
            raise InputError(
                f"{self.source or 'X'} lacks the columns {listing(lacking)}; give those that the "
                "model was trained on"
            )
        # Only the order tells repeats of a name apart, so it must be that of training throughout.
        unused = {name: iter(places) for name, places in found.items()}
        places = [next(unused[name], found[name][0]) for name in wanted]
        same_order = places == sorted(places)
        unmatched = [
            name
            for name, count in counts.items()
            if len(found[name]) < count
            or not ((same_order and len(found[name]) == count) or self._are_equal(found[name]))
        ]
        if unmatched:
            raise InputError(
                f"several columns are named {listing(unmatched)}, and {self.source or 'X'} does "
                "not show which is which; list all columns as in training, or give each its own "
                "name in both"
            )
        return places

    def _are_equal(self, columns: list[int]) -> bool:
        if len(columns) == 1:
            return True
        cells = self.cells(tuple(columns))
        return bool((cells == cells[:, :1]).all())

    def cells(self, columns: Columns | None = None) -> Array:
        """A dense copy of some columns or of all, unchecked."""
        columns = tuple(range(self.header.count)) if columns is None else columns
        if isinstance(self._cells, np.ndarray):
            if self._cells.flags.c_contiguous:  # or else `take` would first copy all of it
                return self._cells.take(columns, axis=1)
            return np.ascontiguousarray(self._cells[:, list(columns)])
        needed = 16.0 * len(self) * len(columns)
        require_memory(needed, "a dense copy of X", "choose fewer columns, or reduce them first")
        return self._cells[:, list(columns)].toarray()

    def is_text(self, column: int) -> bool:
        if self._cells.dtype != object:
            return False
        return any(isinstance(cell, str | bytes) for cell in self._cells[:, column])

    def numbers(self, columns: Columns) -> Floats:
        """Some columns as a new (n, d) array of finite numbers."""
        values = _as_floats(cells := self.cells(columns))
        if not (values.min() > -LARGEST and values.max() < LARGEST):
            wrong = ~(np.abs(values) < LARGEST)
            # A few cells such as "?" among numbers do not make a column of text.
            text = (wrong.mean(axis=0) > 0.9) & [self.is_text(column) for column in columns]
            self.refuse(wrong & text, columns, _NEEDS_NUMBERS)
            gaps = gaps_in(cells)
            self.refuse(wrong if gaps is None else wrong & ~gaps, columns, _NO_NUMBER)
            self.refuse(wrong, columns, _GAP)
        return values

    def numbers_among(self, columns: Columns | None = None) -> Floats:
        """Some columns or all, unchecked, with NaN for a cell that is no number."""
        return _as_floats(self.cells(columns))

    @property
    def sparse(self) -> "csc_array | None":
        """The cells, if they are sparse. They must not be changed."""
        return None if isinstance(self._cells, np.ndarray) else self._cells

    def stays_sparse(self, columns: Sized) -> bool:
        """Whether these columns are sparse, and too many to make dense together."""
        return self.sparse is not None and len(columns) > _MOST_DENSE

    def sparse_cells(self, columns: Columns) -> "csc_array":
        """A sparse copy of some columns of numbers, unchecked."""
        if self.sparse is None:
            return as_sparse(self.cells(columns).astype(float))
        return self.sparse[:, list(columns)]

    def sparse_numbers(self, columns: Columns) -> "csc_array":
        """As `numbers`, but sparse, with one entry for each number that is not zero."""
        if self.sparse is None:
            return as_sparse(self.numbers(columns))
        X = self.sparse_cells(columns).astype(float, copy=False)
        X.eliminate_zeros()
        if not (usable := np.abs(X.data) < LARGEST).all():
            self.numbers((columns[entry_columns(X)[usable.argmin()]],))  # which names the cell
        return X

    def strings(self, columns: Columns) -> list[str]:
        """The strings of one column."""
        if len(columns) != 1:
            raise InputError(
                f"a string kernel reads one column, not {len(columns)}; choose it with columns="
            )
        cells = self.cells(columns)[:, 0]
        wrong = np.array([[not isinstance(cell, str | bytes)] for cell in cells])
        self.refuse(wrong, columns, _NO_STRING)
        return [cell.decode("latin-1") if isinstance(cell, bytes) else cell for cell in cells]

    def objects(self, columns: Columns) -> Array:
        """Some columns of anything but missing values, as (n, d)."""
        cells = self.cells(columns)
        if (gaps := gaps_in(cells)) is not None:
            self.refuse(gaps, columns, _GAP)
        return cells

    def samples(self, columns: Columns) -> Array:
        """What a user's function gets: numbers as (n, d), and one column of objects as (n,)."""
        if self._cells.dtype != object:
            return self.numbers(columns)
        cells = self.objects(columns)
        if all(isinstance(cell, int | float | np.number) for cell in cells.flat):
            return self.numbers(columns)
        return cells[:, 0] if len(columns) == 1 else cells

    def refuse(self, wrong: Array, columns: Columns, problem: str) -> None:
        """Raise for the first true cell of `wrong`, an (n, len(columns)) mask."""
        if wrong.any():
            rows, places = np.nonzero(wrong)
            first = self.origin.rows[rows].argmin()
            row, place = rows[first], places[first]
            cell = self.cells((columns[place],)).item(row, 0)
            sample, label = self.origin.name(row), self.header.label(columns[place])
            raise InputError(f"in {sample}, column {label!r} holds {cell!r:.40}, {problem}")


def _as_floats(cells: Array) -> Floats:
    try:
        return np.ascontiguousarray(cells, dtype=float)
    except (TypeError, ValueError):
        return np.vectorize(as_number, otypes=[float])(cells)


def _is_all_text(column: Array) -> bool:
    """But for gaps."""
    others = (cell for cell in column if not isinstance(cell, str))
    return all(map(is_missing, others)) and any(isinstance(cell, str) for cell in column)


def _header(cells: Cells, names: Sequence[str] | None) -> Header:
    count, titles = cells.shape[1], tuple(names) if names else None
    if cells.dtype != object:
        return Header(count, titles)
    ragged = count == 1 and isinstance(cells[0, 0], list | tuple | np.ndarray)
    text = (j for j in range(count) if _is_all_text(cells[:, j]))
    return Header(count, titles, ragged, tuple(text))


def _column_names(X: Container) -> list[str] | None:
    labels = list(X) if isinstance(X, Mapping) else axis_labels(X, 1)
    if labels is None or has_default_labels(X, 1):
        return None
    return list(map(as_text, labels))
