"""The default: every family of estimator, tried on the same folds, for the stack to weigh."""

from densitas.densities.kde import LATTICE_ROWS
from densitas.fitting.estimators import kde, mixture
from densitas.fitting.estimators.tilt.base import fitted_base
from densitas.fitting.estimators.tilt.grid import Grid, search_over
from densitas.fitting.estimators.tilt.solver import Solver
from densitas.fitting.study import Study, Trial, best
from densitas.options import Method

_TILT_ROWS = 2000
_TILT_FEATURES = 100


def search(study: Study) -> list[Trial]:
    """The mixtures, and the best of each other kind, so that near twins do not crowd the model."""
    rows = study.rows
    trials = mixture.search(study.within(0, 0.7))
    base = fitted_base(study, trials)

    scout = study.within(0.7, 0.85).scout
    kernels = best(kde.search(scout, None if rows.dimension == 1 else [base.warp]))
    kernels = kernels if len(scout.folds) == len(study.folds) else study.run([kernels.recipe])[0]
    if rows.dimension > 2 and study.full_size > LATTICE_ROWS:
        kernels.note = "with this many rows it would make every query slow"
    trials.append(kernels)

    centres: dict[Method, int] = {"ame": _TILT_FEATURES, "sme": max(2, _TILT_FEATURES // rows.dimension)}
    solvers = [Solver(method, min(count, 30 * rows.dimension, len(rows) // 2)) for method, count in centres.items()]
    grid = Grid(study.within(0.85, 1), base, _TILT_ROWS)
    return trials + [best(search_over(grid, solver, extensions=1)) for solver in solvers]
