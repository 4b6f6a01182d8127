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
from densitas.numerics.compiled import compiled, in_order, log
from densitas.numerics.em.arrays import Pairs, add_up
from densitas.numerics.states.messages import draw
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


class States(NamedTuple):
    """The discrete cells, and the components' statistics of them, which each M step overwrites."""

    layout: Ints
    transitions: Floats
    marginals: Floats
    observed: Ints  # (n, columns), −1 where a cell is not observed
    filled: Ints  # the same, with a draw in each gap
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
        _find_entries(tree.layout, filled, entries)
        tables = (np.zeros((components, width)) for width in (factors, factors, states + 1, states, factors))
        return cls(*tree, observed, filled, entries, np.full((columns, 2), _FIRST_STRENGTH), *tables)


@compiled
def _find_entries(layout: Ints, filled: Ints, entries: NDArray[np.uint32]) -> None:
    for i in range(len(filled)):
        extra = len(layout)
        for j in range(len(layout)):
            p = filled[i, layout[j, PARENT]] if layout[j, PARENT] >= 0 else 0
            entries[i, j] = layout[j, FACTORS] + p * layout[j, STRIDE] + filled[i, j]
            if not layout[j, STRIDE]:
                entries[i, extra] = layout[j, FACTORS] + layout[j, SIZE] + p
                extra += 1


@compiled
def count_states(states: States, pairs: Pairs) -> None:
    """The first half of the M step: each component's counts, and those that its parents' states would predict."""
    layout, entries, transitions = states.layout, states.entries, states.transitions
    for k in range(len(states.counts) if len(layout) else 0):
        counts, state_counts, expected = states.counts[k], states.state_counts[k], states.expected_counts[k]
        counts[:], state_counts[:], expected[:] = 0.0, 0.0, 0.0
        for pair in range(pairs.starts[k], pairs.starts[k + 1]):
            row, resp = np.uint64(pairs.rows[pair]), pairs.resp[pair]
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
def set_factors(states: States) -> None:
    """The second half of the M step: the factors, from the counts."""
    layout, transitions = states.layout, states.transitions
    lifts = np.empty(len(states.marginals))
    for k in range(len(states.counts) if len(layout) else 0):
        counts, state_counts, expected = states.counts[k], states.state_counts[k], states.expected_counts[k]
        factors, normalisers = states.log_factors[k], states.normalisers[k]
        for j in range(len(layout)):
            size, stride, start, first = layout[j, SIZE], layout[j, STRIDE], layout[j, FACTORS], layout[j, STATES]
            alpha, beta = states.strengths[j, 0], states.strengths[j, 1]
            for c in range(size):
                prior = alpha * states.marginals[first + c]
                factors[start + c] = lifts[c] = (state_counts[first + c] + prior) / (expected[first + c] + prior)
            for p in range(layout[j, PARENT_SIZE]):
                shared, normaliser = np.uint64(layout[j, TRANSITIONS] + p * size), 0.0
                for c in range(np.uint64(size)):
                    normaliser += transitions[shared + c] * lifts[c]
                normalisers[start + p] = normaliser
                if not stride:
                    factors[start + size + p] = 1 / normaliser
                    continue
                total = state_counts[layout[layout[j, PARENT], STATES] + p] + beta
                for c in range(size):
                    own = counts[start + p * size + c] / transitions[shared + np.uint64(c)]
                    factors[start + p * size + c] = (own + beta * lifts[c] / normaliser) / total
        for e in range(len(factors)):
            factors[e] = log(factors[e])


@in_order
def _factor_without(states: States, k: int, row: int, j: int, resp: float, normaliser: float) -> float:
    """Component k's factor for a row's cell in column j, had the row not added `resp` to its counts."""
    layout = states.layout
    parent, c, size = layout[j, PARENT], states.filled[row, j], layout[j, SIZE]
    p, state = states.filled[row, parent] if parent >= 0 else 0, layout[j, STATES] + c
    shared = states.transitions[layout[j, TRANSITIONS] + p * size + c]
    prior, beta = states.strengths[j, 0] * states.marginals[state], states.strengths[j, 1]
    numerator = max(states.state_counts[k, state] - resp, 0.0) + prior
    factor = numerator / max(
        normaliser * (states.expected_counts[k, state] + prior) - shared * resp, shared * numerator
    )
    if not layout[j, STRIDE]:
        return float(factor)
    pair_count = max(states.counts[k, states.entries[row, j]] - resp, 0.0)
    parent_count = max(states.state_counts[k, layout[parent, STATES] + p] - resp, 0.0)
    return float((pair_count + beta * factor * shared) / ((parent_count + beta) * shared))


