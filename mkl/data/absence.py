"""Which views lack which samples, where tables have gaps, and whether that tells the labels."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from math import lgamma

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.data.cells import FILL
from mkl.data.containers import rows_of_nan
from mkl.data.dataset import Dataset
from mkl.data.target import Target
from mkl.errors import InputError, warn
from mkl.wording import as_text, counted, listing, quoted

_PREDICTIVE = "Absence alone predicts the labels"
_ABSENT, _GAPS = "Absent from", "Gaps"
_FALSE_ALARMS = 0.01
_MOST_CLASSES = 12
_MOST_LEVELS = 30  # more distinct numbers than this are measurements
_MOST_LISTED = 4
_EXACT_TESTS = 20  # of the tables of counts that are farthest from their expectation


def presence(data: Dataset) -> Array:
    """(n, V): whether each sample has each view, in the order of `data.names`."""
    present = np.ones((len(data), len(data.names)), bool)
    empty = [table.empty_rows() for table in data.tables.values()]
    kernels = data.kernels
    if isinstance(kernels, list) or (
        isinstance(kernels, np.ndarray) and np.isnan(kernels[:, :, 0]).any()
    ):
        empty += [rows_of_nan(K) for K in kernels]
    for view, rows in enumerate(empty):
        present[rows, view] = False
    return present


def is_complete(data: Dataset) -> bool:
    """Whether every sample has every view, and no table has a gap."""
    return all(table.gaps() is None for table in data.tables.values()) and bool(
        presence(data).all()
    )


def _require_some_view(data: Dataset, present: Array) -> None:
    """Refuse a sample of which nothing is known."""
    if len(blank := np.flatnonzero(~present.any(axis=1))):
        raise InputError(
            f"there are only gaps (NaN) for {listing(data.sample_names(blank), 3)}, in every view; "
            "leave such samples out"
        )


def require_some_sample(names: Sequence[str], present: Array, noun: str = "sample") -> None:
    """Refuse a view from which nothing can be learned."""
    if empty := [name for name, has in zip(names, present.T, strict=True) if not has.any()]:
        raise InputError(
            f"view {listing(empty)} has no {noun}, but only gaps (NaN); leave that view out"
        )


def remarks_on_absence(data: Dataset, training: bool) -> list[str]:
    """Sentences that count what is to be filled in, and warn if that tells the labels."""
    present, names = presence(data), data.names
    _require_some_view(data, present)
    if training:
        require_some_sample(names, present)
    gaps = {}
    for has, (view, table) in zip(present.T, data.tables.items(), strict=False):
        if (own := table.gaps()) is not None and (own := own & has[:, None]).any():
            gaps[view] = own
    if present.all() and not gaps:
        return []
    remarks = [*_on_views(data, present), *_on_gaps(data, gaps)]
    return remarks + (list(_on_labels(data, present, gaps)) if training else [])


def warn_of_absence(data: Dataset) -> None:
    """Raise the remark that absence tells the labels to a warning, if there is one."""
    for remark in data.remarks:
        if remark.startswith(_PREDICTIVE):
            warn(remark)


def is_on_absence(remark: str) -> bool:
    """Whether `remarks_on_absence` wrote this."""
    return remark.startswith((_ABSENT, _GAPS, _PREDICTIVE))


def class_counts(target: Target, chosen: Array) -> str:
    """Such as ' (3 of 20 "a", 0 of 9 "b")', or nothing where there are no classes."""
    if target.kind == "survival":
        parts = {"with an event": target.event > 0, "censored": target.event == 0}
        masks = {name: own & target.known[0] for name, own in parts.items()}
        shares = (f"{own[chosen].sum()} of {own.sum()} {name}" for name, own in masks.items())
        return f" ({', '.join(shares)})"
    if len(target.values) != 1:
        return ""
    names = np.where(target.known[0], list(map(as_text, target.values[0].tolist())), "unlabelled")
    totals, counts = Counter(names.tolist()), Counter(names[chosen].tolist())
    shown, lead = sorted(totals), ""
    if len(totals) > _MOST_CLASSES:
        if _are_measured(target.values[0][target.known[0]]):
            return ""
        shown = sorted(shown, key=lambda name: -counts[name] / totals[name])[:_MOST_LISTED]
        lead = "most often "
    return f" ({lead}{', '.join(f'{counts[n]} of {totals[n]} {quoted(n)}' for n in shown)})"


def _alike(present: Array) -> list[list[int]]:
    """The views that lack samples, in groups that lack the same ones, the emptiest first."""
    groups: dict[bytes, list[int]] = {}
    for view in np.argsort(present.sum(axis=0), kind="stable").tolist():
        if not present[:, view].all():
            groups.setdefault(present[:, view].tobytes(), []).append(view)
    return list(groups.values())


def _on_views(data: Dataset, present: Array) -> Iterator[str]:
    groups, names = _alike(present), data.names
    for views in groups[: _MOST_LISTED * 2]:
        absent = ~present[:, views[0]]
        yield (
            f"{_ABSENT} {listing(names[view] for view in views)}, and filled in from the other "
            f"views: {absent.sum():,} of {counted(len(data), 'sample')}"
            f"{class_counts(data.target, absent)}."
        )
    if rest := sum(map(len, groups[_MOST_LISTED * 2 :])):
        partial = ~np.asarray(present.all(axis=1))
        yield (
            f"{_ABSENT} any view, with the {rest:,} that are not listed: {partial.sum():,} of "
            f"{len(data):,} samples{class_counts(data.target, partial)}."
        )


def _on_gaps(data: Dataset, gaps: dict[str, Array]) -> Iterator[str]:
    for view, own in gaps.items():
        rows = np.asarray(own.any(axis=1))
        yield (
            f"{_GAPS}{_of(view)}, filled in with the column's training mean or commonest category: "
            f"{counted(int(own.sum()), 'cell')} of {counted(int(own.any(axis=0).sum()), 'column')}"
            f", in {rows.sum():,} of {counted(len(data), 'sample')}"
            f"{class_counts(data.target, rows)}."
        )


def _of(view: str) -> str:
    return f" in {quoted(view)}" if view else ""


def _on_labels(data: Dataset, present: Array, gaps: dict[str, Array]) -> Iterator[str]:
    """Half of the false alarms are spent on whole views, and half on single columns."""
    rows = np.flatnonzero(data.target.labelled)
    if data.groups is not None:  # a subject's samples share both their absences and their labels
        rows = rows[np.unique(data.groups[rows], return_index=True)[1]]
    if not len(rows):
        return
    names = data.names
    views = {
        f"view {quoted(names[own[0]])} is absent": ~present[:, own[0]] for own in _alike(present)
    }
    columns = {}
    for view, own in gaps.items():
        counts, header = own.sum(axis=1), data.tables[view].header
        views[f"there are more gaps than usual{_of(view)}"] = counts > np.median(counts)
        for j in np.flatnonzero(own.any(axis=0)).tolist():
            columns[f"column {quoted(header.label(j))}{_of(view)} has a gap"] = own[:, j]
    levels = _levels(data.target.take(rows))
    for marks in filter(None, (views, columns)):
        place, p = _most_telling(np.array(list(marks.values()))[:, rows], levels)
        if p < _FALSE_ALARMS / 2:
            what, marked = list(marks.items())[place]
            yield (
                f"{_PREDICTIVE} (adjusted p = {2 * p:.1g}): {what} for {marked.sum():,} of "
                f"{len(data):,} samples{class_counts(data.target, marked)}. A model can learn "
                "that, and its scores then hold only where data go missing for the same reasons."
            )
            return


def _are_measured(y: Array) -> bool:
    if y.dtype.kind not in "iuf":
        return False
    count = len(np.unique(y))
    return count > _MOST_LEVELS or (count > 2 and bool((y % 1).any()))


def _levels(target: Target) -> list[tuple[Array, Array]]:
    """For each column of labels, where it is known, and (levels, known) masks of its classes.

    Those of measurements are their lowest third, their upper half and their highest third.
    """
    found = []
    for values, known in zip(target.values, target.known, strict=True):
        if _are_measured(y := values[known]):
            masks = y > np.quantile(y, [[1 / 3], [1 / 2], [2 / 3]])
        else:
            classes, codes = np.unique(y, return_inverse=True)
            masks = codes == np.arange(len(classes) > 1, len(classes))[:, None]
            masks = np.vstack([masks, codes == 0]) if len(classes) > 2 else masks
        if len(masks):
            found.append((known, masks))
    return found


def _most_telling(marks: Array, levels: list[tuple[Array, Array]]) -> tuple[int, float]:
    """The mark that goes most with some level, by Fisher's exact test, and Bonferroni's p."""
    best, tests = (1.0, 0), 0
    for known, masks in levels:
        own, n = marks[:, known].astype(np.float32), int(known.sum())
        both, marked, sizes = own @ masks.T.astype(np.float32), own.sum(axis=1), masks.sum(axis=1)
        spread = np.outer(marked * (n - marked), sizes * (n - sizes))
        z = np.abs(both - np.outer(marked, sizes) / n) / np.sqrt(np.maximum(spread, 1))
        tests += int(np.count_nonzero(spread))
        for flat in np.argsort(-z, axis=None)[: max(1, _EXACT_TESTS // len(levels))].tolist():
            i, j = divmod(flat, len(masks))
            best = min(best, (_fisher(int(both[i, j]), int(marked[i]), int(sizes[j]), n), i))
    return best[1], best[0] * max(tests, 1)


def _fisher(both: int, first: int, second: int, n: int) -> float:
    """The two-sided p of `both` common members, in sets of these sizes among n."""
    counts: Indices = np.arange(max(0, first + second - n), min(first, second) + 1)
    cells = counts, first - counts, second - counts, n - first - second + counts
    logs: Floats = -np.vectorize(lgamma)(np.array(cells) + 1).sum(axis=0)
    chances = np.exp(logs - logs.max())
    return float(chances[logs <= logs[both - counts[0]] + 1e-7].sum() / chances.sum())


def require_only_absent(
    noun: str, lacking: Sequence[str], unknown: Collection[str], missing: str
) -> None:
    """Views may be left out under "fill", unless something else is there, and may be a slip."""
    needs = f"the model needs the {noun} {listing(lacking)}"
    if unknown:
        raise InputError(
            f"{needs}, and has none called {listing(sorted(unknown))}; give each {noun} under its "
            "name in training, and leave out any other"
        )
    if missing != "fill":
        raise InputError(f"{needs}; give it too, or {FILL} to predict from the others")
