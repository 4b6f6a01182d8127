"""The default: every family of estimator, tried on the same folds, for the stack to weigh."""

from densitas.densities.kde import LATTICE_ROWS
from densitas.fitting.estimators import kde, mixture, tilt
from densitas.fitting.study import Study, Trial, best
from densitas.options import Method

_TILT_ROWS = 3000
_TILT_FEATURES = 120


def search(study: Study) -> list[Trial]:
    """All of the mixtures, and the best of each other kind, so that near twins do not crowd the model."""
    rows = study.rows
    trials = mixture.search(study.within(0, 0.7))
    base = tilt.fitted_base(study, trials)
    kernels = best(kde.search(study.within(0.7, 0.85), None if rows.dimension == 1 else [base.warp]))
    if rows.dimension > 2 and study.full_size > LATTICE_ROWS:
        kernels.note = "with this many rows it would make every query slow"
    trials.append(kernels)
    centres: dict[Method, int] = {"ame": _TILT_FEATURES, "sme": max(2, _TILT_FEATURES // rows.dimension)}
    for i, (method, count) in enumerate(centres.items()):
        solver = tilt.Solver(method, min(count, 40 * rows.dimension, len(rows) // 2), most_rows=_TILT_ROWS)
        trials.append(best(tilt.search_over(study.within(0.85 + i / 14, 0.92 + i / 14), base, solver, extensions=1)))
    return trials
