"""Drawing each kind of panel onto its axes. An artist with a `label` earns a place in the picture's key."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, PowerNorm

from densitas.arrays import Bools, Floats
from densitas.plots.frames import Frame, LevelFrame, NumberFrame, Spike
from densitas.plots.panels import Bars, Curve, Table, Violins
from densitas.plots.regions import MASSES, Regions
from densitas.plots.style import BLUE, INK, ORANGE, QUIET, ROWS, SHADES
from densitas.plots.ticks import CHARACTER_INCHES, TICK_POINTS
from densitas.plots.words import label, percent

Inches = tuple[float, float]  # a panel's width and height

# The entries of the key.
CURVE, BARS, HISTOGRAM, ROW_SHARES, DOTS = "curve", "bars", "histogram", "row shares", "dots"
POINT_MASS, QUARTILES, REGIONS, BUBBLES = "point mass", "quartiles", "regions", "bubbles"

_HEAT = LinearSegmentedColormap.from_list("heat", ["white", SHADES[1], "#4f8fd0", BLUE, "#0b2447"])
_DENSITY_POWER = 0.5  # by which a density is shaded: its square root shows the outskirts as well as the peak
_HEADROOM = 1.12  # times the tallest mark
_BAR = 0.78  # of a slot
_TALL_MASS = 0.3  # the probability from which the largest point mass stands as tall as the curve
_LABELLED_MASSES = 4  # in a panel: more labels would run into each other
_DOTS_AT_FULL_SIZE = 400  # rows, past which dots shrink and fade
_VALUE_INCHES = 5.5 * CHARACTER_INCHES  # that a percentage needs
_LEAST_LABELLED = 0.001  # of a cell's probability: samples say little of anything rarer
_LEAST_PIECE = 0.015  # of a level, that a detached piece of its violin must hold: less is a fleck of noise
_THINNEST = 0.01  # of a violin's width, under which it is not drawn, so that an empty stretch looks empty


def _rectangles(centres: Floats, width: float, lengths: Floats, is_upright: bool) -> Floats:
    """The corners of bars. One collection of them draws many times faster than a patch for each."""
    across = centres[:, None] + width / 2 * np.array([-1, -1, 1, 1])
    along = lengths[:, None] * np.array([0, 1, 1, 0])
    return np.stack([across, along] if is_upright else [along, across], axis=-1)


def bars(axes: Axes, panel: Bars, inches: Inches, is_upright: bool, names_inside: bool = False) -> None:
    """A bar for each value's probability, with a tick at the share of the rows that have it."""
    frame, places, lengths = panel.frame, panel.places, panel.probabilities
    slot = float(np.diff(places).min()) if len(places) > 1 else 1.0
    corners = _rectangles(places, _BAR * slot, lengths, is_upright)
    colour = SHADES[1] if names_inside else SHADES[2]
    axes.add_collection(PolyCollection(list(corners), facecolors=colour, linewidths=0, label=BARS), autolim=False)
    ends = lengths
    if panel.row_shares is not None:
        seen = panel.row_shares > 0
        tips = _rectangles(places[seen], _BAR * slot, panel.row_shares[seen], is_upright)[:, 1:3]
        ticks = LineCollection(list(tips), colors=QUIET, linewidths=0.6 if names_inside else 1.2, label=ROW_SHARES)
        axes.add_collection(ticks, autolim=False)
        ends = np.maximum(lengths, panel.row_shares)
    top = max(ends.max(), 1e-9) * _HEADROOM
    style: dict[str, Any] = {"size": TICK_POINTS, "color": QUIET}

    if is_upright:
        axes.set(xlim=frame.limits, ylim=(0, top * (1 + 0.1 / inches[1])))
        if inches[0] * slot / np.ptp(frame.limits) > _VALUE_INCHES * _BAR:
            for place, length, end in zip(places, lengths, ends, strict=True):
                axes.text(place, end + 0.015 * top, percent(length), ha="center", va="bottom", **style)
        if isinstance(frame, NumberFrame):
            _stems(axes, frame, top / _HEADROOM, inches)
        return
    top = top / _HEADROOM / max(1 - _VALUE_INCHES / inches[0], 0.5)
    axes.set(ylim=frame.limits[::-1], xlim=(0, top))
    for place, length, end in zip(places, lengths, ends, strict=True):
        at = top if names_inside else end + 0.01 * top
        axes.text(at, place, percent(length), ha="right" if names_inside else "left", va="center", **style)
    if names_inside and isinstance(frame, LevelFrame):
        width = int((inches[0] - _VALUE_INCHES) / CHARACTER_INCHES)
        for place, text in zip(places, frame.labels, strict=True):
            axes.text(0.015 * top, place, label(text, max(width, 6)), va="center", size=TICK_POINTS)


