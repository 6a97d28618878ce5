"""A table of features: its direction, and which of its columns are features."""

import os
import re
from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile

import numpy as np

from mkl.data import Layout, titles
from mkl.data.ids import in_natural_order, only_counts
from mkl.errors import InputError
from mkl.io.contents import Features, Source
from mkl.io.leaks import refuse_serial_numbers, unused
from mkl.io.matrices import as_they_were
from mkl.io.paths import stem
from mkl.io.roles import (
    Roles,
    annotated,
    columns_named,
    group_column,
    id_columns,
    nearly_distinct,
    rank,
    starts_with_header,
)
from mkl.io.sheet import Sheet, are_names, is_word, mostly
from mkl.wording import listing, quoted


def features_in_sheet(
    sheet: Sheet,
    roles: Roles,
    known: Collection[str],
    expected: Layout | None,
    remarks: list[str],
) -> Source:
    """`known` holds the IDs of the labels. With `expected`, these are new samples for a model."""
    if sheet.may_be_prose:
        raise InputError(
            f"each line of {sheet.path}, such as {quoted(' '.join(sheet.top))}, could be one text "
            f'or {sheet.width} cells; put the title "text" above the first, or commas between cells'
        )
    headers = list(expected.headers.values()) if expected else []
    trained = {name for header in headers for name in header.names or ()}
    may_turn = not sheet.titled
    sheet, annotations = _upright(sheet, roles, known, trained, remarks)
    if sheet.turned or starts_with_header(sheet, roles) or _starts_with_titles(sheet):
        sheet = sheet.with_header()
    names = sheet.titles
    labels = label_columns(sheet, roles, {header.count for header in headers})
    taken = {*labels, *columns_named(sheet, roles.ignored), *sheet.aside}
    uncounted = filter(titles.UNCOUNTED.fullmatch, names)
    taken.update(names.index(title) for title in uncounted if not roles.is_feature(title))
    ids = _id_columns(sheet, roles, taken, remarks)
    index = ids[0] if ids else None
    group = group_column(sheet, roles, {*taken, index})
    source = annotated(sheet, roles, index, labels, group, remarks)
    # A second ID, or labels that were not asked for, would leak into the kernels.
    stray = {
        *ids[1:],
        *(j for j, title in enumerate(names) if title.lower() in ("label", "labels")),
    }
    stray = {column for column in stray - taken - {group} if not roles.is_feature(names[column])}
    remarks += [unused(names[column], sheet.path) for column in sorted(stray)]
    free = sorted(set(range(sheet.width)) - {index, *labels, group})
    kept = [column for column in free if column not in taken and column not in stray]
    if expected is None:
        kept = _without_empty(sheet, kept, remarks)
        refuse_serial_numbers(sheet, source, kept)
    elif sheet.titled and trained:  # what else the file holds does not matter
        kept = [column for column in kept if roles.is_feature(names[column])] or kept
    categories = {header.label(column) for header in headers for column in header.text}
    source.tables = [_features(sheet, kept, source.ids, categories)]
    source.titles, source.turned = names + annotations, sheet.turned
    if may_turn and index is not None and _leaves_rows_unclear(sheet, roles, index, kept):
        source.unclear_corner = names[index]
    if left_out := annotations + [names[column] for column in sorted(set(free) - set(kept))]:
        source.facts.append(f"without {listing(left_out, 6)}")
    return source


def _features(
    sheet: Sheet, columns: list[int], ids: list[str] | None, categories: Collection[str]
) -> Features:
    """The columns titled as `categories` stay text, however few their rows."""
    if not columns:
        raise InputError(f"{sheet.path} has no features; if it holds labels, pass it as --labels")
    names = [sheet.top[column] for column in columns] if sheet.titled else None
    text = {column for column in sheet.verbatim if sheet.titled and sheet.top[column] in categories}
    return Features(stem(sheet.path), sheet.values(columns, text), names, ids)


