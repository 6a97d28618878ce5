"""Seeded awkward problems: how many converge, and whether any bound is false.

python -m problems.benchmarks.robustness [--count 20000] [--survival 500] [--jobs 2]

Half are signed and degenerate. A bound is false if the weights of `problems.rival` do better. That
test is as sharp as the rival is good, so the table also counts how often it matches the optimum.
"""

import argparse
import time
import warnings
from collections import Counter, defaultdict

from joblib import Parallel, delayed

import mkl
from problems.random_problems import (
    DEGENERATE,
    degenerate_problem,
    random_problem,
    survival_problem,
)
from problems.rival import rival

TOL = 1e-4
ROUNDING = 1e-7  # of the objective, or of 1e-6 where that is 0
COLUMNS = ["solvable", "converged", "rival within tol", "limit binds", "FALSE BOUND", "refused"]


def numbered(number):
    """The kind of a problem, and the problem."""
    seed, degenerate = divmod(number, 2)
    if degenerate:
        return list(DEGENERATE)[seed % len(DEGENERATE)], degenerate_problem(seed)
    return "any weight set", random_problem(seed)


def outcome(case):
    """The `COLUMNS` that a problem counts in, and the seconds that its fit took."""
    began = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mkl.ConvergenceWarning)
        try:
            fit = case.learn(tol=TOL, time_limit=60)  # so that a hang shows as the slowest fit
        except mkl.InputError as error:
            return ["no hard margin" if "no hard margin" in str(error) else "refused"], 0.0
    seconds, other = time.process_time() - began, rival(fit.problem)
    sign = -1 if isinstance(case.criterion, mkl.Alignment) else 1
    size = max(abs(fit.objective), abs(fit.bound), 1e-6)
    found = {
        "solvable": True,
        "converged": fit.converged,
        "rival within tol": sign * (other.objective - fit.objective) <= TOL * size,
        "limit binds": any("limit" in remark for remark in fit.remarks),
        "FALSE BOUND": sign * (fit.bound - other.objective) > ROUNDING * size,
    }
    return [column for column, holds in found.items() if holds], seconds


def judged(number, survival):
    kind, case = ("survival", survival_problem(number)) if survival else numbered(number)
    return number, kind, str(case), *outcome(case)


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--count", type=int, default=20_000)
    arguments.add_argument("--survival", type=int, default=500, help="further problems of Cox's")
    arguments.add_argument("--first", type=int, default=200_000, help="the first problem's number")
    arguments.add_argument("--jobs", type=int, default=2)
    options = arguments.parse_args()
    results = Parallel(options.jobs, return_as="generator")(
        delayed(judged)(options.first + number, survival)
        for survival, count in ((False, options.count), (True, options.survival))
        for number in range(count)
    )
    counts, slowest = defaultdict(Counter), 0.0
    for number, kind, case, found, seconds in results:
        counts[kind].update(found)
        counts["all"].update(found)
        slowest = max(slowest, seconds)
        if "FALSE BOUND" in found or not {"converged", "no hard margin"} & set(found):
            print(f"problem {number}: {case}: {found}", flush=True)
    columns = ["no hard margin", *COLUMNS]
    print(f"| Kind | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|")
    for kind in ["any weight set", *DEGENERATE, "survival", "all"]:
        print(f"| {kind} | {' | '.join(f'{counts[kind][column]:,}' for column in columns)} |")
    print(f"The slowest fit took {slowest:.1f} s.")


if __name__ == "__main__":
    main()
