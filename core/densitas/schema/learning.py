"""Learning each column's schema from the training rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.schema.number import NumberColumn, Period, wrap
from densitas.schema.schema import CategoryColumn
from densitas.schema.steps import Steps
from densitas.schema.support import Tail, natural_limits
from densitas.schema.ties import ColumnTies

# A column may be all point masses if it has no more values than this, and enough rows at each to learn its probability.
_MOST_FEW_VALUES, _ROWS_PER_FEW_VALUE = 32, 5
_UNSEEN_ROWS = 0.05  # added to Good and Turing's count of values seen once, so that nothing is impossible
_END_MASS = 0.2  # of the rows, at a column's least or greatest value, that make it a point mass: a floor or a cap
_FIRM_END = 4  # rows at the least or greatest value, which show that the column goes no farther
_SHARED_VALUE = 3  # rows at a value, before the model remembers it: fewer may be chance, and might single a row out
_HEAP_RATIO, _HEAPED_SHARE = 3, 0.05  # a column is heaped if this share of rows are at values this much over the next
_FEWEST_FLOATS = 2.0**24  # across a column's range, below which an offset is taken off
_MANY_MAGNITUDES = 1e8  # from a positive column's lower decile to its upper, which only a logarithm can even out
_ARCS = 36  # in which a circle's rows are counted, to find where they are sparsest
# A point mass that is spread like any other tie needs a cell that a spline can step across.
_SPIKE_FLOATS, _SPIKE_SHARE_OF_SPREAD = 1024, 1e-6


def _unseen_probability(counts: Ints) -> float:
    """The chance that the next row has a new value (Good 1953)."""
    return min(float((counts == 1).sum() + _UNSEEN_ROWS) / (int(counts.sum()) + 1), 0.5)


def learn_category(codes: Floats, n_levels: int) -> CategoryColumn:
    """From a category's level numbers."""
    return CategoryColumn(n_levels, _unseen_probability(np.bincount(codes[~np.isnan(codes)].astype(np.int64))))


