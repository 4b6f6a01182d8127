"""Choosing among results: the best one, or the weighted average with the best held-out likelihood."""

from collections.abc import Sequence

import numpy as np

from densitas.arrays import Floats
from densitas.errors import FitError
from densitas.numerics.statistics import effective_size
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.estimator import Method, Result, best

Weights = dict[Result, float]

_LEAST_WEIGHT = 0.015  # that earns a member its cost in the refit and in every query
_LEAST_GAIN = 0.005  # nats a row, for which another kind of estimator is worth its cost in every query
_SPARE_GAIN = 2e-4  # nats a row, that are given up for fewer members
_MOST_RESULTS = 200  # the best of which are weighed; the rest of a large grid would get no weight
_MOST_REFINEMENTS = 12  # rounds of scoring rough results properly, before only the proper ones are considered
_LARGEST_LOSS = 50.0  # nats on one row, behind the best member there. More changes no weight, and could underflow
_STEPS, _MOST_MEMBERS = 120, 16  # of EM, enough for the weights to settle to 1%; and of a stack, to bound its cost
_NO_WEIGHT = 1e-3  # under which members are dropped all at once
_WARP_COMPLEXITY = {"power": 1.0, "quantile": 3.0}  # nats over all rows, beside the estimator's own


def _weigh(densities: Floats, row_weights: Floats, steps: int, start: Floats | None = None) -> tuple[Floats, float]:
    """EM for the weights of the (results, rows) `densities`, and the mean log-density that they reach."""
    weights = np.full(len(densities), 1 / len(densities)) if start is None else start / start.sum()
    for _ in range(steps):
        weights *= densities @ (row_weights / (weights @ densities))
        weights += 1e-12
    return weights / weights.sum(), float(row_weights @ np.log(weights @ densities))


def stack(
    results: Sequence[Result], cv: CrossValidator, steps: int = _STEPS, most: int = _MOST_MEMBERS
) -> tuple[Weights, float]:
    """At `most` members that earn a weight, and their score together. By the score objective, the best one alone."""
    usable = sorted((one for one in results if one.rejection is None), key=lambda one: -one.score)[:_MOST_RESULTS]
    if not cv.by_likelihood or len(usable) == 1:
        return {usable[0]: 1.0}, usable[0].score
    size, estimators = effective_size(cv.weights), [result.estimator for result in usable]
    penalties = np.array([one.complexity + _WARP_COMPLEXITY.get(one.warp_kind, 0) for one in estimators]) / size
    held_out = np.array([result.log_likelihoods for result in usable]) - penalties[:, None]
    top = held_out.max(0)
    densities = np.exp(np.maximum(held_out - top, -_LARGEST_LOSS))
    kept = np.arange(len(usable))
    weights, score = _weigh(densities, cv.weights, steps)
    for kind in reversed(Method.registry.values()):
        luck = next((one.luck for one in estimators if type(one) is kind), None)
        others = np.array([i for i in kept if type(estimators[i]) is not kind], dtype=np.int64)
        if luck is not None and 0 < len(others) < len(kept):
            without = _weigh(densities[others], cv.weights, steps)
            if without[1] > score - max(_LEAST_GAIN, luck / size):
                kept, (weights, score) = others, without
    # The lightest go a few at a time, since near twins split a weight that one of them would earn alone.
    enough = score - _SPARE_GAIN
    while len(kept) > 1:
        light = int((weights < 2 / len(kept)).sum())
        count = max(1, int((weights < _NO_WEIGHT).sum()), light // 4)
        heavy = np.sort(np.argsort(weights, kind="stable")[count:])
        fewer = _weigh(densities[kept[heavy]], cv.weights, steps // 6, weights[heavy])  # a warm start needs few
        if fewer[1] < enough and len(kept) <= most and weights.min() >= _LEAST_WEIGHT:
            break
        kept, (weights, score) = kept[heavy], fewer
    return {usable[i]: float(weight) for i, weight in zip(kept, weights, strict=True)}, score + cv.weights @ top


def reject(failed: Result, results: Sequence[Result], why: str) -> list[Result]:
    """The results, with the one that failed rejected, and any that would fail with it."""
    return [
        result.rejected(why)
        if result.rejection is None and result.estimator.would_fail_with(failed.estimator)
        else result
        for result in results
    ]


def choose(method: Method, results: list[Result], cv: CrossValidator) -> tuple[Weights, list[Result]]:
    """The model's members; and the results again, in which any rough one that was chosen has been scored properly."""
    if (members := method.given_members) is not None:
        return {result: member.weight for result, member in zip(results, members, strict=True)}, results
    for attempt in range(_MOST_REFINEMENTS + 1):
        usable = [one for one in results if one.rejection is None and (attempt < _MOST_REFINEMENTS or not one.refine)]
        if not usable:
            break
        chosen = stack(usable, cv)[0] if method.stacks else {best(usable): 1.0}
        rough = [(result, result.refine) for result in chosen if result.refine is not None]
        if not rough:
            return chosen, results
        for result, refine in rough:
            try:
                results = [refine() if other is result else other for other in results]
            except FitError as error:
                results = reject(result, results, str(error))
    reasons = [result.rejection for result in results if result.rejection]
    raise FitError(f"no candidate could be used: {max(reasons, key=reasons.count)}")
