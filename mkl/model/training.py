"""The hand-off: a machine on the learned kernel, with μ held fixed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mkl.arrays import Floats
from mkl.data import Target
from mkl.data.containers import as_ids
from mkl.data.target import Kind
from mkl.formulations.criteria.base import Criterion, MachineCriterion
from mkl.formulations.criteria.consensus import Consensus
from mkl.kernels.stacks.base import Stack
from mkl.model.components import principal_components
from mkl.model.hazard import Hazard
from mkl.model.predictor import Predictor
from mkl.newton.bounds import Primal

_ACCURACY = 1e-7
_ACCURACY_FOR_CHOOSING = 1e-3  # as LIBSVM trains


def train(criterion: MachineCriterion, labels: Target, stack: Stack, mu: Floats) -> Primal:
    """The machine of a criterion on K(μ)."""
    return criterion.train(labels, stack, mu, _ACCURACY)


def train_grid(
    machines: Sequence[MachineCriterion], labels: Target, stack: Stack, mus: Floats
) -> Predictor:
    """Each machine on each K(μ), as one predictor whose outputs go by μ, machine and task.

    The machines differ in their C, which rises, and each starts from the one before. They are just
    accurate enough to choose among.
    """
    found = machines[0].train_along(machines, labels, stack, mus, _ACCURACY_FOR_CHOOSING)
    coef, bias = np.array([one.beta for one in found]), np.array([one.bias for one in found])
    fitted, effects = np.array([one.f for one in found]), np.array([one.effects for one in found])
    has_effects = found[0].effects is not None
    fitted += bias[..., None]
    for place in np.ndindex(bias.shape[:2]):
        if readout := machines[place[1]].readout(labels, fitted[place]):
            A, b = readout
            coef[place], bias[place] = A @ coef[place], A @ bias[place] + b
            fitted[place] = A @ fitted[place] + b[:, None]
            if has_effects:
                effects[place] = A @ effects[place]
    predictor = Predictor(
        mu=mus.repeat(bias[0].size, axis=0),
        coef=coef.reshape(-1, stack.size),
        intercept=bias.ravel(),
        fitted=fitted.reshape(-1, stack.size).T,
        kind=kind_of(labels),
        classes=labels.classes,
        names=stack.names,
        labelled=labels.labelled,
        effects=effects.reshape(bias.size, -1) if has_effects else None,
    )
    return on_given_kernels(predictor, stack)


def components_of(criterion: Consensus, stack: Stack, mu: Floats) -> Predictor:
    """The principal components of K(μ), and any clusters in them."""
    labels = criterion.labels(Target.read(None, size=stack.size))
    count = criterion.count(stack.size)
    model, found = principal_components(stack, mu, count, criterion.clusters, criterion.seed)
    return replace(predictor_of(criterion, labels, stack, mu, model), components=found)


def kind_of(labels: Target) -> Kind:
    """That of labels which a criterion has read."""
    assert labels.kind is not None
    return labels.kind


def predictor_of(
    criterion: Criterion, labels: Target, stack: Stack, mu: Floats, model: Primal
) -> Predictor:
    """`mu` is (m,), or has a row for each output."""
    scores = model.f + model.bias[:, None]
    beta, bias, effects = model.beta, model.bias, model.effects if labels.design.size else None
    if effects is not None:
        scores += effects @ labels.design.T
    if labels.kind == "novelty":  # a hair outwards, so that rounding never decides on the boundary
        bias, scores = bias + 1e-9 * np.abs(bias), scores + 1e-9 * np.abs(bias[:, None])
    if readout := criterion.readout(labels, scores):
        A, b = readout
        beta, bias, scores = A @ beta, A @ bias + b, A @ scores + b[:, None]
        effects = None if effects is None else A @ effects
    mu, coef = stack.expansion(mu, beta)
    predictor = Predictor(
        mu=np.broadcast_to(mu, (len(coef), mu.shape[-1])).copy(),
        coef=coef,
        intercept=bias,
        fitted=scores.T,
        kind=kind_of(labels),
        classes=labels.classes,
        names=stack.given.names,
        labelled=labels.labelled,
        ids=None if stack.ids is None else as_ids(stack.ids),
        effects=effects,
        hazard=Hazard.of(labels, scores[0]) if labels.kind == "survival" else None,
    )
    return on_given_kernels(predictor, stack.given)


def on_given_kernels(predictor: Predictor, stack: Stack) -> Predictor:
    """Regressing confounders out is linear, so new samples need only a term in their own."""
    if stack.removal is None:
        return predictor
    mu = predictor.on_kernels(stack.removal.source.names).mu
    coef, corrections, constants = stack.removal.machine(mu, predictor.coef)
    intercept = predictor.intercept + constants
    return replace(predictor, coef=coef, intercept=intercept, corrections=corrections)
