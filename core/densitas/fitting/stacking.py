"""Choosing among trials: the best one, or the weighted average with the best held-out likelihood."""

import math
from collections.abc import Sequence

import numpy as np

from densitas.arrays import Floats
from densitas.errors import FitError
from densitas.fitting.study import Study, Trial, best
from densitas.numerics.statistics import effective_size

Blend = dict[Trial, float]

_LEAST_WEIGHT = 0.015
_LEAST_GAIN = 0.002  # nats a row, for which a kernel method is worth its cost in every query
_CHANCE_GAINS = {"sme": 3, "ame": 3, "kde": 1}  # nats in all, that the best of a grid may gain by luck
_SPARE_GAIN = 2e-4  # nats a row, that are given up for fewer members
_MOST_TRIALS = 200
_CONFIRMATIONS = 12


def _weigh(densities: Floats, row_weights: Floats, steps: int, start: Floats | None = None) -> tuple[Floats, float]:
    """EM for the weights of the (trials, rows) `densities`, and the mean log-density that they reach."""
    weights = np.full(len(densities), 1 / len(densities)) if start is None else start / start.sum()
    for _ in range(steps):
        weights *= densities @ (row_weights / (weights @ densities))
        weights += 1e-12
    return weights / weights.sum(), float(row_weights @ np.log(weights @ densities))


def _handicap(trial: Trial) -> float:
    """A prior for simplicity, in nats over all rows. With few rows, some rich candidate would always win by luck."""
    recipe = trial.recipe
    return 3 * math.log(recipe.params.get("components", 3)) + {"power": 1, "quantile": 3}.get(recipe.warp, 0)


def stack(trials: Sequence[Trial], study: Study, steps: int = 120, most: int = 16) -> tuple[Blend, float]:
    """At `most` members that earn a weight, and their merit together. By the score objective, the best one alone."""
    alive = sorted((trial for trial in trials if trial.note is None), key=lambda trial: -trial.merit)[:_MOST_TRIALS]
    if not study.by_likelihood or len(alive) == 1:
        return {alive[0]: 1.0}, alive[0].merit
    size = effective_size(study.weights)
    held_out = np.array([trial.held_out for trial in alive]) - [[_handicap(trial) / size] for trial in alive]
    top = held_out.max(0)
    densities = np.exp(np.maximum(held_out - top, -50))
    kept = np.arange(len(alive))
    weights, merit = _weigh(densities, study.weights, steps)
    for method, by_chance in _CHANCE_GAINS.items():
        least_gain = max(_LEAST_GAIN, by_chance / size)
        others = np.array([i for i in kept if alive[i].recipe.method != method], dtype=np.int64)
        if 0 < len(others) < len(kept):
            without = _weigh(densities[others], study.weights, steps)
            if without[1] > merit - least_gain:
                kept, (weights, merit) = others, without
    # A few at a time, since near twins split a weight that one of them would earn alone.
    enough = merit - _SPARE_GAIN
    while len(kept) > 1:
        count = max(1, int((weights < 1e-3).sum()), int((weights < 2 / len(kept)).sum()) // 4)
        heavy = np.sort(np.argsort(weights, kind="stable")[count:])
        lighter = _weigh(densities[kept[heavy]], study.weights, steps // 6, weights[heavy])
        if lighter[1] < enough and len(kept) <= most and weights.min() >= _LEAST_WEIGHT:
            break
        kept, (weights, merit) = kept[heavy], lighter
    return {alive[i]: float(weight) for i, weight in zip(kept, weights, strict=True)}, merit + study.weights @ top


def drop_with_wilder(failed: Trial, trials: Sequence[Trial], why: str) -> None:
    """Drop a tilt that failed, and those that differ from it only by a smaller λ, which would fail too."""
    params = failed.recipe.params
    for trial in trials:
        own = trial.recipe.params
        if trial.note is None and own | {"lambda": 0} == params | {"lambda": 0} and own["lambda"] <= params["lambda"]:
            trial.drop(why)


def choose(trials: list[Trial], study: Study, blend: bool) -> Blend:
    """A trial with only a rough score is confirmed before it is chosen; `trials` is updated with what that finds."""
    for attempt in range(_CONFIRMATIONS + 1):
        alive = [trial for trial in trials if trial.note is None and (attempt < _CONFIRMATIONS or not trial.confirm)]
        if not alive:
            break
        chosen = stack(alive, study)[0] if blend else {best(alive): 1.0}
        rough = [(trial, trial.confirm) for trial in chosen if trial.confirm is not None]
        if not rough:
            return chosen
        for trial, confirm in rough:
            try:
                trials[trials.index(trial)] = confirm()
            except FitError as error:
                drop_with_wilder(trial, trials, str(error))
    notes = [trial.note for trial in trials if trial.note]
    raise FitError(f"no candidate could be used: {max(notes, key=notes.count)}")
