"""Matrices as they were given, unchecked, so that faulty ones can be described or repaired."""

from collections.abc import Sequence
from typing import Any

from mkl.arrays import Array
from mkl.errors import InputError
from mkl.kernels.stacks.convert import as_numbers, split


def named_matrices(kernels: Any, names: Sequence[str] | None) -> tuple[list[str], list[Array]]:
    """The matrices of an (m, rows, columns) array, a list or a dict, and a name for each."""
    keys, items = split(kernels)
    names = list(names or keys or (f"K{i}" for i in range(len(items))))
    if len(names) != len(items):
        raise InputError(
            f"there are {len(items)} matrices for {len(names)} kernels; give one for each, "
            "along the first axis"
        )
    return names, [as_numbers(K, f'kernel "{n}"') for n, K in zip(names, items, strict=True)]
