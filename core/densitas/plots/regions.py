"""The exact density of two numbers across the page, with the highest-density regions that `grid` gives."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_dilation, label, map_coordinates, white_tophat, zoom

from densitas.arrays import Bools, Floats
from densitas.inference.grid import enclosing_levels, log_density_on, scored_samples
from densitas.inference.view import View
from densitas.plots.frames import NumberFrame

MASSES = (0.95, 0.9, 0.5)  # of the regions that are drawn, widest first
_CELLS = 80  # along each axis, at whose corners the density is first computed
_SPLIT = 6  # the parts into which a cell's sides are cut, to about two pixels each
_TOLERANCE = 0.15  # nats, by which interpolation may miss a sample's density before its cell is computed in full
_FINE_NANOSECONDS = 4e8  # for those cells. If they would take longer, the worst go first
_DEPTH = 12  # nats under the widest region, at which the surface is floored: it is −∞ outside the bounds
# A tooth is a peak that stands so many nats clear, and is under so many nodes wide: a twentieth of the frame. More than
# a few draw as stripes, which hide the shape.
_TOOTH_NATS, _TOOTH_NODES, _MOST_TEETH = 0.5, 24, 5
_BAND = 0.009  # of the frame, to each side of a point mass, across which the density along it is shown


@dataclass(frozen=True)
class Surface:
    """A log-density at the places (x[i], y[j])."""

    x: Floats
    y: Floats
    height: Floats


@dataclass(frozen=True)
class Regions:
    """Two numbers. The first surface covers the frames, and any others are bands along point masses."""

    x: NumberFrame
    y: NumberFrame
    surfaces: list[Surface]
    levels: Floats  # the heights that enclose MASSES
    rows: Floats | None
    # If so, the heights are log-densities in the columns' own units. If not, they are counted from samples, per unit of
    # the page.
    is_exact: bool = False

    @property
    def is_stretched(self) -> bool:
        """Whether a logarithmic axis stretches the regions over much empty page, so that they are only outlined."""
        return self.is_exact and "log" in (self.x.scale, self.y.scale)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The left, right, bottom and top of the first surface."""
        return self.x.start, self.x.stop, self.y.start, self.y.stop


def has_surface(view: View, frame: NumberFrame) -> bool:
    """Whether a column's exact density is fit to draw: it has one between its values, and it is not left a comb.

    Levelling takes out the heaps that a model knows as such, but not narrow components on much-repeated values.
    """
    if not frame.column.has_number:
        return False
    if not frame.is_comb:
        return True
    heights = view.marginal([frame.name]).smoothed.log_density(_nodes(frame)[1][:, None])
    _, teeth = label(white_tophat(heights[np.isfinite(heights)], _TOOTH_NODES) > _TOOTH_NATS)
    return bool(teeth <= _MOST_TEETH)


def exact_regions(view: View, x: NumberFrame, y: NumberFrame, rows: Floats | None) -> Regions:
    """For a view of two numbers. They are `grid`'s own regions, except that heaps are levelled first."""
    view = view.smoothed
    samples, sampled = scored_samples(view)
    for values, frame in zip(samples.T, (x, y), strict=True):
        for heap in (spike for spike in frame.spikes if spike.is_heap):  # it counts at its neighbours' density
            at_heap = heap.holds(frame.unrolled(values))
            values[at_heap] += 2 * heap.reach
            sampled[at_heap] = view.log_density(samples[at_heap])
    levels = enclosing_levels(sampled, MASSES)
    floor = levels[0] - _DEPTH
    surfaces = [_whole_surface(view, x, y, samples, sampled, floor)]
    for i, (x_places, x_values) in enumerate(_strands(x)):
        for j, (y_places, y_values) in enumerate(_strands(y)):
            if i or j:
                height = np.maximum(log_density_on(view, [x_values, y_values]), floor)
                surfaces.append(Surface(x_places, y_places, height))
    return Regions(x, y, surfaces, levels, rows, is_exact=True)


def _nodes(frame: NumberFrame) -> tuple[Floats, Floats]:
    """Even places across a frame, and the values there."""
    places = np.linspace(frame.start, frame.stop, _CELLS * _SPLIT + 1)
    return places, frame.beside_spikes(places)


def _strands(frame: NumberFrame) -> list[tuple[Floats, Floats]]:
    """The places and values of the whole frame, and then of each side of each point mass's band."""
    sides = _BAND * np.ptp(frame.limits) * np.array([-1, 1])
    return [_nodes(frame), *((spike.place + sides, np.full(2, spike.value)) for spike in frame.marked)]


def _whole_surface(
    view: View, x: NumberFrame, y: NumberFrame, samples: Floats, sampled: Floats, floor: float
) -> Surface:
    """Interpolated from a coarse grid, except in the cells where samples show that this would miss something.

    So a cluster far smaller than a cell, such as a city on a map of the world, still gets its region.
    """
    (x_places, x_values), (y_places, y_values) = _nodes(x), _nodes(y)
    coarse = np.maximum(log_density_on(view, [x_values[::_SPLIT], y_values[::_SPLIT]]), floor)
    height = zoom(coarse, len(x_places) / len(coarse), order=1, mode="nearest")

    positions = np.array(
        [
            np.where(frame.is_spike(values), np.nan, frame.place(values) - frame.start) / (frame.stop - frame.start)
            for frame, values in zip((x, y), samples.T, strict=True)
        ]
    )
    is_shown = ~np.isnan(positions).any(axis=0) & (sampled > floor + _DEPTH - 1)
    positions = positions[:, is_shown] * _CELLS
    misses = np.abs(sampled[is_shown] - map_coordinates(coarse, positions, order=1, mode="nearest"))
    errors = np.zeros((_CELLS, _CELLS))
    np.add.at(errors, tuple(positions.clip(0, _CELLS - 1).astype(np.int64)), np.where(misses > _TOLERANCE, misses, 0))

    is_rough = _worst_cells(errors, int(_FINE_NANOSECONDS / view.cost / _SPLIT**2))
    i, j = np.nonzero(np.pad(np.kron(is_rough, np.ones((_SPLIT, _SPLIT), bool)), (0, 1), mode="edge"))
    if len(i):
        height[i, j] = np.maximum(view.log_density(np.column_stack([x_values[i], y_values[j]])), floor)
    return Surface(x_places, y_places, height)


def _worst_cells(errors: Floats, most: int) -> Bools:
    """Up to `most` cells: those with an error, and their neighbours too if there is time for them."""
    is_rough = errors > 0
    if (with_neighbours := binary_dilation(is_rough)).sum() <= most:
        return np.asarray(with_neighbours)
    return np.asarray(is_rough & (errors > np.sort(errors, axis=None)[::-1][min(most, errors.size - 1)]))
