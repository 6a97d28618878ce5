"""Whether a matrix is positive semidefinite, as far as the precision of its entries can tell."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, eigvalsh

from mkl.arrays import Array, Floats
from mkl.errors import InputError
from mkl.numerics.cholesky import try_factorise
from mkl.numerics.lanczos import lanczos

TRACE_TOLERANCE = 1e-9  # of the trace: negative eigenvalues this small are always rounding
EXACT_UP_TO = 1000  # samples; beyond, a Cholesky factorisation would cost as much as the fit
_LANCZOS_STEPS = 24
_COARSEST = 2e-3  # of the largest entry: a coarser grid is the data's own, such as 0/1


def resolution(K: Array) -> float:
    """The step to which K's entries were rounded, judged from a sample of them."""
    step = max(1, len(K) // 48)
    sample = np.asarray(K[::step, ::step], float).ravel()
    sample = sample[np.abs(sample) > 1e-30 * np.abs(sample).max()]
    if K.dtype.kind != "f" or not len(sample):
        return 0.0
    largest = float(np.abs(sample).max())
    unit = sample / 2.0 ** np.ceil(np.log2(largest))
    steps = [
        float(np.finfo(kind).eps) * largest
        for kind in (np.float16, np.float32, np.float64)
        if np.array_equal(unit.astype(kind), unit)
    ]
    if np.array_equal(np.round(unit * 256), unit * 256):  # small whole numbers fit any type
        steps = steps[-1:]
    steps.append(float(np.finfo(K.dtype).eps) * largest)
    # Text files keep a fixed number of decimals, or of significant digits.
    decade = 10.0 ** np.floor(np.log10(np.abs(sample)) + 1e-7)
    slack = max(4 * float(np.finfo(K.dtype).eps), 1e-14)
    for digits in range(11):
        scaled = sample / decade * 10.0**digits
        if np.all(np.abs(scaled - np.round(scaled)) <= slack * np.abs(scaled)):
            grid = float(decade.max()) / 10.0**digits
            finer = decade < decade.max()  # a diagonal of exact ones has no digits to lose
            if finer.any() and np.all(np.abs(sample[~finer]) == decade.max()):
                grid /= 10
            steps.append(grid if grid <= _COARSEST * largest else 0.0)
            break
    return max(steps)


def rounding_noise(K: Array) -> float:
    """The size of negative eigenvalue that the precision of K's entries explains."""
    trace = abs(float(K.diagonal().sum(dtype=float)))
    return max(TRACE_TOLERANCE * trace, 4 * resolution(K) * len(K) ** 0.5)


def is_definite(K: Floats, slack: float) -> bool:
    """Whether K + slack·I is positive definite: exactly if K is small, else by Lanczos."""
    if len(K) > EXACT_UP_TO:
        return extreme_eigenvalues(K)[0] > -slack
    return shifted_factor(K, slack) is not None


def shifted_factor(K: Array, shift: float) -> Floats | None:
    """U, upper triangular in its upper half, with UᵀU = K + shift·I; or None if there is none."""
    U = np.array(K, dtype=float, order="C")
    U.flat[:: len(U) + 1] += shift
    return U if try_factorise(U) else None


def extreme_eigenvalues(K: Floats) -> tuple[float, float]:
    """The smallest and the largest. For a large K they are estimates from within."""
    if len(K) <= EXACT_UP_TO:
        values = eigvalsh(K, check_finite=False)
    else:
        values = ritz_values(lambda v: blas.dsymv(1.0, K.T, v), len(K))
    return float(values[0]), float(values[-1])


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
