"""The E step: each component's responsibility for each row, judged with that row left out of the component."""

import math

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, exp, log, student_exponent, student_log_constant
from densitas.numerics.em.arrays import BLOCK, DIAGONAL, LOCAL, Components, Numbers, Pairs, prior_rows, residuals
from densitas.numerics.em.gaps import fill_gaps
from densitas.numerics.em.states import States, add_log_probabilities

# A pair is listed once its responsibility passes the first, and dropped under the second. The gap stops it flickering.
_JOINING_RESP, _STAYING_RESP = 1e-3, 1e-4


@compiled
def _measure(
    numbers: Numbers, rows: Ints, fit: Components, k: int, form: int, constants: Floats, out: Floats, work: Floats
) -> None:
    """For each of `rows`: its squared distance from component k in `out[0]`, and in `out[1]` the logarithm of the
    component's count times its density at distance 0, over the row's observed cells."""
    d, whitening = len(numbers.values), fit.precisions_cholesky[k]
    log_peak = math.log(fit.counts[k])
    for j in range(d):
        log_peak += math.log(whitening[j, j])
    has_gaps, rotates = len(numbers.gaps) > 0, form != DIAGONAL and d > 1
    precision = np.dot(whitening.T, whitening) if has_gaps else whitening
    for start in range(0, len(rows), BLOCK):
        some = rows[start : start + BLOCK]
        distances, log_peaks = out[0, start : start + len(some)], out[1, start : start + len(some)]
        for a in range(len(some)):
            distances[a], log_peaks[a] = 0.0, log_peak + constants[d]
        block = residuals(numbers.values, some, fit.means[k], work[2])
        if has_gaps:
            for a in range(len(some)):
                log_peaks[a] = log_peak + constants[int(numbers.n_observed[some[a]])]
            fill_gaps(block, some, numbers, precision, distances[:0], log_peaks, work)
        if rotates:
            block = np.dot(whitening, block, work[3, : block.size].reshape(block.shape))
        for j in range(d):
            scale = 1.0 if rotates else whitening[j, j] ** 2
            for a in range(len(some)):
                distances[a] += scale * block[j, a] ** 2


@compiled
def log_constants(dof: float, d: int) -> Floats:
    """The logarithm of a Student-t's normalising constant in 0, 1, … d columns."""
    out = np.empty(d + 1)
    for observed in range(d + 1):
        out[observed] = student_log_constant(dof, observed)
    return out


@compiled
def expect(
    numbers: Numbers,
    states: States,
    weights: Floats,
    pairs: Pairs,
    fit: Components,
    form: int,
    dof: float,
    work: Floats,
) -> tuple[Pairs, Floats, Floats]:
    """Update the listed pairs, and drop those that no longer matter.

    Returns the pairs, their squared distances, and each row's leave-one-out log-density, less a constant.
    Leaving a row out is a rank-one downdate of the mean and the scatter, so it needs only the row's own distance.
    """
    (d, n), size, count = numbers.values.shape, len(fit.counts), len(pairs.rows)
    constants, measured = log_constants(dof, d), np.empty((2, n))
    distances, joints, observed = np.empty(count), np.empty(count), np.empty(count)
    members = pairs.rows.view(np.uint64)
    for p in range(count):
        observed[p] = numbers.n_observed[members[p]]
    for k in range(size):
        part = slice(pairs.starts[k], pairs.starts[k + 1])
        rows, resp, scaled_resp = pairs.rows[part], pairs.resp[part], pairs.scaled_resp[part]
        distance, joint, cells = distances[part], joints[part], observed[part]
        _measure(numbers, rows, fit, k, form, constants, measured, work)
        per_count, total = 1 / fit.counts[k], fit.scaled_counts[k]
        influence = 1 / (total + prior_rows(d)) if form <= LOCAL else 0.0  # of one row on the scale matrix
        for a in range(len(rows)):
            distance[a] = measured[0, a]
            from_mean = total / max(total - scaled_resp[a], 1e-3 * total)  # how much farther the mean is, without it
            thinning = 1 / max(1 - scaled_resp[a] * influence * from_mean * distance[a], 1e-6)  # along its direction
            rescaling = 1 - scaled_resp[a] * influence
            remaining = max(1 - resp[a] * per_count, 1e-9)
            joint[a] = (
                measured[1, a]
                + 0.5 * log(remaining * remaining * thinning)
                + 0.5 * cells[a] * log(rescaling)
                - student_exponent(distance[a] * from_mean * from_mean * rescaling * thinning, dof, cells[a])
            )
        add_log_probabilities(states, k, rows, resp, joint)

    log_densities, sums = np.full(n, -np.inf), np.zeros(n)
    for p in range(count):
        log_densities[members[p]] = max(log_densities[members[p]], joints[p])
    for p in range(count):
        joints[p] -= log_densities[members[p]]
    for p in range(count):
        joints[p] = exp(joints[p])
    for p in range(count):
        sums[members[p]] += joints[p]
    for i in range(n):
        log_densities[i] += log(sums[i])
        sums[i] = 1 / sums[i]

    starts, rows, used = np.zeros(size + 1, np.int64), np.empty(count, np.int64), np.uint64(0)
    for k in range(size):
        for p in range(np.uint64(pairs.starts[k]), np.uint64(pairs.starts[k + 1])):
            responsibility = joints[p] * sums[members[p]]
            rows[used], joints[used] = members[p], weights[members[p]] * responsibility
            distances[used], observed[used] = distances[p], observed[p]
            used += np.uint64(responsibility > _STAYING_RESP)
        starts[k + 1] = used
    kept = starts[-1]
    for p in range(kept):
        observed[p] = joints[p] * (dof + observed[p]) / (dof + distances[p])
    return Pairs(starts, rows[:kept], joints[:kept], observed[:kept]), distances[:kept], log_densities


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
) -> Pairs:
    """Visit every pair of row and component, and list those that now matter, with no responsibility as yet."""
    (d, n), size = numbers.values.shape, len(fit.counts)
    every, constants, measured = np.arange(n), log_constants(dof, d), np.empty((2, n))
    distances, margins, slack = measured[0], measured[1], -math.log(_JOINING_RESP)
    starts, rows, origins, used = np.zeros(size + 1, np.int64), np.empty(0, np.int64), np.empty(0, np.int64), 0
    for k in range(size):
        if used + n > len(rows):
            rows, origins = _grown(rows, used, n), _grown(origins, used, n)
        p, last = pairs.starts[k], pairs.starts[k + 1]
        if p < last:
            _measure(numbers, every, fit, k, form, constants, measured, work)
            for i in range(n):
                margins[i] += slack - student_exponent(distances[i], dof, numbers.n_observed[i]) - log_densities[i]
            add_log_probabilities(states, k, every, margins[:0], margins)
            for listed in range(p, last):
                margins[pairs.rows[listed]] = np.inf
            for i in range(n):
                if margins[i] > 0:
                    rows[used], origins[used] = i, p if margins[i] == np.inf else -1
                    used, p = used + 1, p + (margins[i] == np.inf)
        starts[k + 1] = used
    resp, scaled_resp = np.zeros(used), np.zeros(used)
    for p in range(used):
        if origins[p] >= 0:
            resp[p], scaled_resp[p] = pairs.resp[origins[p]], pairs.scaled_resp[origins[p]]
    return Pairs(starts, rows[:used], resp, scaled_resp)


@compiled
def _grown(values: Ints, used: int, extra: int) -> Ints:
    out = np.empty(2 * used + extra, np.int64)
    for p in range(used):
        out[p] = values[p]
    return out
