"""Tasks with finite bounds and no ridge, as the hinge and SVR have, on a matrix that is held.

On few samples, NumPy's overhead for each task outweighs the arithmetic. So the tasks are the rows
of (T, N) arrays, and a whole path of C is one compiled call. The notation is `task`'s.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mkl.arrays import Array, Floats
from mkl.newton import box_loops
from mkl.newton.task import Task
from mkl.numerics.boxqp import BoxQP

_CLEAR = 0.99  # of a bound
_RUN = 64  # entries; the compiler leaves the rest of a row to slower loops


@dataclass(frozen=True)
class Boxes:
    """`rows` is a `Task` whose arrays have a row for each task. β and f have their shape.

    Its `gain`, `dual` and `primal` are the sums over the tasks.
    """

    rows: Task

    @classmethod
    def of(cls, tasks: Sequence[Task]) -> "Boxes | None":
        """None, unless all are of this kind, with an intercept and one epsilon."""
        if not _are_plain(tasks):
            return None
        rows = Task.stacked(tasks)
        return None if rows.tau.any() or not np.isfinite(rows.hi - rows.lo).all() else cls(rows)

    @cached_property
    def units(self) -> Floats:
        """(T,): the natural size of a slope."""
        spread = self.rows.c.std(axis=1, where=self.rows.lo < self.rows.hi)
        return np.where(spread > 0, spread, 1.0)

    def is_slack(self, beta: Floats) -> bool:
        """Whether every β keeps clear of those bounds that are not 0."""
        return bool((beta <= _CLEAR * self.rows.hi).all() and (beta >= _CLEAR * self.rows.lo).all())

    def widens(self, other: "Boxes") -> bool:
        """Whether these are the other's tasks, but that bounds other than 0 may lie further out."""
        new, old = self.rows, other.rows
        pairs = (new.hi, old.hi), (-new.lo, -old.lo)
        wider = all(np.where(b, a >= b, a == 0).all() for a, b in pairs)
        return wider and new.epsilon == old.epsilon and np.array_equal(new.c, old.c)

    def multiples(self, beta: Floats, f: Floats) -> Floats:
        """(T,): `Task.multiple` of each row."""
        rows, mass, form = self.rows, np.abs(beta).sum(axis=1), np.vecdot(beta, f)
        with np.errstate(divide="ignore", invalid="ignore"):
            room = np.where(beta > 0, rows.hi, rows.lo) / beta
            most = room.min(axis=1, where=beta != 0, initial=np.inf)
            best = np.minimum(most, (np.vecdot(rows.c, beta) - rows.epsilon * mass) / form)
        is_balanced = np.abs(beta.sum(axis=1)) <= 1e-10 * mass
        return np.where(is_balanced & (form > 0) & (best > 0), best, 0.0)


