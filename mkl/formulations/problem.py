"""A criterion and a weight set, joined to kernels and labels."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from mkl.arrays import Floats
from mkl.data import Target, join
from mkl.data.class_weights import ClassWeight
from mkl.data.containers import Container
from mkl.errors import InputError
from mkl.formulations.criteria.base import AUTO, Criterion
from mkl.formulations.criteria.margin import Margin
from mkl.formulations.goals.base import ConicSize, Form, Goal
from mkl.formulations.registry import CRITERIA, WEIGHT_SETS
from mkl.kernels.stacks.base import Summary
from mkl.kernels.stacks.convert import as_stack
from mkl.memory import require_memory
from mkl.threads import own_threads
from mkl.weights.base import Coordinates, FeasibleSet, WeightSet
from mkl.weights.nonnegative import NonNegative

if TYPE_CHECKING:
    from mkl.formulations.conic import ConicProgram

Scale = Literal["variance", "trace", "none"]


class Problem:
    """Checked input, ready for any solver, for cvxpy, or for export.

    Parameters
    ----------
    kernels, y, criterion, weights, scale, sample_weight, class_weight
        As for `mkl.learn`.

    Attributes
    ----------
    stack : Stack
        The m kernels whose weights are learned.
    basis : Stack
        Those of them that make up the learned kernel: all but a learned ridge.
    target, labels : Target
        The labels as they were given, and as the criterion reads them.
    r : ndarray of shape (m,)
        The scale of each kernel.
    remarks : list of str
        Sentences about the input that the user should read.

    Methods
    -------
    to_cvxpy
    """

    def __init__(
        self,
        kernels: Container,
        y: Container = None,
        criterion: str | Criterion = Margin(),
        weights: str | WeightSet = NonNegative(),
        scale: Scale = "variance",
        *,
        sample_weight: Container = None,
        class_weight: ClassWeight = None,
    ) -> None:
        criterion, weights = CRITERIA.make(criterion), WEIGHT_SETS.make(weights)
        check_options(criterion, weights, scale)
        if criterion.value == AUTO:
            raise InputError(f'one problem has one {criterion.tuned}; give a number, not "auto"')
        self.criterion, self.weights, self.scale = criterion, weights, scale
        if isinstance(y, Target):
            given, self.target, remarks = as_stack(kernels), y, []
        else:
            data = join(None, kernels, y, sample_weight=sample_weight)
            given, remarks = as_stack(data), data.remarks
            self.target = data.target.with_class_weight(class_weight)
        self.labels = criterion.labels(self.target)
        with own_threads():
            self.basis = weights.basis(given)
            self.stack = criterion.extend(self.basis)
            if criterion.solves_machine:
                size = weights.norm(np.ones(len(self.stack)))
                first_class = self.labels.targets[0] > 0 if self.labels.kind == "binary" else None
                self.stack.anticipate(lambda rough: size * self._scales(rough), first_class)
            summary = self.stack.summary
        self.r = self._scales(summary)
        varies = summary.variance > np.maximum(summary.precision, 1e-13) * summary.diagonal
        if not varies[: len(self.basis)].any():
            raise InputError(
                "every kernel is constant, so none tells one sample from another; recompute them "
                "(a Gaussian may be far too wide)"
            )
        self._live = np.flatnonzero(varies)
        self.remarks = [*given.remarks, *remarks, *criterion.remarks(self.labels)] + [
            f'kernel "{self.stack.names[i]}" is constant, and gets weight 0'
            for i in np.flatnonzero(~varies)
        ]

    def _scales(self, summary: Summary) -> Floats:
        if self.scale == "none":
            return np.ones(len(summary.diagonal))
        return summary.variance if self.scale == "variance" else summary.diagonal

    @cached_property
    def feasible_set(self) -> FeasibleSet:
        """Where solvers search, in coordinates of its own."""
        space = Coordinates(self.stack, self._live, self.r[self._live])
        return self.criterion.feasible_set(self.weights, space)

    @cached_property
    def goal(self) -> Goal:
        """What solvers optimise there."""
        return self.criterion.goal(self.labels, self.feasible_set)

    def weights_at(self, w: Floats) -> Floats:
        """The μ of a point of the feasible set, at the size that the weight set prescribes."""
        mu = self.feasible_set.space.mu(w)
        return mu / self.criterion.norm(self.weights, self.r * mu)

    def varied(self, criterion: Criterion | None = None, labels: Target | None = None) -> "Problem":
        """The same kernels under other labels, or other values of the criterion's options."""
        _ = self.feasible_set  # shared, with all that it has learned of the kernels
        other = copy(self)
        other.criterion, other.labels = criterion or self.criterion, labels or self.labels
        vars(other).pop("goal", None)
        return other

    def to_cvxpy(self, form: Form = "auto", *, plain: bool = False) -> "ConicProgram":
        """The conic program, whose optimal value is the fit's `objective`.

        Name the solver when you solve it: cvxpy picks an installed MOSEK even without a licence.

        Parameters
        ----------
        form : "auto", "lmi" or "compact"
            "lmi" is the Schur-complement LMI of Lanckriet et al. (2004). "compact" is the QCQP of a
            margin with non-negative weights, or alignment in its m variables. "auto" is the LMI for
            signed weights, and the compact form otherwise.
        plain : bool, default False
            Keep the weights themselves as variables, so that they can be read from a file.

        Returns
        -------
        cvxpy.Problem
            Once it is solved, its `weights()` gives the solver's μ, with no certificate.
        """
        import cvxpy as cp

        from mkl.formulations.conic import ConicProgram

        size, feasible = self.conic_size(form), self.feasible_set
        require_memory(size.memory, "the conic program", 'use solver="newton"')
        w = cp.Variable(feasible.size, name="w") if plain else feasible.variable()
        return ConicProgram.of(self.goal.conic_form(size.lmi, w), feasible, self.weights_at)

    def conic_size(self, form: Form) -> ConicSize:
        """How large `to_cvxpy` would be, worked out without building it or importing cvxpy."""
        if form not in get_args(Form):
            raise InputError(f'form must be "auto", "lmi" or "compact", not {form!r}')
        cones = self.feasible_set.cones
        size = self.goal.conic_size(form == "lmi" or (form == "auto" and bool(cones)))
        more = self.feasible_set.size * sum(side**2 for side in cones)
        return replace(size, coefficients=size.coefficients + more, cones=(*cones, *size.cones))


def check_options(criterion: Criterion, weights: WeightSet, scale: Scale) -> None:
    """Refuse what can be refused without the data."""
    if scale not in get_args(Scale):
        raise InputError(f'scale must be "variance", "trace" or "none", not {scale!r}')
    criterion.check(weights)
