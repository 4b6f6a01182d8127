"""The E step: each component's responsibility for each row, judged with that row left out of the component."""

import math

import numpy as np

from densitas.arrays import Floats
from densitas.numerics.compiled import compiled, exp, log, student_exponent, student_log_constant
from densitas.numerics.em.arrays import (
    BLOCK,
    DIAGONAL,
    FULL,
    LOCAL,
    TRANSFORMED,
    Components,
    Numbers,
    Pairs,
    RowNumbers,
    as_matrix,
    prior_rows,
    residuals,
)
from densitas.numerics.em.gaps import fill_gaps, find_precision
from densitas.numerics.em.states import States, add_log_probabilities

# A pair is listed once its responsibility passes the first, and dropped under the second. The gap stops it flickering.
JOINING_RESP, _STAYING_RESP = 1e-3, 1e-4
# What is left of a component without one row is held above these shares: of its weight in the mean, of its variance
# along that row's direction, and of its count. They bind only for a row that is all but alone in it.
_LEAST_WEIGHT_LEFT, _LEAST_VARIANCE_LEFT, _LEAST_COUNT_LEFT = 1e-3, 1e-6, 1e-9


@compiled
def log_height(fit: Components, k: int) -> float:
    """The logarithm of component k's count, over the root of its scale matrix's determinant."""
    total = math.log(fit.counts[k])
    for j in range(fit.means.shape[1]):
        total += math.log(fit.precisions_cholesky[k, j, j])
    return total


@compiled
def measure(
    numbers: Numbers,
    rows: RowNumbers,
    fit: Components,
    k: int,
    form: int,
    constants: Floats,
    distances: Floats,
    log_peaks: Floats,
    work: Floats,
) -> None:
    """Write each row's squared distance from component k, over its observed cells; and the logarithm of the
    component's count times its density at distance 0, over the same cells."""
    d, whitening = len(numbers.values), fit.precisions_cholesky[k]
    log_peak = log_height(fit, k)
    has_gaps, rotates = len(numbers.gaps) > 0, form != DIAGONAL and d > 1
    for a in range(len(rows)):
        distances[a], log_peaks[a] = 0.0, log_peak + constants[d]
    if has_gaps:
        find_precision(whitening, work)
        for a in range(len(rows)):
            log_peaks[a] = log_peak + constants[np.uint64(numbers.n_observed[rows[a]])]
    for start in range(0, len(rows), BLOCK):
        some = rows[start : start + BLOCK]
        block = residuals(numbers.values, some, fit.means[k], work)
        if has_gaps:
            fill_gaps(block, some, numbers, form, log_peaks[start:], distances[:0], whitening, work)
        if rotates:
            block = np.dot(whitening, block, as_matrix(work, TRANSFORMED, d, len(some)))
        for j in range(d):
            scale = 1.0 if rotates else whitening[j, j] ** 2
            for a in range(np.uint64(len(some))):
                distances[np.uint64(start) + a] += scale * block[j, a] ** 2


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
    (d, n), count = numbers.values.shape, len(pairs.rows)
    constants = log_constants(dof, d)
    distances, joints, observed = np.empty(count), np.empty(count), np.empty(count)
    for p in range(count):
        observed[p] = numbers.n_observed[pairs.rows[p]]
    for k in range(len(fit.counts)):
        first, part = np.uint64(pairs.starts[k]), slice(pairs.starts[k], pairs.starts[k + 1])
        rows, joint = pairs.rows[part], joints[part]
        measure(numbers, rows, fit, k, form, constants, distances[part], joint, work)
        per_count, total, resp, scaled_resp = 1 / fit.counts[k], fit.scaled_counts[k], pairs.resp, pairs.scaled_resp
        influence = 1 / (total + prior_rows(d)) if form in (FULL, LOCAL) else 0.0  # of a row on the scale matrix
        for p in range(first, first + np.uint64(len(rows))):
            # Without the row: how much farther the mean is, and how the scale matrix changes, overall and toward it.
            from_mean = total / max(total - scaled_resp[p], _LEAST_WEIGHT_LEFT * total)
            rescaling = 1 - scaled_resp[p] * influence
            thinning = 1 / max(1 - scaled_resp[p] * influence * from_mean * distances[p], _LEAST_VARIANCE_LEFT)
            remaining = max(1 - resp[p] * per_count, _LEAST_COUNT_LEFT)
            joints[p] += (
                0.5 * log(remaining * remaining * thinning)
                + 0.5 * observed[p] * log(rescaling)
                - student_exponent(distances[p] * from_mean * from_mean * rescaling * thinning, dof, observed[p])
            )
        if len(states.layout):
            add_log_probabilities(states, k, rows, resp[part], joint)
    log_densities, normalisers = _exponentiate(pairs.rows, joints, n)

    starts, rows, kept = np.zeros(len(pairs.starts), np.int64), np.empty(count, np.uint32), np.uint64(0)
    resp, scaled_resp = joints, observed  # which are overwritten behind the place where they are read
    for k in range(len(fit.counts)):
        for p in range(np.uint64(pairs.starts[k]), np.uint64(pairs.starts[k + 1])):
            row = pairs.rows[p]
            responsibility = joints[p] * normalisers[row]
            rows[kept], resp[kept] = row, weights[row] * responsibility
            distances[kept], observed[kept] = distances[p], observed[p]
            kept += np.uint64(responsibility > _STAYING_RESP)
        starts[k + 1] = kept
    for p in range(kept):
        scaled_resp[p] = resp[p] * (dof + observed[p]) / (dof + distances[p])
    return Pairs(starts, rows[:kept], resp[:kept], scaled_resp[:kept]), distances[:kept], log_densities


@compiled
def _exponentiate(rows: RowNumbers, joints: Floats, n: int) -> tuple[Floats, Floats]:
    """Turn the pairs' log-densities into densities, relative to each row's largest.

    Returns each row's log-density, and the factor that turns its pairs' densities into responsibilities.
    """
    log_densities, sums = np.full(n, -np.inf), np.zeros(n)
    for p in range(len(rows)):
        log_densities[rows[p]] = max(log_densities[rows[p]], joints[p])
    for p in range(len(rows)):
        joints[p] -= log_densities[rows[p]]
    for p in range(len(rows)):  # a loop of its own, which vectorises
        joints[p] = exp(joints[p])
    for p in range(len(rows)):
        sums[rows[p]] += joints[p]
    for i in range(n):
        log_densities[i] += log(sums[i])
        sums[i] = 1 / sums[i]
    return log_densities, sums
