"""Which row of a sheet is its header, and which columns hold the IDs and the groups."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mkl.arrays import Array
from mkl.data import titles
from mkl.data.dataset import Titles
from mkl.data.id_columns import EDGE, are_subjects
from mkl.data.ids import only_counts, require_distinct
from mkl.data.markers import NO_LABEL, Markers
from mkl.io.contents import Source
from mkl.io.sheet import Sheet, are_names, is_word
from mkl.wording import as_text, quoted


@dataclass(frozen=True)
class Roles:
    """The columns that flags, or a model, give a role. Titles match in any case of letters.

    Attributes:
        labels, groups, ids, features, ignored, markers: the options `column`, `groups`,
            `id_column`, `feature_columns`, `ignore_columns` and `unlabelled` of `read_dataset`.
        labelled: whether a flag says where the labels are. If not, any `labels` are those of a
            model's training files, which later files need not have.
        event_values: the option of `read_dataset`, for labels that are a time and an event.
        turned: the files of its option `transpose`, by their real paths.
    """

    labels: tuple[str, ...] = ()
    groups: str | None = None
    ids: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    markers: tuple[str, ...] = ()
    labelled: bool = False
    event_values: tuple[str, ...] = ()
    turned: tuple[str, ...] | None = None

    @cached_property
    def _features(self) -> frozenset[str]:
        return frozenset(map(str.lower, self.features))

    @property
    def label_titles(self) -> tuple[str, ...]:
        """The `labels` that are no numbers. A column's number counts in just one file."""
        return tuple(name for name in self.labels if not name.isdecimal())

    def is_feature(self, title: str) -> bool:
        return title.lower() in self._features


def as_texts(given: Titles | Markers) -> tuple[str, ...]:
    """None, a title, a number or a list of those, as a tuple of text."""
    listed = () if given is None else np.ravel(np.array(given, object)).tolist()
    return tuple(as_text(item).strip() for item in listed)


def columns_named(sheet: Sheet, names: Iterable[str | None]) -> list[int]:
    """The columns with those of the titles that this sheet has."""
    names = [name for name in names if name is not None]
    present = set(map(str.lower, sheet.titles)) if names else ()
    return [sheet.find(name) for name in names if name.lower() in present]


def starts_with_header(sheet: Sheet, roles: Roles) -> bool:
    """Whether the first row has a known or a requested title, or a word above numbers."""
    top = sheet.top
    if sheet.titled or sheet.headed or (sheet.width > 1 and titles.ID.fullmatch(top[0])):
        return True
    wanted = {name.lower() for name in (*roles.labels, *roles.ids, roles.groups or "")}
    for column in np.flatnonzero(np.isnan(sheet.numbers[0])).tolist():
        title = top[column]
        if not is_word(title):
            continue
        above_numbers = not np.isnan(sheet.numbers[1:, column]).all()
        if above_numbers and all(row > 30 for row in sheet.words(column, NO_LABEL)[1:]):
            return True
        known = titles.LABEL.fullmatch(title) or title.lower() in wanted
        if known and title not in sheet.text(column)[1:]:  # "y" may be a class
            return True
    if top[0] != "0" or not only_counts(top):  # as pandas numbers columns that have no names
        return False
    return sheet.width > 2 or (
        len(sheet) > 1 and not (sheet.numbers[1:].round() == sheet.numbers[1:]).any()
    )


def id_columns(sheet: Sheet, roles: Roles, taken: Collection[int]) -> list[int]:
    """The columns that a flag or their title makes IDs. The first is the one to join by."""
    named = columns_named(sheet, roles.ids)
    searched = range(1 if sheet.turned else sheet.width) if sheet.titled else ()
    found = [
        column
        for column in searched
        if column not in taken and column not in named and not roles.is_feature(sheet.top[column])
        if _is_titled_as_ids(sheet, column, may_lead=not named)
    ]
    return named + sorted(found, key=lambda column: rank(sheet, column))


def _is_titled_as_ids(sheet: Sheet, column: int, may_lead: bool) -> bool:
    title = sheet.top[column]
    if column == 0 and may_lead and (sheet.indexed or titles.ID.fullmatch(title)):
        return True
    if not titles.ID_IF_DISTINCT.fullmatch(title) or not are_names(cells := sheet.text(column)):
        return False
    return title != "IDS" or is_word(cells[0])  # above counts, that is a gene


