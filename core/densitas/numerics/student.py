"""The cdf and quantiles of many one-column mixtures of Student-t components, one mixture for each row.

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
_TOLERANCE = 1e-3  # in log-odds, from which one more of Newton's steps is taken. That squares the error
_MOST_STEPS = 100  # enough to leave any flat stretch, and then to bisect to the tolerance
_SCALES_PER_LOG_ODDS = 0.6  # about a Student-t's, for a first guess


@lru_cache(maxsize=256)
def cdf_table(dof: float) -> Floats:
    """The standard Student-t's cdf, at equal steps of u from −1 to 1."""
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
def keep_leading(resp: Floats, locations: Floats, scales: Floats, tables: Ints, row_tables: Ints) -> RowMixtures:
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
            inverse_scales[first + at], numbers[first + at] = 1 / scales[i, k], tables[k] + row_tables[i]
    return RowMixtures(starts, weights, centres, inverse_scales, numbers)


@compiled
def _cdf_and_pdf(rows: RowMixtures, tables: Floats, i: int, x: float) -> tuple[float, float]:
    weights, locations, inverse_scales, numbers = rows.weights, rows.locations, rows.inverse_scales, rows.table_numbers
    cdf = pdf = 0.0
    for k in range(np.uint64(rows.starts[i]), np.uint64(rows.starts[i + 1])):
        z = (x - locations[k]) * inverse_scales[k]
        z = z if z > -_FARTHEST else -_FARTHEST  # NaN too, so that the place is always within the table
        z = z if z < _FARTHEST else _FARTHEST
        shrink = 1 / (1 + abs(z))
        position = (z * shrink + 1) * (_PIECES / 2)
        piece, table = np.uint64(np.int32(position)), np.uint64(numbers[k])
        low = tables[table, piece]
        rise = tables[table, piece + np.uint64(1)] - low
        cdf += weights[k] * (low + rise * (position - np.int32(position)))
        pdf += weights[k] * inverse_scales[k] * shrink * shrink * rise
    return cdf, pdf * (_PIECES / 2)


@compiled
def cdf(rows: RowMixtures, tables: Floats, numbers: Ints, x: Floats, out: Floats) -> None:
    """The cdf of row numbers[a] at x[a]."""
    for a in range(len(x)):
        out[a] = min(max(_cdf_and_pdf(rows, tables, numbers[a], x[a])[0], 0.0), 1.0) if x[a] == x[a] else np.nan


@compiled
def _centre_and_spread(rows: RowMixtures, i: int) -> tuple[float, float]:
    centre = spread = 0.0
    first, last = np.uint64(rows.starts[i]), np.uint64(rows.starts[i + 1])
    for k in range(first, last):
        centre += rows.weights[k] * rows.locations[k]
    for k in range(first, last):
        spread += rows.weights[k] * math.sqrt((rows.locations[k] - centre) ** 2 + 1 / rows.inverse_scales[k] ** 2)
    return centre, spread


@compiled
def quantile(rows: RowMixtures, tables: Floats, numbers: Ints, levels: Floats, out: Floats) -> None:
    """The quantile of row numbers[a] at levels[a].

    It is Newton's method, in a bracket, on the cdf's log-odds, which are nearly a straight line.
    """
    centre = spread = 0.0
    for a in range(len(levels)):
        i, target = numbers[a], math.log(levels[a] / (1 - levels[a]))
        if a == 0 or i != numbers[a - 1]:
            centre, spread = _centre_and_spread(rows, i)
        x, low, high, reach = centre + _SCALES_PER_LOG_ODDS * spread * target, -np.inf, np.inf, spread
        for _ in range(_MOST_STEPS):
            probability, density = _cdf_and_pdf(rows, tables, i, x)
            probability = min(max(probability, 1e-300), 1 - 1e-16)
            error = math.log(probability / (1 - probability)) - target
            low, high = (low, x) if error > 0 else (x, high)
            step = error * probability * (1 - probability) / density if density > 0 else math.copysign(reach, error)
            if abs(step) >= reach:
                step, reach = math.copysign(reach, step), 4 * reach
            if abs(error) < _TOLERANCE and low <= x - step <= high:
                x -= step
                break
            x = x - step if low < x - step < high else 0.5 * (low + high) if high - low < np.inf else x
        out[a] = x
