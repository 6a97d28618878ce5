"""What the labels are like if no kernel matters: one model for each comparison that is tested.

A comparison is an output, or a pair of classes. Its samples are first turned into n independent
units: themselves, or the means of groups and the differences within them. The residuals r of the
covariates' fit then have the covariance σ² W^½ P W^½. Here W holds the units' variances, which are
equal for values, and P projects out the design once that is weighted by W^½.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.special import expit, gammaln

from mkl.arrays import Array, Floats, Indices
from mkl.data import Target
from mkl.data.design import independent_columns
from mkl.errors import InputError
from mkl.wording import as_text

Contrast: TypeAlias = Callable[[Floats], Floats]  # from a row for each sample to one for each unit

_MOST_CLASSES = 50
_ROUNDING = 1e-12  # of y: residuals this small mean that the covariates explain everything
_DEPENDENT = 1e-9  # a singular value of columns of unit length
_SEPARATED = 1e-7  # a fitted probability this near to the label is the label


@dataclass(frozen=True, eq=False)
class Null:
    """T comparisons on the same n units.

    Attributes
    ----------
    names : tuple of T str
    rows : ndarray
        The samples, ascending.
    contrast : callable
        From those samples to the units.
    design : ndarray of shape (n, p)
        Orthonormal columns that span the covariates, and any constant.
    response, residuals : ndarray of shape (T, n)
    variances : ndarray of shape (n,), or None if they are equal
    skewness : ndarray of shape (n,), or None
        Of each label, if the units' labels are independent draws of two classes.
    floor : float
        No p-value is lower, since the labels have only so many arrangements.
    """

    names: tuple[str, ...]
    rows: Indices
    contrast: Contrast
    design: Floats
    response: Floats
    residuals: Floats
    variances: Floats | None = None
    skewness: Floats | None = None
    floor: float = 0.0

    @property
    def freedom(self) -> int:
        """The rank of P."""
        return len(self.design) - self.design.shape[1]

    @cached_property
    def w(self) -> Floats:
        """(n,): the diagonal of W."""
        return np.ones(len(self.design)) if self.variances is None else self.variances

    @cached_property
    def has_equal_variances(self) -> bool:
        """As for values, and for classes without covariates."""
        return bool(np.ptp(self.w) <= _ROUNDING * self.w[0])

    @cached_property
    def basis(self) -> Floats:
        """(n, p): Q, with P = I − QQᵀ."""
        if self.variances is None:
            return self.design
        return np.linalg.qr(self.design * self.w[:, None] ** 0.5)[0]

    @cached_property
    def kurtosis(self) -> float:
        """The largest excess kurtosis of a comparison's residuals."""
        squares = self.residuals**2
        return float(((squares / squares.mean(axis=1, keepdims=True)) ** 2).mean(axis=1).max() - 3)

    def project(self, A: Floats) -> Floats:
        """P W^½ A, for a row for each unit."""
        if self.variances is not None:
            A = A * self.w[:, None] ** 0.5
        return without(self.basis, A)

    def project_both_sides(self, K: Floats) -> Floats:
        """P W^½ K W^½ P, for a symmetric K on the units."""
        return self.project(self.project(K).T)

    @cached_property
    def noise(self) -> tuple[Floats, float]:
        """The diagonal of B = P W P, which is what becomes of the identity, and ‖B‖²."""
        Q, w = self.basis, self.w
        inner, leverage = (Q.T * w) @ Q, (Q**2).sum(axis=1)
        diagonal = w * (1 - 2 * leverage) + (Q @ inner * Q).sum(axis=1)
        return diagonal, float(w @ diagonal)


def all_rows(nulls: Sequence[Null]) -> Indices:
    """The samples that are in any of these, ascending."""
    return np.flatnonzero(np.bincount(np.concatenate([null.rows for null in nulls])))


def without(basis: Floats, A: Floats) -> Floats:
    """The columns of A, less their parts along some orthonormal columns."""
    fitted = np.dot(basis, basis.T @ A)  # with one column, `@` does without BLAS
    return np.subtract(A, fitted, out=fitted)


