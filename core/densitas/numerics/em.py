"""EM for a mixture of Student-t components.

Three things set it apart from the textbook's.

It is sparse. Each component keeps a list of the rows that it has a share in, and only those pairs are visited, but
for a few sweeps over all pairs. So the cost hardly grows with the number of components.

Its E step leaves each row out. A row is judged by what each component would be without it, which is a rank-one
downdate, so components cannot collapse onto a few rows.

Each covariance is shrunk toward the harmonic mean of them all, which is the fitted scale of an inverse-Wishart prior.
The usual pooled covariance is set by the widest components, and would thicken the thin ones.
"""

import math
from typing import NamedTuple

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, exp, log, student_exponent, student_log_constant
from densitas.numerics.kernel import squared_distances
from densitas.numerics.triangular import factorise, invert
from densitas.options import Covariance

_FULL, _TIED, _DIAGONAL = 0, 1, 2
_FORMS: dict[Covariance, int] = {"full": _FULL, "tied": _TIED, "diagonal": _DIAGONAL}
_DOFS = (1.0, 2.0, 3.0, 4.5, 7.0, 10.0, 15.0, 25.0, 50.0, 150.0)
_FIRST_DOF = 6
_RICH_DOF = 5  # the highest rung for many components, whose tails stand in for their own uncertainty
_JOINING_SHARE, _STAYING_SHARE = 1e-3, 1e-4
_SWEEPS = (1, 3, 7, 15, 31, 63, 127)
_BLOCK = 256


class Pairs(NamedTuple):
    """Component k has a share in rows[starts[k]:starts[k + 1]]."""

    starts: Ints
    rows: Ints
    shares: Floats  # weight × responsibility
    distances: Floats  # squared Mahalanobis distances


class Components(NamedTuple):
    counts: Floats  # (K,): Σ share
    pulls: Floats  # (K,): Σ share × the t's down-weighting of far rows
    means: Floats  # (K, d)
    whitenings: Floats  # (K, d, d): the inverses of the covariances' lower Cholesky factors


@compiled
def _prior_rows(d: int) -> float:
    return 0.6 * d + 0.4


@compiled
def _centred(x: Floats, rows: Ints, mean: Floats, buffer: Floats) -> Floats:
    """x[:, rows] − mean. Throughout, x is (d, n), so that loops run along rows."""
    out = buffer[: len(mean) * len(rows)].reshape(len(mean), len(rows))
    for j in range(len(mean)):
        centre = mean[j]
        for a in range(len(rows)):
            out[j, a] = x[j, np.uint64(rows[a])] - centre
    return out


@compiled
def _total(values: Floats) -> float:
    total = 0.0
    for a in range(len(values)):
        total += values[a]
    return total


@compiled
def _shrink_correlations(covariance: Floats, rows: float) -> None:
    """By the share of them that is sampling noise (Schäfer and Strimmer 2005)."""
    noise = signal = 1e-300
    for i in range(len(covariance)):
        for j in range(i):
            square = covariance[i, j] ** 2 / (covariance[i, i] * covariance[j, j])
            noise += (1 - square) ** 2 / rows
            signal += square
    for i in range(len(covariance)):
        for j in range(i):
            covariance[i, j] *= max(0.0, 1 - noise / signal)


@compiled
def _scatter(x: Floats, rows: Ints, pulls: Floats, diagonal: bool, mean: Floats, scatter: Floats, work: Floats) -> None:
    """Write the weighted mean, and the lower triangle of the scatter about it. One pass, about the row of most pull."""
    d, total, origin = len(x), 0.0, 0
    for a in range(len(rows)):
        total += pulls[a]
        origin = a if pulls[a] > pulls[origin] else origin
    pivot, product = work[0, :d], work[1, : d * d].reshape(d, d)
    for j in range(d):
        pivot[j] = x[j, rows[origin]]
    for start in range(0, len(rows), _BLOCK):
        block, pull = _centred(x, rows[start : start + _BLOCK], pivot, work[2]), pulls[start : start + _BLOCK]
        weighted = work[3, : block.size].reshape(block.shape)
        for j in range(d):
            first = second = 0.0
            for a in range(len(pull)):
                weighted[j, a] = block[j, a] * pull[a]
                first += weighted[j, a]
                second += weighted[j, a] * block[j, a]
            mean[j] += first / total
            scatter[j, j] += second
        if not diagonal:
            np.dot(weighted, block.T, product)
            for i in range(d):
                for j in range(i):
                    scatter[i, j] += product[i, j]
    for i in range(d):
        for j in range(i if diagonal else 0, i + 1):
            scatter[i, j] -= total * mean[i] * mean[j]
    for j in range(d):
        mean[j] += pivot[j]


