"""SME and AME: a base measure, tilted by score matching."""

from dataclasses import replace
from typing import cast

from densitas.densities.mixture import Mixture
from densitas.fitting.estimators import mixture
from densitas.fitting.estimators.tilt.base import Base, fitted_base, gaussian_base
from densitas.fitting.estimators.tilt.grid import Grid, last_resort, search_over
from densitas.fitting.estimators.tilt.solver import (
    Solver,
)
from densitas.fitting.study import Recipe, Study, Trial, can_search
from densitas.fitting.training import Training
from densitas.options import FitOptions, GaussianBase


def fixed(rows: Training, options: FitOptions) -> Recipe | None:
    """A fitted base is searched for, unless the rows are too few for anything but one component."""
    params = options.params
    if not isinstance(params.s, float) or not isinstance(params.lambda_, float):
        return None
    if isinstance(params.base, GaussianBase):
        base = gaussian_base(rows, params.base)
    elif can_search(rows, options):
        return None
    else:
        simplest = mixture.recipe(rows.plain_warp, 1, "diagonal", 7)
        base = Base(simplest.warp, lambda frame: cast(Mixture, simplest.build(frame, 0)))
    return Solver.of(options.method, params, len(rows), rows.dimension).recipe(base, params.s, params.lambda_, params)


def search(study: Study) -> list[Trial]:
    options, rows = study.options, study.rows
    if isinstance(options.params.base, GaussianBase):
        base = gaussian_base(rows, options.params.base)
        base = replace(base, on_folds=study.on_folds(base.warp, lambda frame, _: base.build(frame)))
    else:
        # The base is there to get the modes' weights and the tails right, which only the likelihood sees.
        plain = FitOptions(method="mixture", transform="auto" if rows.transforms else "none")
        inner = replace(study.within(0, 0.5), options=plain)
        base, study = fitted_base(inner, mixture.search(inner)), study.within(0.5, 1)
    grid, solver = Grid(study, base), Solver.of(options.method, options.params, study.full_size, rows.dimension)
    trials = search_over(grid, solver)
    if options.params.lambda_ is None and not isinstance(options.params.base, GaussianBase):
        trials += last_resort(grid, solver, trials)
    return trials
