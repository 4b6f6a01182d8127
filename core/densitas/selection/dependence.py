"""Rows that are not independent, and must share a fold.

Shuffled folds put a row's near-twins on both sides of the split, so the search would learn the twins as fine detail,
and the held-out figures would not hold on fresh rows. Twins may be neighbours in the table, as in a time series, or
anywhere in it, as when a copy was saved with other rounding, or a subject's visits are sorted by date.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.schema.learning import NumberEvidence
from densitas.selection.serial import serial_blocks
from densitas.selection.subjects import find_subjects
from densitas.selection.twins import find_twins

_FEWEST_ROWS = 40  # under which neither kind of dependence can be told from chance
_LEVELS_AS_CLUMPS = 0.7  # of the rows are in their level's own clump, if a category explains the clumps


@dataclass(frozen=True, eq=False)
class Dependence:
    """The groups among a table's rows. They are looked for only when they are first wanted."""

    values: Floats
    numbers: Mapping[int, NumberEvidence]  # by their columns' places. The other columns are categories
    given: Ints | None  # the user's own groups, which are then the only ones

    @cached_property
    def groups(self) -> Ints | None:
        """A label for each row, which rows that belong together share; None if the rows seem independent."""
        if self.given is not None or len(self.values) < _FEWEST_ROWS:
            return self.given
        is_category = np.array([j not in self.numbers for j in range(self.values.shape[1])])
        is_discrete = np.array(
            [j not in self.numbers or self.numbers[j].is_few_valued for j in range(len(is_category))]
        )
        blocks, twins = serial_blocks(self.values, is_category, is_discrete), self._twins()
        if blocks is None and twins is None:
            twins = find_subjects(self.values, self.numbers)
        if twins is None or any(_are_levels(twins, self.values[:, j]) for j in np.flatnonzero(is_category)):
            return blocks
        if blocks is None:
            return twins
        _, firsts, clumps = np.unique(twins, return_index=True, return_inverse=True)
        return blocks[firsts[clumps]]  # twins go with the first of them

    def _twins(self) -> Ints | None:
        """Ties are spread first, since rounding makes rows equal without making them twins."""
        columns, rng = [], np.random.default_rng(0)
        for number in self.numbers.values():
            if not number.is_few_valued:
                columns.append(number.spread_values(rng))
        return find_twins(np.column_stack(columns)) if columns else None


def _are_levels(clumps: Ints, codes: Floats) -> bool:
    """Whether the clumps are a category's levels. The model names those, so fresh rows will be in them too."""
    levels = np.nan_to_num(codes, nan=-1).astype(np.int64) + 1
    pairs, counts = np.unique(levels * len(clumps) + clumps, return_counts=True)
    largest = np.zeros(levels.max() + 1)
    np.maximum.at(largest, pairs // len(clumps), counts)
    return bool(largest.sum() > _LEVELS_AS_CLUMPS * len(clumps))
