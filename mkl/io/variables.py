"""Finds labels, groups and IDs among the named arrays of a NumPy or MATLAB file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mkl.arrays import Array
from mkl.errors import InputError
from mkl.io.contents import Annotation
from mkl.io.paths import listing, quoted

# What each thing may be called, in order of preference, and in any case of letters.
LABELS = ("y", "labels", "label", "gnd", "gt", "truth", "truelabel", "target", "targets", "class")
IDS = ("ids", "id", "sample_ids", "sample_id", "samples", "sample_names")
_GROUPS = ("groups", "group", "subjects")
_PARTS = {"train": "train|training|tr", "test": "test|testing|te|new"}


@dataclass(frozen=True)
class Request:
    """What the caller is after. `shape` is (m, N) of the model, when it wants test blocks."""

    columns: tuple[str, ...] = ()
    groups: str | None = None
    shape: tuple[int, int] | None = None


def split_part(name: str) -> tuple[str, str | None]:
    """("K", "test") for K_test, test_K or Ktest."""
    for part, words in _PARTS.items():
        pattern = rf"^({words})([_\-. ]|$)|[_\-. ]({words})(?=[_\-. ]|$)|(?<=^[kxy])({words})$"
        rest, count = re.subn(pattern, "", name, count=1, flags=re.I)
        if count:
            return rest, part
    return name, None


def flattened(variables: dict[str, Any]) -> dict[str, Any]:
    """The fields of a struct count as variables."""
    flat = {key: value for key, value in variables.items() if not isinstance(value, dict)}
    for key, value in variables.items():
        if isinstance(value, dict):
            for field, item in flattened(value).items():
                flat[f"{key}.{field}" if field in flat else field] = item
    return flat


def take(pool: dict[str, Any], names: tuple[str, ...]) -> Any:
    """Remove and return the first variable that goes by one of the names, or None."""
    for name in names:
        for key in pool:
            if split_part(key)[0].lower() == name:
                if pool[key] is None:
                    raise InputError(
                        f"the variable {quoted(key)} is a MATLAB string, categorical or table, "
                        "which only MATLAB reads; save it with cellstr() or double()"
                    )
                return pool.pop(key)
    return None


def take_annotation(pool: dict[str, Any], path: Path, request: Request) -> Annotation:
    """Remove the labels, groups and IDs. A requested column is a variable or a column of y."""
    chosen = [pool.pop(name) for name in request.columns if name in pool]
    groups = pool.pop(request.groups) if request.groups in pool else None
    usual_y, usual_groups = take(pool, LABELS), take(pool, _GROUPS)
    if request.groups and groups is None:
        raise InputError(f"{path} has no {quoted(request.groups)} for the groups; check the name")
    found = Annotation(path, ids=texts(take(pool, IDS), path, "IDs"))
    found.groups = vector(usual_groups if groups is None else groups, path, "groups")
    if chosen and len(chosen) == len(request.columns):
        parts: list[Any] = [vector(value, path, "labels") for value in chosen]
        if len({np.shape(part) for part in parts}) > 1 or any(part is None for part in parts):
            raise InputError(f"{listing(request.columns)} in {path} must be vectors of one length")
        found.y = parts[0] if len(parts) == 1 else np.column_stack(parts)
        found.columns = list(request.columns)
    else:
        found.y = vector(usual_y, path, "labels")
    return found


def vector(value: Any, path: Path, what: str) -> Array | None:
    """Numbers or text, without the axes of length one. A cell of single values is a vector."""
    if value is None:
        return None
    if isinstance(value, list) and all(isinstance(v, np.ndarray) and v.size < 2 for v in value):
        textual = any(item.dtype.kind == "U" and item.size for item in value)
        value = np.array([v.item() if v.size else "" if textual else np.nan for v in value])
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biufSU" or value.ndim > 2:
        raise InputError(f"the {what} in {path} are not numbers or text; save them as a vector")
    value = np.atleast_1d(value.squeeze())
    if value.dtype.kind == "S":
        value = np.char.decode(value, "utf-8", "backslashreplace")
    return np.char.strip(value) if value.dtype.kind == "U" else value


def texts(value: Any, path: Path, what: str) -> list[str] | None:
    """A vector as text, in which the ID 7.0 is "7", as a table would have it."""
    if (values := vector(value, path, what)) is None:
        return None
    if values.ndim != 1:
        raise InputError(f"the {what} in {path} have shape {values.shape}; save them as a vector")
    return [as_text(item) for item in values.tolist()]


def as_text(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
