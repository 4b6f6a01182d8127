"""Exact inference on a tree of states, by passing messages along its edges, for a range of components at once.

A row is an integer for each column, and −1 where it is not observed. `factors` is (factors, K), and the column of each
component is laid out as `tree.py` describes. Loops run along the components.
"""

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, exp, in_order, log, on_demand
from densitas.numerics.pieces import find
from densitas.numerics.states.tree import FACTORS, ORDER, PARENT, PARENT_SIZE, SIZE, STATES, STRIDE, TRANSITIONS

FACTORS_PER_LOG = 8  # probabilities that are multiplied before a logarithm is taken: too few to underflow
_LEAST_BELIEF = 1e-300  # to which one that has underflowed is raised
# A workspace has a line for the belief in each state of each column. Counting back from its end, it then has: a running
# product; the logarithm of earlier products; a message's sum over the receiver's states; the message to one state; and
# for column j, at _SCALES − j, the factor that makes its beliefs sum to 1.
_PRODUCT, _LOG, _SUM, _MESSAGE, _SCALES = -1, -2, -3, -4, -5
# What `_collect` is for, if not for the beliefs of one target column.
_FOR_PROBABILITY, _FOR_DRAW = -1, -2
# A column's role. A silent one is observed, or has nothing observed below it, or is cut off from the target by one that
# is observed. A path leads down to the target.
_SILENT, _BELIEVES, _ON_PATH = 0, 1, 2


@compiled
def _workspace(layout: Ints, components: int) -> tuple[Floats, Ints]:
    """Room for the beliefs of that many components, and for each column's role."""
    lines = layout[-1, STATES] + layout[-1, SIZE] + len(layout) - _MESSAGE
    return np.empty((lines, components)), np.empty(len(layout), np.int64)


@compiled
def _fill(work: Floats, start: int, stop: int, value: float) -> None:
    for line in range(start, stop):
        for k in range(work.shape[1]):
            work[line, k] = value


@compiled
def _take_logs(work: Floats) -> None:
    """Move the running product into the running logarithm."""
    for k in range(work.shape[1]):
        work[_LOG, k] += log(work[_PRODUCT, k])
        work[_PRODUCT, k] = 1.0


@in_order
def _factor(factors: Floats, line: int, normaliser: int, k: np.uint64) -> float:
    """Component k's factor for a pair of states. `normaliser` is 0 where each pair has a factor of its own."""
    return float(factors[line, k] * factors[normaliser, k] if normaliser else factors[line, k])


@compiled
def _multiply(layout: Ints, transitions: Floats, factors: Floats, row: Ints, j: int, first: int, out: Floats) -> None:
    """Multiply `out` by the probability of column j's state given its parent's. Both must be observed."""
    p = row[layout[j, PARENT]] if layout[j, PARENT] >= 0 else 0
    size, stride = layout[j, SIZE], layout[j, STRIDE]
    shared = transitions[layout[j, TRANSITIONS] + p * size + row[j]]
    line, normaliser = layout[j, FACTORS] + p * stride + row[j], 0 if stride else layout[j, FACTORS] + size + p
    for k in range(np.uint64(len(out))):
        out[k] *= shared * _factor(factors, line, normaliser, np.uint64(first) + k)


@compiled
def _send_all(
    layout: Ints, transitions: Floats, factors: Floats, j: int, upward: bool, first: int, work: Floats
) -> Floats:
    """The message over an edge with lifts and with both ends unobserved. Its many pairs make one matrix product."""
    size, parent_size, start, width = layout[j, SIZE], layout[j, PARENT_SIZE], layout[j, TRANSITIONS], work.shape[1]
    shared = transitions[start : start + parent_size * size].reshape(parent_size, size)
    lifts, normalisers = layout[j, FACTORS], layout[j, FACTORS] + size
    beliefs, before, after = layout[j, STATES], lifts, normalisers
    if not upward:
        beliefs, before, after = layout[layout[j, PARENT], STATES], normalisers, lifts
    sent = np.empty((size if upward else parent_size, width))
    received = np.empty((parent_size if upward else size, width))
    for state in range(len(sent)):
        for k in range(np.uint64(width)):
            sent[state, k] = work[beliefs + state, k] * factors[before + state, np.uint64(first) + k]
    if upward:
        np.dot(shared, sent, received)
    else:
        np.dot(shared.T, sent, received)
    for state in range(len(received)):
        for k in range(np.uint64(width)):
            received[state, k] *= factors[after + state, np.uint64(first) + k]
    return received


