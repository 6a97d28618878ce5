"""One Levenberg-Marquardt step in the weights: the model is damped until J falls."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeAlias, TypeVar

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.kernels.stacks.base import Combination
from mkl.numerics.hessian import Hessian, plus
from mkl.weights.base import FeasibleSet

_TRIALS = 12


class HoldsKernel(Protocol):
    """A solver of the inner problem."""

    K: Combination


S = TypeVar("S", bound=HoldsKernel)


@dataclass
class Point(Generic[S]):
    """The inner solution at w. `value` is its dual value plus the penalty."""

    w: Floats
    inner: S
    beta: Floats
    f: Floats
    value: float = 0.0
    drift: float = 0.0  # how far a step is expected to move an entry of f


@dataclass(frozen=True)
class Proposal:
    """New weights, how far a model expects J to fall there, and any β that it expects."""

    w: Floats
    gain: float
    beta: Floats | None = None


Model: TypeAlias = Callable[[Floats], Proposal]  # of the damping, a matrix or its diagonal


def quadratic_model(
    feasible: FeasibleSet, w: Floats, u: Floats, H: Hessian, among: Indices
) -> Model:
    """That of the gradient −u, and the Hessian H among these weights."""

    def propose(damping: Floats) -> Proposal:
        x = feasible.step(w, u, plus(H, damping), among)
        d = (x - w)[among]
        gain = float(u[among] @ d - 0.5 * d @ (H @ d))
        return Proposal(x, gain + feasible.penalty(w) - feasible.penalty(x))

    return propose


@dataclass
class Stepper(Generic[S]):
    """`evaluate` solves the inner problem at new weights, but may stop once past a ceiling."""

    feasible: FeasibleSet
    evaluate: Callable[[Point[S], Proposal, float], Point[S]]
    deadline: float
    damping: float
    failures: int = 0  # how often the model has misled, or promised next to nothing

    def step(
        self, point: Point[S], u: Floats, model: Model, among: Indices, gap: float, accuracy: float
    ) -> Point[S] | None:
        """A better point, if one is found. `gap` and `accuracy` are the point's own."""
        feasible, w, size = self.feasible, point.w, abs(point.value) or 1.0
        metric = np.abs(u[among]).max() * feasible.metric(w, among)
        noise, last_rise = 1e-13 * size, np.inf
        for _ in range(_TRIALS):
            proposal = model(self.damping * metric)
            d, gain = (proposal.w - w)[among], proposal.gain
            hoped = gain / (1 + abs(gain) / size)  # the model is of −1/J
            self.failures += hoped < 1e-7 * gap**2 * size  # a smooth J would promise about gap²
            if not hoped > -noise or not d.any():
                if self.damping > 1e3:  # even a gradient step is of no use
                    self.damping = 1.0
                    break
                self.damping = 30 * max(self.damping, 1e-2)
                continue
            trial = self.evaluate(point, proposal, point.value + 5 * hoped + 9 * noise)
            rise = trial.value - point.value
            if 0.8 * last_rise < rise < accuracy * size:
                break  # a rise that shorter steps do not shrink is error in point.value
            ratio = (2 * noise - rise) / (hoped + 2 * noise)
            length = metric @ d**2 if metric.ndim == 1 else d @ metric @ d
            self._adapt(ratio, 2 * gain / float(length))
            if ratio > 0:
                trial.drift = _spread(trial.f - point.f)
                return trial
            if time.monotonic() > self.deadline:
                break
            last_rise = rise
        return None

    def _adapt(self, ratio: float, cancelling: float) -> None:
        """`ratio` is the share of the promise kept. Damping of `cancelling` would void it."""
        if ratio > 0.7:
            self.damping = max(self.damping / 5, 1e-12)
        elif ratio < 0.3:  # add the curvature that would have predicted this step
            self.damping = max(2 * self.damping, cancelling * (1 - max(ratio, -5)))
            self.failures += 1


def _spread(rows: Floats) -> float:
    """The root mean square about each row's mean."""
    rows = rows - rows.sum(axis=1, keepdims=True) / rows.shape[1]
    return (float(np.vdot(rows, rows)) / rows.size) ** 0.5
