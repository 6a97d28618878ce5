import time
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_wine

import mkl
from problems.benchmarks import peers
from problems.cases import CASES

X, CLASSES = load_wine(return_X_y=True)
K, Y = replace(CASES["heart-3"], samples=30).stack(X, np.where(CLASSES == 1, 1.0, -1.0))
N = 20
BLOCKS = K[:, N:, :N].copy()


def test_the_textbook_lmi_is_our_signed_problem():
    theirs, their_scores = peers.textbook_lmi("SCS", K, Y[:N], 1.0)
    ours, our_scores = peers.ours(mkl.Margin, mkl.Signed(), K, Y[:N], 1.0)
    assert theirs == pytest.approx(ours, rel=1e-3)
    np.testing.assert_allclose(their_scores(BLOCKS), our_scores(BLOCKS), atol=0.03)


@pytest.mark.parametrize("name", ["margin", "alignment", "ridge"])
def test_installed_contenders_classify_wine(name):
    for contender in peers.CONTESTS[name].contenders:
        if not contender.missing():
            _, scores = contender.fit(K[:, :N, :N].copy(), Y[:N], 1.0)
            assert np.mean(np.sign(scores(BLOCKS)) == Y[N:]) >= 0.8, contender.name


def test_missing_failing_and_slow_peers_are_reported(monkeypatch, tmp_path, capsys):
    contenders = (
        peers.CONTESTS["margin"].contenders[0],
        peers.Contender("absent", None, ("a_package_that_is_not_installed.inner",)),
        peers.Contender("failing", lambda *task: 1 / 0),
        peers.Contender("slow", lambda *task: time.sleep(600)),
    )
    monkeypatch.setattr(peers, "CONTESTS", {"only": peers.Contest(("heart-3",), contenders)})
    monkeypatch.setattr(peers, "SIZES", {"heart-3": (60, 40)})
    np.savetxt(tmp_path / "heart.csv", np.c_[X, CLASSES], delimiter=",", header="features, label")
    peers.main(["--data", str(tmp_path), "--limit", "1"])
    skipped, _, header, _, ours, failing, slow = capsys.readouterr().out.splitlines()
    assert skipped == "Skipped absent: a_package_that_is_not_installed is not installed."
    assert "| 3 × 40 | mkl, margin |" in ours
    assert "ZeroDivisionError" in failing
    assert "| slow | over 1 |" in slow
    assert {row.count("|") for row in (ours, failing, slow)} == {header.count("|")}