@compiled
def _send(
    layout: Ints, transitions: Floats, factors: Floats, row: Ints, j: int, upward: bool, first: int, work: Floats
) -> None:
    """Send a message over the edge above column j, up to its parent or down from it. One end at least is unobserved.

    An observed receiver's message goes into the running product. An unobserved one's goes into its beliefs, and their
    sum into the product.
    """
    parent, size, stride, start = layout[j, PARENT], layout[j, SIZE], layout[j, STRIDE], layout[j, FACTORS]
    sender, receiver, width = j if upward else parent, parent if upward else j, work.shape[1]
    sent, received = row[sender] if sender >= 0 else 0, row[receiver] if receiver >= 0 else 0
    is_matrix_product = sent < 0 and received < 0 and not stride
    messages = _send_all(layout, transitions, factors, j, upward, first, work) if is_matrix_product else work
    scale = _SCALES - receiver
    _fill(work, _MESSAGE, _SUM + 1, 0.0)
    for to in range(max(received, 0), layout[receiver, SIZE] if received < 0 else received + 1):
        belief = layout[receiver, STATES] + to
        for k in range(width if is_matrix_product else 0):
            work[_MESSAGE, k] = messages[to, k]
        for source in range(max(sent, 0), 0 if is_matrix_product else layout[sender, SIZE] if sent < 0 else sent + 1):
            p, c = to if upward else source, source if upward else to
            shared, line = transitions[layout[j, TRANSITIONS] + p * size + c], start + p * stride + c
            normaliser, source_belief = 0 if stride else start + size + p, layout[sender, STATES] + source
            if sent < 0:
                for k in range(np.uint64(width)):
                    factor = _factor(factors, line, normaliser, np.uint64(first) + k)
                    work[_MESSAGE, k] += shared * factor * work[source_belief, k]
            else:  # the message's only term, which goes straight into the belief
                for k in range(np.uint64(width)):
                    work[belief, k] *= (
                        shared * _factor(factors, line, normaliser, np.uint64(first) + k) * work[scale, k]
                    )
                    work[_SUM, k] += work[belief, k]
        for k in range(width if sent < 0 and received < 0 else 0):
            value = work[belief, k] * work[scale, k] * work[_MESSAGE, k]
            work[belief, k], work[_SUM, k], work[_MESSAGE, k] = value, work[_SUM, k] + value, 0.0
    total = _SUM if received < 0 else _MESSAGE
    for k in range(width):
        work[_PRODUCT, k] *= work[total, k] * (work[_SCALES - sender, k] if sent < 0 else 1.0)
    for k in range(width if received < 0 else 0):
        work[scale, k] = 1 / work[_SUM, k]


@on_demand
def _collect(
    layout: Ints, transitions: Floats, factors: Floats, row: Ints, target: int, first: int, work: Floats, roles: Ints
) -> None:
    """Gather the row's evidence at an unobserved `target` column, or else at the roots, and write the `roles`.

    Only `_FOR_PROBABILITY` visits the edges into observed columns. It leaves the row's log-probability in `work[_LOG]`.
    """
    columns = len(layout)
    for j in range(columns):
        roles[j] = _SILENT
    j = target
    while j >= 0 and row[j] < 0:
        roles[j], j = _ON_PATH, layout[j, PARENT]
    for place in range(columns - 1, -1, -1):
        j = layout[place, ORDER]
        parent = layout[j, PARENT]
        if parent >= 0 and row[parent] < 0 and (row[j] >= 0 or roles[j] != _SILENT):
            roles[parent] = max(roles[parent], _BELIEVES)
    for place in range(columns):
        j = layout[place, ORDER]
        if target >= 0 and roles[j] == _BELIEVES and (layout[j, PARENT] < 0 or roles[layout[j, PARENT]] == _SILENT):
            roles[j] = _SILENT
        if roles[j] != _SILENT:
            _fill(work, layout[j, STATES], layout[j, STATES] + layout[j, SIZE], 1.0)
            _fill(work, _SCALES - j, _SCALES - j + 1, 1.0)
    _start_product(work)
    product, sent = work[_PRODUCT], 0
    for step in range(2 * columns if target >= 0 else columns):  # up from the leaves, and then down to the target
        upward = step < columns
        j = layout[columns - 1 - step if upward else step - columns, ORDER]
        parent_believes = layout[j, PARENT] >= 0 and roles[layout[j, PARENT]] != _SILENT
        if (row[j] < 0 and roles[j] == _SILENT) or upward == (roles[j] == _ON_PATH):
            continue
        if upward and not parent_believes and target != _FOR_PROBABILITY:
            continue
        if row[j] < 0 or parent_believes:
            _send(layout, transitions, factors, row, j, upward, first, work)
        else:
            _multiply(layout, transitions, factors, row, j, first, product)
        sent += 1
        if sent % FACTORS_PER_LOG == 0:
            _take_logs(work)
    if target == _FOR_PROBABILITY:
        _take_logs(work)


