"""The peaks of a density, found by climbing from its own samples."""

from collections import deque

import numpy as np

from densitas.answers import Mode
from densitas.arrays import Floats, Ints
from densitas.inference.view import View

MIN_MASS = 0.01  # a peak that less of the probability climbs to is left out
# A peak is a ripple on a higher one unless the density between them dips by a share of its height. A slight peak is
# more likely to be noise, so that share is MIN_MASS over the peak's mass, kept within these limits.
MIN_DIPS = (0.1, 0.5)

_MOST_CLIMBERS, _FEWEST_CLIMBERS = 1000, 128
_SWEEP_NANOSECONDS = 5e7  # for the log-density at every climber; a costly model gets fewer of them
_MAX_STEPS = 150
_MEMORY = 8  # the steps that L-BFGS remembers
_NEIGHBOURS = 5
_CHASM = -np.log1p(-MIN_DIPS[1])  # a path that has dipped this far can merge nothing
# Where to look for a dip, from a peak to a higher one: closely at first, as the lower peak may be a narrow one.
_ALONG = np.concatenate([[0.002, 0.01, 0.03], np.arange(1, 14) / 14])


def modes(view: View) -> list[Mode]:
    """The peaks, highest first. If none has `MIN_MASS`, as for a KDE in many columns, the highest stands alone."""
    exact, view = view, view.smoothed
    climbers = int(np.clip(_SWEEP_NANOSECONDS / view.density.cost, _FEWEST_CLIMBERS, _MOST_CLIMBERS))
    starts = view.sample(climbers, np.random.default_rng(0))
    low, high = np.quantile(starts, [0.02, 0.98], axis=0)
    scale = np.where(high > low, (high - low) / 4, 1.0)
    points, mass = starts, np.full(climbers, 1 / climbers)
    # First every climber goes roughly to its top; then one for each peak of any note goes exactly there.
    for tolerance, least_mass in ((1e-3, MIN_MASS / 4), (1e-14, MIN_MASS)):
        points, heights, sharpness = _climb(view, points, scale, tolerance)
        peaks, mass = _distinct(points, heights, mass, sharpness, scale)
        mass = _merge_ripples(view, points[peaks], heights[peaks], mass, scale).round(12)
        kept = np.flatnonzero(mass >= least_mass) if mass.max() >= least_mass else np.array([0])
        points, heights, mass = points[peaks[kept]], heights[peaks[kept]], mass[kept]
    points = view.schema.decode(view.schema.encode(points)[0])
    heights = exact.log_density(points)
    points, heights, mass = (part[np.argsort(-heights, kind="stable")] for part in (points, heights, mass))
    with np.errstate(over="ignore"):
        return [Mode(x, float(h), float(np.exp(h)), float(m)) for x, h, m in zip(points, heights, mass, strict=True)]


def _climb(view: View, starts: Floats, scale: Floats, tolerance: float) -> tuple[Floats, Floats, Floats]:
    """Projected L-BFGS from every start at once, until a step promises under `tolerance` nats.

    Returns the points, their log-densities, and the curvature along each column there. Slopes, curvatures and steps
    are in units of `scale`. Steps are kept short, so that a climber seldom leaps a valley.
    """

    lower, upper = np.array([column.extent for column in view.numbers.values()]).T

    def survey(x: Floats) -> tuple[Floats, Floats, Floats]:
        height, slope, curvature = view.derivatives(x)
        blocked = ((x <= lower) & (slope < 0)) | ((x >= upper) & (slope > 0))
        return height, np.where(blocked, 0.0, slope * scale), np.abs(curvature) * scale * scale + 0.1

    points = starts.copy()
    heights, slopes, sharpness = survey(points)
    max_gain = 1 + points.shape[1] / 4  # a typical sample lies d/2 nats under its peak
    active, caution = np.arange(len(points)), np.ones(len(points))
    history: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
    for _ in range(_MAX_STEPS):
        x, slope = points[active], slopes[active]
        step = _quasi_newton(slope, sharpness[active], [(s[active], y[active]) for s, y in history])
        step[(slope == 0) & ((x <= lower) | (x >= upper))] = 0
        gain = _dot(step, slope)
        step *= caution[active, None] / np.maximum(1, np.maximum(gain / max_gain, 2 * np.abs(step).max(1)[:, None]))
        going = (gain[:, 0] * caution[active] > tolerance) & np.isfinite(step).all(axis=1)
        if not going.any():
            break
        active, x, slope = active[going], x[going], slope[going]
        trial = np.clip(x + step[going] * scale, lower, upper)
        height, new_slope, new_sharpness = survey(trial)

        rose = height > heights[active]
        moved = active[rose]
        s, y = np.zeros_like(points), np.zeros_like(points)
        s[moved], y[moved] = (trial - x)[rose] / scale, (slope - new_slope)[rose]
        history.append((s, y))
        for old_s, _ in history:  # after two failures in a row, what a climber remembers is misleading it
            old_s[active[~rose & (caution[active] == 0.25)]] = 0
        points[moved], heights[moved] = trial[rose], height[rose]
        slopes[moved], sharpness[moved] = new_slope[rose], new_sharpness[rose]
        caution[active] = np.where(rose, np.minimum(1, 4 * caution[active]), caution[active] / 4)
    return points, heights, sharpness


