"""Extreme eigenpairs of a symmetric operator, from a few products with it."""

from collections.abc import Callable

import numpy as np

from mkl.arrays import Floats


def lanczos(apply: Callable[[Floats], Floats], start: Floats, steps: int) -> tuple[Floats, Floats]:
    """Ritz values, ascending, and their vectors as rows. They lie within the true spectrum."""
    steps = min(steps, len(start))
    basis, projected = np.empty((steps, len(start))), np.zeros((steps, steps))
    v = start / (start @ start) ** 0.5
    for size in range(1, steps + 1):
        basis[size - 1] = v
        known, v = basis[:size], apply(v)
        projected[size - 1, :size] = overlap = known @ v
        v -= overlap @ known
        v -= (known @ v) @ known  # once more, for what rounding left
        squared = v @ v
        if squared <= 1e-24 * (overlap @ overlap):
            break
        v /= squared**0.5
    values, vectors = np.linalg.eigh(projected[:size, :size])
    return values, vectors.T @ basis[:size]