@compiled
def _harmonic_mean(fit: Components, form: int) -> Floats:
    size, d = fit.means.shape
    precision, out, stacked = np.zeros((d, d)), np.zeros((d, d)), np.empty((size * d, d))
    total = _total(fit.pulls)
    for k in range(size):
        root = math.sqrt(fit.pulls[k] / total)
        for i in range(d):
            for j in range(d):
                stacked[k * d + i, j] = root * fit.whitenings[k, i, j]
            precision[i, i] += stacked[k * d + i, i] ** 2
    if form == _DIAGONAL:
        for i in range(d):
            out[i, i] = 1 / precision[i, i]
        return out
    factorise(np.dot(stacked.T, stacked, precision))
    invert(precision, out)
    return np.dot(out.T, out, precision)


@compiled
def _maximise(
    x: Floats, pairs: Pairs, pulls: Floats, form: int, floors: Floats, prior: Floats, work: Floats
) -> Components:
    """An empty `prior` stands for the pooled covariance."""
    size, d = len(pairs.starts) - 1, len(x)
    fit = Components(np.zeros(size), np.zeros(size), np.zeros((size, d)), np.zeros((size, d, d)))
    scatters, pooled, product = np.zeros((size, d, d)), np.zeros((d, d)), np.empty((d, d))
    for k in range(size):
        part = slice(pairs.starts[k], pairs.starts[k + 1])
        fit.counts[k], fit.pulls[k] = _total(pairs.shares[part]), _total(pulls[part])
        if fit.pulls[k] > 0:
            _scatter(x, pairs.rows[part], pulls[part], form == _DIAGONAL or d == 1, fit.means[k], scatters[k], work)
        for i in range(d):
            for j in range(i + 1):
                pooled[i, j] += scatters[k, i, j]
    # Dividing by the pulls, not the counts, reaches the same fixed point sooner (Kent, Tyler and Vardi 1994).
    total_pull = _total(fit.pulls)
    for i in range(d):
        for j in range(i + 1):
            pooled[i, j] /= max(total_pull - size, total_pull / 2)
        pooled[i, i] += floors[i]
    if form == _TIED:
        _shrink_correlations(pooled, total_pull)
    prior, strength = prior if len(prior) else pooled, _prior_rows(d)
    for k in range(size):
        whitening, total = fit.whitenings[k], fit.pulls[k] + strength
        for i in range(d):
            for j in range(i if form == _DIAGONAL else 0, i + 1):
                product[i, j] = pooled[i, j] if form == _TIED else (scatters[k, i, j] + strength * prior[i, j]) / total
                whitening[i, j] = fit.whitenings[0, i, j] if form == _TIED else 0.0
            product[i, i] += floors[i]
            if form == _DIAGONAL:
                whitening[i, i] = product[i, i] ** -0.5
        if form == _FULL or (form == _TIED and k == 0):
            factorise(product)
            invert(product, whitening)
    return fit


