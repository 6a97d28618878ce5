"""A trained kernel machine, as plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from mkl.arrays import Array, Floats, Indices
from mkl.bands import even_slices
from mkl.data import Dataset, Encoding, Layout, align
from mkl.data.containers import Container
from mkl.data.ids import positions
from mkl.data.symmetry import NEARLY_SYMMETRIC, relative_asymmetry
from mkl.data.target import Kind, decide
from mkl.errors import InputError, warn
from mkl.kernels.faults import largest_entry, non_finite
from mkl.model.components import Components
from mkl.model.filling import Filling
from mkl.model.hazard import Hazard
from mkl.wording import quoted

_CHUNK = 1 << 21  # numbers converted to float64 at a time


@dataclass(frozen=True, eq=False)
class Predictor:
    """A kernel machine as plain arrays, from `Fit.predictor`, `Fit.svm` and their like.

    Output t of a sample x is Σ_i mu[t, i] Σ_j coef[t, j] K_i(x, x_j) + intercept[t].

    Attributes
    ----------
    mu : ndarray of shape (T, m)
    coef : ndarray of shape (T, N)
    intercept : ndarray of shape (T,)
    fitted : ndarray of shape (N, T)
        The outputs of the fit's own samples.
    kind, classes
        What the outputs decide among, as in the fit's `Target`.
    names : tuple of str
        The m kernels.
    labelled : ndarray of shape (N,)
        A mask of the samples whose labels were used.
    ids : list of str, or None
    effects : ndarray of shape (T, p), or None
        With covariates, output t also has effects[t] @ the sample's row of the design.
    corrections : ndarray of shape (T, q), or None
        The same for confounders. This term takes their part out of the kernels.
    encodings : dict of Encoding
        What makes the designs of the "covariates" and the "confounders".
    hazard : Hazard or None
        For survival, what takes the one output, a risk, to a survival curve.
    components : Components or None
        If the outputs are principal components, the variance that they explain, and any clusters.
    filling : Filling or None
        What fills in the blocks that new samples lack.

    Methods
    -------
    predict
    decision_function
    """

    mu: Floats
    coef: Floats
    intercept: Floats
    fitted: Floats
    kind: Kind
    classes: Array | None
    names: tuple[str, ...]
    labelled: Array
    ids: list[str] | None = None
    effects: Floats | None = None
    corrections: Floats | None = None
    encodings: Mapping[str, Encoding] = field(default_factory=dict)
    hazard: Hazard | None = None
    components: Components | None = None
    filling: Filling | None = None

    def decision_function(
        self,
        blocks: Container = None,
        *,
        covariates: Container = None,
        confounders: Container = None,
    ) -> Floats:
        """Score samples.

        Parameters
        ----------
        blocks : array of shape (m, n, N) or (n, N, m), or a list or dict of matrices, optional
            Each kernel between n new samples and the N samples of the fit, or its labelled ones.
            Without it, the fit's own N samples are scored, the unlabelled ones among them.
        covariates, confounders : optional
            Those of the new samples, if the fit had any.

        Returns
        -------
        ndarray of shape (n,), or (n, T) for several classes or outputs
        """
        if blocks is None:
            refuse_without_samples(covariates, confounders)
            return squeezed(self.fitted.copy())
        layout = self.layout
        new = self.aligned(blocks, covariates=covariates, confounders=confounders)
        if self.filling and new.fills and new.matrices:
            new = self.filling(new, layout.columns(new.matrices.shape[1]))
        arrays = new.kernels
        assert isinstance(arrays, np.ndarray | list)
        require_finite(self.names, arrays)
        columns = layout.columns(arrays[0].shape[1])
        scores = self.sums(self.used, [arrays[i] for i in self.used], columns) + self.intercept
        scores += self.linear_part(new, self.encodings)
        for message in layout.new_levels(new):
            warn(message)
        refuse_test_by_test(arrays, scores, self.fitted[columns])
        return squeezed(scores)

    def predict(
        self,
        blocks: Container = None,
        *,
        covariates: Container = None,
        confounders: Container = None,
    ) -> Array:
        """Predict classes or values.

        Parameters
        ----------
        blocks, covariates, confounders : optional
            As for `decision_function`.

        Returns
        -------
        ndarray of shape (n,), or (n, T) for several labels or outputs
            Classes as the user wrote them, values, risks, or ±1 for inliers and outliers.
        """
        scores = self.decision_function(blocks, covariates=covariates, confounders=confounders)
        return self.decide(scores)

    def aligned(self, blocks: Container, **beside: Container) -> Dataset:
        """New samples, in which nothing is filled in yet. `beside` goes to `align`."""
        missing = "fill" if self.filling and not self.filling.tables else "refuse"
        return align(self.layout, None, blocks, missing=missing, **beside)

    def decide(self, scores: Floats) -> Array:
        """What these values of `decision_function` predict."""
        if self.components:
            return self.components.decide(scores)
        return decide(self.kind, self.classes, scores)

    def survival(self, risks: Floats, times: ArrayLike | None = None) -> Floats:
        """(n, k): the probability that a sample of each risk outlives each time."""
        if self.hazard is None:
            raise InputError("only a model of survival has survival curves; learn one with mkl.Cox")
        return self.hazard.survival(risks, times)

    @property
    def layout(self) -> Layout:
        """What new samples must come with."""
        layout = Layout({}, self.names, len(self.labelled), self.ids, self.needed)
        return replace(layout, encodings=self.encodings)

    @property
    def used(self) -> Indices:
        """The kernels with weight, or the first if none has any."""
        return used_kernels(self.mu)

    @property
    def needed(self) -> Array:
        """A mask of the samples that are enough as the columns of a block."""
        return self.labelled | self.coef[:, ~self.labelled].any()

    def sums(self, kernels: Indices, blocks: Sequence[Array], columns: Indices) -> Floats:
        """(n, T): what the blocks of these kernels, against these samples, add to the outputs."""
        coef = self.coef.take(columns, axis=1)
        bands = even_slices(len(blocks[0]), max(_CHUNK // len(columns), 1))
        sums = np.zeros((len(self.coef), len(blocks[0])))
        for block, mu in zip(blocks, self.mu.T[kernels], strict=True):
            used = mu.nonzero()[0]
            is_run = len(used) and used[-1] - used[0] < len(used)  # quicker than `as_slice`
            users = slice(used[0], used[-1] + 1) if is_run else used
            for band in bands:
                products = coef[users] @ np.ascontiguousarray(block[band], float).T
                sums[users, band] += products * mu[users, None]
        return sums.T

    def linear_part(self, new: Dataset, encodings: Mapping[str, Encoding]) -> Floats:
        """(n, T): what the covariates and the confounders of new samples add to the outputs."""
        part = np.zeros((len(new), len(self.coef)))
        for role, effects in ("covariates", self.effects), ("confounders", self.corrections):
            if effects is not None:
                part += encodings[role].encode(new.side_columns[role]) @ effects.T
        return part

    @property
    def kernel_part(self) -> "Predictor":
        """The machine without its `linear_part`."""
        if self.effects is None and self.corrections is None:
            return self
        return replace(self, effects=None, corrections=None, encodings={})

    @property
    def effects_by_name(self) -> dict[str, float | list[float]]:
        """The effect of each column of the covariates' design: on the score, or on each of T."""
        if self.effects is None:
            return {}
        names = self.encodings["covariates"].names
        return dict(zip(names, squeezed(self.effects.T).tolist(), strict=True))

    def on_kernels(self, names: tuple[str, ...]) -> "Predictor":
        """The same machine among more kernels, of which the others have no weight."""
        if names == self.names:
            return self
        mu = np.zeros((len(self.mu), len(names)))
        mu[:, positions(self.names, names)] = self.mu
        return replace(self, mu=mu, names=names)

    def stretched(self, slope: Floats, offset: Floats) -> "Predictor":
        """The machine whose output t is slope[t] times this one's, plus offset[t]."""
        return replace(
            self,
            coef=self.coef * slope[:, None],
            intercept=self.intercept * slope + offset,
            fitted=self.fitted * slope + offset,
            effects=None if self.effects is None else self.effects * slope[:, None],
            corrections=None if self.corrections is None else self.corrections * slope[:, None],
        )


