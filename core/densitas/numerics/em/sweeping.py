"""The search for pairs of row and component that have come to matter.

A table of complete numbers is *screened*: every pair is tried, in single precision, on rows that lie side by side. With
gaps or states a pair costs far more, so a component is first tried on a few rows, the *probes*.
"""

import math

import numpy as np
from numpy.typing import NDArray

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, on_demand, student_exponent
from densitas.numerics.em.arrays import BLOCK, DIAGONAL, Components, Numbers, Pairs, RowNumbers
from densitas.numerics.em.expectation import JOINING_RESP, log_constants, log_height, measure
from densitas.numerics.em.states import States, add_log_probabilities

_NEAR_RESP = 1e-5  # for a probe, at which the other rows of its owner are worth trying
_FEWEST_PROBES = 1.5  # of an owner's rows, and more as their number's root
_FEWEST_PROBED = 32  # components. Fewer are nearly all near to one another
_FARTHEST = 1e9  # standard deviations, to which the screen draws a cell in, so that no squared distance overflows
_MOST_DOF = 1e6  # as good as a Gaussian for the screen, whose bound on a distance would lose its digits with more
_COLUMNS_AT_ONCE = 4  # that the screen multiplies in one pass over a block, which saves it loads and stores

Singles = NDArray[np.float32]
Owners = NDArray[np.uint32]  # for each row, the component that has most of it


@compiled
def sweep(
    numbers: Numbers,
    states: States,
    pairs: Pairs,
    fit: Components,
    form: int,
    dof: float,
    log_densities: Floats,
    work: Floats,
    rng: np.random.Generator,
) -> Pairs:
    """Add to `pairs` those whose responsibility would now pass `JOINING_RESP`. They have none as yet."""
    (d, n), size = numbers.values.shape, len(fit.counts)
    is_screened, constants = len(numbers.gaps) == len(states.layout) == 0, log_constants(dof, d)
    blocks, reaches = _screened_rows(numbers.values, log_densities[: n if is_screened else 0], dof)
    owners, probes = np.empty(n, np.uint32), np.empty(n + 1, np.uint32)
    if not is_screened:
        choose_probes(pairs, rng, owners, probes)
    joining = np.empty(n + 1, np.uint32)  # a component's rows that pass, ascending, and then n
    # For each pair that is kept: its row, and its place in `pairs`, or −1 if it is new.
    starts, found, used = np.zeros(size + 1, np.int64), np.empty((0, 2), np.int64), 0
    for k in range(size):
        if used + n > len(found):
            found = _grown(found, used, n)
        p, last, a = pairs.starts[k], pairs.starts[k + 1], 0
        if p == last:
            joining[0] = n
        elif is_screened:
            _screen(blocks, reaches, fit, k, form, dof, float(constants[d]), joining)
        else:
            listed = pairs.rows[p:last]
            probe(numbers, states, listed, fit, k, form, dof, constants, log_densities, owners, probes, work, joining)
        while p < last or joining[a] < n:  # merge the two ascending lists
            is_listed = p < last and pairs.rows[p] <= joining[a]
            row = pairs.rows[p] if is_listed else joining[a]
            found[used, 0], found[used, 1] = row, p if is_listed else -1
            used, p, a = used + 1, p + is_listed, a + (row == joining[a])
        starts[k + 1] = used
    rows, resp, scaled_resp = np.empty(used, np.uint32), np.zeros(used), np.zeros(used)
    for p in range(used):
        rows[p], origin = found[p, 0], found[p, 1]
        if origin >= 0:
            resp[p], scaled_resp[p] = pairs.resp[origin], pairs.scaled_resp[origin]
    return Pairs(starts, rows, resp, scaled_resp)


@compiled
def _grown(values: Ints, used: int, extra: int) -> Ints:
    """The first `used` lines of `values`, with room for `extra` more at least."""
    out = np.empty((2 * used + extra, 2), np.int64)
    for p in range(used):
        out[p, 0], out[p, 1] = values[p, 0], values[p, 1]
    return out


@compiled
def _drawn_in(value: float) -> float:
    return min(max(value, -_FARTHEST), _FARTHEST)


