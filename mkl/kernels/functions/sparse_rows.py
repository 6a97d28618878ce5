"""The encoded rows of a wide sparse table, which stay sparse though they are centred."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csc_array, csr_array

from mkl.arrays import Array, Floats, Indices
from mkl.data.sparse import column_moments, entry_columns, sorted_entries, with_values
from mkl.kernels.functions import sparse_loops as loops
from mkl.kernels.functions import vector_loops as kinds
from mkl.memory import require_memory

_ROUNDING = 1e-13  # of a distance, relative to the sums that it is the difference of


class SparsePanel(NamedTuple):
    """Rows as the second argument of a measure."""

    columns: loops.Compressed
    own: Floats  # each row's part of its values with all others


@dataclass(frozen=True, eq=False)
class SparseRows:
    """An (n, d) matrix: `dense` in the columns `full`, and `offset + rest` in the others.

    The full columns are those that were mostly filled in training. They are faster as an array, and
    their offset could dwarf their spread. The few methods of an array that are here act as those.
    """

    dense: Floats
    full: Indices
    rest: csr_array
    offset: Floats

    __array_ufunc__ = None  # so that array @ rows comes to __rmatmul__

    @classmethod
    def of(cls, X: csc_array, offset: Floats, full: Indices) -> "SparseRows":
        """Those of X + offset."""
        dense, is_rest = X[:, full].toarray(order="C") + offset[full], np.ones(X.shape[1])
        is_rest[full] = 0
        rest = X.tocsr()
        rest.data *= is_rest[rest.indices]
        rest.eliminate_zeros()
        return cls(dense, full, rest, offset * is_rest)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rest.shape

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: slice | Array) -> "SparseRows":
        if isinstance(rows, slice) and range(len(self))[rows] == range(len(self)):
            return self
        return replace(self, dense=self.dense[rows], rest=self.rest[rows])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        needed = 16.0 * len(self) * self.shape[1]
        require_memory(needed, "a dense copy of X", "choose fewer columns, or exact kernels")
        return self.block(slice(0, self.shape[1])).astype(dtype or float, copy=False)

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Array:
        return np.asarray(self, dtype)

    def block(self, columns: slice) -> Floats:
        """A run of columns, as an array."""
        block = self.rest[:, columns].toarray()
        block += self.offset[columns]
        inside = (columns.start <= self.full) & (self.full < columns.stop)
        block[:, self.full[inside] - columns.start] = self.dense[:, inside]
        return block

    def __rmatmul__(self, W: Floats) -> Floats:
        return self._beside(W @ self.dense, W @ self.rest + W.sum(axis=-1)[..., None] * self.offset)

    def var(self, axis: int) -> Floats:
        return self._beside(self.dense.var(axis=0), column_moments(self.rest.tocsc())[1])

    def min(self, axis: int) -> Floats:
        return self._beside(self.dense.min(axis=0), self.rest.min(axis=0).toarray() + self.offset)

    def max(self, axis: int) -> Floats:
        return self._beside(self.dense.max(axis=0), self.rest.max(axis=0).toarray() + self.offset)

    @cached_property
    def _by_column(self) -> loops.Compressed:
        return _compressed(self.rest.tocsc())

    def _beside(self, of_dense: Floats, of_rest: Floats) -> Floats:
        of_rest[..., self.full] = of_dense
        return of_rest

    def moved(self, factors: Floats) -> "SparseRows":
        """Without the offset, and with a factor on each column."""
        rest = with_values(self.rest, self.rest.data * factors[self.rest.indices])
        return SparseRows(self.dense * factors[self.full], self.full, rest, 0 * self.offset)

    def products(self) -> Floats:
        """(n, n): those of all pairs of rows."""
        return self.dense @ self.dense.T + self.sums(None, self.panel(None))

    def forms(self, M: Array) -> Floats:
        """aᵀMa for each column a of rows that were `moved`."""
        rest = loops.quadratic_forms(np.asarray(M, float), self._by_column)
        return self._beside((self.dense * (M @ self.dense)).sum(axis=0), rest)

    def squares(self, weights: Array) -> Floats:
        """Σ_i weights[i] a_i² for each column a of rows that were `moved`."""
        return self._beside(weights @ self.dense**2, weights @ self.rest.power(2))

    # What follows leaves out the full columns. `kind` is one of vector_loops, or None for x·z.

    def panel(self, kind: int | None) -> SparsePanel:
        return SparsePanel(self._by_column, self._own(kind))

    def sums(self, kind: int | None, panel: SparsePanel) -> Floats:
        """(n, n'): Σ_c f(x_c, z_c). Each row has its own part, and the rest needs both entries."""
        overlap = _OVERLAPS[kind]
        out = loops.overlaps(overlap, _compressed(self.rest), panel.columns, len(panel.own))
        if kind in (kinds.HARMONIC, kinds.MINIMUM):
            return out
        both = self._own(kind)[:, None] + panel.own
        if kind is None:
            return out + both
        out = both - 2 * out
        out[out < _ROUNDING * both] = 0
        return out

    def diagonal(self, kind: int | None) -> Floats:
        if kind is None:
            return self._own(kinds.SQUARED) + 2 * self._own(None)
        return self._own(kind) * (kind in (kinds.HARMONIC, kinds.MINIMUM))

    def mean_absolute_distance(self) -> float:
        """Over all pairs of rows."""
        X, n = self.rest.tocsc(), len(self)
        values, columns = sorted_entries(X).imag, entry_columns(X)
        zeros = n - np.diff(X.indptr)
        ranks = np.arange(X.nnz) - X.indptr[columns] + (values > 0) * zeros[columns]
        return float(2 * (2.0 * ranks - n + 1) @ values / n**2)

    def _own(self, kind: int | None) -> Floats:
        if kind is None:
            return self.rest @ self.offset + self.offset @ self.offset / 2
        sizes = self.rest.data**2 if kind == kinds.SQUARED else np.abs(self.rest.data)
        return with_values(self.rest, sizes).sum(axis=1)


_OVERLAPS = {
    None: loops.PRODUCT,
    kinds.SQUARED: loops.PRODUCT,
    kinds.ABSOLUTE: loops.COMMON,
    kinds.MINIMUM: loops.COMMON,
    kinds.CHI2: loops.HARMONIC,
    kinds.HARMONIC: loops.HARMONIC,
}


def _compressed(X: csr_array | csc_array) -> loops.Compressed:
    """In one set of types, so that a loop is compiled once. Unsigned indices need no check."""
    return X.indptr.astype(np.uint64), X.indices.astype(np.uint32), X.data
