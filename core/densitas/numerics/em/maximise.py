"""The M step: components from the rows' shares."""

import math

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled
from densitas.numerics.em.state import BLOCK, DIAGONAL, FULL, TIED, Components, Pairs, add_up, centred, prior_rows
from densitas.numerics.triangular import factorise, invert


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
    for start in range(0, len(rows), BLOCK):
        block, pull = centred(x, rows[start : start + BLOCK], pivot, work[2]), pulls[start : start + BLOCK]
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
def harmonic_mean(fit: Components, form: int) -> Floats:
    size, d = fit.means.shape
    precision, out, stacked = np.zeros((d, d)), np.zeros((d, d)), np.empty((size * d, d))
    total = add_up(fit.pulls)
    for k in range(size):
        root = math.sqrt(fit.pulls[k] / total)
        for i in range(d):
            for j in range(d):
                stacked[k * d + i, j] = root * fit.whitenings[k, i, j]
            precision[i, i] += stacked[k * d + i, i] ** 2
    if form == DIAGONAL:
        for i in range(d):
            out[i, i] = 1 / precision[i, i]
        return out
    factorise(np.dot(stacked.T, stacked, precision))
    invert(precision, out)
    return np.dot(out.T, out, precision)


@compiled
def maximise(
    x: Floats, pairs: Pairs, pulls: Floats, form: int, floors: Floats, prior: Floats, work: Floats
) -> Components:
    """An empty `prior` stands for the pooled covariance."""
    size, d = len(pairs.starts) - 1, len(x)
    fit = Components(np.zeros(size), np.zeros(size), np.zeros((size, d)), np.zeros((size, d, d)))
    scatters, pooled, product = np.zeros((size, d, d)), np.zeros((d, d)), np.empty((d, d))
    for k in range(size):
        part = slice(pairs.starts[k], pairs.starts[k + 1])
        fit.counts[k], fit.pulls[k] = add_up(pairs.shares[part]), add_up(pulls[part])
        if fit.pulls[k] > 0:
            _scatter(x, pairs.rows[part], pulls[part], form == DIAGONAL or d == 1, fit.means[k], scatters[k], work)
        for i in range(d):
            for j in range(i + 1):
                pooled[i, j] += scatters[k, i, j]
    # Dividing by the pulls, not the counts, reaches the same fixed point sooner (Kent, Tyler and Vardi 1994).
    total_pull = add_up(fit.pulls)
    for i in range(d):
        for j in range(i + 1):
            pooled[i, j] /= max(total_pull - size, total_pull / 2)
        pooled[i, i] += floors[i]
    if form == TIED:
        _shrink_correlations(pooled, total_pull)
    prior, strength = prior if len(prior) else pooled, prior_rows(d)
    for k in range(size):
        whitening, total = fit.whitenings[k], fit.pulls[k] + strength
        for i in range(d):
            for j in range(i if form == DIAGONAL else 0, i + 1):
                product[i, j] = pooled[i, j] if form == TIED else (scatters[k, i, j] + strength * prior[i, j]) / total
                whitening[i, j] = fit.whitenings[0, i, j] if form == TIED else 0.0
            product[i, i] += floors[i]
            if form == DIAGONAL:
                whitening[i, i] = product[i, i] ** -0.5
        if form == FULL or (form == TIED and k == 0):
            factorise(product)
            invert(product, whitening)
    return fit