class BoxPath:
    """The same tasks at each step s, in boxes `growth[s]` times as large as at the one before."""

    def __init__(self, steps: Sequence[Boxes], growth: Floats) -> None:
        self._steps, self._growth, self._epsilon = steps, growth, float(steps[0].rows.epsilon)
        self._boxes = np.array([(one.rows.c, one.rows.lo, one.rows.hi) for one in steps], float)
        count, n = self._boxes.shape[2:]
        self._distances, self._slopes = _padded(n, n), _padded(3 * count, n).reshape(count, 3, -1)
        self._distances[:, n:], self._slopes[:] = 1, [[0], [-np.inf], [np.inf]]
        self._K, self._unit = np.empty((0, 0)), 1.0

    @classmethod
    def at(cls, boxes: Boxes) -> "BoxPath":
        """That of a single step."""
        return cls([boxes], np.ones(1))

    @classmethod
    def of(cls, tasks: Sequence[Sequence[Task]]) -> "BoxPath | None":
        """None, unless the tasks of these steps are such."""
        steps = [boxes for own in tasks if (boxes := Boxes.of(own))]
        if len(steps) < len(tasks):
            return None
        first, bounds = steps[0].rows, np.array([(one.rows.lo, one.rows.hi) for one in steps])
        sizes = np.abs(bounds).max(axis=(1, 2, 3), keepdims=True)
        growth = np.append(1.0, sizes[1:] / sizes[:-1])
        alike = all(o.rows.epsilon == first.epsilon and (o.rows.c == first.c).all() for o in steps)
        proportional = np.abs(bounds / sizes - bounds[0] / sizes[0]).max() < 1e-14
        return cls(steps, growth) if alike and proportional and (growth >= 1).all() else None

    def hold(self, K: Floats) -> None:
        """Take this matrix as the kernel."""
        K, diagonal = np.ascontiguousarray(K, float), np.array(K.diagonal(), float)
        self._K, self._unit = K, float(np.abs(diagonal).max()) or 1.0
        box_loops.fill_distances(K, diagonal, self._unit, self._distances)

    def improve(self, beta: Floats, f: Floats, tolerances: Floats) -> Floats:
        """Fill in β and f = βK, each (S, T, N), from a start at the first step.

        It gives the (S, T) intercepts. They are NaN from where some task missed its tolerance.
        """
        bias, step, before = np.full(beta.shape[:2], np.nan), 0, -1
        kernel = self._K, self._distances, self._unit, self._slopes
        given = *kernel, self._boxes, self._epsilon, self._growth, tolerances
        while before < (step := box_loops.follow(*given, step, beta, f, bias)) < len(beta):
            rows, before = self._steps[step].rows, step
            for t in np.flatnonzero(np.isnan(bias[step])).tolist():
                g = rows.c[t] - f[step, t]
                program = BoxQP(self._K, g, beta[step, t], rows.lo[t], rows.hi[t], self._epsilon)
                program.solve(tolerances[t])
                f[step, t] = rows.c[t] - g
        return bias

    def solve(self, K: Floats, accuracy: float) -> tuple[Floats, Floats, Floats]:
        """β, f and the intercepts, from nothing."""
        beta, f = np.zeros((2, *self._boxes[:, 0].shape))
        self.hold(K)
        return beta, f, self.improve(beta, f, accuracy * self._steps[0].units)


class RidgePath:
    """The same tasks under another ridge at each step, as the squared hinge has.

    All tasks share the ridge, so it can join the kernel.
    """

    def __init__(self, boxes: Boxes, ridges: Floats) -> None:
        self._boxes, self._ridges, self._path = boxes, ridges, BoxPath.at(boxes)

    @classmethod
    def of(cls, tasks: Sequence[Sequence[Task]]) -> "RidgePath | None":
        """None, unless the tasks of these steps are such, and no linear system solves them."""
        first, every = tasks[0][0], [task for own in tasks for task in own]
        if first.is_linear or not (first.is_smooth and _are_plain(every)):
            return None
        table = np.array([[task.table for task in own] for own in tasks]).transpose(2, 0, 1, 3)
        (c, lo, hi), tau = table[:3, 0].copy(), table[3]
        if not ((table[:3] == table[:3, :1]).all() and (tau == tau[:, :1]).all()):
            return None
        return cls(Boxes(Task(c, lo, hi, 0 * c, first.epsilon)), tau[:, 0])

    def solve(self, K: Floats, accuracy: float) -> tuple[Floats, Floats, Floats]:
        """As `BoxPath.solve`."""
        boxes, ridged = self._boxes, K.copy()
        beta, f = np.zeros((2, len(self._ridges), *boxes.rows.c.shape))
        bias = np.full(beta.shape[:2], np.nan)
        for s, tau in enumerate(self._ridges):
            if s:
                scores = f[s - 1] + tau * beta[s - 1]
                factors = boxes.multiples(beta[s - 1], scores)[:, None]
                beta[s], f[s] = boxes.rows.snapped(factors * beta[s - 1]), factors * scores
            np.fill_diagonal(ridged, K.diagonal() + tau)
            self._path.hold(ridged)
            bias[s] = self._path.improve(beta[s, None], f[s, None], accuracy * boxes.units)[0]
            if np.isnan(bias[s]).any():
                break
            f[s] -= tau * beta[s]
        return beta, f, bias


def _are_plain(tasks: Sequence[Task]) -> bool:
    """Whether all have an intercept, no covariates, and one epsilon."""
    epsilon = tasks[0].epsilon
    return not any(one.covariates or one.total != 0 or one.epsilon != epsilon for one in tasks)


def _padded(count: int, n: int) -> Array:
    """Rows of at least n numbers in single precision, each of which starts a line of the cache."""
    width = -(-n // _RUN) * _RUN
    room = np.empty(count * width + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][: count * width].reshape(count, width)
