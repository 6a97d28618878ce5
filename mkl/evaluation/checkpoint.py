"""Keeps each finished split on disk, so that a stopped run can go on."""

import base64
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self, TypeAlias

import joblib
import numpy as np

from mkl.arrays import Array, Floats
from mkl.data import Dataset, Table
from mkl.errors import InputError
from mkl.evaluation.fold import Work
from mkl.evaluation.outcomes import Outcome, Trained, ViewScores
from mkl.evaluation.planning import Plan
from mkl.kernels.preparation import Preparation
from mkl.kernels.specification import Kernels
from mkl.kernels.stacks.base import Stack
from mkl.model.filling import filled
from mkl.path_types import PathLike
from mkl.plain import Plain

Place: TypeAlias = tuple[int, int]  # a permutation, and a split

_RESUMES = {"mkl-sdp": "0.3.0"}  # the earliest release whose checkpoints are still valid


@dataclass(frozen=True)
class Journal:
    """A line of JSON for each outcome, in a file named by a hash of all that decides them."""

    path: Path

    @classmethod
    def of(cls, folder: PathLike, work: Work, plan: Plan, versions: dict[str, str]) -> Self:
        """The journal of this work in `folder`, which is made if need be."""
        name = joblib.hash(_identity(work, plan, versions), "sha1", coerce_mmap=True)[:24]
        path = Path(os.path.expanduser(folder)) / f".mkl-evaluate-{name}.partial"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot keep a checkpoint in {folder}: {error.strerror}") from error
        return cls(path)

    def read(self) -> dict[Place, Outcome]:
        """The outcomes that were written whole."""
        found = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            try:
                permutation, number, fields = json.loads(line)
                found[permutation, number] = _restored(fields)
            except (ValueError, KeyError, TypeError):
                continue  # cut short by the interruption
        return found

    def add(self, place: Place, outcome: Outcome) -> None:
        """Append one outcome, in a single write."""
        fields = asdict(outcome)
        for own in fields["methods"].values():
            own["scores"] = _packed(own["scores"])
        for scores in fields["dropped"], fields["views"]["alone"], fields["views"]["without"]:
            scores |= {name: _packed(own) for name, own in scores.items()}
        line = json.dumps([*place, fields], default=lambda value: value.tolist())
        with self.path.open("ab", buffering=0) as file:
            file.write(f"\n{line}".encode())


@contextmanager
def resumable(journal: Path | None) -> Iterator[None]:
    """An interruption inside says that the run can go on, if any split has been kept."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        if journal and journal.exists():
            interrupt.add_note("the finished splits are kept, so run the same again to resume")
        raise


def _identity(work: Work, plan: Plan, versions: dict[str, str]) -> object:
    """All but the number of permutations, which a later run may raise."""
    data, target = work.data, plan.target
    choices = replace(work.recipe, kernels=None), work.tuning, replace(work.design, permutations=0)
    labels = target.values, target.known, target.sample_weight, repr(target.classes)
    return (
        _of_matrices(data),
        _of_tables(data, work.recipe.kernels, work.recipe.preparation),
        labels,
        [
            (role, name, one.values, one.known)
            for role, own in data.side_columns.items()
            for name, one in own.columns.items()
        ],
        (plan.units, plan.splits, plan.fixed is None),
        repr(choices),
        versions | _RESUMES,
    )


def _of_matrices(data: Dataset) -> object:
    """A stack that is not stored is known by its products."""
    if data.matrices is None:
        return None
    given = data.matrices.values
    if isinstance(given, Stack):
        return given.names, given.products(np.cos(np.arange(given.size))[None])
    return data.matrices.names, given


def _of_tables(data: Dataset, kernels: Kernels, preparation: Preparation | None) -> object:
    """A function is known only by its values, so the kernels' own products stand for it."""
    if not data.tables:
        return None
    from mkl.model.view_kernels import ViewKernels  # loads scikit-learn

    bank = ViewKernels.of(filled(data, kernels, preparation)[0], kernels).bank
    rows = bank.rows_
    marks = bank.products(np.cos(np.arange(len(rows))), Z=rows[:: max(1, len(rows) // 2000)])
    cells = [one for table in data.tables.values() for one in _stored(table)]
    return [repr(own.tolist()) if own.dtype == object else own for own in cells], bank.names_, marks


def _stored(table: Table) -> list[Array]:
    X = table.sparse
    return [table.cells()] if X is None else [X.indptr, X.indices, X.data]


def _restored(fields: Mapping[str, Plain]) -> Outcome:
    methods = {
        method: Trained(**own | {"scores": _unpacked(own["scores"])})
        for method, own in fields["methods"].items()
    }
    views = fields["views"] | {key: _arrays(fields["views"][key]) for key in ("alone", "without")}
    refits = {"dropped": _arrays(fields["dropped"]), "views": ViewScores(**views)}
    arrays = {key: np.array(fields[key]) for key in ("mu", "scale", "share")}
    return Outcome(**{**fields, **arrays, "methods": methods, **refits})


def _arrays(scores: Mapping[str, Plain]) -> dict[str, Floats]:
    return {name: _unpacked(own) for name, own in scores.items()}


def _packed(scores: Floats) -> tuple[int, str]:
    """Spelling out the scores of many views and classes would take a tenth of a split's time."""
    return len(scores), base64.b64encode(scores.astype("<f8").tobytes()).decode()


def _unpacked(stored: Plain) -> Floats:
    """Earlier journals of the same name have rows of numbers."""
    if isinstance(stored[0], list):
        return np.array(stored)
    count, text = stored
    return np.frombuffer(base64.b64decode(text), "<f8").astype(float).reshape(count, -1)
