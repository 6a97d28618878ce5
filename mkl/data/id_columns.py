"""Columns of numbers that name the samples. Those are often numbered class by class."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import compress

import numpy as np

from mkl.arrays import Array, Floats
from mkl.data import titles
from mkl.data.table import Table

EDGE = 10  # IDs stand near a table's ends. Among thousands of counts, some would look like them.
_PROBED = 20  # rows, which rule out measurements at once


def are_subjects(cells: Collection[object]) -> bool:
    """Whether these could be subjects, some of whom have several samples."""
    return 4 < len(set(cells)) < len(cells)


def serial_numbers(
    columns: Mapping[int, Floats], width: int, first: int | None = None
) -> list[int]:
    """Those of some columns that number the samples, in a table of `width` features.

    `first` is one that stands where the table's IDs would.
    """
    found = []
    for column, numbers in columns.items():
        count, steps = len(numbers), np.diff(np.sort(numbers))
        if count < 10 or not (_are_whole(numbers) and steps.all()):
            continue
        in_order = abs(np.sign(np.diff(numbers)).sum()) == count - 1
        consecutive = (steps == 1).mean() > 0.5 and (in_order or count >= 20)
        packed = count >= 100 and steps.sum() < 10 * count
        if (in_order and numbers.max() >= 100) or consecutive or packed or column == first:
            found.append(column)
    return found if len(found) < min(width, 4) else []  # more of them are ranks


def numeric_ids(table: Table) -> list[int]:
    """The columns of whole numbers that a file would have for IDs, subjects or serial numbers."""
    names, width = table.header.names or (), table.header.count
    titled = _titled(names)
    edge = sorted({*range(width)[:EDGE], *range(width)[-EDGE:]})
    rows, wanted = np.delete(np.arange(len(table)), table.empty_rows()), (*titled, *edge)
    some = table.take(rows[:_PROBED]).numbers_among(wanted)
    columns = {j: table.numbers_among((j,))[rows, 0] for j in compress(wanted, _are_whole(some))}
    found = set(serial_numbers({j: columns[j] for j in edge if j in columns}, width))
    for j in titled if width > 1 else ():
        if j not in columns or not _are_whole(columns[j]):
            continue
        cells, name = columns[j].tolist(), names[j]
        are_ids = len(set(cells)) == len(cells) and titles.ID_IF_DISTINCT.fullmatch(name)
        may_repeat = titles.GROUP.fullmatch(name) or (j == 0 and titles.ID.fullmatch(name))
        if are_ids or (may_repeat and are_subjects(cells)):
            found.add(j)
    return sorted(found)


@lru_cache(maxsize=8)  # a search fits the same thousands of genes again and again
def _titled(names: tuple[str, ...]) -> tuple[int, ...]:
    """The columns that are titled as IDs or subjects. IDS is a gene."""
    return tuple(j for j, name in enumerate(names) if titles.names_samples(name) and name != "IDS")


def _are_whole(X: Floats) -> Array:
    """Whether a vector, or each column, holds only 0, 1, 2 and so on."""
    return np.asarray((np.isfinite(X) & (X >= 0) & (X.round() == X)).all(axis=0))
