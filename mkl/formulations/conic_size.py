"""How large a conic program would be, worked out without building it or importing cvxpy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from mkl.errors import InputError
from mkl.formulations.angle import Angle
from mkl.formulations.weights.signed import Spectrahedron

if TYPE_CHECKING:
    from mkl.formulations.problem import Problem

Form = Literal["auto", "lmi", "compact"]

_BYTES_PER_COEFFICIENT = 250  # while cvxpy compiles the program


@dataclass(frozen=True)
class Size:
    """Counts for kernels of full rank. `cones` holds the side of each semidefinite cone."""

    lmi: bool
    variables: int
    coefficients: int
    cones: tuple[int, ...]

    @property
    def memory(self) -> float:
        """The bytes that building the program takes."""
        return _BYTES_PER_COEFFICIENT * float(self.coefficients)


def is_signed(problem: "Problem") -> bool:
    return isinstance(problem.region, Spectrahedron)


def size_of(problem: "Problem", form: str) -> Size:
    if form not in ("auto", "lmi", "compact"):
        raise InputError(f'form must be "auto", "lmi" or "compact", not {form!r}')
    goal, m, N, signed = problem.goal, problem.region.size, problem.stack.size, is_signed(problem)
    lmi = form == "lmi" or (form == "auto" and signed)
    cones, coefficients = ([N], m * N**2) if signed else ([], 0)
    if isinstance(goal, Angle):
        if lmi:
            return Size(lmi, m + N * (N + 1) // 2, coefficients + 2 * m * N**2, (*cones, 2 * N))
        return Size(lmi, m, coefficients + m**2, tuple(cones))
    if signed and not lmi:
        raise InputError('signed weights have no QCQP; use form="lmi"')
    counts = [len(task.rows) for task in goal.tasks]
    cones += [n + 1 for n in counts] if lmi else []
    coefficients += (m + 2 * lmi) * sum(n**2 for n in counts)
    return Size(lmi, 2 * m + 3 * sum(counts), coefficients, tuple(cones))
