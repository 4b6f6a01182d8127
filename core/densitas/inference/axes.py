"""The axes of a grid: values that a column can hold, placed so that they miss none of its shape."""

import numpy as np

from densitas.arrays import Bools, Floats
from densitas.inference.view import View
from densitas.schema import NumberColumn

_TAIL = 1e-4  # the probability left beyond each end of an axis
_NEAR_A_BOUND = 0.05  # of the axis's length, within which it runs on to the bound
_FEWEST_TO_REFINE = 8  # points: fewer cannot follow a shape wherever they are put
# Equal steps are kept unless one of them holds this much of the probability, or the trapezoid rule is this far out.
# A short axis is allowed more: that many points' share of the probability.
_CROWDED, _CROWDED_POINTS = 0.1, 16
_MISSED, _MISSED_POINTS = 0.01, 2
_REFINEMENTS = 48  # rounds of halving steps: enough to close in on a spike 1e-14 of the range wide
_WIDE_RATIO = 4  # between a step's ends, past which it is halved on a logarithmic scale
_LEAST_HEAP = 0.02  # the probability for which a much-repeated value is put on the axis, as a point mass is
_POINTS_PER_PIN = 8  # of the axis, for each such value: it takes three, and the rest of the shape needs the others


def axis_of(view: View, size: int) -> tuple[Floats, Floats]:
    """Up to `size` ascending values of a view's one column, and the width that each stands for.

    A value's width is the probability of the values nearest to it, by the cdf, over its density. So the densities
    times the widths sum to the probability that the axis covers, however coarse it is. A category's axis is the
    numbers of all its levels.
    """
    column = view.schema.columns[0]
    if not isinstance(column, NumberColumn):
        return np.arange(column.n_states, dtype=np.float64), np.ones(column.n_states)
    points = _points(view, size)
    middles = np.minimum(points[:-1] + np.diff(points) / 2, np.nextafter(points[1:], -np.inf))
    probabilities = np.diff(np.r_[_cdf_below(view, points[:1]), view.cdf(np.r_[middles, points[-1]])])
    density = _density(view, points)
    with np.errstate(over="ignore"):
        widths = np.divide(probabilities.clip(0), density, out=np.zeros(len(points)), where=density > 0)
    return points, np.nan_to_num(widths)


