"""The tree over the discrete columns: choosing it (Chow and Liu 1968), and laying it out for the compiled loops."""

import math
from typing import NamedTuple

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled

# The fields of a tree's `layout`, which has a line for each column.
PARENT = 0  # −1 for a root
SIZE, PARENT_SIZE = 1, 2  # the number of states. A root's parent has one
TRANSITIONS = 3  # where the column's (PARENT_SIZE, SIZE) transitions start
FACTORS = 4  # where its factors start: one for each pair of states, or SIZE lifts and then PARENT_SIZE normalisers
STRIDE = 5  # the factor for (p, c) is at FACTORS + p·STRIDE + c. It is 0 where there are lifts
STATES = 6  # where its states start in a list of every column's
ORDER = 7  # line i names the i-th column in an order that has parents first

_MOST_PAIR_FACTORS = 200  # in each component. More pairs than this are too sparse there to be worth their memory
_MOST_TRANSITIONS = 250_000  # on one edge: every component pays for them all at each step of EM
_COUNTING_BUDGET = 10**8  # rows × pairs of columns, about a tenth of a second
_FEWEST_COUNTED_ROWS = 2000  # however many the columns: enough to find the strong edges
_SMOOTHINGS = (0.01, 0.1, 1.0, 4.0, 16.0, 64.0, 256.0, 2000.0)  # rows' worth of the marginal, tried on each edge
_PSEUDO_COUNT = 0.5  # for each state of a marginal (Jeffreys' prior)


class Tree(NamedTuple):
    """A forest over the discrete columns, with the probabilities that all components share."""

    layout: Ints  # (columns, 8), with the fields above
    transitions: Floats
    marginals: Floats  # of every column's states


NO_TREE = Tree(np.empty((0, ORDER + 1), np.int64), np.empty(0), np.empty(0))  # for a table with no states


@compiled
def _count_pairs(parent: Ints, child: Ints, weights: Floats, parent_size: int, size: int) -> Floats:
    """The weight of each pair of states, over the rows where both are observed."""
    counts = np.zeros((parent_size, size))
    for i in range(len(weights)):
        if parent[i] >= 0 and child[i] >= 0:
            counts[parent[i], child[i]] += weights[i]
    return counts


@compiled
def _leave_one_out_gain(counts: Floats) -> tuple[float, float]:
    """The nats gained on left-out rows by knowing the parent, and the smoothing that gains them."""
    parent_size, size = counts.shape
    parents, children, total = np.zeros(parent_size), np.full(size, _PSEUDO_COUNT), _PSEUDO_COUNT * size
    for p in range(parent_size):
        for c in range(size):
            parents[p], children[c], total = parents[p] + counts[p, c], children[c] + counts[p, c], total + counts[p, c]
    gains = np.zeros(len(_SMOOTHINGS))
    for p in range(parent_size):
        for c in range(size):
            if counts[p, c] > 0:
                own = min(counts[p, c], 1.0)
                marginal = (children[c] - own) / (total - own)
                for s, smoothing in enumerate(_SMOOTHINGS):
                    ratio = ((counts[p, c] - own) / marginal + smoothing) / (parents[p] - own + smoothing)
                    gains[s] += counts[p, c] * math.log(ratio)
    best = 0
    for s in range(len(gains)):
        best = s if gains[s] > gains[best] else best
    return gains[best], _SMOOTHINGS[best]


@compiled
def _gains(columns: Ints, weights: Floats, sizes: Ints) -> Floats:
    """For each pair of `columns`, the mean of the gains with either as the parent."""
    gains = np.zeros((len(sizes), len(sizes)))
    for a in range(len(sizes)):
        for b in range(a):
            if sizes[a] * sizes[b] <= _MOST_TRANSITIONS:
                counts = _count_pairs(columns[a], columns[b], weights, sizes[a], sizes[b])
                mirrored = np.empty((sizes[b], sizes[a]))
                for p in range(sizes[a]):
                    for c in range(sizes[b]):
                        mirrored[c, p] = counts[p, c]
                gains[a, b] = gains[b, a] = (_leave_one_out_gain(counts)[0] + _leave_one_out_gain(mirrored)[0]) / 2
    return gains


def edge_gains(states: Ints, weights: Floats, sizes: Ints) -> Floats:
    """For each pair of columns of `states` (−1 where unobserved), the nats that an edge between them would gain."""
    step = math.ceil(len(states) / max(_FEWEST_COUNTED_ROWS, 2 * _COUNTING_BUDGET / max(len(sizes), 1) ** 2))
    return _gains(np.ascontiguousarray(states[::step].T), weights[::step].copy(), sizes)


def _spanning_forest(gains: Floats, preference: Floats) -> tuple[Ints, Ints]:
    """Prim's algorithm over the edges that gain. Each tree is rooted at its column of least `preference`."""
    parents, best = np.full(len(gains), -1), np.zeros(len(gains))
    left, order = np.ones(len(gains), bool), np.empty(len(gains), np.int64)
    for place in range(len(gains)):
        reachable = np.where(left, best, 0)
        column = reachable.argmax() if reachable.any() else np.where(left, preference, np.inf).argmin()
        order[place], left[column] = column, False
        better = left & (gains[column] > best)
        parents[better], best[better] = column, gains[column, better]
    return parents, order


def fit_tree(states: Ints, weights: Floats, sizes: Ints, gains: Floats, preference: Floats | None = None) -> Tree:
    """The forest of greatest total `gains`.

    By default a root is the column with the fewest states, since a component can learn those from its few rows.
    """
    parents, order = _spanning_forest(gains, sizes.astype(float) if preference is None else preference)
    parent_sizes = np.where(parents < 0, 1, sizes[parents])
    has_pairs = (parents >= 0) & (parent_sizes * sizes <= _MOST_PAIR_FACTORS)
    lengths = parent_sizes * sizes, np.where(has_pairs, parent_sizes * sizes, parent_sizes + sizes), sizes
    transition_starts, factor_starts, state_starts = (np.cumsum(length) - length for length in lengths)
    fields = [parents, sizes, parent_sizes, transition_starts, factor_starts, has_pairs * sizes, state_starts, order]

    columns, transitions, marginals = np.ascontiguousarray(states.T), [np.empty(0)], [np.empty(0)]
    for column, parent, size in zip(columns, parents, sizes, strict=True):
        marginal = np.bincount(column + 1, weights, size + 1)[1:] + _PSEUDO_COUNT
        marginals.append(marginal / marginal.sum())
        if parent < 0:
            transitions.append(marginals[-1])
        else:
            counts = _count_pairs(columns[parent], column, weights, sizes[parent], size)
            counts += _leave_one_out_gain(counts)[1] * marginals[-1]
            transitions.append((counts / counts.sum(axis=1, keepdims=True)).ravel())
    return Tree(np.column_stack(fields).astype(np.int64), np.concatenate(transitions), np.concatenate(marginals))


def count_factors(layout: Ints) -> int:
    """How many factors each component has."""
    if not len(layout):
        return 0
    size, parent_size = layout[-1, SIZE], layout[-1, PARENT_SIZE]
    return int(layout[-1, FACTORS] + (size * parent_size if layout[-1, STRIDE] else size + parent_size))
