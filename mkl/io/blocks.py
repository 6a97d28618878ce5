"""`read_blocks`: test x train blocks, in the order of a model's kernels and training samples."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mkl.arrays import Array, Floats
from mkl.errors import InputError
from mkl.io import joining
from mkl.io.contents import Contents, Matrix, only_counts, positions
from mkl.io.dataset import Columns, adopted_ids, annotations, arranged, column_names, sort_files
from mkl.io.formats import load
from mkl.io.label_files import read_labels
from mkl.io.labels import settled, taken
from mkl.io.paths import PathLike, Paths, listing, quoted
from mkl.io.variables import Request, as_text, split_part

_SELF = ("self", "diagonal", "diag")
_AUTOMATIC_NAME = re.compile(r"(.*_|k|kernel ?)?\d+", re.I)


@dataclass(frozen=True)
class Blocks:
    """Each of a model's m kernels between n test samples and its N training samples."""

    kernels: Array | list[Array]  # (m, n, N), or m matrices
    ids: list[str] | None
    y: Array | None
    diagonals: list[Floats | None]  # for each kernel, k(x, x) of the test samples, where known
    remarks: list[str]


def read_blocks(
    inputs: Paths,
    names: Sequence[str],
    train_ids: Sequence[str] | None,
    n_train: int,
    labels: PathLike | None = None,
    column: Columns = None,
    unlabelled: str | float | None = "none",
    missing: str = "refuse",
    symmetrize: bool = False,
    first_rows: Array | None = None,
) -> Blocks:
    """Read blocks for a model with the kernels `names` and the `n_train` samples `train_ids`.

    Of a square file with IDs, the test samples are those that the model has not seen, or all if
    it has seen them all. `symmetrize` averages k(x, z) and k(z, x) where a file has both.
    `first_rows` (m, N) is the first row of each training kernel as it was read: it tells the
    training kernels from a test x test block of the same size. The rest is as in `read`.
    """
    joining.require_rule(missing)
    remarks: list[str] = []
    train = None if train_ids is None else [as_text(name) for name in train_ids]
    request = Request(column_names(column), shape=(len(names), n_train))
    files, label_file = sort_files(inputs, labels, remarks)
    found = load(files, Request(shape=request.shape) if label_file else request, remarks)
    matrices = _in_model_order([m for c in found for m in c.matrices], list(names), remarks)
    columns = []
    for i, matrix in enumerate(matrices):
        _orient(matrix, train, symmetrize, found, remarks)
        columns.append(_column_places(matrix, train, n_train, missing, remarks))
        _refuse_test_by_test(matrix, train, None if first_rows is None else first_rows[i], remarks)
    ids = joining.all_samples(matrices, remarks)
    size = len(ids or matrices[0].values)
    given = read_labels(label_file, request, ids or (), size, remarks) if label_file else None
    y, _ = annotations(found, given, request, ids, size, remarks)
    y = None if y is None else settled(y, unlabelled, remarks)
    rows = np.array([joining.row_places(matrix, ids) for matrix in matrices])
    kept = _test_samples(matrices, ids, train, size)
    ids = adopted_ids(ids, given, size)
    if len(kept) < size:
        rows, y, ids = _subset(kept, rows, y, ids)
    kept = joining.samples_to_keep(rows, names, ids, y, missing, remarks)
    if len(kept) < rows.shape[1]:
        rows, y, ids = _subset(kept, rows, y, ids)
    diagonals = [
        None
        if matrix.diagonal is None
        else np.where(own < 0, 0.0, matrix.diagonal[own]).astype(float)
        for matrix, own in zip(matrices, rows, strict=True)
    ]
    kernels = arranged(found, matrices, rows, np.array(columns))
    _require_finite(matrices, ids, train)
    return Blocks(kernels, ids, y, diagonals, remarks)


def _subset(
    kept: Array, rows: Array, y: Array | None, ids: list[str] | None
) -> tuple[Array, Array | None, list[str]]:
    return (
        rows[:, kept],
        None if y is None else taken(y, kept),
        [ids[i] if ids else str(i) for i in kept],
    )


