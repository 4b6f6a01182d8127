"""The cdf and quantiles of many one-column mixtures of Student-t components, one mixture for each row.

The incomplete beta function is too slow to call for every component at every step of a solver, so each cdf is read
off a table of cubics in u = z/(1 + |z|), which maps the whole line onto (−1, 1).
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, in_order

_PIECES = 512  # in a table: it is then within 1e-9 of the cdf, in 16 kB
_MOST_DOF = 1e8  # a Gaussian, to the table's accuracy
_DROPPED_MASS = 2e-4  # of a row's mixture, in components too slight to keep
_TOLERANCE = 1e-9  # in probability, at which a quantile is found
_MOST_STEPS = 100


@lru_cache(maxsize=256)
def cdf_table(dof: float) -> Floats:
    """(pieces, 4): the coefficients of cubic Hermite pieces of the cdf, each in its own coordinate from 0 to 1."""
    dof, u = min(dof, _MOST_DOF), np.linspace(-1, 1, _PIECES + 1).clip(-1 + 1e-12, 1 - 1e-12)
    z = u / (1 - np.abs(u))
    log_pdf = -special.betaln(0.5, dof / 2) - 0.5 * math.log(dof) - (dof + 1) / 2 * np.log1p(z**2 / dof)
    values, slopes = special.stdtr(dof, z), np.exp(log_pdf) / (1 - np.abs(u)) ** 2 * (2 / _PIECES)
    rise, left, right = np.diff(values), slopes[:-1], slopes[1:]
    return np.column_stack([values[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise])


class RowMixtures(NamedTuple):
    """Row i's components are those from `starts[i]` to `starts[i + 1]`."""

    starts: Ints
    weights: Floats  # summing to 1 in each row
    locations: Floats
    inverse_scales: Floats
    table_numbers: Ints  # each component's place among the cdf tables, by its degrees of freedom


@compiled
def keep_leading(resp: Floats, locations: Floats, scales: Floats, tables: Ints, row_tables: Ints) -> RowMixtures:
    """Each row's components that matter, from (n, K) arrays. Row i's k-th has the table tables[k] + row_tables[i]."""
    n, size = resp.shape
    starts, floors = np.zeros(n + 1, np.int64), np.empty(n)
    for i in range(n):
        floor = _DROPPED_MASS
        while True:  # the highest floor, in steps of a quarter, under which there is little enough mass
            dropped, kept = 0.0, 0
            for k in range(size):
                dropped += resp[i, k] if resp[i, k] < floor else 0.0
                kept += resp[i, k] >= floor
            if dropped <= _DROPPED_MASS:
                break
            floor /= 4
        floors[i], starts[i + 1] = floor, starts[i] + kept
    count = starts[n]
    out = RowMixtures(starts, np.empty(count), np.empty(count), np.empty(count), np.empty(count, np.int64))
    for i in range(n):
        at, total = starts[i], 0.0
        for k in range(size):
            if resp[i, k] >= floors[i]:
                out.weights[at], out.locations[at], out.inverse_scales[at] = (
                    resp[i, k],
                    locations[i, k],
                    1 / scales[i, k],
                )
                out.table_numbers[at], at, total = tables[k] + row_tables[i], at + 1, total + resp[i, k]
        for at in range(starts[i], starts[i + 1]):
            out.weights[at] /= total
    return out


@in_order
def _cdf_and_pdf(rows: RowMixtures, tables: Floats, i: int, x: float) -> tuple[float, float]:
    cdf = pdf = 0.0
    for k in range(np.uint64(rows.starts[i]), np.uint64(rows.starts[i + 1])):
        z = min(max((x - rows.locations[k]) * rows.inverse_scales[k], -1e12), 1e12)
        shrink = 1 / (1 + abs(z))
        position = (z * shrink + 1) * (_PIECES / 2)
        table, piece = np.uint64(rows.table_numbers[k]), np.uint64(position)
        s, c1, c2, c3 = position - piece, tables[table, piece, 1], tables[table, piece, 2], tables[table, piece, 3]
        cdf += rows.weights[k] * (tables[table, piece, 0] + s * (c1 + s * (c2 + s * c3)))
        pdf += rows.weights[k] * rows.inverse_scales[k] * shrink * shrink * (c1 + s * (2 * c2 + s * 3 * c3))
    return cdf, pdf * (_PIECES / 2)


@compiled
def cdf(rows: RowMixtures, tables: Floats, numbers: Ints, x: Floats, out: Floats) -> None:
    """The cdf of row numbers[a] at x[a]."""
    for a in range(len(x)):
        out[a] = min(max(_cdf_and_pdf(rows, tables, numbers[a], x[a])[0], 0.0), 1.0) if x[a] == x[a] else np.nan


@compiled
def quantile(rows: RowMixtures, tables: Floats, numbers: Ints, levels: Floats, scores: Floats, out: Floats) -> None:
    """The quantile of row numbers[a] at levels[a], whose normal score is scores[a]. Newton's method, in a bracket."""
    centre = spread = 0.0
    for a in range(len(levels)):
        i = numbers[a]
        if a == 0 or i != numbers[a - 1]:
            centre = spread = 0.0
            for k in range(rows.starts[i], rows.starts[i + 1]):
                centre += rows.weights[k] * rows.locations[k]
            for k in range(rows.starts[i], rows.starts[i + 1]):
                spread += rows.weights[k] * math.sqrt((rows.locations[k] - centre) ** 2 + rows.inverse_scales[k] ** -2)
        x, low, high, reach = centre + spread * scores[a], -np.inf, np.inf, spread
        for _ in range(_MOST_STEPS):
            probability, density = _cdf_and_pdf(rows, tables, i, x)
            error = probability - levels[a]
            low, high = (low, x) if error > 0 else (x, high)
            step = min(max(error / max(density, 1e-300), -reach), reach)
            reach *= 4 if abs(step) == reach else 1
            if error * error < _TOLERANCE * min(levels[a], 1 - levels[a]) ** 2 and low <= x - step <= high:
                x -= step  # Newton's step squares the error
                break
            x = x - step if low < x - step < high else 0.5 * (low + high)
        out[a] = x
