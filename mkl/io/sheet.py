"""A table as a file holds it, before any row or column has a role."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mkl.arrays import Array, Floats
from mkl.data.markers import MISSING, NO_LABEL
from mkl.errors import InputError
from mkl.wording import as_text, listing, quoted

THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # or three decimals
_GAP_AS_NAN = dict.fromkeys(MISSING, "nan")
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.I | re.A)
# Such as 1,234.5, $12, (3), 5% or 21.27 mg.
_TYPED_NUMBER = re.compile(r"[-+−(<>≤≥~$€£' ]*\d[\d.,'\s]*([%)€$£\s-]*|°?[^\W\d]+(/\w+|[²³])?)")
_FRACTION = re.compile(r"\d[.,]\d")
_CODE = re.compile(r"0\d+")
_MOST_CATEGORIES = 12


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a mark for a missing value."""
    return cell.strip() not in NO_LABEL and not is_number(cell)


def mostly(facts: Iterable[object]) -> bool:
    """Whether more than half of these are true."""
    truths = list(map(bool, facts))
    return 2 * sum(truths) > len(truths)


def are_names(cells: Sequence[str]) -> bool:
    """Whether these could be IDs: words or whole numbers, of which none repeats."""
    plain = (cell.removesuffix(".0").isdecimal() or is_word(cell) for cell in cells)
    return all(plain) and len(set(cells)) == len(cells)


def as_numbers(cells: Sequence[str], decimal: str) -> Floats:
    """NaN for a gap. Raises ValueError if any other cell is not a number with this decimal mark."""
    joined = "".join(cells)
    if "_" in joined or (decimal == "," and "." in joined):  # float() takes 1_2 for 12
        raise ValueError
    if decimal == ",":
        cells = [cell.replace(",", ".") for cell in cells]
    with suppress(ValueError):
        return np.fromiter(map(float, cells), float, len(cells))
    return np.fromiter(map(float, map(_GAP_AS_NAN.get, cells, cells)), float, len(cells))


def numbers_among(cells: Sequence[str], decimal: str) -> Floats:
    """The same, with NaN for every cell that is not a number."""
    with suppress(ValueError):
        return as_numbers(cells, decimal)
    other_mark = "." if decimal == "," else ","
    found = {c: c for c in set(cells) if _NUMBER.fullmatch(c) and other_mark not in c}
    return as_numbers([found.get(cell, "nan") for cell in cells], decimal)


