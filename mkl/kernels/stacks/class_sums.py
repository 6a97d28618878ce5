"""Each kernel's sum over the rows of each of two classes, which spares products most of those rows.

At a small C, most of a class has the same β, at its bound. A product with β is then a multiple of
the class's sum, corrected by the few rows that differ.
"""

from dataclasses import dataclass

import numpy as np

from mkl.arrays import Array, Floats


@dataclass(frozen=True)
class ClassSums:
    """`first` marks one class, and the other is all the rest. The sums are each (m, N)."""

    first: Array
    of_first: Floats
    of_all: Floats

    def split(self, beta: Floats) -> tuple[Floats, Floats] | None:
        """The products K_i (β − rest), and a rest with fewer non-zero entries; if there is one."""
        one, other = _commonest(beta[self.first]), _commonest(beta[~self.first])
        if not (one or other):
            return None
        known = (one - other) * self.of_first
        if other:
            known += other * self.of_all
        return known, beta - np.where(self.first, one, other)


def _commonest(values: Floats) -> float:
    """The largest in size, if it is commoner than zero."""
    extreme = max(values.max(initial=0.0), values.min(initial=0.0), key=abs)
    return extreme if np.count_nonzero(values == extreme) > np.count_nonzero(values == 0) else 0.0
