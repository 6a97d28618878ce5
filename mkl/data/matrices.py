"""Kernels or distances that the user computed, whichever container they came in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.data.containers import Container, as_ids, as_numbers, ids_of, rows_of_nan
from mkl.data.ids import ids_at, only_counts, positions, require_distinct
from mkl.errors import InputError
from mkl.memory import require_memory
from mkl.wording import listing, quoted

_WORTH_COMPILING = 100_000  # numbers to gather
FEATURES_REMEDY = (
    "if these are features, make kernels from them first, with mkl.kernels or "
    "mkl.MKLClassifier (at the command line, --kernel)"
)


@runtime_checkable
class ReadyStack(Protocol):
    """What this package needs of a `mkl.kernels.Stack`, whose matrices may not be stored."""

    names: tuple[str, ...]
    size: int
    ids: Sequence[str] | None

    def take(self, rows: Indices) -> "ReadyStack":
        """The kernels among some of the samples."""

    def block_scores(self, rows: Indices, columns: Indices, mu: Floats, coef: Floats) -> Floats:
        """(len(rows), P): K(mu[p])[rows][:, columns] @ coef[p], for each of P machines."""


@dataclass(frozen=True, eq=False)
class StackBlocks:
    """The blocks between two sets of a ready stack's samples. They are never formed."""

    stack: ReadyStack
    rows: Indices
    columns: Indices

    def scores(self, mu: Floats, coef: Floats) -> Floats:
        """(n, P): Σ_i mu[p, i] K_i @ coef[p] for P machines, from mu (P, m) and coef (P, n')."""
        return self.stack.block_scores(self.rows, self.columns, mu, coef)


Values: TypeAlias = Array | list[Array] | ReadyStack | StackBlocks