@compiled
def add_log_probabilities(states: States, k: int, rows: Ints, resp: Floats, out: Floats) -> None:
    """Add to `out` the log-probability of each row's states in component k, less what all components share.

    Each row is left out of the component, to which it added `resp`. An empty `resp` stands for zeros.
    """
    layout, entries = states.layout, states.entries
    if not len(layout):
        return
    log_factors = states.log_factors[k]
    for a in range(len(rows)):
        row, total = np.uint64(rows[a]), 0.0
        if len(resp) and resp[a] > _NEGLIGIBLE_RESP:
            product = 1.0
            for j in range(len(layout)):
                p = states.filled[row, layout[j, PARENT]] if layout[j, PARENT] >= 0 else 0
                product *= _factor_without(
                    states, k, rows[a], j, resp[a], states.normalisers[k, layout[j, FACTORS] + p]
                )
                if not 1e-200 < product < 1e200:
                    total, product = total + math.log(product), 1.0
            total += log(product)
        else:
            for e in range(entries.shape[1]):
                total += log_factors[entries[row, e]]
        out[a] += total


@compiled
def _column_likelihood(states: States, j: int, components: Ints, rows: Ints, resp: Floats) -> float:
    """The leave-one-out log-likelihood of column j at its present α and β, over some pairs of component and row."""
    layout, total = states.layout, 0.0
    parent, size, first, alpha = (
        layout[j, PARENT],
        layout[j, SIZE],
        np.uint64(layout[j, STATES]),
        states.strengths[j, 0],
    )
    lifts = np.empty(size)
    for a in range(len(rows)):
        k, row = components[a], rows[a]
        if a == 0 or k != components[a - 1]:
            for c in range(np.uint64(size)):
                prior = alpha * states.marginals[first + c]
                lifts[c] = (states.state_counts[k, first + c] + prior) / (states.expected_counts[k, first + c] + prior)
        if states.observed[row, j] >= 0:
            shared = np.uint64(layout[j, TRANSITIONS] + (states.filled[row, parent] * size if parent >= 0 else 0))
            normaliser = 0.0
            for c in range(np.uint64(size)):
                normaliser += states.transitions[shared + c] * lifts[c]
            total += log(_factor_without(states, k, row, j, resp[a], normaliser))
    return total


@compiled
def tune_strengths(states: States, pairs: Pairs) -> None:
    """Move each column's α and β up or down for as long as the leave-one-out likelihood rises."""
    if not len(states.layout):
        return
    count = min(len(states.filled), _TUNING_ROWS, max(_FEWEST_TUNING_ROWS, _TUNING_CELLS // len(states.layout)))
    components, rows, resp = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    spacing, taken, passed = add_up(pairs.resp) / count, 0, 0.0
    for k in range(len(pairs.starts) - 1):  # a systematic sample of the pairs, by their responsibility
        for pair in range(pairs.starts[k], pairs.starts[k + 1]):
            passed += pairs.resp[pair]
            while taken < count and (taken + 0.5) * spacing < passed:
                components[taken], rows[taken], resp[taken] = k, pairs.rows[pair], pairs.resp[pair]
                taken += 1
    for j in range(len(states.layout)):
        best = _column_likelihood(states, j, components, rows[:taken], resp)
        for which in range(2 if states.layout[j, STRIDE] else 1):
            start = states.strengths[j, which]
            for ratio in (_STRENGTH_RATIO, 1 / _STRENGTH_RATIO):
                kept = states.strengths[j, which]
                while _WEAKEST < kept * ratio < _STRONGEST:
                    states.strengths[j, which] = kept * ratio
                    likelihood = _column_likelihood(states, j, components, rows[:taken], resp)
                    if not likelihood > best + 0.01:
                        break
                    best, kept = likelihood, kept * ratio
                states.strengths[j, which] = kept
                if kept != start:
                    break


@compiled
def factors_of(states: States) -> Floats:
    """The factors as `messages.py` takes them, (factors, K)."""
    out = np.empty((states.log_factors.shape[1], len(states.log_factors)))
    for k in range(out.shape[1]):
        for e in range(len(out)):
            out[e, k] = math.exp(states.log_factors[k, e])
    return out


@compiled
def redraw_gaps(states: States, pairs: Pairs, rng: np.random.Generator) -> None:
    """Draw a component for each row with an unobserved state, and then those states from it."""
    n, columns = states.observed.shape
    places, count = np.full(n, -1), 0
    for i in range(n):
        for j in range(columns):
            if states.observed[i, j] < 0 and places[i] < 0:
                places[i], count = count, count + 1
    if not count:
        return
    components, passed = np.zeros(count, np.int64), np.zeros(count)
    for k in range(len(pairs.starts) - 1):
        for pair in range(pairs.starts[k], pairs.starts[k + 1]):
            place = places[pairs.rows[pair]]
            if place >= 0:
                passed[place] += pairs.resp[pair]
                if rng.random() * passed[place] <= pairs.resp[pair]:
                    components[place] = k
    factors, uniforms = factors_of(states), np.empty((1, columns))
    for i in range(n):
        if places[i] >= 0:
            for j in range(columns):
                uniforms[0, j] = rng.random()
            row, component = slice(i, i + 1), components[places[i] : places[i] + 1]
            draw(
                states.layout,
                states.transitions,
                factors,
                states.observed[row],
                component,
                uniforms,
                states.filled[row],
            )
    _find_entries(states.layout, states.filled, states.entries)
