"""A symmetric matrix in a quarter of its memory, for many products that need only seven digits.

It is kept as U with K = U + Uᵀ, in single precision. Rows go in fours, each from the column at
which its four begins.
"""

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.numerics.jit import compiled
from mkl.threads import in_parallel_over_triangle


class Packed:
    """From the upper triangle of a matrix."""

    def __init__(self, upper: Floats) -> None:
        n, self._unit = len(upper), float(np.abs(upper.diagonal()).max()) or 1.0
        self._starts = np.append(0, np.cumsum(4 * np.arange(n, 0, -4)))
        self._entries = np.empty(self._starts[-1], np.float32)
        in_parallel_over_triangle(
            lambda part: _pack(
                upper, 1 / self._unit, self._starts, part.start, part.stop, self._entries
            ),
            len(self._starts) - 1,
            upper.size / 2,
        )

    def times(self, v: Floats) -> Floats:
        """K v, summed in double precision."""
        padded = np.concatenate([v, np.zeros(3)])

        def work(part: slice) -> Floats:
            out = np.zeros(len(padded))
            _add_product(self._entries, self._starts, part.start, part.stop, padded, out)
            return out

        parts = in_parallel_over_triangle(work, len(self._starts) - 1, len(self._entries) / 2)
        return self._unit * sum(parts[1:], parts[0])[: len(v)]


@compiled
def _pack(K: Floats, factor: float, starts: Indices, first: int, stop: int, out: Array) -> None:
    n = len(K)
    for four in range(first, stop):
        top = 4 * four
        for a in range(4):
            line, row = out[starts[four] + a * (n - top) :], K[min(top + a, n - 1), top:]
            for k in range(len(row)):
                line[k] = row[k] * factor
            for k in range(min(a + 1, len(row))):
                line[k] = line[k] / 2 if k == a else 0.0


@compiled
def _add_product(U: Array, starts: Indices, first: int, stop: int, v: Floats, out: Floats) -> None:
    for four in range(first, stop):
        at, width = starts[four], (starts[four + 1] - starts[four]) // 4
        r0, r1, r2, r3 = U[at:], U[at + width :], U[at + 2 * width :], U[at + 3 * width :]
        x, y = v[4 * four :], out[4 * four :]
        x0, x1, x2, x3 = x[0], x[1], x[2], x[3]
        p0 = p1 = p2 = p3 = 0.0
        for k in range(width):
            a, b, c, d, theirs = r0[k], r1[k], r2[k], r3[k], x[k]
            p0, p1, p2, p3 = p0 + a * theirs, p1 + b * theirs, p2 + c * theirs, p3 + d * theirs
            y[k] += a * x0 + b * x1 + c * x2 + d * x3
        y[0], y[1], y[2], y[3] = y[0] + p0, y[1] + p1, y[2] + p2, y[3] + p3
