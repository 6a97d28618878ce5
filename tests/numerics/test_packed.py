import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mkl.numerics.packed import Packed


@given(st.integers(0, 99), st.integers(1, 40), st.sampled_from([1e-80, 1.0, 1e80]))
def test_products_are_those_of_the_matrix_to_single_precision(seed, n, unit):
    random = np.random.default_rng(seed)
    R, v = random.normal(size=(n, n)), random.normal(size=n)
    K = unit * R @ R.T
    upper = np.where(np.tri(n, k=-1, dtype=bool), np.nan, K)
    assert (np.abs(Packed(upper).times(v) - K @ v) <= 1e-7 * np.abs(K) @ np.abs(v)).all()
