"""The inner problem: the best β at one μ. The notation is that of `mkl.newton.task`."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.errors import InputError
from mkl.kernels.stacks.base import Combination
from mkl.newton.stiffened import Stiffened
from mkl.newton.task import Task
from mkl.newton.task_loops import survey
from mkl.numerics.boxqp import BoxQP
from mkl.numerics.cholesky import Factor, solve_across, solve_with_sum
from mkl.numerics.conjugate_gradients import ConjugateGradients

_WHOLE_UP_TO = 256  # samples; so few are not worth choosing among
_MANY_FREE, _FREE_PER_SIDE = 1400, 60  # from which products cost less than a factorisation
_ROUGH_FROM = 1500  # samples
_PIVOT_TURNS = 8
_ROUNDING = 1e-11  # of the largest β: what a sum over many samples can leave
_FEW_FREE = 2
_MULTIPLIER_ROUNDS = 40
_PATIENCE = 3  # rounds without progress, after which only rounding is left


def slopes(task: Task, beta: Floats, f: Floats) -> tuple[Floats, Floats]:
    """The dual objective's slope on raising each β, and on lowering it; infinite at a bound."""
    up, down = np.empty(beta.shape), np.empty(beta.shape)
    survey(task.table, float(task.epsilon), beta.ravel(), f.ravel(), up.ravel(), down.ravel())
    return up, down


def settled(task: Task, beta: Floats) -> Floats:
    """β, with the entries that only the rounding of 1ᵀβ = s keeps off a bound put on it.

    Where all are at their bounds, one such entry would pass for free, and would set the intercept.
    """
    near = _ROUNDING * np.abs(beta).max(axis=-1, keepdims=True)
    beta = np.where(np.abs(beta) <= near, 0.0, beta)
    return np.where(
        task.hi - beta <= near, task.hi, np.where(beta - task.lo <= near, task.lo, beta)
    )


def intercept(task: Task, beta: Floats, f: Floats) -> float:
    """The multiplier of 1ᵀβ = s: the slope that free samples share, as in LIBSVM."""
    if task.total is None:
        return 0.0
    spare, epsilon = np.empty(len(beta)), float(task.epsilon)
    *ends, _, free, level = survey(task.table, epsilon, beta, f, spare, spare)
    if free <= _FEW_FREE:
        *ends, _, free, level = survey(task.table, epsilon, settled(task, beta), f, spare, spare)
    if free:
        return level / free
    ends = [end for end in ends if math.isfinite(end)]
    return sum(ends) / len(ends)


def distance_from_free(task: Task, beta: Floats, f: Floats) -> Floats:
    """How far each sample's score must move to free it: −∞ if it is free, and ∞ if unlabelled."""
    (up, down), bias = slopes(task, beta, f), intercept(task, beta, f)
    return np.where(up == down, -np.inf, np.minimum(bias - up, down - bias))


def _unexplained(task: Task, beta: Floats, f: Floats) -> Floats:
    """The further effects that best level the slopes of the free samples, if those are many."""
    up, down = slopes(task, beta, f)
    terms, free, first = task.terms, up == down, int(task.total is not None)
    if free.sum() <= 2 * terms.shape[1]:
        return np.zeros(len(f))
    return terms[:, first:] @ np.linalg.lstsq(terms[free], up[free], rcond=0.03)[0][first:]


def infinite_beyond(tasks: Sequence[Task], variance: float) -> float:
    """The J past which a hard margin counts as none: under 1e-5 of the samples' spread."""
    return 0.5e10 / variance if variance > 0 and any(task.is_hard for task in tasks) else np.inf


def inseparable() -> InputError:
    return InputError(
        "these kernels do not separate the classes, so there is no hard margin; give a finite C"
    )


def refuse_indefinite(K: Combination) -> NoReturn:
    """βᵀKβ is far below zero, and the inner problem may have no optimum."""
    K.require_definite()
    raise InputError(
        "at this C, the rounding in the kernels outweighs the kernels; lower C, save them "
        "with more digits, or pass --repair clip (in Python, use mkl.kernels.Preparation)"
    )


def _key(rows: Indices, tau: Floats) -> bytes:
    return rows.tobytes() + tau.tobytes()


