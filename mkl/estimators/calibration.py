"""From held-out scores to log-odds: Platt's scaling, with one slope for all classes."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from mkl.arrays import Floats, Indices

_FLATTEST = 1e-3  # the slope stays positive, so that chance never reverses a ranking


def log_odds(scores: Floats, codes: Indices, weight: Floats) -> tuple[Floats, Floats]:
    """A slope and an offset for each of the T columns of `scores`. T = 1 for two classes."""
    binary, spread = scores.shape[1] == 1, float(scores.std()) or 1.0
    S = np.hstack([np.zeros_like(scores), scores]) / spread if binary else scores / spread
    count = S.shape[1]
    # Platt's targets stop short of 1, which keeps the slope finite when the classes separate.
    doubt = 1 / (np.bincount(codes, minlength=count)[codes, None] + 2)
    targets = np.where(codes[:, None] == np.arange(count), 1 - doubt, doubt / (count - 1))
    weight = weight[:, None] / weight.sum()

    def loss(x: Floats) -> tuple[float, Floats]:
        logs = log_softmax(x[0] * S + x[1:], axis=1)
        excess = weight * (np.exp(logs) - targets)
        return -(weight * targets * logs).sum(), np.r_[(excess * S).sum(), excess.sum(axis=0)]

    bounds = [(_FLATTEST, None)] + [(None, None)] * count
    x = minimize(loss, np.eye(1, count + 1)[0], jac=True, bounds=bounds, tol=1e-12).x
    return np.full(scores.shape[1], x[0] / spread), np.diff(x[1:]) if binary else x[1:]
