"""Mix a similarity that is no kernel with one that is, through landmarks."""

import numpy as np
from sklearn.datasets import make_moons

import mkl
from mkl.kernels import Landmarks, Linear


def sigmoid(A, B):
    return np.tanh(3 * A @ B.T - 1)


X, y = make_moons(400, noise=0.15, random_state=0)
smallest = np.linalg.eigvalsh(sigmoid(X, X))[0]

kernels = {"linear": Linear(), "sigmoid": Landmarks(sigmoid, 40, choice="diverse")}
model = mkl.MKLClassifier(kernels, C=10).fit(X[:300], y[:300])

accuracy = model.score(X[300:], y[300:])
print(f"the similarity has an eigenvalue of {smallest:.1f}")
print(f"accuracy {accuracy:.3f}, with shares {model.share_by_name_}")
