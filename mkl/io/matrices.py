"""A kernel or a block in a sheet: a full table, a triangle, or lines of two IDs and a value."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from mkl.arrays import Floats
from mkl.data import Matrices, titles
from mkl.data.ids import only_counts, positions, require_distinct
from mkl.data.symmetry import empty_triangle, is_over_samples, is_symmetric, mirror_lower
from mkl.errors import InputError
from mkl.io.contents import Source
from mkl.io.paths import stem
from mkl.io.sheet import Sheet, is_number, is_word, mostly
from mkl.memory import require_memory
from mkl.wording import counted, quoted


def as_they_were(names: list[str], ids: Collection[str]) -> list[str]:
    """The IDs that programs renamed: R writes TCGA.01 for TCGA-01, and featureCounts s1.bam."""
    if all(name in ids for name in names):
        return names
    original = {re.sub(r"\W", ".", re.sub(r"^(?=[\W\d_])", "X", name)): name for name in ids}
    if len(original) < len(set(ids)):
        return names
    original |= {name: name for name in ids}
    restored = []
    for name in names:
        is_file = name.endswith(".bam") and name not in ids
        sample = PurePosixPath(name).name.partition(".")[0] if is_file else name
        restored.append(original.get(sample, name))
    return restored if len(set(restored)) == len(set(names)) else names


def holds_matrix(sheet: Sheet, train: list[str] | None) -> bool:
    """Whether a sheet has the same samples on both axes, or a model's training samples on one."""
    if (
        train
        and not only_counts(train)
        and set(train).issubset(as_they_were(sheet.top, set(train)))
    ):
        return True
    sheet = _without_row_numbers(sheet)
    if _lists_pairs(sheet) and not any(map(titles.LABEL.fullmatch, sheet.top)):
        first, second = (set(sheet.text(column)[1:]) for column in (0, 1))
        count = len(first | second)
        return len(first ^ second) <= 2 < count and 2 * len(sheet) >= count * (count - 1)
    if abs(len(sheet) - sheet.width) > 1 or len(sheet) < 3:
        return False
    rows, columns, values = _parts(sheet := _with_ids_first(sheet))
    if rows and columns and not only_counts(rows) and not only_counts(columns):
        return set(rows) == set(columns)
    numeric = not any(sheet.words(column)[1:] for column in sheet.verbatim if column)
    return numeric and (is_over_samples(values) or (rows is not None and _lacks_diagonal(values)))


def _lacks_diagonal(values: Floats) -> bool:
    """A triangle without its diagonal has an empty row, and a column too few."""
    if len(values) != values.shape[1] + 1 or not np.isnan(values[[0, -1]]).all(axis=1).any():
        return False
    return 2 * np.isnan(values).sum() == values.size


def matrix_in_sheet(sheet: Sheet) -> Source:
    """The matrix takes over the sheet's memory, so the sheet cannot be used afterwards."""
    path, facts, sheet = sheet.path, [], _with_ids_first(_without_row_numbers(sheet))
    rows: list[str] | None
    columns: list[str] | None
    if _lists_pairs(sheet):
        rows, columns, values = _from_pairs(sheet)
        facts.append("from lines of two IDs and a value")
    else:
        rows, columns, values = _parts(sheet)
        _require_numbers(sheet, len(sheet) - len(values), sheet.width - values.shape[1])
        values = _packed(values, sheet.numbers)
        if rows and _lacks_diagonal(values):
            ends = (0, 1) if np.isnan(values[0]).all() else (1, 0)
            values, columns = np.pad(values, ((0, 0), ends), constant_values=np.nan), rows
    for ids in (rows, columns):
        require_distinct(ids or [], path)
    matrices = [Matrices((stem(path),), [values], rows, columns, None, str(path))]
    return Source(path, matrices=matrices, ids=rows, facts=facts)


