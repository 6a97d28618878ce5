"""Linear kernels of overlapping sets of features, held as one table and who belongs to which set.

X is the (G, N) table with a row for each feature, and M the sparse (m, G) matrix of membership.
Then K_i = Xᵀ diag(M_i) X, and K(μ) = Xᵀ diag(μM) X costs no more than one kernel of all features.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import blas
from scipy.sparse import csc_array, csr_array

from mkl.arrays import Array, Floats, Indices
from mkl.bands import even_slices
from mkl.data.ids import ids_at
from mkl.kernels.stacks import set_loops
from mkl.kernels.stacks.base import Combination, Stack, Summary, marked, require_matrix_memory
from mkl.kernels.stacks.held_rows import gathered, weighted_sum
from mkl.kernels.stacks.stored import StoredStack
from mkl.kernels.stacks.validity import probe
from mkl.memory import require_memory
from mkl.threads import blas_threads, in_parallel

_BAND = 1 << 20  # numbers of X that are copied at a time
_SINGLE_FROM = 5000  # features
_FEW_FEATURES = 0.75  # of the table, which are worth a copy
_FEATURES_PER_SET, _MOST_STORED = 20, 1 << 23  # from and up to which matrices are held
_MOST_HELD = 4096  # samples, on which K(μ) is formed whole


class SetStack(Stack):
    """The kernels of m sets of the rows of a C-ordered X, which is not copied."""

    def __init__(self, X: Floats, members: csr_array, names: Sequence[str]) -> None:
        self.X, self.members, self.names, self.size = X, members, tuple(names), X.shape[1]

    @classmethod
    def of(cls, X: Floats, sets: Sequence[Indices], names: Sequence[str]) -> "SetStack":
        """From the positions in X of each set's features."""
        ends = np.cumsum([0, *map(len, sets)])
        members = csr_array((np.ones(ends[-1]), np.concatenate(sets), ends), (len(sets), len(X)))
        return cls(X, members, names)

    @property
    def matrix_count(self) -> int:
        return 0

    def take(self, rows: Indices) -> "SetStack":
        part = SetStack(self.X.take(rows, axis=1), self.members, self.names)
        part.ids = ids_at(self.ids, rows)
        return part

    def among(self, kernels: Indices) -> "SetStack":
        """Some of the sets. If they have few of the features, they get a table of their own."""
        X, M = self.X, self.members[kernels]
        features, places = np.unique(M.indices, return_inverse=True)
        if len(features) < _FEW_FEATURES * len(X):
            X, M = X[features], csr_array((M.data, places, M.indptr), (len(kernels), len(features)))
        part = SetStack(X, M, [self.names[i] for i in kernels])
        part.ids = self.ids
        return part

    def estimated(self) -> "SetStack":
        """Single precision pays among many features, and is enough if they are about centred."""
        is_centred = (self.summary.mean <= self.summary.variance).all()
        if len(self.X) < _SINGLE_FROM or self._are_few or not is_centred:
            return self
        stack = _InSinglePrecision(self.X, self.members, self.names)
        vars(stack).update(vars(self))
        return stack

    def factor(self, index: int) -> Floats:
        """The (N, size) features of one set."""
        return self.X[self._features(index)].T

    def _features(self, index: int) -> Indices:
        first, last = self.members.indptr[index : index + 2]
        return self.members.indices[first:last]

    def _weights(self, mu: Floats) -> Floats:
        """μM. Baselines ask for each set alone, which must not cost a pass over all."""
        if len(used := np.flatnonzero(mu)) != 1:
            return self._transposed @ mu
        return mu[used] * np.bincount(self._features(used[0]), minlength=len(self.X))

    @cached_property
    def _transposed(self) -> csc_array:
        return self.members.T

    @cached_property
    def summary(self) -> Summary:
        X, M, n = self.X, self.members, self.size
        sums, along = (X @ np.array([np.ones(n), probe(n)]).T).T
        marks = M @ (X[:, marked(n)] * along[:, None])
        rounding = n * float(np.finfo(float).eps)  # of a sum over the samples
        return Summary(M @ np.einsum("gj,gj->g", X, X) / n, M @ (sums / n) ** 2, marks, rounding)

    @cached_property
    def diagonals(self) -> Floats:
        return self.members @ self.X**2

    def add_products(self, kernels: Indices, rows: Indices, D: Floats, out: Floats) -> None:
        B = np.zeros((len(D), self.size))
        B[:, rows] = D

        def work(part: slice) -> None:
            wanted = np.zeros(len(self), bool)
            wanted[kernels[part]] = True
            set_loops.add_products(self.X, *self._owners, wanted, B, out)

        in_parallel(work, len(kernels), self.members.nnz * len(kernels) / len(self) * B.size)

    @cached_property
    def _owners(self) -> tuple[Indices, Indices]:
        """The sets of each feature in turn, after where those of each start."""
        M = self.members.tocsc()
        return M.indptr.astype(np.intp), M.indices.astype(np.intp)

    def combine(self, mu: Floats, reuse: Combination | None = None) -> Combination:
        kind = _Held if self.size <= _MOST_HELD else _Weighted
        return kind(self.X, self._weights(mu))

    def matrix(self, mu: Floats) -> Floats:
        return _Weighted(self.X, self._weights(mu)).block(np.arange(self.size))

    @property
    def _are_few(self) -> bool:
        """Whether a pass over the sets' matrices costs less than a matrix product with X."""
        m = len(self)
        return _FEATURES_PER_SET * m <= len(self.X) and m * self.size**2 <= _MOST_STORED

    @cached_property
    def _stored(self) -> StoredStack:
        """For the search of a likelihood, which reads all of every kernel at each step."""
        matrices = np.empty((len(self), self.size, self.size))

        def work(part: slice) -> None:
            for i in range(len(self))[part]:
                Z = self.factor(i)
                np.matmul(Z, Z.T, out=matrices[i])

        in_parallel(work, len(self), self.members.nnz * self.size**2 / 50)
        return StoredStack(matrices, self.names)

    def triangle(self, mu: Floats) -> Floats:
        return self._stored.triangle(mu) if self._are_few else self.matrix(mu)

    def overlaps(self, M: Floats) -> Floats:
        return self._forms(len(M), lambda Z: Z @ M)

    def overlaps_and_products(self, upper: Floats, B: Floats) -> tuple[Floats, Floats]:
        """xᵀPx is 2xᵀUx, where U is P's triangle with half of its diagonal."""
        if self._are_few:
            return self._stored.overlaps_and_products(upper, B)
        U = np.array(upper, order="F")
        np.fill_diagonal(U, U.diagonal() / 2)
        if U.dtype == float:
            return self._forms(len(U), lambda Z: blas.dtrmm(2.0, U, Z.T).T), self.products(B)
        Z, squares = self._in_single_precision

        with blas_threads(Z.size * len(U)):
            forms = [
                np.vecdot(blas.strmm(2.0, U, Z[band].T).T, Z[band]) for band in _bands(Z.shape)
            ]
        return self.members @ (np.concatenate(forms) * squares), self.products(B)

    @cached_property
    def _in_single_precision(self) -> tuple[Array, Floats]:
        """The features at unit length, which keeps them in range, and their squared lengths."""
        X, squares, Z = self.X, np.empty(len(self.X)), np.empty(self.X.shape, np.float32)

        def work(part: slice) -> None:
            own = squares[part] = np.vecdot(X[part], X[part])
            np.multiply(X[part], np.where(own > 0, own, 1)[:, None] ** -0.5, out=Z[part])

        in_parallel(work, len(X), X.size)
        return Z, squares

    def _forms(self, n: int, times: Callable[[Floats], Floats]) -> Floats:
        """For each set, the sum of x·times(x) over its features, on the first n samples."""
        X = self.X[:, :n]
        with blas_threads(X.size * n):
            forms = [np.einsum("gj,gj->g", times(X[band]), X[band]) for band in _bands(X.shape)]
        return self.members @ np.concatenate(forms)

    def _few_forms(self, B: Floats) -> Floats:
        return self.members @ ((self.X @ B.T) ** 2).sum(axis=1)

    def gram(self, center: bool, kernels: Indices | slice = slice(None)) -> Floats:
        """M (XXᵀ)² Mᵀ, from one triangle of the products of features, a band at a time."""
        M = csr_array(self.members[kernels] / self.units[kernels, None])
        require_memory(24.0 * M.shape[0] ** 2, "comparing each set with each", "use fewer sets")
        features = np.unique(M.indices)
        X, M, S = self.X[features], M[:, features].tocsc(), np.zeros((M.shape[0],) * 2)
        if center:
            X -= X.mean(axis=1, keepdims=True)
        for band in even_slices(len(X), 512):
            with blas_threads(X[band].size * band.stop):
                squares = X[: band.stop] @ X[band].T
            squares *= squares
            squares[band] /= 2
            S += M[:, band] @ (M[:, : band.stop] @ squares).T
        return S + S.T


