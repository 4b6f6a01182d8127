"""Rows that are like their neighbours in the table: a time series, a chain, or each subject's rows one after another.

Sorting makes neighbours alike too, and no less independent. So the columns that a table is sorted by are not judged.
If it is sorted by a category, each level's rows are judged and split on their own, or whole levels would be held out.
"""

import numpy as np

from densitas.arrays import Bools, Floats, Ints

_BLOCKS, _MOST_BLOCK_ROWS = 20, 2000  # runs of adjacent rows: four to each of five folds, and more in a long table
_FEWEST_BLOCKS = 5  # of one level's rows, so that every fold can have some
_JUDGED_STEPS, _FEWEST_STEPS = 20_000, 30  # from one row to the next. More measure their mean to better than 1%
# How much more often than not a row is nearer to the next than to one half a block on. An autocorrelation of 0.5 gives
# this much, and less does no harm. It must also be so many standard errors.
_LEAST_EXCESS, _STANDARD_ERRORS = 0.2, 4
_MISPLACED = 0.05  # of the steps in a column may break its order, and the table still be sorted by it
_MOST_KEYS = 8  # columns that a table is sorted by
_FEWEST_TIES = 0.25  # of adjacent rows must agree on the earlier keys, for a later key to show
_SHORTEST_STRATA = 8  # rows on average, in the runs of a later key. Shorter ones could not show dependence


def serial_blocks(values: Floats, is_category: Bools, is_discrete: Bools) -> Ints | None:
    """Labels for blocks of adjacent rows, if those are more alike than chance and sorting explain; otherwise None.

    A run of equal rows counts as one row, since that is also how a table of counts is written out.
    """
    is_new = np.r_[True, _differ(values[1:], values[:-1]).any(axis=1)]
    values = values if is_new.all() else values[is_new]
    if (n := len(values)) <= _FEWEST_STEPS:
        return None
    keys, strata = _sort_keys(values, is_category, is_discrete)
    sizes, count = np.bincount(strata), max(_BLOCKS, n // _MOST_BLOCK_ROWS)
    lag = max(2, min(n // (2 * count), int(np.median(sizes[strata])) // 2))
    starts = np.arange(0, n - lag, 1 + n // _JUDGED_STEPS)
    starts = starts[strata[starts] == strata[starts + lag]]
    others = (j for j in range(values.shape[1]) if j not in keys)
    if not any(_is_serial(values[:, j], starts, lag, is_category[j]) for j in others):
        return None
    blocks, places = np.maximum(count * sizes // n, _FEWEST_BLOCKS), np.arange(n) - (np.cumsum(sizes) - sizes)[strata]
    labels = (np.cumsum(blocks) - blocks)[strata] + places * blocks[strata] // sizes[strata]
    return np.asarray(labels[np.cumsum(is_new) - 1])


def _differ(a: Floats, b: Floats) -> Bools:
    """Two blanks are equal."""
    return np.asarray((a != b) & ((a == a) | (b == b)))


def _is_serial(column: Floats, starts: Ints, lag: int, is_category: bool) -> bool:
    """A sign test, which no tail can upset, of whether a row is nearer to the next than to the one `lag` on."""
    near, far = np.abs(column[starts + 1] - column[starts]), np.abs(column[starts + lag] - column[starts])
    if is_category:
        near, far = np.sign(near), np.sign(far)
    is_nearer = np.sign(far - near)[~np.isnan(far - near)]
    count = len(is_nearer)
    return count >= _FEWEST_STEPS and bool(is_nearer.mean() > max(_LEAST_EXCESS, _STANDARD_ERRORS / np.sqrt(count)))


def _sort_keys(values: Floats, is_category: Bools, is_discrete: Bools) -> tuple[list[int], Ints]:
    """The columns that the table is sorted by; and, from 0, the runs of rows that agree on the first discrete ones."""
    n, d = values.shape
    keys: list[int] = []
    is_tie, strata = np.ones(n - 1, bool), np.zeros(n, np.int64)
    while len(keys) < _MOST_KEYS and is_tie.mean() > _FEWEST_TIES:
        runs = {j: count for j in range(d) if (count := _sorted_runs(values[:, j], is_tie, is_category[j]))}
        if not runs:
            break
        keys.append(key := min(runs, key=runs.__getitem__))
        is_tie &= ~_differ(values[1:, key], values[:-1, key])
        if is_discrete[keys].all() and (len(keys) == 1 or is_tie.mean() > 1 - 1 / _SHORTEST_STRATA):
            strata = np.r_[0, np.cumsum(~is_tie)]
    return keys, strata


def _sorted_runs(column: Floats, is_tie: Bools, is_category: bool) -> int:
    """How often a column changes where the earlier keys tie, if it is sorted there; otherwise 0.

    A category's codes have no order, so it is sorted if each level's rows are together.
    """
    changes = np.flatnonzero(is_tie & _differ(column[1:], column[:-1]))
    if not is_category:
        steps = column[changes + 1] - column[changes]
        misplaced, known = min((steps > 0).sum(), (steps < 0).sum()), (~np.isnan(steps)).sum()
        return len(changes) if known and misplaced <= _MISPLACED * known else 0
    levels, ties = int(np.nanmax(column, initial=0)) + 2, np.r_[0, np.cumsum(~is_tie)]
    if len(changes) > 2 * levels * (ties[-1] + 1):
        return 0
    pairs = np.unique(ties * levels + np.nan_to_num(column, nan=levels - 1).astype(np.int64))
    misplaced = len(changes) + ties[-1] + 1 - len(pairs)  # the runs that return to a level
    return len(changes) if misplaced <= _MISPLACED * len(changes) else 0
