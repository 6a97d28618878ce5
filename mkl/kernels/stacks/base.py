"""What a solver may ask of m kernels on N samples. A new kind of stack changes no solver."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol, TypeAlias

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.errors import InputError
from mkl.memory import require_memory
from mkl.numerics.basis import Basis
from mkl.numerics.cholesky import Factor, factorise
from mkl.threads import blas_threads

_FEW_ROWS = 64  # with more, one pass over the kernels against BᵀB costs less than their products

FittedTo: TypeAlias = Literal["samples", "labels"] | None


@dataclass(frozen=True)
class Summary:
    """For each kernel: mean(diag K), mean(K), and a few numbers, linear in K, that identify it."""

    diagonal: Floats  # (m,)
    mean: Floats  # (m,)
    fingerprint: Floats  # (m, k)
    precision: Floats | float = float(np.finfo(float).eps)  # of the entries, relative

    @property
    def variance(self) -> Floats:
        return self.diagonal - self.mean

    @classmethod
    def of_scan(
        cls, diagonals: Floats, sums: Floats, along: Floats, precision: Floats | float
    ) -> "Summary":
        """From each kernel's diagonal, row sums and product with the probe, each (m, N)."""
        n = sums.shape[1]
        marks = along[:, marked(n)]
        return cls(diagonals.sum(axis=1) / n, sums.sum(axis=1) / n**2, marks, precision)


