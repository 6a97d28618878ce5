"""Encoders of numeric columns, and the distances and products between their rows."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.bands import even_slices
from mkl.data.header import Columns
from mkl.data.table import Table
from mkl.kernels.functions import vector_loops as loops
from mkl.kernels.functions.base import Code, Measure, Training
from mkl.kernels.functions.sparse_rows import SparseRows
from mkl.kernels.scaling import inverse_deviations
from mkl.threads import in_parallel

T = TypeVar("T")
Encoder: TypeAlias = Callable[[Table], Floats]

_BLAS_COLUMNS = 12  # from here on a matrix product beats summing differences
_SAMPLE = 500
_BAND, _LEAST_BAND = 1 << 17, 256  # numbers that stay in cache, and columns of a wide table
_KNOTS = 1000  # of a column's distribution, between which ranks are interpolated
NEGATIVE = "but a histogram cannot be negative; use another kernel"


class Numbers:
    """Columns as given, centred, or standardised, by the statistics of the training rows."""

    def __init__(self, training: Training, columns: Columns, center: bool, scale: bool) -> None:
        self.columns = columns
        self.shift: Floats | float = 0.0
        self.factor: Floats | float = 1.0
        table = training.table
        shift, factor = np.hstack(by_bands(table, columns, lambda _, X: _moments(X)))
        if center:
            self.shift = shift
        if scale:
            self.factor = factor

    def __call__(self, table: Table) -> Floats:
        X = table.numbers(self.columns)
        X -= self.shift
        X *= self.factor
        return X


def _bands(rows: int, columns: int) -> list[slice]:
    return even_slices(columns, max(_BAND // max(rows, 1), _LEAST_BAND))


def column_variances(X: Code) -> Floats:
    """Those of a code, without a copy of it all."""
    if isinstance(X, SparseRows):
        return X.var(axis=0)
    return np.concatenate([X[:, band].var(axis=0) for band in _bands(*X.shape)])


def by_bands(table: Table, columns: Columns, work: Callable[[slice, Floats], T]) -> list[T]:
    """`work` on each band of these columns and its numbers, which stay in cache, on all cores."""
    bands = _bands(len(table), len(columns))
    parts = in_parallel(
        lambda part: [work(band, table.numbers(columns[band])) for band in bands[part]],
        len(bands),
        len(table) * len(columns),
    )
    return [found for part in parts for found in part]


def _moments(X: Floats) -> Floats:
    """The mean of each column, and one over its deviation."""
    factor = inverse_deviations(X.std(axis=0), X.min(axis=0), X.max(axis=0))
    return np.array([X.mean(axis=0), factor])


class Histograms:
    """Columns as given, which must not be negative."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns

    def __call__(self, table: Table) -> Floats:
        X = table.numbers(self.columns)
        table.refuse(X < 0, self.columns, NEGATIVE)
        return X


def rank_knots(count: int) -> Indices:
    """The places in a sorted column whose ranks are kept."""
    return np.linspace(0, count - 1, min(count, _KNOTS)).round().astype(int)


class VectorMeasure(Measure):
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder

    def encode(self, table: Table) -> Floats:
        return self.encoder(table)


def _encoder(measure: Measure) -> Callable[[Table], Code]:
    """The measures on one encoding of numbers share their code."""
    encoder = getattr(measure, "encoder", None)
    is_plain = isinstance(encoder, Numbers) and type(measure).encode is VectorMeasure.encode
    return encoder if encoder and is_plain else measure.encode


def code_of(training: Training, measure: Measure) -> Code:
    """The code of these rows, which is made once and must not be changed."""
    return training.shared(_encoded, _encoder(measure))


def _encoded(training: Training, encode: Callable[[Table], Code]) -> Code:
    return encode(training.table)


class Dot(VectorMeasure):
    """x·z of explicit features."""

    def panel(self, B: Code) -> Code:
        return (B.dense, B.panel(None)) if isinstance(B, SparseRows) else B

    def pairs(self, A: Code, panel: Code) -> Floats:
        if isinstance(A, SparseRows):
            return self.pairs(A.dense, panel[0]) + A.sums(None, panel[1])
        return np.dot(A, panel.T)

    def diagonal(self, A: Code) -> Floats:
        if isinstance(A, SparseRows):
            return self.diagonal(A.dense) + A.diagonal(None)
        return np.einsum("ij,ij->i", A, A)


class ColumnSum(VectorMeasure):
    """Σ_c f(x_c, z_c), for one of the functions of `vector_loops`."""

    def __init__(self, encoder: Encoder, kind: int) -> None:
        super().__init__(encoder)
        self.kind = kind

    def panel(self, B: Code) -> Code:
        if isinstance(B, SparseRows):
            return self.panel(B.dense), B.panel(self.kind)
        if self.kind == loops.SQUARED and B.shape[1] >= _BLAS_COLUMNS:
            return np.ascontiguousarray(B), np.einsum("ij,ij->i", B, B)
        return np.ascontiguousarray(B.T)

    def pairs(self, A: Code, panel: Code) -> Floats:
        if isinstance(A, SparseRows):
            return self.pairs(A.dense, panel[0]) + A.sums(self.kind, panel[1])
        A = np.ascontiguousarray(A)
        if not isinstance(panel, tuple):
            return loops.column_sums(self.kind, A, panel)
        B, norms = panel
        out = A @ B.T
        loops.products_to_distances(out, A, B, norms)
        return out

    def diagonal(self, A: Code) -> Floats:
        if isinstance(A, SparseRows):
            return self.diagonal(A.dense) + A.diagonal(self.kind)
        return A.sum(axis=1) if self.kind in (loops.HARMONIC, loops.MINIMUM) else np.zeros(len(A))


def mean_distance(training: Training, measure: ColumnSum) -> float:
    """The mean over all pairs of training rows (of a sample, for χ²), or 1 if all rows agree."""
    X = code_of(training, measure)
    n = len(X)
    if measure.kind == loops.SQUARED:
        mean = 2 * column_variances(X).sum()
    elif measure.kind == loops.ABSOLUTE:
        X, mean = (X.dense, X.mean_absolute_distance()) if isinstance(X, SparseRows) else (X, 0.0)
        # The row of rank i is the larger in i pairs, and the smaller in n - 1 - i.
        for band in _bands(*X.shape):
            ordered = np.subtract(X[:, band].T, X[:1, band].T, order="C")
            ordered.sort()
            mean += 2 * (2 * np.arange(n) - n + 1) @ ordered.sum(axis=0) / n**2
    else:
        sample = X[np.linspace(0, n - 1, min(n, _SAMPLE), dtype=int)]
        mean = measure.pairs(sample, measure.panel(sample)).mean()
    return float(mean) if mean > 1e-300 else 1.0
