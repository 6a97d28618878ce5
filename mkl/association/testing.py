"""`associate`: from a dataset to the tests of its kernels and views."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mkl.arrays import Array, Floats
from mkl.association.conditional import conditional_p_values
from mkl.association.multiple import cauchy, simes
from mkl.association.nulls import Null, all_rows, null_models
from mkl.association.results import Association, PValues
from mkl.association.score import Score, UnitKernel, require_room
from mkl.data import Dataset, Target
from mkl.data.absence import presence
from mkl.data.containers import Container
from mkl.data.design import with_design
from mkl.data.gene_sets import GivenSets
from mkl.errors import InputError
from mkl.formulations.criteria.alignment import Alignment
from mkl.formulations.criteria.base import LabelsAre, require_labels_are
from mkl.kernels.preparation import Preparation
from mkl.kernels.specification import Kernels
from mkl.kernels.stacks.base import Stack
from mkl.model.building import Built
from mkl.model.recipe import Recipe
from mkl.model.view_shares import members
from mkl.model.views import bank_for, joined_views
from mkl.threads import own_threads
from mkl.wording import as_text, listing

_RARE_CLASS = 10
_MOST_CONDITIONAL = 200  # views
_HEAVY_TAILS = 1.25  # a statistic with this many times its variance rejects 7% at 0.05


def associate(
    kernels: Container,
    y: Container = None,
    *,
    covariates: Container = None,
    groups: Container = None,
    conditional: bool = False,
    labels_are: LabelsAre = "auto",
    bank: Kernels = None,
    gene_sets: GivenSets | None = None,
    n_features: int | None = None,
    preparation: Preparation | None = None,
) -> Association:
    """Test each kernel and each view for association with y, given the covariates.

    Parameters
    ----------
    kernels : matrices, Stack, table, dict of views, or Dataset
        What `mkl.learn` takes; one table of N samples, if there is a `bank`; a dict that may mix
        tables, kernels and distances; or what the readers of `mkl.io` return.
    y : array-like of shape (n,) or (n, Q)
        Values or classes. Unlabelled samples are left out.
    covariates : DataFrame, dict of columns, Series or array of shape (N, p), optional
        Numbers or levels, such as age and sex. Their effect on y is not counted as evidence.
    groups : array-like of shape (N,), optional
        Each sample's subject, if some share one. Otherwise samples are taken to be independent.
    conditional : bool
        Also test whether each view adds anything to all the others. It may take a fit for each,
        so they may be 200 at most.
    labels_are : "auto", "classes" or "values"
        "auto" takes text for classes, and two distinct numbers too. Other numbers are values.
    bank : what `mkl.kernels.Bank` takes, or a dict of that by view
        The kernels of the tables. "precomputed" marks a view as a matrix.
    gene_sets : path or paths of GMT files, or dict of lists of genes, optional
        Test each set as a view. `bank` then gives the kernels of each set, by default a linear one.
    n_features : int, optional
        Test an approximation of each of those kernels, by about this many features.
    preparation : Preparation, optional
        Such as the conversion of distances.

    Returns
    -------
    Association

    Notes
    -----
    A kernel that cannot tell labels apart gets p = 1, and is not counted in the adjustments: a
    constant one, the identity, or one that the covariates span. No p-value is below 2e-308. Where a
    rare class makes the statistic vary more than normal errors would, it is shrunk to match.

    Weights on samples are refused, and confounders are treated as covariates. Where classes vary
    within groups, covariates that also do are refused, and so is `conditional`.

    Examples
    --------
    >>> import mkl
    >>> import numpy as np
    >>> gut, skin = np.random.default_rng(0).normal(size=(2, 100, 5))
    >>> y = gut[:, 0] + np.random.default_rng(1).normal(size=100)
    >>> found = mkl.associate({"gut": gut @ gut.T, "skin": skin @ skin.T}, y)
    >>> found.adjusted < 0.05
    array([ True, False])
    """
    data, bank = joined_views(
        kernels, bank_for(kernels, bank, gene_sets), y, covariates=covariates, groups=groups
    )
    labels = _labels(data.target, labels_are)
    recipe = Recipe(
        Alignment(labels_are="values" if labels.kind == "values" else "classes"),
        kernels=bank,
        gene_sets=gene_sets,
        n_features=n_features,
        preparation=preparation,
        predicts=False,
        factored=True,
    )
    built, design, remarks = _built(recipe, data.with_target(labels))
    data, stack, labels = built.data, built.stack, built.data.target
    units = None if data.groups is None else data.units
    views = members(stack.names, built.kernels.views)
    if conditional and len(views) < 2:
        raise InputError("there is one view, so no others for it to add to; drop conditional")
    if conditional and len(views) > _MOST_CONDITIONAL:
        raise InputError(
            f"testing each of {len(views):,} views given the others takes a fit of all for each, "
            f"and the limit is {_MOST_CONDITIONAL}; drop conditional, or keep fewer views"
        )
    with own_threads():
        nulls = null_models(labels, design, units, two_are_classes=labels_are != "values")
        _require_comparisons(nulls)
        require_room(stack, nulls)
        given_others = conditional_p_values(stack, views, nulls) if conditional else None
        by_comparison, excess = _marginal_p_values(stack, nulls)
    of_kernels = simes(by_comparison)
    of_views = np.array([cauchy(of_kernels[own]) for own in views.values()])
    remarks += _remarks_on_labels(labels, labels_are, nulls, units is not None)
    remarks += _remarks_on_kernels(np.array(stack.names), of_kernels, excess)
    if given_others is not None and len(untested := np.array(list(views))[np.isnan(given_others)]):
        remarks.append(f"The other views leave nothing to test of {listing(untested)}, so p is 1.")
    return Association(
        kernels=PValues.of(stack.names, of_kernels),
        views=PValues.of(tuple(views), of_views),
        conditional=None if given_others is None else PValues.of(tuple(views), given_others),
        omnibus=float(np.nan_to_num(cauchy(of_views), nan=1.0)),
        comparisons=tuple(name for null in nulls for name in null.names),
        by_comparison=by_comparison,
        size=int(labels.labelled.sum()),
        groups=None if units is None else len(np.unique(units[labels.labelled])),
        class_counts={as_text(name): count for name, count in labels.counts().items()},
        covariates=labels.design_names,
        remarks=tuple(dict.fromkeys(remarks)),
    )


def _labels(target: Target, labels_are: LabelsAre) -> Target:
    """With their kind settled."""
    require_labels_are(labels_are)
    if target.looks_like_survival():
        raise InputError(
            "y is survival data, a time and an event, which these tests do not take; use "
            "mkl.evaluate with permutations"
        )
    if len(target.distinct) == 1:
        raise InputError("every labelled sample has the same label, so there is nothing to test")
    if np.ptp(target.sample_weight[target.labelled]):
        raise InputError("the tests take no weights on samples; leave the weights out")
    are_values = labels_are == "values"
    if labels_are == "auto":
        are_values = target.distinct.dtype.kind in "iuf" and len(target.distinct) > 2
    return target.as_values() if are_values else target.as_classes()


def _built(recipe: Recipe, data: Dataset) -> tuple[Built, Floats, list[str]]:
    """The kernels, the design of the covariates and of any confounders, and remarks."""
    remarks, labelled = [], data.target.labelled
    if data.fills and not presence(data).all():
        raise InputError(
            "a view that is filled in from the others would borrow their association with y; pass "
            "--missing drop, or test each view on the samples that have it"
        )
    if not labelled.all():
        remarks.append(f"Unlabelled samples were left out: {(~labelled).sum():,} of {len(data):,}.")
        if recipe.preparation:  # which would be fitted on them too
            data = data.take(np.flatnonzero(labelled))
    recipe.screen(data)
    built = recipe.build(replace(data, confounders=None))
    if built.stack.fitted_to == "labels":
        raise InputError(
            "these kernels were fitted to the labels, so they would pass any test on them; choose "
            "kernels that do not read y"
        )
    design = built.data.target.design
    if data.confounders:
        design = np.hstack([design, with_design(data.target, data.confounders)[0].design])
        remarks.append("The confounders were taken out of y too, as covariates are.")
    if recipe.n_features is not None:
        remarks.append("The p-values are those of the approximated kernels.")
        return built, design, [*built.remarks, *remarks]
    return built, design, [*built.remarks, *built.stack.remarks, *remarks]


def _require_comparisons(nulls: list[Null]) -> None:
    if not nulls:
        raise InputError(
            "nothing is left to test: the covariates tell y exactly, or there are not two more "
            "independent samples than covariates and a constant; give fewer covariates, or more "
            "samples"
        )


def _marginal_p_values(stack: Stack, nulls: list[Null]) -> tuple[Floats, Floats]:
    """(C, m) p-values, and each kernel's `Score.excess`. One kernel is held at a time."""
    rows = all_rows(nulls)
    columns, excess = [], np.ones(len(stack))
    for i in range(len(stack)):
        kernel, found = UnitKernel.of(stack, i, rows), []
        for null in nulls:
            exact_below = null.freedom if null.has_equal_variances else 0  # the rank of a factor
            score = Score.of(null, kernel.on_units(null, rows, exact_below))
            found.append(score.p_values())
            excess[i] = max(excess[i], score.excess)
        columns.append(np.concatenate(found))
    return np.column_stack(columns), excess


