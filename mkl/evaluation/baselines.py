"""The recipe's machine on each kernel alone, on their average, and on the covariates alone."""

from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from mkl.arrays import Floats
from mkl.bands import even_slices
from mkl.data import Dataset, Target
from mkl.errors import InputError
from mkl.evaluation.outcomes import Trained
from mkl.formulations.criteria.base import MachineCriterion
from mkl.formulations.problem import Problem
from mkl.model.building import Built
from mkl.model.merit import Contest
from mkl.model.predictor import Predictor
from mkl.model.recipe import Recipe
from mkl.model.training import predictor_of, train
from mkl.model.tuning import Fold, Tuned, grid_scores

Mixture: TypeAlias = str | None  # a kernel's name, or None for the average

_BATCH = 64  # kernels whose machines are held at a time


class Baselines:
    """Tunes the baselines of one split, on the same inner folds and grid as the learned kernel.

    `are_definite` says whether each kernel is known to be so.
    """

    def __init__(
        self, recipe: Recipe, labels: Target, grid: Sequence[float], are_definite: bool
    ) -> None:
        self._recipe, self._grid, self._are_definite = recipe, grid, are_definite
        self._machines = [recipe.machine_for(labels).at(value) for value in grid]
        self._contest: Contest[Mixture] = Contest()
        self._on_split: _Mixtures | None = None
        self._winners: dict[Mixture, Predictor] = {}

    def add_fold(self, fold: Fold, only: Sequence[str] | None = None) -> None:
        """On one inner fold, try the average and each kernel that varies, or `only` some."""
        built, test, rows = fold
        own, scores = _Mixtures(self._recipe, built, self._machines[0]), []
        mixtures = [None, *own.varying] if only is None else [k for k in only if k in own.varying]
        for batch in even_slices(len(mixtures), _BATCH):
            mus = np.array([own.mu(mixture) for mixture in mixtures[batch]])
            scores += list(grid_scores(self._machines, own.labels, own.units, built, mus, test))
        self._contest.add(rows, dict(zip(mixtures, scores, strict=True)))

    def try_also(self, kernels: Sequence[str], tuned: Tuned) -> None:
        """Try these kernels on the folds of `tuned`, unless all were tried as it was made."""
        if kernels and len(self._grid) > 1 and self._contest.is_empty:
            tuned.folds.visit(partial(self.add_fold, only=kernels))

    def winners(self, target: Target, built: Built, test: Dataset) -> dict[str, Trained]:
        """The best of each baseline on the folds of `target`, trained on all its samples."""
        own, methods = self._mixtures(built), {}
        entrants: dict[str, set[Mixture]] = {"average": {None}, "best_single": set(own.varying)}
        for method, mixtures in entrants.items():
            winner = self._contest.winner(target, mixtures)
            if winner is None:
                raise InputError("every kernel is constant on some inner fold; add other kernels")
            model = own.predictor(self._machines[winner.step], own.mu(winner.key))
            self._winners[winner.key], scores = model, built.kernels.scores([model], test)[0]
            C = self._grid[winner.step] if self._machines[0].tuned else None
            methods[method] = Trained(scores, C, winner.step, kernel=winner.key)
        if built.data.covariates:
            scores = built.kernels.scores([self.without_kernels(built)], test)[0]
            methods["covariates"] = Trained(scores, None, 0)
        return methods

    def single(self, kernel: str, tuned: Tuned, built: Built) -> Predictor:
        """The tuned machine on one kernel. It has `tuned`'s C if it was not tried in every fold."""
        if kernel in self._winners:
            return self._winners[kernel]
        own, winner = self._mixtures(built), self._contest.winner(tuned.target, [kernel])
        if not self._are_definite:
            built.stack.combine(own.mu(kernel)).require_definite()
        return own.predictor(self._machines[(winner or tuned).step], own.mu(kernel))

    def without_kernels(self, built: Built) -> Predictor:
        """An intercept and any covariates. C makes no difference to them, if it is finite."""
        machine = self._machines[0].at(1.0)
        return self._mixtures(built).predictor(machine, np.zeros(len(built.stack)))

    def _mixtures(self, built: Built) -> "_Mixtures":
        self._on_split = self._on_split or _Mixtures(self._recipe, built, self._machines[0])
        return self._on_split


class _Mixtures:
    """The fixed weights of the baselines on one training set, and the labels that they learn."""

    def __init__(self, recipe: Recipe, built: Built, machine: MachineCriterion) -> None:
        target, self.units = recipe.learned_target(built.data)
        problem = Problem(built.stack, target, machine, scale=recipe.scale)
        self._built = built
        self.labels, self._scales = problem.labels, problem.r
        self.varying = {built.stack.names[i]: i for i in problem.feasible_set.space.live.tolist()}

    def predictor(self, machine: MachineCriterion, mu: Floats) -> Predictor:
        """The machine on K(μ)."""
        fixed = machine, self.labels, self._built.stack, mu
        predictor = predictor_of(*fixed, train(*fixed))
        return predictor.stretched(*self.units) if self.units else predictor

    def mu(self, mixture: Mixture) -> Floats:
        """Of the size that learned weights have, so that C means the same for both."""
        used = list(self.varying.values()) if mixture is None else [self.varying[mixture]]
        mu = np.zeros(len(self._scales))
        mu[used] = 1 / (len(used) * self._scales[used])
        return mu