def marked(n: int) -> slice:
    """The samples at which a kernel's product with the probe is its `fingerprint`."""
    return slice(0, n, max(1, n // 8))


def centring_shifts(sums: Floats) -> Floats:
    """The s for which K_i[j, k] − s[i, j] − s[i, k] is doubly centred, from the (m, N) row sums."""
    means = sums / sums.shape[1]
    return means - means.mean(axis=1, keepdims=True) / 2


class Combination(ABC):
    """K(μ) at one μ, computed only where it is asked for."""

    largest_block = 4096  # rows that a solver should ask for at once, where it has the choice
    multiplies_quickly = False  # whether `times` is one matrix product

    @abstractmethod
    def block(self, rows: Indices) -> Floats:
        """K(μ)[rows][:, rows] for ascending rows, as a new C-ordered array."""

    def shared_block(self, rows: Indices) -> Floats:
        """The same for a caller that only reads it, so it need not be new."""
        return self.block(rows)

    @contextmanager
    def lent_block(self, rows: Indices, tau: Floats | None) -> Iterator[Floats]:
        """`shared_block`, with any `tau` added to its diagonal for the time being."""
        block = self.shared_block(rows)
        if tau is None:
            yield block
            return
        diagonal = block.diagonal().copy()
        np.fill_diagonal(block, diagonal + tau)
        try:
            yield block
        finally:
            np.fill_diagonal(block, diagonal)

    @abstractmethod
    def dot(self, rows: Indices, d: Floats) -> Floats:
        """d @ K(μ)[rows], of shape (N,)."""

    def times(self, rows: Indices, B: Floats) -> Floats:
        """B @ K(μ)[rows][:, rows] for ascending rows."""
        return np.array([self.dot(rows, d)[rows] for d in B])

    def factor(self, rows: Indices, tau: Floats) -> Factor:
        """Factorise K(μ)[rows][:, rows] + diag(tau)."""
        block = self.block(rows)
        block.flat[:: len(rows) + 1] += tau
        return factorise(block)

    def expect_all(self) -> None:  # noqa: B027
        """A hint that these weights are likely to be the last, which `require_definite` reads."""

    def require_definite(self) -> None:  # noqa: B027
        """Refuse an indefinite K(μ). Kernels that are valid by construction need no test."""

    def low_rank_part(self) -> "tuple[LowRank, float] | None":
        """L and s with K(μ) = L + s·I, if L's rank is low enough for a solver to make use of."""
        return None


class LowRank(Combination):
    """A K(μ) of low rank, whose products and factors take time linear in the rows."""

    rank: int
    diagonal: float  # about the mean of its diagonal

    @abstractmethod
    def dot_at(self, rows: Indices, d: Floats, columns: Indices) -> Floats:
        """d @ K(μ)[rows][:, columns]."""


def require_matrix_memory(
    n: int, copies: int = 1, use: str = "a kernel matrix", remedy: str = "use fewer samples"
) -> None:
    """Refuse n × n matrices that would not fit."""
    require_memory(8.0 * copies * n * n, f"{use} on {n:,} samples", remedy)


class Cleaning(Protocol):
    """How a stack came of its `source` by the removal of confounders."""

    @property
    def source(self) -> "Stack":
        """The kernels as they were."""

    @property
    def basis(self) -> Basis:
        """That of the confounders."""

    def machine(self, mu: Floats, coef: Floats) -> tuple[Floats, Floats, Floats]:
        """Coefficients on `source`, the confounders' effects and constants, of equal scores."""


class Stack(ABC):
    """m symmetric kernels on N samples."""

    names: tuple[str, ...]
    size: int  # N
    ids: Sequence[str] | None = None
    fitted_to: FittedTo = None  # what a bank saw of these samples before it made the kernels
    travels = True  # whether it can be sent to another process
    remarks: tuple[str, ...] = ()  # what the user of a fit should know about these kernels
    removal: Cleaning | None = None  # if confounders were regressed out of them

    def __len__(self) -> int:
        return len(self.names)

    @property
    @abstractmethod
    def summary(self) -> Summary:
        """Computed once, along with any check of the input."""

    def estimated(self) -> "Stack":
        """The same kernels for `mkl.Auto`, which needs only a rough `summary` and `triangle`."""
        return self

    def anticipate(self, scales: Callable[[Summary], Floats], first_class: Array | None) -> None:  # noqa: B027
        """A hint, before the summary is made, that a search will start near μ = 1 / scales.

        If there are two classes, `first_class` marks the samples of one.
        """

    @property
    def start(self) -> Floats:
        """The shares at which a search should start, up to a factor."""
        return np.ones(len(self))

    @property
    def anticipated(self) -> Floats | None:
        """A positive μ, any multiple of which the next `combine` gives at no cost."""
        return None

    @abstractmethod
    def add_products(self, kernels: Indices, rows: Indices, D: Floats, out: Floats) -> None:
        """out[i] += D @ K_i[rows] for each i in `kernels`. D is (T, rows) and out (m, T, N)."""

    @abstractmethod
    def combine(self, mu: Floats, reuse: Combination | None = None) -> Combination:
        """K(μ). `reuse` is an earlier combination that is done with, whose memory may be taken."""

    @abstractmethod
    def gram(self, center: bool) -> Floats:
        """⟨K_i, K_j⟩, doubly centred if asked, with each kernel divided by its `units`."""

    def take(self, rows: Indices) -> "Stack":
        """The kernels among the samples at these positions, as a stack of the same kind."""
        raise InputError(f"a {type(self).__name__} cannot be split; give its matrices instead")

    def among(self, kernels: Indices) -> "Stack | None":
        """Some of the kernels, if this kind of stack can hold them by themselves."""
        return None

    def factor(self, index: int) -> Array | None:
        """A Z for which K_i = ZZᵀ, if the kernel is held as that."""
        return None

    def block_scores(self, rows: Indices, columns: Indices, mu: Floats, coef: Floats) -> Floats:
        """K(mu[p])[rows][:, columns] @ coef[p] for P machines, without forming those blocks.

        `mu` is (P, m), `coef` is (P, len(columns)), and the result is (len(rows), P).
        """
        scores, K = np.empty((len(rows), len(mu))), None
        for p in range(len(mu)):
            if K is None or (mu[p] != mu[p - 1]).any():
                K = self.combine(mu[p], K)
            support = np.flatnonzero(coef[p])
            scores[:, p] = K.dot(columns[support], coef[p, support])[rows]
        return scores

    @property
    def matrix_count(self) -> int:
        """How many kernels are best held as matrices, by one who reads them all many times."""
        return len(self)

    @property
    def given(self) -> "Stack":
        """The kernels that the user gave, if this stack is derived from them."""
        return self

    @property
    def condensed(self) -> "Stack":
        """Kernels on as few samples as possible whose sums have the same non-zero eigenvalues."""
        return self

    def expanded(self, B: Floats) -> Floats:
        """Rows on all N samples with the quadratic forms that these have in `condensed`."""
        return B

    def expansion(self, mu: Floats, beta: Floats) -> tuple[Floats, Floats]:
        """Weights and (T, N) coefficients that predict from blocks of the `given` kernels."""
        return mu, beta

    def rounding_noise(self, mu: Floats) -> float:
        """The size of negative eigenvalue of K(μ) that the input's precision explains."""
        return 1e-9 * self.size * float(np.abs(mu) @ self.summary.diagonal)

    @cached_property
    def origins(self) -> tuple[str, ...]:
        """The view that each kernel is of: by default, its name up to any slash."""
        return tuple(name.partition("/")[0] for name in self.names)

    @cached_property
    def units(self) -> Floats:
        """Each kernel's mean diagonal, or 1 if that is 0. Dividing by it avoids overflow."""
        return np.where(self.summary.diagonal > 0, self.summary.diagonal, 1.0)

    @cached_property
    def diagonals(self) -> Floats:
        """(m, N): each sample's similarity with itself."""
        bands = np.array_split(np.arange(self.size), 1 + self.size // 128)
        kernels = map(self.alone, range(len(self)))
        return np.array([np.hstack([K.block(b).diagonal().copy() for b in bands]) for K in kernels])

    def alone(self, index: int) -> Combination:
        """One base kernel, computed only where it is asked for."""
        return self.combine(np.eye(1, len(self), index)[0])

    def matrix(self, mu: Floats) -> Floats:
        """K(μ), whole."""
        return self.combine(mu).block(np.arange(self.size))

    def triangle(self, mu: Floats) -> Floats:
        """A matrix whose upper triangle is that of K(μ)."""
        return self.matrix(mu)

    def kernel(self, index: int) -> Floats:
        """One base kernel, whole."""
        return self.matrix(np.eye(1, len(self), index)[0])

    def products(self, B: Floats) -> Floats:
        """B @ K_i for every kernel: (m, T, N) from B of shape (T, N)."""
        out = np.zeros((len(self), *B.shape))
        rows = np.flatnonzero(B.any(axis=0))
        self.add_products(np.arange(len(self)), rows, B.take(rows, axis=1), out)
        return out

    def overlaps(self, M: Floats) -> Floats:
        """⟨K_i, M⟩ for every kernel, where M may cover only the first samples."""
        n = len(M)
        return np.array([np.vdot(self.kernel(i)[:n, :n], M) for i in range(len(self))])

    def overlaps_and_products(self, upper: Floats, B: Floats) -> tuple[Floats, Floats]:
        """`overlaps` with the symmetric matrix that has this upper triangle, and `products`.

        If `upper` is in single precision, the overlaps need no more than that.
        """
        upper = np.asarray(upper, float)
        return self.overlaps(np.triu(upper) + np.triu(upper, 1).T), self.products(B)

    def quadratic_forms(self, B: Floats) -> Floats:
        """Σ_t B[t] K_i B[t]ᵀ for every kernel."""
        if len(B) <= _FEW_ROWS:
            return self._few_forms(B)
        with blas_threads(B.size * self.size):
            return self.overlaps(B.T @ B)

    def _few_forms(self, B: Floats) -> Floats:
        return self.products(B).reshape(len(self), -1) @ B.ravel()
