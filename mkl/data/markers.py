"""Values that stand where a label is missing."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_letters
from typing import TypeAlias

import numpy as np

from mkl.arrays import Array
from mkl.data.cells import as_number
from mkl.data.entries import Entries
from mkl.errors import InputError
from mkl.wording import as_text, listing

Marker: TypeAlias = str | bytes | float
Markers: TypeAlias = Marker | Sequence[Marker] | None

# What programs write in a file for any missing value.
MISSING = frozenset(["", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "#N/A", "NULL", "null", "<NA>"])
# Among labels, so is what SAS writes, and what TCGA's clinical tables do.
_TCGA = "Not Available|Not Applicable|Not Evaluated|Not Reported|Unknown|Discrepancy|Pending"
NO_CLASS = MISSING.union(["."], (f"[{why}]" for why in _TCGA.split("|")))
NO_LABEL = NO_CLASS.union(f".{letter}" for letter in ascii_letters)  # Stata's, among numbers


def without_markers(entries: Entries, unlabelled: Markers, remarks: list[str]) -> Entries:
    """With a gap wherever a label is one of `unlabelled`, or is what files write for none."""
    if unlabelled is None and not entries.from_file:
        return entries
    markers = [] if unlabelled is None else np.ravel(np.array(unlabelled, object)).tolist()
    texts = [as_text(marker).strip() for marker in markers]
    values, known = entries.values, entries.known
    if entries.from_file and texts == ["none"]:
        return _whole_if_possible(entries)
    usual = NO_CLASS if entries.from_file else frozenset()
    hit = known & _is_among(values, [*texts, *usual])
    if hit.any() or any(texts):
        found = list(map(as_text, np.unique(values[hit]).tolist())) or texts
        remedy = "" if any(texts) else " To keep every value as a label, pass --unlabelled none."
        remarks.append(_count_of(hit, found) + remedy)
    entries = replace(entries, known=known & ~hit)
    if not entries.from_file:
        return entries
    if not texts and (question := ambiguity(values[entries.known])):
        raise InputError(question)
    if texts and hit.any():
        entries = _numbers_if_possible(entries)
    return _whole_if_possible(entries)


def _is_among(values: Array, markers: list[str]) -> Array:
    """Markers are compared in the labels' own type, in which −1 is "-1", or 255 for uint8."""
    if values.dtype.kind not in "biuf":
        distinct = np.unique(values)
        marked = [as_text(value).strip() in markers for value in distinct.tolist()]
        return np.isin(values, distinct[np.array(marked, bool)])
    numbers = [_number(marker) for marker in markers]
    if values.dtype.kind == "u":
        numbers = [n + np.iinfo(values.dtype).max + 1 if n < 0 else n for n in numbers]
    return np.isin(values, np.array(numbers, values.dtype if values.dtype.kind == "f" else float))


def _number(marker: str) -> float:
    return as_number({"True": "1", "False": "0"}.get(marker, marker.replace(",", ".")))


def _count_of(hit: Array, markers: list[str]) -> str:
    if hit.sum() == 1:
        return f"1 label is {listing(markers)}, and counts as unlabelled."
    return f"{hit.sum()} labels are {listing(markers)}, and count as unlabelled."


def ambiguity(labels: Array) -> str | None:
    """The question to ask if −1 among these labels may be a class, or may mean no label."""
    if labels.dtype.kind not in "if":
        return None
    classes = np.unique(labels)
    coded = len(classes) > 2 and (classes == np.round(classes.astype(float))).all()
    if not (coded and -1 in classes.tolist() and (classes[0] == -1 or len(classes) <= 12)):
        return None
    either = "-1 or 0" if 0 in classes else "-1"
    return (
        f"the labels are {listing(map(as_text, classes.tolist()))}, where {either} may mean "
        "unlabelled; pass --unlabelled VALUE if it does, or --unlabelled none if not"
    )


def _numbers_if_possible(entries: Entries) -> Entries:
    """A column that only its markers made text."""
    if entries.values.dtype.kind != "U":
        return entries
    try:
        return replace(entries, values=np.where(entries.known, entries.values, "0").astype(float))
    except ValueError:
        return entries


def _whole_if_possible(entries: Entries) -> Entries:
    """Files do not tell 1 from 1.0."""
    if entries.values.dtype.kind != "f":
        return entries
    values = np.where(entries.known, entries.values, 0).astype(float)
    if (np.abs(values) < 2**53).all() and (values == np.round(values)).all():
        return replace(entries, values=values.astype(np.int64))
    return entries
