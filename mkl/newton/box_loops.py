"""Many small machines on one kernel, at each C of a path. The notation is that of `task`.

A step of SMO on a short row mostly waits: for the row, and for its own two searches. So the steps
here read single precision, and several tasks take turns, whose waits then overlap. Only the choice
and the length of a step are rough. β and f keep double precision, and they say when a task is done.

D holds the squared distances K_ii + K_kk − 2K_ik, in some `unit`. They are the curvature along each
pair, and they move the slopes as K does, but for a constant. `slopes[t]` has three rows: the slope
on raising each β of task t, and the barriers to add to it on raising and on lowering. Their unit is
the violation that is to remain.
"""

from typing import TypeAlias

import numpy as np

from mkl.arrays import Array, Floats, Indices
from mkl.numerics.jit import compiled, subroutine
from mkl.numerics.lanes import WIDTH, load, store

MOST_SAMPLES = 2048

_POSITION = MOST_SAMPLES - 1
_IN_TURN = 4  # tasks, whose slopes stay in the first cache
_OVERSHOOT = 1.3  # as in successive over-relaxation; it saves up to a quarter of the steps
_ROUNDS, _DEPTH = 3, 1e-5  # a round can lower the violation by this factor
_WALL = 1e200  # infinite in single precision
_FLAT = 1e-14  # the least curvature
_ROUNDING = 1e-11  # as in `inner.settled`

# Where task t stands. `scale` takes a slope over D to a change in β, and `pull` takes that back.
_TASK = np.dtype(
    [(name, np.uintp) for name in ("t", "i", "j")]
    + [("left", np.intp)]
    + [(name, np.float64) for name in ("scale", "pull", "epsilon")]
    + [(name, np.float32) for name in ("step", "level")]
)
Offsets: TypeAlias = tuple[float, float, float]
Survey: TypeAlias = tuple[float, int, int, float]  # the violation, i, the free count, the intercept


@compiled
def fill_distances(K: Floats, diagonal: Floats, unit: float, D: Array) -> None:
    """D may have more columns than K, which are left as they are."""
    for i in range(len(K)):
        for k in range(len(K)):
            D[i, k] = max((diagonal[i] + diagonal[k] - 2 * K[i, k]) * (1 / unit), _FLAT)


@subroutine
def _packed(score: float | np.float32, position: int) -> np.int32:
    """As in `smo`: the largest of these has the best positive score, and tells its place."""
    return np.int32((np.float32(score).view(np.int32) & ~_POSITION) | position)


@subroutine
def _offsets(x: float, lo: float, hi: float, epsilon: float, near: float) -> Offsets:
    """The slope of −ε|x| on raising x, and the two barriers. What is `near` a bound or 0 is there.

    It has no branch, since a wrong guess at one would hold up all the tasks in turn.
    """
    below, above = x < -near, x > near
    kink = 2 * epsilon * (1 - below - above)
    return epsilon * (2 * below - 1), -_WALL * (x >= hi - near), kink + _WALL * (x <= lo + near)


