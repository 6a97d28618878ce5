"""Predictions by sample ID."""

from dataclasses import dataclass

from mkl.arrays import Array, Floats


@dataclass(frozen=True)
class Predictions:
    """For n samples. Where the files have no IDs, the rows are counted from 0."""

    ids: list[str]
    predicted: Array  # (n,), or (n, T) for several labels or outputs
    scores: Floats  # (n,), or (n, T)
    seen: Array  # (n,): whether the model used the label of this sample, or of one just like it
    y: Array | None  # the true labels, if the files hold any
    remarks: list[str]
