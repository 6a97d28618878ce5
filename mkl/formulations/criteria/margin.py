"""The SVM's margin."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from mkl.errors import InputError
from mkl.formulations.criteria.base import (
    SaddleCriterion,
    open_bound,
    require_positive,
    squared_loss_ridge,
)
from mkl.formulations.labels import Column, Labels
from mkl.formulations.saddle import Task
from mkl.kernels.stacks.base import Stack
from mkl.kernels.stacks.identity import WithIdentity


@dataclass(frozen=True)
class Margin(SaddleCriterion):
    """Minimise the SVM's objective, ½‖w‖² + C Σ ξ, or ½‖w‖² + ½C Σ ξ² for the squared hinge.

    `C=math.inf` is the hard margin. `C="learn"`, with the squared hinge, learns 1/C as the weight
    of an identity kernel.
    """

    C: float | Literal["learn"] = 1.0
    loss: Literal["hinge", "squared_hinge"] = "hinge"
    name: ClassVar[str] = "margin"

    def __post_init__(self) -> None:
        if self.loss not in ("hinge", "squared_hinge"):
            raise InputError(f'loss must be "hinge" or "squared_hinge", not {self.loss!r}')
        if self.C == "learn" and self.loss == "hinge":
            raise InputError(
                'only in the squared hinge is C the weight of a kernel; set loss="squared_hinge" '
                "(--loss squared_hinge) to learn it"
            )
        if self.C not in ("learn", math.inf):
            require_positive("C", self.C)

    def labels(self, column: Column) -> Labels:
        labels = column.as_classes()
        if self.C == "learn" and np.ptp(labels.weights[labels.weights > 0]):
            raise InputError("a learned C is the same for all samples; drop the weights, or set C")
        return labels

    def extend(self, stack: Stack) -> Stack:
        return WithIdentity(stack) if self.C == "learn" else stack

    def tasks(self, labels: Labels) -> list[Task]:
        C = math.inf if self.C == "learn" else self.C
        tasks = []
        for y, weights in zip(labels.targets, labels.weights, strict=True):
            tau = np.zeros(len(y))
            bound = C * weights if self.loss == "hinge" and math.inf > C else open_bound(weights)
            if self.loss == "squared_hinge":
                tau = squared_loss_ridge(C, weights)
            tasks.append(Task(y, np.where(y < 0, -bound, 0.0), np.where(y > 0, bound, 0.0), tau))
        return tasks
