"""Learning a numeric column's schema from the training rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.schema.ends import FIRM_END, margins, with_support
from densitas.schema.number import NumberColumn, Period, wrap
from densitas.schema.recurrence import groups_per_value, unseen_probability
from densitas.schema.steps import Steps
from densitas.schema.support import Tail
from densitas.schema.ties import ColumnTies

# A column may be all point masses if it has no more values than this, and enough rows at each to learn its probability.
_MOST_FEW_VALUES, _ROWS_PER_FEW_VALUE = 32, 5
_FEWEST_LONE = 4  # values that do not recur and are most of the values, which show that fresh rows will bring more
_END_MASS = 0.2  # of the rows, at a column's least or greatest value, that make it a point mass: a floor or a cap
_FEWEST_OTHERS = 5  # distinct values beside such a point mass, so that they still have a spread
_SHARED_VALUE = 3  # rows at a value, before the model remembers it: fewer may be chance, and might single a row out
_HEAP_RATIO, _HEAPED_SHARE = 3, 0.05  # a column is heaped if this share of rows are at values this much over the next
_FEWEST_FLOATS = 2.0**24  # across a column's range, below which an offset is taken off
_MANY_MAGNITUDES = 1e8  # from the lower decile of a column's sizes to the upper, which only a logarithm can even out
_COARSER_CELL = 1.5  # steps, beyond which a value's cell is remembered, and not taken for one step
_ON_STEP = 0.01  # of a step, within which a value is on it
_FEWEST_TURN_STEPS = 30  # in a period that has point masses. Their cells are not cut out, which errs by a step's share
_ORDINAL_STEPS = (2, 1e6)  # for each of a few values. With fewer they are a count, and with more one is a sentinel
_RARELY_UNSEEN = 0.01  # the chance of a new value, under which an ordinal column's samples keep to those seen
_ARCS = 36  # in which a circle's rows are counted, to find where they are sparsest
# A point mass that is spread like any other tie needs a cell that a spline can step across.
_SPIKE_FLOATS, _SPIKE_SHARE_OF_SPREAD = 1024, 1e-6
_SPIKE_GAP_SHARE = 0.25  # of the gap to the next value, at least, into which a smoothed spike leaks


@dataclass(frozen=True)
class LearntNumber:
    """A column's schema, and what a fit needs to know of its ties."""

    column: NumberColumn
    jitter_widths: Floats | None = None  # for each distinct value, across which its rows are spread
    point_masses: Floats | None = None  # (m, 2): a value and its width, to report
    heaps: Floats | None = None  # (m, 2): the cells of the values that may be favoured, on the number's line
    spikes: Floats | None = None  # (2, m): the ends of the point masses that are not states, on the number's line
    lone_values: Floats | None = None  # if it is all point masses: those that only one row, or one group, has


