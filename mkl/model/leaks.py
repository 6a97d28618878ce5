"""Refuses the columns of a data frame that the readers of files would keep from the kernels."""

from collections.abc import Callable, Iterator, Mapping

from mkl.data import Table, Target
from mkl.data.header import Header
from mkl.data.id_columns import numeric_ids
from mkl.data.survival import other_endpoints
from mkl.errors import InputError
from mkl.kernels.specification import Kernels
from mkl.model.views import kernels_of_view
from mkl.wording import quoted, view_or_x


def refuse_leaks(
    frames: Mapping[str, Table], labels: Target, kernels: Callable[[], Kernels]
) -> None:
    """Refuse IDs and other endpoints, unless the kernels choose them or leave them out.

    `kernels` gives those for every view, or a `ByView`. It is called only if there is a doubt.
    """
    for view, table in frames.items():
        for column, fault in _suspects(table, labels):
            if _is_read_unasked(column, table.header, kernels_of_view(kernels(), view)):
                title = quoted(table.header.label(column))
                raise InputError(f"column {title} of {view_or_x(view)} {fault}")


def _suspects(table: Table, labels: Target) -> Iterator[tuple[int, str]]:
    """Columns, each with what is wrong with it and the remedy."""
    names = table.header.names or ()
    for column in numeric_ids(table):
        yield (
            column,
            "numbers the samples or subjects as IDs do, and as a feature could give the labels "
            f"away; leave it out, with .drop(columns={quoted(names[column])}), or if it is a "
            "measurement, standardise it or list it in a kernel's columns=",
        )
    if labels.kind == "survival" and (later := other_endpoints(names, labels.columns)):
        listed = ", ".join(quoted(names[column]) for column in later)
        for column in later:
            yield (
                column,
                "is titled as another endpoint, which as a feature would give the outcome away; "
                f"leave it out, with .drop(columns=[{listed}]), or if it was known at the start, "
                "rename it or list it in a kernel's columns=",
            )


def _is_read_unasked(column: int, header: Header, kernels: Kernels) -> bool:
    """Whether a kernel reads the whole table, and none has chosen this column."""
    from mkl.kernels.functions.bank import as_kernel  # these load scikit-learn
    from mkl.kernels.functions.nested import flattened

    reads_all = False
    for kernel in map(as_kernel, flattened(kernels)):
        if kernel.columns is None:
            reads_all |= kernel.keyword not in ("per_group", "per_set")
        elif column in header.find(kernel.columns):
            return False
    return reads_all
