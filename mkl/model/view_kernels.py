"""Kernels computed from one table of features for each view, in a form that a model file holds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.bands import even_slices
from mkl.data import Dataset, Table, Target, join
from mkl.data.containers import Container
from mkl.data.frames import frames_among
from mkl.data.joining import blaming
from mkl.errors import InputError
from mkl.kernels import Bank, Default, Factors, Landmarks, Rows, parse_kernel, stack_for
from mkl.kernels.functions.base import Measure
from mkl.kernels.functions.broad import Broad
from mkl.kernels.functions.categories import new_categories
from mkl.kernels.functions.families import default_widths
from mkl.kernels.functions.nested import flattened
from mkl.kernels.functions.profiles import Profile
from mkl.kernels.functions.sets import SetMeasure
from mkl.kernels.functions.sparse_rows import SparseRows
from mkl.kernels.functions.vector_measures import Dot, Histograms, Numbers
from mkl.kernels.specification import Kernels
from mkl.kernels.stacks.base import Stack
from mkl.kernels.stacks.factored import FactoredStack
from mkl.memory import require_memory
from mkl.model.auto import chosen_kernels, numeric_columns
from mkl.model.extent import TableExtents, extent_of
from mkl.model.leaks import refuse_leaks
from mkl.model.predictor import Predictor
from mkl.model.scorer import Scorer
from mkl.model.stored_tables import table_from_state, table_state
from mkl.model.views import Automatic, is_default, kernels_of_view, sorted_by_view
from mkl.wording import quoted

Tables = Mapping[str, Table]

_CHECKED_ROWS = 4
_FACTOR_ROWS = 2048


@dataclass(frozen=True, eq=False)
class ViewKernels:
    """A bank of kernels for each view of the same N samples. Make it with `fit`.

    Attributes
    ----------
    tables : dict of Table
        The N rows of each view.
    kernels : dict
        What `Bank` takes, for each view.
    fitted_on : ndarray of shape (N,)
        A mask of the rows that fixed the scales, bandwidths and vocabularies.
    y : ndarray or None
        The labels of those rows, if they are one column of numbers.
    n_features : int or None
        By about how many features each kernel is approximated.
    ids : list of str, or None
    saved_sums : ndarray or None
        Sums along the kernels' first rows, as the version that saved them computed them.

    Methods
    -------
    fit
    stack

    Examples
    --------
    A model that is saved with its `ViewKernels` predicts from tables.

    >>> import mkl
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> views = {"sepal": X[:, :2], "petal": X[:, 2:]}
    >>> features = mkl.io.ViewKernels.fit(views, {"sepal": "gaussian", "petal": "widths:3"}, y)
    >>> mkl.save(mkl.learn(features.stack(), y), "iris.npz", features=features)
    >>> mkl.load("iris.npz").predict({"sepal": [[5.0, 3.4]], "petal": [[1.4, 0.2]]})
    array([0])
    """

    tables: Tables
    kernels: Mapping[str, Kernels]
    fitted_on: Array
    y: Floats | None
    n_features: int | None = None
    ids: list[str] | None = None
    saved_sums: Floats | None = None

    @classmethod
    def fit(
        cls,
        tables: Dataset | Mapping[str, Container],
        kernels: Kernels = None,
        y: Container = None,
        n_features: int | None = None,
    ) -> Self:
        """Fit kernels to the labelled rows of some views.

        Parameters
        ----------
        tables : dict of tables by view, or what `mkl.io.read_views` returns
            Tables with IDs are joined by them.
        kernels : what `Bank` takes, or a dict of that by view
            None gives each view the default kernels.
        y : array-like of shape (n,) or (n, Q), optional
            Without it, all rows count.
        n_features : int, optional
            Approximate each kernel by a map to about this many features.
        """
        if isinstance(tables, Dataset) and tables.matrices:
            raise InputError("these views include matrices; learn from a mix with an estimator")
        data = join(tables.tables if isinstance(tables, Dataset) else tables, y=y)
        by_view = sorted_by_view(kernels, data.names)
        refuse_leaks(frames_among(data.tables), data.target, lambda: by_view)
        return cls.of(with_own_tables(data), by_view, n_features)

    @classmethod
    def of(cls, data: Dataset, kernels: Kernels, n_features: int | None = None) -> Self:
        """From the tables of a dataset. `kernels` is for every view, or is `ByView`."""
        target, chosen = data.target, {}
        if isinstance(kernels, Automatic):
            kernels = chosen_kernels(data, kernels)
        for name, table in data.tables.items():
            own = kernels_of_view(kernels, name)
            chosen[name] = _without_linear(own, table) if target.kind == "novelty" else own
        fitted_on = target.labelled | (target.absent or depends_on_order(chosen))
        if not fitted_on.any():
            raise InputError("no sample has a label (with a weight above zero); label some of them")
        y = _numbers(target, fitted_on)
        return cls(data.tables, chosen, fitted_on, y, n_features, data.ids)

    @property
    def names(self) -> list[str]:
        """Those of the m kernels, as "view/kernel"."""
        return self.bank.names_

    @property
    def reported(self) -> list[str]:
        """The views that are reported: the tables, or their gene sets."""
        return [one for view, bank in self._banks.items() for one in _sets_of(bank) or [view]]

    @property
    def has_sets(self) -> bool:
        """Whether gene sets divide any table."""
        return any(map(_sets_of, self._banks.values()))

    @property
    def relevances(self) -> dict[str, float]:
        """Those that `mkl.Auto` gave the numeric columns, by "view/column" or by column."""
        found = {}
        for view, own in self.kernels.items():
            own = parse_kernel(own) if isinstance(own, str) else own
            if isinstance(own, Broad) and own.relevances is not None and own.columns is None:
                table = self._fitted(view)
                for column, value in zip(numeric_columns(table), own.relevances, strict=True):
                    label = table.header.label(column)
                    found[f"{view}/{label}" if view else label] = float(value)
        return found

    def stack(self, tables: Tables | None = None) -> Stack:
        """The kernels on all N samples, for `mkl.learn`. Big ones are not stored.

        Parameters
        ----------
        tables : dict of Table, optional
            Other samples to take instead.
        """
        if tables is not None:
            return stack_for(self._source, self.encode(tables))
        stack = stack_for(self._source, self.rows)
        stack.ids = self.ids
        return stack

    def factors(self, tables: Tables) -> Iterator[tuple[slice, Floats]]:
        """Runs of other samples, each with its rows of the factors that `n_features` asks for."""
        assert isinstance(self._source, Factors)
        rows = self.encode(tables)
        for band in even_slices(len(rows), _FACTOR_ROWS):
            yield band, self._source.transform(rows[band]).astype(float)

    def factored_stack(self) -> Stack:
        """As `stack`, but if all kernels are linear, their features are their exact factors."""
        terms = self.bank.terms_
        linear = (isinstance(one.measure, Dot) and one.profile == Profile() for one in terms)
        if self.n_features is not None or not all(linear):
            return self.stack()
        factors = [self.rows.code(term.measure) for term in terms]
        if any(isinstance(Z, SparseRows) for Z in factors):
            return self.stack()
        needed = sum(Z.nbytes for Z in factors)
        require_memory(needed, "holding the kernels' features", "use fewer kernels at a time")
        stack = FactoredStack(np.hstack(factors), [Z.shape[1] for Z in factors], self.names)
        stack.ids, stack.fitted_to = self.ids, self.bank.fitted_to
        return stack

    def matrices(self) -> Floats:
        """The exact kernels, as (m, N, N)."""
        return self.bank.stack(self.rows)

    @property
    def maps(self) -> Factors | None:
        """The feature maps that stand in for the kernels, if `n_features` asks for them."""
        return self._source if isinstance(self._source, Factors) else None

    @property
    def views(self) -> list[str]:
        """The view of each of the m kernels."""
        return [view for view, bank in self._banks.items() for _ in bank.terms_]

    def scorer(self, predictor: Predictor) -> Scorer:
        """What applies a machine to rows from `encode`, without forming their blocks."""
        return Scorer(predictor, self._source, self.rows)

    @cached_property
    def bank(self) -> Bank:
        """The views' banks as one. Unless there is one unnamed view, it takes only encoded rows."""
        banks = self._banks
        if list(banks) == [""]:
            return banks[""]
        joined = Bank()
        joined.terms_ = [term for bank in banks.values() for term in bank.terms_]
        joined.names_ = []
        for view, bank in banks.items():  # a gene set's name has that of its view, if need be
            prefix = "" if _sets_of(bank) else f"{view}/"
            joined.names_ += [prefix + name for name in bank.names_]
        joined.rows_ = self.encode(dict.fromkeys(banks))
        return joined

    @cached_property
    def rows(self) -> Rows:
        """All N samples, encoded."""
        return self.bank.rows_ if self.fitted_on.all() else self.encode(self.tables)

    def encode(self, tables: Mapping[str, Table | None], kernels: Indices | None = None) -> Rows:
        """Samples as all kernels, or some, read them. None stands for a view's fitted rows."""
        codes: dict[Measure, Container] = {}
        count = max((len(table) for table in tables.values() if table), default=0)
        for view, bank, own in self._by_view(kernels):
            with blaming(view):
                rows = bank.encode(tables[view], own)
            codes |= {one: rows.code(one) for one in (bank.terms_[i].measure.source for i in own)}
            count = len(rows)
        return Rows(codes, count)

    def new_categories(self, tables: Tables, kernels: Indices) -> list[str]:
        """Sentences that name the categories which these kernels have never met."""
        return [
            f"view {quoted(view)}: {remark}" if view else remark
            for view, bank, own in self._by_view(kernels)
            for remark in new_categories((bank.terms_[i] for i in own), tables[view])
        ]

    def extents(self, kernels: Indices) -> TableExtents:
        """For each view, the columns that these kernels read as numbers, and their extent."""
        found = {}
        for view, bank, own in self._by_view(kernels):
            encoders = [getattr(bank.terms_[i].measure.inner, "encoder", None) for i in own]
            read = {one for one in encoders if isinstance(one, Numbers | Histograms)}
            if columns := tuple(sorted(set().union(*(one.columns for one in read)))):
                standardized = any(np.ndim(getattr(one, "factor", 1)) for one in read)
                found[view] = columns, extent_of(self._fitted(view), columns, standardized)
        return found

    def require_unchanged(self) -> None:
        """The banks are fitted again after loading, perhaps by other versions of the libraries."""
        saved, tolerance = self.saved_sums, 1e-6 if self.n_features is None else 1e-3
        if saved is None:
            return
        if (
            saved.shape != self._sums.shape
            or (np.abs(self._sums - saved).max(axis=1) > tolerance * saved.max(axis=1)).any()
        ):
            raise InputError(
                "this installation does not reproduce the model's kernels from its features; "
                "install the versions that the model lists, or learn it again"
            )

    def state(self) -> tuple[dict[str, object], dict[str, Array]]:
        """JSON values, and arrays whose keys start with "features_", for a model file."""
        self.require_unchanged()
        views, arrays = [], {"features_fitted_on": self.fitted_on, "features_sums": self._sums}
        if self.y is not None:
            arrays["features_y"] = self.y
        for i, (name, table) in enumerate(self.tables.items()):
            about, own = table_state(table, f"features_{i}")
            views.append({"name": name, "kernels": self._banks[name].specification()} | about)
            arrays |= own
        return {"views": views, "n_features": self.n_features, "count": len(self.names)}, arrays

    @classmethod
    def from_state(cls, values: Mapping[str, Container], arrays: Mapping[str, Array]) -> Self:
        """The inverse of `state`."""
        tables, kernels, fitted_on = {}, {}, arrays["features_fitted_on"].astype(bool)
        for i, about in enumerate(values["views"]):
            tables[about["name"]] = table_from_state(about, arrays, f"features_{i}", len(fitted_on))
            kernels[about["name"]] = about["kernels"]
        y, sums = arrays.get("features_y"), arrays["features_sums"]
        return cls(tables, kernels, fitted_on, y, values["n_features"], saved_sums=sums)

    @cached_property
    def _banks(self) -> dict[str, Bank]:
        banks = {}
        for view, kernels in self.kernels.items():
            with blaming(view):
                banks[view] = Bank(kernels).fit(self._fitted(view), self.y)
        return banks

    def _fitted(self, view: str) -> Table:
        table = self.tables[view]
        return table if self.fitted_on.all() else table.take(self.fitted_on)

    def _by_view(self, kernels: Indices | None) -> Iterator[tuple[str, Bank, Indices]]:
        """Each view that has some of these kernels, its bank, and their positions in that."""
        first = 0
        for view, bank in self._banks.items():
            own = np.arange(len(bank.terms_))
            if kernels is not None:
                own = kernels[(kernels >= first) & (kernels < first + len(own))] - first
            first += len(bank.terms_)
            if len(own):
                yield view, bank, own

    @cached_property
    def _source(self) -> Bank | Factors:
        return self.bank if self.n_features is None else Factors(self.bank, self.n_features)

    @cached_property
    def _sums(self) -> Floats:
        """(m, k): sums of absolute values along the first few rows of each kernel."""
        top = self.rows[:_CHECKED_ROWS]
        if isinstance(source := self._source, Factors):
            factors = np.split(source.transform(top), np.cumsum(source.sizes)[:-1], axis=1)
            return np.abs([Z @ Z.T for Z in factors]).sum(axis=2, dtype=float)
        return np.abs(self.bank.block(top, self.rows)).sum(axis=2)


