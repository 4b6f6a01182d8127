"""How widely each of a column's values recurs, which says whether fresh rows will hold it too.

Rows of one group, such as one subject's, count once: ten visits of one patient do not make their height a common one.
"""

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.schema.schema import CategoryColumn

_UNSEEN_ROWS = 0.05  # added to Good and Turing's count of rows with a lone value, so that nothing is impossible
_MOST_UNSEEN = 0.5  # so that the values that were seen keep the larger share


def groups_per_value(column: Floats, values: Floats, groups: Ints) -> Ints:
    """For each of a column's distinct, ascending `values`, the number of groups that hold it."""
    rows = np.flatnonzero(~np.isnan(column))
    pairs = np.unique(groups[rows] * len(values) + np.searchsorted(values, column[rows]))
    return np.bincount(pairs % len(values), minlength=len(values))


def unseen_probability(counts: Ints, recurrences: Ints) -> float:
    """The chance that a fresh row has a new value: the share of rows whose value no other group has (Good 1953)."""
    return min(float(counts[recurrences == 1].sum() + _UNSEEN_ROWS) / (int(counts.sum()) + 1), _MOST_UNSEEN)


def learn_category(codes: Floats, n_levels: int, groups: Ints | None) -> tuple[CategoryColumn, Ints]:
    """A category's schema, from its rows' level numbers; and the levels that only one row, or one group, has."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=n_levels)
    recurrences = counts if groups is None else groups_per_value(codes, np.arange(n_levels, dtype=float), groups)
    return CategoryColumn(n_levels, unseen_probability(counts, recurrences)), np.flatnonzero(recurrences == 1)
