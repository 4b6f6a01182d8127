"""The discrete columns in EM.

A component has few rows, so its probabilities are shrunk toward the shared transitions T in two steps. With N its
counts, E[c] = Σₚ N[p]·T[p, c] the counts that the parents alone would lead one to expect, and π the marginal:

    q(c | p) ∝ T[p, c]·(N[c] + α·π[c])/(E[c] + α·π[c])
    P(c | p) = (N[p, c] + β·q(c | p))/(N[p] + β)          where each pair of states has a factor; otherwise q

Each column's α and β are chosen by the leave-one-out likelihood. An unobserved state is drawn afresh every few steps
from its row's component (stochastic EM), so blanks that depend on other cells bias nothing.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, exp, log, on_demand
from densitas.numerics.em.arrays import Pairs, RowNumbers, add_up
from densitas.numerics.states.messages import FACTORS_PER_LOG, draw
from densitas.numerics.states.tree import (
    FACTORS,
    PARENT,
    PARENT_SIZE,
    SIZE,
    STATES,
    STRIDE,
    TRANSITIONS,
    Tree,
    count_factors,
)

_FIRST_STRENGTH = 8.0  # of α and β, in rows
_STRENGTH_RATIO = 2.5  # between the values tried: the likelihood is flat within it
_WEAKEST, _STRONGEST = 0.01, 20_000.0  # as good as no shrinkage, and as no departure from the shared transitions
# The rows that judge each value of α and β: enough to tell neighbouring ones apart, and fewer in a wide table.
_TUNING_ROWS, _FEWEST_TUNING_ROWS, _TUNING_CELLS = 1500, 600, 30_000
_NEGLIGIBLE_RESP = 0.02  # a row with less in a component is not worth leaving out of it
_LEAST_GAIN = 0.01  # nats, for which α or β moves


class States(NamedTuple):
    """The discrete cells, and the components' statistics of them, which each M step overwrites."""

    layout: Ints
    transitions: Floats
    marginals: Floats
    observed: Ints  # (n, columns), −1 where a cell is not observed
    filled: Ints  # the same, with a draw in each gap
    incomplete: Ints  # the rows that have a gap
    entries: NDArray[np.uint32]  # (n, ·): the factors whose product is a row's probability, over the transitions'
    strengths: Floats  # (columns, 2): α and β
    counts: Floats  # (K, factors): the weight of the rows that use each factor
    log_factors: Floats  # (K, factors)
    state_counts: Floats  # (K, states + 1): N[c] for every column, and then the component's count
    expected_counts: Floats  # (K, states): E[c]
    normalisers: Floats  # (K, factors): of q, for parent state p at the column's FACTORS + p

    @classmethod
    def of(cls, tree: Tree, observed: Ints, components: int, rng: np.random.Generator) -> "States":
        """Room for a run of EM. Each gap starts as a draw from the shared transitions."""
        (n, columns), factors, states = observed.shape, count_factors(tree.layout), len(tree.marginals)
        filled, incomplete = observed.copy(), np.flatnonzero((observed < 0).any(axis=1))
        if len(incomplete):
            drawn, uniforms = observed[incomplete], rng.random((len(incomplete), columns))
            alike = np.zeros(len(incomplete), np.int64)
            draw(tree.layout, tree.transitions, np.ones((factors, 1)), observed[incomplete], alike, uniforms, drawn)
            filled[incomplete] = drawn
        entries = np.empty((n, columns + np.count_nonzero(tree.layout[:, STRIDE] == 0)), np.uint32)
        if columns:
            _find_entries(tree.layout, filled, np.arange(n), entries)
        tables = (np.zeros((components, width)) for width in (factors, factors, states + 1, states, factors))
        return cls(*tree, observed, filled, incomplete, entries, np.full((columns, 2), _FIRST_STRENGTH), *tables)


@compiled
def _find_entries(layout: Ints, filled: Ints, rows: Ints, entries: NDArray[np.uint32]) -> None:
    """Write the `entries` of `rows`: a factor for each column, and then a normaliser for each that has lifts."""
    for a in range(len(rows)):
        i, extra = rows[a], len(layout)
        for j in range(len(layout)):
            p = filled[i, layout[j, PARENT]] if layout[j, PARENT] >= 0 else 0
            entries[i, j] = layout[j, FACTORS] + p * layout[j, STRIDE] + filled[i, j]
            if not layout[j, STRIDE]:
                entries[i, extra] = layout[j, FACTORS] + layout[j, SIZE] + p
                extra += 1


