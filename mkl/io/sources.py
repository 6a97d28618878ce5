"""From the files that a user names to views, labels and groups that are ready for the join."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mkl.data import Entries, Layout, Matrices, Table, titles
from mkl.data.ids import only_counts
from mkl.errors import InputError
from mkl.io import annotated_tables, loading
from mkl.io.contents import Annotated, Source, Variables
from mkl.io.families import Person
from mkl.io.feature_tables import features_in_sheet
from mkl.io.label_files import labels_in_sheet, names_in
from mkl.io.matrices import holds_matrix, matrix_in_sheet
from mkl.io.parts import as_side_table, one_part, sort_files, sort_parts
from mkl.io.paths import are_same, file_of, members, require_file, stem
from mkl.io.people import by_family, name_people
from mkl.io.roles import Roles
from mkl.io.row_pairing import adopt_ids, refuse_labels_of_columns, require_same_pairing
from mkl.io.sheet import Sheet
from mkl.io.variable_roles import ids_in_variables, labels_in_variables
from mkl.io.variables import views_in_variables
from mkl.path_types import PathLike, Paths
from mkl.wording import counted, listing, quoted

# Whether a file holds features (True) or matrices (False), or None if its contents must tell.
Kind = Callable[[Path], bool | None]

_MOST_LINES = 8
_MOST_COMPARED = 20  # files, each with each


@dataclass
class Sources:
    """The files of views, any file of labels, and the IDs of people in relationship matrices."""

    views: list[Source]
    label_file: Source | None
    people: dict[Person, str] = field(default_factory=dict)

    @property
    def all(self) -> list[Source]:
        return [*self.views, self.label_file] if self.label_file else self.views

    @property
    def labels(self) -> list[Entries] | None:
        """Those in the file of labels, or else those of the views, which must agree."""
        holders = [self.label_file] if self.label_file else self.views
        return [source.labels for source in holders if source.labels is not None] or None

    @property
    def groups(self) -> list[Entries] | None:
        if self.label_file and self.label_file.groups is not None:
            return [self.label_file.groups]
        return [source.groups for source in self.views if source.groups is not None] or None

    def samples(self) -> tuple[list[str], int]:
        """The IDs that the views have, and how many samples the first has."""
        ids: dict[str, None] = {}
        for source in self.views:
            on_columns = source.matrices[0].column_ids if source.matrices else None
            ids.update(dict.fromkeys(source.ids or on_columns or ()))
        first = self.views[0]
        size = (first.tables[0].values if first.tables else first.matrices[0]).shape[0]
        return list(ids), size

    def require(self, roles: Roles) -> None:
        """Refuse a flag that names nothing in these files."""
        for flag, what, names in ("--id", "IDs", roles.ids), ("--ignore", "column", roles.ignored):
            for name in names:
                if not any(source.has(name) for source in self.all):
                    raise InputError(f"no input has the {what} {quoted(name)}; check {flag}")
        turned = {os.path.realpath(view.path) for view in self.views if view.turned}
        if idle := [path for path in roles.turned or () if path not in turned]:
            raise InputError(
                f"{idle[0]} is no input that can be transposed, as a CSV of features can; "
                "check --transpose"
            )
        if roles.groups and not self.groups:
            raise InputError(f"no input has the groups {quoted(roles.groups)}; check --groups")
        if roles.labelled and not self.labels:
            raise InputError(
                f"{self.views[0].path} has no labels called {listing(roles.labels)}; name one of "
                "its columns or variables, or pass --labels"
            )

    def lines(self, tables: Mapping[str, Table]) -> list[str]:
        """How each file was read, given the tables that came of them. Files alike share a line."""
        files: dict[str, list[str]] = {}
        for source in self.all:
            facts = [
                f"{counted(table.values.shape[0], 'sample')} by "
                f"{counted(tables[table.name].header.count, 'feature')}"
                for table in source.tables
            ]
            facts = [f"{len(facts)} tables of features"] if len(facts) > 3 else facts
            facts += source.facts
            for role, own in ("labels", source.labels), ("groups", source.groups):
                if own and own in (self.labels or []) + (self.groups or []):
                    titled = own.columns and not own.columns[0].isdecimal()
                    facts.append(f"{role} from {listing(own.columns)}" if titled else role)
            files.setdefault("; ".join(facts), []).append(source.path.name)
        lines = []
        for text, names in files.items():
            more = f" and {len(names) - 3} more" if len(names) > 3 else ""
            lines.append(f"{', '.join(names[:3])}{more}: {text}")
        return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 2], "...", lines[-1]]

    def released(self) -> Iterator[Matrices]:
        """The matrices, without a reference left here, so that each is freed once reordered."""
        for source in self.views:
            while source.matrices:
                yield source.matrices.pop(0)


def read_sources(
    inputs: Paths,
    labels: PathLike | None,
    roles: Roles,
    kind: Kind,
    expected: Layout | None,
    remarks: list[str],
) -> Sources:
    """Read every file, once their headers have shown that they fit in memory together."""
    files, label_path = sort_files(inputs, labels, remarks)
    loading.require_room([*files, label_path] if label_path else files)
    loaded, label_contents = sort_parts(files, label_path, roles, remarks)
    found, own = Sources([], None, name_people(loaded, expected)), roles
    if label_contents is None:
        known = _labelled_names(loaded, roles)
    else:  # a column's number then counts in the file of labels
        known = _labelled_names([label_contents], None)
        own = replace(roles, labels=roles.label_titles, labelled=True)
    while loaded:
        contents = by_family(loaded.pop(0), found.people, (), remarks)
        found.views.append(_views(contents, own, kind(contents.path), known, expected, remarks))
    _name_apart(found.views)
    if label_contents is not None:
        ids, size = found.samples()
        label_contents = by_family(label_contents, found.people, ids, remarks)
        found.label_file = labels_in(label_contents, roles, ids, [size], remarks)
        adopt_ids(found.views, found.label_file, remarks)
        refuse_labels_of_columns(found.views, found.label_file)
        _note_label_file(inputs, found, remarks)
    require_same_pairing(found.all[-_MOST_COMPARED:], roles)
    return found


def labels_in(
    contents: loading.Contents,
    roles: Roles,
    known: Collection[str],
    sizes: Collection[int],
    remarks: list[str],
) -> Source:
    """A file of labels, weights or folds, for samples with the IDs `known`."""
    if isinstance(contents, Sheet):
        return labels_in_sheet(contents, roles, known, sizes, remarks)
    if isinstance(contents, Variables):
        return labels_in_variables(contents, roles, remarks)
    if not isinstance(contents, Source) or contents.labels is None:
        raise InputError(f"{contents.path} holds no labels; name a table of them")
    return replace(contents, tables=[], matrices=[])


def read_labels(
    path: PathLike,
    roles: Roles,
    known: list[str],
    sizes: list[int],
    remarks: list[str],
    people: Mapping[Person, str] | None = None,
) -> Source:
    """The same, of a file that is yet to be loaded."""
    loading.require_room([file := require_file(path)])
    contents = as_side_table(one_part(loading.load(file, remarks), roles.labels, file))
    return labels_in(
        by_family(contents, people or {}, known, remarks), roles, known, sizes, remarks
    )


def keep_one_family(found: Sources, remarks: list[str]) -> None:
    """Of kernels on drugs and kernels on proteins, keep those that the labels are about."""
    square = [
        view for view in found.views if view.matrices and len(set(view.matrices[0].shape)) == 1
    ]
    families: list[tuple[set[str], list[Source]]] = []
    for source in square:
        ids = source.matrices[0].ids or source.matrices[0].column_ids
        if ids is None or only_counts(ids):
            return
        related = [family for family in families if not family[0].isdisjoint(ids)]
        families = [family for family in families if family[0].isdisjoint(ids)]
        members = [other for _, sources in related for other in sources]
        families.append((set(ids).union(*(own for own, _ in related)), [*members, source]))
    if len(families) < 2:
        return
    labelled = found.label_file.ids if found.label_file and found.label_file.ids else []
    unwanted = [family for family in families if family[0].isdisjoint(labelled)]
    if len(unwanted) != len(families) - 1:
        others = [source.path for source in found.views if source not in square]
        raise InputError(
            "the kernels fall into sets that share no sample: "
            f"{'; '.join(_described(*family) for family in families[:3])}; name the files of one "
            f"set, or pass --labels {others[0] if others else 'FILE'} with a --column that labels "
            "one set"
        )
    for samples, sources in unwanted:
        remarks.append(f"Left out kernels on other samples: {_described(samples, sources)}.")
        found.views = [view for view in found.views if view not in sources]


def _described(ids: set[str], sources: list[Source]) -> str:
    paths = [str(source.path) for source in sources]
    pattern = paths[0] if len(paths) == 1 else os.path.commonprefix(paths) + "*"  # noqa: RUF071
    return f"{len(paths)} on {len(ids)} samples such as {quoted(min(ids))} ({pattern})"


def _labelled_names(loaded: Sequence[loading.Contents], roles: Roles | None) -> set[str]:
    """What may be the IDs of labelled samples. `roles` tells which of several files hold labels."""
    names: set[str] = set()
    wanted = {name.lower() for name in roles.labels} if roles else set()
    for contents in loaded:
        contents = contents.obs if isinstance(contents, Annotated) else contents
        if isinstance(contents, Sheet):
            top = contents.top[:100] + contents.top[-100:]
            if not roles or any(t.lower() in wanted or titles.LABEL.fullmatch(t) for t in top):
                names |= names_in(contents)
        elif isinstance(contents, Variables) and not roles:
            names.update(ids_in_variables(contents))
    return names


def _views(
    contents: loading.Contents,
    roles: Roles,
    tables: bool | None,
    known: Collection[str],
    expected: Layout | None,
    remarks: list[str],
) -> Source:
    if isinstance(contents, Variables):
        return views_in_variables(contents, roles, tables, expected, remarks)
    if isinstance(contents, Source):
        if tables is False and contents.tables:
            raise _only_features(contents.path)
        return contents
    if isinstance(contents, Annotated):
        about = annotated_tables.described(contents, roles, expected is not None, remarks)
        if not tables and annotated_tables.is_matrix(contents, expected.ids if expected else None):
            matrices = matrix_in_sheet(annotated_tables.as_sheet(contents)).matrices
            return replace(about, matrices=matrices)
        if tables is False:
            raise _only_features(contents.path)
        return annotated_tables.features_in_annotated(contents, about, roles, expected, remarks)
    if tables is None:
        tables = not holds_matrix(contents, expected.ids if expected else None)
    if tables:
        return features_in_sheet(contents, roles, known, expected, remarks)
    return matrix_in_sheet(contents)


def _only_features(path: Path) -> InputError:
    return InputError(
        f"{path} holds features, and no kernel; pass --kernel (in Python, use mkl.io.read_views)"
    )


def _name_apart(sources: list[Source]) -> None:
    """Where files use the same name for their views, put the file's name or path before it."""
    if len(sources) == 1:
        return
    for source in sources:
        if [len(part) for part in source.matrices] == [1] and not source.matrices[0].named:
            source.matrices = [replace(source.matrices[0], names=(stem(source.path),), named=True)]
    prefixes: list[Callable[[Path], str]] = [
        lambda path: "",
        lambda path: f"{stem(path)}/",
        lambda path: f"{path.parent.name}/",
        lambda path: f"{path}/",
    ]
    for prefix in prefixes:
        names = [prefix(source.path) + name for source in sources for name in source.names]
        if len(set(names)) == len(names):
            break
    for source in sources:
        if start := prefix(source.path):
            source.tables = [replace(table, name=start + table.name) for table in source.tables]
            source.matrices = [
                replace(part, names=tuple(start + name for name in part.names))
                for part in source.matrices
            ]


def _note_label_file(inputs: Paths, found: Sources, remarks: list[str]) -> None:
    path = found.all[-1].path
    is_input = any(are_same(file, path) for file in members(inputs))
    is_view = any(file_of(view.path).samefile(file_of(path)) for view in found.views)
    if is_input and found.views[0].tables and not is_view:
        remarks.append(
            f"{path} gives the labels, and is not a view. To use its other columns as one, name "
            "it among the inputs only, and choose the labels with --column, or --time and --event."
        )
