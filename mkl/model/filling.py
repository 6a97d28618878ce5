"""Completes samples that lack some views, from the training samples and without their labels.

An absent view is regressed on the views that the sample has, by kernel ridge regression among the
training samples that have it, its *donors*. The result is a weighted mean of the donors: of their
rows in a table, and of their points in a kernel's feature space. All that follows in a recipe then
sees complete data.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.bands import even_slices
from mkl.data import Dataset, Table
from mkl.data.absence import presence, require_some_sample
from mkl.data.joining import blaming
from mkl.kernels.preparation import Preparation
from mkl.kernels.specification import Kernels
from mkl.model.filled_matrices import MatrixDonors, Means, refuse_stray_gaps
from mkl.model.views import Automatic, ByView, kernels_of_view
from mkl.numerics.cholesky import factorise
from mkl.threads import own_threads

if TYPE_CHECKING:  # this loads scikit-learn, which a model of blocks does without
    from mkl.model.filled_tables import TableDonors

_RIDGE = 0.3  # beside a kernel of variance 1
_MOST_DONORS, _FEWEST_DONORS = 1000, 50  # of each view
_MOST_KEPT = 1 << 22  # entries of complete matrices that are kept in case they are absent later
_BAND = 2048  # samples that are filled in at a time


class _Similar(Protocol):
    def __call__(self, rows: Indices) -> Floats:
        """The similarities in one view between some samples that have it and its donors."""


@dataclass(frozen=True, eq=False)
class Filling:
    """What fills in the absent views and the gaps of any samples. Make it with `filled`.

    Attributes
    ----------
    tables : dict of Table
        The N training rows of each table. Those of absent samples are never read.
    uses : dict of ndarray
        For each table, which columns its kernels read, and which as categories.
    matrices : tuple of MatrixDonors
    present : ndarray of shape (N, V)
        Whether each training sample has each view: first the tables, and then the matrices.
    weights : ndarray of shape (N,)
        The samples' weights. It is 0 for the unlabelled ones, which are no donors.
    most_donors : int
    """

    tables: Mapping[str, Table]
    uses: Mapping[str, Array]
    matrices: tuple[MatrixDonors, ...]
    present: Array
    weights: Floats
    most_donors: int = _MOST_DONORS

    @classmethod
    def of_complete(
        cls, tables: Mapping[str, Table], kernels: Mapping[str, Kernels], fitted_on: Array
    ) -> Self:
        """For a model of tables that was learned without one."""
        present = np.ones((len(fitted_on), len(tables)), bool)
        return cls(tables, _uses(tables, ByView(kernels)), (), present, fitted_on.astype(float))

    def __call__(self, new: Dataset, columns: Indices, draw: float | None = None) -> Dataset:
        """Complete new samples, whose blocks are against the training samples `columns`.

        With a `draw` between 0 and 1, an absent view is that of a single donor: the one at this
        quantile of the positive weights. Several draws show how uncertain their mean is.
        """
        return self._completed(new, columns, training=False, draw=draw)

    def state(self) -> dict[str, Array]:
        """Arrays for a model file, which holds the tables elsewhere."""
        arrays = {"present": self.present, "weights": self.weights}
        arrays["most_donors"] = np.array(self.most_donors)
        arrays["powers"] = np.array([one.power for one in self.matrices], int)
        arrays |= {f"rows_{i}": one.rows for i, one in enumerate(self.matrices)}
        arrays |= {f"uses_{i}": own for i, own in enumerate(self.uses.values())}
        return {f"filling_{key}": array for key, array in arrays.items()}

    @classmethod
    def from_state(
        cls, arrays: Mapping[str, Array], tables: Mapping[str, Table], m: int, size: int
    ) -> Self | None:
        """The inverse of `state`, for m matrices on `size` samples. `arrays` may hold more."""
        if "filling_present" not in arrays:
            return None
        uses = {name: arrays[f"filling_uses_{i}"] for i, name in enumerate(tables)}
        if any(uses[name].shape != (table.header.count,) for name, table in tables.items()):
            raise ValueError("its record of gaps is of other columns")
        present, weights = arrays["filling_present"].astype(bool), arrays["filling_weights"]
        if present.shape != (size, len(tables) + m) or weights.shape != (size,):
            raise ValueError("its record of absent views is of other samples")
        bare = cls(tables, uses, (), present, weights, int(arrays["filling_most_donors"]))
        matrices = []
        pairs = zip(bare._donors[len(tables) :], arrays["filling_powers"].tolist(), strict=True)
        for i, (donors, power) in enumerate(pairs):
            if (rows := arrays[f"filling_rows_{i}"]).shape != (len(donors), size):
                raise ValueError(f"filling_rows_{i} has shape {rows.shape}")
            matrices.append(MatrixDonors(donors, rows, power))
        return replace(bare, matrices=tuple(matrices))

    @cached_property
    def _donors(self) -> list[Indices]:
        """Of each view. All are drawn in one order, so that views have many in common."""
        order = np.random.default_rng(0).permutation(len(self.present))
        eligible = (self.present & (self.weights > 0)[:, None])[order]
        return [np.sort(order[own][: self.most_donors]) for own in eligible.T]

    @cached_property
    def _pool(self) -> Indices:
        """The donors of any view."""
        return np.unique(np.concatenate(self._donors))

    @cached_property
    def _tables(self) -> list["TableDonors"]:
        if not self.tables:
            return []
        from mkl.model.filled_tables import TableDonors

        weights = self.present * self.weights[:, None]
        return [
            TableDonors(table, self.uses[name], weights[:, view], self._donors[view])
            for view, (name, table) in enumerate(self.tables.items())
        ]

    def _own_similarities(self, view: int) -> _Similar:
        if view >= len(self.tables):
            matrix = self.matrices[view - len(self.tables)]
            return lambda rows: matrix.similarities(matrix.rows[:, rows].T)
        own = self._tables[view]
        return lambda rows: own.similarities(own.table.take(rows))

    @cached_property
    def _spaces(self) -> dict[int, "_Space"]:
        return {}  # by view, each made when it is first needed

    @cached_property
    def _kernels(self) -> Floats:
        """Those of `_spaces` among the pool, with zeros for samples that are not their donors."""
        return np.zeros((self.present.shape[1], len(self._pool), len(self._pool)))

    def _space(self, view: int) -> "_Space":
        if view not in self._spaces:
            donors = self._donors[view]
            places = np.searchsorted(self._pool, donors)
            K = self._own_similarities(view)(donors)
            space = _Space.of(K, places)
            self._kernels[view][np.ix_(places, places)] = space.centred(K)
            self._spaces[view] = space
        return self._spaces[view]

    @cached_property
    def _own_means(self) -> list[Means]:
        """For each matrix, the training samples that it lacks, as means of its donors."""
        first, views = len(self.tables), self.present.shape[1]
        similar = [self._own_similarities(view) for view in range(views)]
        return self._means(self.present, similar, range(first, views))

    def _means(self, present: Array, similar: list[_Similar], views: range) -> list[Means]:
        """For each of `views`, the samples that lack it, and their weights on its donors."""
        found = {}
        for view in views:
            rows = np.flatnonzero(~present[:, view])
            found[view] = Means(rows, np.empty((len(rows), len(self._donors[view]))))
        lacking = np.flatnonzero(~present[:, views].all(axis=1))
        for band in np.array_split(lacking, 1 + len(lacking) // _BAND):
            for view, rows, weights in self._regressions(present, similar, views, band):
                found[view].weights[np.searchsorted(found[view].rows, rows)] = weights
        return list(found.values())

    def _regressions(
        self, present: Array, similar: list[_Similar], views: range, band: Indices
    ) -> Iterator[tuple[int, Indices, Floats]]:
        """One for each pattern of views and each set of donors: a view, samples, their weights."""
        across = np.zeros((len(band), len(self._pool)))
        for view in np.flatnonzero(present[band].any(axis=0)).tolist():
            has, space = np.flatnonzero(present[band, view]), self._space(view)
            across[np.ix_(has, space.places)] += space.centred(similar[view](band[has]))
        places = {view: np.searchsorted(self._pool, self._donors[view]) for view in views}
        keys = {view: own.tobytes() for view, own in places.items()}
        patterns, which = np.unique(present[band], axis=0, return_inverse=True)
        for number, (pattern, K) in enumerate(zip(patterns, self._sums(patterns), strict=True)):
            members, alike = np.flatnonzero(which.ravel() == number), defaultdict(list)
            for view in (view for view in views if not pattern[view]):
                alike[keys[view]].append(view)
            for same in alike.values():
                weights = _ridge(K, across[members], places[same[0]])
                yield from ((view, band[members], weights) for view in same)

    def _sums(self, patterns: Array) -> Iterator[Floats]:
        """For each pattern, the sum of its views' kernels and ridges. One pass makes several."""
        for part in even_slices(len(patterns), max(len(self._kernels) // 2, 1)):
            has = patterns[part].astype(float)
            for K, count in zip(np.tensordot(has, self._kernels, 1), has.sum(axis=1), strict=True):
                K.flat[:: len(K) + 1] += _RIDGE * max(count, 1)
                yield K

    def _completed(
        self, data: Dataset, columns: Indices, training: bool, draw: float | None = None
    ) -> Dataset:
        present, tables, first = presence(data), dict(data.tables), len(self.tables)
        for view, name in enumerate(self.tables):
            with blaming(name):
                tables[name] = self._tables[view].without_gaps(tables[name], present[:, view])
        data = replace(data, tables=tables, fills=False)
        if present.all() and self.present[:, first:].all():
            return data
        blocks = list(data.matrices.arrays) if data.matrices else []
        for view, block in enumerate(blocks, first):
            refuse_stray_gaps(data, view, block, present[:, view], self.present[columns, view])
        similar = [_of_table(self._tables[v], tables[name]) for v, name in enumerate(self.tables)]
        similar += [
            _of_block(own, B, columns) for own, B in zip(self.matrices, blocks, strict=True)
        ]
        with own_threads():
            means = self._means(present, similar, range(present.shape[1]))
            means = means if draw is None else [mean.drawn(draw) for mean in means]
            for own, name, mean in zip(self._tables, self.tables, means, strict=False):
                tables[name] = own.with_means(tables[name], mean)
            if not data.matrices:
                return data
            if training:
                values = [
                    own.square(K, mean)
                    for own, K, mean in zip(self.matrices, blocks, means[first:], strict=True)
                ]
                return replace(data, matrices=replace(data.matrices, values=values))
            parts = zip(self.matrices, blocks, data.diagonals, means[first:], strict=True)
            done = [
                own.block(B, diagonal, columns, down, across)
                for (own, B, diagonal, down), across in zip(parts, self._own_means, strict=True)
            ]
        values, diagonals = [one[0] for one in done], [one[1] for one in done]
        return replace(data, matrices=replace(data.matrices, values=values, diagonals=diagonals))


def filled(
    data: Dataset, kernels: Kernels, preparation: Preparation | None
) -> tuple[Dataset, Filling | None]:
    """Training samples made complete, if they ask for it, and what does the same for new ones."""
    if not data.fills:
        return data, None
    present, arrays = presence(data), data.kernels
    if not isinstance(arrays, np.ndarray | list) or (
        present.shape[1] == len(arrays) == 1 and present.all()
    ):
        return replace(data, fills=False), None  # a ready stack or a lone matrix will lack nothing
    fitted_on = data.target.labelled | (not data.target.labelled.any())
    require_some_sample(data.names, present[fitted_on], "labelled training sample")
    most = _MOST_DONORS
    if len(arrays) and present.all():
        most = int(np.clip(_MOST_KEPT // (len(arrays) * len(data)), _FEWEST_DONORS, most))
    uses = _uses(data.tables, kernels.kernels if isinstance(kernels, Automatic) else kernels)
    filling = Filling(data.tables, uses, (), present, data.sample_weight * fitted_on, most)
    if len(arrays):
        pairs = zip(arrays, filling._donors[len(data.tables) :], strict=True)
        matrices = tuple(MatrixDonors.of(K, donors, preparation) for K, donors in pairs)
        filling = replace(filling, matrices=matrices)
    elif all(own.gaps() is None for own in data.tables.values()):
        return replace(data, fills=False), filling
    return filling._completed(data, np.arange(len(data)), training=True), filling


def _uses(tables: Mapping[str, Table], kernels: Kernels) -> dict[str, Array]:
    uses = {}
    for view, table in tables.items():
        from mkl.model.filled_tables import uses_of_columns

        with blaming(view):
            uses[view] = uses_of_columns(kernels_of_view(kernels, view), table.header)
    return uses


@dataclass(frozen=True, eq=False)
class _Space:
    """One view's similarity, centred on its donors and of variance 1 among them."""

    places: Indices  # of the donors in the pool
    means: Floats
    scale: float

    @classmethod
    def of(cls, K: Floats, places: Indices) -> Self:
        means = K.mean(axis=0)
        variance = K.diagonal().mean() - means.mean()
        scale = 1 / variance if variance > 1e-12 * np.abs(K.diagonal()).mean() else 0.0
        return cls(places, means, scale)

    def centred(self, rows: Floats) -> Floats:
        rows = rows - self.means
        return (rows - rows.mean(axis=1, keepdims=True)) * self.scale


def _ridge(K: Floats, across: Floats, places: Indices) -> Floats:
    """The weights on some places of a regression with an intercept. Each row adds up to 1."""
    wanted = np.ones((len(across) + 1, len(places)))
    wanted[:-1] = across.take(places, axis=1)
    solved = factorise(K.take(places, axis=0).take(places, axis=1)).solve(wanted)
    weights, level = solved[:-1], solved[-1]
    return weights + (1 - weights.sum(axis=1, keepdims=True)) / level.sum() * level


def _of_table(own: "TableDonors", table: Table) -> _Similar:
    return lambda rows: own.similarities(table.take(rows))


def _of_block(own: MatrixDonors, block: Array, columns: Indices) -> _Similar:
    places = np.searchsorted(columns, own.donors)
    return lambda rows: own.similarities(block[np.ix_(rows, places)])