class _InSinglePrecision(SetStack):
    """Its `triangle`, which only the search of a likelihood reads, takes half the time."""

    def triangle(self, mu: Floats) -> Floats:
        Z, squares = self._in_single_precision
        weights = self._weights(mu) * squares
        unit = weights.max() or 1.0
        return unit * _Weighted(Z, weights / unit).block(np.arange(self.size))


def _bands(shape: tuple[int, ...]) -> list[slice]:
    return even_slices(shape[0], max(_BAND // max(shape[1], 1), 256))


class _Weighted(Combination):
    """Xᵀ diag(weights) X."""

    def __init__(self, X: Floats, weights: Floats) -> None:
        self._X, self._weights = X, weights

    def block(self, rows: Indices) -> Floats:
        require_matrix_memory(len(rows), 4)
        K = self._sum(np.flatnonzero(self._weights > 0), rows)
        if len(negative := np.flatnonzero(self._weights < 0)):
            K -= self._sum(negative, rows)
        return K

    def dot(self, rows: Indices, d: Floats) -> Floats:
        return (self._X @ np.bincount(rows, d, self._X.shape[1]) * self._weights) @ self._X

    def _sum(self, features: Indices, rows: Indices) -> Floats:
        """Σ |weight| x xᵀ over some features."""
        X, n = self._X, len(rows)

        def work(part: slice) -> Floats:
            own, total = features[part], np.zeros((n, n))
            for band in _bands((len(own), n)):
                Z = X[own[band]] if n == X.shape[1] else X[np.ix_(own[band], rows)]
                Z *= np.sqrt(np.abs(self._weights[own[band], None])).astype(Z.dtype)
                total += Z.T @ Z
            return total

        first, *others = in_parallel(work, len(features), len(features) * n * n / 50)
        return sum(others, first)


class _Held(_Weighted):
    """Among few samples, the whole matrix costs less than a few products with X."""

    @cached_property
    def _whole(self) -> Floats:
        return super().block(np.arange(self._X.shape[1]))

    def block(self, rows: Indices) -> Floats:
        return gathered(self._whole, rows, rows)

    def dot(self, rows: Indices, d: Floats) -> Floats:
        return weighted_sum(self._whole, rows, d)
