"""A C-ordered (N, N, m) array, in which the m entries of a pair of samples lie side by side.

Reading one kernel at a time would use an eighth of each cache line, so these loops read all.
"""

from collections.abc import Sequence

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.kernels.stacks import row_loops
from mkl.kernels.stacks.base import Stack
from mkl.kernels.stacks.stored import StoredStack
from mkl.numerics.jit import compiled
from mkl.threads import in_parallel

_FEWEST_KERNELS = 8  # with fewer, a cache line holds several entries of each
_RUN = 16384  # numbers of a row that are summed at a time, so that the sums stay in cache


def stored_stack(matrices: Array, names: Sequence[str], ids: Sequence[str] | None) -> StoredStack:
    """The stack that reads this (m, N, N) array fastest."""
    if len(matrices) >= _FEWEST_KERNELS and matrices.flags.aligned:
        for view in matrices.transpose(1, 2, 0), matrices.T:  # the kernels are symmetric
            if view.flags.c_contiguous:
                return InterleavedStack(view, names, ids)
    return StoredStack(matrices, names, ids)


class InterleavedStack(StoredStack):
    def __init__(self, X: Array, names: Sequence[str], ids: Sequence[str] | None) -> None:
        super().__init__(X.transpose(2, 0, 1), names, ids)
        self._X = X.view()
        self._X.flags.writeable = False  # one compiled loop then serves both kinds of array

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._X, self.names, self.ids), self._notes()

    def anticipate(self, scales: object, first_class: object) -> None:
        """This scan makes no average."""

    def _scan(self, v: Floats) -> Sequence[Floats]:
        X, m, n = self._X, len(self), self.size
        sums, along = np.zeros((2, n, m))

        def some_rows(part: slice) -> Floats:
            across = np.zeros((n, m))
            _scan(X[part], v, v[part], sums[part], along[part], across)
            return across

        across = np.sum(in_parallel(some_rows, n, X.size), axis=0)
        return [
            np.array(each.T, float, order="C") for each in (X.diagonal().T, sums, along, across)
        ]

    def add_products(self, kernels: Indices, rows: Indices, D: Floats, out: Floats) -> None:
        X, m = self._X, len(self)
        total = np.zeros((len(D), self.size, m))
        step, only = max(1, _RUN // m), np.zeros(1, np.intp)

        def some_columns(part: slice) -> None:
            for first in range(part.start, part.stop, step):
                run = X[:, first : min(first + step, part.stop)].reshape(self.size, -1)
                sums = np.zeros((1, len(D), run.shape[1]))
                row_loops.add_products(row_loops.table_of([run]), only, rows, D, sums)
                total[:, first : first + run.shape[1] // m] = sums.reshape(len(D), -1, m)

        in_parallel(some_columns, self.size, len(rows) * self.size * m)
        out[kernels] += total.transpose(2, 0, 1)[kernels]

    _few_forms = Stack._few_forms  # through `add_products`, which reads all kernels together

    def combine_rows(self, mu: Floats, rows: Indices, out: Floats, upper: bool = False) -> None:
        X = self._X
        if np.count_nonzero(mu) < len(mu) / 8:
            super().combine_rows(mu, rows, out, upper)
        else:
            in_parallel(
                lambda part: _combine(X, mu, rows[part], out), len(rows), len(rows) * X[0].size
            )


@compiled
def _scan(X: Array, v: Floats, own: Floats, sums: Floats, along: Floats, across: Floats) -> None:
    for j in range(X.shape[0]):
        total, product, mine = sums[j], along[j], own[j]
        for k in range(X.shape[1]):
            entries, other, theirs = X[j, k], across[k], v[k]
            for i in range(len(entries)):
                total[i] += entries[i]
                product[i] += entries[i] * theirs
                other[i] += entries[i] * mine


@compiled
def _combine(X: Array, mu: Floats, rows: Indices, out: Floats) -> None:
    for j in rows:
        for k in range(X.shape[1]):
            total = 0.0
            for i in range(len(mu)):
                total += mu[i] * X[j, k, i]
            out[j, k] = total
