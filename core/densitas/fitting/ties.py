"""Repeated values, which would drive any likelihood to a spike: rounding, point masses and duplicated rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from densitas.arrays import Bools, Floats, Ints
from densitas.numerics.statistics import row_hashes

_WINDOW = 4  # distinct values on each side
_HEAP_WINDOW = 40
_MOST_PROMINENT = 100
_MOST_POINT_MASSES = 8
_GROUPS_JUDGED = 200


@dataclass(frozen=True)
class ColumnTies:
    """A column's distinct values, how often each occurs, and the width of the cell that each stands for."""

    values: Floats
    counts: Ints
    widths: Floats
    is_point_mass: Bools

    @classmethod
    def of(cls, column: Floats) -> Self | None:
        """None if no value repeats."""
        values, counts = np.unique(column, return_counts=True)
        if len(values) == len(column) or len(values) < 2:
            return None
        # The resolution is the smallest nearby gap between values that are both common, for that neighbourhood.
        # So it follows rounding to significant digits, and a stray 9.55 among tenths does not halve it.
        gaps = sliding_window_view(np.pad(np.diff(values), _WINDOW, constant_values=np.inf), 2 * _WINDOW)
        support = sliding_window_view(np.pad(np.minimum(counts[1:], counts[:-1]), _WINDOW), 2 * _WINDOW)
        widths = np.where(support >= support.max(1, keepdims=True) / 4, gaps, np.inf).min(1)

        # A value far commoner than its neighbours is a point mass. If others like it are near, it is coarser rounding.
        is_point_mass, usual_width = np.zeros(len(values), bool), np.median(widths)
        around = sliding_window_view(np.pad(counts, _WINDOW), 2 * _WINDOW + 1)
        for i in np.argsort(-counts, kind="stable")[: _MOST_PROMINENT if len(values) > 2 * _WINDOW else 0]:
            usual = np.sort(around[i])[-3]  # so that one other point mass nearby hides nothing
            if counts[i] < max(4 * usual + 2, 3 * around[i, _WINDOW - 1], 3 * around[i, _WINDOW + 1]):
                continue
            near = slice(max(i - _HEAP_WINDOW, 0), i + _HEAP_WINDOW)
            peers = np.sort(np.abs(values[near][counts[near] >= counts[i] / 4] - values[i]))
            if len(peers) > 3:
                widths[i] = peers[1]
            elif counts[i] >= len(column) / 200 and is_point_mass.sum() < _MOST_POINT_MASSES:
                # One that stands apart from the rest, as a sentinel does, is as wide as the rest's resolution.
                is_point_mass[i], widths[i] = True, min(widths[i], usual_width)
        # Sparse values that happen to repeat have wide gaps, which say nothing of the resolution.
        widths = np.where(counts < 4, np.minimum(widths, 2 * np.median(np.repeat(widths, counts - 1))), widths)
        floor = np.maximum(1024 * np.spacing(np.abs(values)), 1e-6 * np.median(np.abs(values - np.median(values))))
        widths[is_point_mass] = np.maximum(widths, floor)[is_point_mass]
        return cls(values, counts, widths, is_point_mass)

    @property
    def resolution(self) -> float:
        """The typical width of a cell, if ties are common enough to matter."""
        tied = self.counts[self.counts > 1].sum() / self.counts.sum()
        return float(np.median(np.repeat(self.widths, self.counts - 1))) if tied > 0.1 else 0.0

    def cells(self, index: Ints, bounds: Floats) -> Floats:
        """Both ends of the cells of values[index], cut at the bounds."""
        return np.asarray(self.values[index] + np.array([[-0.5], [0.5]]) * self.widths[index]).clip(*bounds)

    def spread(self, column: Floats, bounds: Floats, rng: np.random.Generator) -> Floats:
        """The column with each repeated value's rows spaced evenly across its cell, in random order."""
        shuffled = rng.permutation(len(column))
        order = shuffled[np.argsort(column[shuffled])]
        index = np.repeat(np.arange(len(self.values)), self.counts)
        counts = self.counts[index]
        ranks = np.arange(len(column)) - (np.cumsum(self.counts) - self.counts)[index]
        left, right = self.cells(index, bounds)
        spread = np.empty(len(column))
        spread[order] = np.where(
            counts > 1, left + (right - left) * (ranks + rng.random(len(column))) / counts, self.values[index]
        )
        return spread


def merge_duplicates(x: Floats, ties: list[ColumnTies | None]) -> tuple[Ints, Ints] | None:
    """If rows repeat and neither rounding nor a point mass explains it: the rows to keep, and each row's place in them.

    Rounding explains repeats when most repeated rows also have a different row in a neighbouring cell.
    """
    columns = [column for column in ties if column is not None]
    if len(columns) < len(ties):
        return None
    _, firsts, groups, sizes = np.unique(row_hashes(x), return_index=True, return_inverse=True, return_counts=True)
    repeated = np.flatnonzero(sizes > 1)
    places = [np.searchsorted(column.values, x[firsts[repeated], j]) for j, column in enumerate(columns)]
    on_masses = np.all([column.is_point_mass[at] for column, at in zip(columns, places, strict=True)], axis=0)
    if on_masses.all():
        return None
    widths = np.column_stack([column.widths[at] for column, at in zip(columns, places, strict=True)])[~on_masses]
    repeated, distinct = repeated[~on_masses], x[firsts]
    judged = np.arange(len(repeated))[:: 1 + len(repeated) // _GROUPS_JUDGED]
    crowded = []
    for i in judged:
        near = np.flatnonzero(np.abs(distinct[:, 0] - distinct[repeated[i], 0]) < 1.25 * widths[i, 0])
        crowded.append((np.abs(distinct[near] - distinct[repeated[i]]) < 1.25 * widths[i]).all(1).sum() > 1)
    if np.average(crowded, weights=sizes[repeated[judged]]) > 0.6 or len(firsts) < 10:
        return None
    leaders = np.where(np.isin(groups, repeated), firsts[groups], np.arange(len(x)))
    kept, index = np.unique(leaders, return_inverse=True)
    return kept, index
