"""How each column is laid along an axis. A frame takes the column's values to *places* on the page.

Frames come from the model's own samples, never from training rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from densitas.arrays import Bools, Floats
from densitas.columns import Column
from densitas.columns.timestamps import DAY
from densitas.errors import InputError
from densitas.inference.levelling import heaps_among_masses, is_comb
from densitas.inference.view import View
from densitas.plots.layout import Layout
from densitas.plots.words import value_text
from densitas.reports import PointMass
from densitas.schema import NumberColumn
from densitas.schema.number import wrap
from densitas.tables.names import shown

_MOST_SLOTS = 12  # values of a rounded number that are each given a slot, as a category's levels are
_MOST_BARS = 60  # values that are drawn as a bar each, and not as a curve
_TAIL, _BULK_TAIL = 0.001, 0.05  # the probability beyond each end of a frame, and of the bulk within it
# Times the bulk's width. A longer tail is cut, or it would squeeze the bulk into a corner.
_LONGEST_TAIL, _LONGEST_LOG_TAIL = 0.9, 0.4
_NEAR_MASS = 3  # times the bulk's width, within which a point mass is shown in its place. Farther, it is a code
_MARGIN = 0.04  # of the frame, left clear at each end
_ASIDE, _MOST_ASIDE = 0.1, 2  # a far point mass is set this share of the frame aside; and so many on each side
_LEAST_MASS = 0.01  # that is marked: lines for many slight ones would bury the picture
_FEWEST_SAMPLES = 50  # off the point masses, with fewer of which the masses are all that there is to see
_SPIKE_WIDTHS = 4  # how far to each side a kernel smooths a point mass
# A positive column gets a logarithmic axis if its 95th percentile is this many times its median, and this many times
# its 5th. An exponential's are 4.3 and 58 times, and it reads well without.
_SKEWED, _WIDE = 5.5, 60
_FINEST = 1e-7  # a frame narrower than this share of its values is measured from an origin, for its ticks to differ


@dataclass(frozen=True)
class LevelFrame:
    """A slot for each of a category's commonest levels, or for each value of a number that has few."""

    name: str
    values: Floats  # of the slots 0, 1, …
    labels: list[str]
    probabilities: Floats
    order: Literal["commonest", "cycle", "number"]
    levels_left_out: int = 0

    @property
    def limits(self) -> tuple[float, float]:
        """The ends of the axis."""
        return -0.6, len(self.values) - 0.4

    def place(self, values: Floats) -> Floats:
        """Each value's slot, or NaN if it has none."""
        order = np.argsort(self.values)
        ascending = self.values[order]
        nearest = order[np.searchsorted(ascending[:-1] + np.diff(ascending) / 2, values)]
        return np.where(np.isclose(values, self.values[nearest], rtol=1e-6, atol=0), nearest, np.nan)


@dataclass(frozen=True)
class Spike:
    """A point mass. It is far taller than anything around it, so it is drawn apart from the curve."""

    value: float  # in the frame's own turn, if the column is periodic
    reach: float  # to each side, within which the density is the spike's
    probability: float
    place: float = np.nan  # NaN if it is not marked
    is_heap: bool = False  # whether it is only the tallest of many heaps, and so counts as part of the curve
    is_aside: bool = False  # whether it is off the scale, and is drawn just beyond one end


