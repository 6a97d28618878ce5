"""What a criterion states. All but alignment are values of one saddle problem."""

from abc import ABC, abstractmethod
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from mkl.arrays import Floats
from mkl.errors import InputError
from mkl.formulations.angle import Angle
from mkl.formulations.labels import Column, Labels
from mkl.formulations.saddle import Saddle, Task
from mkl.formulations.weights.base import Coordinates, Region, WeightSet
from mkl.kernels.stacks.base import Stack


class Criterion(ABC):
    name: ClassVar[str]

    @abstractmethod
    def labels(self, column: Column) -> Labels:
        """Read y as classes or as values."""

    @abstractmethod
    def goal(self, labels: Labels, space: Coordinates) -> Saddle | Angle:
        """The optimisation problem, in the region's coordinates."""

    @abstractmethod
    def machine(self, labels: Labels) -> "SaddleCriterion":
        """The criterion of the machine that predicts by default."""

    def default_y(self, size: int) -> Any:
        """What stands for y when none is given."""
        return None

    def extend(self, stack: Stack) -> Stack:
        """The kernels whose weights are learned."""
        return stack

    def check(self, weights: WeightSet) -> None:  # noqa: B027
        """Refuse a weight set that makes no sense with this criterion."""

    def region(self, weights: WeightSet, space: Coordinates) -> Region:
        """Where to search."""
        return weights.region(space)


class SaddleCriterion(Criterion):
    """A criterion that is the training objective of a kernel machine."""

    @abstractmethod
    def tasks(self, labels: Labels) -> list[Task]:
        """One inner problem for each class, label or output."""

    def goal(self, labels: Labels, space: Coordinates) -> Saddle:
        return Saddle(tuple(self.tasks(labels)))

    def machine(self, labels: Labels) -> "SaddleCriterion":
        return self

    def readout(self, labels: Labels, scores: Floats) -> tuple[Floats, Floats]:
        """A and b such that A @ scores + b[:, None] decides, from the (T, N) training scores."""
        return np.eye(len(scores)), np.zeros(len(scores))


def require_positive(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a positive, finite number, not {value!r}")


def open_bound(weights: Floats) -> Floats:
    """No bound on β for a labelled sample, and 0 for an unlabelled one."""
    return np.where(weights > 0, np.inf, 0.0)


def squared_loss_ridge(C: float, weights: Floats) -> Floats:
    """The τ of the loss ½ C Σ weight · error²."""
    return 1 / (C * np.where(weights > 0, weights, 1.0))
