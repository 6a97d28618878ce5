import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import rankdata, zscore
from sklearn.datasets import make_friedman1
from sklearn.metrics.pairwise import rbf_kernel

import mkl
from mkl.formulations.goals import signal_to_noise
from mkl.kernels import Bank, Broad
from mkl.kernels.functions.vector_loops import interpolate_columns
from mkl.likelihood.relevances import Posterior

X, VALUES = make_friedman1(400, 10, noise=0.5, random_state=0)
CLASSES = np.median(VALUES) < VALUES
TRAIN, TEST = X[:120], X[120:]
K = np.array([rbf_kernel(X[:, :5], gamma=0.5), rbf_kernel(X[:, 5:], gamma=0.5)])


def test_the_broad_kernels_are_what_their_names_say():
    table, relevances = X[:30, :3].round(1), np.array([2.0, 0.5, 0.0])
    bank = Bank(Broad(relevances.tolist())).fit(table)
    expected = {}
    for prefix, columns in ("", table), ("rank_", rankdata(table, axis=0)):
        Z = zscore(columns) * relevances**0.5
        squared, absolute = (D / D.mean() for D in (cdist(Z, Z) ** 2, cdist(Z, Z, "cityblock")))
        expected[f"{prefix}linear"] = Z @ Z.T
        expected[f"{prefix}exponential"] = np.exp(-(squared**0.5))
        for suffix, width in ("", 1), (":width=0.25", 0.25), (":width=4", 4):
            expected[f"{prefix}gaussian{suffix}"] = np.exp(-squared / width)
            expected[f"rank_laplacian{suffix}"] = np.exp(-absolute / width)
    assert sorted(bank.names_) == sorted(expected)
    assert_allclose(bank.stack(), [expected[name] for name in bank.names_], atol=1e-7)


@pytest.mark.parametrize("relevances", [[1, 2], [1, -1, 1], [1, np.nan, 1], "high"])
def test_bad_relevances_are_refused(relevances):
    with pytest.raises(mkl.InputError, match="one for each numeric column"):
        Bank(Broad(relevances)).fit(X[:, :3])


@settings(max_examples=40)
@given(
    arrays(float, st.integers(1, 12), elements=st.integers(-4, 4)),
    arrays(float, 8, elements=st.floats(-6, 6)),
)
def test_ranks_are_interpolated_as_numpy_does(knots, new):
    knots, found = np.sort(knots), new[:, None].copy()
    interpolate_columns(found, knots[None], rankdata(knots)[None], 0, 1)
    assert_allclose(found[:, 0], np.interp(new, knots, rankdata(knots)))


def test_the_posterior_of_relevances_has_the_gradient_that_it_states():
    views, Y = [zscore(X[:40, :3]), zscore(X[:40, 3:5])], zscore(np.c_[VALUES, X[:, 0]][:40])
    posterior = Posterior(views, Y, np.linspace(1, 2, 40), 0.6)
    x = np.random.default_rng(0).normal(size=11)
    slopes = [(posterior(x + d)[0] - posterior(x - d)[0]) / 0.1 for d in 0.05 * np.eye(11)]
    assert_allclose(posterior(x)[1], slopes, atol=0.02)


def test_the_weights_are_components_over_the_noise_and_the_machine_is_their_process():
    fit = mkl.learn(K, VALUES[:120], "auto", tol=1e-9)
    process = mkl.learn(K, VALUES[:120], mkl.Likelihood(shrinkage=0.1), tol=1e-6)
    assert_allclose(fit.mu, process.mu / process.noise, rtol=1e-2)
    assert_allclose(fit.predict(), process.predict(), atol=1e-2)
    assert fit.converged
    assert not fit.certified


