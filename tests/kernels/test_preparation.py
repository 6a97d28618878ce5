import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import sqrtm
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import KernelCenterer

from mkl import InputError
from mkl.kernels import Preparation, Prepared, diagnose

X = np.random.default_rng(0).normal(1, 1, (40, 5))
GRAM, D = X @ X.T, cdist(X, X)
SIGMOID = np.tanh(GRAM / 4)


def split(preparation, K):
    (train,), prepared = preparation.fit([K[:30, :30]])
    return train, prepared.apply([K[30:, :30]], [K.diagonal()[30:]])[0]


def test_cosine_and_centring_agree_with_scikit_learn():
    cosines = cosine_similarity(X)
    centerer = KernelCenterer().fit(cosines[:30, :30])
    found = np.vstack(split(Preparation(cosine=True, center=True), GRAM))
    assert_allclose(found, centerer.transform(cosines[:, :30]), atol=1e-13)


def test_distances():
    centred, pairs = X - X[:30].mean(axis=0), pdist(X[:30])
    for kind, expected in {
        True: np.exp(-D / pairs.mean()),
        "gaussian": np.exp(-(D**2) / np.mean(pairs**2)),
        "linear": centred @ centred.T,
    }.items():
        assert_allclose(np.vstack(split(Preparation(kind), D)), expected[:, :30], atol=1e-12)


def test_repairs_agree_with_the_matrix_absolute_value():
    absolute = sqrtm(SIGMOID @ SIGMOID).real
    for repair, expected in (("flip", absolute), ("clip", (absolute + SIGMOID) / 2)):
        assert_allclose(Preparation(repair=repair).fit([SIGMOID])[0][0], expected, atol=1e-6)


@given(
    st.sampled_from(["exponential", "gaussian"]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([None, "clip", "flip"]),
    st.sampled_from([1e-9, 1, 1e18]),
)
def test_a_training_sample_gets_its_row_from_the_saved_state(distances, cosine, center, repair, s):
    kernels = s * np.array([GRAM, cdist(X, X, "chebyshev"), SIGMOID, np.ones_like(D), 0 * D])
    kernels[0, 3] = kernels[0, :, 3] = 0
    kernels.flags.writeable = False
    train, fitted = Preparation(distances, cosine, center, repair).fit(kernels)
    values, arrays = fitted.state()
    assert all(array.dtype == float for array in arrays.values())
    restored = Prepared.from_state(json.loads(json.dumps(values)), arrays)
    own = np.diagonal(kernels, 0, 1, 2)
    for rows in (slice(None), slice(7, 8)):
        for K, block in zip(train, restored.apply(kernels[:, rows], own[:, rows]), strict=True):
            assert_allclose(block, K[rows], atol=1e-11 * np.abs(K).max())
    if repair:
        assert all(np.linalg.eigvalsh(K)[0] >= -1e-9 * np.trace(K) for K in train)


def test_sound_kernels_are_not_touched():
    kernels = np.array([np.exp(-D), cosine_similarity(X)])
    train, fitted = Preparation(True, cosine=True, repair="clip").fit(kernels)
    assert train is kernels
    assert fitted.apply(block := kernels[:, :3]) is block
    rounded = GRAM.round(4)
    assert Preparation(repair="clip").fit([rounded, SIGMOID])[0][0] is rounded


@pytest.mark.parametrize("K", [GRAM.round(4), GRAM.astype(np.float32), 1 + 1e-10 * GRAM])
@pytest.mark.parametrize("options", [{"cosine": True}, {"center": True}])
def test_rounded_kernels_stay_acceptable(K, options):
    (found,) = diagnose(Preparation(**options).fit([K])[0])
    assert not any(flag.blocking for flag in found.flags)


def test_a_centred_constant_kernel_is_exactly_zero():
    assert not Preparation(center=True).fit([np.full((7, 7), 0.1)])[0][0].any()


def test_slight_asymmetry_is_averaged():
    K = np.exp(-D / 3) + np.triu(np.full_like(D, 0.01), 1)
    (train,), fitted = Preparation(repair="clip").fit({"ppi": K})
    assert_array_equal(train, (K + K.T) / 2)
    assert fitted.symmetrized
    assert "ppi" in fitted.remarks[0]


@pytest.mark.parametrize(
    ("options", "K", "message"),
    [
        ({"repair": "clip"}, D, "looks like distances"),
        ({"cosine": True}, D, "looks like distances"),
        ({"repair": "clip"}, GRAM[::-1], "same order$"),
        ({"center": True}, GRAM + np.tri(40) / 9, "--repair clip"),
        ({"center": True}, np.where(GRAM[1, 2] == GRAM, np.nan, GRAM), "row 1, column 2"),
        ({"cosine": True}, -GRAM, "negative diagonal"),
        ({"cosine": True, "distances": "linear"}, D, "cannot follow"),
        ({"center": True}, X, "shape"),
        ({"repair": "mend"}, GRAM, "clip, flip"),
    ],
)
def test_refusals(options, K, message):
    with pytest.raises(InputError, match=message):
        Preparation(**options).fit([K])


def test_what_new_samples_must_bring():
    _, fitted = Preparation(cosine=True).fit([GRAM])
    with pytest.raises(InputError, match="similarity with itself"):
        fitted.apply([GRAM[:2]])
    with pytest.raises(InputError, match="40 training samples"):
        fitted.apply([GRAM[:, :2]])
    with pytest.raises(InputError, match="incomplete"):
        Prepared.from_state(fitted.state()[0], {})
    _, fitted = Preparation(cosine=True).fit([5 * np.exp(-D)])
    assert_allclose(fitted.apply([5 * np.exp(-D[:2])])[0], np.exp(-D[:2]))
