"""Kernels K_i = Z_i Z_iᵀ, held as their factors. Every operation takes time linear in N."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.kernels.stacks.base import Combination, Stack, Summary
from mkl.kernels.stacks.columns import Columns
from mkl.kernels.stacks.validity import probe


class FactoredStack(Stack):
    def __init__(self, Z: Array, sizes: Any, names: Sequence[str]) -> None:
        self.Z, self.sizes, self.names, self.size = Z, np.asarray(sizes), tuple(names), len(Z)
        self._ends = np.cumsum(sizes)

    def columns(self, kernels: Indices) -> Columns:
        return Columns(self.Z, self._ends, kernels)

    def _by_kernel(self, values: Floats, axis: int = -1) -> Floats:
        return np.add.reduceat(values, self._ends - self.sizes, axis=axis)

    @cached_property
    def summary(self) -> Summary:
        n, whole = self.size, self.columns(np.arange(len(self)))
        centre, along = whole.loadings(np.arange(n), np.array([np.full(n, 1 / n), probe(n)]))
        squares = np.einsum("ij,ij->j", self.Z, self.Z, dtype=float) / n
        marks = self._by_kernel(self.Z[:: max(1, n // 8)] * along).T
        return Summary(self._by_kernel(squares), self._by_kernel(centre**2), marks)

    def add_products(self, kernels: Indices, rows: Indices, D: Floats, out: Floats) -> None:
        columns = self.columns(kernels)
        columns.add_separate_scores(columns.loadings(rows, D), out)

    def combine(self, mu: Floats, reuse: Combination | None = None) -> Combination:
        return _Thin(self, mu)

    def gram(self, center: bool) -> Floats:
        n, whole = self.size, self.columns(np.arange(len(self)))
        centre = self.Z.mean(axis=0, dtype=float) if center else None
        scale = np.repeat(self.units**-0.5, self.sizes)
        G = whole.scatter(np.arange(n), np.ones(n), centre) * scale * scale[:, None]
        return self._by_kernel(self._by_kernel(G**2), axis=0)


class _Thin(Combination):
    def __init__(self, stack: FactoredStack, mu: Floats) -> None:
        self._columns = stack.columns(np.flatnonzero(mu))
        self._scales = np.repeat(mu, stack.sizes)[self._columns.mask]

    def block(self, rows: Indices) -> Floats:
        part = self._columns.take(rows)
        return (part * self._scales) @ part.T

    def dot(self, rows: Indices, d: Floats) -> Floats:
        w = self._columns.loadings(rows, d[None]) * self._scales
        return self._columns.scores(w, np.arange(len(self._columns.Z)))[0]
