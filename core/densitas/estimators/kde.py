"""Kernel density estimates: the bandwidth, and by default the kernel's shape, the warp and local widths too."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from densitas.arrays import Floats
from densitas.columns import Description
from densitas.densities.base import Density
from densitas.densities.kde import LATTICE_ROWS, KernelDensity
from densitas.errors import InputError
from densitas.estimators.clusters import cluster_means
from densitas.estimators.params import ClusterSize, Positive, Positives, expects
from densitas.numerics.kernel import kernel_matrices
from densitas.numerics.parallel import for_blocks
from densitas.numerics.statistics import robust_scale
from densitas.selection.cross_validation import CrossValidator, SearchAxis
from densitas.selection.estimator import Estimator, MemoryNeed, Result, best
from densitas.selection.rows import Rows, WarpedRows
from densitas.selection.warps import WarpKind

_RATIO = math.sqrt(2)  # between the bandwidths of the first, coarse grid
_FINE_STEPS = (-0.5, -0.25, 0.25, 0.5)  # of that ratio, around its best: the likelihood is flat within a quarter
_MOST_EXTENSIONS = 25  # of a grid whose best value is on its edge. They lengthen, so this reaches any scale
_LEAST_GAIN = 1e-4  # nats a row, under which the grid stops growing
_REFERENCE_ROWS = 512  # among which each row's neighbours are found, for its local width
_LOG_WIDTH_RANGE = (-3, 7)  # of a local width: much narrower is a spike, and a stray row may need far wider
_FEWEST_FLOATS = 16  # across a bandwidth
_SEARCHED_ROWS = 12_500  # that the memory of a grid is reckoned on
# As a member of `auto`, the kernels sit on at most this many clusters, in at most this many columns. Each kernel costs
# every query as much as a mixture's component does, and in more columns a mixture always wins.
_MOST_CLUSTERS, _MOST_CLUSTERED_COLUMNS = 1024, 16


class KdeEstimator(Estimator):
    """A Gaussian kernel on each row."""

    method: ClassVar[str] = "kde"
    grid_fields: ClassVar[tuple[str, ...]] = ("bandwidth",)
    luck: ClassVar[float] = 1.0
    is_lazy: ClassVar[bool] = True

    bandwidth: Annotated[
        Positive | Positives | Literal["scott", "silverman"] | None,
        expects('a positive number (1e-60 to 1e60), a list of them, "scott" or "silverman"'),
    ] = Field(None, description="The kernel's standard deviation, or a rule")
    bandwidth_matrix: list[list[float]] | None = Field(None, description="The kernel's covariance H")
    shape: Literal["full", "diagonal"] | None = Field(
        None, description="Make H the bandwidth squared times the covariance within clusters, or times its diagonal"
    )
    adaptive: bool | None = Field(None, description="Widen the kernels where rows are sparse")
    shrunk: bool | None = Field(
        None, description="Move the rows toward their middle, by what the kernels add to the variance (Jones 1991)"
    )
    cluster_size: ClusterSize = None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.bandwidth_matrix is not None and (self.bandwidth is not None or self.shape is not None):
            raise ValueError("give bandwidth_matrix, or a bandwidth and its shape, not both")
        return self

    def fit(self, rows: WarpedRows) -> Density:
        return self._finished(self._scaled(self._unit(rows), 1.0 if self.bandwidth_matrix else self._bandwidth))

    @property
    def _bandwidth(self) -> float:
        assert isinstance(self.bandwidth, float)
        return self.bandwidth

    def _unit(self, rows: WarpedRows) -> KernelDensity:
        """The estimate with a bandwidth of 1."""
        factor: NDArray[Any] = np.eye(rows.rows.n_numbers)
        if self.bandwidth_matrix is not None:
            factor = np.linalg.cholesky(np.array(self.bandwidth_matrix))
        elif self.shape is not None:
            covariance = rows.cluster_covariance
            factor = np.linalg.cholesky(covariance) if self.shape == "full" else np.diag(np.diag(covariance) ** 0.5)
        centres, weights = rows.z, rows.rows.given_weights
        if self.cluster_size is not None:
            whitened, weights = cluster_means(centres @ np.linalg.inv(factor).T, rows.rows.weights, self.cluster_size)
            centres = whitened @ factor.T
        widths = _local_widths(rows, centres, weights, factor) if self.adaptive else None
        return KernelDensity(centres, factor, weights, widths)

    def _scaled(self, unit: KernelDensity, bandwidth: float) -> KernelDensity:
        factor = unit.factor * bandwidth
        if not self.shrunk:
            return replace(unit, factor=factor)
        middle, scale = robust_scale(unit.rows, np.ones(len(unit.rows)) if unit.weights is None else unit.weights)
        shrinkage = (1 + (factor**2).sum(1) / scale**2) ** -0.5
        return replace(unit, rows=middle + (unit.rows - middle) * shrinkage, factor=factor * shrinkage[:, None])

    def _finished(self, density: KernelDensity) -> Density:
        return density if self.cluster_size is None else density.as_mixture()

    @property
    def is_fixed(self) -> bool:
        return self.bandwidth_matrix is not None or super().is_fixed

    @property
    def is_complete(self) -> bool:
        return super().is_complete and not isinstance(self.bandwidth, str)

    @property
    def in_data_units(self) -> bool:
        return self.bandwidth is not None or self.bandwidth_matrix is not None

    @property
    def widest_kernel(self) -> float:
        if self.bandwidth_matrix is not None:
            return float(np.diag(self.bandwidth_matrix).max() ** 0.5)
        return float(np.max(self.bandwidth)) if isinstance(self.bandwidth, float | list) else 0.0

    @property
    def keeps_rows(self) -> bool:
        return self.cluster_size is None

    def cost_at(self, rows: Rows) -> float:
        has_lattice = rows.n_numbers <= 2 and not self.adaptive
        return 1.0 if has_lattice or not self.keeps_rows else len(rows) * rows.n_numbers / 4

    def without_search(self, rows: Rows, can_search: bool) -> Estimator | None:
        """A rule is reported as the matrix that it gave."""
        if not isinstance(self.bandwidth, str):
            return super().without_search(rows, can_search)
        warp, d = self.warp or rows.plain_warp, rows.n_numbers
        variances = np.diag(np.atleast_2d(np.cov(rows.warped(warp).z.T, aweights=rows.given_weights)))
        factor = (rows.effective_size * (1 if self.bandwidth == "scott" else (d + 2) / 4)) ** (-2 / (d + 4))
        matrix = np.diag(np.where(variances > 0, variances, 1) * factor)
        return self.replace(warp=warp, bandwidth=None, shape=None, bandwidth_matrix=matrix.tolist())

    def for_more_rows(self, ratio: float, rows: Rows) -> list[Estimator]:
        """The narrower kernels that more rows call for: narrower still, if the data is thin in some directions."""
        if self.cluster_size is not None:
            return [self.replace(cluster_size=round(self.cluster_size * ratio))]
        floor, d = rows.source.resolutions.max() / 2, rows.n_numbers
        return [
            self,
            *(self.replace(bandwidth=max(self._bandwidth * ratio ** (-1 / (k + 4)), floor)) for k in (d, d / 3)),
        ]

    def check(self, description: Description, transforms: bool) -> None:
        d = len(description.columns)
        if (matrix := self.bandwidth_matrix) is not None:
            if len(matrix) != d or any(len(row) != d for row in matrix):
                raise InputError(f"params.bandwidth_matrix must be {d} × {d}, since the model has {d} columns")
            if not _is_covariance(np.array(matrix)):
                raise InputError(
                    "params.bandwidth_matrix must be symmetric and positive definite (diagonal 1e-120 to 1e120)"
                )
        narrowest = np.min(self.bandwidth) if isinstance(self.bandwidth, float | list) and not transforms else np.inf
        for column in description.columns:
            if column.levels is None and narrowest < _FEWEST_FLOATS * np.spacing(max(-column.min, column.max)):
                raise InputError(f"the bandwidth is finer than a float can resolve in column {column.name!r}; widen it")

    def memory_needs(self, n_rows: int, n_columns: int, folds: int, folds_at_once: int) -> Iterator[MemoryNeed]:
        if count := len(self.grids.get("bandwidth", ())):
            yield MemoryNeed(f"{count:,} candidates need", 2 * count * min(n_rows, _SEARCHED_ROWS), "thin the grid")
        if self.cluster_size is not None:
            floats = 4 * folds * n_rows / self.cluster_size * n_columns**2
            yield MemoryNeed(f"clusters of {self.cluster_size} rows need", floats, "raise params.cluster_size")

    def search(self, cv: CrossValidator) -> list[Result]:
        is_free = cv.rows.source.transforms and self.bandwidth is None
        return self._search(cv, cv.warp_kinds(self.warp) if is_free else [self.warp or cv.rows.plain_warp], is_free)

    def compete(self, cv: CrossValidator, rivals: Sequence[Result]) -> list[Result]:
        """Its best version on small clusters, behind the best rival's warp unless there is just one column."""
        rows = cv.rows
        if rows.n_numbers > _MOST_CLUSTERED_COLUMNS:
            return []
        clustered = self.replace(cluster_size=max(3, math.ceil(len(rows) / _MOST_CLUSTERS)))
        warps = cv.warp_kinds(best(rivals).estimator.warp if rivals and rows.n_numbers > 1 else None)
        winner = best(clustered._search(cv.screening, warps, rows.source.transforms))
        return [winner] if cv.screening is cv else cv.evaluate([winner.estimator])

    def _search(self, cv: CrossValidator, warps: list[WarpKind], is_free: bool) -> list[Result]:
        """One choice at a time: the warp, the shape, then local widths or shrinkage. Each gets its own bandwidth."""
        rows = cv.rows
        if rows.is_bounded and "power" in warps:  # the linear warp is no better, and is noisy at a bound
            warps = [warp for warp in warps if warp != "linear"]
        tried: list[tuple[KdeEstimator, list[Result]]] = []

        def attempt(*variants: KdeEstimator) -> KdeEstimator:
            for variant in variants:
                cv.progress(len(tried) / (len(warps) + 4), "kernel bandwidths")
                near = _bandwidth_of(best([best(results) for _, results in tried])) if tried else None
                tried.append((variant, variant._search_bandwidth(cv, near)))
            return max(tried, key=lambda pair: best(pair[1]).score)[0]

        chooses_shape = is_free and rows.n_numbers > 1 and self.shape is None
        leader = attempt(*(self.replace(warp=warp, shape="full" if chooses_shape else self.shape) for warp in warps))
        if chooses_shape:
            leader = attempt(leader.replace(shape="diagonal"))
        variants = []
        # Local widths would cost a large estimate in one or two columns its lattice.
        if (
            is_free
            and self.adaptive is None
            and (rows.n_numbers > 2 or cv.full_size <= LATTICE_ROWS or self.cluster_size)
        ):
            variants.append(leader.replace(adaptive=True))
        if is_free and self.shrunk is None and not self.adaptive:
            variants.append(leader.replace(shrunk=True))
        leader = attempt(*variants)
        if self.bandwidth is None:
            results = next(results for variant, results in tried if variant is leader)
            finer = [_bandwidth_of(best(results)) * _RATIO**step for step in _FINE_STEPS]
            results += leader._try(cv, leader._units(cv), [h for h in finer if h >= rows.source.resolutions.max() / 2])
        return [result for _, results in tried for result in sorted(results, key=_bandwidth_of)]

    def _units(self, cv: CrossValidator) -> list[KernelDensity]:
        return cv.on_folds(self.warp_kind, lambda rows, _: self._unit(rows))

    def _search_bandwidth(self, cv: CrossValidator, near: float | None) -> list[Result]:
        rows, units = cv.rows, self._units(cv)
        assert not isinstance(self.bandwidth, str)
        scale = 1.0 if rows.source.transforms else float(np.exp(np.log(robust_scale(rows.x, rows.weights)[1]).mean()))
        floor, reach = rows.source.resolutions.max() / 2, 1 if near else 2  # any narrower, and ties become spikes
        centre = max(near or scale * rows.effective_size ** (-1 / (rows.n_numbers + 4)), floor * _RATIO**reach)
        axis = SearchAxis(self.bandwidth, centre, _RATIO, reach)
        results = self._try(cv, units, axis.values)
        for extension in range(_MOST_EXTENSIONS):
            leader = best(results)
            if added := axis.extend(_bandwidth_of(leader), 2 + extension // 2, floor):
                results += self._try(cv, units, added)
            if best(results).score - leader.score < _LEAST_GAIN:
                break
        return results

    def _try(self, cv: CrossValidator, units: list[KernelDensity], bandwidths: list[float]) -> list[Result]:
        def held_out(unit: KernelDensity, k: int) -> Floats:
            z, log_jacobian = cv.folds[k].train.warped(self.warp_kind).forward(cv.folds[k].test.x)
            if self.shrunk:
                return np.array([self._scaled(unit, h).log_pdf(z) for h in bandwidths]) + log_jacobian
            return unit.log_densities(z, np.array(bandwidths)) + log_jacobian

        def fitted(bandwidth: float) -> list[Density]:
            return [self._finished(self._scaled(unit, bandwidth)) for unit in units]

        # Each fold's sums are threaded already, and split more evenly than the folds would.
        folds = [held_out(unit, k) for k, unit in enumerate(units)]
        return [
            cv.result(self.replace(bandwidth=h), partial(fitted, h), [fold[i] for fold in folds])
            for i, h in enumerate(bandwidths)
        ]


def _bandwidth_of(result: Result) -> float:
    assert isinstance(result.estimator, KdeEstimator)
    return result.estimator._bandwidth


def _local_widths(rows: WarpedRows, centres: Floats, weights: Floats | None, factor: Floats) -> Floats:
    """Each centre's distance to its k-th neighbour among a few hundred rows, damped: in one column, Abramson's rule."""
    whitening, d = np.linalg.inv(factor).T, rows.rows.n_numbers
    reference, reference_weights = rows.draw(_REFERENCE_ROWS)
    z, reference = centres @ whitening, reference[reference_weights > 0.1 * reference_weights.max()] @ whitening
    k = min(max(4, round(math.sqrt(len(reference) / d))), len(reference) - 1)
    reach = np.empty(len(z))

    def work(some: slice) -> None:
        reach[some] = np.partition(kernel_matrices(z[some], reference, 0.0)[1], k, axis=1)[:, k]

    for_blocks(work, len(z), 8 * len(reference), 64)
    log_widths = 0.5 * d / (d + 1) * np.log(reach + 1e-12)
    return np.asarray(np.exp(np.clip(log_widths - np.average(log_widths, weights=weights), *_LOG_WIDTH_RANGE)))


def _is_covariance(matrix: Floats) -> bool:
    diagonal = np.diag(matrix)
    if diagonal.min() < 1e-120 or np.abs(matrix).max() > 1e120:
        return False
    correlation = matrix / np.sqrt(np.outer(diagonal, diagonal))
    return bool(np.abs(correlation - correlation.T).max() < 1e-9 and np.linalg.eigvalsh(correlation)[0] > 1e-14)
