"""From covariates to a design: numeric columns of full rank, fitted on the training samples."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np

from mkl.arrays import Array, Floats
from mkl.data.covariates import Covariates, as_levels, is_levels
from mkl.data.entries import Entries
from mkl.data.spelling import remarks_on_spelling, spelling_key, variants
from mkl.data.target import Target
from mkl.errors import InputError
from mkl.plain import Plain
from mkl.wording import listing, quoted

_COLLINEAR = 1e-7  # of a column's spread, as in R's lm
_CONSTANT = 1e-13  # of its size


@dataclass(frozen=True)
class Term:
    """One covariate: a quantity, or the levels that training met, of which the first is the base.

    `means` has the training mean of the quantity, or the share of each further level.
    """

    name: str
    levels: tuple[str, ...] | None
    means: tuple[float, ...]

    @classmethod
    def fit(cls, name: str, column: Entries, weights: Floats) -> "Term":
        levels = None
        if is_levels(column):
            cells = column.values[weights > 0, 0].tolist()
            rare = {spelling for alike in variants(cells) for spelling in alike[1:]}
            levels = tuple(sorted(set(cells) - rare))
        term = cls(name, levels, (0.0,) * (1 if levels is None else len(levels) - 1))
        if len(term.means) + 1 >= np.count_nonzero(weights) > 2:
            raise InputError(
                f"column {quoted(name)} of {column.source} has a level of its own for each "
                "sample; leave it out, or make it the index if it holds the IDs"
            )
        return replace(term, means=tuple((weights @ term.encode(column) / weights.sum()).tolist()))

    @property
    def names(self) -> list[str]:
        """Those of its columns in the design, such as "age" or "sex=male"."""
        if self.levels is None:
            return [self.name]
        return [f"{self.name}={level}" for level in self.levels[1:]]

    def encode(self, column: Entries) -> Floats:
        """(n, len(names)). A gap, or a level that training never met, gets the means."""
        if self.levels is not None:
            codes = self.codes(column)[:, None]
            return np.where(codes >= 0, codes == np.arange(1, len(self.levels)), self.means)
        if is_levels(column) and column.known.any():
            raise InputError(
                f"column {quoted(self.name)} of {column.source} has the text "
                f"{quoted(column.values[column.known][0])}, but the model was trained on numbers "
                "there; give numbers"
            )
        numbers = np.zeros(column.values.shape) if is_levels(column) else column.values
        return np.where(column.known, numbers, self.means)

    def codes(self, column: Entries) -> Array:
        """(n,): each sample's place among the levels, or −1."""
        column = column if is_levels(column) else as_levels(column)
        places = {spelling_key(level): i for i, level in enumerate(self.levels or ())}
        distinct, inverse = np.unique(column.values[:, 0], return_inverse=True)
        return np.array([places.get(spelling_key(c), -1) for c in distinct.tolist()])[inverse]


