"""Public data sets, from a folder of CSV files that have a header and the target last."""

from pathlib import Path

import numpy as np

from mkl.arrays import Array, Floats


def read_table(name: str, folder: Path) -> tuple[Array, Array]:
    """The features and the target, as text."""
    found = sorted(Path(folder).glob(f"{name}.csv*"))
    if not found:
        raise SystemExit(f"there is no {name}.csv or {name}.csv.gz in {folder}")
    cells = np.loadtxt(found[0], str, delimiter=",", skiprows=1)
    return cells[:, :-1], cells[:, -1]


def two_classes(name: str, folder: Path) -> tuple[Floats, Floats]:
    """Numeric features, and +1 for the class that sorts first, else −1."""
    features, target = read_table(name, folder)
    return features.astype(float), np.where(target == np.unique(target)[0], 1.0, -1.0)
