"""The arrays that the steps of EM hand to one another. There are n rows, d numeric columns and K components."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled

FULL, LOCAL, TIED, DIAGONAL = range(4)  # the forms of covariance
BLOCK = 256  # rows handled at once: enough for BLAS to run at speed, and few enough to stay in the cache
# The lines of the `work` array: two for a d × d matrix, and two for a block of d × BLOCK cells.
PRECISION, PRODUCT, RESIDUALS, TRANSFORMED = WORK_LINES = range(4)

RowNumbers = NDArray[np.uint32]  # unsigned, so that compiled loops need not check an index for a negative


class Numbers(NamedTuple):
    """The numeric cells, a column to a line so that loops run along the rows.

    The rows are in order of their number of gaps, and those with the same gaps are adjacent.
    """

    values: Floats  # (d, n), NaN where a cell is not observed
    n_observed: Floats  # (n,): the observed cells of each row
    patterns: Ints  # (n,): each row's line in `gaps`
    # (patterns, d): each line starts with the unobserved columns, ascending. There are no lines if all is observed.
    gaps: NDArray[np.uint32]

    @classmethod
    def of(cls, x: Floats) -> tuple["Numbers", Ints]:
        """Lay out the rows `x`, (n, d). Also returns the order in which they were taken."""
        missing, (n, d) = np.isnan(x), x.shape
        if not missing.any():
            gaps = np.empty((0, d), np.uint32)
            return cls(np.ascontiguousarray(x.T), np.full(n, float(d)), np.zeros(n, np.int64), gaps), np.arange(n)
        order = np.lexsort([*np.packbits(missing, axis=1).T, missing.sum(axis=1)])
        missing = missing[order]
        is_new = np.r_[True, (missing[1:] != missing[:-1]).any(axis=1)]
        gaps = np.ascontiguousarray(np.argsort(~missing[is_new], axis=1, kind="stable"), np.uint32)
        n_observed = d - missing.sum(axis=1, dtype=float)
        return cls(np.ascontiguousarray(x[order].T), n_observed, np.cumsum(is_new) - 1, gaps), order


class Pairs(NamedTuple):
    """A sparse matrix of responsibilities: component k has a part in the rows `rows[starts[k]:starts[k + 1]]`."""

    starts: Ints
    rows: RowNumbers  # ascending within a component
    resp: Floats  # the row's weight times the component's responsibility for it
    scaled_resp: Floats  # `resp` times (ν + d)/(ν + distance), by which a Student-t discounts a far row


class Components(NamedTuple):
    """The numeric parameters of a mixture."""

    counts: Floats  # (K,): the sum of `resp`
    scaled_counts: Floats  # (K,): the sum of `scaled_resp`
    means: Floats  # (K, d)
    precisions_cholesky: Floats  # (K, d, d): lower triangular W, where WᵀW is the inverse of the scale matrix


@compiled
def zero_components(size: int, d: int) -> Components:
    """Room for that many components."""
    return Components(np.zeros(size), np.zeros(size), np.zeros((size, d)), np.zeros((size, d, d)))


@compiled
def prior_rows(d: int) -> float:
    """How many rows' worth the prior on a covariance counts for. It grows with d, as the noise in a covariance does."""
    return 0.6 * d + 0.4


@compiled
def as_matrix(work: Floats, line: int, height: int, width: int) -> Floats:
    """The start of one line of `work`, as a matrix."""
    return work[line, : height * width].reshape(height, width)


@compiled
def residuals(values: Floats, rows: RowNumbers, mean: Floats, work: Floats) -> Floats:
    """values[:, rows] − mean, written into `work`."""
    out = as_matrix(work, RESIDUALS, len(mean), len(rows))
    for j in range(len(mean)):
        centre = mean[j]
        for a in range(len(rows)):
            out[j, a] = values[j, rows[a]] - centre
    return out


@compiled
def add_up(values: Floats) -> float:
    """The sum. Unlike Numba's own, it vectorises."""
    total = 0.0
    for a in range(len(values)):
        total += values[a]
    return total


@compiled
def inner_product(first: Floats, second: Floats) -> float:
    """`first @ second`, which Numba takes much longer to compile."""
    total = 0.0
    for a in range(len(first)):
        total += first[a] * second[a]
    return total
