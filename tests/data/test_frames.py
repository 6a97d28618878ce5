"""Slips with data frames are refused, with a remedy that gives the clean result."""

import numpy as np
import pandas as pd
import pytest

import mkl
from mkl import InputError
from mkl.data import join
from mkl.kernels import Linear, PerGroup

rng = np.random.default_rng(0)
N = 30
rna = pd.DataFrame(rng.normal(size=(N, 3)), [f"s{i}" for i in range(N)], list("abc"))
mri = pd.DataFrame(rng.normal(size=(N, 2)), rna.index, list("uv"))
y = (rna.a + mri.u > 0).map({True: "ill", False: "well"}).rename("status")


@pytest.mark.parametrize("ids", [rna.index, 1000 + 7 * rng.permutation(N)])
def test_frames_that_share_a_column_of_ids_must_pair_by_it(ids):
    a, b = (X.assign(eid=ids).reset_index(drop=True) for X in (rna, mri))
    views = {"rna": a, "mri": b[::-1].reset_index(drop=True)}
    model = mkl.MKLClassifier("linear").fit({"rna": rna, "mri": mri}, y)
    for door in (lambda: join(views, y=y.to_numpy()), lambda: model.predict(views)):
        with pytest.raises(InputError, match=r'set_index\("eid"\)'):
            door()
    indexed = {name: X.set_index("eid") for name, X in views.items()}
    assert np.allclose(model.decision_function(indexed), model.model_.decision_function())
    assert len(join({"rna": a, "mri": b})) == N


def test_views_may_share_the_names_of_measurements():
    assert len(join({"before": rna, "after": rna[::-1].set_axis(rna.index)}, y=y)) == N


@pytest.mark.parametrize("labels", [y, (y == "ill").astype(int), y.to_frame()])
def test_the_labels_are_no_feature(labels):
    with pytest.raises(InputError, match='"status" of view "rna" is the labels'):
        mkl.evaluate({"rna": rna.join(labels), "mri": mri}, labels[::-1])
    assert len(join({"rna": rna.assign(status=mri.u)}, y=labels)) == N


def test_an_estimator_refuses_a_frame_that_still_has_its_labels():
    with pytest.raises(InputError, match=r'drop\(columns="status"\)'):
        mkl.MKLClassifier().fit(rna.join(y), y)


def test_genes_by_samples_are_told_so():
    genes = pd.DataFrame(rng.normal(size=(12, N)), [f"g{i}" for i in range(12)], rna.index)
    with pytest.raises(InputError, match='"rna" has a column for each sample'):
        join({"rna": genes, "mri": mri}, y=y)


def test_labels_that_were_recoded_are_no_feature():
    with pytest.raises(InputError, match=r'drop\(columns="status"\)'):
        join({"mri": mri.join(y)}, y=y.map({"ill": 1, "well": 0}))


NUMBERED = {
    "patient_id": 1000 + 37 * rng.permutation(N),
    "Unnamed: 0": np.arange(N),
    "subject": np.arange(N) // 3,
    "lab": 5000 + 3 * np.arange(N),
    "tube": rng.permutation(N).astype(str),
}


@pytest.mark.parametrize("title", NUMBERED)
def test_numbers_that_name_the_samples_are_no_feature_in_a_frame_or_its_file(tmp_path, title):
    X = rna.assign(**{title: NUMBERED[title]})
    for door in (
        mkl.MKLClassifier().fit,
        lambda X, y: mkl.evaluate({"rna": X, "mri": mri}, y),
        lambda X, y: mkl.associate(X, y, bank="linear"),
        lambda X, y: mkl.io.ViewKernels.fit({"rna": X}, "linear", y),
    ):
        with pytest.raises(InputError, match=f'"{title}" of .* numbers the samples'):
            door(X, y)
    X.to_csv(tmp_path / "rna.csv")
    if title in ("lab", "tube"):
        with pytest.raises(InputError, match="numbers the samples"):
            mkl.io.read_features(tmp_path / "rna.csv")
    else:
        assert mkl.io.read_features(tmp_path / "rna.csv").columns == list(rna)


def test_kernels_that_choose_their_columns_settle_what_is_a_feature():
    X = rna.assign(year=1990 + np.arange(N))

    def scores(kernels, X, **options):
        return mkl.MKLClassifier(kernels, C=1, **options).fit(X, y).decision_function(X)

    without = scores("linear", rna)
    for kernels in Linear(columns=list(rna)), PerGroup({"all": list(rna)}, Linear()):
        np.testing.assert_allclose(scores(kernels, X), without)
    sets = {"gene_sets": {"all": list(rna)}}
    np.testing.assert_allclose(scores("linear", X, **sets), scores("linear", rna, **sets))
    both = ["linear", Linear(columns=3)]
    np.testing.assert_allclose(scores(both, X), scores(both, X.to_numpy()))


@pytest.mark.parametrize("column", [rng.choice(10**5, N, replace=False), rng.integers(20, 40, N)])
def test_whole_measurements_are_features(column):
    X = pd.DataFrame({"income": column, "a": rna.a.to_numpy()})
    assert len(mkl.io.ViewKernels.fit({"x": X}, "per_column").names) == 2
