"""Refuses data frames and covariates that hold the labels, and covariates that hold IDs."""

from collections.abc import Mapping

import numpy as np

from mkl.data import titles
from mkl.data.covariates import Covariates, is_levels
from mkl.data.dataset import Dataset
from mkl.data.entries import with_blanks
from mkl.data.label_copies import label_copies, titled_as_labels
from mkl.data.survival import other_endpoints
from mkl.data.table import Table
from mkl.data.target import Target
from mkl.errors import InputError
from mkl.wording import as_text, quoted, view_or_x


def refuse_labels_in_frames(frames: Mapping[str, Table], target: Target) -> None:
    """Refuse a copy of the labels that has their name."""
    for view, table in frames.items():
        if not (titled := titled_as_labels(table, target)):
            continue
        for column in sorted(set(titled).intersection(label_copies(table, target))):
            name = quoted(table.header.label(column))
            raise InputError(
                f"column {name} of {view_or_x(view)} is the labels themselves, or tells them "
                f"exactly; leave it out, with .drop(columns={name})"
            )


def refuse_labels_in_covariates(covariates: Covariates, target: Target) -> None:
    """Refuse a copy of the labels, under any name."""
    table = _as_table(covariates)
    for name in map(table.header.label, label_copies(table, target)):
        raise InputError(
            f"column {quoted(name)} of {covariates.columns[name].source} is the labels "
            "themselves, or tells them exactly; leave it out"
        )


def refuse_ids_in_covariates(covariates: Covariates, ids: list[str] | None) -> None:
    """Refuse distinct whole numbers that are titled as IDs, are the IDs, or count the rows.

    Samples are often numbered class by class, so such a column can give the labels away.
    """
    for name, column in covariates.columns.items():
        x = column.values[column.known]
        if is_levels(column) or len(x) < 8 or (x % 1).any() or len(np.unique(x)) < len(x):
            continue
        titled = titles.ID_IF_DISTINCT.fullmatch(name) or name.upper() == "FID"
        if titled or np.ptp(x) == len(x) - 1 or list(map(as_text, x.tolist())) == ids:
            raise InputError(
                f"column {quoted(name)} of {column.source} numbers the samples, like IDs; leave it "
                "out, or if it is a measurement, standardise it"
            )


def refuse_outcomes(data: Dataset) -> None:
    """Refuse tables and covariates that hold their survival outcome, and covariates another."""
    tables = {view_or_x(view): one for view, one in data.tables.items()}
    tables |= {f"the {role}": _as_table(side) for role, side in data.side_columns.items()}
    for what, table in tables.items():
        for column in titled_as_labels(table, data.target) or label_copies(table, data.target):
            name = quoted(table.header.label(column)) if table.header.names else str(column)
            raise InputError(
                f"column {name} of {what} has the name or the "
                "values of the time or the event, which as a feature would give the outcome away; "
                "leave it out, or if only its name is the same, rename it"
            )
    for role, side in data.side_columns.items():
        # A file's reader has left out those that the user did not ask for.
        names = [name for name, column in side.columns.items() if column.source == role]
        for column in other_endpoints(names, data.target.columns):
            raise InputError(
                f"column {quoted(names[column])} of the {role} is titled as another endpoint, "
                "which would give the outcome away; leave it out, or if it was known at the "
                "start, rename it"
            )


def _as_table(covariates: Covariates) -> Table:
    columns = covariates.columns.values()
    kind = object if any(map(is_levels, columns)) else float
    cells = [with_blanks(one.values, one.known).astype(kind) for one in columns]
    return Table(np.hstack(cells), names=list(covariates.columns))
