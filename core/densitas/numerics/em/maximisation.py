"""The M step for the numbers: each component's mean and scale matrix, from the responsibilities."""

import math

import numpy as np

from densitas.arrays import Floats
from densitas.numerics.compiled import compiled, on_demand
from densitas.numerics.em.arrays import (
    BLOCK,
    DIAGONAL,
    PRODUCT,
    TIED,
    TRANSFORMED,
    Components,
    Numbers,
    Pairs,
    add_up,
    as_matrix,
    prior_rows,
    residuals,
    zero_components,
)
from densitas.numerics.em.gaps import fill_gaps, find_precision
from densitas.numerics.triangular import factorise, invert


@compiled
def first_guess(numbers: Numbers, pairs: Pairs, reg_covar: Floats) -> Components:
    """The means of the observed cells, and one pooled variance for each column: enough to fill the gaps with."""
    size, d = len(pairs.starts) - 1, len(numbers.values)
    fit = zero_components(size, d)
    for j in range(d):
        squares = all_weight = 1.0  # as if from one more row, a standard deviation away
        for k in range(size):
            total = weight = 0.0
            for p in range(pairs.starts[k], pairs.starts[k + 1]):
                value = numbers.values[j, pairs.rows[p]]
                if value == value:
                    total, weight = total + pairs.scaled_resp[p] * value, weight + pairs.scaled_resp[p]
            fit.means[k, j] = total / weight if weight > 0 else 0.0
            for p in range(pairs.starts[k], pairs.starts[k + 1]):
                residual = numbers.values[j, pairs.rows[p]] - fit.means[k, j]
                squares += pairs.scaled_resp[p] * residual**2 if residual == residual else 0.0
            all_weight += weight
        for k in range(size):
            fit.precisions_cholesky[k, j, j] = 1 / math.sqrt(squares / all_weight + reg_covar[j])
    return fit


@compiled
def _shrink_correlations(covariance: Floats, rows: float) -> None:
    """Shrink a lower triangle's correlations by the share of them that is noise (Schäfer and Strimmer 2005)."""
    noise = signal = 1e-300  # not 0, which would be divided by itself if there are no correlations
    for i in range(len(covariance)):
        for j in range(i):
            square = covariance[i, j] ** 2 / (covariance[i, i] * covariance[j, j])
            noise += (1 - square) ** 2 / rows
            signal += square
    for i in range(len(covariance)):
        for j in range(i):
            covariance[i, j] *= max(0.0, 1 - noise / signal)


@compiled
def _scatter(
    numbers: Numbers, pairs: Pairs, k: int, last: Components, form: int, mean: Floats, scatter: Floats, work: Floats
) -> None:
    """Write component k's mean, and the lower triangle of the scatter about it. One pass, about its last mean."""
    d, stop, total, has_gaps = len(mean), pairs.starts[k + 1], 0.0, len(numbers.gaps) > 0
    if has_gaps:
        find_precision(last.precisions_cholesky[k], work)
    for start in range(pairs.starts[k], stop, BLOCK):
        some = slice(start, min(start + BLOCK, stop))
        rows, weight = pairs.rows[some], pairs.scaled_resp[some]
        block = residuals(numbers.values, rows, last.means[k], work)
        if has_gaps:
            fill_gaps(block, rows, numbers, form, weight[:0], pairs.resp[some], scatter, work)
        weighted, total = as_matrix(work, TRANSFORMED, d, len(rows)), total + add_up(weight)
        for j in range(d):
            first = second = 0.0
            for a in range(len(weight)):
                weighted[j, a] = block[j, a] * weight[a]
                first += weighted[j, a]
                second += weighted[j, a] * block[j, a]
            mean[j] += first
            scatter[j, j] += second
        if form != DIAGONAL and d > 1:
            product = np.dot(weighted, block.T, as_matrix(work, PRODUCT, d, d))
            for i in range(d):
                for j in range(i):
                    scatter[i, j] += product[i, j]
    for i in range(d):
        mean[i] /= total
        for j in range(i + 1):
            scatter[i, j] = 0.0 if form == DIAGONAL and j < i else scatter[i, j] - total * mean[i] * mean[j]
    for j in range(d):
        mean[j] += last.means[k, j]


@on_demand  # so that another process can compile it, while this one compiles the rest of EM
def maximise(
    numbers: Numbers,
    pairs: Pairs,
    last: Components,
    form: int,
    reg_covar: Floats,
    priors: Floats,
    work: Floats,
    fit: Components,
) -> None:
    """Write new components into `fit`, which holds zeros. Each scale matrix is shrunk toward its prior.

    `priors` holds one matrix for each component, or one for all. With none, the pooled covariance is the prior.
    """
    size, d = last.means.shape
    scatters, pooled, covariance = np.zeros((size, d, d)), np.zeros((d, d)), np.empty((d, d))
    for k in range(size):
        part = slice(pairs.starts[k], pairs.starts[k + 1])
        fit.counts[k], fit.scaled_counts[k] = add_up(pairs.resp[part]), add_up(pairs.scaled_resp[part])
        if fit.scaled_counts[k] > 0:
            _scatter(numbers, pairs, k, last, form, fit.means[k], scatters[k], work)
        for i in range(d):
            for j in range(i + 1):
                pooled[i, j] += scatters[k, i, j]
    # Dividing by the scaled counts, not the counts, reaches the same fixed point sooner (Kent, Tyler and Vardi 1994).
    total = add_up(fit.scaled_counts)
    for i in range(d):
        for j in range(i + 1):
            pooled[i, j] /= max(total - size, total / 2)
        pooled[i, i] += reg_covar[i]
    if form == TIED:
        _shrink_correlations(pooled, total)
    strength = prior_rows(d)
    for k in range(size):
        prior, whitening = priors[k % len(priors)] if len(priors) else pooled, fit.precisions_cholesky[k]
        for i in range(d):
            for j in range(i if form == DIAGONAL else 0, i + 1):
                own = (scatters[k, i, j] + strength * prior[i, j]) / (fit.scaled_counts[k] + strength)
                covariance[i, j] = pooled[i, j] if form == TIED else own
                whitening[i, j] = fit.precisions_cholesky[0, i, j] if form == TIED else 0.0
            covariance[i, i] += reg_covar[i]
            if form == DIAGONAL:
                whitening[i, i] = 1 / math.sqrt(covariance[i, i])
        if form != DIAGONAL and (form != TIED or k == 0):
            factorise(covariance)
            invert(covariance, whitening)
