import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mkl.numerics.cholesky import factorise
from mkl.numerics.conjugate_gradients import ConjugateGradients


@given(st.integers(1, 120), st.integers(1, 6), st.integers(0, 1000))
def test_answers_are_near_and_never_too_large(n, k, seed):
    random = np.random.default_rng(seed)
    Z, B = random.normal(size=(n, 10)), random.normal(size=(k, n))
    M = Z @ Z.T / n + np.diag(random.uniform(0.5, 2, n))
    B = np.vstack([B, 2 * B[0], 0 * B[0]])
    factor = ConjugateGradients(lambda X: X @ M, factorise(np.eye(n)))
    exact = np.linalg.solve(M, B.T).T
    assert np.linalg.norm(factor.solve(B) - exact) <= 3e-3 * np.linalg.norm(exact)
    G = exact @ B.T
    for difference in G - factor.inner(B), factor.inner(B) - 0.9 * G:
        assert np.linalg.eigvalsh(difference)[0] >= -1e-9 * G.trace()
