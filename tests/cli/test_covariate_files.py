from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mkl


@pytest.fixture
def table(data):
    rng = np.random.default_rng(1)
    columns = {
        "age": np.round(50 + 8 * rng.normal(size=60) + 4 * data.values),
        "sex": rng.choice(["F", "M"], 60),
        "batch": rng.integers(1, 4, 60),
    }
    table = pd.DataFrame(columns, pd.Index(data.ids, name="id")).sample(frac=1, random_state=0)
    table.to_csv("clinic.csv")
    return table


def fit_of(data, **columns):
    frames = [pd.DataFrame(K, data.ids[:40], data.ids[:40]) for K in data.train]
    return mkl.learn(frames, data.y[:40], **columns)


def test_learn_and_predict_agree_with_python(cli, data, table):
    flags = "--covariates clinic.csv --confounders clinic.csv"
    picks = "--covariate-columns age,sex --confounder-columns batch --categorical batch"
    text = cli.text(f"learn train.npz {flags} {picks} -o model.npz")
    assert 'covariates "age" as numbers; "sex" as levels' in text
    assert "sex=M" in text
    columns = {"covariates": table[["age", "sex"]], "confounders": table.batch.astype("category")}
    fit = fit_of(data, **columns)
    assert mkl.load("model.npz").effects == pytest.approx(fit.effects)
    new = {role: own.loc[data.ids[40:]] for role, own in columns.items()}
    found = cli.json(f"predict model.npz test.npz {flags}")
    np.testing.assert_allclose(found["scores"], fit.decision_function(data.test, **new), atol=1e-8)
    assert "--covariates FILE" in cli.refusal("predict model.npz test.npz")
    assert "clinic.csv" in cli.refusal(f"learn train.npz {flags} -o clinic.csv")


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("a.qcovar", None),
        ("a.covar", "FID IID"),
        ("a.txt", None),
        ("a.cov", "FID IID"),
        ("a.txt", "#FID IID"),
    ],
)
@pytest.mark.parametrize("family", ["0", "own"])
def test_plink_files(cli, data, table, name, header, family):
    lines = [f"{header} age sex batch"] if header else []
    for row in table.itertuples():
        lines.append(" ".join(map(str, [row[0] if family == "own" else family, *row])))
    Path(name).write_text("\n".join(lines) + "\n")
    effects = cli.json(f"learn train.npz --covariates {name} -o model.npz")["effects"]
    expected = fit_of(data, covariates=table).effects
    assert list(effects.values()) == pytest.approx(list(expected.values()))
    assert len(cli.json(f"predict model.npz test.npz --covariates {name}")["scores"]) == 20


def test_labels_and_ids_stay_out(cli, data, table):
    status = pd.Series(data.y, data.ids).map({1: "ill", -1: "well"})
    table.assign(status=status, record_no=np.arange(60) * 7).to_csv("all.csv")
    found = cli.json("learn train.npz --labels all.csv --column status --covariates all.csv")
    assert list(found["effects"]) == ["age", "sex=M", "batch"]
    assert "labels" in cli.refusal("learn train.npz --covariates all.csv")


def test_gaps_are_refused_or_dropped(cli, table):
    table.assign(age=table.age.where(table.index != "s3")).to_csv("gaps.csv", na_rep="NA")
    refusal = cli.refusal("learn train.npz --covariates gaps.csv")
    assert '"age" has no value for "s3"' in refusal
    assert cli.json("learn train.npz --covariates gaps.csv --missing drop")["samples"] == 39


def test_a_file_without_ids_keeps_its_first_column(cli, data, table):
    np.savez("plain.npz", K=data.train, y=data.y[:40])
    ages = np.random.default_rng(0).permutation(70)[:40] + 20
    table[:40].assign(age=ages).to_csv("plain.csv", index=False)
    assert "age" in cli.json("learn plain.npz --covariates plain.csv")["effects"]


def test_export_has_the_covariates(cli, table):
    cli.text("export train.npz -o plain.dat-s")
    cli.text("export train.npz --covariates clinic.csv -o more.dat-s")
    counts = [
        int(next(line for line in Path(name).read_text().splitlines() if line[0] not in '*"'))
        for name in ("plain.dat-s", "more.dat-s")
    ]
    assert counts[1] == counts[0] + 3


