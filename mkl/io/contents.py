"""What a format gives: a `Sheet`, `Variables`, `Annotated`, or a `Source` with all roles set."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from mkl.arrays import Array
from mkl.data import Entries, Matrices, Table
from mkl.data.cells import Cells
from mkl.io.families import Person
from mkl.io.sheet import Sheet

# A list is a MATLAB cell, a dict a struct or a group, and None what only MATLAB can read.
Variable: TypeAlias = "Array | list[Variable] | dict[str, Variable] | None"


@dataclass(frozen=True)
class Variables:
    """The named arrays of one file.

    Attributes:
        matlab: whether they come from MATLAB, whose users stack kernels along the last axis.
        unordered: those of which the file does not keep the order in which they were saved.
    """

    path: Path
    values: dict[str, Variable]
    matlab: bool = False
    unordered: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Annotated:
    """A table of samples by features, dense or sparse, beside a description of its samples.

    Attributes:
        read: gives the table, which a file of labels or covariates never needs.
        obs: the description, led by the IDs. It may list other samples too.
        id_fact: where the IDs stand, in a few words.
    """

    path: Path
    ids: list[str]
    columns: list[str]
    read: Callable[[], Cells]
    obs: Sheet
    id_fact: str


@dataclass(frozen=True)
class Features:
    """One table of features.

    Attributes
    ----------
    name : str
    values : ndarray of shape (N, d)
        Floats with NaN where missing, or objects if any column is text. Sparse if the file's are.
    columns : list of d str, or None
        The titles, if the file has any.
    ids : list of N str, or None
    y : ndarray or None
        The labels, from `read_features`.
    remarks : list of str
    """

    name: str
    values: Array
    columns: list[str] | None = None
    ids: list[str] | None = None
    y: Array | None = None
    remarks: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Source:
    """All that one file holds, with each part in its role.

    Attributes:
        keys: by title, the other columns whose values are distinct, as IDs are.
        titles: those of all the columns or variables.
        facts: how the file was read, in a few words each.
        sparse: whether a table is zero in the columns that it does not list, and a kernel may
            have columns for more samples than it has rows.
        people: the FID and IID of each sample of a relationship matrix.
        turned: whether it is a table that had a column for each sample.
        unclear_corner: the title above the IDs, if the table might as well be the other way round.
    """

    path: Path
    tables: list[Features] = field(default_factory=list)
    matrices: list[Matrices] = field(default_factory=list)
    labels: Entries | None = None
    groups: Entries | None = None
    ids: list[str] | None = None
    keys: dict[str, list[str]] = field(default_factory=dict)
    titles: list[str] = field(default_factory=list)
    facts: list[str] = field(default_factory=list)
    sparse: bool = False
    people: list[Person] = field(default_factory=list)
    turned: bool = False
    unclear_corner: str | None = None

    @property
    def names(self) -> list[str]:
        """Those of the views."""
        return [table.name for table in self.tables] + [n for m in self.matrices for n in m.names]

    def has(self, title: str) -> bool:
        """Whether the file has this column or variable."""
        return title.lower() in map(str.lower, self.titles)

    def table(self, features: Features) -> Table:
        """One of this file's tables, as the join takes it."""
        return Table(
            features.values, names=features.columns, ids=features.ids, source=str(self.path)
        )

    def entries(self, values: Array, columns: list[str] | None = None) -> Entries:
        """Labels or groups for this file's samples."""
        return Entries.of(values, str(self.path), self.ids, columns=columns or (), from_file=True)
