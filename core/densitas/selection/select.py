"""From a method and the training rows to one density: search, choose, and fit the winners to all of the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from densitas.arrays import Floats
from densitas.densities.base import Density
from densitas.densities.stack import Stack
from densitas.errors import FitError
from densitas.numerics.parallel import parallel_map
from densitas.options import CrossValidation
from densitas.reports import CrossValidationTable
from densitas.selection.bias import optimism, refit_gain
from densitas.selection.cross_validation import CrossValidator, Progress
from densitas.selection.estimator import Estimator, Member, Method, Result
from densitas.selection.folds import Fold, can_search, hold_out, k_folds, searched_rows, some_groups
from densitas.selection.reporting import candidates, table
from densitas.selection.rows import Rows
from densitas.selection.stacking import Weights, choose, reject

# A table too large to search whole holds out about a twentieth, within these limits and this much work.
_HELD_OUT_SHARE, _HELD_OUT_ROWS, _FEWEST_HELD_OUT, _HELD_OUT_NS = 0.05, (2000, 20_000), 1000, 2e9
# The shares of a fit's time, for its progress, at which its search starts and ends, and its final fit ends.
_STARTED, _SEARCHED, _SEARCHED_LARGE, _FITTED = 0.02, 0.75, 0.4, 0.92
_MOST_REFIT_LOSS = 0.2  # nats, on most rows: several times what random starts account for
_LAZY_FOLDS, _LAZY_ROWS = 20, 10  # an estimator that costs nothing to fit gets more folds, of this many times the rows


@dataclass(frozen=True)
class HeldOut:
    """Densities like the model's, each fitted without some rows, on which the model's honest figures are found."""

    folds: Sequence[Fold]
    densities: Sequence[Density]
    gain: float = 0.0  # nats a row, by which the model on fresh rows beats them on their held-out rows

    def log_likelihood(self, log_densities: Floats) -> tuple[float, float]:
        """The model's mean log-density on fresh rows, and its standard error, which allows for rows in groups.

        `log_densities` are those of each fold's `test.fresh_values` under its density, one fold after another.
        """
        weights = np.concatenate([fold.test.weights * fold.share for fold in self.folds])
        groups = self.folds[0].test.source.groups
        index = np.concatenate([fold.test.index for fold in self.folds])
        labels = np.unique(index if groups is None else groups[index], return_inverse=True)[1]
        weights, count = weights / weights.sum(), labels.max() + 1
        with np.errstate(over="ignore", invalid="ignore"):
            mean = weights @ log_densities
            errors = np.bincount(labels, weights * (log_densities - mean))
            return float(mean + self.gain), float(np.sqrt(errors @ errors * count / max(count - 1, 1)))


@dataclass(frozen=True)
class Selection:
    """The outcome of model selection."""

    density: Density
    members: list[Member]
    latents: list[Density]  # each member's density, behind its warp
    table: CrossValidationTable | None
    held_out: Callable[[], HeldOut | None]


def select(method: Method, rows: Rows, options: CrossValidation, progress: Progress) -> Selection:
    """Fit `method` to `rows`, with a search for whatever its parameters leave open."""
    estimator = method.without_search(rows, can_search(rows, options.folds))
    if estimator is None:
        return _search(method, rows, options, progress)
    members = [Member(estimator.for_weight(1, rows), 1.0)]
    latents = _fit(rows, members)
    density = _assemble(rows, members, latents)
    return Selection(density, members, latents, None, partial(_hold_out_fixed, estimator, rows, options.folds))


def _fit(rows: Rows, members: Sequence[Member]) -> list[Density]:
    return parallel_map(lambda member: member.estimator.fit(rows.warped(member.estimator.warp_kind)), members)


def _assemble(rows: Rows, members: Sequence[Member], latents: Sequence[Density]) -> Density:
    """One density from the members'. Those behind the same warp share it, and a trace of background."""
    parts, totals = [], []
    for kind in dict.fromkeys(member.estimator.warp_kind for member in members):
        inside = [i for i, member in enumerate(members) if member.estimator.warp == kind]
        warped, weights = rows.warped(kind), [members[i].weight for i in inside]
        latent = Stack.of([latents[i] for i in inside], weights)
        if rows.source.transforms:
            latent = warped.with_background(latent)
        parts.append(warped.unwarp(latent, is_final=True))
        totals.append(sum(weights))
    return Stack.of(parts, totals)


