"""The goal of a kernel machine: minimise its training objective J. See `mkl.newton.task`."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, Generic

import numpy as np

from mkl.arrays import Floats
from mkl.errors import InputError, SolverError
from mkl.formulations.goals.base import ConicSize, Evidence, Goal, Program, Start
from mkl.newton.bounds import Bracket, Dual, Primal
from mkl.newton.boxes import Boxes
from mkl.newton.descent import Descent
from mkl.newton.inner import Inner, inseparable
from mkl.newton.outer_loop import OuterLoop
from mkl.newton.products import Products
from mkl.newton.task import Task
from mkl.newton.together import descent_of
from mkl.newton.weight_step import Point, S
from mkl.weights.base import FeasibleSet
from mkl.weights.witness import Witness

if TYPE_CHECKING:
    from cvxpy import Expression

_WITNESS_STEPS = 100
_WARM = 3e-4  # the first accuracy, where the weights are thought to be near the optimum


class TrainingObjective(Goal, Generic[S]):
    """The J of any machine that has an `OuterLoop`, with β of shape (`outputs`, N)."""

    def __init__(self, feasible: FeasibleSet, outputs: int) -> None:
        super().__init__(feasible)
        self._outputs = outputs

    @abstractmethod
    def _descent(
        self, tol: float, deadline: float, products: Products | None = None
    ) -> OuterLoop[S]:
        """A new search."""

    @abstractmethod
    def _witness(self, dual: Dual) -> Witness:
        """What is to prove a search's lower bound."""

    def search(self, tol: float, deadline: float, start: Start) -> Iterator[tuple[int, Evidence]]:
        if start.products is None:
            start.products = Products(self.feasible.space, self._outputs)
            if start.beta is not None:
                start.products.update(start.beta)
        descent = self._descent(tol, deadline, start.products)
        descent.proves = start.proves
        return enumerate(map(self._evidence, descent.run(self._first_point(descent, start))))

    def evaluate(self, w: Floats, tol: float, deadline: float) -> Evidence:
        """Train the machine at w. Any β gives a bound, so Newton steps look for a better one."""
        descent = self._descent(tol / 10, deadline)
        point = descent.begin(w, tol / 100)
        if point is None:
            raise SolverError("the solver's weights do not separate the classes; try another one")
        steps, enough = descent.run(point), 0.9 * tol
        own = next(steps)
        for best in islice(steps, _WITNESS_STEPS if own.gap > enough else 0):
            own = replace(own, dual=best.dual)
            if own.gap <= enough or best.gap <= own.gap / 100 or time.monotonic() > deadline:
                break
        return self._evidence(own)

    def require_solvable(self) -> None:
        super().require_solvable()
        self._first_point(self._descent(1.0, np.inf), Start())

    def _first_point(self, descent: OuterLoop[S], start: Start) -> Point[S]:
        """If any weights separate the classes, uniform ones do: they span the widest range."""
        feasible, point = self.feasible, None
        if start.reached:
            point = descent.begin(start.reached.w, _WARM, start.reached.kernel)
        elif start.mu is not None:
            point = descent.begin(feasible.make_feasible(feasible.space.w(start.mu)), _WARM)
        if point := point or descent.begin(feasible.start()):
            return point
        super().require_solvable()
        raise inseparable()

    def _evidence(self, found: Bracket) -> Evidence:
        witness = partial(self._witness, found.dual)
        return Evidence(
            found.w,
            found.upper,
            found.gap,
            witness,
            found.floor,
            found.K,
            lambda: (found.primal, None),
        )


class Saddle(TrainingObjective[Inner]):
    """Tasks that share one μ: one for each class, label or output."""

    def __init__(self, tasks: Sequence[Task], feasible: FeasibleSet) -> None:
        super().__init__(feasible, len(tasks))
        self.tasks = tuple(tasks)

    def bound(self, witness: Witness) -> float:
        """No weights have a lower J, because J(w) ≥ gain(β) − uᵀw for any feasible β."""
        space, beta = self.feasible.space, witness.beta
        if not all(map(Task.allows, self.tasks, beta)):
            return -np.inf
        u = space.stack.quadratic_forms(beta)[space.live] / (2 * space.r)
        return sum(map(Task.gain, self.tasks, beta)) - witness.support(self.feasible, u)

    def shares_optimum(self, earlier: Goal, machine: Primal) -> bool:
        """A wider box changes nothing if no β was held by the old one."""
        if not (isinstance(earlier, Saddle) and self._boxes and earlier._boxes):
            return False
        return earlier._boxes.is_slack(machine.beta) and self._boxes.widens(earlier._boxes)

    @cached_property
    def _boxes(self) -> Boxes | None:
        return Boxes.of(self.tasks)

    def conic_size(self, lmi: bool) -> ConicSize:
        if self.feasible.cones and not lmi:
            raise InputError('signed weights have no QCQP; use form="lmi"')
        m, counts = self.feasible.size, [len(task.rows) for task in self.tasks]
        cones = tuple(n + 1 for n in counts) if lmi else ()
        coefficients = (m + 2 * lmi) * sum(n**2 for n in counts)
        return ConicSize(lmi, 2 * m + 3 * sum(counts), coefficients, cones, dual=not lmi)

    def conic_form(self, lmi: bool, w: "Expression") -> Program:
        from mkl.formulations.goals.saddle_cones import as_lmi, as_qcqp  # they load cvxpy

        return as_lmi(self.tasks, self.feasible, w) if lmi else as_qcqp(self.tasks, self.feasible)

    def _descent(self, tol: float, deadline: float, products: Products | None = None) -> Descent:
        return descent_of(self.tasks, self.feasible, tol, deadline, products, self._proven)

    def _proven(self, beta: Floats) -> Dual:
        witness = Dual(beta, None, -np.inf).witness(self.tasks)
        return Dual(witness.beta, None, self.proved_by(witness), proof=witness)

    def _witness(self, dual: Dual) -> Witness:
        return dual.witness(self.tasks)
