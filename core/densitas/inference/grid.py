"""The density on a grid, with the levels of its highest-density regions."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from densitas.answers import Grid
from densitas.arrays import Floats
from densitas.errors import InputError, LimitError
from densitas.inference.view import View

DEFAULT_SIZE = {1: 512, 2: 128}  # points on each axis, by the number of columns
MAX_SIZE = {1: 100_000, 2: 1024}
_TAIL = 1e-4  # the probability left beyond each end of an axis
# The mass of a 95% region has a standard error of 0.15% with the most samples, and 0.3% with the fewest.
_FEWEST_SAMPLES, _MOST_SAMPLES, _SAMPLING_NANOSECONDS = 5_000, 20_000, 5e8
_REFINEMENTS = 48  # rounds of halving steps: enough to close in on a spike 1e-14 of the range wide


def grid(view: View, size: int | None, mass: Sequence[float] | Floats) -> Grid:
    """`size` points on each axis, which runs from the column's 0.01% quantile to its 99.99% one, or to a near bound."""
    if len(view.numbers) < len(view.columns):
        view = view.marginal([view.columns[j] for j in view.numbers] or [view.one_number()])
    dimension = len(view.columns)
    if dimension > 2:
        raise InputError(f"a grid covers one or two columns, not {dimension}; choose them with columns or given")
    size = DEFAULT_SIZE[dimension] if size is None else size
    if not isinstance(size, Integral) or size < 2:
        raise InputError("size: must be a whole number, 2 or more")
    if size > MAX_SIZE[dimension]:
        raise LimitError(f"size: this grid can have at most {MAX_SIZE[dimension]:,} points on an axis, not {size:,}")
    masses = _checked_masses(mass)

    marginals = [view] if dimension == 1 else [view.marginal([name]) for name in view.columns]
    axes = [axis(marginal, *_span(marginal), size) for marginal in marginals]
    count = int(np.clip(_SAMPLING_NANOSECONDS / view.density.cost, _FEWEST_SAMPLES, _MOST_SAMPLES))
    sampled = view.log_density(view.sample(count, np.random.default_rng(0)))
    with np.errstate(over="ignore"):
        density, levels = np.exp(log_density_on(view, axes)), np.exp(enclosing_levels(sampled, masses))
    return Grid(list(view.columns), axes, density, masses, levels)


def log_density_on(view: View, axes: Sequence[Floats]) -> Floats:
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    return view.log_density(nodes.reshape(-1, len(axes))).reshape(nodes.shape[:-1])


def enclosing_levels(sampled: Floats, mass: Sequence[float] | Floats) -> Floats:
    """The levels t with P(p(X) ≥ t) = mass, from p (or log p) at the model's own samples (Hyndman 1996)."""
    return np.asarray(np.quantile(sampled, 1 - np.asarray(mass), method="inverted_cdf"))


def axis(column: View, start: float, stop: float, size: int) -> Floats:
    """`size` ascending points for a one-column view: evenly spaced, unless even steps would miss its shape."""
    even = np.linspace(start, stop, size)
    cdf = column.cdf(even)
    crowded = np.diff(cdf).max() > max(0.1, 16 / size)
    missed = abs(np.trapezoid(_density(column, even), even) - (cdf[-1] - cdf[0])) > max(0.01, 2 / size)
    if size < 8 or not (crowded or missed):
        return even
    quantiles = column.quantile(np.linspace(cdf[0], cdf[-1], size // 4 + 2)[1:-1])
    return _refined(column, np.union1d(np.linspace(start, stop, size // 4), np.clip(quantiles, start, stop)), size)


def _refined(column: View, points: Floats, size: int) -> Floats:
    """Grow `points` to `size`, by halving the steps over which a straight line most misstates the probability."""
    density, cdf = _density(column, points), column.cdf(points)
    per_round = max(2, (size - len(points)) // _REFINEMENTS)
    while len(points) < size:
        error = np.abs(np.diff(points) * (density[:-1] + density[1:]) / 2 - np.diff(cdf))
        middles = points[:-1] + np.diff(points) / 2
        error[(middles == points[:-1]) | (middles == points[1:])] = -1  # no float lies between
        worst = np.argsort(-error, kind="stable")[: min(per_round, size - len(points))]
        points = np.insert(points, worst + 1, middles[worst])
        density = np.insert(density, worst + 1, _density(column, middles[worst]))
        cdf = np.insert(cdf, worst + 1, column.cdf(middles[worst]))
    return points


def _density(column: View, points: Floats) -> Floats:
    return np.exp(column.log_density(points[:, None]))


def _span(column: View) -> tuple[float, float]:
    start, stop = column.quantile(np.array([_TAIL, 1 - _TAIL]))
    near = (stop - start) / 20
    lower, upper = column.numbers[0].bounds
    return float(lower if start - lower < near else start), float(upper if upper - stop < near else stop)


def _checked_masses(mass: Sequence[float] | Floats) -> Floats:
    complaint = InputError("mass: each must be a probability between 0 and 1, such as 0.95")
    try:
        masses = np.array(mass, dtype=np.float64).ravel()
    except (TypeError, ValueError):
        raise complaint from None
    if not np.all((masses > 0) & (masses < 1)):
        raise complaint
    return masses
