"""Near-duplicates and repeated measurements, wherever they are in the table: clumps of a few rows, far from the rest.

Among independent rows, let r₁ ≤ r₂ ≤ … be the distances from a row to its neighbours. Then each *spacing*
j·log(rⱼ₊₁/rⱼ) is exponential, with a mean of one over the rows' local dimension, whatever their density. A row with j
twins has a far greater j-th spacing.
"""

from typing import TYPE_CHECKING

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.statistics import robust_scale

if TYPE_CHECKING:
    from scipy.spatial import KDTree

# Twins are twins in any projection. More columns show them better, but slow a k-d tree over many rows.
_PROJECTED_COLUMNS, _COLUMNS_OF_MANY, _MANY_ROWS = 12, 6, 10_000
_JUDGED_ROWS, _NEIGHBOURS = 500, 24  # so a clump has at most this many rows. A larger one is a cluster
_FEWEST_CLUMPS = 20  # that the table must have room for. Fewer are clusters too
_GAP_RATIO, _GAP_CHANCE = 0.2, 1e-3  # rⱼ/rⱼ₊₁ from a row's twins to the next row, and its chance among random rows
_TWINNED_SHARE = 0.1  # of the rows must have such a gap: many times what chance gives, even on a thin curve
_MOST_TWINS = 12  # before a gap. Larger clumps count only if they are of one size
_REACH = 3  # times the usual distance between twins, within which rows are joined
_EVEN_EXCESS = 2.0  # times those on each side, that the mean j-th spacing reaches if most rows have j twins
_CHANCE_EXCESS = 8  # over the root of the rows that are judged, is added to that
_LOOK_ASIDE = 4  # spacings on each side


def find_twins(numbers: Floats) -> Ints | None:
    """A label for each row, which twins share; None if too few rows have any. No two rows may be equal by rounding."""
    from scipy.spatial import KDTree  # slow to import, and needed only by a search

    has_number, rng = np.flatnonzero(~np.isnan(numbers).all(axis=1)), np.random.default_rng(0)
    n, d = len(has_number), numbers.shape[1]
    most = min(_NEIGHBOURS, n // _FEWEST_CLUMPS)
    if most < 2:
        return None
    centre, scale = robust_scale(numbers, np.ones(len(numbers)))
    points = np.arcsinh(np.nan_to_num((numbers[has_number] - centre) / scale))
    if d > (columns := _PROJECTED_COLUMNS if n < _MANY_ROWS else _COLUMNS_OF_MANY):
        points = points @ np.linalg.qr(rng.standard_normal((d, columns)))[0]
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    judged = points[rng.choice(n, min(n, _JUDGED_ROWS), replace=False)]
    distances = np.maximum(tree.query(judged, most + _LOOK_ASIDE + 1)[0][:, 1:], 1e-300)
    ranks, log_ratios = np.arange(1, distances.shape[1]), np.diff(np.log(distances), axis=1)

    is_gap = (log_ratios > -np.log(_GAP_RATIO)) & (ranks * log_ratios * min(d, 2) > -np.log(_GAP_CHANCE))
    is_gap[:, min(most, _MOST_TWINS) :] = False
    clumps = _even_clumps(tree, ranks * log_ratios, most)
    if clumps is None and is_gap.any(axis=1).mean() >= _TWINNED_SHARE:
        clumps = _linked(tree, distances[:, :-1][is_gap], distances[:, 1:][is_gap])
    if clumps is None:
        return None
    labels = np.arange(len(numbers))
    labels[has_number] = has_number[np.unique(clumps, return_index=True)[1]][np.unique(clumps, return_inverse=True)[1]]
    return labels


def _linked(tree: "KDTree", inside: Floats, outside: Floats) -> Ints | None:
    """Clumps of any size that stand well apart, given the distances just `inside` and `outside` some of them."""
    from scipy.sparse import coo_array, csgraph

    n, reach = tree.n, min(_REACH * np.quantile(inside, 0.95), np.median(outside) / 2)
    nearest = tree.query(tree.data, _MOST_TWINS, distance_upper_bound=max(reach, 1e-100))[1]
    rows, ranks = np.nonzero(nearest < n)
    links = coo_array((np.ones(len(rows)), (rows, nearest[rows, ranks])), shape=(n, n))
    labels = np.asarray(csgraph.connected_components(links, directed=False)[1], np.int64)
    return labels if np.bincount(labels).max() <= max(n / _FEWEST_CLUMPS, _MOST_TWINS) else None


def _even_clumps(tree: "KDTree", spacings: Floats, most: int) -> Ints | None:
    """Clumps of one size that may touch, as when each subject was measured ten times.

    The most tightly surrounded row takes its nearest as its twins, and so on.
    """
    means = np.minimum(spacings, -np.log(_GAP_CHANCE)).mean(axis=0)  # so that a few wide gaps do not decide
    sides = [(means[max(j - _LOOK_ASIDE, 0) : j], means[j + 1 : j + 1 + _LOOK_ASIDE]) for j in range(most)]
    usual = [max(float(np.median(side)) for side in pair if len(side)) for pair in sides]
    excesses = means[:most] / np.maximum(usual, 1e-3)
    stands_out = (excesses > _EVEN_EXCESS + _CHANCE_EXCESS / np.sqrt(len(spacings))) & (
        means[:most] > means[1 : most + 1]
    )
    if not stands_out.any():
        return None
    size = int(stands_out.argmax()) + 2  # the least, since its multiples stand out too
    distances, nearest = tree.query(tree.data, size)
    labels = np.full(tree.n, -1)
    for row in np.argsort(distances[:, -1]).tolist():
        if labels[row] < 0:
            around = labels[nearest[row]]
            if 2 * (around < 0).sum() > size:
                labels[nearest[row][around < 0]] = labels[row] = row
            else:  # a straggler from a clump that is already made
                labels[row] = around[around >= 0][0]
    return labels
