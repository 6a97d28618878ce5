import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist
from scipy.special import expit

import mkl
from mkl.association.nulls import logistic
from mkl.data import join
from mkl.kernels import Bank, ComputedStack, FactoredStack, Linear, PerGroup, Preparation
from problems.association import gaussian


def sample(n=50, seed=0):
    """Features, a covariate that drives them, and values that depend on both."""
    random = np.random.default_rng(seed)
    age = random.normal(size=n)
    X = random.normal(size=(n, 6)) + age[:, None] / 2
    return X, age, age + 0.5 * X[:, 0] + random.normal(size=n)


def f_test(y, Z, *covariates):
    """The p-value of Z's columns in a linear model, and the projection that they add."""
    X = np.column_stack([np.ones(len(y)), *covariates])
    small, large = (A @ np.linalg.pinv(A) for A in (X, np.hstack([X, Z])))
    added, left = round((large - small).trace()), len(y) - round(large.trace())
    ratio = (y @ (large - small) @ y / added) / (np.sum((y - large @ y) ** 2) / left)
    return stats.f.sf(ratio, added, left), large - small


def same(found, expected, rtol=1e-7):
    np.testing.assert_allclose(found.p_values, expected.p_values, rtol)


@pytest.mark.parametrize(("n", "rank"), [(6, 1), (30, 1), (30, 20), (200, 3), (200, 120)])
@pytest.mark.parametrize("effect", [0, 0.3, 3, 100])
def test_a_projection_gives_the_f_test(n, rank, effect):
    random = np.random.default_rng(n)
    Z, age = random.normal(size=(n, rank)), random.normal(size=n)
    y = 1000 + age + effect * Z[:, 0] + random.normal(size=n)
    expected, K = f_test(y, Z, age)
    found = mkl.associate([K], y, covariates=age)
    assert found.p_values[0] == pytest.approx(expected, rel=1e-6, abs=1e-307)
    assert found.omnibus == pytest.approx(found.p_values[0], rel=1e-12, abs=0)


def test_mirkat_on_the_throat_data(shared):
    data = np.load(shared / "data/views/throat.npz")
    kernels = [data[f"K_{name}"] for name in ("weighted", "unweighted", "bray")]
    found = mkl.associate(kernels, data["y"], covariates=data["covariates"])
    np.testing.assert_allclose(found.p_values, [0.005307, 0.003801, 0.002287], rtol=0.03)
    assert found.omnibus == pytest.approx(0.003376, rel=0.03)


def test_the_null_model_of_two_classes_is_logistic_regression():
    from sklearn.linear_model import LogisticRegression

    X, _, y = sample(80)
    design = np.linalg.qr(np.column_stack([np.ones(80), X]))[0]
    null = logistic(("y",), np.arange(80), lambda A: A, design, 1.0 * (y > 0)[None])
    fitted = LogisticRegression(C=1e12, tol=1e-10).fit(X, y > 0).predict_proba(X)[:, 1]
    np.testing.assert_allclose(null.residuals[0], (y > 0) - fitted, atol=1e-5)


def test_two_classes_agree_with_permutations():
    X, _, y = sample(60, seed=3)
    K, r = gaussian(X), (y > 0) - (y > 0).mean()
    R = np.random.default_rng(0).permuted(np.tile(r, (40_000, 1)), axis=1)
    expected = ((R @ K * R).sum(axis=1) >= r @ K @ r).mean()
    assert mkl.associate([K], y > 0).omnibus == pytest.approx(expected, rel=0.25, abs=1e-4)


def test_no_p_value_is_below_that_of_one_arrangement():
    y = np.arange(8) < 4
    assert mkl.associate([np.outer(y, y)], y).omnibus == pytest.approx(1 / 70)


def test_a_batch_of_one_class_is_no_obstacle():
    X, _, y = sample(80)
    labels, batch = y > 0, np.arange(80) < 15
    labels[batch] = True
    apart = mkl.associate([X[15:] @ X[15:].T], labels[15:])
    found = mkl.associate([X @ X.T], labels, covariates=batch)
    assert np.log(found.omnibus) == pytest.approx(np.log(apart.omnibus), rel=0.15)


