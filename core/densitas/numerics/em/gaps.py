"""Unobserved numbers in EM, which are marginalised exactly.

With precision P, unobserved columns m and residual r, the conditional mean is r_m = −P_mm⁻¹·P_mo·r_o. The distance of
the completed row is the marginal distance of the observed cells, and log|Σ_oo| = log|Σ| + log|P_mm|. The M step adds
the conditional covariance P_mm⁻¹ to the scatter.

Adjacent rows with the same gaps make a *run*, and share their P_mm. Scattered blanks give nearly as many runs as rows,
so the runs with equally many gaps are inverted together, in SIMD lanes.
"""

import math

import numpy as np
from numpy.typing import NDArray

from densitas.arrays import Floats
from densitas.numerics.compiled import compiled, in_order, log, on_demand
from densitas.numerics.em.arrays import DIAGONAL, PRECISION, TRANSFORMED, Numbers, RowNumbers, as_matrix
from densitas.numerics.triangular import RELATIVE_FLOOR

_MOST_FLOATS = 16_000  # in the matrices that are inverted together, so that they stay in the cache


@compiled
def find_precision(whitening: Floats, work: Floats) -> None:
    """Leave a component's precision in `work`, for `fill_gaps`."""
    np.dot(whitening.T, whitening, as_matrix(work, PRECISION, len(whitening), len(whitening)))


@on_demand
def fill_gaps(
    block: Floats,
    rows: RowNumbers,
    numbers: Numbers,
    form: int,
    log_peaks: Floats,
    resp: Floats,
    scatter: Floats,
    work: Floats,
) -> None:
    """Put conditional means in the gaps of `block`, the (d, len(rows)) residuals of `rows` about one component.

    For the E step `resp` is empty, and ½·log|P_mm| is subtracted from each row's entry in `log_peaks`. For the M step,
    each row's `resp` times P_mm⁻¹ is added to the lower triangle of `scatter`.
    """
    (d, size), is_m_step, gaps = block.shape, len(resp) > 0, numbers.gaps
    precision = as_matrix(work, PRECISION, d, d)
    for j in range(d):
        if form == DIAGONAL and is_m_step:  # the observed cells say nothing of a gap
            total = 0.0
            for a in range(size):
                total += resp[a] * math.isnan(block[j, a])
            scatter[j, j] += total / precision[j, j]
        elif form == DIAGONAL:
            log_root = 0.5 * log(precision[j, j])
            for a in range(size):
                log_peaks[a] -= log_root * math.isnan(block[j, a])
        for a in range(size):
            block[j, a] = 0.0 if math.isnan(block[j, a]) else block[j, a]
    if form == DIAGONAL:
        return
    slopes = np.dot(precision, block, as_matrix(work, TRANSFORMED, d, size))
    starts, patterns, done = np.empty(size + 1, np.uint64), np.empty(size, np.uint64), 0
    while done < size:
        m = d - int(numbers.n_observed[rows[done]])
        runs = _find_runs(numbers, rows, done, 1 + _MOST_FLOATS // (1 + m * m), starts, patterns)
        done, matrices = int(np.int64(starts[runs])), np.empty((m, m, runs))
        for i in range(m):
            for j in range(i + 1):
                for run in range(runs):
                    matrices[i, j, run] = precision[gaps[patterns[run], i], gaps[patterns[run], j]]
        log_determinants = _invert_each(matrices)
        for run in range(runs if m else 0):
            first, last, total = starts[run], starts[run + 1], 0.0
            for a in range(first, last):
                if is_m_step:
                    total += resp[a]
                else:
                    log_peaks[a] -= 0.5 * log_determinants[run]
            for i in range(m):
                for j in range(i + 1):
                    one, other, entry = gaps[patterns[run], i], gaps[patterns[run], j], -matrices[i, j, run]
                    mirrored = entry if j < i else 0.0
                    _move(block, slopes, one, other, first, entry, mirrored)
                    for a in range(first + np.uint64(1), last):  # apart, since most runs have no more rows
                        _move(block, slopes, one, other, a, entry, mirrored)
                    if is_m_step:
                        scatter[one, other] += total * entry


@in_order
def _move(block: Floats, slopes: Floats, one: int, other: int, a: int, entry: float, mirrored: float) -> None:
    """Add to row a's conditional means the part that is due to one entry of P_mm⁻¹, and to its mirror image."""
    block[one, a] -= entry * slopes[other, a]
    block[other, a] -= mirrored * slopes[one, a]


@compiled
def _find_runs(
    numbers: Numbers, rows: RowNumbers, first: int, most: int, starts: NDArray[np.uint64], patterns: NDArray[np.uint64]
) -> int:
    """Cut the rows from `first` on into `most` runs or fewer, for as long as they have equally many gaps.

    Writes each run's pattern and start, and the end of the last. Returns how many there are.
    """
    runs, a = 0, first
    while a < len(rows) and runs < most and numbers.n_observed[rows[a]] == numbers.n_observed[rows[first]]:
        pattern = numbers.patterns[rows[a]]
        starts[runs], patterns[runs], runs = a, pattern, runs + 1
        while a < len(rows) and numbers.patterns[rows[a]] == pattern:
            a += 1
    starts[runs] = a
    return runs


@compiled
def _invert_each(matrices: Floats) -> Floats:
    """Turn the lower triangles of positive definite `matrices`, (m, m, count), into those of minus their inverses.

    Returns their log-determinants. It is the sweep operator: Gauss–Jordan elimination in its symmetric form.
    """
    m, _, count = matrices.shape
    floors, column = np.empty((m, count)), np.empty((m, count))
    per_pivot, log_determinants = np.empty(count), np.zeros(count)
    for i in range(m):
        for r in range(count):
            floors[i, r] = RELATIVE_FLOOR * matrices[i, i, r]
    for k in range(m):
        for r in range(count):
            pivot = max(matrices[k, k, r], 0.0) + floors[k, r]
            log_determinants[r] += log(pivot)
            per_pivot[r], matrices[k, k, r] = 1 / pivot, -1.0
        for i in range(m):
            lower, upper = max(i, k), min(i, k)
            for r in range(count):
                column[i, r], matrices[lower, upper, r] = matrices[lower, upper, r], 0.0
        for i in range(m):
            for j in range(i + 1):
                for r in range(count):
                    matrices[i, j, r] -= column[i, r] * column[j, r] * per_pivot[r]
    return log_determinants
