"""Table 1 of SimpleMKL (Rakotomamonjy, Bach, Canu and Grandvalet, JMLR 9, 2008).

The paper's kernels have trace 1 on the n training samples, and scale="trace" gives them trace n.
Its C = 100 is therefore our 100/n.
"""

import numpy as np
from sklearn.preprocessing import StandardScaler

import mkl
from mkl.kernels import Bank, Gaussian, PerColumn, Polynomial
from problems.papers.study import accuracy, estimate, parse, print_table, splits

SPLITS = 20
# Kernels, those kept, and the accuracy's mean and standard deviation.
PUBLISHED = {
    "liver": (91, 11.2, 65.9, 2.3),
    "pima": (117, 14.7, 76.5, 2.6),
    "ionosphere": (442, 23.6, 91.5, 2.5),
    "wpbc": (442, 15.8, 76.7, 1.2),
    "sonar": (793, 36.7, 80.6, 5.1),
}


def bank():
    """Ten Gaussians and three polynomials, on all columns and on each."""
    sigmas = 0.5, 1, 2, 5, 7, 10, 12, 15, 17, 20
    kernels = [Gaussian(gamma=0.5 / sigma**2) for sigma in sigmas]
    kernels += [Polynomial(degree=degree, gamma=1.0) for degree in (1, 2, 3)]
    return Bank([*kernels, PerColumn(kernels)])


def measure(X, y, train, test):
    """The number of kernels, the number kept, the accuracy, and that of the commoner class."""
    X = StandardScaler().fit(X[train]).transform(X)
    kernels = bank().fit(X[train])
    fit = mkl.learn(kernels.stack(), y[train], mkl.Margin(100 / len(train)), scale="trace")
    score = accuracy(fit.predict(kernels.block(X[test])), y[test])
    guess = accuracy(np.copysign(1, y[train].sum()), y[test])
    return len(fit.mu), np.count_nonzero(fit.mu), score, guess


def row(name, X, y, options):
    X = X[:, np.ptp(X, axis=0) > 0]
    parts = splits(len(y), round(0.7 * len(y)), options.repeats(SPLITS), options.random(name))
    counts, kept, scores, guesses = np.transpose([measure(X, y, *part) for part in parts])
    count, their_kept, score, deviation = PUBLISHED[name]
    accuracies = f"{score} ± {deviation / SPLITS**0.5:.1f}", estimate(scores), estimate(guesses)
    return [name, count, int(counts[0]), their_kept, estimate(kept), *accuracies]


def run(options):
    header = ["Data", "Kernels: paper", "Ours", "Kept: paper", "Ours", "Accuracy: paper", "Ours"]
    rows = [row(*each, options) for each in options.datasets(PUBLISHED)]
    print_table("SimpleMKL, Table 1", [*header, "Commoner class"], rows)


if __name__ == "__main__":
    run(parse(__doc__))
