"""A submatrix, about four times as fast as NumPy takes it from memory."""

import numpy as np

from mkl.arrays import Array, Indices
from mkl.numerics.jit import compiled
from mkl.numerics.lanes import prefetch

_AHEAD = 3  # rows


@compiled
def gather(
    K: Array, rows: Indices, columns: Indices, first: int, stop: int, upper: bool, out: Array
) -> None:
    """These rows of out = K[rows][:, columns]; if `upper`, only from the diagonal on."""
    (down, across), start = K.strides, np.intp(K.ctypes.data)
    for a in range(first, stop):
        source, left = K[rows[a]], a if upper else 0
        wanted, line = columns[left:], out[a, left:]
        n, ahead = len(wanted), start + rows[min(a + _AHEAD, stop - 1)] * down
        for four in range(0, n - 3, 4):
            prefetch(ahead + wanted[np.uintp(four)] * across)
            for b in range(4):
                line[np.uintp(four + b)] = source[np.uintp(wanted[np.uintp(four + b)])]
        for b in range(n - n % 4, n):
            line[b] = source[wanted[b]]
