"""Fitting the per-column warps. No one kind wins everywhere, so the searches try each.

- `linear` only centres and scales.
- `power` is the likeliest of a family that runs from a shifted log to heavy and light symmetric tails.
- `quantile` takes a column to normal scores. A column with a point mass always gets it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from densitas.arrays import Floats
from densitas.densities.warp import LOWER, LOWER_INSET, UPPER, UPPER_INSET, Warp, open_column
from densitas.numerics.pieces import from_cubic_spline, integral
from densitas.numerics.statistics import effective_size, robust_scale

WarpKind = Literal["none", "linear", "power", "quantile"]
Spline = tuple[Floats, Floats]

_SUMMARY_POINTS = 40
_POWERS = np.array([1e-3, 0.25, 0.5, 0.75, 1.4])[:, None, None]
_WORTH_A_POWER = 4.0  # nats over the whole column, which its three parameters gain by chance
_GRADING = 3.0
ANCH = [1.5]


def column_edges(x: Floats, weights: Floats, bounds: Floats, least_kappa: float) -> Floats:
    """The `edges` of a warp, from each column's (lower, upper)."""
    edges = np.column_stack([bounds, np.ones((len(bounds), 3))])
    bounded = np.flatnonzero(np.isfinite(bounds).any(1))
    for j, scale in zip(bounded, robust_scale(x[:, bounded], weights)[1], strict=True):
        edges[j, 2] = max(scale / 2, least_kappa)
        for side in np.flatnonzero(np.isfinite(bounds[j])):
            gaps = np.abs(x[:, j] - bounds[j, side])
            inside = np.sort(gaps[gaps > 0])[:5]
            # About a third of one row's mass lies within the inset, and never more than a thousandth of it all.
            inset = inside[-1] / len(inside) * min(0.3, len(x) / 1000) if len(inside) else np.inf
            edges[j, 3 + side] = max(min(inset, scale / 1000), 4 * np.spacing(abs(bounds[j, side])), scale * 1e-100)
    return edges


def fit_warp(kind: WarpKind, x: Floats, weights: Floats, edges: Floats, spikes: Sequence[Floats]) -> Warp | None:
    """`spikes` holds, for each column, both ends of each point mass."""
    if kind == "none":
        return Warp.of(edges, [_line(0.0, 1.0)] * len(edges)) if np.isfinite(edges[:, :2]).any() else None
    size = effective_size(weights)
    splines = []
    for j, ends in enumerate(spikes):
        order = np.argsort(x[:, j])
        values, shares = x[order, j], weights[order] / weights.sum()
        levels = np.cumsum(shares) - shares / 2
        opened = partial(open_column, edges=edges, j=j)
        column = _Column(opened(values), levels, size)
        if len(ends) or kind == "quantile":
            splines.append(_quantile_spline(column, opened(ends)))
        elif kind == "power":
            splines.append(_boundary_spline(column, values, edges[j], opened) or _power_spline(column))
        else:
            splines.append(column.line())
    return Warp.of(edges, splines)


class _Column:
    """A column's sorted values and their cumulative probabilities."""

    def __init__(self, values: Floats, levels: Floats, size: float) -> None:
        self.values, self.levels, self.size = values, levels, size
        low, self.median, high = self.at(np.array([0.1, 0.5, 0.9]))
        self.scale = (high - low) / 2.563 or np.ptp(values) or 1.0

    def at(self, levels: Floats) -> Floats:
        return np.interp(levels, self.levels, self.values)

    def normal_scores(self, count: int, outside: float) -> Floats:
        """Evenly spaced, leaving `outside` rows beyond each end."""
        return np.linspace(1, -1, count) * float(ndtri(min(outside / self.size, 0.2)))

    def line(self) -> Spline:
        return _line(self.median, self.scale)


def _line(centre: float, scale: float) -> Spline:
    breaks = np.array([centre, centre + max(scale, 2 * np.spacing(abs(centre)))])
    return breaks, np.array([[0, (breaks[1] - centre) / scale, 0, 0, 0]])