def test_relevances_find_the_columns_that_matter_and_beat_a_tuned_ridge():
    model = mkl.MKLRegressor().fit(TRAIN, VALUES[:120])
    assert set(sorted(model.relevances_, key=model.relevances_.get)[5:]) == {
        f"x{j}" for j in range(5)
    }
    assert np.mean(list(model.relevances_.values())) == pytest.approx(1, abs=1e-3)
    tuned = mkl.MKLRegressor(C="auto").fit(TRAIN, VALUES[:120])
    assert 1 - model.score(TEST, VALUES[120:]) < 0.8 * (1 - tuned.score(TEST, VALUES[120:]))


def test_noise_is_not_learned():
    random = np.random.default_rng(0)
    noise, y = random.normal(size=(1100, 20)), random.normal(size=1100)
    assert mkl.MKLRegressor().fit(noise[:100], y[:100]).score(noise[100:], y[100:]) > -0.1
    model = mkl.MKLClassifier().fit(noise[:100], y[:100] > 0)
    assert model.score(noise[100:], y[100:] > 0) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("y", "machine"), [(CLASSES, "margin"), (VALUES // 5 % 4, "class-ridge"), (VALUES, "ridge")]
)
def test_it_says_which_machine_it_chose(y, machine):
    fit = mkl.learn(K, y[:120], "auto")
    assert fit.top.name == machine
    assert any(remark.startswith("auto") and "120 labelled" in remark for remark in fit.remarks)


@pytest.mark.parametrize(
    ("kind", "certified", "parameter"),
    [
        *((mkl.MKLClassifier, "margin", one) for one in ({"C": 1}, {"p": 1}, {"loss": "hinge"})),
        (mkl.MKLClassifier, "margin", {"weights": "nonnegative"}),
        (mkl.MKLClassifier, "margin", {"machine": "fisher"}),
        (mkl.MKLRegressor, "ridge", {"p": 2}),
    ],
)
def test_a_parameter_of_the_certified_criterion_selects_that_one(kind, certified, parameter):
    model = kind(**parameter).fit(TRAIN, CLASSES[:120])
    named = kind(criterion=certified, **parameter).fit(TRAIN, CLASSES[:120])
    assert model.criterion_ == certified
    assert model.kernel_names_ == Bank("default").fit(TRAIN).names_
    assert model.relevances_ == {}
    assert_array_equal(model.mu_, named.mu_)


@pytest.mark.parametrize("option", [{"weights": "signed"}, {"C": "auto"}, {"solver": "scs"}])
def test_what_does_not_suit_it_is_refused(option):
    with pytest.raises(mkl.InputError, match="auto criterion"):
        mkl.learn(K, CLASSES[:120], "auto", **option)


def test_sample_weights_in_the_wrong_place_are_still_pointed_out():
    with pytest.raises(mkl.InputError, match="sample_weight"):
        mkl.MKLClassifier(weights=np.ones(120)).fit(TRAIN, CLASSES[:120])


def test_the_command_the_estimator_and_the_file_agree_on_mixed_columns(cli):
    frame = pd.DataFrame(X[:150, :5], columns=list("abcde")).assign(site=["north", "south"] * 75)
    labels = np.where(CLASSES[:120], "ill", "well")
    model = mkl.MKLClassifier().fit(frame[:120], labels)
    frame[:120].assign(label=labels).to_csv("table.csv", index=False)
    learned = cli.json("learn table.csv --kernel default --criterion auto -o m.npz")
    printed = learned["relevances"]
    assert list(model.relevances_) == list("abcde")
    assert_allclose(list(printed.values()), list(model.relevances_.values()), rtol=1e-3)
    mkl.save(model, "saved.npz")
    expected = model.decision_function(frame[120:])
    assert_allclose(mkl.load("m.npz").decision_function(frame[120:]), expected, atol=1e-3)
    assert_allclose(mkl.load("saved.npz").decision_function(frame[120:]), expected)
    assert mkl.load("saved.npz").relevances == model.relevances_


def test_many_samples_are_weighed_on_a_part_and_all_train_the_machine(monkeypatch):
    monkeypatch.setattr(signal_to_noise, "MOST_SAMPLES", 100)
    monkeypatch.setattr(signal_to_noise, "_LEAST_SAMPLES", 100)
    fit = mkl.learn(K, VALUES, "auto")
    assert any("100 of the 400" in remark for remark in fit.remarks)
    assert fit.share[0] > 0.9
    direct = mkl.learn(fit.kernel()[None], VALUES, "ridge", scale="none")
    assert_allclose(fit.predict(), direct.predict(), atol=1e-3)


def test_only_among_many_samples_are_the_weakest_kernels_dropped(monkeypatch):
    whole = mkl.learn(K, VALUES, "auto")
    assert 0 < whole.share[1] < 0.02
    monkeypatch.setattr(signal_to_noise, "MOST_SAMPLES", len(VALUES) - 1)
    monkeypatch.setattr(signal_to_noise, "_LEAST_SAMPLES", 100)
    assert mkl.learn(K, VALUES, "auto").share.tolist() == [1, 0]
    assert mkl.learn([K[0]] * 60, VALUES, "auto").share.min() > 0.01


def test_a_class_too_rare_for_that_part_is_still_learned(monkeypatch):
    monkeypatch.setattr(signal_to_noise, "MOST_SAMPLES", 50)
    y = CLASSES * 2
    y[7] = 1
    assert mkl.learn(K, y, "auto").decision_function().shape == (400, 3)


def test_repeats_of_a_few_patterns_tell_of_the_noise():
    random = np.random.default_rng(0)
    level = random.integers(4, size=(600, 1))
    truth = np.array([0.0, 3.0, 1.0, 2.0])
    exact = mkl.MKLRegressor().fit(level, truth[level[:, 0]])
    assert_allclose(exact.predict(np.arange(4)[:, None]), truth, atol=0.01)
    y = random.random(600) < np.where(level[:, 0] == 1, 0.7, 0.2)
    assert mkl.MKLClassifier().fit(level, y).predict([[0], [1], [2]]).tolist() == [0, 1, 0]


def test_copies_of_the_samples_and_the_unit_of_the_weights_change_nothing():
    expected = mkl.MKLRegressor().fit(TRAIN, VALUES[:120]).predict(TEST)
    copied = mkl.MKLRegressor().fit(np.tile(TRAIN, (4, 1)), np.tile(VALUES[:120], 4))
    weighted = mkl.MKLRegressor().fit(TRAIN, VALUES[:120], np.full(120, 1e-3))
    assert_allclose([copied.predict(TEST), weighted.predict(TEST)], [expected] * 2, atol=0.02)


def test_unlabelled_samples_have_no_say_in_the_relevances():
    partial = np.r_[VALUES[:120], np.full(30, np.nan)]
    expected = mkl.MKLRegressor().fit(TRAIN, VALUES[:120]).relevances_
    assert mkl.MKLRegressor().fit(X[:150], partial).relevances_ == pytest.approx(expected, rel=1e-2)


def test_several_labels_with_gaps_and_weights_of_their_own():
    Y = np.c_[X[:, 0] > 0.5, X[:, 3] > 0.5].astype(float)
    given = Y[:120].copy()
    given[:20, 0] = np.nan
    for per_class in False, True:
        assert mkl.MKLClassifier(per_class=per_class).fit(TRAIN, given).score(TEST, Y[120:]) > 0.8


def test_a_constant_output_gets_equal_shares():
    model = mkl.MKLRegressor().fit(TRAIN, np.full(120, 3.0))
    assert_allclose(model.share_, 1 / 13)
    assert_allclose(model.predict(TEST), 3)


def test_the_first_view_to_show_a_class_does_not_hide_the_columns_of_another():
    random, y = np.random.default_rng(0), np.arange(200) % 2
    views = {name: random.normal(size=(200, 1000)) for name in "ab"}
    for X in views.values():
        X[:, :5] += y[:, None]
    leaders = mkl.MKLClassifier().fit(views, y).importances_.order[:20]
    assert (leaders % 1000 < 5).sum() >= 9
