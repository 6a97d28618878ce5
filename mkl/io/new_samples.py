"""Files of new samples: which of a model's views each holds, and what a block's axes stand for."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mkl.arrays import Indices
from mkl.data import Covariates, Dataset, Entries, Layout, Matrices, Table, align
from mkl.data.absence import require_only_absent
from mkl.data.ids import only_counts, positions
from mkl.data.markers import Markers
from mkl.data.symmetry import is_symmetric
from mkl.data.titles import split_part
from mkl.errors import InputError
from mkl.io.matrices import as_they_were, completed
from mkl.io.paths import stem
from mkl.io.sources import Sources
from mkl.wording import listing, quoted

_AUTOMATIC_NAME = re.compile(r"(.*_|k|kernel ?)?\d+", re.I)
_SELF = ("self", "diagonal", "diag")


def kind_of(path: Path, expected: Layout) -> bool | None:
    """Whether a file holds a model's tables or its blocks, or None if its name does not show it."""
    if not expected.headers or not expected.names:
        return bool(expected.headers)
    name = _short_name(stem(path))
    is_table, is_block = (
        name in map(_short_name, views) for views in (expected.headers, expected.names)
    )
    return is_table if is_table != is_block else None


def aligned(
    found: Sources,
    expected: Layout,
    unlabelled: Markers,
    missing: str,
    remarks: list[str],
    beside: Mapping[str, Covariates],
) -> Dataset:
    """The new samples that these files hold, with any covariates and confounders `beside` them."""
    tables, labels, blocks = _named_tables(found, expected), found.labels, []
    if expected.names:
        lacking = [name for name in expected.headers if name not in tables]
        lacking = lacking if len(tables) < len(expected.headers) else []
        blocks = _named_blocks(list(found.released()), expected.names, lacking, missing, remarks)
        blocks = [_as_block(part, expected, remarks) for part in blocks]
    train = expected.ids or []
    if blocks and all(_covers_both(part, train) for part in blocks):  # and so may the other files
        tables = {
            name: table.take(_unseen(table.ids, train)) if table.ids else table
            for name, table in tables.items()
        }
        if labels:
            labels = [_unseen_labels(own, blocks[0].ids or [], train) for own in labels]
    for place, part in enumerate(blocks):
        if _covers_both(part, train):
            blocks[place] = part.at(_unseen(part.ids, train), np.arange(part.shape[1]))
    data = align(
        expected,
        tables,
        blocks,
        labels,
        unlabelled=unlabelled,
        missing=missing,
        remarks=remarks,
        **beside,
    )
    _require_finite(data)
    return data


def _short_name(name: str) -> str:
    """What ppi, ppi_train and later/ppi_test have in common."""
    return split_part(name.rpartition("/")[2])[0]


def _counterparts(wanted: Sequence[str], offered: Sequence[str]) -> dict[str, str]:
    """For each of a model's views, the offered name that stands for it, if there is one.

    That is rna_test, or else rna, for rna or rna_train; or rna_cohort2 if all names end so.
    """
    shorts, own = [_short_name(name) for name in wanted], set(wanted)
    sharing, by_short = Counter(shorts), defaultdict(list)
    for other in offered:
        by_short[_short_name(other)].append(other)
    found = {}
    for name, short in zip(wanted, shorts, strict=True):
        alike = [other for other in by_short[short] if other == name or other not in own]
        if sharing[short] > 1:  # a/rna beside b/rna
            alike = [other for other in alike if split_part(other)[0] == split_part(name)[0]]
        choices = [other for other in alike if split_part(other)[1] == "test"] or alike
        if name in choices or len(choices) == 1:
            found[name] = name if name in choices else choices[0]
    if len(found) == len(wanted):
        return found
    by_file = {other.rpartition("/")[2]: other for other in offered}
    for ending in (other.removeprefix(shorts[0]) for other in by_file):
        if re.match(r"[_\-. ][^\W\d]", ending) and sorted(s + ending for s in shorts) == sorted(
            by_file
        ):
            return {
                name: by_file[short + ending] for name, short in zip(wanted, shorts, strict=True)
            }
    return found


def _named_tables(found: Sources, expected: Layout) -> dict[str, Table]:
    """Under the model's names, where theirs show which view they are. `align` tries the columns."""
    offered = [table.name for source in found.views for table in source.tables]
    views = {own: view for view, own in _counterparts(list(expected.headers), offered).items()}
    trained = {name for header in expected.headers.values() for name in header.names or ()}
    tables = {}
    for source in found.views:
        for table in source.tables:
            if source.sparse and table.columns:
                zeros = sorted(trained.difference(table.columns))
                values = np.pad(table.values, ((0, 0), (0, len(zeros))))
                table = replace(table, values=values, columns=table.columns + zeros)
            if table.name in views or table.name not in views.values():
                tables[views.get(table.name, table.name)] = source.table(table)
    return tables


