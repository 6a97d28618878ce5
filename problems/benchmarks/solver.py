"""The time of a whole `mkl.learn` call, as a multiple of a yardstick from the same run.

python -m problems.benchmarks.solver --data FOLDER [CASE ...]
"""

import numpy as np
from sklearn.svm import SVC

import mkl
from problems.benchmarks.timing import best_times, parser
from problems.cases import CASES, load

MARGIN_GOALS = {
    "heart-3": 3,
    "sonar-793": 10,
    "pima-117": 5,
    "spam-linear": 12,
    "spam-widths": 4,
    "spam-views": 2.7,
    "spam-stiff": 3.5,
    "magic-views": 3,
}
SIGNED_GOAL = 5
ALIGNMENT_GOALS = dict.fromkeys(["sonar-793", "pima-117", "spam-views"], 1.5)


def report(name, what, learn, yardstick, goal):
    ours, theirs = best_times(learn, yardstick)
    fit = learn()
    print(
        f"| {name} | {what} | {ours * 1e3:.1f} | {theirs * 1e3:.1f} | {ours / theirs:.2f} | {goal} "
        f"| {fit.iterations} | {fit.gap:.0e} |",
        flush=True,
    )


def run(name, K, y, C):
    def learner(*options):
        return lambda: mkl.learn(K, y, *options, scale="trace")

    if name in MARGIN_GOALS:
        svc = SVC(C=C, kernel="precomputed")
        margin = learner(mkl.Margin(C))
        report(
            name, f"margin, C = {C:.3g}", margin, lambda: svc.fit(K.mean(0), y), MARGIN_GOALS[name]
        )
    else:
        signed = learner(mkl.Margin(C), mkl.Signed())
        learned = signed().kernel()
        report(name, f"signed, C = {C:.3g}", signed, lambda: np.linalg.eigh(learned), SIGNED_GOAL)
    if name in ALIGNMENT_GOALS:
        F = K.reshape(len(K), -1)
        report(name, "alignment", learner(mkl.Alignment()), lambda: F @ F.T, ALIGNMENT_GOALS[name])


def main():
    arguments = parser(__doc__)
    arguments.add_argument("cases", nargs="*", default=list(CASES))
    arguments.add_argument("--seed", type=int, default=0, help="draws other samples and kernels")
    arguments.add_argument("-C", type=float, nargs="+", help="instead of each case's own")
    options = arguments.parse_args()
    print("| Case | Problem | mkl, ms | Yardstick, ms | Ratio | Goal | Steps | Gap |")
    print("|---|---|---|---|---|---|---|---|")
    for name in options.cases:
        K, y, own = load(name, options.data, options.seed)
        for C in options.C or [own]:
            run(name, K, y, C)


if __name__ == "__main__":
    main()
