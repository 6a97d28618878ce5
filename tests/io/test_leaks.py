import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mkl import InputError
from mkl.data import join
from mkl.io import read_features, read_views
from tests.io.saving import columns

RNG = np.random.default_rng(0)
X, CODES = RNG.normal(size=(60, 2)).round(3), RNG.integers(0, 3, 60)
WORDS, DOSE = np.array(["LumA", "Basal", "Her2"])[CODES], RNG.normal(size=60).round(4)
GAPS = np.arange(60) % 7 == 0


def view(tmp_path, y, column, **options):
    table = pd.DataFrame({"a": X[:, 0], "other": column, "b": X[:, 1], "label": y})
    table.to_csv(tmp_path / "a.csv", index=False)
    return read_features(tmp_path / "a.csv", **options)


@pytest.mark.parametrize(
    ("y", "copy"),
    [
        (WORDS, WORDS),
        (WORDS, CODES),
        (CODES, WORDS),
        (CODES, 0.5 - CODES),
        (WORDS, np.where(GAPS, np.nan, CODES)),
        (WORDS, np.where(GAPS, "[Not Available]", WORDS)),
        (np.where(GAPS, "", WORDS), CODES),
        (DOSE, DOSE),
        (DOSE, 32 + 1.8 * DOSE),
    ],
)
def test_a_copy_of_the_labels_is_no_feature(tmp_path, y, copy):
    found = view(tmp_path, y, copy)
    assert_array_equal(found.values, X)
    assert found.values.dtype == float
    assert '--feature "other"' in found.remarks[-1]
    assert view(tmp_path, y, copy, feature_columns="other").columns == ["a", "other", "b"]
    copy = pd.Series(copy).replace("[Not Available]", None)
    with pytest.raises(InputError, match="labels themselves"):
        join({"x": pd.DataFrame({"a": X[:, 0], "other": copy})}, y=pd.Series(y, name="other"))
    if not copy.isna().any():
        with pytest.raises(InputError, match="labels themselves"):
            join({"x": X}, y=y, covariates={"other": copy})


@pytest.mark.parametrize(
    ("y", "column"),
    [
        (WORDS, np.where(np.arange(60) == 2, (CODES + 1) % 3, CODES)),
        (WORDS, CODES + X[:, 0] / 100),
        (WORDS, np.zeros(60)),
        (DOSE, DOSE**3),
        (np.repeat(DOSE[:10], 6), np.repeat(DOSE[10:20], 6)),  # two facts about each subject
    ],
)
def test_a_good_predictor_is_a_feature(tmp_path, y, column):
    assert view(tmp_path, y, column).columns == ["a", "other", "b"]
    assert list(join({"x": X}, y=y, covariates={"other": column}).covariates.columns) == ["other"]


def test_a_match_by_chance_is_a_feature(tmp_path):
    y, markers = np.arange(12) % 2, np.random.default_rng(1).integers(0, 2, (12, 5000))
    markers[:, 77] = y  # one such column is expected among 4096
    np.savez(tmp_path / "a.npz", X=markers, y=y)
    assert_array_equal(read_features(tmp_path / "a.npz").values, markers)


def test_a_copy_is_found_after_joining(tmp_path):
    table = pd.DataFrame({"a": X[:, 0], "subtype": WORDS}, [f"s{i}" for i in range(60)])
    table.to_csv(tmp_path / "a.csv")
    table[::-1].to_csv(tmp_path / "b.csv")
    table.assign(label=CODES).label.sample(50, random_state=0).to_csv(tmp_path / "labels.csv")
    assert columns(read_views(tmp_path)) == [["a"], ["a"]]


def test_a_copy_without_a_title_is_refused(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.c_[X, CODES], y=WORDS)
    with pytest.raises(InputError, match=r'column "3" .* repeats the labels'):
        read_features(tmp_path / "a.npz")
    assert read_features(tmp_path / "a.npz", feature_columns=3).values.shape == (60, 3)


@pytest.mark.parametrize(
    ("y", "outcome"),
    [(DOSE > 0, DOSE), (DOSE, DOSE > 0), (CODES == 1, WORDS), (WORDS, CODES == 1)],
)
def test_another_outcome_that_gives_the_labels_away_is_no_feature(tmp_path, y, outcome):
    table = pd.DataFrame({"a": X[:, 0], "diagnosis": outcome, "response": X[:, 1], "state": y})
    table.to_csv(tmp_path / "a.csv", index=False)
    assert read_features(tmp_path / "a.csv", "state").columns == ["a", "response"]


@pytest.mark.parametrize("copy", [["ill", "well"], [1, 2]])
def test_a_copy_is_found_among_few_samples_and_many_genes(tmp_path, copy):
    table = pd.DataFrame(RNG.normal(size=(12, 50))).add_prefix("g")
    table.assign(state=copy * 6, label=[0, 1] * 6).to_csv(tmp_path / "a.csv")
    assert read_features(tmp_path / "a.csv").columns == list(table)


def test_a_copy_of_a_rare_class_is_found_among_many_markers(tmp_path):
    table, y = pd.DataFrame(RNG.integers(0, 3, (120, 200))).add_prefix("snp"), np.arange(120) < 5
    table.assign(affected=y * 1, label=y).to_csv(tmp_path / "a.csv")
    assert read_features(tmp_path / "a.csv").columns == list(table)
