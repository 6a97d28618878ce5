"""What a weight set states.

Solvers work in w = r∘μ, over the kernels that are not constant. There, u is the negative gradient
of the objective, and H its Hessian.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.errors import InputError
from mkl.kernels.stacks.base import Combination, Stack
from mkl.kernels.stacks.gram import Gram
from mkl.numerics.hessian import Hessian
from mkl.options import Choice

if TYPE_CHECKING:
    from cvxpy import Constraint, Expression

SupportProgram: TypeAlias = "tuple[Expression, Expression, list[Constraint]]"


@dataclass(frozen=True)
class Coordinates:
    """The map between w and μ."""

    stack: Stack
    live: Indices  # the kernels that may have weight
    r: Floats  # their scales

    def mu(self, w: Floats) -> Floats:
        mu = np.zeros((*w.shape[:-1], len(self.stack)))
        mu[..., self.live] = w / self.r
        return mu

    def w(self, mu: Floats) -> Floats:
        return mu[..., self.live] * self.r

    def evened(self, w: Floats) -> Floats:
        """Identical kernels share their weight equally, which leaves K(μ) as it is."""
        w = w.copy()
        for group in self._twins:
            w[..., group] = w[..., group].mean(axis=-1, keepdims=True)
        return w

    @cached_property
    def _twins(self) -> list[Indices]:
        """Groups of coordinates whose scaled kernels are the same."""
        marks = self.stack.summary.fingerprint[self.live] / self.r[:, None]
        order = marks[:, 0].argsort()
        marks = marks[order]
        same = np.abs(marks[1:] - marks[:-1]).max(axis=1) <= 1e-11 * np.abs(marks[1:]).max(axis=1)
        if not same.any():
            return []
        return [group for group in np.split(order, np.flatnonzero(~same) + 1) if len(group) > 1]


@dataclass(frozen=True)
class Cut:
    """A `vector` a with aᵀw ≥ 0 over a feasible set, as far as a solver can tell.

    `factor` makes the F that is to prove it: a_i = ⟨FFᵀ, K_i / r_i + slack·I⟩.
    """

    vector: Floats
    factor: Callable[[], Floats]
    slack: float


class FeasibleSet(ABC):
    """A convex set of w, with a penalty ½·pull·‖w − uniform‖² on it."""

    def __init__(self, space: Coordinates, pull: float = 0.0) -> None:
        self.space, self.pull, self.size = space, pull, len(space.live)

    @property
    def is_flat(self) -> bool:
        """Whether this is the simplex with no penalty, where only J itself curves a step."""
        return False

    def uniform(self) -> Floats:
        return self.make_feasible(np.ones(self.size))

    def start(self) -> Floats:
        """Positive weights, which are about even. Their kernel may be at hand."""
        stack = self.space.stack
        if (mu := stack.anticipated) is not None:
            w = self.space.w(mu)
            if w.max() < 4 * w.min():
                return self.make_feasible(w)
        w = stack.start[self.space.live]
        return self.uniform() if w.min() == w.max() else self.make_feasible(w)

    def penalty(self, w: Floats) -> float:
        return 0.5 * self.pull * float(((w - 1 / self.size) ** 2).sum()) if self.pull else 0.0

    def has_idle(self, w: Floats) -> bool:
        """Whether some weights will be no `candidates`."""
        return False

    def candidates(self, w: Floats, u: Floats) -> Indices:
        """The weights that the next step may change."""
        return np.arange(self.size)

    def balancing(self, w: Floats, u: Floats) -> Floats:
        """The gradient at which w would be optimal, with the same uᵀw. Only speed rests on it."""
        return u

    def metric(self, w: Floats, among: Indices) -> Floats:
        """How to damp a step: a matrix, or its diagonal.

        The model holds only for changes that are small beside a weight.
        """
        w = w[among]
        typical = (w @ w) / np.abs(w).sum()
        return 1.3 * typical / (np.abs(w) + 0.3 * typical)

    def require_definite(self, K: Combination) -> None:
        """Refuse the kernel of a point of the feasible set if it is indefinite."""
        K.require_definite()

    @abstractmethod
    def make_feasible(self, w: Floats) -> Floats:
        """A point of the feasible set near w, or near a multiple of it."""

    @abstractmethod
    def support(self, u: Floats) -> float:
        """An upper bound on uᵀw − penalty(w) over the feasible set, in closed form.

        Bounds rest on it, so it must not depend on anything that a solver has done.
        """

    def cut(self, w: Floats, u: Floats) -> Cut | None:
        """What to add to u, where `support` ignores a constraint. w is nearly best for u."""
        return None

    def remarks(self, w: Floats) -> list[str]:
        """What the user should know about these weights."""
        return []

    @abstractmethod
    def step(self, w: Floats, u: Floats, H: Hessian, among: Indices) -> Floats:
        """The x that minimises ½(x − w)ᵀH(x − w) − uᵀx + penalty(x). H covers only `among`."""

    def nearest_in_cone(self, S: Gram, q: Floats, tol: float) -> Floats:
        """The v that minimises ½vᵀSv − qᵀv over the multiples of the feasible set's points."""
        raise NotImplementedError

    def cone_dual(self, S: Gram, q: Floats, v: Floats) -> tuple[Floats, Cut | None]:
        """A point near the nearest v, and a cut, for which the support of q − Sv is near 0."""
        return v, None

    @property
    def cones(self) -> tuple[int, ...]:
        """The side of each linear matrix inequality among the constraints."""
        return ()

    def variable(self) -> "Expression":
        """w in cvxpy, in the terms that conic solvers do best with."""
        import cvxpy as cp

        return cp.Variable(self.size, name="w")

    def cone_constraints(self, w: "Expression") -> list["Constraint"]:
        """cvxpy constraints that make w a non-negative multiple of a point of the feasible set."""
        return [w >= 0]

    @abstractmethod
    def size_constraint(self, w: "Expression") -> "Constraint":
        """The cvxpy constraint that, with those of the cone, puts w in the feasible set."""

    def support_program(self) -> "SupportProgram | None":
        """cvxpy's u, support(u) and constraints, if support never falls as u rises."""
        return None


class WeightSet(Choice, ABC):
    """The base of weight sets, which say where the weights may lie.

    A subclass is a frozen dataclass with a `name`, whose fields are its options.

    Methods
    -------
    feasible_set
    norm
    """

    @abstractmethod
    def feasible_set(self, space: Coordinates) -> FeasibleSet:
        """The set itself, as a `FeasibleSet` with its step, support function and conic form.

        Parameters
        ----------
        space : Coordinates
            The kernels, and the map between μ and the scaled weights w.
        """

    @abstractmethod
    def norm(self, w: Floats) -> float:
        """What to divide w by, to give it the size that the set prescribes.

        Parameters
        ----------
        w : ndarray of shape (m,)
            The scaled weights r∘μ.
        """

    def cone(self) -> "WeightSet":
        """The set with the same directions on 1ᵀw = 1, for a criterion that ignores size."""
        raise InputError(
            f"alignment ignores the size of the weights, so {self} cannot shape them; use plain "
            "non-negative or signed weights, or the margin criterion"
        )

    def basis(self, stack: Stack) -> Stack:
        """The kernels whose weights are learned."""
        return stack
