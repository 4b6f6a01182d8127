"""The widths of an adaptive estimate's kernels, which are wider where rows are sparse."""

import math

import numpy as np

from densitas.arrays import Floats
from densitas.numerics.kernel import kernel_matrices
from densitas.numerics.parallel import for_blocks
from densitas.selection.rows import WarpedRows

_REFERENCE_ROWS = 512  # among which each row's neighbours are found: more would cost time, and smooth no better
_LEAST_REFERENCE_WEIGHT = 0.1  # of the largest. A lighter row is no sign that its neighbourhood is dense
_FEWEST_NEIGHBOURS = 4  # with fewer, the widths are mostly noise
_LOG_WIDTH_RANGE = (-3, 7)  # much narrower is a spike, and a stray row may need far wider
_LOG_VOLUME_RANGE = (-600, 600)  # of a width to the power d, which must be a float
_LEAST_SQUARED_DISTANCE = 1e-12  # which keeps the logarithm finite
_BLOCK_ROWS = 64  # whose distances to the reference rows fit the L2 cache


def local_widths(rows: WarpedRows, centres: Floats, weights: Floats | None, factor: Floats) -> Floats:
    """Each centre's distance to its k-th neighbour, to the power d/(d + 1): in one column, Abramson's rule.

    Distances are in units of the kernel, whose Cholesky factor is `factor`. The widths have a geometric mean of 1.
    """
    whitening, d = np.linalg.inv(factor).T, rows.rows.n_numbers
    reference, reference_weights = rows.draw(_REFERENCE_ROWS)
    reference = reference[reference_weights > _LEAST_REFERENCE_WEIGHT * reference_weights.max()] @ whitening
    k = min(max(_FEWEST_NEIGHBOURS, round(math.sqrt(len(reference) / d))), len(reference) - 1)
    z, squared = centres @ whitening, np.empty(len(centres))

    def work(some: slice) -> None:
        squared[some] = np.partition(kernel_matrices(z[some], reference, 0.0)[1], k, axis=1)[:, k]

    for_blocks(work, len(z), 8 * len(reference), _BLOCK_ROWS)
    # Tied rows are not really at no distance: each is somewhere in its cell.
    within_a_cell = ((rows.rows.source.resolutions[:, None] / 2 * whitening) ** 2).sum()
    log_widths = 0.5 * d / (d + 1) * np.log(np.maximum(squared, within_a_cell) + _LEAST_SQUARED_DISTANCE)
    log_widths -= np.average(log_widths, weights=weights)
    return np.asarray(np.exp(log_widths.clip(*_LOG_WIDTH_RANGE).clip(*np.divide(_LOG_VOLUME_RANGE, d))))