def _boundary_spline(
    column: _Column, values: Floats, edges: Floats, opened: Callable[[Floats], Floats]
) -> Spline | None:
    """If the density looks flat up to a bound: normal scores under an exponential from it, or a uniform between two.

    Behind any other warp, the density at such a bound would rest on the few rows nearest to it.
    """
    lower = _flat_density(values - edges[LOWER], column.levels, column.size)
    upper = _flat_density(edges[UPPER] - values[::-1], 1 - column.levels[::-1], column.size)
    scores = np.linspace(-4.5, 4.5, 46)
    if lower and upper:
        x = edges[LOWER] + (edges[UPPER] - edges[LOWER]) * ndtr(scores)
    elif lower or upper:
        x = edges[LOWER] - np.log(ndtr(-scores)) / lower if lower else edges[UPPER] + np.log(ndtr(scores)) / upper
    else:
        return None
    inside = (x > edges[LOWER] + edges[LOWER_INSET]) & (x < edges[UPPER] - edges[UPPER_INSET])
    knots = opened(x[inside])
    return _smooth(knots, partial(np.interp, xp=knots, fp=scores[inside]), column) if inside.sum() > 10 else None


def _flat_density(gaps: Floats, levels: Floats, size: float) -> float:
    """The density at a bound, if the rows nearest to it pass a Kolmogorov–Smirnov test of being even; otherwise 0."""
    k = int(np.searchsorted(levels, min(0.15, max(0.03, 200 / size))))
    if not (0 < k < len(gaps) and 0 < gaps[k] < np.inf and levels[k] * size >= 4):
        return 0.0
    uneven = np.abs(gaps[:k] / gaps[k] - levels[:k] / levels[k]).max() * np.sqrt(levels[k] * size)
    return float(levels[k] / gaps[k]) if uneven < 1.7 else 0.0


def _power_spline(column: _Column) -> Spline:
    """z = sinh(power·asinh((x − centre)/spread))/power, by the likelihood of a summary of the column, on a grid."""
    scores = column.normal_scores(_SUMMARY_POINTS, 0.5)
    shares = np.diff(np.r_[0, ndtr((scores[1:] + scores[:-1]) / 2), 1])
    points = (column.at(ndtr(scores)) - column.median) / column.scale
    low, high = points[0], points[-1]
    beyond = np.array([0.02, 0.1, 0.4, 1.5])
    outer = np.r_[low * (1 + beyond), high * (1 + beyond)]
    inner = (column.at(np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])) - column.median) / column.scale
    spreads = np.array([0.01, 0.05, 0.2, 0.5, 1.2])
    centres = np.r_[outer, np.repeat(inner, len(spreads))]
    spreads = np.r_[np.maximum(np.abs(np.r_[low * beyond, high * beyond]) / 4, 1e-9), np.tile(spreads, len(inner))]

    u = (points - centres[:, None]) / spreads[:, None]
    angles = _POWERS * np.arcsinh(u)
    z = np.sinh(angles) / _POWERS
    log_slopes = np.log(np.cosh(angles)) @ shares - np.log(spreads[:, None] * np.hypot(1, u)) @ shares
    variances = (z - (z @ shares)[..., None]) ** 2 @ shares + 1e-300
    gains = log_slopes - 0.5 * np.log(variances / ((points - points @ shares) ** 2 @ shares + 1e-300))
    p, c = np.unravel_index(gains.argmax(), gains.shape)
    if gains[p, c] * column.size < _WORTH_A_POWER or low == high:
        return column.line()

    power, centre, spread = _POWERS[p, 0, 0], column.median + centres[c] * column.scale, spreads[c] * column.scale
    first, last = np.arcsinh(u[c, [0, -1]])
    knots = centre + spread * np.sinh(np.linspace(first, last, 8 + min(int((last - first) / 0.3), 120)))
    mean, sd = z[p, c] @ shares, np.sqrt(variances[p, c])
    return _smooth(knots, lambda t: (np.sinh(power * np.arcsinh((t - centre) / spread)) / power - mean) / sd, column)


