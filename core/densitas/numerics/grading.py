"""Marks along a line whose spacing changes gradually."""

import numpy as np

from densitas.arrays import Floats

_FIRST_STEP = 0.9  # of the neighbouring interval, so that a new mark does not land on one that is there


def graded(marks: Floats, ratio: float, least_jump: float) -> Floats:
    """Ascending `marks`, with more that step into any interval over `least_jump` times as long as its neighbour.

    Each step is `ratio` times as long as the one before, and they stop short of the interval's middle.
    """
    lengths, parts = np.diff(marks), [marks]
    for sign, own, other in ((1, lengths[1:], lengths[:-1]), (-1, lengths[:-1], lengths[1:])):
        for i in np.flatnonzero(own > least_jump * other):
            first, count = _FIRST_STEP * other[i], int((np.log(own[i] / 2) - np.log(other[i])) / np.log(ratio))
            parts.append(marks[i + 1] + sign * np.exp(np.log(first) + np.log(ratio) * np.arange(count + 1)))
    return np.unique(np.concatenate(parts))