@compiled
def _distances(x: Floats, rows: Ints, fit: Components, k: int, form: int, out: Floats, work: Floats) -> None:
    """The squared distances of `rows` from component k."""
    d, whitening, mean = len(x), fit.whitenings[k], fit.means[k]
    rotate = form != _DIAGONAL and d > 1
    for start in range(0, len(rows), _BLOCK):
        block, q = _centred(x, rows[start : start + _BLOCK], mean, work[2]), out[start : start + _BLOCK]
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
def _expect(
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
        influence = 1 / (total + _prior_rows(d)) if form == _FULL else 0.0  # of a row on the covariance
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
def _sweep(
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


@compiled
def _pulls(pairs: Pairs, dof: float, d: int) -> Floats:
    pulls = np.empty(len(pairs.rows))
    for p in range(len(pulls)):
        pulls[p] = pairs.shares[p] * (dof + d) / (dof + pairs.distances[p])
    return pulls


@compiled
def _dof_likelihood(pairs: Pairs, dof: float, d: int) -> float:
    constant, total = student_log_constant(dof, d), 0.0
    for p in range(len(pairs.rows)):
        total += pairs.shares[p] * (constant - student_exponent(pairs.distances[p], dof, d))
    return total


@compiled
def _nearest_seeds(x: Floats, columns: Floats, weights: Floats, draws: Floats) -> Ints:
    """Each row's nearest seed. A seed is drawn in proportion to its distance from those before it."""
    n = len(x)
    labels, nearest, distances, odds = np.zeros(n, np.int64), np.full(n, np.inf), np.empty(n), weights.copy()
    for k in range(len(draws)):
        seed, left = 0, draws[k] * _total(odds)
        while seed < n - 1 and left >= odds[seed]:
            left -= odds[seed]
            seed += 1
        squared_distances(x, seed, columns, distances)
        for i in range(n):
            labels[i] = k if distances[i] < nearest[i] else labels[i]
            nearest[i] = min(nearest[i], distances[i])
            odds[i] = weights[i] * math.sqrt(nearest[i])
    return labels


@compiled
def _likelier_rung(pairs: Pairs, rung: int, top: int, d: int) -> int:
    here = _dof_likelihood(pairs, _DOFS[rung], d)
    if rung < top and _dof_likelihood(pairs, _DOFS[rung + 1], d) > here:
        return rung + 1
    return rung - 1 if rung > 0 and _dof_likelihood(pairs, _DOFS[rung - 1], d) > here else rung


@compiled
def _iterate(
    x: Floats, weights: Floats, pairs: Pairs, form: int, dof: float, floors: Floats, steps: int, tolerance: float
) -> tuple[Components, float]:
    """A `dof` of 0 is chosen along the way."""
    d, size, free = len(x), len(pairs.starts) - 1, dof == 0
    top = _RICH_DOF if size > 12 else len(_DOFS) - 1
    rung = min(_FIRST_DOF, top)
    work, prior, log_densities = np.empty((4, d * max(d, _BLOCK))), np.empty((0, 0)), np.empty(0)
    best, stalls, step = -np.inf, 0, 0
    while True:
        dof = _DOFS[rung] if free else dof
        pulls = _pulls(pairs, dof, d)
        fit = _maximise(x, pairs, pulls, form, floors, prior, work)
        if step == steps or stalls == 3:
            return fit, dof
        if size > 1 and form != _TIED:
            prior = _harmonic_mean(fit, form)
        if size > 1 and step in _SWEEPS:
            pairs, pulls = _sweep(x, pairs, pulls, fit, form, dof, log_densities, work)
        pairs, log_densities = _expect(x, weights, pairs, pulls, fit, form, dof, work)
        if free and (step % 2 or size == 1):
            rung = _likelier_rung(pairs, rung, top, d)
        likelihood = np.dot(weights, log_densities) / _total(weights)
        stalls = stalls + 1 if likelihood < best + tolerance else 0
        best, step = max(best, likelihood), step + 1


def fit_components(
    x: Floats,
    weights: Floats,
    size: int,
    covariance: Covariance,
    dof: float | None,
    floors: Floats,
    rng: np.random.Generator,
) -> tuple[Components, float]:
    """Fit standardised rows, whose weights sum to their effective number. `floors` are the smallest variances."""
    (n, d), columns = x.shape, np.ascontiguousarray(x.T)
    labels = _nearest_seeds(x, columns, weights, rng.random(size))
    rows = np.argsort(labels.astype(np.uint16 if size < 2**16 else np.int64), kind="stable")
    starts = np.searchsorted(labels[rows], np.arange(size + 1))
    # A first, crude distance keeps a stray row from setting the scale.
    pairs = Pairs(starts, rows, weights[rows], np.maximum(np.einsum("ij,ij->i", x, x)[rows] / 25, d))
    # Small fits run to convergence. Large ones are averaged, which gains more than further steps would.
    steps = int(min(max(1e6 / ((n + d * d) * d * min(size, 8)), 15 if size > 12 else 25), 200))
    return _iterate(columns, weights, pairs, _FORMS[covariance], float(dof or 0), floors, steps, 1e-4 * d**1.5)
