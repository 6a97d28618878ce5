"""What is left of a fit without its kernels: enough to score new samples, for good."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from mkl.arrays import Array, Floats, Indices
from mkl.data import Dataset
from mkl.data.containers import Container
from mkl.data.dataset import Titles
from mkl.data.markers import Markers
from mkl.errors import InputError
from mkl.formulations.goals.likelihood import MANY_OUTPUTS
from mkl.model.extent import far_warning
from mkl.model.new_samples import TakesSamples
from mkl.model.predictor import refuse_without_samples, squeezed
from mkl.model.samples import Predictions
from mkl.model.seen import relatives, seen_samples
from mkl.path_types import PathLike, Paths
from mkl.wording import listing


@dataclass(frozen=True, eq=False, repr=False)
class Model(TakesSamples):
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

    def __repr__(self) -> str:
        mu = np.array2string(self.mu, precision=4, threshold=12)
        gap = "None" if self.gap is None else f"{self.gap:.1e}"
        return f"Model(mu={mu}, samples={len(self.samples.seen)}, gap={gap})"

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
