"""The one join by ID, of views, labels, groups, weights and folds, from files or from Python."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import filterfalse

import numpy as np

from mkl.arrays import Array
from mkl.data.absence import is_on_absence, remarks_on_absence
from mkl.data.containers import Container, has_default_labels, ids_of
from mkl.data.dataset import Dataset, Reading
from mkl.data.entries import Entries
from mkl.data.frames import frames_among, refuse_transposed, refuse_unused_ids
from mkl.data.ids import are_shuffled_counts
from mkl.data.leaks import (
    refuse_ids_in_covariates,
    refuse_labels_in_covariates,
    refuse_labels_in_frames,
)
from mkl.data.markers import Markers
from mkl.data.matching import JoinedViews
from mkl.data.matrices import Matrices, ReadyStack, as_parts
from mkl.data.table import Table
from mkl.errors import InputError
from mkl.wording import quoted, view_or_x


def join(
    tables: Mapping[str, Container] | None = None,
    matrices: Container = None,
    y: Container = None,
    *,
    names: Sequence[str] | None = None,
    groups: Container = None,
    sample_weight: Container = None,
    splits: Container = None,
    covariates: Container = None,
    confounders: Container = None,
    unlabelled: Markers = None,
    missing: str = "refuse",
    remarks: Iterable[str] = (),
    reading: Reading | None = None,
) -> Dataset:
    """Bring views and labels onto one axis of samples, in the order in which those first appear.

    Whatever has IDs is matched by ID, or refused. What has none is taken in the order given.

    Parameters
    ----------
    tables : dict, optional
        Views of features by name: each a `Table`, or anything that one is made from.
    matrices : optional
        Kernels or distances, in any form that `mkl.learn` takes, or several `Matrices`. If they
        come from an iterator that keeps no reference, each is released once it is reordered.
    y : array-like, Series, dict by ID or Entries, optional
        Labels: see `Target.read`. Without IDs, a shorter y labels the first samples.
        A list of `Entries`, from several files, must agree.
    names : list of str, optional
        Of the matrices, in place of their own.
    groups, sample_weight, splits : optional
        In the same forms as y. `splits` has a column for each repeat.
    covariates, confounders : DataFrame, dict of columns, Series or array, optional
        Columns of numbers or of levels. A labelled sample may have no gap in them.
    unlabelled : value or list of values, optional
        Labels that mean "no label".
    missing : "refuse", "fill", "drop" or "zero"
        What becomes of a sample that some view lacks. "fill" keeps it, for a fit to fill in, and
        so it does gaps in tables. "zero" keeps it, with similarity 0 in the matrices that lack it.
    remarks, reading : optional
        What a reader of files has to say, and how it read them.

    Examples
    --------
    >>> import pandas as pd
    >>> rna = pd.DataFrame({"gene": [1.0, 2.0, 3.0]}, index=["a", "b", "c"])
    >>> join({"rna": rna}, y={"c": "ill", "a": "well"}).y.tolist()
    ['well', '', 'ill']
    """
    beside = {"covariates": covariates, "confounders": confounders}
    refuse_unclear_order(
        tables, matrices, y=y, groups=groups, sample_weight=sample_weight, folds=splits, **beside
    )
    own_tables = {str(name): as_table(name, X) for name, X in (tables or {}).items()}
    refuse_transposed(frames_among(own_tables), y)
    parts = [] if matrices is None else as_parts(matrices, names)
    for index in range(len(parts)):  # in place, so that no two copies of all are alive
        parts[index] = parts[index].square()
    views = JoinedViews.of(own_tables, parts, list(remarks))
    data = views.annotated(y, unlabelled, groups, sample_weight, splits, covariates, confounders)
    _refuse_matrix_per_sample(parts, data)
    data = views.arranged(data, missing, square=True)
    frames = frames_among(data.tables)
    refuse_unused_ids(frames)
    refuse_labels_in_frames(frames, data.target)
    for columns in data.side_columns.values():
        refuse_ids_in_covariates(columns, data.ids)
        refuse_labels_in_covariates(columns, data.target)
    if data.fills:
        data.remarks.extend(remarks_on_absence(data, training=True))
    return replace(data, reading=reading)


def rejoined(
    data: Dataset,
    y: Container = None,
    *,
    groups: Container = None,
    sample_weight: Container = None,
    splits: Container = None,
    covariates: Container = None,
    confounders: Container = None,
    missing: str = "refuse",
) -> Dataset:
    """A dataset with whichever of these are given in place of its own, joined as by `join`."""
    missing = "fill" if data.fills and missing == "refuse" else missing
    is_same = missing == ("fill" if data.fills else "refuse")
    new = (y, groups, sample_weight, splits, covariates, confounders)
    if is_same and all(given is None for given in new):
        return data
    target = data.target
    if y is None and not target.absent:
        y = Entries(target.values.T, target.known.T, "y", data.ids, target.columns)
        y = replace(y, survival=target.kind == "survival")

    def either(given: Container, own: Array | None, what: str) -> Container:
        return given if given is not None or own is None else Entries.of(own, what, data.ids)

    own = {role: columns.with_ids(data.ids) for role, columns in data.side_columns.items()}
    weighted = (data.sample_weight != 1).any()
    return join(
        data.tables,
        data.matrices,
        y,
        groups=either(groups, data.groups, "groups"),
        sample_weight=either(sample_weight, data.sample_weight if weighted else None, "weights"),
        splits=either(splits, data.splits, "folds"),
        covariates=own.get("covariates") if covariates is None else covariates,
        confounders=own.get("confounders") if confounders is None else confounders,
        missing=missing,
        remarks=filterfalse(is_on_absence, data.remarks),
        reading=data.reading,
    )


def joined_matrices(given: Container, names: Sequence[str] | None = None) -> Matrices:
    """Square matrices alone, joined as `join` does. `Matrices` have been joined already."""
    matrices = given if isinstance(given, Matrices) else join(matrices=given, names=names).matrices
    if matrices is None:
        raise InputError("there are no kernels; give at least one N × N matrix")
    return matrices


def sort_views(
    X: Container, precomputed: bool | Collection[str] = False
) -> tuple[dict[str, Container], Container]:
    """What a caller holds, as the `tables` and the `matrices` of `join` and `align`.

    X is one table, whose view gets the name "", or a dict of views. A dict of nothing but vectors
    is one table. `precomputed` names the views that are matrices, or says that all are.
    """
    if precomputed is True:
        return {}, X
    if not isinstance(X, Mapping) or not (precomputed or any(map(is_view, X.values()))):
        return {"": X}, None
    tables = {str(name): view for name, view in X.items()}
    matrices = {name: tables.pop(name) for name in list(tables) if name in (precomputed or ())}
    return tables, matrices or None


def is_view(given: Container) -> bool:
    """Whether an entry of a dict is a table or a matrix, and not one column."""
    if isinstance(given, list | tuple):
        return bool(given) and np.ndim(given[0]) == 1
    return isinstance(given, Table | Mapping) or len(getattr(given, "shape", ())) == 2


@contextmanager
def blaming(view: str) -> Iterator[None]:
    """Refusals inside say which view they are about, if it has a name."""
    try:
        yield
    except InputError as error:
        if not view:
            raise
        raise InputError(f"view {quoted(view)}: {error}") from error


def as_table(name: str, X: Container) -> Table:
    """The table of one view."""
    with blaming(name):
        return X if isinstance(X, Table) else Table(X)


def refuse_unclear_order(
    tables: Mapping[str, Container] | None, matrices: Container, **others: Container
) -> None:
    """Beside IDs that are 0, 1, 2, … in another order, a default index may be IDs or positions."""
    views = {view_or_x(name): X for name, X in (tables or {}).items()}
    if isinstance(matrices, Mapping):
        views |= {f"kernel {quoted(name)}": K for name, K in matrices.items()}
    elif isinstance(matrices, list | tuple):
        views |= {f'kernel "K{i}"': K for i, K in enumerate(matrices) if hasattr(K, "iloc")}
    else:
        views["the kernel"] = matrices
    given = views | others
    counting = next((what for what, one in given.items() if has_default_labels(one)), None)
    if counting is None:
        return
    # Labels and weights may differ in this way where the views have no index to go by.
    rivals = given if counting in views else views
    for what, one in rivals.items():
        ids = one.ids if isinstance(one, Table | Matrices | ReadyStack) else ids_of(one)
        if ids is not None and "0" in ids and are_shuffled_counts(ids):
            raise InputError(
                f"{counting} is indexed 0, 1, 2, … and {what} by those numbers in another order, "
                "so they may pair by ID or by position; reorder one with .loc, or pass its "
                ".to_numpy()"
            )


def _refuse_matrix_per_sample(parts: list[Matrices], data: Dataset) -> None:
    """A stack of connectomes has the shape of kernels, with the regions in place of samples."""
    count = sum(map(len, parts))
    if count == data.listed and count >= 10 and parts[0].source:
        raise InputError(
            f"there are {count} labels and {count} matrices of {len(data)} x {len(data)}, as if "
            "each sample had a matrix, such as a connectome; if so, save each as one row of a "
            "table, and pass --kernel; if they are kernels, fill the labels up to "
            f"{len(data)} with NA"
        )