def _points(view: View, size: int) -> Floats:
    column = view.numbers[0]
    if not column.has_number:
        return _likeliest(view, column.masses, size)
    start, stop = _span(view)
    if (steps := column.steps) is not None and (stop - start) / steps.size < size:
        every_step = steps.nearest(start + steps.size * np.arange(round((stop - start) / steps.size) + 1))
        return _likeliest(view, np.union1d(every_step, _within(column.masses, start, stop)), size)

    even = np.unique(_rounded(column, np.linspace(start, stop, size)))
    pins = _pins(view, start, stop, size // _POINTS_PER_PIN)
    if size < _FEWEST_TO_REFINE or not (len(pins) or _misses_the_shape(view, even)):
        return even
    quantiles = view.quantile(np.linspace(_TAIL, 1 - _TAIL, size // 4 + 2)[1:-1])
    seeds = _within(_rounded(column, np.r_[np.linspace(start, stop, size // 4), quantiles]), start, stop)
    points = np.union1d(seeds[~_is_beside(pins, seeds)], _within(pins.ravel(), start, stop))
    return _refined(view, points, pins, size)


def _span(view: View) -> tuple[float, float]:
    """The first and the last value of the axis."""
    column = view.numbers[0]
    if (period := column.period) is not None:
        start, stop = period.start, period.start + period.length
        if (steps := column.steps) is not None:  # the turn's end is its start, which must not be counted twice
            start, stop = steps.at_or_above(np.array([start, stop - steps.size]))
        elif start in column.masses:
            stop -= column.mass_widths[0]
        return float(start), float(stop)
    start, stop = view.quantile(np.array([_TAIL, 1 - _TAIL]))
    near = _NEAR_A_BOUND * (stop - start)
    lower, upper = column.extent
    return float(lower if start - lower < near else start), float(upper if upper - stop < near else stop)


def _rounded(column: NumberColumn, x: Floats) -> Floats:
    """The nearest values that the column can hold. The first and the last of an axis may be off its steps."""
    if column.steps is None:
        return x
    return np.where((x == x.min()) | (x == x.max()), x, column.steps.nearest(x).clip(x.min(), x.max()))


def _within(x: Floats, start: float, stop: float) -> Floats:
    return x[(x >= start) & (x <= stop)]


def _density(view: View, x: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(view.log_density(x[:, None]))


def _cdf_below(view: View, x: Floats) -> Floats:
    """The probability of anything less than each value."""
    column = view.numbers[0]
    gap = np.full(len(x), 0.0 if column.steps is None else column.steps.size / 2)
    is_mass = np.isin(x, column.masses)
    gap[is_mass] = column.mass_widths[np.searchsorted(column.masses, x[is_mass])] / 2
    return view.cdf(np.minimum(x - gap, np.nextafter(x, -np.inf)))


def _area_up_to(view: View, x: Floats) -> Floats:
    """The area under the density to the left of each value, which takes in half of that value's own cell."""
    return (view.cdf(x) + _cdf_below(view, x)) / 2


def _likeliest(view: View, values: Floats, count: int) -> Floats:
    """The `count` likeliest of some ascending values, still ascending."""
    return np.sort(values[np.argsort(-_density(view, values), kind="stable")[:count]])


def _misses_the_shape(view: View, points: Floats) -> bool:
    areas, size = _area_up_to(view, points), len(points)
    error = abs(np.trapezoid(_density(view, points), points) - (areas[-1] - areas[0]))
    is_crowded = np.diff(areas).max(initial=0) > max(_CROWDED, _CROWDED_POINTS / size)
    return bool(is_crowded or error > max(_MISSED, _MISSED_POINTS / size))


def _pins(view: View, start: float, stop: float, most: int) -> Floats:
    """(m, 3): the likeliest point masses and heaps, each between the two neighbours that it needs on the axis.

    The neighbours lie where the triangle that they make with it has its probability: one cell away, or two for a
    value at the end of the axis, which has only one of them.
    """
    column = view.numbers[0]
    values = _within(np.union1d(column.masses, column.cells[:, 0]), start, stop)
    probabilities = view.cdf(values) - _cdf_below(view, values)
    chosen = np.flatnonzero(np.isin(values, column.masses) | (probabilities >= _LEAST_HEAP))
    chosen = chosen[np.argsort(-probabilities[chosen], kind="stable")[:most]]
    values = values[chosen]
    reaches = probabilities[chosen] / _density(view, values) * np.where(np.isin(values, (start, stop)), 2, 1)
    pins: Floats = values[:, None] + np.outer(reaches, [-1, 0, 1])
    if column.steps is not None:
        pins[:, ::2] = column.steps.nearest(pins[:, ::2])
    return pins


def _is_beside(pins: Floats, x: Floats) -> Bools:
    """Whether each value lies between a pinned value's neighbours."""
    return np.asarray(((x[:, None] > pins[:, 0]) & (x[:, None] < pins[:, 2])).any(axis=1))


def _refined(view: View, points: Floats, pins: Floats, size: int) -> Floats:
    """Grow `points` to `size`, by halving the steps over which a straight line most misstates the probability."""
    steps, density, areas = view.numbers[0].steps, _density(view, points), _area_up_to(view, points)
    per_round = max(2, (size - len(points)) // _REFINEMENTS)
    while len(points) < size:
        left, right = points[:-1], points[1:]
        error = np.abs((right - left) * (density[:-1] + density[1:]) / 2 - np.diff(areas))
        is_wide = (left > 0) & (right > _WIDE_RATIO * left)
        middles = np.where(is_wide, np.sqrt(np.abs(left)) * np.sqrt(np.abs(right)), left + (right - left) / 2)
        middles = middles if steps is None else steps.nearest(middles)
        divisible = np.flatnonzero((middles > left) & (middles < right) & ~_is_beside(pins, middles))
        if not len(divisible):
            break
        worst = divisible[np.argsort(-error[divisible], kind="stable")[: min(per_round, size - len(points))]]
        points = np.insert(points, worst + 1, middles[worst])
        density = np.insert(density, worst + 1, _density(view, middles[worst]))
        areas = np.insert(areas, worst + 1, _area_up_to(view, middles[worst]))
    return points
