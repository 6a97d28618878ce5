"""The one inner cross-validation: for `C="auto"`, `-C auto`, and each split of an evaluation."""

import math
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from mkl.arrays import Floats, Indices
from mkl.data import Dataset, Split, Target, stratified_folds
from mkl.errors import ConvergenceWarning, InputError
from mkl.formulations.criteria.base import MachineCriterion
from mkl.model.building import Built
from mkl.model.fit import Fit, Units
from mkl.model.merit import Contest
from mkl.model.recipe import Recipe
from mkl.model.training import train_grid
from mkl.option_checks import require_count, require_positive

Numbers: TypeAlias = Iterable[float] | float | None
Subset: TypeAlias = frozenset[str] | None  # the names of some kernels, or None for all

_MOST_KEPT = 3e7  # entries of all folds' kernels


class Fold(NamedTuple):
    """The kernels of a fold's training side, its test samples, and their positions."""

    built: Built
    test: Dataset
    rows: Indices


class Folds:
    """The folds of some training samples. Small ones are built only once."""

    def __init__(self, tuning: "Tuning", recipe: Recipe, built: Built) -> None:
        self._tuning, self._recipe, data = tuning, recipe, _in_own_order(built)
        # y is standardised once, so that a value means the same in every fold as it will after.
        self.target = recipe.criterion.labels(recipe.learned_target(data)[0])
        self.grid = tuning.grid(recipe, data)
        self._data = data.with_target(self.target.with_class_weight(None))
        columns = len(built.stack) * len(data) + sum(t.header.count for t in data.tables.values())
        is_costly = bool(data.tables or recipe.preparation)  # cutting matrices is quicker
        most = _MOST_KEPT if is_costly else _MOST_KEPT / 10
        self._keeps = tuning.folds * len(data) * columns <= most
        self._kept: list[Fold] = []

    def visit(self, *visitors: Callable[[Fold], None]) -> None:
        """Show them each fold. It is let go before the next is built, which takes its memory."""
        for number in range(len(self._splits) if visitors else 0):
            fold = self._kept[number] if number < len(self._kept) else self._built(number)
            for visitor in visitors:
                visitor(fold)
            del fold

    @cached_property
    def _splits(self) -> list[Split]:
        return self._tuning.splits(self.target, self._data.units)

    def _built(self, number: int) -> Fold:
        data, split = self._data, self._splits[number]
        train = split.with_unlabelled(self.target, data.units)
        built, test = self._recipe.build(data.take(train)), data.held_out(split.test, train)
        fold = Fold(built, built.kernels.filled(test), split.test)
        if self._keeps:
            self._kept.append(fold)
        return fold


@dataclass(frozen=True)
class Tuned:
    """What a search found.

    Attributes
    ----------
    recipe : Recipe
        With the choices made.
    grid : tuple of float
        The values of the tuned option, of which that at `step` won.
    p : float or None
        The weight set's p, if it has one.
    score : float or None
        The winner's balanced accuracy, R² or log partial likelihood on the folds. None if there
        was no choice.
    folds : Folds
    unconverged : int
        How many of the folds' fits stopped short of the tolerance.
    """

    recipe: Recipe
    grid: tuple[float, ...]
    step: int
    p: float | None
    score: float | None
    folds: Folds
    unconverged: int

    @property
    def target(self) -> Target:
        """The labels, in the order that an onlooker's positions refer to."""
        return self.folds.target


