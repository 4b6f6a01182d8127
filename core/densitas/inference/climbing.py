"""Going uphill on the log-density of some numbers, from many points at once."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from densitas.arrays import Bools, Floats, Ints
from densitas.inference.view import View
from densitas.schema import NumberColumn

_MAX_STEPS = 150  # after which a climber stays where it is
_MEMORY = 8  # the steps that L-BFGS remembers
_LONGEST_STEP = 0.5  # in any column, in units of its scale, so that a climber seldom leaps a valley
_LEAST_CURVATURE = 0.1  # added to each, so that a flat or convex stretch gives a finite step
_BACKTRACK = 4  # by which a failed step is shortened, and a shortened one grows again
_LEAST_BEND = 1e-100  # sᵀy, under which a remembered step shows no peak ahead


class Summits(NamedTuple):
    """Where n climbers stopped."""

    points: Floats  # (n, d)
    heights: Floats  # (n,): the log-density
    curvatures: Floats  # (n, d): how sharply it bends along each column, in units of the scale


@dataclass(frozen=True)
class Terrain:
    """The log-density of a view of numbers. Slopes, curvatures and distances are in units of each column's `scale`."""

    view: View
    scale: Floats
    heaps: tuple[Floats, ...]  # for each column, the point masses that climbers are kept off

    @classmethod
    def of(cls, view: View, samples: Floats, heaps: tuple[Floats, ...]) -> "Terrain":
        """Each column's scale is about the standard deviation of its `samples`, away from any point masses."""
        unit = cls(view, np.ones(len(view.columns)), heaps)
        scale = []
        for offsets, at_mass in zip(unit.offsets(samples[:1], samples).T, unit.at_masses(samples).T, strict=True):
            rest = offsets if at_mass.all() else offsets[~at_mass]
            scale.append(np.ptp(np.quantile(rest, [0.02, 0.98])) / 4 or 1.0)
        return cls(view, np.array(scale), heaps)

    @cached_property
    def _columns(self) -> list[NumberColumn]:
        return list(self.view.numbers.values())

    @cached_property
    def _limits(self) -> Floats:
        """(2, d): how far a number may slide. It stops short of a point mass, which is reached only by `hop`."""
        limits = np.array([(-np.inf, np.inf) if column.period else column.limits for column in self._columns])
        for ends, column in zip(limits, self._columns, strict=True):
            for mass, width in zip(column.masses, column.mass_widths, strict=True):
                ends[:] = np.where(np.abs(ends - mass) <= width / 2, mass + np.array([width, -width]), ends)
        return np.asarray(limits.T)

    def offsets(self, starts: Floats, ends: Floats) -> Floats:
        """From `starts` to `ends`, the short way round in a periodic column. They are in the columns' own units."""
        offsets = ends - starts
        for j, column in enumerate(self._columns):
            if column.period is not None:
                offsets[..., j] -= column.period.length * np.rint(offsets[..., j] / column.period.length)
        return offsets

    def at_masses(self, points: Floats) -> Bools:
        """Whether each cell is at a point mass, or in a column that has nothing else."""
        found = np.zeros(points.shape, bool)
        for j, column in enumerate(self._columns):
            if len(column.masses):
                mass, width = _nearest_mass(column, points[:, j])
                found[:, j] = (np.abs(points[:, j] - mass) <= width / 2) | (not column.has_number)
        return found

    def off_heaps(self, points: Floats) -> Floats:
        """The points, with any cell that is on a heap moved to the next rounding step."""
        points = points.copy()
        for j, column in enumerate(self._columns):
            if len(self.heaps[j]):
                mass, width = _nearest_mass(column, points[:, j])
                is_on = np.isin(mass, self.heaps[j]) & (np.abs(points[:, j] - mass) <= width / 2)
                points[is_on, j] = (mass + width)[is_on]
        return points

    def hop(self, points: Floats, heights: Floats) -> Floats:
        """Move each point onto or off a point mass, one rounding step at a time, for as long as that takes it up.

        The density has no slope there. So this is how 0 gives way to a likelier 1, and one rating to the next.
        """
        points, heights, active = points.copy(), heights.copy(), np.arange(len(points))
        while len(active):
            trials, owners = self._neighbours(points[active])
            trial_heights = self.view.log_density(trials)
            rising = np.flatnonzero(trial_heights > heights[active[owners]])
            rising = rising[np.argsort(-trial_heights[rising], kind="stable")]
            moved, best = np.unique(owners[rising], return_index=True)
            active = active[moved]
            points[active], heights[active] = trials[rising[best]], trial_heights[rising[best]]
        return points

    def _neighbours(self, points: Floats) -> tuple[Floats, Ints]:
        """Copies of the points with one cell moved off its mass, or onto one beside it; and whose each copy is."""
        owners, trials = [np.empty(0, np.int64)], [points[:0]]
        for j, column in enumerate(self._columns):
            if not len(column.masses):
                continue
            mass, width = _nearest_mass(column, points[:, j])
            distance, (lower, upper) = np.abs(points[:, j] - mass) / width, column.extent
            is_on, is_beside = distance <= 0.5, (distance > 0.5) & (distance < 1.5) & ~np.isin(mass, self.heaps[j])
            for applies, value in ((is_on, mass - width), (is_on, mass + width), (is_beside, mass)):
                chosen = np.flatnonzero(applies & (value > lower - width / 2) & (value < upper + width / 2))
                owners.append(chosen)
                trials.append(points[chosen])
                trials[-1][:, j] = value[chosen]
        return np.concatenate(trials), np.concatenate(owners)

    def _survey(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """The height, the slope where it can be followed, and the curvature."""
        height, slope, curvature = self.view.derivatives(x)
        lower, upper = self._limits
        blocked = ((x <= lower) & (slope < 0)) | ((x >= upper) & (slope > 0))
        curvature = np.abs(curvature) * self.scale * self.scale + _LEAST_CURVATURE
        return height, np.where(blocked, 0.0, slope * self.scale), curvature

    def climb(self, starts: Floats, tolerance: float) -> Summits:
        """Projected L-BFGS from every start, until a step promises under `tolerance` nats. Point masses stay put."""
        points, (lower, upper) = self.off_heaps(starts), self._limits
        heights, slopes, curvatures = self._survey(points)
        max_gain = 1 + points.shape[1] / 4  # a typical sample lies d/2 nats under its peak
        active, step_sizes = np.arange(len(points)), np.ones(len(points))
        history: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
        for _ in range(_MAX_STEPS):
            x, slope = points[active], slopes[active]
            step = _quasi_newton(slope, curvatures[active], [(s[active], y[active]) for s, y in history])
            is_held = self.at_masses(x) | ((slope == 0) & ((x <= lower) | (x >= upper)))
            step[is_held] = 0
            gain = _dot(step, slope)
            excess = np.maximum(gain / max_gain, np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP)
            step *= step_sizes[active, None] / np.maximum(1, excess)
            going = (gain[:, 0] * step_sizes[active] > tolerance) & np.isfinite(step).all(axis=1)
            if not going.any():
                break
            active, x, slope = active[going], x[going], slope[going]
            trial = self.off_heaps(np.where(is_held[going], x, np.clip(x + step[going] * self.scale, lower, upper)))
            height, new_slope, new_curvature = self._survey(trial)

            rose = height > heights[active]
            moved = active[rose]
            s, y = np.zeros_like(points), np.zeros_like(points)  # the change in position, and the fall in slope
            s[moved], y[moved] = (trial - x)[rose] / self.scale, (slope - new_slope)[rose]
            history.append((s, y))
            for old_s, _ in history:  # after two failures in a row, what a climber remembers is misleading it
                old_s[active[~rose & (step_sizes[active] == 1 / _BACKTRACK)]] = 0
            points[moved], heights[moved] = trial[rose], height[rose]
            slopes[moved], curvatures[moved] = new_slope[rose], new_curvature[rose]
            step_sizes[active] = np.minimum(1, step_sizes[active] * np.where(rose, _BACKTRACK, 1 / _BACKTRACK))
        return Summits(points, heights, curvatures)


def _nearest_mass(column: NumberColumn, x: Floats) -> tuple[Floats, Floats]:
    """The point mass nearest to each value, and the width of its cell."""
    nearest = np.searchsorted(column.masses[:-1] + np.diff(column.masses) / 2, x)
    return column.masses[nearest], column.mass_widths[nearest]


def _quasi_newton(slope: Floats, curvature: Floats, history: list[tuple[Floats, Floats]]) -> Floats:
    """L-BFGS's two loops, row by row, over the diagonal 1/curvature (Nocedal and Wright 2006, algorithm 7.4)."""
    step, passes = slope.copy(), []
    for s, y in reversed(history):
        bend = _dot(s, y)
        rho = np.divide(1, bend, out=np.zeros_like(bend), where=bend > _LEAST_BEND)
        alpha = rho * _dot(s, step)
        step -= alpha * y
        passes.append((s, y, rho, alpha))
    step /= curvature
    for s, y, rho, alpha in reversed(passes):
        step += (alpha - rho * _dot(y, step)) * s
    return step


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", a, b))[:, None]
