"""Small weighted statistics."""

import numpy as np

from densitas.arrays import Floats, Ints

_SCALE_ROWS = 256


def effective_size(weights: Floats) -> float:
    relative = weights / weights.max()
    return float(relative.sum() ** 2 / (relative @ relative))


def log_sum_exp(values: Floats) -> Floats:
    """Along the first axis."""
    top = np.maximum(values.max(0), -1e308)
    with np.errstate(divide="ignore"):
        return np.asarray(top + np.log(np.exp(values - top).sum(0)))


def systematic(weights: Floats, count: int) -> Ints:
    """`count` row numbers, evenly spaced along the cumulative weight."""
    cumulative = np.cumsum(weights)
    return np.asarray(np.searchsorted(cumulative, (np.arange(count) + 0.5) * (cumulative[-1] / count)))


def robust_scale(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each column's median, and a scale that is its standard deviation if it is normal, and ignores stray values."""
    ordered = np.sort(x[systematic(weights, _SCALE_ROWS)], axis=0)
    scale = (ordered[-_SCALE_ROWS // 10] - ordered[_SCALE_ROWS // 10]) / 2.563
    if not scale.all():
        scale = np.where(scale > 0, scale, np.ptp(x, axis=0))
    return ordered[_SCALE_ROWS // 2], np.where(scale > 0, scale, 1.0)


def row_hashes(x: Floats) -> Ints:
    """A 64-bit hash of each row's values. Model files hold them, so it must never change."""
    hashes = np.zeros(len(x), np.uint64)
    for column in x.T:
        hashes ^= (column + 0.0).view(np.uint64)  # adding 0 turns −0 into 0
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            hashes ^= hashes >> np.uint64(31)
            hashes *= np.uint64(multiplier)
    return hashes.view(np.int64)
