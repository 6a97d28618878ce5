"""A published study's load, in cold single fits: 100 splits of 4 inner folds × 10 Cs and a refit.

python -m problems.benchmarks.evaluation --data FOLDER [--splits 100] [--jobs 2]
"""

import time

import numpy as np

import mkl
from problems.benchmarks.timing import best_times, parser
from problems.cases import Case, views

CS = np.logspace(-2, 2.5, 10)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--splits", type=int, default=100, help="a multiple of 5")
    arguments.add_argument("--jobs", type=int, default=2)
    args = arguments.parse_args()
    K, y, C = Case("spambase", 400, views, 50, 1.0).load(args.data)
    (cold,) = best_times(lambda: mkl.learn(K, y, mkl.Margin(C)), seconds=2)
    grid = best_times(*(lambda C=C: mkl.learn(K, y, mkl.Margin(C)) for C in CS))
    print(
        f"a cold fit at C = 1 takes {cold * 1e3:.1f} ms; over the grid, {np.mean(grid) * 1e3:.1f}"
    )
    options = {"Cs": CS, "n_jobs": args.jobs, "progress": False}
    if args.splits < 100:  # or starting the processes would be multiplied too
        mkl.evaluate(K, y, folds=2, repeats=1, **options)
    for baselines, target in (False, 600), (True, 1800):
        began = time.perf_counter()
        mkl.evaluate(K, y, repeats=args.splits // 5, baselines=baselines, **options)
        load = (time.perf_counter() - began) * 100 / args.splits
        print(
            f"100 splits {'with' if baselines else 'without'} baselines: {load / cold:,.0f} cold "
            f"fits at C = 1, or {load / np.mean(grid):,.0f} of the grid's mean (target: {target:,})"
        )


if __name__ == "__main__":
    main()
