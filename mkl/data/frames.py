"""Slips with data frames, which the readers of files catch by the columns' titles."""

from collections.abc import Mapping
from itertools import combinations

from mkl.data.containers import Container, ids_of
from mkl.data.id_columns import EDGE
from mkl.data.table import Table
from mkl.errors import InputError
from mkl.wording import as_text, quoted, view_or_x

_FEWEST = 10  # fewer rows may agree by chance


def frames_among(tables: Mapping[str, Table]) -> dict[str, Table]:
    """The tables with named columns that came from no file."""
    return {
        name: table
        for name, table in tables.items()
        if table.header.names and table.source is None and len(table) >= _FEWEST
    }


def refuse_transposed(frames: Mapping[str, Table], y: Container) -> None:
    """Refuse a table that has the labels' IDs along its top, and none down its side."""
    labelled = set(ids_of(y) or ()) if frames else set()
    for view, table in frames.items():
        along = labelled.intersection(table.header.positions)
        if 2 * len(along) > len(labelled) and table.ids and labelled.isdisjoint(table.ids):
            raise InputError(
                f"{view_or_x(view)} has a column for each sample; pass its transpose, .T"
            )


def refuse_unused_ids(frames: Mapping[str, Table]) -> None:
    """Tables whose rows are paired must not share a column of IDs in different orders."""
    for (first, a), (second, b) in combinations(frames.items(), 2):
        names = a.header.names or ()
        for name in filter(b.header.positions.__contains__, (*names[:EDGE], *names[-EDGE:])):
            own, other = _as_ids(a, name), _as_ids(b, name)
            if own != other and set(own) == set(other):
                raise InputError(
                    f"{view_or_x(first)} and {view_or_x(second)} list {quoted(name)} in different "
                    "orders, so their rows do not match; join them by it, with "
                    f".set_index({quoted(name)}) on each and on y, or rename it if it is a "
                    "measurement"
                )


def _as_ids(table: Table, name: str) -> list[str]:
    """A column of distinct words or whole numbers, or else nothing."""
    cells = table.cells((table.header.positions[name],))[:, 0].tolist()
    if any(isinstance(cell, float) and not cell.is_integer() for cell in cells):
        return []
    ids = list(map(as_text, cells))
    return ids if len(set(ids)) == len(ids) else []
