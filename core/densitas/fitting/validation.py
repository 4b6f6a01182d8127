"""What held-out rows say about a finished model: its honest figures, and how to judge other rows and batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densitas.columns import Description
from densitas.densities.warp import Warp
from densitas.fitting.calibrating import ScoredFold, calibrate, cell_quantiles
from densitas.inference.drift import Reference, dropped_share
from densitas.inference.drift.misfits import MISFIT_LEVEL, Misfits
from densitas.inference.outliers import Calibration
from densitas.inference.surprise import choose_screen, surprises
from densitas.inference.view import View
from densitas.numerics.parallel import parallel_map
from densitas.schema.number import FARTHEST
from densitas.selection.rows import Rows
from densitas.selection.select import HeldOut

_OBJECTIVE_NS, _FEWEST_OBJECTIVE_ROWS = 2e8, 200  # of work, that the score objective's rows are cut to
# Batches are compared with this many cells, within these numbers of rows: more would only help a still larger batch.
_REFERENCE_CELLS, _REFERENCE_ROWS = 500_000, (5000, 50_000)


@dataclass(frozen=True)
class Validation:
    """Each but the first is None if the rows were too few to hold any out."""

    reference: Reference
    calibration: Calibration | None = None
    log_likelihood: float | None = None
    log_likelihood_se: float | None = None
    score_objective: float | None = None


def validate(rows: Rows, description: Description, whole: View, held_out: HeldOut | None) -> Validation:
    """Rows are scored as they were sent, with their ties, since that is how fresh rows will come."""
    if held_out is None:
        return Validation(_reference(rows, description, None))
    warp = rows.warped("power").warp if rows.source.transforms else None
    views = [View(density, whole.schema, whole.columns) for density in held_out.densities]
    screen = choose_screen(views[0], warp, held_out.folds[0].test.fresh_values)

    def score(k: int) -> ScoredFold:
        fold, view = held_out.folds[k], views[k]
        values = fold.test.fresh_values.clip(-FARTHEST, FARTHEST)
        return ScoredFold(fold, view, values, surprises(view, warp, values, screen))

    folds = parallel_map(score, range(len(held_out.folds)))
    mean, error = held_out.log_likelihood(np.concatenate([fold.surprises.log_density for fold in folds]))
    return Validation(
        _reference(rows, description, _misfits(warp, screen, folds)),
        calibrate(rows, whole, warp, screen, folds, held_out.gain),
        _if_finite(mean),
        _if_finite(error),
        _score_objective(folds) if whole.numbers else None,
    )


def _score_objective(folds: Sequence[ScoredFold]) -> float | None:
    affordable = max(_OBJECTIVE_NS / folds[0].view.density.derivatives_cost, _FEWEST_OBJECTIVE_ROWS)
    step = 1 + int(sum(len(fold.values) for fold in folds) / affordable)
    parts = parallel_map(lambda fold: fold.view.derivatives(fold.values[::step].copy()).score_objective(), folds)
    objectives, weights = np.concatenate(parts), np.concatenate([fold.weights[::step] for fold in folds])
    known = ~np.isnan(objectives)
    with np.errstate(over="ignore", invalid="ignore"):
        return _if_finite(float(objectives[known] @ weights[known] / weights[known].sum()))


def _misfits(warp: Warp | None, screen: float | None, folds: Sequence[ScoredFold]) -> Misfits | None:
    if screen is None:
        return None
    parts = [fold.surprises.cells for fold in folds if fold.surprises.cells is not None]
    cells, weights = np.concatenate(parts), np.concatenate([fold.weights for fold in folds])
    groups, held_out = folds[0].fold.test.source.groups, np.concatenate([one.fold.test.index for one in folds])
    limits = cell_quantiles(cells, weights, MISFIT_LEVEL)
    return Misfits.of(warp, screen, limits, cells, weights, None if groups is None else groups[held_out])


def _reference(rows: Rows, description: Description, misfits: Misfits | None) -> Reference:
    source = rows.source
    drawn, weights = rows.draw(int(np.clip(_REFERENCE_CELLS / len(description.names), *_REFERENCE_ROWS)))
    values, groups = source.values[rows.index[drawn]], None if rows.groups is None else rows.groups[drawn]
    return Reference.of(source.schema, values, weights, dropped_share(description), misfits, groups)


def _if_finite(value: float) -> float | None:
    return value if np.isfinite(value) else None
