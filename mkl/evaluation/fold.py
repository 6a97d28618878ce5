"""One outer split: follow the recipe on its training samples, and score the rest."""

import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from mkl.data import Dataset
from mkl.errors import ConvergenceWarning, InputError
from mkl.evaluation import features
from mkl.evaluation.baselines import Baselines
from mkl.evaluation.outcomes import Outcome, Trained
from mkl.evaluation.planning import Design, Job
from mkl.evaluation.refits import Refits
from mkl.evaluation.views import view_scores
from mkl.model.building import Built
from mkl.model.fit import Fit
from mkl.model.recipe import Recipe
from mkl.model.tuning import Tuned, Tuning

if TYPE_CHECKING:  # it loads scikit-learn, which workers on precomputed kernels do without
    from mkl.evaluation.conventional import Kinds


@dataclass(frozen=True, eq=False)
class Work:
    """What all the jobs of an evaluation share. It goes to each worker once."""

    data: Dataset
    recipe: Recipe
    tuning: Tuning
    design: Design
    columns: "Kinds"  # for the models without kernels
    are_definite: bool  # whether each kernel is known to be so


def run_fold(work: Work, job: Job) -> Outcome:
    """Nothing of the test samples reaches the kernels, the tuning or the machines."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # counted, and told once
            return _outcome(work, job)
    except InputError as error:
        raise InputError(f"in split {job.number + 1}: {error}") from error


def _outcome(work: Work, job: Job) -> Outcome:
    data, recipe = work.data.with_target(job.target), work.recipe
    if data.covariates and job.donors is not None:  # so they tell as much of y as before
        data = replace(data, covariates=data.covariates.take(job.donors))
    is_real = job.permutation == 0
    train = job.split.with_unlabelled(job.target, work.data.units)
    built, held_out = recipe.build(data.take(train)), data.held_out(job.split.test, train)
    test = built.kernels.filled(held_out)
    compares = is_real and work.design.baselines
    grid = work.tuning.grid(recipe, built.given)
    baselines = Baselines(recipe, job.target, grid, work.are_definite)
    tuned = work.tuning.search(recipe, built, *([baselines.add_fold] if compares else []))
    fit = tuned.recipe.learn(built)
    outcome = _learned(fit, tuned, recipe.tunable, built, test)
    if is_real:
        outcome.features = features.of_split(built.kernels, fit.predictor)
    if compares:
        outcome.methods |= baselines.winners(tuned.target, built, test)
    if compares and work.columns:
        from mkl.evaluation.conventional import conventional

        labels = recipe.labels(built.data)
        outcome.methods |= conventional(work.columns, built, labels, test, work.tuning)
    refits = Refits(recipe, work.tuning, built, held_out, tuned, fit, work.are_definite)
    if is_real and work.design.views:
        outcome.views = view_scores(refits, baselines)
    if is_real and work.design.drop:
        outcome.dropped = refits.without_each_kernel()
    return outcome


def _learned(fit: Fit, tuned: Tuned, tunable: bool, built: Built, test: Dataset) -> Outcome:
    scores = built.kernels.scores([fit.predictor], test)[0]
    C = tuned.grid[tuned.step] if tunable else fit.C
    if fit.variance and not tunable:
        C = None
    names = list(built.stack.names)
    if fit.names == names:
        mu, scale = fit.mu, fit.problem.r[: len(names)]
        share = np.atleast_2d(fit.share).mean(axis=0)
    else:  # the weights are on one kernel's eigenvectors
        mu = scale = share = np.ones(1)
    methods = {"learned": Trained(scores, C, tuned.step, tuned.p)}
    return Outcome(methods, names, mu, scale, share, fit.gap, fit.converged, tuned.unconverged)
