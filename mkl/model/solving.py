"""Solves and certifies problems on one stack, keeping K_i β from each for the next."""

import time
from collections import defaultdict
from dataclasses import replace
from typing import Protocol

from mkl.arrays import Floats
from mkl.errors import ConvergenceWarning, InputError, warn
from mkl.formulations.goals.base import Start
from mkl.formulations.problem import Problem
from mkl.model.fit import Fit
from mkl.model.narrowed import Narrowed
from mkl.solvers.certificate import Certificate, certify, certify_each_at_once, taken_on_trust
from mkl.solvers.newton import Newton, Progress
from mkl.solvers.protocol import Solver
from mkl.solvers.registry import as_solver

_SLACK, _LOOSEST = 100, 1e-2


class WarmStart(Protocol):
    """An earlier `Fit` or `Model`."""

    def start_for(self, part: int, problem: Problem) -> tuple[Floats | None, Floats | None]:
        """μ, and β if it fits, to start this problem from. `part` counts the μ of each class."""


def looser(tol: float, like: Fit) -> float:
    """A gap that is enough where only held-out scores are wanted: one that is small beside ½‖f‖².

    That term is all that the weights act on, and at a small C it is little of the objective.
    """
    return max(tol, min(_SLACK * tol, _LOOSEST) * min(like.penalty_share(), 1))


class Solving:
    """The arguments are those of `mkl.learn`. Unless it `proves`, fits are taken on trust."""

    def __init__(
        self,
        solver: str | Solver,
        tol: float,
        per_class: bool,
        time_limit: float | None,
        progress: Progress | None,
        proves: bool = True,
    ) -> None:
        self._newton = Newton(progress=progress)
        self._solver, self._tol, self._asked = as_solver(solver, self._newton), tol, tol
        self._per_class, self._time_limit, self._proves = per_class, time_limit, proves
        self._starts: dict[int, Start] = defaultdict(lambda: Start(proves=proves))
        self._trusted: dict[int, tuple[Problem, Certificate]] = {}

    def fit(self, problem: Problem, earlier: WarmStart | None) -> Fit:
        """Solve one problem, or one for each class, and warn if the tolerance is missed."""
        if earlier is not None and not hasattr(earlier, "start_for"):
            raise InputError("warm_start must be an earlier fit or a loaded model, not its weights")
        fit = Fit(problem, self._certificates(problem, earlier), self._solver.name, self._tol)
        if requirement := getattr(self._solver, "requirement", None):  # a conic back end
            fit.libraries = ("cvxpy", requirement)
        if not fit.converged:
            warn(self._shortfall(fit), ConvergenceWarning)
        return fit

    def loosen_after(self, fit: Fit) -> None:
        """For a next fit that is only to be ranked."""
        self._tol = looser(self._asked, fit)

    def _certificates(self, problem: Problem, earlier: WarmStart | None) -> list[Certificate]:
        labels, began, parts = problem.labels, time.monotonic(), [problem]
        if self._per_class and len(labels.targets) > 1:
            if self._solver is self._newton and (together := certify_each_at_once(problem)):
                return [together]
            parts = [problem.varied(labels=labels.task(t)) for t in range(len(labels.targets))]
        return [self._certificate(index, part, earlier, began) for index, part in enumerate(parts)]

    def _certificate(
        self, index: int, part: Problem, earlier: WarmStart | None, began: float
    ) -> Certificate:
        if index in self._trusted:
            before, found = self._trusted[index]
            machine = found.primal if found.gap <= self._tol else None
            if machine and part.goal.shares_optimum(before.goal, machine):
                return found
        solution = self._ready(index, part, earlier).solve(part, self._tol, self._left(began))
        # A kernel for each class would take much memory.
        self._starts[index].reached = None if self._per_class else solution.evidence
        if not self._proves and (trusted := taken_on_trust(part, solution)):
            self._trusted[index] = part, trusted
            return trusted
        return certify(part, solution, self._tol, self._time_limit)

    def _left(self, began: float) -> float | None:
        if self._time_limit is None:
            return None
        return max(self._time_limit - (time.monotonic() - began), 1e-3)

    def _shortfall(self, fit: Fit) -> str:
        remedy = "time_limit" if self._time_limit else "tol, or try another solver"
        if fit.gap is None:
            return f"{fit.solver} stopped before the weights had settled; raise {remedy}"
        return (
            f"{fit.solver} stopped at a gap of {fit.gap:.1e}, above tol = {self._tol:g}, so "
            f"the weights may be that far from optimal; raise {remedy}"
        )

    def _ready(self, index: int, part: Problem, earlier: WarmStart | None) -> Solver:
        if self._solver is not self._newton:
            part.goal.require_solvable()
            return self._solver
        start = self._starts[index]
        start.mu, start.beta = earlier.start_for(index, part) if earlier else (None, None)
        if isinstance(earlier, Narrowed):
            start.products = earlier.products_for(part)
        return replace(self._newton, start=start)
