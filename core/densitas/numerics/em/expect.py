"""The E step: the rows' shares in the components, each judged with the row left out."""

import math

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, exp, log, student_exponent, student_log_constant
from densitas.numerics.em.state import BLOCK, DIAGONAL, FULL, Components, Pairs, centred, prior_rows

_JOINING_SHARE, _STAYING_SHARE = 1e-3, 1e-4


@compiled
def _distances(x: Floats, rows: Ints, fit: Components, k: int, form: int, out: Floats, work: Floats) -> None:
    """The squared distances of `rows` from component k."""
    d, whitening, mean = len(x), fit.whitenings[k], fit.means[k]
    rotate = form != DIAGONAL and d > 1
    for start in range(0, len(rows), BLOCK):
        block, q = centred(x, rows[start : start + BLOCK], mean, work[2]), out[start : start + BLOCK]
        if rotate:
            block = np.dot(whitening, block, work[3, : block.size].reshape(block.shape))
        q[:] = 0.0
        for j in range(d):
            scale = 1.0 if rotate else whitening[j, j] ** 2
            for a in range(len(q)):
                q[a] += scale * block[j, a] ** 2


@compiled
def _log_peak(fit: Components, k: int, dof: float) -> float:
    """log(count × density) at component k's mean."""
    d = fit.means.shape[1]
    peak = math.log(fit.counts[k]) + student_log_constant(dof, d)
    for j in range(d):
        peak += math.log(fit.whitenings[k, j, j])
    return peak


@compiled
def expect(
    x: Floats, weights: Floats, pairs: Pairs, pulls: Floats, fit: Components, form: int, dof: float, work: Floats
) -> tuple[Pairs, Floats]:
    """New shares for the pairs that still matter, and each row's leave-one-out log-density (less log Σ weights)."""
    (d, n), size = x.shape, len(fit.counts)
    distances, joints = np.empty(len(pulls)), np.empty(len(pulls))
    for k in range(size):
        part = slice(pairs.starts[k], pairs.starts[k + 1])
        q, joint, pull, share = distances[part], joints[part], pulls[part], pairs.shares[part]
        _distances(x, pairs.rows[part], fit, k, form, q, work)
        peak, per_count, total = _log_peak(fit, k, dof), 1 / fit.counts[k], fit.pulls[k]
        influence = 1 / (total + prior_rows(d)) if form == FULL else 0.0  # of a row on the covariance
        for a in range(len(q)):
            stretch = total / max(total - pull[a], 1e-3 * total)
            swell = 1 / max(1 - pull[a] * influence * stretch * q[a], 1e-6)
            growth = 1 - pull[a] * influence
            remaining = max(1 - share[a] * per_count, 1e-9)
            joint[a] = (
                peak
                + 0.5 * log(remaining * remaining * swell)
                + 0.5 * d * log(growth)
                - student_exponent(q[a] * stretch * stretch * growth * swell, dof, d)
            )
    members = pairs.rows.view(np.uint64)
    tops, sums = np.full(n, -np.inf), np.zeros(n)
    for p in range(len(joints)):
        tops[members[p]] = max(tops[members[p]], joints[p])
    for p in range(len(joints)):
        joints[p] -= tops[members[p]]
    for p in range(len(joints)):
        joints[p] = exp(joints[p])
    for p in range(len(joints)):
        sums[members[p]] += joints[p]
    for i in range(n):
        tops[i] += log(sums[i])
        sums[i] = 1 / sums[i]
    starts, rows, used = np.zeros(size + 1, np.int64), np.empty(len(joints), np.int64), np.uint64(0)
    for k in range(size):
        for p in range(np.uint64(pairs.starts[k]), np.uint64(pairs.starts[k + 1])):
            responsibility = joints[p] * sums[members[p]]
            rows[used], joints[used], distances[used] = members[p], weights[members[p]] * responsibility, distances[p]
            used += np.uint64(responsibility > _STAYING_SHARE)
        starts[k + 1] = used
    return Pairs(starts, rows[: starts[-1]], joints[: starts[-1]], distances[: starts[-1]]), tops


@compiled
def sweep(
    x: Floats, pairs: Pairs, pulls: Floats, fit: Components, form: int, dof: float, log_densities: Floats, work: Floats
) -> tuple[Pairs, Floats]:
    """Visit every pair, and add those that now matter, with no share as yet."""
    (d, n), size = x.shape, len(fit.counts)
    every, distances, joints = np.arange(n), np.empty(n), np.empty(n)
    starts, rows, origins, used = np.zeros(size + 1, np.int64), np.empty(0, np.int64), np.empty(0, np.int64), 0
    for k in range(size):
        if used + n > len(rows):
            room = np.empty(len(rows) + n, np.int64)
            rows, origins = np.concatenate((rows, room)), np.concatenate((origins, room))
        p, last = pairs.starts[k], pairs.starts[k + 1]
        if p < last:
            _distances(x, every, fit, k, form, distances, work)
            slack = _log_peak(fit, k, dof) - math.log(_JOINING_SHARE)
            for i in range(n):
                joints[i] = slack - student_exponent(distances[i], dof, d) - log_densities[i]
            for listed in range(p, last):
                joints[pairs.rows[listed]] = np.inf
            for i in range(n):
                if joints[i] > 0:
                    rows[used], origins[used] = i, p if joints[i] == np.inf else -1
                    used, p = used + 1, p + (joints[i] == np.inf)
        starts[k + 1] = used
    shares, new_pulls = np.zeros(used), np.zeros(used)
    for p in range(used):
        if origins[p] >= 0:
            shares[p], new_pulls[p] = pairs.shares[origins[p]], pulls[origins[p]]
    return Pairs(starts, rows[:used], shares, shares), new_pulls