def test_evaluate_shows_the_covariates_alone(cli, table):
    line = "evaluate train.npz --covariates clinic.csv --categorical batch --repeats 1 --folds 3"
    text = cli.text(f"{line} -C 1 --permutations 1 -o out --report out/report.html")
    assert "the covariates alone (" in text
    assert "the labels with their covariates" in text
    assert "mkl learn train.npz --covariates clinic.csv --categorical batch" in text
    assert "covariates" in pd.read_csv("out/predictions.csv")
    assert "Learned − covariates alone" in Path("out/report.html").read_text(encoding="utf-8")


def test_several_files_give_all_their_columns(cli, data, table):
    table[["age"]].to_csv("age.csv")
    table[["sex", "batch"]][::-1].assign(note=["1"] * 59 + ["odd"]).to_csv("rest.csv")
    files = "--covariates age.csv --covariates rest.csv"
    text = cli.text(f"learn train.npz {files} --covariate-columns age,sex -o model.npz")
    assert 'rest.csv: covariates "sex" as levels' in text
    wanted = fit_of(data, covariates=table[["age", "sex"]]).effects
    assert mkl.load("model.npz").effects == pytest.approx(wanted)
    scores = cli.json("predict model.npz test.npz --covariates clinic.csv")["scores"]
    assert cli.json(f"predict model.npz test.npz {files}")["scores"] == scores
    assert '"bmi"' in cli.refusal(f"learn train.npz {files} --covariate-columns age,bmi")
    assert '"age"' in cli.refusal("learn train.npz --covariates age.csv --covariates clinic.csv")
    assert "rest.csv" in cli.refusal(f"learn train.npz {files} -o rest.csv")


def test_gcta_has_a_file_of_quantities_and_one_of_levels(cli, data, table):
    people = table.assign(fid=table.index, iid=table.index)
    for name, column in ("a.qcovar", "age"), ("a.covar", "batch"):
        people[["fid", "iid", column]].to_csv(name, sep=" ", header=False, index=False)
    cli.text("learn train.npz --covariates a.qcovar --covariates a.covar -o model.npz")
    columns = pd.DataFrame({"qcovar3": table.age, "covar3": table.batch.astype("category")})
    fit = fit_of(data, covariates=columns)
    assert mkl.load("model.npz").effects == pytest.approx(fit.effects)
    found = cli.json("predict model.npz test.npz --covariates a.covar --covariates a.qcovar")
    wanted = fit.decision_function(data.test, covariates=columns.loc[data.ids[40:]])
    np.testing.assert_allclose(found["scores"], wanted, atol=1e-8)


def test_whole_numbers_in_a_lone_covar_file_may_be_levels_or_quantities(cli, data, table):
    people = table.assign(fid=table.index, iid=table.index, sex=(table.sex == "M") + 1)
    people[["fid", "iid", "sex", "batch"]].to_csv("a.covar", sep=" ", header=False, index=False)
    people[["fid", "iid", "age"]].to_csv("a.eigenvec", sep=" ", header=False, index=False)
    learn = "learn train.npz --covariates a.covar"
    assert "--categorical 4," in cli.refusal(learn)
    assert "--categorical covar4," in cli.refusal(learn, "--covariates", "a.eigenvec")
    effects = cli.json(learn, "--categorical", "4", "-o", "model.npz")["effects"]
    fit = fit_of(data, covariates=people[["sex", "batch"]].astype("category"))
    assert list(effects.values()) == pytest.approx(list(fit.effects.values()))
    assert len(cli.json("predict model.npz test.npz --covariates a.covar")["scores"]) == 20
    assert list(cli.json(learn, "--covariate-columns", "3")["effects"]) == ["3"]


def test_a_second_file_of_labels_is_not_passed_over(cli, data, table):
    refusal = cli.refusal("learn train.npz --labels clinic.csv --labels other.csv")
    assert "--labels takes one file" in refusal