def rank(sheet: Sheet, column: int) -> tuple[bool, ...]:
    """Sorts first names, then row numbers under a title such as id, then numbers under another.

    Last come the row numbers that pandas or R added, and a column in which something repeats.
    """
    title, cells = sheet.titles[column], sheet.text(column)
    counts = only_counts(cells)
    added = counts and title.lower() in titles.UNTITLED
    added |= sheet.indexed and not title and not is_word(cells[0])  # what a filter left of them
    unusual = not titles.ID.fullmatch(title) and not is_word(cells[0])
    return len(set(cells)) < len(cells), added, unusual, counts


def nearly_distinct(cells: Sequence[str]) -> bool:
    """IDs with a few repeats are still IDs, and are refused for those."""
    return 10 * len(set(cells)) > 9 * len(cells)


def group_column(sheet: Sheet, roles: Roles, taken: Collection[int | None]) -> int | None:
    """Samples of one subject must stay in one fold, so a column that says so is used unasked."""
    if roles.groups:
        return next(iter(columns_named(sheet, [roles.groups])), None)
    for title in filter(titles.GROUP.fullmatch, sheet.titles):
        column = sheet.titles.index(title)
        free = column not in taken and not roles.is_feature(title)
        if free and (title.lower() == "groups" or are_subjects(sheet.text(column))):
            return column
    return None


def annotated(
    sheet: Sheet,
    roles: Roles,
    index: int | None,
    labels: list[int],
    group: int | None,
    remarks: list[str],
) -> Source:
    """The IDs, labels and groups that these columns hold."""
    names = sheet.titles
    source = Source(sheet.path, titles=names)
    if index is not None:
        source.ids = sheet.text(index)
        require_distinct(source.ids, sheet.path)
        place = quoted(names[index]) if sheet.titled and names[index] else f"column {index + 1}"
        source.facts.append(
            "transposed, with IDs from the top" if sheet.turned else f"IDs from {place}"
        )
    if labels:
        parts = [label_values(sheet, column, roles) for column in labels]
        for column, part in zip(labels, parts, strict=True):
            if sheet.case_control and set(part[part == part].tolist()) == {0, 1, 2}:
                part[part == 0] = np.nan
                remarks.append(f"In {quoted(names[column])}, 0 is unlabelled, as PLINK defines it.")
        if len({part.dtype for part in parts}) > 1:
            parts = [np.array(sheet.text(column), object) for column in labels]
        source.labels = source.entries(np.column_stack(parts), [names[j] for j in labels])
    if group is not None:
        source.groups = source.entries(np.array(sheet.text(group)), [names[group]])
        if not roles.groups:
            remarks.append(f"Took {quoted(names[group])} in {sheet.path} for the groups.")
    for column, cells in keys_of(sheet).items():
        if column != index and column not in labels and not roles.is_feature(names[column]):
            source.keys[names[column]] = cells
    return source


def label_values(sheet: Sheet, column: int, roles: Roles) -> Array:
    """As `Sheet.column`, where a mark for "no label" does not turn numbers into categories."""
    if np.isnan(sheet.numbers[:, column]).all():
        return sheet.column(column)
    values = sheet.column(column, NO_LABEL.union(roles.markers))
    if values.dtype != object and (marked := sheet.words(column, NO_LABEL)):
        # These stay, to be counted when the labels are read.
        values = np.array([as_text(x) if x == x else "" for x in values.tolist()], object)
        values[marked] = np.array(sheet.text(column))[marked]
    return values


def keys_of(sheet: Sheet) -> dict[int, list[str]]:
    """Among the first and last columns, those of distinct words or whole numbers."""
    columns = range(1 if sheet.turned else sheet.width)
    found = {}
    for column in sorted({*columns[:EDGE], *columns[-EDGE:]}):
        numbers = sheet.numbers[:50, column]
        numbers = numbers[np.isfinite(numbers)]
        possible = not (numbers % 1).any() and len(set(numbers.tolist())) == len(numbers)
        if possible and are_names(cells := sheet.text(column)):
            found[column] = cells
    return found
