"""The course of an evaluation, whichever door it came through: check, run the splits, describe."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from mkl.data import Dataset, Target
from mkl.data.absence import presence
from mkl.data.leaks import refuse_outcomes
from mkl.errors import InputError
from mkl.evaluation import features, metrics, remarks, splits, survival
from mkl.evaluation.checkpoint import Journal, Place, resumable
from mkl.evaluation.fold import Work
from mkl.evaluation.outcomes import Outcome
from mkl.evaluation.outputs import Evaluation
from mkl.evaluation.overview import Overview
from mkl.evaluation.planning import Design, Plan
from mkl.evaluation.running import Machinery, packed
from mkl.evaluation.views import MANY_VIEWS
from mkl.formulations.criteria.base import Reads
from mkl.kernels.stacks.base import Stack
from mkl.kernels.stacks.convert import as_stack
from mkl.model.filling import filled
from mkl.model.merit import main_metric
from mkl.model.recipe import Recipe
from mkl.model.tuning import Tuning
from mkl.model.versions import versions
from mkl.model.view_shares import members
from mkl.model.views import is_default, kernels_of_view
from mkl.options import Choice
from mkl.plain import Plain
from mkl.threads import own_threads


def assess(
    data: Dataset,
    recipe: Recipe,
    tuning: Tuning,
    design: Design,
    machinery: Machinery,
    positions: splits.ByPosition | None = None,
) -> Evaluation:
    """Cross-validate a recipe. The splits come from `positions`, the data or the design."""
    recipe, tuning = _with_grid(recipe, tuning)
    target = _scorable(recipe, data)
    on_the_labels = recipe.criterion.remarks(target)
    if target.kind != "survival":
        reads: Reads = "values" if target.classes is None else "classes"
        recipe = replace(recipe, criterion=recipe.criterion.reading(reads))
    recipe, data = recipe.matched(data.with_target(target))
    grid = tuning.grid(recipe, data)
    plan = Plan(
        recipe, tuning, design, grid, target, data.units, splits.given_splits(data, positions)
    )
    _refuse_futile(plan)
    recipe.screen(data)
    if target.kind == "survival":
        refuse_outcomes(data)
        survival.require_pairs(target, plan.splits)
    notes, data = list(remarks.on_the_kernels(data)), _ready_matrices(data, recipe)
    whole = filled(data, recipe.kernels, recipe.preparation)[0]  # only to describe the samples
    with own_threads():
        overview = Overview.of(whole, recipe)
        if design.drop and overview.varying.sum() == 1:
            raise InputError("only one kernel varies, so none can be dropped; leave drop out")
        if design.baselines:
            overview.require_definite()
        ids = data.ids or [str(row) for row in range(len(data))]
        notes = [*overview.remarks, *on_the_labels, *notes]
        notes += remarks.on_the_splits(plan, overview.twins(), ids)
    views = len(members(overview.stack.names, recipe.views(data)))
    notes += remarks.on_filled_views(data) if design.views else ()
    if _has_one_view(data, recipe, views):
        design = replace(design, views=False)
    elif views > MANY_VIEWS and plan.has_inner_folds and not (design.baselines or design.drop):
        notes += remarks.on_unscored_views(views) if design.views else ()
        design = replace(design, views=False)
    columns = {}
    if design.baselines and data.tables:
        from mkl.evaluation.conventional import plain_columns  # loads scikit-learn

        columns = plain_columns(whole)
    notes += remarks.on_the_columns(data, sum(map(len, columns.values())))
    sees_all = len(overview.rows) == data.target.labelled.sum()
    with own_threads():
        are_definite = design.views and sees_all and (design.baselines or overview.are_definite())
    work = Work(data, recipe, tuning, design, columns, are_definite)
    installed = versions("clarabel", "joblib")
    journal = None
    if machinery.checkpoint is not None:
        journal = Journal.of(machinery.checkpoint, work, plan, installed)
    with resumable(journal.path if journal else None):
        done, resumed = machinery.run(work, plan, len(overview.stack), journal)
        found = Evaluation(
            target=target,
            ids=ids,
            units=data.units,
            splits=plan.splits,
            outcomes=[done[0, job.number] for job in plan.jobs],
            null=_null(plan, done),
            settings=_settings(plan)
            | {"views": design.views}
            | {role: list(own.columns) for role, own in data.side_columns.items()},
            versions=installed,
            remarks=notes,
            checkpoint=journal.path if journal else None,
            resumed=resumed,
            view_names=tuple(recipe.views(data)),
            headers={view: table.header for view, table in data.tables.items()},
            reading=data.reading.lines() if data.reading else [],
        )
        found.remarks += [*remarks.on_the_tuning(plan, found), *remarks.on_the_scores(plan, found)]
        found.remarks += remarks.on_the_views(found)
        found.remarks += features.remarks([one.features for one in found.outcomes])
        with own_threads():
            shares = dict(zip(found.names, found.shares.mean(axis=0).tolist(), strict=True))
            found.picture = overview.picture(shares, recipe.scale)
        return found


def _has_one_view(data: Dataset, recipe: Recipe, views: int) -> bool:
    """The default kernels of a table without a name are one view, though no name says so."""
    if data.names == [""] and is_default(kernels_of_view(recipe.kernels, "")):
        return True
    return views == 1


def _with_grid(recipe: Recipe, tuning: Tuning) -> tuple[Recipe, Tuning]:
    """The recipe with its tuned option left open, and the tuning that says over which values."""
    criterion, values = recipe.criterion, tuning.values
    if reason := criterion.why_not_held_out():
        raise InputError(reason)
    recipe = replace(recipe, tuning=None)
    tuning.variants(recipe)  # refuses a p that the weights do not have
    if criterion.tuned and not criterion.tunable:
        if values or recipe.machine:
            raise InputError(
                f"{criterion.tuned}={criterion.value} is not tuned; leave out Cs and the machine"
            )
        return recipe, tuning
    if values is None and criterion.fixed:
        return recipe, replace(tuning, values=(criterion.value,))  # type: ignore[arg-type]
    if values is None and not recipe.tunable and recipe.machine_value is not None:
        values = (recipe.machine_value,)
    if values is not None:
        recipe = replace(recipe, machine_value=None)
        if not recipe.tunable:
            raise InputError(f"the {criterion.name} criterion has nothing to tune; leave out Cs")
    return recipe, replace(tuning, values=values)


def _scorable(recipe: Recipe, data: Dataset) -> Target:
    """The labels with their kind settled. Weights by class are left to each training set."""
    target = recipe.labels(data).with_class_weight(None)
    machine = recipe.machine_for(target)
    if machine.labels(target).kind != target.kind or set(machine.reads) == {"members"}:
        raise InputError("the machine must read y as the criterion does: as classes or as values")
    columns = zip(target.values, target.known, strict=True)
    if target.kind == "values" and not all(np.ptp(y[known]) for y, known in columns):
        raise InputError("y is constant, so there is nothing to predict; check the labels")
    return target


def _refuse_futile(plan: Plan) -> None:
    recipe = plan.recipe
    for split in [] if recipe.standardize else plan.splits:
        labels = plan.target.take(split.train)
        if reason := recipe.criterion.futile(labels) or recipe.machine_for(labels).futile(labels):
            raise InputError(reason)


def _ready_matrices(data: Dataset, recipe: Recipe) -> Dataset:
    """With any matrices checked, and in the form that folds are cut from."""
    if data.matrices is None:
        return data
    given = data.matrices.values
    if isinstance(given, Stack) and given.fitted_to == "labels":
        raise InputError(
            "this stack's landmarks were chosen with the help of the labels, so no sample is held "
            "out; give the features, with bank="
        )
    if not recipe.preparation and (not data.fills or presence(data).all()):
        with own_threads():
            _ = as_stack(data.matrices).summary  # names a bad entry by its place among all samples
    return packed(data)


def _null(plan: Plan, done: dict[Place, Outcome]) -> list[float]:
    """The main metric under each permutation."""
    null = []
    for _, group in groupby(plan.shuffled_jobs(), lambda job: job.permutation):
        jobs = list(group)
        tested = jobs[0].target.take(np.concatenate([job.split.test for job in jobs]))
        scores = [done[job.permutation, job.number].methods["learned"].scores for job in jobs]
        whole = metrics.by_part(tested, scores, np.zeros(len(tested), np.intp))
        null.append(float(np.nanmean(whole[main_metric(tested)])))
    return null


def _settings(plan: Plan) -> dict[str, Plain]:
    recipe, tuning, criterion = plan.recipe, plan.tuning, plan.recipe.criterion
    repeats = plan.splits[-1].repeat + 1
    as_given = ("scale", "tol", "per_class", "class_weight", "time_limit", "standardize")
    return {
        "criterion": _spelled(criterion, criterion.tuned if criterion.tunable else None),
        "weights": _spelled(recipe.weights, "p"),
        "machine": _machine(plan),
        "solver": getattr(recipe.solver, "name", recipe.solver),
        **{key: getattr(recipe, key) for key in as_given},
        "preparation": recipe.preparation or None,
        "n_features": recipe.n_features,
        "tuned": criterion.tuned or "C",
        "tuned_for": "baselines" if recipe.leaves_out_machine else None,
        "Cs": plan.grid,
        "ps": tuple(tuning.variants(recipe)),
        "folds": len(plan.splits) // repeats if plan.fixed is None else "fixed",
        "repeats": repeats,
        "inner_folds": tuning.folds if plan.has_inner_folds else 0,
        "groups": len(np.unique(plan.units[plan.target.labelled])) if plan.grouped else None,
        "drop": plan.design.drop,
        "seed": tuning.seed,
    }


def _machine(plan: Plan) -> str | None:
    """The machine on top, unless it is the criterion's own."""
    machine = plan.recipe.machine_for(plan.target)
    if machine == plan.recipe.criterion:
        return None
    if plan.recipe.leaves_out_machine and plan.recipe.criterion.solves_machine:
        return (
            f"{_spelled(machine, machine.tuned)} (baselines only)"
            if plan.design.baselines
            else None
        )
    return _spelled(machine, machine.tuned if plan.recipe.machine_value is None else None)


def _spelled(choice: Choice, tuned: str | None) -> str:
    """Its name and options, but for the one that a grid overrides."""
    matrices = [name for name, flag in choice.flags().items() if flag.is_matrix]
    shown = {key: value for key, value in choice.options().items() if key not in (tuned, *matrices)}
    return ", ".join([choice.name, *(f"{key}={value}" for key, value in shown.items())])
