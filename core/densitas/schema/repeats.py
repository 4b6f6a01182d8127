"""Whole rows that repeat: as counts given for weights, or as copies in the table."""

import math
from collections.abc import Mapping

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.statistics import row_hashes, systematic
from densitas.schema.learning import NumberEvidence

_MOST_CELLS = 4_000_000  # that counts are spelt out into; beyond it they are scaled down, or kept as weights
_MOST_ROWS_AS_SENT = 20_000  # that they are spelt out into for a textbook estimate, in which each row costs every query
_SCALED_ROWS = 100_000  # that they are scaled down to, if that leaves enough rows a count
_ROWS_PER_COUNT = 20  # on average, that scaled-down counts must keep, or rounding them would distort the small ones
_GROUPS_JUDGED = 200  # of repeated rows: enough to tell most from few
_NEXT_CELL = 1.25  # widths away, within which a value is in the same cell or the next
_CROWDED_SHARE = 0.6  # of the repeated rows, that have a neighbour if rounding explains them
_MANY_COPIES = 50  # of a row, from which rounding would fill the cells on both sides of it, and not just one
_OVER_CHANCE, _SPARE_ROWS = 2, 5  # how far the count of rows with k copies must pass what chance allows
_SPARSE = 10  # times the distinct rows, that a table's columns could combine into, for it not to be a full design
_FEWEST_DISTINCT = 10  # rows, under which their repeats are all that there is to learn from


def rows_of_counts(weights: Floats | None, width: int, as_sent: bool) -> Ints | None:
    """If the weights are counts: the rows' numbers, each as often as it occurred.

    Rows that are to stay `as_sent` are never scaled down, so large counts of them are kept as weights.
    """
    if weights is None or not np.array_equal(weights, np.rint(weights)):
        return None
    total, most = weights.sum(), _MOST_CELLS // width
    if as_sent and total > min(most, _MOST_ROWS_AS_SENT):
        return None
    if total <= most:
        return np.repeat(np.arange(len(weights)), weights.astype(np.int64))
    fewest = _ROWS_PER_COUNT * len(weights)
    return systematic(weights, min(max(fewest, _SCALED_ROWS), most)) if fewest <= most else None


def find_copies(values: Floats, numbers: Mapping[int, NumberEvidence]) -> tuple[Ints, Ints] | None:
    """If rows repeat more than chance and rounding explain: the rows to keep, and each row's place in them.

    `numbers` has the numeric columns, by their places.
    """
    if any(number.ties is None for number in numbers.values()):
        return None
    _, firsts, groups, sizes = np.unique(row_hashes(values), return_index=True, return_inverse=True, return_counts=True)
    if not _FEWEST_DISTINCT <= len(firsts) < len(values):
        return None
    if _repeat_too_evenly(sizes) and _is_sparse(values[firsts], numbers):
        copied = np.flatnonzero(sizes > 1)
    else:
        copied = _beyond_rounding(firsts, sizes, numbers)
    if not len(copied):
        return None
    leaders = np.where(np.isin(groups, copied), firsts[groups], np.arange(len(values)))
    kept, places = np.unique(leaders, return_inverse=True)
    return kept, places


def _repeat_too_evenly(sizes: Ints) -> bool:
    """Whether more rows occur exactly k times than independent draws could give, as when a table is stacked on itself.

    Whatever they are drawn from, the number nₖ of such rows has k·nₖ² ≤ (k + 1)·nₖ₋₁·nₖ₊₁ in expectation, since
    k!·nₖ is a sequence of moments.
    """
    n = np.r_[np.bincount(sizes), 0].astype(float)
    k = np.arange(2, len(n) - 1)
    return bool((k * n[k] ** 2 > _OVER_CHANCE * (k + 1) * (n[k - 1] + _SPARE_ROWS) * (n[k + 1] + _SPARE_ROWS)).any())


def _is_sparse(distinct: Floats, numbers: Mapping[int, NumberEvidence]) -> bool:
    """Whether the `distinct` rows are a few of those that could be, and no balanced design or list of levels."""
    counts = [len(np.unique(column)) for column in distinct.T]
    levels = max((count for j, count in enumerate(counts) if j not in numbers), default=0)
    return math.prod(counts) > _SPARSE * len(distinct) and 2 * levels <= len(distinct)


def _beyond_rounding(firsts: Ints, sizes: Ints, numbers: Mapping[int, NumberEvidence]) -> Ints:
    """Which of the distinct rows, at `firsts`, are repeated with no rounding or point mass to explain it.

    Rounding explains them all if most repeated rows also have a different row in a neighbouring cell.
    """
    tied = [
        (number.values[firsts], number.ties) for number in numbers.values() if number.ties and not number.is_few_valued
    ]
    repeated = np.flatnonzero(sizes > 1)
    widths, is_discrete = np.empty((len(repeated), len(tied))), np.ones(len(repeated), bool)
    for j, (column, ties) in enumerate(tied):
        places = np.searchsorted(ties.values, column[repeated]).clip(max=len(ties.values) - 1)
        widths[:, j] = ties.heap_widths[places]
        is_discrete &= ties.is_point_mass[places] | np.isnan(column[repeated])
    repeated, reach = repeated[~is_discrete], _NEXT_CELL * widths[~is_discrete]
    if not len(repeated):
        return repeated
    distinct = np.column_stack([column for column, _ in tied])
    judged, is_crowded = np.arange(len(repeated))[:: 1 + len(repeated) // _GROUPS_JUDGED], []
    for i in judged:
        row = distinct[repeated[i]]
        near = distinct[~(np.abs(distinct[:, 0] - row[0]) >= reach[i, 0])]
        neighbours = ((np.abs(near - row) < reach[i]) | np.isnan(row)).all(axis=1).sum() - 1
        is_crowded.append(neighbours >= (2 if sizes[repeated[i]] >= _MANY_COPIES else 1))
    return repeated[:0] if np.average(is_crowded, weights=sizes[repeated[judged]]) > _CROWDED_SHARE else repeated
