"""What a criterion asks of a solver."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

from mkl.arrays import Floats
from mkl.errors import InputError
from mkl.kernels.stacks.base import Combination
from mkl.likelihood.components import VarianceComponents
from mkl.newton.bounds import Primal
from mkl.newton.products import Products
from mkl.weights.base import FeasibleSet
from mkl.weights.witness import Witness

if TYPE_CHECKING:
    from cvxpy import Constraint, Expression, Maximize, Minimize

Form = Literal["auto", "lmi", "compact"]

_BYTES_PER_COEFFICIENT = 250  # while cvxpy compiles a program


@dataclass(frozen=True)
class Evidence:
    """What a goal knows of some weights.

    Attributes
    ----------
    w : ndarray of shape (m,)
        A point of the feasible set.
    objective : float
        Its value.
    gap : float
        An estimate of its relative distance from the optimum, which tells when to stop. If the
        goal has no bound, it is how far w is from stationary, and decides `converged`.
    witness : callable or None
        Makes the `Witness` that is to prove the estimate. None if the goal has no bound.
    floor : float
        An objective smaller than this counts as zero.
    kernel : Combination or None
        K(w), if it is at hand.
    outcome : callable
        Makes what else the goal has found at w: a machine, and variance components, or None.
    remarks : tuple of str
        What the user should know of these weights.
    """

    w: Floats
    objective: float
    gap: float
    witness: Callable[[], Witness] | None = None
    floor: float = 0.0
    kernel: Combination | None = None
    outcome: Callable[[], tuple[Primal | None, VarianceComponents | None]] = lambda: (None, None)
    remarks: tuple[str, ...] = ()


@dataclass
class Start:
    """Where a search may begin. It leaves `products` for the next search on the same kernels."""

    mu: Floats | None = None
    beta: Floats | None = None
    products: Products | None = None
    reached: Evidence | None = None  # by the last search there, whose kernel is then at hand
    proves: bool = True  # False if an estimate of the gap will do


@dataclass(frozen=True)
class ConicSize:
    """Counts for kernels of full rank. `cones` holds the side of each semidefinite cone.

    In a `dual` program, the weights are multipliers and not variables. An `exponential` one has
    exponential cones too.
    """

    lmi: bool
    variables: int
    coefficients: int
    cones: tuple[int, ...]
    dual: bool = False
    exponential: bool = False

    @property
    def memory(self) -> float:
        """The bytes that building the program takes."""
        return _BYTES_PER_COEFFICIENT * float(self.coefficients)


class Program(NamedTuple):
    """A conic form in cvxpy. `read` gives w once it is solved, and until then None."""

    objective: "Minimize | Maximize"
    constraints: list["Constraint"]
    read: Callable[[], object]


class Goal(ABC):
    """An objective over a feasible set of weights.

    A subclass says how to `search` the set, and how to `evaluate` weights that another solver has
    found. If the problem is convex, it can also have a `bound` and a conic form.

    Attributes
    ----------
    feasible : FeasibleSet
        Where w may lie. Its `space` has the kernels, and the map between w and μ.
    maximised : bool
    cheapest_form : {"auto", "lmi", "compact"}
        What conic solvers get, unless another form is asked for.

    Methods
    -------
    search
    evaluate
    bound
    """

    maximised: ClassVar[bool] = False
    cheapest_form: ClassVar[Form] = "auto"
    _last_proof: tuple[Witness, float] | None = None

    def __init__(self, feasible: FeasibleSet) -> None:
        self.feasible = feasible

    @abstractmethod
    def search(self, tol: float, deadline: float, start: Start) -> Iterator[tuple[int, Evidence]]:
        """Yield the steps taken and the best evidence so far, for as long as the caller asks.

        Parameters
        ----------
        tol : float
            The gap that is wanted.
        deadline : float
            When to stop, on the clock of `time.monotonic`.
        start : Start
            Where the search may begin.
        """

    @abstractmethod
    def evaluate(self, w: Floats, tol: float, deadline: float) -> Evidence:
        """The evidence for a point of the feasible set, with a witness as good as `tol` needs.

        Parameters
        ----------
        w : ndarray of shape (m,)
            The point.
        tol, deadline : float
            As for `search`.
        """

    def shares_optimum(self, earlier: "Goal", machine: Primal) -> bool:
        """Whether the optimum of an earlier goal on the same kernels is sure to be this one's."""
        return False

    def each_at_once(self) -> Evidence | None:
        """Weights of shape (T, m), for each output by itself, if they are best found together."""
        return None

    def bound(self, witness: Witness) -> float:
        """A value that no weights can pass, from the witness and the problem's own data alone.

        Parameters
        ----------
        witness : Witness
            From an `Evidence` of this goal.
        """
        raise NotImplementedError("a goal that gives witnesses must say what they prove")

    def proved_by(self, witness: Witness) -> float:
        """`bound`, which is not computed again if this very witness was the last."""
        if self._last_proof is None or self._last_proof[0] is not witness:
            self._last_proof = witness, self.bound(witness)
        return self._last_proof[1]

    def require_solvable(self) -> None:
        """Refuse a problem that has no solution, before a slow solver sets out on it."""
        feasible, space = self.feasible, self.feasible.space
        feasible.require_definite(space.stack.combine(space.mu(feasible.uniform())))

    def conic_size(self, lmi: bool) -> ConicSize:
        """That of the LMI or of the compact form, without the feasible set's own cones."""
        raise InputError('this criterion has no conic form; use solver="newton"')

    def conic_form(self, lmi: bool, w: "Expression") -> Program:
        """The program whose optimal value is the objective's. It may be in the weights w."""
        raise NotImplementedError("a goal with a conic size must have a conic form")
