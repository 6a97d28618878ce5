"""The SVM's margin."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from mkl.data import Target
from mkl.errors import InputError
from mkl.formulations.criteria.base import (
    Cost,
    Reads,
    SaddleCriterion,
    open_bound,
    require_cost,
    squared_loss_ridge,
)
from mkl.kernels.stacks.base import Stack
from mkl.kernels.stacks.identity import WithIdentity
from mkl.newton.task import Task
from mkl.options import option


@dataclass(frozen=True)
class Margin(SaddleCriterion):
    """Learn the kernel under which an SVM has the widest margin. It takes classes.

    It minimises the SVM's objective, ½‖w‖² + C Σ ξ, or ½‖w‖² + ½C Σ ξ² for the squared hinge.

    Parameters
    ----------
    C : float, "auto" or "learn", default 1
        The cost of errors. `math.inf` is the hard margin, and "auto" chooses C by cross-validation.
        "learn", with the squared hinge, learns 1/C as the weight of an identity kernel. It takes no
        sample or class weights.
    loss : "hinge" or "squared_hinge"
        Whether a sample inside the margin costs its depth ξ, or half its square.

    Examples
    --------
    >>> import mkl
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> fit = mkl.learn([X @ X.T, (X @ X.T) ** 2], y, mkl.Margin(C=10))
    >>> bool(fit.gap <= 1e-4)
    True
    """

    C: Cost | Literal["learn"] = option(
        1.0,
        "-C",
        "the cost of errors, inf for a hard margin, or with the squared hinge, learn",
        words=("learn",),
    )
    loss: Literal["hinge", "squared_hinge"] = option(
        "hinge", "--loss", "the price of an error", parse=None, words=("hinge", "squared_hinge")
    )
    name: ClassVar[str] = "margin"
    reads: ClassVar[tuple[Reads, ...]] = ("classes",)
    tuned: ClassVar[str] = "C"

    def __post_init__(self) -> None:
        if self.loss not in ("hinge", "squared_hinge"):
            raise InputError(f'loss must be "hinge" or "squared_hinge", not {self.loss!r}')
        if self.C == "learn" and self.loss == "hinge":
            raise InputError(
                'only in the squared hinge is C the weight of a kernel; set loss="squared_hinge" '
                "(--loss squared_hinge) to learn it"
            )
        require_cost(self.C, "learn", math.inf)

    @property
    def tunable(self) -> bool:
        return self.C not in ("learn", math.inf)

    @property
    def takes_weights(self) -> bool:
        """A learned C is the weight of an identity kernel, for which twins are not one sample."""
        return self.C != "learn"

    def labels(self, target: Target) -> Target:
        labels = target.as_classes()
        if self.C == "learn" and np.ptp(labels.weights[labels.weights > 0]):
            raise InputError("a learned C is the same for all samples; drop the weights, or set C")
        return labels

    def extend(self, stack: Stack) -> Stack:
        return WithIdentity(stack) if self.C == "learn" else stack

    def tasks(self, labels: Target) -> list[Task]:
        C = math.inf if self.C == "learn" else float(self.C)
        y, weights = labels.targets, labels.weights
        bound = C * weights if self.loss == "hinge" and math.inf > C else open_bound(weights)
        tau = squared_loss_ridge(C, weights) if self.loss == "squared_hinge" else np.zeros(y.shape)
        return [*map(Task, y, np.where(y < 0, -bound, 0.0), np.where(y > 0, bound, 0.0), tau)]
