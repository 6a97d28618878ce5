"""Each kernel against a slow, obvious twin."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse, stats
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import pairwise
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

from mkl import InputError
from mkl import kernels as k


def twin(function):
    return lambda A, B: np.array([[function(a, b) for b in B] for a in A], float)


def assert_matches(kernel, expected, train, new, tolerance=1e-11):
    bank = k.Bank(kernel).fit(train)
    close = {"rtol": tolerance, "atol": tolerance}
    assert_allclose(bank.stack()[0], expected(train, train), **close)
    assert_allclose(bank.block(new)[0], expected(new, train), **close)
    assert_allclose(bank.stack(new)[0], expected(new, new), **close)
    assert_allclose(bank.diagonals(new)[0], expected(new, new).diagonal(), **close)
    assert_allclose(bank.block(new[:1])[0], bank.block(new)[0, :1], rtol=1e-12, atol=1e-13)


def histograms(d):
    rng = np.random.default_rng(d)
    X = rng.random((37, d)) * (rng.random((37, d)) > 0.3)
    return X[:30], X[30:]


@pytest.mark.parametrize("d", [1, 5, 70])
@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (k.Linear(), twin(np.dot)),
        (k.Polynomial(3, gamma=0.5, coef0=2), twin(lambda x, z: (0.5 * x @ z + 2) ** 3)),
        (k.Gaussian(gamma=0.1), lambda A, B: pairwise.rbf_kernel(A, B, gamma=0.1)),
        (k.Laplacian(0.3), lambda A, B: pairwise.laplacian_kernel(A, B, gamma=0.3)),
        (k.Chi2(0.2), lambda A, B: pairwise.chi2_kernel(A, B, gamma=0.2)),
        (k.AdditiveChi2(), twin(lambda x, z: sum(2 * x * z / np.where(x + z, x + z, 1)))),
        (k.Intersection(), twin(lambda x, z: np.minimum(x, z).sum())),
        (pairwise.cosine_similarity, pairwise.cosine_similarity),
        (k.Custom(np.dot, per_pair=True), twin(np.dot)),
    ],
)
def test_numeric_kernels(kernel, expected, d):
    assert_matches(kernel, expected, *histograms(d))


@pytest.mark.parametrize(
    ("kind", "metric"), [(k.Gaussian, "sqeuclidean"), (k.Laplacian, "cityblock")]
)
def test_scale_and_bandwidth_come_from_training_rows(kind, metric):
    train, new = histograms(4)
    scaled = StandardScaler().fit(train).transform
    mean = cdist(scaled(train), scaled(train), metric).mean()

    def expected(A, B):
        return np.exp(-cdist(scaled(A), scaled(B), metric) / mean / 3)

    assert_matches(kind(width=3), expected, train, 5 * new)


@pytest.mark.parametrize("d", [3, 40])
def test_gaussian_keeps_its_digits_far_from_the_origin(d):
    X = 1e8 + np.random.default_rng(0).normal(size=(20, d))
    X[1], X[2] = X[0], X[0] + 1e-6
    for gamma in (0.1, 1e11):
        K = k.Bank(k.Gaussian(gamma)).fit(X).stack()[0]
        assert_allclose(K, np.exp(-gamma * cdist(X, X, "sqeuclidean")), rtol=1e-9)
        assert K[0, 1] == 1


def test_exponential_over_its_whole_range():
    t = np.concatenate([[0], np.geomspace(1e-18, 1e140, 3000), np.linspace(0, 750, 3000)])
    gammas = [1, 2, 2, 8, 64, 128, 3]
    bank = k.Bank([k.Laplacian(gamma) for gamma in gammas]).fit([[0.0]])
    values = bank.block([[0.0]], t[:, None])[:, 0]
    assert_allclose(values[0], np.exp(-t), rtol=1e-15, atol=1e-307)
    assert_allclose(values, np.exp(-np.outer(gammas, t)), rtol=1e-13, atol=1e-307)


def shared(x, z, length):
    left, right = (Counter(s[i : i + length] for i in range(len(s) - length + 1)) for s in (x, z))
    return sum(count * right[word] for word, count in left.items())


def aligned(x, z, length):
    places = range(min(len(x), len(z)) - length + 1)
    return sum(x[i : i + length] == z[i : i + length] for i in places)


def cosine(f):
    return lambda x, z: f(x, z) / (np.sqrt(f(x, x) * f(z, z)) or 1)


@given(
    train=st.lists(st.text("ab", max_size=25), min_size=1, max_size=5),
    new=st.lists(st.text("abé\0😀", max_size=12), min_size=1, max_size=4),
    size=st.integers(1, 5),
    normalize=st.booleans(),
)
def test_string_kernels(train, new, size, normalize):
    lengths = range(1, size + 1)
    twins = {
        k.Spectrum(size): lambda x, z: shared(x, z, size),
        k.Positional(size): lambda x, z: sum(
            (size - n + 1) / sum(lengths) * aligned(x, z, n) for n in lengths
        ),
        k.Substrings(0.7): lambda x, z: sum(0.7**n * shared(x, z, n) for n in range(1, 26)),
        k.Substrings(1, max_length=size): lambda x, z: sum(shared(x, z, n) for n in lengths),
    }
    for kernel, f in twins.items():
        kernel.set_params(normalize=normalize)
        assert_matches(kernel, twin(cosine(f) if normalize else f), train, new)


def test_all_substrings_of_long_repetitive_strings():
    n = 100_000  # a quadratic method would not finish
    K = k.Bank(k.Substrings(0.5, normalize=False)).fit(["a" * n]).stack()
    assert K[0, 0, 0] == pytest.approx(sum(0.5**i * (n - i + 1) ** 2 for i in range(1, 99)))


def test_tfidf_learns_its_weights_in_training():
    train, new = ["the cat sat", "the dog sat down", "cat and dog"], ["the cat the bird", "emu"]
    vectors = TfidfVectorizer().fit(train).transform
    assert_matches(k.TfIdf(), lambda A, B: (vectors(A) @ vectors(B).T).toarray(), train, new)


def test_categories():
    train, new = [["a", 1], ["b", 1], ["a", 2]], [["c", 1.0], ["c", "a"]]
    assert_matches(
        k.Categorical(), twin(lambda x, z: np.mean([x[0] == z[0], x[1] == z[1]])), train, new
    )


@pytest.mark.parametrize("normalize", [False, True])
def test_mixture_kernels(normalize):
    train, new = histograms(2)
    scaled = StandardScaler().fit(train).transform
    model = GaussianMixture(3, covariance_type="diag", reg_covar=1e-2, random_state=0)
    w = model.fit(scaled(train)).weights_
    deviations = np.sqrt(model.covariances_)
    theta = np.column_stack([np.log(w), model.means_, deviations])
    information = w[:, None] * np.column_stack([np.ones(3), deviations**-2, 2 * deviations**-2])

    def densities(x, theta=theta):
        return stats.norm.pdf(scaled([x]), theta[:, 1:3], theta[:, 3:]).prod(axis=1)

    def log_p(x, theta):
        return np.log(densities(x, theta) @ np.exp(theta[:, 0]) / np.exp(theta[:, 0]).sum())

    def score(x):
        steps = 1e-6 * np.eye(15).reshape(15, 3, 5)
        gradient = [(log_p(x, theta + h) - log_p(x, theta - h)) / 2e-6 for h in steps]
        return gradient / np.sqrt(information.ravel())

    product = pairwise.cosine_similarity if normalize else pairwise.linear_kernel
    for kind, f in {k.MixtureFisher: score, k.MixtureP: lambda x: densities(x) * w**0.5}.items():
        features = {tuple(x): f(x) for x in [*train, *new]}

        def expected(A, B, features=features):
            return product(*([features[tuple(x)] for x in rows] for rows in (A, B)))

        assert_matches(kind(3, normalize=normalize), expected, train, new, 1e-6)


def test_p_kernel_does_not_underflow_in_many_dimensions():
    X = np.random.default_rng(0).normal(size=(20, 2000))
    assert_allclose(k.Bank(k.MixtureP(2)).fit(X).diagonals(3 * X), 1)


def test_diffusion():
    A = np.triu(np.random.default_rng(0).random((6, 6)) > 0.5, 1) * 1.0
    A += A.T
    K = linalg.expm(-0.4 * (np.diag(A.sum(axis=1)) - A))
    by_position = twin(lambda x, z: K[x[0], z[0]])
    assert_matches(k.Diffusion(sparse.csr_array(A), 0.4), by_position, [[4], [0], [2]], [[5], [0]])
    ids = list("uvwxyz")
    frame = pd.DataFrame(A, ids, ids)[ids[::-1]]
    by_name = twin(lambda x, z: K[ids.index(x), ids.index(z)])
    assert_matches(k.Diffusion(frame, 0.4), by_name, ["y", "u"], ["z", "u"])
    with pytest.raises(InputError, match="'q', which names no row"):
        k.Bank(k.Diffusion(frame)).fit(["u", "q"])
    with pytest.raises(InputError, match="not symmetric"):
        k.Bank(k.Diffusion(np.triu(A))).fit([[0]])


def sigmoid(A, B):
    return np.tanh(3 * A @ B.T - 1)


def test_landmarks_make_an_indefinite_similarity_a_kernel():
    train, new = histograms(5)
    assert linalg.eigvalsh(sigmoid(train, train))[0] < -0.1
    expected = lambda A, B: sigmoid(A, train) @ sigmoid(B, train).T / 30  # noqa: E731
    assert_matches(k.Landmarks(sigmoid), expected, train, new)


@pytest.mark.parametrize("choice", ["random", "diverse", "sparse"])
def test_landmarks_agree_however_the_similarity_is_given(choice):
    train, new = histograms(5)
    both, ids = np.vstack([train, new]), np.arange(37)[:, None]
    S = sigmoid(both, both)
    blocks = [
        k.Bank(k.Landmarks(similarity, 4, choice=choice)).fit(X[:30], train[:, 0]).block(X[30:])
        for similarity, X in [(sigmoid, both), (S, ids), ("precomputed", S[:, :30])]
    ]
    assert_allclose(blocks[1:], [blocks[0]] * 2, atol=1e-12)
    assert np.linalg.matrix_rank(blocks[0][0]) == 4


def test_diverse_landmarks_reach_every_cluster():
    cluster = np.repeat(range(4), [40, 1, 2, 1])
    same = np.equal.outer(cluster, cluster)
    K = k.Bank(k.Landmarks("precomputed", 4, choice="diverse")).fit(same).stack()[0]
    assert_array_equal(4 * K, same)


def test_sparse_landmarks_recover_those_that_made_the_target():
    S = np.random.default_rng(0).normal(size=(50, 50))
    y = 7 + S[:, [3, 20, 41]] @ [1, -2, 1.5]
    y[::10] = np.nan
    bank = k.Bank(k.Landmarks("precomputed", 10, choice="sparse"))
    assert_allclose(bank.fit(S, y).stack()[0], S[:, [3, 20, 41]] @ S[:, [3, 20, 41]].T / 3)
    with pytest.raises(InputError, match="numeric y"):
        bank.fit(S)


def test_a_function_may_compare_samples_of_any_kind():
    train, new = [[1.0, 2.0], [0.0], [3.0, 1.0, 4.0]], [[2.0, 2.0], [5.0]]
    distances = twin(stats.wasserstein_distance)
    expected = lambda A, B: distances(A, train) @ distances(B, train).T / 3  # noqa: E731
    kernel = k.Landmarks(stats.wasserstein_distance, per_pair=True)
    assert_matches(kernel, expected, train, new)
