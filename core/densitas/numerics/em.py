"""EM for a mixture of Student-t components.

Two things set it apart from the textbook's.

It is sparse. Each component keeps a list of the rows that it has a share in, and only those pairs are visited, but
for a few sweeps over all pairs. So the cost hardly grows with the number of components.

Its E step leaves each row out. A row is judged by what each component would be without it, which is a rank-one
downdate. Components then cannot collapse onto a few rows, and a stray row cannot keep a component to itself.
"""

import math
from typing import NamedTuple

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, exp, log, student_exponent, student_log_constant
from densitas.numerics.kernel import squared_distances
from densitas.options import Covariance

_FULL, _TIED, _DIAGONAL = 0, 1, 2
_FORMS: dict[Covariance, int] = {"full": _FULL, "tied": _TIED, "diagonal": _DIAGONAL}
_DOFS = (1.0, 2.0, 3.0, 4.5, 7.0, 10.0, 15.0, 25.0, 50.0, 150.0)
_FIRST_DOF = 6
_SMALLEST_SHARE = 1e-3
_PRIOR_ROWS = 1.5  # each covariance is shrunk toward the pooled one by this many rows' worth
_RELATIVE_FLOOR = 1e-9  # of each variance: keeps collinear columns positive definite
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
def _centred(x: Floats, rows: Ints, mean: Floats, buffer: Floats) -> Floats:
    """(x[rows] − mean)ᵀ, so that later loops run along rows."""
    out = buffer[: len(mean) * len(rows)].reshape(len(mean), len(rows))
    for a in range(len(rows)):
        row = np.uint64(rows[a])
        for j in range(len(mean)):
            out[j, a] = x[row, j] - mean[j]
    return out


@compiled
def _whiten(covariance: Floats, out: Floats) -> None:
    """Write the inverse of the lower Cholesky factor. `covariance` is overwritten by the factor."""
    d = len(covariance)
    for i in range(d):
        floor = _RELATIVE_FLOOR * covariance[i, i]
        for j in range(i + 1):
            total = covariance[i, j]
            for k in range(j):
                total -= covariance[i, k] * covariance[j, k]
            covariance[i, j] = total / covariance[j, j] if j < i else math.sqrt(max(total, 0.0) + floor)
        out[i, i] = 1 / covariance[i, i]
        for k in range(i):
            factor = covariance[i, k] / covariance[i, i]
            if factor != 0:
                for j in range(k + 1):
                    out[i, j] -= factor * out[k, j]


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
def _maximise(x: Floats, pairs: Pairs, pulls: Floats, form: int, floors: Floats) -> Components:
    size, d = len(pairs.starts) - 1, x.shape[1]
    fit = Components(np.zeros(size), np.zeros(size), np.zeros((size, d)), np.zeros((size, d, d)))
    scatters, pooled = np.zeros((size, d, d)), np.zeros((d, d))
    buffer, roots, product = np.empty(d * _BLOCK), np.empty(_BLOCK), np.empty((d, d))
    for k in range(size):
        first, last, mean, scatter = pairs.starts[k], pairs.starts[k + 1], fit.means[k], scatters[k]
        if first == last:
            continue
        for p in range(first, last):
            fit.counts[k] += pairs.shares[p]
            fit.pulls[k] += pulls[p]
            row = np.uint64(pairs.rows[p])
            for j in range(d):
                mean[j] += pulls[p] * x[row, j]
        for j in range(d):
            mean[j] /= fit.pulls[k]
        for start in range(first, last, _BLOCK):
            block = _centred(x, pairs.rows[start : min(start + _BLOCK, last)], mean, buffer)
            for a in range(block.shape[1]):
                roots[a] = math.sqrt(pulls[start + a])
            for j in range(d):
                total = 0.0
                for a in range(block.shape[1]):
                    block[j, a] *= roots[a]
                    total += block[j, a] ** 2
                scatter[j, j] += total
            if form != _DIAGONAL and d > 1:
                np.dot(block, block.T, product)
                for i in range(d):
                    for j in range(i):
                        scatter[i, j] += product[i, j]
        for i in range(d):
            for j in range(i + 1):
                pooled[i, j] += scatter[i, j]
    # Dividing by the pulls, not the counts, has the same fixed point and gets there sooner (Kent, Tyler and Vardi 1994).
    total_pull = fit.pulls.sum()
    for i in range(d):
        for j in range(i + 1):
            pooled[i, j] /= max(total_pull - size, total_pull / 2)
        pooled[i, i] += floors[i]
    if form == _TIED:
        _shrink_correlations(pooled, total_pull)
    for k in range(size):
        whitening, total = fit.whitenings[k], fit.pulls[k] + _PRIOR_ROWS
        for i in range(d):
            for j in range(i if form == _DIAGONAL else 0, i + 1):
                product[i, j] = (
                    pooled[i, j] if form == _TIED else (scatters[k, i, j] + _PRIOR_ROWS * pooled[i, j]) / total
                )
                whitening[i, j] = fit.whitenings[0, i, j] if form == _TIED else 0.0
            product[i, i] += floors[i]
            if form == _DIAGONAL:
                whitening[i, i] = product[i, i] ** -0.5
        if form == _FULL or (form == _TIED and k == 0):
            _whiten(product, whitening)
    return fit


