"""The numbers behind a picture of a density. Nothing here draws.

A point mass is far taller than anything around it, so it is marked apart, and curves and contours show the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.ndimage import gaussian_filter

from densitas.arrays import Bools, Floats
from densitas.columns import Description
from densitas.inference.grid import axis, enclosing_levels, log_density_on
from densitas.inference.view import View
from densitas.reports import PointMass

MASSES = (0.95, 0.9, 0.5)
MOST_COLUMNS = 8
_SAMPLES, _SMOOTHED_SAMPLES, _LEVEL_SAMPLES = 20_000, 300_000, 10_000
_BINS = 96
_COSTLY = 20_000  # nanoseconds a point, past which a pair of columns too is drawn from samples
_SPIKE_WIDTHS = 4  # how far a point mass reaches to each side


@dataclass(frozen=True)
class Frame:
    """The stretch of a column that is shown."""

    name: str
    is_time: bool
    start: float
    stop: float
    spikes: list[PointMass]

    @property
    def large_spikes(self) -> list[PointMass]:
        """Those that get a line and a label. Lines for many slight ones would bury the picture."""
        return [spike for spike in self.spikes if spike.mass >= 0.04]

    def holds(self, x: Floats) -> Bools:
        return (x >= self.start) & (x <= self.stop)


@dataclass(frozen=True)
class Curve:
    x: Floats
    density: Floats
    spike_masses: list[float]  # the model's, for each of the frame's large spikes
    histogram: tuple[Floats, Floats] | None  # heights and edges


@dataclass(frozen=True)
class Surface:
    x: Floats
    y: Floats
    height: Floats  # (x, y), rising with the density
    levels: Floats  # the heights that enclose MASSES


@dataclass(frozen=True)
class Scene:
    frames: list[Frame]
    curves: list[Curve]  # one for each column, unless there are two
    surfaces: dict[tuple[int, int], Surface]
    rows: Floats | None
    given: dict[str, float]
    beyond: float  # the largest share of the probability that a column's frame leaves out
    columns_left_out: int


def scene(whole: View, description: Description, masses: Sequence[PointMass], rows: Floats | None) -> Scene:
    whole = whole.marginal([whole.columns[j] for j in whole.numbers] or [whole.one_number()])
    view = whole.marginal(whole.columns[:MOST_COLUMNS]) if len(whole.columns) > MOST_COLUMNS else whole
    d = len(view.columns)
    exact = d == 1 or (d == 2 and view.density.cost < _COSTLY)
    samples = view.sample(_SAMPLES if exact else _SMOOTHED_SAMPLES, np.random.default_rng(0))
    frames = [_frame(description, masses, view, j, samples[:_SAMPLES, j]) for j in range(d)]
    singles = [view] if d == 1 else [view.marginal([name]) for name in view.columns]
    rows = None if rows is None else rows[:, list(map(description.names.index, view.columns))]
    curves = [] if d == 2 else [_curve(singles[j], frames[j], None if rows is None else rows[:, j]) for j in range(d)]
    if d == 2 and exact:
        surfaces = {(0, 1): _exact_surface(view, singles, frames, samples)}
    else:
        surfaces = _sampled_surfaces(frames, samples)
    beyond = max(1 - float(frame.holds(x).mean()) for frame, x in zip(frames, samples.T, strict=True))
    return Scene(frames, curves, surfaces, rows, dict(view.given), beyond, len(whole.columns) - d)


def _off_spikes(spikes: Sequence[PointMass], x: Floats) -> Bools:
    off = np.ones(len(x), dtype=np.bool_)
    for spike in spikes:
        off &= np.abs(x - spike.value) > _SPIKE_WIDTHS * spike.width
    return off


def _frame(description: Description, masses: Sequence[PointMass], view: View, j: int, samples: Floats) -> Frame:
    """Nearly all of the probability; but a heavy tail is cut where it would squeeze the bulk into a corner."""
    name = view.columns[j]
    spikes = [spike for spike in masses if spike.column == name]
    rest = samples[_off_spikes(spikes, samples)]
    if len(rest) < 50:  # then the spikes are all that there is to see
        spikes, rest = [], samples
    first, low, high, last = np.quantile(rest, [0.001, 0.05, 0.95, 0.999])
    bulk = high - low
    spikes = [spike for spike in spikes if low - 5 * bulk < spike.value < high + 5 * bulk]  # not a code such as -999
    ends = [max(first, low - 0.9 * bulk), min(last, high + 0.9 * bulk), *(spike.value for spike in spikes)]
    margin = 0.04 * np.ptp(ends)
    start, stop = max(min(ends) - margin, view.numbers[j].bounds[0]), min(max(ends) + margin, view.numbers[j].bounds[1])
    is_time = description.by_name[name].kind == "time"
    return Frame(name, is_time, float(start), float(stop), spikes)


def _nodes(single: View, frame: Frame, size: int) -> Floats:
    if not frame.spikes:
        return axis(single, frame.start, frame.stop, size)
    nodes = np.linspace(frame.start, frame.stop, size)
    return nodes[_off_spikes(frame.spikes, nodes)]


def _curve(single: View, frame: Frame, rows: Floats | None) -> Curve:
    x = _nodes(single, frame, 600)
    reaches = [spike.value + _SPIKE_WIDTHS * spike.width * np.array([-1, 1]) for spike in frame.large_spikes]
    masses = [float(np.ptp(single.cdf(reach))) for reach in reaches]
    return Curve(x, np.exp(log_density_on(single, [x])), masses, None if rows is None else _histogram(frame, rows))


def _histogram(frame: Frame, rows: Floats) -> tuple[Floats, Floats] | None:
    """Each bin spans a whole number of the column's rounding steps: otherwise the bars would form a comb."""
    shown = rows[frame.holds(rows) & ~np.isin(rows, [spike.value for spike in frame.spikes])]
    if len(values := np.unique(shown)) < 2:
        return None
    width = (frame.stop - frame.start) / np.clip(1.8 * np.sqrt(len(shown)), 10, 64)
    step = max(np.diff(values).min(), width * 1e-6)
    width = max(1, round(width / step)) * step
    edges = values[0] - step / 2 + width * np.arange(np.ceil((np.ptp(values) + step / 2) / width + 1e-9) + 1)
    return np.histogram(shown, edges)[0] / (len(rows) * width), edges


