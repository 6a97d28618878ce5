"""Views and labels on one axis of samples, and what a model needs to know of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, TypeAlias

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.data.covariates import ROLES, Covariates
from mkl.data.design import Encoding
from mkl.data.entries import Entries
from mkl.data.header import Header
from mkl.data.ids import ids_at, sample_names
from mkl.data.markers import Markers
from mkl.data.matrices import Matrices, Values
from mkl.data.table import Table
from mkl.data.target import Target
from mkl.errors import InputError
from mkl.path_types import PathLike, Paths
from mkl.wording import listing

Json: TypeAlias = "bool | float | str | Sequence[Json] | Mapping[str, Json] | None"
Titles: TypeAlias = str | int | Sequence[str | int] | None


@dataclass(frozen=True, eq=False)
class Layout:
    """The views that a model was trained on, which new samples must have too. See `align`.

    Attributes
    ----------
    headers : dict of Header
        The columns of each table, by the name of its view.
    names : tuple of str
        The precomputed kernels, of which test × train blocks are needed.
    size : int
        N, the number of training samples.
    ids : list of str, or None
        Those samples, in the order of a block's columns.
    needed : ndarray of shape (N,), or None
        A mask of the samples that are enough as a block's columns, if not all are needed.
    symmetrize : bool
        Whether k(x, z) and k(z, x) are to be averaged, where a file has both.
    encodings : dict of Encoding
        Those of the "covariates" and the "confounders" that new samples must bring.
    """

    headers: Mapping[str, Header]
    names: tuple[str, ...]
    size: int
    ids: list[str] | None = None
    needed: Array | None = None
    symmetrize: bool = False
    encodings: Mapping[str, Encoding] = field(default_factory=dict)

    def columns(self, width: int) -> Indices:
        """The training samples that the columns of aligned blocks of this width stand for."""
        if width == self.size or self.needed is None:
            return np.arange(self.size)
        return np.flatnonzero(self.needed)

    def new_levels(self, new: "Dataset") -> list[str]:
        """Sentences on the levels in new samples' covariates that training never met."""
        given, encodings = new.side_columns, self.encodings
        return [text for role in encodings for text in encodings[role].new_levels(given[role])]


class Reading(Protocol):
    """How a dataset was read from files. A model keeps it, to read later files in the same way."""

    def state(self) -> dict[str, Json]:
        """What a model file stores."""

    def lines(self) -> list[str]:
        """A line for each file, which says how it was read."""

    def read(
        self,
        inputs: Paths,
        expected: Layout,
        *,
        labels: PathLike | None = None,
        column: Titles = None,
        id_column: Titles = None,
        unlabelled: Markers = None,
        missing: str | None = None,
        covariates: Paths | None = None,
        confounders: Paths | None = None,
    ) -> "Dataset":
        """New samples, aligned with `expected`. An option that is None is as in learning."""

    def labels(
        self,
        path: PathLike,
        ids: list[str] | None,
        size: int,
        *,
        column: Titles = None,
        id_column: Titles = None,
        unlabelled: Markers = None,
        wanted: Array | None = None,
    ) -> tuple[Target, dict[str, str]]:
        """The true labels of the training samples, and any groups by ID.

        A list without IDs may cover just the samples that the mask `wanted` marks.
        """


