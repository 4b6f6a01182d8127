"""Fitting the per-column warps. No one kind wins everywhere, so the searches try each.

- `linear` only centres and scales.
- `power` is the likeliest of a family that runs from a shifted log to heavy and light symmetric tails.
- `quantile` takes a column to normal scores.

Each kind also steps steeply across a point mass that is not a state, which spreads its rows out like any others.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from densitas.arrays import Floats
from densitas.densities.warp import KAPPA, LEAST_INSET, LOWER, LOWER_INSET, UPPER, UPPER_INSET, Warp, open_column
from densitas.numerics.grading import graded
from densitas.numerics.pieces import rising_spline
from densitas.numerics.statistics import NORMAL_DECILE_RANGE, effective_size, robust_scale

WarpKind = Literal["none", "linear", "power", "quantile"]
Spline = tuple[Floats, Floats]

_SUMMARY_POINTS = 32  # quantiles that stand for a column while its power is chosen
_POWERS = np.array([1e-3, 0.25, 0.5, 0.75, 1.4])[:, None, None]  # from a logarithm to lighter tails than the data's
_BEYOND = np.array([0.02, 0.1, 0.4, 1.5])  # centres outside the data, which give shifted logs and powers
# Centres inside the data, as quantiles, each with several widths of the bend there, in standard deviations
_INNER_LEVELS = np.repeat([0.03, 0.2, 0.5, 0.8, 0.97], 4)
_INNER_SPREADS = np.tile([0.015, 0.1, 0.4, 1.2], 5)
_WORTH_A_POWER = 4.0  # nats over the whole column, which its three parameters gain by chance
_GRADING = 3.0  # the most by which a spline's interval outgrows the next: more, and its slope would overshoot
_POWER_KNOT_SPACING, _MOST_POWER_KNOTS = 0.3, 128  # in asinh units, close enough to follow the curve to 1e-4
_MOST_ANCHORS = 40  # of a quantile warp. They grow as the cube root of the rows, as a histogram's bins do
_MAGNITUDES_APART = 100  # the ratio of a column's median size to its lower decile, and of the upper to that
_SMALLEST_UNIT = 1e-250  # of the upper decile, under which sizes are no longer on a log scale, lest sinh overflow
_WIDE_GAP = 2 / 3  # of the way from one anchor to the next, with no row in it
# Whether the density is flat up to a bound is judged on about this many rows, but on 3% to 15% of them all.
_EDGE_ROWS, _EDGE_SHARES = 200, (0.03, 0.15)
_KOLMOGOROV_LIMIT = 1.7  # which an even density passes 99.4% of the time


class _Shape(NamedTuple):
    """A rising map to roughly standard normal values, and knots close enough for a spline to follow it."""

    knots: Floats
    target: Callable[[Floats], Floats]


def column_edges(x: Floats, weights: Floats, bounds: Floats, least_kappa: float) -> Floats:
    """The `edges` of a warp, from each column's (lower, upper)."""
    edges = np.column_stack([bounds, np.ones((len(bounds), 3))])
    bounded = np.flatnonzero(np.isfinite(bounds).any(1))
    for j, scale in zip(bounded, robust_scale(x[:, bounded], weights)[1], strict=True):
        edges[j, KAPPA] = max(scale / 2, least_kappa)
        for side in np.flatnonzero(np.isfinite(bounds[j])):
            gaps = np.abs(x[:, j] - bounds[j, side])
            inside = np.sort(np.append(gaps[gaps > 0], scale))
            # A few rows' mass lies within the inset, and never more than a few thousandths of it all.
            few = inside[min(3, len(inside) // 20)] * min(1, len(x) / 1000)
            inset = min(few, inside[len(inside) // 10] / 25, scale / 300)
            edges[j, LOWER_INSET + side] = max(inset, 4 * np.spacing(abs(bounds[j, side])), scale * LEAST_INSET)
    return edges


def fit_warp(kind: WarpKind, x: Floats, weights: Floats, edges: Floats, spikes: Sequence[Floats]) -> Warp:
    """A warp of the numbers `x`, with NaN passed over. `spikes` has each column's point masses, by both their ends."""
    if kind == "none":
        return Warp.of(edges, [line(0.0, 1.0)] * len(edges))
    splines = []
    for j, ends in enumerate(spikes):
        opened = partial(open_column, edges=edges, j=j)
        observed = ~np.isnan(x[:, j])
        if not observed.any():  # a fold may have none of a sparse column's values
            splines.append(line(0.0, 1.0))
            continue
        values, own_weights, cells = x[observed, j], weights[observed], ends.reshape(2, -1)
        on_masses = (values >= cells[0, :, None]) & (values <= cells[1, :, None])
        rest = ~on_masses.any(0) | on_masses.any(0).all()
        column = _Column(values[rest], own_weights[rest], opened)
        shape = None
        if kind != "linear" and len(column.values) > 2:
            if kind == "quantile":
                shape = _quantiles(column)
            else:
                shape = _flat_to_a_bound(column, edges[j]) or _across_magnitudes(column) or _power(column)
        if ends.size:
            masses = on_masses @ own_weights / own_weights.sum()
            shape = _with_point_masses(
                shape or column.line(), opened(ends.ravel()), masses, column, effective_size(weights)
            )
        splines.append(_spline(shape, column))
    return Warp.of(edges, splines)


class _Column:
    """A column's sorted values, before and after it is opened at its bounds, and their cumulative probabilities."""

    def __init__(self, raw: Floats, weights: Floats, opened: Callable[[Floats], Floats]) -> None:
        order = np.argsort(raw)
        shares = weights[order] / weights.sum()
        self.raw, self.opened, self.size = raw[order], opened, effective_size(weights)
        self.values, self.levels = opened(self.raw), np.cumsum(shares) - shares / 2
        low, self.median, high = self.at(np.array([0.1, 0.5, 0.9]))
        self.scale = (high - low) / NORMAL_DECILE_RANGE or np.ptp(self.values) or 1.0

    def at(self, levels: Floats) -> Floats:
        return np.interp(levels, self.levels, self.values)

    def normal_scores(self, count: int, outside: float) -> Floats:
        """Evenly spaced, leaving `outside` rows beyond each end."""
        return (1 - np.arange(count) * (2 / (count - 1))) * float(ndtri(min(outside / self.size, 0.2)))

    def anchor_scores(self) -> Floats:
        """The normal scores at which a quantile warp meets the rows."""
        return self.normal_scores(int(min(max(1.5 * self.size ** (1 / 3), 4), _MOST_ANCHORS)), 1.5)

    def line(self) -> _Shape:
        knots = (self.median + self.scale * np.linspace(-4, 4, 25)).clip(self.values[0], self.values[-1])
        return _Shape(knots, lambda t: (t - self.median) / self.scale)


def line(centre: float, scale: float) -> Spline:
    """The spline (x − centre)/scale."""
    breaks = np.array([centre, centre + max(scale, 2 * np.spacing(abs(centre)))])
    return breaks, np.array([[0, (breaks[1] - centre) / scale, 0, 0, 0]])


def _spline(shape: _Shape | None, column: _Column) -> Spline:
    if shape is not None and len(knots := _distinct(shape.knots)) >= 3:
        return rising_spline(knots, shape.target)
    return line(column.median, column.scale)


def _flat_to_a_bound(column: _Column, edges: Floats) -> _Shape | None:
    """If the density looks flat up to a bound: normal scores under an exponential from it, or a uniform between two.

    Behind any other warp, the density at such a bound would rest on the few rows nearest to it.
    """
    lower = _flat_density(column.raw - edges[LOWER], column.levels, column.size)
    upper = _flat_density(edges[UPPER] - column.raw[::-1], 1 - column.levels[::-1], column.size)
    if not (lower or upper):
        return None
    scores = np.linspace(-4.5, 4.5, 46)
    if lower and upper:
        x = edges[LOWER] + (edges[UPPER] - edges[LOWER]) * ndtr(scores)
    else:
        x = edges[LOWER] - np.log(ndtr(-scores)) / lower if lower else edges[UPPER] + np.log(ndtr(scores)) / upper
    inside = (x > edges[LOWER] + edges[LOWER_INSET]) & (x < edges[UPPER] - edges[UPPER_INSET])
    knots = column.opened(x[inside])
    return _Shape(knots, lambda t: np.interp(t, knots, scores[inside])) if len(knots) > 10 else None


def _flat_density(gaps: Floats, levels: Floats, size: float) -> float:
    """The density at a bound, if the rows nearest to it pass a Kolmogorov–Smirnov test of being even; otherwise 0."""
    k = int(np.searchsorted(levels, np.clip(_EDGE_ROWS / size, *_EDGE_SHARES)))
    if not (0 < k < len(gaps) and 0 < gaps[k] < np.inf and levels[k] * size >= 4):
        return 0.0
    uneven = np.abs(gaps[:k] / gaps[k] - levels[:k] / levels[k]).max() * np.sqrt(levels[k] * size)
    return float(levels[k] / gaps[k]) if uneven < _KOLMOGOROV_LIMIT else 0.0


def _across_magnitudes(column: _Column) -> _Shape | None:
    """If its sizes span many magnitudes, on one side of 0 or on both: normal scores, interpolated on a log scale."""
    sizes = np.abs(column.values[column.values != 0])
    if not len(sizes):
        return None
    unit, small, middle, large = np.quantile(sizes, [0.01, 0.1, 0.5, 0.9])
    if min(middle / small, large / middle) < _MAGNITUDES_APART:
        return None
    unit, scores = max(unit, _SMALLEST_UNIT * large), column.anchor_scores()
    anchors = np.interp(ndtr(scores), column.levels, np.arcsinh(column.values / unit))
    knots = unit * np.sinh(np.linspace(anchors[0], anchors[-1], 8 + int(np.ptp(anchors) / _POWER_KNOT_SPACING)))
    return _Shape(knots, lambda t: np.interp(np.arcsinh(t / unit), anchors, scores))


def _power(column: _Column) -> _Shape | None:
    """z = sinh(power·asinh((x − centre)/spread))/power, by the likelihood of a summary of the column, on a grid."""
    scores = column.normal_scores(_SUMMARY_POINTS, 0.5)
    shares = np.diff(ndtr((scores[1:] + scores[:-1]) / 2), prepend=0, append=1)
    points, inner = ((column.at(levels) - column.median) / column.scale for levels in (ndtr(scores), _INNER_LEVELS))
    if not points[0] < 0 < points[-1]:
        return None
    offsets = np.outer(points[[0, -1]], _BEYOND).ravel()
    centres = np.concatenate([np.repeat(points[[0, -1]], len(_BEYOND)) + offsets, inner])
    # A bend narrower than the summary's spacing would be credited with all the mass of the point that it lands on.
    spacing = np.interp(inner, points, np.gradient(points))
    spreads = np.concatenate([np.abs(offsets) / 4, np.maximum(_INNER_SPREADS, spacing)])

    u = (points - centres[:, None]) / spreads[:, None]
    growth = np.exp(_POWERS * np.arcsinh(u))
    z = (growth - 1 / growth) / (2 * _POWERS)
    log_slopes = np.log((growth + 1 / growth) / (2 * spreads[:, None] * np.hypot(1, u))) @ shares
    means = z @ shares
    with np.errstate(over="ignore"):
        variances = (z - means[..., None]) ** 2 @ shares + 1e-300
    gains = log_slopes - 0.5 * np.log(variances / ((points - points @ shares) ** 2 @ shares))
    p, c = np.unravel_index(gains.argmax(), gains.shape)
    if gains[p, c] * column.size < _WORTH_A_POWER:
        return None

    power, centre, spread = _POWERS[p, 0, 0], column.median + centres[c] * column.scale, spreads[c] * column.scale
    first, last = np.arcsinh(u[c, [0, -1]])
    knots = centre + spread * np.sinh(
        np.linspace(first, last, min(8 + int((last - first) / _POWER_KNOT_SPACING), _MOST_POWER_KNOTS))
    )
    mean, sd = means[p, c], np.sqrt(variances[p, c])
    return _Shape(knots, lambda t: (np.sinh(power * np.arcsinh((t - centre) / spread)) / power - mean) / sd)


def _quantiles(column: _Column) -> _Shape:
    values, levels = column.values, column.levels
    scores = column.anchor_scores()
    # A wide gap between two anchors gets its own pair, or the rows beside it would be squeezed into a spike.
    gaps, beside = np.diff(values), []
    for a, b in pairwise(np.searchsorted(levels, ndtr(scores)).clip(0, len(gaps)).tolist()):
        if b - a >= 8 and gaps[widest := a + int(gaps[a:b].argmax())] > (values[b] - values[a]) * _WIDE_GAP:
            beside += [widest, widest + 1]
    anchors, first = np.unique(np.concatenate([column.at(ndtr(scores)), values[beside]]), return_index=True)
    targets = np.maximum.accumulate(np.concatenate([scores, ndtri(levels[beside].clip(1e-9, 1 - 1e-9))])[first])
    knots = _graded(np.concatenate([anchors, (anchors[1:] + anchors[:-1]) / 2]))
    return _Shape(knots, lambda t: np.interp(t, anchors, targets))


def _with_point_masses(rest: _Shape, ends: Floats, masses: Floats, column: _Column, size: float) -> _Shape:
    """Normal scores under the cdf that `rest` implies, with a steep step across each point mass's cell."""
    left, right = ends.reshape(2, -1)
    low, high, floor = min(left.min(), column.values[0]), max(right.max(), column.values[-1]), 0.25 / size
    masses = np.maximum(masses, floor)
    # Where a point mass ends the column, the rest has no mass beyond it.
    first = ndtr(rest.target(np.array([low])))[0] if low < column.values[0] else 0.0
    last = ndtr(rest.target(np.array([high])))[0] if high > column.values[-1] else 1.0
    share = max(1 - masses.sum(), floor) / max(last - first, floor)

    def cdf(t: Floats) -> Floats:
        steps = masses @ np.clip((t - left[:, None]) / (right - left)[:, None], 0, 1)
        total = floor * (1 + (t - low) / (high - low)) + steps + share * (ndtr(rest.target(t)) - first).clip(0)
        return np.asarray(total / (3 * floor + masses.sum() + share * (last - first)))

    inside = []
    for cell in zip(left, right, strict=True):
        levels = cdf(np.array(cell))
        inside += [cell, np.interp(ndtr(np.linspace(ndtri(levels[0]), ndtri(levels[1]), 12)[1:-1]), levels, cell)]
    outside = [t for t in (low, *rest.knots, high) if low <= t <= high and not ((t > left) & (t < right)).any()]
    return _Shape(_graded(np.concatenate([outside, *inside])), lambda t: ndtri(cdf(t)))


def _distinct(knots: Floats) -> Floats:
    return knots[np.diff(knots, prepend=-np.inf) > 64 * np.spacing(np.abs(knots))]


def _graded(knots: Floats) -> Floats:
    return graded(_distinct(np.sort(knots)), _GRADING, 2 * _GRADING)
