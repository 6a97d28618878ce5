import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import check_estimator

from mkl import InputError
from mkl import kernels as k


def histograms(n=40, seed=0):
    return np.random.default_rng(seed).dirichlet(np.ones(5), n)


def products(factors, X, Z=None):
    left, right = (np.split(factors.transform(A), np.cumsum(factors.sizes)[:-1], 1) for A in (X, Z))
    return np.array([a @ b.T for a, b in zip(left, right, strict=True)])


@pytest.mark.parametrize(
    "transformer", [k.RandomMaclaurin(), k.RandomMaclaurin(h01=True), k.IntersectionSampler()]
)
def test_estimator_checks(transformer):
    results = check_estimator(transformer, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30


@pytest.mark.parametrize("h01", [False, True])
@pytest.mark.parametrize(
    ("kernel", "f"),
    [
        ("polynomial", lambda t: (t + 0.5) ** 3),
        ("exponential", np.exp),
        ([0, 1, 0, 0, 2], lambda t: t + 2 * t**4),
    ],
)
def test_maclaurin_features_converge(kernel, f, h01):
    X = np.random.default_rng(0).normal(size=(6, 3))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    features = k.RandomMaclaurin(kernel, gamma=0.8, coef0=0.5, h01=h01, random_state=0)
    Z = features.set_params(n_components=200_000).fit_transform(X)
    assert_allclose(Z @ Z.T, f(0.8 * X @ X.T), atol=0.05)
    if h01:
        slope = (f(1e-6) - f(-1e-6)) / 2e-6
        assert_allclose(Z[:, :4] @ Z[:, :4].T, f(0) + slope * 0.8 * X @ X.T, atol=1e-8)


@given(scale=st.floats(1e-6, 1e6))
def test_intersection_map_converges_at_any_scale(scale):
    X = np.vstack([histograms(10), np.eye(5)]) * scale
    K = np.minimum(X[:, None], X).sum(axis=2)
    for steps, tolerance in (2, 0.25), (8, 0.1), (60, 0.02):
        Z = k.IntersectionSampler(steps).fit_transform(X)
        assert np.abs(Z @ Z.T - K).max() < tolerance * scale


def test_each_kernel_gets_its_map_and_a_true_error():
    X, new = histograms(), histograms(9, seed=1)
    kernels = ["linear", "poly:1", "poly:2", "gaussian", "additive_chi2", "intersection", "chi2"]
    bank = k.Bank(kernels).fit(X)
    factors = k.Factors(bank, 4000)
    assert factors.methods == [
        *["exact", "exact", "maclaurin", "fourier", "homogeneous", "homogeneous", "nystroem"]
    ]
    assert factors.transform().dtype == np.float32
    K = bank.stack()
    errors = np.linalg.norm(products(factors, X) - K, axis=(1, 2)) / np.linalg.norm(K, axis=(1, 2))
    assert_allclose(factors.errors(), errors, atol=1e-6)
    assert errors[:2].max() < 1e-6
    assert errors.max() < 0.1
    difference = np.linalg.norm(products(factors, new) - bank.block(new), axis=(1, 2))
    assert (difference < 0.1 * np.linalg.norm(bank.block(new), axis=(1, 2))).all()
    assert_allclose(factors.transform(new[:1]), factors.transform(new)[:1], atol=1e-6)


@pytest.mark.parametrize(
    ("kernels", "X", "new"),
    [
        (["widths", "poly", "laplacian"], histograms(), histograms(5, seed=1)),
        (["spectrum:2", "spectrum:9", "substrings"], ["GATTACA", "TACT", "GAGA"], ["CAT", "N"]),
    ],
)
def test_nystroem_at_full_rank_is_exact(kernels, X, new):
    bank = k.Bank(kernels).fit(X)
    factors = k.Factors(bank, len(X), method="nystroem", dtype=float)
    assert_allclose(products(factors, X), bank.stack(), atol=1e-9)
    assert_allclose(products(factors, new), bank.block(new), atol=1e-6)


def test_many_rows_get_the_features_of_a_few():
    X = histograms(5000)
    factors = k.Factors(k.Bank(["gaussian", "laplacian"]).fit(X), 100, dtype=float)
    assert_allclose(factors.transform()[::500], factors.transform(X[::500]), atol=1e-10)


def test_an_indefinite_function_has_no_factor():
    with pytest.raises(InputError, match="Landmarks"):
        k.Factors(k.Bank(lambda A, B: np.tanh(9 * A @ B.T - 2)).fit(histograms()))