def side_by_side(parts: Sequence[Predictor]) -> Predictor:
    """One predictor with the outputs of several, which have the same kernels and samples."""
    effects = [part.effects for part in parts if part.effects is not None]
    corrections = [part.corrections for part in parts if part.corrections is not None]
    return replace(
        parts[0],
        corrections=np.vstack(corrections) if corrections else None,
        effects=np.vstack(effects) if effects else None,
        mu=np.vstack([part.mu for part in parts]),
        coef=np.vstack([part.coef for part in parts]),
        intercept=np.concatenate([part.intercept for part in parts]),
        fitted=np.hstack([part.fitted for part in parts]),
    )


def refuse_without_samples(covariates: Container = None, confounders: Container = None) -> None:
    """A fit's own samples are scored with their own columns."""
    if covariates is not None or confounders is not None:
        raise InputError("covariates and confounders are those of new samples; give those too")


def used_kernels(mu: Floats) -> Indices:
    """Those with weight in any row of `mu`, or the first if none has any."""
    return np.flatnonzero(mu.any(axis=0)) if mu.any() else np.arange(1)


def squeezed(scores: Floats) -> Floats:
    """Scores of shape (n, T) as users get them: a vector if T is 1."""
    return scores[:, 0] if scores.shape[1] == 1 else scores


def require_finite(names: Sequence[str], blocks: Array | Sequence[Array]) -> None:
    """Refuse NaN and infinity, also in a kernel without weight."""
    parts = [blocks] if isinstance(blocks, np.ndarray) else blocks
    with np.errstate(over="ignore", invalid="ignore"):
        total = sum(np.einsum(part, range(part.ndim), []) for part in parts)  # `sum` is slower
    if np.isfinite(total):
        return
    for name, block in zip(names, blocks, strict=True):
        if not np.isfinite(largest_entry(block)):
            raise non_finite(f"the block of kernel {quoted(name)}", block)


def refuse_test_by_test(blocks: Array | Sequence[Array], scores: Floats, own: Floats) -> None:
    """Symmetric blocks are between a set of samples and itself, which must be the training set.

    So they must give its `own` scores, as nearly as they are symmetric.
    """
    if scores.shape != own.shape or len(scores) < 3:
        return
    difference, largest = np.abs(scores - own).max(), np.abs(own).max()
    if difference <= 0.01 * largest:
        return
    asymmetry = max(map(relative_asymmetry, blocks))
    if asymmetry <= NEARLY_SYMMETRIC and difference > (0.01 + 3 * asymmetry) * largest:
        raise InputError(
            "the blocks are symmetric but are not the training kernels, so they look like "
            "test × test; give test × train blocks"
        )
