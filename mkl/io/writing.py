"""Writes files so that a failure leaves the earlier file whole, and no input is written over."""

import csv
import io
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mkl.errors import InputError
from mkl.io.paths import files_read
from mkl.path_types import PathLike, Paths

# What a spreadsheet would run. A signed number and a lone sign, such as the class "+", are inert.
# Leading apostrophes count too, so that `unguarded` undoes `guarded` for every text.
_FORMULA = re.compile(r"'*\s*(?:[=@]|[+-](?!(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z|\Z))")


def check_writable(path: PathLike, inputs: Paths = ()) -> None:
    """Refuse now an output that `atomic_write` would refuse after the work is done.

    Parameters
    ----------
    path : str or Path
        The file to be written.
    inputs : path or list of paths, optional
        Files that were read, which must not be written over.
    """
    target = Path(os.path.realpath(path))
    if os.path.isdir(path):
        raise InputError(f"cannot write {path}: it is a folder; give the name of a file")
    if _is_stream(path):
        return
    if not os.path.isdir(target.parent):
        raise InputError(f"cannot write {path}: there is no folder {target.parent}; create it")
    exists = os.path.exists(target)
    if exists and any(os.path.exists(one) and target.samefile(one) for one in files_read(inputs)):
        raise InputError(f"cannot write {path}: it is one of the inputs; choose another name")
    if not os.access(target.parent, os.W_OK) or (exists and not os.access(target, os.W_OK)):
        raise InputError(f"cannot write {path}: permission denied; choose another place")


@contextmanager
def atomic_write(path: PathLike, inputs: Paths = ()) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once all of it is on the disk.

    Use it in a `with` statement.

    Parameters
    ----------
    path : str or Path
        The file to write. A symbolic link is followed.
    inputs : path or list of paths, optional
        Files that were read, which must not be written over.
    """
    check_writable(path, inputs)
    try:
        with open(path, "wb") if _is_stream(path) else _replacing(path) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror or error}; choose another place, or make room"
        ) from error


def write_table(
    path: PathLike, header: Sequence[str], rows: Iterable[Iterable[object]], inputs: Paths = ()
) -> None:
    """Write CSV in UTF-8.

    Text that a spreadsheet would run, such as `=1+1`, gets an apostrophe before it, which the
    readers take off.

    Parameters
    ----------
    path : str or Path
        The file to write.
    header : list of str
        The columns' titles.
    rows : iterable of lists
        The cells of each row.
    inputs : path or list of paths, optional
        Files that were read, which must not be written over.
    """
    with atomic_write(path, inputs) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        writer = csv.writer(text)
        # Where spreadsheets split at semicolons or tabs, only quotes keep such a cell whole.
        quoting = csv.writer(text, quoting=csv.QUOTE_ALL)
        for part in ([header], rows):
            for row in part:
                cells = [guarded(cell) if isinstance(cell, str) else cell for cell in row]
                splits = any(isinstance(c, str) and (";" in c or "\t" in c) for c in cells)
                (quoting if splits else writer).writerow(cells)
        text.detach()


def guarded(text: str) -> str:
    """`text`, as a cell that spreadsheets do not take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    """The text that `guarded` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _is_stream(path: PathLike) -> bool:
    """A pipe or a device, which must be written to and never replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def _replacing(path: PathLike) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        with open(partial, "xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    finally:
        partial.unlink(missing_ok=True)
