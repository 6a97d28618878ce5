"""Finds the tables and the kernels among the named arrays of a file."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from mkl.arrays import Array
from mkl.data import Layout, Matrices, titles
from mkl.data.containers import as_numbers
from mkl.data.ids import require_distinct
from mkl.data.titles import split_part
from mkl.errors import InputError
from mkl.io.contents import Features, Source, Variable, Variables
from mkl.io.matrices import is_over_samples
from mkl.io.paths import stem
from mkl.io.roles import Roles
from mkl.io.variable_roles import (
    Pool,
    flat_pool,
    take,
    take_annotation,
    vector_as_text,
    with_chosen_columns,
)
from mkl.wording import listing, quoted


def views_in_variables(
    file: Variables,
    roles: Roles,
    tables: bool | None,
    expected: Layout | None,
    remarks: list[str],
) -> Source:
    """`tables` says whether the views are features or matrices, or is None if they may be either.

    With `expected`, they are new samples for that model.
    """
    path, everything = file.path, flat_pool(file.values)
    if {"format_version", "machine_coef"} <= everything.keys():
        raise InputError(
            f"{path} is a saved model and holds no kernels; leave it out of the inputs"
        )
    pool = _one_part(everything, "test" if expected else "train", path, remarks)
    source = with_chosen_columns(take_annotation(pool, path, roles, remarks), roles)
    names = vector_as_text(take(pool, titles.NAME_VARIABLES), path, "names")
    diagonals = take(pool, titles.DIAGONAL_VARIABLES)
    arrays = {key: views for key, value in pool.items() if (views := _as_views(value))}
    features = [] if tables is False else _feature_variables(arrays, tables, expected, path)
    kernels = [] if tables else _kernel_variables(arrays, features, expected)
    if not features and not kernels:
        held = [
            f"{k}: {v.dtype} {v.shape}" if isinstance(v, np.ndarray) else k for k, v in pool.items()
        ]
        raise InputError(
            f"{path} holds no kernel{' but ' + listing(held) if held else ''}; save one 3-D array "
            "of real numbers or several square ones, and pass a file of labels as --labels"
        )
    if unused := [key for key in pool if key not in features + kernels]:
        what = "views" if features else "kernels"
        remarks.append(f"Not {what}, and not used, in {path}: {listing(unused)}.")
    _require_order(kernels or features, names, file)
    for key in features:
        source.tables += _tables(key, arrays[key], source, alone=len(features + kernels) == 1)
    for key in kernels:
        source.matrices += _matrices(key, arrays[key], file, expected, alone=len(kernels) == 1)
    if kernels:
        trained = {k: v for k, v in everything.items() if expected and split_part(k)[1] == "train"}
        train_ids = take(trained, (*map(str.lower, roles.ids), *titles.ID_VARIABLES))
        _attach_names(source, names)
        _attach_ids(source, vector_as_text(train_ids, path, "IDs"), expected)
        if expected and diagonals is not None:
            _attach_diagonals(source, diagonals, file.matlab)
    elif names and len(names) == len(source.tables) > 1:
        source.tables = [replace(t, name=n) for t, n in zip(source.tables, names, strict=True)]
    return source


def _one_part(variables: Pool, part: str, path: Path, remarks: list[str]) -> Pool:
    """Of a file with K_train and K_test, or with K and K_test, the part that is wanted."""
    parts = {key: split_part(key) for key in variables}
    own = {name.lower() for name, its in parts.values() if its == part}
    other = [key for key, (_, its) in parts.items() if its not in (part, None)]
    pool = {
        key: value
        for key, value in variables.items()
        if key not in other and (parts[key][1] or key.lower() not in own)
    }
    if not any(map(_as_views, pool.values())):  # the training file, given for prediction
        return dict(variables)
    if other and part == "train":
        remarks.append(f"Left for prediction in {path}: {listing(other)}.")
    return pool


def _as_views(value: Variable) -> list[Array]:
    """The matrices of a cell, or a matrix or a stack alone. Nothing if it holds anything else."""
    items, ranks = (value, (2,)) if isinstance(value, list) else ([value], (2, 3))
    views = [item for item in items if isinstance(item, np.ndarray) and item.dtype.kind in "biuf"]
    usable = all(view.ndim in ranks and view.size > 1 for view in views)
    return views if usable and len(views) == len(items) else []


def _holds_kernels(array: Array) -> bool:
    return array.ndim == 3 or is_over_samples(array)


def _is_plain_x(key: str) -> bool:
    return split_part(key)[0].lower() in ("x", "features")


def _feature_variables(
    arrays: dict[str, list[Array]], tables: bool | None, expected: Layout | None, path: Path
) -> list[str]:
    """Those called X or X_view, or else the only matrix in a file that holds no kernel."""
    flat = {key: views[0] for key, views in arrays.items() if views[0].ndim == 2}
    if named := [key for key in flat if titles.FEATURE_VARIABLE.fullmatch(split_part(key)[0])]:
        return named
    if tables is None and (expected or any(_holds_kernels(views[0]) for views in arrays.values())):
        return []
    found = [key for key, matrix in flat.items() if min(matrix.shape) > 1] or list(flat)
    if len(found) != 1:
        raise InputError(
            f'{path} must hold one matrix of features, or call them "X", or "X_rna" and so on for '
            "several views; save it so"
        )
    return found


def _kernel_variables(
    arrays: dict[str, list[Array]], features: list[str], expected: Layout | None
) -> list[str]:
    """Leave out features, vectors and settings, but nothing that could be a faulty kernel."""
    others = {key: views[0] for key, views in arrays.items() if key not in features}
    if features and not expected:  # beside a plain X, a kernel is most likely made from it
        plain = any(map(_is_plain_x, features))
        return [key for key, array in others.items() if _holds_kernels(array) and not plain]
    several_rows = any(array.ndim == 3 or len(array) > 1 for array in others.values())

    def is_likely(key: str, array: Array) -> bool:
        if _is_plain_x(key) or array.ndim == 3:
            return not _is_plain_x(key)
        if array.shape[1] == 1 or (len(array) == 1 and several_rows):
            return False
        return expected is not None or _is_square(array)

    likely = [key for key, array in others.items() if is_likely(key, array)]
    return likely if likely or features else list(others)


def _tables(key: str, views: list[Array], source: Source, alone: bool) -> list[Features]:
    """A cell holds several views. Published ones often have a column for each sample."""
    name = re.sub(r"^[xX]_", "", split_part(key)[0])
    names = [stem(source.path) if alone else name]
    if len(views) > 1:
        names = [f"{name}{number}" for number in range(len(views))]
        heights, widths = ({view.shape[axis] for view in views} for axis in (0, 1))
        labelled = {len(source.labels)} if source.labels else set()
        if len(widths) == 1 and (len(heights) > 1 or widths == labelled != heights):
            views = [view.T for view in views]
            source.facts.append("transposed")
    for view in views:
        if source.ids is not None and len(source.ids) != len(view):
            raise InputError(
                f"{source.path} has {len(source.ids)} IDs for {len(view)} rows; give one each"
            )
    return [Features(name, view, None, source.ids) for name, view in zip(names, views, strict=True)]


def _matrices(
    key: str, views: list[Array], file: Variables, expected: Layout | None, alone: bool
) -> list[Matrices]:
    what, source = f"{quoted(key)} in {file.path}", str(file.path)
    views, prefix = [as_numbers(view, what) for view in views], "K" if alone else f"{key}_"
    if views[0].ndim == 3:
        stack = _kernels_first(views[0], what, file.matlab, expected)
        names = tuple(f"{prefix}{i}" for i in range(len(stack)))
        return [Matrices(names, stack, source=source, named=False)]
    if len(views) > 1:
        return [
            Matrices((f"{prefix}{i}",), [K], source=source, named=False)
            for i, K in enumerate(views)
        ]
    generic = re.fullmatch(r"arr_\d+", key) or (alone and key.lower() in ("k", "kernel"))
    return [Matrices((key,), views, source=source, named=not generic)]


def _kernels_first(array: Array, what: str, matlab: bool, expected: Layout | None) -> Array:
    """A view with the kernels on axis 0, of an array that has them first or last."""
    first, last = array, np.moveaxis(array, 2, 0)
    views = [last, first] if matlab else [first, last]
    if len(set(array.shape)) == 1:
        if not expected or min(map(_asymmetry, views)) <= 1e-6:
            return min(views, key=_asymmetry)
        if not matlab:
            raise InputError(
                f"{what} has shape {array.shape}, which does not show which axis holds the "
                "kernels; save one array for each kernel"
            )
    if expected:
        count, widths = len(expected.names), (expected.size, len(expected.columns(0)))
        return max(views, key=lambda v: (len(v) == count, v.shape[2] in widths, _is_square(v[0])))
    for view in views:
        if _is_square(view[0]):
            return view
    raise InputError(
        f"{what} has shape {array.shape}, not (m, N, N) or (N, N, m); if these are features, save "
        "one table for each view and pass --kernel (in Python, use mkl.kernels); if test blocks, "
        "use mkl predict"
    )


def _asymmetry(stack: Array) -> float:
    corner = stack[:16, :64, :64].astype(np.float64)
    corner[~np.isfinite(corner)] = 0
    return float(np.abs(corner - corner.swapaxes(1, 2)).max() / (np.abs(corner).max() or 1))


def _is_square(matrix: Array) -> bool:
    """Also with a column of serial numbers in front."""
    height, width = matrix.shape
    return width == height or (width == height + 1 and _has_serial_numbers(matrix))


def _has_serial_numbers(matrix: Array) -> bool:
    """Whether the first column counts the rows from 1, as LIBSVM wants it in MATLAB."""
    return np.array_equal(matrix[:, 0], np.arange(1, len(matrix) + 1))


def _require_order(keys: list[str], names: list[str] | None, file: Variables) -> None:
    """A list of names follows the variables' order, which their own numbers may also show."""
    numbered = len({key.rstrip("0123456789") for key in keys}) == 1
    if names and file.unordered.intersection(keys) and not numbered and set(names) != set(keys):
        raise InputError(
            f"{file.path} does not keep the order of {listing(keys)}, so its names cannot be given "
            "to them; leave the names out, or save the kernels as one stack or one struct"
        )


