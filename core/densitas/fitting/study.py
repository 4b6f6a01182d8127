"""Cross-validation, written once for every estimator: the folds, and the candidates that are tried on them."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.base import Density
from densitas.densities.warped import behind
from densitas.fitting.checks import FEWEST_SEARCH_ROWS
from densitas.fitting.training import Frame, Training
from densitas.fitting.warps import WarpKind
from densitas.numerics.parallel import parallel_map
from densitas.numerics.statistics import robust_scale
from densitas.options import FitOptions, Method

T = TypeVar("T")
Progress = Callable[[float, str], None]

_SCOUTED_ROWS = 800


@dataclass(frozen=True, eq=False)
class Recipe:
    """An estimator with every choice made."""

    method: Method
    params: dict[str, Any]
    warp: WarpKind
    # Fits the warped rows. The number is its share of the model, which earns a mixture more restarts.
    build: Callable[[Frame, float], Density]


@dataclass(eq=False)
class Trial:
    """A recipe, and how it did on the folds."""

    recipe: Recipe
    latents: Callable[[], Sequence[Density]]  # what it fitted to each fold's warped rows
    held_out: Floats | None  # the log-density of each held-out row, if it is known
    merit: float  # the criterion, signed so that higher is better
    # If `held_out` is only rough: gives the trial done properly, or raises FitError.
    confirm: Callable[[], "Trial"] | None = None
    note: str | None = None

    def drop(self, why: str) -> Self:
        self.held_out, self.merit, self.confirm, self.note = None, -np.inf, None, why
        return self


@dataclass(frozen=True, eq=False)
class Fold:
    train: Training
    test: Training
    test_rows: Ints
    share: float  # of the weight, that is held out


def can_search(rows: Training, options: FitOptions) -> bool:
    return len(rows) >= max(FEWEST_SEARCH_ROWS, options.cv.folds) and rows.size >= 3


def k_folds(rows: Training, count: int) -> list[Fold]:
    """Seeded. Rows are dealt out by falling weight, so that the folds weigh alike."""
    order = rows.rng(0).permutation(len(rows))
    if rows.given_weights is not None:
        order = order[np.argsort(-rows.given_weights[order], kind="stable")]
    return [hold_out(rows, np.sort(order[k::count])) for k in range(min(count, len(rows)))]


def hold_out(rows: Training, test_rows: Ints) -> Fold:
    train = rows.take(np.delete(np.arange(len(rows)), test_rows))
    return Fold(train, rows.take(test_rows), test_rows, float(rows.weights[test_rows].sum()))


@dataclass(frozen=True, eq=False)
class Study:
    """Held-out figures are arrays over the folds' test rows, one fold after another."""

    rows: Training
    folds: list[Fold]
    options: FitOptions
    progress: Progress
    full_size: int  # the rows that the final model will have, of which `rows` may be a subsample

    @cached_property
    def weights(self) -> Floats:
        weights = np.concatenate([self.rows.weights[fold.test_rows] for fold in self.folds])
        return np.asarray(weights / weights.sum())

    @property
    def by_likelihood(self) -> bool:
        return self.options.cv.criterion == "log_likelihood"

    def within(self, start: float, end: float) -> "Study":
        """The same study, for a part of the work that runs from `start` to `end` of the whole."""

        def progress(fraction: float, stage: str) -> None:
            self.progress(start + (end - start) * min(fraction, 1), stage)

        return replace(self, progress=progress)

    @property
    def warp_kinds(self) -> list[WarpKind]:
        """The power warp is left out if it bends no column."""
        if not self.rows.transforms:
            return ["none"]
        power, linear = (self.rows.frame(kind).warp for kind in ("power", "linear"))
        assert power is not None and linear is not None
        return (
            ["linear", "quantile"] if np.array_equal(power.breaks, linear.breaks) else ["linear", "power", "quantile"]
        )

    @property
    def scout(self) -> "Study":
        """The study on just enough of its folds to tell candidates apart, to weed them before the rest are spent."""
        count = math.ceil(_SCOUTED_ROWS / self.folds[0].test.size)
        return self if 2 * count > len(self.folds) else replace(self, folds=self.folds[:count])

    def on_folds(self, warp: WarpKind, work: Callable[[Frame, int], T]) -> list[T]:
        return parallel_map(lambda k: work(self.folds[k].train.frame(warp), k), range(len(self.folds)))

    def floors(self, warp: WarpKind) -> Floats:
        """The background's log-density, with its weight, at the held-out rows."""
        if warp not in self._floors:
            frames = [fold.train.frame(warp) for fold in self.folds]
            self._floors[warp] = np.concatenate(
                [
                    behind(frame.warp, frame.background).log_density(fold.test.x) + np.log(frame.background_weight)
                    for frame, fold in zip(frames, self.folds, strict=True)
                ]
            )
        return self._floors[warp]

    @cached_property
    def _floors(self) -> dict[WarpKind, Floats]:
        return {}

    @cached_property
    def _units(self) -> Floats:
        """The score objective is taken over standardised columns, unless the data is to be left as it is."""
        scales = robust_scale(self.rows.x, self.rows.weights)[1]
        return scales if self.rows.transforms else np.ones(len(scales))

    def log_densities(self, warp: WarpKind, latent: Density, k: int) -> Floats:
        fold = self.folds[k]
        return behind(fold.train.frame(warp).warp, latent).log_density(fold.test.x)

    def objectives(self, warp: WarpKind, latent: Density, k: int) -> Floats:
        fold = self.folds[k]
        return behind(fold.train.frame(warp).warp, latent).derivatives(fold.test.x).score_objective(self._units)

    def trial(
        self, recipe: Recipe, latents: Callable[[], Sequence[Density]], log_densities: Sequence[Floats] | None
    ) -> Trial:
        """Judge a recipe, given each fold's held-out log-densities, which the score objective can do without."""
        held_out = None
        if log_densities is not None:
            held_out = np.concatenate(log_densities)
            if self.rows.transforms or not self.options.has_grid:  # a grid on raw data gets the textbook criterion
                held_out = np.logaddexp(
                    held_out + np.log1p(-self.folds[0].train.frame(recipe.warp).background_weight),
                    self.floors(recipe.warp),
                )
        if self.by_likelihood:
            assert held_out is not None
            merit = self.weights @ held_out
        else:
            fitted = latents()
            merit = -self.weights @ np.concatenate(
                self.on_folds(recipe.warp, lambda _, k: self.objectives(recipe.warp, fitted[k], k))
            )
        trial = Trial(recipe, latents, held_out, float(merit))
        return trial if np.isfinite(merit) else trial.drop("its held-out score is not finite")

    def run(self, recipes: Sequence[Recipe], shares: Sequence[float] | None = None) -> list[Trial]:
        """Fit each recipe to each fold, and judge it."""

        def work(job: tuple[int, int]) -> tuple[Density, Floats]:
            recipe, k = recipes[job[0]], job[1]
            latent = recipe.build(self.folds[k].train.frame(recipe.warp), shares[job[0]] if shares else 0)
            return latent, self.log_densities(recipe.warp, latent, k)

        count = len(self.folds)
        done = parallel_map(work, itertools.product(range(len(recipes)), range(count)))
        trials = []
        for i, recipe in enumerate(recipes):
            latents, log_densities = zip(*done[i * count : (i + 1) * count], strict=True)
            trials.append(self.trial(recipe, list(latents).copy, log_densities))
        return trials


def best(trials: Sequence[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial.merit)


class Axis:
    """The values tried for one parameter: those given, or a geometric grid that grows while the best is on its edge."""

    def __init__(self, given: float | list[float] | None, centre: float, ratio: float, reach: int) -> None:
        self.ratio = ratio if given is None else None
        searched = centre * ratio ** np.arange(-reach, reach + 1)
        self.values: list[float] = sorted(set(np.atleast_1d(searched if given is None else given).tolist()))

    def extend(self, chosen: float, count: int, floor: float = 0.0) -> list[float]:
        """Add and return `count` values beyond `chosen`, if it is on an edge."""
        if self.ratio is None or self.values[0] < chosen < self.values[-1]:
            return []
        step = self.ratio if chosen == self.values[-1] else 1 / self.ratio
        added = [value for i in range(1, count + 1) if (value := chosen * step**i) >= floor]
        self.values = sorted(self.values + added)
        return added
