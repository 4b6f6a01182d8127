"""Small weighted statistics."""

import numpy as np

from densitas.arrays import Floats, Ints

_SCALE_ROWS = 256  # from which a robust scale is taken: it need only be right to a tenth or so
NORMAL_DECILE_RANGE = 2.563  # standard deviations from a normal's first decile to its ninth


def effective_size(weights: Floats) -> float:
    """Kish's effective sample size, which SciPy calls `neff`: the number of rows, if their weights are equal."""
    relative = weights / weights.max()
    return float(relative.sum() ** 2 / (relative @ relative))


def log_sum_exp(values: Floats) -> Floats:
    """log Σ exp(values) along the first axis. It is several times quicker than SciPy's on small arrays."""
    top = np.maximum(values.max(0), -1e308)
    with np.errstate(divide="ignore"):
        return np.asarray(top + np.log(np.exp(values - top).sum(0)))


def systematic(weights: Floats, count: int) -> Ints:
    """`count` row numbers, evenly spaced along the cumulative weight."""
    cumulative = np.cumsum(weights)
    return np.asarray(np.searchsorted(cumulative, (np.arange(count) + 0.5) * (cumulative[-1] / count)))


def robust_scale(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each column's median, and a scale that is its standard deviation if it is normal, and ignores stray values.

    NaN is passed over. A column with no spread gets a scale of 1.
    """
    ordered = np.sort(x[systematic(weights, _SCALE_ROWS)], axis=0)
    for j in np.flatnonzero(np.isnan(ordered[-1])):
        seen = np.flatnonzero(~np.isnan(x[:, j]))
        ordered[:, j] = np.sort(x[seen[systematic(weights[seen], _SCALE_ROWS)], j]) if len(seen) else 0
    scale = (ordered[-_SCALE_ROWS // 10] - ordered[_SCALE_ROWS // 10]) / NORMAL_DECILE_RANGE
    if not scale.all():
        scale = np.where(scale > 0, scale, np.fmax.reduce(x) - np.fmin.reduce(x))
    return ordered[_SCALE_ROWS // 2], np.where(scale > 0, scale, 1.0)


def row_hashes(x: Floats) -> Ints:
    """A 64-bit hash of each row's values. Model files hold them, so it must never change."""
    hashes = np.zeros(len(x), np.uint64)
    for column in x.T:
        hashes ^= np.fmax(column + 0.0, -np.inf).view(np.uint64)  # one pattern of bits for ±0, and one for any NaN
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            hashes ^= hashes >> np.uint64(31)
            hashes *= np.uint64(multiplier)
    return hashes.view(np.int64)
