"""What `mkl.evaluate` returns: the results, and the ways to write them down."""

from mkl.evaluation import saving
from mkl.evaluation.results import Results
from mkl.path_types import PathLike, Paths
from mkl.plain import Plain


class Evaluation(Results):
    """What `mkl.evaluate` found. `mkl evaluate --json` has the same keys.

    Attributes
    ----------
    verdict : str
        One sentence. It says "better" or "worse" only if the interval of the difference excludes 0.
    scores : dict
        By method and then by metric. The methods are "learned", "average", "best_single" and any
        "covariates", "linear" and "forest". The metrics are "balanced_accuracy", "accuracy" and
        "auc"; or "r2", "rmse" and "mae"; or for survival "c_index", the mean of the splits'.
    intervals : dict
        The same, as the `mean`, `low` and `high` of a 95% interval.
    differences : dict
        The learned kernel less each baseline, paired by split, in that form.
    confusion : ndarray or None
        Counts of true class by predicted class, over all splits.
    risk_groups : list
        For survival, thirds by held-out risk: each has its `samples`, `events` and `median` time,
        and Kaplan and Meier's curve as `times` and `survival`.
    majority_rate, chance : float
        The part of the samples in the largest class, and what a constant prediction scores.
    kernels : list
        For each kernel, its mean `share`, the `spread` of that, how often it was `selected` (with
        at least a hundredth of an equal share) or the `best_single`, and the change on `drop`.
    views : list
        For each view, the main metric of it `alone` and the change in that on `drop`, each with
        `mean`, `low` and `high`, or None if it was not scored. Also its number of `kernels`, the
        `share` and `spread` of their sum, and how often any was `selected`.
    features : list
        For each column of the tables, the most important first: its `view` and `name`, the mean
        `importance` and the `sign` of `mkl.Importances` in the splits' models, its median `rank`,
        `best_rank` and `worst_rank`, and `stability`: the fraction of splits that have it in their
        top 20, or top half if that is fewer.
    p_value, null
        The permutation test's p-value, and its scores on shuffled labels. In JSON: `permutation`.
    splits, outcomes : list
        Each split's samples, and its C, p, μ, scales, scores and predictions. In JSON: `splits`.
    command : str or None
        At the command line, the command that trains the assessed model on all samples.
    reading, remarks : list of str
        How each file was read, and what you should know.
    settings, versions : dict
        The options, and the libraries' versions.

    Methods
    -------
    report
    save
    to_dict
    """

    def to_dict(self) -> dict[str, Plain]:
        """Everything, as strict JSON values."""
        return saving.as_json(self)

    def save(self, folder: PathLike, inputs: Paths = ()) -> None:
        """Write evaluation.json, and CSV files of predictions, folds, kernels, views and features.

        Parameters
        ----------
        folder : str or Path
            Where to write. Only an earlier evaluation's files are replaced.
        inputs : path or list of paths, optional
            Files that were read, which must not be written over.
        """
        saving.save(self, folder, inputs)

    def report(self, path: PathLike, inputs: Paths = ()) -> None:
        """Write one HTML page, with no scripts and no links.

        Parameters
        ----------
        path : str or Path
            The file. Only an earlier report is replaced.
        inputs : path or list of paths, optional
            Files that were read, which must not be written over.
        """
        from mkl.evaluation.report.page import write_report  # loads Matplotlib

        write_report(self, path, inputs)
