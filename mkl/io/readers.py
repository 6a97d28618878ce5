"""The readers that users call."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

import numpy as np

from mkl.data import Covariates, Dataset, Entries, Layout, join, titles
from mkl.data.absence import is_on_absence, remarks_on_absence
from mkl.data.dataset import Titles
from mkl.data.markers import Markers
from mkl.data.matching import require_rule
from mkl.errors import InputError
from mkl.io.contents import Features
from mkl.io.covariate_files import CovariateFiles, listed
from mkl.io.leaks import without_labels
from mkl.io.matrices import settle_kernels
from mkl.io.paths import require_file, stem
from mkl.io.reading import Reading
from mkl.io.roles import Roles, as_texts
from mkl.io.row_pairing import require_clear_rows
from mkl.io.sources import Sources, keep_one_family, read_labels, read_sources
from mkl.io.survival_columns import as_survival, require_both, survival_columns
from mkl.path_types import PathLike, Paths
from mkl.wording import as_text, listing


def read_dataset(
    inputs: Paths,
    labels: PathLike | None = None,
    *,
    tables: bool | Collection[str] = True,
    column: Titles = None,
    groups: str | None = None,
    id_column: Titles = None,
    feature_columns: Titles = None,
    ignore_columns: Titles = None,
    unlabelled: Markers = None,
    missing: str = "refuse",
    sample_weight: PathLike | None = None,
    sample_weight_column: str | int | None = None,
    splits: PathLike | None = None,
    covariates: Paths | None = None,
    covariate_columns: Titles = None,
    confounders: Paths | None = None,
    confounder_columns: Titles = None,
    categorical: Titles = None,
    time: str | int | None = None,
    event: str | int | None = None,
    event_values: Markers = None,
    transpose: Sequence[PathLike] | None = None,
) -> Dataset:
    """Read any mix of tables, kernels and distances, and join them and their labels by ID.

    Parameters
    ----------
    inputs : path or list of paths
        Files, folders or patterns.
    labels : path, optional
        A file of labels, in place of any that the inputs hold.
    tables : bool or list of str
        If True, a file with the same samples on both axes is a kernel or distances, and any other
        is a table of features. If False, all must be kernels or distances. A list is as True, and
        names the views that are tables whatever they look like.
    column : title, number from 1, a list of those, or "all", optional
        The columns or variables of labels.
    groups : str, optional
        The column or variable that says which samples belong together.
    id_column : title or list of titles, optional
        The IDs, where their title does not show it. Each file is joined by the first that it has.
    feature_columns, ignore_columns : title or list of titles, optional
        Columns that are features whatever they look like, and columns to leave out.
    unlabelled : value or list of values, optional
        Labels that mean "no label", or "none" if every value is a label.
    missing : "refuse", "fill", "drop" or "zero"
        What becomes of samples that some views lack. See `mkl.data.join`.
    sample_weight, splits : path, optional
        Files of a weight for each sample, and of fixed folds.
    sample_weight_column : title or number from 1, optional
        The column of those weights.
    covariates, confounders : path or list of paths, optional
        Tables of these.
    covariate_columns, confounder_columns : title or list of titles, optional
        The columns to take. By default, all that do not hold IDs, labels, groups or weights.
    categorical : title or list of titles, optional
        Those of their columns whose numbers are codes for levels.
    time, event : title or number from 1, optional
        For survival, the two columns or variables of labels. If one is given, the other is by
        default that of its own name.
    event_values : value or list of values, optional
        Those that mark an event, if they are not 1, true or a word such as "dead". All others mean
        censoring.
    transpose : list of paths, optional
        Tables with a column for each sample, where no labels' IDs show it. With a list, even an
        empty one, any other table is refused unless a title or another input shows that its rows
        are samples.

    Returns
    -------
    Dataset
        Its `remarks` say what was assumed, and `reading.lines()` how each file was read.

    Examples
    --------
    >>> import mkl
    >>> mkl.io.write_table("rna.csv", ["id", "TP53", "MYC"], [["a", 0.5, 1.5], ["b", 2.5, 0.1]])
    >>> mkl.io.write_table("status.csv", ["id", "label"], [["b", "ill"], ["a", "well"]])
    >>> data = mkl.io.read_dataset("rna.csv", labels="status.csv")
    >>> data.ids, data.y.tolist()
    (['a', 'b'], ['well', 'ill'])
    """
    require_rule(missing)
    survival = survival_columns(time, event, event_values, column)
    column = survival or column
    if survival and unlabelled is None:
        unlabelled = ""  # a time of −1 is an error, and no question
    roles = Roles(
        labels=as_texts(column),
        groups=groups,
        ids=as_texts(id_column),
        features=as_texts(feature_columns),
        ignored=as_texts(ignore_columns),
        markers=as_texts(unlabelled),
        labelled=bool(as_texts(column)),
        event_values=as_texts(event_values),
        turned=None if transpose is None else tuple(map(os.path.realpath, transpose)),
    )

    def kind(path: Path) -> bool | None:
        if isinstance(tables, bool):
            return None if tables else False
        return True if stem(path) in tables else None

    remarks: list[str] = []
    found = read_sources(inputs, labels, roles, kind, None, remarks)
    if survival:
        require_both(found, survival)
    found.require(roles)
    for source in found.views:
        settle_kernels(source, remarks)
    keep_one_family(found, remarks)
    weights = _sample_weights(sample_weight, sample_weight_column, found, roles, remarks)
    folds = _side_file("--splits", splits, "all", found, roles, remarks)
    files = {
        "covariates": (covariates, as_texts(covariate_columns)),
        "confounders": (confounders, as_texts(confounder_columns)),
    }
    beside = _side_columns(files, as_texts(categorical), survival, found, roles, weights, remarks)
    if transpose is not None and not found.labels:
        side = (column.ids for own in beside.values() for column in own.columns.values())
        require_clear_rows(found.views, side)
    data = join(
        {table.name: source.table(table) for source in found.views for table in source.tables},
        found.released() if any(source.matrices for source in found.views) else None,
        found.labels,
        groups=found.groups,
        sample_weight=weights,
        splits=folds,
        covariates=beside.get("covariates"),
        confounders=beside.get("confounders"),
        unlabelled=unlabelled,
        missing=missing,
        remarks=remarks,
    )
    if survival:
        data = as_survival(data, roles.event_values, missing)
    clean = {
        name: without_labels(table, data.target, roles, data.remarks)
        for name, table in data.tables.items()
    }
    is_narrower = any(clean[name] is not table for name, table in data.tables.items())
    data = replace(data, tables=clean)
    if data.fills and (is_narrower or survival):  # the join counted other columns, and no events
        kept = filterfalse(is_on_absence, data.remarks)
        data = replace(data, remarks=[*kept, *remarks_on_absence(data, training=True)])
    for table in clean.values():
        if repeated := sorted(table.header.repeated):
            data.remarks.append(
                f"{table.source} has several features named {listing(repeated)}. Only their order "
                "tells them apart, so later tables must list the features in the same order."
            )
    return replace(data, reading=Reading.of(found, roles, missing, data))


def read(
    inputs: Paths,
    labels: PathLike | None = None,
    column: Titles = None,
    unlabelled: Markers = None,
    missing: str = "refuse",
    groups: str | None = None,
    *,
    id_column: Titles = None,
) -> Dataset:
    """Read m kernels or distance matrices on N samples.

    Parameters
    ----------
    inputs : path or list of paths
        Files, folders or patterns.
    labels, column, unlabelled, missing, groups, id_column
        As for `read_dataset`.

    Returns
    -------
    Dataset
        With `kernels` (m, N, N), `names`, `y`, `ids`, `groups` and `remarks`.
    """
    return read_dataset(
        inputs,
        labels,
        tables=False,
        column=column,
        groups=groups,
        id_column=id_column,
        unlabelled=unlabelled,
        missing=missing,
    )


def read_views(
    inputs: Paths,
    labels: PathLike | None = None,
    column: Titles = None,
    unlabelled: Markers = None,
    missing: str = "refuse",
    groups: str | None = None,
    *,
    id_column: Titles = None,
    feature_columns: Titles = None,
    ignore_columns: Titles = None,
) -> Dataset:
    """Read a table for each view, and any kernels beside them.

    Parameters
    ----------
    inputs : path or list of paths
        Files, folders or patterns.
    labels, column, unlabelled, missing, groups, id_column, feature_columns, ignore_columns
        As for `read_dataset`.

    Returns
    -------
    Dataset
        With `tables` by name, `y`, `ids`, `groups` and `remarks`.
    """
    return read_dataset(
        inputs,
        labels,
        column=column,
        groups=groups,
        id_column=id_column,
        feature_columns=feature_columns,
        ignore_columns=ignore_columns,
        unlabelled=unlabelled,
        missing=missing,
    )


def read_features(
    path: PathLike,
    column: Titles = None,
    unlabelled: Markers = None,
    *,
    id_column: Titles = None,
    feature_columns: Titles = None,
    ignore_columns: Titles = None,
) -> Features:
    """Read one table of N samples by d features.

    Parameters
    ----------
    path : str or Path
        The file.
    column, unlabelled, id_column, feature_columns, ignore_columns
        As for `read_dataset`.

    Returns
    -------
    Features
        With `values` (N, d), `columns`, `ids`, `y` and `remarks`.
    """
    data = read_dataset(
        path := require_file(path),
        tables=[stem(path)],
        column=column,
        id_column=id_column,
        feature_columns=feature_columns,
        ignore_columns=ignore_columns,
        unlabelled=unlabelled,
    )
    if len(data.tables) != 1:
        raise InputError(f"{path} holds {len(data.tables)} tables; read it with mkl.io.read_views")
    ((name, table),) = data.tables.items()
    columns = list(table.header.names or map(str, range(1, table.header.count + 1)))
    values = table.cells() if table.sparse is None else table.sparse
    return Features(name, values, columns, data.ids, data.y, data.remarks)


def read_blocks(
    inputs: Paths,
    names: Sequence[str],
    train_ids: Sequence[str] | None,
    n_train: int,
    labels: PathLike | None = None,
    column: Titles = None,
    unlabelled: Markers = "none",
    missing: str = "refuse",
    symmetrize: bool = False,
    *,
    id_column: Titles = None,
) -> Dataset:
    """Read test × train blocks, in the order of a model's kernels and training samples.

    Parameters
    ----------
    names : list of m str
        The model's kernels.
    train_ids, n_train
        Its training samples' IDs, or None, and their number N. Of a square file with IDs, the test
        samples are all others, or these if there are no others.
    symmetrize : bool
        Whether to average k(x, z) and k(z, x) where a file has both.
    inputs, labels, column, unlabelled, missing, id_column
        As for `read_dataset`.

    Returns
    -------
    Dataset
        With `kernels` (m, n, N), `diagonals`, `ids`, `y` and `remarks`.
    """
    ids = None if train_ids is None else list(map(as_text, train_ids))
    expected = Layout({}, tuple(names), n_train, ids, symmetrize=symmetrize)
    return Reading(Roles(markers=as_texts(unlabelled)), missing).read(
        inputs, expected, labels=labels, column=column, id_column=id_column
    )


def _side_file(
    flag: str,
    path: PathLike | None,
    column: Titles,
    found: Sources,
    roles: Roles,
    remarks: list[str],
) -> Entries | None:
    """Weights or folds, which a file holds as it would labels."""
    if path is None:
        return None
    (ids, size), own = found.samples(), Roles(as_texts(column), ids=roles.ids, labelled=True)
    try:
        return read_labels(path, own, ids, [size], remarks, found.people).labels
    except InputError as error:
        cause = str(error) if column else str(error).replace("--column", f"{flag}-column")
        raise InputError(f"{flag}: {cause}") from error


def _side_columns(
    files: Mapping[str, tuple[Paths | None, tuple[str, ...]]],
    categorical: tuple[str, ...],
    survival: tuple[str, ...],
    found: Sources,
    roles: Roles,
    weights: Entries | None,
    remarks: list[str],
) -> dict[str, Covariates]:
    """The covariates and the confounders, each from its files and its choice of columns."""
    beside = {}
    for role, (given, columns) in files.items():
        if paths := listed(given):
            chosen = CovariateFiles(paths, columns, categorical, survival)
            beside[role] = chosen.read(found, roles, remarks, weights)
        elif columns:
            raise InputError(f"--{role[:-1]}-columns chooses from a file; name it with --{role}")
    taken = {name.lower() for own in beside.values() for name in own.columns}
    if idle := [name for name in categorical if name.lower() not in taken]:
        raise InputError(f"no covariate or confounder is {listing(idle)}; check --categorical")
    return beside


def _sample_weights(
    path: PathLike | None, column: Titles, found: Sources, roles: Roles, remarks: list[str]
) -> Entries | None:
    weights = _side_file("--sample-weight", path, column, found, roles, remarks)
    if weights is not None and column is None:
        same = any(np.array_equal(weights.values, y.values) for y in found.labels or ())
        if same or any(map(titles.LABEL.fullmatch, weights.columns)):
            raise InputError(f"{path} holds labels; name its weights with --sample-weight-column")
    return weights