@dataclass(frozen=True, eq=False)
class Dataset:
    """Tables, matrices and labels of the same N samples, in one order. Make it with `join`.

    Attributes
    ----------
    tables : dict of Table
        The views of features, by name.
    matrices : Matrices or None
        The views that are kernels or distances: N × N, or blocks if these are new samples.
    target : Target
        The labels and the samples' weights. It is `absent` if no labels were given.
    ids : list of str, or None
    groups : ndarray of shape (N,), or None
        Which samples belong together. NaN or "" is a gap.
    splits : ndarray of shape (N, repeats), or None
        Each sample's fold in fixed splits, as text. "" is a gap.
    remarks : list of str
        What was assumed, skipped or left unlabelled, the target's remarks included.
    reading : Reading or None
        How the files were read, if the data came from files.
    listed : int or None
        How many samples a list of labels covered, if it ended before the samples did.
    covariates, confounders : Covariates or None
        Columns that are terms of the model, and columns to regress out of the kernels.
    fills : bool
        Whether a recipe is to fill in gaps and absent views. Until then they are NaN: a cell or a
        row of a table, and a row and a column of a matrix.

    Methods
    -------
    take
    """

    tables: Mapping[str, Table]
    matrices: Matrices | None
    target: Target
    ids: list[str] | None = None
    groups: Array | None = None
    splits: Array | None = None
    remarks: list[str] = field(default_factory=list)
    reading: Reading | None = None
    listed: int | None = None
    covariates: Covariates | None = None
    confounders: Covariates | None = None
    fills: bool = False

    def __len__(self) -> int:
        return len(self.target)

    @property
    def names(self) -> list[str]:
        """The views: first the tables, and then the matrices."""
        return [*self.tables, *(self.matrices.names if self.matrices else ())]

    @property
    def kernels(self) -> Values:
        """The matrices, as an (m, N, N) array or a list. Large ones may be views of their file."""
        return self.matrices.values if self.matrices else []

    @property
    def diagonals(self) -> list[Array | None]:
        """For each block, k(x, x) of the new samples, where it is known."""
        if not self.matrices:
            return []
        return self.matrices.diagonals or [None] * len(self.matrices)

    @property
    def y(self) -> Array | None:
        """(n,) or (n, Q): the labels of the first n ≤ N samples. NaN or "" is unlabelled."""
        if self.listed is None:
            return self.target.y
        return self.target.take(np.arange(self.listed)).y

    @property
    def sample_weight(self) -> Floats:
        """(N,): a factor on each sample's loss."""
        return self.target.sample_weight

    @property
    def side_columns(self) -> dict[str, Covariates]:
        """Whichever there are of the "covariates" and the "confounders"."""
        both = zip(ROLES, (self.covariates, self.confounders), strict=True)
        return {role: columns for role, columns in both if columns}

    @property
    def layout(self) -> Layout:
        """What new samples must have, for a model that is trained on these."""
        headers = {name: table.header for name, table in self.tables.items()}
        return Layout(headers, self.matrices.names if self.matrices else (), len(self), self.ids)

    @cached_property
    def units(self) -> Indices:
        """(N,): a number from 0 for each group, or for each sample if there are no groups.

        The numbers follow the names, so folds do not depend on the order of named samples.
        """
        if self.groups is None:
            if self.ids is None:
                return np.arange(len(self))
            return np.argsort(np.lexsort((self.ids, list(map(len, self.ids)))))
        known = Entries.of(self.groups, "groups").known[:, 0]
        if len(lacking := np.flatnonzero(self.target.labelled & ~known)):
            raise InputError(
                f"{listing(self.sample_names(lacking))} has no group; groups must give one group "
                "for each labelled sample, so fill it in, with a new one if none is shared"
            )
        units = len(self) + np.arange(len(self))
        units[known] = np.unique(self.groups[known], return_inverse=True)[1]
        return np.unique(units, return_inverse=True)[1]

    def sample_names(self, rows: Indices) -> list[str]:
        """How a message refers to some samples."""
        return sample_names(self.ids, rows)

    def with_target(self, target: Target) -> "Dataset":
        """The same samples under other labels, or with the labels' kind settled."""
        return replace(self, target=target)

    def take(self, rows: Indices) -> "Dataset":
        """The dataset of some of the samples, to train on.

        Parameters
        ----------
        rows : ndarray of int
            Their positions.
        """
        return self._rows(rows, self.matrices.take(rows) if self.matrices else None)

    def held_out(self, rows: Indices, train: Indices) -> "Dataset":
        """The samples at `rows`, as new samples for a model of `take(train)`."""
        return self._rows(rows, self.matrices.between(rows, train) if self.matrices else None)

    def of_views(self, views: Collection[str]) -> "Dataset":
        """The same samples, with just these tables and matrices."""
        given = self.matrices
        kept = [i for i, name in enumerate(given.names) if name in views] if given else []
        tables = {name: table for name, table in self.tables.items() if name in views}
        return replace(self, tables=tables, matrices=given.only(kept) if given and kept else None)

    def some(self, rows: Indices) -> "Dataset":
        """Some of these new samples, whose blocks keep all their columns."""
        blocks = self.matrices
        return self._rows(rows, blocks.at(rows, np.arange(blocks.shape[1])) if blocks else None)

    def _rows(self, rows: Indices, matrices: Matrices | None) -> "Dataset":
        return replace(
            self,
            tables={name: table.take(rows) for name, table in self.tables.items()},
            matrices=matrices,
            target=self.target.take(rows),
            ids=ids_at(self.ids, rows),
            groups=None if self.groups is None else self.groups[rows],
            splits=None if self.splits is None else self.splits[rows],
            listed=None,
            covariates=self.covariates.take(rows) if self.covariates else None,
            confounders=self.confounders.take(rows) if self.confounders else None,
        )
