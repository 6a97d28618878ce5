"""The command line: its start-up, and what a large .npz adds to a fit in memory. Linux only."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import mkl
from problems import cases
from problems.benchmarks.timing import best_times, parser

# The peak of a child's own memory. Its rusage would start from that of this large process.
_WITH_PEAK = """
import re, sys
from mkl.cli.main import main
code = main()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr)
sys.exit(code)
"""


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True)


def learning(case, data, folder):
    """Save a case. Returns its file, its C, and the arguments that learn from it."""
    K, y, C = cases.load(case, data)
    path = folder / f"{case}.npz"
    np.savez(path, K=K, y=y)
    return path, C, ["learn", path, "-C", C, "-o", folder / "model.npz"]


def start_up(data, folder):
    commands = {
        "mkl learn on heart-3": (learning("heart-3", data, folder)[2], 4),
        "mkl --help": (["--help"], 1),
        "mkl learn --help": (["learn", "--help"], 1),
    }
    works = [partial(python, "-m", "mkl", *arguments) for arguments, _ in commands.values()]
    scipy, *times = best_times(partial(python, "-c", "import scipy.linalg"), *works, seconds=5)
    print(f"import scipy.linalg: {scipy:.2f} s")
    for (name, (_, target)), time in zip(commands.items(), times, strict=True):
        print(f"{name}: {time:.2f} s, {time / scipy:.2f} times that (target {target})")


def large_file(data, folder):
    path, C, arguments = learning("spam-views", data, folder)

    def in_process():
        with np.load(path) as file:
            mkl.learn(file["K"], file["y"], mkl.Margin(C))

    script = f"import mkl, numpy; f = numpy.load({str(path)!r}); "
    script += f"mkl.learn(f['K'], f['y'], mkl.Margin({C}))"
    command, warm, cold = best_times(
        partial(python, "-m", "mkl", *arguments), in_process, partial(python, "-c", script)
    )
    peak, size = 1024 * int(python("-c", _WITH_PEAK, *arguments).stderr), path.stat().st_size
    print(f"mkl learn on spam-views ({size / 1e9:.1f} GB): {command:.2f} s")
    print(f"  {command / warm:.2f} times np.load and the fit in a warm process (target 1.5)")
    print(f"  {command / cold:.2f} times the same as a script, with its imports")
    print(f"  peak memory {peak / size:.2f} times the file (target 1.3)")


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        start_up(arguments.data, Path(scratch))
        large_file(arguments.data, Path(scratch))