def _in_model_order(matrices: list[Matrix], names: list[str], remarks: list[str]) -> list[Matrix]:
    """By name, where ppi_test stands for ppi or ppi_train; by position where there are no names."""
    for key in (str, lambda name: split_part(name.rpartition("/")[2])[0]):
        ranked = sorted(matrices, key=lambda matrix: split_part(matrix.name)[1] == "test")
        offered = {key(matrix.name): matrix for matrix in ranked}
        wanted = list(map(key, names))
        superseded = key is str and any(
            split_part(matrix.name)[1] == "test" and matrix.name not in names for matrix in matrices
        )
        distinct = len(set(wanted)) == len(wanted)
        if offered.keys() >= set(wanted) and distinct and not superseded:
            chosen = [offered[name] for name in wanted]
            if len(chosen) == len(matrices) or all(matrix.named for matrix in chosen):
                if unused := [m.name for m in matrices if m.name not in {c.name for c in chosen}]:
                    remarks.append(f"Not in the model, and not used: {listing(unused)}.")
                return chosen
    automatic = offered.keys().isdisjoint(wanted) and all(map(_AUTOMATIC_NAME.fullmatch, names))
    if len(matrices) == len(names) and (
        len(names) == 1 or automatic or not any(matrix.named for matrix in matrices)
    ):
        if len(names) > 1:
            remarks.append(f"The blocks were taken to be in the model's order: {listing(names)}.")
        return matrices
    lacking = [name for name, short in zip(names, wanted, strict=True) if short not in offered]
    raise InputError(
        f"the model needs {len(names)} kernels, and the input has {len(matrices)} "
        f"({listing(m.name for m in matrices)})"
        + (f", without {listing(lacking)}" if lacking else "")
        + "; give one test x train block for each, under the same name"
    )


def _orient(
    matrix: Matrix,
    train: list[str] | None,
    symmetrize: bool,
    found: list[Contents],
    remarks: list[str],
) -> None:
    """Put the test samples on the rows, and pick up their similarities with themselves."""
    rows, columns = matrix.rows, matrix.columns
    real = train is not None and not only_counts(train)
    if (
        real
        and set(rows or ()).issuperset(train or ())
        and set(train or ()).isdisjoint(columns or train or ())
    ):
        matrix.values, matrix.rows, matrix.columns = matrix.values.T, columns, rows
        rows, columns = columns, rows
        remarks.append(f"{matrix.path} has the training samples on its rows, and was transposed.")
    square = len(matrix.values) == matrix.values.shape[1]
    if square and rows and not columns and train and set(rows).issuperset(train) and real:
        matrix.columns = columns = rows
    if square and columns and not rows and _is_symmetric(matrix.values):
        matrix.rows = rows = columns
    by_id = bool(rows and columns and set(columns).issuperset(rows) and not only_counts(rows))
    both_ways = square and (by_id or (rows == columns and _is_symmetric(matrix.values)))
    if both_ways:
        joining.match_axes(matrix)
        matrix.diagonal = matrix.values.diagonal().copy()
        if symmetrize and not np.array_equal(matrix.values, matrix.values.T):
            matrix.values = matrix.values / 2 + matrix.values.T / 2
            found[0].stack = None
    elif by_id and rows and columns:
        matrix.diagonal = matrix.values[np.arange(len(rows)), positions(rows, columns)]
    elif columns and columns[-1].lower() in _SELF and columns[-1] not in (train or ()):
        matrix.diagonal, matrix.values = matrix.values[:, -1], matrix.values[:, :-1]
        matrix.columns = columns[:-1]


def _is_symmetric(values: Array) -> bool:
    """Nearly so, as a kernel on one set of samples is and a block between two sets is not."""
    corner = np.nan_to_num(values[:200, :200].astype(float), posinf=0, neginf=0)
    return bool(np.linalg.norm(corner - corner.T) <= 0.1 * np.linalg.norm(corner - corner.mean()))


