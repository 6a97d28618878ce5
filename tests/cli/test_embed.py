"""`mkl embed`, and `mkl predict` with its model."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import mkl
from mkl.cli import picture
from mkl.data import Target

TABLES = "rna.csv protein.csv --kernel linear --kernel gaussian"


@pytest.fixture
def views(cli):
    """Three groups, which the columns g0 and g1 of rna.csv and all of protein.csv tell apart."""
    random = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], [30, 20, 10])
    centres = np.array([[-4, 0], [4, -2], [4, 5]])[group]
    ids = pd.Index(["=s0", *(f"s{i}" for i in range(1, 60))], name="id")
    rna = random.normal(size=(60, 6)) + np.pad(centres, ((0, 0), (0, 4)))
    tables = {
        "rna": pd.DataFrame(rna, ids, [f"g{j}" for j in range(6)]),
        "protein": pd.DataFrame(centres + random.normal(size=(60, 2)), ids, ["p0", "p1"]),
    }
    tables["rna"].to_csv("rna.csv")
    tables["protein"][::-1].to_csv("protein.csv")
    pd.DataFrame({"batch": random.choice(["a", "b"], 60)}, ids).to_csv("batch.csv")
    return tables, group


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.reader(file))


def test_files_and_the_saved_model(cli, views):
    line = f"embed {TABLES} --confounders batch.csv --clusters 3 --components 2"
    assert "driven most by" in cli.text(f"{line} -o out.csv -o model.npz")
    out = pd.read_csv("out.csv")
    assert list(out) == ["id", "component_1", "component_2", "cluster"]
    assert out["id"][0] == "'=s0"
    np.testing.assert_array_equal(out["cluster"], views[1])
    model = mkl.load("model.npz")
    np.testing.assert_allclose(pd.read_csv("out_weights.csv")["share"], model.share)
    explained = pd.read_csv("out_variance.csv")["variance_explained"]
    np.testing.assert_allclose(explained, out.iloc[:, 1:3].var(ddof=0))
    features = pd.read_csv("out_features.csv", index_col="feature")
    assert set(features.index[:2]) == {"g0", "p0"}
    assert set(features["importance_component_2"].nlargest(2).index) == {"g1", "p1"}
    assert features["sign_component_2"]["g1"] == np.sign(out["component_2"].iloc[-1])
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")

    cli.text("predict model.npz protein.csv rna.csv --confounders batch.csv -o new.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv("new.csv", index_col=0).loc[out["id"]], out.set_index("id")
    )
    assert "name a file" in cli.refusal("predict model.npz")

    before = {path: path.read_bytes() for path in Path().glob("out*")}
    cli.text(f"{line} -o out.csv")
    assert before == {path: path.read_bytes() for path in Path().glob("out*")}


def test_the_estimator_gives_what_the_command_gives(cli, views):
    found = cli.json(f"embed {TABLES} --clusters 3")
    model = mkl.MKLEmbedding(["linear", "gaussian"], n_clusters=3).fit(views[0])
    assert found["ids"] == model.ids_
    np.testing.assert_allclose(found["coordinates"], model.embedding_, atol=1e-9)
    np.testing.assert_array_equal(found["clusters"], model.labels_)
    np.testing.assert_allclose(found["variance_explained"], model.explained_variance_ratio_)
    assert found["features"][1][0]["name"] == model.importances_.of_output(1).records(1)[0]["name"]


def test_labels_only_colour(cli, views):
    tables, group = views
    plain = cli.json(f"embed {TABLES} --confounders batch.csv")
    tables["rna"].assign(stage=group - 1).to_csv("rna.csv")
    some = pd.DataFrame({"stage": group - 1}, tables["rna"].index)[::2]
    some.to_csv("some.csv")
    for labels in "--column stage", "--labels some.csv":
        found = cli.json(f"embed {TABLES} --confounders batch.csv {labels}")
        assert found["coordinates"] == plain["coordinates"]


def test_distances_and_new_blocks(cli, views):
    X, group = views[0]["rna"].to_numpy(), views[1]
    D = np.array([cdist(X, X), cdist(X, X, "cityblock")])
    np.savez("train.npz", K=D[:, ::2, ::2])
    np.savez("test.npz", K=D[:, 1::2, ::2])
    cli.text("embed train.npz --distances --clusters 3 -o model.npz")
    assert adjusted_rand_score(cli.json("predict model.npz test.npz")["clusters"], group[1::2]) == 1


def test_learn_takes_the_criterion(cli, data):
    found = cli.json("learn all.npz --criterion consensus -o model.npz")
    np.testing.assert_allclose(found["mu"], mkl.learn(data.K, criterion="consensus").mu)
    assert found["certified"]
    assert "does not use the labels" in found["remarks"][-1]
    np.testing.assert_allclose(
        mkl.load("model.npz").transform(data.K), cli.json("embed all.npz")["coordinates"], atol=1e-9
    )
    assert "no labels to score" in cli.refusal("evaluate train.npz --criterion consensus")


@pytest.mark.parametrize("name", ["out.csv", "out.png", "out_weights.csv", "out_features.csv"])
def test_a_users_file_is_kept(cli, views, name):
    Path(name).write_text("id,PC1,cluster\ns1,0.5,2\n")
    assert name in cli.refusal(f"embed {TABLES} -o out.csv")
    assert [path.name for path in Path().glob("out*")] == [name]
    assert rows_of(name)[1] == ["s1", "0.5", "2"]


def test_a_named_picture_replaces_only_our_own(cli, data):
    for _ in range(2):
        cli.text("embed train.npz -o out.csv -o figure.svg")
    assert not Path("out.png").exists()
    for name in "mine.svg", "mine.png":
        picture.Figure().savefig(name)
        assert "no earlier output" in cli.refusal(f"embed train.npz -o {name}")


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--clusters 0", "from 1 up"),
        ("--clusters 41", "40 samples have no 41 clusters"),
        ("--components 0", "from 1 up"),
        ("--seed -1", "from 0 up"),
        ("-o out.xlsx", "cannot tell what to write"),
        ("-o train.npz", "one of the inputs"),
    ],
)
def test_refusals(cli, data, flags, reason):
    assert reason in cli.refusal(f"embed train.npz {flags}")


def test_each_column_of_labels_is_coloured_by_its_own_kind(views):
    tables, group = views
    model = mkl.MKLEmbedding("linear", n_clusters=2).fit(tables).model_
    columns = {"$a": np.array(["$\\x", "_b", None])[group], "age": np.linspace(20, 80, 60)}
    figure = picture.figure(model, Target.read(pd.DataFrame(columns).astype("string")))
    figure.draw_without_rendering()
    classes, values, scale, clusters = figure.axes
    assert [text.get_text() for text in classes.get_legend().get_texts()] == [
        "$\\x",
        "_b",
        "no label",
    ]
    np.testing.assert_allclose(classes.collections[1].get_offsets(), model.transform()[30:50, :2])
    np.testing.assert_allclose(values.collections[-1].get_array(), columns["age"])
    assert (scale.get_ylabel(), clusters.get_legend().get_title().get_text()) == ("age", "cluster")


def test_genes_by_samples_without_labels(cli, views):
    upright = cli.json(f"embed {TABLES}")
    views[0]["rna"].T.rename_axis("gene_id").assign(Length=range(6)).to_csv("rna.csv")
    assert "--transpose rna.csv" in cli.refusal("embed rna.csv --kernel linear")
    assert len(cli.json("embed rna.csv --kernel linear --id gene_id --ignore Length")["ids"]) == 6
    found = cli.json(f"embed {TABLES} --transpose rna.csv -o model.npz")
    assert found["ids"] == upright["ids"]
    np.testing.assert_allclose(found["coordinates"], upright["coordinates"], atol=1e-9)
    again = cli.json("predict model.npz rna.csv protein.csv")
    np.testing.assert_allclose(again["coordinates"], upright["coordinates"], atol=1e-9)
    assert "check --transpose" in cli.refusal(
        "embed protein.csv --kernel linear --transpose no.csv"
    )


@pytest.mark.parametrize("corner", ["", "miRNA"])
def test_a_corner_that_names_no_samples_leaves_the_direction_open(cli, views, corner):
    rna, alone = views[0]["rna"], "embed rna.csv --kernel linear"
    wanted = cli.json(alone)["coordinates"]
    rna.T.rename_axis(corner).to_csv("rna.csv")
    (2 * rna).T.rename_axis(corner).to_csv("cnv.csv")
    for others in "", "cnv.csv", "protein.csv":
        assert "--transpose rna.csv" in cli.refusal(f"embed rna.csv {others} --kernel linear")
    np.testing.assert_allclose(cli.json(alone, "--transpose", "rna.csv")["coordinates"], wanted)
    rna.rename_axis(corner).to_csv("rna.csv")
    assert f'--id "{corner}"' in cli.refusal(alone)
    np.testing.assert_allclose(cli.json(alone, "--id", corner)["coordinates"], wanted)
    views[0]["protein"].rename_axis(corner).to_csv("protein.csv")
    assert cli.json(f"embed {TABLES}")["ids"] == list(rna.index)
    assert cli.json(alone, "--confounders", "protein.csv")["ids"] == list(rna.index)
    rna.reset_index(drop=True).to_csv("rna.csv")
    np.testing.assert_allclose(cli.json(alone)["coordinates"], wanted)


def test_genes_by_samples_after_the_row_numbers_of_pandas(cli, views):
    genes = views[0]["rna"].T
    for title, names in ("gene", genes.index), ("Entrez_Gene_Id", [7157, 4609, 3845, 672, 1, 99]):
        genes.set_axis(names).rename_axis(title).reset_index().to_csv("rna.csv")
        assert "--transpose rna.csv" in cli.refusal("embed rna.csv --kernel default")
        assert len(cli.json("embed rna.csv --kernel linear --transpose rna.csv")["ids"]) == 60


def test_gene_sets_and_an_absent_view(cli, views):
    tables, group = views
    tables["protein"][::2].to_csv("protein.csv")
    Path("sets.gmt").write_text("signal\t\tg0\tg1\tg2\nnoise\t\tg3\tg4\tg5\n")
    line = "rna.csv protein.csv --missing fill"
    found = cli.json(f"embed {line} --gene-sets sets.gmt --clusters 3 -o model.npz")
    assert found["views"]["rna/signal"] > 3 * found["views"]["rna/noise"]
    np.testing.assert_array_equal(found["clusters"], group)
    again = cli.json(f"predict model.npz {line}")
    np.testing.assert_allclose(again["coordinates"], found["coordinates"], atol=1e-9)
    assert cli.json("predict model.npz rna.csv")["clusters"] == found["clusters"]
