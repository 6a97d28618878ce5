"""Compiled loops for strings: products of sparse counts, and the suffix automaton."""

import numpy as np
from numba import njit

from mkl.arrays import Array, Floats
from mkl.numerics.jit import compiled, subroutine

# An automaton is two tables. A state's edges form a linked list that starts at its FIRST.
_LENGTH, _LINK, _FIRST, _COUNT = range(4)  # columns of the states
_LETTER, _TARGET, _NEXT = range(3)  # columns of the edges, whose row 0 counts them
_MOST_STATES = 2048  # the moves of more would not stay in the processor's cache


@compiled
def sparse_products(
    starts: Array,
    keys: Array,
    values: Floats,
    index: tuple[Array, Array, Array, Floats],
    width: int,
) -> Floats:
    """Products of CSR rows with the `width` rows that an inverted index lists under each key."""
    known, bounds, owners, amounts = index
    out = np.zeros((len(starts) - 1, width))
    for i in range(len(out)):
        row = out[i]
        for entry in range(starts[i], starts[i + 1]):
            at = np.searchsorted(known, keys[entry])
            if at < len(known) and known[at] == keys[entry]:
                value = values[entry]
                for other in range(bounds[at], bounds[at + 1]):
                    row[owners[other]] += value * amounts[other]
    return out


@njit(inline="always")
def _edge(states: Array, edges: Array, state: int, letter: int) -> int:
    """The edge that leaves `state` by `letter`, or 0."""
    edge = states[state, _FIRST]
    while edge and edges[edge, _LETTER] != letter:
        edge = edges[edge, _NEXT]
    return edge


@njit(inline="always")
def _connect(states: Array, edges: Array, state: int, letter: int, target: int) -> None:
    edges[0, 0] += 1
    edge = edges[0, 0]
    edges[edge, _LETTER], edges[edge, _TARGET] = letter, target
    edges[edge, _NEXT] = states[state, _FIRST]
    states[state, _FIRST] = edge


@subroutine
def _automaton(text: Array) -> tuple[Array, Array]:
    """The suffix automaton of Blumer et al. (1985). A state is a set of substrings that end at
    the same places: the suffixes of its longest one that are longer than those of its link."""
    states = np.zeros((2 * len(text) + 1, 4), np.int64)
    edges = np.zeros((3 * len(text) + 1, 3), np.int64)
    states[0, _LINK] = -1
    size, last = 1, 0
    for letter in text:
        state, last, size = last, size, size + 1
        states[last, _LENGTH], states[last, _COUNT] = states[state, _LENGTH] + 1, 1
        while state >= 0 and not _edge(states, edges, state, letter):
            _connect(states, edges, state, letter, last)
            state = states[state, _LINK]
        if state < 0:
            continue
        old = edges[_edge(states, edges, state, letter), _TARGET]
        if states[old, _LENGTH] == states[state, _LENGTH] + 1:
            states[last, _LINK] = old
            continue
        new, size = size, size + 1  # the shorter substrings of `old` now end here too
        states[new, _LENGTH], states[new, _LINK] = states[state, _LENGTH] + 1, states[old, _LINK]
        states[old, _LINK] = states[last, _LINK] = new
        edge = states[old, _FIRST]
        while edge:
            _connect(states, edges, new, edges[edge, _LETTER], edges[edge, _TARGET])
            edge = edges[edge, _NEXT]
        while state >= 0:
            edge = _edge(states, edges, state, letter)
            if edges[edge, _TARGET] != old:
                break
            edges[edge, _TARGET] = new
            state = states[state, _LINK]
    return states[:size], edges


@subroutine
def _inherited(states: Array, cumulative: Floats) -> Floats:
    """Complete the counts, and sum weight × count over the suffixes below each state's own."""
    order = np.argsort(states[:, _LENGTH])[1:]
    for state in order[::-1]:
        states[states[state, _LINK], _COUNT] += states[state, _COUNT]
    below = np.zeros(len(states))
    for state in order:
        link = states[state, _LINK]
        if link:
            shortest = states[states[link, _LINK], _LENGTH]
            own = cumulative[states[link, _LENGTH]] - cumulative[shortest]
            below[state] = below[link] + states[link, _COUNT] * own
    return below


@njit(inline="always")
def _move(states: Array, edges: Array, state: int, letter: int) -> tuple[int, int]:
    """The state of the longest match after one more letter, and how long that can be at most."""
    while state >= 0:
        edge = _edge(states, edges, state, letter)
        if edge:
            return edges[edge, _TARGET], states[state, _LENGTH] + 1
        state = states[state, _LINK]
    return 0, 0


@compiled
def shared_substrings(text: Array, others: Array, starts: Array, cumulative: Floats) -> Floats:
    """Σ_s weight(|s|) count(s, text) count(s, other), for each of the concatenated `others`.

    `cumulative[l]` sums the weights up to length l. At each letter of the other string, the
    longest match that ends there accounts for all its suffixes at once (Vishwanathan and Smola).
    """
    states, edges = _automaton(text)
    below = _inherited(states, cumulative)
    counts = states[:, _COUNT].astype(np.float64)
    shorter = np.zeros(len(states))
    for state in range(1, len(states)):
        shorter[state] = cumulative[states[states[state, _LINK], _LENGTH]]
    # Walking lists and links is slow, since its branches cannot be predicted: remember the moves.
    size = 64
    while len(states) <= _MOST_STATES and size < min(32 * len(states), len(others)):
        size *= 2
    moves = np.full((size, 3), -1, np.int64)
    out = np.zeros(len(starts) - 1)
    for j in range(len(out)):
        state, length, total = 0, 0, 0.0
        for place in range(starts[j], starts[j + 1]):
            letter = others[place]
            key, at = state << 32 | letter, np.uint64((32 * state + letter) & (size - 1))
            if moves[at, 0] != key:
                moves[at, 0] = key
                moves[at, 1], moves[at, 2] = _move(states, edges, state, letter)
            state, length = moves[at, 1], min(length + 1, moves[at, 2])
            total += below[state] + counts[state] * (cumulative[length] - shorter[state])
        out[j] = total
    return out