def _without_row_numbers(sheet: Sheet) -> Sheet:
    """R and pandas number the lines of two IDs and a value, in a first column without a title."""
    if sheet.width != 4 or sheet.top[0] or sheet.holds_words(0):
        return sheet
    verbatim = {column - 1: cells for column, cells in sheet.verbatim.items() if column}
    rest = replace(sheet, numbers=sheet.numbers[:, 1:], verbatim=verbatim, top=sheet.top[1:])
    return rest if _lists_pairs(rest) else sheet


def _with_ids_first(sheet: Sheet) -> Sheet:
    """A matrix that was made from a data frame may have its IDs in the last column."""
    last = sheet.width - 1
    if last and sheet.holds_words(last) and not sheet.holds_words(0):
        return sheet.led_by(last) if set(sheet.text(last)[1:]) == set(sheet.top[:-1]) else sheet
    return sheet


def _parts(sheet: Sheet) -> tuple[list[str] | None, list[str] | None, Floats]:
    """The IDs on the rows and on the columns, and a view of the numbers between them."""
    header, indexed = _edges(sheet)
    if len(sheet) == header:
        raise InputError(f"{sheet.path} has a header and no data; save it again")
    side, values = sheet.text(0), sheet.numbers[header:, indexed:]
    # IDs that are whole numbers show only by making a square one row or column too large.
    if not header and _are_whole_ids(sheet.top[indexed:]) and is_symmetric(values[1:], 0.01):
        header = 1
    elif not indexed and _are_whole_ids(side[header:]) and is_symmetric(values[:, 1:], 0.01):
        indexed = 1
    rows, columns = side[header:] if indexed else None, sheet.top[indexed:] if header else None
    if rows and columns:
        restored = as_they_were(columns, set(rows))
        columns = restored if set(restored) <= set(rows) else columns
    return rows, columns, sheet.numbers[header:, indexed:]


def _edges(sheet: Sheet) -> tuple[int, int]:
    """How many rows, and how many columns, hold IDs: 0 or 1."""
    (corner, *top), side = sheet.top, sheet.text(0)[1:]
    if sheet.headed:
        holds_ids = sheet.indexed or titles.ID.fullmatch(corner) or mostly(map(is_word, side))
        return 1, int(bool(holds_ids) or (is_word(corner) and set(side) == set(top)))
    if not top:
        return int(is_word(corner)), 0
    named_side = mostly(map(is_word, side or [corner]))
    fractions = mostly(is_number(cell) and not re.fullmatch(r"\d+([.,]0)?", cell) for cell in top)
    if fractions:  # data, whatever the first cell may hold
        return 0, int(named_side)
    if titles.ID.fullmatch(corner) and side and any(top):
        return 1, 1
    repeats_top = bool(side) and set(side) <= set(top)
    if mostly(map(is_word, top)) or (len(top) > 1 and only_counts(top) and named_side):
        return 1, int(named_side or repeats_top)
    if is_word(corner) and repeats_top and len(set(side)) == len(side):
        return 1, 1
    return int(len(top) > 1 and only_counts([corner, *top])), int(named_side)


def _are_whole_ids(cells: list[str]) -> bool:
    return len(cells) > 1 and all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)


def _require_numbers(sheet: Sheet, header: int, indexed: int) -> None:
    body = sheet.with_header() if header else sheet
    faults = [
        (words[0], column)
        for column in body.text_columns()
        if column >= indexed and (words := body.words(column))
    ]
    if faults:
        row, column = min(faults)
        is_name = body.text(column)[row][:1].isalpha()
        raise body.not_a_number(
            row, column, "; if these are features, pass --kernel" if is_name else ""
        )


def _packed(part: Floats, whole: Floats) -> Floats:
    """Move a part of an array to the front of its memory, where a copy would double the peak."""
    if part.flags.c_contiguous or not whole.flags.c_contiguous:
        return part
    packed = whole.reshape(-1)[: part.size].reshape(part.shape)
    for place, row in enumerate(part):
        packed[place] = row
    return packed


