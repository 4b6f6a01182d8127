"""The distribution of one numeric column in the user's own values: its point masses, its steps and the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.distributions import Distributions
from densitas.numerics.roots import solve_between
from densitas.schema import NumberColumn
from densitas.schema.number import FARTHEST
from densitas.schema.steps import least_readings

_TURNS = range(-2, 4)  # the ends of the turns of a periodic column that are summed. It was fitted to just one
_ROUNDING = 1e-12  # by which a sum of probabilities may fall short of the level that it equals
_LEAST_LEVEL = 1e-15  # that a solver is asked for


@dataclass(frozen=True)
class ColumnDistribution:
    """One distribution for each of n rows. Each method takes, beside each argument, the number of its row."""

    column: NumberColumn
    state_probabilities: Floats  # (n, states): of each point mass and then, if the column has a number, of that
    number: Distributions | None

    @cached_property
    def _masses_up_to(self) -> Floats:
        """(n, masses + 1): the probability of the first 0, 1, … point masses."""
        cumulative = np.cumsum(self.state_probabilities[:, : len(self.column.masses)], axis=1)
        return np.pad(cumulative, ((0, 0), (1, 0)))

    def cdf(self, rows: Ints, x: Floats) -> Floats:
        """The probability at or below each value, its whole step included. It is NaN for NaN."""
        column = self.column
        below = np.searchsorted(least_readings(column.masses, column.mass_widths), x, side="right")
        total = self._masses_up_to[rows, below]
        if self.number is not None:
            total = total + self.state_probabilities[rows, -1] * self._rest_cdf(rows, x)
        return np.where(np.isnan(x), np.nan, np.where(x >= column.extent[1], 1.0, total.clip(0, 1)))

    def quantile(self, rows: Ints, levels: Floats) -> Floats:
        """The least value whose cdf reaches each level. At 0 and 1 it is the column's limits, which may be infinite."""
        column, inner = self.column, levels.clip(_LEAST_LEVEL, 1 - _LEAST_LEVEL)
        # Each level is met at the first point mass whose cdf reaches it, or else by the rest, short of that mass.
        out, below = np.full(len(rows), np.inf), np.zeros(len(rows), np.int64)
        is_rest = np.ones(len(rows), bool)
        if count := len(column.masses):
            n = len(self.state_probabilities)
            at_masses = self.cdf(np.repeat(np.arange(n), count), np.tile(column.masses, n)).reshape(n, count)
            for at_mass in at_masses.T:
                below += at_mass[rows] < inner - _ROUNDING
            out = np.r_[column.masses, np.inf if column.has_number else column.masses[-1]][below]
            before_masses = at_masses - self.state_probabilities[:, :count]
            is_rest = (below == count) | (inner <= before_masses[rows, below.clip(max=count - 1)])
        if self.number is not None:
            rows, inner, below = rows[is_rest], inner[is_rest], below[is_rest]
            shares = (inner - self._masses_up_to[rows, below]) / np.maximum(self.state_probabilities[rows, -1], 1e-300)
            out[is_rest] = np.minimum(
                self._rest_quantile(rows, shares.clip(_LEAST_LEVEL, 1 - _LEAST_LEVEL)), out[is_rest]
            )
        if column.period is not None:
            return out
        return np.where(levels == 0, column.extent[0], np.where(levels == 1, column.extent[1], out))

    def _rest_cdf(self, rows: Ints, x: Floats) -> Floats:
        """The cdf of the values that are not point masses."""
        column = self.column
        if column.period is None:
            return self._number_cdf(rows, column.number_at_or_below(x))
        return np.where(x < column.period.start, 0.0, self._turned_cdf(rows, column.number_at_or_below(x)))

    def _rest_quantile(self, rows: Ints, levels: Floats) -> Floats:
        column = self.column
        assert self.number is not None
        if column.period is None:
            return column.from_number(self.number.quantile(rows, levels))
        ends = [column.first_edge + turn * column.period.length for turn in (1e-12, 1 - 1e-12)]
        return column.from_number(solve_between(lambda at, y: self._turned_cdf(rows[at], y), levels, *ends))

    def _number_cdf(self, rows: Ints, y: Floats) -> Floats:
        assert self.number is not None
        inside = self.number.cdf(rows, y.clip(-FARTHEST, FARTHEST))
        return np.where(y == np.inf, 1.0, np.where(y == -np.inf, 0.0, inside))

    def _turned_cdf(self, rows: Ints, y: Floats) -> Floats:
        """The probability from the start of a turn up to each number, summed over the turns."""
        period, first = self.column.period, self.column.first_edge
        assert period is not None
        starts = [self._number_cdf(rows, np.full(len(y), first + turn * period.length)) for turn in _TURNS]
        y = y.clip(first, first + period.length)
        within = sum(self._number_cdf(rows, y + turn * period.length) for turn in _TURNS[:-1]) - sum(starts[:-1])
        # What lies beyond these turns is spread evenly, as wrapping spreads so broad a tail.
        beyond = (1 - starts[-1] + starts[0]) * (y - first) / period.length
        return np.asarray(within + beyond).clip(0, 1)
