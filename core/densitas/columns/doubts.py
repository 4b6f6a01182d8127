"""Warnings about numbers that were read as written, but are probably not measurements."""

import re
from collections import defaultdict

import numpy as np

from densitas.arrays import Floats
from densitas.columns.description import Column
from densitas.tables.names import listed, shown

_ALL_NINES = re.compile(r"-99+(\.9+)?|999+(\.9+)?|99\.99")
_FEWEST_ROWS = 10


def doubts(values: Floats, columns: list[Column]) -> list[str]:
    if len(values) < _FEWEST_ROWS:
        return []
    return [*_sentinels(values, columns), *_row_numbers(values, columns), *_totals(values, columns)]


def _sentinels(values: Floats, columns: list[Column]) -> list[str]:
    """An extreme that is all nines, or a negative one that several columns share, and that is repeated."""
    sharing: defaultdict[float, list[int]] = defaultdict(list)
    for index, column in enumerate(columns):
        sharing[column.min].append(index)
        sharing[column.max].append(index)
    found = []
    for value, indices in sharing.items():
        if _ALL_NINES.fullmatch(f"{value:.12g}") or (value <= -99 and len(indices) >= 3):
            names = [columns[index].name for index in indices if np.count_nonzero(values[:, index] == value) > 1]
            if names:
                found.append(
                    f"The extreme value {value:.12g} recurs in {listed(names, 4)}. "
                    f"If it marks a missing cell, set `missing` to {value:.12g}."
                )
    return found


def _row_numbers(values: Floats, columns: list[Column]) -> list[str]:
    return [
        f"Column {shown(column.name)} just counts the rows. If it is an index, leave it out with `columns`."
        for index, column in enumerate(columns)
        if len(columns) > 1
        and column.min in (0, 1)
        and column.max == column.min + len(values) - 1
        and (np.diff(values[:, index]) == 1).all()
    ]


def _totals(values: Floats, columns: list[Column]) -> list[str]:
    sums = np.array([column.mean for column in columns]) * len(values)
    is_total = (values[-1] != 0) & (np.abs(sums - 2 * values[-1]) <= 1e-5 * np.abs(values[-1]))
    if 2 * is_total.sum() <= len(columns):
        return []
    return ["The last row is the sum of the others. If it is a row of totals, remove it."]
