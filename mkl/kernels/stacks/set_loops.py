"""The compiled loop of `SetStack`."""

from mkl.arrays import Array, Floats, Indices
from mkl.numerics.jit import compiled


@compiled
def add_products(
    X: Floats, starts: Indices, owners: Indices, wanted: Array, B: Floats, out: Floats
) -> None:
    """out[i] += B @ K_i for the sets that the mask `wanted` marks.

    Row g of X is in the sets owners[starts[g] : starts[g + 1]], and is read once for them all.
    """
    for g in range(len(X)):
        x = X[g]
        for t in range(len(B)):
            loading, is_known = 0.0, False
            for k in range(starts[g], starts[g + 1]):
                if not wanted[owners[k]]:
                    continue
                if not is_known:
                    for j in range(len(x)):
                        loading += x[j] * B[t, j]
                    is_known = True
                total = out[owners[k], t]
                for j in range(len(x)):
                    total[j] += loading * x[j]
