"""The base measure q₀: the caller's Gaussian, one fitted Gaussian, or a stack of mixtures."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
from pydantic import BaseModel, Field, model_validator

from densitas.arrays import Ints
from densitas.densities.base import Density
from densitas.densities.mixture import Mixture
from densitas.densities.tilt import Tilt
from densitas.errors import FitError
from densitas.estimators.mixture import MixtureEstimator
from densitas.estimators.params import Positive, read_members, write_members
from densitas.estimators.ties import at_least_resolved
from densitas.numerics.statistics import robust_scale
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.estimator import Member, Result
from densitas.selection.rows import Rows, WarpedRows
from densitas.selection.stacking import stack
from densitas.selection.warps import WarpKind

_RESTARTS_SHARE = 0.5  # of a whole model's, since the tilt smooths the base, and costs as much again in each query
_STACKING_STEPS = 60  # enough to tell the warps apart
_JITTER = 1e-12  # of each variance, added so that a Gaussian on a plane still has a Cholesky factor
# A density misses the rows if it trails a plain Student-t by 10 nats on half of them, or by 100 on a tenth. A few
# stray rows, or the heavy tails of the thesis's Cauchy, do neither.
_MISSED_SHARES, _MISSED_NATS, _PLAIN_DOF = np.array([0.5, 0.1]), np.array([10, 100]), 4
_JUDGED_ROWS = 500  # on which that is judged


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
    variances = np.diag(covariance)
    covariance += np.diag(np.where(variances > 0, _JITTER * variances, 1))  # a fold may hold a column constant
    factor = np.linalg.cholesky(at_least_resolved(covariance, rows.rows)).astype(np.float64)
    return Mixture(np.zeros(1), mean[None], factor[None], np.array([np.inf]))


def check_reach(tilt: Tilt, rows: WarpedRows) -> None:
    """Raise `FitError` if the base misses the rows, and the tilt has not made up for it.

    f is bounded, so such a model leaves its probability far from the rows too. The yardstick is a plain Student-t
    with each column's median and spread.
    """
    z, weights = rows.draw(_JUDGED_ROWS)
    centre, scale = robust_scale(z, weights)
    plain, columns = Mixture.round(centre[None], scale, _PLAIN_DOF), np.arange(z.shape[1])[:, None]

    def misses(density: Density, keep: Ints) -> bool:
        losses = plain.marginal(keep).log_density(z[:, keep].copy()) - density.log_density(z[:, keep].copy())
        worst = np.quantile(losses, 1 - _MISSED_SHARES, weights=weights, method="inverted_cdf")
        return bool((worst > _MISSED_NATS).any())

    missed = [column for column in columns if misses(tilt.base.marginal(column), column)]
    if missed and misses(tilt, columns[:, 0]):
        place = f"{centre[missed[0][0]]:.3g} ± {scale[missed[0][0]]:.3g}" + (
            " in one column" if len(columns) > 1 else ""
        )
        raise FitError(
            f"the base misses the rows, which lie around {place}, so the model would put almost no probability on "
            'them; give it their mean and variance, or use base "gaussian"'
        )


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
