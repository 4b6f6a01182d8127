"""From a recipe or a search to a density, with its cross-validation table and its held-out figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from densitas.densities.base import Density
from densitas.densities.stack import Stack
from densitas.densities.warped import behind
from densitas.errors import FitError
from densitas.fitting.estimators import ESTIMATORS, kde, mixture
from densitas.fitting.reporting import candidates, describe, describe_blend, table
from densitas.fitting.stacking import Blend, choose, drop_with_wilder
from densitas.fitting.study import Fold, Progress, Recipe, Study, Trial, can_search, hold_out, k_folds
from densitas.fitting.training import Training
from densitas.fitting.validation import Validation, validate
from densitas.numerics.parallel import parallel_map
from densitas.options import FitOptions
from densitas.reports import Candidate, CrossValidationTable

_SEARCH_ROWS = 12_500
_GAIN_ROWS, _GAIN_COMPONENTS = 2000, 100
_SEARCH_CELLS = 400_000
_VALIDATION_ROWS = {"kde": 2000, "mixture": 2000, "sme": 400, "ame": 400}
_HELD_OUT_NS = 2e9  # of work, that a large table's held-out rows are cut to


@dataclass(frozen=True)
class Fitted:
    density: Density
    latents: list[Density]  # the members, behind their warps
    params: dict[str, Any]
    table: CrossValidationTable | None
    validate: Callable[[], Validation]


def select(rows: Training, options: FitOptions, progress: Progress) -> Fitted:
    recipe = ESTIMATORS[options.method].fixed(rows, options)
    return _searched(rows, options, progress) if recipe is None else _fixed(rows, options, recipe)


def _assemble(
    rows: Training, recipes: Sequence[Recipe], weights: Sequence[float], latents: Sequence[Density]
) -> Density:
    """Members behind the same warp share it. Behind fitted warps, they share a trace of background too."""
    groups, totals = [], []
    for kind in dict.fromkeys(recipe.warp for recipe in recipes):
        frame, inside = rows.frame(kind), [i for i, recipe in enumerate(recipes) if recipe.warp == kind]
        latent = Stack.of([latents[i] for i in inside], [weights[i] for i in inside])
        groups.append(frame.finish(frame.with_background(latent) if rows.transforms else latent))
        totals.append(sum(weights[i] for i in inside))
    return Stack.of(groups, totals)


def _fixed(rows: Training, options: FitOptions, recipe: Recipe) -> Fitted:
    def validation() -> Validation:
        if not can_search(rows, options):
            return Validation()
        most = _VALIDATION_ROWS[recipe.method]
        if recipe.method == "kde" and len(rows) > 10 * most:  # refitting is free, so a fold can be nearly every row
            numbers, folds = np.arange(len(rows)), [_held_out_fold(rows, len(rows) * rows.dimension / 2, most)]
        else:
            numbers, weights = rows.draw(10 * most if recipe.method == "kde" else most)
            folds = k_folds(rows.take(numbers, weights), 20 if recipe.method == "kde" else options.cv.folds)
            folds = folds[: max(2, len(folds) * most // len(numbers))]
        frames = [fold.train.frame(recipe.warp) for fold in folds]
        try:
            densities = parallel_map(lambda frame: behind(frame.warp, recipe.build(frame, 0)), frames)
        except FitError:
            return Validation()
        return validate(rows, folds, densities, numbers)

    frame = rows.frame(recipe.warp)
    latent = recipe.build(frame, 1)
    return Fitted(frame.finish(latent), [latent], describe(recipe), None, validation)


def _held_out_fold(rows: Training, cost: float, most: int) -> Fold:
    count = int(np.clip(_HELD_OUT_NS / cost, 1000, min(most, len(rows) // 10)))
    return hold_out(rows, np.sort(rows.rng(3).choice(len(rows), count, replace=False)))


def _searched(rows: Training, options: FitOptions, progress: Progress) -> Fitted:
    estimator = ESTIMATORS[options.method]
    # A grid of the caller's own is tried on more rows, since its best value is not adjusted for the rest.
    most = 4 * _SEARCH_ROWS if options.has_grid else min(_SEARCH_ROWS, max(_SEARCH_CELLS // rows.dimension, 3000))
    large = len(rows) > 1.6 * most
    numbers, weights = rows.draw(most if large else len(rows))
    part = rows.take(numbers, weights) if large else rows
    study = Study(part, k_folds(part, options.cv.folds), options, progress, len(rows))
    trials = estimator.search(study.within(0.02, 0.4 if large else 0.85))
    while True:
        blend = choose(trials, study, estimator.blends)
        try:
            if large:
                return _grown(rows, study, trials, blend)
            progress(0.85, "fitting all rows")
            return _finish(rows, study, blend, _refit(rows, blend), candidates(study, trials, blend))
        except FitError as error:
            tilts = [trial for trial in blend if "lambda" in trial.recipe.params]
            if not tilts:
                raise
            for trial in tilts:
                drop_with_wilder(trial, trials, str(error))


def _grown(rows: Training, search: Study, trials: list[Trial], blend: Blend) -> Fitted:
    """For a table too large to search whole: the winners and richer versions of them, on one split of all the rows."""
    options, ratio = search.options, len(rows) / len(search.rows)
    shares = {trial.recipe: weight for trial, weight in blend.items()}
    if not options.has_grid and options.params.components is None:
        for trial, weight in blend.items():
            module = {"kde": kde, "mixture": mixture}.get(trial.recipe.method)
            richer = module.grown(trial, ratio, rows) if module else []
            shares |= dict.fromkeys(richer, weight / 2) | {trial.recipe: weight / (1 + len(richer))}
    exact = rows.dimension > 2 and any(recipe.method == "kde" for recipe in shares)
    fold = _held_out_fold(rows, len(rows) * rows.dimension / 4 if exact else 1, min(20_000, max(len(rows) // 20, 2000)))
    study = Study(rows, [fold], options, search.progress, len(rows))
    study.progress(0.45, "fitting all rows")
    finalists = study.run(list(shares), list(shares.values()))
    final = choose(finalists, study, ESTIMATORS[options.method].blends)
    # Only a KDE is refitted with the held-out rows, since that costs nothing, and its rows are known by their numbers.
    latents = [
        trial.recipe.build(replace(fold.train.frame(trial.recipe.warp), rows=rows), weight)
        if trial.recipe.method == "kde"
        else trial.latents()[0]
        for trial, weight in final.items()
    ]
    tried = candidates(search, trials, blend)
    if len(shares) > len(blend):
        tried = candidates(search, trials, {}, f"tried on {len(search.rows):,} of the rows")
        tried += candidates(study, finalists, final)
    return _finish(rows, study, final, latents, tried, warps_of=fold.train)


def _finish(
    rows: Training,
    study: Study,
    blend: Blend,
    latents: list[Density],
    tried: list[Candidate],
    warps_of: Training | None = None,
) -> Fitted:
    study.progress(0.95, "checking on held-out rows")
    recipes, weights = [trial.recipe for trial in blend], list(blend.values())
    by_fold = zip(*(trial.latents() for trial in blend), strict=True)
    densities = [_assemble(fold.train, recipes, weights, own) for fold, own in zip(study.folds, by_fold, strict=True)]
    gain = 0.0 if warps_of else _refit_gain(study, blend, densities[0])
    validation = partial(validate, rows, study.folds, densities, np.arange(len(rows)), gain)
    params = describe(recipes[int(np.argmax(weights))])
    if ESTIMATORS[study.options.method].blends:
        params = ({} if study.options.method == "auto" else params) | describe_blend(blend)
    return Fitted(
        _assemble(warps_of or rows, recipes, weights, latents), latents, params, table(study, tried), validation
    )


def _refit(rows: Training, blend: Blend) -> list[Density]:
    return parallel_map(lambda trial: trial.recipe.build(rows.frame(trial.recipe.warp), blend[trial]), blend)


def _refit_gain(study: Study, blend: Blend, first_fold: Density) -> float:
    """Rich mixtures gain much from the last fifth of the rows and from more restarts, which the folds do not see.

    So it is measured: refit on all but a few of the first fold's rows, and compare the two models on those.
    """
    rows, recipes = study.rows, [trial.recipe for trial in blend]
    if rows.size < _GAIN_ROWS or max(recipe.params.get("components", 0) for recipe in recipes) < _GAIN_COMPONENTS:
        return 0.0
    probe = hold_out(rows, study.folds[0].test_rows[:: max(1, 20 // len(study.folds))])
    refitted = _assemble(probe.train, recipes, list(blend.values()), _refit(probe.train, blend))
    gains = refitted.log_density(probe.test.x) - first_fold.log_density(probe.test.x)
    return max(0.0, float(probe.test.weights @ gains))
