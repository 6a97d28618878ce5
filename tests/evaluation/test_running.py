"""Seeds, processes and resuming."""

import json
from dataclasses import asdict

import numpy as np
import pytest

import mkl
from mkl.cli.main import main
from mkl.evaluation import running

OPTIONS = {"folds": 4, "repeats": 1, "Cs": [1, 10], "inner_folds": 2, "drop": True}


@pytest.fixture
def calls(monkeypatch):
    """Counts the folds that are run, and interrupts when there have been `calls.limit`."""

    class Calls(list):
        limit = None

    seen, real = Calls(), running.run_fold

    def counted(*arguments):
        if len(seen) == seen.limit:
            raise KeyboardInterrupt
        seen.append(1)
        return real(*arguments)

    monkeypatch.setattr(running, "run_fold", counted)
    return seen


def test_a_seed_gives_the_same_result_whatever_the_number_of_jobs(problem):
    one, two = (mkl.evaluate(*problem, permutations=1, n_jobs=n, **OPTIONS) for n in (1, 2))
    assert one.to_dict() == two.to_dict()
    other = mkl.evaluate(*problem, seed=1, **OPTIONS)
    assert not np.array_equal(other.rows, one.rows)


def test_an_interrupted_run_resumes_even_after_a_torn_write(problem, calls, tmp_path):
    whole = mkl.evaluate(*problem, **OPTIONS)
    calls.limit = len(calls) + 3
    with pytest.raises(KeyboardInterrupt):
        mkl.evaluate(*problem, checkpoint=tmp_path, **OPTIONS)
    (journal,) = tmp_path.iterdir()
    journal.write_bytes(journal.read_bytes()[:-50])
    calls.clear()
    resumed = mkl.evaluate(*problem, checkpoint=tmp_path, **OPTIONS)
    assert (len(calls), resumed.resumed) == (2, 2)
    assert resumed.to_dict() == whole.to_dict()
    assert mkl.evaluate(*problem, checkpoint=tmp_path, **OPTIONS).resumed == 4


def test_a_run_resumes_from_scores_that_are_spelled_out(problem, tmp_path):
    whole = mkl.evaluate(*problem, checkpoint=tmp_path, **OPTIONS)
    lines = [[0, number, asdict(one)] for number, one in enumerate(whole.outcomes)]
    (journal,) = tmp_path.iterdir()
    journal.write_text("\n".join(json.dumps(one, default=lambda x: x.tolist()) for one in lines))
    resumed = mkl.evaluate(*problem, checkpoint=tmp_path, **OPTIONS)
    assert resumed.resumed == 4
    assert resumed.to_dict() == whole.to_dict()


@pytest.mark.parametrize("finished", [0, 2])
def test_ctrl_c_says_whether_the_command_can_resume(problem, calls, tmp_path, capsys, finished):
    np.savez(tmp_path / "k.npz", K=mkl.as_stack(problem[0]).matrices, y=problem[1])
    command = ["evaluate", str(tmp_path / "k.npz"), "-o", str(tmp_path / "out"), "-j", "1"]
    command += ["--folds", "3", "--repeats", "1", "-C", "1"]
    calls.limit = finished
    assert main(command) == 130
    (line,) = capsys.readouterr().err.splitlines()
    assert ("again to resume" in line) == bool(finished)
    calls.limit = None
    assert main(command) == 0
    assert len(calls) == 3


def test_a_run_never_resumes_from_other_input_or_options(problem, tmp_path):
    K, y = problem
    base = {"kernels": K, "y": y, "folds": 2, "repeats": 1, "Cs": [1], "baselines": False}
    nudged = K.copy()
    nudged[2, 59, 59] += 1e-9
    changes = [
        {},
        {"kernels": nudged},
        {"kernels": dict(zip("abc", K, strict=True))},
        {"y": 1 - y},
        {"seed": 1},
        {"Cs": [2]},
        {"scale": "trace"},
        {"weights": mkl.NonNegative(2)},
        {"class_weight": {0: 2}},
        {"sample_weight": 1 + np.arange(60) % 2},
        {"preparation": mkl.kernels.Preparation(center=True)},
        {"kernels": K[0], "bank": lambda A, B: A @ B.T},
        {"kernels": K[0], "bank": lambda A, B: (A @ B.T) ** 2},
    ]
    for expected in 0, 2:
        for change in changes:
            assert mkl.evaluate(**base | change, checkpoint=tmp_path).resumed == expected
