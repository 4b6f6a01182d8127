"""Filling a row's gaps many times over, with draws from a Student-t mixture's conditional. They are to integrate with.

Every row uses the same scores, so its draws do not depend on its batch. Each score is used with its mirror image, which
cancels the part of an integrand that is linear across a component.
"""

import math
from functools import cache

import numpy as np
from scipy.special import ndtri

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled
from densitas.numerics.triangular import factorise, invert

_LEAST_CUBE_ROOT = 0.1  # of a χ² draw over its mean. It is about normal (Wilson and Hilferty), but never negative


@cache
def normal_scores(pairs: int, d: int) -> Floats:
    """(pairs, d + 1): a Latin hypercube of standard normal draws, for each gap and then for a Student-t's scale."""
    scores = np.tile(ndtri((np.arange(pairs) + 0.5) / pairs)[:, None], d + 1)
    return np.random.default_rng(0).permuted(scores / scores.std(), axis=0)


@compiled
def _condition(
    x: Floats, gaps: Ints, mean: Floats, precision: Floats, centre: Floats, factor: Floats, root: Floats
) -> float:
    """For one component: write the gaps' conditional mean to `centre`, and to `root` the inverse Cholesky factor of
    their precision. Returns the squared distance of the observed cells."""
    d, m = len(mean), len(gaps)
    residual, slopes, distance = np.empty(d), np.empty(d), 0.0
    for j in range(d):
        residual[j] = 0.0 if math.isnan(x[j]) else x[j] - mean[j]
    for i in range(d):
        slope = 0.0
        for j in range(d):
            slope += precision[i, j] * residual[j]
        slopes[i], distance = slope, distance + slope * residual[i]
    for i in range(m):
        centre[i] = mean[gaps[i]]
        for j in range(i + 1):
            factor[i, j] = precision[gaps[i], gaps[j]]
    factorise(factor)
    invert(factor, root)
    for i in range(m):
        whitened = 0.0
        for j in range(i + 1):
            whitened += root[i, j] * slopes[gaps[j]]
        distance -= whitened**2
        for j in range(i + 1):
            centre[j] -= root[i, j] * whitened
    return max(distance, 0.0)


@compiled
def complete(x: Floats, resp: Floats, means: Floats, precisions: Floats, dofs: Floats, scores: Floats) -> Floats:
    """(2·pairs, n, d): the rows, with their gaps filled. `resp` has the components' shares of each row."""
    pairs, (size, d) = len(scores), means.shape
    out, places = np.empty((2 * pairs, len(x), d)), np.empty(d, np.int64)
    for i in range(len(x)):
        m = 0
        for j in range(d):
            places[m] = j
            m += math.isnan(x[i, j])
            for draw in range(2 * pairs):
                out[draw, i, j] = x[i, j]
        gaps, centre, factor, root = places[:m], np.empty(m), np.empty((m, m)), np.empty((m, m))
        k, passed, distance = -1, 0.0, 0.0
        for pair in range(pairs):  # the components are sampled systematically
            last = k
            while passed < (pair + 0.5) / pairs and k < size - 1:
                k += 1
                passed += resp[i, k]
            if k != last:
                distance = _condition(x[i], gaps, means[k], precisions[k], centre, factor, root)
            widening, dof = 1.0, dofs[k] + d - m
            if dof < np.inf:
                cube_root = max(1 - 2 / (9 * dof) + scores[pair, d] * math.sqrt(2 / (9 * dof)), _LEAST_CUBE_ROOT)
                widening = math.sqrt((dofs[k] + distance) / (dof * cube_root**3))
            for j in range(m):
                step = 0.0
                for later in range(j, m):
                    step += widening * root[later, j] * scores[pair, later]
                out[2 * pair, i, gaps[j]], out[2 * pair + 1, i, gaps[j]] = centre[j] + step, centre[j] - step
    return out
