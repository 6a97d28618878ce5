"""Picks the kind of stack that suits a bank of kernels and the number of samples."""

from typing import Any

from mkl.kernels.functions.bank import Bank
from mkl.kernels.maps.factors import Factors, as_factors
from mkl.kernels.stacks.base import Stack
from mkl.kernels.stacks.computed import CACHE, ComputedStack
from mkl.kernels.stacks.factored import FactoredStack
from mkl.kernels.stacks.stored import StoredStack
from mkl.memory import available_bytes

_ALWAYS_STORED, _MOST_STORED = 1e8, 2e9  # bytes


def stack_for(bank: Bank | Factors, X: Any = None, *, n_features: int | None = None) -> Stack:
    """The kernels of a fitted bank among the samples X, or its training rows, for `mkl.learn`.

    They are stored if they fit comfortably, and otherwise computed as they are needed. Both are
    exact. With `n_features`, or with `Factors` for the bank, they are approximated by factors.
    """
    source = as_factors(bank, n_features)
    if isinstance(source, Factors):
        rows, names = source.bank.encode(X), source.bank.names_
        return FactoredStack(source.transform(rows), source.sizes, names, source.errors(rows))
    rows = source.encode(X)
    needed = 8.0 * len(source.names_) * len(rows) ** 2
    if needed <= _ALWAYS_STORED or needed <= min(_MOST_STORED, available_bytes() / 4):
        return StoredStack(source.stack(rows), source.names_)
    return ComputedStack(source, rows, cache=min(CACHE, available_bytes() / 4))