@dataclass
class Inner:
    """Solves tasks on the kernel K. Those with the same free samples share a factorisation."""

    K: Combination
    deadline: float = np.inf
    _last: tuple[bytes, Factor] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self._low_rank = None
        if part := self.K.low_rank_part():
            from mkl.newton.low_rank import ProximalSteps  # it loads scipy.optimize

            self._low_rank = ProximalSteps(*part, self.deadline)

    def factor(self, task: Task, rows: Indices) -> Factor:
        tau = task.tau[rows] + (self._low_rank.sigma if self._low_rank else 0.0)
        key = _key(rows, tau)
        if self._last is None or self._last[0] != key:
            self._last = None  # frees the memory first
            self._last = key, self.K.factor(rows, tau)
        return self._last[1]

    def rough_factor(self, task: Task, rows: Indices, sides: int) -> Factor:
        """One that is good to a few per cent, for this many right-hand sides."""
        dear = len(rows) >= max(_MANY_FREE, _FREE_PER_SIDE * sides)
        if self._last or self._low_rank or not dear or not self.K.multiplies_quickly:
            return self.factor(task, rows)
        tau = task.tau[rows]
        return ConjugateGradients(lambda B: self.K.times(rows, B) + B * tau)

    def forget(self) -> None:
        self._last = None

    def start(self, task: Task) -> tuple[Floats, Floats]:
        """A feasible β, and its f."""
        beta = task.start()
        return beta, self.product(beta)

    def improve(
        self, task: Task, beta: Floats, f: Floats, accuracy: float, ceiling: float = np.inf
    ) -> float:
        """Update β and f = Kβ in place, and return the dual value.

        Stops when the slopes agree to `accuracy` of their natural size, or the value passes
        `ceiling`.
        """
        if task.covariates and not task.is_linear:
            return self._by_multipliers(task, beta, f, accuracy, ceiling)
        best, least, idle = -np.inf, np.inf, 0
        up, down = np.empty(len(beta)), np.empty(len(beta))
        while True:
            form = float(beta @ f)
            value = task.gain(beta) - form / 2
            top, bottom, mass, free, level = survey(
                task.table, float(task.epsilon), beta, f, up, down
            )
            if task.total is None:
                top, bottom = max(top, -bottom), min(bottom, -top)
            violation = top - bottom
            tolerance = accuracy * (abs(value) / mass if mass else violation / 4)
            first = best == -np.inf
            # Where J is 0, rounding alone raises the value, but by nothing beside the gap.
            noise = max(1e-13 * abs(value), 1e-10 * mass * violation)
            gained = value > best + noise or violation < least / 2
            best, least, idle = max(best, value), min(least, violation), 0 if gained else idle + 1
            late = mass and time.monotonic() > self.deadline
            if not task.total and ceiling >= value > 0 and form < -1e-2 * value:
                refuse_indefinite(self.K)
            if task.is_hard and task.gain(beta) ** 2 > 2 * ceiling * max(form, 1e-300):
                return np.inf  # a multiple of β passes the ceiling, where steps might never get
            if not violation > max(tolerance, 0) or value > ceiling or idle >= _PATIENCE or late:
                return value
            if task.is_linear:
                slope = up[task.rows]
                if task.covariates:
                    change = self._linear_step_with_effects(task, slope, f)
                else:
                    change = self._linear_step(task, slope)
                beta[task.rows] += change
                f += self.K.dot(task.rows, change)
            elif self._low_rank:
                rows = np.flatnonzero((up >= bottom) | (down <= top))
                if self._low_rank.takes(rows):
                    f += self.K.dot(*self._low_rank.step(task, rows, beta, f, violation, tolerance))
                else:
                    self._box_step(task, rows, beta, f, tolerance / 2)
            else:
                level = level / free if free > _FEW_FREE else (top + bottom) / 2
                rows = self._working_set(task, up, down, level, free, first)
                # At a cold start among many samples, a rough solution shows which few matter.
                rough = first and not mass and len(rows) > _ROUGH_FROM
                depth = 0.1 if rough else self._depth(task, rows)
                self._box_step(task, rows, beta, f, max(tolerance / 2, violation * depth), rough)
            if task.is_hard and (stretch := task.multiple(beta, f)) > 1.1:
                beta *= stretch  # shows a vanishing margin far sooner than further rounds would
                f *= stretch

    def _depth(self, task: Task, rows: Indices) -> float:
        """How far to lower the violation in one round: not far, while violators are left out."""
        return 0.1 if self.K.largest_block <= len(rows) < len(task.rows) else 0.0

    def _linear_step(self, task: Task, slope: Floats) -> Floats:
        factor = self.factor(task, task.rows)
        if task.total is None:
            return solve_with_sum(factor, slope, None)[0]
        return solve_with_sum(factor, slope - slope.mean(), 0.0)[0]

    def _linear_step_with_effects(self, task: Task, slope: Floats, f: Floats) -> Floats:
        """The change in β. That in the covariates' effects is added to f."""
        terms, first = task.terms[task.rows], int(task.total is not None)
        plain = slope @ terms / len(slope)  # taken out beforehand, as it would only add rounding
        change, rest = solve_across(self.factor(task, task.rows), slope - terms @ plain, terms)
        f += task.terms[:, first:] @ (plain + rest)[first:]
        return change

    def _by_multipliers(
        self, task: Task, beta: Floats, f: Floats, accuracy: float, ceiling: float
    ) -> float:
        """`improve` under Qᵀβ = 0, which the box solvers cannot keep.

        Each round solves without that constraint, on the kernel K + ρQQᵀ and with the effects so
        far taken off the targets. What the added kernel fits then joins the effects. β changes only
        once the constraint holds.
        """
        assert task.covariates
        Q, rows, size = task.covariates.Q, task.rows, task.unit
        trial, own = beta.copy(), self.product(beta)
        effects = f - own + _unexplained(task, beta, f)
        stiffness, last, most = self._first_stiffness(task, size), np.inf, 0.0
        stiffest = 1e9 * stiffness
        limit = ceiling if task.is_hard else np.inf  # a round's value may pass J
        for _ in range(_MULTIPLIER_ROUNDS):
            free = Inner(Stiffened(self.K, stiffness**0.5 * Q), self.deadline)
            scores = own + stiffness * Q @ (trial @ Q)
            rest = replace(task, c=task.c - effects, covariates=None)
            if (value := free.improve(rest, trial, scores, accuracy, limit)) > limit:
                return value
            added, mass = stiffness * Q @ (trial @ Q), np.abs(trial).sum()
            own, effects, moved = scores - added, effects + added, np.abs(added[rows]).max()
            most = max(most, mass)
            # β only tends to 0 where the covariates leave nothing to fit.
            vanished = mass < 1e-8 * most or stiffness * mass < 1e-12 * size
            late = time.monotonic() > self.deadline
            if vanished or late or moved * mass <= accuracy * value or task.imbalance(trial) < 100:
                feasible = np.zeros(len(trial)) if vanished else task.repaired(trial)
                if task.allows(feasible):
                    beta[:], f[:] = feasible, own + self.product(feasible - trial) + effects
                    break
            if late:
                break
            if moved > last / 4 and stiffness < stiffest:
                stiffness, moved = 10 * stiffness, 10 * moved
            last = moved
        if self._low_rank and free._low_rank:  # the curvature needs it
            self._low_rank.sigma = free._low_rank.sigma
        return task.dual(beta, f)

    def _first_stiffness(self, task: Task, size: float) -> float:
        """A ρ at which the covariates cost less than the kernel does, and less than the loss."""
        rows = task.rows
        diagonal = self.K.block(rows[:: len(rows) // 16 + 1]).diagonal().mean()
        price = np.maximum(task.hi, -task.lo)[rows].mean() * len(rows) ** 0.5
        return float(diagonal + task.tau[rows].mean() + size / price) or 1.0

    def product(self, beta: Floats) -> Floats:
        """Kβ."""
        rows = np.flatnonzero(beta)
        return self.K.dot(rows, beta[rows]) if len(rows) else np.zeros(len(beta))

    def _working_set(
        self, task: Task, up: Floats, down: Floats, level: float, free: int, first: bool
    ) -> Indices:
        """The free samples, those whose slopes pass their `level`, and those that come nearest.

        After μ has moved, the free samples undo most violations, so the first set has few others.
        """
        n = len(task.rows)
        if n <= _WHOLE_UP_TO:
            return task.rows
        rise, fall = up - level, level - down
        urge = np.maximum(rise, fall)
        urgent = int(np.count_nonzero(urge >= 0))
        count = min(5 * urgent // 4 + 16, 7 * free // 4 + 32 if first and free else n)
        count = min(count, self.K.largest_block)
        if task.is_hard:  # few samples often show that there is no margin, and pivots are quick
            count = min(count, 2 * free + _WHOLE_UP_TO)
        if count >= 0.75 * n and n <= self.K.largest_block:
            return task.rows
        count = min(count, n - 1)
        if count < urgent:
            urge[up == down] += urge.max() / 2
            for side in rise, fall:  # a pair needs one of each
                ahead = np.argpartition(-side, count // 8)[: count // 8]
                urge[ahead[np.isfinite(side[ahead])]] = np.inf
        return np.sort(np.argpartition(-urge, count)[:count])

    def _box_step(
        self,
        task: Task,
        rows: Indices,
        beta: Floats,
        f: Floats,
        tolerance: float,
        rough: bool = False,
    ) -> None:
        """Solve for β on `rows` with the rest held, and update f. If `rough`, it may stop short."""
        n, before, (c, lo, hi, tau) = len(rows), beta[rows], task.table.take(rows, axis=1)
        self.forget()
        x = before.copy()
        with self.K.lent_block(rows, tau if task.is_smooth else None) as H:
            program = BoxQP(H, c - f[rows] - tau * x, x, lo, hi, task.epsilon)
            if rough:
                program.by_pairs(tolerance, n)
            by_pairs = rough or program.by_pairs_while_cheaper(tolerance)
            # Pairs would undo a short run of pivots, so those get several turns.
            for _ in range(0 if by_pairs else _PIVOT_TURNS):
                if program.by_pivots(tolerance) or time.monotonic() > self.deadline:
                    break
        if not np.abs(x).max() < 1e140:  # only negative curvature drives β so far
            refuse_indefinite(self.K)
        if program.factor:  # the curvature needs the same one
            self._last = _key(rows[program.free], tau[program.free]), program.factor
        beta[rows] = x
        if by_pairs and n == len(f):  # their short steps have kept the slopes exact
            f[:] = c - program.g - tau * x
        else:
            moved = (x != before).nonzero()[0]
            f += self.K.dot(rows[moved], (x - before)[moved])
