"""The estimators as scikit-learn and its tools see them."""

import gc
import os
import pickle
import weakref
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mkl
from mkl.kernels import Gaussian

# Beside anndata's array-api-compat, scikit-learn 1.6 loads its checks only with this variable set.
with mock.patch.dict(os.environ, SCIPY_ARRAY_API="1"):
    from sklearn.utils.estimator_checks import check_estimator

GAMMAS = (0.02, 0.1, 0.5)
X, y = make_classification(80, 6, n_informative=4, random_state=0)
K = np.stack([rbf_kernel(X, gamma=gamma) for gamma in GAMMAS], axis=2)
KINDS = [mkl.MKLClassifier, mkl.MKLRegressor, mkl.MKLOneClass, mkl.MKLTransformer]


@pytest.mark.parametrize(
    "estimator",
    [
        *(kind() for kind in KINDS),
        mkl.MKLClassifier(probability=True),
        mkl.MKLEmbedding(n_components=2, n_clusters=2),
    ],
    ids=repr,
)
def test_scikit_learns_checks_pass_as_shipped(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("kind", [mkl.MKLClassifier, mkl.MKLRegressor, mkl.MKLTransformer])
def test_precomputed_checks_fail_only_where_they_pass_a_matrix_that_is_no_kernel(kind):
    results = check_estimator(kind("precomputed"), on_skip=None, on_fail=None)
    for result in results:
        if result["status"] == "failed":
            cause = str(result["exception"].__cause__ or result["exception"])
            assert "not positive semidefinite" in cause or "negative diagonal" in cause


def test_cross_validation_slices_a_precomputed_stack_as_it_slices_features():
    on_features = mkl.MKLClassifier([Gaussian(gamma) for gamma in GAMMAS], tol=1e-8)
    on_stack = mkl.MKLClassifier("precomputed", tol=1e-8)
    scores = [
        cross_val_score(*pair, y, scoring="roc_auc") for pair in ((on_features, X), (on_stack, K))
    ]
    np.testing.assert_allclose(*scores)


def test_grid_search_reaches_the_estimator_and_its_kernel():
    grid = {"C": [1e-4, 10], "p": [1, 2]}
    assert GridSearchCV(mkl.MKLClassifier("precomputed"), grid, cv=3).fit(K, y).best_score_ > 0.75
    pipeline = make_pipeline(StandardScaler(), mkl.MKLClassifier(Gaussian(1.0)))
    search = GridSearchCV(pipeline, {"mklclassifier__kernels__gamma": [1e3, 0.2]}, cv=3).fit(X, y)
    assert search.best_params_ == {"mklclassifier__kernels__gamma": 0.2}


@pytest.mark.parametrize(("kernels", "data"), [(None, X), ("precomputed", K)])
def test_the_transformer_and_an_svc_make_the_classifier(kernels, data):
    parts = mkl.MKLTransformer(kernels, criterion="margin", tol=1e-8), SVC(kernel="precomputed")
    options = {"cv": StratifiedKFold(3), "scoring": "roc_auc"}
    np.testing.assert_allclose(
        cross_val_score(make_pipeline(*parts), data, y, **options),
        cross_val_score(mkl.MKLClassifier(kernels, C=1, tol=1e-8), data, y, **options),
        atol=0.01,
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_fitted_estimator_lets_go_of_the_stack(kind):
    stack = K.copy()
    alive, estimator = weakref.ref(stack), kind("precomputed").fit(stack, y)
    del stack
    if alive() is not None:  # a collection is slow, late in a run
        gc.collect()
    assert alive() is None
    assert len(pickle.dumps(estimator)) < K[:, :, 0].nbytes / 4
    assert len(pickle.dumps(kind().fit(X, y))) < K[:, :, 0].nbytes


def test_columns_of_a_frame_are_matched_by_name():
    frame, labels = load_wine(return_X_y=True, as_frame=True)
    frame["cask"] = pd.Categorical(np.where(np.arange(len(frame)) % 3, "oak", "steel"))
    model = mkl.MKLClassifier().fit(frame, labels)
    assert "categorical" in model.share_by_name_
    shuffled = frame[frame.columns[::-1]]
    np.testing.assert_array_equal(model.decision_function(shuffled), model.decision_function(frame))
    with pytest.raises(ValueError, match="cask"):
        model.predict(frame.drop(columns="cask"))
    assert (mkl.MKLOneClass().fit(frame).predict(frame) > 0).mean() > 0.85


def test_as_many_kernels_as_samples_are_still_read_kernels_last():
    stack = np.stack([rbf_kernel(X[:12], gamma=0.05 * (i + 1)) for i in range(12)], axis=2)
    model = mkl.MKLClassifier("precomputed").fit(stack, y[:12])
    direct = mkl.learn(list(np.moveaxis(stack, 2, 0)), y[:12], "auto")
    np.testing.assert_allclose(model.decision_function(stack), direct.decision_function())


@pytest.mark.parametrize(
    ("estimator", "data", "message"),
    [
        (mkl.MKLClassifier(criterion="ridge"), X, "choose from 'margin'"),
        (mkl.MKLRegressor(machine="svm"), X, "choose from 'auto'"),
        (mkl.MKLClassifier(p=2, weights=mkl.Signed()), X, "only one"),
        (mkl.MKLClassifier("precomputed"), X, "features"),
        (mkl.MKLClassifier("precomputed", n_features=5), K, "raw data"),
        (mkl.MKLClassifier(), X[:50], "80 labels for 50 samples"),
    ],
)
def test_mistakes_are_named(estimator, data, message):
    with pytest.raises(mkl.InputError, match=message):
        estimator.fit(data, y)
