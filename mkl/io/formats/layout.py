"""Where the table stands in a text file and what parts its cells, judged from the first lines."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from pathlib import Path
from typing import IO, NamedTuple

from mkl.data import titles
from mkl.errors import InputError
from mkl.io.paths import no_data, opened, parsing
from mkl.io.sheet import is_number, is_word, mostly

_HEAD_ROWS, _HEAD_CHARACTERS, _LONGEST_LINE = 30, 2**18, 2**25


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class TextLayout:
    """`head` holds the first rows of the table, below any `skipped` titles.

    Each line has `margin` empty cells, then `width` cells, then `trailing` empty ones. In a ragged
    triangle each row is longer than the last by `slope`, which is 1 or −1.
    """

    separator: str  # "" for a single column
    head: list[Row]
    skipped: list[Row]
    line_length: float
    width: int
    margin: int = 0
    trailing: int = 0
    slope: int = 0
    may_be_prose: bool = False


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    with parsing(path, "text"), opened(path) as file:
        if file.read(3) != codecs.BOM_UTF8:  # the codec utf-8-sig takes twice as long
            file.seek(0)
        with io.TextIOWrapper(file, encoding="utf-8") as text:
            yield text


def split(lines: Iterable[str], separator: str, start: int = 1) -> list[Row]:
    """The rows that are not blank. The first of the lines has the number `start`."""
    if separator == " ":
        lines = (line.strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator or "\x1f", skipinitialspace=True)
    rows, line = [], start
    for cells in reader:
        if any(map(str.strip, cells)):
            rows.append(Row(line, cells))
        line = start + reader.line_num
    return rows


def extent(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return len(cells) - _leading_blanks(reversed(cells))


def layout_of(path: Path) -> TextLayout:
    with open_text(path) as file:
        lines = _first_lines(file, path)
        comments = list(takewhile(_is_comment, lines))
        if not "".join(lines[len(comments) :]).strip():
            comments = []
        body = lines[len(comments) :]
        filled = [line for line in body if line.strip()]
        separator = _separator(filled)
        parted = _spaces_part_cells(filled, path) if separator == " " else True
        separator = "" if parted is False else separator
        rows = split(body, separator, len(comments) + 1)
        if not rows:
            raise no_data(path)
        slope = _slope(rows)
        if slope > 0:  # the last line is the longest
            file.seek(0)
            longest = max(file, key=lambda line: _count(line, separator))
            width = len(split([longest], separator)[0].cells)
        else:
            width = max(extent(row.cells) for row in rows[0 if slope else len(rows) // 2 :])
        skipped = title_rows(rows, width, slope)
        rows = _commented_header(comments, separator, rows, width) + rows[len(skipped) :]
    line_length = sum(map(len, lines[-3:])) / len(lines[-3:])
    if slope:
        return TextLayout(separator, rows, skipped, line_length, width, slope=slope)
    margin = min(_leading_blanks(row.cells) for row in rows) if separator else 0
    lengths = Counter(len(row.cells) for row in rows[1:] or rows)
    usual = max(lengths, key=lambda length: (lengths[length], length == len(rows[0].cells)))
    end = min(usual, max(extent(row.cells) for row in rows))
    layout = TextLayout(separator, rows, skipped, line_length, end - margin, margin, usual - end)
    return replace(layout, may_be_prose=parted is None)


def _first_lines(file: IO[str], path: Path) -> list[str]:
    lines: list[str] = []
    filled = size = quotes = 0
    while line := file.readline(_LONGEST_LINE):
        if "\0" in line or len(line) == _LONGEST_LINE:
            raise InputError(f"{path} is not a table in UTF-8; save it as CSV in UTF-8")
        lines.append(line)
        size += len(line)
        quotes += line.count('"')
        filled += bool(line.strip(" ,;\t\n")) and not line.startswith("# ")
        enough = _HEAD_ROWS if size < _HEAD_CHARACTERS else 6
        if filled >= enough + quotes % 2 * _HEAD_ROWS:  # a quoted cell may go on in the next line
            break
    return lines


def _count(line: str, separator: str) -> int:
    return len(line.split()) if separator == " " else line.count(separator)


def _leading_blanks(cells: Iterable[str]) -> int:
    return sum(1 for _ in takewhile(lambda cell: not cell.strip(), cells))


def _is_comment(line: str) -> bool:
    return not line.strip() or (line.startswith(("#", "sep=")) and not line.startswith("#N/A"))


def _commented_header(
    comments: list[str], separator: str, rows: list[Row], width: int
) -> list[Row]:
    """NumPy, PLINK 2 and QIIME start the header with #. cBioPortal puts comments above its own."""
    filled = [(number, line) for number, line in enumerate(comments, 1) if line.startswith("#")]
    if not filled:
        return []
    number, line = filled[-1]
    first = [cell.strip() for cell in rows[0].cells]
    is_header = titles.ID.fullmatch(first[0]) or titles.LABEL.fullmatch(first[-1])
    if is_header or (len(filled) > 1 and not any(map(is_number, first))):
        return []
    return [row for row in split([line[1:]], separator, number) if extent(row.cells) == width]


