"""Rows that are not independent, and must share a fold.

Shuffled folds put a row's near-twins on both sides of the split, so the search would learn the twins as fine detail,
and the held-out figures would not hold on fresh rows.
"""

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.statistics import robust_scale

_FEWEST_ROWS = 40  # under which neither kind of dependence can be told from chance
_BLOCKS, _MOST_BLOCK_ROWS = 20, 2000  # runs of adjacent rows: four to each of five folds, and more in a long table
_JUDGED_STEPS = 20_000  # from one row to another, enough to measure their mean to 1%
_SORTED_SHARE = 0.95  # of steps that go one way, in a column that the table is sorted by
_SERIAL_RATIO = 0.8  # of the distance between adjacent rows to that between rows half a block apart
_PROJECTED_COLUMNS = 6  # twins are twins in any projection, and a k-d tree is quick in this many columns
_JUDGED_ROWS, _NEIGHBOURS = 500, 12
_TWIN_RATIO, _TWIN_CHANCE = 0.2, 1e-3  # the step from a row's twins to the next row, and its chance among random rows
_TWINNED_SHARE = 0.1  # of the rows must have twins: many times what chance gives, even on a thin curve


def find_groups(numbers: Floats) -> Ints | None:
    """A label for each row, which rows that belong together share; None if the rows seem independent."""
    n, d = numbers.shape
    if n < _FEWEST_ROWS or d == 0:
        return None
    blocks = max(_BLOCKS, n // _MOST_BLOCK_ROWS)
    labels = np.arange(n) * blocks // n if _is_serial(numbers, max(2, n // (2 * blocks))) else None
    twins = _twins(numbers)
    if twins is None or labels is None:
        return labels if twins is None else twins
    return np.asarray(labels[np.unique(twins, return_index=True)[1]][twins])  # twins go with the first of them


def _is_serial(numbers: Floats, lag: int) -> bool:
    """Whether adjacent rows are more alike than rows `lag` apart, in any column that the table is not sorted by."""
    starts = np.arange(0, len(numbers) - lag, 1 + len(numbers) // _JUDGED_STEPS)
    for column in numbers.T:
        near, far = column[starts + 1] - column[starts], column[starts + lag] - column[starts]
        known = ~np.isnan(near + far)
        if known.sum() < _FEWEST_ROWS - lag or max((far[known] >= 0).mean(), (far[known] <= 0).mean()) > _SORTED_SHARE:
            continue
        closer = np.sign(np.abs(far[known]) - np.abs(near[known]))  # a sign test, which no tail can upset
        if closer.mean() > max(1 - _SERIAL_RATIO, 4 / np.sqrt(known.sum())):
            return True
    return False


def _twins(numbers: Floats) -> Ints | None:
    """Labels for clumps of rows that are far closer to one another than to any other row."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and needed only by a search
    from scipy.spatial import KDTree

    (n, d), rng = numbers.shape, np.random.default_rng(0)
    centre, scale = robust_scale(numbers, np.ones(n))
    points = np.arcsinh(np.nan_to_num((numbers - centre) / scale))
    if d > _PROJECTED_COLUMNS:
        points = points @ rng.standard_normal((d, _PROJECTED_COLUMNS))
    alone = np.isnan(numbers).all(axis=1)  # rows with no number are not twins of one another
    points[alone] = rng.normal(0, 1e3, (alone.sum(), points.shape[1]))
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    distances = tree.query(points[rng.choice(n, min(n, _JUDGED_ROWS), replace=False)], _NEIGHBOURS + 1)[0][:, 1:]
    ratios = distances[:, :-1] / np.maximum(distances[:, 1:], 1e-300)
    # Among random rows in d columns, the ratio of the j-th distance to the next, to the power j·d, is uniform.
    is_gap = (ratios < _TWIN_RATIO) & (ratios ** (np.arange(1, _NEIGHBOURS) * min(d, 2)) < _TWIN_CHANCE)
    is_gap &= distances[:, 1:] > 0
    if is_gap.any(axis=1).mean() < _TWINNED_SHARE:
        return None
    inside, outside = distances[:, :-1][is_gap], distances[:, 1:][is_gap]
    reach = min(3 * np.quantile(inside, 0.95), np.median(outside) / 2) + 1e-300
    nearest = tree.query(points, _NEIGHBOURS, distance_upper_bound=reach)[1]
    rows, ranks = np.nonzero(nearest < n)
    links = coo_array((np.ones(len(rows)), (rows, nearest[rows, ranks])), shape=(n, n))
    labels = np.asarray(csgraph.connected_components(links, directed=False)[1], np.int64)
    return labels if np.bincount(labels).max() < n / _BLOCKS else None
