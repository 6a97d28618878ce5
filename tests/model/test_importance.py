"""Importances against finite differences of the predictions, and against linear models."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.svm import SVC

import mkl
from mkl.io import ViewKernels
from mkl.kernels import Broad, Custom, Gaussian, Linear, PerGroup, Polynomial, Preparation


def sample(n=40, d=4, seed=0):
    """Positive columns in unlike units, and a y that rises, falls and turns in the first three."""
    rng = np.random.default_rng(seed)
    U = rng.uniform(0.1, 1, size=(n, d))
    y = 2 * U[:, 0] - U[:, 1] + 6 * (U[:, 2] - 0.55) ** 2 + 0.02 * rng.normal(size=n)
    return U * np.linspace(1, 3, d), y


def by_differences(score, X, step=1e-6):
    """(T, d): the root mean square slope, in standard deviations of the score and the column."""
    found = []
    for shift in np.diag(step * X.std(axis=0)):
        slopes = (score(X + shift) - score(X - shift)).reshape(len(X), -1) / (2 * step)
        found.append(np.sqrt((slopes**2).mean(axis=0)))
    return np.transpose(found) / score(X).reshape(len(X), -1).std(axis=0)[:, None]


SMOOTH = ["linear", "gaussian", "polynomial", "laplacian", "chi2", "additive_chi2", "intersection"]
OVERLAPPING = PerGroup({"a": [2, 0], "b": [0, 1, 2]}, [Linear(), Gaussian()])


@pytest.mark.parametrize("kernels", [*SMOOTH, SMOOTH, OVERLAPPING], ids=str)
@pytest.mark.parametrize("preparation", [None, Preparation(cosine=True, center=True)])
def test_importance_is_the_root_mean_square_slope(kernels, preparation):
    X, y = sample()
    model = mkl.MKLRegressor(kernels, C=10, p=2, preparation=preparation).fit(X, y)
    expected = by_differences(model.predict, X)[0]
    np.testing.assert_allclose(model.feature_importances_, expected, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("per_class", [False, True])
def test_each_class_has_its_own_importance_and_sign(per_class):
    X, _ = sample(60)
    y = np.array(["low", "mid", "top"])[np.digitize(X[:, 0], [0.4, 0.7])]
    model = mkl.MKLClassifier(["linear", "gaussian"], C=10, per_class=per_class).fit(X, y)
    expected = by_differences(model.decision_function, X)
    np.testing.assert_allclose(model.importances_.by_output, expected, rtol=1e-4)
    (first,) = model.importances_.records(1)
    assert (first["name"], first["sign"]) == ("x0", {"low": -1, "mid": 0, "top": 1})


def test_ranks_and_relevances_follow_the_slope_where_ranks_are_linear():
    rng = np.random.default_rng(1)
    X = np.column_stack([rng.permutation(50) * unit for unit in (1.0, 5.0, 0.1)])
    model = mkl.MKLRegressor(Broad([2.0, 0.7, 0.3]), C=10, p=2)
    found = model.fit(X, np.sin(X[:, 0] / 9) + X[:, 2]).feature_importances_
    assert (model.mu_ > 0).all()
    ranks = model.bank_.terms_[-1].measure.encoder
    for knots in ranks._values, ranks._ranks:  # so that ranks do not turn flat at the ends
        knots[:, [0, -1]] = 2 * knots[:, [0, -1]] - knots[:, [1, -2]]
    np.testing.assert_allclose(found, by_differences(model.predict, X)[0], rtol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "gaussian", "laplacian", Polynomial(), "chi2"])
def test_feature_maps_are_differentiated_and_not_the_kernels_they_stand_for(kernel):
    X, y = sample(80)
    model = mkl.MKLRegressor(kernel, C=10, n_features=20).fit(X, y)
    expected = by_differences(model.predict, X, step=1e-3)[0]  # the maps are in single precision
    np.testing.assert_allclose(model.feature_importances_, expected, rtol=0.02)


def test_a_linear_machine_gives_its_standardised_coefficients():
    X, y = sample(60)
    y = y > np.median(y)
    model = mkl.MKLClassifier("linear", C=1, tol=1e-8).fit(X, y)
    svm = SVC(kernel="linear", C=model.mu_[0], tol=1e-9).fit(X, y)
    expected = svm.coef_[0] * X.std(axis=0) / svm.decision_function(X).std()
    found = model.importances_
    np.testing.assert_allclose(found.importance * found.signs[0], expected, atol=1e-4)
    assert found.outputs == ["True"]


def test_confounders_and_covariates_are_held_fixed_and_get_zero():
    X, y = sample(50, 5)
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = mkl.MKLRegressor("gaussian", C=10, confounders="b", covariates=["d"]).fit(frame, y)
    expected = by_differences(lambda X: model.predict(pd.DataFrame(X, columns=list("abcde"))), X)
    np.testing.assert_allclose(model.feature_importances_, expected[0] * [1, 0, 1, 0, 1], rtol=1e-4)
    assert model.importances_.names == ["a", "c", "e"]


@settings(max_examples=5)
@given(st.lists(st.sampled_from([-1e3, -1, 1e-4, 7]), min_size=4, max_size=4))
def test_units_change_nothing_but_signs(units):
    X, y = sample()
    plain = mkl.MKLRegressor(C=1, tol=1e-8).fit(X, y).importances_
    scaled = mkl.MKLRegressor(C=1, tol=1e-8).fit(X * units + 3, y).importances_
    np.testing.assert_allclose(scaled.importance, plain.importance, atol=1e-3)
    assert (scaled.signs == plain.signs * np.sign(units)).all()


def test_views_and_categories_are_on_one_scale():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(300, 2)), rng.normal(size=(300, 20))
    site, other = rng.choice(list("pqr"), size=(2, 300))
    y = a[:, 0] - b[:, 5] + (site == "q") / (site == "q").std()
    views = {"a": a * 1e3, "b": b, "c": pd.DataFrame({"other": other, "site": site})}
    top = mkl.MKLRegressor().fit(views, y).importances_.records(4)
    signs = {(one["view"], one["name"]): one["sign"] for one in top[:3]}
    assert signs == {("a", "x0"): 1, ("b", "x5"): -1, ("c", "site"): 0}
    np.testing.assert_allclose(
        [one["importance"] for one in top], [1 / y.std()] * 3 + [0], atol=0.05
    )


def test_a_users_function_gets_by_swaps_what_its_gradient_would_give():
    X, y = sample(200)
    swapped = mkl.MKLRegressor(Custom(lambda A, B: A @ B.T), C=1).fit(X, y).importances_
    exact = mkl.MKLRegressor("linear", C=1).fit(X, y).importances_
    np.testing.assert_allclose(swapped.importance, exact.importance, rtol=0.1)
    assert (swapped.signs == exact.signs).all()


def test_a_column_of_sequences_is_swapped_whole():
    rng = np.random.default_rng(0)
    first, second = (["".join(rng.choice(list("ACGT"), 12)) for _ in range(120)] for _ in "12")
    y = np.array([one.count("A") for one in second], float)
    model = mkl.MKLRegressor(C=10).fit(pd.DataFrame({"first": first, "second": second}), y)
    np.testing.assert_allclose(model.feature_importances_, [0, 1], atol=0.15)
    assert not model.importances_.signs.any()


@pytest.mark.parametrize(
    ("kernel", "n_features"),
    [("mixture_fisher", None), ("intersection", 40), ("additive_chi2", 40), ("mixture_fisher", 9)],
)
def test_other_kernels_without_a_gradient_find_the_column(kernel, n_features):
    X, _ = sample(100)
    model = mkl.MKLRegressor(kernel, C=10, n_features=n_features).fit(X, -X[:, 2])
    (first,) = model.importances_.records(1)
    assert (first["name"], first["sign"]) == ("x2", -1)
    assert first["importance"] == pytest.approx(1, abs=0.2)


def test_a_two_valued_column_is_not_halved_by_the_kink_of_a_kernel():
    X = np.random.default_rng(0).integers(2, size=(200, 12)).astype(float)
    model = mkl.MKLRegressor("intersection", C=1).fit(X, X[:, 1])
    assert model.feature_importances_[1] == pytest.approx(1, abs=0.03)


def test_a_step_between_two_values_counts_although_a_narrow_kernel_is_flat_at_both():
    X, _ = sample(200, 3)
    X[:, 1] = X[:, 1] > 1.8
    y = X[:, 0] / X[:, 0].std() - X[:, 1] / X[:, 1].std()
    model = mkl.MKLRegressor("per_column", C=100).fit(X, y)
    assert model.feature_importances_[1] == pytest.approx(1 / y.std(), rel=0.05)
    assert model.importances_.signs[0, 1] == -1


def test_outputs_count_alike_in_any_unit_and_a_trace_of_an_effect_has_no_sign():
    X, _ = sample(100)
    found = mkl.MKLRegressor("linear", C=10).fit(X, X[:, :2] * [1e4, -1]).importances_
    np.testing.assert_allclose(found.by_output, np.eye(2, 4), atol=0.02)
    assert found.signs[:, :2].tolist() == [[1, 0], [0, -1]]


def test_scikit_learn_selects_by_it():
    X, y = sample(80, 6)
    selector = SelectFromModel(mkl.MKLRegressor(), max_features=3, threshold=0).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [0, 1, 2]
    assert RFE(mkl.MKLRegressor(C=10), n_features_to_select=3).fit(X, y).support_[:3].all()


def test_every_door_gives_the_same(tmp_path):
    X, y = sample()
    views = {"a": X[:, :2], "b": X[:, 2:]}
    model = mkl.MKLRegressor(criterion="ridge", C=1, tol=1e-9, standardize=False).fit(views, y)
    assert "importances" not in vars(model.model_)
    mkl.save(model, tmp_path / "model.npz")
    features = ViewKernels.fit(views)
    fit = mkl.learn(features.stack(), y, mkl.Ridge(C=1), tol=1e-9)
    for found in mkl.load(tmp_path / "model.npz").importances, fit.importances(features):
        np.testing.assert_allclose(found.importance, model.feature_importances_, rtol=1e-3)
        assert found.views == ["a", "a", "b", "b"]


def test_precomputed_kernels_have_no_features():
    X, y = sample()
    model = mkl.MKLRegressor("precomputed").fit(X @ X.T, y)
    assert not hasattr(model, "feature_importances_")
    assert not hasattr(mkl.MKLRegressor(), "feature_importances_")
    with pytest.raises(mkl.InputError, match="no features"):
        _ = model.model_.importances
    mixed = mkl.MKLRegressor({"k": "precomputed"}).fit({"k": X @ X.T, "t": X[:, 1:3]}, y)
    assert mixed.importances_.views == ["t", "t"]


@pytest.mark.parametrize("with_sets", [False, True])
def test_bands_of_columns_and_of_samples_change_no_importance(with_sets, monkeypatch):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 12)) * 3 + 1).add_prefix("g")
    y = X.g0 + X.g11**2 / 4
    sets = {"a": X.columns[:7], "b": X.columns[5:]} if with_sets else None
    model = mkl.MKLRegressor(criterion="ridge", C=1, gene_sets=sets)
    whole = model.fit(X, y).feature_importances_
    monkeypatch.setattr("mkl.kernels.functions.vector_measures._BAND", 0)
    monkeypatch.setattr("mkl.kernels.functions.vector_measures._LEAST_BAND", 5)
    monkeypatch.setattr("mkl.kernels.slopes.effects._EFFECTS", 0)
    assert model.fit(X, y).feature_importances_ == pytest.approx(whole, rel=1e-7)
