"""A kernel for each of many overlapping sets of columns, which all read one copy of the table."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.data.header import Columns
from mkl.data.table import Table
from mkl.kernels.functions.base import Code, Kernel, Measure, Term, Training
from mkl.kernels.functions.families import Default, members_of
from mkl.kernels.functions.vector_measures import Dot, Numbers, by_bands
from mkl.kernels.functions.vectors import Linear
from mkl.kernels.specification import Kernels


class PerSet(Kernel):
    """What `gene_sets=` makes of a table's kernels: `kernel` on each set.

    Parameters
    ----------
    sets : dict of str
        The positions of each set's columns, parted by spaces. A model file holds a million of them
        as text, and lists would take seconds to parse.
    kernel : Kernel or list of Kernel
        `Default()` stands for a linear kernel on the standardised columns.
    """

    keyword = "per_set"
    columns = None

    def __init__(self, sets: Mapping[str, str], kernel: Kernels) -> None:
        self.sets = sets
        self.kernel = kernel

    def terms(self, training: Training, columns: Columns) -> Iterator[Term]:
        kernels, sets = members_of(self, self.kernel), self._positions(len(columns))
        covered = np.zeros(len(columns), bool)
        covered[np.concatenate(list(sets.values()))] = True
        union, places = tuple(np.flatnonzero(covered).tolist()), np.cumsum(covered) - 1
        linear = {kernel: _linear(kernel, training, union) for kernel in kernels}
        table = WholeTable()
        for name, own in sets.items():
            # What a set's kernels have in common is of no use to the next set.
            alone, wrapped = Training(training.table, training.y), dict[Measure, OnDemand]()
            for kernel in kernels:
                if whole := linear[kernel]:
                    product = SetProduct(name, whole.measure, places[own])
                    yield Term(whole.name, product).within(name)
                    continue
                for term in kernel.terms(alone, tuple(own.tolist())):
                    measure = wrapped.setdefault(term.measure, OnDemand(name, table, term.measure))
                    yield term._replace(measure=measure).within(name)

    def _positions(self, count: int) -> dict[str, Indices]:
        try:
            sets = {name: np.array(text.split(), np.intp) for name, text in self.sets.items()}
            every = np.concatenate(list(sets.values()))
            valid = all(map(len, sets.values())) and 0 <= every.min() <= every.max() < count
        except (AttributeError, ValueError):
            valid = False
        if not valid:
            self.refuse("sets", 'the positions of the columns of each, such as {"A": "0 3 4"}')
        return sets


def _linear(kernel: Kernel, training: Training, columns: Columns) -> Term | None:
    """The kernel on the columns of all sets, if a set's is the part of it in its own columns."""
    if type(kernel) is Default:
        return Term(Linear.keyword, training.shared(ByColumn, columns, True))
    if type(kernel) is Linear:
        return Term(kernel.label(), training.shared(ByColumn, columns, kernel.flag("standardize")))
    return None


class ByColumn(Dot):
    """Its code has each column in one piece, so that those of a set are quick to gather."""

    def __init__(self, training: Training, columns: Columns, standardize: bool) -> None:
        self._numbers = Numbers(training, columns, standardize, standardize)
        super().__init__(self._numbers)

    def encode(self, table: Table) -> Floats:
        own = self._numbers
        code = np.empty((len(table), len(own.columns)), order="F")
        shift, factor = (np.broadcast_to(each, code.shape[1]) for each in (own.shift, own.factor))

        def write(band: slice, X: Floats) -> None:
            code[:, band] = (X - shift[band]) * factor[band]

        by_bands(table, own.columns, write)
        return code


class SetMeasure(Measure):
    """The measure of one set, on the code of a `source` that all the sets share."""

    def __init__(self, name: str, source: Measure) -> None:
        self.name, self._source = name, source

    @property
    def source(self) -> Measure:
        return self._source

    def encode(self, table: Table) -> Code:
        return self._source.encode(table)


class SetProduct(SetMeasure):
    """x·z over the columns at `places` in the code."""

    def __init__(self, name: str, source: Measure, places: Indices) -> None:
        super().__init__(name, source)
        self.places = places

    @property
    def inner(self) -> Measure:
        return self.source

    def pairs(self, A: Floats, panel: Floats) -> Floats:
        return np.dot(A.T[self.places].T, panel.T[self.places])

    def diagonal(self, A: Floats) -> Floats:
        own = A.T[self.places]
        return np.einsum("ij,ij->j", own, own)


class _WeightedProduct(SetMeasure):
    """Σ_c weights[c] x_c z_c over the columns of the code."""

    def __init__(self, source: Measure, weights: Floats) -> None:
        super().__init__("", source)
        few = 4 * np.count_nonzero(weights) < len(weights)
        self._places = np.flatnonzero(weights) if few else slice(len(weights))
        self._weights = weights[self._places]

    def pairs(self, A: Floats, panel: Floats) -> Floats:
        return (A[:, self._places] * self._weights) @ panel[:, self._places].T

    def diagonal(self, A: Floats) -> Floats:
        return A[:, self._places] ** 2 @ self._weights


def pooled(terms: Sequence[Term], mu: Floats) -> tuple[list[Term], Floats]:
    """The same weighted sum of kernels, with the linear ones of a table's sets as one."""
    others, by_source = [], dict[Measure, list[tuple[Indices, float]]]()
    for i, (_, measure, _) in enumerate(terms):
        if isinstance(measure, SetProduct):
            by_source.setdefault(measure.source, []).append((measure.places, mu[i]))
        else:
            others.append(i)
    sums = []
    for source, own in by_source.items():
        places, weights = zip(*own, strict=True)
        totals = np.bincount(np.concatenate(places), np.repeat(weights, list(map(len, places))))
        sums.append(Term("", _WeightedProduct(source, totals.astype(float))))
    return [*(terms[i] for i in others), *sums], np.append(mu[others], np.ones(len(sums)))


class RawRows:
    """A table as a code. It is indexed by row."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice | Array) -> "RawRows":
        return RawRows(self.table.take(rows))  # type: ignore[arg-type]  # a slice gives a view


class WholeTable(Measure):
    """The source of measures that encode their own columns when they need them."""

    def encode(self, table: Table) -> RawRows:
        return RawRows(table)

    def pairs(self, A: Code, panel: Code) -> Floats:
        raise TypeError("only the sets of a table have kernels")

    def diagonal(self, A: Code) -> Floats:
        raise TypeError("only the sets of a table have kernels")


class OnDemand(SetMeasure):
    """Any other measure of a set. Its own code lasts for one tile."""

    def __init__(self, name: str, source: WholeTable, inner: Measure) -> None:
        super().__init__(name, source)
        self._inner, self.threaded, self.saw_labels = inner, inner.threaded, inner.saw_labels

    @property
    def inner(self) -> Measure:
        return self._inner

    def pairs(self, A: RawRows, panel: RawRows) -> Floats:
        inner = self._inner
        return inner.pairs(inner.encode(A.table), inner.panel(inner.encode(panel.table)))

    def diagonal(self, A: RawRows) -> Floats:
        return self._inner.diagonal(self._inner.encode(A.table))
