import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV

import mkl
from problems.survival_tasks import censored, two_sets_of_fifty
from tests.survival.cohorts import cohort, harrell, kernels

X, y = cohort(60)
K = kernels(X)
WORDS = np.where(y.event, "1:DECEASED", "0:LIVING")
FORMS = {
    "dict": {"event": y.event, "time": y.time},
    "dict of lists": {"time": y.time.tolist(), "event": (1 * y.event).tolist()},
    "time first": np.rec.fromarrays([y.time, y.event], names="t,censor"),
    "array": np.c_[y.time, y.event],
    "array, event first": np.c_[y.event, y.time],
    "cBioPortal": pd.DataFrame({"OS_STATUS": WORDS, "OS_MONTHS": y.time}),
    "words": pd.DataFrame({"time": y.time, "status": np.where(y.event, "Dead", "alive")}),
    "nullable": pd.DataFrame({"time": y.time, "event": y.event}).convert_dtypes(),
}


def changed(column, rows, value):
    frame = pd.DataFrame({"time": y.time, "event": 1.0 * y.event})
    frame.loc[rows, column] = value
    return frame


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_y_gives_one_fit(form):
    assert mkl.learn(K, FORMS[form], "cox").objective == mkl.learn(K, y, "cox").objective


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (changed("time", 4, -2), "sample 4 has a negative time, -2"),
        (changed("time", 4, np.inf), "no finite time"),
        (changed("time", [4, 5], np.nan), "sample 4, like 1 more, has an event status but no time"),
        (changed("event", 4, np.nan), "a time but no event"),
        (changed("event", slice(None), 0), "no events"),
        (changed("event", 4, 2), "unclear which values mark an event"),
        ({"time": y.time, "event": y.event + 1}, "--event-value 2"),
        ({"time": y.time, "event": np.where(y.event, "R", "NR")}, "--event-value R"),
        ({"time": y.time, "censored": ~y.event}, 'titled "censored"'),
        ({"time": np.ones(60), "event": np.ones(60)}, "no sample is known to outlive"),
        ({"time": y.time, "event": y.event[:9]}, "not of the same samples"),
        ({"time": WORDS, "event": y.event}, "times must be numbers"),
        (np.c_[y.time, y.time], "unclear which column"),
        (y.time, "two columns"),
        (None, "no labels"),
    ],
)
def test_faulty_labels_are_refused(given, message):
    with pytest.raises(mkl.InputError, match=message):
        mkl.learn(K, given, "cox")


def test_a_sample_with_neither_time_nor_event_is_unlabelled():
    fit = mkl.learn(K, changed(["time", "event"], slice(50, None), np.nan), "cox")
    np.testing.assert_array_equal(fit.predict(), mkl.learn(K, y[:50], "cox").predict())


def test_auto_takes_the_columns_time_and_event_for_survival():
    assert mkl.learn(K, FORMS["dict"], "auto").top == mkl.Cox()


@pytest.mark.parametrize(
    "column", [{"Time": X[:, 1]}, {"days": (30.4 * y.time).round()}, {"spared": ~y.event}]
)
def test_the_outcome_is_never_a_feature(column):
    with pytest.raises(mkl.InputError, match="give the outcome away"):
        mkl.MKLSurvival().fit(pd.DataFrame({"gene": X[:, 0], **column}), y)
    with pytest.raises(mkl.InputError, match=r"give the outcome away|labels themselves"):
        mkl.learn(K, y, "cox", covariates=column)


@pytest.mark.parametrize(
    ("outcome", "later"),
    [
        ("OS_MONTHS OS_STATUS", "DFS_MONTHS DFS_STATUS"),
        ("time event", "PFI.time PFI"),
        ("time event", "pfs_days"),
        ("death_day death_seen", "relapse_day relapse_seen"),
    ],
)
def test_another_endpoint_is_no_feature_of_a_frame_or_its_file(tmp_path, outcome, later):
    (time, event), later = outcome.split(), later.split()
    labels = pd.DataFrame({time: y.time, event: y.event})
    clean = pd.DataFrame({"EFS": X[:, 0], "smoking_years": X[:, 1], "smoking_status": X[:, 2]})
    others = pd.DataFrame(
        dict(zip(later, [y.time / (1 + X[:, 3] ** 2), X[:, 3] > 0], strict=False))
    )
    both = clean.join(others * 1)
    for door in (
        lambda: mkl.MKLSurvival().fit(both, labels),
        lambda: mkl.evaluate(both, labels, bank="linear", criterion="cox"),
        lambda: mkl.learn(K, labels, "cox", covariates=both),
    ):
        with pytest.raises(mkl.InputError, match=f'"{later[0]}" .* another endpoint'):
            door()
    chosen = mkl.MKLSurvival(mkl.kernels.Linear(columns=list(clean)), C=1).fit(both, labels)
    wanted = mkl.MKLSurvival("linear", C=1).fit(clean, labels).predict(clean)
    np.testing.assert_allclose(chosen.predict(both), wanted)
    both.join(labels).to_csv(tmp_path / "all.csv")
    (table,) = mkl.io.read_dataset(tmp_path / "all.csv", time=time, event=event).tables.values()
    assert table.header.names == tuple(clean)


