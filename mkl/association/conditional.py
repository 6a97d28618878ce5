"""Whether a view adds anything to all the others.

A fit that shrinks the other views' effect leaves some of it in the residuals, where an overlapping
view would find it. So their leading directions, up to half of all that there are, are taken out
unshrunk, like covariates. If that is their whole rank, the test is the usual one. Otherwise the
rest of them are variance components of the null model, which are fitted by REML.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.special import expit

from mkl.arrays import Floats
from mkl.association.multiple import cauchy, simes
from mkl.association.nulls import Null, all_rows, span, without
from mkl.association.score import Score, UnitKernel
from mkl.association.tails import positive_probability
from mkl.data import join
from mkl.errors import InputError
from mkl.formulations.criteria.likelihood import Likelihood
from mkl.kernels.stacks.base import Stack, require_matrix_memory
from mkl.kernels.stacks.factored import FactoredStack
from mkl.memory import require_memory
from mkl.model.recipe import Recipe
from mkl.numerics.cholesky import try_factorise
from mkl.threads import blas_threads

_ROUNDING = 1e-12  # of the residuals
_FEWEST = 5  # directions, on which variance components are fitted
_WHAT, _REMEDY = "testing each view given the others", "use fewer kernels or samples"


def conditional_p_values(
    stack: Stack, views: Mapping[str, Sequence[int]], nulls: Sequence[Null]
) -> Floats:
    """One for each view. It is NaN for one that lies within the others, or if samples are few."""
    if any(null.variances is not None and null.skewness is None for null in nulls):
        raise InputError(
            "there is no test of one view given the others for classes that vary within groups; "
            "drop conditional, or keep one sample of each group"
        )
    rows = all_rows(nulls)
    if isinstance(stack, FactoredStack) and 2 * stack.sizes.sum() < min(n.freedom for n in nulls):
        require_memory(64.0 * len(rows) * stack.sizes.sum(), _WHAT, _REMEDY)
    else:
        require_matrix_memory(len(rows), 3 * len(stack) + 6, _WHAT, _REMEDY)
    kernels = [UnitKernel.of(stack, i, rows) for i in range(len(stack))]
    found: list[list[float]] = [[] for _ in views]
    for null in nulls:
        by_view = [[kernels[i].on_units(null, rows) for i in own] for own in views.values()]
        factors = [_principal_factor(own, null.design) for own in by_view]
        for view, own in enumerate(by_view):
            others = [kernel for other in by_view if other is not own for kernel in other]
            found[view] += _given(null, own, others, factors[:view] + factors[view + 1 :])
    return simes(np.array(found).T)


def _principal_factor(kernels: Sequence[UnitKernel], design: Floats) -> Floats:
    """A factor with orthogonal columns of the kernels' mean, each at trace 1 beside the design."""
    are_factors = all(kernel.is_factor for kernel in kernels)
    parts, rounding = [], 0.0
    for kernel in kernels:
        part = without(design, kernel.values if are_factors else kernel.matrix())
        part = part if are_factors else without(design, part.T)
        size = np.vdot(part, part) if are_factors else part.trace()
        if size > kernel.rounding * len(design) ** 0.5:
            parts.append(part / size**0.5 if are_factors else part / size)
            rounding += kernel.rounding / size
    if not parts:
        return np.zeros((len(design), 0))
    with blas_threads(parts[0].size * parts[0].shape[1]):
        if are_factors:
            vectors, roots, _ = np.linalg.svd(np.hstack(parts), full_matrices=False)
            values = roots**2
        else:
            values, vectors = np.linalg.eigh(np.sum(parts, axis=0))
    kept = values > rounding
    return vectors[:, kept] * np.sqrt(values[kept] / len(parts))