def _quantile_spline(column: _Column, ends: Floats) -> Spline:
    values, levels = column.values, column.levels
    scores = column.normal_scores(int(np.clip(ANCH[0] * column.size ** (1 / 3), 4, 40)), 1.5)
    # A wide gap between two anchors gets its own pair, or the rows beside it would be squeezed into a spike.
    cuts = np.unique(np.searchsorted(levels, ndtr(scores)).clip(0, len(values) - 1))
    gaps = np.diff(values)
    extra = [a + gaps[a:b].argmax() for a, b in zip(cuts[:-1], cuts[1:], strict=True) if b - a >= 8]
    wide = np.array([i for i in extra if gaps[i] > 2 * (_span(values, cuts, i) - gaps[i])], dtype=np.int64)
    beside = np.r_[wide, wide + 1]
    below = np.r_[0, (levels[1:] + levels[:-1]) / 2, 1][np.searchsorted(values, ends)]
    least = 0.25 / column.size
    anchors = np.r_[column.at(ndtr(scores)), values[beside], ends]
    targets = np.r_[scores, ndtri(np.r_[levels[beside], below].clip(least, 1 - least))]
    anchors, first = np.unique(anchors, return_index=True)
    if len(anchors) < 2:
        return column.line()
    targets = np.maximum.accumulate(targets[first]) + np.arange(len(anchors)) * (0.1 / column.size)
    knots = _graded(np.sort(np.r_[anchors, (anchors[1:] + anchors[:-1]) / 2]))
    return _smooth(knots, partial(np.interp, xp=anchors, fp=targets), column)


def _span(values: Floats, cuts: np.ndarray, i: int) -> float:
    k = np.searchsorted(cuts, i, side="right")
    return float(values[cuts[k]] - values[cuts[k - 1]])


def _graded(knots: Floats) -> Floats:
    """Add knots, closing in geometrically, wherever an interval is much longer than its neighbour."""
    lengths = np.diff(knots)
    parts = [knots]
    for sign, ends, own, other in (
        (1, knots[1:-1], lengths[1:], lengths[:-1]),
        (-1, knots[1:-1], lengths[:-1], lengths[1:]),
    ):
        for i in np.flatnonzero((own > 2 * _GRADING * other) & (other > 0)):
            count = int(np.log(own[i] / other[i] / 2) / np.log(_GRADING))
            parts.append(ends[i] + sign * other[i] * _GRADING ** np.arange(count + 1) * 0.9)
    return np.sort(np.concatenate(parts))


def _smooth(knots: Floats, target: Callable[[Floats], Floats], column: _Column) -> Spline:
    """A quartic spline near the rising `target`. Its slope is a B-spline with positive controls, so it rises too."""
    knots = knots[np.r_[True, np.diff(knots) > 64 * np.spacing(np.abs(knots[1:]))]]
    if len(knots) < 3:
        return column.line()
    steps = np.arange(1, 7)
    knots = np.r_[knots[0] - (knots[1] - knots[0]) * steps[::-1], knots, knots[-1] + (knots[-1] - knots[-2]) * steps]
    sites = knots[:-3] + (knots[1:-2] - knots[:-3] + (knots[2:-1] - knots[:-3]) + (knots[3:] - knots[:-3])) / 4
    inside = sites.clip(knots[6], knots[-7])
    slopes = np.diff(target(inside))[4:-4] / np.diff(inside)[4:-4]
    slopes = np.maximum(slopes, 1e-11 * slopes.max())
    breaks = knots[3:-3]
    pieces = integral(breaks, from_cubic_spline(knots, np.pad(slopes, 4, mode="edge")))
    pieces[[0, -1], 2:] = 0
    pieces[:, 0] += target(breaks[3:4])[0] - pieces[3, 0]
    return breaks, pieces