@on_demand
def maximise_states(states: States, pairs: Pairs, tunes: bool) -> None:
    """The M step, which overwrites the counts and the factors. If it `tunes`, α and β are chosen again too."""
    _count_states(states, pairs)
    if tunes:
        _tune_strengths(states, pairs)
    _set_factors(states)


@compiled
def _count_states(states: States, pairs: Pairs) -> None:
    """Each component's counts, and those that its parents' states would predict."""
    layout, entries, transitions = states.layout, states.entries, states.transitions
    for k in range(len(states.counts)):
        counts, state_counts, expected = states.counts[k], states.state_counts[k], states.expected_counts[k]
        _clear(counts)
        _clear(state_counts)
        _clear(expected)
        for pair in range(pairs.starts[k], pairs.starts[k + 1]):
            row, resp = pairs.rows[pair], pairs.resp[pair]
            state_counts[-1] += resp
            for e in range(entries.shape[1]):
                counts[entries[row, e]] += resp
        for j in range(len(layout)):
            size, stride, start, first = layout[j, SIZE], layout[j, STRIDE], layout[j, FACTORS], layout[j, STATES]
            for p in range(layout[j, PARENT_SIZE]):
                parent_count = 0.0 if stride else counts[start + size + p]
                for c in range(size if stride or p == 0 else 0):
                    state_counts[first + c] += counts[start + p * stride + c]
                    parent_count += counts[start + p * stride + c] if stride else 0.0
                shared = np.uint64(layout[j, TRANSITIONS] + p * size)
                for c in range(np.uint64(size if parent_count > 0 else 0)):
                    expected[np.uint64(first) + c] += parent_count * transitions[shared + c]


@compiled
def _clear(values: Floats) -> None:
    for a in range(len(values)):
        values[a] = 0.0


@compiled
def _find_lifts(states: States, k: int, j: int, out: Floats) -> None:
    """Write (N[c] + α·π[c])/(E[c] + α·π[c]) for each state of column j, in component k."""
    first, alpha = np.uint64(states.layout[j, STATES]), states.strengths[j, 0]
    for c in range(np.uint64(states.layout[j, SIZE])):
        prior = alpha * states.marginals[first + c]
        out[c] = (states.state_counts[k, first + c] + prior) / (states.expected_counts[k, first + c] + prior)


@compiled
def _normaliser(states: States, j: int, p: int, lifts: Floats) -> float:
    """Σ T[p, c]·lifts[c], over the states of column j."""
    size, total = states.layout[j, SIZE], 0.0
    shared = np.uint64(states.layout[j, TRANSITIONS] + p * size)
    for c in range(np.uint64(size)):
        total += states.transitions[shared + c] * lifts[c]
    return total


@compiled
def _set_factors(states: States) -> None:
    """Each component's factors and normalisers, from its counts."""
    layout, transitions = states.layout, states.transitions
    lifts = np.empty(len(states.marginals))
    for k in range(len(states.counts)):
        counts, state_counts = states.counts[k], states.state_counts[k]
        factors, normalisers = states.log_factors[k], states.normalisers[k]
        for j in range(len(layout)):
            size, start, beta = layout[j, SIZE], layout[j, FACTORS], states.strengths[j, 1]
            _find_lifts(states, k, j, lifts)
            for c in range(np.uint64(size)):
                factors[np.uint64(start) + c] = lifts[c]
            for p in range(layout[j, PARENT_SIZE]):
                normalisers[start + p] = normaliser = _normaliser(states, j, p, lifts)
                if not layout[j, STRIDE]:
                    factors[start + size + p] = 1 / normaliser
                    continue
                total = state_counts[layout[layout[j, PARENT], STATES] + p] + beta
                shared, line = np.uint64(layout[j, TRANSITIONS] + p * size), np.uint64(start + p * size)
                for c in range(np.uint64(size)):
                    own = counts[line + c] / transitions[shared + c]
                    factors[line + c] = (own + beta * lifts[c] / normaliser) / total
        for e in range(len(factors)):
            factors[e] = log(factors[e])