def _large_fold(rows: Rows, cost: float, most: int) -> Fold:
    return hold_out(
        rows, some_groups(rows, int(np.clip(_HELD_OUT_NS / cost, _FEWEST_HELD_OUT, min(most, len(rows) // 10))))
    )


def _hold_out_fixed(estimator: Estimator, rows: Rows, n_folds: int) -> HeldOut | None:
    """With no search there are no folds yet, so a bounded number of rows are cross-validated."""
    if not can_search(rows, n_folds):
        return None
    most = estimator.validation_rows
    if estimator.is_lazy and len(rows) > _LAZY_ROWS * most:
        folds = [_large_fold(rows, estimator.cost_at(rows), most)]
    else:
        part = rows.subsample(_LAZY_ROWS * most if estimator.is_lazy else most)
        folds = k_folds(part, _LAZY_FOLDS if estimator.is_lazy else n_folds)
        folds = folds[: max(2, len(folds) * most // len(part))]

    def fit(fold: Fold) -> Density:
        latent = estimator.for_weight(0, fold.train).fit(fold.train.warped(estimator.warp_kind))
        return _assemble(fold.train, [Member(estimator, 1.0)], [latent])

    try:
        return HeldOut(folds, parallel_map(fit, folds))
    except FitError:
        return None


def _search(method: Method, rows: Rows, options: CrossValidation, progress: Progress) -> Selection:
    part = rows.subsample(searched_rows(len(rows), rows.x.shape[1], has_grid=bool(method.grids)))
    is_large = part is not rows
    is_textbook = bool(method.grids) and not rows.source.transforms  # a grid on raw data gets the plain criterion
    cv = CrossValidator(part, k_folds(part, options.folds), options.criterion, progress, len(rows), not is_textbook)
    results = method.search(cv.within(_STARTED, _SEARCHED_LARGE if is_large else _SEARCHED))
    while True:  # each round rejects a member, and `choose` raises once none is left
        weights, results = choose(method, results, cv)
        try:
            return (_finish_large if is_large else _finish)(method, rows, cv, results, weights)
        except FitError as error:
            fallible = [result for result in weights if result.estimator.may_fail]
            if not fallible or method.given_members:
                raise
            for result in fallible:
                results = reject(result, results, str(error))


def _members(weights: Weights, rows: Rows) -> list[Member]:
    return [Member(result.estimator.for_weight(weight, rows), weight) for result, weight in weights.items()]


def _on_folds(cv: CrossValidator, members: Sequence[Member], results: Sequence[Result]) -> list[Density]:
    by_fold = zip(*(result.fitted() for result in results), strict=True)
    return [_assemble(fold.train, members, latents) for fold, latents in zip(cv.folds, by_fold, strict=True)]


def _check_refit(result: Result, latent: Density, rows: Rows, cv: CrossValidator) -> None:
    """Raise `FitError` if a member that may fail fits rows worse for having seen them, as an ill-posed solve can."""
    if result.estimator.may_fail and result.log_likelihoods is not None and cv.by_likelihood:
        test, density = cv.folds[0].test, rows.warped(result.estimator.warp_kind).unwarp(latent)
        refitted = density.log_density(test.x) + rows.source.log_terms[test.index]
        if test.weights @ (result.log_likelihoods[: len(test)] - refitted > _MOST_REFIT_LOSS) > 0.5:
            raise FitError("fitted to all the rows, it puts its probability away from them; try a larger lambda")


def _finish(method: Method, rows: Rows, cv: CrossValidator, results: list[Result], weights: Weights) -> Selection:
    cv.progress(_SEARCHED, "fitting all rows")
    members = _members(weights, rows)
    latents = _fit(rows, members)
    for result, latent in zip(weights, latents, strict=True):
        _check_refit(result, latent, rows, cv)
    cv.progress(_FITTED, "checking on held-out rows")
    density, on_folds, gain = _assemble(rows, members, latents), _on_folds(cv, members, list(weights)), 0.0
    # Samples from a sum over rows lie beside those rows, and are not fresh. Such a model has no restarts to gain from.
    if not any(member.estimator.keeps_rows for member in members):
        gain = refit_gain(cv, density, on_folds, lambda some: _assemble(some, members, _fit(some, members)))
        gain -= optimism(method, cv, results, weights)
    held_out = HeldOut(cv.folds, on_folds, gain)
    return Selection(density, members, latents, table(cv, candidates(cv, results, weights)), lambda: held_out)


def _finish_large(
    method: Method, rows: Rows, search: CrossValidator, results: list[Result], weights: Weights
) -> Selection:
    """For a table too large to search whole: the winners and richer versions of them, on one split of all the rows."""
    finalists: list[tuple[Estimator, Result]] = []  # each, with the result that it grew from
    for result, weight in weights.items():
        versions = method.grow(result.estimator, len(rows) / len(search.rows), rows)
        finalists += [(version.for_weight(weight / len(versions), rows), result) for version in versions]
    most = int(np.clip(_HELD_OUT_SHARE * len(rows), *_HELD_OUT_ROWS))
    fold = _large_fold(rows, max(estimator.cost_at(rows) for estimator, _ in finalists), most)
    cv = replace(search, rows=rows, folds=[fold])
    cv.progress(_SEARCHED_LARGE, "fitting all rows")
    final_results = cv.evaluate([estimator for estimator, _ in finalists], is_final=True)
    for final, (_, result) in zip(final_results, finalists, strict=True):
        _check_refit(result, final.fitted()[0], fold.train, search)
    final_weights, final_results = choose(method, final_results, cv)
    cv.progress(_FITTED, "checking on held-out rows")
    members = [Member(result.estimator, weight) for result, weight in final_weights.items()]
    # Only a lazy estimator is refitted with the held-out rows, since that costs nothing.
    latents = [
        result.estimator.fit(replace(fold.train.warped(result.estimator.warp_kind), rows=rows))
        if result.estimator.is_lazy and result.estimator.keeps_rows
        else result.fitted()[0]
        for result in final_weights
    ]
    lines = candidates(search, results, weights)
    if len(finalists) > len(weights):
        lines = candidates(search, results, {}, f"tried on {len(search.rows):,} of the rows")
        lines += candidates(cv, final_results, final_weights)
    held_out = HeldOut([fold], _on_folds(cv, members, list(final_weights)))
    return Selection(_assemble(fold.train, members, latents), members, latents, table(search, lines), lambda: held_out)