@given(st.integers(0, 99), st.booleans(), st.integers(-150, 150), st.integers(-50, 50))
def test_units_order_and_a_ridge_change_nothing(seed, classes, of_kernel, of_y):
    X, age, y = sample(30, seed)
    K, order = gaussian(X), np.random.default_rng(seed).permutation(30)
    y = 1.0 * (X[:, 0] > np.median(X[:, 0])) if classes else y
    changed = (K + np.eye(30) + 5)[np.ix_(order, order)] * 10.0**of_kernel
    found = mkl.associate([changed], (3 - y[order]) * 10.0**of_y, covariates=age[order] * 1e6 + 1e9)
    same(found, mkl.associate([K], y, covariates=age), rtol=1e-6)


@pytest.mark.parametrize("n", [40, 150])
@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_kernels_that_say_nothing_get_one_and_cost_the_others_nothing(n, classes, dtype):
    X, age, y = sample(n)
    y, K = y > 0 if classes else y, gaussian(X).astype(dtype)
    empty = [np.zeros((n, n)), np.ones((n, n)), 3 * np.eye(n), np.outer(age, age) + 1]
    found = mkl.associate([K, *(E.astype(dtype) for E in empty)], y, covariates=age)
    alone = mkl.associate([K], y, covariates=age)
    assert found.p_values[1:].tolist() == found.adjusted[1:].tolist() == [1] * 4
    assert [found.adjusted[0], found.omnibus] == pytest.approx([alone.omnibus] * 2, rel=1e-9, abs=0)
    assert "No test is possible" in found.remarks[0]
    assert mkl.associate(empty, y, covariates=age).omnibus == 1


def test_twins_agree_and_leave_the_omnibus_alone():
    X, _, y = sample()
    found = mkl.associate([gaussian(X)] * 2, y)
    assert found.p_values == pytest.approx([found.omnibus] * 2, rel=1e-9, abs=0)


@pytest.mark.parametrize("classes", [False, True])
def test_every_kind_of_stack_gives_the_same(classes):
    X, age, y = sample(240)
    y = y > 0 if classes else y
    groups = {"a": [0, 1], "b": [2], "c": [3, 4, 5]}
    bank = Bank(PerGroup(groups, Linear())).fit(X)
    expected = mkl.associate(bank.stack(), y, covariates=age)
    for stack in FactoredStack(X, [2, 1, 3]), ComputedStack(bank):
        same(mkl.associate(stack, y, covariates=age), expected)
    same(mkl.associate(X, y, covariates=age, bank=bank.kernels), expected)
    same(mkl.associate(bank.stack().astype(np.float32), y, covariates=age), expected, 1e-3)
    # A ridge leaves the p-value as it is, but gives the matrix full rank.
    dense = mkl.associate(bank.stack() + np.eye(240), y, covariates=age)
    np.testing.assert_allclose(np.log(dense.p_values), np.log(expected.p_values), 0.01)
    if not classes:
        same(dense, expected)


def test_linear_kernels_on_many_samples_need_no_matrix():
    X, age, y = sample(200_000)
    y -= 0.49 * X[:, 0]
    found = mkl.associate(X[:, :1], y, covariates=age, bank="linear")
    slopes = (v - np.polyval(np.polyfit(age, v, 1), age) for v in (X[:, 0], y))
    assert found.omnibus == pytest.approx(stats.pearsonr(*slopes).pvalue, rel=1e-3, abs=0)
    with pytest.raises(mkl.InputError, match=r"GB of memory.*n_features"):
        mkl.associate(X, y, bank="gaussian")


def test_views_may_be_tables_kernels_and_distances():
    X, age, y = sample()
    D = cdist(X[:, 4:], X[:, 4:])
    views = {"rna": X[:, :2], "ppi": gaussian(X[:, 2:4]), "gut": D}
    found = mkl.associate(views, y, covariates=age, preparation=Preparation(distances=True))
    assert found.views.names == ("rna", "ppi", "gut")
    converted = np.exp(-D / D[np.triu_indices(50, 1)].mean())
    expected = mkl.associate([views["ppi"], converted], y, covariates=age)
    np.testing.assert_allclose(found.views.p_values[1:], expected.p_values, rtol=0.02)
    alone = mkl.associate({"rna": X[:, :2]}, y, covariates=age)
    assert found.views.p_values[0] == pytest.approx(alone.omnibus)


