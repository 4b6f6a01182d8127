"""What each scale matrix is shrunk toward: the harmonic mean of all components' matrices, or of its neighbours'.

The harmonic mean is the fitted scale of an inverse-Wishart prior. The usual pooled covariance is set by the widest
components, and would thicken the thin ones.
"""

import math

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, on_demand
from densitas.numerics.em.arrays import DIAGONAL, Components
from densitas.numerics.triangular import factorise, invert_factored

_NEIGHBOURS = 6  # fewer make the prior noisy, and more reach round the bends that it is there to follow
_EMPTY_COUNT = 1e-100  # added to each count, so that a group of empty components still has a mean


@compiled
def nearest_components(fit: Components) -> Ints:
    """Each component's nearest others, (K, a few), by the sum of the Mahalanobis distances both ways."""
    nearest = np.empty((len(fit.counts), min(_NEIGHBOURS, len(fit.counts) - 1)), np.int64)
    _find_nearest(fit, nearest)
    return nearest


@on_demand
def _find_nearest(fit: Components, nearest: Ints) -> None:
    size, d = fit.means.shape
    distances, offsets, whitened = np.zeros((size, size)), np.empty((size, d)), np.empty((d, size))
    for k in range(size):
        for other in range(size):
            for j in range(d):
                offsets[other, j] = fit.means[other, j] - fit.means[k, j]
        np.dot(fit.precisions_cholesky[k], offsets.T, whitened)
        for j in range(d):
            for other in range(size):
                distances[k, other] += whitened[j, other] ** 2
    both_ways = np.empty(size)
    for k in range(size):
        for other in range(size):
            is_candidate = other != k and fit.counts[other] > 0
            both_ways[other] = distances[k, other] + distances[other, k] if is_candidate else np.inf
        for rank in range(nearest.shape[1]):
            best = k
            for other in range(size):
                best = other if both_ways[other] < both_ways[best] else best
            nearest[k, rank], both_ways[best] = best, np.inf


@compiled
def harmonic_means(fit: Components, groups: Ints, form: int) -> Floats:
    """For each line of `groups`, the harmonic mean of those components' scale matrices, weighted by their counts."""
    d = fit.means.shape[1]
    out, stacked = np.zeros((len(groups), d, d)), np.empty((groups.shape[1] * d, d))
    precision = np.empty((d, d))
    for g in range(len(groups)):
        total = 0.0
        for place in range(groups.shape[1]):
            total += fit.scaled_counts[groups[g, place]] + _EMPTY_COUNT
        for place in range(groups.shape[1]):
            k = groups[g, place]
            root = math.sqrt((fit.scaled_counts[k] + _EMPTY_COUNT) / total)
            for i in range(d):
                for j in range(d):
                    stacked[place * d + i, j] = root * fit.precisions_cholesky[k, i, j]
                out[g, i, i] += stacked[place * d + i, i] ** 2
        if form == DIAGONAL:
            for i in range(d):
                out[g, i, i] = 1 / out[g, i, i]
        else:
            factorise(np.dot(stacked.T, stacked, precision))
            invert_factored(precision, out[g])
    return out