def _upright(
    sheet: Sheet, roles: Roles, known: Collection[str], trained: Collection[str], remarks: list[str]
) -> tuple[Sheet, list[str]]:
    """Turn a table that has the samples along its top, or a model's features down its side.

    Returns it with the titles of the columns that described the features, and were left out.
    """
    asked = os.path.realpath(sheet.path) in (roles.turned or ())
    if sheet.titled or not (known or trained or asked):
        if roles.turned is not None and not (known or sheet.turned):
            _refuse_rows_of_genes(sheet, roles)
        return sheet, []
    top = as_they_were(sheet.top, known)
    index = next(filter(sheet.holds_words, sorted(sheet.verbatim)), 0)
    side = sheet.text(index)[1:]
    if not (asked or _lists(top, side, known) or _lists(side, top, trained)):
        return sheet, []
    remarks.append(f"{sheet.path} has a column for each sample, and was transposed.")
    sheet = replace(sheet, top=top)
    unnamed = not sheet.holds_words(0) and (top[0] in known or not are_names(side))
    if index or unnamed:  # the features' names stand further right, or nowhere
        sheet = sheet.led_by(index or None)
        top = sheet.top
    described = [j for j in range(1, sheet.width) if _describes_features(sheet, j, roles, known)]
    samples = sorted(set(range(1, sheet.width)) - set(described))
    if not (trained or asked) and (
        odd := _unlike_samples([top[column] for column in samples], known)
    ):
        raise InputError(
            f"the column {quoted(odd[0])} of {sheet.path} has no label and is not named like the "
            f"samples; pass --ignore {quoted(odd[0])} if it describes the features, or list it "
            "among the labels, as NA, if it is a sample"
        )
    turned = sheet.transposed([0, *samples])
    return replace(turned, top=["id", *turned.top[1:]]), [top[column] for column in described]


def _refuse_rows_of_genes(sheet: Sheet, roles: Roles) -> None:
    """Without labels, nothing else would show that the genes had been taken for the samples."""
    numbered = sheet.width > 1 and sheet.holds_words(1) and only_counts(sheet.text(0)[1:])
    title = sheet.top[1 if numbered and sheet.top[0].lower() in titles.UNTITLED else 0]
    named = title.lower() in map(str.lower, (*roles.ids, *roles.features, *roles.ignored))
    if titles.GENES.fullmatch(title) and not named:
        raise InputError(
            f"the rows of {sheet.path} are titled {quoted(title)}; pass --transpose {sheet.path} "
            f"if its columns are the samples, or --id {quoted(title)} if its rows are"
        )


def _leaves_rows_unclear(sheet: Sheet, roles: Roles, index: int, kept: list[int]) -> bool:
    """Whether both axes have names, and the title above the rows' does not call them samples."""
    title = sheet.titles[index]
    if sheet.turned or not sheet.titled or index in columns_named(sheet, roles.ids):
        return False
    if only_counts(sheet.text(index)) or only_counts([sheet.top[column] for column in kept]):
        return False
    names_none = title.lower() in titles.UNTITLED or titles.GENES.fullmatch(title)
    return bool(names_none) or not titles.names_samples(title)


def _lists(cells: list[str], others: list[str], names: Collection[str]) -> bool:
    """Whether most of the `names` are among the cells, and none is among the others."""
    enough = 2 * len(set(cells).intersection(names)) > min(len(cells), len(names))
    return enough and set(others).isdisjoint(names) and not only_counts(in_natural_order(names))


def _describes_features(sheet: Sheet, column: int, roles: Roles, known: Collection[str]) -> bool:
    """Such as Entrez_Gene_Id or Strand, in a table of genes by samples."""
    title = sheet.top[column]
    if title.lower() in map(str.lower, roles.ignored):
        return True
    titled = titles.ANNOTATION.fullmatch(title) or titles.ID.fullmatch(title)
    return title not in known and (
        sheet.holds_words(column) or bool(titled and not _has_digit(title))
    )


def _unlike_samples(names: list[str], known: Collection[str]) -> list[str]:
    """Unlabelled columns without the digit that all others have, or that lead and start unlike."""
    plain = [name for name in names if not _has_digit(name)]
    if plain and set(plain).isdisjoint(known):
        return plain
    starts = {re.sub(r"\d", "0", name[:1]) for name in known}
    leading = takewhile(lambda name: name not in known, names)
    return [name for name in leading if re.sub(r"\d", "0", name[:1]) not in starts]