@compiled
def _log_joints(
    x: Floats, rows: Ints, fit: Components, k: int, form: int, dof: float, distances: Floats, out: Floats
) -> float:
    """Squared distances of `rows` from component k, and log(count × density). Returns the value at the mean."""
    d, whitening = x.shape[1], fit.whitenings[k]
    peak = math.log(fit.counts[k]) + student_log_constant(dof, d)
    for j in range(d):
        peak += math.log(whitening[j, j])
    buffer, other = np.empty(d * _BLOCK), np.empty(d * _BLOCK)
    for start in range(0, len(rows), _BLOCK):
        block = _centred(x, rows[start : start + _BLOCK], fit.means[k], buffer)
        rotate = form != _DIAGONAL and d > 1
        if rotate:
            block = np.dot(whitening, block, other[: block.size].reshape(block.shape))
        q = distances[start : start + _BLOCK]
        q[:] = 0.0
        for j in range(d):
            scale = 1.0 if rotate else whitening[j, j] ** 2
            for a in range(block.shape[1]):
                q[a] += scale * block[j, a] ** 2
    for a in range(len(rows)):
        out[a] = peak - student_exponent(distances[a], dof, d)
    return peak


@compiled
def _expect(
    x: Floats, weights: Floats, pairs: Pairs, pulls: Floats, fit: Components, form: int, dof: float
) -> tuple[Pairs, Floats]:
    """New shares for the pairs that still matter, and each row's leave-one-out log-density (less log Σ weights)."""
    (n, d), size = x.shape, len(fit.counts)
    distances, joints = np.empty(len(pulls)), np.empty(len(pulls))
    for k in range(size):
        part = slice(pairs.starts[k], pairs.starts[k + 1])
        if part.start == part.stop:
            continue
        q, joint, pull, share = distances[part], joints[part], pulls[part], pairs.shares[part]
        peak = _log_joints(x, pairs.rows[part], fit, k, form, dof, q, joint)
        count, total = fit.counts[k], fit.pulls[k]
        for a in range(len(q)):
            stretch = total / max(total - pull[a], 1e-3 * total)
            kept = max(1 - pull[a] * stretch * q[a] / (total + _PRIOR_ROWS), 1e-6) if form == _FULL else 1.0
            growth = 1 - pull[a] / (total + _PRIOR_ROWS) if form == _FULL else 1.0
            remaining = max(1 - share[a] / count, 1e-9)
            joint[a] = (
                peak
                + 0.5 * log(remaining * remaining / kept)
                + 0.5 * d * log(growth)
                - student_exponent(q[a] * stretch * stretch * growth / kept, dof, d)
            )
    tops, sums = np.full(n, -np.inf), np.zeros(n)
    for p in range(len(joints)):
        tops[pairs.rows[p]] = max(tops[pairs.rows[p]], joints[p])
    for p in range(len(joints)):
        joints[p] -= tops[pairs.rows[p]]
    for p in range(len(joints)):
        joints[p] = exp(joints[p])
    for p in range(len(joints)):
        sums[pairs.rows[p]] += joints[p]
    starts, rows, used = np.zeros(size + 1, np.int64), np.empty(len(joints), np.int64), 0
    for k in range(size):
        for p in range(pairs.starts[k], pairs.starts[k + 1]):
            row, responsibility = pairs.rows[p], joints[p] / sums[pairs.rows[p]]
            rows[used], joints[used], distances[used] = row, weights[row] * responsibility, distances[p]
            used += responsibility > _SMALLEST_SHARE / 10
        starts[k + 1] = used
    for i in range(n):
        tops[i] += log(sums[i])
    return Pairs(starts, rows[:used], joints[:used], distances[:used]), tops


