"""The saddle problem that every criterion but alignment is a value of.

Minimise over μ the sum over tasks of

    J(μ) = max { cᵀβ − ε‖β‖₁ − ½βᵀ(K(μ) + diag τ)β : lo ≤ β ≤ hi, 1ᵀβ = s }.

β has all N entries, and lo = hi = 0 on unlabelled samples. The model is f + b, with f = K(μ)β.

Covariates Q add the constraint Qᵀβ = 0, and its multipliers γ add Qγ to the model. While solving,
f holds that term too. This changes no formula here, because βᵀQγ is 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.kernels.stacks.base import Stack
from mkl.newton import task_loops
from mkl.numerics.basis import Basis

_REPAIRS = 4


@dataclass(frozen=True)
class Task:
    """The dual problem of one kernel machine.

    It is to maximise cᵀβ − ε‖β‖₁ − ½βᵀ(K + diag τ)β over lo ≤ β ≤ hi with 1ᵀβ = s.

    Parameters
    ----------
    c, lo, hi, tau : ndarray of shape (N,)
        The targets, the bounds on β, and the ridge, which is positive for all samples or for none.
    epsilon : float
        The size of error that is free.
    total : float or None
        The sum s of β, or None for a machine without an intercept.
    covariates : Basis or None
        Unpenalised terms. `SaddleCriterion` adds them to the tasks that a subclass states.
    """

    c: Floats
    lo: Floats
    hi: Floats
    tau: Floats
    epsilon: float = 0.0
    total: float | None = 0.0
    covariates: Basis | None = None

    @staticmethod
    def stacked(tasks: Sequence["Task"]) -> "Task":
        """The first task, with the arrays of all as the rows of its own."""
        c, lo, hi, tau = np.array([(t.c, t.lo, t.hi, t.tau) for t in tasks]).swapaxes(0, 1).copy()
        return replace(tasks[0], c=c, lo=lo, hi=hi, tau=tau)

    @cached_property
    def rows(self) -> Indices:
        """The labelled samples."""
        return np.flatnonzero(self.lo < self.hi)

    @cached_property
    def table(self) -> Floats:
        """c, lo, hi and τ as the rows of one array, for compiled loops."""
        table = np.empty((4, *self.lo.shape))
        table[0], table[1], table[2], table[3] = self.c, self.lo, self.hi, self.tau
        return table.reshape(4, -1)

    @cached_property
    def unit(self) -> float:
        """The natural size of a slope."""
        return float(self.c[self.rows].std()) or 1.0

    @cached_property
    def is_linear(self) -> bool:
        """Whether β solves a linear system."""
        unbounded = np.isinf(self.lo[self.rows]).all() and np.isinf(self.hi[self.rows]).all()
        return bool(unbounded and not self.epsilon)

    @cached_property
    def is_smooth(self) -> bool:
        """Whether τ > 0, which makes β unique."""
        return bool(self.tau.any())

    @cached_property
    def is_hard(self) -> bool:
        """Whether J is infinite at a kernel that does not separate the classes."""
        return bool(self.hi.max() == np.inf) and not self.is_smooth

    @cached_property
    def terms(self) -> Floats:
        """(N, k): the model's unpenalised columns: any intercept, and then the covariates."""
        ones = np.ones((len(self.c), int(self.total is not None)))
        return np.hstack([ones, self.covariates.Q]) if self.covariates else ones

    def imbalance(self, beta: Floats) -> float:
        """How far β is from Qᵀβ = 0, relative to the rounding of that product."""
        if not self.covariates:
            return 0.0
        Q = self.covariates.Q
        rounding = 1e-14 * (np.abs(beta) @ np.abs(Q)).max(initial=0.0)
        return float(np.abs(beta @ Q).max(initial=0.0) / (rounding or 1.0))

    def start(self) -> Floats:
        """A feasible β with few non-zero entries."""
        if not self.total:
            return np.zeros(len(self.c))
        before = np.cumsum(self.hi) - self.hi
        return np.clip(self.total - before, 0, self.hi)

    def multiple(self, beta: Floats, f: Floats) -> float:
        """The best factor for the β of a like task, such as this one at another C."""
        moved = beta != 0
        if not moved.any():
            return 0.0
        most = float((np.where(beta > 0, self.hi, self.lo)[moved] / beta[moved]).min())
        if self.total is not None and abs(beta.sum() - self.total) > 1e-10 * np.abs(beta).sum():
            return 0.0
        if self.imbalance(beta) > 1e3:
            return 0.0
        if self.total:
            return float(most >= 1 - 1e-12)
        slope = self.c @ beta - self.epsilon * np.abs(beta).sum()
        curvature = beta @ f + (self.tau * beta) @ beta
        return max(min(most, slope / curvature), 0.0) if curvature > 0 else 0.0

    def snapped(self, beta: Floats) -> Floats:
        """β, with the entries that rounding moved off a bound put back on it."""
        beta = np.where(beta >= self.hi * (1 - 1e-13), self.hi, beta)
        return np.where(beta <= self.lo * (1 - 1e-13), self.lo, beta)

    def allows(self, beta: Floats) -> bool:
        """Whether β is within its bounds, and has its sums but for the rounding of those."""
        if (beta < self.lo).any() or (beta > self.hi).any() or self.imbalance(beta) > 1:
            return False
        return self.total is None or abs(beta.sum() - self.total) <= 1e-14 * np.abs(beta).sum()

    def repaired(self, beta: Floats) -> Floats:
        """A feasible β near one that a solver's rounding has moved. Zeros stay where they can."""
        beta = np.clip(beta, self.lo, self.hi)
        if self.covariates:
            return self._projected(beta)
        if self.total is None or not (lacking := self.total - beta.sum()):
            return beta
        room = np.minimum(self.hi - beta if lacking > 0 else beta - self.lo, np.abs(beta))
        return np.clip(beta + lacking * room / (room.sum() or 1.0), self.lo, self.hi)

    def _projected(self, beta: Floats) -> Floats:
        """Towards `terms`ᵀβ = 0, with each entry moving in proportion to its room."""
        for _ in range(_REPAIRS):
            if self.allows(beta):
                break
            room = np.minimum(np.minimum(self.hi - beta, beta - self.lo), np.abs(beta))
            moves = self.terms * room[:, None]
            change = moves @ np.linalg.lstsq(self.terms.T @ moves, beta @ self.terms)[0]
            beta = np.clip(beta - change, self.lo, self.hi)
        return beta

    def gain(self, beta: Floats) -> float:
        """The part of the dual objective that does not depend on the kernel."""
        value = np.vdot(self.c, beta)
        if self.epsilon:
            value -= self.epsilon * np.abs(beta).sum()
        if self.is_smooth:
            value -= 0.5 * np.vdot(self.tau * beta, beta)
        return float(value)

    def dual(self, beta: Floats, f: Floats) -> float:
        """At most J(μ), for any feasible β."""
        return self.gain(beta) - 0.5 * float(np.vdot(beta, f))

    def primal(self, beta: Floats, f: Floats, bias: float | Floats) -> float:
        """The regularised loss of the model f + bias. At least J(μ), if K(μ) ⪰ 0."""
        loss = task_loops.loss(self.table, float(self.epsilon), (f + bias).ravel())
        loss += self.total * float(np.sum(bias)) if self.total else 0.0
        return 0.5 * float(np.vdot(beta, f)) + loss

    def near(self, centre: Floats, stiffness: float) -> "Task":
        """The same task less ½·stiffness·‖β − centre‖², up to a constant."""
        return replace(self, c=self.c + stiffness * centre, tau=self.tau + stiffness)


def negligible(tasks: Sequence[Task], stack: Stack, mu: Floats) -> float:
    """The size of a J that counts as zero. With s ≠ 0, J can vanish although β does not."""
    if any(task.covariates for task in tasks):  # which may fit the labels by themselves
        diagonal = float(np.abs(mu) @ stack.summary.diagonal)
        return 1e-9 * min(_cost_of_one_error(task, diagonal) for task in tasks)
    mass = sum(task.total**2 / len(task.rows) for task in tasks if task.total)
    return 1e-6 * mass * float(np.abs(mu) @ stack.summary.diagonal) if mass else 0.0


def _cost_of_one_error(task: Task, diagonal: float) -> float:
    """About what one sample adds to J, whether the kernel fits it or the loss pays for it."""
    rows = task.rows
    size, price = task.c[rows].std(), np.maximum(task.hi, -task.lo)[rows].min()
    return float(size * min(size / (diagonal + task.tau[rows].mean()), price))