def test_a_grid_search_scores_by_harrells_c():
    folds = [(np.arange(40), np.arange(40, 60))]
    search = GridSearchCV(mkl.MKLSurvival("linear"), {"C": [0.1, 10]}, cv=folds).fit(X, y)
    for C, score in zip([0.1, 10], search.cv_results_["mean_test_score"], strict=True):
        risk = mkl.MKLSurvival("linear", C=C).fit(X[:40], y[:40]).predict(X[40:])
        assert score == pytest.approx(harrell(y.time[40:], y.event[40:], risk))


def test_precomputed_kernels_give_the_fit_of_learn():
    model = mkl.MKLSurvival("precomputed", C=2).fit(K[:, :40, :40].T, y[:40])
    fit = mkl.learn(K[:, :40, :40], y[:40], mkl.Cox(2))
    np.testing.assert_allclose(model.predict(K[:, :40, 40:].T), fit.predict(K[:, 40:, :40]))


def test_a_saved_or_pickled_model_gives_the_same_curves(tmp_path):
    model = mkl.MKLSurvival().fit(X[:, :3], y, covariates=X[:, 3])
    mkl.save(model, tmp_path / "model.npz")
    curves = model.predict_survival(X[:5, :3], covariates=X[:5, 3])
    assert curves.shape == (5, len(np.unique(y.time[y.event]))) == (5, len(model.event_times_))
    for other in mkl.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_allclose(other.predict_survival(X[:5, :3], covariates=X[:5, 3]), curves)
    functions = model.predict_survival_function(X[:5, :3], covariates=X[:5, 3])
    np.testing.assert_allclose([own(model.event_times_) for own in functions], curves)


def test_autos_curves_are_calibrated_and_its_importances_find_the_cause():
    random = np.random.default_rng(0)
    X = random.normal(size=(1200, 6))
    y = censored(random, X[:, 2], events=1.0)
    model, time = mkl.MKLSurvival().fit(X[:200], y[:200]), np.median(y.time)
    chance, outlived = model.predict_survival(X[200:], [time])[:, 0], y.time[200:] > time
    for third in np.array_split(np.argsort(chance), 3):
        assert chance[third].mean() == pytest.approx(outlived[third].mean(), abs=0.08)
    assert model.feature_importances_.argmax() == 2


@pytest.mark.parametrize("C", [None, 1.0])
def test_two_gene_sets_are_found_among_fifty(C):
    X, y, columns = two_sets_of_fifty(0)
    genes = pd.DataFrame(X).add_prefix("g")
    sets = {f"set{i}": list(genes.columns[own]) for i, own in enumerate(columns)}
    model = mkl.MKLSurvival(C=C, gene_sets=sets).fit(genes[:200], y[:200])
    average = mkl.MKLSurvival(p=np.inf, C=0.02, gene_sets=sets).fit(genes[:200], y[:200])
    leading = sorted(model.share_by_name_, key=model.share_by_name_.get)[-2:]
    assert {name.split("/")[0] for name in leading} == {"set0", "set1"}
    assert model.score(genes[200:], y[200:]) > average.score(genes[200:], y[200:]) + 0.05


def test_a_view_may_be_absent():
    X, y = cohort(200)
    views = {"useful": pd.DataFrame(X[:, :2]), "noise": pd.DataFrame(X[:, 2:])}
    views = {name: table.rename(index="s{}".format) for name, table in views.items()}
    labels = pd.DataFrame(y, views["useful"].index)
    model = mkl.MKLSurvival().fit({**views, "noise": views["noise"][40:]}, labels)
    assert model.score({"useful": views["useful"]}, labels) > 0.7


def test_tuning_chooses_a_small_c_for_noise_and_a_large_one_for_a_clean_signal():
    random = np.random.default_rng(0)
    X = random.normal(size=(120, 10))
    chosen = [
        mkl.learn([X @ X.T], censored(random, size * X.sum(axis=1)), "cox", C="auto").C
        for size in (0, 2)
    ]
    assert chosen[0] <= 0.1 < 3 <= chosen[1]
