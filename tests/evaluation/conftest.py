import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel


@pytest.fixture(scope="session")
def problem():
    """Two views that each hold part of the signal, and one of noise."""
    X, y = make_classification(
        60, 6, n_informative=4, n_redundant=0, class_sep=1.5, shuffle=False, random_state=1
    )
    K = np.array([rbf_kernel(X[:, first : first + 2], gamma=0.2) for first in (0, 2, 4)])
    K.flags.writeable = y.flags.writeable = False
    return K, y
