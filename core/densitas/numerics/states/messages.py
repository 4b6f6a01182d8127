"""Exact inference on a tree of states, by passing messages along its edges, for a range of components at once.

A row is an integer for each column, and −1 where it is not observed. `factors` is (factors, K), and the column of each
component is laid out as `tree.py` describes. Loops run along the components.
"""

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.numerics.compiled import compiled, exp, in_order, log
from densitas.numerics.states.tree import FACTORS, ORDER, PARENT, PARENT_SIZE, SIZE, STATES, STRIDE, TRANSITIONS

_FACTORS_PER_LOG = 8  # probabilities that are multiplied before a logarithm is taken: too few to underflow
_NO_TARGET = np.int64(-1)  # not a literal, for which Numba would compile another copy
_LEAST_BELIEF = 1e-300  # to which one that has underflowed is raised
_PRODUCT, _LOG, _SUM, _SPARE = -1, -2, -3, -4  # the last lines of a workspace


@compiled
def workspace(layout: Ints, components: int) -> Floats:
    """Room for a belief in each state of each column, and a few running figures, for that many components."""
    return np.empty((layout[-1, STATES] + layout[-1, SIZE] - _SPARE, components))


@compiled
def _take_logs(work: Floats, width: int) -> None:
    for k in range(width):
        work[_LOG, k] += log(work[_PRODUCT, k])
        work[_PRODUCT, k] = 1.0


@compiled
def _send_all(
    layout: Ints, transitions: Floats, factors: Floats, j: int, upward: bool, first: int, width: int, work: Floats
) -> Floats:
    """The message over an edge with lifts and with both ends unobserved. Its many pairs make one matrix product."""
    size, parent_size, lifts = layout[j, SIZE], layout[j, PARENT_SIZE], layout[j, FACTORS]
    shared = transitions[layout[j, TRANSITIONS] : layout[j, TRANSITIONS] + parent_size * size].reshape(
        parent_size, size
    )
    beliefs = layout[j if upward else layout[j, PARENT], STATES]
    sent, received = (
        np.empty((size if upward else parent_size, width)),
        np.empty((parent_size if upward else size, width)),
    )
    for state in range(len(sent)):
        for k in range(width):
            sent[state, k] = work[beliefs + state, k] * factors[lifts + (0 if upward else size) + state, first + k]
    if upward:
        np.dot(shared, sent, received)
    else:
        np.dot(shared.T, sent, received)
    for state in range(len(received)):
        for k in range(width):
            received[state, k] *= factors[lifts + (size if upward else 0) + state, first + k]
    return received


@compiled
def _send(
    layout: Ints,
    transitions: Floats,
    factors: Floats,
    row: Ints,
    j: int,
    upward: bool,
    first: int,
    width: int,
    work: Floats,
) -> None:
    """Send a message over the edge above column j, up to its parent or down from it.

    An observed receiver's message goes into the running product. An unobserved one's goes into its beliefs, which
    are then scaled to sum to 1, with the scale going into the product.
    """
    parent, size, stride, start = layout[j, PARENT], layout[j, SIZE], layout[j, STRIDE], layout[j, FACTORS]
    sender, receiver = (j, parent) if upward else (parent, j)
    sent, received = row[sender] if sender >= 0 else 0, row[receiver] if receiver >= 0 else 0
    is_product = sent < 0 and received < 0 and not stride
    sums = _send_all(layout, transitions, factors, j, upward, first, width, work) if is_product else work
    for k in range(width):
        work[_SUM, k] = 0.0
    for to in range(max(received, 0), layout[receiver, SIZE] if received < 0 else received + 1):
        for k in range(width):
            work[_SPARE, k] = sums[to, k] if is_product else 0.0
        for source in range(max(sent, 0), 0 if is_product else layout[sender, SIZE] if sent < 0 else sent + 1):
            p, c = (to, source) if upward else (source, to)
            shared, line = transitions[layout[j, TRANSITIONS] + p * size + c], start + p * stride + c
            belief, normaliser = layout[sender, STATES] + source if sent < 0 else 0, 0 if stride else start + size + p
            for k in range(np.uint64(width)):
                component = np.uint64(first) + k
                term = shared * factors[line, component] * (1.0 if stride else factors[normaliser, component])
                work[_SPARE, k] += term * (work[belief, k] if sent < 0 else 1.0)
        if received < 0:
            belief = layout[receiver, STATES] + to
            for k in range(width):
                work[_SPARE, k] *= work[belief, k]
                work[belief, k] = work[_SPARE, k]
        for k in range(width):
            work[_SUM, k] += work[_SPARE, k]
    for k in range(width):
        work[_PRODUCT, k] *= work[_SUM, k]
        work[_SUM, k] = 1 / work[_SUM, k]
    if received < 0:
        for belief in range(layout[receiver, STATES], layout[receiver, STATES] + layout[receiver, SIZE]):
            for k in range(width):
                work[belief, k] *= work[_SUM, k]