@compiled
def _screened_rows(values: Floats, log_densities: Floats, dof: float) -> tuple[Singles, Floats]:
    """The rows that have `log_densities`, as (blocks, d and some zeros, BLOCK); and each one's p^(−2/(ν + d))."""
    d, n = len(values), len(log_densities)
    blocks, reaches = np.zeros(((n + BLOCK - 1) // BLOCK, d + _COLUMNS_AT_ONCE - 1, BLOCK), np.float32), np.empty(n)
    for i in range(n):
        reaches[i] = math.exp(-2 * log_densities[i] / (min(dof, _MOST_DOF) + d))
        for j in range(d):
            blocks[i // BLOCK, j, i % BLOCK] = _drawn_in(values[j, i])
    return blocks, reaches


@compiled
def _screen(
    blocks: Singles,
    reaches: Floats,
    fit: Components,
    k: int,
    form: int,
    dof: float,
    constant: float,
    joining: RowNumbers,
) -> None:
    """List the rows that pass in component k, whose Student-t has the log-normaliser `constant`.

    A row at squared distance q passes if peak·(1 + q/ν)^(−(ν + d)/2) is over `JOINING_RESP` times its density. Solved
    for q, that needs no logarithm: q + ν is under a factor of the component's, times the row's reach.
    """
    d, n, dof = fit.means.shape[1], len(reaches), min(dof, _MOST_DOF)
    factor = dof * math.exp(2 * (log_height(fit, k) + constant - math.log(JOINING_RESP)) / (dof + d))
    whitening, offsets = np.zeros((d, blocks.shape[1]), np.float32), np.empty(d, np.float32)
    for j in range(d):
        offset = 0.0
        for i in range(j + 1):
            whitening[j, i] = fit.precisions_cholesky[k, j, i]
            offset -= whitening[j, i] * _drawn_in(fit.means[k, i])
        offsets[j] = offset
    z, distances, count = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32), np.uint64(0)
    for b in range(len(blocks)):
        x, first, width = blocks[b], np.uint64(b * BLOCK), min(BLOCK, n - b * BLOCK)
        for a in range(width):
            distances[a] = 0
        for j in range(d):
            offset = offsets[j]
            for a in range(width):
                z[a] = offset
            for i in range(j if form == DIAGONAL else 0, j + 1, _COLUMNS_AT_ONCE):
                w0, w1, w2, w3 = whitening[j, i], whitening[j, i + 1], whitening[j, i + 2], whitening[j, i + 3]
                for a in range(width):
                    z[a] += w0 * x[i, a] + w1 * x[i + 1, a] + w2 * x[i + 2, a] + w3 * x[i + 3, a]
            for a in range(width):
                distances[a] += z[a] * z[a]
        for a in range(np.uint64(width)):  # with no branch, which would often be mispredicted
            joining[count] = first + a
            count += np.uint64(distances[a] + dof < factor * reaches[first + a])
    joining[count] = n


@on_demand
def choose_probes(pairs: Pairs, rng: np.random.Generator, owners: Owners, probes: RowNumbers) -> None:
    """Write the `owners`, and a few random rows of each to `probes`, ascending, with their count in its last place.

    There are none if the components are too few for probes to pay.
    """
    n, size, count = len(owners), len(pairs.starts) - 1, 0
    largest, left, wanted = np.zeros(n), np.zeros(size), np.full(size, _FEWEST_PROBES + math.sqrt(n / size) / 2)
    for i in range(n):
        owners[i] = 0
    for k in range(size):
        for p in range(pairs.starts[k], pairs.starts[k + 1]):
            if pairs.resp[p] > largest[pairs.rows[p]]:
                owners[pairs.rows[p]], largest[pairs.rows[p]] = k, pairs.resp[p]
    for i in range(n):
        left[owners[i]] += 1
    for i in range(n if size >= _FEWEST_PROBED else 0):
        if rng.random() * left[owners[i]] < wanted[owners[i]]:
            probes[count], count = i, count + 1
            wanted[owners[i]] -= 1
        left[owners[i]] -= 1
    probes[-1] = count


@on_demand
def probe(
    numbers: Numbers,
    states: States,
    listed: RowNumbers,
    fit: Components,
    k: int,
    form: int,
    dof: float,
    constants: Floats,
    log_densities: Floats,
    owners: Owners,
    probes: RowNumbers,
    work: Floats,
    joining: RowNumbers,
) -> None:
    """List the rows that pass in component k, which has a part in the rows `listed`.

    It is tried on the probes, and then on all the rows of the owners that it came near to.
    """
    n, tried = len(owners), probes[: probes[-1]]
    distances, log_resp, is_near = np.empty(n), np.empty(n), np.empty(len(fit.counts), np.bool_)
    for owner in range(len(is_near)):
        is_near[owner] = len(tried) == 0
    for a in range(len(listed)):
        is_near[owners[listed[a]]] = True
    for stage in range(2):  # the probes, and then the candidates
        measure(numbers, tried, fit, k, form, constants, distances, log_resp, work)
        for a in range(len(tried)):
            distances[a] = student_exponent(distances[a], dof, numbers.n_observed[tried[a]])
        for a in range(len(tried)):
            log_resp[a] -= distances[a] + log_densities[tried[a]]
        if len(states.layout):
            add_log_probabilities(states, k, tried, log_resp[:0], log_resp)
        count = np.uint64(0)
        if stage == 0:
            for a in range(len(tried)):
                is_near[owners[tried[a]]] |= log_resp[a] > math.log(_NEAR_RESP)
            for i in range(n):
                joining[count] = i
                count += np.uint64(is_near[owners[i]])
            tried = joining[:count]
        else:
            for a in range(len(tried)):
                joining[count] = tried[a]
                count += np.uint64(log_resp[a] > math.log(JOINING_RESP))
            joining[count] = n