@compiled
def _start_product(work: Floats) -> None:
    """Set the running product to 1."""
    for k in range(work.shape[1]):
        work[_PRODUCT, k], work[_LOG, k] = 1.0, 0.0


@in_order
def _is_complete(row: Ints) -> bool:
    least = 0
    for j in range(len(row)):
        least = min(least, row[j])
    return least == 0


@compiled
def _weigh(
    layouts: Ints, transitions: Floats, factors: Floats, starts: Ints, rows: Ints, out: Floats, in_logs: bool
) -> None:
    """Give `out` each row's probability in each component. A complete row needs no messages."""
    for t in range(len(layouts)):
        layout, first, width = layouts[t], starts[t], starts[t + 1] - starts[t]
        work, roles = _workspace(layout, width)
        for i in range(len(rows)):
            row, line = rows[i], out[i, first : first + width]
            if _is_complete(row):
                product = work[_PRODUCT] if in_logs else line
                if in_logs:
                    _start_product(work)
                for j in range(len(layout)):
                    _multiply(layout, transitions, factors, row, j, first, product)
                    if in_logs and ((j + 1) % FACTORS_PER_LOG == 0 or j + 1 == len(layout)):
                        _take_logs(work)
            else:
                _collect(layout, transitions, factors, row, _FOR_PROBABILITY, first, work, roles)
                for k in range(0 if in_logs else width):
                    line[k] *= exp(work[_LOG, k])
            for k in range(width if in_logs else 0):
                line[k] += work[_LOG, k]


def add_log_probabilities(
    layouts: Ints, transitions: Floats, factors: Floats, starts: Ints, rows: Ints, out: Floats
) -> None:
    """Add log P(observed states | k) to `out`, (n, K). Tree t has components starts[t] to starts[t + 1]."""
    _weigh(layouts, transitions, factors, starts, rows, out, True)


def multiply_by_probabilities(
    layouts: Ints, transitions: Floats, factors: Floats, starts: Ints, rows: Ints, out: Floats
) -> None:
    """As `add_log_probabilities`, without the logarithms."""
    _weigh(layouts, transitions, factors, starts, rows, out, False)


@compiled
def posterior(
    layouts: Ints, transitions: Floats, factors: Floats, starts: Ints, rows: Ints, target: int, resp: Floats
) -> Floats:
    """The probability of each state of the unobserved column `target`, (n, states), given responsibilities (n, K)."""
    out = np.zeros((len(rows), layouts[0, target, SIZE]))
    for t in range(len(layouts)):
        layout, first, width = layouts[t], starts[t], starts[t + 1] - starts[t]
        work, roles = _workspace(layout, width)
        for i in range(len(rows)):
            _collect(layout, transitions, factors, rows[i], target, first, work, roles)
            for c in range(out.shape[1]):
                total, belief = 0.0, layout[target, STATES] + c
                for k in range(np.uint64(width)):
                    total += resp[i, np.uint64(first) + k] * (work[belief, k] * work[_SCALES - target, k])
                out[i, c] += total
    return out


