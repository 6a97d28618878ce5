"""Files as laboratories keep them, and the mistakes that go with those."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

IDS = [f"TCGA-{i:02}" for i in range(60)]
AS_R = {name: name.replace("-", ".") for name in IDS}


@pytest.fixture
def genes(data):
    table = pd.DataFrame(data.X, IDS, ["TP53", "MYC", "EGFR", "KRAS", "PTEN"])
    pd.Series(data.y, IDS, name="status").to_csv("status.csv")
    table[:40].to_csv("rna.csv")
    table[40:].to_csv("rna_test.csv")
    return table


def save_blocks(data, ending, rows, columns, rename=None):
    for name, K in zip(data.names, data.K, strict=True):
        block = pd.DataFrame(K, IDS, IDS).iloc[rows, columns]
        block.rename(columns=rename or {}).to_csv(f"{name}{ending}.csv")
    return " ".join(f"{name}{ending}.csv" for name in data.names[::-1])


@pytest.mark.parametrize("column", ["", "--column 2"])
@pytest.mark.parametrize("words", [False, True])
def test_a_copy_of_the_labels_column_is_no_feature(cli, data, genes, column, words):
    line = f"learn rna.csv --labels status.csv --kernel linear {column}"
    clean = cli.json(line)
    genes.assign(Status=np.where(data.y > 0, "a", "b") if words else data.y)[:40].to_csv("rna.csv")
    found = cli.json(line)
    assert found["objective"] == pytest.approx(clean["objective"])
    assert any("not used as a feature" in remark for remark in found["remarks"])


@pytest.mark.parametrize("corner", ["", "gene", False])
@pytest.mark.parametrize("rename", [{}, AS_R])
def test_genes_by_samples(cli, genes, corner, rename):
    learn = "learn rna.csv --labels status.csv --kernel gaussian -o m.npz"
    cli.text(learn)
    expected = cli.json("predict m.npz rna_test.csv")
    genes[:40].T.rename(columns=rename).to_csv("rna.csv", index_label=corner)
    genes[40:].T[::-1].to_csv("rna_test.csv", index_label=corner)
    assert "was transposed" in cli.text(learn)
    found = cli.json("predict m.npz rna_test.csv")
    assert found["ids"] == IDS[40:]
    assert_allclose(found["scores"], expected["scores"])


def test_labels_without_ids_are_not_given_to_genes(cli, data):
    np.savetxt("rna.csv", data.K[0, :, :20], delimiter=",")
    np.savetxt("status.csv", data.y[:20])
    assert "may be its columns" in cli.refusal("learn rna.csv --labels status.csv --kernel linear")


def test_labels_without_ids_cannot_follow_two_orders(cli, data, genes):
    genes[:40][::-1].to_csv("other.csv")
    np.savetxt("status.csv", data.y[:40])
    line = "learn rna.csv other.csv --labels status.csv --kernel linear"
    assert "different orders" in cli.refusal(line)


def test_a_view_that_is_also_the_file_of_labels_is_not_dropped_silently(cli, genes):
    assert "is not a view" in cli.text(
        "learn rna.csv status.csv --labels status.csv --kernel linear"
    )


@pytest.mark.parametrize(("ending", "rename"), [("_test", AS_R), ("_cohort2", {})])
@pytest.mark.parametrize("width", [40, 60])
def test_blocks_as_r_and_people_name_them(cli, data, genes, ending, rename, width):
    cli.text("learn train.npz -o clean.npz")
    train = save_blocks(data, "", slice(40), slice(40), rename)
    cli.text(f"learn {train} --labels status.csv -o m.npz")
    test = save_blocks(data, ending, slice(40, 60), slice(width), rename)
    found, expected = cli.json(f"predict m.npz {test}"), cli.json("predict clean.npz test.npz")
    assert_allclose(found["scores"], expected["scores"], atol=1e-3)


def test_a_class_of_one_is_remarked_on(cli, data):
    Path("y.csv").write_text("\n".join(["label", "Unknown", *["a", "b", "b"] * 13, ""]))
    assert 'one sample: "Unknown"' in cli.text("learn train.npz --labels y.csv")
    assert "one sample" not in cli.text("learn train.npz --labels y.csv --unlabelled Unknown")


@pytest.mark.parametrize("new", ["test.npz", ""])
def test_new_samples_of_old_subjects_are_counted(cli, data, new):
    cli.text(f"learn {'train' if new else 'all'}.npz -o m.npz")
    for size, remarked in ((2, False), (3, True)):
        sheet = pd.DataFrame({"label": data.y, "subject": np.arange(60) // size}, data.ids)
        sheet.to_csv("y.csv")
        assert ("2 share a group" in cli.text(f"predict m.npz {new} --labels y.csv")) == remarked


@pytest.mark.parametrize("markers", [("Unknown", "withheld"), ("9", "99"), ("?", "99")])
def test_several_ways_to_say_unlabelled(cli, data, markers):
    Path("y.csv").write_text("\n".join(["label", *markers, *["1", "2"] * 19, ""]))
    flags = " ".join(f"--unlabelled {marker}" for marker in markers)
    assert cli.json(f"learn train.npz --labels y.csv {flags}")["class_counts"] == {"1": 19, "2": 19}


def test_an_empty_column_is_no_feature(cli, genes):
    line = "learn rna.csv --labels status.csv --kernel linear"
    clean = cli.json(line)
    genes.assign(notes="")[:40].to_csv("rna.csv")
    assert cli.json(line)["objective"] == pytest.approx(clean["objective"])


def test_the_combined_kernel_says_what_order_it_is_in(cli, data):
    assert '"s0", "s1", "s2"' in cli.text("learn train.npz -o k.npy")
