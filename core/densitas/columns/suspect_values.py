"""Warnings about numbers that were read as written, but are probably not measurements."""

import re
from collections import defaultdict

import numpy as np

from densitas.arrays import Floats
from densitas.columns.description import Column
from densitas.tables.names import listed, shown

_ALL_NINES = re.compile(r"-99+(\.9+)?|999+(\.9+)?|99\.99")
_FEWEST_ROWS = 10  # in fewer, any of these signs may be chance
_SAMPLE = 1000  # values enough to find the usual step between them
_GAP = 3  # a negative value this many such steps below the rest is not on their scale


def suspect_value_warnings(values: Floats, columns: list[Column]) -> list[str]:
    """A warning for each sign, among the numbers, of a mark for a missing cell, an index or a row of totals."""
    numbers = [(column, values[:, index]) for index, column in enumerate(columns) if column.kind != "category"]
    if len(values) < _FEWEST_ROWS or not numbers:
        return []
    return [*_sentinels(numbers), *_row_numbers(numbers), *_totals(numbers)]


def _sentinels(numbers: list[tuple[Column, Floats]]) -> list[str]:
    """A repeated extreme that is all nines, or is far below 0 in several columns, or is a column's only negative."""
    sharing: defaultdict[float, list[tuple[Column, Floats]]] = defaultdict(list)
    for column, cells in numbers:
        sharing[column.min].append((column, cells))
        sharing[column.max].append((column, cells))
    found = []
    for value, holders in sharing.items():
        is_typical = _ALL_NINES.fullmatch(f"{value:.12g}") or (value <= -99 and len(holders) >= 3)
        names = [
            column.name
            for column, cells in holders
            if (is_typical or _is_lone_negative(value, cells)) and np.count_nonzero(cells == value) > 1
        ]
        if names:
            found.append(
                f"The extreme value {value:.12g} recurs in {listed(names, 4)}. "
                f"If it marks a missing cell, set `missing` to {value:.12g}."
            )
    return found


def _is_lone_negative(value: float, cells: Floats) -> bool:
    """Whether `value` is the only one below 0, and too far from the rest to be the next step on their scale."""
    if value >= 0 or any(((part > value) & (part < 0)).any() for part in (cells[:100], cells)):
        return False
    steps = np.diff(np.unique(np.r_[value, cells[:: 1 + len(cells) // _SAMPLE]]))
    return bool(len(steps) > 2 and steps[0] > _GAP * np.median(steps[1:-1]))


def _row_numbers(numbers: list[tuple[Column, Floats]]) -> list[str]:
    """A column that counts from 0 or 1, and was kept because the other columns vary with it."""
    return [
        f'Column {shown(column.name)} just counts the rows. If it is an index, set it to "ignore" in `kinds`.'
        for column, cells in numbers
        if len(numbers) > 1
        and column.min in (0, 1)
        and column.max == column.min + len(cells) - 1
        and (np.diff(cells) == 1).all()
    ]


def _totals(numbers: list[tuple[Column, Floats]]) -> list[str]:
    """A last row that is the sum of the others in most columns."""
    sums = np.array([column.mean * (1 - column.missing) * len(cells) for column, cells in numbers])
    last = np.array([cells[-1] for _, cells in numbers])
    is_total = (last != 0) & (np.abs(sums - 2 * last) <= 1e-5 * np.abs(last))
    if 2 * is_total.sum() <= len(numbers):
        return []
    return ["The last row is the sum of the others. If it is a row of totals, remove it."]
