"""The exact density of two numbers across the page, with the highest-density regions that `grid` gives."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_dilation, map_coordinates, zoom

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
_BAND = 0.009  # of the frame, to each side of a point mass, across which the density along it is shown


@dataclass(frozen=True)
class Surface:
    """A log-density, up to a constant, at the places (x[i], y[j])."""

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
    # Whether the heights are densities in the columns' own units under a logarithmic axis. Their regions then take in
    # much empty page, so they are only outlined, over a shading of the density on the page.
    is_stretched: bool = False


def exact_regions(view: View, x: NumberFrame, y: NumberFrame, rows: Floats | None) -> Regions:
    """For a view of two numbers. They are `grid`'s own regions, except that heaps are levelled first."""
    view = view.smoothed
    samples, sampled = scored_samples(view)
    for values, frame in zip(samples.T, (x, y), strict=True):
        for heap in (spike for spike in frame.spikes if spike.is_heap):  # it counts at its neighbours' density
            at_heap = np.abs(frame.unrolled(values) - heap.value) <= heap.reach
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
    return Regions(x, y, surfaces, levels, rows, "log" in (x.scale, y.scale))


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