@compiled
def _leave_out(
    states: States, k: int, j: int, rows: RowNumbers, resp: Floats, normalisers: Floats, out: Floats
) -> None:
    """Multiply `out` by component k's factor for each row's cell in column j, had the row not added `resp` to the
    counts. `normalisers` are those of q, for each state of the parent."""
    layout, filled, transitions, marginals = states.layout, states.filled, states.transitions, states.marginals
    counts, state_counts, expected = states.counts, states.state_counts, states.expected_counts
    # Unsigned, so that no index is checked for a negative. A root reads its own cell for its parent's, and ignores it.
    component, column, has_parent = np.uint64(k), np.uint64(j), np.uint64(layout[j, PARENT] >= 0)
    parent = np.uint64(layout[j, PARENT] if has_parent else j)
    size, has_pairs = np.uint64(layout[j, SIZE]), layout[j, STRIDE] > 0
    first_state, first_parent_state = np.uint64(layout[j, STATES]), np.uint64(layout[parent, STATES])
    first_transition, first_factor = np.uint64(layout[j, TRANSITIONS]), np.uint64(layout[j, FACTORS])
    alpha, beta = states.strengths[j, 0], states.strengths[j, 1]
    for a in range(len(rows)):
        c, p = np.uint64(filled[rows[a], column]), np.uint64(filled[rows[a], parent]) * has_parent
        shared, prior = transitions[first_transition + p * size + c], alpha * marginals[first_state + c]
        above = max(state_counts[component, first_state + c] - resp[a], 0.0) + prior
        below = max(normalisers[p] * (expected[component, first_state + c] + prior) - shared * resp[a], shared * above)
        if has_pairs:
            pair_count = max(counts[component, first_factor + p * size + c] - resp[a], 0.0)
            parent_count = max(state_counts[component, first_parent_state + p] - resp[a], 0.0)
            above, below = pair_count * below + beta * above * shared, (parent_count + beta) * shared * below
        out[a] *= above / below


@on_demand
def add_log_probabilities(states: States, k: int, rows: RowNumbers, resp: Floats, out: Floats) -> None:
    """Add to `out` the log-probability of each row's states in component k, less what all components share.

    Each row is left out of the component, to which it added `resp`. An empty `resp` stands for zeros.
    """
    layout, entries, log_factors = states.layout, states.entries, states.log_factors[k]
    places, left_out, their_resp = np.empty(len(resp), np.uint64), np.empty(len(resp), np.uint32), np.empty(len(resp))
    count = 0
    for a in range(len(rows)):
        if len(resp) and resp[a] > _NEGLIGIBLE_RESP:
            places[count], left_out[count], their_resp[count], count = a, rows[a], resp[a], count + 1
        else:
            total = 0.0
            for e in range(entries.shape[1]):
                total += log_factors[entries[rows[a], e]]
            out[a] += total
    left_out, products, totals = left_out[:count], np.full(count, 1.0), np.zeros(count)
    for j in range(len(layout)):
        _leave_out(states, k, j, left_out, their_resp, states.normalisers[k, layout[j, FACTORS] :], products)
        if (j + 1) % FACTORS_PER_LOG == 0 or j + 1 == len(layout):
            for a in range(count):
                totals[a], products[a] = totals[a] + log(products[a]), 1.0
    for a in range(count):
        out[places[a]] += totals[a]


@compiled
def _column_likelihood(states: States, j: int, starts: Ints, rows: RowNumbers, resp: Floats) -> float:
    """The leave-one-out log-likelihood of column j at its present α and β, over some pairs laid out as in `Pairs`."""
    layout, total = states.layout, 0.0
    parent, lifts, factors = layout[j, PARENT], np.empty(layout[j, SIZE]), np.full(len(rows), 1.0)
    normalisers, found_for = np.empty(layout[j, PARENT_SIZE]), np.full(layout[j, PARENT_SIZE], -1)
    for k in range(len(starts) - 1):
        if starts[k] == starts[k + 1]:
            continue
        _find_lifts(states, k, j, lifts)
        for a in range(starts[k], starts[k + 1]):
            p = states.filled[rows[a], parent] if parent >= 0 else 0
            if found_for[p] != k:
                normalisers[p], found_for[p] = _normaliser(states, j, p, lifts), k
        part = slice(starts[k], starts[k + 1])
        _leave_out(states, k, j, rows[part], resp[part], normalisers, factors[part])
    for a in range(len(rows)):
        factors[a] = factors[a] if states.observed[rows[a], j] >= 0 else 1.0
    for a in range(len(rows)):
        total += log(factors[a])
    return total


