"""What a model keeps of its fit, and a model file stores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mkl.arrays import Floats
from mkl.data import Reading
from mkl.errors import InputError
from mkl.formulations.problem import Problem
from mkl.likelihood.components import HasVariance, VarianceComponents
from mkl.model.components import Components
from mkl.model.extent import BlockExtent
from mkl.model.importance import Importances, machine_importances
from mkl.model.kernel_map import KernelMap
from mkl.model.predictor import Predictor
from mkl.model.samples import Samples
from mkl.model.seen import Checksums
from mkl.model.uncertainty import Uncertainty
from mkl.plain import Plain

# What a model has of its fit, under the same names.
FIT_FIELDS = (
    "mu",
    "share",
    "names",
    "objective",
    "bound",
    "gap",
    "converged",
    "solver",
    "iterations",
    "C",
    "margin",
)


@dataclass(frozen=True, eq=False, repr=False)
class Record(HasVariance):
    """The fields of a `Model`, which describes them, and what follows from those alone."""

    mu: Floats
    share: Floats
    names: list[str]
    objective: float
    bound: float | None
    gap: float | None
    converged: bool
    solver: str
    iterations: int
    C: float | Floats | None
    margin: float | Floats | None
    remarks: list[str]
    options: dict[str, Plain]
    versions: dict[str, str]
    kernels: KernelMap
    predictor: Predictor | None
    samples: Samples
    checksums: Checksums | None = None
    block_extent: BlockExtent | None = None
    reading: Reading | None = None
    variance: VarianceComponents | None = None
    uncertainty: Uncertainty | None = None

    @property
    def certified(self) -> bool:
        """Whether there is a `bound`."""
        return self.bound is not None

    @property
    def effects(self) -> dict[str, float | list[float]]:
        """As in `mkl.Fit`. A transformer's model has none."""
        return self.predictor.effects_by_name if self.predictor else {}

    @property
    def relevances(self) -> dict[str, float]:
        """What `mkl.Auto` weighs each numeric column by, in its kernels. A view's mean is 1."""
        return self.kernels.features.relevances if self.kernels.features else {}

    @cached_property
    def importances(self) -> Importances:
        """How much each column of the tables moves the scores. It is computed on first use."""
        return machine_importances(self.kernels, self.machine)

    @property
    def machine(self) -> Predictor:
        """`predictor`, for work that needs one."""
        if self.predictor is None:
            raise InputError(
                "this is a transformer's model, which holds a kernel but no machine; call its "
                "transform, or learn a classifier or a regressor"
            )
        return self.predictor

    @property
    def components(self) -> Components:
        """After `mkl.Consensus`, the variance that each component explains, and any clusters."""
        if (components := self.machine.components) is None:
            raise InputError("this model has no principal components; make one with mkl embed")
        return components

    def start_for(self, part: int, problem: Problem) -> tuple[Floats, None]:
        """Lets a model stand for a fit as `warm_start`."""
        if list(problem.basis.names) != self.names:
            raise InputError("a warm start needs a model of kernels with the same names")
        rows, mu = np.atleast_2d(self.mu), np.zeros(len(problem.stack))
        part = min(part, len(rows) - 1)
        mu[: len(self.names)] = rows[part]
        has_identity = self.variance or self.options["criterion"].get("C") == "learn"
        if has_identity and self.C is not None:
            mu[len(self.names) :] = 1 / np.atleast_1d(self.C)[part]
        return mu, None