def _lists_pairs(sheet: Sheet) -> bool:
    """Whether each line is a different pair of IDs and a number."""
    if sheet.width != 3 or len(sheet) < 5 or np.isnan(sheet.numbers[1:, 2]).all():
        return False
    if (np.nan_to_num(sheet.numbers[:, :2], posinf=0, neginf=0) % 1).any():
        return False
    first, second = sheet.text(0), sheet.text(1)
    repeated = all(len(set(ids)) < len(ids) - 1 for ids in (first, second))
    return repeated and len(set(zip(first, second, strict=True))) == len(sheet)


def _from_pairs(sheet: Sheet) -> tuple[list[str], list[str], Floats]:
    """A pair that is listed one way holds both ways. A diagonal that is not listed is zero."""
    titled = is_word(sheet.top[2]) or not sheet.top[0]  # pandas writes the titles ",,0"
    body = sheet.with_header() if titled else sheet
    if words := body.words(2):
        raise body.not_a_number(words[0], 2)
    first, second = body.text(0), body.text(1)
    rows, columns = list(dict.fromkeys(first)), list(dict.fromkeys(second))
    square = len(set(rows) ^ set(columns)) <= 2 or len(rows) * len(columns) > len(body)
    if square:
        rows = columns = list(dict.fromkeys(rows + columns))
    require_memory(8 * len(rows) * len(columns), f"the matrix in {sheet.path}", "use fewer samples")
    values = np.full((len(rows), len(columns)), np.nan)
    down, across = positions(first, rows), positions(second, columns)
    if square:
        if (down != across).all():
            np.fill_diagonal(values, 0)
        values[across, down] = body.numbers[:, 2]
    values[down, across] = body.numbers[:, 2]
    if len(gaps := np.argwhere(np.isnan(values))):
        raise InputError(
            f"{sheet.path} has no value for the pair {quoted(rows[gaps[0, 0]])}, "
            f"{quoted(columns[gaps[0, 1]])}; list every pair, or for features pass --kernel"
        )
    return rows, columns, values


def settle_kernels(source: Source, remarks: list[str]) -> None:
    """Give training kernels both triangles, and the columns of just their rows' samples."""
    for place, part in enumerate(source.matrices):
        rows, columns = part.ids or [], part.column_ids or []
        if source.sparse and rows and set(rows) < set(columns):
            remarks.append(f"{source.path} has rows for {len(rows)} of its {len(columns)} samples.")
            part = part.at(np.arange(len(rows)), positions(rows, columns))
        source.matrices[place] = completed(part, remarks)
    if source.matrices:
        first, count = source.matrices[0], sum(map(len, source.matrices))
        what = "a matrix" if count == 1 else f"{count:,} matrices"
        ids = "with" if first.ids or first.column_ids else "without"
        source.facts.insert(0, f"{what} on {counted(first.shape[0], 'sample')}, {ids} IDs")


def completed(part: Matrices, remarks: list[str]) -> Matrices:
    """With each matrix mirrored that is all zeros or gaps on one side of its diagonal."""
    named = [ids for ids in (part.ids, part.column_ids) if ids and not only_counts(ids)]
    if len(named) == 2 and named[0] != named[1]:
        return part
    triangles = list(map(empty_triangle, part.arrays))
    if not any(triangles):
        return part
    values = []
    for name, K, triangle in zip(part.names, part.arrays, triangles, strict=True):
        if triangle:
            K = K if K.flags.writeable else K.copy()
            mirror_lower(K if triangle == "upper" else K.T)
            if np.isnan(K.diagonal()).all():  # as distances are often saved
                np.fill_diagonal(K, 0)
            remarks.append(f"{quoted(name)} in {part.source} is one triangle, and was mirrored.")
        values.append(K)
    return replace(part, values=values)
