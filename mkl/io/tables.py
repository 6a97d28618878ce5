"""Splits delimited text into rows of cells, and cells into numbers. Every table starts here."""

import csv
import gzip
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from mkl.arrays import Floats
from mkl.errors import InputError
from mkl.io.paths import parsing, quoted

MISSING = frozenset(["", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "#N/A", "NULL", "null", "<NA>"])
_HEAD_ROWS, _HEAD_CHARACTERS, _LONGEST_LINE = 30, 2**18, 2**25
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.I | re.A)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_ID_TITLE = re.compile(
    r"|(.*[\W_])?ids?|(sample|subject|patient|row|case)?[\W_]?(ids?|names?)?|samples|index|iid"
    r"|barcode|unnamed: 0",
    re.I,
)


class Row(NamedTuple):
    line: int
    cells: list[str]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def is_text(cell: str) -> bool:
    return cell.strip() not in MISSING and not is_number(cell)


def is_id_title(cell: str) -> bool:
    """Whether a column with this title holds IDs. An empty title is one."""
    return bool(_ID_TITLE.fullmatch(cell.strip()))


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with parsing(path, "text"), opener(path, "rt", encoding="utf-8-sig") as file:
        yield file


class Table:
    """A file's layout, judged from its first lines.

    `head` holds the first rows after any titles, and `rows()` streams them all. Each has `width`
    cells: a header that lacks its corner cell is given an empty one.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines_read = 0
        self.ends_in_newline = True
        lines = self._first_lines()
        self.line_length = sum(map(len, lines[-3:])) / max(len(lines[-3:]), 1)
        self.separator = _separator([line for line in lines if line.strip()], path)
        rows = list(self._split(lines))
        if not rows:
            raise InputError(f"{path} holds no data; save it again")
        self.titles = _titles(rows)
        rows = rows[len(self.titles) :]
        self.start = rows[0].line
        self.margin = min(_leading_blanks(row.cells) for row in rows) if self.separator else 0
        lengths = Counter(len(row.cells) for row in rows[1:] or rows)
        usual = max(lengths, key=lambda length: (lengths[length], length == len(rows[0].cells)))
        self.width = min(usual, max(_extent(row.cells) for row in rows)) - self.margin
        self._trailing = usual - self.width - self.margin  # separators that end every line
        self.head = [self._fitted(row) for row in rows]

    def rows(self) -> Iterator[Row]:
        with open_text(self.path) as file:
            for row in self._split(self._watched(file)):
                if row.line >= self.start:
                    yield self._fitted(row)

    def remarks(self) -> list[str]:
        return [
            f"Skipped line {line} of {self.path} as a title: {quoted(cells[0].strip())}."
            for line, cells in self.titles[:1]
        ]

    def _first_lines(self) -> list[str]:
        lines: list[str] = []
        filled = size = 0
        with open_text(self.path) as file:
            while line := file.readline(_LONGEST_LINE):
                if "\0" in line or len(line) == _LONGEST_LINE:
                    raise InputError(
                        f"{self.path} is not a table in UTF-8; save it as CSV in UTF-8"
                    )
                lines.append(line)
                filled, size = filled + bool(line.strip(" ,;\t\n")), size + len(line)
                whole = line.count('"') % 2 == 0
                if whole and filled >= (_HEAD_ROWS if size < _HEAD_CHARACTERS else 6):
                    break
        return lines

    def _watched(self, file: IO[str]) -> Iterator[str]:
        for self.lines_read, line in enumerate(file, 1):
            self.ends_in_newline = line.endswith("\n")
            yield line

    def _split(self, lines: Iterable[str]) -> Iterator[Row]:
        reader = _reader(lines, self.separator)
        with parsing(self.path, "text"):
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield Row(reader.line_num, cells)

    def _fitted(self, row: Row) -> Row:
        cells, end = row.cells, self.margin + self.width
        if row.line == self.start:
            cells = [cells[0].removeprefix("# "), *cells[1:]]
            if _extent(cells) == end - 1 and len(cells) < end + self._trailing:
                cells = ["", *cells]
        if len(cells) < end or any(map(str.strip, cells[end:] + cells[: self.margin])):
            raise InputError(
                f"line {row.line} of {self.path} ({quoted(' '.join(cells[:8]))}) has "
                f"{min(len(cells), _extent(cells))} cells where the table has {end}; the file may "
                "be cut short or hold a note or a stray separator, so mend or remove that line"
            )
        return Row(row.line, cells[self.margin : end])


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator or "\x1f", skipinitialspace=True)


def _separator(lines: list[str], path: Path) -> str:
    """The first of the usual separators that splits most lines, or "" for a single column."""
    lines = [line for line in lines if not line.startswith(("#", "sep="))]
    candidates = "\t;|, "
    if lines and "," in lines[0] and len({line.count(",") for line in lines}) == 1:
        # IDs such as gi|123 hold other separators, but not equally many on every line.
        uneven = [c for c in ";|" if len({line.count(c) for line in lines}) > 1]
        candidates = "".join(c for c in candidates if c not in uneven)
    lines = lines[-8:]
    with parsing(path, "text"):
        for separator in candidates:
            if not any(separator in line for line in lines):
                continue
            with suppress(csv.Error):
                rows = list(_reader(lines, separator))
                split = [row for row in rows if len(row) > 1]
                if 2 * len(split) < len(rows) or len(rows[-1]) == len(split) == 1:
                    continue
                words = lines[-1].split()[1:]
                if separator == "," and len(words) > 1 and all(map(_is_bare_number, words)):
                    continue  # spaces between numbers that have decimal commas
                # A label such as "stage II" is not two columns.
                first = [row[0] for row in split if len(row) == len(split[-1])]
                if separator != " " or is_number(first[-1]) or len(set(first)) == len(first):
                    return separator
    return ""


def _is_bare_number(word: str) -> bool:
    return is_number(word) and not word.startswith(",") and not word.endswith(",")


def _titles(rows: list[Row]) -> list[Row]:
    """The lines above the table: comments, and text that fills few of its columns."""
    width = max(_extent(row.cells) for row in rows[len(rows) // 2 :])
    for count, (row, following) in enumerate(pairwise(rows)):
        filled = [cell.strip() for cell in row.cells if cell.strip()]
        first, prose = filled[0], " " in filled[0] or filled[0].startswith("sep=")
        if first.startswith("#") and first not in MISSING:
            title = len(filled) != width or following.cells[0].startswith("# ")
        elif not is_text(row.cells[0]):
            title = False
        elif width > 2:
            title = 2 * len(filled) <= width and len(filled) < width - 1
        elif width == 2:  # a lone cell may be a header without its corner, or an unlabelled ID
            title = len(filled) == 1 and (prose or is_id_title(following.cells[0]))
        else:
            unique = sum(other.cells == row.cells for other in rows) == 1
            title = prose and unique and following.line > row.line + 1
        if not title:
            return rows[:count]
    return rows[:-1]


def _extent(cells: list[str]) -> int:
    return len(cells) - _leading_blanks(cells[::-1])


def _leading_blanks(cells: list[str]) -> int:
    return next((i for i, cell in enumerate(cells) if cell.strip()), len(cells))


def has_decimal_commas(cells: Iterable[str], path: Path) -> bool:
    """Whether these cells write one half as 0,5. Refuses where 1,234 could be read both ways."""
    commas = [cell.strip() for cell in cells if "," in cell and is_number(cell)]
    if commas and all(map(_THOUSANDS.fullmatch, commas)):
        raise InputError(
            f"in {path}, the comma of {quoted(commas[0])} could mark decimals or thousands; save "
            "the numbers with a decimal point and no thousands separator"
        )
    return bool(commas)


def numbers(cells: Sequence[str], commas: bool) -> Floats:
    """The cells as numbers, NaN where missing. Raises ValueError(place) at any other cell."""
    joined = "".join(cells)
    if "_" not in joined and not (commas and "." in joined):  # float() takes 1_2 for 12
        with suppress(ValueError):
            plain = [cell.replace(",", ".") for cell in cells] if commas else cells
            return np.fromiter(map(float, plain), np.float64, len(cells))
    values = np.full(len(cells), np.nan)
    for place, cell in enumerate(cells):
        if is_number(cell) and ("." if commas else ",") not in cell:
            values[place] = float(cell.replace(",", "."))
        elif cell.strip() not in MISSING:
            raise ValueError(place)
    return values


def unfinished(path: Path) -> str:
    """Nothing else shows that a file was cut within its last number."""
    return f"{path} has no line end after its last number; check that it is whole."


def not_a_number(cell: str, line: int, path: Path) -> InputError:
    return InputError(
        f"{quoted(cell.strip())} on line {line} of {path} is not a number like the others; write "
        "plain numbers, with one kind of decimal mark and no thousands separator, unit or note"
    )


def refuse_total(cell: str, path: Path) -> None:
    """`cell` is the first of the last row."""
    if re.fullmatch(r"(grand )?totals?:?|sum", cell, re.I):
        raise InputError(f"the last line of {path}, {quoted(cell)}, is no sample; remove it")