@compiled
def _tune_strengths(states: States, pairs: Pairs) -> None:
    """Move each column's α and β up or down for as long as the leave-one-out likelihood rises."""
    count = min(len(states.filled), _TUNING_ROWS, max(_FEWEST_TUNING_ROWS, _TUNING_CELLS // len(states.layout)))
    starts, rows, resp = np.zeros(len(pairs.starts), np.int64), np.empty(count, np.uint32), np.empty(count)
    spacing, taken, passed = add_up(pairs.resp) / count, 0, 0.0
    for k in range(len(pairs.starts) - 1):  # a systematic sample of the pairs, by their responsibility
        for pair in range(pairs.starts[k], pairs.starts[k + 1]):
            passed += pairs.resp[pair]
            while taken < count and (taken + 0.5) * spacing < passed:
                rows[taken], resp[taken], taken = pairs.rows[pair], pairs.resp[pair], taken + 1
        starts[k + 1] = taken
    rows = rows[:taken]
    for j in range(len(states.layout)):
        best = _column_likelihood(states, j, starts, rows, resp)
        for which in range(2 if states.layout[j, STRIDE] else 1):
            start = states.strengths[j, which]
            for ratio in (_STRENGTH_RATIO, 1 / _STRENGTH_RATIO):
                kept = states.strengths[j, which]
                while _WEAKEST < kept * ratio < _STRONGEST:
                    states.strengths[j, which] = kept * ratio
                    likelihood = _column_likelihood(states, j, starts, rows, resp)
                    if not likelihood > best + _LEAST_GAIN:
                        break
                    best, kept = likelihood, kept * ratio
                states.strengths[j, which] = kept
                if kept != start:
                    break


@on_demand
def redraw_gaps(states: States, pairs: Pairs, rng: np.random.Generator) -> None:
    """Draw a component for each row with an unobserved state, and then those states from it."""
    (n, columns), incomplete = states.observed.shape, states.incomplete
    chosen, passed = np.full(n, -1), np.full(n, np.nan)  # a row's component, and its weight in those seen so far
    for a in range(len(incomplete)):
        passed[incomplete[a]] = 0.0
    for k in range(len(pairs.starts) - 1):
        for pair in range(pairs.starts[k], pairs.starts[k + 1]):
            row = pairs.rows[pair]
            passed[row] += pairs.resp[pair]
            if not math.isnan(passed[row]) and rng.random() * passed[row] <= pairs.resp[pair]:
                chosen[row] = k
    shape, factors = (len(incomplete), columns), np.empty((states.log_factors.shape[1], 1))
    rows, alike = np.empty(len(incomplete), np.int64), np.zeros(len(incomplete), np.int64)
    observed, drawn, uniforms = np.empty(shape, np.int64), np.empty(shape, np.int64), np.empty(shape)
    for k in range(len(pairs.starts) - 1):  # one at a time, so that its factors are adjacent in memory
        count = 0
        for pair in range(pairs.starts[k], pairs.starts[k + 1]):
            row = pairs.rows[pair]
            if chosen[row] == k:
                for j in range(columns):
                    observed[count, j] = states.observed[row, j]
                    uniforms[count, j] = rng.random() if observed[count, j] < 0 else 0.0
                rows[count], count = row, count + 1
        for e in range(len(factors)):
            factors[e, 0] = exp(states.log_factors[k, e])
        draw(states.layout, states.transitions, factors, observed[:count], alike, uniforms, drawn)
        for a in range(count):
            for j in range(columns):
                states.filled[rows[a], j] = drawn[a, j]
    _find_entries(states.layout, states.filled, incomplete, states.entries)