@dataclass(frozen=True, eq=False)
class Matrices:
    """m named matrices on the same samples: N × N in training, and test × train for prediction.

    Attributes
    ----------
    names : tuple of str
    values : ndarray of shape (m, n, n'), list of m matrices, Stack or StackBlocks
        Never changed, and copied only to reorder the samples. It may be a view of a file.
    ids, column_ids : list of str, or None
        The samples on the rows and on the columns.
    diagonals : list of m ndarrays of shape (n,) or Nones, or None
        For blocks, each row's similarity with itself, where that is known.
    source : str or None
        The file that they came from.
    named : bool
        False where the names are only positions, as in K0 or arr_0.
    """

    names: tuple[str, ...]
    values: Values
    ids: list[str] | None = None
    column_ids: list[str] | None = None
    diagonals: list[Array | None] | None = None
    source: str | None = None
    named: bool = True

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Array:
        return self.arrays[index]

    @property
    def arrays(self) -> Array | list[Array]:
        """`values`, for work that needs the entries themselves."""
        if not isinstance(self.values, np.ndarray | list):
            raise InputError(
                "a ready stack can be neither prepared nor mixed with other views; give its "
                "matrices, or the features that it was made from"
            )
        return self.values

    @property
    def shape(self) -> tuple[int, ...]:
        """That of one matrix."""
        if isinstance(self.values, np.ndarray | list):
            return self.values[0].shape
        if isinstance(self.values, StackBlocks):
            return len(self.values.rows), len(self.values.columns)
        return self.values.size, self.values.size

    @property
    def description(self) -> str:
        """How a message refers to these matrices."""
        where = f" in {self.source}" if self.source else ""
        return f"kernel {quoted(self.names[0])}{where}"

    def take(self, rows: Indices) -> "Matrices":
        """Square matrices among the samples at these positions. −1 gives a sample of zeros."""
        if isinstance(self.values, np.ndarray | list | StackBlocks):
            return self.at(rows, rows)
        if _are_all(rows, self.values.size):
            return self
        if rows.min() < 0:
            raise InputError("a ready stack cannot gain samples; give its matrices instead")
        ids = ids_at(self.ids, rows)
        return replace(self, values=self.values.take(rows), ids=ids, column_ids=ids)

    def of_samples(self, ids: list[str]) -> "Matrices":
        """Square matrices with these IDs: in their order if they have IDs, or else as they are."""
        if len(ids) != self.shape[0] or (self.ids and set(self.ids) != set(ids)):
            raise InputError(
                f"{self.description} is not on the {len(ids)} samples {listing(ids, 2)}; give "
                "an ID for each of its rows"
            )
        if self.ids is None or self.ids == ids:
            return replace(self, ids=ids, column_ids=ids)
        return self.take(positions(ids, self.ids))

    def between(self, rows: Indices, columns: Indices) -> "Matrices":
        """The blocks between two sets of samples of square matrices, with the rows' diagonals."""
        if isinstance(self.values, np.ndarray | list | StackBlocks):
            return replace(self.at(rows, columns), diagonals=[K[rows, rows] for K in self.arrays])
        values = StackBlocks(self.values, rows, columns)
        return Matrices(self.names, values, ids_at(self.ids, rows), ids_at(self.ids, columns))

    def at(self, rows: Indices, columns: Indices) -> "Matrices":
        """Some rows and columns, with zeros where a position is −1."""
        if _are_all(rows, self.shape[0]) and _are_all(columns, self.shape[1]):
            return self
        diagonals = None
        if self.diagonals is not None:
            diagonals = [d if d is None else np.where(rows < 0, 0, d[rows]) for d in self.diagonals]
        return replace(
            self,
            values=_gathered(self.arrays, rows, columns),
            ids=ids_at(self.ids, rows),
            column_ids=ids_at(self.column_ids, columns),
            diagonals=diagonals,
        )

    def with_gaps(self, rows: Indices, columns: Indices) -> "Matrices":
        """As `at`, but with NaN where a position is −1."""
        part = self.at(rows, columns)
        if min(rows.min(), columns.min()) >= 0:
            return part
        values = [K if K.dtype.kind == "f" else K.astype(float) for K in part.arrays]
        for K in values:
            K[rows < 0] = K[:, columns < 0] = np.nan
        return replace(part, values=values)

    def only(self, kernels: Sequence[int]) -> "Matrices":
        """The matrices at these positions."""
        if list(kernels) == list(range(len(self))):
            return self
        return replace(
            self,
            names=tuple(self.names[i] for i in kernels),
            values=[self.arrays[i] for i in kernels],
            diagonals=None if self.diagonals is None else [self.diagonals[i] for i in kernels],
        )

    def transposed(self) -> "Matrices":
        """With rows and columns exchanged."""
        values = self.arrays
        values = values.swapaxes(1, 2) if isinstance(values, np.ndarray) else [K.T for K in values]
        return replace(self, values=values, ids=self.column_ids, column_ids=self.ids)

    def square(self) -> "Matrices":
        """With the same IDs on both axes, and the columns in the order of the rows."""
        if len(self.shape) != 2 or self.shape[0] != self.shape[1] or not self.shape[0]:
            raise InputError(self._not_square())
        rows, columns = self.ids, self.column_ids
        if rows is columns or rows == columns:
            return self
        if rows and columns and set(rows) == set(columns):
            require_distinct(rows, self.description)
            return self.at(np.arange(len(rows)), positions(rows, columns))
        if rows and columns and not only_counts(rows) and not only_counts(columns):
            raise InputError(
                f"{self.description} has rows with no column "
                f"({listing(sorted(set(rows) - set(columns)), 2)}) and columns with no row "
                f"({listing(sorted(set(columns) - set(rows)), 2)}); list the same on both, or "
                f"{FEATURES_REMEDY}"
            )
        ids = columns if not rows or (columns and not only_counts(columns)) else rows
        return replace(self, ids=ids, column_ids=ids)

    def empty_rows(self) -> Indices:
        """The rows that hold only NaN in some matrix, which so marks a sample that it lacks."""
        return np.unique(np.concatenate([rows_of_nan(K) for K in self.arrays]))

    def _not_square(self) -> str:
        if self.source is None:
            return f"{self.description} has shape {self.shape}, not N × N; {FEATURES_REMEDY}"
        return (
            f"{quoted(self.names[0])} in {self.source} is {' x '.join(map(str, self.shape))}, and "
            "a kernel is square; if it holds labels, pass it as --labels; if features, pass "
            "--kernel (in Python, use mkl.kernels); if it is cut short, copy it again"
        )


def side_by_side(parts: Sequence[Matrices], ids: list[str] | None) -> Matrices:
    """Matrices whose samples are in one order, as one. A single part keeps its array."""
    first = parts[0]
    if len(parts) == 1:
        return replace(first, ids=ids)
    diagonals = [d for part in parts for d in part.diagonals or [None] * len(part)]
    return Matrices(
        names=checked_names([name for part in parts for name in part.names], len(diagonals)),
        values=[K for part in parts for K in part.arrays],
        ids=ids,
        column_ids=first.column_ids,
        diagonals=diagonals if any(d is not None for d in diagonals) else None,
        named=any(part.named for part in parts),
    )


def as_parts(
    given: Container, names: Sequence[str] | None = None, kernel_axis: int | None = None
) -> list[Matrices]:
    """Each set of matrices that has its own order of samples, unchecked.

    Parameters
    ----------
    given : 3-D array, matrix, Stack or Matrices; or a list, dict or iterator of matrices
    names : list of str, optional
        In place of those that `given` has.
    kernel_axis : 0 or 2, optional
        Which axis of a 3-D array lists the matrices. Of square ones, the shape tells.
    """
    if isinstance(given, Matrices):
        return [given]
    if len(getattr(given, "shape", ())) == 3:
        return [_from_array(given, names, kernel_axis)]
    if not hasattr(given, "shape") and isinstance(given, ReadyStack):
        ids = None if given.ids is None else as_ids(given.ids)
        return [Matrices(given.names, given, ids, ids)]
    keys, items = _listed(given)
    if all(isinstance(item, Matrices) for item in items) and keys is None:
        return items
    named = names is not None or keys is not None
    names = checked_names(keys if names is None else names, len(items))
    return [_from_matrix(name, item, named) for name, item in zip(names, items, strict=True)]


