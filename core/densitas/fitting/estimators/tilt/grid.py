"""The search over s and λ."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from densitas.arrays import Floats
from densitas.densities.expansion import Expansion, evaluate_together
from densitas.densities.partition import Nodes, Proposal, cover, quadrature_nodes
from densitas.densities.tilt import Tilt
from densitas.fitting.estimators.tilt.base import Base
from densitas.fitting.estimators.tilt.solver import (
    FOLD_TOLERANCE,
    MOST_ROWS,
    UNCONVERGED,
    UNNORMALISED,
    Solver,
    normalised,
    pose,
)
from densitas.fitting.study import Axis, Study, Trial, best
from densitas.fitting.training import Frame
from densitas.numerics.kernel import kernel_matrices
from densitas.numerics.statistics import log_sum_exp
from densitas.options import GaussianBase

_EXTENSIONS = 8
_WILD = 0.2  # the sum of the nodes' squared shares of Z
_Solved = tuple[Expansion, Floats | None]  # f, and the rough log-densities of the held-out rows


class Grid:
    """Tries values of λ at one s. Each Z comes from one set of nodes per fold, so a trial is rough until confirmed."""

    def __init__(self, study: Study, base: Base, most_rows: int = MOST_ROWS) -> None:
        self.study, self.base = study, base
        self.problems = study.on_folds(base.warp, lambda frame, k: pose(frame, base.on_folds[k], most_rows))
        if study.by_likelihood:
            self.draws = study.on_folds(base.warp, self._draw)
            self.base_held_out = study.on_folds(
                base.warp, lambda _, k: study.log_densities(base.warp, base.on_folds[k], k)
            )

    def _draw(self, frame: Frame, k: int) -> Nodes:
        rng, measure = frame.rows.rng(2), self.base.on_folds[k]
        if isinstance(self.study.options.params.base, GaussianBase):
            return Proposal(measure, cover(self.problems[k].x[:2000], rng), 0.2).draw(6000, rng)
        return Proposal(measure, frame.background, 0.9).draw(int(np.clip(3 * len(frame.rows), 1000, 3000)), rng)

    def _on_fold(self, solver: Solver, s: float, lambdas: list[float], frame: Frame, k: int) -> list[_Solved | str]:
        """For each λ, the solution, or why there is none."""
        solved = solver.solve(frame, self.problems[k], s, np.array(lambdas), precise=False)
        functions = [f for f in solved if f is not None]
        if not self.study.by_likelihood or not functions:
            return [UNCONVERGED if f is None else (f, None) for f in solved]
        measure = self.base.on_folds[k]
        nodes = (measure.dimension == 1 and quadrature_nodes(measure, functions[0], 4, 2e7)) or self.draws[k]
        log_masses = evaluate_together(functions, nodes.points).T + (nodes.log_volumes + nodes.log_base)[:, None]
        log_partitions = log_sum_exp(log_masses)
        # Uneven weights mean that Z is probably more than it looks. Over a fitted base, they mean a wild tilt.
        unevenness = np.exp(2 * (log_masses - log_partitions)).sum(0)
        if len(measure.means) > 1:  # the base's own integral is known, and most of the noise is in that
            log_partitions -= log_sum_exp(nodes.log_volumes + nodes.log_base)
        log_partitions += 3 * (unevenness - 1 / len(log_masses)) * (nodes is self.draws[k])
        wild = (unevenness > _WILD) & (
            nodes is self.draws[k] and len(measure.means) > 1 and self.study.options.params.lambda_ is None
        )
        z = frame.forward(self.study.folds[k].test.x)[0]
        held_out = self.base_held_out[k] + evaluate_together(functions, z) - log_partitions[:, None]
        results = (UNNORMALISED if bad else (f, own) for f, own, bad in zip(functions, held_out, wild, strict=True))
        return [UNCONVERGED if f is None else next(results) for f in solved]

    def attempt(self, solver: Solver, s: float, lambdas: list[float]) -> list[Trial]:
        folds = self.study.on_folds(self.base.warp, partial(self._on_fold, solver, s, lambdas))
        return [self._trial(solver, s, lam, [fold[i] for fold in folds]) for i, lam in enumerate(lambdas)]

    def _trial(self, solver: Solver, s: float, lam: float, folds: list[_Solved | str]) -> Trial:
        study, base = self.study, self.base
        recipe = solver.recipe(base, s, lam, study.options.params)
        if failures := [fold for fold in folds if isinstance(fold, str)]:
            return Trial(recipe, list, None, -np.inf, note=failures[0])
        solved = [fold for fold in folds if not isinstance(fold, str)]
        functions = [f for f, _ in solved]

        def confirm() -> Trial:
            tilts = study.on_folds(base.warp, lambda _, k: normalised(base.on_folds[k], functions[k], FOLD_TOLERANCE))
            held_out = study.on_folds(base.warp, lambda _, k: study.log_densities(base.warp, tilts[k], k))
            proper = study.trial(recipe, tilts.copy, held_out)
            # Where the two agree, the rough score stays: it shares its noise with its rivals' scores.
            agrees = study.by_likelihood and abs(proper.merit - trial.merit) < FOLD_TOLERANCE
            return replace(trial, latents=tilts.copy, confirm=None) if agrees else proper

        def unnormalised() -> list[Tilt]:
            return [Tilt(measure, f, 0.0, np.inf) for measure, f in zip(base.on_folds, functions, strict=True)]

        trial = study.trial(recipe, unnormalised, [rough for _, rough in solved if rough is not None] or None)
        trial.confirm = None if trial.note else confirm
        return trial


def search_over(grid: Grid, solver: Solver, extensions: int = _EXTENSIONS) -> list[Trial]:
    study, base, params = grid.study, grid.base, grid.study.options.params
    frame = study.folds[0].train.frame(base.warp)
    z = frame.z[frame.rows.draw(100)[0]]
    distances = kernel_matrices(z, z, 0.0)[1]
    usual_s = (1 + 4 / z.shape[1]) / float(np.median(distances[distances > 0]) if distances.any() else 1)
    widths = Axis(params.s, usual_s, 3.0, 1)
    lambdas = Axis(params.lambda_, float(np.median(widths.values)) / 30, 10**0.5, 4)
    trials = []
    for i, s in enumerate(widths.values):
        study.progress(0.8 * i / len(widths.values), f"{solver.method}: s and lambda")
        trials += grid.attempt(solver, s, lambdas.values)
    for extension in range(extensions):
        leader = best(trials)
        s, lam = leader.recipe.params["s"], leader.recipe.params["lambda"]
        if more := lambdas.extend(lambdas.values[-1] if leader.note else lam, 3 + extension):
            place = widths.values.index(s)
            trials += [
                trial
                for near in widths.values[max(place - 1, 0) : place + 2]
                for trial in grid.attempt(solver, near, more)
            ]
        for further in widths.extend(s, 1):
            trials += grid.attempt(solver, further, lambdas.values)
        enough = 1e-4 * (1 if study.by_likelihood else abs(leader.merit))
        if leader.note is None and best(trials).merit - leader.merit < enough:
            break
    return trials


def last_resort(grid: Grid, solver: Solver, trials: Sequence[Trial]) -> list[Trial]:
    """A base with very thin components has huge gradients, and then every λ in the grid may give a wild tilt.

    Since |f| ≤ ‖ξ‖/λ everywhere, a λ far above a bound on ‖ξ‖ leaves the base as it is.
    """
    s, d = best(trials).recipe.params["s"], grid.study.rows.dimension
    steepest = max(float(np.linalg.norm(problem.base_gradients, axis=1).max()) for problem in grid.problems)
    bound = (2 * s) ** 0.5 * steepest + 2 * s * (d + 1)
    if grid.study.rows.size > 50 and bound < 300 * max(trial.recipe.params["lambda"] for trial in trials):
        return []
    return [trial.confirm() for trial in grid.attempt(solver, s, [1e4 * bound]) if trial.confirm]