@compiled
def _collect(
    layout: Ints,
    transitions: Floats,
    factors: Floats,
    row: Ints,
    target: int | np.int64,
    first: int,
    width: int,
    work: Floats,
) -> Bools:
    """Gather the row's evidence at the roots or, for an unobserved `target` column, there.

    `work[_LOG]` gets the log-probability of the observed states. Returns which unobserved columns have beliefs: one
    with nothing observed below it sends nothing, and is passed over.
    """
    columns = len(layout)
    has_beliefs, is_above_target = np.zeros(columns, np.bool_), np.zeros(columns, np.bool_)
    j = target
    while j >= 0 and row[j] < 0:
        has_beliefs[j] = is_above_target[j] = True
        j = layout[j, PARENT]
    for place in range(columns - 1, -1, -1):
        j = layout[place, ORDER]
        parent = layout[j, PARENT]
        if parent >= 0 and row[parent] < 0 and (row[j] >= 0 or has_beliefs[j]):
            has_beliefs[parent] = True
        if has_beliefs[j]:
            for belief in range(layout[j, STATES], layout[j, STATES] + layout[j, SIZE]):
                for k in range(width):
                    work[belief, k] = 1.0
    for k in range(width):
        work[_PRODUCT, k], work[_LOG, k] = 1.0, 0.0
    sent = 0
    for step in range(2 * columns):  # up from the leaves, and then down to the target
        upward = step < columns
        j = layout[columns - 1 - step if upward else step - columns, ORDER]
        if (row[j] >= 0 or has_beliefs[j]) and upward != is_above_target[j]:
            _send(layout, transitions, factors, row, j, upward, first, width, work)
            sent += 1
            if sent % _FACTORS_PER_LOG == 0:
                _take_logs(work, width)
    _take_logs(work, width)
    return has_beliefs


@compiled
def add_log_probabilities(
    layouts: Ints, transitions: Floats, factors: Floats, starts: Ints, rows: Ints, out: Floats
) -> None:
    """Add log P(observed states | k) to `out`, (n, K). Tree t has components starts[t] to starts[t + 1]."""
    for t in range(len(layouts)):
        layout, first, width = layouts[t], starts[t], starts[t + 1] - starts[t]
        work = workspace(layout, width)
        for i in range(len(rows)):
            if _is_complete(rows[i]):
                work[_PRODUCT], work[_LOG] = 1.0, 0.0
                for j in range(0, len(layout), _FACTORS_PER_LOG):
                    _multiply(layout, transitions, factors, rows[i], j, j + _FACTORS_PER_LOG, first, work[_PRODUCT])
                    _take_logs(work, width)
            else:
                _collect(layout, transitions, factors, rows[i], _NO_TARGET, first, width, work)
            for k in range(np.uint64(width)):
                out[i, np.uint64(first) + k] += work[_LOG, k]


@compiled
def multiply_by_probabilities(
    layouts: Ints, transitions: Floats, factors: Floats, starts: Ints, rows: Ints, out: Floats
) -> None:
    """As `add_log_probabilities`, without the logarithms."""
    for t in range(len(layouts)):
        layout, first, width = layouts[t], starts[t], starts[t + 1] - starts[t]
        work = workspace(layout, width)
        for i in range(len(rows)):
            line = out[i, first : first + width]
            if _is_complete(rows[i]):
                _multiply(layout, transitions, factors, rows[i], np.int64(0), len(layout), first, line)
            else:
                _collect(layout, transitions, factors, rows[i], _NO_TARGET, first, width, work)
                for k in range(width):
                    line[k] *= exp(work[_LOG, k])


@in_order
def _is_complete(row: Ints) -> bool:
    least = 0
    for j in range(len(row)):
        least = min(least, row[j])
    return least == 0


@compiled
def _multiply(
    layout: Ints,
    transitions: Floats,
    factors: Floats,
    row: Ints,
    start: int | np.int64,
    stop: int,
    first: int,
    out: Floats,
) -> None:
    """Multiply `out` by the probabilities of columns `start` to `stop` of a complete row, which needs no messages."""
    for j in range(start, min(stop, len(layout))):
        p = row[layout[j, PARENT]] if layout[j, PARENT] >= 0 else 0
        size, stride = layout[j, SIZE], layout[j, STRIDE]
        shared = transitions[layout[j, TRANSITIONS] + p * size + row[j]]
        line, normaliser = layout[j, FACTORS] + p * stride + row[j], layout[j, FACTORS] + size + p
        if stride:
            for k in range(np.uint64(len(out))):
                out[k] *= shared * factors[line, np.uint64(first) + k]
        else:
            for k in range(np.uint64(len(out))):
                out[k] *= shared * factors[line, np.uint64(first) + k] * factors[normaliser, np.uint64(first) + k]


