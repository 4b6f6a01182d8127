"""SME and AME: the base measure, the centres, and the search over s and λ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from densitas.arrays import Floats
from densitas.densities.expansion import Expansion, evaluate_together
from densitas.densities.mixture import Mixture
from densitas.densities.partition import TOLERANCE, Nodes, Proposal, cover, quadrature_nodes
from densitas.densities.tilt import Tilt
from densitas.errors import FitError
from densitas.fitting.estimators import mixture
from densitas.fitting.score_matching import Problem, ame, exact_sme, sme_at_centres
from densitas.fitting.stacking import stack
from densitas.fitting.study import Axis, Recipe, Study, Trial, best, can_search
from densitas.fitting.training import Frame, Training
from densitas.fitting.warps import WarpKind
from densitas.numerics.kernel import kernel_matrices
from densitas.numerics.statistics import log_sum_exp
from densitas.options import FitOptions, GaussianBase, Method, Params

_EXTENSIONS = 8
_MOST_ROWS = 200_000
_FOLD_TOLERANCE = 0.05
_WILD = 0.2  # the sum of the nodes' squared shares of Z
_UNCONVERGED = "the solve did not converge; use a larger lambda"
_UNNORMALISED = (
    f"the density could not be normalised to a standard error under {TOLERANCE} in log Z; "
    'use a larger lambda, or base "auto"'
)

_Solved = tuple[Expansion, Floats | None]  # f, and the rough log-densities of the held-out rows


@dataclass(frozen=True)
class Base:
    """A base measure: how to make it from any rows, and what it is on each fold of the study."""

    warp: WarpKind
    build: Callable[[Frame], Mixture]
    on_folds: Sequence[Mixture] = ()


@dataclass(frozen=True)
class Solver:
    method: Method
    centres: int | None  # None for every row
    ridge: bool = False

    @classmethod
    def of(cls, method: Method, params: Params, n: int, d: int) -> "Solver":
        """Every row is a centre while that is affordable, and longer when the caller spells out s and λ."""
        spelt_out = params.s is not None and params.lambda_ is not None
        if method == "sme":
            exact, usual = (5000 if spelt_out else min(200 * d, 1200)), max(8, min(100, 400 // d))
        else:
            exact, usual = (3000 if spelt_out else 300), 300
        centres = params.centres or (n if n <= exact else usual)
        return cls(method, None if centres >= n else centres, params.penalty == "ridge")

    def solve(self, frame: Frame, problem: Problem, s: float, lambdas: Floats, precise: bool) -> list[Expansion | None]:
        if self.method == "sme" and self.centres is None:
            return exact_sme(problem, s, lambdas, precise)
        centres = frame.z[frame.rows.draw(self.centres or len(frame.rows))[0]]
        if self.method == "sme":
            return sme_at_centres(problem, centres, s, lambdas)
        return ame(problem, centres, s, lambdas, self.ridge)

    def recipe(self, base: Base, s: float, lam: float, given: Params) -> Recipe:
        def build(frame: Frame, share: float) -> Tilt:
            measure = base.build(frame)
            (f,) = self.solve(frame, _problem(frame, measure, _MOST_ROWS), s, np.array([lam]), precise=True)
            return _normalised(measure, f, TOLERANCE if share else _FOLD_TOLERANCE)

        params: dict[str, Any] = {"s": s, "lambda": lam, "base": given.given().get("base", "auto")}
        params |= {} if self.centres is None else {"centres": self.centres}
        params |= {"penalty": "ridge" if self.ridge else "rkhs"} if self.method == "ame" else {}
        return Recipe(self.method, params, base.warp, build)


def _problem(frame: Frame, base: Mixture, most_rows: int) -> Problem:
    rows, weights = frame.rows.draw(most_rows)
    weights = np.ones(len(rows)) if weights is None else weights
    return Problem(frame.z[rows], weights / weights.sum(), base.derivatives(frame.z[rows]).gradient)


def _normalised(base: Mixture, f: Expansion | None, tolerance: float) -> Tilt:
    if f is None:
        raise FitError(_UNCONVERGED)
    tilt = Tilt.normalised(base, f, tolerance)
    if not tilt.log_partition_se < tolerance:
        raise FitError(_UNNORMALISED)
    return tilt


def _gaussian_base(rows: Training, given: GaussianBase) -> Base:
    measure = Mixture.round(np.full((1, rows.dimension), given.mean), np.sqrt([given.variance]))
    return Base(rows.plain_warp, lambda _: measure)


def fitted_base(study: Study, trials: Sequence[Trial]) -> Base:
    """The stack of the mixtures behind whichever warp does best, with the background for its tails."""
    warps = dict.fromkeys(trial.recipe.warp for trial in trials if trial.note is None)
    stacks = {warp: stack([trial for trial in trials if trial.recipe.warp == warp], study, steps=60) for warp in warps}
    warp = max(stacks, key=lambda kind: stacks[kind][1])
    blend = stacks[warp][0]

    def join(frame: Frame, parts: Sequence[object]) -> Mixture:
        return cast(Mixture, frame.with_background(Mixture.join(cast(list[Mixture], parts), list(blend.values()))))

    def build(frame: Frame) -> Mixture:
        return join(frame, [trial.recipe.build(frame, weight / 2) for trial, weight in blend.items()])

    return Base(warp, build, study.on_folds(warp, lambda frame, k: join(frame, [t.latents()[k] for t in blend])))


def fixed(rows: Training, options: FitOptions) -> Recipe | None:
    """A fitted base is searched for, unless the rows are too few for anything but one component."""
    params = options.params
    if not isinstance(params.s, float) or not isinstance(params.lambda_, float):
        return None
    if isinstance(params.base, GaussianBase):
        base = _gaussian_base(rows, params.base)
    elif can_search(rows, options):
        return None
    else:
        simplest = mixture.recipe(rows.plain_warp, 1, "diagonal", 7)
        base = Base(simplest.warp, lambda frame: cast(Mixture, simplest.build(frame, 0)))
    return Solver.of(options.method, params, len(rows), rows.dimension).recipe(base, params.s, params.lambda_, params)


def search(study: Study) -> list[Trial]:
    options, rows = study.options, study.rows
    if isinstance(options.params.base, GaussianBase):
        base = _gaussian_base(rows, options.params.base)
        base = replace(base, on_folds=study.on_folds(base.warp, lambda frame, _: base.build(frame)))
    else:
        # The base is there to get the modes' weights and the tails right, which only the likelihood sees.
        plain = FitOptions(method="mixture", transform="auto" if rows.transforms else "none")
        inner = replace(study.within(0, 0.5), options=plain)
        base, study = fitted_base(inner, mixture.search(inner)), study.within(0.5, 1)
    grid, solver = Grid(study, base), Solver.of(options.method, options.params, study.full_size, rows.dimension)
    trials = search_over(grid, solver)
    if options.params.lambda_ is None and not isinstance(options.params.base, GaussianBase):
        trials += _last_resort(grid, solver, trials)
    return trials


def _last_resort(grid: "Grid", solver: Solver, trials: Sequence[Trial]) -> list[Trial]:
    """A base with very thin components has huge gradients, and then every λ in the grid may give a wild tilt.

    Since |f| ≤ ‖ξ‖/λ everywhere, a λ far above a bound on ‖ξ‖ leaves the base as it is.
    """
    s, d = best(trials).recipe.params["s"], grid.study.rows.dimension
    steepest = max(float(np.linalg.norm(problem.base_gradients, axis=1).max()) for problem in grid.problems)
    bound = (2 * s) ** 0.5 * steepest + 2 * s * (d + 1)
    if grid.study.rows.size > 50 and bound < 300 * max(trial.recipe.params["lambda"] for trial in trials):
        return []
    return [trial.confirm() for trial in grid.attempt(solver, s, [1e4 * bound]) if trial.confirm]


def search_over(grid: "Grid", solver: Solver, extensions: int = _EXTENSIONS) -> list[Trial]:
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
        if leader.note is None and best(trials).merit - leader.merit < 1e-4 * (
            1 if study.by_likelihood else abs(leader.merit)
        ):
            break
    return trials


class Grid:
    """Tries values of λ at one s. Each Z comes from one set of nodes per fold, so a trial is rough until confirmed."""

    def __init__(self, study: Study, base: Base, most_rows: int = _MOST_ROWS) -> None:
        self.study, self.base = study, base
        self.problems = study.on_folds(base.warp, lambda frame, k: _problem(frame, base.on_folds[k], most_rows))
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
            return [_UNCONVERGED if f is None else (f, None) for f in solved]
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
        results = (_UNNORMALISED if bad else (f, own) for f, own, bad in zip(functions, held_out, wild, strict=True))
        return [_UNCONVERGED if f is None else next(results) for f in solved]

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
            tilts = study.on_folds(base.warp, lambda _, k: _normalised(base.on_folds[k], functions[k], _FOLD_TOLERANCE))
            held_out = study.on_folds(base.warp, lambda _, k: study.log_densities(base.warp, tilts[k], k))
            proper = study.trial(recipe, tilts.copy, held_out)
            # Where the two agree, the rough score stays: it shares its noise with its rivals' scores.
            agrees = study.by_likelihood and abs(proper.merit - trial.merit) < _FOLD_TOLERANCE
            return replace(trial, latents=tilts.copy, confirm=None) if agrees else proper

        def unnormalised() -> list[Tilt]:
            return [Tilt(measure, f, 0.0, np.inf) for measure, f in zip(base.on_folds, functions, strict=True)]

        trial = study.trial(recipe, unnormalised, [rough for _, rough in solved if rough is not None] or None)
        trial.confirm = None if trial.note else confirm
        return trial
