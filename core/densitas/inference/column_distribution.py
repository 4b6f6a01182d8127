"""The distribution of one numeric column in the user's own values: its point masses, its steps and the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.distributions import Distributions
from densitas.numerics.roots import solve_rising
from densitas.schema import NumberColumn
from densitas.schema.number import FARTHEST
from densitas.schema.steps import least_readings

_TURNS = np.arange(-2, 3)  # of a periodic column that are summed: its density was fitted to just one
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

    def _number_cdf(self, rows: Ints, y: Floats) -> Floats:
        assert self.number is not None
        inside = self.number.cdf(rows, y.clip(-FARTHEST, FARTHEST))
        return np.where(y == np.inf, 1.0, np.where(y == -np.inf, 0.0, inside))

    def cdf(self, rows: Ints, x: Floats) -> Floats:
        """The probability at or below each value, its whole step included. It is NaN for NaN."""
        column = self.column
        if column.period is not None:
            edges = column.number_at_or_below(x.clip(column.period.start, None))
            return np.where(x < column.period.start, 0.0, self._turned_cdf(rows, edges))
        below = np.searchsorted(least_readings(column.masses, column.mass_widths), x, side="right")
        total = self._masses_up_to[rows, below]
        if self.number is not None:
            total = total + self.state_probabilities[rows, -1] * self._number_cdf(rows, column.number_at_or_below(x))
        return np.where(np.isnan(x), np.nan, np.where(x >= column.extent[1], 1.0, total.clip(0, 1)))

    def quantile(self, rows: Ints, levels: Floats) -> Floats:
        """The least value whose cdf reaches each level. At 0 and 1 it is the column's limits, which may be infinite."""
        column, inner = self.column, levels.clip(_LEAST_LEVEL, 1 - _LEAST_LEVEL)
        if column.period is not None:
            ends = [np.full(len(rows), self._first_edge + turn * column.period.length) for turn in (0, 1 - 1e-12)]
            return column.from_number(solve_rising(lambda at, y: self._turned_cdf(rows[at], y), inner, *ends))
        out, below = np.full(len(rows), np.inf), np.zeros(len(rows), np.int64)
        has_number = np.ones(len(rows), bool)
        if count := len(column.masses):
            n = len(self.state_probabilities)
            at_masses = self.cdf(np.repeat(np.arange(n), count), np.tile(column.masses, n)).reshape(n, count)
            for at_mass in at_masses.T:
                below += at_mass[rows] < inner - _ROUNDING
            next_mass = below.clip(max=count - 1)
            out = np.r_[column.masses, np.inf if column.has_number else column.masses[-1]][below]
            has_number = (below == count) | (
                inner <= (at_masses - self.state_probabilities[:, :count])[rows, next_mass]
            )
        if self.number is not None:
            rows, inner, below = rows[has_number], inner[has_number], below[has_number]
            shares = (inner - self._masses_up_to[rows, below]) / self.state_probabilities[rows, -1]
            numbers = self.number.quantile(rows, shares.clip(_LEAST_LEVEL, 1 - _LEAST_LEVEL))
            out[has_number] = np.minimum(column.from_number(numbers), out[has_number])
        return np.where(levels == 0, column.extent[0], np.where(levels == 1, column.extent[1], out))

    def median(self, rows: Ints) -> Floats:
        """For a periodic column, it is taken from where the circle was cut, and so lies amid the probability."""
        halves = np.full(len(rows), 0.5)
        if self.column.period is None or self.number is None:
            return self.quantile(rows, halves)
        return self.column.from_number(self.number.quantile(rows, halves))

    @cached_property
    def _first_edge(self) -> float:
        """For a periodic column: the least number that becomes the first value of the user's turn."""
        assert self.column.period is not None
        start, steps = np.array([self.column.period.start]), self.column.steps
        return float(start[0] if steps is None else steps.at_or_above(start)[0] - steps.size / 2)

    def _turned_cdf(self, rows: Ints, y: Floats) -> Floats:
        period, first = self.column.period, self._first_edge
        assert period is not None
        y, total = y.clip(first, first + period.length), np.zeros(len(y))
        for shift in _TURNS * period.length:
            total += self._number_cdf(rows, y + shift) - self._number_cdf(rows, np.full(len(y), first + shift))
        ends = (np.full(len(y), first + turn * period.length) for turn in (_TURNS[0], _TURNS[-1] + 1))
        return np.asarray(total / np.diff([self._number_cdf(rows, end) for end in ends], axis=0)[0]).clip(0, 1)
