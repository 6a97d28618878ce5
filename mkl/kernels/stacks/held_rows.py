"""Sums and blocks of the rows of K(μ) that a combination holds, split over the cores."""

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.kernels.stacks import row_loops
from mkl.numerics.gather_loop import gather
from mkl.numerics.jit import compiled
from mkl.threads import in_parallel, in_parallel_over_triangle

_FIRST = np.zeros(1, np.intp)
_TILE = 16


def weighted_sum(matrix: Floats, rows: Indices, d: Floats) -> Floats:
    """d @ matrix[rows]."""
    table = _table(matrix)

    def work(part: slice) -> Floats:
        out = np.zeros((1, 1, matrix.shape[1]))
        row_loops.add_products(table, _FIRST, rows[part], d[None, part], out)
        return out[0, 0]

    first, *others = in_parallel(work, len(rows), len(rows) * matrix.shape[1])
    return sum(others, first)


def symmetric_product(upper: Floats, v: Floats) -> Floats:
    """K v, for the symmetric K that has this upper triangle."""
    table, rows = _table(upper), np.arange(len(v))

    def work(part: slice) -> Floats:
        out = np.zeros((1, 1, len(v)))
        row_loops.add_symmetric_products(table, _FIRST, rows[part], v[None], out)
        return out[0, 0]

    first, *others = in_parallel_over_triangle(work, len(v), upper.size / 2)
    return sum(others, first)


def gathered(matrix: Floats, rows: Indices, columns: Indices) -> Floats:
    """matrix[rows][:, columns]."""
    out = np.empty((len(rows), len(columns)))
    in_parallel(
        lambda part: gather(matrix, rows, columns, part.start, part.stop, False, out),
        len(rows),
        out.size + len(rows) * matrix.shape[1],
    )
    return out


def gathered_triangle(upper: Floats, rows: Indices) -> Floats:
    """A matrix with the upper triangle of upper[rows][:, rows], for ascending rows."""
    out = np.empty((len(rows),) * 2)
    in_parallel_over_triangle(
        lambda part: gather(upper, rows, rows, part.start, part.stop, True, out),
        len(rows),
        (out.size + len(rows) * len(upper)) / 2,
    )
    return out


def mirror(K: Floats) -> None:
    """Copy the upper triangle of K to the lower."""
    in_parallel_over_triangle(lambda part: _mirror(K, part.start, part.stop), len(K), K.size)


def _table(matrix: Floats) -> Indices:
    return np.array([[matrix.ctypes.data, *matrix.strides, 0]])


@compiled
def _mirror(K: Floats, first: int, stop: int) -> None:
    for top in range(first, stop, _TILE):
        for k in range(top + 1, len(K)):
            for j in range(top, min(top + _TILE, stop, k)):
                K[np.uintp(k), np.uintp(j)] = K[np.uintp(j), np.uintp(k)]
