"""`evaluate`: repeated, stratified, nested cross-validation of a recipe."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from mkl.data import Dataset
from mkl.data.class_weights import ClassWeight
from mkl.data.containers import Container, ids_of
from mkl.data.gene_sets import GivenSets
from mkl.errors import InputError
from mkl.evaluation import splits
from mkl.evaluation.assessing import assess
from mkl.evaluation.outputs import Evaluation
from mkl.evaluation.planning import Design
from mkl.evaluation.running import Machinery, Scheduler
from mkl.formulations.criteria.base import Criterion
from mkl.formulations.criteria.margin import Margin
from mkl.formulations.problem import Scale
from mkl.kernels import Preparation
from mkl.kernels.specification import Kernels
from mkl.model.choices import recipe_of
from mkl.model.fit import Fit
from mkl.model.model import Model
from mkl.model.tuning import Tuning
from mkl.model.views import bank_for, joined_views
from mkl.path_types import PathLike
from mkl.solvers.protocol import Solver
from mkl.weights.base import WeightSet
from mkl.weights.nonnegative import NonNegative


def evaluate(
    kernels: Container,
    y: Container = None,
    criterion: str | Criterion = Margin(),
    weights: str | WeightSet = NonNegative(),
    scale: Scale = "variance",
    solver: str | Solver = "auto",
    tol: float = 1e-4,
    *,
    bank: Kernels = None,
    gene_sets: GivenSets | None = None,
    n_features: int | None = None,
    preparation: Preparation | None = None,
    covariates: Container = None,
    confounders: Container = None,
    missing: str = "refuse",
    groups: Container = None,
    folds: Container = 5,
    repeats: int = 5,
    inner_folds: int = 4,
    Cs: Iterable[float] | float | None = None,
    ps: Iterable[float] | float | None = None,
    machine: str | Criterion | None = None,
    baselines: bool = True,
    views: bool = True,
    drop: bool = False,
    permutations: int = 0,
    seed: int = 0,
    n_jobs: int | None = None,
    scheduler: Scheduler = None,
    checkpoint: PathLike | None = None,
    progress: bool = True,
    sample_weight: Container = None,
    class_weight: ClassWeight = None,
    per_class: bool = False,
    standardize: bool = False,
    time_limit: float | None = None,
) -> Evaluation:
    """Estimate how well learned weights predict, beside the average and the best single kernel.

    This is nested cross-validation: all that is learned or tuned is learned again in each split.

    Parameters
    ----------
    kernels : matrices, Stack, table, dict of views, or Dataset
        What `mkl.learn` takes; one table of N samples, if there is a `bank`; a dict that may mix
        tables, kernels and distances; or what the readers of `mkl.io` return.
    y : array-like of shape (n,) or (n, Q)
        Classes or values. A Dataset brings its own labels and groups, unless you give others.
    criterion, weights, scale, solver, tol, time_limit
        As for `mkl.learn`.
    bank : what `mkl.kernels.Bank` takes, or a dict of that by view
        The kernels of the tables, fitted in each fold. "precomputed" marks a view as a matrix.
    gene_sets : path or paths of GMT files, or dict of lists of genes, optional
        Each set is a view. `bank` then gives the kernels of each set, by default a linear one.
    n_features : int, optional
        Approximate each of those kernels by about this many features.
    preparation : Preparation, optional
        Fitted in each fold, and repeated on its test samples.
    missing : "refuse", "fill", "drop" or "zero"
        What becomes of samples that lack a view. "fill" fills them in, and gaps in tables too,
        from the training side of each fold.
    groups : array-like of shape (N,), optional
        Each sample's subject. A subject is never on both sides of a split.
    folds : int, "loo", or splits
        How many; one for each sample or group; or fixed splits, as (train, test) pairs, a
        scikit-learn splitter, or a column of folds for each repeat.
    repeats, inner_folds : int
        How often the folds are drawn anew, and how many folds of each training set choose C.
    seed : int
        Of the folds and the permutations. The result does not depend on `n_jobs`.
    Cs : list of float, optional
        Values of the criterion's tuned option. By default its grid, or the value that it was given.
    ps : list of float, optional
        Values of the weight set's p to tune over.
    machine : Criterion or str, optional
        Another machine to put on the learned kernel, such as `Fisher()`.
    baselines : bool
        Also tune and score the average kernel and the best single one, and any covariates alone.
        With tables, so are a linear model and a random forest.
    views : bool
        If there are several views, score each alone, and measure the effect of leaving it out.
        Without `baselines` or `drop`, more than 20 views are scored only if nothing is tuned.
    drop : bool
        Also measure the effect of leaving each kernel out.
    permutations : int
        How many times to repeat everything on shuffled labels, which keep their covariates.
    n_jobs : int, optional
        Processes. By default one for each core, if the work is worth it and memory allows.
    scheduler : str or distributed.Client, optional
        A Dask cluster, whose workers run the splits instead.
    checkpoint : path, optional
        A folder in which finished splits are kept, and from which a run resumes.
    progress : bool
        Show a bar, on a terminal.
    covariates, confounders, sample_weight, class_weight, per_class, standardize
        As for `mkl.learn`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import mkl
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.metrics.pairwise import rbf_kernel
    >>> X, y = load_iris(return_X_y=True)
    >>> kernels = {"sepal": rbf_kernel(X[:, :2]), "petal": rbf_kernel(X[:, 2:])}
    >>> found = mkl.evaluate(kernels, y, repeats=1, Cs=[1])
    >>> bool(found.scores["learned"]["accuracy"] > 0.9)
    True
    """
    recipe = recipe_of(
        criterion,
        weights,
        machine,
        scale=scale,
        solver=solver,
        tol=tol,
        gene_sets=gene_sets,
        n_features=n_features,
        preparation=preparation,
        class_weight=class_weight,
        per_class=per_class,
        standardize=standardize,
        time_limit=time_limit,
    )
    tuning = Tuning.of(Cs, ps, inner_folds, seed)
    drawn = splits.is_drawn(folds)
    design = Design(folds if drawn else 0, repeats, baselines, drop, permutations, views)
    machinery = Machinery(n_jobs, scheduler, checkpoint, progress)
    table, positions = (None, None) if drawn else _fixed(folds, y)
    data, bank = _dataset(
        kernels,
        bank_for(kernels, bank, gene_sets),
        y,
        groups=groups,
        sample_weight=sample_weight,
        splits=table,
        covariates=covariates,
        confounders=confounders,
        missing=missing,
    )
    return assess(data, replace(recipe, kernels=bank), tuning, design, machinery, positions)


def _fixed(folds: Container, y: Container) -> tuple[Container, splits.ByPosition | None]:
    """Fixed splits as a table of folds by sample, for the join, or else as positions.

    Positions that the user chose may be those in y. They then come with a stand-in table, which the
    join refuses if it moves y.
    """
    if hasattr(folds, "shape") or isinstance(folds, Mapping):
        return folds, None
    if not hasattr(folds, "get_n_splits"):
        if not isinstance(folds, Iterable):
            raise InputError(f'folds is {folds!r}; give a whole number, "loo", or the splits')
        folds = list(folds)
        if not (folds and isinstance(folds[0], tuple | list) and any(map(np.ndim, folds[0]))):
            return folds, None
    chosen = isinstance(folds, list) or hasattr(folds, "test_fold")  # as PredefinedSplit has
    return np.arange(len(y)) if chosen and ids_of(y) else None, folds


def _dataset(
    given: Container, bank: Kernels, y: Container, **beside: Container
) -> tuple[Dataset, Kernels]:
    """The samples, and the kernels of their tables."""
    if isinstance(given, Fit | Model):
        raise InputError(
            "a learned model's weights have seen the labels, so none of its own samples is held "
            "out; evaluate the original kernels, or score new samples with predict"
        )
    return joined_views(given, bank, y, **beside)
