"""From new samples to their kernels with the training samples, prepared as those were."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.bands import even_slices
from mkl.data import Dataset, Layout
from mkl.data.absence import is_complete
from mkl.data.cells import FILL
from mkl.data.containers import as_ids
from mkl.data.matrices import StackBlocks
from mkl.errors import InputError
from mkl.kernels.prepared import DIAGONALS_REMEDY, Prepared, is_constant_diagonal
from mkl.kernels.stacks.base import Stack
from mkl.model.filling import Filling
from mkl.model.predictor import Predictor, side_by_side
from mkl.wording import quoted

if TYPE_CHECKING:  # these load scikit-learn, which a model of blocks does without
    from mkl.model.scorer import Scorer
    from mkl.model.view_kernels import ViewKernels

_CHUNK = 1 << 22  # entries of all blocks together that are computed or prepared at a time


@dataclass(frozen=True, eq=False)
class KernelMap:
    """m kernels that were fitted on N samples: first those of tables, then the precomputed ones.

    Its methods take new samples as a `Dataset` that is aligned with `layout`.

    Attributes
    ----------
    names : tuple of str
    layout : Layout
        The views that new samples must have.
    features : ViewKernels or None
        What computes the kernels of the tables.
    prepared : Prepared or None
        What is then done to all m kernels.
    filling : Filling or None
        What first fills in gaps and absent views, if training asked for that.
    """

    names: tuple[str, ...]
    layout: Layout
    features: "ViewKernels | None" = None
    prepared: Prepared | None = None
    filling: Filling | None = None

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        layout: Layout,
        features: "ViewKernels | None",
        prepared: Prepared | None,
    ) -> "KernelMap":
        """Without a preparation that found nothing to do."""
        if prepared is None or not (any(prepared.steps) or prepared.symmetrized):
            return cls(tuple(names), layout, features)
        layout = replace(layout, symmetrize=prepared.symmetrized)
        return cls(tuple(names), layout, features, prepared)

    @classmethod
    def of_stack(
        cls, stack: Stack, features: "ViewKernels | None", prepared: Prepared | None
    ) -> "KernelMap":
        """The map of kernels that the user made, with what they made them by."""
        if prepared and (len(prepared.names), prepared.size) != (len(stack), stack.size):
            raise InputError("prepared is of other kernels; give the one that made this fit's")
        if features and (len(features.names), len(features.fitted_on)) != (len(stack), stack.size):
            raise InputError("features are of other kernels; give those that made this fit's")
        if prepared and features and features.n_features:
            raise InputError("approximate kernels cannot be prepared; drop n_features")
        ids = None if stack.ids is None else as_ids(stack.ids)
        if features:
            headers = {name: table.header for name, table in features.tables.items()}
            layout = Layout(headers, (), stack.size, ids or features.ids)
        else:
            layout = Layout({}, stack.names, stack.size, ids)
        return cls.of(stack.names, layout, features, prepared)

    @property
    def views(self) -> list[str]:
        """The views of the tables as they are reported, for `view_shares.members`."""
        return self.features.reported if self.features else []

    @property
    def only_tables(self) -> bool:
        """Whether every kernel is computed from a table, and none is prepared."""
        return not self.prepared and not self.layout.names

    def for_machine(self, predictor: Predictor | None) -> "KernelMap":
        """This map, which asks for no columns of unlabelled samples unless something reads them."""
        if predictor is None:  # covariates have had their say in the weights
            return replace(self, layout=replace(self.layout, encodings={}))
        if self.prepared or self.features:
            return self
        return replace(self, layout=replace(self.layout, needed=predictor.needed))

    def filled(self, new: Dataset, draw: float | None = None) -> Dataset:
        """New samples made complete, if they ask for it. `scores` does this by itself."""
        if not new.fills:
            return new
        if self.filling:
            return self.filling(new, self.columns(new), draw)
        if is_complete(new):
            return replace(new, fills=False)
        if self.layout.names or (own := self.features) is None:
            raise InputError(
                "this model keeps too little of its kernels to fill anything in; give complete "
                f"data, or learn again and {FILL}, or give an estimator its kernels as a dict"
            )
        filling = Filling.of_complete(own.tables, own.kernels, own.fitted_on)
        return filling(new, self.columns(new), draw)

    def blocks(self, new: Dataset) -> list[Array]:
        """The m prepared blocks, whole: each (n, N)."""
        chunks = [blocks for _, blocks in self.chunks(new, np.arange(len(self.names)))]
        if len(chunks) == 1:
            return chunks[0]
        return [np.concatenate(parts) for parts in zip(*chunks, strict=True)]

    def scores(self, predictors: Sequence[Predictor], new: Dataset) -> Floats:
        """(P, n, T): the outputs of P machines, which may be on just some of the kernels."""
        first, *others = (predictor.on_kernels(self.names) for predictor in predictors)
        joint = side_by_side([first, *others]) if others else first
        scores = self.scorer(joint)(self.filled(new))
        return scores.reshape(len(new), len(predictors), -1).transpose(1, 0, 2)

    def scorer(self, predictor: Predictor) -> Callable[[Dataset], Floats]:
        """A function from new samples to a machine's (n, T) outputs, to keep for many calls."""
        if (plain := predictor.kernel_part) is not predictor:
            return partial(self._with_linear_part, predictor, self.scorer(plain))
        features, mu = self.features, predictor.mu
        if features and self.only_tables:
            features.require_unchanged()
            if features.n_features or (mu == mu[0]).all():
                return partial(_streamed_scores, features, features.scorer(predictor))
        return partial(self._block_scores, predictor)

    def combined(self, mu: Floats, new: Dataset) -> Floats:
        """(n, N): Σ μ_i K_i between the new samples and the training ones."""
        used = np.flatnonzero(mu)
        if self.features and self.only_tables:
            self.features.require_unchanged()
            encoded = self.features.encode(new.tables, used)
            return self.features.bank.combine(mu, encoded, self.features.rows)
        K = np.zeros((len(new), len(self.columns(new))))
        for rows, blocks in self.chunks(new, used):
            for weight, block in zip(mu[used], blocks, strict=True):
                K[rows] += weight * np.asarray(block, float)
        return K

    def constant_diagonals(self, diagonals: Floats) -> Floats:
        """(m,): what `similarities` takes, from the prepared training kernels' (m, N) diagonals."""
        constants = np.full(len(diagonals), np.nan)
        for i, prepared in enumerate(diagonals):
            own = self.prepared.uncentred(i, prepared) if self.prepared else prepared
            if is_constant_diagonal(own):
                constants[i] = own.mean()
        return constants

    def similarities(
        self, mu: Floats, new: Dataset, constants: Floats
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """Runs of n new samples, each with its (n, N) block of K(μ) and its (n,) diagonal.

        A block that comes without its diagonal has that of `constants`. Absent columns are 0.
        """
        used, columns = np.flatnonzero(mu), self.columns(new)
        for rows, blocks, diagonals in self._unprepared(new, used, None, with_diagonals=True):
            count = rows.stop - rows.start
            K, diagonal = np.zeros((count, self.layout.size)), np.zeros(count)
            for i, block, given in zip(used.tolist(), blocks, diagonals, strict=True):
                own = np.full(count, constants[i]) if given is None else np.asarray(given, float)
                ready = block
                if self.prepared:
                    ready, own = self.prepared.with_diagonal(i, block, own)
                if not np.isfinite(own).all():
                    raise InputError(
                        "standard deviations need each new sample's similarity with itself in "
                        f"kernel {quoted(self.names[i])}; {DIAGONALS_REMEDY}"
                    )
                K[:, columns] += mu[i] * np.asarray(ready, float)
                diagonal += mu[i] * own
            yield rows, K, diagonal

    def columns(self, new: Dataset) -> Indices:
        """The training samples that the columns of these samples' blocks stand for."""
        return self.layout.columns(new.matrices.shape[1] if new.matrices else self.layout.size)

    def chunks(
        self, new: Dataset, kernels: Indices, columns: Indices | None = None
    ) -> Iterator[tuple[slice, list[Array]]]:
        """Runs of the new samples, each with its prepared blocks of some kernels, in rising order.

        Only for unprepared kernels of tables, `columns` may choose among the training samples.
        """
        for rows, blocks, diagonals in self._unprepared(new, kernels, columns, bool(self.prepared)):
            yield rows, self._prepare(kernels, blocks, diagonals)

    def _unprepared(
        self, new: Dataset, kernels: Indices, columns: Indices | None, with_diagonals: bool
    ) -> Iterator[tuple[slice, list[Array], list[Array | None]]]:
        first = len(self.names) - len(self.layout.names)
        computed, given = kernels[kernels < first], kernels[kernels >= first] - first
        arrays, own = new.matrices.arrays if new.matrices else [], new.diagonals
        if features := self.features:
            features.require_unchanged()
            encoded = features.encode(new.tables, computed)
            against = features.rows if columns is None else features.rows[columns]
        most = max(64, _CHUNK // (max(len(kernels), 1) * self.layout.size))
        for rows in even_slices(len(new), most):
            blocks = [arrays[i][rows] for i in given]
            diagonals = [None if (known := own[i]) is None else known[rows] for i in given]
            if features and len(computed):
                blocks[:0] = features.bank.block(encoded[rows], against, computed)
                if with_diagonals:
                    diagonals[:0] = features.bank.diagonals(encoded[rows], computed)
            yield rows, blocks, diagonals

    def _prepare(
        self, kernels: Indices, blocks: list[Array], diagonals: list[Array | None]
    ) -> list[Array]:
        if self.prepared is None or not len(kernels):
            return blocks
        names, steps = self.prepared.names, self.prepared.steps
        some = replace(
            self.prepared, names=[names[i] for i in kernels], steps=[steps[i] for i in kernels]
        )
        return list(some.apply(blocks, diagonals))

    def _block_scores(self, predictor: Predictor, new: Dataset) -> Floats:
        """Kernels without weight are neither computed nor prepared."""
        if new.matrices and isinstance(blocks := new.matrices.values, StackBlocks):
            return blocks.scores(predictor.mu, predictor.coef) + predictor.intercept
        used, support = predictor.used, None
        if self.only_tables and predictor.coef.any():
            support = np.flatnonzero(predictor.coef.any(axis=0))
        columns = self.columns(new) if support is None else support
        parts = [predictor.sums(used, own, columns) for _, own in self.chunks(new, used, support)]
        return np.concatenate(parts) + predictor.intercept

    def _with_linear_part(
        self, predictor: Predictor, scorer: Callable[[Dataset], Floats], new: Dataset
    ) -> Floats:
        return scorer(new) + predictor.linear_part(new, self.layout.encodings)


def _streamed_scores(features: "ViewKernels", scorer: "Scorer", new: Dataset) -> Floats:
    rows = features.encode(new.tables, scorer.predictor.used)
    return scorer.decision_function(rows).reshape(len(new), -1)
