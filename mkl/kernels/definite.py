"""Whether a matrix is positive semidefinite, as far as the precision of its entries can tell."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, eigvalsh

from mkl.arrays import Array, Floats, Indices
from mkl.errors import InputError
from mkl.numerics.cholesky import try_factorise
from mkl.numerics.lanczos import lanczos
from mkl.numerics.packed import Packed

TRACE_TOLERANCE = 1e-9  # of the trace: negative eigenvalues this small are always rounding
_EXACT_SAMPLES = 1000  # a Cholesky factorisation of many more would cost as much as the fit
_LANCZOS_STEPS = 24
_MOST_DIGITS = 10  # after the first
_COARSEST = 2e-3  # of the largest entry: a coarser grid is the data's own, such as 0/1


def resolution(K: Array) -> float:
    """The step to which K's entries were rounded, judged from a sample of them."""
    step = max(1, len(K) // 48)
    sample = np.asarray(K[::step, ::step], float).ravel()
    sample = sample[np.abs(sample) > 1e-30 * np.abs(sample).max()]
    if K.dtype.kind != "f" or not len(sample):
        return 0.0
    largest = float(np.abs(sample).max())
    unit, eps = sample / 2.0 ** np.ceil(np.log2(largest)), float(np.finfo(K.dtype).eps)
    steps = [max(eps, float(np.finfo(float).eps)) * largest]
    # Small whole numbers fit any type.
    if (unit.astype(np.float32) == unit).all() and (np.round(unit * 256) != unit * 256).any():
        kind = np.float16 if (unit.astype(np.float16) == unit).all() else np.float32
        steps.append(float(np.finfo(kind).eps) * largest)
    # Text files keep a fixed number of decimals, or of significant digits.
    slack = max(4 * eps, 1e-14)

    def is_rounded(digits: int, entries: Floats = sample) -> bool:
        scaled = entries / _decades(entries) * 10.0**digits
        return bool((np.abs(scaled - np.round(scaled)) <= slack * np.abs(scaled)).all())

    if is_rounded(_MOST_DIGITS, sample[:64]) and is_rounded(_MOST_DIGITS):  # most fail at once
        decade = _decades(sample)
        grid = float(decade.max()) / 10.0 ** next(filter(is_rounded, range(_MOST_DIGITS + 1)))
        finer = decade < decade.max()  # a diagonal of exact ones has no digits to lose
        if finer.any() and np.all(np.abs(sample[~finer]) == decade.max()):
            grid /= 10
        steps.append(grid if grid <= _COARSEST * largest else 0.0)
    return max(steps)


def _decades(entries: Floats) -> Floats:
    return 10.0 ** np.floor(np.log10(np.abs(entries)) + 1e-7)


def rounding_noise(K: Array) -> float:
    """The size of negative eigenvalue that the precision of K's entries explains."""
    trace = abs(float(K.diagonal().sum(dtype=float)))
    return max(TRACE_TOLERANCE * trace, 4 * resolution(K) * len(K) ** 0.5)


@dataclass(frozen=True)
class Symmetric:
    """A symmetric matrix K, which need not be held whole. Only its upper triangle is read.

    A large one is tested in two ways, neither of which can fault a valid kernel. An exact test on
    a subsample finds negative eigenvalues that are tiny beside the largest, as a sigmoid's are.
    Lanczos on all samples finds large ones that are due to a few samples.
    """

    size: int
    block: Callable[[Indices], Floats]  # K[rows][:, rows] for ascending rows, new and C-ordered
    times: Callable[[Floats], Floats]  # K v
    rounded: Callable[[], Packed] | None = None  # K in single precision, which is quicker to search

    @classmethod
    def of(cls, K: Floats) -> "Symmetric":
        return cls(
            len(K),
            lambda rows: K.take(rows, axis=0).take(rows, axis=1),
            lambda v: blas.dsymv(1.0, K.T, v, lower=True),
        )

    def is_definite(self, slack: float) -> bool:
        """Whether K + slack·I passes as positive definite. For a small K the answer is exact."""
        if not _factorise_shifted(self._subsample(), slack):
            return False
        if self.size <= _EXACT_SAMPLES:
            return True
        if self.rounded and ritz_values(self.rounded().times, self.size)[0] > -slack:
            return True
        return ritz_values(self.times, self.size)[0] > -slack  # rounding may have been to blame

    def extreme_eigenvalues(self) -> tuple[float, float]:
        """The smallest and the largest. For a large K they are estimates from within."""
        values = eigvalsh(self._subsample(), lower=False, check_finite=False)
        if self.size > _EXACT_SAMPLES:
            values = np.append(values, ritz_values(self.times, self.size))
        return float(values.min()), float(values.max())

    def _subsample(self) -> Floats:
        """Drawn at random, since a stride could skip every sample of a batch or a class."""
        if self.size <= _EXACT_SAMPLES:
            return self.block(np.arange(self.size))
        rows = np.random.default_rng(0).choice(self.size, _EXACT_SAMPLES, replace=False)
        return self.block(np.sort(rows))


def shifted_factor(K: Array, shift: float) -> Floats | None:
    """U, upper triangular in its upper half, with UᵀU = K + shift·I; or None if there is none."""
    U = np.array(K, dtype=float, order="C")
    return U if _factorise_shifted(U, shift) else None


def _factorise_shifted(K: Floats, shift: float) -> bool:
    """Overwrite K with the factor of K + shift·I, if that has one."""
    K.flat[:: len(K) + 1] += shift
    return try_factorise(K)


def ritz_values(times: Callable[[Floats], Floats], n: int) -> Floats:
    """Estimates from within of the eigenvalues of the n × n matrix that `times` multiplies by."""
    return lanczos(times, np.random.default_rng(0).standard_normal(n), _LANCZOS_STEPS)[0]


def indefinite(name: str, smallest: float, largest: float) -> InputError:
    """The refusal of a kernel with these extreme eigenvalues."""
    size = f"{smallest / largest:.2g} of the largest" if largest > 0 else f"{smallest:.2g}"
    return InputError(
        f'kernel "{name}" is not positive semidefinite (smallest eigenvalue {size}); pass '
        "--repair clip (in Python, use mkl.kernels.Preparation) to use its nearest valid kernel"
    )
