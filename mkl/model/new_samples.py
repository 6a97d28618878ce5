"""From new samples in any form to a model's views, and on to their scores and warnings."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.data import Dataset, Reading, align, sort_views
from mkl.data.annotated import brought_columns, views_of, with_obs
from mkl.data.containers import Container
from mkl.errors import InputError, warn
from mkl.model.extent import TableExtents, evenly_spaced, far_samples
from mkl.model.predictor import refuse_test_by_test, require_finite, squeezed
from mkl.model.record import Record
from mkl.model.uncertainty import no_uncertainty

_SAMPLED = 64  # new samples that tell whether most are far


class TakesSamples(Record):
    """The steps that all of a `Model`'s ways to predict share."""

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
