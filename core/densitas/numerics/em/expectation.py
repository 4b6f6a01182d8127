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
_NEAR_RESP = 1e-5  # for a probe, at which the other rows of its owner are worth trying
_FEWEST_PROBES = 1.5  # of an owner's rows, and more as their number's root
_FEWEST_PROBED = 32  # components. Fewer are nearly all near to one another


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
            fill_gaps(block, some, numbers, precision, form, distances[:0], log_peaks, work)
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
    rng: np.random.Generator,
) -> Pairs:
    """List the pairs of row and component that now matter. New ones have no responsibility as yet.

    Each row has an owner, the component with most of it. A component is tried on a few rows of each owner, the probes,
    and then on all the rows of the owners that it came near to.
    """
    (d, n), size = numbers.values.shape, len(fit.counts)
    constants, measured, owners = log_constants(dof, d), np.empty((2, n)), _owners(pairs, n)
    probes = _probes(owners, size, rng)
    is_near, candidates = np.empty(size, np.bool_), np.empty(n + 1, np.int64)
    starts, rows, origins, used = np.zeros(size + 1, np.int64), np.empty(0, np.int64), np.empty(0, np.int64), 0
    for k in range(size):
        if used + n > len(rows):
            rows, origins = _grown(rows, used, n), _grown(origins, used, n)
        p, last, tried = pairs.starts[k], pairs.starts[k + 1], probes
        is_near[:] = len(probes) == 0
        for listed in range(p, last):
            is_near[owners[pairs.rows[listed]]] = True
        for stage in range(2 if p < last else 0):
            _measure(numbers, tried, fit, k, form, constants, measured, work)
            log_resp = measured[1, : len(tried)]
            for a in range(len(tried)):
                measured[0, a] = student_exponent(measured[0, a], dof, numbers.n_observed[np.uint64(tried[a])])
            for a in range(len(tried)):
                log_resp[a] -= measured[0, a] + log_densities[np.uint64(tried[a])]
            add_log_probabilities(states, k, tried, log_resp[:0], log_resp)
            if stage == 0:
                for a in range(len(tried)):
                    is_near[owners[tried[a]]] |= log_resp[a] > math.log(_NEAR_RESP)
                count = np.uint64(0)
                for i in range(n):
                    candidates[count] = i
                    count += np.uint64(is_near[np.uint64(owners[i])])
                tried = candidates[:count]
                continue
            for a in range(len(tried)):
                is_listed = p < last and pairs.rows[p] == tried[a]
                if is_listed or log_resp[a] > math.log(_JOINING_RESP):
                    rows[used], origins[used] = tried[a], p if is_listed else -1
                    used, p = used + 1, p + is_listed
        starts[k + 1] = used
    resp, scaled_resp = np.zeros(used), np.zeros(used)
    for p in range(used):
        if origins[p] >= 0:
            resp[p], scaled_resp[p] = pairs.resp[origins[p]], pairs.scaled_resp[origins[p]]
    return Pairs(starts, rows[:used], resp, scaled_resp)


@compiled
def _owners(pairs: Pairs, n: int) -> Ints:
    owners, largest = np.zeros(n, np.int64), np.zeros(n)
    for k in range(len(pairs.starts) - 1):
        for p in range(pairs.starts[k], pairs.starts[k + 1]):
            if pairs.resp[p] > largest[pairs.rows[p]]:
                owners[pairs.rows[p]], largest[pairs.rows[p]] = k, pairs.resp[p]
    return owners


@compiled
def _probes(owners: Ints, size: int, rng: np.random.Generator) -> Ints:
    """A few random rows of each owner, ascending; or none, if the components are too few for probes to pay."""
    left, probes, count = np.zeros(size), np.empty(len(owners), np.int64), 0
    wanted = np.full(size, _FEWEST_PROBES + math.sqrt(len(owners) / size) / 2)
    for owner in owners:
        left[owner] += 1
    for i in range(len(owners) if size >= _FEWEST_PROBED else 0):
        if rng.random() * left[owners[i]] < wanted[owners[i]]:
            probes[count], count = i, count + 1
            wanted[owners[i]] -= 1
        left[owners[i]] -= 1
    return probes[:count]


@compiled
def _grown(values: Ints, used: int, extra: int) -> Ints:
    out = np.empty(2 * used + extra, np.int64)
    for p in range(used):
        out[p] = values[p]
    return out
