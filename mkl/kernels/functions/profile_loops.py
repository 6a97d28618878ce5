"""Compiled loops that turn one tile of a measure into the values of many kernels."""

import math
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from mkl.arrays import Floats, Indices
from mkl.numerics.jit import compiled

IDENTITY, DECAY, POWER, SQUARE = range(4)  # kinds of step
WRITE, ADD, CONTRACT = range(3)  # what becomes of the values

_CHUNK = 1024  # a chunk of the measure, of the values and of the output all stay in L1
_TAYLOR = tuple(1 / math.factorial(power) for power in range(14))
_LOG2_E = 1 / math.log(2)
# log 2 in two parts. The first has few bits, so that its multiples are exact.
_LOG_2_HIGH, _LOG_2_LOW = 0.693145751953125, 1.4286068203094173e-06
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a biased whole number in the low bits
# Results that would be subnormal become zero: arithmetic on subnormals is very slow.
_LEAST_EXPONENT, _LEAST_ROOT = -708.0, 1.5e-154

# Unlike other loops, these must not be reordered: the rounding trick would be optimised away,
# and equal inputs could give unequal values.
_in_order = njit(fastmath={"contract"}, error_model="numpy")


def _shift_bits(typing_context: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], context.get_value_type(types.int64))
        return builder.bitcast(builder.shl(bits, bits.type(52)), arguments[0].type)

    return types.float64(types.float64), build


_low_bits_as_exponent: Any = intrinsic(_shift_bits)


@_in_order
def _decay(t: Floats, gamma: float, out: Floats) -> None:
    """exp(-gamma t) for t ≥ 0, as 2^k exp(r). With no call and no branch, it vectorises."""
    c = _TAYLOR
    for j in range(len(t)):
        x = -gamma * t[j]
        rounded = x * _LOG2_E + _ROUNDER
        k = rounded - _ROUNDER
        r = x - k * _LOG_2_HIGH - k * _LOG_2_LOW
        r2 = r * r
        r4 = r2 * r2
        low = (c[2] + c[3] * r) + (c[4] + c[5] * r) * r2
        middle = (c[6] + c[7] * r) + (c[8] + c[9] * r) * r2
        high = (c[10] + c[11] * r) + c[12] * r2
        series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))
        out[j] = 0.0 if x < _LEAST_EXPONENT else series * _low_bits_as_exponent(rounded)


@_in_order
def _step(step: Floats, t: Floats, values: Floats) -> None:
    kind, gamma, coef0, degree = step[0], step[1], step[2], int(step[3])
    if kind == DECAY:
        _decay(t, gamma, values)
    elif kind == SQUARE:
        for _ in range(degree):
            for j in range(len(t)):
                root = 0.0 if values[j] < _LEAST_ROOT else values[j]
                values[j] = root * root
    else:
        for j in range(len(t)):
            values[j] = gamma * t[j] + coef0
        for _ in range(degree - 1):
            for j in range(len(t)):
                values[j] *= gamma * t[j] + coef0


@compiled
def spread(
    tile: Floats,
    steps: Floats,
    slots: Indices,
    mode: int,
    weights: Floats,
    out: Floats,
    top: int,
    left: int,
) -> None:
    """Apply each step k to a tile whose corner is (top, left). With v its value at (i, j):

    WRITE     out[slots[k], i, j] = v. The tile may be part of the last step's slot.
    ADD       out[0, i, j] += weights[slots[k]] v
    CONTRACT  out[slots[k], 0, j] += weights[i] v
    """
    values = np.empty(_CHUNK)
    for i in range(top, top + len(tile)):
        for start in range(0, tile.shape[1], _CHUNK):
            t = tile[i - top, start : start + _CHUNK]
            for k in range(len(steps)):
                _step(steps[k], t, values)
                slot = 0 if mode == ADD else slots[k]
                target = out[slot, 0 if mode == CONTRACT else i, left + start :]
                if mode == WRITE:
                    for j in range(len(t)):
                        target[j] = values[j]
                else:
                    weight = weights[slots[k] if mode == ADD else i]
                    for j in range(len(t)):
                        target[j] += weight * values[j]


@compiled
def mirror(K: Floats, top: int, bottom: int) -> None:
    """Copy what rows top to bottom hold below the diagonal to its place above."""
    for j in range(bottom):
        for i in range(max(top, j + 1), bottom):
            K[j, i] = K[i, j]