@pytest.mark.parametrize("form", ["kernel", "table", "distances"])
def test_unlabelled_samples_are_left_out(form):
    X, age, y = sample()

    def tested(rows, y):
        Z, options = X[rows], {"covariates": age[rows]}
        if form == "distances":
            return mkl.associate([cdist(Z, Z)], y, preparation=Preparation(True), **options)
        return mkl.associate({"a": Z if form == "table" else Z @ Z.T}, y, **options)

    kept = np.arange(50) % 5 > 0
    found = tested(slice(None), np.where(kept, y, np.nan))
    same(found, tested(kept, y[kept]))
    assert found.size == 40
    assert "10 of 50" in found.remarks[-1]


def test_everything_is_joined_by_id():
    X, age, y = sample()
    ids, K = [f"s{i}" for i in range(50)], gaussian(X)
    table = pd.DataFrame({"age": age, "site": np.tile(["north", "south"], 25)}, ids)
    found = mkl.associate(
        {"k": pd.DataFrame(K, ids, ids)},
        pd.Series(y, ids)[::-1],
        covariates=table.sample(frac=1, random_state=0),
    )
    same(found, mkl.associate([K], y, covariates=np.column_stack([age, np.arange(50) % 2])))
    assert found.covariates == ("age", "site=south")


def test_confounders_count_as_covariates():
    X, age, y = sample()
    found = mkl.associate(join(None, [gaussian(X)], y, confounders=age))
    same(found, mkl.associate([gaussian(X)], y, covariates=age))


def test_each_output_is_tested_as_if_alone():
    X, age, y = sample()
    outputs = {"all": y, "gaps": np.where(age > 1, np.nan, y), "ill": 1.0 * (y > 0), "flat": 0 * y}
    found = mkl.associate([gaussian(X)], pd.DataFrame(outputs), covariates=age)
    assert found.p_values == pytest.approx(stats.false_discovery_control(found.by_comparison).min())
    assert sorted(found.comparisons) == ["all", "gaps", "ill"]
    assert "Of 4 comparisons, 1 had" in found.remarks[0]
    for name, p in zip(found.comparisons, found.by_comparison, strict=True):
        assert p == pytest.approx(
            mkl.associate([gaussian(X)], outputs[name], covariates=age).omnibus
        )


def test_several_classes_are_compared_in_pairs():
    X, _, y = sample(90)
    codes, K = np.digitize(y, [-0.5, 0.5]), gaussian(X)
    labels = np.array(["a", "b", "c"])[codes]
    found = mkl.associate([K], labels)
    assert found.comparisons == ("a vs b", "a vs c", "b vs c")
    pair = mkl.associate([K], np.where(labels == "b", "", labels))
    assert found.by_comparison[1] == pytest.approx(pair.p_values, rel=1e-9)
    same(mkl.associate([K], codes, labels_are="classes"), found)
    assert "taken for measurements" in mkl.associate([K], codes).remarks[0]


@pytest.mark.parametrize("classes", [False, True])
def test_copies_of_a_subject_add_no_evidence(classes):
    X, age, y = sample(30)
    y, K = y > 0 if classes else y, gaussian(X)
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(30), np.tile([1, 1, 3], 10)))
    found = mkl.associate([K[np.ix_(rows, rows)]], y[rows], covariates=age[rows], groups=rows)
    same(found, mkl.associate([K], y, covariates=age))
    assert (found.groups, found.comparisons) == (30, ("y, between groups",))


def test_within_groups_the_test_is_that_with_an_effect_for_each():
    X, age, y = sample(60)
    groups = np.random.default_rng(0).integers(20, size=60)
    found = mkl.associate([gaussian(X)], y, covariates=age, groups=groups)
    fixed = mkl.associate([gaussian(X)], y, covariates={"age": age, "id": groups.astype(str)})
    assert found.comparisons[1] == "y, within groups"
    assert found.by_comparison[1] == pytest.approx(fixed.p_values)


def test_heavy_tails_that_matter_are_remarked():
    X, _, y = sample()
    X[0], y[0] = 8 * X[0], 30
    assert "heavy tails" in mkl.associate([X @ X.T], y).remarks[0]


