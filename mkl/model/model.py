"""What is left of a fit without its kernels: enough to score new samples, for good."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from mkl.arrays import Array, Floats, Indices
from mkl.data import Dataset, Reading, align, sort_views
from mkl.data.annotated import brought_columns, views_of, with_obs
from mkl.data.containers import Container
from mkl.data.dataset import Titles
from mkl.data.markers import Markers
from mkl.errors import InputError, warn
from mkl.formulations.goals.likelihood import MANY_OUTPUTS
from mkl.formulations.problem import Problem
from mkl.likelihood.components import HasVariance, VarianceComponents
from mkl.model.components import Components
from mkl.model.extent import BlockExtent, TableExtents, evenly_spaced, far_samples, far_warning
from mkl.model.importance import Importances, machine_importances
from mkl.model.kernel_map import KernelMap
from mkl.model.predictor import (
    Predictor,
    refuse_test_by_test,
    refuse_without_samples,
    require_finite,
    squeezed,
)
from mkl.model.samples import Predictions, Samples
from mkl.model.seen import Checksums, relatives, seen_samples
from mkl.model.uncertainty import Uncertainty, no_uncertainty
from mkl.path_types import PathLike, Paths
from mkl.plain import Plain
from mkl.wording import listing

_SAMPLED = 64  # new samples that tell whether most are far

# What a model has of its fit, under the same names.
FIT_FIELDS = (
    "mu",
    "share",
    "names",
    "objective",
    "bound",
    "gap",
    "converged",
    "solver",
    "iterations",
    "C",
    "margin",
)


@dataclass(frozen=True, eq=False, repr=False)
class Model(HasVariance):
    """All that prediction needs: what `mkl.load` returns, and an estimator holds as `model_`.

    Attributes
    ----------
    mu, share, names, objective, bound, gap, converged, solver, iterations, C, margin, remarks
        As in `mkl.Fit`.
    options : dict
        The criterion, weight set, machine and other choices, as plain values.
    versions : dict
        Those of the libraries that learned it.
    kernels : KernelMap
        From new samples to their prepared kernels with the training samples.
    predictor : Predictor or None
        The machine on those kernels. A transformer's model has none.
    samples : Samples
        What it was learned from.
    checksums : Checksums or None
        What tells copies of those samples in blocks, if the model takes no tables.
    block_extent : BlockExtent or None
        What tells samples far from them in blocks.
    reading : Reading or None
        How the training files were read, and so how later ones are.
    variance, mu_se, noise, log_likelihood
        As in `mkl.Fit`.
    uncertainty : Uncertainty or None
        What the standard deviations of its predictions are computed from.
    importances : Importances
        How much each column of the tables moves the scores. It is computed on first use.

    Methods
    -------
    predict
    decision_function
    predict_proba
    transform
    far
    predict_files
    predict_unlabelled
    """

    mu: Floats
    share: Floats
    names: list[str]
    objective: float
    bound: float | None
    gap: float | None
    converged: bool
    solver: str
    iterations: int
    C: float | Floats | None
    margin: float | Floats | None
    remarks: list[str]
    options: dict[str, Plain]
    versions: dict[str, str]
    kernels: KernelMap
    predictor: Predictor | None
    samples: Samples
    checksums: Checksums | None = None
    block_extent: BlockExtent | None = None
    reading: Reading | None = None
    variance: VarianceComponents | None = None
    uncertainty: Uncertainty | None = None

    def __repr__(self) -> str:
        mu = np.array2string(self.mu, precision=4, threshold=12)
        gap = "None" if self.gap is None else f"{self.gap:.1e}"
        return f"Model(mu={mu}, samples={len(self.samples.seen)}, gap={gap})"

    @property
    def certified(self) -> bool:
        """Whether there is a `bound`."""
        return self.bound is not None

    @property
    def effects(self) -> dict[str, float | list[float]]:
        """As in `mkl.Fit`. A transformer's model has none."""
        return self.predictor.effects_by_name if self.predictor else {}

    @property
    def relevances(self) -> dict[str, float]:
        """What `mkl.Auto` weighs each numeric column by, in its kernels. A view's mean is 1."""
        return self.kernels.features.relevances if self.kernels.features else {}

    @cached_property
    def importances(self) -> Importances:
        """How much each column of the tables moves the scores. It is computed on first use."""
        return machine_importances(self.kernels, self.machine)

    @property
    def machine(self) -> Predictor:
        """`predictor`, for work that needs one."""
        if self.predictor is None:
            raise InputError(
                "this is a transformer's model, which holds a kernel but no machine; call its "
                "transform, or learn a classifier or a regressor"
            )
        return self.predictor

    @property
    def components(self) -> Components:
        """After `mkl.Consensus`, the variance that each component explains, and any clusters."""
        if (components := self.machine.components) is None:
            raise InputError("this model has no principal components; make one with mkl embed")
        return components

    def decision_function(
        self, new: Container = None, diagonals: Container = None, **columns: Container
    ) -> Floats:
        """Score samples.

        Parameters
        ----------
        new : blocks, a table, a dict of either by view, or files; optional
            Blocks are test × train, before any preparation, in any form that `Predictor` takes.
            Without `new`, the model's own N samples are scored.
        diagonals : array-like of shape (m, n), optional
            Each new sample's similarity with itself in each block, for cosine normalisation and
            for standard deviations.
        **columns
            `covariates` and `confounders` of the new samples, if the model has any. They are files
            if `new` is files. `missing="fill"` lets a model of tables that was learned without
            that take incomplete samples.

        Returns
        -------
        ndarray of shape (n,), or (n, T) for several classes or outputs
        """
        if new is None:
            refuse_without_samples(**columns)
            return squeezed(self.samples.scores.copy())
        data = self.aligned(new, diagonals, **columns)
        scores = self.scores(data)
        self._warn_about(data)
        return scores

    def predict(
        self,
        new: Container = None,
        diagonals: Container = None,
        *,
        return_std: bool = False,
        **columns: Container,
    ) -> Array | tuple[Array, Floats]:
        """Predict classes or values.

        Parameters
        ----------
        new, diagonals, **columns
            As for `decision_function`.
        return_std : bool
            After the likelihood, also return the standard deviation of a new observation of each
            sample, in the shape of the predictions.

        Returns
        -------
        ndarray of shape (n,), or (n, T) for several labels or outputs
            Classes as the user wrote them, values, or ±1 for inliers and outliers.
        """
        if not return_std:
            return self.machine.decide(self.decision_function(new, diagonals, **columns))
        if new is None:
            everyone = np.arange(len(self.samples.seen))
            return self.decision_function(**columns), self._deviations(everyone)
        data = self._checked(given := self._as_given(new, diagonals, **columns))
        found = self.scores(data), self._deviations(given)
        self._warn_about(data)
        return found

    def predict_proba(
        self, new: Container = None, diagonals: Container = None, **columns: Container
    ) -> Floats:
        """Probabilities, from a classifier that was fitted with `probability=True`.

        Parameters
        ----------
        new, diagonals, **columns
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (n, classes), or (n, T) for several labels
        """
        from scipy.special import expit, softmax

        if not self.options.get("probability"):
            raise InputError("this model was fitted without probability=True; fit it again")
        scores = self.decision_function(new, diagonals, **columns)
        if self.machine.kind == "multiclass":
            return softmax(scores, axis=1)
        return expit(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores)

    def predict_survival(
        self,
        new: Container = None,
        times: ArrayLike | None = None,
        diagonals: Container = None,
        **columns: Container,
    ) -> Floats:
        """Survival curves of the samples that `decision_function` scores, by Breslow's baseline.

        Parameters
        ----------
        times : array-like of shape (k,), optional
            From 0 to the longest training time. By default those of the training events, which are
            in `predictor.hazard.times`.

        Returns
        -------
        ndarray of shape (n, k)
            The probability of no event up to and including each time.
        """
        return self.machine.survival(self.decision_function(new, diagonals, **columns), times)

    def transform(
        self, new: Container = None, diagonals: Container = None, **columns: Container
    ) -> Floats:
        """The samples' coordinates, or a transformer's kernel.

        Parameters
        ----------
        new, diagonals, **columns
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (n, d) or (n, N)
            An embedding's d principal components. From a transformer's model, the kernel Σ μ_i K_i
            between the new samples and the training ones.
        """
        if self.predictor and (components := self.predictor.components):
            return components.coordinates(self.decision_function(new, diagonals, **columns))
        if self.predictor is not None:
            raise InputError("this model predicts; for the kernel itself, use mkl.MKLTransformer")
        data = self.aligned(new, diagonals, **columns)
        K = self.kernels.combined(self.mu, data)
        self._warn_about(data)
        return K

    def far(self, new: Container, **columns: Container) -> Array:
        """Mark the samples that lie far outside the training data, whose scores mean little.

        Parameters
        ----------
        new, **columns
            As for `decision_function`.

        Returns
        -------
        ndarray of bool, of shape (n,)

        Notes
        -----
        Only kernels with weight count. A row of a table is far if it is twice as far from the
        training mean as any training sample, or if it leaves the training range in most columns: in
        five or more, and twice as many as any training sample does. A row of a block is far if the
        root mean square of its entries is under a tenth, or over ten times, that of any training
        sample in a subset of 100 to 1,000, in one of the three leading kernels.

        Each training sample is measured against the others, so the limits follow the data's own
        tails. In simulations from normal to very skewed data, at most 0.4% of ordinary rows were
        marked after 100 training samples, and 2.4% after 20; in blocks, at most 1% after 80. The
        rules need ten labelled samples, and a one-class model marks nothing.
        """
        return self.far_samples(self.aligned(new, **columns))[0]

    def predict_files(
        self,
        inputs: Paths,
        *,
        labels: PathLike | None = None,
        column: Titles = None,
        id_column: Titles = None,
        unlabelled: Markers = None,
        missing: str | None = None,
        covariates: Paths | None = None,
        confounders: Paths | None = None,
    ) -> Predictions:
        """Predict for the samples in some files, by ID.

        Parameters
        ----------
        inputs : path or list of paths
            A table of each view, or a test × train block of each kernel.
        labels, column, id_column, unlabelled, missing, covariates, confounders : optional
            As for `mkl.io.read_dataset`. One that is None is as it was in learning.

        Returns
        -------
        Predictions
        """
        machine, reading, own = self.machine, self._reading, self.samples
        given = reading.read(
            inputs,
            self.kernels.layout,
            labels=labels,
            column=column,
            id_column=id_column,
            unlabelled=unlabelled,
            missing=missing or self._missing,
            covariates=covariates,
            confounders=confounders,
        )
        scores = self.scores(data := self._checked(given))
        seen, remarks = seen_samples(data, scores, own, self.kernels, machine, self.checksums)
        far, reasons = self.far_samples(data)
        found = Predictions(
            ids=data.ids or list(map(str, range(len(data)))),
            predicted=machine.decide(scores),
            scores=scores,
            seen=seen,
            far=far,
            truth=None if data.target.absent else data.target,
            remarks=[*data.remarks, *self.new_categories(data), *remarks],
            warnings=[*self.kernels.layout.new_levels(data), *reasons],
        )
        if labels is not None and data.ids and own.ids:
            _, groups = reading.labels(
                labels,
                data.ids,
                len(data),
                column=column,
                id_column=id_column,
                unlabelled=unlabelled,
            )
            found.remarks.extend(relatives(found, own, groups))
        return self._with_deviations(found, given)

    def predict_unlabelled(
        self, labels: PathLike | None = None, column: Titles = None, unlabelled: Markers = None
    ) -> Predictions:
        """Predict for the model's own samples that had no label.

        Parameters
        ----------
        labels : path, optional
            A file of the true labels.
        column, unlabelled : optional
            How to read it, as for `mkl.io.read_dataset`.

        Returns
        -------
        Predictions
        """
        own, machine = self.samples, self.machine
        rows = np.flatnonzero(~own.labelled)
        scores = squeezed(own.scores[rows])
        names, predicted = own.names(rows), machine.decide(scores)
        found = Predictions(names, predicted, scores, own.seen[rows], own.far[rows], None, [], [])
        found = self._with_deviations(found, rows)
        if found.far.any():
            reason = f"no labelled sample is like {listing(compress(names, found.far), 2)}"
            found.warnings.append(far_warning(found.far, reason))
        if labels is None:
            if column is not None or unlabelled is not None:
                raise InputError("there is no file of labels for these options; pass --labels")
            return found
        truth, groups = self._reading.labels(
            labels,
            own.ids,
            len(own.seen),
            column=column,
            unlabelled=unlabelled,
            wanted=~own.labelled,
        )
        found.remarks.extend(truth.remarks)
        found.remarks.extend(relatives(found, own, groups))
        return replace(found, truth=truth.take(rows))

    def start_for(self, part: int, problem: Problem) -> tuple[Floats, None]:
        """Lets a model stand for a fit as `warm_start`."""
        if list(problem.basis.names) != self.names:
            raise InputError("a warm start needs a model of kernels with the same names")
        rows, mu = np.atleast_2d(self.mu), np.zeros(len(problem.stack))
        part = min(part, len(rows) - 1)
        mu[: len(self.names)] = rows[part]
        has_identity = self.variance or self.options["criterion"].get("C") == "learn"
        if has_identity and self.C is not None:
            mu[len(self.names) :] = 1 / np.atleast_1d(self.C)[part]
        return mu, None

    def aligned(self, new: Container, diagonals: Container = None, **columns: Container) -> Dataset:
        """New samples in any form, as the model's views, with whatever they lack filled in."""
        return self._checked(self._as_given(new, diagonals, **columns))

    def _as_given(self, new: Container, diagonals: Container, **columns: Container) -> Dataset:
        layout, missing = self.kernels.layout, columns.pop("missing", None) or self._missing
        given = {role: own for role, own in with_obs(new, columns).items() if own is not None}
        columns = brought_columns(new, layout) | given
        new = views_of(new, not layout.headers or layout.names)
        if isinstance(new, Mapping) and set(new) <= {*layout.headers, *layout.names}:
            new = {name: view for name, view in new.items() if view is not None}
        if isinstance(new, Dataset):
            missing = missing or ("fill" if new.fills else None)
            tables, matrices = dict(new.tables), new.matrices
            own = {role: one.with_ids(new.ids) for role, one in new.side_columns.items()}
            columns = {role: own[role] for role in layout.encodings if role in own} | columns
        elif self._are_files(new):
            return self._reading.read(new, layout, missing=missing, **columns)
        elif not layout.headers:
            tables, matrices = {}, new
        elif isinstance(new, Mapping) and not layout.names and set(layout.headers) <= set(new):
            tables, matrices = dict(new), None
        else:
            tables, matrices = sort_views(new, layout.names)
        columns["missing"] = missing or "refuse"
        return align(layout, tables, matrices, diagonals=diagonals, **columns)

    def scores(self, data: Dataset) -> Floats:
        """`decision_function` of aligned samples, without its warnings."""
        scores = self._scorer(data)
        if data.matrices:
            own = self.machine.fitted[self.kernels.columns(data)]
            refuse_test_by_test(data.matrices.arrays, scores, own)
        return squeezed(scores)

    def new_categories(self, data: Dataset) -> list[str]:
        """Sentences that name the categories which the kernels with weight have never met."""
        features = self.kernels.features
        return features.new_categories(data.tables, self._used) if features else []

    def far_samples(self, data: Dataset) -> tuple[Array, list[str]]:
        """A mask of the aligned samples that are far, and a warning that says why, if any is.

        With one class, being far is what the prediction itself tells.
        """
        if self.predictor and self.predictor.kind == "novelty":
            return np.zeros(len(data), bool), []
        return far_samples(data, self._table_extents, self.block_extent, self.kernels.columns(data))

    @cached_property
    def _scorer(self) -> Callable[[Dataset], Floats]:
        return self.kernels.scorer(self.machine)

    @cached_property
    def _table_extents(self) -> TableExtents:
        features = self.kernels.features
        return features.extents(self._used) if features else {}

    @property
    def _used(self) -> Indices:
        return self.predictor.used if self.predictor else np.flatnonzero(self.mu)

    @property
    def _missing(self) -> str | None:
        """The rule for incomplete samples, if it is not left to the record of the files."""
        return "fill" if self.kernels.filling else None

    @property
    def _reading(self) -> Reading:
        if self.reading is None:
            raise InputError(
                "only a model from mkl.load reads files; give arrays, or save it first"
            )
        return self.reading

    def _deviations(self, samples: Dataset | Indices) -> Floats:
        """For aligned samples, or for the model's own at these positions."""
        if self.uncertainty is None:
            raise no_uncertainty()
        if isinstance(samples, Dataset):
            return squeezed(self.uncertainty.of_new(self.kernels, samples, self.machine))
        return squeezed(self.uncertainty.of_own(self.kernels, samples))

    def _with_deviations(self, found: Predictions, samples: Dataset | Indices) -> Predictions:
        """Predictions are not held up by their standard deviations: a remark says why not."""
        if self.uncertainty is None or not len(samples):
            return found
        if len(self.uncertainty.mu) > MANY_OUTPUTS:
            found.remarks.append(
                f"standard deviations take a factorisation for each output, so with over "
                f"{MANY_OUTPUTS} they are left out; in Python, pass return_std=True to predict"
            )
            return found
        try:
            return replace(found, std=self._deviations(samples))
        except InputError as error:
            found.remarks.append(f"the predictions have no std: {error}")
            return found

    def _checked(self, data: Dataset) -> Dataset:
        data = self.kernels.filled(data)
        if data.matrices:
            require_finite(data.matrices.names, data.matrices.arrays)
        return data

    def _warn_about(self, data: Dataset) -> None:
        """A few far samples are to be expected among many, so it takes most of them."""
        messages = self.new_categories(data) + self.kernels.layout.new_levels(data)
        some = data
        if len(data) > _SAMPLED:
            some = data.some(evenly_spaced(np.ones(len(data), bool), _SAMPLED))
        if self.far_samples(some)[0].mean() > 0.5:
            messages += self.far_samples(data)[1]
        for message in messages:
            warn(message)

    def _are_files(self, new: Container) -> bool:
        first = new[0] if isinstance(new, list | tuple) and new else new
        if self.kernels.features and isinstance(first, str) and first is not new:
            return self.reading is not None and os.path.isfile(first)  # or else they are texts
        return isinstance(first, str | os.PathLike)
