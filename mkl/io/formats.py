"""Tells a file's format, checks that all the files fit in memory, and calls each one's reader."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mkl.errors import InputError
from mkl.io import libsvm, matrix_tables, numpy_files
from mkl.io.array_kernels import interpret
from mkl.io.contents import Contents
from mkl.io.paths import parsing, stem
from mkl.io.tables import open_text
from mkl.io.variables import Request
from mkl.memory import require_memory

_LIBSVM = re.compile(r"\s*\S+[ \t]+0:\S+([ \t]+\d+:\S*)")
_SPARSE_FEATURES = re.compile(r"\s*\S+([ \t]+\d+:\S+){2}")
_FOREIGN = {
    ".xlsx": "save the sheet as CSV",
    ".xls": "save the sheet as CSV",
    ".ods": "save the sheet as CSV",
    ".rds": "save it with write.csv",
    ".rdata": "save each kernel with write.csv",
    ".pkl": "pickles are never opened; save the arrays with np.savez",
    ".pickle": "pickles are never opened; save the arrays with np.savez",
    ".parquet": "save it as CSV",
    ".zip": "unpack it, and name the folder",
}


class Format(NamedTuple):
    """A format holds either named arrays (`variables`) or one matrix as text (`text`)."""

    size: Callable[[Path], int]
    variables: Callable[[Path], dict[str, Any]] | None = None
    text: Callable[[Path, list[str]], Contents] | None = None
    matlab: bool = False


def format_of(path: Path) -> Format:
    suffix = path.suffix.lower()
    if suffix in _FOREIGN:
        raise InputError(f"{path} is not in a format that mkl reads; {_FOREIGN[suffix]}")
    with parsing(path, "data"), open(path, "rb") as file:
        start = file.read(520)
    if start.startswith(b"\x93NUMPY") or (suffix == ".npy" and start[:2] != b"PK"):
        return Format(numpy_files.npy_bytes, numpy_files.read_npy)
    if start.startswith(b"PK\x03\x04") or suffix in (".npz", ".npy"):
        return Format(numpy_files.npz_bytes, numpy_files.read_npz)
    if b"\x89HDF\r\n\x1a\n" in (start[:8], start[512:]):
        from mkl.io import matlab73

        return Format(matlab73.declared_bytes, matlab73.read_variables, matlab=True)
    if suffix == ".mat":
        from mkl.io import matlab5

        return Format(matlab5.declared_bytes, matlab5.read_variables, matlab=True)
    return _text_format(path)


def _text_format(path: Path) -> Format:
    with open_text(path) as file:
        start = re.sub(r"(?m)^#.*", "", file.read(4096))
    if _LIBSVM.match(start):
        return Format(libsvm.declared_bytes, text=libsvm.read_libsvm)
    if _SPARSE_FEATURES.match(start):
        raise InputError(
            f"{path} holds features in LIBSVM's format, not a kernel, whose lines read "
            '"label 0:number 1:value ..."; compute kernels from them first'
        )
    return Format(matrix_tables.declared_bytes, text=matrix_tables.read_matrix)


def load(files: Sequence[Path], request: Request, remarks: list[str]) -> list[Contents]:
    """Read every file, once their headers have shown that they fit in memory together."""
    formats = {file: format_of(file) for file in files}
    _require_room(formats)
    found = []
    for file, form in formats.items():
        if form.variables:
            found.append(interpret(form.variables(file), file, form.matlab, request, remarks))
        elif form.text:
            found.append(form.text(file, remarks))
    name_apart(found)
    return found


def require_room(files: Sequence[Path]) -> None:
    """Refuse, from their headers alone, files that do not fit in memory together."""
    _require_room({file: format_of(file) for file in files})


def load_variables(path: Path) -> dict[str, Any] | None:
    """The named arrays of one file, or None if it is text."""
    form = format_of(path)
    if form.variables is None:
        return None
    _require_room({path: form})
    return form.variables(path)


def _require_room(formats: dict[Path, Format]) -> None:
    first, *others = formats
    require_memory(
        sum(form.size(file) for file, form in formats.items()),
        f"reading {first}" + (f" and {len(others)} more files" if others else ""),
        "use fewer kernels or samples, or save them as float32 in an .npz",
    )


def name_apart(found: list[Contents]) -> None:
    """Where files use the same name for their kernels, put the file's name or path before it."""
    if len(found) > 1:
        for contents in found:
            if len(contents.matrices) == 1 and not contents.matrices[0].named:
                contents.matrices[0].name = stem(contents.matrices[0].path)
                contents.matrices[0].named = True
    matrices = [matrix for contents in found for matrix in contents.matrices]
    originals = [matrix.name for matrix in matrices]
    prefixes: tuple[Callable[[Path], str], ...] = (stem, lambda path: path.parent.name, str)
    for prefix in prefixes:
        if len({matrix.name for matrix in matrices}) == len(matrices):
            return
        for matrix, name in zip(matrices, originals, strict=True):
            matrix.name = f"{prefix(matrix.path)}/{name}"
