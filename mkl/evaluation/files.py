"""The files that an evaluation writes, and whether one that is there already is such a file."""

import os
import re
from pathlib import Path

from mkl.errors import InputError
from mkl.io.writing import check_writable
from mkl.path_types import PathLike, Paths

# How each starts.
_STARTS = {
    "evaluation.json": r'\{"verdict": "The learned kernel',
    "predictions.csv": r'"?id"?,"?split"?,"?repeat"?,"?(truth(_1)?|time)"?,',
    "folds.csv": r"id(,repeat_\d+)+\r?\n",
    "kernels.csv": r"kernel,share,spread,selected,best_single(,drop,drop_low,drop_high)?\r?\n",
    "views.csv": r"view,kernels,share,spread,selected(,alone,[a-z_,]+)?\r?\n",
    "features.csv": r'"?view"?,"?name"?,"?importance"?,',
}
_REPORT = r"(?s)\s*<!doctype html>.*<title>Evaluation of a learned kernel<"
FILES = tuple(_STARTS)


def check_folder(folder: PathLike, inputs: Paths) -> None:
    """Refuse to save where that would fail, or would replace a file of the user's."""
    if not os.path.exists(folder):
        check_writable(folder)
        return
    if not os.path.isdir(folder):
        raise InputError(f"cannot save in {folder}: it is a file; name a folder")
    # Users write folds.csv by hand too, so a table counts as ours only beside our JSON.
    holds_earlier = _starts_with(Path(folder, FILES[0]), _STARTS[FILES[0]])
    for name, start in _STARTS.items():
        path = Path(folder, name)
        check_writable(path, inputs)
        if _has_content(path) and not (holds_earlier and _starts_with(path, start)):
            raise InputError(
                f"cannot save in {folder}: {path} exists, and is not from an earlier evaluation; "
                "choose another folder, or remove it"
            )


def check_report(path: PathLike, inputs: Paths) -> None:
    """The same, for the report."""
    check_writable(path, inputs)
    if _has_content(path) and not _starts_with(path, _REPORT):
        raise InputError(
            f"cannot write the report to {path}: it exists, and is no earlier output of that "
            "kind; choose another name, or remove it"
        )


def _has_content(path: PathLike) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _starts_with(path: PathLike, pattern: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return bool(re.match(pattern, file.read(100_000)))