def curve(axes: Axes, panel: Curve, inches: Inches) -> None:
    """The density over a histogram of the rows, with a stem for each point mass."""
    top = panel.density.max()
    if panel.histogram is None:
        axes.fill_between(panel.places, panel.density, color=SHADES[0], linewidth=0)
    else:
        axes.stairs(*panel.histogram, fill=True, color=ROWS, linewidth=0, label=HISTOGRAM)
        top = max(top, panel.histogram[0].max())
    top = top or 1.0
    axes.plot(panel.places, panel.density, color=BLUE, linewidth=1.6, label=CURVE)
    axes.set(xlim=panel.frame.limits, ylim=(0, _HEADROOM * top))
    _stems(axes, panel.frame, top, inches)


def _stems(axes: Axes, frame: NumberFrame, top: float, inches: Inches) -> None:
    """A probability has no height on a density's scale, so each stem is labelled with it."""
    spikes, (left, right) = frame.marked, frame.limits
    label_height = np.inf
    for rank, spike in enumerate(spikes):
        height = top * np.sqrt(spike.probability / max(spikes[0].probability, _TALL_MASS))
        place = spike.place
        axes.plot(
            [place, place], [0, height], color=ORANGE, marker="o", markevery=[1], markersize=4.5, label=POINT_MASS
        )
        if rank < (_LABELLED_MASSES if inches[0] > 2 else 2):
            label_height = min(height, label_height - 0.16 * _HEADROOM * top / inches[1])
            on_left = place < (left + right) / 2
            axes.annotate(
                _mass_text(frame, spike),
                (place, max(label_height, 0.05 * top)),
                xytext=(5 if on_left else -5, 0),
                textcoords="offset points",
                ha="left" if on_left else "right",
                va="center",
                size=TICK_POINTS,
                color=ORANGE,
                bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.6},
            )


def _mass_text(frame: NumberFrame, spike: Spike) -> str:
    return f"{percent(spike.probability)} at {frame.text(spike.value)}"


def _set_limits(axes: Axes, x: Frame, y: Frame) -> None:
    """Fit the axes to the frames. A category's levels read from the top down."""
    is_category = isinstance(y, LevelFrame) and y.order != "number"
    axes.set(xlim=x.limits, ylim=y.limits[::-1] if is_category else y.limits)


def regions(axes: Axes, panel: Regions, inches: Inches) -> None:
    """The highest-density regions of two numbers, under the rows."""
    # Levels must rise strictly, but a point mass or a flat stretch can make two of them equal.
    levels, first = np.unique(panel.levels, return_index=True)
    for rank, surface in enumerate(panel.surfaces):
        if surface.height.max() <= levels[0]:
            continue
        field = surface.x, surface.y, surface.height.T
        if panel.is_stretched and not rank:
            _shade(axes, _page_density(panel), panel.extent, _DENSITY_POWER, alpha=0.6)
            lines = axes.contour(*field, levels=levels, colors=BLUE, linewidths=0.7, linestyles="-", zorder=1)
            names = {level: f"{MASSES[k]:.0%}" for level, k in zip(levels, first, strict=True)}
            axes.clabel(lines, fmt=names, fontsize=TICK_POINTS)
            continue
        bands = [*levels, max(surface.height.max(), levels[-1]) + 1]
        axes.contourf(*field, levels=bands, colors=[SHADES[k] for k in first], zorder=1 + rank).set_label(REGIONS)
        if not rank:
            axes.contour(*field, levels=levels, colors=BLUE, linewidths=0.35 + 0.25 * first, linestyles="-", zorder=1)
    on_top = len(panel.surfaces) + 2
    if panel.rows is not None:
        places = np.array([panel.x.place(panel.rows[:, 0]), panel.y.place(panel.rows[:, 1])])
        crowd = min(1, (_DOTS_AT_FULL_SIZE / len(panel.rows)) ** 0.4)
        axes.plot(
            *places,
            linestyle="",
            marker="o",
            markersize=np.sqrt(min(1.5 * inches[0], 8) * crowd),
            markeredgewidth=0,
            color=INK,
            alpha=0.6 * crowd**0.5,
            zorder=on_top,
            rasterized=inches[0] < 3,  # a corner plot's dots would make an SVG of megabytes
            label=DOTS,
        )
    _mass_lines(axes, panel, inches, on_top)


