"""Tables 1 to 4 of Lanckriet, Cristianini, Bartlett, El Ghaoui and Jordan (JMLR 5, 2004).

The paper fixes trace(K) = 3N, and scale="trace" fixes it at N. Its kernel is therefore three times
ours, so its C = 1 is our C = 3, its objective a third of ours, and its margin √3 times ours.
"""

import math

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import mkl
from problems import cases
from problems.papers.study import accuracy, estimate, parse, print_table, splits

TRACE = 3
PROBLEMS = {
    "hinge, signed": (mkl.Margin(TRACE), mkl.Signed()),
    "hinge, μ ≥ 0": (mkl.Margin(TRACE), mkl.NonNegative()),
    "squared hinge, signed": (mkl.Margin(TRACE, "squared_hinge"), mkl.Signed()),
    "hard margin γ, signed": (mkl.Margin(math.inf), mkl.Signed()),
}
# The objective (or γ), the accuracy, and the weights of the quadratic, Gaussian and linear kernels.
PUBLISHED = {
    "heart": {
        "hinge, signed": (21.361, 84.8, (-0.09, 2.68, 0.41)),
        "hinge, μ ≥ 0": (21.446, 84.6, (0.01, 2.60, 0.39)),
        "squared hinge, signed": (15.988, 84.8, (-0.08, 2.54, 0.54)),
        "hard margin γ, signed": (0.1531, 84.8, ()),
    },
    "sonar": {
        "hinge, signed": (21.637, 84.6, (-2.20, 3.52, 1.69)),
        "hinge, μ ≥ 0": (23.289, 85.6, (0, 3, 0)),
        "squared hinge, signed": (15.219, 84.5, (-1.78, 3.46, 1.32)),
        "hard margin γ, signed": (0.1517, 84.6, ()),
    },
    "breast_cancer": {
        "hinge, signed": (26.694, 95.5, (1.90, 2.35, -1.25)),
        "hinge, μ ≥ 0": (33.689, 94.4, (0.65, 2.35, 0)),
        "squared hinge, signed": (20.696, 95.4, (2.32, 2.13, -1.46)),
        "hard margin γ, signed": (0.1369, 95.5, ()),
    },
    "ionosphere": {
        "hinge, signed": (18.117, 94.8, (1.23, 2.07, -0.30)),
        "hinge, μ ≥ 0": (18.303, 94.5, (0.90, 2.10, 0)),
        "squared hinge, signed": (13.382, 94.5, (1.68, 1.73, -0.41)),
        "hard margin γ, signed": (0.1623, 94.4, ()),
    },
}
# Table 4: the accuracy of the learned kernel, and of a cross-validated Gaussian.
PUBLISHED_GAUSSIANS = {
    "heart": (84.1, 83.2),
    "sonar": (84.8, 84.2),
    "breast_cancer": (97.1, 96.8),
    "ionosphere": (94.5, 94.2),
}
SIGMAS = 0.01, 0.1, 1, 10, 100
CS = 0.1, 1, 10, 100


def datasets(options):
    """The paper does not say so, but its figures need heart standardised and the others not."""
    for name, X, y in options.datasets(PUBLISHED):
        parts = splits(len(y), round(0.8 * len(y)), options.repeats(30), options.random(name))
        yield name, scale(X) if name == "heart" else X, y, list(parts)


def transduce(K, y, test, criterion, weights):
    """The fit in which the test samples are unlabelled, and its accuracy on them."""
    hidden = y.copy()
    hidden[test] = np.nan
    fit = mkl.learn(K, hidden, criterion, weights, scale="trace")
    return fit, accuracy(fit.predict()[test], y[test])


def measure(X, y, parts, problem):
    """For each split, in the paper's units: the objective or γ, the accuracy, and μ."""
    K = np.array(list(cases.lanckriet(X, 3, None)))
    results = []
    for _, test in parts:
        fit, score = transduce(K, y, test, *PROBLEMS[problem])
        value = fit.objective / TRACE if fit.margin is None else fit.margin * TRACE**0.5
        results.append((value, score, *TRACE * fit.mu))
    return np.array(results)


def three_kernels(name, X, y, parts):
    for problem, (value, score, mu) in PUBLISHED[name].items():
        values, scores, *weights = measure(X, y, parts, problem).T
        yield [
            name,
            problem,
            value,
            estimate(values, 4 if value < 1 else 2),
            f"{values.mean() / value - 1:+.1%}",
            score,
            estimate(scores),
            ", ".join(f"{weight:.2f}" for weight in mu),
            ", ".join(estimate(weight, 2) for weight in weights),
        ]


def tuned_gaussian(K, y, train, test, Cs):
    """The accuracy of the one kernel and C that five folds of the training samples prefer."""

    def validated(choice):
        kernel, svm = choice
        return cross_val_score(svm, kernel[np.ix_(train, train)], y[train]).mean()

    choices = [(kernel, SVC(C=C, kernel="precomputed")) for kernel in K for C in Cs]
    kernel, svm = max(choices, key=validated)
    svm.fit(kernel[np.ix_(train, train)], y[train])
    return accuracy(svm.predict(kernel[np.ix_(test, train)]), y[test])


def five_gaussians(name, X, y, parts, Cs):
    K = np.exp(np.divide.outer(-0.5 * cdist(X, X, "sqeuclidean"), SIGMAS)).transpose(2, 0, 1).copy()
    problem = mkl.Margin("learn", "squared_hinge"), mkl.NonNegative()
    learned = np.array([transduce(K, y, test, *problem)[1] for _, test in parts])
    tuned = np.array([tuned_gaussian(K, y, *part, Cs) for part in parts])
    theirs, baseline = PUBLISHED_GAUSSIANS[name]
    gain = f"{theirs - baseline:+.1f}", estimate(learned - tuned, sign="+")
    return [name, theirs, estimate(learned), baseline, estimate(tuned), *gain]


def run(options):
    data = list(datasets(options))
    header = ["Data", "Problem", "Objective: paper", "Ours", "Off by", "Accuracy: paper", "Ours"]
    rows = [row for each in data for row in three_kernels(*each)]
    print_table("Lanckriet et al., Tables 1 to 3", [*header, "μ: paper", "Ours"], rows)
    header = ["Data", "Learned: paper", "Ours", "One Gaussian: paper", "Ours", "Gain: paper"]
    rows = [five_gaussians(*each, (1,) if options.quick else CS) for each in data]
    print_table("Lanckriet et al., Table 4", [*header, "Ours, paired"], rows)


if __name__ == "__main__":
    run(parse(__doc__))
