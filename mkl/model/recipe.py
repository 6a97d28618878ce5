"""The one way from a dataset to a model. Every door states a recipe, and follows it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from mkl.arrays import Floats
from mkl.data import Dataset, Target
from mkl.data.class_weights import ClassWeight
from mkl.data.frames import frames_among
from mkl.data.gene_sets import GeneSets, GivenSets
from mkl.data.leaks import refuse_outcomes
from mkl.errors import InputError
from mkl.formulations.criteria.base import Criterion, MachineCriterion
from mkl.formulations.criteria.margin import Margin
from mkl.formulations.criteria.regression import moments
from mkl.formulations.problem import Problem, Scale, check_options
from mkl.kernels.preparation import Preparation
from mkl.kernels.specification import Kernels
from mkl.model.building import Built, build
from mkl.model.components import require_room_for_components
from mkl.model.fit import Fit, Units
from mkl.model.leaks import refuse_leaks
from mkl.model.model import Model
from mkl.model.predictor import Predictor
from mkl.model.recording import model_of, on_given_samples
from mkl.model.solving import Solving, WarmStart
from mkl.model.views import Automatic, kernels_of_view
from mkl.option_checks import require_positive
from mkl.solvers.newton import Progress
from mkl.solvers.protocol import Solver
from mkl.threads import own_threads
from mkl.weights.base import WeightSet
from mkl.weights.nonnegative import NonNegative


class Tuner(Protocol):
    """What chooses a recipe's tuned option. See `mkl.model.tuning`."""

    def choose(self, recipe: "Recipe", built: Built) -> tuple["Recipe", list[str]]:
        """The recipe with the choice made and no `tuning`, and remarks on that choice."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """Every choice that leads from a dataset to a model.

    It holds objects only. `recipe_of` makes one from names and loose options.

    Attributes
    ----------
    criterion, weights, scale, solver, tol, per_class, class_weight, time_limit, standardize
        As in `mkl.learn`.
    kernels : what `Bank` takes, for every table; or `ByView`
    n_features : int or None
        Approximate each kernel of a table by about this many features.
    preparation : Preparation or None
    machine : MachineCriterion or None
        The machine on the learned kernel, if it is not the criterion's own.
    machine_value : float or None
        The value of the machine's tuned option, such as C, in place of the one that it has.
    predicts : bool
        False for a model of the kernel alone.
    probability : bool
        Calibrate the scores on held-out folds.
    tuning : Tuner or None
        What chooses the tuned option by cross-validation.
    factored : bool
        Hold the kernels of tables as their features, if all are linear.
    only_ranks : bool
        Whether the fits serve only for their held-out scores. They then have no bound and no
        test of definiteness, and along a path they stop sooner.
    gene_sets : path, dict or None
        Each gets the kernels of the tables that have its genes. A file is read at once.
    merges : bool
        Whether equal rows of tables may be merged, so that a fit is not on the samples as given.
    """

    criterion: Criterion = Margin()
    weights: WeightSet = NonNegative()
    scale: Scale = "variance"
    solver: str | Solver = "auto"
    tol: float = 1e-4
    kernels: Kernels = None
    n_features: int | None = None
    preparation: Preparation | None = None
    machine: MachineCriterion | None = None
    machine_value: float | None = None
    predicts: bool = True
    per_class: bool = False
    class_weight: ClassWeight = None
    time_limit: float | None = None
    standardize: bool = False
    probability: bool = False
    tuning: Tuner | None = None
    factored: bool = False
    only_ranks: bool = False
    gene_sets: GivenSets | GeneSets | None = None
    merges: bool = True

    def __post_init__(self) -> None:
        check_options(self.criterion, self.weights, self.scale)
        solver = getattr(self.solver, "name", self.solver)
        if self.criterion.why_not_conic and solver not in ("auto", "newton"):
            raise InputError(self.criterion.why_not_conic)
        if self.gene_sets is not None:
            object.__setattr__(self, "gene_sets", GeneSets.of(self.gene_sets))
        require_positive("tol", self.tol)
        if self.time_limit is not None:
            require_positive("time_limit", self.time_limit)
        if not isinstance(self.preparation, Preparation | None):
            raise InputError("preparation must be an object such as mkl.kernels.Preparation()")

    @property
    def tunable(self) -> bool:
        """Whether the criterion or the machine has an option that cross-validation can choose."""
        return self.criterion.tunable or self._machine_is_open

    @property
    def leaves_out_machine(self) -> bool:
        """Whether the criterion leaves no C to tune, so that a grid serves only baselines."""
        by_itself = self.criterion.settles_machine() and not self.machine
        return by_itself and not isinstance(self.criterion, MachineCriterion)

    def at(self, value: float) -> "Recipe":
        """This recipe at one value of the tuned option, for both the criterion and the machine."""
        return replace(
            self,
            criterion=self.criterion.at(value),
            machine_value=value if self._machine_is_open else self.machine_value,
            tuning=None,
        )

    def grid(self, data: Dataset) -> tuple[float, ...]:
        """The default values of the tuned option, for these training samples."""
        labels = self.criterion.labels(self.learned_target(data)[0])
        tuned = self.criterion if self.criterion.tuned else self.machine_for(labels)
        return tuned.grid(labels)

    def labels(self, data: Dataset) -> Target:
        """The labels as the criterion reads them, with all weights, in their own units."""
        return self.criterion.labels(data.target.with_class_weight(self.class_weight))

    def machine_for(self, labels: Target) -> MachineCriterion:
        """The criterion of the machine that goes on a fixed kernel."""
        machine = self.machine or self.criterion.machine(labels)
        return machine if self.machine_value is None else machine.at(self.machine_value)

    def top(self, labels: Target) -> Criterion:
        """The criterion whose machine predicts."""
        own = self.criterion.solves_machine and not self.machine and self.machine_value is None
        return self.criterion if own else self.machine_for(labels)

    def bank(self, with_labels: bool = True) -> Kernels:
        """The kernels for tables, with what the criterion is to choose of them."""
        return Automatic(self.kernels, with_labels) if self.criterion.automatic else self.kernels

    def matched(self, data: Dataset) -> tuple["Recipe", Dataset]:
        """This recipe with any gene sets as `kernels` of the tables, and the data with remarks."""
        if self.gene_sets is None:
            return self, data
        from mkl.model.set_kernels import on_gene_sets  # loads scikit-learn

        kernels, remarks = on_gene_sets(data, self.kernels, GeneSets.of(self.gene_sets))
        data = replace(data, remarks=[*data.remarks, *remarks])
        return replace(self, kernels=kernels, gene_sets=None), data

    def views(self, data: Dataset) -> list[str]:
        """The views of the tables as they are reported, for `view_shares.members`."""
        kernels = self.matched(data)[0].kernels
        sets = {view: getattr(kernels_of_view(kernels, view), "sets", ()) for view in data.tables}
        return [one for view, own in sets.items() for one in own or [view]]

    def screen(self, data: Dataset) -> None:
        """Refuse data frames with columns that are no features. Call it before any fold is cut."""
        if frames := frames_among(data.tables):
            labels = self.labels(data) if "survival" in self.criterion.reads else data.target
            refuse_leaks(frames, labels, lambda: self.matched(data)[0].kernels)

    def build(self, data: Dataset) -> Built:
        """Fit the kernels of the tables, and any preparation, on these samples."""
        if unsupervised := self.criterion.reads == ("nothing",):
            self._require_embeddable(data)
        # Faulty labels are refused before the long work, and idle ones have no say in it.
        if data.tables or unsupervised:
            data = data.with_target(self._settled(data))
        if (data.tables or data.side_columns) and "survival" in self.criterion.reads:
            labels = self.labels(data)
            if labels.kind == "survival":
                refuse_outcomes(data.with_target(labels))
        if data.confounders and not self.predicts:
            raise InputError("a model of the kernel alone takes no confounders; use a machine")
        merge = self.merges and self.predicts and self.criterion.takes_weights
        recipe, data = self.matched(data)
        built = build(data, recipe.bank(), self.n_features, self.preparation, merge, self.factored)
        return replace(built, stack=built.stack.estimated()) if self.criterion.automatic else built

    def problem(self, built: Built) -> Problem:
        """What a solver gets."""
        return self._problem(built, self.learned_target(built.data)[0])

    def learn(
        self,
        data: Dataset | Built,
        warm_start: WarmStart | None = None,
        progress: Progress | None = None,
    ) -> Fit:
        """Learn the weights, after any tuning. The fit's `predictor` is this recipe's machine."""
        built = data if isinstance(data, Built) else self.build(data)
        recipe, remarks = self.tuning.choose(self, built) if self.tuning else (self, [])
        (fit,) = recipe._fits(built, [recipe], warm_start, progress)
        fit.remarks += remarks
        return fit

    def path(
        self,
        data: Dataset | Built,
        values: Iterable[float],
        warm_start: WarmStart | None = None,
        progress: Progress | None = None,
    ) -> list[Fit]:
        """A fit at each value of the tuned option, each started from that of the next smaller."""
        values = list(values)
        recipes = {value: self.at(value) for value in values}
        rising = sorted(recipes)
        built = data if isinstance(data, Built) else self.build(data)
        fits = self._fits(built, [recipes[value] for value in rising], warm_start, progress)
        return [fits[rising.index(value)] for value in values]

    def model(self, built: Built, fit: Fit) -> Model:
        """All that prediction needs of a fit of these kernels."""
        predictor = fit.predictor if self.predicts else None
        if predictor and self.probability:
            predictor = self._calibrated(predictor, fit, built.unfilled or built.data)
        matrices = built.data.matrices
        stored = (
            matrices.values if matrices and isinstance(matrices.values, np.ndarray | list) else None
        )
        model = on_given_samples(model_of(fit, predictor, built.kernels, stored), built)
        model.options["probability"] = self.probability
        return model

    def fit(self, data: Dataset) -> Model:
        """Follow the whole recipe."""
        self.screen(data)
        built = self.build(data)
        return self.model(built, self.learn(built))

    @property
    def _machine_is_open(self) -> bool:
        """Whether there is a machine apart from the criterion, whose C has not been fixed."""
        if not self.predicts or self.machine_value is not None:
            return False
        if self.machine:
            return self.machine.tunable
        return not self.criterion.settles_machine()

    def _require_embeddable(self, data: Dataset) -> None:
        if data.covariates:
            raise InputError(
                f"the {self.criterion.name} criterion has no labels for covariates to explain; to "
                "take their part out of the kernels, give them as confounders"
            )
        if data.tables and self.predicts and self.n_features is None:
            require_room_for_components(len(data))

    def _settled(self, data: Dataset) -> Target:
        """The target with its kind settled, but for weights by class, which a fold works out."""
        return self.labels(data).with_class_weight(None)

    def learned_target(self, data: Dataset) -> tuple[Target, Units | None]:
        """The labels that the criterion is given, and what takes standardised ones back."""
        target = data.target.with_class_weight(self.class_weight)
        if not self.standardize:
            return target, None
        target = self.criterion.labels(target)
        if target.kind != "values":
            raise InputError("only measurements can be standardised; leave standardize out")
        alone = self.per_class or len(target.targets) == 1
        if alone and self.criterion.unit_free and self.top(target) is self.criterion:
            return target, None
        mean, spread = moments(target)
        standard = (target.values - mean[:, None]) / spread[:, None]
        return replace(target, values=standard), Units(spread, mean)

    def _problem(self, built: Built, target: Target) -> Problem:
        return Problem(built.stack, target, self.criterion, self.weights, self.scale)

    def _fits(
        self,
        built: Built,
        recipes: Sequence["Recipe"],
        earlier: WarmStart | None,
        progress: Progress | None,
    ) -> list[Fit]:
        """For recipes that differ from this one only in the tuned option."""
        if not recipes:
            return []
        solving = Solving(
            self.solver, self.tol, self.per_class, self.time_limit, progress, not self.only_ranks
        )
        target, units = self.learned_target(built.data)
        fits: list[Fit] = []
        with own_threads():
            problem = recipes[0]._problem(built, target)
            solved = solving.fit(problem, earlier)
            remarks = [*built.remarks, *self._remarks_on_units(problem.labels)]
            if self.criterion.automatic and self.predicts:
                remarks.append(f"auto: the machine is {self.top(problem.labels)}")
            if units and solved.variance:
                remarks.append(
                    "y was standardised, so mu and the noise are in units of each output's "
                    "variance; effects and predictions are in the units of y"
                )
            for recipe in recipes:
                if recipe.criterion != solved.problem.criterion:
                    if self.only_ranks:
                        solving.loosen_after(solved)
                    solved = solving.fit(problem.varied(recipe.criterion), solved)
                solved.encodings = built.kernels.layout.encodings
                solved.filling = built.kernels.filling
                fits.append(solved.handed_to(recipe.top(problem.labels), units, remarks))
        return fits

    def _remarks_on_units(self, labels: Target) -> list[str]:
        """Outputs that share their weights count by their variance."""
        if labels.kind != "values" or len(labels.targets) == 1 or self.per_class:
            return []
        spread = moments(labels)[1]
        if spread.max() < 10 * spread.min():
            return []
        return [
            f"output {spread.argmax() + 1} varies {spread.max() / spread.min():.3g} times as much "
            f"as output {spread.argmin() + 1}, which so has no say in the weights; pass "
            "standardize=True (--standardize) to let all count alike"
        ]

    def _calibrated(self, predictor: Predictor, fit: Fit, data: Dataset) -> Predictor:
        """By scores from fits whose bandwidths and weights never saw the scored samples."""
        from mkl.model.calibration import calibrated

        plain = replace(
            self,
            criterion=fit.problem.criterion,
            weights=fit.problem.weights,
            machine=fit.top if isinstance(fit.top, MachineCriterion) else None,
            machine_value=None,
            tuning=None,
        )

        def held_out_scores(train: Dataset, test: Dataset) -> Floats:
            built = plain.build(train)
            return built.kernels.scores([plain.learn(built).predictor], test)[0]

        return calibrated(predictor, data, self.labels(data), held_out_scores)