def _mass_lines(axes: Axes, panel: Regions, inches: Inches, zorder: int) -> None:
    """A dashed line across the panel for each point mass, labelled if there is room."""
    style: dict[str, Any] = {"color": ORANGE, "linewidth": 0.9, "linestyle": (0, (4, 2)), "label": POINT_MASS}
    for frame, line, is_across in ((panel.x, axes.axvline, True), (panel.y, axes.axhline, False)):
        for rank, spike in enumerate(frame.marked):
            line(spike.place, zorder=zorder, **style)
            if inches[0] > 3 and rank < _LABELLED_MASSES:
                axes.annotate(
                    _mass_text(frame, spike),
                    (spike.place, 1) if is_across else (1, spike.place),
                    xycoords=("data", "axes fraction") if is_across else ("axes fraction", "data"),
                    xytext=(-4, 0) if is_across else (0, 4),
                    textcoords="offset points",
                    rotation=90 * is_across,
                    ha="right",
                    va="top" if is_across else "bottom",
                    size=TICK_POINTS,
                    color=ORANGE,
                    zorder=zorder,
                )
    _set_limits(axes, panel.x, panel.y)


def violins(axes: Axes, panel: Violins, inches: Inches) -> None:
    """A number's shape at each level, with its median and quartiles. Each is scaled to its own widest place."""
    edges, outlines = panel.edges, []
    is_stepped = panel.number.bars is not None
    along = np.repeat(edges, 2)[1:-1] if is_stepped else edges[:-1] + np.diff(edges) / 2
    for level, shares in enumerate(panel.shares):
        # A level that is mostly point masses has little left for its violin.
        widths = shares / max(shares.max(), 1e-300) * min(1.0, 2 * (1 - panel.spike_shares[level].sum()))
        widths = np.repeat(widths, 2) if is_stepped else widths
        for run in np.split(np.arange(len(widths)), np.flatnonzero(np.diff(widths > _THINNEST)) + 1):
            if widths[run[0]] > _THINNEST and shares[run // (1 + is_stepped)].sum() > _LEAST_PIECE:
                across = level + _BAR / 2 * np.r_[widths[run], -widths[run[::-1]]]
                outlines.append(_oriented(panel, across, np.r_[along[run], along[run[::-1]]]).T)
    axes.add_collection(PolyCollection(outlines, facecolors=SHADES[1], edgecolors=BLUE, linewidths=0.5), autolim=False)

    slots, points = np.arange(len(panel.shares), dtype=np.float64), _slot_points(panel, inches)
    ranges = _oriented(panel, np.column_stack([slots, slots]), panel.quartiles[:, ::2]).transpose(1, 2, 0)
    axes.add_collection(LineCollection(list(ranges), colors=INK, linewidths=min(1.6, points / 8)), autolim=False)
    medians = _oriented(panel, slots, panel.quartiles[:, 1])
    size = min(4.5, points / 2.5)
    axes.plot(*medians, "o", color=INK, markerfacecolor="white", markersize=size, zorder=4, label=QUARTILES)
    _mass_bubbles(axes, panel, inches)


def _oriented(panel: Violins, across: Floats, along: Floats) -> Floats:
    """The page's x and y, from places across the levels and along the number."""
    return np.array([across, along] if panel.is_upright else [along, across])


def _slot_points(panel: Violins, inches: Inches) -> float:
    return 72 * inches[0 if panel.is_upright else 1] / len(panel.shares)


def _mass_bubbles(axes: Axes, panel: Violins, inches: Inches) -> None:
    """A bubble's area is the share of its level that is at the point mass."""
    slots, diameter = np.arange(len(panel.shares), dtype=np.float64), min(_BAR * _slot_points(panel, inches), 20)
    for spike, shares in zip(panel.number.marked, panel.spike_shares.T, strict=True):
        x, y = _oriented(panel, slots, np.full(len(slots), spike.place))
        axes.scatter(
            x, y, s=shares * diameter**2, color=ORANGE, linewidths=0, zorder=3, clip_on=False, label=POINT_MASS
        )
    _set_limits(axes, *((panel.levels, panel.number) if panel.is_upright else (panel.number, panel.levels)))


def table(axes: Axes, panel: Table, inches: Inches) -> None:
    """A bubble for each pair of levels, whose area is its probability."""
    probabilities = panel.probabilities
    cell = min(inches[0] / probabilities.shape[0], inches[1] / probabilities.shape[1], 1.2)
    diameters = 0.92 * cell * np.sqrt(probabilities / max(probabilities.max(), 1e-300))
    x, y = np.nonzero(probabilities)
    sizes = (72 * diameters[x, y]) ** 2
    is_labelled = cell > _VALUE_INCHES
    axes.scatter(x, y, s=sizes, color=SHADES[1 if is_labelled else 2], linewidths=0, label=BUBBLES)
    if is_labelled:
        _cell_labels(axes, probabilities, np.zeros(probabilities.shape, bool))
    _set_limits(axes, panel.x, panel.y)


def _cell_labels(axes: Axes, probabilities: Floats, is_dark: Bools) -> None:
    for (x, y), probability in np.ndenumerate(probabilities):
        if probability >= _LEAST_LABELLED:
            colour = "white" if is_dark[x, y] else INK
            axes.text(x, y, percent(probability), ha="center", va="center", size=TICK_POINTS, color=colour)


def heatmap(axes: Axes, panel: Table | Violins | Regions, inches: Inches) -> tuple[ScalarMappable, str]:
    """Any pair of columns as shaded cells. Returns them and what they measure, for a colour bar."""
    power = 1.0
    if isinstance(panel, Table):
        values, meaning = panel.probabilities, "probability"
        x, y = ((-0.5, count - 0.5) for count in values.shape)
    elif isinstance(panel, Violins):
        values, meaning = panel.shares / np.diff(panel.edges), "density within each level"
        x, y = (-0.5, len(values) - 0.5), (panel.edges[0], panel.edges[-1])
        values, x, y = (values, x, y) if panel.is_upright else (values.T, y, x)
    else:
        values, meaning, power = _page_density(panel), "density", _DENSITY_POWER
        x, y = panel.extent[:2], panel.extent[2:]
    cells = _shade(axes, values, (*x, *y), power)
    if isinstance(panel, Table):
        if inches[0] / len(values) > _VALUE_INCHES:
            _cell_labels(axes, values, values > values.max() / 2)
        _set_limits(axes, panel.x, panel.y)
    elif isinstance(panel, Violins):
        _mass_bubbles(axes, panel, inches)
    else:
        _mass_lines(axes, panel, inches, zorder=2)
    return cells, meaning


def _shade(
    axes: Axes, values: Floats, extent: tuple[float, float, float, float], power: float, alpha: float = 1
) -> ScalarMappable:
    """Equal cells, shaded by a power of their values."""
    norm = PowerNorm(power, 0, values.max() or 1)
    return axes.imshow(
        values.T, _HEAT, norm, aspect="auto", alpha=alpha, origin="lower", extent=extent, interpolation="none"
    )


def _page_density(panel: Regions) -> Floats:
    """The density per unit of the page, with one cell for each whole number along an axis that has few."""
    if not panel.surfaces:
        return np.zeros((1, 1))
    surface = panel.surfaces[0]
    density: Floats = np.exp(surface.height)
    if not panel.is_exact:
        return density
    density *= np.outer(panel.x.stretch(surface.x), panel.y.stretch(surface.y))
    density[surface.height == surface.height.min()] = 0  # the floor, which a logarithmic axis would stretch
    for axis, (frame, places) in enumerate(((panel.x, surface.x), (panel.y, surface.y))):
        if frame.bars is not None:
            density = density.take(np.searchsorted(places, frame.on_scale(frame.bars)), axis)
    return density
