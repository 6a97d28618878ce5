"""Each figure of an evaluation, against a slow and obvious way to get it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.svm import SVC

import mkl
from mkl.data import Target
from mkl.evaluation.metrics import roc_curve
from mkl.evaluation.planning import Design, Plan
from mkl.evaluation.splits import permutation
from mkl.kernels import Gaussian, Linear
from mkl.model.recipe import Recipe
from mkl.model.tuning import Tuning

ONCE = {"repeats": 1, "folds": 3, "inner_folds": 2}


@pytest.fixture(scope="module")
def found(problem):
    return mkl.evaluate(*problem, folds=3, repeats=2, Cs=[0.1, 1, 10], drop=True, tol=1e-8)


def svc_scores(K, y, mu, C, split):
    whole = np.tensordot(mu, K, 1)[:, split.train]
    svc = SVC(C=C, kernel="precomputed", tol=1e-8).fit(whole[split.train], y[split.train])
    return svc.decision_function(whole[split.test])


def test_each_method_is_an_svc_on_its_own_kernel(problem, found):
    K, y = problem
    for split, outcome in zip(found.splits, found.outcomes, strict=True):
        own = K[:, split.train][:, :, split.train]
        r = own.diagonal(axis1=1, axis2=2).mean(axis=1) - own.mean(axis=(1, 2))
        single = np.equal(found.names, outcome.methods["best_single"].kernel) / r
        direct = mkl.learn(own, y[split.train], mkl.Margin(outcome.methods["learned"].C), tol=1e-8)
        np.testing.assert_allclose(outcome.scale, r)
        for method, mu in {
            "learned": direct.mu,
            "average": 1 / r / 3,
            "best_single": single,
        }.items():
            tuned = outcome.methods[method]
            expected = svc_scores(K, y, mu, tuned.C, split)
            np.testing.assert_allclose(tuned.scores[:, 0], expected, atol=2e-3)


def test_scores_and_intervals_follow_nadeau_and_bengio(problem, found):
    def by_split(method, measure, cut):
        pairs = zip(found.splits, found.outcomes, strict=True)
        return np.array(
            [measure(problem[1][s.test], cut(o.methods[method].scores)) for s, o in pairs]
        )

    for name, measure, cut in (
        ("accuracy", metrics.accuracy_score, lambda scores: scores > 0),
        ("auc", metrics.roc_auc_score, lambda scores: scores),
    ):
        learned, average = (by_split(method, measure, cut) for method in ("learned", "average"))
        half = stats.t.ppf(0.975, 5) * np.sqrt((1 / 6 + 1 / 2) * np.var(learned - average, ddof=1))
        assert found.scores["learned"][name] == pytest.approx(learned.mean())
        difference = found.differences["average"][name]
        assert difference.low == pytest.approx((learned - average).mean() - half)
        assert difference.high == pytest.approx((learned - average).mean() + half)
    truth, decided = problem[1][found.rows], found.decided("learned")
    expected = metrics.balanced_accuracy_score(truth, decided)
    assert found.scores["learned"]["balanced_accuracy"] == pytest.approx(expected)
    np.testing.assert_array_equal(found.confusion, metrics.confusion_matrix(truth, decided))


def test_dropping_a_kernel_is_learning_without_it(problem, found):
    K, y = problem
    decided = []
    for split, outcome in zip(found.splits, found.outcomes, strict=True):
        C, own = outcome.methods["learned"].C, K[1:, split.train][:, :, split.train]
        mu = mkl.learn(own, y[split.train], mkl.Margin(C), tol=1e-8).mu
        decided.append(svc_scores(K[1:], y, mu, C, split) > 0)
    without = metrics.balanced_accuracy_score(y[found.rows], np.concatenate(decided))
    change = without - found.scores["learned"]["balanced_accuracy"]
    assert found.kernels[0].drop.mean == pytest.approx(change)
    assert found.kernels[0].share > found.kernels[2].share


def test_the_verdict_says_when_learning_beat_the_baselines():
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 40))
    found = mkl.evaluate(X.T[:, :, None] * X.T[:, None], X[:, 0] + X[:, 1] > 0, Cs=[3], repeats=2)
    assert "better than the average kernel" in found.verdict
    assert found.differences["best_single"]["balanced_accuracy"].low > 0
    assert [kernel.selected for kernel in found.kernels[:2]] == [1, 1]
    assert sum(kernel.best_single for kernel in found.kernels[:2]) == pytest.approx(1)


def test_a_regression_on_features_is_cross_validation_of_the_estimator():
    X = np.random.default_rng(0).normal(size=(60, 3))
    y, bank, folds = X[:, 0] + np.sin(2 * X[:, 1]), [Linear(), Gaussian()], KFold(4)
    found = mkl.evaluate(X, y, mkl.Ridge(C=5), bank=bank, folds=folds, tol=1e-9)
    expected = cross_val_predict(mkl.MKLRegressor(bank, C=5, tol=1e-9), X, y, cv=folds)
    assert found.names == ["linear", "gaussian"]
    assert found.scores["learned"] == pytest.approx(
        {
            "r2": metrics.r2_score(y, expected),
            "rmse": metrics.root_mean_squared_error(y, expected),
            "mae": metrics.mean_absolute_error(y, expected),
        },
        abs=1e-4,
    )


def test_streamed_kernels_give_what_stored_ones_give(monkeypatch):
    X, y = load_iris(return_X_y=True)
    options = {"bank": [Linear(), Gaussian()], "Cs": [1], "drop": True, "tol": 1e-8, **ONCE}
    stored = mkl.evaluate(X[::3], y[::3], **options)
    monkeypatch.setattr("mkl.kernels.stacks.choice._ALWAYS_STORED", 0)
    monkeypatch.setattr("mkl.kernels.stacks.choice._MOST_STORED", 0)
    streamed = mkl.evaluate(X[::3], y[::3], **options)
    for method, own in stored.scores.items():
        assert streamed.scores[method] == pytest.approx(own)
    assert [k.drop.mean for k in streamed.kernels] == [k.drop.mean for k in stored.kernels]
    mapped = mkl.evaluate(X[::3], y[::3], n_features=100, **options)
    assert mapped.scores["learned"]["accuracy"] > 0.85


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": mkl.Alignment()},
        {"criterion": mkl.Fisher(), "class_weight": "balanced"},
        {"criterion": mkl.Margin(np.inf), "Cs": None},
        {"criterion": mkl.Margin("learn", "squared_hinge"), "Cs": None},
        {"weights": mkl.Signed(), "sample_weight": np.arange(60) % 5},
        {"weights": mkl.ElasticNet(), "machine": mkl.Fisher()},
    ],
    ids=lambda options: repr(next(iter(options.values()))),
)
def test_every_kind_of_problem_can_be_evaluated(problem, options):
    found = mkl.evaluate(*problem, **ONCE | {"Cs": [1, 10]} | options)
    assert min(own["auc"] for own in found.scores.values()) > 0.7


def test_several_labels_and_outputs_are_averaged():
    X = np.random.default_rng(0).normal(size=(60, 3))
    K, Y = [X @ X.T, rbf_kernel(X)], X[:, :2] * [1, 100]
    found = mkl.evaluate(K, Y, mkl.Ridge(), per_class=True, Cs=[1, 10], **ONCE)
    expected = metrics.r2_score(Y[found.rows], found.decided("learned"))
    assert found.scores["learned"]["r2"] == pytest.approx(expected)
    found = mkl.evaluate(K, Y > 0.3, Cs=[1, 10], **ONCE)
    pairs = zip((Y > 0.3)[found.rows].T, found.decided("learned").T == 1, strict=True)
    expected = np.mean([metrics.balanced_accuracy_score(*pair) for pair in pairs])
    assert found.scores["learned"]["balanced_accuracy"] == pytest.approx(expected)


def test_rounded_kernels_of_low_rank_are_accepted():
    X = np.random.default_rng(0).normal(size=(60, 10))
    K = np.array([part @ part.T for part in (X[:, :5], X[:, 5:])])
    scores = [
        mkl.evaluate(form, X[:, 0] > 0, Cs=[1], **ONCE).scores["learned"]["auc"]
        for form in (K, K.astype(np.float32), K.round(4), np.moveaxis(K, 0, 2).copy())
    ]
    assert np.ptp(scores) < 0.01


def classes_of(y):
    return Target.read(y).as_classes()


@given(st.integers(0, 99))
def test_no_group_is_on_both_sides_of_an_inner_or_outer_split(seed):
    units = np.random.default_rng(seed).permutation(60) % 12
    target = classes_of(np.r_[np.arange(50) % 3, np.full(10, np.nan)])
    tuning = Tuning(folds=2, seed=seed)
    for split in Plan(Recipe(), tuning, Design(3, 2), (1.0,), target, units).splits:
        train = split.with_unlabelled(target, units)
        assert set(units[train]).isdisjoint(units[split.test])
        labels, own = target.take(train), units[train]
        for inner in tuning.splits(labels, own):
            assert set(own[inner.with_unlabelled(labels, own)]).isdisjoint(own[inner.test])
            assert sorted(train[np.r_[inner.train, inner.test]]) == split.train.tolist()


@given(st.integers(0, 99))
def test_permutations_respect_groups(seed):
    units, random = np.repeat(np.arange(6), [1, 2, 3, 4, 2, 2]), np.random.default_rng(seed)
    whole = (units % 2)[permutation(classes_of(units % 2), units, random)]
    assert sorted(whole[units == unit].mean() for unit in range(6)) == [0, 0, 0, 1, 1, 1]
    mixed = np.arange(14) % 2
    within = np.asarray(mixed)[permutation(classes_of(mixed), units, random)]
    np.testing.assert_array_equal(np.bincount(units, within), np.bincount(units, mixed))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "from 2 up"),
        ({"folds": 2.5}, "whole number"),
        ({"repeats": 0}, "repeats is 0"),
        ({"Cs": [0, 1]}, "positive"),
        ({"ps": [1, 2], "weights": mkl.Signed()}, "no p to tune"),
        ({"criterion": mkl.OneClass()}, "no labels to score"),
        ({"criterion": mkl.Alignment(target=np.eye(60))}, "held-out"),
        ({"machine": mkl.Ridge()}, "as the criterion does"),
        ({"folds": [(range(40), range(30, 60))]}, "tests samples that it trains on"),
        ({"folds": [(range(10), range(30, 60))]}, "no training sample of class"),
        ({"folds": KFold(3, shuffle=True), "groups": np.arange(60) // 6}, "tests a group"),
        ({"groups": np.arange(30)}, "30 entries for 60 samples"),
        ({"groups": [None, *range(59)]}, '"sample 0" has no group'),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_mistakes_are_named(problem, options, message):
    with pytest.raises(mkl.InputError, match=message):
        mkl.evaluate(*problem, **options)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=12))
def test_the_roc_curve_is_scikit_learns(pairs):
    inside, score = map(np.array, zip((True, 2), (False, 3), *pairs, strict=True))
    expected = metrics.roc_curve(inside, score, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_curve(inside, score), expected, atol=1e-15)
