"""Drawing a density: a curve over a histogram, contours over the rows, or a corner plot of both."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from densitas.arrays import Floats
from densitas.plots.panels import MASSES, Curve, Frame, Scene, Surface
from densitas.plots.style import BLUE, INK, ORANGE, QUIET, SHADES, label, percent

_BARS = "#d3dae3"
_SPIKE_MARK: dict[str, Any] = {
    "color": ORANGE,
    "marker": 6,
    "markersize": 4,
    "linestyle": "",
    "clip_on": False,
    "zorder": 4,
}
_SPIKE_LINE: dict[str, Any] = {
    "color": ORANGE,
    "linewidth": 1.2,
    "linestyle": (0, (4, 2)),
    "clip_on": False,
    "zorder": 4,
}


def draw(figure: Figure, scene: Scene) -> None:
    frames = scene.frames
    if len(frames) > 2:
        _corner(figure, scene)
        return
    axes = figure.subplots()
    if len(frames) == 1:
        _curve(axes, frames[0], scene.curves[0])
        axes.set_ylabel("density")
    else:
        figure.set_size_inches(7, 5.4)
        _contours(axes, frames[0], frames[1], scene.surfaces[0, 1], scene.rows, dot=7)
        _mark(axes.yaxis, frames[1])
    _mark(axes.xaxis, frames[0])
    axes.legend(handles=_key(scene), loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderaxespad=0.2)
    if notes := _notes(scene):
        figure.supxlabel("\n".join(notes), x=0.99, ha="right", fontsize=8.5, color=QUIET)


def _corner(figure: Figure, scene: Scene) -> None:
    """Placed by hand, in inches: a layout engine would take longer than all the rest."""
    d = len(scene.frames)
    side, left, bottom = max(7, 1.5 * d), 1.0, 0.7
    figure.set_size_inches(side, side - left + bottom)
    figure.set_layout_engine(None)
    cells = figure.add_gridspec(
        d, d, left=left / side, bottom=bottom / side, right=0.98, top=0.98, wspace=0.08, hspace=0.08
    )
    rows = None if scene.rows is None else scene.rows[:: len(scene.rows) // 1001 + 1]
    for j, y in enumerate(scene.frames):
        for i, x in enumerate(scene.frames[: j + 1]):
            axes = figure.add_subplot(cells[j, i])
            axes.set(xticks=[], yticks=[])
            axes.tick_params(labelsize=8)
            if i == j:
                _curve(axes, x, scene.curves[i])
                axes.spines.left.set_visible(False)
            else:
                pair = None if rows is None else rows[:, [i, j]]
                _contours(axes, x, y, scene.surfaces.get((i, j)), pair, dot=9 / d)
            for axis, frame, outer in ((axes.xaxis, x, j == d - 1), (axes.yaxis, y, i == 0 and j > 0)):
                if outer:
                    _mark(axis, frame, ticks=3 if d > 4 else 4, longest=int(13 * side / d))
                    axis.label.set_fontsize(10.5 if d < 5 else 9)
                    # In full where they fit, as there is little room for a shared offset or power of ten.
                    if not frame.is_time and len(f"{max(axis.get_majorticklocs(), key=abs):.12g}") < 8:
                        axis.set_major_formatter(lambda value, _: f"{value:.12g}".replace("-", "−"))
    figure.align_labels()
    legend = figure.legend(handles=_key(scene), loc="upper right", bbox_to_anchor=(0.98, 0.98))
    notes = "\n".join(_notes(scene))
    figure.text(
        0.97, 0.97 - 0.23 * (len(legend.texts) + 0.5) / side, notes, ha="right", va="top", size=8.5, color=QUIET
    )


def _curve(axes: Axes, frame: Frame, curve: Curve) -> None:
    x, density = _placed(frame, curve.x), curve.density
    top = density.max()
    if curve.histogram is None:
        axes.fill_between(x, density, color=SHADES[0], linewidth=0)
    else:
        heights, edges = curve.histogram
        axes.stairs(heights, _placed(frame, edges), fill=True, color=_BARS, linewidth=0)
        top = max(top, heights.max())
    axes.plot(x, density, color=BLUE, linewidth=1.6)
    axes.set(xlim=_limits(frame), ylim=(0, 1.12 * top))
    if frame.spikes:
        places = _placed(frame, np.array([spike.value for spike in frame.spikes]))
        axes.plot(places, np.zeros(len(places)), **_SPIKE_MARK)
    for rank, (spike, mass) in enumerate(zip(frame.large_spikes, curve.spike_masses, strict=True)):
        place, on_left = _placed(frame, spike.value), spike.value < (frame.start + frame.stop) / 2
        axes.axvline(float(place), **_SPIKE_LINE)
        axes.annotate(
            percent(mass) if frame.is_time else f"{percent(mass)} at {spike.value:g}",
            (place, 1),
            xycoords=("data", "axes fraction"),
            xytext=(4 if on_left else -4, -11 * (rank % 4)),
            textcoords="offset points",
            ha="left" if on_left else "right",
            va="top",
            size=8.5,
            color=ORANGE,
        )


def _contours(axes: Axes, x: Frame, y: Frame, surface: Surface | None, rows: Floats | None, dot: float) -> None:
    if surface is not None:
        # Levels must rise strictly, but a flat stretch of the density can make two of them equal.
        levels, first = np.unique(surface.levels, return_index=True)
        field = _placed(x, surface.x), _placed(y, surface.y), surface.height.T
        bands = [*levels, max(surface.height.max(), levels[-1]) + 1]
        axes.contourf(*field, levels=bands, colors=[SHADES[k] for k in first])
        axes.contour(*field, levels=levels, colors=BLUE, linewidths=0.35 + 0.25 * first, linestyles="solid")
    if rows is not None:
        crowd = min(1, (400 / len(rows)) ** 0.4)
        dots = _placed(x, rows[:, 0]), _placed(y, rows[:, 1])
        axes.scatter(
            *dots, s=dot * crowd, color=INK, alpha=0.6 * crowd**0.5, linewidths=0, zorder=3, rasterized=dot < 7
        )
    for spike in x.large_spikes:
        axes.axvline(float(_placed(x, spike.value)), **_SPIKE_LINE)
    for spike in y.large_spikes:
        axes.axhline(float(_placed(y, spike.value)), **_SPIKE_LINE)
    axes.set(xlim=_limits(x), ylim=_limits(y))


def _placed(frame: Frame, values: Floats | float) -> Floats:
    """Matplotlib counts time in days since 1970."""
    return np.asarray(values / (86_400 if frame.is_time else 1))


def _limits(frame: Frame) -> Floats:
    return _placed(frame, np.array([frame.start, frame.stop]))


def _mark(axis: Axis, frame: Frame, ticks: int = 7, longest: int = 60) -> None:
    axis.set_label_text(label(frame.name, longest))
    if frame.is_time:
        dates = AutoDateLocator(minticks=ticks // 2, maxticks=ticks + 1)  # type: ignore[no-untyped-call]
        axis.set_major_locator(dates)
        axis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
    else:
        axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10], min_n_ticks=2))


def _key(scene: Scene) -> list[Artist]:
    key: list[Artist] = []
    if scene.curves:
        key.append(Line2D([], [], color=BLUE, linewidth=1.6, label="model"))
    if scene.surfaces:
        for mass, shade in reversed(list(zip(MASSES, SHADES, strict=True))):
            key.append(Patch(facecolor=shade, edgecolor=BLUE, linewidth=0.5, label=f"{mass:.0%} region"))
    if scene.rows is not None:
        dots = Line2D([], [], color=INK, alpha=0.6, marker="o", markersize=2.5, linestyle="", label="rows")
        key.append(dots if scene.surfaces else Patch(color=_BARS, label="rows"))
    if any(frame.large_spikes for frame in scene.frames):
        key.append(Line2D([], [], label="point mass", **_SPIKE_LINE))
    elif scene.curves and any(frame.spikes for frame in scene.frames):
        key.append(Line2D([], [], label="point mass", **_SPIKE_MARK))
    return key


def _notes(scene: Scene) -> list[str]:
    notes = []
    if scene.given:
        notes.append(label("given " + ", ".join(f"{name} = {value:g}" for name, value in scene.given.items()), 70))
    if scene.columns_left_out:
        notes.append(f"the first {len(scene.frames)} of {len(scene.frames) + scene.columns_left_out} columns")
    if scene.surfaces and any(frame.spikes for frame in scene.frames):
        notes.append("regions leave the point masses out")
    if scene.beyond >= 0.01:
        notes.append(f"{'up to ' * (len(scene.frames) > 1)}{percent(scene.beyond)} lies beyond the frame")
    return notes
