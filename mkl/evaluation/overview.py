"""A look at the samples all together. It describes them, and no score depends on it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh

from mkl.arrays import Array, Floats, Indices
from mkl.data import Dataset, Encoding
from mkl.data.design import training_weights
from mkl.errors import InputError
from mkl.kernels.stacks.base import Stack
from mkl.kernels.stacks.gram import centred
from mkl.measures import alignment_table
from mkl.model.building import build
from mkl.model.recipe import Recipe

_MOST_SAMPLES, _MOST_NUMBERS = 1500, 6e7
_RUN = 10  # a subject's samples tend to be neighbours in the file, so runs of rows are drawn
_MOST_TWINS = 30
_RARE, _UNHEARD_OF = 7, 14  # times the usual jump: a chance of one in a thousand, and in a million


@dataclass(frozen=True)
class Picture:
    """Descriptions of the labelled samples, or of those `rows` of them that memory allowed."""

    rows: Indices
    coordinates: Floats  # (rows, 2)
    names: list[str]
    alignments: Floats  # (m, m)


@dataclass(frozen=True)
class Overview:
    """The kernels on some labelled `rows`: all of them, unless that would take much memory."""

    rows: Indices
    stack: Stack
    remarks: list[str]  # on the input

    @classmethod
    def of(cls, data: Dataset, recipe: Recipe) -> "Overview":
        rows = np.flatnonzero(data.target.labelled)
        most = max(100, min(_MOST_SAMPLES, int((_MOST_NUMBERS / _count(data, recipe)) ** 0.5)))
        turn = np.random.default_rng(0).permutation(len(rows))[np.arange(len(rows)) // _RUN]
        rows = np.sort(rows[np.argsort(turn, kind="stable")[:most]])
        remarks = list(data.remarks)
        for columns in data.side_columns.values():
            remarks += Encoding.fit(columns, training_weights(data.target)).remarks(columns)
        some = replace(data, covariates=None).take(rows)
        kernels = recipe.bank(with_labels=False)
        built = build(some, kernels, recipe.n_features, recipe.preparation, merge=False)
        features = built.kernels.features
        spelling = features.bank.spelling_remarks() if features else ()
        return cls(rows, built.stack, [*remarks, *spelling])

    def require_definite(self) -> None:
        """A baseline uses each kernel, even one to which learning would give no weight."""
        for index in np.flatnonzero(self.varying).tolist():
            self.stack.alone(index).require_definite()

    def are_definite(self) -> bool:
        """Whether each kernel is, so that no sum of them needs a test of its own."""
        try:
            self.require_definite()
        except InputError:
            return False
        return True

    def twins(self) -> Array:
        """(pairs, 2): samples far closer to each other than the spacing of samples explains.

        If samples are scattered independently, k·log(d_{k+1} / d_k) is exponential, with one mean
        for all k, where d_k is the distance to the k-th neighbour. Twins end in a far larger jump.
        """
        mu = 1 / np.where(self.varying, self.stack.summary.variance, np.inf)
        K, n = self.stack.matrix(mu), len(self.rows)
        D = K.diagonal() + K.diagonal()[:, None] - 2 * K
        if (depth := min(_MOST_TWINS, n // 5)) < 2 or not (floor := 1e-7 * D.mean()) > 0:
            return np.zeros((0, 2), np.intp)
        np.fill_diagonal(D, np.inf)
        near = np.argsort(D, axis=1)[:, : depth + 1]
        d = np.maximum(np.take_along_axis(D, near, axis=1), floor)
        rank, rise = np.arange(1, depth + 1), np.log(d[:, 1:] / d[:, :-1])
        jumps = (rank * rise)[rise > 1e-6]
        usual = np.median(jumps) / np.log(2) if len(jumps) else 0.0
        ends = (rank * rise > _RARE * usual) & (rise > np.log(1.1))
        if ends.any(axis=1).mean() < 1 / 3:  # no pattern of subjects, so only flagrant cases count
            ends = (rank * rise > _UNHEARD_OF * usual) & (rise > np.log(10))
        count = np.where(ends.any(axis=1), 1 + (rise * ends).argmax(axis=1), 0)
        own, place = np.nonzero((rank <= count[:, None]) | (d[:, :-1] == floor))
        return self.rows[np.column_stack([own, near[own, place]])]

    def picture(self, share: dict[str, float], scale: str) -> Picture:
        """The samples under the kernel with these shares, and the kernels' alignments."""
        coordinates = self._coordinates(share, scale)
        return Picture(self.rows, coordinates, list(self.stack.names), alignment_table(self.stack))

    def _coordinates(self, share: dict[str, float], scale: str) -> Floats:
        """(rows, 2): the leading principal components under the kernel with these shares."""
        summary, n = self.stack.summary, len(self.rows)
        r = {"variance": summary.variance, "trace": summary.diagonal}.get(scale, 1.0)
        mu = np.array([share.get(name, 0.0) for name in self.stack.names])
        K = centred(self.stack.matrix(mu / np.where(self.varying, r, np.inf)))
        values, vectors = eigh(K, subset_by_index=[n - 2, n - 1])
        return (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]

    @property
    def varying(self) -> Array:
        """Which kernels are not constant."""
        return self.stack.summary.variance > 1e-12 * self.stack.summary.diagonal


def _count(data: Dataset, recipe: Recipe) -> int:
    """How many kernels the recipe makes of these views."""
    count = len(data.matrices) if data.matrices else 0
    if data.tables:
        from mkl.model.view_kernels import ViewKernels  # loads scikit-learn

        count += len(ViewKernels.of(data, recipe.bank(with_labels=False)).names)
    return count
