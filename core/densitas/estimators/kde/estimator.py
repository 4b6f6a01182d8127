"""The parameters of a kernel density estimate, its fit, and its rules for size and memory."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from densitas.arrays import Floats
from densitas.columns import Description
from densitas.densities.base import Density
from densitas.densities.kde import LATTICE_ROWS, CompactKernelDensity, KernelDensity, KernelSum
from densitas.errors import InputError
from densitas.estimators.clusters import FEWEST_CLUSTER_ROWS, can_compete, cluster_means
from densitas.estimators.kde.local_widths import local_widths
from densitas.estimators.kde.search import BandwidthSearch, ScalableEstimator, least_bandwidth
from densitas.estimators.params import ClusterSize, Positive, Positives, expects
from densitas.estimators.ties import at_least_resolved
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.estimator import Estimator, MemoryNeed, Result, best
from densitas.selection.folds import searched_rows
from densitas.selection.rows import Rows, WarpedRows
from densitas.selection.warps import WarpKind

_FEWEST_FLOATS = 16  # across a bandwidth, under which a kernel is no longer a curve
_OTHER_VARIANTS = 4  # that a search may try after its warps, for its progress: a shape, widths, shrinkage, a finer grid
_VARIANCE_RANGE = (1e-120, 1e120)  # in a given H: the squares of the bandwidths that are allowed
_ASYMMETRY, _LEAST_EIGENVALUE = 1e-9, 1e-14  # of H's correlation matrix, that rounding may leave
# As a member of `auto`, the kernels sit on at most this many clusters, in at most this many columns. Each kernel costs
# every query as much as a mixture's component does, and in more columns a mixture always wins.
_MOST_CLUSTERS, _MOST_CLUSTERED_COLUMNS = 1024, 16


class KdeEstimator(ScalableEstimator):
    """A kernel on each row. A search chooses the bandwidth and, by default, the warp, shape and local widths too."""

    method: ClassVar[str] = "kde"
    grid_fields: ClassVar[tuple[str, ...]] = ("bandwidth",)
    luck: ClassVar[float] = 1.0
    is_lazy: ClassVar[bool] = True

    kernel: Literal["gaussian", "epanechnikov", "triangular", "uniform", "biweight"] | None = Field(
        None, description="The kernel, by default gaussian. The others are products over the columns"
    )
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
        if self._is_compact and self.shape == "full":
            raise ValueError(f'the {self.kernel} kernel is a product over the columns, so its shape must be "diagonal"')
        return self

    @property
    def _is_compact(self) -> bool:
        return self.kernel not in (None, "gaussian")

    def fit(self, rows: WarpedRows) -> Density:
        bandwidth = 1.0 if self.bandwidth_matrix else self.bandwidth
        assert isinstance(bandwidth, float)
        return self.finish(self.unscaled(rows), bandwidth)

    def unscaled(self, rows: WarpedRows) -> KernelSum:
        factor, centres, weights = self._factor(rows), rows.z, rows.rows.given_weights
        if self.cluster_size is not None:
            whitened, weights = cluster_means(centres @ np.linalg.inv(factor).T, rows.rows.weights, self.cluster_size)
            centres = whitened @ factor.T
        widths = local_widths(rows, centres, weights, factor) if self.adaptive else None
        if self.kernel is None or self.kernel == "gaussian":
            return KernelDensity(centres, factor, weights, widths)
        return CompactKernelDensity(centres, factor, weights, widths, kernel=self.kernel)

    def _factor(self, rows: WarpedRows) -> Floats:
        """The Cholesky factor of H, for a bandwidth of 1."""
        if self.bandwidth_matrix is not None:
            covariance = np.array(self.bandwidth_matrix)
        elif self.shape is not None:
            covariance = at_least_resolved(rows.cluster_covariance, rows.rows)
        else:
            covariance = np.eye(rows.rows.n_numbers)
        return np.asarray(np.linalg.cholesky(np.diag(np.diag(covariance)) if self.shape == "diagonal" else covariance))

    def finish(self, unscaled: KernelSum, bandwidth: float) -> Density:
        """Gaussians on clusters become a mixture, which joins a stack's others."""
        density = unscaled.widened(bandwidth).shrunk() if self.shrunk else unscaled.widened(bandwidth)
        return density.as_mixture() if self.cluster_size and isinstance(density, KernelDensity) else density

    def log_densities(self, unscaled: KernelSum, z: Floats, bandwidths: list[float]) -> Floats:
        """One pass over the rows serves every bandwidth, unless each moves the rows."""
        if self.shrunk:
            return np.array([unscaled.widened(bandwidth).shrunk().log_density(z) for bandwidth in bandwidths])
        return unscaled.log_densities(z, np.array(bandwidths))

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
        has_lattice = rows.n_numbers <= 2 and not self.adaptive and not self._is_compact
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
        assert isinstance(self.bandwidth, float)
        floor = 0.0
        if rows.source.resolutions.any():
            part = rows.subsample(searched_rows(len(rows), rows.n_numbers, has_grid=False))
            floor = least_bandwidth(self.unscaled(part.warped(self.warp_kind)), rows)
        bandwidths = (self.bandwidth * ratio ** (-1 / (d + 4)) for d in (rows.n_numbers, rows.n_numbers / 3))
        return [self, *(self.replace(bandwidth=max(bandwidth, floor)) for bandwidth in bandwidths)]

    def check(self, description: Description, transforms: bool) -> None:
        d = len(description.columns)
        if (matrix := self.bandwidth_matrix) is not None:
            if len(matrix) != d or any(len(row) != d for row in matrix):
                raise InputError(f"params.bandwidth_matrix must be {d} × {d}, since the model has {d} columns")
            if not _is_covariance(np.array(matrix)):
                raise InputError(
                    "params.bandwidth_matrix must be symmetric and positive definite (diagonal 1e-120 to 1e120)"
                )
            if self._is_compact and np.count_nonzero(matrix) > d:
                raise InputError(
                    f"params.bandwidth_matrix must be diagonal: the {self.kernel} kernel is a product over columns"
                )
        narrowest = np.min(self.bandwidth) if isinstance(self.bandwidth, float | list) and not transforms else np.inf
        for column in description.columns:
            if column.levels is None and narrowest < _FEWEST_FLOATS * np.spacing(max(-column.min, column.max)):
                raise InputError(f"the bandwidth is finer than a float can resolve in column {column.name!r}; widen it")

    def memory_needs(self, n_rows: int, n_columns: int, folds: int, folds_at_once: int) -> Iterator[MemoryNeed]:
        if count := len(self.grids.get("bandwidth", ())):
            floats = 2.0 * count * searched_rows(n_rows, n_columns, has_grid=True)
            yield MemoryNeed(f"{count:,} candidates need", floats, "thin the grid")
        if self.cluster_size is not None:
            floats = 4 * folds * n_rows / self.cluster_size * n_columns**2
            yield MemoryNeed(f"clusters of {self.cluster_size} rows need", floats, "raise params.cluster_size")

    def search(self, cv: CrossValidator) -> list[Result]:
        if self._is_compact and not cv.by_likelihood:
            raise InputError(
                "cv.criterion: the score objective needs a density that is smooth and positive, which the "
                f"{self.kernel} kernel does not give; leave the criterion out"
            )
        is_free = cv.rows.source.transforms and self.bandwidth is None
        return self._search(cv, cv.warp_kinds(self.warp) if is_free else [self.warp or cv.rows.plain_warp], is_free)

    def compete(self, cv: CrossValidator, rivals: Sequence[Result]) -> list[Result]:
        """Its best version on small clusters, behind the best rival's warp unless there is just one column."""
        rows = cv.rows
        if rows.n_numbers > _MOST_CLUSTERED_COLUMNS or not can_compete(cv):
            return []
        clustered = self.replace(cluster_size=max(FEWEST_CLUSTER_ROWS, math.ceil(len(rows) / _MOST_CLUSTERS)))
        warps = cv.warp_kinds(best(rivals).estimator.warp if rivals and rows.n_numbers > 1 else None)
        winner = best(clustered._search(cv.screening, warps, rows.source.transforms))
        return [winner] if cv.screening is cv else cv.evaluate([winner.estimator])

    def _search(self, cv: CrossValidator, warps: list[WarpKind], is_free: bool) -> list[Result]:
        """One choice at a time: the warp, the shape, then local widths or shrinkage. Each gets its own bandwidth.

        Only the bandwidth is chosen unless `is_free`, since a given bandwidth has a meaning for one shape alone.
        """
        rows = cv.rows
        if rows.is_bounded and "power" in warps:  # the linear warp is no better, and is noisy at a bound
            warps = [warp for warp in warps if warp != "linear"]
        searches: list[BandwidthSearch[KdeEstimator]] = []

        def attempt(*variants: KdeEstimator) -> BandwidthSearch[KdeEstimator]:
            """Search each variant's bandwidth, starting from the best so far. Returns the best search of all."""
            for variant in variants:
                cv.progress(len(searches) / (len(warps) + _OTHER_VARIANTS), "kernel bandwidths")
                near = max(searches, key=lambda search: search.score).bandwidth if searches else None
                searches.append(search := BandwidthSearch(cv, variant))
                if isinstance(self.bandwidth, list):
                    search.try_given(self.bandwidth)
                else:
                    search.try_grid(near)
            return max(searches, key=lambda search: search.score)

        chooses_shape = is_free and rows.n_numbers > 1 and self.shape is None
        shape = ("diagonal" if self._is_compact else "full") if chooses_shape else self.shape
        leader = attempt(*(self.replace(warp=warp, shape=shape) for warp in warps)).variant
        if chooses_shape and shape == "full":
            leader = attempt(leader.replace(shape="diagonal")).variant
        # Local widths would cost a large estimate in one or two columns its lattice.
        needs_lattice = rows.n_numbers <= 2 and cv.full_size > LATTICE_ROWS and self.keeps_rows
        variants = []
        if is_free and self.adaptive is None and not needs_lattice:
            variants.append(leader.replace(adaptive=True))
        if is_free and self.shrunk is None and not self.adaptive:
            variants.append(leader.replace(shrunk=True))
        winner = attempt(*variants)
        if self.bandwidth is None:
            winner.refine()
        return [result for search in searches for result in search.results]


def _is_covariance(matrix: Floats) -> bool:
    diagonal = np.diag(matrix)
    if diagonal.min() < _VARIANCE_RANGE[0] or np.abs(matrix).max() > _VARIANCE_RANGE[1]:
        return False
    correlation = matrix / np.sqrt(np.outer(diagonal, diagonal))
    is_symmetric = np.abs(correlation - correlation.T).max() < _ASYMMETRY
    return bool(is_symmetric and np.linalg.eigvalsh(correlation)[0] > _LEAST_EIGENVALUE)
