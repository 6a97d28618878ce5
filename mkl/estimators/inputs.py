"""From scikit-learn's X and y, whose rows pair by position, to what the join takes."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from mkl.arrays import Array
from mkl.data import Covariates, Dataset, Entries, Table
from mkl.data.containers import Container, as_ids, axis_labels, ids_of
from mkl.data.header import Selection
from mkl.data.joining import is_view
from mkl.errors import InputError
from mkl.wording import listing


def checked_features(estimator: BaseEstimator, X: Container, fitting: bool) -> Container:
    """One table is checked as scikit-learn checks it. The bank checks all else."""
    if not _is_table(X) or not (fitting or hasattr(estimator, "n_features_in_")):
        return X
    X = _in_training_order(estimator, X)
    is_frame = hasattr(X, "iloc") and X.ndim == 2  # its columns may have no type in common
    is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2
    if is_frame or (is_plain and min(X.shape) > 1):
        return validate_data(estimator, X, reset=fitting, skip_check_array=True)
    cells = validate_data(
        estimator,
        X,
        accept_sparse="csr",
        reset=fitting,
        dtype=None,
        ensure_all_finite=False,
        ensure_min_samples=2 if fitting else 1,
    )
    if cells.dtype == object:
        for column in cells.T[[isinstance(cell, Real) for cell in cells[-1]]]:
            for odd in (cell for cell in column if isinstance(cell, Mapping | set | list)):
                float(odd)  # type: ignore[arg-type]  # scikit-learn expects this TypeError
    return X


def checked_matrices(
    estimator: BaseEstimator, X: Container, y: Container, count: int | None
) -> Container:
    """Precomputed kernels. `count` is how many the model has, or None while it is being fitted."""
    fitting = count is None
    if hasattr(X, "columns"):
        named = _has_feature_names(X, y) if fitting else hasattr(estimator, "feature_names_in_")
        if not named:
            return [X]  # its rows and columns are matched by ID
        X = _in_training_order(estimator, X)
    elif isinstance(X, Mapping) or (isinstance(X, list | tuple) and X and np.ndim(X[0]) == 2):
        return X
    elif not sparse.issparse(X) and np.asarray(X).ndim == 3:
        X = X if hasattr(X, "dims") else np.asarray(X)
        last = not fitting and X.shape[1:] == (estimator.n_features_in_, count)
        if not (last and isinstance(X, np.ndarray)):
            return X
        blocks = np.moveaxis(X, 2, 0)  # with as many samples as kernels, only a list is clear
        return list(blocks) if count in blocks.shape[1:] else blocks
    least = 2 if fitting else 1
    return [
        validate_data(estimator, X, accept_sparse="csr", reset=fitting, ensure_min_samples=least)
    ]


def split_off(
    X: Container, chosen: Mapping[str, Selection | None]
) -> tuple[Container, dict[str, Container]]:
    """X without the columns or views that are chosen for each role, and those by their role."""
    wanted = {role: _keys(role, keys) for role, keys in chosen.items() if keys is not None}
    if not (wanted := {role: keys for role, keys in wanted.items() if keys}):
        return X, {}
    everything = [key for keys in wanted.values() for key in keys]
    if isinstance(X, Mapping):
        if lacking := [key for key in everything if key not in X]:
            raise InputError(
                f"X has no view or column {listing(lacking)}; choose from {listing(X)}"
            )
        rest = {key: view for key, view in X.items() if key not in everything}
        return rest, {role: _side_by_side(X, keys, role) for role, keys in wanted.items()}
    if not _is_table(X) or isinstance(X, Dataset) or len(np.shape(X)) != 2:
        raise InputError(
            f"the parameter {next(iter(wanted))} chooses columns of a table or views of a dict; "
            "with this X, give the values themselves to fit and predict"
        )
    header = Table(X[:1]).header
    places = {role: list(header.find(keys)) for role, keys in wanted.items()}
    others = np.delete(np.arange(header.count), np.concatenate(list(places.values()))).tolist()
    return _columns(X, others), {role: _columns(X, own) for role, own in places.items()}


def _keys(role: str, keys: Selection) -> list[str | int]:
    listed = [keys] if isinstance(keys, str | Integral) else keys
    if not isinstance(listed, list | tuple | range) or not all(
        isinstance(key, str | Integral) for key in listed
    ):
        raise InputError(
            f"the parameter {role} lists columns or views of X; give the values themselves to "
            f"fit and predict, as {role}="
        )
    return list(listed)


def _side_by_side(X: Container, keys: list[str | int], role: str) -> Covariates:
    """The columns of some entries of a dict, each a table or a single column."""
    parts = [Covariates.of(X[key] if is_view(X[key]) else {key: X[key]}, role) for key in keys]
    columns = {
        name if part.named else f"{key}:{name}": column
        for key, part in zip(keys, parts, strict=True)
        for name, column in part.columns.items()
    }
    if len(columns) < sum(len(part.columns) for part in parts):
        raise InputError(f"the views {listing(keys)} share a column's name; rename it")
    return Covariates(columns, any(part.named for part in parts))


def _columns(X: Container, places: list[int]) -> Container:
    if hasattr(X, "iloc"):
        return X.iloc[:, places]
    return (np.asarray(X, object) if isinstance(X, list | tuple) else X)[:, places]


def by_position(X: Container, given: Container, what: str, fitting: bool) -> Entries | None:
    """y or weights without their index, which must not put one of X's samples in another row.

    A join would not do: scikit-learn's splitters slice by position before an estimator sees it.
    """
    if given is None:
        return None
    entries, own = Entries.of(given, what), ids_of(X)
    if own and entries.ids and len(own) == len(entries.ids):
        a, b = np.array(own), np.array(entries.ids)
        moved = (a != b) & np.isin(b, a)
        if moved.any() and _are_ids(axis_labels(X), axis_labels(given), fitting):
            row = moved.argmax()
            raise InputError(
                f"X and {what} have their sample IDs in different orders (row {row} is "
                f"{str(a[row])!r:.60} in X and {str(b[row])!r:.60} in {what}); pass "
                f"{what}.loc[X.index], or {what}.to_numpy() to pair them by position, as a "
                "permutation test must"
            )
    return replace(entries, ids=None)


def _are_ids(a: Array | None, b: Array | None, fitting: bool) -> bool:
    """Text is. Numbers may be what filtering, shuffling or a fold has left of a default index."""
    if a is None or b is None or isinstance(a[0], str) or isinstance(b[0], str):
        return True
    if a.dtype.kind not in "iuf" or b.dtype.kind not in "iuf":
        return set(a.tolist()) == set(b.tolist())
    rising = [ids[0] for ids in (a, b) if (ids[1:] >= ids[:-1]).all()]
    if len(rising) == 2 or 0 in rising:
        return False
    # A training fold is too large a part of a default index to start beyond its own length.
    return np.array_equal(np.sort(a), np.sort(b)) or (fitting and min(*a, *b) > len(a))


def _has_feature_names(frame: Container, y: Container) -> bool:
    """Whether a kernel's columns are text that names no sample, as after `set_output("pandas")`."""
    samples = {*(ids_of(frame) or ()), *(as_ids(y) if isinstance(y, Mapping) else ids_of(y) or ())}
    return all(isinstance(name, str) and name.strip() not in samples for name in frame.columns)


def _in_training_order(estimator: BaseEstimator, X: Container) -> Container:
    names = list(getattr(estimator, "feature_names_in_", ()))
    if names and hasattr(X, "columns") and sorted(map(str, X.columns)) == sorted(names):
        return X[names]
    return X


def _is_table(X: Container) -> bool:
    """False for a dict, and for a list of strings or of other objects."""
    if sparse.issparse(X) or hasattr(X, "columns"):
        return True
    if isinstance(X, Mapping | Table) or (
        isinstance(X, list | tuple) and X and isinstance(X[0], str | bytes)
    ):
        return False
    try:
        cells = np.asarray(X)
    except ValueError:  # samples of different lengths
        return False
    return cells.ndim > 1 or cells.dtype.kind not in "OSUT"
