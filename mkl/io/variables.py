"""Finds the kernels, labels, names and IDs among the named arrays of a NumPy or MATLAB file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mkl.arrays import Array
from mkl.errors import InputError
from mkl.io.contents import Annotation, Contents, Matrix, require_distinct
from mkl.io.paths import listing, quoted

# What each thing may be called, in order of preference, and in any case of letters.
LABELS = ("y", "labels", "label", "gnd", "gt", "truth", "truelabel", "target", "targets", "class")
IDS = ("ids", "id", "sample_ids", "sample_id", "samples", "sample_names")
_NAMES = ("names", "kernel_names")
_GROUPS = ("groups", "group", "subjects")
_DIAGONALS = ("diagonals", "diagonal", "diag")
_FEATURES = ("x", "features")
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


def interpret(
    variables: dict[str, Any], path: Path, matlab: bool, request: Request, remarks: list[str]
) -> Contents:
    everything = flattened(variables)
    blocks = request.shape is not None
    train_ids = take({split_part(k)[0]: v for k, v in _of_part(everything, "train")}, IDS)
    pool = _one_part(everything, "test" if blocks else "train", path, remarks)
    annotation = take_annotation(pool, path, request)
    names, diagonals = texts(take(pool, _NAMES), path, "names"), take(pool, _DIAGONALS)
    usable = _kernel_variables(pool, path, blocks, remarks)
    contents = Contents([], annotation)
    for key, value in usable.items():
        if isinstance(value, np.ndarray) and value.ndim == 3:
            count = None if names is None else len(names)
            value = _kernels_first(value, f"{quoted(key)} in {path}", matlab, request, count)
            contents.stack = value if len(usable) == 1 else None
        contents.matrices.extend(_matrices(key, value, path, len(usable) == 1))
    _attach_names(contents.matrices, names, path)
    _attach_ids(contents, texts(train_ids, path, "IDs") if blocks else None, path)
    if blocks and diagonals is not None:
        _attach_diagonals(contents.matrices, diagonals, path, matlab)
    return contents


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


def _of_part(variables: dict[str, Any], part: str) -> Iterator[tuple[str, Any]]:
    return ((key, value) for key, value in variables.items() if split_part(key)[1] == part)


def _one_part(
    variables: dict[str, Any], part: str, path: Path, remarks: list[str]
) -> dict[str, Any]:
    """Of a file with K_train and K_test, or with K and K_test, the part that is wanted."""
    own = {split_part(key)[0].lower() for key, _ in _of_part(variables, part)}
    other = dict(_of_part(variables, "train" if part == "test" else "test"))
    pool = {
        key: value
        for key, value in variables.items()
        if key not in other and (split_part(key)[1] or key.lower() not in own)
    }
    if not any(map(_is_kernel_like, pool.values())):  # the training file, given for prediction
        return dict(variables)
    if other and part == "train":
        remarks.append(f"Left for prediction in {path}: {listing(other)}.")
    return pool


def _is_kernel_like(value: Any) -> bool:
    if isinstance(value, list):
        flat = all(getattr(item, "ndim", 0) == 2 for item in value)
        return bool(value) and flat and all(map(_is_kernel_like, value))
    return (
        isinstance(value, np.ndarray)
        and value.dtype.kind in "biuf"
        and value.ndim in (2, 3)
        and value.size > 1
    )


def _kernel_variables(
    pool: dict[str, Any], path: Path, blocks: bool, remarks: list[str]
) -> dict[str, Any]:
    """Leave out features, vectors and settings, but nothing that could be a faulty kernel."""
    usable = {key: value for key, value in pool.items() if _is_kernel_like(value)}
    shapes = {k: v.shape for k, v in usable.items() if not isinstance(v, list) and v.ndim == 2}
    aside = {key for key in usable if split_part(key)[0].lower() in _FEATURES}
    aside |= {k for k, (rows, n) in shapes.items() if n == 1 or (rows != n and not blocks)}
    if any(rows > 1 for rows, _ in shapes.values()) or len(shapes) < len(usable):
        aside |= {key for key, (rows, _) in shapes.items() if rows == 1}
    if len(aside) < len(usable):
        usable = {key: value for key, value in usable.items() if key not in aside}
    if not usable:
        held = [f"{k}: {v.dtype} {v.shape}" if hasattr(v, "shape") else k for k, v in pool.items()]
        raise InputError(
            f"{path} holds no kernel{' but ' + listing(held) if held else ''}; save one 3-D array "
            "of real numbers or several square ones, and pass a file of labels as --labels"
        )
    if unused := [key for key in pool if key not in usable]:
        remarks.append(f"Not kernels, and not used, in {path}: {listing(unused)}.")
    return usable


def _kernels_first(
    array: Array, what: str, matlab: bool, request: Request, count: int | None
) -> Array:
    """A view with the kernels on axis 0, of an array that has them first or last."""
    views = [array, np.moveaxis(array, 2, 0)][:: -1 if matlab else 1]
    if request.shape is None:
        fitting = [view for view in views if view.shape[1] == view.shape[2]]
        if not fitting:
            raise InputError(
                f"{what} has shape {array.shape}, not (m, N, N) or (N, N, m); if these are "
                "features, make kernels from them with mkl.kernels; if test blocks, use mkl predict"
            )
        return min(fitting, key=_asymmetry) if len(fitting) > 1 else fitting[0]
    m, n = count or request.shape[0], request.shape[1]
    if array.shape == (n, n, n) and m == n and min(map(_asymmetry, views)) > 1e-6:
        if not matlab:
            raise InputError(
                f"{what} has shape {array.shape}, which does not show which axis holds the "
                "kernels; save one array for each kernel"
            )
        return views[0]
    if len(set(array.shape)) == 1:
        return min(views, key=_asymmetry)
    return max(views, key=lambda v: (len(v) == m, v.shape[2] == n, v.shape[1] == v.shape[2]))


def _asymmetry(stack: Array) -> float:
    corner = stack[:16, :64, :64].astype(np.float64)
    corner[~np.isfinite(corner)] = 0
    return float(np.abs(corner - corner.swapaxes(1, 2)).max() / (np.abs(corner).max() or 1))


def _matrices(key: str, value: Any, path: Path, alone: bool) -> list[Matrix]:
    if isinstance(value, np.ndarray) and value.ndim == 2:
        generic = re.fullmatch(r"arr_\d+", key) or (alone and key.lower() in ("k", "kernel"))
        return [Matrix(key, path, value, named=not generic)]
    prefix = "K" if alone else f"{key}_"
    return [Matrix(f"{prefix}{i}", path, K, named=False) for i, K in enumerate(value)]


def _attach_names(matrices: list[Matrix], names: list[str] | None, path: Path) -> None:
    if names is None:
        return
    if len(names) != len(matrices):
        raise InputError(
            f"{path} has {len(names)} names for {len(matrices)} kernels; give one name for each "
            'kernel, and call the names of samples "ids"'
        )
    require_distinct(names, path, "kernel name")
    keyed = set(names) == {matrix.name for matrix in matrices}
    for matrix, name in zip(matrices, names, strict=True):
        matrix.name, matrix.named = matrix.name if keyed else name, True


def _attach_ids(contents: Contents, train_ids: list[str] | None, path: Path) -> None:
    assert contents.annotation is not None
    ids = contents.annotation.ids
    for given in (ids, train_ids):
        require_distinct(given or [], path)
    for matrix in contents.matrices:
        height, width = matrix.values.shape
        matrix.rows, matrix.columns = ids, train_ids or (ids if height == width else None)
        for given, size in ((matrix.rows, height), (matrix.columns, width)):
            if given is not None and len(given) != size:
                raise InputError(
                    f"{path} has {len(given)} IDs for {quoted(matrix.name)}, which is "
                    f'{matrix.size}; "ids" must name its rows, and "train_ids" a block\'s columns'
                )


def _attach_diagonals(matrices: list[Matrix], value: Any, path: Path, matlab: bool) -> None:
    shape = len(matrices), len(matrices[0].values)
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        for view in [np.atleast_2d(value), np.atleast_2d(value).T][:: -1 if matlab else 1]:
            if view.shape == shape:
                for matrix, row in zip(matrices, view, strict=True):
                    matrix.diagonal = row
                return
    raise InputError(f"the diagonals in {path} must be numbers of shape {shape}; save them so")
