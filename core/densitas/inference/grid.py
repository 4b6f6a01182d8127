"""The density on a grid, with the levels of its highest-density regions."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from densitas.answers import Grid
from densitas.arguments import as_floats
from densitas.arrays import Floats
from densitas.errors import InputError, LimitError
from densitas.inference.axes import axis_of
from densitas.inference.view import View
from densitas.limits import DEFAULT_GRID_SIZE, MAX_GRID_SIZE

_MOST_POINTS = MAX_GRID_SIZE[2] ** 2  # which only categories of very many levels can pass
# The mass of a 95% region has a standard error of 0.15% with the most samples, and 0.3% with the fewest. A costly
# density gets as many as can be scored in that time.
_FEWEST_SAMPLES, _MOST_SAMPLES, _SAMPLING_NANOSECONDS = 5_000, 20_000, 1e8
_MASS_TOLERANCE = 0.05  # by which a two-column grid's sum may miss the probability that its axes cover
_LEVEL_SLACK = 1e-8  # nats, so that rounding cannot put a point mass or a category's level outside its own region


def grid(view: View, size: int | None, mass: Sequence[float] | Floats) -> Grid:
    """The density of a view's one or two columns, on `axes.axis_of` each. Levels are given as their numbers."""
    dimension = len(view.columns)
    if dimension > 2:
        raise InputError(f"a grid covers one or two columns, not {dimension}; choose them with columns or given")
    size = DEFAULT_GRID_SIZE[dimension] if size is None else size
    if not isinstance(size, Integral) or size < 2:
        raise InputError("size: must be a whole number, 2 or more")
    if size > MAX_GRID_SIZE[dimension]:
        raise LimitError(
            f"size: this grid can have at most {MAX_GRID_SIZE[dimension]:,} points on an axis, not {size:,}"
        )
    masses = _checked_masses(mass)

    marginals = [view.marginal([name]) for name in view.columns]
    axes, weights = zip(*(axis_of(marginal, size) for marginal in marginals), strict=True)
    if (count := len(axes[0]) * len(axes[-1])) > _MOST_POINTS and dimension == 2:
        raise LimitError(
            f"a grid can have at most {_MOST_POINTS:,} points, and these columns' levels make {count:,}; "
            "hold one of them with `given`"
        )
    with np.errstate(over="ignore"):
        density, levels = np.exp(log_density_on(view, axes)), np.exp(enclosing_levels(scored_samples(view)[1], masses))
    if dimension == 2 and not _sums_truly(density, marginals, axes, weights):
        weights = ()
    return Grid(list(view.columns), list(axes), density, masses, levels, list(weights))


def _sums_truly(density: Floats, marginals: Sequence[View], axes: Sequence[Floats], weights: Sequence[Floats]) -> bool:
    """Whether a two-column grid's weighted sum is a probability that its axes could cover together.

    Each axis's weights are exact for its own column, but the two can still step over a ridge, or land on it too often.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        covered = [
            widths @ np.exp(marginal.log_density(axis[:, None]))
            for marginal, axis, widths in zip(marginals, axes, weights, strict=True)
        ]
        total = weights[0] @ density @ weights[1]
    return bool(sum(covered) - 1 - _MASS_TOLERANCE <= total <= min(covered) + _MASS_TOLERANCE)


def log_density_on(view: View, axes: Sequence[Floats]) -> Floats:
    """The log-density at every combination of the axes' values, with an index for each axis."""
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    return view.log_density(nodes.reshape(-1, len(axes))).reshape(nodes.shape[:-1])


def scored_samples(view: View) -> tuple[Floats, Floats]:
    """The seeded samples from which a view's regions are found, and their log-densities."""
    count = int(np.clip(_SAMPLING_NANOSECONDS / view.cost, _FEWEST_SAMPLES, _MOST_SAMPLES))
    samples = view.sample(count, np.random.default_rng(0))
    return samples, view.log_density(samples)


def enclosing_levels(sampled: Floats, mass: Sequence[float] | Floats) -> Floats:
    """The greatest levels t with P(log p(X) ≥ t) ≥ mass, from log p at the model's own samples (Hyndman 1996)."""
    return np.asarray(np.quantile(sampled, 1 - np.asarray(mass), method="inverted_cdf") - _LEVEL_SLACK)


def _checked_masses(mass: Sequence[float] | Floats) -> Floats:
    masses = as_floats(mass, "mass")
    if not np.all((masses > 0) & (masses < 1)):
        raise InputError("mass: each must be a probability between 0 and 1, such as 0.95")
    return masses
