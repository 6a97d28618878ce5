"""From what a caller gives to a source of kernels, with any labels, IDs and groups in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mkl.errors import InputError
from mkl.evaluation.sources import Matrices, Tables
from mkl.fit import Fit
from mkl.io.dataset import Dataset
from mkl.io.features import Views
from mkl.io.model import Model
from mkl.io.views import as_views
from mkl.kernels import Preparation
from mkl.kernels.stacks.convert import as_stack, ids_of
from mkl.kernels.stacks.stored import StoredStack
from mkl.memory import require_memory


@dataclass(frozen=True)
class Given:
    source: Matrices | Tables
    ids: Any
    y: Any = None
    groups: Any = None
    remarks: tuple[str, ...] = ()


def given(data: Any, bank: Any, n_features: int | None, preparation: Preparation | None) -> Given:
    if isinstance(data, Fit | Model):
        raise InputError(
            "a learned model's weights have seen the labels, so none of its own samples is held "
            "out; evaluate the original kernels, or score new samples with predict"
        )
    if n_features is not None and (preparation or (bank is None and not isinstance(data, Views))):
        raise InputError("n_features approximates kernels of raw data, with no preparation")
    source: Matrices | Tables
    if isinstance(data, Views):
        names = [view.name for view in data.views]
        by_view = isinstance(bank, dict) and set(bank) == set(names)
        kernels = bank if by_view else dict.fromkeys(names, bank)
        source = Tables(as_views(data), kernels, n_features, preparation)
    elif bank is not None:
        if isinstance(data, Dataset):
            raise InputError("these are kernels already; leave out the bank")
        return Given(
            Tables(as_views({"X": data}), {"X": bank}, n_features, preparation), ids_of(data)
        )
    else:
        read = isinstance(data, Dataset)
        stack = as_stack(data.kernels, data.names, data.ids) if read else as_stack(data)
        source = _matrices(stack, preparation)
        if not read:
            return Given(source, stack.ids)
    return Given(source, data.ids, data.y, data.groups, tuple(data.remarks))


def _matrices(stack: Any, preparation: Preparation | None) -> Matrices:
    if not isinstance(stack, StoredStack):
        raise InputError(
            "this stack's bandwidths were fitted on all its samples; give the features, with bank="
        )
    if not preparation:
        _ = stack.summary  # refuses a bad entry now, and by its place among all the samples
    K = stack.matrices
    floats = isinstance(K, np.ndarray) and K.dtype.kind == "f" and K.flags.c_contiguous
    if not floats:
        single = all(matrix.dtype == np.float32 for matrix in K)
        needed = (4.0 if single else 8.0) * len(stack) * stack.size**2
        require_memory(needed, "a copy of the kernels", "save them as one (m, N, N) array")
        K = np.array(K, np.float32 if single else float, order="C")
    return Matrices(np.asarray(K), stack.names, preparation)
