"""A copy of the package that its user cannot write to, as in a shared or system-wide install."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

import mkl

NOBODY = 65534
# It imports the solver's loops, but compiles only one small one, to be quick.
SCRIPT = """
import os, numpy, mkl
assert not os.access(os.path.dirname(mkl.__file__), os.W_OK)
mkl.learn
from mkl.kernels.functions.vector_loops import ABSOLUTE, column_sums
print(column_sums(ABSOLUTE, numpy.full((1, 3), 0.25), numpy.zeros((3, 1)))[0, 0])
"""


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory() as name:  # other users cannot enter pytest's own folders
        os.chmod(name, 0o755)
        ignore = shutil.ignore_patterns("__pycache__")
        package = shutil.copytree(Path(mkl.__file__).parent, Path(name, "mkl"), ignore=ignore)
        for path in package, *package.rglob("*"):
            path.chmod(0o555)
        yield Path(name)


def run(folder):
    env = {"HOME": str(folder / "home"), "PYTHONPATH": sysconfig.get_path("platlib")}
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
    options = {"cwd": folder, "env": env, "capture_output": True, "text": True, **user}
    for python in sys.executable, f"/usr/bin/python{sysconfig.get_python_version()}":
        with suppress(OSError):  # ours may lie in root's home
            if subprocess.run([python, "-c", "import numpy"], **options).returncode == 0:
                break
    else:
        pytest.skip("an unprivileged user cannot run this Python")
    done = subprocess.run([python, "-c", SCRIPT], **options)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(0.75)
    return done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache is elsewhere")
@pytest.mark.parametrize("writable", [True, False])
def test_read_only_install(folder, writable):
    (folder / "home").mkdir()
    (folder / "home").chmod(0o777 if writable else 0o555)
    assert "compiling" in run(folder)
    if writable:
        assert run(folder) == ""