@dataclass(frozen=True)
class Tuning:
    """Chooses a recipe's tuned option, which is usually C, by stratified cross-validation.

    Everything that depends on the data is fitted again in each fold, and groups stay together. The
    best balanced accuracy or R² wins, and of equal accuracies the least hinge loss. For survival,
    the best partial likelihood of the held-out samples wins.

    Parameters
    ----------
    values : list of float, optional
        Those to try. By default the criterion's own grid, on the training labels.
    ps : list of float, optional
        Values of the weight set's p to try with each of them.
    folds : int, default 4
    seed : int, default 0
    """

    values: tuple[float, ...] | None = None
    ps: tuple[float, ...] | None = None
    folds: int = 4
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", _rising("Cs", self.values))
        object.__setattr__(self, "ps", _rising("ps", self.ps, math.inf))
        object.__setattr__(self, "folds", require_count("inner_folds", self.folds, 2))
        object.__setattr__(self, "seed", require_count("seed", self.seed, 0))

    @classmethod
    def of(cls, values: Numbers, ps: Numbers, folds: int, seed: int) -> "Tuning":
        """From any lists of numbers, or single ones."""
        return cls(_rising("Cs", values), _rising("ps", ps, math.inf), folds, seed)

    def grid(self, recipe: Recipe, data: Dataset) -> tuple[float, ...]:
        """The values to try on these training samples. One, if they would make no difference."""
        grid = self.values or recipe.grid(data)
        if recipe.criterion.tuned or recipe.tunable or recipe.leaves_out_machine:
            return grid
        return grid[:1]

    def choose(self, recipe: Recipe, built: Built) -> tuple[Recipe, list[str]]:
        """The recipe with the choice made, and remarks on that choice."""
        if reason := recipe.criterion.why_not_held_out():
            raise InputError(f'nothing can be tuned: {reason}, or give a number in place of "auto"')
        found = self.search(recipe, built)
        return found.recipe, list(self._remarks(recipe, found))

    def search(self, recipe: Recipe, built: Built, *onlookers: Callable[[Fold], None]) -> Tuned:
        """Try every candidate on folds of `built.given`. `onlookers` may try their own."""
        folds = Folds(self, recipe, built)
        search = _Search(self, recipe, folds, None)
        folds.visit(*([search.add] if search.has_choice else []), *onlookers)
        return search.result()

    def search_again(
        self, recipe: Recipe, tuned: Tuned, subsets: Collection[frozenset[str]]
    ) -> dict[frozenset[str], Recipe]:
        """The recipe, tuned on the same folds for each of some sets of kernels.

        A set that some fold refuses, as when its kernels are constant there, stays as `tuned`.
        """
        searches = {own: _Search(self, recipe, tuned.folds, own) for own in subsets}
        searches = {own: search for own, search in searches.items() if search.has_choice}

        def add(own: frozenset[str], fold: Fold) -> None:
            try:
                if own in searches:
                    searches[own].add(fold)
            except InputError:
                del searches[own]

        tuned.folds.visit(*(partial(add, own) for own in searches))
        found = {own: search.result().recipe for own, search in searches.items()}
        return dict.fromkeys(subsets, tuned.recipe) | found

    def variants(self, recipe: Recipe) -> dict[float | None, Recipe]:
        """The recipe, without its tuning, at each p."""
        plain, weights = replace(recipe, tuning=None), recipe.weights
        if self.ps is None:
            return {getattr(weights, "p", None): plain}
        if "p" not in weights.defaults():
            raise InputError("these weights have no p to tune; use non-negative ones")
        return {p: replace(plain, weights=weights.changed(p=p)) for p in self.ps}

    def splits(self, target: Target, units: Indices) -> list[Split]:
        """The folds of these training samples."""
        try:
            return stratified_folds(
                target, units, self.folds, np.random.default_rng([self.seed, 1])
            )
        except InputError as error:
            raise InputError(f"{error}, or tune nothing: give one value of C") from error

    def _remarks(self, recipe: Recipe, found: Tuned) -> Iterable[str]:
        if found.score is None:
            return
        option, grid, choices = recipe.criterion.tuned or "C", found.grid, []
        tuned = recipe.tunable and len(grid) > 1
        if tuned:
            choices.append(
                f"{option} = {grid[found.step]:.4g} (of {grid[0]:.4g} to {grid[-1]:.4g})"
            )
        if self.ps:
            choices.append(f"p = {found.p:g}")
        yield f"{self.folds}-fold cross-validation chose {' and '.join(choices)}"
        if tuned and found.step in (0, len(grid) - 1):
            yield f"the best {option} is at the edge of its grid, so a wider one may do better"
        if found.unconverged:
            yield f"{found.unconverged} of its fits stopped before their gap reached the tolerance"


