"""Alignment as a plain measure."""

from typing import Any

import numpy as np

from mkl.arrays import Floats
from mkl.formulations.criteria.alignment import Alignment
from mkl.formulations.labels import read_labels
from mkl.kernels.stacks.base import Stack
from mkl.kernels.stacks.convert import as_stack
from mkl.threads import own_threads


def alignment(K1: Any, K2: Any, center: bool = True) -> float:
    """The cosine between two kernels on the same samples. It is 0 if one is constant."""
    return float(alignment_table({"K1": K1, "K2": K2}, center)[0, 1])


def alignment_table(kernels: Any, center: bool = True) -> Floats:
    """The m × m table of `alignment` between base kernels."""
    with own_threads():
        S, inverse_norms = _gram(as_stack(kernels), center)
    return np.clip(S * inverse_norms * inverse_norms[:, None], -1, 1)


def label_alignments(kernels: Any, y: Any, center: bool = True) -> Floats:
    """Each kernel's alignment with the labels, as the criterion `Alignment` measures it."""
    stack, criterion = as_stack(kernels), Alignment(center)
    labels = criterion.labels(read_labels(y, stack.size, stack.ids))
    with own_threads():
        inverse_norms = _gram(stack, center)[1] / stack.units
        return criterion.inner_products(stack, labels) * inverse_norms


def _gram(stack: Stack, center: bool) -> tuple[Floats, Floats]:
    S = stack.gram(center)
    norms = np.sqrt(S.diagonal())
    return S, np.divide(1, norms, out=np.zeros(len(S)), where=norms > 1e-13 * stack.size)
