"""Sums of Gaussian kernels, tiled and threaded: the routine under KDE, SME and AME.

Distances come from direct differences, never from expanded squares, so that offsets and far clusters cost no digits.
The kernels' centres are called sources. They are held column by column, in tiles that fit the L1 cache, and each
loop runs along a tile in SIMD lanes.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import LN2, LOG2E, TINIEST_POWER, compiled, exp, exp2
from densitas.numerics.parallel import for_blocks

TILE_ROWS = 256  # sources in a tile, at most: with a few columns, they fit the L1 cache
_LANES = 16  # a tile's width is a multiple of this, so that its loops have no scalar remainder
_QUERY_BLOCK = 32  # points that visit a tile while it is in the cache
_NO_WEIGHT = -1e308  # the log-weight of the sources that only fill a tile
LEAST_EXPONENT = -200.0  # under which a kernel is 0, since products of smaller ones would be slow subnormals
_LEAST_POWER = -400.0  # likewise, in powers of two, for a term that is never squared
_POWER_ROUNDING = 2e-15  # the relative error of an exponent
_VARIANCE_ROUNDING = 1e-14  # of the squared mean, under which nothing is left of a variance but rounding
_SAFE_SUM = 2.0 ** (TINIEST_POWER + 100)  # above this, the terms that exp2 held at its floor do not matter
_NEGLIGIBLE_POWER = 70.0  # 2⁻⁷⁰ of the largest term: ten million such terms add 1e-14


@compiled
def squared_distances(points: Floats, i: int, sources: Floats, out: Floats) -> None:
    """|points[i] − sources[:, a]|² for each a. Four columns a pass keep the loop bound by arithmetic, not by loads."""
    d, m = sources.shape
    j = d % 4 or 4
    x0, x1, x2, x3 = points[i, 0], points[i, min(1, d - 1)], points[i, min(2, d - 1)], points[i, min(3, d - 1)]
    for a in range(m):
        total = (x0 - sources[0, a]) ** 2
        if j > 1:
            total += (x1 - sources[1, a]) ** 2
        if j > 2:
            total += (x2 - sources[2, a]) ** 2
        if j > 3:
            total += (x3 - sources[3, a]) ** 2
        out[a] = total
    while j < d:
        x0, x1, x2, x3 = points[i, j], points[i, j + 1], points[i, j + 2], points[i, j + 3]
        s0, s1, s2, s3 = sources[j], sources[j + 1], sources[j + 2], sources[j + 3]
        for a in range(m):
            out[a] += (x0 - s0[a]) ** 2 + (x1 - s1[a]) ** 2 + (x2 - s2[a]) ** 2 + (x3 - s3[a]) ** 2
        j += 4


@compiled
def _fill_matrices(points: Floats, sources: Floats, s: float, kernel: Floats, distances: Floats) -> None:
    for i in range(len(points)):
        row = distances[i]
        squared_distances(points, i, sources, row)
        for a in range(len(row)):
            exponent = -s * row[a]
            kernel[i, a] = exp(exponent) if exponent > LEAST_EXPONENT else 0.0


def kernel_matrices(points: Floats, centres: Floats, s: float) -> tuple[Floats, Floats]:
    """K = exp(−s·D) and the squared distances D, each (points, centres)."""
    sources = np.ascontiguousarray(centres.T)
    kernel, distances = np.empty((2, len(points), len(centres)))
    for_blocks(
        lambda rows: _fill_matrices(points[rows], sources, s, kernel[rows], distances[rows]), len(points), centres.size
    )
    return kernel, distances


@compiled
def _sum_tile(distances: Floats, offsets: Floats, rates: Floats, scale: float, shift: float) -> float:
    total = 0.0
    for a in range(len(distances)):
        total += exp2(offsets[a] - shift - scale * rates[a] * distances[a])
    return total


@compiled
def _plain_sums(points: Floats, tiles: Floats, offsets: Floats, rates: Floats, scales: Floats, out: Floats) -> None:
    """One tile of distances serves every scale."""
    distances = np.empty(tiles.shape[2])
    for start in range(0, len(points), _QUERY_BLOCK):
        for t in range(len(tiles)):
            tile, offset, rate = tiles[t], offsets[t], rates[t]
            for i in range(start, min(start + _QUERY_BLOCK, len(points))):
                squared_distances(points, i, tile, distances)
                for b in range(len(scales)):
                    out[i, b] += _sum_tile(distances, offset, rate, scales[b], 0.0)


@compiled
def _shifted_sums(
    points: Floats,
    tiles: Floats,
    offsets: Floats,
    rates: Floats,
    boxes: Floats,
    scale: float,
    skip: Ints,
    out: Floats,
) -> None:
    """log₂ of each sum, shifted by its largest term so that it cannot underflow. Far tiles are passed over."""
    count, d, width = tiles.shape
    distances, bounds = np.empty(width), np.empty(count)
    for i in range(len(points)):
        bounds[:] = 0.0
        for j in range(d):
            for t in range(count):
                bounds[t] += max(boxes[j, t] - points[i, j], points[i, j] - boxes[d + j, t], 0.0) ** 2
        nearest = 0
        for t in range(count):
            bounds[t] = boxes[2 * d, t] - scale * boxes[2 * d + 1, t] * bounds[t]
            if bounds[t] > bounds[nearest]:
                nearest = t
        top, total = _NO_WEIGHT, 0.0
        for step in range(count):
            t = nearest + step - (count if nearest + step >= count else 0)
            if bounds[t] < top - _NEGLIGIBLE_POWER:
                continue
            squared_distances(points, i, tiles[t], distances)
            if skip[i] // width == t:
                distances[skip[i] % width] = np.inf
            previous = top
            for a in range(width):
                distances[a] = offsets[t, a] - scale * rates[t, a] * distances[a]
                top = max(top, distances[a])
            total *= exp2(previous - top)
            for a in range(width):
                total += exp2(distances[a] - top)
        out[i] = top + math.log2(total)


@compiled
def _moments(
    points: Floats, tiles: Floats, offsets: Floats, rates: Floats, mapping: Floats, shifts: Floats, out: Floats
) -> None:
    """With v = precision·(source − point)·mapping, each point's kernel-weighted sums of v, v², precision and 1.

    `shifts` holds each point times `mapping`, and then log₂ of its sum, by which its terms are divided.
    """
    count, d, width = tiles.shape
    terms, mapped = np.empty(width), np.empty((d, width))
    for t in range(count):
        tile = tiles[t]
        mapped[:] = 0.0
        for j in range(d):
            for k in range(d):
                if mapping[k, j] != 0:
                    for a in range(width):
                        mapped[j, a] += mapping[k, j] * tile[k, a]
        for i in range(len(points)):
            squared_distances(points, i, tile, terms)
            total = precision = 0.0
            for a in range(width):
                power = offsets[t, a] - rates[t, a] * terms[a] - shifts[i, d]
                term = exp2(min(power, 0.0)) if power > _LEAST_POWER else 0.0
                total += term
                terms[a] = term * rates[t, a] * (2 * LN2)
                precision += terms[a]
            out[i, 2 * d] += precision
            out[i, 2 * d + 1] += total
            for j in range(d):
                first = second = 0.0
                for a in range(width):
                    step = mapped[j, a] - shifts[i, j]
                    first += terms[a] * step
                    second += terms[a] * step * step * rates[t, a]
                out[i, j] += first
                out[i, d + j] += second * (2 * LN2)


@dataclass(frozen=True)
class Sources:
    """The sum S(x) = Σₐ weightₐ·exp(−precisionₐ·|x − sourceₐ|²/2), laid out for the loops above, in powers of two."""

    tiles: Floats  # (tiles, d, width)
    offsets: Floats  # (tiles, width): log₂ of each weight over the largest
    rates: Floats  # (tiles, width): by how much log₂ of each term falls for a unit of squared distance
    log_top: float  # the largest log-weight

    @classmethod
    def of(cls, points: Floats, log_weights: Floats, precisions: Floats | None = None) -> Self:
        """From the (n, d) sources, and the logarithm of each one's weight. No `precisions` stands for ones."""
        n, d = points.shape
        count = math.ceil(n / TILE_ROWS)
        width = _LANES * math.ceil(n / (_LANES * count))
        padded = np.concatenate([points, np.broadcast_to(points[-1], (count * width - n, d))])
        log_top = float(log_weights.max())
        offsets, rates = np.full(count * width, _NO_WEIGHT), np.full(count * width, LOG2E / 2)
        offsets[:n] = (log_weights - log_top) * LOG2E
        if precisions is not None:
            rates[:n] *= precisions
        tiles = np.ascontiguousarray(padded.reshape(count, width, d).transpose(0, 2, 1))
        return cls(tiles, offsets.reshape(count, width), rates.reshape(count, width), log_top)

    @property
    def cost(self) -> float:
        """Rough nanoseconds a point."""
        return float(self.offsets.size + self.tiles.size / 12)

    @cached_property
    def _boxes(self) -> Floats:
        """Per tile: its box, its largest offset and its smallest rate, which together bound its terms."""
        return np.vstack([self.tiles.min(2).T, self.tiles.max(2).T, self.offsets.max(1), self.rates.min(1)]).copy()

    def log_sums(self, points: Floats, scales: Floats) -> Floats:
        """log S, (points, scales), with every precision multiplied by each scale in turn."""
        sums = np.zeros((len(points), len(scales)))
        for_blocks(
            lambda rows: _plain_sums(points[rows], self.tiles, self.offsets, self.rates, scales, sums[rows]),
            len(points),
            self.cost * len(scales),
        )
        result = np.log(sums)
        result += self.log_top
        if len(sums) and sums.min() < _SAFE_SUM:
            for b, scale in enumerate(scales):
                far = np.flatnonzero(sums[:, b] < _SAFE_SUM)
                result[far, b] = self.pruned_log_sums(points[far], scale)
        return result

    def pruned_log_sums(self, points: Floats, scale: float = 1.0, skip: Ints | None = None) -> Floats:
        """log S at any distance, less each point's source `skip`. It is quick when each tile is compact."""
        out, boxes = np.empty(len(points)), self._boxes
        skipped = np.full(len(points), -1) if skip is None else skip
        for_blocks(
            lambda rows: _shifted_sums(
                points[rows], self.tiles, self.offsets, self.rates, boxes, scale, skipped[rows], out[rows]
            ),
            len(points),
            self.cost,
        )
        return out * LN2 + self.log_top

    def derivatives(self, points: Floats, whitening: Floats) -> tuple[Floats, Floats, Floats]:
        """log S, and its gradient and Hessian diagonal with respect to x, where points = x·whitening."""
        n, d = points.shape
        log_sums = self.log_sums(points, np.ones(1))
        mapping = np.ascontiguousarray(whitening.T)
        # Far away, rounding in the exponents is large: the slack keeps the largest term from being lost to it.
        powers = (log_sums - self.log_top) * LOG2E
        shifts = np.column_stack([points @ mapping, powers - _POWER_ROUNDING * np.abs(powers)])
        out = np.zeros((n, 2 * d + 2))
        for_blocks(
            lambda rows: _moments(points[rows], self.tiles, self.offsets, self.rates, mapping, shifts[rows], out[rows]),
            n,
            3 * self.cost,
        )
        out /= out[:, -1:]
        gradient = out[:, :d]
        spread = out[:, d : 2 * d] - gradient**2
        spread[spread < _VARIANCE_ROUNDING * gradient**2] = 0.0
        return log_sums[:, 0], gradient, spread - out[:, 2 * d, None] * (whitening**2).sum(1)
