"""The cdfs of many one-column mixtures of Student-t components, one mixture for each row.

The incomplete beta function is too slow to call for every component at every step of a solver, so each cdf is read
off a table, by linear interpolation in u = z/(1 + |z|), which maps the whole line onto (−1, 1).
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled

_PIECES = 2048  # in a table: it is then within 1e-6 of the cdf, in 16 kB
_MOST_DOF = 1e8  # a Gaussian, to the table's accuracy
_FARTHEST = 1e12  # scales from a component, at which u still rounds to under 1
_DROPPED_MASS = 2e-4  # of a row's mixture, in components too slight to keep. Less would be slower
_SCALES_PER_LOG_ODDS = 0.6  # about a Student-t's, for a first guess


def cdf_tables(dofs: Floats) -> Floats:
    """A line for each of `dofs`: the standard Student-t's cdf, at equal steps of u from −1 to 1."""
    return np.array([_cdf_table(dof) for dof in dofs.tolist()])


@lru_cache(maxsize=256)
def _cdf_table(dof: float) -> Floats:
    u = np.linspace(-1, 1, _PIECES + 1)[1:-1]
    return np.concatenate([[0.0], special.stdtr(min(dof, _MOST_DOF), u / (1 - np.abs(u))), [1.0]])


class RowMixtures(NamedTuple):
    """Row i's components are those from `starts[i]` to `starts[i + 1]`."""

    starts: Ints
    weights: Floats  # summing to 1 in each row
    locations: Floats
    inverse_scales: Floats
    table_numbers: Ints  # each component's place among the cdf tables, by its degrees of freedom


@compiled
def _floor(resp: Floats) -> tuple[float, int]:
    """The highest share, in steps of a quarter, under which there is little enough mass; and how many reach it."""
    floor = _DROPPED_MASS
    while True:
        dropped, kept = 0.0, 0
        for k in range(len(resp)):
            dropped += resp[k] if resp[k] < floor else 0.0
            kept += resp[k] >= floor
        if dropped <= _DROPPED_MASS:
            return floor, kept
        floor /= 4


@compiled
def keep_leading(
    resp: Floats, locations: Floats, squared_scales: Floats, tables: Ints, row_tables: Ints
) -> RowMixtures:
    """Each row's components that matter, from (n, K) arrays. Row i's k-th has the table tables[k] + row_tables[i]."""
    n, size = resp.shape
    starts, floors = np.zeros(n + 1, np.int64), np.empty(n)
    for i in range(n):
        floors[i], kept = _floor(resp[i])
        starts[i + 1] = starts[i] + kept
    count, chosen = starts[n], np.empty(size + 1, np.uint64)
    weights, centres, inverse_scales, numbers = (
        np.empty(count),
        np.empty(count),
        np.empty(count),
        np.empty(count, np.int64),
    )
    for i in range(n):
        found, total, first = np.uint64(0), 0.0, np.uint64(starts[i])
        for k in range(size):  # with no branch, which would be mispredicted half the time
            chosen[found] = k
            found += np.uint64(resp[i, k] >= floors[i])
        for at in range(found):
            total += resp[i, chosen[at]]
        for at in range(found):
            k = chosen[at]
            weights[first + at], centres[first + at] = resp[i, k] / total, locations[i, k]
            inverse_scales[first + at], numbers[first + at] = squared_scales[i, k], tables[k] + row_tables[i]
    for at in range(count):
        inverse_scales[at] = 1 / math.sqrt(inverse_scales[at])
    return RowMixtures(starts, weights, centres, inverse_scales, numbers)


@compiled
def cdf(rows: RowMixtures, tables: Floats, numbers: Ints, x: Floats, out: Floats) -> None:
    """The cdf of row numbers[a] at x[a]."""
    starts, weights, locations, inverse_scales, table_numbers = rows
    for a in range(len(x)):
        here, total = x[a], 0.0
        for k in range(np.uint64(starts[numbers[a]]), np.uint64(starts[numbers[a] + 1])):
            z = (here - locations[k]) * inverse_scales[k]
            z = z if z > -_FARTHEST else -_FARTHEST  # NaN too, so that the place is always within the table
            z = z if z < _FARTHEST else _FARTHEST
            position = (z / (1 + abs(z)) + 1) * (_PIECES / 2)
            piece, table = np.uint64(np.int32(position)), np.uint64(table_numbers[k])
            low = tables[table, piece]
            total += weights[k] * (low + (tables[table, piece + np.uint64(1)] - low) * (position - np.int32(position)))
        out[a] = min(max(total, 0.0), 1.0) if here == here else np.nan


@compiled
def centres_and_scales(rows: RowMixtures) -> tuple[Floats, Floats]:
    """For each row: its mixture's mean, and roughly how far its quantile moves for each unit of log-odds."""
    starts, weights, locations, inverse_scales, _ = rows
    centres, scales = np.empty(len(starts) - 1), np.empty(len(starts) - 1)
    for i in range(len(centres)):
        first, last, centre, spread = np.uint64(starts[i]), np.uint64(starts[i + 1]), 0.0, 0.0
        for k in range(first, last):
            centre += weights[k] * locations[k]
        for k in range(first, last):
            spread += weights[k] * math.sqrt((locations[k] - centre) ** 2 + 1 / inverse_scales[k] ** 2)
        centres[i], scales[i] = centre, _SCALES_PER_LOG_ODDS * spread
    return centres, scales
