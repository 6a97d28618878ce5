"""From a fit, which holds its kernels, to a model, which does not."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mkl.arrays import Array, Floats
from mkl.data.matrices import as_slice
from mkl.kernels.prepared import Prepared
from mkl.kernels.stacks.base import Stack
from mkl.model.building import Built
from mkl.model.extent import BlockExtent, evenly_spaced
from mkl.model.fit import Fit
from mkl.model.kernel_map import KernelMap
from mkl.model.model import Model
from mkl.model.predictor import Predictor
from mkl.model.record import FIT_FIELDS
from mkl.model.samples import Samples
from mkl.model.seen import Checksums
from mkl.model.versions import versions
from mkl.plain import Plain, plain

if TYPE_CHECKING:
    from mkl.model.view_kernels import ViewKernels

_MOST_MEASURED = 3  # precomputed kernels in which far samples are looked for


def kernel_map_of(fit: Fit, prepared: Prepared | None, features: "ViewKernels | None") -> KernelMap:
    """The map of a fit whose kernels the user made, with what they made them by."""
    kernels = KernelMap.of_stack(fit.problem.stack.given, features, prepared)
    layout = replace(kernels.layout, encodings=fit.encodings)
    # A fit's own filling takes just what the fit took, so it serves only a model of those blocks.
    same = fit.filling and not (fit.filling.tables or features or prepared)
    return replace(kernels, layout=layout, filling=fit.filling if same else None)


def model_of(
    fit: Fit,
    predictor: Predictor | None,
    kernels: KernelMap,
    unprepared: Array | Sequence[Array] | None = None,
) -> Model:
    """The model of a fit, with a machine on it or without.

    `unprepared` holds the precomputed kernels as they were before any preparation, if known.
    """
    problem, size = fit.problem, kernels.layout.size
    stack, labelled = problem.stack.given, problem.labels.labelled
    stack = stack.removal.source if stack.removal else stack  # as new samples' blocks are
    kernels = kernels.for_machine(predictor)
    samples = Samples(
        ids=kernels.layout.ids,
        labelled=predictor.labelled if predictor else labelled,
        seen=problem.criterion.seen(problem.labels) | (predictor.labelled if predictor else False),
        far=np.zeros(size, bool),
        scores=predictor.fitted if predictor else np.zeros((size, 0)),
        rows=np.arange(size),
    )
    weights = np.abs(predictor.mu).max(axis=0) if predictor else np.abs(fit.mu)
    checksums, extent = None, None
    if kernels.layout.names:
        extent = _block_extent(stack, weights, kernels, unprepared, samples.labelled)
        checksums = Checksums.of(stack, weights, predictor.labelled) if predictor else None
    uncertainty = fit.uncertainty(kernels) if predictor else None
    return Model(
        **{key: getattr(fit, key) for key in FIT_FIELDS},
        remarks=list(fit.remarks),
        options=_options(fit, predictor is not None),
        versions=versions(*fit.libraries),
        kernels=kernels,
        predictor=predictor,
        samples=samples,
        checksums=checksums,
        block_extent=extent,
        variance=fit.variance,
        uncertainty=uncertainty.detached(kernels) if uncertainty else None,
    )


def on_given_samples(model: Model, built: Built) -> Model:
    """A model of the rows that were solved, with a record of all the samples that were given."""
    given, places, own = built.given, built.places, model.samples
    solved = places >= 0
    scores, far = own.scores[places], np.zeros(len(given), bool)
    if len(left_out := np.flatnonzero(~solved)):
        scores[left_out] = model.kernels.scores([model.machine], given.take(left_out))[0]
    labelled = own.labelled[places] & solved
    remarks = list(model.remarks)
    if given.tables and len(unlabelled := np.flatnonzero(~labelled)):
        if given.matrices:  # and so no rows were merged
            tables_only = replace(built.data, matrices=None).take(unlabelled)
        else:
            tables_only = model.kernels.filled(given.take(unlabelled))
        far[unlabelled] = model.far_samples(tables_only)[0]
        remarks += model.new_categories(tables_only)
    rows = np.flatnonzero(solved)[np.unique(places[solved], return_index=True)[1]]
    samples = Samples(given.ids, labelled, own.seen[places] & solved, far, scores, rows)
    options = model.options | {"sample_weight": bool((given.sample_weight != 1).any())}
    return replace(model, samples=samples, remarks=remarks, options=options, reading=given.reading)


def _block_extent(
    stack: Stack,
    weights: Floats,
    kernels: KernelMap,
    unprepared: Array | Sequence[Array] | None,
    labelled: Array,
) -> BlockExtent | None:
    """Of the precomputed kernels that matter most: those with a tenth of the largest share."""
    count = int(np.clip(labelled.sum() // 5, 100, 1000))  # a small part of the work of a fit
    first, rows = len(stack) - len(kernels.layout.names), evenly_spaced(labelled, count)
    shares = weights * stack.summary.variance
    leading = first + np.argsort(-shares[first:])[:_MOST_MEASURED]
    matrices, run = {}, as_slice(rows)
    for i in leading[shares[leading] > shares.max() / 10].tolist():
        if unprepared is not None:
            matrices[i - first] = unprepared[i - first][(run, run) if run else np.ix_(rows, rows)]
        elif not (kernels.prepared and kernels.prepared.steps[i]):
            matrices[i - first] = stack.alone(i).block(rows)
    return BlockExtent.of(matrices, rows)


def _options(fit: Fit, predicts: bool) -> dict[str, Plain]:
    problem, target = fit.problem, fit.problem.target
    options = {
        "criterion": problem.criterion.described(),
        "weights": problem.weights.described(),
        "machine": fit.top.described() if predicts else None,
        "scale": problem.scale,
        "tol": fit.tol,
        "per_class": fit.mu.ndim == 2,
        "standardize": fit.units is not None,
        "class_weight": target.class_weight,
        "sample_weight": bool((target.sample_weight != 1).any()),
        **{role: [term.name for term in own.terms] for role, own in fit.encodings.items()},
    }
    return dict(plain(options))