def _quasi_newton(slope: Floats, sharpness: Floats, history: list[tuple[Floats, Floats]]) -> Floats:
    """L-BFGS's two loops, row by row, over the diagonal 1/sharpness. Pairs with sᵀy ≤ 0 (no peak ahead) are skipped."""
    step, passes = slope.copy(), []
    for s, y in reversed(history):
        bend = _dot(s, y)
        rho = np.divide(1, bend, out=np.zeros_like(bend), where=bend > 1e-100)
        alpha = rho * _dot(s, step)
        step -= alpha * y
        passes.append((s, y, rho, alpha))
    step /= sharpness
    for s, y, rho, alpha in reversed(passes):
        step += (alpha - rho * _dot(y, step)) * s
    return step


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", a, b))[:, None]


def _distinct(tops: Floats, heights: Floats, mass: Floats, sharpness: Floats, scale: Floats) -> tuple[Ints, Floats]:
    """One climber for each place reached, highest first, and the mass of those within a tenth of its width."""
    left, peaks, masses = np.argsort(-heights), [], []
    while len(left):
        together = ((tops[left] - tops[left[0]]) / scale) ** 2 @ sharpness[left[0]] < 0.1**2
        together[0] = True
        peaks.append(left[0])
        masses.append(mass[left[together]].sum())
        left = left[~together]
    return np.array(peaks), np.array(masses)


def _merge_ripples(view: View, peaks: Floats, heights: Floats, mass: Floats, scale: Floats) -> Floats:
    """The mass of each peak (highest first), once every ripple has given its own to the peak that it lies on.

    Straight paths join each peak to its nearest higher ones. Taken from the highest pass down, a path merges two
    groups when the lower group's summit stands too little above the pass (Chazal, Guibas, Oudot and Skraba 2013).
    """
    paths = [
        (lower, higher)
        for lower in range(1, len(peaks))
        for higher in np.argsort(np.linalg.norm((peaks[:lower] - peaks[lower]) / scale, axis=1))[:_NEIGHBOURS]
    ]
    starts, ends = np.array(paths, dtype=np.int64).reshape(-1, 2).T
    passes = heights[starts]
    for share in _ALONG:
        open_ = passes > heights[starts] - _CHASM
        along = peaks[starts[open_]] + share * (peaks[ends[open_]] - peaks[starts[open_]])
        passes[open_] = np.minimum(passes[open_], view.log_density(along))

    owners, mass = np.arange(len(peaks)), mass.copy()
    for pass_height, one, other in sorted(zip(passes, starts, ends, strict=True), reverse=True):
        higher, lower = sorted((owners[one], owners[other]))
        if higher != lower and -np.expm1(pass_height - heights[lower]) < np.clip(MIN_MASS / mass[lower], *MIN_DIPS):
            owners[owners == lower] = higher
            mass[higher], mass[lower] = mass[higher] + mass[lower], 0
    return mass