@compiled
def posterior(
    layouts: Ints, transitions: Floats, factors: Floats, starts: Ints, rows: Ints, target: int, resp: Floats
) -> Floats:
    """The probability of each state of the unobserved column `target`, (n, states), given responsibilities (n, K)."""
    out = np.zeros((len(rows), layouts[0, target, SIZE]))
    for t in range(len(layouts)):
        layout, first, width = layouts[t], starts[t], starts[t + 1] - starts[t]
        work = workspace(layout, width)
        for i in range(len(rows)):
            _collect(layout, transitions, factors, rows[i], target, first, width, work)
            for c in range(out.shape[1]):
                total, belief = 0.0, layout[target, STATES] + c
                for k in range(np.uint64(width)):
                    total += resp[i, np.uint64(first) + k] * work[belief, k]
                out[i, c] += total
    return out


@compiled
def surprises(layouts: Ints, transitions: Floats, factors: Floats, starts: Ints, rows: Ints, resp: Floats) -> Floats:
    """(n, columns): 1/P(each state | the rest of its row), given responsibilities (n, K). It is 1 where unobserved."""
    out, row = np.zeros(rows.shape), np.empty(rows.shape[1], np.int64)
    for t in range(len(layouts)):
        layout, first, width = layouts[t], starts[t], starts[t + 1] - starts[t]
        work, family = workspace(layout, width), np.empty(len(layout), np.int64)
        for j in range(len(layout)):
            count, beliefs = 0, layout[j, STATES]
            for other in range(len(layout)):  # the column and its children, whose probabilities depend on its state
                if other == j or layout[other, PARENT] == j:
                    family[count], count = other, count + 1
            for i in range(len(rows)):
                for other in range(len(layout)):
                    row[other] = rows[i, other]
                least = row[layout[j, PARENT]] if layout[j, PARENT] >= 0 else 0
                for member in family[:count]:
                    least = min(least, row[member])
                work[_SUM] = 0.0 if least >= 0 else 1.0
                for state in range(layout[j, SIZE] if least >= 0 else 0):
                    row[j], work[beliefs + state] = state, 1.0
                    for member in family[:count]:
                        _multiply(layout, transitions, factors, row, member, member + 1, first, work[beliefs + state])
                    for k in range(width):
                        work[_SUM, k] += work[beliefs + state, k]
                if least < 0 and rows[i, j] >= 0:
                    row[j] = -1
                    _collect(layout, transitions, factors, row, j, first, width, work)
                    work[_SUM] = 1.0
                total, own = 0.0, beliefs + rows[i, j] if rows[i, j] >= 0 else len(work) + _SUM
                for k in range(np.uint64(width)):
                    total += resp[i, np.uint64(first) + k] * work[_SUM, k] / max(work[own, k], _LEAST_BELIEF)
                out[i, j] += total
    return out


@compiled
def draw(
    layout: Ints, transitions: Floats, factors: Floats, rows: Ints, components: Ints, uniforms: Floats, out: Ints
) -> None:
    """Complete each of `rows` into `out`, with a draw from its component given its observed states.

    `uniforms` has the shape of `rows`. Adjacent rows with the same component and states share their messages.
    """
    work, has_beliefs = workspace(layout, 1), np.zeros(len(layout), np.bool_)
    cumulative = np.empty(len(work))
    for i in range(len(rows)):
        k, is_repeat = components[i], i > 0 and components[i] == components[i - 1]
        for j in range(len(layout)):
            is_repeat &= rows[i, j] == rows[i - 1, j]
        if not is_repeat:
            has_beliefs = _collect(layout, transitions, factors, rows[i], _NO_TARGET, k, 1, work)
        for place in range(len(layout)):
            j = layout[place, ORDER]
            out[i, j] = rows[i, j]
            if rows[i, j] >= 0:
                continue
            p, size, total = out[i, layout[j, PARENT]] if layout[j, PARENT] >= 0 else 0, layout[j, SIZE], 0.0
            shared, line = layout[j, TRANSITIONS] + p * size, layout[j, FACTORS] + p * layout[j, STRIDE]
            for c in range(size):
                belief = work[layout[j, STATES] + c, 0] if has_beliefs[j] else 1.0
                total += transitions[shared + c] * factors[line + c, k] * belief
                cumulative[c] = total
            c = 0
            while c < size - 1 and cumulative[c] <= uniforms[i, j] * total:
                c += 1
            out[i, j] = c


@compiled
def normalise(layout: Ints, transitions: Floats, factors: Floats, first: int, last: int) -> None:
    """Scale the factors of components `first` to `last`, so that each conditional distribution sums to 1."""
    totals = np.empty(last - first)
    for j in range(len(layout)):
        size, stride, start = layout[j, SIZE], layout[j, STRIDE], layout[j, FACTORS]
        for p in range(layout[j, PARENT_SIZE]):
            totals[:] = 0.0
            for c in range(size):
                shared, line = transitions[layout[j, TRANSITIONS] + p * size + c], factors[start + p * stride + c]
                for k in range(np.uint64(len(totals))):
                    totals[k] += shared * line[np.uint64(first) + k]
            for c in range(size if stride else 1):
                line = factors[start + p * stride + c if stride else start + size + p]
                for k in range(len(totals)):
                    line[first + k] = (line[first + k] if stride else 1.0) / totals[k]
