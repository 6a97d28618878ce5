"""The one-class SVM of Schölkopf et al. (2001), scaled as in LIBSVM."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mkl.errors import InputError
from mkl.formulations.criteria.base import SaddleCriterion, require_positive
from mkl.formulations.labels import Column, Labels
from mkl.formulations.saddle import Task


@dataclass(frozen=True)
class OneClass(SaddleCriterion):
    """Separate the labelled samples, or all if y is None, from the origin, but for a share `nu`."""

    nu: float = 0.5
    name: ClassVar[str] = "one-class"

    def __post_init__(self) -> None:
        require_positive("nu", self.nu)
        if self.nu > 1:
            raise InputError(f"nu is a share of the samples; give at most 1, not {self.nu}")

    def default_y(self, size: int) -> Any:
        return np.ones(size)

    def labels(self, column: Column) -> Labels:
        return column.as_members()

    def tasks(self, labels: Labels) -> list[Task]:
        weights = labels.weights[0]
        zero = np.zeros(len(weights))
        return [Task(zero, zero, weights, zero, total=self.nu * weights.sum())]
