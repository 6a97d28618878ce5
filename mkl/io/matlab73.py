"""Reads MATLAB v7.3 files, which are HDF5 with the axes of every array reversed."""

import math
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mkl.io.paths import parsing


def declared_bytes(path: Path) -> int:
    sizes = []

    def count(_: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset):
            sizes.append(math.prod(node.shape) * node.dtype.itemsize)
        elif "MATLAB_sparse" in node.attrs:
            sizes.append(8 * int(node.attrs["MATLAB_sparse"]) * len(node["jc"]))

    with parsing(path, "MATLAB"), h5py.File(path, "r", locking=False) as file:
        file.visititems(count)
    return sum(sizes)


def read_variables(path: Path) -> dict[str, Any]:
    with parsing(path, "MATLAB"), h5py.File(path, "r", locking=False) as file:
        return _fields(file)


def _fields(group: Any) -> dict[str, Any]:
    names = [name for name in group if not name.startswith("#")]
    if any(not isinstance(group.get(name, getlink=True), h5py.HardLink) for name in names):
        raise ValueError("a variable is only a link")
    return {name: _plain(group[name]) for name in names}


def _plain(node: Any) -> Any:
    """Arrays, with lists for cells, dicts for structs, and None for MATLAB's own objects."""
    if "MATLAB_object_decode" in node.attrs:
        return None
    if isinstance(node, h5py.Group):
        return _dense(node) if "MATLAB_sparse" in node.attrs else _fields(node)
    if node.attrs.get("MATLAB_empty"):
        return np.array([], dtype=str)
    _require_stored(node)
    values = np.asarray(node[()])
    if h5py.check_ref_dtype(node.dtype):
        return [_plain(node.file[reference]) for reference in values.flat]
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in values.T])
    return values.T


def _require_stored(node: Any) -> None:
    """HDF5 gives zeros for data that it cannot find, and fetches data from other files."""
    if node.external or node.is_virtual:
        raise ValueError(f"the data of {node.name} are in another file")
    if node.dtype.kind == "f" and node.id.get_type() != h5py.h5t.py_create(node.dtype):
        raise ValueError(f"{node.name} has an unknown type of number")
    if node.chunks is None:
        whole = node.id.get_storage_size() == node.nbytes
    else:
        starts = [range(0, n, step) for n, step in zip(node.shape, node.chunks, strict=True)]
        stored: list[Any] = []
        node.id.chunk_iter(stored.append)
        filtered = node.id.get_create_plist().get_nfilters()
        size = math.prod(node.chunks) * node.dtype.itemsize
        whole = math.prod(map(len, starts)) == len({c.chunk_offset for c in stored}) and all(
            all(i in axis for i, axis in zip(chunk.chunk_offset, starts, strict=True))
            and (chunk.size == size or (filtered and not chunk.filter_mask))
            and node.id.read_direct_chunk(chunk.chunk_offset)  # fails if its index is damaged
            for chunk in stored
        )
    if not whole:
        raise ValueError(f"parts of {node.name} are missing")


def _dense(node: Any) -> Any:
    starts = node["jc"][()].astype(np.intp)
    dense = np.zeros((len(starts) - 1, int(node.attrs["MATLAB_sparse"])))
    if starts[-1]:
        columns = np.repeat(np.arange(len(dense)), np.diff(starts))
        dense[columns, node["ir"][: starts[-1]]] = node["data"][: starts[-1]]
    return dense.T