def span(A: Floats) -> Floats:
    """Orthonormal columns with the span of A's, which are of about unit length or else rounding."""
    Q, R = np.linalg.qr(A)
    if R.size and len(R) == A.shape[1]:
        inverse, is_singular = lapack.dtrtri(R)
        if not is_singular and len(R) * np.abs(inverse).max() < 1 / _DEPENDENT:
            return Q  # no singular value is that small
    vectors, values, _ = np.linalg.svd(R, full_matrices=False)
    return Q @ vectors[:, values > _DEPENDENT]


def null_models(
    labels: Target, design: Floats, groups: Indices | None, two_are_classes: bool
) -> list[Null]:
    """The comparisons in which the covariates leave something to explain.

    Parameters
    ----------
    labels : Target
        With its kind settled.
    design : ndarray of shape (N, p)
    groups : ndarray of shape (N,), or None
    two_are_classes : bool
        Whether an output with just two values is taken for two classes.
    """
    nulls: list[Null] = []
    for names, rows, Y, are_classes in _comparisons(labels, two_are_classes):
        X = _with_constant(design[rows])
        own = None if groups is None else _Groups(groups[rows])
        if own is None or own.sizes.max() == 1:
            fit = logistic if are_classes else linear
            nulls.append(fit(names, rows, _same, X, Y))
        elif are_classes:
            nulls.append(_classes_in_groups(names, rows, own, X, Y))
        else:
            for name, y in zip(names, Y, strict=True):
                nulls += _values_in_groups(name, rows, own, X, y[None])
    return [null for null in nulls if null.names and null.freedom > 1]


def linear(names: tuple[str, ...], rows: Indices, contrast: Contrast, X: Floats, Y: Floats) -> Null:
    """Least squares, for (T, samples) values and an orthonormal design of the samples."""
    design, response = span(contrast(X)), contrast(Y.T)
    residuals = without(design, without(design, response)).T  # twice, in case of a large mean
    left = np.linalg.norm(residuals, axis=1) > _ROUNDING * np.linalg.norm(Y, axis=1)
    names = tuple(name for name, is_left in zip(names, left, strict=True) if is_left)
    return Null(names, rows, contrast, design, response.T[left], residuals[left])


def logistic(
    names: tuple[str, ...], rows: Indices, contrast: Contrast, X: Floats, Y: Floats
) -> Null:
    """Logistic regression, for one row of 0 and 1.

    The variances come from Firth's fit, which stays finite where the covariates separate classes.
    """
    design, y = span(contrast(X)), contrast(Y.T)[:, 0].round()
    residuals = y - _probabilities(design, y, firth=False)
    residuals[np.abs(residuals) < _SEPARATED] = 0
    chance = _probabilities(design, y, firth=True)
    variances = _variances(chance)
    return Null(
        names if residuals.any() else (),
        rows,
        contrast,
        design,
        y[None],
        residuals[None],
        variances,
        skewness=(1 - 2 * chance) / variances**0.5,
        floor=_one_arrangement(len(y), y.sum()),
    )


def _probabilities(X: Floats, y: Floats, firth: bool) -> Floats:
    """Fisher scoring. Under separation it goes on until the probabilities have settled."""
    score, chance = np.zeros(len(y)), np.full(len(y), 0.5)
    for _ in range(100):
        w = _variances(chance)
        spread = np.linalg.solve((X.T * w) @ X, X.T)
        pull = y - chance
        if firth:
            pull += w * (X * spread.T).sum(axis=1) * (0.5 - chance)
        step = X @ (spread @ pull)
        score += step / max(1.0, np.abs(step * w).max())  # a full step can overshoot
        last, chance = chance, expit(score)
        if np.abs(chance - last).max() < 1e-10:
            break
    return chance


def _variances(chance: Floats) -> Floats:
    return np.maximum(chance * (1 - chance), 1e-12)


def _one_arrangement(size: Array | float, ones: Array | float) -> float:
    """The chance of one way to place so many ones, in a group or in each of several."""
    return float(np.exp(np.sum(gammaln(ones + 1) + gammaln(size - ones + 1) - gammaln(size + 1))))


def _comparisons(
    labels: Target, two_are_classes: bool
) -> Iterator[tuple[tuple[str, ...], Indices, Floats, bool]]:
    """Names, samples, labels, and whether those are classes. Outputs on the same samples unite."""
    if labels.kind == "multiclass":
        yield from _pairs_of_classes(labels)
        return
    count, Y = len(labels.values), labels.targets
    names = labels.columns or (["y"] if count == 1 else [f"y{t}" for t in range(count)])
    alike: dict[bytes, list[int]] = {}
    for t, known in enumerate(labels.known):
        y = Y[t, known]
        if two_are_classes and len(np.unique(y)) == 2:
            yield (names[t],), np.flatnonzero(known), (y == y.max())[None].astype(float), True
        else:
            alike.setdefault(known.tobytes(), []).append(t)
    for outputs in alike.values():
        rows = np.flatnonzero(labels.known[outputs[0]])
        yield tuple(names[t] for t in outputs), rows, Y[outputs][:, rows], False


