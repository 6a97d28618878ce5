"""Kernels whose entries are computed from the samples whenever they are needed. They are exact."""

from functools import cached_property

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.kernels.functions.bank import Bank
from mkl.kernels.functions.rows import Rows, even_slices
from mkl.kernels.stacks.base import Combination, Stack, Summary
from mkl.kernels.stacks.validity import probe


class ComputedStack(Stack):
    def __init__(self, bank: Bank, rows: Rows) -> None:
        self.bank, self.rows = bank, rows
        self.names, self.size = tuple(bank.names_), len(rows)

    @cached_property
    def summary(self) -> Summary:
        bank, rows, n = self.bank, self.rows, self.size
        marks = bank.products(probe(n), rows, rows[:: max(1, n // 8)])
        mean = bank.products(np.ones(n), rows, rows).sum(axis=1) / n**2
        return Summary(bank.diagonals(rows).mean(axis=1), mean, marks)

    def add_products(self, kernels: Indices, rows: Indices, D: Floats, out: Floats) -> None:
        for t, d in enumerate(D):
            out[kernels, t] += self.bank.products(d, self.rows[rows], self.rows, kernels)

    def combine(self, mu: Floats, reuse: Combination | None = None) -> Combination:
        return _Computed(self, mu)

    def gram(self, center: bool) -> Floats:
        m, n = len(self), self.size
        shift = np.zeros((m, n))
        if center:
            shift = self.products(np.ones((1, n)))[:, 0] / n - self.summary.mean[:, None] / 2
        S = np.zeros((m, m))
        for band in even_slices(n, max(1, 2**23 // (m * n))):
            K = self.bank.block(self.rows[band], self.rows) - shift[:, None] - shift[:, band, None]
            K = K.reshape(m, -1) / self.units[:, None]
            S += K @ K.T
        return S


class _Computed(Combination):
    def __init__(self, stack: ComputedStack, mu: Floats) -> None:
        self._stack, self._mu = stack, mu

    def block(self, rows: Indices) -> Floats:
        part = self._stack.rows[rows]
        return self._stack.bank.combine(self._mu, part, part)

    def dot(self, rows: Indices, d: Floats) -> Floats:
        stack, used = self._stack, np.flatnonzero(self._mu)
        return self._mu[used] @ stack.bank.products(d, stack.rows[rows], stack.rows, used)
