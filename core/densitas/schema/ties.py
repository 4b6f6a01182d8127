"""Repeated values in a numeric column, which drive any likelihood to a spike: rounding, heaps and point masses."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from densitas.arrays import Bools, Floats, Ints

_WINDOW = 4  # distinct values on each side that count as near: enough to see past a stray one
_COMMON = 1 / 4  # of the count of the commonest value nearby, for a value to be one of its kind
_HEAP_WINDOW = 40  # distinct values on each side, in which a heap's like are sought: whole numbers among tenths, say
_MOST_PROMINENT = 100  # of the commonest values are examined
_FEWEST_PEERS = 3  # like it nearby, that make a common value a heap of coarser rounding and not a point mass
# A point mass has this many times the rows of the usual value nearby (plus two), and of each next-door value.
_OVER_USUAL, _OVER_NEXT = 4, 3
_LEAST_MASS = 0.005  # of the rows. A rarer value matters too little to be given a state
_SURE_MASS = 0.05  # of the rows: a prominent value with this share is a point mass even among heaps
_MOST_POINT_MASSES = 8  # in a column. Each takes rows away from what is learnt of the numbers
_CHANCE_REPEATS = 3  # rows at a value, which sparse values may reach by chance
_APART = 5  # interquartile ranges of the distinct values, from any other, at which a repeated value is a sentinel
_TIED_SHARE = 0.1  # of the rows, above which ties could make a component or a kernel collapse


@dataclass(frozen=True)
class ColumnTies:
    """A column's distinct values, how often each occurs, and the width of the cell that each stands for."""

    values: Floats
    counts: Ints
    widths: Floats  # the local resolution
    heap_widths: Floats  # the same, but for a heap it is the distance to the next heap
    is_point_mass: Bools

    @classmethod
    def of(cls, column: Floats) -> Self | None:
        """None if no value repeats. NaN is passed over."""
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(values) == counts.sum() or len(values) < 2:
            return None
        widths = _local_resolutions(values, counts)
        is_point_mass, heap_gaps = _prominent_values(values, counts)
        # A point mass that stands apart from the rest, as a sentinel does, is as wide as the rest's resolution.
        widths[is_point_mass] = np.minimum(widths[is_point_mass], np.median(widths))
        heap_widths = np.where(heap_gaps > 0, heap_gaps, widths)
        # Sparse values that happen to repeat have wide gaps, which say nothing of the resolution.
        for each in (widths, heap_widths):
            widest = 2 * np.median(np.repeat(each, counts - 1)) if counts[~is_point_mass].max() > 1 else np.inf
            each[(counts <= _CHANCE_REPEATS) & (each > widest)] = widest
        return cls(values, counts, widths, heap_widths, is_point_mass)

    @property
    def resolution(self) -> float:
        """The typical width of a cell, if ties are common enough to matter; otherwise 0."""
        tied = self.counts[self.counts > 1].sum() / self.counts.sum()
        return float(np.median(np.repeat(self.heap_widths, self.counts - 1))) if tied > _TIED_SHARE else 0.0

    def jitter(self, column: Floats, widths: Floats, bounds: Floats, rng: np.random.Generator) -> Floats:
        """What to add to each row, to space each repeated value's rows evenly across its cell, in random order.

        Cells have the given `widths`, and are cut at the `bounds`.
        """
        order, places = places_in_cells(column, self.counts, rng)
        half = np.where(self.counts > 1, widths / 2, 0)
        below, above = np.minimum(half, self.values - bounds[0]), np.minimum(half, bounds[1] - self.values)
        jitter = np.zeros(len(column))
        jitter[order] = (below + above).repeat(self.counts) * places - below.repeat(self.counts)
        return jitter


def places_in_cells(column: Floats, counts: Ints, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """A column's rows in order of value, with ties at random; and where each lies across its value's cell, from 0 to 1.

    `counts` are the repeats of its ascending, distinct values. Each value's rows are evenly spaced. NaN is left out.
    """
    shuffled = rng.permutation(np.flatnonzero(~np.isnan(column)))
    ranks = np.arange(len(shuffled)) - (np.cumsum(counts) - counts).repeat(counts)
    return shuffled[np.argsort(column[shuffled])], (ranks + rng.random(len(shuffled))) / counts.repeat(counts)


def _local_resolutions(values: Floats, counts: Ints) -> Floats:
    """For each value, the smallest nearby gap between two values that are both common, for that neighbourhood.

    So it follows rounding to significant digits, and a stray 9.55 among tenths does not halve it.
    """
    gaps = sliding_window_view(np.pad(np.diff(values), _WINDOW, constant_values=np.inf), 2 * _WINDOW)
    support = sliding_window_view(np.pad(np.minimum(counts[1:], counts[:-1]), _WINDOW), 2 * _WINDOW)
    return np.asarray(np.where(support >= support.max(1, keepdims=True) * _COMMON, gaps, np.inf).min(1))


def _prominent_values(values: Floats, counts: Ints) -> tuple[Bools, Floats]:
    """Which values are point masses; and for each heap of coarser rounding, the gap to the next (0 for any other).

    Both are far commoner than their neighbours, but a heap has others like it nearby. A repeated value that stands far
    from all the rest has no neighbours to speak of, and is a point mass.
    """
    is_point_mass, heap_gaps, total = np.zeros(len(values), bool), np.zeros(len(values)), counts.sum()
    around, gaps = sliding_window_view(np.pad(counts, _WINDOW), 2 * _WINDOW + 1), np.diff(values)
    spread = values[3 * (len(values) - 1) // 4] - values[len(values) // 4] or gaps.min()
    is_apart = (np.minimum(np.r_[np.inf, gaps], np.r_[gaps, np.inf]) > _APART * spread) & (counts >= _CHANCE_REPEATS)
    has_usual = len(values) > 2 * _WINDOW or 2 * (counts == 1).sum() > len(values) > 2  # count, to stand out from
    commonest = np.argsort(-counts, kind="stable")
    for i in commonest[(np.arange(len(values)) < _MOST_PROMINENT) | is_apart[commonest]]:
        usual = np.sort(around[i])[-3]  # so that one other point mass nearby hides nothing
        least = max(_OVER_USUAL * usual + 2, _OVER_NEXT * around[i, [_WINDOW - 1, _WINDOW + 1]].max())
        if not (is_apart[i] or (has_usual and counts[i] >= least)):
            continue
        near = slice(max(i - _HEAP_WINDOW, 0), i + _HEAP_WINDOW)
        peers = np.sort(np.abs(values[near][counts[near] >= counts[i] * _COMMON] - values[i]))[1:]
        if not is_apart[i] and len(peers) >= _FEWEST_PEERS and counts[i] < _SURE_MASS * total * len(peers):
            heap_gaps[i] = peers[0]
        elif counts[i] >= _LEAST_MASS * total and is_point_mass.sum() < _MOST_POINT_MASSES:
            is_point_mass[i] = True
    return is_point_mass, heap_gaps
