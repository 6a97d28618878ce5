"""`read_features` and `read_views`: tables of features, with a row for each sample."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mkl.arrays import Array
from mkl.errors import InputError
from mkl.io import joining, sideways, tables
from mkl.io.cells import LABEL_TITLE, Sheet, read_sheet
from mkl.io.contents import Annotation, Contents, Matrix, only_counts, require_distinct
from mkl.io.dataset import Columns, adopted_ids, annotations, column_names, sort_files
from mkl.io.formats import load_variables, name_apart
from mkl.io.label_files import annotation_in, read_labels
from mkl.io.labels import Markers, settled, taken
from mkl.io.paths import PathLike, Paths, listing, members, quoted, require_file, stem
from mkl.io.variables import Request, flattened, take_annotation


@dataclass(frozen=True)
class Features:
    """One view: N samples by d columns."""

    name: str
    values: Array  # (N, d): floats with NaN where missing, or objects if any column is text
    columns: list[str]
    text: list[bool]  # which columns hold text
    ids: list[str] | None
    y: Array | None
    remarks: list[str]


@dataclass(frozen=True)
class Views:
    """Views of the same samples, in the same order."""

    views: list[Features]
    y: Array | None
    ids: list[str] | None
    groups: Array | None
    remarks: list[str]


def read_features(path: PathLike, column: Columns = None, unlabelled: Markers = None) -> Features:
    """Read one table. Its labels are `column`, or else a column called label, y, class or the like.

    Labels, groups and IDs are never among the features.
    """
    found = read_views(require_file(path), column=column, unlabelled=unlabelled)
    return found.views[0]


def read_views(
    inputs: Paths,
    labels: PathLike | None = None,
    column: Columns = None,
    unlabelled: Markers = None,
    missing: str = "refuse",
    groups: str | None = None,
    features: Collection[str] = (),
) -> Views:
    """Read one table for each view, and join them and the labels by ID. See `read`.

    A table is transposed if its columns are the labels' IDs, or if its rows are these `features`.
    """
    if missing not in ("refuse", "drop"):
        raise InputError(f'missing must be "refuse" or "drop" for features, not {quoted(missing)}')
    remarks: list[str] = []
    request = Request(column_names(column), groups)
    files, label_file = sort_files(inputs, labels, remarks)
    # With a file of labels, a column's number counts in that file.
    titles = tuple(name for name in request.columns if not (label_file and name.isdecimal()))
    known = sideways.labelled_ids(label_file, request)
    found = [_read_view(f, Request(titles, groups), known, features, remarks) for f in files]
    name_apart(found)
    matrices = [contents.matrices[0] for contents in found]
    orders = joining.count_orders(matrices)
    ids = joining.all_samples(matrices, remarks)
    size = len(ids or matrices[0].values)
    given = read_labels(label_file, request, ids or (), size, remarks) if label_file else None
    if given:
        joining.require_joinable(given, ids, orders, "view")
        sideways.refuse_labels_of_columns(given, matrices)
        if any(os.path.exists(file) and file.samefile(given.path) for file in members(inputs)):
            remarks.append(
                f"{given.path} gives the labels, and is not a view. To use its other columns as "
                "one, name it among the inputs only, and choose the labels with --column."
            )
        for matrix in matrices:
            _without_labels(matrix, given.columns, remarks)
    y, grouping = annotations(found, given, request, ids, size, remarks)
    y = None if y is None else settled(y, unlabelled, remarks)
    places = np.array([joining.row_places(matrix, ids) for matrix in matrices])
    ids = adopted_ids(ids, given, size)
    names = [matrix.name for matrix in matrices]
    kept = joining.samples_to_keep(places, names, ids, y, missing, remarks, "view")
    if len(kept) < size:
        y, grouping = (None if part is None else taken(part, kept) for part in (y, grouping))
        ids = [ids[i] if ids else str(i) for i in kept]
    views = []
    for matrix, own in zip(matrices, places[:, kept], strict=True):
        values = joining.gathered(matrix.values, own.tolist(), range(matrix.values.shape[1]))
        text = [isinstance(cell, str) for cell in values[0].tolist()]
        views.append(Features(matrix.name, values, matrix.columns or [], text, ids, y, remarks))
    return Views(views, y, ids, grouping, remarks)


def _without_labels(matrix: Matrix, labels: list[str], remarks: list[str]) -> None:
    """The labels' column is often in a table of features as well, and would give them away."""
    titles, leaks = matrix.columns or [], {name.lower() for name in labels if tables.is_text(name)}
    kept = [j for j, title in enumerate(titles) if title.lower() not in leaks]
    if not kept:
        raise InputError(f"{matrix.path} has only the labels, and no features; leave it out")
    if len(kept) < len(titles):
        remarks.extend(_unused(title, matrix.path) for title in titles if title.lower() in leaks)
        matrix.values, matrix.columns = matrix.values[:, kept], [titles[j] for j in kept]
        if not any(isinstance(cell, str) for cell in matrix.values[0]):
            matrix.values = matrix.values.astype(float)


def _unused(title: str, path: Path) -> str:
    return f"The column {quoted(title)} of {path} is not used as a feature."


