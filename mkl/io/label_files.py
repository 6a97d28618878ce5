"""A file of labels, weights or folds: one column, one row, or a table in either direction."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from mkl.data import titles
from mkl.data.ids import only_counts
from mkl.data.markers import NO_LABEL
from mkl.errors import InputError
from mkl.io.contents import Source
from mkl.io.roles import (
    Roles,
    annotated,
    columns_named,
    group_column,
    id_columns,
    keys_of,
    label_values,
    nearly_distinct,
    starts_with_header,
)
from mkl.io.sheet import Sheet, is_number, is_word
from mkl.wording import listing, quoted

_LIKE_A_LABEL = re.compile(
    r"label|class|target|outcome|respon|diagnos|type|status|group|condition|disease|dx", re.I
)


def labels_in_sheet(
    sheet: Sheet, roles: Roles, known: Collection[str], sizes: Collection[int], remarks: list[str]
) -> Source:
    """`known` holds the IDs of the views, and `sizes` the lengths that a whole list may have."""
    known = dict.fromkeys(known)
    sheet = laid_out(sheet, roles, known, sizes, remarks)
    if not roles.labelled and len(columns_named(sheet, roles.labels)) < len(roles.labels):
        roles = replace(roles, labels=roles.labels if roles.labels == ("all",) else ())
    if roles.groups and not roles.groups.isdecimal() and not columns_named(sheet, [roles.groups]):
        roles = replace(roles, groups=None)  # they may be in a view
    if sheet.width == 1 and not roles.groups:
        return _single_column(sheet, roles, known, sizes)
    index = id_column(sheet, roles, known)
    named_group = sheet.find(roles.groups) if roles.groups else None
    taken = {index, named_group, *sheet.aside, *columns_named(sheet, roles.ignored)}
    labels = _label_columns(sheet, roles, [j for j in range(sheet.width) if j not in taken])
    _refuse_plink_without_titles(sheet, roles, labels)
    used = labels if index is None else [index, *labels]
    group = named_group if roles.groups else group_column(sheet, roles, used)
    return annotated(sheet, roles, index, labels, group, remarks)


def laid_out(
    sheet: Sheet, roles: Roles, known: Collection[str], sizes: Collection[int], remarks: list[str]
) -> Sheet:
    """With the samples down the side, and any header set apart."""
    sheet = _upright(sheet, roles, known)
    return sheet.with_header() if _has_header(sheet, roles, known, sizes, remarks) else sheet


def _refuse_plink_without_titles(sheet: Sheet, roles: Roles, labels: list[int]) -> None:
    """Under another ending, nothing but its shape shows that a file is PLINK's."""
    if sheet.titled or roles.markers:
        return
    if any(column > 1 and (sheet.numbers[:, column] == -9).any() for column in labels):
        raise InputError(
            f"{sheet.path} has no titles, and -9 among its labels, which in PLINK's files means "
            "missing; end its name in .pheno if it is one, or pass --unlabelled none"
        )


def names_in(sheet: Sheet) -> set[str]:
    """The words that may be IDs, as far as they show before the views are read."""
    columns = (sheet.text(column) for column in sheet.verbatim if sheet.holds_words(column))
    return {
        cell
        for cells in filter(nearly_distinct, columns)
        for cell in cells
        if not titles.ID.fullmatch(cell)
    }


def _upright(sheet: Sheet, roles: Roles, known: Collection[str]) -> Sheet:
    """Put the samples down the side, where the file has them along the top."""
    if sheet.titled:
        return sheet
    top, side = set(sheet.top), set(sheet.text(0))
    along, down = len(top.intersection(known)), len(side.intersection(known))
    if len(sheet) == 1:
        only_header = len(top) == sheet.width and any(map(titles.ID.fullmatch, top - {""}))
        turn = not only_header and not (len(top) == 2 and down)
    elif roles.labels and top.issuperset(roles.labels):
        turn = False
    elif roles.labels and side.issuperset(roles.labels) and along > 1:
        turn = along > down or not all(map(str.isdecimal, roles.labels))
    else:
        turn = along > max(down, 2) and 2 * along >= len(top) and not only_counts(list(known))
    return sheet.transposed(list(range(sheet.width))) if turn else sheet


def _has_header(
    sheet: Sheet, roles: Roles, known: Collection[str], sizes: Collection[int], remarks: list[str]
) -> bool:
    if sheet.top == ["0"] and not (sheet.turned or sheet.headed):
        if is_title := _zero_is_title(sheet, roles, sizes):
            remarks.append(f"Took the 0 that starts {sheet.path} for a title, as pandas writes it.")
        return is_title
    if starts_with_header(sheet, roles):
        return True
    if not all(map(is_word, sheet.top)) or (sheet.width > 1 and set(sheet.top) & set(known)):
        return False
    columns = [list(map(str.casefold, sheet.text(column))) for column in range(sheet.width)]
    if len(sheet) - 1 in sizes and not any(map(_recurs, map(sheet.text, range(sheet.width)))):
        return True
    if any(map(_recurs, columns)):
        return False
    if sheet.width > 1 and known:
        return True
    raise InputError(
        f"{quoted(sheet.top[-1])} on line {sheet.lines[0]} of {sheet.path} could be a title or a "
        'class of one sample; pass it as --column if it is a title, or put "label" above it'
    )


