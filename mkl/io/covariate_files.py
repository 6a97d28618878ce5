"""Files of covariates or confounders: tables with a row, or a column, for each sample."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mkl.data import Covariates, Encoding, Entries, titles
from mkl.data.covariates import as_levels, checked, is_levels
from mkl.data.ids import require_distinct
from mkl.data.markers import NO_LABEL
from mkl.data.survival import other_endpoints
from mkl.errors import InputError
from mkl.io import loading
from mkl.io.formats import plink
from mkl.io.label_files import id_column, laid_out
from mkl.io.leaks import on_endpoints
from mkl.io.parts import as_side_table, one_part
from mkl.io.paths import are_same, ending, require_file
from mkl.io.people import by_family
from mkl.io.roles import Roles, columns_named, id_columns
from mkl.io.sheet import Sheet, is_word, mostly
from mkl.io.sources import Sources
from mkl.path_types import PathLike, Paths
from mkl.wording import listing

_PLINK_ENDINGS = (".cov", ".covar", ".qcovar", ".eigenvec")


@dataclass(frozen=True)
class CovariateFiles:
    """Which columns of some files to take, and which of them hold levels though they are numbers.

    With no `columns`, all are taken that have no other role. Among several files, a column without
    a title is called by its file's ending and its number, as in qcovar3.
    """

    paths: tuple[PathLike, ...]
    columns: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    survival: tuple[str, ...] = ()  # the titles of any time and event
    as_trained: bool = False  # whether a model has settled which columns hold levels

    @classmethod
    def like(cls, paths: Paths, encoding: Encoding | None) -> "CovariateFiles":
        """Later files, for a model with this encoding."""
        terms = encoding.terms if encoding and encoding.named else ()
        levels = tuple(term.name for term in terms if term.levels is not None)
        return cls(listed(paths), tuple(term.name for term in terms), levels, as_trained=True)

    def read(
        self, found: Sources, roles: Roles, remarks: list[str], weights: Entries | None = None
    ) -> Covariates:
        """The columns, each with its IDs. `found` are the other files, and `weights` one more."""
        others = [*(found.labels or ()), *(found.groups or ()), *([weights] if weights else ())]
        if len(self.paths) == 1:
            return self._of_one(found, roles, others, remarks)
        columns = [
            pair for path in self.paths for pair in self._part(path, found, roles, others, remarks)
        ]
        where = " and ".join(map(str, self.paths))
        require_distinct([name for name, _ in columns], where, "column title")
        taken = {name.lower() for name, _ in columns}
        if lacking := [name for name in self.columns if name.lower() not in taken]:
            raise InputError(
                f"{where} lack the columns {listing(lacking)}; check the titles, and call a column "
                "without one by its file's ending and its number, as in qcovar3"
            )
        return Covariates(dict(columns))

    def _of_one(
        self, found: Sources, roles: Roles, others: Sequence[Entries], remarks: list[str]
    ) -> Covariates:
        sheet, index = _opened(self.paths[0], self.columns, found, roles, remarks)
        chosen = [sheet.find(name) for name in self.columns]
        chosen = chosen or _free_columns(sheet, roles, index, others, self.survival, remarks)
        names = list(self.columns) if all(map(is_word, self.columns)) else []
        names = names or [sheet.titles[j] for j in chosen]
        require_distinct(names, sheet.path, "column title")
        levels = columns_named(sheet, (*self.categorical, *sheet.levels.intersection(names)))
        self._refuse_codes(sheet, dict(zip(names, chosen, strict=True)))
        ids, pairs = _row_ids(sheet, index), zip(names, chosen, strict=True)
        return Covariates({name: _column(sheet, j, ids, j in levels) for name, j in pairs})

    def _part(
        self,
        path: PathLike,
        found: Sources,
        roles: Roles,
        others: Sequence[Entries],
        remarks: list[str],
    ) -> Iterator[tuple[str, Entries]]:
        """The columns that one of several files has of those that are wanted."""
        sheet, index = _opened(path, (), found, roles, remarks)
        ids, own = _row_ids(sheet, index), ending(Path(path))
        wanted = {name.lower(): name for name in self.columns}
        levels = {name.lower() for name in (*self.categorical, *sheet.levels)}
        # GCTA keeps its quantities in one file, and its discrete covariates in the other.
        discrete = own == ".covar" and any(ending(Path(one)) == ".qcovar" for one in self.paths)
        free = [] if wanted else _free_columns(sheet, roles, index, others, self.survival, remarks)
        names = [own[1:] + title if title.isdecimal() else title for title in sheet.titles]
        chosen = [
            (name, j)
            for j, name in enumerate(names)
            if j in free or (j != index and name.lower() in wanted)
        ]
        if not discrete:
            self._refuse_codes(sheet, dict(chosen))
        for name, j in chosen:
            column = _column(sheet, j, ids, discrete or name.lower() in levels)
            yield wanted.get(name.lower(), name), column

    def _refuse_codes(self, sheet: Sheet, chosen: Mapping[str, int]) -> None:
        """A .covar without titles holds levels for GCTA, and quantities for PLINK.

        Two values give the same fit either way, and fractions are no codes.
        """
        declared = {name.lower() for name in self.categorical}.intersection(map(str.lower, chosen))
        if ending(sheet.path) != ".covar" or declared or self.as_trained:
            return
        unclear = []
        for name, j in chosen.items():
            numbers = sheet.numbers[np.isfinite(sheet.numbers[:, j]), j]
            if sheet.titles[j].isdecimal() and len(set(numbers)) > 2 and not (numbers % 1).any():
                unclear.append(name)
        if unclear:
            raise InputError(
                f"{sheet.path} has whole numbers under no title, which GCTA reads as levels and "
                f"PLINK as quantities; pass --categorical {','.join(unclear)}, or those of them "
                "that are levels, or if none is, end the file's name in .qcovar"
            )


def listed(paths: Paths | None) -> tuple[PathLike, ...]:
    """No file, one or several."""
    return (paths,) if isinstance(paths, str | os.PathLike) else tuple(filter(None, paths or ()))


def descriptions(role: str, covariates: Covariates) -> Iterator[str]:
    """A line for each file, which says how its columns were read."""
    files: dict[str, dict[str, list[str]]] = {}
    for name, column in covariates.columns.items():
        kinds = files.setdefault(column.source, {"numbers": [], "levels": []})
        kinds["levels" if is_levels(column) else "numbers"].append(name)
    for source, kinds in files.items():
        parts = [f"{listing(names, 6)} as {kind}" for kind, names in kinds.items() if names]
        yield f"{require_file(source).name}: {role} {'; '.join(parts)}"


def _opened(
    path: PathLike, columns: tuple[str, ...], found: Sources, roles: Roles, remarks: list[str]
) -> tuple[Sheet, int | None]:
    """The table with a row for each sample, and its column of IDs."""
    ids, size = found.samples()
    known = dict.fromkeys(ids)
    own = Roles(columns, ids=roles.ids, features=columns)
    sheet = by_family(_loaded(path, columns, known, remarks), found.people, known, remarks)
    sheet = laid_out(sheet, replace(own, labels=own.label_titles), known, [size], remarks)
    return sheet, _index(sheet, own, known)


def _loaded(
    path: PathLike, columns: tuple[str, ...], known: Collection[str], remarks: list[str]
) -> Sheet:
    """Without a header, a file whose second column holds the IDs starts with FID and IID."""
    loading.require_room([path := require_file(path)])
    if ending(path) in _PLINK_ENDINGS:
        return plink.load(path, remarks)
    sheet = as_side_table(one_part(loading.load(path, remarks), columns, path))
    if not isinstance(sheet, Sheet):
        raise InputError(f"{path} is no table; save covariates as CSV, with a column of IDs")
    titled = sheet.titled or sheet.headed or any(map(titles.ID.fullmatch, sheet.top))
    if not titled and sheet.width > 2:
        second = sheet.text(1)
        if len(set(second)) == len(second) and mostly(name in known for name in second):
            return plink.as_plink(sheet, remarks)
    return sheet


def _row_ids(sheet: Sheet, index: int | None) -> list[str] | None:
    ids = None if index is None else sheet.text(index)
    require_distinct(ids or (), sheet.path)
    return ids


def _index(sheet: Sheet, roles: Roles, known: Collection[str]) -> int | None:
    """The column of IDs. Whole numbers, such as ages, must show by title or value that they are."""
    index = id_column(sheet, roles, known) if sheet.width > 1 else None
    if index is None or index in id_columns(sheet, roles, ()) or sheet.holds_words(index):
        return index
    return index if mostly(name in known for name in sheet.text(index)) else None


def _free_columns(
    sheet: Sheet,
    roles: Roles,
    index: int | None,
    others: Sequence[Entries],
    survival: Sequence[str],
    remarks: list[str],
) -> list[int]:
    """Those that are not IDs, and do not have the title of the labels, groups or weights.

    Nor are they another endpoint beside that of `survival`.
    """
    used = [
        title
        for entries in others
        for title in entries.columns
        if not title.isdecimal() or are_same(entries.source, sheet.path)
    ]
    taken = {*columns_named(sheet, used), *id_columns(sheet, roles, ())} - {index}
    if taken := taken - sheet.aside:
        left_out = listing(sheet.titles[j] for j in sorted(taken))
        remarks.append(f"Left out of {sheet.path}, for having another role: {left_out}.")
    taken |= {*sheet.aside, *columns_named(sheet, roles.ignored)}
    endpoints = other_endpoints(sheet.titles, survival) if survival else []
    if later := [j for j in endpoints if j not in taken]:
        names = [sheet.titles[j] for j in later]
        remarks.append(on_endpoints(names, sheet.path, "--covariate-columns"))
        taken.update(later)
    if not (free := [j for j in range(sheet.width) if j != index and j not in taken]):
        raise InputError(
            f"{sheet.path} has no column beside {listing(sheet.titles)}; add the covariates to it"
        )
    return free


def _column(sheet: Sheet, j: int, ids: list[str] | None, categorical: bool) -> Entries:
    cells = np.array(sheet.text(j), object) if categorical else sheet.column(j, NO_LABEL)
    if cells.dtype == object:
        cells[[cell.strip() in NO_LABEL for cell in cells]] = ""
    column = Entries.of(cells, str(sheet.path), ids, from_file=True)
    return as_levels(column) if categorical else checked(sheet.titles[j], column)