def _attach_names(source: Source, names: list[str] | None) -> None:
    own = [name for part in source.matrices for name in part.names]
    if names is None:
        return
    if len(names) != len(own):
        raise InputError(
            f"{source.path} has {len(names)} names for {len(own)} kernels; give one name for each "
            'kernel, and call the names of samples "ids"'
        )
    require_distinct(names, source.path, "kernel name")
    remaining = iter(own if set(names) == set(own) else names)
    source.matrices = [
        replace(part, names=tuple(next(remaining) for _ in part.names), named=True)
        for part in source.matrices
    ]


def _attach_ids(source: Source, train_ids: list[str] | None, expected: Layout | None) -> None:
    require_distinct(train_ids or [], source.path)
    for place, part in enumerate(source.matrices):
        height, width = part.shape
        serial = width == (expected.size if expected else height) + 1
        if serial and all(map(_has_serial_numbers, part.arrays)):
            part, width = part.at(np.arange(height), np.arange(1, width)), width - 1
        rows, columns = source.ids, train_ids or (source.ids if height == width else None)
        for ids, size in ((rows, height), (columns, width)):
            if ids is not None and len(ids) != size:
                raise InputError(
                    f"{source.path} has {len(ids)} IDs for {quoted(part.names[0])}, which is "
                    f'{height} x {width}; "ids" must name its rows, and "train_ids" a block\'s '
                    "columns"
                )
        source.matrices[place] = replace(part, ids=rows, column_ids=columns)


def _attach_diagonals(source: Source, value: Variable, matlab: bool) -> None:
    shape = sum(map(len, source.matrices)), source.matrices[0].shape[0]
    given = np.atleast_2d(value if isinstance(value, np.ndarray) else [])
    for view in (given.T, given) if matlab else (given, given.T):
        if view.shape == shape and view.dtype.kind in "iuf":
            rows = iter(view.astype(float))
            source.matrices = [
                replace(part, diagonals=[next(rows) for _ in part.names])
                for part in source.matrices
            ]
            return
    raise InputError(
        f"the diagonals in {source.path} must be numbers of shape {shape}; save them so"
    )