def _recurs(cells: list[str]) -> bool:
    return cells[0] in cells[1:]


def _zero_is_title(sheet: Sheet, roles: Roles, sizes: Collection[int]) -> bool:
    """pandas writes the title 0 above a Series. As a label, it would shift all the others."""
    if roles.labels in (("0",), ("1",)):
        return roles.labels == ("0",)
    rest = [cell for cell in sheet.text(0)[1:] if cell not in NO_LABEL]
    if len(sheet) - 1 in sizes or (rest and all(cell.endswith(".0") for cell in rest)):
        return True
    whole = len(sheet) in sizes or len(sheet.span) in sizes
    words = all(map(is_word, rest))
    if whole and ("0" in rest or (not words and 5 * len(set(rest)) > len(rest))):
        return False
    if words and not whole:
        return True
    raise InputError(
        f"the 0 that starts {sheet.path} could be a label or the title that pandas gives a Series; "
        "remove that line if it is a title, or pass --column 1 if it is a label"
    )


def id_column(sheet: Sheet, roles: Roles, known: Collection[str]) -> int | None:
    """The named column, or that with the views' IDs, or one with a title of IDs, or the first."""
    if named := columns_named(sheet, roles.ids):
        return named[0]
    taken = {sheet.find(name) for name in roles.labels if name != "all"} | sheet.aside
    taken |= {j for j, title in enumerate(sheet.titles) if titles.LABEL.fullmatch(title)}
    if roles.groups and len(set(sheet.text(group := sheet.find(roles.groups)))) < len(sheet):
        taken.add(group)
    titled = id_columns(sheet, roles, taken)
    # Ages could match numeric IDs by chance, but they repeat.
    distinct = () if only_counts(list(known)) else keys_of(sheet)
    possible = sorted({0, *titled, *distinct, *sheet.verbatim} - taken)
    if known and possible:
        overlap = {j: len(set(sheet.text(j)).intersection(known)) for j in possible}
        best = max(possible, key=lambda j: (overlap[j], not only_counts(sheet.text(j))))
        if 2 * overlap[best] > min(len(known), len(sheet)):
            return best
    if titled:
        return titled[0]
    if known and sheet.case_control and "IID" in sheet.titles:  # even if they repeat
        return sheet.find("IID")
    first = sheet.text(0)
    whole = all(cell.isdigit() or not is_number(cell) for cell in first)
    return 0 if 0 not in taken and whole and nearly_distinct(first) else None


def _label_columns(sheet: Sheet, roles: Roles, free: list[int]) -> list[int]:
    names = sheet.titles
    if roles.labels == ("all",) and "all" not in names and free:
        return free
    if roles.labels:
        return [sheet.find(name) for name in roles.labels]
    titled = [j for j in free if titles.LABEL.fullmatch(names[j])]
    # A column "group" is as often the label as the grouping.
    plain = [j for j in free if names[j].lower() == "group" or not titles.names_samples(names[j])]
    for candidates in (free, titled, plain):
        if len(candidates) == 1:
            return candidates

    def unlike_labels(column: int) -> tuple[bool, bool]:
        return not _LIKE_A_LABEL.search(names[column]), not 1 < len(set(sheet.text(column))) <= 12

    choices = listing((names[column] for column in sorted(free, key=unlike_labels)), 12)
    raise InputError(
        f"{sheet.path} has {len(free)} columns that could hold the labels ({choices}); choose "
        "with --column, or for survival with --time and --event"
    )


def _single_column(
    sheet: Sheet, roles: Roles, known: Collection[str], sizes: Collection[int]
) -> Source:
    """With no IDs, a blank line is either nothing or an unlabelled sample. The count decides."""
    _label_columns(sheet, roles, [0])
    if all(is_word(cell) and cell in known for cell in sheet.text(0)):
        raise InputError(f"{sheet.path} holds only IDs; add a column of labels")
    source = Source(sheet.path, titles=sheet.titles)
    labels = source.entries(label_values(sheet, 0, roles), sheet.titles)
    if not sheet.turned and len(sheet) not in sizes and len(sheet) < max(sizes):
        span = range(sheet.span.start, sheet.lines[-1] + 1)
        if len(span) in sizes or len(sheet.span) in sizes:
            rows = np.full(len(span), -1)
            rows[np.subtract(sheet.lines, span.start)] = range(len(sheet))
            labels = labels.at(rows)
        elif len(span) > len(sheet):
            raise InputError(
                f"{sheet.path} has {len(sheet)} labels for {max(sizes)} samples, with blank lines "
                "among them; remove those lines, or write NA for each unlabelled sample"
            )
    return replace(source, labels=labels)
