"""The quadratic model of J(w).

With Q_i = K_i β / r_i, the Hessian of J is Q_F P Q_Fᵀ, where F is the free samples and P inverts
K(μ)_FF + τ on the subspace 1ᵀβ = 0.
"""

from collections.abc import Sequence

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.formulations.saddle import Task
from mkl.numerics.boxqp import is_free
from mkl.solvers.inner import Inner
from mkl.solvers.products import Products


def curvature(
    tasks: Sequence[Task],
    beta: Floats,
    inner: Inner,
    products: Products,
    among: Indices,
    w: Floats,
    size: float,
) -> Floats:
    """The Hessian among these weights, less the part that only their overall size causes.

    A hard margin's J varies as 1/w, on which Newton's method gains just a third at each step.
    This is then the Hessian of −1/J, which is convex too and nearly linear. `size` is |J|.
    """
    H = sum(hessian(task, beta[t], inner, products, t, among) for t, task in enumerate(tasks))
    along = H @ w
    return H - np.outer(along, along) / max(2 * size, along @ w)


def hessian(
    task: Task, beta: Floats, inner: Inner, products: Products, index: int, among: Indices
) -> Floats:
    free = np.flatnonzero(is_free(beta, task.lo, task.hi, task.epsilon))
    balanced = task.total is not None
    if len(free) <= balanced:
        return np.zeros((len(among),) * 2)
    B = np.ones((len(among) + 1, len(free)))
    B[:-1] = products.at(among, index, free)
    if balanced:  # P ignores constants, and they would only add rounding
        B[:-1] -= B[:-1].mean(axis=1, keepdims=True)
    G = inner.factor(task, free).inner(B)
    return G[:-1, :-1] - np.outer(G[-1, :-1], G[-1, :-1] * (balanced / G[-1, -1]))


def damping_metric(w: Floats) -> Floats:
    """Small weights are damped more: the model holds only for changes relative to their size."""
    typical = (w @ w) / np.abs(w).sum()
    return 1.3 * typical / (np.abs(w) + 0.3 * typical)