def test_refusals():
    X, age, y = sample()
    K, pairs = gaussian(X), np.arange(50) // 2
    hidden = np.ones((150, 150))
    hidden[1, 2] = hidden[2, 1] = 0.5
    cases = [
        ("no labels", [K], None, {}),
        ("same label", [K], np.ones(50), {}),
        ("tell y exactly", [K], age + X[:, 0], {"covariates": np.column_stack([age, X[:, 0]])}),
        ("tell y exactly", [K], age > 0, {"covariates": age}),
        ("two more", [K[:2, :2]], [1, 2], {}),
        ("looks like distances", [cdist(X, X)], y, {}),
        ("not positive semidefinite", [K - 0.3 * np.eye(50)], y, {}),
        ("not positive semidefinite", [hidden], np.arange(150.0), {}),
        ("NaN", [np.where(K < 0.2, np.nan, K)], y, {}),
        ("no weights", join(None, [K], y, sample_weight=np.arange(50.0)), None, {}),
        ("vary within groups", [K], np.arange(50) % 2, {"groups": pairs, "covariates": age}),
        ("one view", [K], y, {"conditional": True}),
        ("labels_are", [K], y, {"labels_are": "numbers"}),
        ("60 classes", [np.eye(60)], [f"s{i}" for i in range(60)], {}),
    ]
    for message, kernels, labels, options in cases:
        with pytest.raises(mkl.InputError, match=message):
            mkl.associate(kernels, labels, **options)


def test_kernels_that_saw_the_labels_are_refused():
    X, _, y = sample()
    with pytest.raises(mkl.InputError, match="fitted to the labels"):
        mkl.associate(X, y, bank=mkl.kernels.Landmarks(lambda A, B: A @ B.T, 3, choice="sparse"))


@pytest.mark.parametrize("n", [4, 6, 10, 14])
def test_a_few_samples_give_a_conditional_p_value_or_say_why_not(n):
    X, _, y = sample(n)
    found = mkl.associate([gaussian(X[:, :3]), gaussian(X[:, 3:])], y, conditional=True)
    untested = any("nothing to test" in remark for remark in found.remarks)
    assert untested == (n < 10) == (found.conditional.p_values == 1).all()


def test_given_views_of_low_rank_the_test_is_the_f_test():
    X, age, y = sample(150)
    y += 50 * X[:, 1]
    b = X[:, 1:2] + X[:, 2:3]
    views = {"a": X[:, :2], "b": b, "c": X[:, 3:], "within": X[:, 3:5] * 2}
    expected = f_test(y, b, age, X[:, :2], X[:, 3:])[0]
    for given_as in views, {name: Z @ Z.T for name, Z in views.items()}:
        bank = "linear" if given_as is views else None
        found = mkl.associate(given_as, y, covariates=age, conditional=True, bank=bank)
        assert found.views.p_values[1] < 1e-10
        assert found.conditional.p_values[1] == pytest.approx(expected, rel=1e-6)
        assert found.conditional.p_values[3] == 1


@pytest.mark.parametrize("classes", [False, True])
def test_only_a_view_with_a_signal_of_its_own_adds(classes):
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, 200, 4))
    mean = 2 * a[:, 0] + 2 * b[:, 0]
    y = random.random(200) < expit(mean) if classes else mean + random.normal(size=200)
    kernels = [gaussian(Z) for Z in (a, a, b, noise)]
    found = mkl.associate(kernels, y, conditional=True)
    assert (found.views.p_values < 1e-3).tolist() == [True, True, True, False]
    assert (found.conditional.p_values < 0.05).tolist() == [False, False, True, False]


@pytest.mark.parametrize("as_classes", [False, True])
def test_the_order_of_the_samples_does_not_change_a_conditional_p_value(as_classes):
    X, _, y = sample(60)
    y = y > 0 if as_classes else y
    found = [
        mkl.associate([gaussian(Z) for Z in np.hsplit(X[rows], 3)], y[rows], conditional=True)
        for rows in (np.arange(60), np.random.default_rng(0).permutation(60))
    ]
    assert found[0].conditional.p_values == pytest.approx(found[1].conditional.p_values, rel=1e-5)


@pytest.mark.parametrize("width", [25, 38, 45])
@pytest.mark.parametrize("as_classes", [False, True])
def test_a_factor_of_any_width_has_the_p_value_of_its_matrix(width, as_classes):
    Z = np.random.default_rng(0).normal(size=(40, width))
    y = Z[:, :5].sum(axis=1)
    y = y > 0 if as_classes else y
    factored, dense = (mkl.associate(one, y) for one in (FactoredStack(Z, [width]), [Z @ Z.T]))
    assert factored.p_values == pytest.approx(dense.p_values, rel=1e-7)
