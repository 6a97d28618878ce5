"""Kernels that the caller holds as matrices. They are never copied or changed."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.data.ids import ids_at
from mkl.data.matrices import Matrices
from mkl.kernels import definite
from mkl.kernels.stacks import row_loops
from mkl.kernels.stacks.base import Combination, Stack, Summary, centring_shifts
from mkl.kernels.stacks.cached_rows import LONG_ROW, CachedRows
from mkl.kernels.stacks.class_sums import ClassSums
from mkl.kernels.stacks.validity import probe, require_valid
from mkl.threads import in_parallel, in_parallel_over_triangle

_PACKED_NUMBERS = 100_000  # for each thread, so that the Gram product reads from cache
_WORTH_ANTICIPATING = 2_000_000  # numbers; a smaller stack is read again from cache
_SAMPLED_ROWS = 6
_CACHED = 700  # samples, up to which a kernel stays in cache while BLAS packs it


class StoredStack(Stack):
    """`matrices` is an (m, N, N) array or a list, with any strides, of `row_loops.DTYPES`."""

    _average: tuple[Floats, Floats] | None = None  # μ and K(μ), from the scan to the next `combine`
    _first_class: Array | None = None
    _class_sums: ClassSums | None = None

    def __init__(
        self,
        matrices: Array | Sequence[Array],
        names: Sequence[str],
        ids: Sequence[str] | None = None,
    ) -> None:
        self.matrices, self.names, self.ids = matrices, tuple(names), ids
        self.size = len(matrices[0])
        self._table = row_loops.table_of(matrices)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy must not keep the addresses of the original's matrices."""
        return type(self), (self.matrices, self.names, self.ids), self._notes()

    def _notes(self) -> dict[str, object]:
        return {"remarks": self.remarks, "fitted_to": self.fitted_to}

    def take(self, rows: Indices) -> "StoredStack":
        values = self.matrices if isinstance(self.matrices, np.ndarray) else list(self.matrices)
        part = Matrices(self.names, values).take(rows)
        return StoredStack(part.arrays, self.names, ids_at(self.ids, rows))

    def anticipate(self, scales: Callable[[Summary], Floats], first_class: Array | None) -> None:
        """The scan that checks the kernels can also average them and sum each class, at no cost."""
        if (
            vars(self).keys() & {"_scanned", "summary"}
            or len(self) * self.size**2 < _WORTH_ANTICIPATING
        ):
            return
        self._first_class = first_class
        with np.errstate(all="ignore"):  # nothing is checked yet
            mu = 1 / scales(self._rough_summary())
        if np.isfinite(mu).all() and mu.min() > 0:
            self._average = mu, np.empty((self.size,) * 2)

    @property
    def anticipated(self) -> Floats | None:
        return average[0] if (average := self._average) else None

    def _rough_summary(self) -> Summary:
        """From a few rows. A kernel's variance is half its mean squared distance."""
        rows = np.linspace(0, self.size - 1, _SAMPLED_ROWS).astype(np.intp)
        sums, diagonals = np.zeros((len(self), 1, self.size)), self.diagonals
        self.add_products(np.arange(len(self)), rows, np.ones((1, len(rows))), sums)
        diagonal = diagonals.mean(axis=1)
        variance = (diagonal + diagonals[:, rows].mean(axis=1)) / 2 - sums.mean(axis=(1, 2)) / len(
            rows
        )
        return Summary(diagonal, diagonal - variance, sums[:, 0, :0])

    @cached_property
    def _scanned(self) -> tuple[Floats, Floats, Floats]:
        """Diagonals, row sums and products with the probe, each (m, N), of valid kernels."""
        diagonals, sums, along, across = self._scan(probe(self.size))
        require_valid(self.matrices, self.names, self.ids, diagonals, sums, along, across)
        return diagonals, sums, along

    @cached_property
    def summary(self) -> Summary:
        single = self._table[:, 3] == row_loops.DTYPES.index(np.dtype(np.float32))
        precision = np.where(single, np.finfo(np.float32).eps, np.finfo(float).eps)
        return Summary.of_scan(*self._scanned, precision)

    @cached_property
    def diagonals(self) -> Floats:
        if isinstance(self.matrices, np.ndarray):
            return np.array(self.matrices.diagonal(axis1=1, axis2=2), float, order="C")
        return np.array([K.diagonal() for K in self.matrices], float)

    def _scan(self, v: Floats) -> Sequence[Floats]:
        """The diagonals, K_i 1, K_i v and K_iᵀv."""
        m, n = len(self), self.size
        out, (mu, combined) = np.empty((4, m, n)), self._average or (np.zeros(m), None)
        g = v if self._first_class is None else self._first_class.astype(float)

        def some_rows(part: slice) -> Floats:
            across, K = np.zeros((m + 3, n)), np.empty((1, n)) if combined is None else combined
            row_loops.scan(self._table, v, g, mu, part.start, part.stop, out, across, K)
            return across[:m]

        across, *others = in_parallel(some_rows, n, m * n * n)
        if self._first_class is not None:
            self._class_sums = ClassSums(self._first_class, out[3], out[1])
        with np.errstate(all="ignore"):
            return *out[:3], sum(others, across)

    def add_products(self, kernels: Indices, rows: Indices, D: Floats, out: Floats) -> None:
        loop: Callable[..., None] = row_loops.add_products
        table, n = self._table, self.size
        if self._class_sums and len(D) == 1 and len(rows) > n / 4:
            beta = np.zeros(n)
            beta[rows] = D[0]
            if parts := self._class_sums.split(beta):
                rows = parts[1].nonzero()[0]
                out[kernels, 0], D = out[kernels, 0] + parts[0][kernels], parts[1][None, rows]
        if n >= LONG_ROW and len(rows) > 0.6 * n and len(D) == 1:  # a triangle is less to read
            loop, B = row_loops.add_symmetric_products, np.zeros((1, n))
            B[:, rows] = D
            rows, D = np.arange(n), B
        elif self._suits_blas(D):
            loop = self._add_by_blas
        in_parallel(
            lambda part: loop(table, kernels[part], rows, D, out),
            len(kernels),
            len(kernels) * len(rows) * n,
        )

    def _suits_blas(self, D: Floats) -> bool:
        """Whether there are so many products that arithmetic is the limit, and not memory."""
        is_dense = len(D) > 5 and np.count_nonzero(D) > 0.15 * len(D) * self.size
        return bool(is_dense and self.size <= _CACHED and (self._table[:, 2:] == (8, 0)).all())

    def _add_by_blas(
        self, _: Indices, kernels: Indices, rows: Indices, D: Floats, out: Floats
    ) -> None:
        B = np.zeros(out.shape[1:])
        B[:, rows] = D
        for i in kernels.tolist():
            out[i] += B @ self.matrices[i]

    def _few_forms(self, B: Floats) -> Floats:
        if self._class_sums and len(B) == 1 and (parts := self._class_sums.split(B[0])):
            known, rest = parts
            return known @ (B[0] + rest) + self._forms_by_rows(rest[None])
        return self._forms_by_rows(B)

    def _forms_by_rows(self, B: Floats) -> Floats:
        B, rows, kernels = (
            np.array(B, order="C"),
            np.flatnonzero(B.any(axis=0)),
            np.arange(len(self)),
        )
        products = np.zeros((len(self), *B.shape))
        in_parallel(
            lambda part: row_loops.add_symmetric_products(
                self._table, kernels[part], rows, B, products
            ),
            len(self),
            len(self) * len(rows) * self.size / 2,
        )
        return products.reshape(len(self), -1) @ B.ravel()

    def combine_rows(self, mu: Floats, rows: Indices, out: Floats, upper: bool = False) -> None:
        """out[rows] = K(μ)[rows]. If `upper`, what is left of the diagonal may be skipped."""
        used = mu.nonzero()[0] if mu.any() else np.arange(1)
        table, weights = self._table[used], mu[used]
        (in_parallel_over_triangle if upper else in_parallel)(
            lambda part: row_loops.combine_rows(table, weights, rows[part], upper, out),
            len(rows),
            len(used) * len(rows) * self.size / (1 + upper),
        )

    def combine(self, mu: Floats, reuse: Combination | None = None) -> CachedRows:
        average = vars(self).pop("_average", None)  # in one step, so that only one thread gets it
        if average is None:
            return CachedRows.after(reuse, self, mu)
        ratios, K = mu / average[0], average[1]
        if not np.ptp(ratios) < 1e-14 * ratios[0]:
            return CachedRows(self, mu, K)
        if abs(ratios[0] - 1) > 1e-14:
            in_parallel(lambda part: np.multiply(K[part], ratios[0], out=K[part]), len(K), K.size)
        return CachedRows.of_whole(self, mu, K)

    def matrix(self, mu: Floats) -> Floats:
        return self.combine(mu).whole()

    def triangle(self, mu: Floats) -> Floats:
        out = np.zeros((self.size,) * 2)
        self.combine_rows(mu, np.arange(self.size), out, upper=True)
        return out

    def rounding_noise(self, mu: Floats) -> float:
        used = np.flatnonzero(mu).tolist()
        return float(sum(abs(mu[i]) * definite.rounding_noise(self.matrices[i]) for i in used))

    def overlaps(self, M: Floats) -> Floats:
        n = len(M)

        def some(part: slice) -> Floats:
            if isinstance(self.matrices, np.ndarray):
                return np.einsum("ijk,jk->i", self.matrices[part, :n, :n], M)
            return np.array([np.einsum("jk,jk", K[:n, :n], M) for K in self.matrices[part]])

        return np.concatenate(in_parallel(some, len(self), len(self) * M.size))

    def overlaps_and_products(self, upper: Floats, B: Floats) -> tuple[Floats, Floats]:
        """Both come from one pass over a triangle."""
        overlaps, products = np.zeros(len(self)), np.zeros((len(self), *B.shape))
        kernels, upper, B = (
            np.arange(len(self)),
            np.ascontiguousarray(upper),
            np.array(B, order="C"),
        )
        in_parallel(
            lambda part: row_loops.add_overlaps_and_products(
                self._table, kernels[part], row_loops.table_of([upper]), B, overlaps, products
            ),
            len(self),
            len(self) * upper.size / 2,
        )
        return overlaps, products

    def gram(self, center: bool, kernels: Indices | slice = slice(None)) -> Floats:
        """Centres the entries before they are multiplied, and reads one triangle only."""
        table, scale = self._table[kernels], 1 / self.units[kernels]
        m, n = len(table), self.size
        diagonals, sums = (each[kernels] for each in self._scanned[:2])
        shift = centring_shifts(sums) * center
        # Row j and row n − 1 − j hold n − 1 entries of the triangle between them.
        pairs = max(1, max(_PACKED_NUMBERS // m, min(2 * m, 1024)) // n)

        def upper(part: slice) -> Floats:
            total, packed = np.zeros((m, m)), np.empty((m, pairs * n))
            for first in range(part.start, part.stop, pairs):
                top = np.arange(first, min(first + pairs, part.stop))
                rows = np.concatenate([top, (n - 1 - top)[n - 1 - top != top]])
                count = row_loops.pack_upper(table, rows, shift, scale, packed)
                total += packed[:, :count] @ packed[:, :count].T
            return total

        diagonal = (diagonals - 2 * shift) * scale[:, None]
        return 2 * sum(in_parallel(upper, (n + 1) // 2, m * n * n)) + diagonal @ diagonal.T
