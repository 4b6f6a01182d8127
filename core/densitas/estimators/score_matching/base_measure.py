"""The base measure q₀: the caller's Gaussian, one fitted Gaussian, or a stack of mixtures."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
from pydantic import BaseModel, Field, model_validator

from densitas.densities.mixture import Mixture
from densitas.estimators.mixture import MixtureEstimator
from densitas.estimators.params import Positive, read_members, write_members
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.estimator import Member, Result
from densitas.selection.rows import Rows, WarpedRows
from densitas.selection.stacking import stack
from densitas.selection.warps import WarpKind

_RESTARTS_SHARE = 0.5  # of a whole model's, since the tilt smooths the base, and costs as much again in each query
_STACKING_STEPS = 60  # enough to tell the warps apart


class GivenGaussian(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """N(mean, variance·I), in the data's units."""

    mean: Annotated[float, Field(ge=-1e60, le=1e60)] = 0.0
    variance: Positive = 100.0

    def fit(self, rows: WarpedRows) -> Mixture:
        """The measure, whatever the rows."""
        return Mixture.round(np.full((1, rows.rows.n_numbers), self.mean), np.sqrt([self.variance]))


class MixtureStack(BaseModel, extra="forbid", frozen=True):
    """An average of mixtures, as a model reports it."""

    members: list[dict[str, Any]] = Field(min_length=1)

    @classmethod
    def of(cls, members: Sequence[Member]) -> Self:
        """From the mixtures and their weights."""
        return cls(members=write_members(members))

    @property
    def mixtures(self) -> list[tuple[MixtureEstimator, float]]:
        """The mixtures and their weights."""
        return cast(list[tuple[MixtureEstimator, float]], read_members(self.members, MixtureEstimator.method))

    @model_validator(mode="after")
    def _check_members(self) -> Self:
        _ = self.mixtures
        return self

    def fit(self, rows: WarpedRows) -> Mixture:
        """The average, with the background for its tails."""
        mixtures, weights = zip(*self.mixtures, strict=True)
        return _joined(rows, [mixture.fit(rows) for mixture in mixtures], weights)

    def for_weight(self, weight: float, rows: Rows) -> Self:
        """With the restarts that its mixtures earn, as the base of a tilt with that share of the model."""
        share = _RESTARTS_SHARE if weight else 0
        return self.of([Member(mixture.for_weight(share * own, rows), own) for mixture, own in self.mixtures])

    def grown(self, ratio: float, rows: Rows) -> Self:
        """With its rich mixtures grown, for `ratio` times as many rows."""
        return self.of([Member(one.grown(ratio, rows) if one.is_rich else one, own) for one, own in self.mixtures])


BaseMeasure = Literal["auto", "gaussian"] | GivenGaussian | MixtureStack


def fit_base(base: BaseMeasure, rows: WarpedRows) -> Mixture:
    """q₀ for some rows. "auto" must have been settled by a search."""
    if not isinstance(base, str):
        return base.fit(rows)
    mean = rows.rows.weights @ rows.z
    covariance = np.atleast_2d(np.cov(rows.z.T, aweights=rows.rows.given_weights, ddof=0))
    covariance += np.diag(1e-9 * np.diag(covariance) + rows.rows.source.resolutions**2 / 4 + 1e-300)
    factor = np.linalg.cholesky(covariance).astype(np.float64)
    return Mixture(np.zeros(1), mean[None], factor[None], np.array([np.inf]))


def _joined(rows: WarpedRows, parts: Sequence[object], weights: Sequence[float]) -> Mixture:
    return cast(Mixture, rows.with_background(Mixture.join(cast(list[Mixture], parts), weights)))


def best_stack(cv: CrossValidator, results: Sequence[Result]) -> tuple[WarpKind, MixtureStack, list[Mixture]]:
    """From cross-validated mixtures: the warp behind which their stack does best, that stack, and it on each fold."""
    usable = [one for one in results if one.rejection is None and isinstance(one.estimator, MixtureEstimator)]
    stacks = {
        warp: stack([result for result in usable if result.estimator.warp == warp], cv, steps=_STACKING_STEPS)
        for warp in dict.fromkeys(result.estimator.warp_kind for result in usable)
    }
    warp = max(stacks, key=lambda kind: stacks[kind][1])
    weights = stacks[warp][0]
    on_folds = cv.on_folds(
        warp, lambda rows, k: _joined(rows, [one.fitted()[k] for one in weights], list(weights.values()))
    )
    return warp, MixtureStack.of([Member(result.estimator, weight) for result, weight in weights.items()]), on_folds
