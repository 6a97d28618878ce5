"""Machines on a kernel that stays fixed, along a grid of C. The notation is that of `inner`.

Choosing among kernels takes thousands of small fits, in which NumPy's overhead would outweigh the
arithmetic. So a small kernel is fetched once, and each step goes straight to the compiled solver.
`Trainer` then finishes whatever that leaves short of the accuracy, and all other problems.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mkl.arrays import Floats
from mkl.kernels.stacks.base import Stack
from mkl.newton.bounds import Primal, covariate_parts, primal_of
from mkl.newton.box_loops import MOST_SAMPLES
from mkl.newton.boxes import Boxes, BoxPath, RidgePath
from mkl.newton.inner import Inner, infinite_beyond, inseparable, settled, slopes
from mkl.newton.task import Task
from mkl.numerics.cholesky import Factor, factorise, solve_with_sum

_FEW, _MOST_HELD = 512, MOST_SAMPLES  # samples


@dataclass(frozen=True)
class Machines:
    """Scores f + bias of S steps and T tasks: (S, T, N), (S, T, N) and (S, T).

    With covariates, f is Kβ + effects @ design.T, and `effects` is (S, T, p).
    """

    beta: Floats
    f: Floats
    bias: Floats
    effects: Floats | None = None


class Trainer:
    """Solves one task at a time on K(μ), whatever its kind and size."""

    def __init__(self, stack: Stack, mu: Floats, accuracy: float) -> None:
        self.inner, self.accuracy = Inner(stack.combine(mu)), accuracy
        self._variance = float(np.abs(mu) @ stack.summary.variance)

    def solve(self, task: Task, like: tuple[Floats, Floats] | None = None) -> tuple[Floats, Floats]:
        """β and f, from the best multiple of those of a `like` task, or else from nothing."""
        if like and (factor := task.multiple(*like)):
            beta, f = task.snapped(factor * like[0]), factor * like[1]
            if task.covariates:  # their effects do not grow with β
                f -= (factor - 1) * (like[1] - self.inner.product(like[0]))
        else:
            beta, f = self.inner.start(task)
        ceiling = infinite_beyond([task], self._variance)
        if self.inner.improve(task, beta, f, self.accuracy, ceiling) > ceiling:
            raise inseparable()
        return beta, f


def trained(tasks: Sequence[Task], stack: Stack, mu: Floats, accuracy: float) -> Primal:
    """One machine on K(μ)."""
    trainer = Trainer(stack, mu, accuracy)
    is_small = stack.size <= _FEW and trainer.inner.K.low_rank_part() is None
    if is_small and (boxes := Boxes.of(tasks)):
        (beta,), (f,), bias = BoxPath.at(boxes).solve(stack.matrix(mu), accuracy / 4)
        if not np.isnan(bias).any() and np.vdot(beta, f) >= 0:  # or `trainer` says what is wrong
            return primal_of(tasks, beta, f, trainer.inner)
    beta, f = np.stack([trainer.solve(task) for task in tasks], axis=1)
    return primal_of(tasks, beta, f, trainer.inner)


class Grid:
    """The T tasks of a machine at each of S values of its C, which rise."""

    def __init__(self, steps: Sequence[Sequence[Task]]) -> None:
        self._steps, self._shape = steps, (len(steps), len(steps[0]), len(steps[0][0].c))
        is_small = self._shape[2] <= _MOST_HELD
        self._compiled = (BoxPath.of(steps) or RidgePath.of(steps)) if is_small else None

    @cached_property
    def _paths(self) -> list["_Path"]:
        return [_Path(tasks) for tasks in zip(*self._steps, strict=True)]

    def solve(self, stack: Stack, mu: Floats, accuracy: float) -> Machines:
        """Train on K(μ), until the slopes agree to `accuracy` of their natural size."""
        steps, tasks, size = self._shape
        K, held = stack.combine(mu), None
        if (steps > 1 or self._compiled) and size <= _MOST_HELD and K.low_rank_part() is None:
            held = _HeldKernel(K.shared_block(np.arange(size)))
        if held and self._compiled:
            found = Machines(*self._compiled.solve(held.matrix, accuracy))
            if not np.isnan(found.bias).any():
                return found
        trainer, (beta, f) = Trainer(stack, mu, accuracy), np.zeros((2, tasks, steps, size))
        biases = [path.solve(trainer, held, beta[t], f[t]) for t, path in enumerate(self._paths)]
        found = Machines(beta.swapaxes(0, 1), f.swapaxes(0, 1), np.transpose(biases))
        first = [path.tasks[0] for path in self._paths]
        if not first[0].covariates:
            return found
        own = np.array([[trainer.inner.product(row) for row in step] for step in found.beta])
        parts = [covariate_parts(first, terms)[:2] for terms in found.f - own]
        effects, constants = map(np.array, zip(*parts, strict=True))
        f = found.f - constants[:, :, None]
        return Machines(found.beta, f, found.bias + constants, effects)


class _HeldKernel:
    """A whole matrix. Tasks with the same samples and τ, as classes have, share their factors."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix = matrix
        self._factors: dict[bytes, Factor] = {}

    def factor(self, task: Task) -> Factor:
        rows = task.rows
        key = rows.tobytes() + task.tau.tobytes()
        if key in self._factors:
            return self._factors[key]
        whole = len(rows) == len(self.matrix)
        M = self.matrix.copy() if whole else self.matrix[np.ix_(rows, rows)]
        M.flat[:: len(M) + 1] += task.tau[rows]
        factor = factorise(M)
        if (len(self._factors) + 1) * M.size <= 4 * _MOST_HELD**2:
            self._factors[key] = factor
        return factor


