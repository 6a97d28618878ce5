"""The conic programs, in cvxpy. Their optimal value is the fit's `objective`.

Regions state their own constraints and support functions. The notation is that of
`mkl.formulations.saddle`; Theorems are those of Lanckriet et al., JMLR 5 (2004).
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np

from mkl.arrays import Floats, Indices
from mkl.errors import InputError, SolverError
from mkl.formulations.angle import Angle
from mkl.formulations.saddle import Saddle, Task
from mkl.formulations.weights.base import Coordinates, Region
from mkl.kernels.stacks.base import Stack
from mkl.memory import require_memory

if TYPE_CHECKING:
    from mkl.formulations.problem import Problem

# The objective, the constraints, and how to read w from the solution.
Parts = tuple[Any, list[Any], Callable[[], Any]]
_BYTES_PER_COEFFICIENT = 150  # while cvxpy compiles the program


class ConicProgram(cp.Problem):
    """A `cvxpy.Problem` that knows where its weights are."""

    source: "Problem"
    read: Callable[[], Any]

    def weights(self) -> Floats:
        """μ, after `solve`, exactly as the solver left it but for its size."""
        w = self.read()
        if w is None or not np.isfinite(w).all() or not np.sum(w) > 0:
            raise SolverError(f"the conic program has no weights (its status is {self.status})")
        w = np.atleast_1d(w)
        signed = self.source.region.support_program() is None
        return self.source.weights_at(w if signed else np.maximum(w, 0))


def conic_program(problem: "Problem", form: str) -> ConicProgram:
    if form not in ("auto", "lmi", "compact"):
        raise InputError(f'form must be "auto", "lmi" or "compact", not {form!r}')
    region, goal = problem.region, problem.goal
    signed = region.support_program() is None
    lmi = form == "lmi" or (form == "auto" and signed)
    if lmi or signed or isinstance(goal, Saddle):
        copies = len(goal.tasks) if isinstance(goal, Saddle) else 1
        size = _BYTES_PER_COEFFICIENT * copies * region.size * float(problem.stack.size) ** 2
        require_memory(size, "the conic program", 'use solver="newton"')
    if isinstance(goal, Angle):
        parts = _alignment_lmi(goal, region) if lmi else _alignment_compact(goal, region)
    elif lmi:
        parts = _saddle_lmi(goal, region)
    elif signed:
        raise InputError('signed weights have no QCQP; use form="lmi"')
    else:
        parts = _saddle_qcqp(goal, region)
    program = ConicProgram(*parts[:2])
    program.source, program.read = problem, parts[2]
    return program


def combined(
    space: Coordinates, w: Any, stack: Stack, view: Callable[[Floats], Floats] = lambda K: K
) -> Any:
    """Σ w_i view(K_i) / r_i, over the live kernels that `stack` has."""
    own = np.flatnonzero(space.live < len(stack))
    terms = np.array([view(stack.kernel(space.live[i])) / space.r[i] for i in own])
    terms = (terms + terms.transpose(0, 2, 1)) / 2
    return cp.reshape(terms.reshape(len(own), -1).T @ w[own], terms.shape[1:], order="C")


def _saddle_lmi(goal: Saddle, region: Region) -> Parts:
    """Theorem 16, for any task."""
    w = cp.Variable(region.size, name="w")
    constraints = [*region.cone_constraints(w), region.size_constraint(w)]
    value = region.pull / 2 * cp.sum_squares(w - 1 / region.size) if region.pull else 0
    for task in goal.tasks:
        rows, n = task.rows, len(task.rows)
        v, t = task.c[rows], cp.Variable((1, 1))
        if task.total is not None:
            bias = cp.Variable()
            v, value = v - bias, value + task.total * bias
        if task.epsilon:
            forgiven = cp.Variable(n)
            v = v - forgiven
            constraints.append(cp.abs(forgiven) <= task.epsilon)
        for bound, sign in (task.hi[rows], 1), (task.lo[rows], -1):
            if len(finite := np.flatnonzero(np.isfinite(bound))):
                slack = cp.Variable(len(finite), nonneg=True)
                v = v - sign * np.eye(n)[:, finite] @ slack
                value += sign * bound[finite] @ slack
        K = combined(region.space, w, region.space.stack, _on(rows)) + np.diag(task.tau[rows])
        v = cp.reshape(v, (n, 1), order="C")
        constraints.append(cp.bmat([[K, v], [v.T, t]]) >> 0)
        value += t[0, 0] / 2
    return cp.Minimize(value), constraints, lambda: w.value


def _saddle_qcqp(goal: Saddle, region: Region) -> Parts:
    """Theorem 17, for any task. The weights are the multipliers of the quadratic constraints."""
    program = region.support_program()
    assert program is not None
    u, support, constraints = program
    betas = [cp.Variable(len(task.rows), name=f"beta{t}") for t, task in enumerate(goal.tasks)]
    pairs = list(zip(goal.tasks, betas, strict=True))
    gain = sum(_gain(task, beta, constraints) for task, beta in pairs)
    space, forms = region.space, []
    for i, r in zip(space.live, space.r, strict=True):
        K = space.stack.kernel(i) / r
        images = [_root(_on(task.rows)(K)) @ beta for task, beta in pairs]
        forms.append(cp.sum_squares(cp.hstack(images)) / 2)
    quadratic = cp.hstack(forms) <= u
    return cp.Maximize(gain - support), [*constraints, quadratic], lambda: quadratic.dual_value


def _gain(task: Task, beta: Any, constraints: list[Any]) -> Any:
    """`Task.gain` in cvxpy. The constraints on β are appended."""
    rows = task.rows
    for bound, sign in (task.hi[rows], 1), (task.lo[rows], -1):
        if len(finite := np.flatnonzero(np.isfinite(bound))):
            constraints.append(sign * beta[finite] <= sign * bound[finite])
    if task.total is not None:
        constraints.append(cp.sum(beta) == task.total)
    gain = task.c[rows] @ beta
    if task.epsilon:
        gain -= task.epsilon * cp.norm1(beta)
    if task.is_smooth:
        gain -= cp.sum_squares(cp.multiply(np.sqrt(task.tau[rows]), beta)) / 2
    return gain


def _alignment_lmi(goal: Angle, region: Region) -> Parts:
    """Theorem 23: trace(A) ≤ 1 with A ⪰ KᵀK bounds the Frobenius norm of K."""
    space, n = region.space, region.space.stack.size
    w, A = cp.Variable(region.size, name="w"), cp.Variable((n, n), symmetric=True, name="A")
    J = np.eye(n) - goal.center / n
    K = combined(space, w, space.stack, lambda K: J @ K @ J / n**0.5)
    schur = cp.bmat([[A, K.T], [K, np.eye(n)]]) >> 0
    constraints = [*region.cone_constraints(w), cp.trace(A) <= 1, schur]
    return cp.Maximize(goal.q @ w), constraints, lambda: w.value


def _alignment_compact(goal: Angle, region: Region) -> Parts:
    w = cp.Variable(region.size, name="w")
    constraints = [*region.cone_constraints(w), cp.norm(_root(goal.S) @ w) <= 1]
    return cp.Maximize(goal.q @ w), constraints, lambda: w.value


def _on(rows: Indices) -> Callable[[Floats], Floats]:
    return lambda K: K[np.ix_(rows, rows)]


def _root(K: Floats) -> Floats:
    """R with RᵀR = K, and as few rows as the rank of K allows."""
    values, vectors = np.linalg.eigh(K)
    kept = values >= min(1e-14 * values[-1], values[-1])
    return (vectors[:, kept] * np.sqrt(np.maximum(values[kept], 0))).T
