"""Each criterion's machine against scikit-learn's, on the raw matrices' weighted sum."""

import math

import numpy as np
import pytest
from scipy.linalg import eigh
from sklearn import svm
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import KernelCenterer, scale

import mkl
from tests.samples import sample

EXACT = {"kernel": "precomputed", "tol": 1e-8}
n = 70
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, n)


def scores_of(estimator, K, y, **options):
    estimator.fit(K[:n, :n], y[:n], **options)
    return getattr(estimator, "decision_function", estimator.predict)(K[:, :n])


@pytest.mark.parametrize("kernels", [1, 4])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("data", "criterion", "twin"),
    [
        ("breast_cancer", mkl.Margin(0.7), svm.SVC(C=0.7, **EXACT)),
        ("breast_cancer", mkl.Margin(math.inf), svm.SVC(C=1e7, **EXACT)),
        ("diabetes", mkl.SVR(2, 0.2), svm.SVR(C=2, epsilon=0.2, **EXACT)),
        ("diabetes", mkl.Ridge(4, intercept=False), KernelRidge(alpha=0.25, kernel="precomputed")),
        ("diabetes", mkl.OneClass(0.3), svm.OneClassSVM(nu=0.3, **EXACT)),
    ],
)
def test_the_machine_is_scikit_learns_on_the_learned_kernel(
    data, criterion, twin, weighted, kernels
):
    K, y = sample(data)
    options = {"sample_weight": WEIGHTS if weighted else None}
    fit = mkl.learn(K[:kernels], y[:n], criterion, tol=1e-6, **options)
    expected = scores_of(twin, np.tensordot(fit.mu, K[:kernels], 1), y, **options)
    np.testing.assert_allclose(fit.decision_function(), expected, atol=1e-4)
    np.testing.assert_allclose(fit.decision_function(K[:kernels]), expected, atol=1e-4)


@pytest.mark.parametrize("weights", [mkl.NonNegative(), mkl.Signed()])
@pytest.mark.parametrize("criterion", [mkl.Margin(), mkl.Alignment()])
def test_at_default_settings_svc_gives_the_models_decisions(criterion, weights):
    K, y = sample()
    fit = mkl.learn(K, y[:n], criterion, weights)
    expected = scores_of(svm.SVC(**EXACT), np.tensordot(fit.mu, K, 1), y)
    np.testing.assert_allclose(fit.svm().decision_function(), expected, atol=1e-3)
    np.testing.assert_allclose(fit.kernel(), np.tensordot(fit.mu, K, 1), atol=1e-12)
    other = scores_of(svm.SVC(C=9, **EXACT), fit.kernel(), y)
    np.testing.assert_allclose(fit.svm(C=9).decision_function(K), other, atol=1e-4)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3.0}])
def test_class_weights_are_those_of_svc(class_weight):
    K, y = sample()
    fit = mkl.learn(K, y[:n], mkl.Margin(0.3), class_weight=class_weight, tol=1e-6)
    expected = scores_of(svm.SVC(C=0.3, class_weight=class_weight, **EXACT), fit.kernel(), y)
    np.testing.assert_allclose(fit.decision_function(), expected, atol=1e-4)


@pytest.mark.parametrize("C", [2.0, "learn"])
def test_the_squared_hinge_is_a_hard_margin_with_a_ridge(C):
    K, y = sample("diabetes")
    fit = mkl.learn(K, y[:n] > 0, mkl.Margin(C, "squared_hinge"), tol=1e-6)
    ridged = fit.kernel()[:n, :n] + np.eye(n) / fit.C
    twin = svm.SVC(C=1e7, **EXACT).fit(ridged, y[:n] > 0)
    assert 0 < fit.C < np.inf
    np.testing.assert_allclose(
        fit.decision_function(), twin.decision_function(fit.kernel()[:, :n]), atol=1e-4
    )


def test_the_hard_margin_is_the_distance_of_the_nearest_samples():
    X = np.array([[0.0, 0], [0, 5], [3, 1], [4, 4]])
    assert mkl.learn(
        X @ X.T, [0, 0, 1, 1], mkl.Margin(math.inf), scale="none"
    ).margin == pytest.approx(1.5)


