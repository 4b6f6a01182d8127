"""What the two steps of EM share. Throughout, x is (d, n), so that loops run along rows."""

from typing import NamedTuple

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled

FULL, TIED, DIAGONAL = 0, 1, 2
BLOCK = 256


class Pairs(NamedTuple):
    """Component k has a share in rows[starts[k]:starts[k + 1]]."""

    starts: Ints
    rows: Ints
    shares: Floats  # weight × responsibility
    distances: Floats  # squared Mahalanobis distances


class Components(NamedTuple):
    counts: Floats  # (K,): Σ share
    pulls: Floats  # (K,): Σ share × the t's down-weighting of far rows
    means: Floats  # (K, d)
    whitenings: Floats  # (K, d, d): the inverses of the covariances' lower Cholesky factors


@compiled
def prior_rows(d: int) -> float:
    return 0.6 * d + 0.4


@compiled
def centred(x: Floats, rows: Ints, mean: Floats, buffer: Floats) -> Floats:
    """x[:, rows] − mean."""
    out = buffer[: len(mean) * len(rows)].reshape(len(mean), len(rows))
    for j in range(len(mean)):
        centre = mean[j]
        for a in range(len(rows)):
            out[j, a] = x[j, np.uint64(rows[a])] - centre
    return out


@compiled
def add_up(values: Floats) -> float:
    """Unlike Numba's own sum, it vectorises."""
    total = 0.0
    for a in range(len(values)):
        total += values[a]
    return total
