"""The quadratic model of J(w).

With Q_i = K_i β / r_i, the Hessian of J is Q_F P Q_Fᵀ, where F is the free samples and P inverts
K(μ)_FF + τ on the subspace 1ᵀβ = 0, which covariates narrow further.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import orth

from mkl.arrays import Floats, Indices
from mkl.newton.inner import Inner, distance_from_free
from mkl.newton.products import Products
from mkl.newton.task import Task
from mkl.newton.weight_step import Point
from mkl.numerics.boxqp import is_free
from mkl.numerics.cholesky import Cholesky, Factor, Reordered, factorise
from mkl.numerics.hessian import Hessian, LowRankHessian, block, less_outer

_RECIPROCAL = 0.9  # the whole correction overshoots more often
FREE_PER_WEIGHT = 3  # with fewer free samples for each non-zero weight, J is kinked
_MANY = 200  # weights, from which a Hessian of low rank is not formed


def curvature(
    tasks: Sequence[Task], point: Point[Inner], products: Products, among: Indices
) -> Hessian:
    """The Hessian among these weights, less the part that only their overall size causes.

    A hard margin's J varies as 1/w, on which Newton's method gains just a third at each step.
    This is then nearly the Hessian of −1/J, which is convex too and nearly linear.
    """
    w, parts = point.w[among], []
    kept = int(np.count_nonzero(w))
    for t, task in enumerate(tasks):
        free = is_free(point.beta[t], task.lo, task.hi, task.epsilon).nonzero()[0]
        if point.drift and len(free) < FREE_PER_WEIGHT * kept and not task.is_hard:
            task, free = _softened(task, point, t, free, 2 * FREE_PER_WEIGHT * kept)
        if len(free) > (task.total is not None):
            parts.append((t, task, free))
    m = len(w)
    terms = (
        (products.at(among, t, free), point.inner.rough_factor(task, free, m), task, free)
        for t, task, free in parts
    )
    rank = sum(len(free) for *_, free in parts)
    if is_low_rank(rank, m):
        V = np.vstack([_root(*term) for term in terms])
        H: Hessian = LowRankHessian(np.zeros(m), V, np.ones(len(V)))
    else:
        H = sum((_hessian(*term) for term in terms), np.zeros((m, m)))
    return without_size(H, point, among)


def without_size(H: Hessian, point: Point[Inner], among: Indices) -> Hessian:
    """The last step of `curvature`, in the memory of H."""
    w = point.w[among]
    along = H @ w
    whole = max(2 * abs(point.value), float(along @ w)) or 1.0
    return less_outer(H, along, whole / _RECIPROCAL)


def is_low_rank(rank: int, m: int) -> bool:
    """Whether a Hessian among m weights is better kept as its factors."""
    return m >= _MANY and 0 < rank < 0.7 * m


def fading(u: Floats, wanted: Floats | float) -> Floats:
    """What scales H to its mean over the step that takes the gradient from u to `wanted`.

    Each u_i varies about as 1/(w_i + a)², so a small weight's curvature fades as it grows, and
    plain Newton steps would only double it. Scaled, they are Newton steps on 1/√u instead.
    """
    ratio = np.divide(wanted, u, out=np.ones(len(u)), where=np.minimum(u, wanted) > 0)
    root = np.sqrt(np.minimum(np.maximum(ratio, 1e-6), 1e6))
    return np.sqrt(root * (1 + root) / 2)


def _softened(
    task: Task, point: Point[Inner], t: int, free: Indices, most: int
) -> tuple[Task, Indices]:
    """Count as free, under a ridge, up to `most` samples that a step like the last would free.

    Where few samples are free, each further one is a kink in J. A model blind to them overshoots.
    """
    beta, reach = point.beta[t], 0.6 * point.drift
    distance = distance_from_free(task, beta, point.f[t])
    distance[free] = np.inf
    near = np.flatnonzero(distance < reach)
    if not (len(near) and beta.any()):
        return task, free
    near, tau = near[np.argsort(distance[near])[:most]], task.tau.copy()
    tau[near] += 3 * reach * np.abs(beta).sum() / (beta @ beta)
    return replace(task, tau=tau), np.union1d(free, near)


def _hessian(Q: Floats, factor: Factor, task: Task, free: Indices) -> Floats:
    if task.covariates:
        return _hessian_across(Q, factor, orth(task.terms[free], 1e-9))
    if task.total is None:
        return factor.inner(Q)
    B = np.ones((len(Q) + 1, Q.shape[1]))
    # P ignores constants, and they would only add rounding.
    np.subtract(Q, Q.sum(axis=1, keepdims=True) / Q.shape[1], out=B[:-1])
    G = factor.inner(B)
    return block(less_outer(G, G[-1].copy(), G[-1, -1]), slice(-1))


def _hessian_across(Q: Floats, factor: Factor, X: Floats) -> Floats:
    """The same where Xᵀβ = 0, for X with orthonormal columns."""
    m = len(Q)
    G = factor.inner(np.vstack([Q - Q @ X @ X.T, X.T]))
    return G[:m, :m] - G[:m, m:] @ np.linalg.solve(G[m:, m:], G[m:, :m])


def _root(Q: Floats, factor: Factor, task: Task, free: Indices) -> Floats:
    """V with VᵀV equal to `_hessian`, and a row for each free sample."""
    if not isinstance(factor, Cholesky | Reordered):
        return np.triu(factorise(_hessian(np.eye(len(free)), factor, task, free).copy()).U) @ Q.T
    X = task.terms[free]
    X = orth(X, 1e-9) if task.covariates else X / len(X) ** 0.5
    V, held = factor.whitened(Q - Q @ X @ X.T), np.linalg.qr(factor.whitened(X.T).T)[0]
    return (V - V @ held @ held.T).T