def _slope(rows: list[Row]) -> int:
    """1 or −1 if the rows of numbers grow or shrink by a cell at a time, and otherwise 0."""
    last = rows[max(min(len(rows) // 2, len(rows) - 3), 0) :]
    steps = {len(below.cells) - len(above.cells) for above, below in pairwise(last)}
    numeric = mostly(is_number(row.cells[-1]) for row in last)
    return steps.pop() if len(last) > 2 and numeric and steps in ({1}, {-1}) else 0


def title_rows(rows: list[Row], width: int, slope: int) -> list[Row]:
    """The rows above the table: text that fills few of its columns, or PHYLIP's count of rows."""
    for count, (row, following) in enumerate(pairwise(rows)):
        filled = [cell.strip() for cell in row.cells if cell.strip()]
        sentence = " " in filled[0]
        if not is_word(row.cells[0]):
            counts_rows = filled in ([str(width - 1)], [str(width)])
            title = width > 2 and counts_rows and is_word(following.cells[0])
        elif width > 2:
            few = 2 * len(filled) <= width and len(filled) < width - 1
            starts_triangle = extent(following.cells) == extent(row.cells) + 1 and (
                slope > 0 or is_number(following.cells[extent(row.cells)])
            )
            title = few and not starts_triangle
        elif width == 2:  # a lone cell may be a header without its corner, or an unlabelled ID
            above_header = bool(titles.ID.fullmatch(following.cells[0].strip()))
            title = len(filled) == 1 and (sentence or above_header)
        else:
            unique = sum(other.cells == row.cells for other in rows) == 1
            all_spaced = " " in rows[-1].cells[0] and rows[-1].line > rows[-2].line + 1
            title = sentence and unique and following.line > row.line + 1 and not all_spaced
        if not title:
            return rows[:count]
    return rows[:-1]


def _separator(lines: list[str]) -> str:
    """The first of tab, semicolon, bar, comma and space that splits most of the last lines."""
    bare = re.sub(r'"[^"]*"', '""', "".join(lines)).rstrip("\n").split("\n")
    candidates = ["\t", ";", "|", ",", " "]
    if "," in bare[0] and len({line.count(",") for line in bare}) == 1:
        # IDs such as gi|123 hold other separators, but not equally many on every line.
        uneven = [mark for mark in ";|" if len({line.count(mark) for line in bare}) > 1]
        candidates = [mark for mark in candidates if mark not in uneven]
    for separator in candidates:
        parted = [separator in line.strip(" ") for line in bare[-8:]]
        if 2 * sum(parted) < len(parted) or (sum(parted) == 1 and not parted[-1]):
            continue
        if separator != "," or not _commas_are_decimal(bare):
            return separator
    return ""


def _commas_are_decimal(lines: list[str]) -> bool:
    """As between numbers that spaces part, or in one column of numbers below its title."""
    words = lines[-1].split()[1:]
    if len(words) > 1 and all(is_number(word) and word.strip(",") == word for word in words):
        return True
    wholes = [line.partition(",")[0] for line in lines[1:]]
    could_be_ids = len(set(wholes)) == len(wholes) and all(map(str.isdecimal, wholes))
    return "," not in lines[0] and all(map(is_number, lines[1:])) and not could_be_ids


def _spaces_part_cells(lines: list[str], path: Path) -> bool | None:
    """False for one column of sentences, or of labels such as "stage 2". None if unclear."""
    top, *rest = (row.cells for row in split(lines, " "))
    body = rest[-8:] or [top]
    width, first = len(body[-1]), [cells[0] for cells in body]
    distinct = len(set(first)) == len(first)
    known = titles.ID.fullmatch(top[0]) or any(map(titles.LABEL.fullmatch, top)) or "IID" in top
    titled = len(top) == width and bool(known)
    if not mostly(is_word(cell) for cells in body for cell in cells[1:]):
        return width > 2 or titled or distinct or is_number(first[-1])
    if all('" "' in line for line in lines[-2:]):
        return True
    if (titled or distinct) and all(re.search(r"[\d_]", cell) for cell in first):
        return True
    if len(top) == 1 or len(set(map(len, body))) > 1 or not (titled or distinct):
        return False
    named_csv = bool({".csv", ".tsv"}.intersection(map(str.lower, path.suffixes)))
    return None if titled == named_csv else titled
