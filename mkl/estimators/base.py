"""What the estimators share: reading X, learning the weights, and scoring new samples."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted, validate_data

from mkl.arrays import Array, Floats, Indices
from mkl.errors import InputError
from mkl.estimators.samples import Samples, depends_on_order
from mkl.estimators.training import Targets, merged
from mkl.fit import Fit
from mkl.formulations.criteria.base import Criterion
from mkl.formulations.weights.nonnegative import NonNegative
from mkl.kernels import Bank, stack_for
from mkl.kernels.functions.nested import HoldsKernels
from mkl.kernels.stacks.base import Stack
from mkl.kernels.stacks.convert import as_stack, ids_of, split
from mkl.learning import learn
from mkl.machines import Scorer
from mkl.machines.predictor import Predictor

T = TypeVar("T")


class Learner(HoldsKernels):
    """Subclasses list their parameters, and say which criterion and machine those stand for."""

    kernel_names: Any
    p: float
    weights: Any
    scale: Any
    solver: Any
    tol: float
    n_features: int | None

    def _criterion(self) -> Criterion:
        raise NotImplementedError

    def _machine(self, fit: Fit) -> Predictor:
        return fit.predictor

    def _kernels(self, samples: Samples) -> Any:
        return self.kernels

    def _options(self) -> dict[str, Any]:
        """Further arguments of `mkl.learn`."""
        return {}

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernels, str) and self.kernels == "precomputed"

    def _chosen(self, name: str, choices: Mapping[str, Callable[[], T]]) -> T:
        value = getattr(self, name)
        if not isinstance(value, str) or value not in choices:
            raise InputError(f"{name} is {value!r}; choose from {', '.join(map(repr, choices))}")
        return choices[value]()

    def _read(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Stack | Samples, Targets]:
        if y is None and self.__sklearn_tags__().target_tags.required:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        if self._precomputed:
            if self.n_features is not None:
                raise InputError("n_features approximates kernels of raw data; leave it out")
            stack = as_stack(self._blocks(X, reset=True), self.kernel_names)
            data, size, ids, self.n_features_in_ = stack, stack.size, stack.ids, stack.size
        else:
            if self.kernel_names is not None:
                raise InputError("kernel_names is for precomputed kernels; give a dict of kernels")
            data = Samples.of(self._features(X, reset=True))  # type: ignore[assignment]
            size, ids = len(data), None
        y = np.ones(size) if y is None else y
        return data, Targets.of(y, size, ids, sample_weight, getattr(self, "unlabelled", None))

    def _learn(self, data: Stack | Samples, targets: Targets) -> Fit:
        """Set the attributes about the weights. The `Fit` holds the stack: do not keep it."""
        criterion, self.bank_ = self._criterion(), None
        if self.weights is not None and self.p != 1:
            raise InputError("p and weights both choose the weight set; give only one")
        if isinstance(data, Samples):
            X = data.take(np.arange(len(data)))
            self.bank_ = Bank(self._kernels(data)).fit(X, targets.plain)
            data = stack_for(self.bank_, n_features=self.n_features)
        fit = learn(
            data,
            targets.y,
            criterion,
            NonNegative(self.p) if self.weights is None else self.weights,
            self.scale,
            self.solver,
            self.tol,
            sample_weight=None if (targets.weight == 1).all() else targets.weight,
            **self._options(),
        )
        self.kernel_names_, self.mu_, self.share_ = fit.names, fit.mu, fit.share
        self.objective_, self.gap_, self.converged_ = fit.objective, fit.gap, fit.converged
        self.n_iter_, self.remarks_ = fit.iterations, fit.remarks
        return fit

    @property
    def mu_by_name_(self) -> dict[str, Any]:
        return dict(zip(self.kernel_names_, self.mu_.T.tolist(), strict=True))

    @property
    def share_by_name_(self) -> dict[str, Any]:
        return dict(zip(self.kernel_names_, self.share_.T.tolist(), strict=True))

    def _blocks(self, X: Any, reset: bool) -> Any:
        """Precomputed kernels, as one matrix for each."""
        if hasattr(X, "columns"):
            return [X]  # its rows and columns are matched by ID
        if not sparse.issparse(X):
            if isinstance(X, Mapping) or (isinstance(X, list | tuple) and X and np.ndim(X[0]) == 2):
                return X
            if (X := np.asarray(X)).ndim == 3:
                last = not reset and X.shape[1:] == (self.n_features_in_, self._n_blocks)
                return list(np.moveaxis(X, 2, 0)) if last else X
        return [validate_data(self, X, accept_sparse="csr", reset=reset, **_least(reset))]

    @property
    def _n_blocks(self) -> int:
        return len(self.kernel_names_)

    def _features(self, X: Any, reset: bool) -> Any:
        """Tables are checked as scikit-learn checks them. The bank checks all else."""
        if reset:
            self.__dict__.pop("feature_names_in_", None)
            self.__dict__.pop("n_features_in_", None)
        if not _is_table(X) or (not reset and not hasattr(self, "n_features_in_")):
            return X
        names = list(getattr(self, "feature_names_in_", ()))
        if names and hasattr(X, "columns") and sorted(map(str, X.columns)) == sorted(names):
            X = X[names]
        if hasattr(X, "iloc") and X.ndim == 2:  # its columns may have no type in common
            return validate_data(self, X, reset=reset, skip_check_array=True)
        anything: dict[str, Any] = {"dtype": None, "ensure_all_finite": False, **_least(reset)}
        cells = validate_data(self, X, accept_sparse="csr", reset=reset, **anything)
        if cells.dtype == object:
            for column in cells.T[[isinstance(cell, Real) for cell in cells[-1]]]:
                for odd in (cell for cell in column if isinstance(cell, Mapping | set | list)):
                    float(odd)  # type: ignore[arg-type]  # scikit-learn expects this TypeError
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.three_d_array = self._precomputed
        tags.input_tags.sparse = True
        return tags


class Machine(Learner):
    """An estimator that predicts."""

    unlabelled: Any

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        data, targets = self._read(X, y, sample_weight)
        rows, learns_C = np.arange(len(targets.values)), getattr(self, "C", None) == "learn"
        given = data
        # A learned C is the weight of an identity kernel, for which twins are not one sample.
        if isinstance(data, Samples) and not learns_C and not depends_on_order(self.kernels):
            rows, targets = merged(data, targets)
            data = replace(data, cells=data.cells[rows])
        self._use(self._train(data, targets))
        self.support_ = np.sort(rows[self.predictor_.coef.any(axis=0)])
        self._own_scores = self._scores_of_all(given, rows)
        return self

    def _train(self, data: Stack | Samples, targets: Targets) -> Predictor:
        return self._machine(self._learn(data, targets))

    def _use(self, predictor: Predictor) -> None:
        self.predictor_ = predictor
        self._scorer: Any = self.bank_ and Scorer(predictor, self.bank_, n_features=self.n_features)

    def _scores_of_all(self, given: Stack | Samples, rows: Indices) -> Floats:
        """The solver has scored `rows`. Any others were repeats, or had no weight."""
        if isinstance(given, Stack):
            return self.predictor_.decision_function()
        own = self.predictor_.decision_function()
        scores = np.empty((len(given), *own.shape[1:]))
        scores[rows] = own
        if len(others := np.setdiff1d(np.arange(len(given)), rows, assume_unique=True)):
            scores[others] = self._scorer.decision_function(given.take(others))
        return scores

    @property
    def transduction_(self) -> Array:
        return self.predictor_.decide(self._own_scores)

    @property
    def _n_blocks(self) -> int:
        return len(self.predictor_.names)

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self, "predictor_")
        if self.bank_ is None:
            return self.predictor_.decision_function(self._blocks(X, reset=False))
        return self._scorer.decision_function(self._features(X, reset=False))

    def predict(self, X: Any) -> Array:
        scores = self._scores(X)
        return self.predictor_.decide(scores)

    def _scored(self, metric: Callable[..., float], X: Any, y: Any, sample_weight: Any) -> float:
        """y is read as in `fit`: joined by ID, and without the samples that lack a label."""
        predicted, ids = self.predict(X), None
        if len(predicted) == 1:  # a single row of y would be read as a vector
            return metric(y, predicted, sample_weight=sample_weight)
        if self.bank_ is None:
            keys, blocks = split(self._blocks(X, reset=False))
            ids = ids_of(blocks[keys.index(self.predictor_.names[0]) if keys else 0])
        targets = Targets.of(y, len(predicted), ids, sample_weight, self.unlabelled)
        if not (rows := targets.known.all(axis=1)).any():
            raise InputError("no sample has all its labels, so there is nothing to score")
        truth = np.array(targets.values[rows].tolist())
        return metric(truth, predicted[rows], sample_weight=targets.weight[rows])


def stretched(predictor: Predictor, slope: Floats, offset: Floats) -> Predictor:
    """The machine whose output t is slope[t] times this one's, plus offset[t]."""
    return replace(
        predictor,
        coef=predictor.coef * slope[:, None],
        intercept=predictor.intercept * slope + offset,
        fitted=predictor.fitted * slope + offset,
    )


def _least(fitting: bool) -> dict[str, Any]:
    return {"ensure_min_samples": 2 if fitting else 1}


def _is_table(X: Any) -> bool:
    """False for a dict of columns, and for a list of strings or of other objects."""
    if sparse.issparse(X) or hasattr(X, "columns"):
        return True
    if isinstance(X, list | tuple) and X and isinstance(X[0], str | bytes):
        return False
    try:
        cells = np.asarray(X)
    except ValueError:  # samples of different lengths
        return False
    return cells.ndim > 1 or cells.dtype.kind not in "OSUT"
