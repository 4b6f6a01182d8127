"""The two ways in which a cross-validated log-likelihood differs from the final model's on fresh rows.

It is too low, since the folds' models had fewer rows and no restarts. And it is too high, since the members were chosen
on the very rows that score them. Both are estimated here, and seldom with another fit.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from densitas.arrays import Bools, Floats
from densitas.densities.base import Density
from densitas.numerics.parallel import parallel_map
from densitas.numerics.statistics import log_sum_exp
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.estimator import Method, Result, best
from densitas.selection.folds import hold_out, some_groups
from densitas.selection.rows import Rows, Stream
from densitas.selection.stacking import Weights, stack

_SAMPLES = 2000  # that the gain is averaged over: its noise is then a fraction of the held-out rows' own
_LARGEST_GAP = 50.0  # nats on one sample. More is a far tail that no row would lie in
_USUAL_FOLDS = 5  # with which the gain was checked against fresh rows
# A gain of over this many nats is measured on a share of the rows, if those are enough to measure it to about a tenth.
_LARGE_GAIN, _PROBE_SHARE, _FEWEST_PROBE_ROWS = 0.5, 0.05, 150
_NO_OPTIMISM_ROWS = 2000  # from which choosing gains under 0.01 nats a row by luck
_STACKING_STEPS = 24  # enough for the weights' score to settle, if not the weights


def refit_gain(
    cv: CrossValidator, model: Density, on_folds: Sequence[Density], refit: Callable[[Rows], Density]
) -> float:
    """Nats a row by which `model`, fitted to all the rows, beats the densities that were fitted to the folds.

    A large gain on samples shows structure finer than the folds' densities have, and their samples then miss some of
    it. So the model is `refit` without a few of the first fold's held-out rows, and the gain is measured on those.
    """
    rows, first, gain = cv.rows, cv.folds[0], _gain_on_samples(cv.rows, model, on_folds)
    if gain < _LARGE_GAIN or _PROBE_SHARE * rows.effective_size < _FEWEST_PROBE_ROWS:
        return gain
    probe = hold_out(rows, first.test_rows[some_groups(first.test, int(_PROBE_SHARE * len(rows)))])
    gaps = _gaps(refit(probe.train), on_folds[0], probe.test.x)
    return max(gain, float(probe.test.weights @ gaps))


def _gaps(better: Density, worse: Density, x: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(better.log_density(x) - worse.log_density(x)).clip(-_LARGEST_GAP, _LARGEST_GAP)


def _gain_on_samples(rows: Rows, model: Density, on_folds: Sequence[Density]) -> float:
    """No row is fresh to the model. But samples from one fold's density are fresh to it, and to the next fold's, so
    they stand in for rows. They share none of the noise of either's random starts, which is most of the gain."""
    schema, count = rows.source.schema, len(on_folds)

    def gain(k: int) -> float:
        rng = rows.rng(Stream.REFIT_GAIN, k)
        values = schema.decode(on_folds[k - 1].sample(_SAMPLES // count, rng))
        values[np.isnan(rows.source.values[rng.choice(rows.index, len(values))])] = np.nan  # blanks like the rows'
        return float(_gaps(model, on_folds[k], schema.encode(values)[0]).mean())

    # Two of K folds err in opposite ways, which inflates the rows' part of the gain by (K + 1)/(K − 1).
    inflation = (count + 1) / (count - 1) * (_USUAL_FOLDS - 1) / (_USUAL_FOLDS + 1)
    return float(np.mean(parallel_map(gain, range(count)))) / max(inflation, 1)


def optimism(method: Method, cv: CrossValidator, results: Sequence[Result], chosen: Weights) -> float:
    """Nats a row that the `chosen` members' held-out log-likelihood owes to their having been chosen by it.

    It is nested cross-validation over the scores in hand: each fold is scored by the members that the others choose.
    """
    usable = [one for one in results if not (one.rejection or one.refine or one.log_likelihoods is None)]
    if method.given_members or not cv.by_likelihood or cv.rows.effective_size >= _NO_OPTIMISM_ROWS or len(usable) < 2:
        return 0.0
    fold_numbers = np.repeat(np.arange(len(cv.folds)), [len(fold.test) for fold in cv.folds])
    nested = np.empty(len(fold_numbers))
    for k in range(len(cv.folds)):
        others = replace(cv, folds=cv.folds[:k] + cv.folds[k + 1 :])
        originals = {_scored_on(result, fold_numbers != k, others.weights): result for result in usable}
        weights = stack(list(originals), others, _STACKING_STEPS)[0] if method.stacks else {best(list(originals)): 1.0}
        averaged = _averaged({originals[result]: weight for result, weight in weights.items()})
        nested[fold_numbers == k] = averaged[fold_numbers == k]
    return float(cv.weights @ (_averaged(chosen) - nested))


def _scored_on(result: Result, rows: Bools, weights: Floats) -> Result:
    assert result.log_likelihoods is not None
    log_likelihoods = result.log_likelihoods[rows]
    return replace(result, log_likelihoods=log_likelihoods, score=float(weights @ log_likelihoods))


def _averaged(weights: Weights) -> Floats:
    """Each held-out row's log-density under the members' weighted average."""
    return log_sum_exp(np.array([result.log_likelihoods for result in weights]) + np.log([*weights.values()])[:, None])
