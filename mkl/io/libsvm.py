"""Reads LIBSVM's precomputed format: `label 0:serial 1:k(x, x_1) 2:k(x, x_2) ...`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mkl.arrays import Floats
from mkl.errors import InputError
from mkl.io.cells import typed
from mkl.io.contents import Annotation, Contents, Matrix
from mkl.io.paths import quoted, stem
from mkl.io.tables import open_text, unfinished
from mkl.memory import require_memory


def declared_bytes(path: Path) -> int:
    number, line = next(_lines(path), (1, ""))
    width = _last_index(number, line, path)
    return 8 * width * min(width, path.stat().st_size // len(line))


def read_libsvm(path: Path, remarks: list[str]) -> Contents:
    """The serial numbers serve as IDs. A training file's rows are put in their order."""
    numbers, labels, serials, ends = [], [], [], []
    for number, line in _lines(path, remarks):
        ends.append(_last_index(number, line, path))
        label, serial = line.split(None, 2)[:2]
        numbers.append(number)
        labels.append(label)
        serials.append(serial[2:].removesuffix(".0"))
    height, width = len(ends), max(ends)
    if ends[-1] < width and set(ends[:-1]) == {width}:
        raise _bad_line(numbers[-1], f"stops at column {ends[-1]} of {width}", path)
    require_memory(8 * height * width, f"reading {path}", "use fewer samples")
    columns = [str(column) for column in range(1, width + 1)]
    numbered = height == width and set(serials) == set(columns)
    places = [int(serial) - 1 for serial in serials] if numbered else range(height)
    values = np.zeros((height, width))
    for place, (number, line) in zip(places, _lines(path), strict=True):
        _fill(values[place], number, line, path)
    # A test file's serial numbers may be anything, such as "?".
    rows = columns if numbered else serials if len(set(serials)) == height else None
    if rows is None and height == width and len(set(serials)) > 1 and set(serials) < set(columns):
        raise InputError(f"{path} repeats a serial number after 0:; number the samples 1 to N")
    y = typed(labels, numbers, path)[np.argsort(places)]
    return Contents(
        [Matrix(stem(path), path, values, rows, columns)], Annotation(path, y, ids=rows)
    )


def _lines(path: Path, remarks: list[str] | None = None) -> Iterator[tuple[int, str]]:
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if text := line.partition("#")[0].strip():
                yield number, text
                if remarks is not None and not line.endswith("\n"):
                    remarks.append(unfinished(path))


def _last_index(number: int, line: str, path: Path) -> int:
    start = line.split(None, 2)
    index = line.rsplit(None, 1)[-1].partition(":")[0] if line else ""
    if len(start) < 2 or not start[1].startswith("0:") or not index.isdecimal() or len(index) > 12:
        raise _bad_line(number, f"is {quoted(line)}", path)
    return int(index)


def _fill(row: Floats, number: int, line: str, path: Path) -> None:
    """Entries that a line leaves out are zero."""
    words = line.replace(":", " ").split()[3:]
    try:
        indices = np.fromiter(map(int, words[::2]), np.intp)
        values = np.fromiter(map(float, words[1::2]), np.float64)
    except (ValueError, OverflowError):
        raise _bad_line(number, "has an entry that is not index:number", path) from None
    paired = len(indices) == len(values) == line.count(":") - 1
    if not paired or (np.diff(indices, prepend=0) < 1).any():
        raise _bad_line(number, "has an entry that is incomplete or out of order", path)
    row[indices - 1] = values


def _bad_line(number: int, fault: str, path: Path) -> InputError:
    return InputError(
        f"line {number} of {path} {fault}, so the file is cut short or damaged; each line must "
        'read "label 0:serial 1:value 2:value ..."'
    )
