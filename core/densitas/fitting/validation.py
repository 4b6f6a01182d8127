"""What held-out rows say about a finished model: its honest figures, and the calibration of its outlier scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Density
from densitas.densities.warp import Warp
from densitas.fitting.study import Fold
from densitas.fitting.training import Training
from densitas.inference.outliers import Calibration, outlier_scores
from densitas.numerics.parallel import parallel_map
from densitas.numerics.statistics import row_hashes

_OBJECTIVE_NS = 2e8  # of work, that the score objective's rows are cut to


@dataclass(frozen=True)
class Validation:
    log_likelihood: float | None = None
    score_objective: float | None = None
    calibration: Calibration | None = None


def _outlier_warp(rows: Training) -> Warp | None:
    return rows.frame("power").warp if rows.transforms else None


def validate(
    rows: Training, folds: Sequence[Fold], densities: Sequence[Density], numbers: Ints, gain: float = 0.0
) -> Validation:
    """`densities` were fitted to the folds' training rows. `numbers` places the folds' rows within `rows`.

    `gain` is how much higher the final model's log-densities are than theirs.
    Rows are scored as they were sent, with their ties, since that is how fresh rows will come.
    """
    step = 1 + int(sum(len(fold.test) for fold in folds) / max(_OBJECTIVE_NS / densities[0].derivatives_cost, 200))

    def score(k: int) -> tuple[Floats, Floats, Floats]:
        raw = folds[k].test.raw
        log_densities = densities[k].log_density(raw)
        objectives = np.full(len(raw), np.nan)
        objectives[::step] = densities[k].derivatives(raw[::step].copy()).score_objective()
        return log_densities, objectives, outlier_scores(_outlier_warp(folds[k].train), raw, log_densities)

    log_densities, objectives, scores = map(np.concatenate, zip(*parallel_map(score, range(len(folds))), strict=True))
    held_out = numbers[np.concatenate([fold.test_rows for fold in folds])]
    weights = np.concatenate([fold.test.weights * fold.share for fold in folds])
    known = ~np.isnan(objectives)
    calibration = Calibration.of(_outlier_warp(rows), row_hashes(rows.raw), held_out, scores - gain, weights)
    return Validation(_mean(log_densities + gain, weights), _mean(objectives[known], weights[known]), calibration)


def _mean(values: Floats, weights: Floats) -> float | None:
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(values @ (weights / weights.sum()))
    return mean if np.isfinite(mean) else None
