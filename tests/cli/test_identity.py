from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mkl.io.formats import text


@pytest.fixture
def table(data):
    table = pd.DataFrame(data.X, columns=list("abcde")).assign(lfd=range(501, 561), status=data.y)
    table.to_csv("clinic.csv", index=False)
    return table


def test_flags_say_whether_a_column_is_the_ids_or_a_feature(cli, table):
    learn = "learn clinic.csv --column status --kernel linear -o m.npz"
    assert '--id "lfd"' in cli.refusal(learn)
    clean = table.drop(columns="lfd")
    clean.to_csv("clean.csv", index=False)
    expected = cli.json("learn clean.csv --column status --kernel linear")["objective"]
    assert cli.json(learn, "--id", "lfd")["objective"] == expected
    assert cli.json("predict m.npz clinic.csv --id lfd")["ids"][0] == "501"
    assert "without an INPUT" in cli.refusal("predict m.npz --id lfd")
    assert cli.json(learn, "--feature", "lfd")["objective"] != expected
    assert len(cli.json("predict m.npz clinic.csv")["ids"]) == 60
    assert "pass --kernel" in cli.refusal("learn train.npz --feature lfd")


def test_the_file_of_labels_is_no_view_and_is_read_once(cli, table, monkeypatch):
    table[["lfd", "a"]].to_csv("rna.csv", index=False)
    learn = "learn rna.csv clinic.csv --labels clinic.csv --column status --id lfd --kernel"
    assert "gives the labels, so it is not a view" in cli.refusal(learn, "clinic=linear")
    reads, load = [], text.load
    monkeypatch.setattr(text, "load", lambda *a: reads.append(a[0].name) or load(*a))
    assert "Note: clinic.csv gives the labels" in cli.text(learn, "linear")
    assert reads.count("clinic.csv") == 1


def test_a_square_table_of_features_is_told_of_kernel(cli, data):
    pd.DataFrame(data.X[:5], data.ids[:5], list("abcde")).to_csv("meth.csv")
    assert "--kernel" in cli.refusal("learn meth.csv")


EVALUATE = "evaluate train.npz --folds 2 --repeats 1 -C 1 -j 1 --no-baselines --no-views"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("learn all.npz -o", name) for name in ("m.npz", "m", "mu.csv", "mu.json", "k.npy")),
        ("learn all.npz --predictions", "p.csv"),
        ("predict model.npz -o", "p.csv"),
        ("export train.npz -o", "p.dat-s"),
        (f"{EVALUATE} --report", "r.html"),
    ],
)
def test_only_an_earlier_output_of_the_same_kind_is_replaced(cli, data, command, name):
    cli.text("learn all.npz -o model.npz -o weights.csv --predictions scores.csv")
    np.save("own.npy", data.K[0])
    other = "weights.csv" if name == "p.csv" else "scores.csv"
    np.arange(9.0).dump("pickle")
    np.save("records.npy", np.zeros(3, [(f"measurement_{i}", float) for i in range(9)]))
    np.savez("extended.npz", **np.load("model.npz"), notes="mine")
    Path("cut").write_bytes(Path("test.npz").read_bytes()[:99])
    pd.read_csv("scores.csv").assign(checked="yes").to_csv("annotated.csv", index=False)
    pd.read_csv("weights.csv").assign(assay="rna").to_csv("described.csv", index=False)
    Path("own.json").write_text('{\n "names": [\n  "a"\n ],\n "ages": [1]\n}')
    own = (
        "test.npz own.npy pickle records.npy extended.npz cut annotated.csv described.csv own.json"
    )
    for source in (*own.split(), other):
        Path(name).write_bytes(before := Path(source).read_bytes())
        assert "no earlier output" in cli.refusal(command, name)
        assert Path(name).read_bytes() == before
    Path(name).write_bytes(b"")
    for _ in range(2):
        cli.text(command, name)
        assert Path(name).stat().st_size


def test_a_count_of_patients_is_a_feature_and_a_guessed_id_is_named(cli, table):
    numbers = np.random.default_rng(0).choice(90_000, len(table), replace=False)
    found = {}
    for title in "patients", "beds", "case_no":
        table.drop(columns="lfd").assign(**{title: numbers}).to_csv("t.csv", index=False)
        found[title] = cli.json("learn t.csv --column status --kernel linear")
    assert found["patients"]["objective"] == found["beds"]["objective"]
    assert '--feature "case_no"' in "".join(found["case_no"]["remarks"])


def test_a_blank_subject_stops_evaluation_but_not_learning(cli, data):
    subject = np.where(np.arange(len(data.y)) == 7, np.nan, np.arange(len(data.y)) // 2)
    np.savez("s.npz", K=data.K, y=data.y, subject=subject)
    assert cli.json("learn s.npz")["converged"]
    assert '"sample 7" has no group' in cli.refusal("evaluate s.npz")
    groups = [*np.arange(len(data.y) - 1) // 2, "NA"]
    pd.DataFrame({"id": data.ids, "y": data.y, "groups": groups}).to_csv("l.csv", index=False)
    assert f'"{data.ids[-1]}" has no group' in cli.refusal("evaluate all.npz --labels l.csv")


def test_marks_for_no_label_hold_in_prediction_and_spare_real_classes(cli, table):
    learn = "learn t.csv --column status --id lfd --kernel linear -o m.npz"
    table.assign(status=np.resize([".c", ".h", ".py"], len(table))).to_csv("t.csv", index=False)
    assert cli.json(learn)["labelled"] == len(table)
    table.assign(status=np.resize(["a", "b", "."], len(table))).to_csv("t.csv", index=False)
    assert cli.json(learn)["labelled"] == 40
    measured = cli.json("predict m.npz t.csv --id lfd --labels t.csv --column status")
    assert measured["not_held_out"]["samples"] == 40
