"""Finds equal rows in tables: repeats among the training samples, and later copies of them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from numbers import Real

import numpy as np

from mkl.arrays import Array, Indices
from mkl.bands import even_slices
from mkl.data import Dataset, Table, Target
from mkl.data.cells import holds_numbers
from mkl.data.sparse import row_keys
from mkl.data.spelling import spelling_key

Spell = Callable[[Hashable], Hashable]

_COARSE = 20
_FIRST = 16  # columns that are tried before all
_BAND = 256  # columns that are looked at together


def merged(data: Dataset) -> tuple[Dataset, Indices]:
    """The distinct samples that have weight, with their total weights, in an order of their own.

    So a weight of 2 is exactly a repeated row, a weight of 0 is an absent one, and the order of
    the rows has no effect, although the solver stops short of the optimum. Samples are the same
    if their features, labels, groups and covariates are.

    Returns
    -------
    distinct : Dataset
        It has no IDs, since a row may stand for several samples.
    places : ndarray of shape (N,)
        The row of `distinct` that stands for each sample, or −1 for one of weight 0.
    """
    target, kept = data.target, np.flatnonzero(data.sample_weight)
    if not len(kept):
        return data, np.arange(len(data))  # the criterion refuses this
    keys = chain(
        *(_table_keys([data.tables[name]], np.float64, repr) for name in sorted(data.tables)),
        _label_keys(target),
        [] if data.groups is None else [data.units],
        *(
            (column.known[:, 0], column.values[:, 0])
            for columns in data.side_columns.values()
            for column in columns.columns.values()
        ),
    )
    _, first, place = np.unique(_joint_ranks(keys)[kept], return_index=True, return_inverse=True)
    distinct = data.take(kept[first])
    totals = np.bincount(place, data.sample_weight[kept]).astype(float)
    places = np.full(len(data), -1)
    places[kept] = place
    return replace(distinct, target=distinct.target.with_sample_weight(totals), ids=None), places


def are_copies(new: Mapping[str, Table], old: Mapping[str, Table], among: Array) -> Array:
    """A mask of the new rows that equal, in every view, an old row that the mask `among` marks.

    Numbers are compared in single precision, and text whatever its spelling.
    """
    views = (_table_keys([table, new[name]], np.float32, _spelled) for name, table in old.items())
    ranks = _joint_ranks(chain(*views))
    return np.isin(ranks[len(among) :], ranks[: len(among)][among])


def are_coarse(tables: Mapping[str, Table], among: Array, samples: int) -> bool:
    """Whether different samples often have equal rows, as in a few discrete columns.

    So it is if some of the `samples` that the rows `among` stand for are equal, and the columns'
    values allow at most twenty times as many different rows as they have.
    """
    views = [table.take(among) for table in tables.values()]
    rows = (
        1 + _joint_ranks(k for own in views for k in _table_keys([own], np.float32, _spelled)).max()
    )
    if rows == samples:
        return False
    possible = 1
    for column in (column for own in views for column in _columns(own)):
        possible *= len(set(map(str, column.tolist())))
        if possible > _COARSE * rows:
            return False
    return True


def _columns(table: Table) -> Iterator[Array]:
    for band in even_slices(table.header.count, _BAND):
        yield from table.cells(tuple(range(band.start, band.stop))).T


def _label_keys(target: Target) -> Iterator[Array]:
    yield from target.known
    yield from np.where(target.known, _ranks(target.values), 0)


def _table_keys(
    parts: Sequence[Table], precision: type[np.floating], spell: Spell
) -> Iterator[Array]:
    """`_keys` of some tables, one below the other. Their first columns often tell all apart.

    Named columns go by name, so that their order has no effect.
    """
    header = parts[0].header
    order = tuple(
        sorted(range(header.count), key=header.names.__getitem__ if header.names else None)
    )
    counts = {min(_FIRST, len(order)), len(order)}
    if any(part.holds_objects for part in parts):  # which are slow to compare
        counts.add(1)
    for columns in (order[:count] for count in sorted(counts)):
        if parts[0].stays_sparse(columns):
            yield np.concatenate(
                [row_keys(part.sparse_cells(columns), precision) for part in parts]
            )
        else:
            cells = np.concatenate([part.cells(columns) for part in parts])
            yield from _keys(cells, precision, spell)


def _keys(cells: Array, precision: type[np.floating], spell: Spell) -> Iterator[Array]:
    """Sortable vectors, on all of which two rows agree only if they are equal."""
    if cells.dtype != object:
        with np.errstate(over="ignore"):
            rows = np.add(cells, 0.0, dtype=precision, order="C")  # −0 becomes 0
        # With the leading digits first, the order survives a file's rounding of the last ones.
        rows = rows.byteswap(inplace=True) if np.little_endian else rows
        yield rows.view(f"V{rows.itemsize * rows.shape[1]}")[:, 0]
        return
    numeric = holds_numbers(cells)
    if numeric.any():
        yield from _keys(cells[:, numeric].astype(float), precision, spell)
    for column in np.flatnonzero(~numeric):
        if all(issubclass(kind, str | bytes | Real) for kind in set(map(type, cells[:, column]))):
            yield np.array([spell(cell) for cell in cells[:, column]], object)
        else:  # objects for a user's function cannot be compared
            yield np.arange(len(cells))


def _spelled(cell: Hashable) -> str:
    return str(spelling_key(cell))


def _ranks(keys: Array) -> Indices:
    return np.unique(keys, return_inverse=True)[1].reshape(keys.shape)


def _joint_ranks(keys: Iterable[Array]) -> Indices:
    """Each row's place among the distinct rows, sorted by the first key, then by the next."""
    ranks = np.zeros(1, np.intp)
    for key in keys:
        ranks = _ranks(ranks * len(key) + _ranks(key)) if ranks.any() else _ranks(key)
        if ranks.max() == len(ranks) - 1:
            break
    return ranks