def _column_places(
    matrix: Matrix, train: list[str] | None, n_train: int, missing: str, remarks: list[str]
) -> list[int]:
    height, width = matrix.values.shape
    what = f"kernel {quoted(matrix.name)} in {matrix.path}"
    columns = matrix.columns
    counted = columns and train and width == n_train and only_counts(columns) and only_counts(train)
    if columns and train and not counted:
        places = positions(train, columns)
        lacking = [name for name, place in zip(train, places, strict=True) if place < 0]
        if not lacking or (
            missing == "zero" and len(lacking) < n_train and not only_counts(columns)
        ):
            return _without_empty_columns(matrix, places, missing)
        if not only_counts(columns) and not (only_counts(train) and len(lacking) == n_train):
            hint = (
                "this is a test x test block"
                if len(lacking) == n_train and matrix.rows == columns
                else f"it has {listing(columns, 2)}"
            )
            raise InputError(
                f"{what} has no column for {len(lacking)} of the {n_train} training samples "
                f"({listing(lacking, 2)}): {hint}; give a test x train block"
            )
    if width != n_train:
        hint = {width: ", which looks test x test", n_train: ", which looks transposed"}
        raise InputError(
            f"{what} is {matrix.size}{hint.get(height, '')}; give a row for each test "
            f"sample and a column for each of the {n_train} training samples, or IDs"
        )
    if columns and not only_counts(columns) and not any("no IDs" in text for text in remarks):
        remarks.append("The model has no IDs, so the columns were taken to be in its order.")
    return _without_empty_columns(matrix, list(range(width)), missing)


def _without_empty_columns(matrix: Matrix, places: list[int], missing: str) -> list[int]:
    if missing != "zero" or matrix.values.dtype.kind != "f":
        return places
    empty = np.asarray(np.isnan(matrix.values).all(axis=0))
    return [-1 if empty[place] else place for place in places]


def _refuse_test_by_test(
    matrix: Matrix, train: list[str] | None, first_row: Array | None, remarks: list[str]
) -> None:
    """Without IDs, a symmetric block is either the training kernel or a mistake."""
    values = matrix.values
    if train and matrix.columns and not only_counts(matrix.columns) and train[0] in matrix.columns:
        return
    if len(values) != values.shape[1] or len(values) < 3 or not _is_symmetric(values):
        return
    if first_row is None:
        remark = "The blocks are symmetric, so they were taken for the training kernels."
        remarks.extend({remark} - set(remarks))
    elif len(first_row) == len(values) and not np.allclose(
        np.nan_to_num(values[0]), first_row, rtol=1e-3, atol=1e-3 * np.abs(first_row).max()
    ):
        raise InputError(
            f"kernel {quoted(matrix.name)} in {matrix.path} is symmetric and is not the training "
            "kernel, so it looks test x test; give a column for each training sample"
        )


def _test_samples(
    matrices: list[Matrix], ids: list[str] | None, train: list[str] | None, size: int
) -> Array:
    """All rows, or the new samples where the kernels cover both those and the training samples."""
    whole = all(len(m.values) == m.values.shape[1] and m.diagonal is not None for m in matrices)
    if whole and ids and train and set(ids).issuperset(train):
        new = np.flatnonzero(np.less(positions(ids, train), 0))
        if len(new):
            return new
    return np.arange(size)


def _require_finite(matrices: list[Matrix], ids: list[str] | None, train: list[str] | None) -> None:
    for matrix in matrices:
        if not (finite := np.isfinite(matrix.values)).all():
            i, j = np.argwhere(~finite)[0]
            raise InputError(
                f"kernel {quoted(matrix.name)} in {matrix.path} has {matrix.values[i, j]} between "
                f"test sample {quoted(ids[i]) if ids else i} and training sample "
                f"{quoted(train[j]) if train else j}; give a number for every pair"
            )