class _Path:
    """One task at each value of C. Its methods fill β and f, each of shape (S, N)."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks, first = tasks, tasks[0]
        self._all = Task.stacked(tasks)
        self._alike = all((one.epsilon, one.total) == (first.epsilon, first.total) for one in tasks)

    def solve(self, trainer: Trainer, held: _HeldKernel | None, beta: Floats, f: Floats) -> Floats:
        """Returns the intercepts."""
        tolerance = trainer.accuracy * self.tasks[0].unit
        if self.tasks[0].covariates:
            held = None
        if held and self._is_linear:
            self._by_factors(held, beta, f)
        else:
            self._by_trainer(trainer, range(len(beta)), beta, f)
            return self._intercepts(*self._extreme_slopes(beta, f))
        top, bottom = self._extreme_slopes(beta, f)
        if len(short := np.flatnonzero(~(top - bottom <= 2 * tolerance))):
            self._by_trainer(trainer, short.tolist(), beta, f)
            top, bottom = self._extreme_slopes(beta, f)
        return self._intercepts(top, bottom)

    @cached_property
    def _is_linear(self) -> bool:
        return all(task.is_linear for task in self.tasks)

    def _by_factors(self, held: _HeldKernel, beta: Floats, f: Floats) -> None:
        for step, task in enumerate(self.tasks):
            rows = task.rows
            beta[step, rows] = solve_with_sum(held.factor(task), task.c[rows], task.total)[0]
        f[:] = beta @ held.matrix

    def _by_trainer(self, trainer: Trainer, steps: Sequence[int], beta: Floats, f: Floats) -> None:
        for step in steps:
            before = (beta[step - 1], f[step - 1]) if step else None
            beta[step], f[step] = trainer.solve(self.tasks[step], before)

    def _extreme_slopes(self, beta: Floats, f: Floats) -> tuple[Floats, Floats]:
        """For each step, the steepest slope on raising a β, and the flattest on lowering one."""
        if self._alike:
            up, down = slopes(self._all, settled(self._all, beta), f)
        else:
            steps = zip(self.tasks, beta, f, strict=True)
            up, down = np.stack([slopes(one, settled(one, b), g) for one, b, g in steps], axis=1)
        return up.max(axis=1), down.min(axis=1)

    def _intercepts(self, top: Floats, bottom: Floats) -> Floats:
        return np.where([task.total is None for task in self.tasks], 0.0, _midway(top, bottom))


def _midway(top: Floats, bottom: Floats) -> Floats:
    """Between the steepest slope on raising a β and the flattest on lowering one, if finite."""
    top = np.where(np.isfinite(top), top, bottom)
    return (top + np.where(np.isfinite(bottom), bottom, top)) / 2
