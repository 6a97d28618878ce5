"""K(μ) of stored kernels. Each row is combined once, when it is first needed."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.kernels import definite
from mkl.kernels.stacks.base import Combination
from mkl.kernels.stacks.held_rows import (
    gathered,
    gathered_triangle,
    mirror,
    symmetric_product,
    weighted_sum,
)
from mkl.numerics.packed import Packed
from mkl.threads import in_parallel

LONG_ROW = 256  # half of a shorter one is hardly quicker to read than the whole
_FEW_KERNELS = 3  # whose lower triangles are quicker to read than their sum is to mirror
_MOST_ROWS = 0.6  # of those that are missing; for more, the triangle is less to read


class Source(Protocol):
    """What is asked of a `StoredStack`."""

    matrices: Array | Sequence[Array]
    names: tuple[str, ...]
    size: int

    def combine_rows(self, mu: Floats, rows: Indices, out: Floats, upper: bool = False) -> None: ...

    def rounding_noise(self, mu: Floats) -> float: ...


class CachedRows(Combination):
    """The rows that are `_known` lie in `_room`."""

    multiplies_quickly = True
    _most_rows = _MOST_ROWS

    def __init__(self, stack: Source, mu: Floats, room: Floats | None = None) -> None:
        self._stack, self.mu, self._room = stack, mu, room
        self._known, self._missing = np.zeros(stack.size, bool), stack.size

    @classmethod
    def after(cls, earlier: Combination | None, stack: Source, mu: Floats) -> "CachedRows":
        """Takes the memory of an earlier one, whose rows are combined again if asked for."""
        if not isinstance(earlier, CachedRows):
            return cls(stack, mu)
        room, earlier._room = earlier._room, None
        earlier._known[:], earlier._missing = False, len(earlier._known)
        return cls(stack, mu, room)

    @classmethod
    def of_whole(cls, stack: Source, mu: Floats, K: Floats) -> "CachedRows":
        """From K(μ) itself."""
        whole = cls(stack, mu, K)
        whole._known[:], whole._missing = True, 0
        return whole

    def expect_all(self) -> None:
        """Where many rows are needed anyway, the triangle adds less than it would later."""
        self._most_rows = _MOST_ROWS / 2

    def whole(self) -> Floats:
        """All of it. Changing that changes this combination."""
        if self._missing:
            if self._stack.size < LONG_ROW or np.count_nonzero(self.mu) <= _FEW_KERNELS:
                self._stack.combine_rows(self.mu, np.arange(self._stack.size), self._allotted())
            else:
                mirror(self._triangle())
            self._known[:], self._missing = True, 0
        return self._allotted()

    def block(self, rows: Indices) -> Floats:
        return gathered(self._with(rows), rows, rows)

    def shared_block(self, rows: Indices) -> Floats:
        return self.whole() if len(rows) == self._stack.size else self.block(rows)

    def dot(self, rows: Indices, d: Floats) -> Floats:
        return weighted_sum(self._with(rows), rows, d)

    def times(self, rows: Indices, B: Floats) -> Floats:
        K, padded = self.whole(), np.zeros((len(B), self._stack.size))
        padded[:, rows] = B
        parts = in_parallel(lambda part: K[part] @ padded.T, len(K), K.size)
        return np.vstack(parts)[rows].T

    def require_definite(self) -> None:
        if not self.mu.any():
            return
        stack, upper = self._stack, self._triangle()
        K = definite.Symmetric(
            len(upper),
            partial(gathered_triangle, upper),
            partial(symmetric_product, upper),
            partial(Packed, upper),
        )
        if K.is_definite(definite.TRACE_TOLERANCE * abs(upper.trace())):
            return
        if K.is_definite(stack.rounding_noise(self.mu)):
            return
        # Name the kernel that adds the most negative eigenvalue. Noise is left out of that.
        worst = (np.inf, "learned", 0.0, 0.0)
        for i in np.flatnonzero(self.mu).tolist():
            given = stack.matrices[i]
            smallest, largest = definite.Symmetric.of(np.array(given, float)).extreme_eigenvalues()
            excess = smallest + definite.rounding_noise(given)
            worst = min(worst, (abs(self.mu[i]) * excess, stack.names[i], smallest, largest))
        raise definite.indefinite(*worst[1:])

    def _allotted(self) -> Floats:
        if self._room is None:
            self._room = np.empty((self._stack.size,) * 2)
        return self._room

    def _triangle(self) -> Floats:
        room = self._allotted()
        if self._missing:
            self._stack.combine_rows(self.mu, (~self._known).nonzero()[0], room, upper=True)
        return room

    def _with(self, rows: Indices) -> Floats:
        room = self._allotted()
        if self._missing and len(missing := rows[~self._known[rows]]):
            if len(missing) > self._most_rows * self._missing:
                return self.whole()
            self._stack.combine_rows(self.mu, missing, room)
            self._known[missing] = True
            self._missing -= len(missing)
        return room