def checked_names(names: Sequence[str] | None, m: int) -> tuple[str, ...]:
    """A different name for each of m kernels: K0, K1 and so on if none are given."""
    names = [f"K{i}" for i in range(m)] if names is None else list(map(str, names))
    if len(names) != m or len(set(names)) != m:
        raise InputError(f"{m} kernels need {m} different names; rename them")
    return tuple(names)


def _listed(given: Container) -> tuple[list[str] | None, list[Container]]:
    if isinstance(given, Mapping):
        keys, items = list(map(str, given)), list(given.values())
    elif hasattr(given, "shape"):
        keys, items = None, [given]
    elif isinstance(given, str | bytes) or not hasattr(given, "__iter__"):
        raise InputError(
            f"kernels must be matrices, not a {type(given).__name__}; read files with mkl.io.read"
        )
    else:
        keys, items = None, list(given)
    if not items:
        raise InputError("there are no kernels; give at least one N × N matrix")
    return keys, items


def _from_matrix(name: str, matrix: Container, named: bool) -> Matrices:
    values = as_numbers(matrix, f"kernel {quoted(name)}")
    if values.ndim == 1:  # one new sample's similarities, by training sample
        return Matrices((name,), [values], None, ids_of(matrix), named=named)
    return Matrices((name,), [values], ids_of(matrix), ids_of(matrix, 1), named=named)


def _from_array(given: Container, names: Sequence[str] | None, axis: int | None) -> Matrices:
    values = as_numbers(given, "the stack of kernels")
    if axis is None:
        axis = _kernel_axis(values)
    rows, columns = (ids_of(given, other) for other in range(3) if other != axis)
    if names is None:
        names = ids_of(given, axis)
    values = values if axis == 0 else values.transpose(2, 0, 1)
    named = names is not None
    return Matrices(checked_names(names, len(values)), values, rows, columns, named=named)


def _kernel_axis(stack: Array) -> int:
    a, b, c = stack.shape
    if not stack.size or b not in (a, c):
        raise InputError(
            f"an array of shape {stack.shape} is neither (m, N, N) nor (N, N, m); {FEATURES_REMEDY}"
        )
    if a == b == c:  # only symmetry tells the layouts apart
        corner = stack[:32, :32, :32].astype(float)
        with np.errstate(invalid="ignore"):
            last, first = (np.abs(corner - corner.swapaxes(1, axis)).sum() for axis in (0, 2))
        return 2 if last < first else 0
    return 0 if b == c else 2


def _are_all(places: Indices, count: int) -> bool:
    return len(places) == count and np.array_equal(places, np.arange(count))


def as_slice(places: Indices) -> slice | None:
    """The slice that takes these places, if they rise in even steps."""
    step = int(places[1] - places[0]) if len(places) > 1 else 1
    if len(places) and places[0] >= 0 and step > 0 and (np.diff(places) == step).all():
        return slice(places[0], places[-1] + 1, step)
    return None


def _gathered(values: Array | list[Array], rows: Indices, columns: Indices) -> Array | list[Array]:
    """K[rows][:, columns] of each matrix: a view of evenly spaced rows in a run of columns."""
    down, across = as_slice(rows), as_slice(columns)
    if down and across and across.step == 1:
        if isinstance(values, np.ndarray):
            return values[:, down, across]
        return [K[down, across] for K in values]
    needed = float(values[0].itemsize * len(values) * len(rows) * len(columns))
    require_memory(needed, "putting the samples in one order", "save the kernels in one order")
    if isinstance(values, np.ndarray):
        gathered: Array | list[Array] = np.empty(
            (len(values), len(rows), len(columns)), values.dtype
        )
    else:
        gathered = [np.empty((len(rows), len(columns)), K.dtype) for K in values]
    height, width = values[0].shape  # indexing these checks the positions, as `gather` does not
    sources = np.arange(height)[np.maximum(rows, 0)], np.arange(width)[np.maximum(columns, 0)]
    for K, out in zip(values, gathered, strict=True):
        if len(values) * out.size < _WORTH_COMPILING:
            K[sources[0]].take(sources[1], axis=1, out=out, mode="clip")
        else:
            from mkl.numerics.gather_loop import gather  # loads Numba

            gather(K, *sources, 0, len(rows), False, out)
    if min(rows.min(initial=0), columns.min(initial=0)) < 0:
        for out in gathered:
            out[rows < 0] = 0
            out[:, columns < 0] = 0
    return gathered
