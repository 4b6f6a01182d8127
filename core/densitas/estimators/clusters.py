"""Small clusters of rows, on which a kernel can sit without giving a row away."""

import numpy as np

from densitas.arrays import Floats


def cluster_means(x: Floats, weights: Floats, size: int) -> tuple[Floats, Floats]:
    """The means of compact clusters of `size` to 2·`size` rows, and each one's share of the weight.

    As in a k-d tree, every cluster is halved along its widest column, again and again.
    """
    n, order, count = len(x), np.arange(len(x)), 1
    while True:
        labels = np.arange(n) * count // n
        starts, ordered = np.searchsorted(labels, np.arange(count)), x[order]
        if n // (2 * count) < size:
            break
        widest = (np.maximum.reduceat(ordered, starts) - np.minimum.reduceat(ordered, starts)).argmax(axis=1)
        order, count = order[np.lexsort((ordered[np.arange(n), widest[labels]], labels))], 2 * count
    means = np.add.reduceat(ordered, starts) / np.bincount(labels)[:, None]
    return means, np.add.reduceat(weights[order], starts) / weights.sum()
