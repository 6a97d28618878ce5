"""A few components of many samples come from Lanczos, and must be those of the full solver."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from sklearn.metrics.pairwise import rbf_kernel

import mkl
from mkl.machines import Embedding

X = np.random.default_rng(0).normal(size=(510, 4))
KERNELS = {
    "gaussian": rbf_kernel(X),
    "tiny": 1e-30 * rbf_kernel(X),
    "rank below the count": X @ X.T,
    "rounded": (X @ X.T).astype(np.float32),
    "repeated eigenvalues": block_diag(*[rbf_kernel(X[:170])] * 3),
}


@pytest.mark.parametrize("name", KERNELS)
def test_leading_components_are_those_of_all(name):
    K = KERNELS[name]
    Z = Embedding(6).fit(K).transform(K)
    values, vectors = np.linalg.eigh(K.astype(float))
    best = vectors[:, -6:] * values[-6:] @ vectors[:, -6:].T
    assert np.abs(Z @ Z.T - best).max() < 1e-5 * np.abs(K).max()


def test_an_indefinite_matrix_is_still_refused():
    with pytest.raises(mkl.InputError, match="not positive semidefinite"):
        Embedding(2).fit(np.tanh(X @ X.T))