@dataclass(frozen=True)
class Sheet:
    """Cells as numbers, and as text too in those columns where the text says more.

    Attributes:
        numbers: (rows, columns), with NaN where a cell is not a number.
        verbatim: by position, the first column and each one that holds words or codes such as 007.
        top: the text of the first row.
        titled: whether `top` is the header. If not, it is also the first row of `numbers`.
        lines: where each row stands in the file, or each column if the sheet was `turned`.
        span: the lines from the first row to the end of the file, blank ones included.
        aside: columns that the format defines as neither labels nor features.
        case_control: whether labels of 0, 1 and 2 mean unknown, control and case, as in PLINK.
        may_be_prose: whether each row could as well be one text, which was split at its spaces.
        headed, indexed: whether the format defines the first row as titles, and the first column as
            the names of the rows.
        levels: the titles of the columns that the format defines as categorical.
    """

    path: Path
    numbers: Floats
    verbatim: dict[int, list[str]]
    top: list[str]
    titled: bool
    lines: Sequence[int]
    span: range = range(0)
    aside: frozenset[int] = frozenset()
    case_control: bool = False
    may_be_prose: bool = False
    turned: bool = False
    headed: bool = False
    indexed: bool = False
    levels: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def width(self) -> int:
        return len(self.top)

    @property
    def titles(self) -> list[str]:
        """The header, or else "1", "2" and so on."""
        return self.top if self.titled else list(map(str, range(1, self.width + 1)))

    def find(self, name: str) -> int:
        """The column with this title, or else with this number, counting from 1."""
        for titles, key in ((self.titles, name), (map(str.lower, self.titles), name.lower())):
            found = [place for place, title in enumerate(titles) if title == key]
            if len(found) > 1:
                raise InputError(f"{self.path} has two columns {quoted(name)}; rename one")
            if found:
                return found[0]
        if name.isdecimal() and 1 <= int(name) <= self.width:
            return int(name) - 1
        choices = listing(filter(None, self.titles), 8)
        raise InputError(f"{self.path} has no column {quoted(name)}; choose from {choices}")

    def text(self, column: int) -> list[str]:
        if column in self.verbatim:
            return self.verbatim[column]
        cells = list(map(_written, self.numbers[:, column].tolist()))
        return cells if self.titled else [self.top[column], *cells[1:]]

    def text_columns(self) -> list[int]:
        """The columns that may hold something other than numbers and gaps."""
        in_top = [] if self.titled else np.flatnonzero(np.isnan(self.numbers[0])).tolist()
        return sorted({*self.verbatim, *in_top})

    def words(self, column: int, gaps: frozenset[str] = MISSING) -> list[int]:
        """The rows in which a column holds neither a number nor one of the `gaps`."""
        rows = np.flatnonzero(np.isnan(self.numbers[:, column])).tolist()
        cells = self.text(column) if rows else []
        return [row for row in rows if cells[row] not in gaps]

    def column(self, column: int, gaps: frozenset[str] = MISSING) -> Array:
        """Floats if the column holds numbers, and otherwise text. Codes such as 007 are text.

        Measurements of which some are not plain numbers are refused, as they would turn into
        categories.
        """
        words = self.words(column, gaps)
        if not words and not any(map(_CODE.fullmatch, self.verbatim.get(column, ()))):
            return self.numbers[:, column].copy()
        cells = self.text(column)
        if words and _are_measurements(set(cells) - gaps, len(cells)):
            raise self.not_a_number(words[0], column)
        return np.array(cells, dtype=object)

    def values(self, columns: list[int], categories: Collection[int] = ()) -> Array:
        """(rows, len(columns)): floats, or objects if any is text, as the `categories` all are."""
        textual = set(self.text_columns())
        parts = {
            place: np.array(self.text(j), object) if j in categories else self.column(j)
            for place, j in enumerate(columns)
            if j in textual
        }
        parts = {place: part for place, part in parts.items() if part.dtype == object}
        values = np.ascontiguousarray(_columns(self.numbers, columns), object if parts else float)
        for place, part in parts.items():
            values[:, place] = part
        return values

    def not_a_number(self, row: int, column: int, hint: str = "") -> InputError:
        cell, line = self.text(column)[row], self.lines[column if self.turned else row]
        fault = "is not a number like the others"
        if THOUSANDS.fullmatch(cell):
            fault = "could have a mark for decimals or thousands"
        return InputError(
            f"{quoted(cell)} on line {line} of {self.path} {fault}; write plain "
            f"numbers, with one kind of decimal mark and no thousands separator, unit or note{hint}"
        )

    def with_header(self) -> "Sheet":
        """The sheet with its first row for titles."""
        if self.titled:
            return self
        if len(self) == 1:
            raise InputError(f"{self.path} has a header and no data; add a line for each sample")
        return replace(
            self,
            numbers=self.numbers[1:],
            verbatim={column: cells[1:] for column, cells in self.verbatim.items()},
            titled=True,
            lines=self.lines if self.turned else self.lines[1:],
            span=range(self.lines[0] + 1, self.span.stop),
        )

    def led_by(self, column: int | None) -> "Sheet":
        """With this column first, or else with a new one that numbers the rows below the first."""
        order = [j for j in range(self.width) if j != column]
        names = ["", *map(str, range(1, len(self)))] if column is None else self.text(column)
        verbatim = {
            place: self.verbatim[j] for place, j in enumerate(order, 1) if j in self.verbatim
        }
        return replace(
            self,
            numbers=np.column_stack([numbers_among(names, "."), _columns(self.numbers, order)]),
            verbatim={0: names} | verbatim,
            top=[names[0], *(self.top[j] for j in order)],
            indexed=False,
        )

    def holds_words(self, column: int) -> bool:
        """Whether most cells of a column are words."""
        return column in self.verbatim and mostly(map(is_word, self.verbatim[column][:100]))

    def transposed(self, columns: list[int]) -> "Sheet":
        """These columns, the first among them, as rows. Neither sheet has a header yet."""
        textual = sorted(set(columns[1:]).intersection(self.verbatim))
        rows = {row for j in textual for row in self.words(j)} - {0}
        verbatim = {0: [self.top[j] for j in columns]}
        for row in sorted(rows):
            numbers = self.numbers[row].tolist()
            verbatim[row] = [
                self.verbatim[j][row] if j in self.verbatim else _written(numbers[j])
                for j in columns
            ]
        numbers = _columns(self.numbers, columns).T
        return Sheet(self.path, numbers, verbatim, self.text(0), False, self.lines, turned=True)


def _columns(numbers: Floats, columns: list[int]) -> Floats:
    """A view, if the columns are a run."""
    if columns == list(range(columns[0], columns[-1] + 1)):
        return numbers[:, columns[0] : columns[-1] + 1]
    return (
        numbers[:, columns] if numbers.strides[0] < numbers.strides[1] else numbers.take(columns, 1)
    )


def _written(number: float) -> str:
    return as_text(number) if number == number else ""


def _are_measurements(distinct: set[str], count: int) -> bool:
    """Numbers with fractions or many values are; stages 1, 2 and 3a, or three doses in mg, not."""
    numeric = [cell for cell in distinct if _TYPED_NUMBER.fullmatch(cell) or is_number(cell)]
    if 2 * len(numeric) < len(distinct):
        return False
    fractions = [cell for cell in numeric if _FRACTION.search(cell)]
    return (
        len(numeric) > _MOST_CATEGORIES
        or any(map(is_number, fractions))
        or (bool(fractions) and 2 * len(distinct) > count)
    )
