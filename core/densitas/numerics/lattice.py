"""A kernel sum over very many rows in one or two columns, read off a lattice.

Rows are spread onto the lattice by quintic B-splines, convolved with a Gaussian from which the splines' own blur is
taken off, and read back by the same splines. Every term is positive, so unlike an FFT's the error is relative, at any
depth. Where it could pass 1e-4 (1e-8 in one column), the answer is NaN and the caller takes the exact sum.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.hermite_e import hermeval

from densitas.arrays import Floats
from densitas.machine import cpu_count
from densitas.numerics.compiled import compiled, in_order
from densitas.numerics.parallel import for_blocks, parallel_map

_BLOCK = 64  # cells along an axis that one matrix product convolves: enough for BLAS to run at speed
_CELLS_PER_ROW = 32  # along an axis, at most, so that a few rows never pay for a vast lattice
_MOST_COPIES = 4  # of the lattice, onto each of which one thread spreads its share of the rows
_GATHER_NS = 40  # to read one point off the lattice


class _Design(NamedTuple):
    """How fine a lattice is, and where it is trusted."""

    per_bandwidth: int  # cells
    most_cells: int  # along an axis
    reach: int  # bandwidths, where the kernel is cut
    trusted_range: float  # bandwidths: the root mean square distance, along an axis, of the rows that make up a sum
    trusted_share: float  # of the total weight: smaller sums might feel the cut


# By the number of columns. Two must make do with far coarser cells, since their count is squared.
_DESIGNS = {1: _Design(40, 2**21, 12, 6.5, 1e-20), 2: _Design(5, 2**11, 9, 4.2, 1e-12)}


@in_order
def _spline(t: float) -> tuple[float, float, float, float, float, float]:
    """120 times the six quintic B-splines that are not zero at t in [0, 1)."""
    u = 1 - t
    return (
        u * u * u * u * u,
        1 + u * (5 + u * (10 + u * (10 + u * (5 - 5 * u)))),
        26 + u * (50 + u * (20 + u * (-20 + u * (-20 + 10 * u)))),
        26 + t * (50 + t * (20 + t * (-20 + t * (-20 + 10 * t)))),
        1 + t * (5 + t * (10 + t * (10 + t * (5 - 5 * t)))),
        t * t * t * t * t,
    )


@in_order
def _locate(points: Floats, i: int, frame: Floats) -> tuple[float, float]:
    """A point in cells. `frame` holds the data's centre, the upper triangular map to cells, and the centre's cell."""
    x = points[i, 0] - frame[0, 0]
    if points.shape[1] == 1:
        return x * frame[1, 0] + frame[2, 0], 0.0
    y = points[i, 1] - frame[0, 1]
    return x * frame[1, 0] + frame[3, 0], x * frame[1, 1] + y * frame[2, 1] + frame[3, 1]


@compiled
def _extent(points: Floats, frame: Floats) -> Floats:
    """The lower and the upper corner, in cells, of the box that holds the points and the origin."""
    x_low = y_low = x_high = y_high = 0.0
    for i in range(len(points)):
        x, y = _locate(points, i, frame)
        x_low, x_high, y_low, y_high = min(x_low, x), max(x_high, x), min(y_low, y), max(y_high, y)
    return np.array([[x_low, y_low], [x_high, y_high]])


@compiled
def _spread(points: Floats, weights: Floats, frame: Floats, cells: Floats) -> None:
    """Add each point's weight to the six cells around it on each axis. `weights` may be empty, for equal ones."""
    height, width = cells.shape
    flat = cells.reshape(-1)
    for i in range(len(points)):
        x, y = _locate(points, i, frame)
        if not (0 <= x < height - 6 and (width == 1 or 0 <= y < width - 6)):
            continue
        weight = weights[i] if len(weights) else 1.0
        down, across = _spline(x - int(x)), _spline(y - int(y))
        for a in range(6):
            start, share = np.uint64((int(x) + a) * width + int(y)), weight * down[a]
            if width == 1:
                flat[start] += share
            else:
                for b in range(6):
                    flat[start + np.uint64(b)] += share * across[b]


