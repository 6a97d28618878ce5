"""Do unlabelled samples, and signed weights, improve test accuracy as labels get scarce?

All methods get the same splits and the same kernel values. They differ only in the weight set, and
in whether `mkl.learn` sees the test samples, without their labels.
"""

from collections import defaultdict
from itertools import product

import numpy as np
from scipy.stats import sem
from sklearn.model_selection import StratifiedShuffleSplit

import mkl
from mkl.kernels import Bank, Gaussian, Linear, Widths
from problems.papers.study import accuracy, estimate, parse, print_table

DATA = "breast_cancer", "heart", "ionosphere", "pima", "sonar", "spambase"
LABELS = 10, 20, 40, 80
MOST_ROWS = 300
CRITERIA = {"margin": mkl.Margin(), "alignment": mkl.Alignment()}
WEIGHTS = {"μ ≥ 0": mkl.NonNegative(), "signed": mkl.Signed()}
SPECTRA = {"all eigenvectors": mkl.Spectral(), "the first 10": mkl.Spectral(rank=10)}


def comparisons():
    """Each question with its setting, the method that it tries, and the one to beat."""
    for c, w in product(CRITERIA, WEIGHTS):
        yield "Adding unlabelled samples", f"{c}, {w}", (c, w, "all"), (c, w, "labelled")
    for c, seen in product(CRITERIA, ("all", "labelled")):
        setting = f"{c}, on {seen} samples"
        yield "Signed, against μ ≥ 0", setting, (c, "signed", seen), (c, "μ ≥ 0", seen)
    for c, s in product(CRITERIA, SPECTRA):
        yield "Spectral, against its Gaussian", f"{c}, {s}", (c, s), "gaussian"
    for c in CRITERIA:
        yield "Learned, against uniform", f"{c}, μ ≥ 0", (c, "μ ≥ 0", "labelled"), "uniform"


def predictions(X, y):
    """Each method's classes for the rows after the len(y) labelled ones."""
    n = len(y)
    K = Bank([Linear(standardize=True), Widths(5)]).fit(X).stack()
    gaussian = Bank(Gaussian()).fit(X).stack()

    def induce(K, *problem):
        return mkl.learn(K[:, :n, :n], y, *problem).predict(K[:, n:, :n])

    yield "uniform", induce(np.tensordot(1 / variances(K[:, :n, :n]), K, 1)[None])
    yield "gaussian", induce(gaussian)
    for c, criterion in CRITERIA.items():
        for s, weights in SPECTRA.items():
            yield (c, s), mkl.learn(gaussian, y, criterion, weights).predict()[n:]
        for w, weights in WEIGHTS.items():
            yield (c, w, "labelled"), induce(K, criterion, weights)
            yield (c, w, "all"), mkl.learn(K, y, criterion, weights).predict()[n:]


def variances(K):
    return np.einsum("kii->k", K) / K.shape[1] - K.mean(axis=(1, 2))


def measure(X, y, labels, repeats, random):
    """Each method's accuracy on each split."""
    unlabelled = min(len(y), MOST_ROWS) - labels
    splitter = StratifiedShuffleSplit(
        repeats, train_size=labels, test_size=unlabelled, random_state=random.integers(2**31)
    )
    scores = defaultdict(list)
    for train, test in splitter.split(X, y):
        for method, classes in predictions(X[np.concatenate([train, test])], y[train]):
            scores[method].append(accuracy(classes, y[test]))
    return scores


def paired(scores, tried, other):
    """The mean gain, and how many data sets gain and lose by over two of their standard errors."""
    gains = np.array([np.subtract(each[tried], each[other]) for each in scores])
    means, noise = gains.mean(axis=1), 2 * sem(gains, axis=1)
    pooled = estimate(gains.mean(axis=0), 2, "+")
    return f"{pooled} ({np.sum(means > noise)}↑ {np.sum(means < -noise)}↓)"


def run(options):
    counts = LABELS[:1] if options.quick else LABELS
    scores = {n: [] for n in counts}
    rows = []
    for name, X, y in options.datasets(DATA):
        random = options.random(name)
        for n in counts:
            scores[n].append(measure(X, y, n, options.repeats(30), random))
        rows.append(
            [name, *(estimate(scores[n][-1]["margin", "μ ≥ 0", "labelled"]) for n in counts)]
        )
    columns = [f"{n} labels" for n in counts]
    print_table("Scarce labels: accuracy of the default fit", ["Data", *columns], rows)
    rows = [
        [question, setting, *(paired(scores[n], *methods) for n in counts)]
        for question, setting, *methods in comparisons()
    ]
    print_table("Scarce labels: paired gain in accuracy", ["Change", "Setting", *columns], rows)


if __name__ == "__main__":
    run(parse(__doc__))