@dataclass(frozen=True)
class Encoding:
    """Turns covariates into a design, in their own units. Make it with `fit`.

    On the training samples, the design's columns and a constant are linearly independent.

    Attributes
    ----------
    terms : tuple of Term
    kept : tuple of int
        Those of the terms' columns that are in the design.
    named : bool
        Whether later columns are found by name.
    """

    terms: tuple[Term, ...]
    kept: tuple[int, ...]
    named: bool

    @classmethod
    def fit(cls, covariates: Covariates, weights: Floats) -> "Encoding":
        """Fit on the samples of positive weight, which have no gaps.

        A column that is a combination of those before it is left out.
        """
        terms = tuple(Term.fit(name, one, weights) for name, one in covariates.columns.items())
        width, count = sum(len(term.means) for term in terms), np.count_nonzero(weights)
        whole = cls(terms, tuple(range(width)), covariates.named)
        kept = independent_columns(whole.encode(covariates)[weights > 0])
        if kept and len(kept) + 1 >= count:
            raise InputError(
                f"{covariates.source} makes {width} columns for {count} labelled samples, which "
                "leaves nothing for the kernels; give fewer, or make a kernel of them"
            )
        return replace(whole, kept=kept)

    @classmethod
    def from_state(cls, state: Mapping[str, Plain]) -> "Encoding":
        """The inverse of `state`."""
        terms = (
            Term(str(one["name"]), one["levels"] and tuple(one["levels"]), tuple(one["means"]))
            for one in state["terms"]
        )
        return cls(tuple(terms), tuple(state["kept"]), bool(state["named"]))

    def state(self) -> dict[str, Plain]:
        """What a model file stores."""
        return asdict(self)

    @property
    def names(self) -> tuple[str, ...]:
        """Those of the design's p columns."""
        return tuple(map(self._all_names.__getitem__, self.kept))

    def encode(self, covariates: Covariates) -> Floats:
        """(n, p): the design of any samples."""
        parts = [term.encode(column) for term, column in self._paired(covariates)]
        return np.hstack(parts).take(np.array(self.kept, np.intp), axis=1)

    def matched(self, covariates: Covariates) -> Covariates:
        """Just the columns of training, under their names: by name if both have names."""
        return Covariates({term.name: column for term, column in self._paired(covariates)})

    def remarks(self, covariates: Covariates) -> Iterator[str]:
        """What was left out or assumed, in encoding the training samples."""
        source = covariates.source
        dropped = [name for j, name in enumerate(self._all_names) if j not in self.kept]
        dropped += [term.name for term in self.terms if not term.means]
        if dropped:
            yield (
                f"Left out of {source}, as constant or as combinations of the columns before "
                f"them: {listing(dropped)}."
            )
        for name, column in covariates.columns.items():
            if is_levels(column):
                yield from remarks_on_spelling(
                    column.values[column.known].tolist(), f"{name} levels"
                )
        if gaps := np.count_nonzero(~covariates.known.all(axis=1)):
            yield f"{gaps} unlabelled samples have gaps in {source}, and get the averages there."
        yield from self.new_levels(covariates)

    def new_levels(self, covariates: Covariates) -> Iterator[str]:
        """A sentence for each column that has levels which training never met."""
        for term, column in self._paired(covariates):
            if term.levels is None:
                continue
            new = as_levels(column).values[(term.codes(column) < 0) & column.known[:, 0], 0]
            if len(new):
                yield (
                    f"No labelled training sample has {listing(np.unique(new).tolist())} in column "
                    f"{quoted(term.name)}, so {len(new)} of {len(column)} samples get the average "
                    f"of its levels, {listing(term.levels)}."
                )

    @property
    def _all_names(self) -> list[str]:
        return [name for term in self.terms for name in term.names]

    def _paired(self, covariates: Covariates) -> Iterator[tuple[Term, Entries]]:
        columns, names = covariates.columns, [term.name for term in self.terms]
        if not (self.named and covariates.named):
            if len(columns) != len(names):
                raise InputError(
                    f"{covariates.source} has {len(columns)} columns, but the model was trained "
                    f"with {len(names)}; give {listing(names)}"
                )
            return zip(self.terms, columns.values(), strict=True)
        if lacking := [name for name in names if name not in columns]:
            raise InputError(
                f"{covariates.source} lacks the columns {listing(lacking)}; give those that the "
                "model was trained with"
            )
        return zip(self.terms, map(columns.__getitem__, names), strict=True)


def training_weights(target: Target) -> Floats:
    """(N,): the samples' weights in fitting an encoding, which are 0 for unlabelled ones."""
    if not target.labelled.any():
        return target.sample_weight if target.sample_weight.any() else np.ones(len(target))
    return target.sample_weight * target.labelled


def with_design(target: Target, covariates: Covariates) -> tuple[Target, Encoding]:
    """The target with the design of these covariates, and the encoding for new samples."""
    encoding = Encoding.fit(covariates, training_weights(target))
    return replace(
        target, encoded=encoding.encode(covariates), design_names=encoding.names
    ), encoding


def independent_columns(X: Floats) -> tuple[int, ...]:
    """The columns that are no combination of a constant and the columns before them."""
    centred = X - X.mean(axis=0)
    basis, kept = np.empty((min(X.shape), len(X))), list[int]()
    for j, column in enumerate(centred.T):
        size = np.abs(column).max()
        if size <= _CONSTANT * np.abs(X[:, j]).max() or len(kept) + 1 == len(X):
            continue
        rest = column / size
        rest /= np.linalg.norm(rest)
        for _ in range(2):  # Gram and Schmidt's method needs a second pass
            rest -= (basis[: len(kept)] @ rest) @ basis[: len(kept)]
        if (length := np.linalg.norm(rest)) > _COLLINEAR:
            basis[len(kept)] = rest / length
            kept.append(j)
    return tuple(kept)
