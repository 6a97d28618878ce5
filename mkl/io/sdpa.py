"""Writes a problem in SDPA's sparse format: minimise cᵀx subject to Σ x_i F_i − F_0 ⪰ 0.

cvxpy compiles the program to the form that SCS reads, where s = b − Ax lies in a product of cones.
Each cone then becomes a block of the matrix.
"""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from mkl.arrays import Floats, Indices
from mkl.errors import InputError
from mkl.formulations.conic import ConicProgram
from mkl.formulations.goals.base import Form
from mkl.formulations.problem import Problem
from mkl.io.writing import atomic_write, check_writable
from mkl.path_types import PathLike, Paths

_LONGEST_NAME = 120  # bytes, once escaped; readers hold a comment line in a buffer of fixed size
_CHUNK = 100_000  # entries formatted at a time

# A block's size, negative if it is diagonal. Then for each entry on or above its diagonal: the row,
# the column, and which element of s it is, times what factor.
Block = tuple[int, Indices, Indices, Indices, Floats]


def write_sdpa(problem: Problem, path: PathLike, form: Form = "lmi", inputs: Paths = ()) -> None:
    """Write the conic program for an outside solver, such as CSDP or SDPA.

    Comments at the top say how to read μ and the objective from the solution. The format has no
    equations, so each appears as two inequalities.

    Parameters
    ----------
    problem : Problem
        What to write.
    path : str or Path
        The file, usually ending in .dat-s.
    form : "lmi", "compact" or "auto"
        As in `mkl.Problem.to_cvxpy`. For alignment prefer "compact": its LMI has N²/2 variables.
    inputs : path or list of paths, optional
        Files that were read, which must not be written over.
    """
    check_writable(path, inputs)
    if problem.conic_size(form).exponential:
        raise InputError(
            f"the {problem.criterion.name} criterion needs exponential cones, which SDPA's format "
            "cannot hold; solve it with mkl learn, or take the program from Problem.to_cvxpy"
        )
    program = problem.to_cvxpy(form, plain=True)
    data, chain, inverse = program.get_problem_data(cp.SCS, solver_opts={"use_quad_obj": False})
    blocks = list(_blocks(data["dims"]))
    places, constant = _trace(program, data, chain, inverse)
    lines = [f"* {line}" for line in _header(problem, program, form, places, constant)]
    lines += [str(len(data["c"])), str(len(blocks)), " ".join(str(block[0]) for block in blocks)]
    lines += [" ".join(map(repr, data["c"].tolist())), ""]
    with atomic_write(path, inputs) as file:
        file.write("\n".join(lines).encode("ascii"))
        for text in _entries(blocks, data["A"], data["b"]):
            file.write(text.encode("ascii"))


def _blocks(dims: Any) -> Iterator[Block]:
    first = dims.zero + dims.nonneg
    if first:  # the format has no equations, so each is given a second time with its sign turned
        places = np.arange(first + dims.zero)
        yield -len(places), places, places, places % first, np.where(places < first, 1.0, -1.0)
    for side in dims.soc:  # ‖x‖ ≤ t exactly if the arrow [[t, xᵀ], [x, tI]] is PSD
        every, zero = np.arange(side), np.zeros(side, int)
        rows, columns = np.r_[every, zero[1:]], np.r_[every, every[1:]]
        yield side, rows, columns, first + columns - rows, np.ones(len(rows))
        first += side
    for side in dims.psd:
        rows, columns = np.triu_indices(side)
        factors = np.where(rows == columns, 1.0, 0.5**0.5)
        yield side, rows, columns, first + np.arange(len(rows)), factors
        first += len(rows)


def _entries(blocks: list[Block], A: Any, b: Floats) -> Iterator[str]:
    """Lines of: matrix, block, row, column, value."""
    _, *parts = zip(*blocks, strict=True)
    block = np.repeat(np.arange(len(blocks)), [len(rows) for rows in parts[0]])
    rows, columns, elements, factors = map(np.concatenate, parts)
    both = sparse.hstack([sparse.csc_array(b[:, None]), A], format="csr")
    F = sparse.csc_array(sparse.diags_array(-factors) @ both[elements])
    F.eliminate_zeros()
    F = F.tocoo()
    for start in range(0, F.nnz, _CHUNK):
        part = slice(start, start + _CHUNK)
        at = F.row[part]
        fields = F.col[part], block[at] + 1, rows[at] + 1, columns[at] + 1, F.data[part]
        yield "".join(map("{} {} {} {} {!r}\n".format, *(field.tolist() for field in fields)))


def _trace(program: ConicProgram, data: Any, chain: Any, inverse: Any) -> tuple[Indices, float]:
    """Where w is, counting from 1, and the constant of the objective.

    They show in what cvxpy makes of a solution whose entries are their own positions.
    """
    info = {"status_val": 1, "pobj": 0.0, "iter": 0, "solve_time": 0, "setup_time": 0}
    x, y = (1.0 + np.arange(len(data[key])) for key in "cb")
    solution = chain.invert({"x": x, "y": y, "info": info}, inverse)
    program.unpack(solution)
    return program.raw_weights().astype(int), float(solution.opt_val)


def _header(
    problem: Problem, program: ConicProgram, form: Form, places: Indices, constant: float
) -> Iterator[str]:
    """Only ASCII, with each name as a JSON string, so that no text can leave its comment."""
    space, primal = problem.feasible_set.space, not problem.conic_size(form).dual
    value = "-c'x" if isinstance(program.objective, cp.Maximize) else "c'x"
    text = (
        f"Multiple-kernel learning: {problem.criterion.name} criterion, {problem.weights.name} "
        f"weights, {len(problem.stack)} kernels, {problem.stack.size} samples. "
        "Minimise c'x subject to x1 F1 + x2 F2 + ... - F0 >= 0 (positive semidefinite). "
        "Indices count from 1. "
    )
    if not primal:
        text += "Y[k] is entry (k, k) in block 1 of the dual matrix, which CSDP calls X. "
    if isinstance(program.objective, cp.Maximize):
        text += "This gives mu up to a positive factor: rescale it to the weight set's size. "
    if len(space.live) < len(problem.stack):
        text += "Kernels that are not listed are constant, and have mu = 0. "
    if len(problem.basis) < len(problem.stack):
        text += "The last weight is that of the identity, which is 1/C."
    yield from textwrap.wrap(text, 96)
    yield f"At the optimum, objective = {value}" + (f" + {constant!r}" if constant else "")
    for i, place, r in zip(space.live, places, space.r.tolist(), strict=True):
        name = _escaped(str(problem.stack.names[i]))
        yield f"mu[{i + 1}] = {'x' if primal else 'Y'}[{place}] / {r!r} for {name}"


def _escaped(name: str) -> str:
    """As much of a name as fits. One letter takes up to 12 bytes in a JSON string."""
    name = name[:_LONGEST_NAME]
    while len(json.dumps(name)) > _LONGEST_NAME:
        name = name[:-1]
    return json.dumps(name)
