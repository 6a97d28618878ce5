import csv
import errno
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkl import InputError
from mkl.io import atomic_write, check_writable, read, write_table
from mkl.io.writing import guarded, unguarded
from tests.io.saving import written


def test_a_full_disk_leaves_the_earlier_file(tmp_path):
    def fill():
        with atomic_write(path) as file:
            file.write(b"new")
            raise OSError(errno.ENOSPC, "No space left on device")

    path = written(tmp_path / "out", "old")
    with pytest.raises(InputError, match="No space"):
        fill()
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["out"])


def test_a_kill_leaves_the_earlier_file(tmp_path):
    path = written(tmp_path / "out", "old")
    code = (
        "import os, sys, mkl\n"
        "with mkl.io.atomic_write(sys.argv[1]) as f: f.write(b'new'); f.flush(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 9
    assert path.read_text() == "old"


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("named", ["k.csv", "", "*.csv"])
def test_no_input_is_written_over(tmp_path, link, named):
    link(written(tmp_path / "k.csv", "1"), tmp_path / "other")
    for name in ("k.csv", "other"):
        with pytest.raises(InputError, match="one of the inputs"):
            check_writable(tmp_path / name, [tmp_path / named, None])


@pytest.mark.parametrize(("name", "message"), [("", "is a folder"), ("no/out", "no folder")])
def test_early_refusals(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        check_writable(tmp_path / name)


def test_permissions_and_links_are_kept(tmp_path):
    ordinary, private = written(tmp_path / "a", ""), written(tmp_path / "b", "")
    private.chmod(0o600)
    (tmp_path / "link").symlink_to(private)
    for name in ("new", "link"):
        with atomic_write(tmp_path / name) as file:
            file.write(b"x")
    assert (tmp_path / "new").stat().st_mode == ordinary.stat().st_mode
    assert (private.stat().st_mode & 0o777, private.read_text()) == (0o600, "x")


def test_ids_stay_text_and_read_back(tmp_path):
    ids = ["=1+1", "@x", "-2+3", "+a", "'=b", "a;=1", 'x,"y"', "007", "é"]
    K = np.eye(len(ids)) - 0.01
    write_table(
        tmp_path / "k.csv", ["id", *ids], ([i, *row] for i, row in zip(ids, K, strict=True))
    )
    with open(tmp_path / "k.csv", encoding="utf-8") as file:
        assert not any(row[0][0] in "=+-@" for row in csv.reader(file))
    data = read(tmp_path / "k.csv")
    assert data.ids == ids
    np.testing.assert_array_equal(data.kernels, [K])


@given(st.text("'=+-@1a \t", max_size=5))
def test_guarding_is_reversible(text):
    assert unguarded(guarded(text)) == text
    assert not guarded(text).lstrip().startswith(("=", "@"))
