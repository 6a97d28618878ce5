import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from mkl.kernels import diagnose, diagnosis

X = np.random.default_rng(0).normal(size=(150, 5))
GRAM, D = X @ X.T, cdist(X, X)
CASES = {
    "linear": (GRAM, []),
    "exponential": (np.exp(-D), []),
    "wide": (np.exp(-(D**2) / 1e3), []),
    "wider": (np.exp(-(D**2) / 2e3), []),
    "times": (1e18 * GRAM, ["duplicate"]),
    "single": (np.exp(-D).astype(np.float32), ["duplicate"]),
    "rounded": ((X[:, :3] @ X[:, :3].T).round(4), []),
    "counts": (np.int32(X[:, :2] * 50) @ np.int32(X[:, :2] * 50).T, []),
    "sigmoid": (np.tanh(GRAM), ["indefinite"]),
    "barely": (GRAM + 1 - 1e-5 * np.outer(*[np.sign(D[0] - 3)] * 2) / 150, ["indefinite"]),
    "distances": (D, ["distance-like"]),
    "skewed": (np.exp(-D) + np.tri(150, k=-1) / 100, ["asymmetric"]),
    "ones": (np.ones_like(D), ["constant"]),
    "zeros": (0 * D, ["constant"]),
    "narrow": (np.exp(-20 * D**2), ["near-identity"]),
    "hole": (np.where(D[1, 2] == D, np.nan, GRAM), ["non-finite"]),
    "features": (X, ["not-square"]),
}


@pytest.fixture(params=[1000, 100], ids=["exact", "estimated"])
def found(request, monkeypatch):
    monkeypatch.setattr(diagnosis, "EXACT_UP_TO", request.param)
    return {one.name: one for one in diagnose({name: K for name, (K, _) in CASES.items()})}


def test_flags(found):
    kinds = {name: [flag.kind for flag in one.flags] for name, one in found.items()}
    assert kinds == {name: expected for name, (_, expected) in CASES.items()}
    assert '"linear"' in found["times"].flags[0].finding
    json.dumps([asdict(one) for one in found.values()], allow_nan=False)


def test_figures(found):
    ranks = [found[name].rank for name in ("linear", "rounded", "exponential", "ones", "zeros")]
    assert ranks == [5, 3, 150, 1, 0]
    assert found["linear"].scale == pytest.approx(X.var(axis=0).sum())
    for name in ("exponential", "sigmoid", "distances"):
        values = np.linalg.eigvalsh(CASES[name][0])
        assert found[name].smallest_eigenvalue == pytest.approx(values[0], rel=1e-3)
        assert found[name].largest_eigenvalue == pytest.approx(values[-1], rel=1e-3)


@given(st.integers(1, 8), st.integers(1, 8), st.integers(-100, 100))
def test_rank_at_any_scale(n, d, power):
    Z = np.random.default_rng(n).normal(size=(n, d))
    (one,) = diagnose([Z @ Z.T * 10.0**power], ["k"], [0.25])
    assert (one.rank, one.alignment) == (min(n, d), 0.25)
    assert not any(flag.blocking for flag in one.flags)