def _named_blocks(
    parts: list[Matrices],
    names: Sequence[str],
    lacking_tables: list[str],
    missing: str,
    remarks: list[str],
) -> list[Matrices]:
    """The model's blocks under its names. Those that have no names are in its order."""
    offered = [name for part in parts for name in part.names]
    anonymous = not any(part.named for part in parts)
    one_file = len({part.source for part in parts}) == 1
    found = {} if anonymous and one_file else _counterparts(names, offered)
    if len(offered) == len(found) < len(names):
        require_only_absent("kernel", [name for name in names if name not in found], (), missing)
    elif len(found) < len(names):
        automatic = not found and all(map(_AUTOMATIC_NAME.fullmatch, names))
        if len(offered) != len(names) or not (len(names) == 1 or automatic or anonymous):
            lacking = [] if anonymous else [name for name in names if name not in found]
            raise InputError(
                f"the model needs {len(names)} kernels, and the input has {len(offered)} "
                f"({listing(offered)}){', without ' + listing(lacking) if lacking else ''}; give "
                "one test x train block for each, under the same name"
            )
        if len(names) > 1 and list(names) != offered:
            remarks.append(f"The blocks were taken to be in the model's order: {listing(names)}.")
        found = dict(zip(names, offered, strict=True))
    renamed = {own: name for name, own in found.items()}
    if unused := [name for name in offered if name not in renamed]:
        if lacking_tables:
            require_only_absent("view", lacking_tables, unused, missing)
        remarks.append(f"Not in the model, and not used: {listing(unused)}.")
    chosen = [part.only([i for i, n in enumerate(part.names) if n in renamed]) for part in parts]
    return [
        replace(part, names=tuple(renamed[name] for name in part.names), named=True)
        for part in chosen
        if part.names
    ]


def _as_block(part: Matrices, expected: Layout, remarks: list[str]) -> Matrices:
    """With IDs on the axes that they stand for, and each row's k(x, x) where the file has it."""
    train, rows, columns = expected.ids or [], part.ids, part.column_ids
    if train and columns and columns is not rows and not only_counts(columns):
        columns = as_they_were(columns, {*train, *(rows or ())})
    square = part.shape[0] == part.shape[1]
    symmetric = square and all(map(is_symmetric, part.arrays))
    if square and rows and not columns and not only_counts(train) and set(rows).issuperset(train):
        columns = rows
    elif symmetric and not rows:
        rows = columns
    elif rows is columns and not symmetric and set(rows or ()).isdisjoint(train):
        columns = None  # as many new as training samples, and only their "ids"
    part = replace(part, ids=rows, column_ids=columns)
    by_id = rows and columns and set(rows) == set(columns) and not only_counts(rows)
    if square and (by_id or rows == columns):
        part = completed(part.square(), remarks)
        symmetric = all(map(is_symmetric, part.arrays))
    if square and (by_id or (rows == columns and symmetric)):
        if not by_id and len(part.arrays[0]) > 2 and not set(rows or ()).intersection(train):
            remark = "The blocks are symmetric, so they were taken for the training kernels."
            remarks.extend({remark} - set(remarks))
        part = replace(part, diagonals=[K.diagonal().astype(float) for K in part.arrays])
        if expected.symmetrize:
            part = replace(part, values=[K / 2 + K.T / 2 for K in part.arrays])
    elif columns and columns[-1].lower() in _SELF and columns[-1] not in train:
        part = replace(part, diagonals=[K[:, -1].astype(float) for K in part.arrays])
        part = part.at(np.arange(part.shape[0]), np.arange(len(columns) - 1))
    return part


def _covers_both(part: Matrices, train: list[str]) -> bool:
    """Whether these are kernels among all the training samples and some new ones."""
    whole = part.ids == part.column_ids and part.diagonals is not None
    return whole and bool(train) and set(train) < set(part.ids or ())


def _unseen(ids: list[str] | None, train: list[str]) -> Indices:
    """The rows of the samples that the model was not trained on."""
    return np.flatnonzero(positions(ids or (), train) < 0)


def _unseen_labels(labels: Entries, ids: list[str], train: list[str]) -> Entries:
    """Theirs alone. A list without IDs is for all the `ids`, or for just the new ones."""
    new = [ids[row] for row in _unseen(ids, train)]
    if labels.ids is None and len(labels) == len(new):
        return labels
    places = positions(new, labels.ids or ids)
    if places.max() < 0 and set(labels.ids or ()).isdisjoint(train):
        return labels  # to be refused, or paired by position, as any others are
    return replace(labels.at(places), ids=new)


def _require_finite(data: Dataset) -> None:
    """Refuse a block with a gap, and name its two samples."""
    if data.matrices is None or data.fills:  # a model tells its gaps from absent samples
        return
    train = data.matrices.column_ids
    for name, block in zip(data.matrices.names, data.matrices.arrays, strict=True):
        if not (finite := np.isfinite(block)).all():
            i, j = np.argwhere(~finite)[0]
            raise InputError(
                f"kernel {quoted(name)} has {block[i, j]} between test sample "
                f"{quoted(data.ids[i]) if data.ids else i} and training sample "
                f"{quoted(train[j]) if train else j}; give a number for every pair"
            )