def _pairs_of_classes(labels: Target) -> Iterator[tuple[tuple[str, ...], Indices, Floats, bool]]:
    """A multinomial model is logistic for each pair, but not for one class against the rest."""
    names, members = [as_text(name) for name in labels.counts()], labels.membership
    if len(names) > _MOST_CLASSES:
        raise InputError(
            f"y has {len(names):,} classes, and each pair of them is compared; merge them into at "
            f"most {_MOST_CLASSES}, or if these are measurements, give them as numbers"
        )
    for one, other in combinations(range(len(names)), 2):
        rows = np.flatnonzero(members[:, one] | members[:, other])
        y = members[rows, other].astype(float)
        yield (f"{names[one]} vs {names[other]}",), rows, y[None], True


def _with_constant(X: Floats) -> Floats:
    """Orthonormal columns that span a constant and X's."""
    X = X[:, list(independent_columns(X))]
    return np.linalg.qr(np.column_stack([np.ones(len(X)), X - X.mean(axis=0)]))[0]


def _same(A: Floats) -> Floats:
    return A


class _Groups:
    """Means and differences, which are uncorrelated if a group's samples share one offset."""

    def __init__(self, groups: Indices) -> None:
        _, self._first, self.codes, self.sizes = np.unique(
            groups, return_index=True, return_inverse=True, return_counts=True
        )
        samples = np.arange(len(groups))
        self._means = sparse.csr_array((1 / self.sizes[self.codes], (self.codes, samples)))
        self.later = np.delete(samples, self._first)

    def between(self, A: Floats) -> Floats:
        """A row for each group."""
        return np.asarray(self._means @ A)

    def within(self, A: Floats) -> Floats:
        """Orthonormal contrasts, by a Householder reflection: a row for each `later` sample."""
        root = self.sizes[:, None] ** 0.5
        offsets = (root * self.between(A) + A[self._first]) / (root + 1)
        return A[self.later] - offsets[self.codes[self.later]]


def _values_in_groups(
    name: str, rows: Indices, groups: _Groups, X: Floats, Y: Floats
) -> list[Null]:
    """The means of small groups vary more, by as much as the differences within groups say."""
    names = (f"{name}, between groups",)
    between = linear(names, rows, groups.between, X, Y)
    within = linear((f"{name}, within groups",), rows, groups.within, X, Y)
    if between.names and within.names and min(between.freedom, within.freedom) > 0:
        noise = (within.residuals**2).sum() / within.freedom / groups.sizes
        offsets = max((between.residuals**2).sum() / between.freedom - noise.mean(), 0.0)
        deviations = (offsets + noise)[:, None] ** 0.5
        weights = deviations.min() / deviations
        between = linear(names, rows, lambda A: weights * groups.between(A), X, Y)
    return [between, within]


def _classes_in_groups(
    names: tuple[str, ...], rows: Indices, groups: _Groups, X: Floats, Y: Floats
) -> Null:
    """Where groups mix the classes, only their arrangement within each group is evidence."""
    ones = np.bincount(groups.codes, Y[0])
    mixed = (ones > 0) & (ones < groups.sizes)
    if not mixed.any():
        return logistic((f"{names[0]}, between groups",), rows, groups.between, X, Y)
    kept = mixed[groups.codes]
    inner, sizes, ones = _Groups(groups.codes[kept]), groups.sizes[mixed], ones[mixed]
    null = linear((f"{names[0]}, within groups",), rows[kept], inner.within, X[kept], Y[:, kept])
    if null.design.size:
        raise InputError(
            "both the class and a covariate vary within groups, for which there is no sound test "
            "here; leave out such covariates, or keep one sample of each group"
        )
    variances = (ones * (sizes - ones) / (sizes * (sizes - 1)))[inner.codes[inner.later]]
    return replace(null, variances=variances, floor=_one_arrangement(sizes, ones))
