"""Seeded awkward problems: how many converge, and whether a conic solver contradicts any.

python -m problems.benchmarks.robustness [--count 2000] [--conic-up-to 40]

A contradiction is weights from Clarabel that do better than the Newton solver's bound allows.
"""

import argparse
import time
import warnings
from collections import Counter

import mkl
from problems.random_problems import random_problem

TOL = 1e-4
SLACK = 1e-6  # rounding, and the tolerance on the LMI


def outcome(problem, conic_up_to):
    try:
        fit = problem.learn(tol=TOL)
    except mkl.InputError as error:
        return ["no hard margin" if "no hard margin" in str(error) else f"refused: {error}"]
    found = ["converged" if fit.converged else "said that it did not converge"]
    if problem.kernels.shape[1] <= conic_up_to:
        found.append(second_opinion(problem, fit))
    return found


def second_opinion(problem, fit):
    try:
        other = problem.learn(solver="clarabel", tol=TOL, time_limit=20)
    except mkl.SolverError:
        return "Clarabel gave no weights"
    sign = -1 if isinstance(problem.criterion, mkl.Alignment) else 1
    size = max(abs(fit.objective), abs(fit.bound), 1e-9)
    if sign * (fit.bound - other.objective) > SLACK * size:
        return "CONTRADICTED by Clarabel's weights"
    worse = sign * (other.objective - fit.objective) > 2 * TOL * size
    return "Clarabel's weights were worse" if worse else "Clarabel's weights agreed"


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--count", type=int, default=2000)
    arguments.add_argument("--first", type=int, default=10_000, help="the first seed")
    arguments.add_argument("--conic-up-to", type=int, default=40, help="samples")
    options = arguments.parse_args()
    warnings.simplefilter("ignore", mkl.ConvergenceWarning)
    counts, slowest = Counter(), 0.0
    for seed in range(options.first, options.first + options.count):
        problem, began = random_problem(seed), time.perf_counter()
        found = outcome(problem, options.conic_up_to)
        if len(found) == 1:
            slowest = max(slowest, time.perf_counter() - began)
        counts.update(found)
        if any(line.startswith(("said", "refused", "CONTRADICTED")) for line in found):
            print(f"seed {seed}: {problem}: {found}", flush=True)
    for line, count in counts.most_common():
        print(f"{count:6d}  {line}")
    print(f"The slowest fit without a second opinion took {slowest:.1f} s.")


if __name__ == "__main__":
    main()
