"""The page, its pictures, and the command that writes them."""

import base64
import csv
import json
import shlex
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import binomtest

import mkl
from mkl.cli.main import main
from mkl.evaluation import plots

NAMES = ["<script>alert(1)</script>", "$\\frac{a$ 遺伝子", "=1+1\x07"]
CLASSES = np.array(['_"><img src=x>', "$x$ & {{ y }}"])
QUICK = ["--folds=3", "--repeats=1", "--inner-folds=2", "-C", "1,10"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.sources = set(), [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text.append(data)

    def drawn(self):
        pictures = (base64.b64decode(source.partition(",")[2]) for source in self.sources)
        return [text for svg in pictures for text in ElementTree.fromstring(svg).itertext()]


@pytest.fixture
def command(problem, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ids = [f"s{i}" for i in range(60)]
    np.savez("in.npz", K=problem[0], y=CLASSES[problem[1]], names=NAMES, ids=ids)

    def run(*arguments, code=0):
        assert main(["evaluate", *arguments]) == code
        out, err = capsys.readouterr()
        return err if code else json.loads(out) if "--json" in arguments else out

    return run


def test_the_page_stands_alone_and_names_stay_text(command, tmp_path):
    out = command("in.npz", "--report", "r.html", "--drop", "--permutations=1", *QUICK)
    page = Page(tmp_path / "r.html")
    assert "\x07" not in out
    assert "majority rate" in out
    assert page.tags.isdisjoint({"script", "link", "iframe"})
    assert len(page.sources) == 7
    assert all(source.startswith("data:image/svg+xml") for source in page.sources)
    assert {*NAMES, *CLASSES} <= set(page.text)
    drawn = "\n".join(page.drawn())
    assert all(name in drawn for name in (*NAMES[:2], *CLASSES))
    assert {path.name for path in tmp_path.iterdir()} == {"in.npz", "r.html"}


def test_saved_folds_give_the_same_result_again(command, problem, tmp_path):
    first = command("in.npz", "-o", "out", "--json", *QUICK)
    assert set(first["scores"]) == {"learned", "average", "best_single"}
    assert first == json.loads((tmp_path / "out/evaluation.json").read_text())
    assert (first["settings"]["seed"], first["versions"]["numpy"]) == (0, np.__version__)
    header, *lines = (tmp_path / "out/folds.csv").read_text().splitlines()
    (tmp_path / "turned.csv").write_text("\n".join([header, *lines[::-1]]))
    again = command("in.npz", "--splits", "turned.csv", "--json", *QUICK[2:])
    assert again["scores"] == first["scores"]
    with open(tmp_path / "out/predictions.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert {row["id"]: row["truth"] for row in rows} == {
        f"s{i}": name for i, name in enumerate(CLASSES[problem[1]])
    }
    right = np.mean([row["learned"] == row["truth"] for row in rows])
    assert right == pytest.approx(first["scores"]["learned"]["accuracy"])
    assert "'=1+1" in (tmp_path / "out/kernels.csv").read_text("utf-8")


def test_one_fixed_split_has_intervals_over_its_samples(command, tmp_path):
    lines = [f"s{i},{'train' if i % 3 else 'Test'}" for i in range(60)]
    (tmp_path / "split.csv").write_text("\n".join(["id,set", *lines]))
    found = command("in.npz", "--splits", "split.csv", "--json", "--report", "r.html", *QUICK[2:])
    assert found["splits"][0]["test"] == [f"s{i}" for i in range(0, 60, 3)]
    interval = found["intervals"]["average"]["accuracy"]
    spread = np.sqrt(interval["mean"] * (1 - interval["mean"]) / 19)
    exact = binomtest(round(20 * interval["mean"]), 20).proportion_ci()
    expected = min(interval["mean"] - 2.093 * spread, exact.low)
    assert interval["low"] == pytest.approx(expected, abs=1e-3)


def test_a_regression_on_tables_with_groups_and_unlabelled_rows(command, tmp_path):
    X = np.random.default_rng(0).normal(size=(48, 2))
    for name, column in zip(("rna", "mri"), X.T, strict=True):
        rows = (f"s{i},{value}" for i, value in enumerate(column))
        (tmp_path / f"{name}.csv").write_text("\n".join(["id,level", *rows]))
    rows = (f"s{i},{1e4 * X[i, 0] + 500 * (i % 3)},p{i // 2}" for i in range(44))
    (tmp_path / "labels.csv").write_text("\n".join(["id,dose,who", *rows]))
    options = "--labels labels.csv --groups who --kernel gaussian --criterion svr --report r.html"
    found = command("rna.csv", "mri.csv", *options.split(), "--json", *QUICK[:3])
    assert found["names"] == ["rna/gaussian", "mri/gaussian"]
    assert found["scores"]["learned"]["r2"] > 0.7
    assert found["settings"]["groups"] == 22
    assert "true value less prediction" in Page(tmp_path / "r.html").drawn()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.npz --report in.npz", "end its name in .html"),
        ("in.npz --report nowhere/r.html", "no folder"),
        ("in.npz -o in.npz", "name a folder"),
        ("in.npz --loo --folds 3", "choose one of"),
        ("in.npz --criterion ridge", "needs numbers"),
        ("model.npz", "is a saved model"),
    ],
)
def test_the_command_refuses_before_the_work(command, problem, arguments, message):
    mkl.save(mkl.learn(*problem), "model.npz")
    assert message in command(*arguments.split(), code=2)


def test_many_kernels_are_summarised():
    Z, y = np.random.default_rng(0).normal(size=(60, 20, 2)), np.arange(20) % 2
    found = mkl.evaluate(Z @ Z.transpose(0, 2, 1), y, folds=2, repeats=1, Cs=[1], baselines=False)
    ax = plots.shares(found, Figure().subplots(), most=5)
    heaviest = sorted(found.kernels, key=lambda kernel: -kernel.share)[:5]
    assert [label.get_text() for label in ax.get_yticklabels()] == [k.name for k in heaviest]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([k.share for k in heaviest])
    assert "55 others" in ax.get_xlabel()
    image = plots.alignments(found, Figure().subplots()).images[0].get_array()
    assert image[3, 7] == pytest.approx(mkl.alignment(Z[3] @ Z[3].T, Z[7] @ Z[7].T))


@pytest.mark.parametrize(
    ("flags", "ending"),
    [
        ("", "-C auto"),
        ("-C 0.1,1 -C30 --seed 3 --inner-folds=2", "-C auto,0.1,1,30 --inner-folds 2 --seed 3"),
        ("-C 5 --machine fda --seed 3 --center", "--machine fda --center -C 5"),
        ("--criterion alignment -C 5", "--criterion alignment --machine-C 5"),
        ("--criterion alignment --class-weight balanced", "--class-weight balanced -C auto"),
        ("-C 2 --tune-p 1,2", "-C auto,2 --tune-p 1,2"),
        ("-C learn --loss squared_hinge --tune-p 1,2", "squared_hinge --tune-p 1,2"),
    ],
)
def test_the_printed_command_trains_the_model_that_was_assessed(
    command, problem, tmp_path, flags, ending
):
    """Without the tested samples, it must give the very scores of their split."""
    (K, y), name, train = problem, "my 'data' $HOME.npz", np.arange(60) % 3 > 0
    np.savez(name, K=K, y=y)
    (tmp_path / "split.csv").write_text("\n".join(["set", *np.where(train, "train", "test")]))
    found = command("--splits", "split.csv", name, *flags.split(), "--json", "--no-baselines")
    assert found["command"].endswith(f"{ending} -o model.npz")
    np.savez(name, K=K[:, train][:, :, train], y=y[train])
    program, *words = shlex.split(found["command"])
    assert (program, main(words)) == ("mkl", 0)
    scores = mkl.load("model.npz").decision_function(K[:, ~train][:, :, train])
    np.testing.assert_allclose(scores, found["splits"][0]["learned"]["scores"], atol=1e-9)


def test_the_terminal_and_the_page_give_the_command_too(command, tmp_path):
    expected = "mkl learn in.npz -C auto,1,10 --inner-folds 2 -o model.npz"
    assert expected in command("in.npz", "--report", "r.html", *QUICK)
    assert expected in Page(tmp_path / "r.html").text


@pytest.mark.parametrize(
    "name",
    ["evaluation.json", "predictions.csv", "folds.csv", "kernels.csv", "views.csv", "features.csv"],
)
@pytest.mark.parametrize("earlier", [False, True])
def test_the_users_own_files_are_kept(command, tmp_path, name, earlier):
    quick = ["in.npz", "-o", ".", "--folds=2", "--repeats=1", "-C", "1", "--no-baselines"]
    for _ in range(2 if earlier else 0):
        command(*quick)
    (tmp_path / name).write_text("my,own,data\n")
    assert "not from an earlier evaluation" in command(*quick, code=2)
    assert (tmp_path / name).read_text() == "my,own,data\n"


def test_python_keeps_them_too(problem, tmp_path):
    found = mkl.evaluate(*problem, folds=2, repeats=1, Cs=[1], baselines=False)
    for name, write in (
        ("folds.csv", lambda path: found.save(path.parent)),
        ("a.html", found.report),
    ):
        (tmp_path / name).write_text("id,repeat_1\ns1,1\n")
        with pytest.raises(mkl.InputError, match="exists"):
            write(tmp_path / name)