def _read_view(
    path: Path, request: Request, ids: list[str], features: Collection[str], remarks: list[str]
) -> Contents:
    if (arrays := load_variables(path)) is not None:
        return _from_arrays(flattened(arrays), path, request)
    sheet = sideways.upright(read_sheet(path, remarks), ids, features, remarks)
    if sheet.starts_with_header([*request.columns, request.groups or "1"]) or _titled_text(sheet):
        sheet = sheet.with_header()
    if not len(sheet.cells):
        raise InputError(f"{path} has a header and no data; add a line for each sample")
    annotation, used = _annotation(sheet, request, remarks)
    if sheet.has_header and not features:  # a model picks its own columns
        empty = set(np.flatnonzero((sheet.cells == "").all(axis=0)).tolist()) - used
        if titled := [sheet.titles[column] for column in sorted(empty) if sheet.titles[column]]:
            remarks.append(f"Empty in {path}, and not used: {listing(titled)}.")
        used |= empty
    kept = [column for column in range(len(sheet.titles)) if column not in used]
    if not kept:
        raise InputError(f"{path} has no features; if it holds the labels, pass it as --labels")
    values: Array = np.empty((len(sheet.cells), len(kept)), order="F")
    for place, column in enumerate(kept):
        part = sheet.values(column)
        if part.dtype.kind == "U" and values.dtype != object:
            values = values.astype(object)
        values[:, place] = part
    titles = [sheet.titles[column] for column in kept]
    return Contents([Matrix(stem(path), path, values, annotation.ids, titles)], annotation)


def _titled_text(sheet: Sheet) -> bool:
    """Whether a table of only text starts with titles: words that are unlike what lies below."""
    columns = [sheet.text(column) for column in range(min(len(sheet.titles), 50))]
    if len(sheet.cells) < 3 or not all(tables.is_text(c[0]) and c[0] not in c[1:] for c in columns):
        return False
    return any(
        2 * len(set(c)) < len(c) or len(set(c[0]) - set("".join(c[1:]))) > 1 for c in columns
    )


def _annotation(sheet: Sheet, request: Request, remarks: list[str]) -> tuple[Annotation, set[int]]:
    """A requested column may be in another view or in the file of labels, so none is required."""
    titles, usual = {title.lower() for title in sheet.titles}, _label_titles(sheet)
    columns = (
        tuple(name for name in request.columns if name.lower() in titles or name.isdecimal())
        or usual
    )
    if len(columns) > 1 and not request.columns:
        raise InputError(f"{listing(columns)} in {sheet.path} could each be labels; pass --column")
    groups = request.groups if (request.groups or "").lower() in titles - {""} else None
    other = {sheet.find(name) for name in (*columns, groups) if name}
    possible = [j for j in range(len(sheet.titles)) if j not in other and _holds_ids(sheet, j)]
    index = min(possible, key=lambda j: only_counts(sheet.text(j)), default=None)
    found, used = annotation_in(sheet, Request(columns, groups), index, remarks, optional=True)
    if request.columns and set(columns).isdisjoint(request.columns):
        found = replace(found, y=None, columns=[])
    # A second ID, or a label that was not asked for, would leak into the kernels.
    for column, title in enumerate(sheet.titles):
        if column not in used and (title in usual or _holds_ids(sheet, column)):
            used.add(column)
            remarks.append(_unused(title, sheet.path))
    return found, used


def _label_titles(sheet: Sheet) -> tuple[str, ...]:
    """Beside a column that is plainly the label, y is a coordinate."""
    found = tuple(filter(LABEL_TITLE.fullmatch, sheet.titles))
    return tuple(title for title in found if title.lower() != "y") or found


def _holds_ids(sheet: Sheet, column: int) -> bool:
    if sheet.has_header and tables.is_id_title(sheet.titles[column]):
        return column == 0 or len(set(sheet.text(column))) == len(sheet.cells)
    if column or len(sheet.titles) == 1:
        return False
    cells = sheet.text(0)
    distinct = 10 * len(set(cells)) > 9 * len(cells)
    # Sequences are distinct too, but they are long, and have no digits.
    sequences = all(cell.isalpha() for cell in cells) and sum(map(len, cells)) > 12 * len(cells)
    titled = sheet.titles[0].lower().startswith(("seq", "smiles", "text", "peptide"))
    textual = 2 * sum(map(tables.is_text, cells)) > len(cells)
    return distinct and textual and not sequences and not titled


def _from_arrays(pool: dict[str, object], path: Path, request: Request) -> Contents:
    annotation = take_annotation(pool, path, request)
    found = {
        key: value
        for key, value in pool.items()
        if isinstance(value, np.ndarray)
        and value.ndim == 2
        and value.dtype.kind in "biuf"
        and len(value) > 1
        and value.size
    }
    keys = [key for key in found if key.lower() in ("x", "features")] or list(found)
    if len(keys) != 1:
        raise InputError(f'{path} must hold one matrix of features, or one called "X"; save it so')
    values = found[keys[0]]
    if annotation.ids is not None:
        require_distinct(annotation.ids, path)
        if len(annotation.ids) != len(values):
            raise InputError(
                f"{path} has {len(annotation.ids)} IDs for {len(values)} rows; give one each"
            )
    titles = [str(number + 1) for number in range(values.shape[1])]
    return Contents([Matrix(stem(path), path, values, annotation.ids, titles)], annotation)
