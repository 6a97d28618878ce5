"""Products with factors of either precision, summed in float64 and without a copy.

Z is (N, D) and C-ordered. Each row of `spans` has the first and the last-plus-one column of a
factor, and the slot of the output that it adds to.
"""

from mkl.arrays import Array, Floats, Indices
from mkl.numerics.jit import compiled

_BAND = 16  # rows that stay in cache while narrow factors take turns


@compiled
def add_loadings(Z: Array, spans: Indices, rows: Indices, D: Floats, out: Floats) -> None:
    """out[t, span] += D[t] @ Z[rows, span]."""
    for j in range(len(rows)):
        for t in range(len(D)):
            weight = D[t, j]
            if weight != 0:
                for s in range(len(spans)):
                    z = Z[rows[j], spans[s, 0] : spans[s, 1]]
                    total = out[t, spans[s, 0] : spans[s, 1]]
                    for k in range(len(z)):
                        total[k] += weight * z[k]


@compiled
def add_scores(Z: Array, spans: Indices, rows: Indices, W: Floats, out: Floats, left: int) -> None:
    """out[slot, t, left + j] += Z[rows[j], span] @ W[t, span]."""
    band = _BAND if len(spans) > _BAND else 1
    for first in range(0, len(rows), band):
        for s in range(len(spans)):
            start, stop, slot = spans[s, 0], spans[s, 1], spans[s, 2]
            for t in range(len(W)):
                w = W[t, start:stop]
                for j in range(first, min(first + band, len(rows))):
                    z, total = Z[rows[j], start:stop], 0.0
                    for k in range(len(z)):
                        total += z[k] * w[k]
                    out[slot, t, left + j] += total


@compiled
def gather(Z: Array, spans: Indices, rows: Indices, weights: Floats, out: Floats) -> None:
    """out[j] = weights[j] · the spans of Z[rows[j]], side by side."""
    for j in range(len(rows)):
        left = 0
        for s in range(len(spans)):
            z, target = Z[rows[j], spans[s, 0] : spans[s, 1]], out[j, left:]
            for k in range(len(z)):
                target[k] = weights[j] * z[k]
            left += len(z)