def _has_digit(title: str) -> bool:
    return any(map(str.isdigit, title))


def _starts_with_titles(sheet: Sheet) -> bool:
    """Whether a table of only text starts with words that are unlike what lies below them."""
    if sheet.top == ["0"]:  # as pandas titles a Series
        return all(map(is_word, sheet.text(0)[1:]))
    if not all(map(is_word, sheet.top)):
        return False
    columns = [sheet.text(column) for column in range(min(sheet.width, 50))]
    title, *below = columns[0]
    if sheet.width == 1 and mostly(" " in cell for cell in below):  # sentences
        lone_word = re.fullmatch(r"\w+", title) and all(" " in cell for cell in below)
        if lone_word or titles.TEXT.fullmatch(title):
            return True
    if len(below) < 2 or any(cells[0] in cells[1:] for cells in columns):
        return False
    categories = any(2 * len(set(cells)) < len(cells) for cells in columns)
    return categories or any(len(set(cells[0]) - set("".join(cells[1:]))) > 1 for cells in columns)


def label_columns(sheet: Sheet, roles: Roles, trained_widths: set[int]) -> list[int]:
    """A requested column may be in another view or in the file of labels, so none is required."""
    if roles.labelled:
        present = (
            name for name in roles.labels if name.isdecimal() or columns_named(sheet, [name])
        )
        return list(map(sheet.find, present))
    if not sheet.titled and sheet.width - sheet.holds_words(0) in trained_widths:
        return []  # new samples, without the column that held the labels
    if found := columns_named(sheet, roles.labels):
        return found
    names = sheet.titles
    found = [
        j for j, t in enumerate(names) if titles.LABEL.fullmatch(t) and not roles.is_feature(t)
    ]
    found = [j for j in found if j not in columns_named(sheet, roles.ignored)]
    # Beside a column that is plainly the label, y is a coordinate.
    found = [column for column in found if names[column].lower() != "y"] or found
    if len(found) > 1 and not trained_widths:
        choices = listing(names[column] for column in found)
        raise InputError(f"{choices} in {sheet.path} could each be labels; pass --column")
    return found if len(found) == 1 else []


def _id_columns(sheet: Sheet, roles: Roles, taken: set[int], remarks: list[str]) -> list[int]:
    """As `id_columns`, with a first column of distinct names."""
    groups = columns_named(sheet, [roles.groups])
    found = id_columns(sheet, roles, {*taken, *groups})
    flagged = bool(columns_named(sheet, roles.ids))
    if 0 not in {*found, *taken, *groups} and _starts_with_names(sheet, roles):
        found.append(0)
        if not flagged:
            found.sort(key=lambda column: (rank(sheet, column), column))
    if found and not flagged:
        title = sheet.titles[found[0]]
        plain = titles.ID.fullmatch(title) or (sheet.indexed and not found[0])
        if not plain and not sheet.holds_words(found[0]):
            remarks.append(
                f"Took {quoted(title)} in {sheet.path} for the IDs; pass --feature "
                f"{quoted(title)} if it is a measurement."
            )
    return found


def _starts_with_names(sheet: Sheet, roles: Roles) -> bool:
    """Sequences and sentences are distinct too, but they are features."""
    (title, *others), cells = sheet.titles, sheet.text(0)
    if not others or roles.is_feature(title) or titles.SEQUENCE.match(title):
        return False
    if titles.TEXT.fullmatch(title) and all(map(titles.LABEL.fullmatch, others)):
        return False
    sequences = all(map(str.isalpha, cells)) and sum(map(len, cells)) > 12 * len(cells)
    return sheet.holds_words(0) and nearly_distinct(cells) and not sequences


def _without_empty(sheet: Sheet, columns: list[int], remarks: list[str]) -> list[int]:
    if not sheet.titled:
        return columns
    suspects = set(np.flatnonzero(np.isnan(sheet.numbers[0])).tolist()).intersection(columns)
    empty = {j for j in suspects if np.isnan(sheet.numbers[:, j]).all() and not sheet.words(j)}
    if named := [sheet.top[column] for column in sorted(empty) if sheet.top[column]]:
        remarks.append(f"Empty in {sheet.path}, and not used: {listing(named)}.")
    return [column for column in columns if column not in empty]
