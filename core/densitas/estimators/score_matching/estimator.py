"""The parameters of SME and AME, their fits, and their rules for size and memory."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, Self, cast

import numpy as np
from pydantic import Field

from densitas.arrays import Floats
from densitas.densities.base import Density
from densitas.densities.expansion import Expansion
from densitas.densities.partition import TOLERANCE
from densitas.densities.tilt import Tilt
from densitas.errors import FitError
from densitas.estimators.clusters import FEWEST_CLUSTER_ROWS, can_compete, cluster_means
from densitas.estimators.mixture import MixtureEstimator
from densitas.estimators.params import ClusterSize, Count, PositiveGrid, expects
from densitas.estimators.score_matching import equations
from densitas.estimators.score_matching.base_measure import (
    BaseMeasure,
    GivenGaussian,
    MixtureStack,
    best_stack,
    check_reach,
    fit_base,
)
from densitas.estimators.score_matching.equations import Problem
from densitas.estimators.score_matching.search import FOLD_TOLERANCE, FULL_EFFORT, Effort, TiltSearch, normalised, pose
from densitas.numerics.statistics import systematic
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.estimator import Estimator, Member, MemoryNeed, Result, best
from densitas.selection.folds import searched_rows
from densitas.selection.rows import Rows, WarpedRows

# As a member of `auto`, a tilt only has to show whether the mixtures left anything smooth to gain, which they seldom
# do. So it has few basis functions, and is tried at one s alone. In more columns, so few functions gain nothing.
_AUTO_FEATURES, _AUTO_FEATURES_PER_COLUMN, _AUTO_COLUMNS = 60, 20, 3
_AUTO_EFFORT = Effort(rows=1000, nodes=1000, s_steps=0, lambda_steps=4, extensions=0)
_CLUSTERED_ROWS = 1000  # at least, that are clustered for a tilt's centres: the more, the nearer the edges they reach
# Up to how many rows every one is a centre: with s and λ given, and in a search, which solves hundreds of systems.
# Past that, there are few enough basis functions to solve in milliseconds.
_EXACT_SME_ROWS, _SEARCHED_SME_ROWS, _SEARCHED_SME_ROWS_PER_COLUMN = 5000, 1200, 200
_SME_FEATURES, _FEWEST_SME_CENTRES, _MOST_SME_CENTRES = 400, 8, 100
_EXACT_AME_ROWS, _AME_CENTRES = 3000, 300
_SMALL_BASE = {"components": 1, "covariance": "diagonal", "dof": 7.0}  # for rows too few to search for one


class ScoreMatchingEstimator(Estimator):
    """p = q₀·exp(f)/Z, where f minimises the score-matching objective, with a penalty."""

    grid_fields: ClassVar[tuple[str, ...]] = ("s", "lambda_")
    luck: ClassVar[float] = 3.0
    validation_rows: ClassVar[int] = 400
    may_fail: ClassVar[bool] = True

    s: PositiveGrid | None = Field(None, description="The kernel is exp(−s|x − y|²)")
    lambda_: PositiveGrid | None = Field(None, alias="lambda", description="The penalty's weight")
    centres: Count | None = Field(None, description="Restrict the tilt to this many centres")
    base: Annotated[
        BaseMeasure | None,
        expects('"auto", "gaussian", {"mean": a number, "variance": a positive number}, or as a model reports it'),
    ] = Field(None, description="The base measure: by default a stack of mixtures, or gaussian for one fitted Gaussian")
    cluster_size: ClusterSize = None
    _is_on_fold: bool = False  # whether it is only cross-validated, so that a looser Z will do

    @abstractmethod
    def _default_centres(self, n_columns: int) -> tuple[int, int]:
        """Up to how many rows every one is a centre, and how many centres there are past that."""

    @abstractmethod
    def _features_per_centre(self, n_columns: int) -> int:
        """How many basis functions each centre has."""

    @abstractmethod
    def solve(
        self, rows: WarpedRows, problem: Problem, s: float, lambdas: Floats, precise: bool
    ) -> list[Expansion | None]:
        """f for each λ, or None where the solve did not converge."""

    @property
    def _has_given_values(self) -> bool:
        return self.s is not None and self.lambda_ is not None

    def _centres(self, rows: WarpedRows) -> Floats:
        count = self.centres or len(rows.rows)
        if self.cluster_size is None:
            return rows.draw(count)[0]
        means, weights = cluster_means(*rows.draw(max(_CLUSTERED_ROWS, count * self.cluster_size)), self.cluster_size)
        return means[np.unique(systematic(weights, count))]

    def fit(self, rows: WarpedRows) -> Tilt:
        assert isinstance(self.s, float) and isinstance(self.lambda_, float) and self.base is not None
        base = fit_base(self.base, rows)
        (f,) = self.solve(rows, pose(rows, base, FULL_EFFORT.rows), self.s, np.array([self.lambda_]), precise=True)
        tilt = normalised(base, f, FOLD_TOLERANCE if self._is_on_fold else TOLERANCE)
        if isinstance(self.base, GivenGaussian):
            check_reach(tilt, rows)
        return tilt

    @property
    def is_complete(self) -> bool:
        return super().is_complete and self.base not in (None, "auto")

    @property
    def in_data_units(self) -> bool:
        return self.s is not None or isinstance(self.base, GivenGaussian)

    @property
    def keeps_rows(self) -> bool:
        return self.cluster_size is None

    def log_partition(self, density: Density) -> tuple[float, float] | None:
        return (density.log_partition, density.log_partition_se) if isinstance(density, Tilt) else None

    def would_fail_with(self, failed: Estimator) -> bool:
        """A tilt that failed only grows steeper with a smaller λ."""
        if not (
            isinstance(failed, type(self)) and isinstance(failed.lambda_, float) and isinstance(self.lambda_, float)
        ):
            return False
        return self.s == failed.s and self.lambda_ <= failed.lambda_

    def for_weight(self, weight: float, rows: Rows) -> Self:
        version = self.replace(
            base=self.base.for_weight(weight, rows) if isinstance(self.base, MixtureStack) else self.base
        )
        version._is_on_fold = weight == 0
        return version

    def for_more_rows(self, ratio: float, rows: Rows) -> list[Estimator]:
        return [self.replace(base=self.base.grown(ratio, rows)) if isinstance(self.base, MixtureStack) else self]

    def grow(self, estimator: Estimator, ratio: float, rows: Rows) -> list[Estimator]:
        """Only the base grows, and so it does whether or not s and λ were given."""
        return [estimator] if isinstance(self.base, MixtureStack) else estimator.for_more_rows(ratio, rows)

    def _settled(self, n_rows: int, n_columns: int) -> Self:
        """With its centres counted; None stands for every row."""
        exact, usual = self._default_centres(n_columns)
        centres = self.centres or (n_rows if n_rows <= exact else usual)
        return self.replace(centres=None if centres >= n_rows else centres)

    def without_search(self, rows: Rows, can_search: bool) -> Estimator | None:
        """A base of mixtures is cross-validated, unless the rows are too few for anything but one component."""
        is_gaussian = self.base == "gaussian" or isinstance(self.base, GivenGaussian)
        if not self.is_fixed or (can_search and not is_gaussian):
            return None
        warp, base = self.warp or rows.plain_warp, self.base
        if base in (None, "auto"):
            base = MixtureStack.of([Member(MixtureEstimator.model_validate(_SMALL_BASE | {"warp": warp}), 1.0)])
        return self._settled(len(rows), rows.n_numbers).replace(warp=warp, base=base)

    def search(self, cv: CrossValidator) -> list[Result]:
        rows, base = cv.rows, self.base
        if base is None or base == "auto":
            # The base is there to get the modes' weights and the tails right, which only the likelihood sees.
            inner = replace(cv.within(0, 0.5), criterion="log_likelihood", adds_background=True)
            warp, base, on_folds = best_stack(inner, MixtureEstimator(warp=self.warp).search(inner))
            cv = cv.within(0.5, 1)
        else:
            warp, quick = self.warp or rows.plain_warp, self.for_weight(0, rows).base or base
            on_folds = cv.on_folds(warp, lambda train, _: fit_base(quick, train))
        template = self._settled(cv.full_size, rows.n_numbers).replace(warp=warp, base=base)
        search = TiltSearch(cv, template, template.solve, on_folds, self.s, self.lambda_, FULL_EFFORT)
        results = search.run()
        if isinstance(base, GivenGaussian):
            _check_leaders_reach(best(results), cv.folds[0].train.warped(warp))
        if self.lambda_ is None and isinstance(base, MixtureStack):
            results += search.last_resort(results)
        return results

    def compete(self, cv: CrossValidator, rivals: Sequence[Result]) -> list[Result]:
        """Its best small tilt of the best mixtures, centred on clusters of rows."""
        if cv.rows.n_numbers > _AUTO_COLUMNS or not can_compete(cv):
            return []
        rows, (warp, base, on_folds) = cv.rows, best_stack(cv, rivals)
        centres = max(2, _AUTO_FEATURES // self._features_per_centre(rows.n_numbers))
        centres = min(centres, _AUTO_FEATURES_PER_COLUMN * rows.n_numbers, len(rows) // 2)
        template = self._settled(len(rows), rows.n_numbers).replace(
            warp=warp, base=base, centres=centres, cluster_size=FEWEST_CLUSTER_ROWS
        )
        return [best(TiltSearch(cv, template, template.solve, on_folds, None, None, _AUTO_EFFORT).run())]

    def memory_needs(self, n_rows: int, n_columns: int, folds: int, folds_at_once: int) -> Iterator[MemoryNeed]:
        if self.centres is not None:
            m, advice = min(self.centres, n_rows), "lower params.centres, or leave it out"
            yield MemoryNeed(f"{m:,} centres need", self._solver_floats(m, n_rows, n_columns) * folds_at_once, advice)
        if self.grids:
            count = math.prod(map(len, self.grids.values()))
            # Each keeps its held-out rows' figures, and for each fold its centres and their coefficients.
            centres = self._settled(n_rows, n_columns).centres or n_rows
            floats = count * (
                2 * searched_rows(n_rows, n_columns, has_grid=True) + folds * centres * (2 * n_columns + 2)
            )
            yield MemoryNeed(f"{count:,} candidates need", floats, "thin the grid")
        for mixture, _ in self.base.mixtures if isinstance(self.base, MixtureStack) else ():
            yield from mixture.memory_needs(n_rows, n_columns, folds, folds_at_once)

    def _solver_floats(self, centres: int, n_rows: int, n_columns: int) -> float:
        """Eight square matrices over the basis functions."""
        return 8 * (centres * self._features_per_centre(n_columns)) ** 2


def _check_leaders_reach(leader: Result, first_fold: WarpedRows) -> None:
    """If even the best candidate misses the rows, fail now, and not after every other has been fitted in turn."""
    try:
        tilts = leader.refine().fitted() if leader.refine else []
    except FitError:
        return  # it cannot be normalised, but another may be
    if tilts:
        check_reach(cast(Tilt, tilts[0]), first_fold)


class SmeEstimator(ScoreMatchingEstimator):
    """The score-matching estimator: f ranges over the whole kernel space, or the kernel's derivatives at `centres`."""

    method: ClassVar[str] = "sme"

    def _default_centres(self, n_columns: int) -> tuple[int, int]:
        searched = min(_SEARCHED_SME_ROWS_PER_COLUMN * n_columns, _SEARCHED_SME_ROWS)
        centres = max(_FEWEST_SME_CENTRES, min(_MOST_SME_CENTRES, _SME_FEATURES // n_columns))
        return _EXACT_SME_ROWS if self._has_given_values else searched, centres

    def _features_per_centre(self, n_columns: int) -> int:
        return n_columns

    def solve(
        self, rows: WarpedRows, problem: Problem, s: float, lambdas: Floats, precise: bool
    ) -> list[Expansion | None]:
        if self.centres is None and self.cluster_size is None:
            return equations.exact_sme(problem, s, lambdas, precise)
        return equations.sme_at_centres(problem, self._centres(rows), s, lambdas)

    def _solver_floats(self, centres: int, n_rows: int, n_columns: int) -> float:
        if centres < n_rows:
            return super()._solver_floats(centres, n_rows, n_columns)
        # The kernel and its distances, and the Lanczos vectors.
        return 2 * n_rows**2 + min(equations.MOST_STEPS * n_rows * n_columns, 2 * equations.MOST_BASIS_FLOATS)


class AmeEstimator(ScoreMatchingEstimator):
    """The approximate estimator: f is a sum of kernels at the centres."""

    method: ClassVar[str] = "ame"

    penalty: Literal["rkhs", "ridge"] = Field("rkhs", description="λ‖f‖², or λ|α|²")

    def _default_centres(self, n_columns: int) -> tuple[int, int]:
        return _EXACT_AME_ROWS if self._has_given_values else _AME_CENTRES, _AME_CENTRES

    def _features_per_centre(self, n_columns: int) -> int:
        return 1

    def solve(
        self, rows: WarpedRows, problem: Problem, s: float, lambdas: Floats, precise: bool
    ) -> list[Expansion | None]:
        return equations.ame(problem, self._centres(rows), s, lambdas, self.penalty == "ridge")