@compiled
def _sweep(
    x: Floats, pairs: Pairs, pulls: Floats, fit: Components, form: int, dof: float, log_densities: Floats
) -> tuple[Pairs, Floats]:
    """Visit every pair, and add those that now matter, with no share as yet."""
    n, size = len(x), len(fit.counts)
    every, distances, joints = np.arange(n), np.empty(n), np.empty(n)
    starts, rows, origins, used = np.zeros(size + 1, np.int64), np.empty(0, np.int64), np.empty(0, np.int64), 0
    for k in range(size):
        if used + n > len(rows):
            room = np.empty(len(rows) + n, np.int64)
            rows, origins = np.concatenate((rows, room)), np.concatenate((origins, room))
        p, last = pairs.starts[k], pairs.starts[k + 1]
        if p < last:
            _log_joints(x, every, fit, k, form, dof, distances, joints)
            for i in range(n):
                listed = p < last and pairs.rows[p] == i
                rows[used], origins[used] = i, p if listed else -1
                used += listed or joints[i] - log_densities[i] > math.log(_SMALLEST_SHARE)
                p += listed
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
def _nearest_seeds(x: Floats, weights: Floats, draws: Floats) -> Ints:
    """Each row's nearest seed. A seed is drawn in proportion to its distance from those before it."""
    n = len(x)
    columns = np.ascontiguousarray(x.T)
    labels, nearest, distances, odds = np.zeros(n, np.int64), np.full(n, np.inf), np.empty(n), weights.copy()
    for k in range(len(draws)):
        seed, left = 0, draws[k] * odds.sum()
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
def _iterate(
    x: Floats, weights: Floats, pairs: Pairs, form: int, dof: float, floors: Floats, steps: int, tolerance: float
) -> tuple[Components, float]:
    """A `dof` of 0 is chosen along the way."""
    d, free, rung = x.shape[1], dof == 0, _FIRST_DOF
    dof = _DOFS[rung] if free else dof
    log_densities, best, stalls = np.zeros(0), -np.inf, 0
    fit = _maximise(x, pairs, _pulls(pairs, dof, d), form, floors)
    for step in range(steps):
        pulls = _pulls(pairs, dof, d)
        if step:
            fit = _maximise(x, pairs, pulls, form, floors)
        if len(fit.counts) > 1 and step in (1, 3, 7, 15, 31, 63, 127):
            pairs, pulls = _sweep(x, pairs, pulls, fit, form, dof, log_densities)
        pairs, log_densities = _expect(x, weights, pairs, pulls, fit, form, dof)
        if free and step % 2:
            here = _dof_likelihood(pairs, dof, d)
            if rung + 1 < len(_DOFS) and _dof_likelihood(pairs, _DOFS[rung + 1], d) > here:
                rung += 1
            elif rung > 0 and _dof_likelihood(pairs, _DOFS[rung - 1], d) > here:
                rung -= 1
            dof = _DOFS[rung]
        likelihood = np.dot(weights, log_densities) / weights.sum()
        stalls = stalls + 1 if likelihood < best + tolerance else 0
        best = max(best, likelihood)
        if stalls == 3:
            break
    return _maximise(x, pairs, _pulls(pairs, dof, d), form, floors), dof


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
    n, d = x.shape
    draws = rng.random(size)
    labels = _nearest_seeds(x, weights, draws)
    rows = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[rows], np.arange(size + 1))
    # A first, crude distance keeps a stray row from setting the scale.
    distances = np.maximum(np.einsum("ij,ij->i", x, x)[rows] / 25, d)
    steps = int(np.clip(STEPS[0] / ((n + d * d) * d * min(size, 8)), STEPS[1], 200))
    pairs = Pairs(starts, rows, weights[rows], distances)
    return _iterate(x, weights, pairs, _FORMS[covariance], float(dof or 0), floors, steps, STEPS[2] * d * d**0.5)


STEPS = [1e6, 24, 1e-4]
