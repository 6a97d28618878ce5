"""The two bounds of a saddle problem, as a solver keeps track of them.

The upper one is the primal value of a machine. The lower one is an estimate, which only tells the
solver when to stop: the certificate computes it again, from the witness.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mkl.arrays import Floats
from mkl.kernels.stacks.base import Combination
from mkl.newton.inner import Inner, intercept
from mkl.newton.task import Task
from mkl.weights.base import Cut, FeasibleSet
from mkl.weights.witness import Witness


@dataclass(frozen=True)
class Primal:
    """Scores f + bias + effects @ design.T, with f = K(μ)β.

    `beta` and `f` are (T, N), `bias` is (T,), and `effects` is (T, p), or None without covariates.
    """

    beta: Floats
    f: Floats
    bias: Floats
    value: float  # primal, without the weights' penalty
    effects: Floats | None = None


@dataclass(frozen=True)
class Dual:
    """A β and a cut, with an estimate of the lower bound that they prove."""

    beta: Floats
    cut: Cut | None
    value: float
    scores: Floats | None = None  # as in `Witness`
    proof: Witness | None = None  # if `value` is no estimate, but was computed from this

    def witness(self, tasks: Sequence[Task]) -> Witness:
        return self.proof or Witness.of(np.array([*map(Task.repaired, tasks, self.beta)]), self.cut)


@dataclass(frozen=True)
class Bracket:
    """A point of the feasible set with its kernel and machine, and bounds on the optimum."""

    w: Floats
    K: Combination
    primal: Primal
    upper: float
    dual: Dual
    floor: float  # an objective smaller than this counts as zero

    @property
    def gap(self) -> float:
        return relative_gap(self.upper, self.dual.value, self.floor)

    def joined(self, other: "Bracket") -> "Bracket":
        """The better point, and the better lower bound."""
        better = self if self.upper < other.upper else other
        dual = self.dual if self.dual.value > other.dual.value else other.dual
        return better if better.dual is dual else replace(better, dual=dual)


def primal_of(tasks: Sequence[Task], beta: Floats, f: Floats, inner: Inner) -> Primal:
    """The machine of β and f, as `inner` has solved them."""
    own, effects, constants = f, None, np.zeros(len(tasks))
    if tasks[0].covariates:
        own = np.array([inner.product(row) for row in beta])
        effects, constants, terms = covariate_parts(tasks, f - own)
        f = own + terms
    biases = [*map(intercept, tasks, beta, f)]
    stretches, values = zip(*map(best_stretch, tasks, beta, f, biases), strict=True)
    by = np.array(stretches)[:, None]
    effects = None if effects is None else effects * by
    return Primal(beta * by, own * by, by[:, 0] * (constants + biases), sum(values), effects)


def covariate_parts(tasks: Sequence[Task], terms: Floats) -> tuple[Floats, Floats, Floats]:
    """From each task's Qγ: its effects in their own units, its constant, and Qγ less rounding."""
    parts = []
    for task, term in zip(tasks, terms, strict=True):
        assert task.covariates
        gamma = task.covariates.coordinates(term)
        parts.append((*task.covariates.in_own_units(gamma), task.covariates.Q @ gamma))
    effects, constants, exact = map(np.array, zip(*parts, strict=True))
    return effects, constants, exact


def best_stretch(task: Task, beta: Floats, f: Floats, bias: float | Floats) -> tuple[float, float]:
    """A factor for the whole model f + bias, and the primal value.

    A large C multiplies the rounding in the margins, and the hard margin makes it infinite. The
    model stretched until those margins hold is then the better one.
    """
    value, dual = task.primal(beta, f, bias), task.dual(beta, f)
    if task.epsilon or task.is_smooth or task.total or value - dual <= 1e-6 * dual:
        return 1.0, value
    held = np.abs(beta) < task.hi - task.lo
    least = (task.c * (f + bias))[held].min(initial=1.0)
    if least > 0:
        s = (1 + 1e-12) / least
        if (stretched := task.primal(s * beta, s * f, s * bias)) < value:
            return s, stretched
    return 1.0, value


def dual_of(gain: float, feasible: FeasibleSet, w: Floats, beta: Floats, u: Floats) -> Dual:
    """u_i = ½ Σ_t β_tᵀK_iβ_t / r_i, and `gain` is the rest of the dual objective."""
    cut = feasible.cut(w, u)
    most = feasible.support(u if cut is None else u + cut.vector)
    return Dual(beta.copy(), cut, gain - most)


def relative_gap(upper: float, lower: float, floor: float = 0.0) -> float:
    if not math.isfinite(upper - lower):
        return np.inf
    return (upper - lower) / max(abs(upper), abs(lower), floor) if upper > lower else 0.0