class NumberEvidence:
    """What a numeric column's training values show. It offers the ways in which the column can be modelled."""

    def __init__(self, values: Floats, bounds: tuple[float, float], period: tuple[float, float] | None) -> None:
        self.values = values if period is None else np.where(np.isnan(values), np.nan, wrap(values, *_turn(period)))
        self.bounds, self._period = bounds, period

    @cached_property
    def ties(self) -> ColumnTies | None:
        """None if no value repeats."""
        return ColumnTies.of(self.values)

    @cached_property
    def _distinct(self) -> tuple[Floats, Ints]:
        if self.ties is not None:
            return self.ties.values, self.ties.counts
        return np.unique(self.values[~np.isnan(self.values)], return_counts=True)

    @property
    def n_values(self) -> int:
        """How many distinct values it has."""
        return len(self._distinct[0])

    @property
    def is_few_valued(self) -> bool:
        """Whether `as_states` is a way to model it, if its rows are independent."""
        most = min(_MOST_FEW_VALUES, self._distinct[1].sum() / _ROWS_PER_FEW_VALUE)
        return self.ties is not None and self._period is None and self.n_values <= most and self.values_recur(None)

    def values_recur(self, groups: Ints | None) -> bool:
        """Whether fresh rows, of new `groups`, are likely to keep to the values that were seen."""
        lone = int((self._recurrences(groups) == 1).sum())
        return lone < _FEWEST_LONE or 2 * lone <= self.n_values

    def _recurrences(self, groups: Ints | None) -> Ints:
        """For each distinct value, how many groups hold it or, with no groups, how many rows."""
        values, counts = self._distinct
        return counts if groups is None or self.ties is None else groups_per_value(self.values, values, groups)

    def spread_values(self, rng: np.random.Generator) -> Floats:
        """The values, centred, with ties spread across their cells, and with NaN for a point mass."""
        if (ties := self.ties) is None:
            return self.values
        spread = self.values - np.median(ties.values)  # first, so that floats can hold the jitter
        spread += ties.jitter(self.values, ties.widths, np.array([-np.inf, np.inf]), rng)
        return np.where(np.isin(self.values, ties.values[self._point_masses(are_states=True)]), np.nan, spread)

    def as_sent(self) -> LearntNumber:
        """With nothing learnt but where to unroll it."""
        return LearntNumber(NumberColumn(self.bounds, limits=self.bounds, period=self._unrolling(None)))

    @cached_property
    def _exact_cells(self) -> tuple[Steps | None, Floats]:
        """For a few-valued column: the steps that all of its values keep to, and the width of each value's cell."""
        values, counts = self._distinct
        steps = Steps.find(values, counts, share=1.0)
        return steps, np.full(len(values), np.diff(values).min() if steps is None else steps.size)

    def _is_ordinal(self, groups: Ints | None) -> bool:
        """Whether it has a few values with empty steps between them, as 1, 3, 7, 14 and 28 days have."""
        if not self.is_few_valued or not self.values_recur(groups):
            return False
        steps_per_value = np.ptp(self._distinct[0]) / self._exact_cells[1][0] / self.n_values
        return bool(_ORDINAL_STEPS[0] < steps_per_value < _ORDINAL_STEPS[1])

    def _as_ordinal(self, groups: Ints | None) -> LearntNumber:
        """With each value a heap one step wide, so that it has its own probability and yet keeps its place in order."""
        (values, counts), (steps, widths) = self._distinct, self._exact_cells
        no_masses, every = np.zeros(len(values), bool), np.ones(len(values), bool)
        column, cells = self._column(steps, no_masses, no_masses, widths), _cells(values, widths, every)
        is_closed = unseen_probability(counts, self._recurrences(groups)) < _RARELY_UNSEEN
        rounding = _cells(values, np.full(len(values), np.inf), every) if is_closed else cells
        column = replace(column, cells=rounding, is_heaped=True)
        column = replace(column, limits=(values[0], values[-1])) if is_closed else column
        return LearntNumber(column, widths, heaps=column.to_number(cells[:, 1:].clip(*column.outer_bounds)))

    def as_states(self, groups: Ints | None) -> LearntNumber:
        """With each of its few values a point mass."""
        values, counts = self._distinct
        (steps, widths), recurrences = self._exact_cells, self._recurrences(groups)
        column = NumberColumn(
            bounds=self.bounds,
            masses=values,
            mass_widths=widths,
            has_number=False,
            unseen=unseen_probability(counts, recurrences),
            centre=float(values[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]),
            steps=steps,
        )
        return LearntNumber(column, lone_values=values[recurrences == 1])

    def as_number(self, masses_are_states: bool, groups: Ints | None) -> LearntNumber:
        """With its steps, its point masses and its support.

        An estimator of numbers alone cannot have states. For it, a point mass stays on the line, as a narrow spike.
        """
        if masses_are_states and self._is_ordinal(groups):
            return self._as_ordinal(groups)
        values, counts = self._distinct
        is_mass = self._point_masses(masses_are_states)
        steps = Steps.find(values[~is_mass], counts[~is_mass])
        is_shared = (self._recurrences(groups) >= _SHARED_VALUE) | is_mass
        widths = self._widths(steps, is_mass, is_shared, masses_are_states)
        column = self._column(steps, is_mass, is_mass & masses_are_states, widths)
        if self.ties is None:
            return LearntNumber(column)

        # The model remembers the cells of shared values, where they are more than a step, and rounds samples to them.
        cells, is_spike = _cells(values, widths, is_shared), is_mass & (not masses_are_states)
        is_ordinary = is_shared & ~is_mass
        if steps is not None:
            is_ordinary &= np.abs(steps.nearest(values) - values) < _ON_STEP * steps.size
        is_decimal = steps is not None and steps.decimals is not None  # or else a step's float is not the value's own
        is_coarse = is_ordinary & (widths > (_COARSER_CELL * steps.size if steps and is_decimal else 0))
        rounding = self._widened_into_gaps(cells, is_spike)[is_coarse | is_spike]
        column = replace(column, cells=rounding, is_heaped=self._is_heaped(widths, is_mass))
        reported = np.column_stack([values, widths])[is_mass]
        if masses_are_states:
            ends = cells[is_ordinary, 1:].clip(*column.outer_bounds)
            heaps = column.to_number(ends) if self._period is None else None
            return LearntNumber(column, widths, reported, heaps)
        centres = values if column.period is None else wrap(values, column.period.cut, column.period.length)
        spikes = column.to_number((centres + np.array([[-0.5], [0.5]]) * widths)[:, is_mass].clip(*column.outer_bounds))
        jitter_widths = np.where(is_mass, widths, np.maximum(widths, self.ties.heap_widths))
        return LearntNumber(column, jitter_widths, reported, spikes=spikes)

    def _column(self, steps: Steps | None, is_mass: Bools, is_state: Bools, widths: Floats) -> NumberColumn:
        """The schema, but for its cells."""
        values, counts = self._distinct
        ordered = np.repeat(values[~is_state], counts[~is_state])
        rest = values[~is_mass]
        centre = float(ordered[len(ordered) // 2].clip(rest[0], rest[-1]))
        is_coarse = np.ptp(ordered) < _FEWEST_FLOATS * np.spacing(abs(centre))
        bounds = self._bounds_of(np.repeat(rest, counts[~is_mass]))
        column = NumberColumn(
            bounds=bounds,
            margins=margins(bounds, steps, values[[0, -1]], np.where(is_mass, widths, 0)[[0, -1]]),
            masses=values[is_state],
            mass_widths=widths[is_state],
            centre=centre,
            offset=centre if is_coarse and self._period is None else 0.0,
            period=self._unrolling(steps),
            steps=steps,
        )
        return column if self._period is not None else with_support(column, ordered, counts[~is_state])

    def _point_masses(self, are_states: bool) -> Bools:
        """Which distinct values are point masses. At least two are not."""
        values, counts = self._distinct
        if self.ties is None or (self._period and _turn(self._period)[1] < _FEWEST_TURN_STEPS * np.diff(values).min()):
            return np.zeros(len(values), bool)
        is_mass = self.ties.is_point_mass.copy()
        if are_states and (~is_mass).sum() >= _FEWEST_OTHERS:
            is_mass[[0, -1]] |= counts[[0, -1]] >= max(_END_MASS * counts.sum(), FIRM_END)
        return is_mass if (~is_mass).sum() > 1 else np.zeros(len(values), bool)

    def _widths(self, steps: Steps | None, is_mass: Bools, is_shared: Bools, masses_are_states: bool) -> Floats:
        """The width of each distinct value's cell."""
        values = self._distinct[0]
        if self.ties is None:
            return np.zeros(len(values))
        widths = self.ties.widths.copy()
        if steps is not None:
            is_one_step = is_mass | (~is_shared & masses_are_states)
            widths = np.where(is_one_step, steps.size, np.maximum(widths, steps.size))
        widths[is_mass] = np.minimum(widths[is_mass], _nearest_gaps(values[is_mass]))
        if not masses_are_states:
            wanted = _SPIKE_SHARE_OF_SPREAD * np.median(np.abs(values - np.median(values)))
            floor = np.maximum(_SPIKE_FLOATS * np.spacing(np.abs(values)), np.minimum(wanted, _nearest_gaps(values)))
            widths[is_mass] = np.maximum(widths, floor)[is_mass]
        return widths

    def _widened_into_gaps(self, cells: Floats, is_spike: Bools) -> Floats:
        """A kernel smooths a spike's rows into any empty stretch beside it, so that stretch is rounded to the spike."""
        values, counts = self._distinct
        if not is_spike.any() or self._period is not None:
            return cells
        cells, rest = cells.copy(), np.repeat(values[~is_spike], counts[~is_spike])
        room = max(Tail.of(rest, np.inf).scale, Tail.of(-rest[::-1], np.inf).scale)
        before, after = np.r_[-np.inf, values[:-1]], np.r_[values[1:], np.inf]
        near_before, near_after = ((1 - _SPIKE_GAP_SHARE) * values + _SPIKE_GAP_SHARE * end for end in (before, after))
        left, right = np.minimum(before + room, near_before), np.maximum(after - room, near_after)
        halfway = np.where(np.r_[False, is_spike[:-1]], before / 2 + values / 2, -np.inf)
        cells[is_spike, 1] = np.minimum(cells[:, 1], np.maximum(left, halfway))[is_spike]
        halfway = np.where(np.r_[is_spike[1:], False], after / 2 + values / 2, np.inf)
        cells[is_spike, 2] = np.maximum(cells[:, 2], np.minimum(right, halfway))[is_spike]
        return cells

    def _is_heaped(self, widths: Floats, is_mass: Bools) -> bool:
        """Whether many rows are at values that are much denser than both of their neighbours."""
        values, counts = self._distinct
        densities = np.pad(counts, 1) / np.pad(np.maximum(np.gradient(values), widths), 1, constant_values=1)
        is_heap = counts / widths > _HEAP_RATIO * np.maximum(densities[:-2], densities[2:])
        is_heap &= (counts > _SHARED_VALUE + 1) & ~is_mass
        return bool(counts[is_heap].sum() > _HEAPED_SHARE * counts[~is_mass].sum())

    def _bounds_of(self, ordered: Floats) -> tuple[float, float]:
        """The user's. A bound also gives a warp a logarithm, so a column of many magnitudes is bounded at 0."""
        (lower, upper), values = self.bounds, self._distinct[0]
        smaller, larger = np.sort(np.abs(ordered[[len(ordered) // 10, -1 - len(ordered) // 10]]))
        if not larger > _MANY_MAGNITUDES * smaller > 0:
            return lower, upper
        return max(lower, 0.0) if values[0] >= 0 else lower, min(upper, 0.0) if values[-1] <= 0 else upper

    def _unrolling(self, steps: Steps | None) -> Period | None:
        """For a column that wraps round: its period, cut between two steps where the rows are sparsest."""
        if self._period is None:
            return None
        start, length = _turn(self._period)
        counts = np.histogram(self.values[~np.isnan(self.values)], _ARCS, (start, start + length))[0]
        turns = 2 * np.pi * np.subtract.outer(np.arange(_ARCS), np.arange(_ARCS)) / _ARCS
        # Weighted by nearness, so that of the empty arcs, the one farthest from any row is taken.
        cut = start + length * (np.argmin(np.exp(8 * np.cos(turns)) @ counts) + 0.5) / _ARCS
        return Period(start, length, float(cut if steps is None else steps.nearest(np.asarray(cut)) + steps.size / 2))


def _nearest_gaps(values: Floats) -> Floats:
    """From each of the ascending values to the nearest other."""
    gaps = np.diff(values, prepend=-np.inf, append=np.inf) if len(values) else np.empty(1)
    return np.asarray(np.minimum(gaps[:-1], gaps[1:]))


def _turn(period: tuple[float, float]) -> tuple[float, float]:
    """A period's start and length."""
    return period[0], period[1] - period[0]


def _cells(values: Floats, widths: Floats, is_shared: Bools) -> Floats:
    """(values, 3): each value and the ends of its cell. Those of the shared values meet halfway rather than overlap."""
    cells = np.column_stack([values, values - widths / 2, values + widths / 2])
    shared = values[is_shared]
    halfway = shared[:-1] + np.diff(shared) / 2
    if len(shared):
        cells[is_shared, 1:] = cells[is_shared, 1:].clip(
            np.r_[-np.inf, halfway][:, None], np.r_[halfway, np.inf][:, None]
        )
    return cells
