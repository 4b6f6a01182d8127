"""Whole rows that repeat: as counts given for weights, or as copies in the table."""

from collections.abc import Sequence

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.statistics import row_hashes, systematic
from densitas.schema.learning import NumberEvidence

_MOST_CELLS = 4_000_000  # that counts are spelt out into; beyond it they are scaled down, or kept as weights
_ROWS_PER_COUNT = 20  # on average, that scaled-down counts must keep, or rounding them would distort the small ones
_GROUPS_JUDGED = 200  # of repeated rows: enough to tell most from few
_NEXT_CELL = 1.25  # widths away, within which a value is in the same cell or the next
_CROWDED_SHARE = 0.6  # of the repeated rows, that have a neighbour if rounding explains them
_FEWEST_DISTINCT = 10  # rows, under which their repeats are all that there is to learn from


def rows_of_counts(weights: Floats, width: int) -> Ints | None:
    """If the weights are counts: the rows' numbers, each as often as it occurred."""
    total, most = weights.sum(), _MOST_CELLS // width
    if not np.array_equal(weights, np.rint(weights)):
        return None
    if total <= most:
        return np.repeat(np.arange(len(weights)), weights.astype(np.int64))
    return systematic(weights, most) if _ROWS_PER_COUNT * len(weights) <= most else None


def find_copies(values: Floats, numbers: Sequence[NumberEvidence]) -> tuple[Ints, Ints] | None:
    """If rows repeat and neither rounding nor point masses explain it: the rows to keep, and each row's place in them.

    Rounding explains repeats when most repeated rows also have a different row in a neighbouring cell.
    """
    if any(number.ties is None for number in numbers):
        return None
    ties = [(number.values, number.ties) for number in numbers if number.ties and not number.is_few_valued]
    if not ties:
        return None
    _, firsts, groups, sizes = np.unique(row_hashes(values), return_index=True, return_inverse=True, return_counts=True)
    repeated, distinct = np.flatnonzero(sizes > 1), np.column_stack([column[firsts] for column, _ in ties])
    widths, is_discrete = np.empty((len(repeated), len(ties))), np.ones(len(repeated), bool)
    for j, (_, tie) in enumerate(ties):
        places = np.searchsorted(tie.values, distinct[repeated, j]).clip(max=len(tie.values) - 1)
        widths[:, j] = tie.heap_widths[places]
        is_discrete &= tie.is_point_mass[places] | np.isnan(distinct[repeated, j])
    if is_discrete.all() or len(firsts) < _FEWEST_DISTINCT:
        return None
    repeated, reach = repeated[~is_discrete], _NEXT_CELL * widths[~is_discrete]
    judged, is_crowded = np.arange(len(repeated))[:: 1 + len(repeated) // _GROUPS_JUDGED], []
    for i in judged:
        row = distinct[repeated[i]]
        near = distinct[~(np.abs(distinct[:, 0] - row[0]) >= reach[i, 0])]
        is_crowded.append(((np.abs(near - row) < reach[i]) | np.isnan(row)).all(axis=1).sum() > 1)
    if np.average(is_crowded, weights=sizes[repeated[judged]]) > _CROWDED_SHARE:
        return None
    leaders = np.where(np.isin(groups, repeated), firsts[groups], np.arange(len(values)))
    kept, places = np.unique(leaders, return_inverse=True)
    return kept, places