@dataclass(frozen=True)
class NumberFrame:
    """A stretch of a number's line, from the place `start` to the place `stop`."""

    name: str
    column: NumberColumn
    scale: Literal["linear", "log", "time"]  # places are values, their logarithms to base 10, or days since 1970
    start: float = 0.0
    stop: float = 1.0
    origin: float = 0.0  # taken off the values
    spikes: Sequence[Spike] = ()
    is_comb: bool = False  # whether it has heaps, which are smoothed
    bars: Floats | None = None  # every value in the frame, if they are few enough for a bar each

    @property
    def marked(self) -> list[Spike]:
        """The point masses that are drawn."""
        return [spike for spike in self.spikes if not np.isnan(spike.place)]

    @property
    def limits(self) -> tuple[float, float]:
        """The ends of the axis, which leave room around every point mass."""
        room = _MARGIN * (self.stop - self.start)
        ends = [self.start, self.stop, *(spike.place + side for spike in self.marked for side in (-room, room))]
        return min(ends), max(ends)

    def on_scale(self, values: Floats) -> Floats:
        """Where values fall on the scale, within the frame or not. It is NaN for one that has no logarithm."""
        if self.scale == "log":
            return np.log10(np.where(values > 0, values, np.nan))
        return (values - self.origin) / (DAY if self.scale == "time" else 1)

    def values_at(self, places: Floats) -> Floats:
        """The inverse of `on_scale`."""
        return 10**places if self.scale == "log" else places * (DAY if self.scale == "time" else 1) + self.origin

    def stretch(self, places: Floats) -> Floats:
        """The values' units in one unit of the page, by which a density is multiplied to keep its area there."""
        if self.scale == "log":
            return np.asarray(np.log(10) * 10**places)
        return np.full(len(places), DAY if self.scale == "time" else 1.0)

    def unrolled(self, values: Floats) -> Floats:
        """A periodic column's values, moved by whole turns into the one that starts with the frame."""
        period = self.column.period
        return values if period is None else wrap(values, float(self.values_at(np.asarray(self.start))), period.length)

    def text(self, value: float) -> str:
        """A value as the user would write it."""
        period = self.column.period
        return value_text(value if period is None else float(period.wrap(np.asarray(value))), self.scale == "time")

    def place(self, values: Floats) -> Floats:
        """Where each value is drawn, or NaN if that is beyond the frame."""
        values = self.unrolled(values)
        places = self.on_scale(values)
        places = np.where((places >= self.start) & (places <= self.stop), places, np.nan)
        for spike in self.marked:
            places[np.abs(values - spike.value) <= spike.reach] = spike.place
        return places

    def is_spike(self, values: Floats) -> Bools:
        """Whether each value is at a point mass, other than a heap."""
        return _at_spikes(self.spikes, self.unrolled(values))

    def beside_spikes(self, places: Floats) -> Floats:
        """The values at some places, each moved off any point mass, so that their density is that of the rest."""
        values = self.values_at(places).clip(*self.column.outer_bounds)
        for spike in self.spikes:
            inward = 1 if spike.value < values[len(values) // 2] else -1
            values[np.abs(values - spike.value) <= spike.reach] = spike.value + inward * 1.01 * spike.reach
        return values

    def spread(self, values: Floats) -> Floats:
        """The places of values, each spread at random across its rounding cell, or NaN for a point mass.

        Counted into bins as they are, rounded values would make a comb.
        """
        column, shares = self.column, np.random.default_rng(0).random(len(values))
        spread = values + (0 if column.steps is None else column.steps.size * (shares - 0.5))
        if len(column.cells):
            value, left, right = column.cells[np.searchsorted(column.cells[:-1, 0], values)].T
            in_cell = (values == value) & np.isfinite(right - left)  # a point mass's cell may have no end
            spread[in_cell] = left[in_cell] + shares[in_cell] * (right - left)[in_cell]
        return replace(self, spikes=()).place(np.where(self.is_spike(values), np.nan, spread))


Frame = LevelFrame | NumberFrame


def frame_of(
    view: View, about: Column, samples: Floats, masses: Sequence[PointMass], layout: Layout, most_levels: int
) -> Frame:
    """The frame of a view's one column.

    Args:
        view: The column's marginal.
        about: What was read of the column.
        samples: Drawn from it.
        masses: The model's point masses, in any column.
        layout: The caller's choices.
        most_levels: How many of a category's levels there is room for.
    """
    if about.levels is not None:
        return _category_frame(view, about, most_levels)
    column, wanted = view.numbers[0], layout.ranges.get(about.name, (-np.inf, np.inf))
    if not column.has_number:
        return _slots(view, about, _few_values(column, wanted, about.name))

    spikes = _spikes(view, masses)
    large = np.sort(
        [spike.value for spike in spikes if spike.probability >= _LEAST_MASS and spike.value in column.masses]
    )
    is_chosen = about.name in layout.ranges or about.name in (layout.log or ())
    if len(large) > 1 and np.isin(samples, large).mean() > 1 - _LEAST_MASS and not is_chosen:
        return _slots(view, about, large)  # the rest is too slight to have a shape
    rest = samples[~_at_spikes(spikes, samples)]
    if len(rest) < _FEWEST_SAMPLES:
        rest = samples
    is_log = _is_skewed(rest, about, column, wanted) if layout.log is None else about.name in layout.log
    frame = NumberFrame(about.name, column, "log" if is_log else "time" if about.kind == "time" else "linear")
    if is_log and (column.period is not None or min(wanted[1], rest.max()) <= 0):
        problem = "has no positive values to show" if column.period is None else "wraps round"
        raise InputError(f"log: {shown(about.name)} {problem}, so it cannot have a logarithmic axis")
    if frame.scale == "linear" and np.ptp(rest) < _FINEST * abs(rest[0]):
        frame = replace(frame, origin=float(f"{rest.min():.7g}"))

    frame = _with_ends(frame, rest, spikes, wanted)
    frame = replace(frame, spikes=_placed(frame, spikes, wanted))
    if (values := _every_step(frame)) is None:
        return replace(frame, is_comb=is_comb(view))
    aside = [spike for spike in frame.spikes if spike.is_aside]
    if len(values) <= _MOST_SLOTS and not aside and column.period is None:
        return _slots(view, about, values)
    assert column.steps is not None
    start, stop = frame.on_scale(values[[0, -1]] + np.array([-0.5, 0.5]) * column.steps.size)
    return replace(frame, start=start, stop=stop, spikes=aside, bars=values)


def probabilities_of(view: View, values: Floats, reach: Floats | float) -> Floats:
    """The probability within `reach` of each value of a view's one numeric column."""
    period = view.numbers[0].period
    values = values if period is None else period.wrap(values)
    # Floats may be too coarse to hold half a step. Then the lower end must be rounded away, and the upper one back.
    lower = np.minimum(values - reach, np.nextafter(values, -np.inf))
    return view.cdf(np.where(reach < np.spacing(np.abs(values)), values, values + reach)) - view.cdf(lower)


def _category_frame(view: View, about: Column, most: int) -> LevelFrame:
    levels = about.levels or []
    codes = np.arange(len(levels), dtype=np.float64)
    # One pass gives every level's probability, where the log-density would take a pass for each.
    of_seen = view.density.predict_state(np.full((1, 1), np.nan), 0)[0][0]
    probabilities = of_seen * (1 - view.schema.columns[0].unseen)
    if about.timestamp:
        return LevelFrame(about.name, codes, levels, probabilities, "cycle")
    kept = np.argsort(-probabilities, kind="stable")[:most]
    labels = [levels[code] for code in kept]
    return LevelFrame(about.name, codes[kept], labels, probabilities[kept], "commonest", len(levels) - len(kept))


def _few_values(column: NumberColumn, wanted: tuple[float, float], name: str) -> Floats:
    """A few-valued column's values, with the steps between them if those are few too, so that gaps show as gaps."""
    values, steps = column.masses, column.steps
    if steps is not None and (count := round(np.ptp(values) / steps.size)) < 2 * len(values):
        values = steps.nearest(values[0] + steps.size * np.arange(count + 1))
    values = values[(values >= wanted[0]) & (values <= wanted[1])]
    if not len(values):
        raise InputError(f"range: {shown(name)} has no value there")
    return values


def _slots(view: View, about: Column, values: Floats) -> LevelFrame:
    column = view.numbers[0]
    width = min(column.mass_widths.min(initial=np.inf), np.inf if column.steps is None else column.steps.size)
    labels = [value_text(value, about.kind == "time") for value in values.tolist()]
    return LevelFrame(about.name, values, labels, probabilities_of(view, values, width / 2), "number")


def _spikes(view: View, masses: Sequence[PointMass]) -> list[Spike]:
    """A mixture keeps a point mass within its cell. A kernel estimate has it on the line, as a narrow bump."""
    column = view.numbers[0]
    reaches = {mass.value: _SPIKE_WIDTHS * mass.width for mass in masses if mass.column == view.columns[0]}
    reaches |= dict(zip(column.masses.tolist(), (column.mass_widths / 2).tolist(), strict=True))
    if not reaches:
        return []
    values = np.array(list(reaches))
    is_exact = np.isin(values, column.cells[:, 0]) & (column.steps is not None)  # its bump is rounded to it
    widths = np.where(is_exact, column.steps.size / 2 if column.steps else 0, list(reaches.values()))
    probabilities = probabilities_of(view, values, widths).tolist()
    heaps = heaps_among_masses(view)
    return [
        Spike(value, reach, probability, is_heap=value in heaps)
        for (value, reach), probability in zip(reaches.items(), probabilities, strict=True)
    ]


def _at_spikes(spikes: Sequence[Spike], values: Floats) -> Bools:
    found = np.zeros(len(values), bool)
    for spike in spikes:
        found |= (np.abs(values - spike.value) <= spike.reach) & (not spike.is_heap)
    return found


def _is_skewed(rest: Floats, about: Column, column: NumberColumn, wanted: tuple[float, float]) -> bool:
    least, low, median, high = np.quantile(rest, [_TAIL, _BULK_TAIL, 0.5, 1 - _BULK_TAIL])
    is_free = about.kind == "number" and column.period is None and np.isinf(wanted).all()
    return bool(is_free and least > 0 and high > max(_SKEWED * median, _WIDE * low))


def _with_ends(frame: NumberFrame, rest: Floats, spikes: Sequence[Spike], wanted: tuple[float, float]) -> NumberFrame:
    """The caller's ends; and for any other, nearly all of the probability, or a whole turn."""
    column = frame.column
    if (period := column.period) is not None:
        # It is unrolled at the quarter turn nearest to its sparsest place, so that no peak is cut in two.
        first = period.start + round(4 * (period.cut - period.start) / period.length) * period.length / 4
        start, stop = frame.on_scale(first + np.array([0, period.length]))
    else:
        places = frame.on_scale(rest)
        first, low, high, last = np.nanquantile(places, [_TAIL, _BULK_TAIL, 1 - _BULK_TAIL, 1 - _TAIL])
        step = 0.0 if column.steps is None else column.steps.size
        bulk = high - low or last - first
        if frame.scale != "linear" or last - first > _MOST_SLOTS * step:
            tail = bulk * (_LONGEST_LOG_TAIL if frame.scale == "log" else _LONGEST_TAIL)
            first, last = max(first, low - tail), min(last, high + tail)
        masses = frame.on_scale(np.array([spike.value for spike in spikes if spike.probability >= _LEAST_MASS]))
        ends = [first, last, *masses[(masses > low - _NEAR_MASS * bulk) & (masses < high + _NEAR_MASS * bulk)]]
        margin = _MARGIN * (np.ptp(ends) or abs(first) or 1)
        lower, upper = frame.on_scale(np.array(column.extent))
        start, stop = np.fmax(min(ends) - margin, lower), np.fmin(max(ends) + margin, upper)

    lower, upper = frame.on_scale(np.array(wanted))
    width = stop - start
    if np.isfinite(lower):
        start, stop = lower, stop if stop > lower and period is None else lower + width
    if np.isfinite(upper):
        start, stop = start if np.isfinite(lower) or (start < upper and period is None) else upper - width, upper
    return replace(frame, start=float(start), stop=float(stop))


def _placed(frame: NumberFrame, spikes: Sequence[Spike], wanted: tuple[float, float]) -> list[Spike]:
    """Each point mass of note is marked in its place or, if it is off the scale, just beyond the nearer end."""
    placed, aside, width = [], {-1: 0, 1: 0}, frame.stop - frame.start
    for spike in sorted(spikes, key=lambda spike: -spike.probability):
        spike = replace(spike, value=float(frame.unrolled(np.asarray(spike.value))))
        place = float(frame.on_scale(np.asarray(spike.value)))
        side = 1 if place > frame.stop else -1
        if spike.is_heap or spike.probability < _LEAST_MASS or not wanted[0] <= spike.value <= wanted[1]:
            placed.append(spike)
        elif frame.start <= place <= frame.stop:
            placed.append(replace(spike, place=place))
        elif aside[side] < _MOST_ASIDE:
            aside[side] += 1
            end = frame.stop if side > 0 else frame.start
            placed.append(replace(spike, place=end + side * aside[side] * _ASIDE * width, is_aside=True))
        else:
            placed.append(spike)
    return placed


def _every_step(frame: NumberFrame) -> Floats | None:
    """The values that the column can hold within the frame, if there are few enough for a bar each."""
    steps, (start, stop) = frame.column.steps, frame.values_at(np.array([frame.start, frame.stop]))
    if steps is None or frame.scale == "log" or stop - start > _MOST_BARS * steps.size:
        return None
    if frame.column.period is not None:
        stop = min(stop, start + frame.column.period.length - steps.size / 2)
    first, last = steps.at_or_above(np.asarray(start)), steps.at_or_below(np.asarray(stop))
    values = steps.nearest(first + steps.size * np.arange(round(float(last - first) / steps.size) + 1))
    return values if len(values) else None
