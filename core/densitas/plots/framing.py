"""Choosing each column's frame: its scale, its ends, and the point masses to mark.

Frames come from the model's own samples, never from training rows.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from densitas.arrays import Floats
from densitas.columns import Column
from densitas.errors import InputError
from densitas.inference.levelling import heaps_among_masses, is_comb
from densitas.inference.view import View
from densitas.plots.frames import MARGIN, Frame, LevelFrame, NumberFrame, Spike, at_spikes
from densitas.plots.layout import Layout
from densitas.plots.words import value_text
from densitas.reports import PointMass
from densitas.schema import NumberColumn
from densitas.tables.names import shown

_MOST_SLOTS = 12  # values of a rounded number that are each given a slot, as a category's levels are
_MOST_BARS = 60  # values that are drawn as a bar each, and not as a curve
_TAIL, _BULK_TAIL = 0.001, 0.05  # the probability beyond each end of a frame, and of the bulk within it
# Times the bulk's width. A longer tail is cut, or it would squeeze the bulk into a corner.
_LONGEST_TAIL, _LONGEST_LOG_TAIL = 0.9, 0.4
_NEAR_MASS = 3  # times the bulk's width, within which a point mass is shown in its place. Farther, it is a code
_ASIDE, _MOST_ASIDE = 0.1, 2  # a far point mass is set this share of the frame aside; and so many on each side
_LEAST_MASS = 0.01  # that is marked: lines for many slight ones would bury the picture
_FEWEST_SAMPLES = 50  # off the point masses, with fewer of which the masses are all that there is to see
_SPIKE_WIDTHS = 4  # how far to each side a kernel smooths a point mass
# A positive column gets a logarithmic axis if its 95th percentile is this many times its median, and this many times
# its 5th. An exponential's are 4.3 and 58 times, and it reads well without.
_SKEWED, _WIDE = 5.5, 60
_FINEST = 1e-7  # a frame narrower than this share of its values is measured from an origin, for its ticks to differ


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
        return _few_valued_frame(view, about, wanted)

    spikes = _spikes(view, masses)
    large = np.sort(
        [spike.value for spike in spikes if spike.probability >= _LEAST_MASS and spike.value in column.masses]
    )
    is_chosen = about.name in layout.ranges or about.name in (layout.log or ())
    if len(large) > 1 and np.isin(samples, large).mean() > 1 - _LEAST_MASS and not is_chosen:
        return _slots(view, about, large)  # the rest is too slight to have a shape
    rest = samples[~at_spikes(spikes, samples)]
    if len(rest) < _FEWEST_SAMPLES:
        rest = samples
    is_log = _is_skewed(rest, about, column, wanted) if layout.log is None else about.name in layout.log
    frame = NumberFrame(about.name, column, "log" if is_log else "time" if about.kind == "time" else "linear")
    if is_log and (column.period is not None or min(wanted[1], rest.max()) <= 0):
        problem = "has no positive values to show" if column.period is None else "wraps round"
        raise InputError(f"log: {shown(about.name)} {problem}, so it cannot have a logarithmic axis")
    if frame.scale == "linear":
        frame = replace(frame, origin=_origin(rest))

    frame = _with_ends(frame, rest, spikes, wanted)
    frame = replace(frame, spikes=_placed(frame, spikes, wanted))
    if (values := _every_step(frame)) is None:
        return replace(frame, is_comb=is_comb(view))
    aside = [spike for spike in frame.spikes if spike.is_aside]
    if len(values) <= _MOST_SLOTS and not aside and column.period is None:
        return _slots(view, about, values)
    return _with_bars(replace(frame, spikes=aside), values)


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
    of_seen = view.density.predict_cells(np.full((1, 1), np.nan), np.ones((1, 1), bool)).states[0][0]
    probabilities = of_seen * (1 - view.schema.columns[0].unseen)
    if about.timestamp:
        return _cycle_frame(about.name, levels, probabilities)
    kept = np.argsort(-probabilities, kind="stable")[:most]
    labels = [levels[code] for code in kept]
    return LevelFrame(about.name, codes[kept], labels, probabilities[kept], "commonest", len(levels) - len(kept))


def _cycle_frame(name: str, levels: list[str], probabilities: Floats) -> LevelFrame:
    """A timestamp's weekdays or hours, in their order. An hour with no rows, amid others, is left as a gap."""
    labels = [str(hour) for hour in range(int(levels[0]), int(levels[-1]) + 1)] if levels[0].isdigit() else levels
    is_seen = np.isin(labels, levels)
    codes, shares = np.full(len(labels), np.nan), np.zeros(len(labels))
    codes[is_seen], shares[is_seen] = np.arange(len(levels)), probabilities
    return LevelFrame(name, codes, labels, shares, "cycle")


def _few_valued_frame(view: View, about: Column, wanted: tuple[float, float]) -> Frame:
    """For a number that the model holds as a list of values. If the steps between them are few, gaps show as gaps."""
    column = view.numbers[0]
    values, steps, is_even = column.masses, column.steps, False
    if steps is not None and (count := round(np.ptp(values) / steps.size)) < 2 * len(values):
        values, is_even = steps.nearest(values[0] + steps.size * np.arange(count + 1)), True
    values = values[(values >= wanted[0]) & (values <= wanted[1])]
    if not len(values):
        raise InputError(f"range: {shown(about.name)} has no value there")
    if is_even and len(values) > _MOST_SLOTS and about.kind == "number" and column.period is None:
        return _with_bars(NumberFrame(about.name, column, "linear", origin=_origin(values)), values)
    return _slots(view, about, values)


def _with_bars(frame: NumberFrame, values: Floats) -> NumberFrame:
    """The frame cut to a run of its column's steps, each of which gets a bar."""
    assert frame.column.steps is not None
    start, stop = frame.on_scale(values[[0, -1]] + np.array([-0.5, 0.5]) * frame.column.steps.size)
    return replace(frame, start=start, stop=stop, bars=values)


def _origin(values: Floats) -> float:
    """What to take off values so close together, for their size, that their ticks would otherwise read alike."""
    return float(f"{values.min():.7g}") if np.ptp(values) < _FINEST * abs(values[0]) else 0.0


def _slots(view: View, about: Column, values: Floats) -> LevelFrame:
    """A slot for each of these values of a number."""
    column = view.numbers[0]
    width = min(column.mass_widths.min(initial=np.inf), np.inf if column.steps is None else column.steps.size)
    labels = [value_text(value, about.kind == "time") for value in values.tolist()]
    return LevelFrame(about.name, values, labels, probabilities_of(view, values, width / 2), "number")


def _spikes(view: View, masses: Sequence[PointMass]) -> list[Spike]:
    """The column's point masses. A mixture keeps each within its cell, and a kernel estimate has a narrow bump."""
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


def _is_skewed(rest: Floats, about: Column, column: NumberColumn, wanted: tuple[float, float]) -> bool:
    """Whether the samples off the point masses need a logarithmic axis, and are free to have one."""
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
        margin = MARGIN * (np.ptp(ends) or abs(first) or 1)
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
