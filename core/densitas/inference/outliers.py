"""Outlier scores, their calibration on held-out rows, and the columns to blame."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from densitas.answers import Outliers
from densitas.arrays import Bools, Floats, Ints
from densitas.columns import Points
from densitas.densities.warp import Warp
from densitas.inference.view import View
from densitas.numerics.statistics import effective_size, row_hashes
from densitas.schema.number import FARTHEST
from densitas.stored import Stored

IMPOSSIBLE = 1e300  # the score of a row outside the bounds, or off a constant column
_EMPIRICAL_ROWS = 3  # a p-value that would rest on fewer held-out rows is extrapolated
_TAIL_SHAPE = 0.1  # a little heavier than the exponential tail of a well-fitted model's scores
_REPAIR_LEVELS = np.linspace(0.02, 0.98, 13)
_REPAIR_NS = 2e9


def outlier_scores(view: View, warp: Warp | None, values: Floats, own: Ints | None = None) -> Floats:
    """−log p behind `warp`, where a skewed column's long tail is no stranger than its short one.

    A point mass counts by its probability. Rows that are the training rows numbered `own` lose their own kernels.
    """
    batch, terms = view.schema.encode(values)
    if own is None:
        log_densities = view.batch_log_density(batch)
    else:
        log_densities = view.density.combine(batch, lambda part, x: part.log_density_without_own(x, own))
    states = view.schema.places[:, 1]
    log_densities += np.where(np.isnan(batch[:, states]) | (states < 0), terms, 0).sum(axis=1)
    possible = log_densities > -np.inf
    log_jacobian = 0.0 if warp is None else np.where(possible, warp.forward(batch)[1], 0)
    return np.where(possible, np.minimum(log_jacobian - log_densities, IMPOSSIBLE / 10), IMPOSSIBLE)


@dataclass(frozen=True, eq=False)
class Calibration(Stored, kind="calibration"):
    warp: Warp | None
    scores: Floats  # of the held-out rows, ascending
    survival: Floats  # the p-value of a score just under each
    hashes: Ints  # of the training rows, ascending
    numbers: Ints  # each hash's training row
    own_scores: Floats  # each hash's out-of-fold score, or NaN if the row was never held out

    @classmethod
    def of(cls, warp: Warp | None, hashes: Ints, held_out: Ints, scores: Floats, weights: Floats) -> Self:
        """`scores` and `weights` belong to the training rows numbered `held_out`."""
        order, size = np.argsort(scores), effective_size(weights)
        beyond = np.cumsum(weights[order][::-1])[::-1] / weights.sum()
        own_scores = np.full(len(hashes), np.nan)
        own_scores[held_out] = scores
        hashes, numbers = np.unique(hashes, return_index=True)
        return cls(warp, scores[order], (beyond * size + 1) / (size + 1), hashes, numbers, own_scores[numbers])

    def score(self, view: View, x: Floats) -> Floats:
        """A training row gets the score that it would have had, had it been left out."""
        scores, hashes = outlier_scores(view, self.warp, x), row_hashes(x)
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        own = np.where(self.hashes[places] == hashes, self.own_scores[places], np.inf)
        unscored = np.flatnonzero(np.isnan(own))
        if len(unscored) and view.density.kernels:
            scores[unscored] = outlier_scores(view, self.warp, x[unscored], self.numbers[places[unscored]])
        return np.where(np.isfinite(own), own, scores)

    def p_values(self, scores: Floats) -> Floats:
        """The share of held-out rows that score as high. Past the last few, a generalised Pareto tail takes over."""
        least = 0.999 * self.survival[-1] * (_EMPIRICAL_ROWS + 1) / 2  # the last row's p-value is 2/(n + 1)
        last = max(int((self.survival >= least).sum()) - 1, 0)
        top = self.scores[max(0, last - 3 * int(np.sqrt(len(self.scores)) / 2 + 1)) :]
        scale = max(float(np.median(top[1:] - top[0])) / np.log(2), 0.5)
        excess = np.maximum(scores - self.scores[last], 0)
        tail = self.survival[last] * (1 + _TAIL_SHAPE * excess / scale) ** (-1 / _TAIL_SHAPE)
        return np.asarray(
            np.where(excess > 0, tail, self.survival[np.searchsorted(self.scores, scores).clip(max=last)])
        )


def outliers(
    view: View, calibration: Calibration, usual_rows: Floats, values: Floats, points: Points, rate: float
) -> Outliers:
    complete = np.flatnonzero(~np.isnan(values).all(1))
    x = values[complete].clip(-FARTHEST, FARTHEST)
    scores, p_values = np.full((2, len(points.values)), np.nan)
    scores[complete] = calibration.score(view, x)
    strange: list[list[str]] = [[] for _ in scores]
    flagged = np.flatnonzero(calibration.p_values(scores[complete]) <= rate)
    flagged = flagged[np.argsort(-scores[complete[flagged]])]

    def score(rows: Floats) -> Floats:
        return outlier_scores(view, calibration.warp, rows)

    blamed = _blame(x[flagged], usual_rows, score, view.cost, lambda s: calibration.p_values(s) <= rate)
    for row, columns in zip(complete[flagged], blamed, strict=True):
        strange[row] = [view.columns[j] for j in columns]
    for name, differs in points.off_constant.items():
        scores[differs] = IMPOSSIBLE
        for row in np.flatnonzero(differs):
            strange[row].insert(0, name)
    known = ~np.isnan(scores)
    p_values[known] = calibration.p_values(scores[known])
    return Outliers(scores, p_values, p_values <= rate, strange)


def _blame(
    x: Floats, usual: Floats, score: Callable[[Floats], Floats], cost: float, is_flagged: Callable[[Floats], Bools]
) -> list[list[int]]:
    """First the columns that are beyond all usual rows. If a row is still strange with those mended, then the columns
    whose mending helps most. That step is dear, so past a budget the remaining rows get their most extreme column."""
    if not len(x):
        return []
    d = x.shape[1]
    repairs = np.nanquantile(usual, _REPAIR_LEVELS, axis=0, method="nearest")
    low, high = np.nanquantile(usual, [0.001, 0.999], axis=0)
    median = repairs[len(repairs) // 2]
    spans = np.maximum(np.where(x > median, high - median, median - low), 1e-6 * (high - low) + 1e-150)
    extremity = np.nan_to_num(np.abs(x - median) / spans)
    beyond = extremity > 1.25
    mended = np.where(beyond, median, x)
    gains = np.zeros(x.shape)
    examined = np.arange(min(len(x), max(10, int(_REPAIR_NS / (cost * repairs.size)))))
    before = score(mended[examined])
    still = ~beyond[examined].any(1) | is_flagged(before)
    examined, before = examined[still], before[still]
    for j in range(d):
        trials = np.repeat(mended[examined], len(repairs), axis=0)
        trials[:, j] = np.tile(repairs[:, j], len(examined))
        gains[examined, j] = before - score(trials).reshape(-1, len(repairs)).min(1)
    helps = (gains > 0.6 * gains.max(1, keepdims=True, initial=0)) & ~beyond
    ranks = np.lexsort((-gains, -np.where(beyond, extremity, 0)), axis=1)
    chosen = np.take_along_axis(beyond | helps, ranks, axis=1)
    return [
        order[keep].tolist() or [int(worst)]
        for order, keep, worst in zip(ranks, chosen, extremity.argmax(1), strict=True)
    ]