def with_own_tables(data: Dataset) -> Dataset:
    """With copies of the tables, so that a model stays whole if the user goes on to change them."""
    everyone = np.arange(len(data))
    return replace(data, tables={name: table.take(everyone) for name, table in data.tables.items()})


def depends_on_order(kernels: Kernels) -> bool:
    """Whether columns of X stand for the training rows, which must then all stay where they are."""
    for kernel in flattened(kernels.kernels if isinstance(kernels, Automatic) else kernels):
        if isinstance(kernel, Landmarks) and isinstance(kernel.similarity, str):
            return True
        if depends_on_order(getattr(kernel, "kernel", [])):  # the members of a family
            return True
    return False


def _sets_of(bank: Bank) -> list[str]:
    measures = (term.measure for term in bank.terms_)
    return list(dict.fromkeys(one.name for one in measures if isinstance(one, SetMeasure)))


def _without_linear(kernels: Kernels, table: Table) -> Kernels:
    """The default bank for one class has no linear kernel, under which far points are inliers."""
    if not is_default(kernels):
        return kernels
    text = [column for column in range(table.header.count) if table.is_text(column)]
    numbers = np.delete(np.arange(table.header.count), text).tolist()
    if not text:
        return default_widths()
    return [*default_widths(numbers), Default(columns=text)] if numbers else None


def _numbers(target: Target, rows: Array) -> Floats | None:
    if len(target.values) != 1 or target.values.dtype.kind not in "biuf":
        return None
    return np.where(target.known[0], target.values[0], np.nan)[rows].astype(float)
