"""The files that `mkl learn` writes. The ending of a name says what goes in it."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import mkl
from mkl.cli.summary import output_names
from mkl.errors import InputError
from mkl.fit import Fit
from mkl.io import Model, atomic_write, check_writable, write_table
from mkl.io.plain import plain

_CONTENTS = {
    "": "the model",
    ".npz": "the model",
    ".csv": "the weights",
    ".json": "the weights",
    ".npy": "the combined kernel",
}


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


def write(path: Path, fit: Fit, model: Model, inputs: Sequence[str]) -> None:
    suffix = path.suffix.lower()
    if suffix == ".csv":
        each = [f"_{name}" for name in output_names(model)] if fit.mu.ndim == 2 else [""]
        header = ["kernel", *(title + name for title in ("mu", "share") for name in each)]
        numbers = np.vstack([fit.mu, fit.share]).T.tolist()
        rows = ([name, *row] for name, row in zip(fit.names, numbers, strict=True))
        write_table(path, header, rows, inputs)
    elif suffix == ".json":
        weights = {"names": fit.names, "mu": fit.mu, "share": fit.share}
        with atomic_write(path, inputs) as file:
            file.write(json.dumps(plain(weights), indent=1).encode() + b"\n")
    elif suffix == ".npy":
        kernel = fit.kernel()
        with atomic_write(path, inputs) as file:
            np.save(file, kernel)
    else:
        mkl.save(model, path, inputs=inputs)
