"""Small problems on scikit-learn's bundled data."""

from functools import cache

import numpy as np
from sklearn import datasets
from sklearn.metrics.pairwise import linear_kernel, polynomial_kernel, rbf_kernel
from sklearn.preprocessing import scale


@cache
def sample(name="breast_cancer", n=90):
    """Four read-only kernels on n shuffled samples, and their targets."""
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    rows = np.random.default_rng(0).permutation(len(y))[:n]
    X, d = scale(X[rows]), X.shape[1]
    K = np.array(
        [
            rbf_kernel(X, gamma=2 / d),
            rbf_kernel(X[:, : d // 2], gamma=0.5 / d),
            linear_kernel(X[:, d // 2 :]),
            polynomial_kernel(X[:, ::2], degree=2),
        ]
    )
    y = scale(y[rows]) if name == "diabetes" else y[rows]
    K.flags.writeable = y.flags.writeable = False
    return K, y
