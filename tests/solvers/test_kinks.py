import cvxpy as cp
import numpy as np
import pytest

import mkl
from mkl.newton import descent, kinks
from mkl.newton.curvature import fading
from mkl.newton.products import Products


def one_kernel_for_each_column(seed, n=150, m=25):
    """About as many samples are free as kernels have weight."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, m))
    y = X @ (random.normal(size=m) / np.arange(1, m + 1)) + random.normal(size=n) / 2
    return np.einsum("ji,ki->ijk", X, X), y


@pytest.mark.parametrize("criterion", [mkl.Margin(), mkl.SVR()])
def test_the_step_is_that_of_a_conic_solver(criterion):
    K, y = one_kernel_for_each_column(0, 40, 8)
    problem = mkl.Problem(K, y > 0 if criterion == mkl.Margin() else y, criterion)
    (task,), feasible = problem.goal.tasks, problem.feasible_set
    products, w, among = Products(feasible.space, 1), feasible.uniform(), np.arange(8)
    point = descent.Descent((task,), feasible, 1e-9, products=products).begin(w, 1e-12)
    u, beta, damping = products.update(point.beta), point.beta[0], np.full(8, point.value)
    found = kinks.KinkedModel(task, point, products, u, among, np.arange(40))(damping)

    # The inner maximum is the least regularised loss of a machine whose targets the step shifts.
    Q = (K @ beta / problem.r[:, None]) * fading(u, u @ w)[:, None]
    values, vectors = np.linalg.eigh(np.tensordot(w / problem.r, K, 1))
    root = vectors * np.sqrt(values.clip(0))
    d, v, bias = cp.Variable(8), cp.Variable(40), cp.Variable()
    error = task.c - root @ v - bias - d @ Q
    above, below = cp.pos(error - task.epsilon), cp.pos(-error - task.epsilon)
    J = cp.sum_squares(v) / 2 + task.hi @ above - task.lo @ below + d @ (Q @ beta - u)
    best = cp.Problem(cp.Minimize(J + damping @ d**2 / 2), [w + d >= 0, cp.sum(d) == 0])
    best.solve("CLARABEL")
    assert np.abs(d.value).max() > 0.05
    np.testing.assert_allclose(found.w, w + d.value, atol=2e-3)
    assert found.gain == pytest.approx(point.value - J.value, rel=1e-2)
    assert task.allows(found.beta[0])


def test_it_takes_fewer_steps_to_the_same_optimum(monkeypatch):
    def fits():
        cases = map(one_kernel_for_each_column, range(4))
        return [mkl.learn(K, y > 0, mkl.Margin(0.3), tol=1e-6) for K, y in cases]

    kinked = fits()
    monkeypatch.setattr(descent, "_NEAR", 0)
    smooth = fits()
    assert [f.objective for f in kinked] == pytest.approx([f.objective for f in smooth], rel=1e-6)
    assert sum(f.iterations for f in kinked) < 0.7 * sum(f.iterations for f in smooth)
