"""Cross-validation, written once for every estimator."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from densitas.arrays import Floats
from densitas.densities.base import Density
from densitas.numerics.parallel import parallel_map
from densitas.numerics.statistics import robust_scale
from densitas.options import Criterion
from densitas.selection.estimator import Estimator, Result
from densitas.selection.folds import Fold
from densitas.selection.rows import Rows, WarpedRows
from densitas.selection.warps import WarpKind

T = TypeVar("T")
Progress = Callable[[float, str], None]

_SCREENING_ROWS = 800  # held out, which are enough to tell good candidates from poor ones


@dataclass(frozen=True, eq=False)
class CrossValidator:
    """Scores estimators on fixed folds. Held-out figures are arrays over the folds' test rows, a fold after another.

    Attributes:
        rows: The rows that were split.
        folds: The splits.
        criterion: What is scored.
        progress: Called with the fraction done, and the name of the stage.
        full_size: The rows that the final model will have, of which `rows` may be a subsample.
        adds_background: Whether each candidate is scored with the trace of background that bounds a stray row's cost.
    """

    rows: Rows
    folds: list[Fold]
    criterion: Criterion
    progress: Progress
    full_size: int
    adds_background: bool
    _backgrounds: dict[WarpKind, Floats] = field(default_factory=dict, init=False)

    @cached_property
    def weights(self) -> Floats:
        """Of the held-out rows, summing to 1."""
        weights = np.concatenate([self.rows.weights[fold.test_rows] for fold in self.folds])
        return np.asarray(weights / weights.sum())

    @property
    def by_likelihood(self) -> bool:
        """Whether the criterion is the log-likelihood, and not the score-matching objective."""
        return self.criterion == "log_likelihood"

    def within(self, start: float, end: float) -> "CrossValidator":
        """The same, for a part of the work that runs from `start` to `end` of the whole."""

        def progress(fraction: float, stage: str) -> None:
            self.progress(start + (end - start) * min(fraction, 1), stage)

        return replace(self, progress=progress)

    def warp_kinds(self, given: WarpKind | None) -> list[WarpKind]:
        """The `given` warp, or else all that are worth trying. The power warp is left out if it bends no column."""
        if given is not None or not self.rows.source.transforms or not self.rows.n_numbers:
            return [given or self.rows.plain_warp]
        power, linear = self.rows.warped("power"), self.rows.warped("linear")
        assert power.warp is not None and linear.warp is not None
        is_straight = power.heaps is None and np.array_equal(power.warp.breaks, linear.warp.breaks)
        return ["linear", "quantile"] if is_straight else ["linear", "power", "quantile"]

    @property
    def screening(self) -> "CrossValidator":
        """The same on just enough of the folds to weed candidates out; itself, if that would save under half."""
        count = math.ceil(_SCREENING_ROWS / self.folds[0].test.effective_size)
        return self if 2 * count > len(self.folds) else replace(self, folds=self.folds[:count])

    def on_folds(self, warp: WarpKind, work: Callable[[WarpedRows, int], T]) -> list[T]:
        """`work(training rows, k)` for each fold k, in threads."""
        return parallel_map(lambda k: work(self.folds[k].train.warped(warp), k), range(len(self.folds)))

    def log_densities(self, warp: WarpKind, latent: Density, k: int) -> Floats:
        """At fold k's held-out rows, for a density of its warped training rows."""
        fold = self.folds[k]
        return fold.train.warped(warp).unwarp(latent).log_density(fold.test.x)

    def _with_background(self, warp: WarpKind, log_densities: Floats) -> Floats:
        warped = [fold.train.warped(warp) for fold in self.folds]
        if warp not in self._backgrounds:
            parts = [self.log_densities(warp, rows.background, k) for k, rows in enumerate(warped)]
            self._backgrounds[warp] = np.concatenate(parts)
        weight = warped[0].background_weight
        return np.logaddexp(log_densities + math.log1p(-weight), self._backgrounds[warp] + math.log(weight))

    @cached_property
    def _log_terms(self) -> Floats:
        return np.concatenate([self.rows.source.log_terms[fold.test.index] for fold in self.folds])

    @cached_property
    def _units(self) -> Floats:
        """The score objective is taken over standardised columns, unless the data is to be left as it is."""
        scales = robust_scale(self.rows.x[:, : self.rows.n_numbers], self.rows.weights)[1]
        return scales if self.rows.source.transforms else np.ones(len(scales))

    def result(
        self, estimator: Estimator, fitted: Callable[[], Sequence[Density]], log_densities: Sequence[Floats] | None
    ) -> Result:
        """Score what was fitted to the folds, given its held-out log-densities, which the score objective can lack."""
        warp, held_out = estimator.warp_kind, None
        if log_densities is not None:
            held_out = np.concatenate(log_densities)
            if self.adds_background or np.isneginf(held_out).any():  # as when no compact kernel reaches a row
                held_out = self._with_background(warp, held_out)
            held_out = held_out + self._log_terms
        if self.by_likelihood:
            assert held_out is not None
            score = self.weights @ held_out
        else:
            latents = fitted()

            def objectives(rows: WarpedRows, k: int) -> Floats:
                return rows.unwarp(latents[k]).derivatives(self.folds[k].test.x).score_objective(self._units)

            score = -self.weights @ np.concatenate(self.on_folds(warp, objectives))
        result = Result(estimator, float(score), held_out, fitted)
        return result if np.isfinite(score) else result.rejected("its held-out score is not finite")

    def evaluate(self, estimators: Sequence[Estimator], is_final: bool = False) -> list[Result]:
        """Fit each estimator to each fold, and score it. Unless the fits are final, each takes its quick form."""

        def work(job: tuple[Estimator, int]) -> tuple[Density, Floats]:
            (estimator, k), train = job, self.folds[job[1]].train
            latent = (estimator if is_final else estimator.for_weight(0, train)).fit(train.warped(estimator.warp_kind))
            return latent, self.log_densities(estimator.warp_kind, latent, k)

        count = len(self.folds)
        done = parallel_map(work, itertools.product(estimators, range(count)))
        results = []
        for i, estimator in enumerate(estimators):
            latents, log_densities = zip(*done[i * count : (i + 1) * count], strict=True)
            results.append(self.result(estimator, list(latents).copy, log_densities))
        return results