def test_ridge_with_an_intercept_on_a_linear_kernel_is_linear_ridge():
    X = np.random.default_rng(0).normal(size=(40, 3)) + 2
    Y = X @ [[1, 0], [2, 1], [0, 3]] + 100 + np.sin(X[:, :2])
    fit = mkl.learn(X @ X.T, Y[:30], mkl.Ridge(2), scale="none")
    np.testing.assert_allclose(fit.predict(), Ridge(alpha=0.5).fit(X[:30], Y[:30]).predict(X))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_discriminant_on_a_linear_kernel_is_lda(classes):
    X, y = load_wine(return_X_y=True)
    X, y = scale(X[:, :4]), np.minimum(y, classes - 1)
    scores = mkl.learn(X @ X.T, y, scale="none").fda(C=1e6).decision_function()
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).decision_function(X)
    if classes == 3:  # log posteriors are defined up to a term that classes share
        scores, expected = scores - scores[:, :1], expected - expected[:, :1]
    np.testing.assert_allclose(scores, expected, atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_fisher_objective_is_that_of_the_eigenproblem(classes):
    X, y = load_wine(return_X_y=True)
    X, y, C = scale(X), np.minimum(y, classes - 1), 0.05
    means = np.array([X[y == label].mean(axis=0) for label in y])
    ratios = eigh(means.T @ means, X.T @ X + np.eye(13) / C, eigvals_only=True)
    fit = mkl.learn(X @ X.T, y, mkl.Fisher(C), scale="none")
    assert fit.objective == pytest.approx(C * len(y) / 2 * (classes - 1 - ratios.sum()))


@pytest.mark.parametrize("multilabel", [False, True])
def test_several_classes_are_one_against_the_rest(multilabel):
    K, y = sample("wine")
    y = np.column_stack([y == 0, y != 1]).astype(int) if multilabel else y
    fit = mkl.learn(K, y[:n], tol=1e-6)
    twin = OneVsRestClassifier(svm.SVC(**EXACT))
    np.testing.assert_allclose(fit.decision_function(), scores_of(twin, fit.kernel(), y), atol=1e-4)
    np.testing.assert_array_equal(fit.predict(), twin.predict(fit.kernel()[:, :n]))


@pytest.mark.parametrize("criterion", [mkl.Margin(), mkl.Alignment(), mkl.Fisher()])
def test_weights_for_each_class_are_those_of_separate_fits(criterion):
    K, y = sample("wine")
    fit = mkl.learn(K, y[:n], criterion, per_class=True)
    parts = [mkl.learn(K, y[:n] == label, criterion) for label in range(3)]
    np.testing.assert_allclose(fit.mu, [part.mu for part in parts])
    expected = np.transpose([part.decision_function() for part in parts])
    np.testing.assert_allclose(fit.decision_function(K), expected, atol=1e-9)


def cosine(A, B):
    return np.vdot(A, B) / np.linalg.norm(A) / np.linalg.norm(B)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("data", ["breast_cancer", "wine", "diabetes"])
def test_the_alignment_is_the_cosine_with_the_labels_kernel(data, center):
    K, y = sample(data)
    T = y[:n, None] + 1 if data == "diabetes" else np.eye(y.max() + 1)[y[:n]] - 1 / (y.max() + 1)
    labels = T[:, 0] if data == "diabetes" else y[:n]
    T = T - center * T.mean(axis=0)
    target, view = np.pad(T @ T.T, (0, 20)), KernelCenterer().fit_transform if center else np.array
    fit = mkl.learn(K, labels, mkl.Alignment(center))
    assert fit.objective == pytest.approx(cosine(view(fit.kernel()), target))
    np.testing.assert_allclose(
        mkl.learn(K, None, mkl.Alignment(center, target=T @ T.T)).mu, fit.mu, atol=1e-9
    )
    np.testing.assert_allclose(
        mkl.label_alignments(K, labels, center), [cosine(view(k), target) for k in K]
    )
    table = [[cosine(view(a), view(b)) for a in K] for b in K]
    np.testing.assert_allclose(mkl.alignment_table(K, center), table)
    assert mkl.alignment(K[0], K[2], center) == pytest.approx(table[0][2])
