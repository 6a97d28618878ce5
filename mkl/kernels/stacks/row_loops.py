"""Loops over matrices that are read where they lie, whatever their type and strides.

A `table` has one row for each matrix: its address, its row and column strides in bytes, and its
type's place in `DTYPES`. So one compiled loop serves arrays, lists and memory maps alike. The
caller keeps the matrices alive.

Memory is the limit, so the main loops read four rows at once, and fetch later ones meanwhile.
Where fewer than four are left, the last is read again, and counts for nothing.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numba import carray, types
from numba.extending import intrinsic

from mkl.arrays import Array, Floats, Indices
from mkl.data.containers import NATIVE_TYPES
from mkl.numerics.jit import compiled, subroutine
from mkl.numerics.lanes import WIDTH, load, prefetch, spread, store, total

DTYPES = NATIVE_TYPES

_BAND = 32768  # numbers of the combined kernel that stay in cache while all kernels are added
_WHOLE: Any = np.intp(0)  # a first column; a plain 0 would have its own subroutines compiled

Four: TypeAlias = tuple[int, int, int, int]


def table_of(matrices: Array | Sequence[Array]) -> Indices:
    """The table of symmetric matrices. Those with contiguous columns are read transposed."""
    if not isinstance(matrices, np.ndarray):
        return np.array([_entry(K) for K in matrices])
    first, *layout = _entry(matrices[0])
    table = np.empty((len(matrices), 4), np.intp)
    table[:, 0], table[:, 1:] = first + matrices.strides[0] * np.arange(len(matrices)), layout
    return table


def _entry(K: Array) -> tuple[int, ...]:
    address = K.__array_interface__["data"][0]
    return address, *sorted(K.strides, key=abs, reverse=True), DTYPES.index(K.dtype)


def _as_pointer(context: Any, address: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], target.get_value_type(types.voidptr))

    return types.voidptr(address), generate


_pointer: Any = intrinsic(_as_pointer)


@subroutine
def _address(table: Indices, i: int, j: int, spare: int, first: int, n: int) -> int:
    """Where row j of matrix i is, as contiguous float64.

    That is in place, or else in `spare`, to which the entries from `first` on are copied.
    """
    start, stride, kind = table[i, 0] + j * table[i, 1], table[i, 2], table[i, 3]
    if kind == 0 and stride == 8:
        return start
    row = carray(_pointer(spare), n, np.float64)
    if kind == 1 and stride == 4:
        single = carray(_pointer(start), n, np.float32)
        for k in range(np.uintp(first), np.uintp(n)):
            row[k] = single[k]
        return spare
    for k in range(first, n):
        at = _pointer(start + k * stride)
        if kind == 0:
            row[k] = carray(at, 1, np.float64)[0]
        elif kind == 1:
            row[k] = carray(at, 1, np.float32)[0]
        elif kind == 2:
            row[k] = carray(at, 1, np.int64)[0]
        else:
            row[k] = carray(at, 1, np.int32)[0]
    return spare


@subroutine
def _row(table: Indices, i: int, j: int, spare: Floats, n: int) -> Floats:
    """The same as an array, which is good from the diagonal on."""
    return carray(_pointer(_address(table, i, j, _start(spare), j, n)), n, np.float64)


@subroutine
def _start(array: Floats) -> int:
    return np.intp(array.ctypes.data)  # type: ignore[return-value]


@subroutine
def _four(first: int, count: int) -> Four:
    """Four positions from `first` on, none of them past the last."""
    last = count - 1
    return min(first, last), min(first + 1, last), min(first + 2, last), min(first + 3, last)


@subroutine
def _factors(values: Floats, first: int) -> tuple[float, float, float, float]:
    """The values at those positions, or 0 past the last."""
    n = len(values)
    return (
        values[first],
        values[first + 1] if first + 1 < n else 0.0,
        values[first + 2] if first + 2 < n else 0.0,
        values[first + 3] if first + 3 < n else 0.0,
    )


@subroutine
def _addresses(table: Indices, i: Four, j: Four, spare: int, first: int, n: int) -> Four:
    """The `_address` of row j[a] of matrix i[a]. `spare` has room for four rows."""
    return (
        _address(table, i[0], j[0], spare, first, n),
        _address(table, i[1], j[1], spare + 8 * n, first, n),
        _address(table, i[2], j[2], spare + 16 * n, first, n),
        _address(table, i[3], j[3], spare + 24 * n, first, n),
    )


@subroutine
def _places(table: Indices, i: Four, j: Four) -> Four:
    """Where the same rows lie, in their own types."""
    return (
        table[i[0], 0] + j[0] * table[i[0], 1],
        table[i[1], 0] + j[1] * table[i[1], 1],
        table[i[2], 0] + j[2] * table[i[2], 1],
        table[i[3], 0] + j[3] * table[i[3], 1],
    )


@subroutine
def _fetch(places: Four, offset: int) -> None:
    prefetch(places[0] + offset)
    prefetch(places[1] + offset)
    prefetch(places[2] + offset)
    prefetch(places[3] + offset)


@subroutine
def _rows_at(rows: Indices, first: int) -> Four:
    a, b, c, d = _four(first, len(rows))
    return rows[a], rows[b], rows[c], rows[d]


@compiled
def scan(
    table: Indices,
    v: Floats,
    g: Floats,
    mu: Floats,
    first: int,
    stop: int,
    out: Floats,
    Kv: Floats,
    K: Floats,
) -> None:
    """One pass over these rows, that fills out[:, i] with K_i's diagonal, K_i 1, K_i v and K_i g.

    It adds their part of K_iᵀv to Kv[i], which has three spare rows. And it writes the rows of
    K(μ) to K, which may be a single row if they are not wanted.
    """
    m, n = len(table), len(v)
    spare, band, probe, group = np.empty(4 * n + 1), max(8, _BAND // n), _start(v), _start(g)
    for top in range(first, stop, band):
        for a in range(0, m, 4):
            i, (w0, w1, w2, w3), step = _four(a, m), _factors(mu, a), table[a, 2]
            c0, c1, c2, c3 = _start(Kv[a]), _start(Kv[a + 1]), _start(Kv[a + 2]), _start(Kv[a + 3])
            for j in range(top, min(top + band, stop)):
                rows = _addresses(table, i, (j, j, j, j), _start(spare), _WHOLE, n)
                ahead = _places(table, i, (j, j, j, j))
                mine, combined = spread(v[j]), _start(K[j % len(K)])
                s0 = s1 = s2 = s3 = p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = spread(0.0)
                for k in range(0, n, WIDTH):
                    _fetch(ahead, (k + 192) * step)
                    x0, x1 = load(rows[0], k, n), load(rows[1], k, n)
                    x2, x3, theirs = load(rows[2], k, n), load(rows[3], k, n), load(probe, k, n)
                    s0, s1, s2, s3 = s0 + x0, s1 + x1, s2 + x2, s3 + x3
                    p0, p1 = p0 + x0 * theirs, p1 + x1 * theirs
                    p2, p3 = p2 + x2 * theirs, p3 + x3 * theirs
                    member = load(group, k, n)
                    q0, q1 = q0 + x0 * member, q1 + x1 * member
                    q2, q3 = q2 + x2 * member, q3 + x3 * member
                    store(c0, k, n, load(c0, k, n) + x0 * mine)
                    store(c1, k, n, load(c1, k, n) + x1 * mine)
                    store(c2, k, n, load(c2, k, n) + x2 * mine)
                    store(c3, k, n, load(c3, k, n) + x3 * mine)
                    so_far = load(combined, k, n) if a else spread(0.0)
                    store(combined, k, n, so_far + x0 * w0 + x1 * w1 + x2 * w2 + x3 * w3)
                sums = total(s0), total(s1), total(s2), total(s3)
                products = total(p0), total(p1), total(p2), total(p3)
                parts = total(q0), total(q1), total(q2), total(q3)
                for b in range(min(4, m - a)):
                    out[0, a + b, j] = total(load(rows[b], j, j + 1))
                    out[1, a + b, j], out[2, a + b, j] = sums[b], products[b]
                    out[3, a + b, j] = parts[b]
    spare[4 * n] = 0.0  # keeps the buffer alive to here


@compiled
def combine_rows(table: Indices, mu: Floats, rows: Indices, upper: bool, out: Floats) -> None:
    """out[j] = Σ_i mu[i] K_i[j], for each j in `rows`; if `upper`, only from the diagonal on."""
    m, n = len(table), out.shape[1]
    spare, band = np.empty(4 * n + 1), max(8, _BAND // n)
    for top in range(0, len(rows), band):
        stop = min(top + band, len(rows))
        for a in range(0, m, 4):
            i, (w0, w1, w2, w3), step = _four(a, m), _factors(mu, a), table[a, 2]
            for b in range(top, stop):
                j, more = rows[b], b + 2 < stop
                then = rows[b + 2 if more else min(top + b + 2 - stop, stop - 1)]
                left = j if upper else 0
                r0, r1, r2, r3 = _addresses(table, i, (j, j, j, j), _start(spare), left, n)
                ahead = _places(table, i if more else _four(a + 4, m), (then, then, then, then))
                combined = _start(out[j])
                for k in range(left, n, WIDTH):
                    _fetch(ahead, k * step)
                    part = load(r0, k, n) * w0 + load(r1, k, n) * w1
                    part = part + load(r2, k, n) * w2 + load(r3, k, n) * w3
                    store(combined, k, n, load(combined, k, n) + part if a else part)
    spare[4 * n] = 0.0


@compiled
def add_products(table: Indices, kernels: Indices, rows: Indices, D: Floats, out: Floats) -> None:
    """out[i, t] += Σ_a D[t, a] K_i[rows[a]], for each i in `kernels`."""
    n = out.shape[2]
    spare = np.empty(4 * n + 1)
    for i in kernels:
        for a in range(0, len(rows), 4):
            j = _rows_at(rows, a)
            r0, r1, r2, r3 = _addresses(table, (i, i, i, i), j, _start(spare), _WHOLE, n)
            ahead, step = _places(table, (i, i, i, i), _rows_at(rows, a + 8)), table[i, 2]
            for t in range(len(D)):
                (d0, d1, d2, d3), product = _factors(D[t], a), _start(out[i, t])
                if d0 == 0 and d1 == 0 and d2 == 0 and d3 == 0:
                    continue
                for k in range(0, n, WIDTH):
                    _fetch(ahead, k * step)
                    part = load(r0, k, n) * d0 + load(r1, k, n) * d1
                    part = part + load(r2, k, n) * d2 + load(r3, k, n) * d3
                    store(product, k, n, load(product, k, n) + part)
                step = 0  # once is enough
    spare[4 * n] = 0.0


@compiled
def add_symmetric_products(
    table: Indices, kernels: Indices, rows: Indices, B: Floats, out: Floats
) -> None:
    """Add to out[i, t] what the upper triangle of K_i, in these ascending rows, adds to K_i B[t].

    If `rows` has all samples at which B is not zero, the product is whole on those rows alone.
    """
    n = B.shape[1]
    spare = np.empty(4 * n + 1)
    for i in kernels:
        for a in range(0, len(rows), 4):
            j, count = _rows_at(rows, a), min(4, len(rows) - a)
            own = _addresses(table, (i, i, i, i), j, _start(spare), j[0], n)
            ahead, step = _places(table, (i, i, i, i), _rows_at(rows, a + 4)), table[i, 2]
            for t in range(len(B)):
                b, product = _start(B[t]), _start(out[i, t])
                b0, b1 = B[t, j[0]], B[t, j[1]] * (count > 1)
                b2, b3 = B[t, j[2]] * (count > 2), B[t, j[3]] * (count > 3)
                p0 = p1 = p2 = p3 = spread(0.0)
                for k in range(j[3] + 1, n, WIDTH):
                    _fetch(ahead, k * step)
                    x0, x1 = load(own[0], k, n), load(own[1], k, n)
                    x2, x3, theirs = load(own[2], k, n), load(own[3], k, n), load(b, k, n)
                    p0, p1 = p0 + x0 * theirs, p1 + x1 * theirs
                    p2, p3 = p2 + x2 * theirs, p3 + x3 * theirs
                    store(
                        product, k, n, load(product, k, n) + x0 * b0 + x1 * b1 + x2 * b2 + x3 * b3
                    )
                sums, step = (total(p0), total(p1), total(p2), total(p3)), 0
                for c in range(count):  # the entries among the four rows
                    row = carray(_pointer(own[c]), n, np.float64)
                    out[i, t, j[c]] += sums[c] + row[j[c]] * B[t, j[c]]
                    for d in range(c + 1, count):
                        out[i, t, j[c]] += row[j[d]] * B[t, j[d]]
                        out[i, t, j[d]] += row[j[d]] * B[t, j[c]]
    spare[4 * n] = 0.0


@compiled
def add_overlaps_and_products(
    table: Indices, kernels: Indices, of_M: Indices, B: Floats, overlaps: Floats, products: Floats
) -> None:
    """Add ⟨K_i, M⟩ and K_i B[t], from the upper triangles alone. `of_M` is the table of M.

    A band of rows is read from memory for the overlap, and is then in cache for the products.
    """
    n = B.shape[1]
    height = 4 * max(2, _BAND // (8 * n))
    spare, rows, M = np.empty((height + 1) * n + 1), np.arange(n), np.empty(height, np.intp)
    for top in range(0, n, height):
        stop = min(top + height, n)
        for j in range(top, stop):
            M[j - top] = _address(of_M, 0, j, _start(spare) + 8 * n * (1 + j - top), j, n)
        for a in range(len(kernels)):
            i, then, sums = kernels[a], kernels[min(a + 1, len(kernels) - 1)], spread(0.0)
            for j in range(top, stop):
                row, other = _address(table, i, j, _start(spare), j, n), M[j - top]
                ahead, step = table[then, 0] + j * table[then, 1], table[then, 2]
                own = load(row, j, j + 1) * load(other, j, j + 1) * 0.5
                for k in range(j + 1, n, WIDTH):
                    prefetch(ahead + k * step)
                    own = own + load(row, k, n) * load(other, k, n)
                sums = sums + own
            overlaps[i] += 2 * total(sums)
            add_symmetric_products(table, kernels[a : a + 1], rows[top:stop], B, products)
    spare[-1] = 0.0


@compiled
def pack_upper(table: Indices, rows: Indices, shift: Floats, scale: Floats, out: Floats) -> int:
    """Lay scale_i (K_i[j, k] − shift_i[j] − shift_i[k]) for k > j along out[i]; give the count."""
    n, filled = shift.shape[1], 0
    spare = np.empty(n + 1)
    for i in range(len(table)):
        filled, factor = 0, scale[i]
        for j in rows:
            row = _row(table, i, j, spare, n)[j + 1 :]
            own, others, line = shift[i, j], shift[i, j + 1 :], out[i, filled:]
            for k in range(len(row)):
                line[k] = (row[k] - own - others[k]) * factor
            filled += len(row)
    spare[n] = 0.0
    return filled
