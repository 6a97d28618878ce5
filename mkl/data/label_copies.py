"""The one rule for a column that copies the labels, in a file, a data frame or the covariates.

A copy pairs off with the classes one to one, or is the measured labels in any unit. Survival has
both kinds: its event is a class, and its time a measurement, which a copy may have rounded.
"""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.data.containers import Container
from mkl.data.markers import NO_LABEL
from mkl.data.table import Table
from mkl.data.target import Target

Pairs: TypeAlias = list[tuple[Container, Container]]  # of numbers or text

_PLAIN = (str, int, float, np.number, np.bool_)
_EXACT, _ROUNDED = 1 - 1e-9, 0.9999  # correlations; days and rounded months reach the second
_PROBED, _PROMISING = 40, 0.999  # a few rows rule out nearly every column at once
_FEWEST = 10  # fewer samples may agree by chance
_MOST_CLASSES = 5  # more numbers are measurements, which may repeat with their subject


def titled_as_labels(table: Table, target: Target) -> list[int]:
    """The columns that have the title of a column of the labels, in any case of letters."""
    titles = {title.lower() for title in target.columns if title and not title.isdecimal()}
    names = table.header.names or () if titles else ()
    return [j for j, name in enumerate(names) if name.lower() in titles]


def label_copies(table: Table, target: Target, outcomes: Collection[int] = ()) -> list[int]:
    """The columns that copy a column of the labels.

    One with their title needs less evidence. So do the `outcomes`, whose titles are those of other
    labels, and which count also if they determine these labels, or these labels them.
    """
    titled = {*titled_as_labels(table, target), *outcomes}
    found, present = set[int](), np.ones(len(table), bool)
    present[table.empty_rows()] = False
    for values, known, alike in _parts(target):
        rows = np.flatnonzero(known & present)
        y = values[rows]
        if len(y) < _FEWEST or len(counts := np.unique(y, return_counts=True)[1]) < 2:
            continue
        measured = y.dtype.kind in "iuf" and len(counts) > _MOST_CLASSES
        for j in titled.union(_suspects(table, rows, y, counts, measured)) - found:
            pairs = _pairs(table.cells((j,))[rows, 0], y)
            copies = 2 * len(pairs) >= len(y) and _is_copy(pairs, alike if measured else None)
            if copies or (j in outcomes and _is_derived(pairs)):
                found.add(j)
    return sorted(found)


def _parts(target: Target) -> Iterator[tuple[Array, Array, float]]:
    """Labels, a mask of the samples to compare on, and the correlation that a copy reaches."""
    if target.kind != "survival":
        for values, known in zip(target.values, target.known, strict=True):
            yield values, known, _EXACT
        return
    yield target.event, target.labelled, _EXACT
    # A table may give the time in two columns, one for the events and one for the censored.
    for known in target.labelled, *target.membership.T:
        yield target.time, known, _ROUNDED


def _suspects(table: Table, rows: Indices, y: Array, counts: Indices, measured: bool) -> list[int]:
    """The columns that a few rows do not rule out, and that chance is unlikely to have matched."""
    repeats = 2 * len(counts) <= len(y)
    if not (measured or repeats):
        return []
    probe = np.argsort(y, kind="stable")[np.linspace(0, len(y) - 1, _PROBED).astype(int)]
    few, words = table.take(rows[probe]), table.header.text
    text = [j for j in words if repeats and _pair_off(_pairs(few.cells((j,))[:, 0], y[probe]))]
    numeric = np.delete(np.arange(table.header.count), list(words))
    some = few.numbers_among(tuple(numeric.tolist()) if words else None)
    with np.errstate(invalid="ignore"):
        steps = some - some[0]
    # Among many markers and few samples, some marker matches any labels.
    is_wide = len(y) < min(100, len(numeric))
    markers = is_wide and (steps == steps.round()).all(axis=0).mean() > 0.5
    if len(y) - counts.max() < (10 if markers else 3):
        return text
    if measured:
        alike = ~(_correlations(some, y[probe]) < _PROMISING)
    else:
        same = y[probe, None] == y[probe[0]]
        alike = (((steps == 0) == same) | np.isnan(steps)).all(axis=0)
    return [*text, *numeric[alike].tolist()]


def _pairs(column: Array, y: Array) -> Pairs:
    """Each sample's cell and label, where the cell is a number or text, and no gap."""
    return [
        (cell.casefold() if isinstance(cell, str) else cell, label)
        for cell, label in zip(column.tolist(), y.tolist(), strict=True)
        if isinstance(cell, _PLAIN) and cell == cell and cell not in NO_LABEL
    ]


def _is_copy(pairs: Pairs, alike: float | None) -> bool:
    """`alike` is the correlation that a copy of measurements reaches, or None for classes."""
    numbers = [pair for pair in pairs if not isinstance(pair[0], str)]
    if alike and 2 * len(numbers) > len(pairs):
        x, y = np.array(numbers, float).T
        return bool(_correlations(x[:, None], y)[0] > alike)
    return _pair_off(pairs) and 1 < len(set(pairs)) <= len(pairs) / 2


def _pair_off(pairs: Pairs) -> bool:
    """Whether each cell goes with one label, and each label with one cell."""
    distinct = set(pairs)
    return len(distinct) == len(dict(distinct)) == len({label for _, label in distinct})


def _is_derived(pairs: Pairs) -> bool:
    """Whether one of the two merely groups the other's values, or cuts their range into classes."""
    if len({isinstance(cell, str) for cell, _ in pairs}) > 1:  # these have no order
        return False
    for ordered in sorted(set(pairs)), sorted({(label, cell) for cell, label in pairs}):
        fine, coarse = [pair[0] for pair in ordered], [pair[1] for pair in ordered]
        if len(set(fine)) == len(fine) and 1 < len(set(coarse)) <= len(pairs) / 5:
            runs = 1 + sum(a != b for a, b in pairwise(coarse))
            if runs == len(set(coarse)) or 5 * len(fine) <= len(pairs):
                return True
    return False


def _correlations(X: Floats, y: Array) -> Floats:
    """The size of each column's correlation with y, over its numbers.

    It is 0 for a constant column, and NaN for one with gaps that leave nothing to tell by.
    """
    known = np.isfinite(X)
    count = known.sum(axis=0)
    with np.errstate(all="ignore"):
        X, Y = np.where(known, X, 0.0), known * (y / np.abs(y).max())[:, None]
        X, Y = (known * (own - own.sum(axis=0) / count) for own in (X, Y))
        found = np.abs((X * Y).sum(axis=0)) / np.sqrt((X**2).sum(axis=0) * (Y**2).sum(axis=0))
    return np.where(np.isnan(found) & (count > 2), 0.0, found)
