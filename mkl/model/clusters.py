"""K clusters in the K leading principal components: Gaussians that share one covariance.

k-means on the first K − 1 components is misled where clusters are many and some are tight. On the
directions of the K standardised ones, it splits a large cluster where they are few. So each starts
the mixture, and the likelier result is kept. A shared covariance makes the boundaries linear.
"""

from functools import cache

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import normalize
from threadpoolctl import ThreadpoolController

from mkl.arrays import Floats, Indices
from mkl.errors import InputError

_STARTS = 10  # of each k-means
_LEAST_VARIANCE = 1e-3  # within a cluster, of a component's own; discrete data may have none
_DIGITS = 7  # by which samples are sorted and told apart


def discriminants(coordinates: Floats, seed: int) -> Floats:
    """From (N, K) coordinates, the (K, K + 1) rule for K clusters, the largest cluster first.

    A sample z is in the cluster whose row has the largest product with (z, 1). The order of the
    samples has no effect.
    """
    count, spread = coordinates.shape[1], coordinates.std(axis=0)
    if count == 1:
        return np.zeros((1, 2))
    spread[spread == 0] = 1
    coordinates = coordinates[np.lexsort(np.round(coordinates / spread, _DIGITS).T[::-1])]
    Z = coordinates / spread
    # Idle OpenMP threads spin, and their number would change the rounding.
    with _openmp().limit(limits=1):
        starts = [
            KMeans(count, n_init=_STARTS, random_state=seed).fit_predict(points)
            for points in (coordinates[:, :-1] / spread[0], normalize(Z))
            if len(np.unique(np.round(points, _DIGITS), axis=0)) >= count
        ]
    if not starts:
        raise InputError(
            f"the kernels tell too few samples apart for {count} clusters; ask for fewer"
        )
    mixtures = sorted((_mixture(Z, start) for start in starts), key=lambda one: -one.lower_bound_)
    rules = [_rule(one.means_, one.precisions_, one.weights_) for one in mixtures]
    # A mixture can leave a cluster without samples. Then the start's own centres decide.
    rules.append(_rule(_means(Z, starts[0]), np.diag((spread / spread[0]) ** 2), np.ones(count)))
    rule = max(rules, key=lambda rule: np.count_nonzero(_sizes(rule, Z)))
    return rule[np.argsort(-_sizes(rule, Z), kind="stable")] / np.append(spread, 1)


@cache
def _openmp() -> ThreadpoolController:
    """Finding scikit-learn's library takes as long as a small k-means."""
    return ThreadpoolController().select(user_api="openmp")


def _mixture(Z: Floats, start: Indices) -> GaussianMixture:
    means = _means(Z, start)
    within = Z - means[start]
    covariance = within.T @ within / len(Z) + _LEAST_VARIANCE * np.eye(Z.shape[1])
    return GaussianMixture(
        len(means),
        covariance_type="tied",
        reg_covar=_LEAST_VARIANCE,
        max_iter=1000,
        init_params="random",  # the cheapest, and all of it is replaced
        weights_init=np.bincount(start) / len(Z),
        means_init=means,
        precisions_init=np.linalg.pinv(covariance, hermitian=True),
        random_state=0,
    ).fit(Z)


def _means(Z: Floats, clusters: Indices) -> Floats:
    return np.array([Z[clusters == k].mean(axis=0) for k in range(Z.shape[1])])


def _rule(means: Floats, precision: Floats, priors: Floats) -> Floats:
    slopes = means @ precision
    return np.column_stack([slopes, np.log(priors) - (slopes * means).sum(axis=1) / 2])


def _sizes(rule: Floats, Z: Floats) -> Indices:
    return np.bincount((Z @ rule[:, :-1].T + rule[:, -1]).argmax(axis=1), minlength=len(rule))
