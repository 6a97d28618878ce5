"""Columns that would give the labels away as features: serial numbers, and the labels again."""

from collections.abc import Sequence

from mkl.data import Table, Target, titles
from mkl.data.id_columns import serial_numbers
from mkl.data.ids import only_counts
from mkl.data.label_copies import label_copies, titled_as_labels
from mkl.data.survival import other_endpoints
from mkl.errors import InputError
from mkl.io.contents import Source
from mkl.io.roles import Roles
from mkl.io.sheet import Sheet, mostly
from mkl.wording import listing, quoted


def unused(title: str, path: object) -> str:
    """The remark on a column that was left out."""
    return (
        f"The column {quoted(title)} of {path} is not used as a feature; pass --feature "
        f"{quoted(title)} if it is a measurement."
    )


def on_endpoints(names: Sequence[str], path: object, flag: str) -> str:
    """The remark on other outcomes that were left out."""
    return (
        f"Left out of {path}, as the time and event of another outcome: {listing(names, 6)}; name "
        f"with {flag} any that was known at the start."
    )


def refuse_serial_numbers(sheet: Sheet, source: Source, kept: list[int]) -> None:
    """As a feature, a serial number gives away labels that were collected class by class."""
    names = sheet.titles
    keys = {j: source.keys[names[j]] for j in kept if names[j] in source.keys}
    named = source.ids and not only_counts(source.ids)
    first = 0 if names[0] else 1  # after the row numbers of pandas or R
    leads = first in keys and not named and not _holds_counts(sheet, kept[1:])
    columns = {j: sheet.numbers[:, j] for j in keys}
    if not (suspects := serial_numbers(columns, len(kept), first if leads else None)):
        return
    title, cells = quoted(names[suspects[0]]), keys[suspects[0]]
    remedy = f"--ignore {title} to leave it out" if named else f"--id {title} if it holds IDs"
    raise InputError(
        f"the column {title} of {sheet.path} ({', '.join(cells[:3])}, ...) numbers the samples as "
        f"IDs do, and as a feature could give the labels away; pass {remedy}, or --feature "
        f"{title} if it is a measurement"
    )


def _holds_counts(sheet: Sheet, columns: list[int]) -> bool:
    numbers = sheet.numbers[:20, columns]
    return mostly((numbers == numbers.round()).all(axis=0))


def without_labels(table: Table, target: Target, roles: Roles, remarks: list[str]) -> Table:
    """The table without any column that has the labels' title, or that repeats them."""
    names = table.header.names or [str(j + 1) for j in range(table.header.count)]
    found = set(titled_as_labels(table, target))
    remarks += [unused(names[column], table.source) for column in sorted(found)]
    outcomes = [names.index(title) for title in filter(titles.LABEL.fullmatch, names)]
    copies = set(label_copies(table, target, outcomes))
    if target.kind == "survival" and table.header.names:  # else a model could not skip a column
        remarks += [
            f"The column {quoted(names[column])} of {table.source} repeats the time or the event, "
            "and is not used as a feature."
            for column in sorted(copies - found)
        ]
        found |= copies
        later = [j for j in other_endpoints(names, target.columns) if j not in found]
        if later := [j for j in later if not roles.is_feature(names[j])]:
            remarks.append(on_endpoints([names[j] for j in later], table.source, "--feature"))
            found.update(later)
    for column in sorted(copies - found):
        if roles.is_feature(title := names[column]):
            continue
        fact = f"column {quoted(title)} of {table.source} repeats the labels"
        remedy = f"pass --feature {quoted(title)} if it is a measurement"
        if table.header.names is None:  # a model could not tell which column to skip
            raise InputError(f"{fact}; remove it, or {remedy}")
        remarks.append(f"The {fact}, and is not used as a feature; {remedy}.")
        found.add(column)
    return _without(table, found, names) if found else table


def _without(table: Table, found: set[int], names: Sequence[str]) -> Table:
    kept = tuple(column for column in range(len(names)) if column not in found)
    if not kept:
        raise InputError(
            f"{table.source} has only the labels, and no features; leave it out, or name a column "
            "that is a measurement with --feature"
        )
    cells = table.cells(kept) if table.sparse is None else table.sparse_cells(kept)
    if set(table.header.text).isdisjoint(kept):
        cells = cells.astype(float, copy=False)
    return Table(cells, None, table.origin, names=[names[j] for j in kept], source=table.source)
