"""The compiled loop that makes a batch from the user's values."""

import math
from typing import NamedTuple

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled
from densitas.numerics.pieces import find
from densitas.schema.number import FARTHEST

# The fields of a plan's `settings`. `LEVELS` is 0 for a number, and `PERIOD` for one that does not wrap round.
LEVELS, UNSEEN, LOWER, UPPER, START, CUT, PERIOD, CENTRE, SCALE = FIELDS = range(9)


class Plan(NamedTuple):
    """A schema, as plain arrays. The last three hold one column's entries after another's."""

    settings: Floats  # (columns, FIELDS)
    places: Ints  # (columns, 4): its number and its state in the batch (or −1), and the start and end of its masses
    masses: Floats
    mass_widths: Floats
    shifts: Floats  # each column has one more of them than it has masses


@compiled
def encode(
    values: Floats,
    settings: Floats,
    places: Ints,
    masses: Floats,
    widths: Floats,
    shifts: Floats,
    batch: Floats,
    log_terms: Floats,
) -> None:
    """Follow a `Plan`, to write the `batch` and what each cell adds to its log-density."""
    batch[:] = np.nan
    for j in range(len(settings)):
        number, state, first, end = places[j, 0], places[j, 1], places[j, 2], places[j, 3]
        log_seen, log_unseen = math.log1p(-settings[j, UNSEEN]), math.log(max(settings[j, UNSEEN], 1e-300))
        period, scale = settings[j, PERIOD], settings[j, SCALE]
        for i in range(len(values)):
            x = values[i, j]
            log_terms[i, j] = 0.0
            if x != x:
                continue
            if settings[j, LEVELS]:
                is_seen = x < settings[j, LEVELS]
                batch[i, state], log_terms[i, j] = x if is_seen else np.nan, log_seen if is_seen else log_unseen
                continue
            if not settings[j, LOWER] <= x <= settings[j, UPPER]:
                log_terms[i, j] = -np.inf
                continue
            x = min(max(x, -FARTHEST), FARTHEST)
            if period:
                x -= period * np.floor((x - settings[j, START]) / period)
            below = first  # the first of the column's masses that is not under x
            if end > first:
                near = find(masses, first, end - 1, x)
                near += near + 1 < end and masses[near + 1] - x <= x - masses[near]
                if abs(x - masses[near]) <= widths[near] / 2:
                    batch[i, state], log_terms[i, j] = near - first, log_seen - math.log(widths[near])
                    continue
                below = near + (masses[near] < x)
            if period:
                x -= period * np.floor((x - settings[j, CUT]) / period)
            x -= shifts[below + j]
            if number < 0:  # a few-valued column's new value, which has a Cauchy density
                distance = (x - settings[j, CENTRE]) / scale
                log_terms[i, j] = log_unseen - math.log(math.pi * scale) - 2 * math.log(math.hypot(1, distance))
                continue
            batch[i, number] = x
            if state >= 0:
                batch[i, state] = end - first