@compiled
def _gather(points: Floats, frame: Floats, cells: Floats, margin: int, floor: float, bend: float, out: Floats) -> None:
    """Interpolate. It is NaN within `margin` cells of an edge, under `floor`, or where the sum curves past `bend`."""
    height, width = cells.shape
    for i in range(len(points)):
        x, y = _locate(points, i, frame)
        out[i] = np.nan
        if not (margin <= x < height - margin and (width == 1 or margin <= y < width - margin)):
            continue
        row, column = int(x), int(y)
        down, across = _spline(x - row), _spline(y - column)
        total = 0.0
        if width == 1:
            middle, sides = cells[row + 2, 0], cells[row + 1, 0] + cells[row + 3, 0]
            for a in range(6):
                total += down[a] * cells[row + a, 0]
        else:
            middle = cells[row + 2, column + 2]
            sides = max(
                cells[row + 1, column + 2] + cells[row + 3, column + 2],
                cells[row + 2, column + 1] + cells[row + 2, column + 3],
            )
            for a in range(6):
                for b in range(6):
                    total += down[a] * across[b] * cells[row + a, column + b]
        # The second difference over the value is the mean squared distance of the rows that contribute.
        if total > floor and sides < bend * middle:
            out[i] = total


def _kernel(per_bandwidth: int, reach: int) -> Floats:
    """Taps that, blurred by two quintic splines, give exp(−r²/2). The splines' cumulants are 1, −1/10 and 1/21."""
    offsets = np.arange(-reach * per_bandwidth, reach * per_bandwidth + 1)
    sd = np.sqrt(per_bandwidth**2 - 1.0)
    fourth, sixth = 0.1 / 24 / sd**4, -1 / 21 / 720 / sd**6
    correction = hermeval(offsets / sd, [1, 0, 0, 0, fourth, 0, sixth, 0, fourth**2 / 2])
    return np.asarray(np.exp(-0.5 * (offsets / sd) ** 2) * correction * per_bandwidth / sd / 120**2)


def _convolve_down(cells: Floats, taps: Floats) -> Floats:
    """Convolve along the first axis, as products with one block of the banded matrix."""
    span = _BLOCK + len(taps) - 1
    band = sliding_window_view(np.pad(taps, _BLOCK - 1), span)[::-1].copy()
    padded = np.pad(cells, ((len(taps) // 2, len(taps) // 2), (0, 0)))
    windows = sliding_window_view(padded, span, axis=0)[::_BLOCK].transpose(0, 2, 1)
    out = np.empty((len(windows), _BLOCK, cells.shape[1]))
    for_blocks(lambda part: np.matmul(band, windows[part], out=out[part]), len(windows), out[0].size * span / 16)
    return out.reshape(cells.shape)


@dataclass(frozen=True)
class Lattice:
    """A kernel sum, tabulated."""

    frame: Floats  # where the cells lie: see `_locate`
    cells: Floats  # (height, width), with a width of 1 for one column
    total_weight: float

    @classmethod
    def of(cls, rows: Floats, weights: Floats | None, centre: Floats, whitening: Floats) -> Self:
        """For the sum Σₐ weightₐ·exp(−|(x − rowₐ)·whitening|²/2). Far rows of heavy tails may be left off it."""
        n, d = rows.shape
        per_bandwidth, most_cells, reach, trusted_range, _ = _DESIGNS[d]
        half = min(most_cells, _CELLS_PER_ROW * n) / 2
        frame = np.vstack([centre, whitening * per_bandwidth, np.zeros(d)])
        low, high = _extent(rows, frame)[:, :d]
        padding = (reach + trusted_range) * per_bandwidth + 6
        frame[-1] = np.minimum(padding - low, half)
        sizes = [_BLOCK * int(size / _BLOCK + 1) for size in frame[-1] + np.minimum(high + padding, half)]

        def spread(part: slice) -> Floats:
            cells = np.zeros((sizes[0], sizes[1] if d == 2 else 1))
            _spread(rows[part], np.empty(0) if weights is None else weights[part], frame, cells)
            return cells

        share = -(-n // min(cpu_count(), _MOST_COPIES))
        cells, *others = parallel_map(spread, (slice(start, start + share) for start in range(0, n, share)))
        for other in others:
            cells += other
        taps = _kernel(per_bandwidth, reach)
        cells = _convolve_down(cells, taps)
        if d == 2:
            cells = np.ascontiguousarray(_convolve_down(cells.T, taps).T)
        return cls(frame, cells, float(n if weights is None else weights.sum()))

    def log_sums(self, points: Floats) -> Floats:
        """The logarithm of the sum at each point; NaN where the lattice is not to be trusted."""
        per_bandwidth, _, reach, trusted_range, trusted_share = _DESIGNS[points.shape[1]]
        margin, floor = reach * per_bandwidth + 6, trusted_share * self.total_weight
        bend = 2 + (trusted_range**2 - 1) / per_bandwidth**2
        out = np.empty(len(points))
        for_blocks(
            lambda part: _gather(points[part], self.frame, self.cells, margin, floor, bend, out[part]),
            len(points),
            _GATHER_NS,
        )
        return np.log(out, out=out)
