"""Piecewise polynomials, which hold the warps and the tables of one-column densities.

Piece k spans breaks[k] to breaks[k + 1], and is Σᵢ coefficients[k, i]·sⁱ with s running from 0 to 1 across it.
The first and last pieces go on for ever.
"""

from collections.abc import Callable

import numpy as np

from densitas.arrays import Floats
from densitas.numerics.compiled import compiled, in_order

_LEAST_RISE = 1e-9  # of any interval of a spline, as a share of the greatest: it keeps the spline invertible


@in_order
def find(breaks: Floats, first: int, last: int, x: float) -> int:
    """The last k from `first` to `last` with breaks[k] ≤ x, or `first`. It has no branch to mispredict."""
    count = last - first + 1
    while count > 1:
        half = count >> 1
        first += half if breaks[np.uint64(first + half)] <= x else 0
        count -= half
    return first


@in_order
def horner(coefficients: Floats, k: int, s: float) -> float:
    """Piece k at s."""
    total = 0.0
    for i in range(coefficients.shape[1] - 1, -1, -1):
        total = total * s + coefficients[k, i]
    return total


@in_order
def solve(coefficients: Floats, k: int, value: float) -> float:
    """The s in [0, 1] at which the rising piece k takes `value`: Newton's method, kept inside a bracket."""
    low, high, s = 0.0, 1.0, 0.5
    for _ in range(60):
        total = slope = 0.0
        for i in range(coefficients.shape[1] - 1, -1, -1):
            slope = slope * s + total
            total = total * s + coefficients[k, i]
        step = (total - value) / slope
        if abs(step) < 1e-10:
            return min(max(s - step, 0.0), 1.0)
        low, high = (low, s) if total > value else (s, high)
        s = s - step if low < s - step < high else 0.5 * (low + high)
    return s


@compiled
def evaluate(breaks: Floats, coefficients: Floats, x: Floats, out: Floats) -> None:
    """NaN outside the breaks."""
    for i in range(len(x)):
        k = find(breaks, 0, len(breaks) - 2, x[i])
        s = (x[i] - breaks[k]) / (breaks[k + 1] - breaks[k])
        out[i] = horner(coefficients, k, s) if 0 <= s <= 1 else np.nan


@compiled
def invert(breaks: Floats, coefficients: Floats, values: Floats, out: Floats) -> None:
    """Where rising pieces take each of `values`."""
    starts = coefficients[:, 0].copy()
    for i in range(len(values)):
        k = find(starts, 0, len(starts) - 1, values[i])
        out[i] = breaks[k] + solve(coefficients, k, values[i]) * (breaks[k + 1] - breaks[k])


def integral(breaks: Floats, coefficients: Floats) -> Floats:
    """The coefficients of the integral from the first break."""
    terms = coefficients * np.diff(breaks)[:, None] / np.arange(1, coefficients.shape[1] + 1)
    out = np.zeros((len(terms), terms.shape[1] + 1))
    out[1:, 0], out[:, 1:] = np.cumsum(terms[:-1].sum(1)), terms
    return out


@compiled
def _from_cubic_spline(knots: Floats, controls: Floats) -> Floats:
    """The pieces between knots[3] and knots[-4] of a cubic B-spline: de Boor's recurrence, run on polynomials."""
    pieces = np.zeros((len(controls) - 3, 4))
    stage = np.zeros((4, 4))
    for k in range(len(pieces)):
        left, width = knots[k + 3], knots[k + 4] - knots[k + 3]
        for j in range(4):
            for i in range(4):
                stage[j, i] = 0.0 if i else controls[k + j]
        for level in range(1, 4):
            for j in range(3, level - 1, -1):
                start, span = knots[k + j], knots[k + j + 4 - level] - knots[k + j]
                for i in range(3, -1, -1):
                    value = stage[j - 1, i] + (left - start) / span * (stage[j, i] - stage[j - 1, i])
                    stage[j, i] = value + (width / span * (stage[j, i - 1] - stage[j - 1, i - 1]) if i else 0.0)
        for i in range(4):
            pieces[k, i] = stage[3, i]
    return pieces


def rising_spline(knots: Floats, target: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
    """The breaks and pieces of a quartic spline near the rising `target`, straight beyond the knots.

    Its slope is a cubic B-spline whose controls are the target's secants, so it rises too, whatever the knots.
    """
    steps = np.arange(1.0, 7.0)
    before, after = knots[0] - (knots[1] - knots[0]) * steps[::-1], knots[-1] + (knots[-1] - knots[-2]) * steps
    padded = np.concatenate([before, knots, after])
    first = padded[:-3]
    sites = first + ((padded[1:-2] - first) + (padded[2:-1] - first) + (padded[3:] - first)) / 4
    sites = sites[4:-4].clip(knots[0], knots[-1])
    rises = np.diff(target(sites))
    slopes = np.maximum(rises, _LEAST_RISE * rises.max()) / np.diff(sites)
    slopes = slopes[np.arange(-4, len(slopes) + 4).clip(0, len(slopes) - 1)]
    breaks = padded[3:-3]
    pieces = integral(breaks, _from_cubic_spline(padded, slopes))
    pieces[0, 2:] = pieces[-1, 2:] = 0
    pieces[:, 0] += target(knots[:1])[0] - pieces[3, 0]
    return breaks, pieces