@compiled
def surprises(layouts: Ints, transitions: Floats, factors: Floats, starts: Ints, rows: Ints, resp: Floats) -> Floats:
    """(n, columns): 1/P(each state | the rest of its row), given responsibilities (n, K). It is 1 where unobserved."""
    out, row = np.zeros(rows.shape), np.empty(rows.shape[1], np.int64)
    for t in range(len(layouts)):
        layout, first, width = layouts[t], starts[t], starts[t + 1] - starts[t]
        (work, roles), family = _workspace(layout, width), np.empty(len(layout), np.int64)
        for j in range(len(layout)):
            count, parent, beliefs = 0, layout[j, PARENT], layout[j, STATES]
            for other in range(len(layout)):  # the column and its children, whose probabilities depend on its state
                if other == j or layout[other, PARENT] == j:
                    family[count], count = other, count + 1
            for i in range(len(rows)):
                if rows[i, j] < 0:
                    out[i, j] = 1.0
                    continue
                for other in range(len(layout)):
                    row[other] = rows[i, other]
                has_blank_neighbour = parent >= 0 and row[parent] < 0
                for member in range(count):
                    has_blank_neighbour |= row[family[member]] < 0
                if has_blank_neighbour:
                    row[j] = -1
                    _collect(layout, transitions, factors, row, j, first, work, roles)
                _fill(work, _SUM, _SUM + 1, 0.0)
                for state in range(layout[j, SIZE]):
                    belief = work[beliefs + state]
                    if not has_blank_neighbour:  # it needs no messages
                        row[j] = state
                        _fill(work, beliefs + state, beliefs + state + 1, 1.0)
                        for member in range(count):
                            _multiply(layout, transitions, factors, row, family[member], first, belief)
                    for k in range(width):
                        work[_SUM, k] += belief[k]
                total, own = 0.0, beliefs + rows[i, j]
                for k in range(np.uint64(width)):
                    total += resp[i, np.uint64(first) + k] * work[_SUM, k] / max(work[own, k], _LEAST_BELIEF)
                out[i, j] += total
    return out


@on_demand
def draw(
    layout: Ints, transitions: Floats, factors: Floats, rows: Ints, components: Ints, uniforms: Floats, out: Ints
) -> None:
    """Complete each of `rows` into `out`, with a draw from its component given its observed states.

    `uniforms` has the shape of `rows`. Adjacent rows with the same component and states share their messages.
    """
    work, roles = _workspace(layout, 1)
    cumulative = np.empty(len(work))
    for i in range(len(rows)):
        k, is_repeat = components[i], i > 0 and components[i] == components[i - 1]
        for j in range(len(layout)):
            is_repeat &= rows[i, j] == rows[i - 1, j]
        if not is_repeat:
            _collect(layout, transitions, factors, rows[i], _FOR_DRAW, k, work, roles)
        for place in range(len(layout)):
            j = layout[place, ORDER]
            out[i, j] = rows[i, j]
            if rows[i, j] >= 0:
                continue
            p, size, total = out[i, layout[j, PARENT]] if layout[j, PARENT] >= 0 else 0, layout[j, SIZE], 0.0
            shared, line = layout[j, TRANSITIONS] + p * size, layout[j, FACTORS] + p * layout[j, STRIDE]
            beliefs, is_silent = layout[j, STATES], roles[j] == _SILENT
            for c in range(size):
                total += transitions[shared + c] * factors[line + c, k] * (1.0 if is_silent else work[beliefs + c, 0])
                cumulative[c] = total
            out[i, j] = find(cumulative, -1, size - 2, uniforms[i, j] * total) + 1


@compiled
def normalise(layout: Ints, transitions: Floats, factors: Floats, first: int, last: int) -> None:
    """Scale the factors of components `first` to `last`, so that each conditional distribution sums to 1."""
    for j in range(len(layout)):
        size, stride, start = layout[j, SIZE], layout[j, STRIDE], layout[j, FACTORS]
        for p in range(layout[j, PARENT_SIZE]):
            totals = np.zeros(last - first)
            for c in range(size):
                shared, line = transitions[layout[j, TRANSITIONS] + p * size + c], factors[start + p * stride + c]
                for k in range(np.uint64(len(totals))):
                    totals[k] += shared * line[np.uint64(first) + k]
            for c in range(size if stride else 1):
                line = factors[start + p * stride + c if stride else start + size + p]
                for k in range(len(totals)):
                    line[first + k] = (line[first + k] if stride else 1.0) / totals[k]
