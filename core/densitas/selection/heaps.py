"""Heaps: values, such as round prices, that occur far more often than their neighbours.

A column is cut into bins. Within each, a piecewise linear warp widens each heap's cell and narrows the rest, so that
the rows are even behind it. Its Jacobian then gives each heap its own probability, and no row leaves its bin.
"""

from collections.abc import Sequence

import numpy as np

from densitas.arrays import Floats
from densitas.densities.warp import Warp
from densitas.selection.warps import Spline, line

_FEWEST_ROWS = 3  # in a heap: fewer may be chance
_DISCOUNT = 0.8  # rows, taken off each heap for the bin's other values (absolute discounting; Ney et al. 1994)
_SMOOTHINGS = np.array([1.0, 4, 16, 64, 256])[:, None]  # rows' worth of evenness in a bin, of which the best is taken
# The gain on left-out rows that makes a column's heaps worth a density that is not smooth: nats a row, and in all.
_LEAST_GAIN, _LEAST_TOTAL_GAIN = 0.03, 15.0
_FEWEST_FLOATS = 64  # across a cell that can be widened


def fit_heaps(x: Floats, weights: Floats, cells: Sequence[Floats]) -> Warp | None:
    """A warp of the numbers `x` that levels their heaps, or None if they have none.

    `weights` sum to the effective number of rows. `cells` has, for each column, the (m, 2) ends of its possible heaps.
    """
    splines = [_level(column, weights, ends) for column, ends in zip(x.T, cells, strict=False)]
    if not any(splines):
        return None
    unbounded = np.tile([-np.inf, np.inf, 1, 1, 1], (len(cells), 1))
    return Warp.of(unbounded, [spline or line(0.0, 1.0) for spline in splines])


def _level(column: Floats, weights: Floats, cells: Floats) -> Spline | None:
    if not len(cells):
        return None
    observed = np.flatnonzero(~np.isnan(column))
    order = observed[np.argsort(column[observed])]
    values, cumulative = column[order], np.r_[0, np.cumsum(weights[order])]
    counts = np.diff(cumulative[np.searchsorted(values, cells)], axis=1)[:, 0]
    is_heap = (counts >= _FEWEST_ROWS) & (
        np.ptp(cells, axis=1) > _FEWEST_FLOATS * np.spacing(np.abs(cells).max(axis=1))
    )
    cells, counts = cells[is_heap], counts[is_heap]
    if len(cells) < 2:
        return None

    # Bins hold alike numbers of heaps. They start at a heap's left end, and the last ends at the last one's right.
    firsts = np.unique(np.linspace(0, len(cells), int(len(cells) ** 0.5) + 1).astype(np.int64))[:-1]
    edges, bins = np.r_[cells[firsts, 0], cells[-1, 1]], np.searchsorted(firsts, np.arange(len(cells)), "right") - 1
    totals, shares_of_bin = (
        np.diff(cumulative[np.searchsorted(values, edges)]),
        np.ptp(cells, axis=1) / np.diff(edges)[bins],
    )
    outside = totals - np.bincount(bins, counts)
    spare = outside + _DISCOUNT * np.bincount(bins)  # the rows that are spread evenly

    # Each row's density over an even one, had it been left out.
    own = np.where(counts - 1 >= _FEWEST_ROWS, counts - 1 - _DISCOUNT, 0) / shares_of_bin
    gains = counts * np.log((own + spare[bins] + _SMOOTHINGS) / (totals[bins] - 1 + _SMOOTHINGS))
    gains = gains.sum(axis=1) + np.log((spare - 1 + _SMOOTHINGS) / (totals - 1 + _SMOOTHINGS)) @ outside
    if gains.max() < max(_LEAST_GAIN * cumulative[-1], _LEAST_TOTAL_GAIN):
        return None

    smoothing = _SMOOTHINGS[gains.argmax(), 0]
    even_slopes = (spare + smoothing) / (totals + smoothing)
    heap_slopes = even_slopes[bins] + (counts - _DISCOUNT) / (totals + smoothing)[bins] / shares_of_bin
    span = edges[-1] - edges[0]
    breaks = np.r_[edges[0] - span, cells.ravel(), edges[-1] + span]
    slopes = np.r_[1, np.column_stack([heap_slopes, even_slopes[bins]]).ravel()[:-1], 1]
    widths = np.diff(breaks)
    pieces = np.zeros((len(slopes), 5))
    pieces[:, 1] = slopes * widths
    pieces[:, 0] = np.r_[breaks[0], edges[0], edges[0] + np.cumsum(pieces[1:-1, 1])]
    has_width = widths > 0  # neighbouring cells may touch
    return np.r_[breaks[:-1][has_width], breaks[-1]], pieces[has_width]