@subroutine
def _pairs(D: Array, slopes: Array, box: Floats, beta: Floats, tasks: Array, waiting: int) -> None:
    """Take steps in the first of the `tasks`, until each is done or has no steps `left`."""
    while waiting:
        turn = min(waiting, _IN_TURN)
        for a in range(turn):  # the j whose lowering gains most as β_i rises
            task, best = tasks[a], np.int32(0)
            t, i = task.t, task.i
            top = slopes[t, 0, i]
            for k in range(D.shape[1]):
                excess = top - slopes[t, 0, k] - slopes[t, 2, k]
                gain = excess * excess / D[i, k]
                best = max(best, _packed(gain if excess > np.float32(1) else np.float32(0), k))
            task.j = best & _POSITION
            task.left = (task.left - 1) * (best > _POSITION)
        for a in range(turn - 1, -1, -1):
            task = tasks[a]
            if task.left == 0:
                turn, waiting = turn - 1, waiting - 1
                tasks[a] = tasks[turn]
                tasks[turn] = tasks[waiting]
                continue
            t, i, j, epsilon = task.t, task.i, task.j, task.epsilon
            x, z = beta[t, i], beta[t, j]
            excess = slopes[t, 0, i] - slopes[t, 0, j] - slopes[t, 2, j]
            end_i, end_j = box[2, t, i], box[1, t, j]
            if epsilon > 0:
                end_i, end_j = end_i * (x >= 0), end_j * (z <= 0)
            step = min(_OVERSHOOT * task.scale * (excess / D[i, j]), min(end_i - x, z - end_j))
            beta[t, i] = end_i if step == end_i - x else x + step
            beta[t, j] = end_j if step == z - end_j else z - step
            for k, old in (i, x), (j, z):
                own, slopes[t, 1, k], slopes[t, 2, k] = _offsets(
                    beta[t, k], box[1, t, k], box[2, t, k], epsilon, 0.0
                )
                if epsilon > 0:
                    slopes[t, 0, k] += own - (epsilon if old < 0 else -epsilon)
            task.step = step * task.pull
            task.level = slopes[t, 0, j] + task.step * D[i, j] - excess  # under the next top
        for a in range(turn):  # the new slopes, and the steepest on raising a β
            task, best = tasks[a], np.int32(0)
            t, i, j, length, level = task.t, task.i, task.j, task.step, task.level
            for k in range(D.shape[1]):
                slopes[t, 0, k] = slope = slopes[t, 0, k] - level + length * (D[i, k] - D[j, k])
                best = max(best, _packed(slope + slopes[t, 1, k], k))
            task.i = min(best & _POSITION, len(D) - 1)  # after an overflow it could be any


@subroutine
def _survey(box: Floats, epsilon: float, beta: Floats, f: Floats, t: int, exact: Floats) -> Survey:
    """Fill `exact` with a task's three rows of slopes, in their own units."""
    near, i, top, bottom, free, level = 0.0, 0, -np.inf, np.inf, 0, 0.0
    for k in range(beta.shape[1]):
        near = max(near, _ROUNDING * abs(beta[t, k]))
    for k in range(beta.shape[1]):
        own, up, down = _offsets(beta[t, k], box[1, t, k], box[2, t, k], epsilon, near)
        slope = box[0, t, k] - f[t, k] + own
        exact[0, k], exact[1, k], exact[2, k] = slope, up, down
        free, level = free + (up == down), level + slope * (up == down)
        if slope + up > top:
            i, top = k, slope + up
        bottom = min(bottom, slope + down)
    ends = top if bottom > _WALL / 2 else bottom if top < -_WALL / 2 else (top + bottom) / 2
    return top - bottom, i, free, level / free if free else ends


@subroutine
def _send(K: Floats, beta: Floats, sent: Floats, f: Floats) -> None:
    """Bring f up to date with β. It was so with `sent`."""
    n, start = len(K), np.intp(K.ctypes.data)
    for t in range(len(beta)):
        scores = np.intp(f.ctypes.data) + 8 * n * t
        for j in range(n):
            move = beta[t, j] - sent[t, j]
            if move != 0:
                for k in range(0, n, WIDTH):
                    store(scores, k, n, load(scores, k, n) + load(start + 8 * n * j, k, n) * move)
            sent[t, j] = beta[t, j]


@subroutine
def _grow(boxes: Floats, epsilon: float, growth: float, beta: Floats, f: Floats, s: int) -> None:
    """Start step s from the one before. β grows with its box if the objective rises all the way."""
    for t in range(beta.shape[1]):
        gain = form = 0.0
        for k in range(beta.shape[2]):
            x = beta[s - 1, t, k]
            gain += boxes[s, 0, t, k] * x - epsilon * abs(x)
            form += x * f[s - 1, t, k]
        factor = growth if 0 < growth * form <= gain else 1.0
        for k in range(beta.shape[2]):
            x, lo, hi = factor * beta[s - 1, t, k], boxes[s, 1, t, k], boxes[s, 2, t, k]
            beta[s, t, k] = hi if x >= hi * (1 - 1e-13) else lo if x <= lo * (1 - 1e-13) else x
            f[s, t, k] = factor * f[s - 1, t, k]