@dataclass(frozen=True)
class LearntNumber:
    """A column's schema, and what a fit needs to know of its ties."""

    column: NumberColumn
    jitter_widths: Floats | None = None  # for each distinct value, across which its rows are spread
    point_masses: Floats | None = None  # (m, 2): a value and its width, to report
    heaps: Floats | None = None  # (m, 2): the cells of the values that may be favoured, on the number's line
    spikes: Floats | None = None  # (2, m): the ends of the point masses that are not states, on the number's line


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
        """Whether `as_states` is a way to model it."""
        most = min(_MOST_FEW_VALUES, self._distinct[1].sum() / _ROWS_PER_FEW_VALUE)
        return self.ties is not None and self._period is None and self.n_values <= most

    def as_sent(self) -> LearntNumber:
        """With nothing learnt but where to unroll it."""
        return LearntNumber(NumberColumn(self.bounds, limits=self.bounds, period=self._unrolling(None)))

    def as_states(self) -> LearntNumber:
        """With each of its few values a point mass."""
        values, counts = self._distinct
        steps, gaps = Steps.find(values, counts, share=1.0), np.diff(values)
        widths = np.full(len(values), gaps.min() if steps is None else min(steps.size, gaps.min() * (1 + 1e-6)))
        centre = float(values[np.searchsorted(np.cumsum(counts), counts.sum() / 2)])
        return LearntNumber(
            NumberColumn(self.bounds, values, widths, False, _unseen_probability(counts), centre, steps=steps)
        )

    def as_number(self, masses_are_states: bool) -> LearntNumber:
        """With its steps, its point masses and its support.

        An estimator of numbers alone cannot have states. For it, a point mass stays on the line, as a narrow spike.
        """
        values, counts = self._distinct
        is_mass = self._point_masses(masses_are_states)
        steps = Steps.find(values[~is_mass], counts[~is_mass])
        widths = self._widths(steps, is_mass, masses_are_states)
        is_state = is_mass & masses_are_states
        ordered = np.repeat(values[~is_state], counts[~is_state])
        centre, rest = float(ordered[len(ordered) // 2]), values[~is_mass]
        column = NumberColumn(
            bounds=self._bounds_of(ordered),
            masses=values[is_state],
            mass_widths=widths[is_state],
            centre=centre,
            offset=centre if np.ptp(rest) < _FEWEST_FLOATS * np.spacing(abs(centre)) else 0.0,
            period=self._unrolling(steps),
            steps=steps,
        )
        if self._period is None:
            column = self._with_support(column, ordered, counts[~is_state])
        if self.ties is None:
            return LearntNumber(column)

        is_shared = ((counts >= _SHARED_VALUE) | is_mass) & ~is_state
        if steps is not None:
            is_shared &= is_mass | (np.abs(steps.nearest(values) - values) < steps.size / 100)
        cells = _cells(values, widths, (counts >= _SHARED_VALUE) | is_mass)
        is_irregular = is_shared & (is_mass | (widths > (1.5 * steps.size if steps else 0)))
        rounding = self._widened_into_gaps(cells, is_mass & ~is_state)[is_irregular]
        column = replace(column, cells=rounding, is_heaped=self._is_heaped(widths, is_mass))
        reported = np.column_stack([values, widths])[is_mass]
        if masses_are_states:
            heaps = column.to_number(cells[is_shared, 1:].clip(*self.bounds)) if self._period is None else None
            return LearntNumber(column, widths, reported, heaps)
        spikes = column.to_number((values + np.array([[-0.5], [0.5]]) * widths)[:, is_mass].clip(*self.bounds))
        return LearntNumber(
            column, np.where(is_mass, widths, np.maximum(widths, self.ties.heap_widths)), reported, spikes=spikes
        )

    def _point_masses(self, are_states: bool) -> Bools:
        values, counts = self._distinct
        if self.ties is None or self._period is not None:
            return np.zeros(len(values), bool)
        is_mass = self.ties.is_point_mass.copy()
        if are_states and (~is_mass).sum() > 4:  # so that enough values are left to have a spread
            is_mass[[0, -1]] |= counts[[0, -1]] >= max(_END_MASS * counts.sum(), _FIRM_END)
        return is_mass if (~is_mass).sum() > 1 else np.zeros(len(values), bool)

    def _widths(self, steps: Steps | None, is_mass: Bools, masses_are_states: bool) -> Floats:
        """The width of each distinct value's cell."""
        values, counts = self._distinct
        if self.ties is None:
            return np.zeros(len(values))
        widths = self.ties.widths.copy()
        if steps is not None:
            is_regular = is_mass | ((counts < _SHARED_VALUE) & masses_are_states)
            widths = np.where(is_regular, steps.size, np.maximum(widths, steps.size))
        gaps = np.diff(values[is_mass], prepend=-np.inf, append=np.inf)
        widths[is_mass] = np.minimum(widths[is_mass], np.minimum(gaps[:-1], gaps[1:]))
        if not masses_are_states:
            spread = np.median(np.abs(values - np.median(values)))
            floor = np.maximum(_SPIKE_FLOATS * np.spacing(np.abs(values)), _SPIKE_SHARE_OF_SPREAD * spread)
            widths[is_mass] = np.maximum(widths, floor)[is_mass]
        return widths

    def _widened_into_gaps(self, cells: Floats, is_spike: Bools) -> Floats:
        """A kernel smooths a spike's rows into any empty stretch beside it, so that stretch is rounded to the spike."""
        values, counts = self._distinct
        if not is_spike.any():
            return cells
        cells, rest = cells.copy(), np.repeat(values[~is_spike], counts[~is_spike])
        room = max(Tail.of(rest, np.inf).scale, Tail.of(-rest[::-1], np.inf).scale)
        before, after = np.r_[-np.inf, values[:-1]], np.r_[values[1:], np.inf]
        halfway = np.where(np.r_[False, is_spike[:-1]], before / 2 + values / 2, -np.inf)
        cells[is_spike, 1] = np.minimum(cells[:, 1], np.maximum(before + room, halfway))[is_spike]
        halfway = np.where(np.r_[is_spike[1:], False], after / 2 + values / 2, np.inf)
        cells[is_spike, 2] = np.maximum(cells[:, 2], np.minimum(after - room, halfway))[is_spike]
        return cells

    def _is_heaped(self, widths: Floats, is_mass: Bools) -> bool:
        values, counts = self._distinct
        densities = np.pad(counts, 1) / np.pad(np.maximum(np.gradient(values), widths), 1, constant_values=1)
        is_heap = counts / widths > _HEAP_RATIO * np.maximum(densities[:-2], densities[2:])
        is_heap &= (counts > _SHARED_VALUE + 1) & ~is_mass
        return bool(counts[is_heap].sum() > _HEAPED_SHARE * counts[~is_mass].sum())

    def _bounds_of(self, ordered: Floats) -> tuple[float, float]:
        """The user's. A bound also gives a warp a logarithm, so a column of many magnitudes is bounded at 0."""
        lower_decile, upper_decile = ordered[[len(ordered) // 10, -1 - len(ordered) // 10]]
        if self._distinct[0][0] >= 0 and upper_decile > _MANY_MAGNITUDES * lower_decile > 0:
            return max(self.bounds[0], 0.0), self.bounds[1]
        return self.bounds

    def _with_support(self, column: NumberColumn, ordered: Floats, counts: Ints) -> NumberColumn:
        """`ordered` are the values that have a number, and `counts` those of the distinct ones."""
        lower, upper = natural_limits(ordered[0], ordered[-1])
        # The density itself keeps to a bound, so its tail there needs no limit.
        lower = ordered[0] if counts[0] >= _FIRM_END else -np.inf if column.bounds[0] >= lower else lower
        upper = ordered[-1] if counts[-1] >= _FIRM_END else np.inf if column.bounds[1] <= upper else upper
        limits = np.array([max(lower, column.bounds[0]), min(upper, column.bounds[1])])
        tails = Tail.of(-ordered[::-1], -lower), Tail.of(ordered, upper)
        if (steps := column.steps) is not None:
            inner = limits + np.array([1, -1]) * steps.size / 2 * (limits == 0) * (limits != ordered[[0, -1]])
            least, greatest = steps.at_or_above(inner[:1])[0], steps.at_or_below(inner[1:])[0]
            limits = np.array([min(least, ordered[0]), max(greatest, ordered[-1])])
        return replace(column, tails=tails, limits=(float(limits[0]), float(limits[1])))

    def _unrolling(self, steps: Steps | None) -> Period | None:
        if self._period is None:
            return None
        start, length = _turn(self._period)
        counts = np.histogram(self.values[~np.isnan(self.values)], _ARCS, (start, start + length))[0]
        turns = 2 * np.pi * np.subtract.outer(np.arange(_ARCS), np.arange(_ARCS)) / _ARCS
        # Weighted by nearness, so that of the empty arcs, the one farthest from any row is taken.
        cut = start + length * (np.argmin(np.exp(8 * np.cos(turns)) @ counts) + 0.5) / _ARCS
        return Period(start, length, float(cut if steps is None else steps.nearest(np.asarray(cut)) + steps.size / 2))


def _turn(period: tuple[float, float]) -> tuple[float, float]:
    return period[0], period[1] - period[0]


def _cells(values: Floats, widths: Floats, is_shared: Bools) -> Floats:
    """(values, 3): each value and the ends of its cell. Those of the shared values meet halfway rather than overlap."""
    cells: Floats = values[:, None] + np.array([0, -0.5, 0.5]) * widths[:, None]
    shared = values[is_shared]
    halfway = shared[:-1] + np.diff(shared) / 2
    if len(shared):
        cells[is_shared, 1:] = cells[is_shared, 1:].clip(
            np.r_[-np.inf, halfway][:, None], np.r_[halfway, np.inf][:, None]
        )
    return cells
