"""The record of how a dataset was read, by which a model reads later files in the same way."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import TypeVar

import numpy as np

from mkl.arrays import Array
from mkl.data import Dataset, Layout, Target
from mkl.data.dataset import Json, Titles
from mkl.data.markers import NO_CLASS, Markers
from mkl.data.matching import require_rule
from mkl.data.pairing import SampleAxis
from mkl.errors import InputError
from mkl.io import new_samples
from mkl.io.covariate_files import CovariateFiles, descriptions, listed
from mkl.io.roles import Roles, as_texts
from mkl.io.sources import Sources, read_labels, read_sources
from mkl.path_types import PathLike, Paths
from mkl.wording import as_text, listing

Record = TypeVar("Record", "Reading", Roles)


@dataclass(frozen=True)
class Reading:
    """How a dataset was read from files.

    Attributes
    ----------
    roles : Roles
        What the options said of the columns, with the titles that the labels turned out to have.
    missing : str
        The rule for samples that some views lack.
    labels_apart : bool
        Whether the labels came from a file of their own, in which a column's number counts.
    tables_by_flag : bool
        Whether every table was joined by a column that `id_column` named.
    summary : tuple of str
        What `lines` returns.

    Methods
    -------
    lines
    """

    roles: Roles = Roles(markers=("none",))
    missing: str = "refuse"
    labels_apart: bool = True
    tables_by_flag: bool = False
    summary: tuple[str, ...] = ()

    @classmethod
    def of(cls, found: Sources, roles: Roles, missing: str, data: Dataset) -> "Reading":
        """The record of how `data` came of these files."""
        own = data.target.columns
        if own and not any(map(str.isdecimal, own)):
            roles = replace(roles, labels=own)
        by_flag = all(any(map(view.has, roles.ids)) for view in found.views if view.tables)
        apart, lines = found.label_file is not None, tuple(found.lines(data.tables))
        lines += tuple(line for each in data.side_columns.items() for line in descriptions(*each))
        return cls(replace(roles, labelled=False, turned=None), missing, apart, by_flag, lines)

    @classmethod
    def from_state(cls, state: Mapping[str, Json]) -> "Reading":
        """The inverse of `state`. A model of format 1 has at most `missing` and `column`."""
        default = cls()
        roles = _updated(default.roles, state)
        if column := state.get("column"):
            roles = replace(roles, labels=as_texts(column))  # type: ignore[arg-type]
        return replace(_updated(default, state), roles=roles)

    def state(self) -> dict[str, Json]:
        """What a model file stores."""
        own = asdict(self)
        own |= own.pop("roles")
        return {key: list(item) if isinstance(item, tuple) else item for key, item in own.items()}

    def lines(self) -> list[str]:
        """A line for each file, or for several alike, which says how it was read."""
        return list(self.summary)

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
    ) -> Dataset:
        """Read new samples for a model, with its views and columns in its order.

        An option that is None is as it was in learning. But a sample that some view lacks is
        dropped only on request, so that none goes without a prediction unnoticed.
        """
        missing = missing or ("refuse" if self.missing == "drop" else self.missing)
        require_rule(missing)
        roles = self._later_roles(labels is not None, column, id_column, unlabelled)
        trained = (name for header in expected.headers.values() for name in header.names or ())
        roles = replace(roles, features=(*roles.features, *trained))
        remarks: list[str] = []
        kind = partial(new_samples.kind_of, expected=expected)
        found = read_sources(inputs, labels, roles, kind, expected, remarks)
        found.require(replace(roles, ids=as_texts(id_column), groups=None, ignored=()))
        if self.tables_by_flag and id_column is None and len(found.all) > 1:
            self._require_ids(found)
        beside = {
            role: CovariateFiles.like(own, expected.encodings.get(role)).read(found, roles, remarks)
            for role, given in (("covariates", covariates), ("confounders", confounders))
            if (own := listed(given))
        }
        data = new_samples.aligned(found, expected, roles.markers or None, missing, remarks, beside)
        return replace(data, reading=self)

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
        """The true labels of `size` samples with these IDs, and any groups in the file, by ID.

        A list without IDs may cover just the samples that the mask `wanted` marks.
        """
        roles = self._later_roles(True, column, id_column, unlabelled)
        sizes = [size] if wanted is None else [size, int(wanted.sum())]
        source = read_labels(path, roles, ids or [], sizes, [])
        assert source.labels is not None
        entries = SampleAxis(size, ids, None, "model's sample").pair(source.labels, [])
        if len(entries) not in sizes:
            raise InputError(f"{path} has {len(entries)} labels; give IDs, or one for each sample")
        if wanted is not None and len(entries) < size:
            entries = entries.at(np.where(wanted, np.cumsum(wanted) - 1, -1))
        groups = {}
        if source.ids and source.groups is not None:
            names = zip(source.ids, map(as_text, source.groups.values[:, 0].tolist()), strict=False)
            groups = {sample: group for sample, group in names if group not in NO_CLASS}
        return Target.read(entries, roles.markers or None, size), groups

    def _require_ids(self, found: Sources) -> None:
        """Without the column that joined the training tables, another would pair other samples."""
        for view in found.views:
            if view.tables and not any(map(view.has, self.roles.ids)):
                raise InputError(
                    f"the model's tables were joined by {listing(self.roles.ids)}, which "
                    f"{view.path} lacks; add that column, or name the one in its place with --id"
                )

    def _later_roles(
        self, labels_apart: bool, column: Titles, id_column: Titles, unlabelled: Markers
    ) -> Roles:
        """The model's column of labels counts where a file has it, and one that is given must."""
        own = self.roles
        roles = replace(
            own, ids=as_texts(id_column) + own.ids, markers=as_texts(unlabelled) or own.markers
        )
        if column is not None:
            return replace(roles, labels=as_texts(column), labelled=True)
        if labels_apart != self.labels_apart:  # its number counted in another kind of file
            return replace(roles, labels=own.label_titles)
        return roles


def _updated(record: Record, state: Mapping[str, Json]) -> Record:
    """With those of its fields that the state has."""
    given = {field.name: state[field.name] for field in fields(record) if field.name in state}
    plain = {key: tuple(item) if isinstance(item, list) else item for key, item in given.items()}
    return replace(record, **plain)  # type: ignore[arg-type]