def _exact_surface(view: View, singles: Sequence[View], frames: Sequence[Frame], samples: Floats) -> Surface:
    x, y = (_nodes(single, frame, 160) for single, frame in zip(singles, frames, strict=True))
    rest = samples[_off_spikes(frames[0].spikes, samples[:, 0]) & _off_spikes(frames[1].spikes, samples[:, 1])]
    sampled = view.log_density((rest if len(rest) else samples)[:_LEVEL_SAMPLES])
    levels = enclosing_levels(sampled, MASSES)
    return Surface(x, y, np.maximum(log_density_on(view, [x, y]), levels[0] - 50), levels)


def _sampled_surfaces(frames: Sequence[Frame], samples: Floats) -> dict[tuple[int, int], Surface]:
    """Lightly smoothed histograms of the samples: one draw serves every pair of columns, whatever the method."""
    centres, bins, rest = [], [], []
    for frame, x in zip(frames, samples.T, strict=True):
        edges = np.linspace(frame.start, frame.stop, _BINS + 1)
        centres.append(np.r_[frame.start, edges[1:-2] + np.diff(edges[1:-1]) / 2, frame.stop])
        position = np.floor((x - frame.start) / (frame.stop - frame.start) * _BINS)
        bins.append(np.clip(position + 1, 0, _BINS + 1).astype(np.int64))  # the first and last lie beyond the frame
        rest.append(_off_spikes(frame.spikes, x))
    surfaces = {}
    for i, j in combinations(range(len(frames)), 2):
        cells = (bins[i] * (_BINS + 2) + bins[j])[rest[i] & rest[j]]
        if len(cells):
            counts = np.bincount(cells, minlength=(_BINS + 2) ** 2).reshape(_BINS + 2, -1)
            height = gaussian_filter(counts[1:-1, 1:-1].astype(np.float64), 1.25)
            levels = enclosing_levels(np.pad(height, 1).ravel()[cells[:_SAMPLES]], MASSES)
            surfaces[i, j] = Surface(centres[i], centres[j], height, np.maximum(levels, height.max() * 1e-4))
    return surfaces
