"""What held-out rows say about a finished model: its honest figures, and the calibration of its outlier scores."""

from dataclasses import dataclass

import numpy as np

from densitas.arrays import Floats
from densitas.columns import Description
from densitas.densities.warp import Warp
from densitas.inference.drift import Reference, dropped_share
from densitas.inference.outliers import Calibration, outlier_scores
from densitas.inference.view import View
from densitas.numerics.parallel import parallel_map
from densitas.numerics.statistics import row_hashes
from densitas.selection.rows import Rows
from densitas.selection.select import HeldOut

_OBJECTIVE_NS, _FEWEST_OBJECTIVE_ROWS = 2e8, 200  # of work, that the score objective's rows are cut to
# Batches are compared with this many cells, within these numbers of rows: more would only help a still larger batch.
_REFERENCE_CELLS, _REFERENCE_ROWS = 500_000, (5000, 50_000)


@dataclass(frozen=True)
class Validation:
    """Each is None if the rows were too few to hold any out."""

    log_likelihood: float | None = None
    score_objective: float | None = None
    calibration: Calibration | None = None


def _outlier_warp(rows: Rows) -> Warp | None:
    return rows.warped("power").warp if rows.source.transforms else None


def validate(rows: Rows, names: list[str], held_out: HeldOut | None) -> Validation:
    """Rows are scored as they were sent, with their ties, since that is how fresh rows will come."""
    if held_out is None:
        return Validation()
    source, folds = rows.source, held_out.folds
    views = [View(density, source.schema, names) for density in held_out.densities]
    affordable = max(_OBJECTIVE_NS / views[0].density.derivatives_cost, _FEWEST_OBJECTIVE_ROWS)
    step = 1 + int(sum(len(fold.test) for fold in folds) / affordable)

    def score(k: int) -> tuple[Floats, Floats, Floats]:
        values = source.values[folds[k].test.index]
        objectives = np.full(len(values), np.nan)
        objectives[::step] = views[k].derivatives(values[::step].copy()).score_objective()
        return views[k].log_density(values), objectives, outlier_scores(views[k], _outlier_warp(folds[k].train), values)

    log_densities, objectives, scores = map(np.concatenate, zip(*parallel_map(score, range(len(folds))), strict=True))
    index = np.concatenate([fold.test.index for fold in folds])
    weights, known = np.concatenate([fold.test.weights * fold.share for fold in folds]), ~np.isnan(objectives)
    calibration = Calibration.of(_outlier_warp(rows), row_hashes(source.values), index, scores - held_out.gain, weights)
    objective = _mean(objectives[known], weights[known]) if views[0].numbers else None
    return Validation(_mean(log_densities + held_out.gain, weights), objective, calibration)


def drift_reference(rows: Rows, description: Description) -> Reference:
    """The summaries of the training rows that batches are compared with."""
    source = rows.source
    drawn, weights = rows.draw(int(np.clip(_REFERENCE_CELLS / len(description.names), *_REFERENCE_ROWS)))
    return Reference.of(source.schema, source.values[rows.index[drawn]], weights, dropped_share(description))


def _mean(values: Floats, weights: Floats) -> float | None:
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(values @ (weights / weights.sum()))
    return mean if np.isfinite(mean) else None
