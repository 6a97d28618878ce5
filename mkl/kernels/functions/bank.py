"""A list of kernels, fitted to training rows, that computes their matrices."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal, Self, TypeAlias

import numpy as np
from sklearn.exceptions import NotFittedError

from mkl.arrays import Array, Floats
from mkl.data.containers import Container
from mkl.data.header import Header
from mkl.data.table import Table
from mkl.errors import InputError
from mkl.kernels.functions import tiles
from mkl.kernels.functions.base import Kernel, Term, Training
from mkl.kernels.functions.categories import new_categories, spelling_remarks
from mkl.kernels.functions.custom import Called, Custom
from mkl.kernels.functions.families import Default
from mkl.kernels.functions.nested import HoldsKernels
from mkl.kernels.functions.parser import format_kernel, parse_kernel
from mkl.kernels.functions.profile_loops import ADD, CONTRACT, POWER, WRITE
from mkl.kernels.functions.rows import Rows
from mkl.kernels.functions.sets import pooled
from mkl.kernels.functions.vector_measures import code_of
from mkl.kernels.specification import Kernels
from mkl.memory import require_memory

Positions: TypeAlias = Container  # some kernels, by position or mask; None for all


class Bank(HoldsKernels):
    """Turn tables, sequences, text or graph nodes into kernel matrices.

    Whatever depends on the data, such as scales, bandwidths and vocabularies, is fitted on the rows
    given to `fit`. Kernels on the same columns share their distances.

    Parameters
    ----------
    kernels : Kernel, str, function, or a list or dict of those, optional
        They may be nested at will, and a dict names its kernels. None is the `Default`.

    Attributes
    ----------
    names_ : list of str
        A unique name for each of the m kernels.
    rows_ : Rows
        The encoded training rows.

    Methods
    -------
    fit
    stack
    block
    diagonals
    combine
    products
    encode
    new_categories
    specification

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mkl.kernels import Bank, Linear, Widths
    >>> X, y = load_wine(return_X_y=True)
    >>> bank = Bank([Linear(standardize=True), Widths(3)]).fit(X[:100])
    >>> bank.stack().shape, bank.block(X[100:]).shape
    ((4, 100, 100), (4, 78, 100))
    """

    def __init__(self, kernels: Kernels = None) -> None:
        self.kernels = kernels

    def fit(self, X: Container, y: Container = None) -> Self:
        """Fit scales, bandwidths, vocabularies and landmarks.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame, xarray, dict of columns, or list of strings
            The N training rows. Named columns of later rows are matched by name, and others are
            left out. Titles that are numbers, such as Entrez IDs, are names too. If columns share a
            name, later rows must list all columns as in training, unless the repeats are equal.
        y : array-like of shape (N,), optional
            Only sparse landmarks read it.

        Returns
        -------
        self
        """
        table = Table(X)
        training = Training(table, y)
        terms = list(_terms(self.kernels, training))
        if not terms:
            raise InputError("the list of kernels is empty; give at least one, or None")
        self.rows_ = _encode(training, terms)
        self.terms_ = terms
        self.names_ = _unique([term.name for term in terms])
        self.header_ = table.header
        self.n_features_in_ = table.header.count
        return self

    def specification(self) -> Kernels:
        """`kernels` as strings in lists and dicts, for JSON. `Bank` takes it back as it is.

        Fitting is deterministic, so this and the training rows store a bank without pickle.
        """
        return _specification(self.kernels)

    def encode(self, X: Container = None, kernels: Positions = None) -> Rows:
        """Check samples, and do once the work that each needs. The result is `Rows`.

        Parameters
        ----------
        X : table or Rows, optional
            The samples. By default, the training rows.
        kernels : list of int, or mask, optional
            The positions of the kernels to take. By default, all.
        """
        return self._rows(X, self._chosen(kernels))

    def stack(self, X: Container = None, kernels: Positions = None) -> Floats:
        """The (m, N, N) matrices among some samples, exactly symmetric.

        For transduction, fit on the training rows and stack all rows.

        Parameters
        ----------
        X : table or Rows, optional
            The samples. By default, the training rows.
        kernels : list of int, or mask, optional
            The positions of the kernels to take. By default, all.
        """
        terms = self._chosen(kernels)
        A = self._rows(X, terms)
        out = _allocate(len(terms), len(A), len(A))
        tiles.fill_symmetric(tiles.grouped(terms), A, out)
        return out

    def block(self, X: Container, Z: Container = None, kernels: Positions = None) -> Floats:
        """The (m, n, n') matrices between X and Z, such as test × train.

        Parameters
        ----------
        X, Z : table or Rows
            n and n' samples. None stands for the training rows.
        kernels : list of int, or mask, optional
            The positions of the kernels to take. By default, all.
        """
        terms = self._chosen(kernels)
        A, B = self._rows(X, terms), self._rows(Z, terms)
        out = _allocate(len(terms), len(A), len(B))
        tiles.fill(tiles.grouped(terms), A, B, WRITE, tiles.NO_WEIGHTS, out)
        return out

    def combine(self, mu: Container, X: Container = None, Z: Container = None) -> Floats:
        """Σ mu_i K_i(X, Z) as (n, n'), without storing the K_i or touching those of weight 0.

        Parameters
        ----------
        mu : array-like of shape (m,)
            The weights.
        X, Z : table or Rows
            n and n' samples. None stands for the training rows.
        """
        mu = _vector(mu, len(self._chosen(None)), "kernel")
        terms, weights = pooled(self._chosen(np.flatnonzero(mu)), mu[mu != 0])
        A, B = self._rows(X, terms), self._rows(Z, terms)
        out = _allocate(1, len(A), len(B))
        tiles.fill(tiles.grouped(terms), A, B, ADD, weights, out)
        return out[0]

    def products(
        self, d: Container, X: Container = None, Z: Container = None, kernels: Positions = None
    ) -> Floats:
        """K_i(X, Z)ᵀ d for each kernel, as (m, n'), without storing the K_i.

        Parameters
        ----------
        d : array-like of shape (n,)
            A coefficient for each row of X.
        X, Z : table or Rows
            n and n' samples. None stands for the training rows.
        kernels : list of int, or mask, optional
            The positions of the kernels to take. By default, all.
        """
        terms = self._chosen(kernels)
        A, B = self._rows(X, terms), self._rows(Z, terms)
        out = _allocate(len(terms), 1, len(B))
        tiles.fill(tiles.grouped(terms), A, B, CONTRACT, _vector(d, len(A), "row"), out)
        return out[:, 0]

    def diagonals(self, X: Container = None, kernels: Positions = None) -> Floats:
        """k_i(x, x) for each kernel and sample, as (m, n).

        Parameters
        ----------
        X : table or Rows, optional
            The samples. By default, the training rows.
        kernels : list of int, or mask, optional
            The positions of the kernels to take. By default, all.
        """
        terms = self._chosen(kernels)
        A = self._rows(X, terms)
        values = {m: m.diagonal(A.code(m)) for m in {term.measure for term in terms}}
        diagonals = [term.profile(values[term.measure]) for term in terms]
        return np.array(diagonals).reshape(len(terms), len(A))

    def new_categories(self, X: Container, kernels: Positions = None) -> list[str]:
        """A sentence for each categorical column in which X has values that training had not.

        Parameters
        ----------
        X : table
            The new samples.
        kernels : list of int, or mask, optional
            The positions of the kernels to take. By default, all.
        """
        terms = self._chosen(kernels)
        return [] if isinstance(X, Rows) else new_categories(terms, Table(X, self.header_))

    def spelling_remarks(self) -> tuple[str, ...]:
        """Sentences about training categories that were typed in several ways."""
        return spelling_remarks(self._chosen(None))

    @property
    def fitted_to(self) -> Literal["samples", "labels"]:
        """Whether the kernels depend on the training rows alone, or on their labels too."""
        return (
            "labels" if any(term.measure.saw_labels for term in self._chosen(None)) else "samples"
        )

    def part(self, kernels: Positions) -> "Bank":
        """A fitted bank of some of the kernels, which takes only encoded rows."""
        part = Bank()
        part.terms_, part.rows_ = self._chosen(kernels), self.rows_
        part.names_ = np.array(self.names_, object)[kernels].tolist()
        return part

    def foreign(self) -> Array:
        """A mask of the kernels that are users' functions. Only those may be indefinite."""
        return np.array([isinstance(term.measure.inner, Called) for term in self._chosen(None)])

    def _chosen(self, kernels: Positions) -> list[Term]:
        if not hasattr(self, "terms_"):
            raise NotFittedError("this Bank is not fitted yet; call fit with the training rows")
        if kernels is None:
            return self.terms_
        try:
            chosen: Container = np.arange(len(self.terms_))[kernels] if np.size(kernels) else []
        except IndexError as error:
            raise InputError(
                f"kernels= does not fit a bank of {len(self.terms_)}; give positions or a mask"
            ) from error
        return [self.terms_[i] for i in np.atleast_1d(chosen)]

    def _rows(self, X: Container, terms: list[Term]) -> Rows:
        if X is None:
            return self.rows_
        if isinstance(X, Rows):
            return X
        return _encode(Training(Table(X, self.header_), None), terms)


def _encode(rows: Training, terms: list[Term]) -> Rows:
    measures = dict.fromkeys(term.measure.source for term in terms)
    codes = {measure: code_of(rows, measure) for measure in measures}
    for name, measure, profile in terms:
        if profile.kind == POWER:  # no entry exceeds the largest on the diagonal
            with np.errstate(over="ignore"):
                largest = profile(measure.diagonal(codes[measure.source])).max()
            if not np.isfinite(largest):
                raise InputError(f"kernel {name!r} overflows; standardize, or lower its degree")
    return Rows(codes, len(rows.table), rows.table.ids)


def _allocate(m: int, n: int, width: int) -> Floats:
    what = f"storing {m} kernel(s) on {n:,} by {width:,} samples"
    remedy = "use fewer kernels or samples at once, or feature maps"
    require_memory(8.0 * m * n * width, what, remedy)
    return np.zeros((m, n, width))


def _vector(values: Container, length: int, item: str) -> Floats:
    vector = np.array(values, dtype=float)
    if vector.shape != (length,) or not np.isfinite(vector).all():
        raise InputError(
            f"the weights have shape {vector.shape}; give {length} finite ones, one for each {item}"
        )
    return vector


def as_kernel(item: Kernels) -> Kernel:
    """From one kernel, its string, a function, or None for the default."""
    if item is None:
        return Default()
    if isinstance(item, str):
        return parse_kernel(item)
    if isinstance(item, Kernel):
        return item
    if callable(item) and not isinstance(item, type):
        return Custom(item)
    what = f"the class {item.__name__}" if isinstance(item, type) else f"a {type(item).__name__}"
    raise InputError(f'{what} is not a kernel; give one such as Gaussian() or "gaussian"')


def _terms(item: Kernels, training: Training) -> Iterator[Term]:
    if isinstance(item, Bank):
        yield from _terms(item.kernels, training)
    elif isinstance(item, Mapping):
        for name, member in item.items():
            terms = list(_terms(member, training))
            for term in terms:
                yield term.within(name) if len(terms) > 1 else term._replace(name=str(name))
    elif isinstance(item, list | tuple):
        for member in item:
            yield from _terms(member, training)
    else:
        kernel, header = as_kernel(item), training.table.header
        columns = header.find(slice(None) if kernel.columns is None else kernel.columns)
        for term in kernel.terms(training, columns):
            is_named = kernel.columns is None or "/" in term.name
            yield term if is_named else term.within(_describe(header, columns))


def _describe(header: Header, columns: tuple[int, ...]) -> str:
    if len(columns) <= 3:
        return "+".join(map(header.label, columns))
    return f"{header.label(columns[0])}..{header.label(columns[-1])}"


def _unique(names: list[str]) -> list[str]:
    taken: Counter[str] = Counter()
    unique: dict[str, None] = {}
    for name in names:
        candidate = name
        while candidate in unique:
            taken[name] += 1
            candidate = f"{name}#{taken[name] + 1}"
        unique[candidate] = None
    return list(unique)


def _specification(item: Kernels) -> Kernels:
    if isinstance(item, Bank):
        return _specification(item.kernels)
    if isinstance(item, Mapping):
        return {str(name): _specification(member) for name, member in item.items()}
    if isinstance(item, list | tuple):
        return [_specification(member) for member in item]
    return format_kernel(as_kernel(item))