def _given(
    null: Null, own: Sequence[UnitKernel], others: Sequence[UnitKernel], factors: Sequence[Floats]
) -> Iterator[float]:
    """A view's p-value in each comparison."""
    pooled = np.hstack(factors)
    lengths = np.linalg.norm(pooled, axis=0)
    for y, before in zip(null.response, null.residuals, strict=True):
        priorities = [_priorities(factor, before, null.freedom) for factor in factors]
        leading = np.argsort(-np.concatenate(priorities))[: null.freedom // 2]
        factor = pooled[:, leading]
        wider = replace(null, design=span(np.hstack([null.design, factor / lengths[leading]])))
        if null.skewness is not None:
            y, wider = _linearised(y, null.design, factor, wider)
        whitened = wider.project(y[:, None])[:, 0]
        wider = replace(wider, residuals=(whitened * wider.w**0.5)[None])
        if np.linalg.norm(whitened) <= _ROUNDING * np.linalg.norm(before):
            yield np.nan
        elif len(leading) == len(lengths):
            yield float(cauchy(np.concatenate([Score.of(wider, k).p_values() for k in own])))
        elif wider.freedom < _FEWEST:
            yield np.nan
        else:
            yield float(cauchy(_in_mixed_model(wider, whitened, own, others)))


def _priorities(factor: Floats, r: Floats, freedom: int) -> Floats:
    """A view's eigenvalues, times its squared z-score, since a strong view leaves more behind."""
    values = (factor**2).sum(axis=0)
    mean = values.sum() / freedom
    variance = 2 * (values @ values / freedom - mean**2) / (freedom + 2)
    z = (((r @ factor) ** 2).sum() / (r @ r) - mean) / max(variance, 1e-20) ** 0.5
    return values * max(z, 1.0) ** 2


def _linearised(y: Floats, design: Floats, factor: Floats, null: Null) -> tuple[Floats, Null]:
    """The working response of a logistic fit on the other views, and `null` with its variances.

    The ridge on the factor's coefficients maximises the evidence, by MacKay's iteration.
    """
    X = np.hstack([design * 10 * len(y) ** 0.5, factor * len(y) ** 0.5])
    penalised = np.arange(X.shape[1]) >= design.shape[1]
    coefficients, ridge = np.zeros(X.shape[1]), 1.0
    for _ in range(50):
        chance, penalties = expit(X @ coefficients), np.where(penalised, ridge, 1.0)
        covariance = np.linalg.inv((X.T * (chance * (1 - chance))) @ X + np.diag(penalties))
        step = covariance @ (X.T @ (y - chance) - penalties * coefficients)
        coefficients += step
        fitted = (1 - ridge * covariance.diagonal()[penalised]).sum()
        squares = coefficients[penalised] @ coefficients[penalised]
        ridge = float(np.clip(fitted / max(squares, 1e-300), 1e-2, 1e4))
        if np.abs(X @ step).max() < 1e-3:
            break
    score = X @ coefficients
    chance = expit(score)
    w = np.maximum(chance * (1 - chance), 1e-8)
    return score + (y - chance) / w, replace(null, variances=w, skewness=(1 - 2 * chance) / w**0.5)


def _in_mixed_model(
    null: Null, whitened: Floats, own: Sequence[UnitKernel], others: Sequence[UnitKernel]
) -> Floats:
    """The score test of each kernel in `own`. With V = LLᵀ fitted, r = S L⁻ᵀe for normal e."""
    rest = np.linalg.qr(null.basis, "complete")[0][:, null.basis.shape[1] :]
    y, S = whitened @ rest / np.linalg.norm(whitened), rest * null.w[:, None] ** 0.5
    root = cholesky(_covariance([_seen_through(S, kernel) for kernel in others], y), lower=True)
    u, B, found = cho_solve((root, True), y), S.T @ S, np.full(len(own), np.nan)
    for i, kernel in enumerate(own):
        M = _seen_through(S, kernel)
        if np.linalg.norm(M - M.trace() / B.trace() * B) <= kernel.rounding * null.w.max():
            continue  # as in `Score.is_informative`
        with blas_threads(len(M) ** 3):
            half = solve_triangular(root, M - (u @ M @ u) / (u @ B @ u) * B, lower=True)
            weights = np.linalg.eigvalsh(solve_triangular(root, half.T, lower=True))
        found[i] = max(positive_probability(weights, np.ones(len(weights))), null.floor)
    return found


def _seen_through(S: Floats, kernel: UnitKernel) -> Floats:
    """SᵀKS."""
    with blas_threads(S.size * len(S)):
        half = S.T @ kernel.values
        return half @ half.T if kernel.is_factor else half @ S


def _covariance(kernels: Sequence[Floats], y: Floats) -> Floats:
    """Σ μ_i K_i + σ²I by REML. What is left of a kernel may be only rounding, or below zero."""
    V, left = np.eye(len(y)), []
    for K in kernels:
        if K.trace() > 1e-12 * len(K) and try_factorise(K.copy()):
            left.append((K + K.T) / (2 * K.trace()))
            continue
        values, vectors = np.linalg.eigh(K)
        if values[-1] > 1e-12:
            factor = vectors * np.sqrt(np.maximum(values, 0) / values[-1])
            left.append(factor @ factor.T)
    if left:
        spread = [_beside_a_constant(_beside_a_constant(K).T) for K in left]
        fit = Recipe(Likelihood().reading("values")).learn(
            join(None, spread, _beside_a_constant(y))
        )
        V *= np.maximum(np.asarray(fit.noise), 1e-8 * np.mean(y**2))
        V += np.tensordot(fit.mu, left, 1)
    return V


def _beside_a_constant(A: Floats) -> Floats:
    """The columns with one more entry, turned so that each sums to zero.

    A fit's intercept then takes nothing from them. Otherwise it would take an arbitrary direction.
    """
    sums, root = A.sum(axis=0), (len(A) + 1) ** 0.5
    return np.concatenate([A - sums / (root * (root + 1)), [-sums / root]])
