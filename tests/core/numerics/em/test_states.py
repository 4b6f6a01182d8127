import numpy as np
import pytest

from densitas.numerics.em.arrays import Pairs
from densitas.numerics.em.states import States, add_log_probabilities, maximise_states, redraw_gaps
from densitas.numerics.states.tree import fit_tree

SIZES = np.array([2, 3, 15, 14] * 3)  # a chain, in which some edges have too many pairs for each to have a factor
N = 60


def chain(cells):
    return fit_tree(cells, np.ones(len(cells)), SIZES, np.eye(12, k=1) + np.eye(12, k=-1))


def fitted(tree, cells, resp):
    """One component, with `resp` of each row."""
    states, rows = States.of(tree, cells, 1, np.random.default_rng(0)), np.arange(len(cells), dtype=np.uint32)
    maximise_states(states, Pairs(np.array([0, len(cells)]), rows, resp, resp), False)
    return states


def slow_log_factors(tree, cells, resp, row, strength):
    """The formulas at the top of `states.py`, with the row left out of all but the other states' lifts."""
    total = 0.0
    for j, (parent, size, parent_size, start, _, stride, first, _) in enumerate(tree.layout):
        shared = tree.transitions[start : start + parent_size * size].reshape(parent_size, size)
        parents, counts = cells[:, parent] * (parent >= 0), np.zeros(shared.shape)
        np.add.at(counts, (parents, cells[:, j]), resp)
        p, c, prior = parents[row], cells[row, j], strength * tree.marginals[first : first + size]
        expected = counts.sum(axis=1) @ shared
        counts[p, c] -= resp[row]
        lifts = (counts.sum(axis=0) + prior) / (expected + prior)
        q = shared[p, c] * lifts[c] / (shared[p] @ lifts)
        total += np.log(((counts[p, c] + strength * q) / (counts[p].sum() + strength) if stride else q) / shared[p, c])
    return total


def test_a_row_is_judged_by_the_counts_without_it():
    rng = np.random.default_rng(0)
    cells, resp, rows = rng.integers(0, SIZES, (N, 12)), rng.uniform(0.1, 1, N), np.arange(8, dtype=np.uint32)
    resp[0], tree, out = 0, chain(cells), np.zeros(8)
    states = fitted(tree, cells, resp)
    add_log_probabilities(states, 0, rows, resp, out)
    assert out == pytest.approx([slow_log_factors(tree, cells, resp, row, states.strengths[0, 0]) for row in rows])


def test_a_gap_is_drawn_from_a_component_in_proportion_to_its_responsibility():
    rng, n = np.random.default_rng(0), 4000
    cells = np.full((n, 1), -1)
    cells[:2, 0] = 0, 1
    states = States.of(fit_tree(cells, np.ones(n), np.array([2]), np.zeros((1, 1))), cells, 2, rng)
    states.log_factors[:, :2] = [[0, -50], [-50, 0]]  # component k is all but certain of state k
    resp = np.repeat([0.7, 0.3], n)
    redraw_gaps(states, Pairs(np.array([0, n, 2 * n]), np.tile(np.arange(n, dtype=np.uint32), 2), resp, resp), rng)
    assert states.filled[:2, 0].tolist() == [0, 1]
    assert states.filled.mean() == pytest.approx(0.3, abs=0.025)
    assert np.array_equal(states.entries[:, 0], states.filled[:, 0])
