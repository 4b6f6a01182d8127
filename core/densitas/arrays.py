"""Names for the array types used throughout, and the test for gaps that every query makes."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def has_nan(x: Floats) -> bool:
    """Whether any cell is NaN. One pass with no mask is what a one-point query can afford."""
    return math.isnan(x.max(initial=0))
