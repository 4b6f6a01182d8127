"""Small clusters of rows, on which a kernel can sit without giving a row away."""

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.errors import FitError
from densitas.numerics.statistics import robust_scale, row_hashes
from densitas.selection.cross_validation import CrossValidator

FEWEST_CLUSTER_ROWS = 3  # with two, whoever knew one row could work out the other
_SAME_ROW = 1e-4  # of each column's scale, within which rows are copies of one another, and count as one
_UNEVENNESS = 0.1  # of the rows' shares in their cluster's mean, so that it misses the middle one of evenly spaced rows
_FEWEST_COMPETING_ROWS = 12  # that are distinct: they make four clusters, and a mixture does whatever fewer could


def _first_copies(x: Floats) -> tuple[Ints, Ints]:
    """The place of one copy of each distinct row, and each row's number among those."""
    middle, scale = robust_scale(x, np.ones(len(x)))
    cells = np.rint((x - middle) / (_SAME_ROW * scale))
    _, firsts, numbers = np.unique(row_hashes(cells), return_index=True, return_inverse=True)
    return firsts, numbers


def can_compete(cv: CrossValidator) -> bool:
    """Whether every fold has distinct rows enough for kernels on clusters to be worth trying."""
    return all(len(_first_copies(fold.train.x)[0]) >= _FEWEST_COMPETING_ROWS for fold in cv.folds)


def cluster_means(x: Floats, weights: Floats, size: int) -> tuple[Floats, Floats]:
    """The means of compact clusters of `size` to 2·`size` distinct rows, and each cluster's share of the weight.

    As in a k-d tree, every cluster is halved along its widest column, again and again. Neither copies nor weights
    count toward a mean, since they would draw it onto one row. Raises `FitError` if the distinct rows are too few.
    """
    firsts, numbers = _first_copies(x)
    x, weights = x[firsts], np.bincount(numbers, weights).astype(float)
    n, order, count = len(x), np.arange(len(x)), 1
    if n < FEWEST_CLUSTER_ROWS:
        raise FitError(f"a cluster needs {FEWEST_CLUSTER_ROWS} distinct rows; leave params.cluster_size out")
    while True:
        labels = np.arange(n) * count // n
        starts, ordered = np.searchsorted(labels, np.arange(count)), x[order]
        if n // (2 * count) < size:
            break
        widest = (np.maximum.reduceat(ordered, starts) - np.minimum.reduceat(ordered, starts)).argmax(axis=1)
        order, count = order[np.lexsort((ordered[np.arange(n), widest[labels]], labels))], 2 * count
    shares = 1 + _UNEVENNESS * np.random.default_rng(0).uniform(-1, 1, n)
    means = np.add.reduceat(ordered * shares[:, None], starts) / np.add.reduceat(shares, starts)[:, None]
    return means, np.add.reduceat(weights[order], starts) / weights.sum()
