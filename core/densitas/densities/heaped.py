"""A density whose columns are heaped at favoured values, such as round prices; and its shape without the heaps."""

from dataclasses import dataclass

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Density
from densitas.densities.warp import LOWER, UPPER, Warp
from densitas.densities.warped import Warped
from densitas.numerics.pieces import rising_spline

BLUR_PER_IQR = 0.2  # the standard deviation that levels heaps. It is Silverman's bandwidth for about 400 rows
_BLUR_PER_GAP = 0.5  # between heaps, at least. Gaussians this wide on evenly spaced values are level within 1.5%
_SPREAD_SAMPLES = 2000  # which find an interquartile range to about 3%
_MOST_QUARTERS = 4  # times the shortest range of a quarter of the rows, in a spread. A normal's is 2.1 times it
_REACH = 4  # standard deviations, beyond which a blur adds nothing
_POINTS_PER_BLUR, _POINTS_PER_KNOT = 16, 8  # at which a warp is read, for each standard deviation and each new knot
_MOST_BLURS = 1000  # standard deviations from the first heap to the last, which bounds the knots
_INSIDE = 0.01  # standard deviations by which a blurred warp's ends are drawn in, so that neither passes a bound


@dataclass(frozen=True, eq=False)
class Heaped(Warped, kind="heaped"):
    """A density behind a piecewise linear warp that widens each heap's cell, at the expense of the values around it."""

    def smoothed(self, columns: Ints) -> Density:
        """The warp is blurred, not dropped: it evens out the rows across many heaps, so it holds part of the shape."""
        samples, splines = self.sample(_SPREAD_SAMPLES, np.random.default_rng(0)), []
        bounds = (self.latent if isinstance(self.latent, Warped) else self).warp.edges[:, [LOWER, UPPER]]
        for j in range(self.n_numbers):
            splines.append(_without_heaps(self.warp.select(np.array([j])), _spread(samples[:, j]), bounds[j]))
        return Warped(Warp.of(self.warp.edges, splines), self.latent.smoothed(columns))


def _without_heaps(warp: Warp, spread: float, bounds: Floats) -> tuple[Floats, Floats]:
    """The breaks and pieces of a smooth warp that follows one column's."""
    breaks = warp.breaks
    if len(breaks) == 2:  # one straight piece, so no heaps
        return breaks, warp.pieces[:1]
    first, last = breaks[1], breaks[-2]
    width = max(BLUR_PER_IQR * spread, _BLUR_PER_GAP * float(np.median(breaks[2:] - breaks[:-2])))
    least = (last - first) / _MOST_BLURS
    if least > width / BLUR_PER_IQR:  # the heaps reach so far that no affordable spline could follow the shape
        return np.array([0.0, 1.0]), np.array([[0.0, 1, 0, 0, 0]])
    width = max(width, least)
    start, stop = np.clip([first - _REACH * width, last + _REACH * width], *bounds)
    return _blurred_spline(warp, start, stop, width)


def _spread(values: Floats) -> float:
    """The interquartile range; or less, where that would span the empty stretch between two far-apart modes."""
    ordered, quarter = np.sort(values), len(values) // 4
    shortest_quarter = (ordered[quarter:] - ordered[:-quarter]).min()
    return float(min(ordered[-quarter] - ordered[quarter], _MOST_QUARTERS * shortest_quarter))


def _blurred_spline(warp: Warp, start: float, stop: float, width: float) -> tuple[Floats, Floats]:
    """A one-column warp, convolved with a Gaussian. It is mirrored at `start` and `stop`, so those stay in place."""
    intervals = max(int((stop - start) / width * _POINTS_PER_BLUR / _POINTS_PER_KNOT), _POINTS_PER_KNOT)
    x, step = np.linspace(start, stop, intervals * _POINTS_PER_KNOT + 1, retstep=True)
    reach = min(int(_REACH * width / step), _REACH * len(x))
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) * step / width) ** 2)
    mirrored = np.pad(warp.forward(x[:, None].copy())[0][:, 0] - x, reach, "reflect", reflect_type="odd")
    shifts = np.convolve(mirrored, kernel / kernel.sum(), "valid")
    shifts += _INSIDE * min(width, stop - start) * np.linspace(1, -1, len(x))
    return rising_spline(x[::_POINTS_PER_KNOT], lambda t: t + np.interp(t, x, shifts))
