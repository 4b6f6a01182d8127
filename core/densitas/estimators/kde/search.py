"""The search for the bandwidth of one variant of a kernel density estimate."""

import math
from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from densitas.arrays import Floats
from densitas.densities.base import Density
from densitas.densities.kde import KernelSum
from densitas.estimators.search_axis import SearchAxis
from densitas.estimators.ties import least_widths
from densitas.numerics.statistics import robust_scale
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.estimator import Estimator, Result
from densitas.selection.rows import Rows, WarpedRows

_RATIO = math.sqrt(2)  # between the bandwidths of the first, coarse grid
_FINE_STEPS = (-0.5, -0.25, 0.25, 0.5)  # of that ratio, around its best: the likelihood is flat within a quarter
_MOST_EXTENSIONS = 25  # of a grid whose best value is on its edge. They lengthen, so this reaches any scale
_LEAST_GAIN = 1e-4  # nats a row, under which the grid stops growing
_PROBED_ROWS = 32  # held out, of which the kernels at the centre of the first grid must reach half
_TOO_NARROW = "it is narrower than the rounding of the rows, so it would put a spike on each repeated value"


class ScalableEstimator(Estimator):
    """What the search needs of an estimator with a `bandwidth`: the costly part of its fit must not depend on that."""

    @abstractmethod
    def unscaled(self, rows: WarpedRows) -> KernelSum:
        """The estimate with a bandwidth of 1."""

    @abstractmethod
    def finish(self, unscaled: KernelSum, bandwidth: float) -> Density:
        """The estimate with that bandwidth."""

    @abstractmethod
    def log_densities(self, unscaled: KernelSum, z: Floats, bandwidths: list[float]) -> Floats:
        """(bandwidths, rows): the log-density at `z` of the estimate with each bandwidth."""


Variant = TypeVar("Variant", bound=ScalableEstimator)


def least_bandwidth(unscaled: KernelSum, rows: Rows) -> float:
    """The bandwidth under which its narrowest kernels would make spikes of tied rows; 0 if there are none."""
    widths = np.linalg.norm(unscaled.factor, axis=1) * unscaled.row_widths.min()
    return float((least_widths(rows) / widths).max())


class BandwidthSearch(Generic[Variant]):
    """The bandwidths that have been tried for `variant`, whose other parameters are settled."""

    def __init__(self, cv: CrossValidator, variant: Variant) -> None:
        self._cv, self.variant = cv, variant
        self._unscaled = cv.on_folds(variant.warp_kind, lambda rows, _: variant.unscaled(rows))
        self._held_out = cv.on_folds(variant.warp_kind, lambda rows, k: rows.forward(cv.folds[k].test.x))
        self._least_bandwidth = least_bandwidth(self._unscaled[0], cv.rows)
        self._tried: dict[float, Result] = {}
        self._backgrounds: list[Floats] | None = None
        if not cv.rows.source.transforms and (cv.adds_background or not self._unscaled[0].is_smooth):
            self._cv = replace(cv, adds_background=False)
            self._backgrounds = cv.on_folds(variant.warp_kind, self._log_background)

    def _log_background(self, rows: WarpedRows, k: int) -> Floats:
        """At fold k's held-out rows, a trace of density that bounds what a row beyond every kernel's reach can cost.

        An untransformed model will have no background. So this one is widened to the kernel's own shape: one that
        followed each column's spread could beat every bandwidth, and the search would choose among them blindly.
        """
        background, widths = rows.background, np.linalg.norm(self._unscaled[k].factor, axis=1)
        factors = np.diag(widths * (np.diag(background.factors[0]) / widths).max())[None]
        return replace(background, factors=factors).log_density(self._held_out[k][0]) + math.log(rows.background_weight)

    @property
    def results(self) -> list[Result]:
        """From the narrowest bandwidth to the widest."""
        return [self._tried[bandwidth] for bandwidth in sorted(self._tried)]

    @property
    def bandwidth(self) -> float:
        """The best so far. Of equals it is the widest, since kernels that reach no held-out row all score alike."""
        return max(self._tried, key=lambda bandwidth: (self._tried[bandwidth].score, bandwidth))

    @property
    def score(self) -> float:
        """That bandwidth's."""
        return self._tried[self.bandwidth].score

    def try_given(self, bandwidths: list[float]) -> None:
        """Score them all. One that would collapse on ties cannot be chosen, unless none is wider."""
        self._try(sorted(set(bandwidths)))
        for bandwidth, result in self._tried.items():
            if bandwidth < min(self._least_bandwidth, max(bandwidths)):
                self._tried[bandwidth] = result.rejected(_TOO_NARROW, keeps_score=True)

    def try_grid(self, near: float | None) -> None:
        """Try a coarse grid around `near`, or Scott's rule, and extend it while its best value is on an edge."""
        steps = 1 if near else 2  # on each side
        centre = max(near or self._by_scotts_rule(), self._least_bandwidth * _RATIO**steps)
        probes = self._held_out[0][0][:_PROBED_ROWS]
        while np.isneginf(self._unscaled[0].log_densities(probes, np.array([centre]))).mean() > 0.5:
            centre *= 2
        axis = SearchAxis(None, centre, _RATIO, steps)
        self._try(axis.values)
        for extension in range(_MOST_EXTENSIONS):
            before = self.score
            self._try(axis.extend(self.bandwidth, 2 + extension // 2, self._least_bandwidth))
            if self.score - before < _LEAST_GAIN:
                break

    def refine(self) -> None:
        """Try a finer grid around the best bandwidth."""
        finer = (self.bandwidth * _RATIO**step for step in _FINE_STEPS)
        self._try([bandwidth for bandwidth in finer if bandwidth >= self._least_bandwidth])

    def _by_scotts_rule(self) -> float:
        rows, unscaled = self._cv.rows, self._unscaled[0]
        spreads = robust_scale(unscaled.rows, unscaled.row_weights)[1] / np.linalg.norm(unscaled.factor, axis=1)
        scale = 1.0 if rows.source.transforms else float(np.exp(np.log(spreads).mean()))
        return float(scale * rows.effective_size ** (-1 / (rows.n_numbers + 4)))

    def _fitted(self, bandwidth: float) -> list[Density]:
        return [self.variant.finish(unscaled, bandwidth) for unscaled in self._unscaled]

    def _try(self, bandwidths: list[float]) -> None:
        if not bandwidths:
            return
        # Each fold's sums are threaded already, and split more evenly than the folds would.
        folds = []
        for k, (z, log_jacobian) in enumerate(self._held_out):
            log_densities = self.variant.log_densities(self._unscaled[k], z, bandwidths)
            if self._backgrounds is not None:
                log_densities = np.logaddexp(log_densities, self._backgrounds[k])
            folds.append(log_densities + log_jacobian)
        for i, bandwidth in enumerate(bandwidths):
            estimator, fitted = self.variant.replace(bandwidth=bandwidth), partial(self._fitted, bandwidth)
            self._tried[bandwidth] = self._cv.result(estimator, fitted, [fold[i] for fold in folds])