class _Search:
    """Every candidate of a tuning on some of the kernels, fold by fold."""

    def __init__(self, tuning: Tuning, recipe: Recipe, folds: Folds, kernels: Subset) -> None:
        self._folds, self._kernels, self._tunable = folds, kernels, recipe.tunable
        self._variants = tuning.variants(recipe)
        self._steps = folds.grid if recipe.tunable else folds.grid[:1]
        self._contest: Contest[float | None] = Contest()
        self._unconverged = 0
        self.has_choice = len(self._variants) * len(self._steps) > 1

    def add(self, fold: Fold) -> None:
        built, scores = fold.built.among(self._kernels), {}
        for p, variant in self._variants.items():
            recipe = replace(variant, standardize=False, only_ranks=True)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # counted, and told once
                fits = recipe.path(built, self._steps) if self._tunable else [recipe.learn(built)]
            if self._contest.is_empty:  # the other folds have much the same kernels
                _require_definite(fits[-1])
            self._unconverged += sum(not fit.converged for fit in fits)
            scores[p] = _scores(fits, built, fold.test)
        self._contest.add(fold.rows, scores)

    def result(self) -> Tuned:
        folds, variants = self._folds, self._variants
        p, step, score = self._contest.winner(folds.target) or (next(iter(variants)), 0, None)
        chosen = variants[p].at(folds.grid[step]) if self._tunable else variants[p]
        return Tuned(chosen, folds.grid, step, p, score, folds, self._unconverged)


def grid_scores(
    machines: Sequence[MachineCriterion],
    labels: Target,
    units: Units | None,
    built: Built,
    mus: Floats,
    test: Dataset,
) -> Floats:
    """(len(mus), len(machines), n, T): the test scores of each machine on each K(μ)."""
    scores = built.kernels.scores([train_grid(machines, labels, built.stack, mus)], test)[0]
    scores = scores.reshape(len(test), len(mus), len(machines), -1).transpose(1, 2, 0, 3)
    return scores if units is None else scores * units.spread + units.mean


def _require_definite(fit: Fit) -> None:
    """A fit that is only ranked has had no test, unless its weights are signed."""
    problem = fit.problem
    if problem.criterion.solves_machine and not problem.feasible_set.cones:
        for part in range(len(np.atleast_2d(fit.mu))):
            problem.stack.combine(fit.start_for(part, problem)[0]).require_definite()


def _scores(fits: Sequence[Fit], built: Built, test: Dataset) -> Floats:
    """(len(fits), n, T). Fits that differ only in the machine on top are trained together."""
    first, problem = fits[0], fits[0].problem
    one_kernel = first.mu.ndim == 1 and all(fit.problem is problem for fit in fits)
    if len(fits) == 1 or not one_kernel or problem.stack is not built.stack:
        return built.kernels.scores([fit.predictor for fit in fits], test)
    machines = [fit.top.machine(problem.labels) for fit in fits]
    labels = first.top.labels(problem.target)
    return grid_scores(machines, labels, first.units, built, first.mu[None], test)[0]


def _in_own_order(built: Built) -> Dataset:
    """The samples, in an order that neither the user's nor the presence of IDs affects, if any.

    Repeated rows stay apart: once merged, a row would be tested with no repeat left to learn from.
    """
    if (built.unfilled or built.data) is built.given:
        return built.given
    return replace(built.given, ids=None).take(np.argsort(built.places, kind="stable"))


def _rising(name: str, values: Numbers, *others: float) -> tuple[float, ...] | None:
    if values is None:
        return None
    items = (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )
    if not items:
        raise InputError(f"{name} is empty; give at least one value")
    for value in items:
        if value not in others:
            require_positive(f"each of {name}", value)
    return tuple(sorted(set(map(float, items))))
