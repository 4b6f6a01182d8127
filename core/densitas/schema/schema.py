"""The columns of a model together, and the compiled loop that makes a batch from their values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled
from densitas.numerics.parallel import for_blocks
from densitas.numerics.pieces import find
from densitas.schema.number import FARTHEST, NumberColumn
from densitas.stored import Stored

# The fields of the plan that `_encode` follows, which has a line for each column.
_LEVELS, _UNSEEN, _LOWER, _UPPER, _CUT, _PERIOD, _CENTRE, _SCALE = range(8)
_NS_PER_CELL = 10


@dataclass(frozen=True)
class CategoryColumn(Stored, kind="category_column"):
    """A column of levels. The value `n_states`, one past the last level, stands for any that was never seen.

    Such a level has the probability `unseen`, whatever the rest of its row, and tells nothing of the rest. So in the
    batch it is unobserved, and no density needs to know of it.
    """

    n_states: int
    unseen: float
    has_number = False


@compiled
def _encode(
    values: Floats,
    plan: Floats,
    places: Ints,
    masses: Floats,
    widths: Floats,
    shifts: Floats,
    batch: Floats,
    out: Floats,
) -> None:
    """`places` has each column's number and state in the batch (or −1), and the start and end of its masses."""
    batch[:] = np.nan
    for j in range(len(plan)):
        number, state, first, end = places[j, 0], places[j, 1], places[j, 2], places[j, 3]
        log_seen, log_unseen = math.log1p(-plan[j, _UNSEEN]), math.log(max(plan[j, _UNSEEN], 1e-300))
        for i in range(len(values)):
            x = values[i, j]
            out[i, j] = 0.0
            if x != x:
                continue
            if plan[j, _LEVELS]:
                is_seen = x < plan[j, _LEVELS]
                batch[i, state], out[i, j] = x if is_seen else np.nan, log_seen if is_seen else log_unseen
                continue
            if not plan[j, _LOWER] <= x <= plan[j, _UPPER]:
                out[i, j] = -np.inf
                continue
            x = min(max(x, -FARTHEST), FARTHEST)
            if plan[j, _PERIOD]:
                x -= plan[j, _PERIOD] * math.floor((x - plan[j, _CUT]) / plan[j, _PERIOD])
            below = first
            if end > first:
                near = find(masses, first, end - 1, x)
                near += near + 1 < end and masses[near + 1] - x <= x - masses[near]
                if abs(x - masses[near]) <= widths[near] / 2:
                    batch[i, state], out[i, j] = near - first, out[i, j] + log_seen - math.log(widths[near])
                    continue
                below = near + (masses[near] < x)
            x -= shifts[below + j]
            if number < 0:
                distance = (x - plan[j, _CENTRE]) / plan[j, _SCALE]
                out[i, j] += log_unseen - math.log(math.pi * plan[j, _SCALE]) - 2 * math.log(math.hypot(1, distance))
                continue
            batch[i, number] = x
            if state >= 0:
                batch[i, state] = end - first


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
        return np.array([column.to_number(np.array(column.bounds)) for column in self.numbers]).reshape(-1, 2)

    @cached_property
    def _plan(self) -> tuple[Floats, Ints, Floats, Floats, Floats]:
        plan, numeric = np.zeros((len(self.columns), 8)), []
        for line, column in zip(plan, self.columns, strict=True):
            numeric.append(column if isinstance(column, NumberColumn) else NumberColumn())
            line[[_UNSEEN, _LOWER, _UPPER]] = column.unseen, *numeric[-1].bounds
            if isinstance(column, CategoryColumn):
                line[_LEVELS] = column.n_states
            elif column.period is not None:
                line[[_CUT, _PERIOD]] = column.period.cut, column.period.length
            elif not column.has_number:
                line[[_CENTRE, _SCALE]] = column.centre, column.unseen_scale
        ends = np.cumsum([0, *(len(column.masses) for column in numeric)])
        parts = zip(*((column.masses, column.mass_widths, column.shifts) for column in numeric), strict=True)
        masses, widths, shifts = map(np.concatenate, parts)
        return plan, np.column_stack([self.places, ends[:-1], ends[1:]]), masses, widths, shifts

    def encode(self, values: Floats) -> tuple[Floats, Floats]:
        """The batch, and what each cell adds to the batch's log-density to give the values' own.

        That is the width of a point mass's cell, the probability of an unseen value, and −∞ outside the bounds.
        """
        values = np.require(values, np.float64, ["C", "W"])
        batch, terms = np.empty((len(values), len(self.numbers) + len(self.state_sizes))), np.empty(values.shape)
        plan, cost = self._plan, _NS_PER_CELL * len(self.columns)
        for_blocks(lambda rows: _encode(values[rows], *plan, batch[rows], terms[rows]), len(values), cost, most=4096)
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
