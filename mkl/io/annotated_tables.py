"""A table that comes with its own description of the samples, as in AnnData and GCT."""

from dataclasses import replace

import numpy as np

from mkl.arrays import Array
from mkl.data import Layout, titles
from mkl.data.cells import Cells
from mkl.data.containers import unwrapped
from mkl.data.id_columns import EDGE
from mkl.data.ids import only_counts, positions, require_distinct
from mkl.errors import InputError
from mkl.io.contents import Annotated, Source
from mkl.io.feature_tables import features_in_sheet, label_columns
from mkl.io.roles import Roles, annotated, columns_named, group_column, id_columns
from mkl.io.sheet import Sheet
from mkl.io.typed_columns import sheet_of_matrix
from mkl.memory import require_memory

_WITH_ROLES = (titles.LABEL, titles.ID_IF_DISTINCT, titles.GROUP, titles.UNCOUNTED)


def as_sheet(table: Annotated) -> Sheet:
    """All its numbers, which must be few enough to be dense."""
    needed = 16 * len(table.ids) * len(table.columns)
    require_memory(needed, f"a dense copy of {table.path}", "use fewer samples")
    return sheet_of_matrix(table.path, unwrapped(_cells(table)), table.ids, table.columns)


def is_matrix(table: Annotated, train: list[str] | None) -> bool:
    """Whether its columns are its own samples, or a model's training samples."""
    columns = set(table.columns)
    if only_counts(table.columns):
        return False
    return columns == set(table.ids) or bool(train and columns.issuperset(train))


def described(table: Annotated, roles: Roles, new: bool, remarks: list[str]) -> Source:
    """The IDs, labels and groups that its description of the samples holds."""
    obs = table.obs.with_header()
    require_distinct(table.ids, table.path)
    labels = label_columns(obs, roles, {0} if new else set())
    taken = {*labels, *columns_named(obs, [*roles.ignored, roles.groups])}
    index = next(iter(id_columns(obs, roles, taken)), 0)
    group = group_column(obs, roles, {*taken, index})
    own: list[str] = []
    source = annotated(obs, roles, index, labels, group, own)
    remarks += [remark for remark in own if remark not in remarks]  # modalities share one
    rows = positions(table.ids, obs.text(0)).tolist()
    return replace(
        source,
        path=table.path,
        ids=list(map(obs.text(index).__getitem__, rows)),
        keys={title: [cells[row] for row in rows] for title, cells in source.keys.items()},
        facts=source.facts if index else [table.id_fact],
    )


def features_in_annotated(
    table: Annotated, about: Source, roles: Roles, expected: Layout | None, remarks: list[str]
) -> Source:
    """Only a few columns can have another role. A sheet of those gets the rules of any table."""
    cells, names = _cells(table), table.columns
    places = _suspects(cells, names, roles)
    corner = next(filter(about.has, roles.ids), "index")
    few = [names[j] for j in places]
    sheet = sheet_of_matrix(table.path, unwrapped(cells[:, places]), about.ids, few, corner)
    by_title = () if about.labels else roles.label_titles
    roles = replace(roles, labels=by_title, labelled=roles.labelled or bool(about.labels))
    source = features_in_sheet(sheet.with_header(), roles, (), expected, remarks)
    (features,) = source.tables
    if others := set(few).difference(features.columns or ()):
        kept = [j for j, name in enumerate(names) if name not in others]
        cells, names = cells[:, kept], [names[j] for j in kept]
    return replace(
        source,
        tables=[replace(features, values=cells, columns=names)],
        labels=about.labels or source.labels,
        groups=about.groups or source.groups,
        keys=about.keys | source.keys,
        titles=about.titles + table.columns,
        facts=about.facts + source.facts[1:] if source.ids == about.ids else source.facts,
    )


def _cells(table: Annotated) -> Cells:
    cells = table.read()
    if cells.shape != (len(table.ids), len(table.columns)) or cells.dtype.kind not in "biuf":
        raise InputError(
            f"{table.path} has {cells.dtype} values of shape {cells.shape}, for {len(table.ids)} "
            f"samples and {len(table.columns)} features; save it again, with numbers"
        )
    return cells


def _suspects(cells: Cells, names: list[str], roles: Roles) -> list[int]:
    """The first and last columns, those with a title that tells, and those that may be empty."""
    flagged = {x.lower() for x in (*roles.labels, *roles.ids, *roles.ignored, roles.groups or "")}
    columns = range(len(names))
    found = {*columns[:EDGE], *columns[-EDGE:]}
    found.update(j for j in columns if names[j].lower() in flagged)
    for pattern in _WITH_ROLES:
        found.update(j for j in columns if pattern.fullmatch(names[j]))
    first: Array = unwrapped(cells[:1])[0]
    return sorted(found.union(np.flatnonzero(first != first).tolist()))
