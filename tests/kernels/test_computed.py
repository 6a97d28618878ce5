import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel

import mkl
from mkl import memory
from mkl.kernels import Bank, ComputedStack, Gaussian, Linear, Spectrum, Widths, stack_for
from mkl.kernels.stacks import computed
from mkl.kernels.stacks.implicit import Implicit
from mkl.kernels.stacks.stored import StoredStack
from tests.kernels.stack_checks import OPTIONS, assert_same_operations, assert_same_optimum, samples

KERNELS = [Linear(), Widths(3, octaves=4), "laplacian"]


@given(st.integers(2, 300), st.integers(0, 400), st.integers(0, 1000))
def test_operations_are_those_of_the_matrices(n, cached_rows, seed):
    bank = Bank(KERNELS).fit(samples(n, seed)[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(computed, "_TILE", 20_000)
        assert_same_operations(ComputedStack(bank, cache=8 * n * cached_rows), bank.stack(), seed)


@pytest.mark.parametrize("case", OPTIONS)
def test_reaches_the_stored_optimum_when_neither_cache_nor_factor_fits(case, monkeypatch):
    monkeypatch.setattr(Implicit, "largest_block", 128)
    monkeypatch.setattr(Implicit, "largest_factor", 48)
    X, signal = samples(320)
    bank = Bank(KERNELS).fit(X)
    assert_same_optimum(ComputedStack(bank, cache=8 * 320 * 50), bank.stack(), signal, case)


def test_strings():
    random = np.random.default_rng(0)
    dna = ["".join(random.choice(list("ACGT"), 30)) for _ in range(120)]
    bank = Bank([Spectrum(k) for k in (1, 2, 3)]).fit(dna)
    signal = np.array([text.count("GA") - 1.0 for text in dna])
    assert_same_optimum(ComputedStack(bank), bank.stack(), signal, "hinge")


@pytest.mark.parametrize("n", [200, 1200])
def test_an_indefinite_function_is_refused_by_name(n):
    def sigmoid(A, B):
        return np.tanh(A @ B.T + 1)

    X, signal = samples(n)
    stack = ComputedStack(Bank([Gaussian(width=100), sigmoid]).fit(X))
    with pytest.raises(mkl.InputError, match='"sigmoid" is not positive semidefinite'):
        mkl.learn(stack, signal > 0, weights=mkl.NonNegative(p=np.inf))


def test_a_function_in_single_precision_is_accepted():
    X, signal = samples(300)
    bank = Bank([lambda A, B: rbf_kernel(A, B, gamma=0.01).astype(np.float32)]).fit(X)
    assert mkl.learn(ComputedStack(bank), signal > 0).converged


def test_only_what_fits_is_stored():
    X = samples(30_000)[0]
    bank = Bank(KERNELS).fit(X)
    assert isinstance(stack_for(bank, X[:500]), StoredStack)
    assert isinstance(stack_for(bank), ComputedStack)


@pytest.mark.parametrize(
    ("weights", "message"), [(mkl.Signed(), "LMI.*n_features"), (mkl.Spectral(), "eigendecomp")]
)
def test_what_needs_a_whole_matrix_is_refused_before_any_entry_is_computed(
    weights, message, monkeypatch
):
    X, signal = samples(30_000)
    stack = stack_for(Bank(Gaussian()).fit(X))
    monkeypatch.setattr(memory, "available_bytes", lambda: 4e9)
    monkeypatch.delattr(Bank, "products")
    with pytest.raises(mkl.InputError, match=message):
        mkl.learn(stack, signal > 0, weights=weights)
    with pytest.raises(mkl.InputError, match="kernel matrix on 30,000 samples"):
        stack.kernel(0)
