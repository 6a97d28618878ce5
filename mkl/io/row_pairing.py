"""Checks, before the join, that the rows of several files will pair as their owner means."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from mkl.data import titles
from mkl.data.ids import only_counts, positions
from mkl.errors import InputError
from mkl.io.contents import Source
from mkl.io.roles import Roles
from mkl.wording import listing, quoted


def adopt_ids(views: list[Source], labels: Source, remarks: list[str]) -> None:
    """A variable such as `subjects` holds an array file's IDs if the labels have those IDs."""
    if not labels.ids or only_counts(labels.ids):
        return
    for source in views:
        if source.ids is not None:
            continue
        heights = {t.values.shape[0] for t in source.tables} | {m.shape[0] for m in source.matrices}
        for name, cells in source.keys.items():
            if (
                titles.names_samples(name)
                and heights == {len(cells)}
                and _mostly_same(cells, labels.ids)
            ):
                source.ids = cells
                source.tables = [replace(table, ids=cells) for table in source.tables]
                source.matrices = [replace(part, ids=cells) for part in source.matrices]
                if source.groups is not None:
                    source.groups = replace(source.groups, ids=cells)
                remarks.append(f"Took {quoted(name)} in {source.path} for the IDs.")
                break


def require_same_pairing(sources: list[Source], roles: Roles) -> None:
    """Two files must not share a column of distinct values that pairs their rows in another way."""
    for one, other in permutations(sources, 2):
        if not one.keys or (roles.ids and one.ids and other.ids):
            continue
        theirs = {name.lower(): cells for name, cells in other.keys.items() if not name.isdecimal()}
        by_id = one.ids and other.ids and not set(one.ids).isdisjoint(other.ids)
        for name, cells in one.keys.items():
            shared = theirs.get(name.lower()) or (None if by_id else other.ids)
            if (
                not shared
                or only_counts(shared)
                or only_counts(cells)
                or not _mostly_same(cells, shared)
            ):
                continue
            rows = positions(one.ids or (), other.ids or ()) if by_id else np.arange(len(cells))
            matches = positions(cells, shared)
            if len(rows) == len(matches) and (rows != matches)[matches >= 0].any():
                raise InputError(
                    f"{quoted(name)} in {one.path} has the values that {other.path} has, in "
                    f"another order, so their rows do not match; pass --id {quoted(name)} to "
                    "join by it, or give both files the same IDs"
                )


def refuse_labels_of_columns(views: list[Source], labels: Source) -> None:
    """Without IDs, these labels would go to the first few features, as if they were samples."""
    if labels.ids is not None or labels.labels is None:
        return
    for source in views:
        for height, width in (table.values.shape for table in source.tables):
            if height > width == len(labels.labels):
                raise InputError(
                    f"{source.path} is {height} x {width} and {labels.path} has {width} labels, so "
                    "the samples may be its columns; give both files the samples' IDs, or give a "
                    "row and a label (NA if there is none) for each sample"
                )


def require_clear_rows(views: list[Source], others: Iterable[Sequence[str] | None]) -> None:
    """Without labels, refuse a table whose rows nothing shows to be the samples.

    Another input shows it if it has most of those rows, unless it is as unclear, and has most of
    the same columns too. `others` are the IDs in the files that are no views.
    """
    known = [ids for ids in others if ids]
    for view in views:
        if view.unclear_corner is None:
            continue
        witnesses = [
            other.ids or (other.matrices[0].ids if other.matrices else None) or ()
            for other in views
            if other.unclear_corner is None or not _mostly_same(other.titles, view.titles)
        ]
        if not any(_mostly_same(ids, view.ids or ()) for ids in (*known, *witnesses)):
            raise InputError(
                f"nothing shows whether the samples of {view.path} are its rows "
                f"({listing(view.ids or (), 2)}) or its columns; pass --id "
                f"{quoted(view.unclear_corner)} if they are the rows, or --transpose {view.path} "
                "if they are the columns"
            )


def _mostly_same(names: Sequence[str], others: Sequence[str]) -> bool:
    """Whether most of the shorter list is in the longer."""
    return 2 * len(set(names).intersection(others)) > min(len(names), len(others))