def _remarks_on_labels(
    labels: Target, labels_are: LabelsAre, nulls: list[Null], grouped: bool
) -> Iterator[str]:
    counts = labels.counts()
    are_numbers = labels_are == "auto" and labels.kind == "values" and len(labels.values) == 1
    if are_numbers and len(labels.distinct) <= 10:
        yield (
            f"The {len(labels.distinct)} distinct numbers in y were taken for measurements; if "
            'they name classes, pass --labels-are classes (labels_are="classes").'
        )
    if rare := [as_text(name) for name, count in counts.items() if count < _RARE_CLASS]:
        yield (
            f"With fewer than {_RARE_CLASS} samples of {listing(rare)}, the p-values are rough, "
            "and small ones may be too small."
        )
    wanted = len(counts) * (len(counts) - 1) // 2 if len(counts) > 2 else len(labels.values)
    if not grouped and (skipped := wanted - sum(len(null.names) for null in nulls)):
        yield (
            f"Of {wanted:,} comparisons, {skipped:,} had too few samples, or no variation beside "
            "the covariates, and were left out."
        )


def _remarks_on_kernels(names: Array, p_values: Floats, excess: Floats) -> Iterator[str]:
    if len(untested := names[np.isnan(p_values)]):
        yield (
            f"No test is possible of {listing(untested)}, so p is 1: beside the covariates, such a "
            "kernel is constant or a multiple of the identity."
        )
    if len(doubtful := names[(excess > _HEAVY_TAILS) & (p_values < 0.05)]):
        yield (
            f"A few samples dominate {listing(doubtful)}, and y has heavy tails or a rare class, "
            "so p may be too small there; check it with --cosine, or on the ranks of y."
        )
