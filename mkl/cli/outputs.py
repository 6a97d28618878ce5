"""The files that `mkl learn` and `mkl embed` write. The ending of a name says what goes in it."""

import csv
import json
import os
import re
import struct
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

import mkl
from mkl.arrays import Floats
from mkl.cli.summary import output_names, variance_fields
from mkl.cli.variance import Report
from mkl.errors import InputError
from mkl.io import atomic_write, check_writable, write_table
from mkl.model.model import Model
from mkl.path_types import PathLike
from mkl.plain import plain

_CONTENTS = {
    "": "the model",
    ".npz": "the model",
    ".csv": "the weights",
    ".json": "the weights",
    ".npy": "the combined kernel",
}
# An .npy has no room for a name, but may pad its header. Ours is known by a length of 320 bytes.
_NPY_HEADER = 310
_NPY_START = np.lib.format.magic(1, 0) + struct.pack("<H", _NPY_HEADER)
_STARTS = {
    "the combined kernel": re.escape(_NPY_START) + rb"[^\n]*'descr': '<f8'",
    "the problem": rb"\* Multiple-kernel learning: ",
    "the coordinates": rb"id,component_1(,component_\d+)*(,cluster)?(,far_from_training)?\r\n",
    "the picture": rb"(?s)\x89PNG.{37}Software\0mkl embed"
    rb'|<\?xml version="1.0" encoding="utf-8" standalone="no"\?>\s*<!DOCTYPE.{,999}>mkl embed<',
}
# The title of a table's first column, and those of all its others.
_TITLES = {
    "the weights": ("kernel", r"(mu|share|part)(_.*)?"),
    "the predictions": (
        "id",
        r"(prediction|score|std)(_.*)?|risk|survival_at_.+|seen_in_training|far_from_training",
    ),
    "the variance explained": ("component", "variance_explained"),
    "the components' features": ("view", r"feature|(importance|sign)_component_\d+"),
}
_WEIGHT_KEYS = (
    ["names", "mu", "share"],
    ["names", "mu", "share", "mu_se", "noise", "log_likelihood", "variance"],
)


def at(path: str, C: float | None) -> Path:
    """The name of an output for one value of a path: model.npz becomes model_C0.1.npz."""
    name = Path(os.path.expanduser(path))
    if C is None or not name.name:
        return name
    return name.with_name(f"{name.stem}_C{repr(C).removesuffix('.0')}{name.suffix}")


def contents(path: Path) -> str:
    if path.suffix.lower() not in _CONTENTS:
        raise InputError(
            f"cannot tell what to write to {path}; end its name in .npz for the model, .csv or "
            ".json for the weights alone, or .npy for the combined kernel"
        )
    return _CONTENTS[path.suffix.lower()]


def check_all(paths: Sequence[Path], inputs: Sequence[str]) -> None:
    """Refuse now what could not be written after the work."""
    taken = set()
    for path in paths:
        check_writable(path, inputs)
        if (place := os.path.realpath(path)) in taken:
            raise InputError(f"{path} is named for two outputs; give each its own name")
        taken.add(place)


def require_same_kinds(outputs: Mapping[Path, str], predictions: Path | None) -> None:
    for path, kind in outputs.items():
        require_replaceable(path, kind)
    if predictions:
        require_replaceable(predictions, "the predictions")


def require_replaceable(path: PathLike, kind: str) -> None:
    """Only an earlier output of the same kind is replaced. Anything else may be the user's data."""
    if os.path.isfile(path) and os.path.getsize(path) and not _holds(path, kind):
        raise InputError(
            f"cannot write {kind} to {path}: it exists, and is no earlier output of that kind; "
            "choose another name, or remove it"
        )


def _holds(path: PathLike, kind: str) -> bool:
    """Whether we wrote the file. One that cannot be read, or that was added to, is the user's."""
    with suppress(ValueError, KeyError, EOFError, csv.Error, zipfile.BadZipFile):
        if kind == "the model":
            return zipfile.is_zipfile(path) and _is_model(path)
        if kind == "the weights" and Path(path).suffix.lower() == ".json":
            content = json.loads(Path(path).read_bytes())
            return isinstance(content, dict) and list(content) in _WEIGHT_KEYS
        if kind in _TITLES:
            return _has_titles(path, *_TITLES[kind])
        with open(path, "rb") as file:
            return bool(re.match(_STARTS[kind], file.read(1 << 20)))
    return False


def _is_model(path: PathLike) -> bool:
    with np.load(path, allow_pickle=False) as archive:
        listed = {"contents", *archive["contents"].tolist()}
        return "format_version" in archive and listed == set(archive)


def _has_titles(path: PathLike, first: str, others: str) -> bool:
    with open(path, encoding="utf-8", newline="") as file:
        titles = next(csv.reader(file))
    ours = all(re.fullmatch(others, title, re.DOTALL) for title in titles[1:])
    return ours and len(titles) > 1 and titles[0] == first


def write(path: Path, model: Model, combined: Callable[[], Floats], inputs: Sequence[str]) -> None:
    """Write what the name's ending asks for. `combined` computes the learned kernel."""
    suffix = path.suffix.lower()
    if suffix == ".csv":
        write_table(path, *_weight_table(model), inputs)
    elif suffix == ".json":
        weights: dict[str, object] = {"names": model.names, "mu": model.mu, "share": model.share}
        weights |= variance_fields(model)
        with atomic_write(path, inputs) as file:
            file.write(json.dumps(plain(weights), indent=1).encode() + b"\n")
    elif suffix == ".npy":
        kernel = np.ascontiguousarray(combined())
        layout = repr(np.lib.format.header_data_from_array_1_0(kernel))
        with atomic_write(path, inputs) as file:
            file.write(_NPY_START + layout.ljust(_NPY_HEADER - 1).encode() + b"\n")
            file.write(kernel.data)
    else:
        mkl.save(model, path, inputs=inputs)


def _weight_table(model: Model) -> tuple[list[str], list[list[object]]]:
    if report := Report.of(model):
        titles, rows = report.csv()
    else:
        titles, numbers = ["mu", "share"], np.vstack([model.mu, model.share]).T.tolist()
        rows = [[name, *row] for name, row in zip(model.names, numbers, strict=True)]
    each = [f"_{name}" for name in output_names(model)] if model.mu.ndim == 2 else [""]
    return ["kernel", *(title + name for title in titles for name in each)], rows
