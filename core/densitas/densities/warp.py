"""A smooth, rising map of each column onto the whole line.

A column is first opened at its bounds, by t = x + κ·log(1 − e^(−(x − lower)/κ)) and its mirror image, which leaves it
as it is a few κ inside. Then it goes through a quartic spline, which is straight beyond the data. States, and
unobserved cells, pass through unchanged.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, in_order
from densitas.numerics.parallel import for_blocks
from densitas.numerics.pieces import find, solve
from densitas.stored import Stored

# The columns of `edges`. A point nearer to a bound than its inset is treated as lying at the inset.
LOWER, UPPER, KAPPA, LOWER_INSET, UPPER_INSET = range(5)
_FARTHEST = 1e140  # piece widths: its square is still a float
LEAST_INSET = 1e-280  # of κ, so that the warp's slope there is a float. A column of p-values may need it all
_INSET_MASS = 0.003  # the most that the flat sliver at a bound may hold, and so the most by which it mis-normalises


@in_order
def _open(x: float, edges: Floats, j: int) -> tuple[float, float, float, float]:
    """t and its first three derivatives."""
    t, t1, t2, t3, kappa = x, 1.0, 0.0, 0.0, edges[j, KAPPA]
    for side in range(2):
        sign = 1 - 2 * side
        gap = sign * (x - edges[j, LOWER + side])
        if gap < 40 * kappa:
            inset = max(gap, edges[j, LOWER_INSET + side])
            rest = -math.expm1(-inset / kappa)
            odds = (1 - rest) / rest
            t += sign * (inset - gap + kappa * math.log(rest))
            t1 += odds
            t2 -= sign * odds * (1 + odds) / kappa
            t3 += odds * (1 + odds) * (1 + 2 * odds) / kappa**2
    return t, t1, t2, t3


@in_order
def _close(t: float, edges: Floats, j: int) -> float:
    """The x that opens to t. In terms of g = (x − lower)/κ, with w = (upper − lower)/κ, it has a closed form."""
    lower, upper, kappa = edges[j, LOWER], edges[j, UPPER], edges[j, KAPPA]
    if lower == -np.inf and upper == np.inf:
        return t
    sign, near = (1.0, lower) if t - lower < upper - t else (-1.0, upper)
    y, w = sign * (t - near) / kappa, (upper - lower) / kappa
    if y > 40:
        return t
    # eʸ = (eᵍ − 1)/(1 − eᵍ⁻ʷ)
    return float(near + sign * kappa * (math.log1p(math.exp(y)) - math.log1p(math.exp(y - w))))


@compiled
def open_column(x: Floats, edges: Floats, j: int) -> Floats:
    """Values of column j, opened at its bounds."""
    out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = _open(x[i], edges, j)[0]
    return out


@compiled
def _forward(
    x: Floats, edges: Floats, starts: Ints, breaks: Floats, c: Floats, z: Floats, out: Floats, derivatives: Floats
) -> None:
    """z and the log-Jacobian, which is −∞ outside the bounds. Any `derivatives` get z′, z″/z′ and z‴/z′."""
    for i in range(len(x)):
        log_jacobian, product = 0.0, 1.0
        for j in range(x.shape[1]):
            if j >= len(edges) or x[i, j] != x[i, j]:
                z[i, j] = x[i, j]
                continue
            if not edges[j, LOWER] <= x[i, j] <= edges[j, UPPER]:
                log_jacobian = -np.inf
            t, t1, t2, t3 = _open(x[i, j], edges, j)
            k = find(breaks, starts[j], starts[j + 1] - 2, t)
            rate = 1 / (breaks[k + 1] - breaks[k])
            s = min(max((t - breaks[k]) * rate, -_FARTHEST), _FARTHEST)
            z[i, j] = c[k, 0] + s * (c[k, 1] + s * (c[k, 2] + s * (c[k, 3] + s * c[k, 4])))
            slope = c[k, 1] + s * (2 * c[k, 2] + s * (3 * c[k, 3] + s * 4 * c[k, 4]))
            product *= slope * rate * t1
            if not 1e-100 < product < 1e100:
                log_jacobian, product = log_jacobian + math.log(product), 1.0
            if len(derivatives):
                second = (2 * c[k, 2] + s * (6 * c[k, 3] + s * 12 * c[k, 4])) * rate / slope
                third = (6 * c[k, 3] + s * 24 * c[k, 4]) * rate * rate / slope
                derivatives[i, 0, j] = slope * rate * t1
                derivatives[i, 1, j] = second * t1 + t2 / t1
                derivatives[i, 2, j] = third * t1 * t1 + 3 * second * t2 + t3 / t1
        out[i] = log_jacobian + math.log(product)


@compiled
def _inverse(z: Floats, edges: Floats, starts: Ints, breaks: Floats, c: Floats, x: Floats) -> None:
    levels = c[:, 0].copy()
    for i in range(len(z)):
        for j in range(z.shape[1]):
            if j >= len(edges) or z[i, j] != z[i, j]:
                x[i, j] = z[i, j]
                continue
            k = find(levels, starts[j], starts[j + 1] - 2, z[i, j])
            straight = k == starts[j] or k == starts[j + 1] - 2
            s = (z[i, j] - c[k, 0]) / c[k, 1] if straight else solve(c, k, z[i, j])
            x[i, j] = _close(breaks[k] + s * (breaks[k + 1] - breaks[k]), edges, j)


_NO_DERIVATIVES = np.empty((0, 3, 0))


@dataclass(frozen=True, eq=False)
class Warp(Stored, kind="warp"):
    """A warp for each of d numeric columns."""

    edges: Floats  # (d, 5)
    starts: Ints  # (d + 1,): column j has breaks[starts[j]:starts[j + 1]], and one piece fewer
    breaks: Floats
    pieces: Floats  # (breaks, 5), as in numerics.pieces; each column's last row is padding

    @classmethod
    def of(cls, edges: Floats, splines: Sequence[tuple[Floats, Floats]]) -> Self:
        """From each column's breaks and pieces, of which the first and last are straight."""
        starts = np.cumsum([0, *(len(breaks) for breaks, _ in splines)])
        pieces = [part for _, pieces in splines for part in (pieces, np.zeros((1, 5)))]
        breaks = [breaks for breaks, _ in splines]
        return cls(edges, starts, np.concatenate([np.empty(0), *breaks]), np.concatenate([np.empty((0, 5)), *pieces]))

    @cached_property
    def _arrays(self) -> tuple[Floats, Ints, Floats, Floats]:
        return self.edges, self.starts, self.breaks, self.pieces

    @cached_property
    def cost(self) -> float:
        """Rough nanoseconds a row."""
        return 20.0 * (1 + len(self.edges))

    def select(self, columns: Ints) -> Self:
        """The warp of some columns of a batch, of which any states are passed over."""
        columns = columns[columns < len(self.edges)]
        parts = [slice(self.starts[j], self.starts[j + 1]) for j in columns]
        return self.of(self.edges[columns], [(self.breaks[part], self.pieces[part][:-1]) for part in parts])

    def forward(self, x: Floats, derivatives: Floats = _NO_DERIVATIVES) -> tuple[Floats, Floats]:
        """z and the log-Jacobian. `derivatives`, (n, 3, d), is given z′, z″/z′ and z‴/z′."""
        z, log_jacobian = np.empty(x.shape), np.empty(len(x))
        for_blocks(
            lambda rows: _forward(x[rows], *self._arrays, z[rows], log_jacobian[rows], derivatives[rows]),
            len(x),
            self.cost,
        )
        return z, log_jacobian

    def inverse(self, z: Floats) -> Floats:
        """The x that `forward` takes to z."""
        x = np.empty(z.shape)
        for_blocks(lambda rows: _inverse(z[rows], *self._arrays, x[rows]), len(z), 4 * self.cost)
        return x

    def covering(self, samples: Floats) -> Self:
        """With insets small enough that they hold almost none of the `samples`, which are in the warped space.

        The density is flat across an inset, so it integrates to 1 only if little mass truly lies there.
        """
        edges = self.edges.copy()
        extremes = self.inverse(np.quantile(samples[:, : len(edges)], [_INSET_MASS, 1 - _INSET_MASS], axis=0))
        bounds = edges[:, [LOWER, UPPER]]
        least = np.maximum(
            4 * np.spacing(np.abs(np.nan_to_num(bounds, posinf=0, neginf=0))), LEAST_INSET * edges[:, [KAPPA]]
        )
        edges[:, LOWER_INSET:] = np.maximum(np.minimum(edges[:, LOWER_INSET:], np.abs(extremes.T - bounds)), least)
        return replace(self, edges=edges)

    def landmarks(self, latent: Floats) -> Floats:
        """For a one-column warp: the `latent` marks, the spline's knots, and marks that close in on each bound."""
        marks = self.inverse(np.r_[latent, self.pieces[1:-1, 0]][:, None].copy())[:, 0]
        lower, upper, kappa, lower_inset, upper_inset = self.edges[0]
        for bound, inset, sign in ((lower, lower_inset, 1), (upper, upper_inset, -1)):
            if np.isfinite(bound):
                marks = np.r_[marks, bound + sign * np.geomspace(inset, kappa, 2 + int(abs(math.log(kappa / inset))))]
        return np.unique(marks)
