"""In one split: models of some of its kernels, made from what the model of all has left."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from mkl.arrays import Floats
from mkl.data import Dataset
from mkl.kernels.stacks.stored import StoredStack
from mkl.model.building import Built
from mkl.model.fit import Fit
from mkl.model.narrowed import Narrowed
from mkl.model.predictor import Predictor
from mkl.model.recipe import Recipe
from mkl.model.solving import looser
from mkl.model.training import on_given_kernels
from mkl.model.tuning import Tuned, Tuning

Names: TypeAlias = frozenset[str]  # of kernels

_MOST_HELD = 4096  # samples


@dataclass(eq=False)
class Refits:
    """`fit` is that of all kernels, with the choices of `tuned`. `test` is not yet filled in.

    `are_definite` says whether each kernel is known to be so.
    """

    recipe: Recipe
    tuning: Tuning
    built: Built
    test: Dataset
    tuned: Tuned
    fit: Fit
    are_definite: bool = False
    _choices: dict[Names, Recipe] = field(default_factory=dict)

    @cached_property
    def weights(self) -> dict[str, float]:
        """The size of each kernel's share."""
        shares = np.abs(np.atleast_2d(self.fit.share)).mean(axis=0)
        return dict(zip(self.built.stack.names, shares.tolist(), strict=True))

    @cached_property
    def kernels(self) -> Names:
        return frozenset(self.weights)

    @cached_property
    def varying(self) -> Names:
        """The kernels that are not constant."""
        names, live = self.built.stack.names, self.fit.problem.feasible_set.space.live
        return frozenset(names[i] for i in live if i < len(names))

    def scores(self, models: dict[str, Predictor]) -> dict[str, Floats]:
        """Those of the test samples, in one pass over their kernels."""
        scores = self.built.kernels.scores([*models.values()], self.test) if models else ()
        return dict(zip(models, scores, strict=True))

    def without_each_kernel(self) -> dict[str, Floats]:
        """The test scores at the split's C and p, for the kernels that have weight."""
        used = [name for name, weight in self.weights.items() if weight]
        recipe = self.tuned.recipe
        return self.scores({n: self._warm(recipe, self.kernels - {n}).predictor for n in used})

    def at_same_choices(self, kernels: Names) -> Fit:
        """At the split's C and p, as exactly as its held-out scores need."""
        recipe = self.tuned.recipe
        return self._warm(
            replace(recipe, tol=looser(recipe.tol, self.fit), only_ranks=self.are_definite), kernels
        )

    def _warm(self, recipe: Recipe, kernels: Names) -> Fit:
        return recipe.learn(self.built.among(kernels), self._start)

    @cached_property
    def _start(self) -> Narrowed:
        return Narrowed(self.fit)

    def tune(self, subsets: Collection[Names]) -> None:
        """Choose C and p for each of these, in one pass over the inner folds."""
        new = set(subsets).difference(self._choices)
        self._choices |= self.tuning.search_again(self.recipe, self.tuned, new)

    def at_own_choices(self, kernels: Names) -> Fit:
        """At the C and p that `tune` has found for them."""
        recipe = self._choices[kernels]
        if _choices_of(recipe) == _choices_of(self.tuned.recipe):
            return self.at_same_choices(kernels)
        return replace(recipe, only_ranks=self.are_definite).learn(self.built.among(kernels))

    @cached_property
    def learned_kernel(self) -> Floats | None:
        """If there is one, which is small enough to hold and stays definite without any part."""
        mu, stack = self.fit.mu, self.built.stack
        if mu.ndim > 1 or mu.min() < 0 or stack.size > _MOST_HELD:
            return None
        return stack.matrix(mu)

    def with_same_weights(self, left_out: Names) -> Predictor:
        """The machine on the rest of the `learned_kernel`, which keeps its size."""
        problem, stack, mu = self.fit.problem, self.built.stack, self.fit.mu
        assert self.learned_kernel is not None
        own = mu * [name in left_out for name in stack.names]
        before, after = (
            problem.criterion.norm(problem.weights, problem.r[: len(mu)] * weights)
            for weights in (mu, mu - own)
        )
        K = (self.learned_kernel - stack.matrix(own)) * (before / after)
        recipe = replace(self.tuned.recipe, scale="none")
        model = recipe.learn(replace(self.built, stack=StoredStack([K], ["rest"]))).predictor
        model = replace(model, mu=model.mu * (mu - own) * (before / after), names=stack.names)
        return on_given_kernels(model, stack)

    def afresh(self, sources: Collection[str]) -> "Refits":
        """The whole recipe again, as if there were only these tables and matrices."""
        built = self.recipe.build(self.built.given.of_views(sources))
        tuned = self.tuning.search(self.recipe, built)
        test = self.test.of_views(sources)
        return Refits(self.recipe, self.tuning, built, test, tuned, tuned.recipe.learn(built))


def _choices_of(recipe: Recipe) -> object:
    return recipe.criterion, recipe.weights, recipe.machine_value
