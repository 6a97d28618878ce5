"""The first run after installing, with an empty Numba cache, beside the second.

python -m problems.benchmarks.first_run
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from problems.benchmarks.timing import timed

TARGET = 15  # seconds of compiling
ESTIMATOR = """
import mkl, sklearn.datasets
X, y = sklearn.datasets.load_breast_cancer(return_X_y=True)
mkl.MKLClassifier().fit(X, y).predict(X)
"""
RUNS = {
    "`mkl learn`": ["-m", "mkl", "learn", "kernels.npz", "-o", "model.npz"],
    "`mkl learn --weights signed`": ["-m", "mkl", "learn", "kernels.npz", "--weights", "signed"],
    "`mkl learn`, four classes": ["-m", "mkl", "learn", "classes.npz"],
    "`mkl evaluate`": ["-m", "mkl", "evaluate", "kernels.npz", "--repeats", "1", "--jobs", "1"],
    "`mkl demo`": ["-m", "mkl", "demo"],
    "`MKLClassifier()`": ["-c", ESTIMATOR],
}


def run(arguments, folder):
    """Whether it said that it was compiling, and its seconds."""
    options = {"cwd": folder, "check": True, "capture_output": True, "text": True}
    env = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache", "TMPDIR": folder}
    done, seconds = timed(lambda: subprocess.run([sys.executable, *arguments], env=env, **options))
    return "compiling" in done.stderr, seconds


def main():
    X, y = load_breast_cancer(return_X_y=True)
    K = [rbf_kernel(view) for view in np.hsplit(scale(X), 3)]
    print("| Run | First, s | Second, s | Compiling, s | Target | Says so |")
    print("|---|---|---|---|---|---|")
    for name, arguments in RUNS.items():
        with tempfile.TemporaryDirectory() as folder:
            np.savez(Path(folder, "kernels.npz"), K=K, y=y)
            np.savez(Path(folder, "classes.npz"), K=K, y=y + 2 * (X[:, 1] > np.median(X[:, 1])))
            (said, first), (again, second) = run(arguments, folder), run(arguments, folder)
        says = "also the second time" if again else "yes" if said else "no"
        times = f"{first:.1f} | {second:.1f} | {first - second:.1f}"
        print(f"| {name} | {times} | {TARGET} | {says} |", flush=True)


if __name__ == "__main__":
    main()
