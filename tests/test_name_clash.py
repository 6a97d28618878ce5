"""Intel's mkl-service imports as `mkl` too, and Anaconda's NumPy uses it while it loads."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import mkl

PACKAGE = Path(mkl.__file__).parent
NUMPY_LOADER = """
import sys
import mkl
loaded_first = "mkl._mklinit" in sys.modules
try:
    version = "{MajorVersion}.{MinorVersion}".format(**mkl.get_version())
except ImportError:
    version = None
"""
INTEL = {
    "_init_helper": "",
    "_mklinit": "import sys; flags = getattr(sys, 'getdlopenflags', int)()",
    "_py_mkl_service": "get_version = lambda: dict(MajorVersion=2026, MinorVersion=1)\n"
    "get_max_threads = lambda: 7",
}
WITHOUT_ITS_LIBRARY = INTEL | {"_mklinit": "raise ImportError('libmkl_rt.so: no such file')"}


@pytest.fixture
def run(tmp_path):
    """Runs code where our package shares a folder with mocks of Intel's, beside a mock NumPy."""

    def run(modules, code):
        (tmp_path / "mkl").mkdir()
        for name in "__init__.py", "__init__.pyi", "_intel.py", "errors.py":
            shutil.copy(PACKAGE / name, tmp_path / "mkl")
        for name, text in modules.items():
            (tmp_path / "mkl" / f"{name}.py").write_text(text)
        (tmp_path / "numpy.py").write_text(NUMPY_LOADER)
        done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
        assert not done.stderr
        return done.stdout.decode().split()

    return run


@pytest.mark.parametrize("modules", [{}, INTEL])
def test_importing_mkl_imports_no_numpy(run, modules):
    assert run(modules, "import sys, mkl; print('numpy' in sys.modules)") == ["False"]


@pytest.mark.parametrize("first", ["numpy", "mkl"])
@pytest.mark.parametrize(
    ("modules", "expected"),
    [({}, "None False"), (INTEL, "2026.1 True"), (WITHOUT_ITS_LIBRARY, "None False")],
)
def test_numpy_loads(run, first, modules, expected):
    code = f"import {first}, numpy, mkl; mkl.InputError; print(numpy.version, numpy.loaded_first)"
    assert run(modules, code) == expected.split()


def test_intels_functions_are_passed_on(run):
    code = (
        "from mkl import get_max_threads; import mkl; print(get_max_threads(), hasattr(mkl, 'x'))"
    )
    assert run(INTEL, code) == ["7", "False"]


@pytest.mark.skipif(os.name != "posix", reason="dlopen")
def test_only_intels_loader_is_opened_globally(run):
    code = "import sys, mkl; print(mkl._mklinit.flags, sys.getdlopenflags())"
    during, after = map(int, run(INTEL, code))
    assert during == after | os.RTLD_GLOBAL != after


@pytest.mark.parametrize("name", ["get_version_string", "set_num_threads", "__wrapped__", "lern"])
def test_names_that_nobody_has_are_plain_attribute_errors(run, name):
    code = f"import mkl; print(hasattr(mkl, {name!r}), callable(getattr(mkl, 'get_version', 0)))"
    assert run({}, code) == ["False", "True"]


def test_every_listed_name_can_be_looked_up():
    assert "learn" in dir(mkl)
    assert all(hasattr(mkl, name) for name in dir(mkl))


def test_the_wheel_leaves_intels_other_files_alone():
    """The wheel is the package's folder as it stands: no build hook adds a file."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    assert project["tool"]["hatch"]["build"] == {"targets": {"wheel": {"packages": ["mkl"]}}}
    for name in "_version.py", "_init_helper.py", "tests":
        assert not (PACKAGE / name).exists()
