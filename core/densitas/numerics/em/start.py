"""Where a run of EM starts: each row belongs wholly to the nearest of some random rows, the seeds."""

import math

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled
from densitas.numerics.em.arrays import Numbers, Pairs, add_up

_STRAY_DISTANCE = 5.0  # standard deviations from the centre, beyond which a row starts with less say
_MISMATCH = 2.0  # the squared distance between two states, at the start: that of two standardised numbers, on average


def first_pairs(
    values: Floats, states: Ints, weights: Floats, n_components: int, dof: float, rng: np.random.Generator
) -> Pairs:
    """One pair for each row. `values` is (d, n) and standardised, and `states` is (n, columns)."""
    # Each run attends to the discrete columns in its own measure, so that restarts differ, and gain by being averaged.
    mismatches, d = _MISMATCH * rng.lognormal(size=int(states.shape[1])), len(values)
    labels = _nearest_seeds(values, states.T.copy(), mismatches, weights, rng.random(n_components))
    rows = np.argsort(labels.astype(np.min_scalar_type(n_components)), kind="stable")  # small types sort by radix
    starts = np.searchsorted(labels[rows], np.arange(n_components + 1))
    distances = np.nansum(values**2, axis=0) / _STRAY_DISTANCE**2
    scaled = weights * (dof + d) / (dof + np.maximum(distances, d))
    return Pairs(starts, rows.astype(np.uint32), weights[rows], scaled[rows])


def with_gaps_guessed(numbers: Numbers, predicted: Floats, pairs: Pairs, rng: np.random.Generator) -> Numbers:
    """With each gap at its `predicted` value, (d, n), moved by the mean residual of its component's observed cells.

    EM hardly moves a component whose cells are nearly all blank. If that started from its observed cells alone, blanks
    that depend on another column would bias the fit. It keeps its first spread too, so its gaps get noise.
    """
    sizes, values = np.diff(pairs.starts), numbers.values.copy()
    labels = np.empty(len(pairs.rows), np.int64)
    labels[pairs.rows] = np.repeat(np.arange(len(sizes)), sizes)
    for cells, guesses in zip(values, predicted, strict=True):
        gaps, seen = np.flatnonzero(np.isnan(cells)), np.flatnonzero(~np.isnan(cells))
        if not len(gaps):
            continue
        residuals = (cells - guesses)[seen].clip(-_STRAY_DISTANCE, _STRAY_DISTANCE)
        counts = np.bincount(labels[seen], minlength=len(sizes))
        shifts = np.bincount(labels[seen], residuals, len(sizes)) / (counts + 1)  # as if one more cell had no residual
        noise = rng.choice(residuals - shifts[labels[seen]], len(gaps)) if len(seen) else rng.standard_normal(len(gaps))
        own = labels[gaps]
        cells[gaps] = guesses[gaps] + shifts[own] + noise * (1 - counts[own] / sizes[own])
    return Numbers.of(values.T)[0]


@compiled
def _nearest_seeds(values: Floats, states: Ints, mismatches: Floats, weights: Floats, draws: Floats) -> Ints:
    """Each row's nearest seed. As in k-means++, a seed is drawn in proportion to its distance from those before it."""
    n = len(weights)
    labels, nearest, distances, odds = np.zeros(n, np.int64), np.full(n, np.inf), np.zeros(n), np.empty(n)
    for i in range(n):
        odds[i] = weights[i]
    for k in range(len(draws)):
        seed, left = 0, draws[k] * add_up(odds)
        while seed < n - 1 and left >= odds[seed]:
            left -= odds[seed]
            seed += 1
        for j in range(len(values)):
            centre = 0.0 if math.isnan(values[j, seed]) else values[j, seed]
            for i in range(n):
                square = (values[j, i] - centre) ** 2
                distances[i] += 0.0 if math.isnan(square) else square
        for j in range(len(states)):
            state, mismatch = states[j, seed], mismatches[j]
            for i in range(n):
                distances[i] += mismatch if states[j, i] != state and states[j, i] >= 0 else 0.0
        for i in range(n):
            labels[i] = k if distances[i] < nearest[i] else labels[i]
            nearest[i] = min(nearest[i], distances[i])
            odds[i], distances[i] = weights[i] * math.sqrt(nearest[i]), 0.0
    return labels