@compiled
def follow(
    K: Floats,
    D: Array,
    unit: float,
    slopes: Array,
    boxes: Floats,
    epsilon: float,
    growth: Floats,
    tolerances: Floats,
    first: int,
    beta: Floats,
    f: Floats,
    bias: Floats,
) -> int:
    """Improve β and f, each (S, T, N), from their state at step `first`, and fill in the bias.

    `boxes` is (S, 3, T, N): c, lo and hi. The box of step s is `growth[s]` times the one before.
    It gives S, or else the step at which pairs were too slow for some tasks, whose bias is NaN.
    """
    steps, count, n = beta.shape
    tasks, exact, sent = np.empty(count, _TASK), np.empty((3, n)), np.empty((count, n))
    for s in range(first, steps):
        if s > first:
            _grow(boxes, epsilon, growth[s], beta, f, s)
        box, x, scores = boxes[s], beta[s], f[s]
        for t in range(count):
            bias[s, t] = np.nan
            for k in range(n):
                sent[t, k] = x[t, k]
        for rounds in range(_ROUNDS + 1):
            waiting = int(np.intp(0))  # a literal would have `_pairs` compiled twice
            for t in range(count):
                if not np.isnan(bias[s, t]):
                    continue
                violation, i, free, level = _survey(box, epsilon, x, scores, t, exact)
                if violation <= tolerances[t]:
                    bias[s, t] = level
                    continue
                size, task = max(0.95 * tolerances[t], _DEPTH * violation), tasks[waiting]
                for k in range(n):
                    slopes[t, 0, k] = (exact[0, k] - level) * (1 / size)
                    slopes[t, 1, k], slopes[t, 2, k] = exact[1, k], exact[2, k] * (1 / size)
                # All rounds together take about as long as pivoting would.
                task.t, task.i, task.left = t, i, 2 * n + 100 + free * free * free // (30 * n)
                task.scale, task.pull, task.epsilon = size / unit, unit / (2 * size), epsilon / size
                waiting += 1
            if not waiting:
                break
            if rounds == _ROUNDS:
                return s
            _pairs(D, slopes, box, x, tasks, waiting)
            _send(K, x, sent, scores)
    return steps


@compiled
def whiten(K: Floats, samples: Indices, ends: Indices, jitter: float, Q: Floats) -> bool:
    """Change Q so that QᵀQ is the Hessian of `curvature`. False if K is not definite enough.

    Q has a row for each free sample of each task, and those of a task stop at its entry of `ends`.
    To keep 1ᵀβ = 0, a task's first free sample takes up what the others move. Its row becomes 0.
    """
    m, start, most = Q.shape[1], 0, 0
    for t in range(len(ends)):
        most = max(most, ends[t] - (ends[t - 1] if t else 0))
    room = np.zeros((most, most + m + WIDTH))  # [the Cholesky factor | the new Q]
    stride, corner = 8 * room.shape[1], np.intp(room.ctypes.data)
    for end in ends:
        size, own = end - start - 1, samples[start + 1 : end]
        for a in range(size):
            first, line, row = K[samples[start]], K[own[a]], room[a]
            shift = first[samples[start]] - first[own[a]]
            for b in range(a, size):
                row[b] = line[np.uintp(own[b])] - first[np.uintp(own[b])] + shift
            for i in range(m):
                row[size + i] = Q[start + 1 + a, i] - Q[start, i]
            here, width = corner + a * stride, size + m
            for k in range(a, width, WIDTH):
                rest = load(here, k, width)
                for b in range(a):
                    rest = rest + load(corner + b * stride + 8 * k, 0, WIDTH) * -room[b, a]
                store(here, k, width, rest)
            if not row[a] + jitter > 0:
                return False
            factor = 1 / np.sqrt(row[a] + jitter)
            for k in range(a, width, WIDTH):
                store(here, k, width, load(here, k, width) * factor)
            for i in range(m):
                Q[start + 1 + a, i] = row[size + i]
        for i in range(m if end > start else 0):
            Q[start, i] = 0.0
        start = end
    return True
