"""The columns of a model together: from their values to a batch, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.parallel import for_blocks
from densitas.schema import encoding
from densitas.schema.number import NumberColumn
from densitas.stored import Stored

_NS_PER_CELL = 10
_BLOCK_ROWS = 4096  # encoded at once, so that they stay in the cache from one column to the next


@dataclass(frozen=True)
class CategoryColumn(Stored, kind="category_column"):
    """A column of levels. The value `n_states`, one past the last level, stands for any that was never seen.

    Such a level has the probability `unseen`, whatever the rest of its row, and tells nothing of the rest. So in the
    batch it is unobserved, and no density needs to know of it.
    """

    n_states: int
    unseen: float
    has_number = False


@dataclass(frozen=True, eq=False)
class Schema(Stored, kind="schema"):
    """The columns, in the user's order. The batch has their numbers in that order, and then their states."""

    columns: tuple[NumberColumn | CategoryColumn, ...]

    @cached_property
    def numbers(self) -> list[NumberColumn]:
        """The column of each number in the batch."""
        return [column for column in self.columns if isinstance(column, NumberColumn) and column.has_number]

    @cached_property
    def state_sizes(self) -> Ints:
        """How many values each state in the batch takes."""
        return np.array([column.n_states for column in self.columns if column.n_states], np.int64)

    @cached_property
    def places(self) -> Ints:
        """(columns, 2): where each column's number and state are in the batch, or −1."""
        has = np.array([[column.has_number, column.n_states > 0] for column in self.columns], bool).reshape(-1, 2)
        return np.where(has, np.cumsum(has.T).reshape(2, -1).T - 1, -1)

    @cached_property
    def number_bounds(self) -> Floats:
        """(numbers, 2): each number's lower and upper bound in the batch."""
        return np.array([column.to_number(np.array(column.outer_bounds)) for column in self.numbers]).reshape(-1, 2)

    @cached_property
    def _plan(self) -> encoding.Plan:
        settings, numeric = np.zeros((len(self.columns), len(encoding.FIELDS))), []
        for line, column in zip(settings, self.columns, strict=True):
            numeric.append(column if isinstance(column, NumberColumn) else NumberColumn())
            line[[encoding.UNSEEN, encoding.LOWER, encoding.UPPER]] = column.unseen, *numeric[-1].bounds
            if isinstance(column, CategoryColumn):
                line[encoding.LEVELS] = column.n_states
            elif (period := column.period) is not None:
                line[[encoding.START, encoding.CUT, encoding.PERIOD]] = column.first_edge, period.cut, period.length
            elif not column.has_number:
                line[[encoding.CENTRE, encoding.SCALE]] = column.centre, column.unseen_scale
        ends = np.cumsum([0, *(len(column.masses) for column in numeric)])
        parts = zip(*((column.masses, column.mass_widths, column.shifts) for column in numeric), strict=True)
        return encoding.Plan(settings, np.column_stack([self.places, ends[:-1], ends[1:]]), *map(np.concatenate, parts))

    @cached_property
    def is_identity(self) -> bool:
        """Whether values of any ordinary size are their own batch, and add nothing to its log-density."""
        return all(isinstance(column, NumberColumn) and column.is_identity for column in self.columns)

    def encode(self, values: Floats) -> tuple[Floats, Floats]:
        """The batch, and what each cell adds to the batch's log-density to give the values' own.

        That is the width of a point mass's cell, the probability of an unseen value, and −∞ outside the bounds.
        """
        values = np.require(values, np.float64, ["C", "W"])
        batch, terms = np.empty((len(values), len(self.numbers) + len(self.state_sizes))), np.empty(values.shape)
        plan, cost = self._plan, _NS_PER_CELL * len(self.columns)
        for_blocks(lambda at: encoding.encode(values[at], *plan, batch[at], terms[at]), len(values), cost, _BLOCK_ROWS)
        return batch, terms

    def decode(self, batch: Floats) -> Floats:
        """The values that the complete rows of a batch stand for."""
        values = np.empty((len(batch), len(self.columns)))
        for j, (column, (number, state)) in enumerate(zip(self.columns, self.places.tolist(), strict=True)):
            if isinstance(column, CategoryColumn):
                values[:, j] = batch[:, state]
                continue
            if number >= 0:
                values[:, j] = column.from_number(batch[:, number])
            if state >= 0:
                at_mass = np.flatnonzero(batch[:, state] < len(column.masses))
                values[at_mass, j] = column.masses[batch[at_mass, state].astype(np.int64)]
        return values

    def select(self, columns: Sequence[int]) -> tuple[Self, Ints]:
        """The schema of some columns, in that order, and where its batch's columns are in this one's."""
        places = self.places[list(columns)].T.ravel()
        return type(self)(tuple(self.columns[j] for j in columns)), places[places >= 0]
