"""An evaluation as JSON and as tables."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import TypeAlias

import numpy as np

from mkl.arrays import Array
from mkl.evaluation import features
from mkl.evaluation.files import FILES, check_folder
from mkl.evaluation.results import Results
from mkl.io.writing import atomic_write, write_table
from mkl.model.merit import observed
from mkl.path_types import PathLike, Paths
from mkl.plain import Plain, plain
from mkl.wording import as_text

Columns: TypeAlias = dict[str, Sequence[object]]

_TASKS = {"values": "regression", "survival": "survival"}


def as_json(found: Results) -> dict[str, Plain]:
    """Everything, as strict JSON values."""
    keys = ("verdict", "metric", "scores", "intervals", "differences", "chance", "majority_rate")
    more = ("confusion", "kernels", "views", "features", "remarks", "reading", "command")
    values = {key: getattr(found, key) for key in (*keys, *more)}
    values |= {
        "task": _TASKS.get(found.target.kind or "", "classification"),
        "risk_groups": found.risk_groups,
        "classes": found.target.classes,
        "permutation": {"p_value": found.p_value, "scores": found.null} if found.null else None,
        "settings": found.settings,
        "versions": found.versions,
        "names": found.names,
        "splits": list(_splits(found)),
    }
    return plain(values)


def save(found: Results, folder: PathLike, inputs: Paths) -> None:
    """Write the files into a folder, which is made if need be."""
    check_folder(folder, inputs)
    Path(folder).mkdir(exist_ok=True)
    whole, *tables = (Path(folder, name) for name in FILES)
    with atomic_write(whole, inputs) as file:
        file.write(json.dumps(as_json(found), allow_nan=False).encode() + b"\n")
    makers = _predictions, _folds, _kernels, _views, _features
    for path, make in zip(tables, makers, strict=True):
        columns = make(found)
        write_table(path, list(columns), zip(*columns.values(), strict=True), inputs)


def _flat(columns: Array) -> Array:
    return columns[:, 0] if columns.shape[1] == 1 else columns


def _splits(found: Results) -> Iterator[dict[str, object]]:
    target, ids = found.target, np.array(found.ids, object)
    for split, outcome in zip(found.splits, found.outcomes, strict=True):
        fields: dict[str, object] = {"repeat": split.repeat + 1, "test": ids[split.test]}
        is_all_others = len(split.train) + len(split.test) == target.labelled.sum()
        if found.settings["folds"] == "fixed" or not is_all_others:
            fields["train"] = ids[split.train]
        for method, trained in outcome.methods.items():
            predictions = target.decide(trained.scores).reshape(len(split.test), -1)
            fields[method] = {
                **{key: getattr(trained, key) for key in ("C", "p", "kernel")},
                "predictions": _flat(predictions),
                "scores": _flat(trained.scores),
            }
        fields |= {key: getattr(outcome, key) for key in ("mu", "scale", "share", "gap")}
        if outcome.names != found.names:
            fields["names"] = outcome.names
        yield fields


def _predictions(found: Results) -> Columns:
    tested, sizes = found.tested, [len(split.test) for split in found.splits]
    classes = None if tested.classes is None else [as_text(c) for c in plain(tested.classes)]

    def cells(values: Array) -> Array:
        return values.astype(object) if classes is None else np.array(classes, object)[values]

    columns: Columns = {
        "id": [found.ids[row] for row in found.rows],
        "split": np.repeat(np.arange(1, len(sizes) + 1), sizes).tolist(),
        "repeat": np.repeat([split.repeat + 1 for split in found.splits], sizes).tolist(),
    }
    if tested.kind == "survival":
        columns |= {
            "time": tested.time.tolist(),
            "event": tested.event.astype(int).tolist(),
        }
    else:
        columns |= _titled("truth", np.where(tested.known.T, cells(observed(tested)), ""))
    for method in found.scores:
        columns |= _titled(method, cells(found.decided(method)))
    if classes is not None:
        scores = np.concatenate([one.methods["learned"].scores for one in found.outcomes])
        columns |= _titled("score", scores, classes if tested.kind == "multiclass" else None)
    return columns


def _titled(title: str, values: Array, suffixes: Sequence[str] | None = None) -> Columns:
    if values.shape[1] == 1:
        return {title: values[:, 0].tolist()}
    endings = suffixes or range(1, values.shape[1] + 1)
    return {f"{title}_{end}": own for end, own in zip(endings, values.T.tolist(), strict=True)}


def _folds(found: Results) -> Columns:
    """In the form that `--splits` reads."""
    count = found.splits[-1].repeat + 1
    table = np.full((count, len(found.ids)), "", object)
    for split in found.splits:
        table[split.repeat, split.train] = "train"
    for number, split in enumerate(found.splits, 1):
        table[split.repeat, split.test] = number
    return {"id": found.ids, **{f"repeat_{n}": row.tolist() for n, row in enumerate(table, 1)}}


def _kernels(found: Results) -> Columns:
    columns: Columns = {"kernel": found.names}
    for key in "share", "spread", "selected", "best_single":
        columns[key] = [getattr(record, key) for record in found.kernels]
    if drops := [astuple(record.drop) for record in found.kernels if record.drop]:
        columns |= zip(("drop", "drop_low", "drop_high"), np.transpose(drops).tolist(), strict=True)
    return columns


def _views(found: Results) -> Columns:
    columns: Columns = {"view": [record.name for record in found.views]}
    for key in "kernels", "share", "spread", "selected":
        columns[key] = [getattr(record, key) for record in found.views]
    for key in ("alone", "drop") if found.settings["views"] else ():
        estimates = [getattr(record, key) for record in found.views]
        for title, part in (key, "mean"), (f"{key}_low", "low"), (f"{key}_high", "high"):
            columns[title] = [getattr(estimate, part, "") for estimate in estimates]
    return columns


def _features(found: Results) -> Columns:
    return features.as_columns(found.features)
