"""Conic programs in a few variables with one small LMI, through Clarabel's own interface."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import clarabel
import numpy as np
from scipy.sparse import csc_matrix

from mkl.arrays import Array, Floats

_EASY_UP_TO = 12  # rows of the LMI; iterative refinement would double the time of so small a solve


@dataclass(frozen=True)
class SmallSDP:
    """Minimise ½xᵀPx + cᵀx, subject to these, of which each may be empty:

    plane @ x = level;  signs @ x + margins ≥ 0;  Σ x_i B[i] + offset ⪰ 0;  ‖R x‖ ≤ radius.
    """

    P: Floats
    c: Floats
    plane: Floats
    level: Floats
    signs: Floats
    B: Floats
    offset: Floats
    R: Floats
    radius: float = 0.0
    margins: Floats | float = 0.0

    def in_units(self, T: Floats) -> "SmallSDP":
        """The same program in z, where x = Tz. Its multipliers are the same."""
        B = (T.T @ self.B.reshape(len(T), -1)).reshape(self.B.shape)
        linear = {name: getattr(self, name) @ T for name in ("c", "plane", "signs", "R")}
        return replace(self, P=T.T @ self.P @ T, B=B, **linear)

    def solve(self) -> tuple[Floats, Floats, Floats]:
        """x, and the multipliers of the signs and of the LMI, each within its cone."""
        m, k = self.B.shape[:2]
        rows, columns, factors = _packing(k)
        blocks = [
            (clarabel.ZeroConeT(len(self.plane)), self.plane, self.level),
            (
                clarabel.NonnegativeConeT(len(self.signs)),
                -self.signs,
                np.zeros(len(self.signs)) + self.margins,
            ),
            (
                clarabel.PSDTriangleConeT(k),
                -(self.B[:, rows, columns] * factors).T,
                self.offset[rows, columns] * factors,
            ),
        ]
        if len(self.R):
            head = np.append(self.radius, np.zeros(len(self.R)))
            cone = clarabel.SecondOrderConeT(len(head))
            blocks.append((cone, np.vstack([np.zeros(m), self.R]), head))
        cones, A, b = zip(*(block for block in blocks if len(block[2])), strict=True)
        solver = clarabel.DefaultSolver(
            _sparse(self.P, upper=True),
            self.c,
            _sparse(np.vstack(A)),
            np.concatenate(b),
            list(cones),
            _settings(large=k > _EASY_UP_TO),
        )
        x, z = _answer(solver, m, sum(map(len, b)))
        z = z[len(self.plane) :]
        Z = np.zeros((k, k))
        Z[rows, columns] = z[len(self.signs) :][: len(rows)] / factors
        values, vectors = np.linalg.eigh(Z)
        Z = (vectors * np.maximum(values, 0)) @ vectors.T
        return x, np.maximum(z[: len(self.signs)], 0), Z


def _answer(solver: clarabel.DefaultSolver, variables: int, rows: int) -> tuple[Floats, Floats]:
    """Primal and dual values, or zeros where Clarabel broke down. Callers check what they get."""
    try:
        solution = solver.solve()
        x, z = np.array(solution.x), np.array(solution.z)
        if np.abs(x).sum() + np.abs(z).sum() < 1e100:
            return x, z
    except BaseException as error:  # a panic in Rust is no Exception, and has no importable class
        if type(error).__name__ != "PanicException":
            raise
    return np.zeros(variables), np.zeros(rows)


@cache
def _packing(k: int) -> tuple[Array, Array, Floats]:
    rows, columns = np.tril_indices(k)
    return rows, columns, np.where(rows == columns, 1.0, 2**0.5)


@cache
def _settings(large: bool) -> clarabel.DefaultSettings:
    settings = clarabel.DefaultSettings()
    settings.verbose = settings.presolve_enable = settings.chordal_decomposition_enable = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-9
    settings.iterative_refinement_enable = large
    settings.direct_solve_method = "faer" if large else "qdldl"
    settings.max_iter, settings.max_threads = 60, 1
    return settings


def _sparse(dense: Floats, upper: bool = False) -> csc_matrix:
    """SciPy's constructor takes as long as a small solve, so its work is reused."""
    kept, pattern = _pattern(dense.shape, upper)
    matrix = copy(pattern)
    matrix.data = dense.T[kept]
    return matrix


@lru_cache(maxsize=64)
def _pattern(shape: tuple[int, int], upper: bool) -> tuple[Array, csc_matrix]:
    kept = np.triu(np.ones(shape)) if upper else np.ones(shape)
    return kept.T > 0, csc_matrix(kept)
