"""How each column is laid along an axis. A frame takes the column's values to *places* on the page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from densitas.arrays import Bools, Floats
from densitas.columns.timestamps import DAY
from densitas.plots.words import value_text
from densitas.schema import NumberColumn
from densitas.schema.number import wrap

MARGIN = 0.04  # of the frame, left clear at each end


@dataclass(frozen=True)
class LevelFrame:
    """A slot for each of a category's commonest levels, or for each value of a number that has few."""

    name: str
    values: Floats  # of the slots 0, 1, …; NaN for one that is left empty
    labels: list[str]
    probabilities: Floats
    order: Literal["commonest", "cycle", "number"]
    levels_left_out: int = 0

    @property
    def is_hours(self) -> bool:
        """Whether these are a timestamp's hours. The only other cycle is its weekdays."""
        return self.order == "cycle" and self.labels[0].isdigit()

    @property
    def limits(self) -> tuple[float, float]:
        """The ends of the axis."""
        return -0.6, len(self.values) - 0.4

    def place(self, values: Floats) -> Floats:
        """Each value's slot, or NaN if it has none."""
        order = np.argsort(self.values)[: np.count_nonzero(~np.isnan(self.values))]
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

    def holds(self, values: Floats) -> Bools:
        """Whether each value is at this point mass. A periodic column's must be in the same turn."""
        return np.abs(values - self.value) <= self.reach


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
        room = MARGIN * (self.stop - self.start)
        ends = [self.start, self.stop, *(spike.place + side for spike in self.marked for side in (-room, room))]
        return min(ends), max(ends)

    @property
    def _unit(self) -> float:
        """The values' units in one place, on a scale that is not logarithmic."""
        return DAY if self.scale == "time" else 1.0

    def on_scale(self, values: Floats) -> Floats:
        """Where values fall on the scale, within the frame or not. It is NaN for one that has no logarithm."""
        if self.scale == "log":
            return np.log10(np.where(values > 0, values, np.nan))
        return (values - self.origin) / self._unit

    def values_at(self, places: Floats) -> Floats:
        """The inverse of `on_scale`."""
        return 10**places if self.scale == "log" else places * self._unit + self.origin

    def stretch(self, places: Floats) -> Floats:
        """The values' units in one unit of the page, by which a density is multiplied to keep its area there."""
        if self.scale == "log":
            return np.asarray(np.log(10) * 10**places)
        return np.full(len(places), self._unit)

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
            places[spike.holds(values)] = spike.place
        return places

    def is_spike(self, values: Floats) -> Bools:
        """Whether each value is at a point mass, other than a heap."""
        return at_spikes(self.spikes, self.unrolled(values))

    def beside_spikes(self, places: Floats) -> Floats:
        """The values at some places, each moved off any point mass, so that their density is that of the rest."""
        values = self.values_at(places).clip(*self.column.outer_bounds)
        for spike in self.spikes:
            inward = 1 if spike.value < values[len(values) // 2] else -1
            values[spike.holds(values)] = spike.value + inward * 1.01 * spike.reach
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


def at_spikes(spikes: Sequence[Spike], values: Floats) -> Bools:
    """Whether each value is at one of these point masses, other than a heap."""
    found = np.zeros(len(values), bool)
    for spike in spikes:
        found |= spike.holds(values) & (not spike.is_heap)
    return found
