"""Finds the labels, groups and IDs among the named arrays of a file."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from mkl.arrays import Array
from mkl.data import titles
from mkl.data.id_columns import are_subjects
from mkl.data.ids import require_distinct
from mkl.data.titles import names_samples, split_part
from mkl.errors import InputError
from mkl.io.contents import Source, Variable, Variables
from mkl.io.roles import Roles
from mkl.io.sheet import are_names, is_word
from mkl.wording import as_text, listing, quoted

Pool = dict[str, Variable]  # the variables that have no role yet


def labels_in_variables(file: Variables, roles: Roles, remarks: list[str]) -> Source:
    """As a file of labels, in which a lone variable needs no name."""
    pool = flat_pool(file.values)
    source = take_annotation(pool, file.path, roles, remarks)
    if source.labels is None and len(pool) == 1:
        source.labels = source.entries(_vector(pool.popitem()[1], file.path, "labels"))
    if source.labels is None:
        raise InputError(f'{file.path} has no "y"; pass --column with one of {listing(pool)}')
    return with_chosen_columns(source, roles)


def ids_in_variables(file: Variables) -> list[str]:
    """The IDs under their usual names, if there are any."""
    return vector_as_text(take(flat_pool(file.values), titles.ID_VARIABLES), file.path, "IDs") or []


def flat_pool(variables: dict[str, Variable]) -> Pool:
    """The fields of a struct count as variables."""
    flat: Pool = {key: value for key, value in variables.items() if not isinstance(value, dict)}
    for key, value in variables.items():
        if isinstance(value, dict):
            for field, item in flat_pool(value).items():
                flat[f"{key}.{field}" if field in flat else field] = item
    return flat


def take(pool: Pool, names: tuple[str, ...]) -> Variable:
    """Remove and return the first variable that goes by one of the names, or None."""
    keys = {split_part(key)[0].lower(): key for key in reversed(pool)}
    key = next((keys[name] for name in names if name in keys), None)
    if key is not None and pool[key] is None:
        raise InputError(
            f"the variable {quoted(key)} is a MATLAB string, categorical or table, which only "
            "MATLAB reads; save it with cellstr() or double()"
        )
    return None if key is None else pool.pop(key)


def take_annotation(pool: Pool, path: Path, roles: Roles, remarks: list[str]) -> Source:
    """Remove the labels, groups and IDs."""
    source = Source(path, titles=[*(split_part(key)[0] for key in pool), *pool])
    for name in roles.ignored:
        pool.pop(name, None)
    lists = _lists(pool, path)
    chosen = [_vector(pool.pop(name), path, "labels") for name in roles.labels if name in pool]
    groups = pool.pop(roles.groups) if roles.groups in pool else None
    ids = take(pool, (*map(str.lower, roles.ids), *titles.ID_VARIABLES))
    y, usual_groups = take(pool, titles.LABEL_VARIABLES), take(pool, titles.GROUP_VARIABLES)
    source.ids = vector_as_text(ids, path, "IDs")
    require_distinct(source.ids or [], path)
    is_matrix = isinstance(usual_groups, np.ndarray) and usual_groups.squeeze().ndim > 1
    if groups is None and not roles.groups and not is_matrix:
        groups = usual_groups
    for key, cells in lists.items():
        name = split_part(key)[0]
        if are_names(cells) and key not in roles.labels:
            if names_samples(name) or is_word(cells[0]):
                source.keys[name] = cells
            if names_samples(name):
                pool.pop(key, None)
        elif (
            key in pool
            and titles.GROUP.fullmatch(name)
            and groups is None
            and not roles.groups
            and are_subjects(cells)
        ):
            groups = pool.pop(key)
            remarks.append(f"Took {quoted(key)} in {path} for the groups.")
    if groups is not None:
        source.groups = source.entries(_vector(groups, path, "groups"))
    if chosen and len(chosen) == len(roles.labels):
        if len({part.shape for part in chosen}) > 1:
            raise InputError(f"{listing(roles.labels)} in {path} must be vectors of one length")
        source.labels = source.entries(np.column_stack(chosen), list(roles.labels))
    elif y is not None:
        source.labels = source.entries(_vector(y, path, "labels"))
    return source


def with_chosen_columns(source: Source, roles: Roles) -> Source:
    """Pick from a matrix of labels, whose columns have only numbers."""
    labels = source.labels
    if labels is None or labels.columns or roles.labels in ((), ("all",)):
        return source
    if not all(map(str.isdecimal, roles.labels)):
        return replace(source, labels=None) if roles.labelled else source
    picked = [int(name) - 1 for name in roles.labels]
    if labels.ids is None and labels.values.shape[1] > len(labels):
        labels = labels.upright(labels.values.shape[1])
    if not all(0 <= column < labels.values.shape[1] for column in picked):
        if not roles.labelled:
            return source
        raise InputError(
            f"{source.path} has no labels called {listing(roles.labels)}; name one of its "
            f"variables, or a column of y from 1 to {labels.values.shape[1]}"
        )
    labels = replace(labels, values=labels.values[:, picked], known=labels.known[:, picked])
    return replace(source, labels=labels)


def _lists(pool: Pool, path: Path) -> dict[str, list[str]]:
    """As text, the vectors that are as long as an axis of some other variable."""
    shapes = {
        key: (len(value), *getattr(value[0], "shape", ()))
        if isinstance(value, list) and value
        else getattr(value, "shape", ())
        for key, value in pool.items()
    }
    found, reserved = {}, titles.NAME_VARIABLES + titles.LABEL_VARIABLES
    for key, shape in shapes.items():
        long = [n for n in shape if n > 1]
        if len(long) != 1 or split_part(key)[0].lower() in reserved:
            continue
        if any(long[0] in other for name, other in shapes.items() if name != key):
            with suppress(InputError):
                found[key] = vector_as_text(pool[key], path, key) or []
    return found


def _vector(value: Variable, path: Path, what: str) -> Array:
    """Numbers or text, without the axes of length one. A cell of single values is a vector."""
    if isinstance(value, list):
        items = [item for item in value if isinstance(item, np.ndarray) and item.size < 2]
        if len(items) == len(value):
            gap = "" if any(item.dtype.kind == "U" and item.size for item in items) else np.nan
            value = np.array([item.item() if item.size else gap for item in items])
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biufSU" or value.ndim > 2:
        raise InputError(f"the {what} in {path} are not numbers or text; save them as a vector")
    vector = np.atleast_1d(value.squeeze())
    if vector.dtype.kind == "S":
        vector = np.char.decode(vector, "utf-8", "backslashreplace")
    return np.char.strip(vector) if vector.dtype.kind == "U" else vector


def vector_as_text(value: Variable, path: Path, what: str) -> list[str] | None:
    """A vector as text, in which the ID 7.0 is "7", as a table would have it."""
    if value is None:
        return None
    if (vector := _vector(value, path, what)).ndim != 1:
        raise InputError(f"the {what} in {path} have shape {vector.shape}; save them as a vector")
    return [as_text(item) for item in vector.tolist()]
