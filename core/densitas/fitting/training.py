"""Training rows, made ready for an estimator: duplicates merged, ties spread, and columns warped on demand."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.columns import Dataset
from densitas.densities.base import Density
from densitas.densities.mixture import Mixture
from densitas.densities.stack import Stack
from densitas.densities.warp import Warp
from densitas.densities.warped import behind
from densitas.fitting.checks import bounds_of
from densitas.fitting.collinearity import thicknesses
from densitas.fitting.ties import ColumnTies, merge_duplicates
from densitas.fitting.warps import WarpKind, column_edges, fit_warp
from densitas.numerics.statistics import effective_size, robust_scale, systematic
from densitas.options import FitOptions
from densitas.reports import PointMass

_WARP_ROWS = 100_000
_NEGLIGIBLE_WEIGHT = 1e-200


@dataclass(frozen=True, eq=False)
class Training:
    raw: Floats  # (n, d), as sent
    x: Floats  # the same, with ties spread
    given_weights: Floats | None  # summing to 1
    bounds: Floats  # (d, 2)
    least_kappa: float
    spikes: list[Floats]  # for each column, both ends of each point mass
    resolutions: Floats  # of the ties that were not spread
    transforms: bool
    seed: int
    _frames: dict[WarpKind, "Frame"] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.x)

    @cached_property
    def weights(self) -> Floats:
        return np.full(len(self), 1 / len(self)) if self.given_weights is None else self.given_weights

    @cached_property
    def size(self) -> float:
        return len(self) if self.given_weights is None else effective_size(self.given_weights)

    @property
    def dimension(self) -> int:
        return int(self.x.shape[1])

    @property
    def plain_warp(self) -> WarpKind:
        return "linear" if self.transforms else "none"

    def rng(self, *purpose: int) -> np.random.Generator:
        """A stream of its own for each purpose, so that results do not depend on the order in which threads run."""
        return np.random.default_rng([self.seed, *purpose])

    def take(self, rows: Ints, weights: Floats | None = None) -> Self:
        if weights is None and self.given_weights is not None:
            weights = self.given_weights[rows]
        x, seed = self.x[rows], int(self.rng(len(rows), int(rows.sum())).integers(2**63))
        raw = x if self.raw is self.x else self.raw[rows]
        return replace(
            self, raw=raw, x=x, given_weights=None if weights is None else weights / weights.sum(), seed=seed
        )

    def draw(self, count: int, *purpose: int) -> tuple[Ints, Floats | None]:
        """The numbers of at most `count` rows that stand for them all, and their weights."""
        if len(self) <= count:
            return np.arange(len(self)), self.given_weights
        order = self.rng(count, *purpose).permutation(len(self))
        if self.given_weights is None:
            return np.sort(order[:count]), None
        rows = np.unique(order[systematic(self.given_weights[order], count)])
        return rows, np.maximum(self.given_weights[rows], 1 / count)  # weight over the chance of being drawn

    def subsample(self, count: int) -> Self:
        return self if len(self) <= count else self.take(*self.draw(count))

    def frame(self, kind: WarpKind) -> "Frame":
        if kind not in self._frames:
            self._frames[kind] = Frame(self, self._fit_warp(kind))
        return self._frames[kind]

    def _fit_warp(self, kind: WarpKind) -> Warp | None:
        if kind == "none" and not np.isfinite(self.bounds).any():
            return None
        part = self.subsample(_WARP_ROWS)
        edges = column_edges(part.x, part.weights, self.bounds, self.least_kappa)
        return fit_warp(kind, part.x, part.weights, edges, self.spikes)


@dataclass(frozen=True, eq=False)
class Frame:
    """Training rows, seen through one warp."""

    rows: Training
    warp: Warp | None

    def forward(self, x: Floats) -> tuple[Floats, Floats | float]:
        return (x, 0.0) if self.warp is None else self.warp.forward(x)

    @cached_property
    def z(self) -> Floats:
        return self.forward(self.rows.x)[0]

    @cached_property
    def background(self) -> Mixture:
        """Broad and heavy-tailed. A trace of it bounds what one stray row can cost any candidate."""
        rows, weights = self.rows.draw(10_000)
        centre, scale = robust_scale(self.z[rows], np.ones(len(rows)) if weights is None else weights)
        return Mixture.round(centre[None], 1.5 * scale, dof=4)

    @cached_property
    def cluster_covariance(self) -> Floats:
        """The data's shape within its clusters, which far-apart modes and stray rows do not disturb."""
        rows, weights = self.rows.draw(2000)
        size = int(min(6, 1 + self.rows.size / (10 + 5 * self.rows.dimension)))
        weights = np.ones(len(rows)) if weights is None else weights
        covariance = Mixture.fit(self.z[rows], weights, size, self.rows.rng(1), dof=15).pooled_covariance
        return np.asarray(covariance + 1e-10 * np.diag(np.diag(covariance)))

    @property
    def background_weight(self) -> float:
        return min(0.5 / self.rows.size, 0.002)

    def finish(self, latent: Density) -> Density:
        """The density of the rows themselves, from one fitted to this frame."""
        if self.warp is None or not np.isfinite(self.rows.bounds).any():
            return behind(self.warp, latent)
        return behind(self.warp.covering(latent.sample(4000, self.rows.rng(4))), latent)

    def with_background(self, latent: Density) -> Density:
        return Stack.of([latent, self.background], [1 - self.background_weight, self.background_weight])


def prepare(dataset: Dataset, options: FitOptions) -> tuple[Training, list[PointMass]]:
    raw, weights = dataset.values.copy(), dataset.weights  # the caller may go on to change their own array
    if weights is not None:
        weights = np.maximum(weights / weights.max(), _NEGLIGIBLE_WEIGHT)
    d, bounds = raw.shape[1], bounds_of(dataset.description, options)
    ties: list[ColumnTies | None] = [None] * d
    if options.transforms or not options.is_fixed:
        ties = [ColumnTies.of(column) for column in raw.T]
        # A list of values asks for the plain cross-validation of the rows as sent.
        if (options.transforms or not options.has_grid) and (merged := merge_duplicates(raw, ties)):
            raw, weights = raw[merged[0]], np.bincount(merged[1], weights).astype(float)
            ties = [ColumnTies.of(column) for column in raw.T]
    if weights is not None:
        weights = None if np.ptp(weights) == 0 else weights / weights.sum()

    x, resolutions, spikes, masses = raw, np.zeros(d), [np.empty(0)] * d, []
    rng = np.random.default_rng(options.seed)
    for j, column in enumerate(ties):
        if column is not None and not options.transforms:
            resolutions[j] = column.resolution
        elif column is not None:
            x = raw.copy() if x is raw else x
            x[:, j] = column.spread(raw[:, j], bounds[j], rng)
            found = np.flatnonzero(column.is_point_mass)
            spikes[j] = column.cells(found, bounds[j]).ravel()
            for value, width in zip(column.values[found], column.widths[found], strict=True):
                mass = float(np.average(raw[:, j] == value, weights=weights))
                masses.append(PointMass(column=dataset.description.names[j], value=value, mass=mass, width=width))
    if (options.transforms or not options.is_fixed) and (thickness := thicknesses(x)).any():
        if options.transforms:
            x = np.clip(x + thickness * rng.standard_normal(x.shape), *bounds.T)
        else:
            resolutions = np.maximum(resolutions, thickness)
    x = _off_the_bounds(x, bounds, rng)
    kappa = 0.0 if options.transforms else 2 * _widest_kernel(options)
    return Training(raw, x, weights, bounds, kappa, spikes, resolutions, options.transforms, options.seed), masses


def _off_the_bounds(x: Floats, bounds: Floats, rng: np.random.Generator) -> Floats:
    """A warp sends a bound to infinity, so rows on it move to somewhere short of the nearest row that is not."""
    for j, side in np.argwhere(np.isfinite(bounds)):
        gaps = x[:, j] - bounds[j, side]
        if (on := gaps == 0).any() and not on.all():
            x = x.copy()
            x[on, j] += gaps[~on][np.abs(gaps[~on]).argmin()] * rng.uniform(0.1, 0.5, on.sum())
    return x


def _widest_kernel(options: FitOptions) -> float:
    """In the data's units. A bound is opened over a longer stretch than this, or mass would pile up against it."""
    params = options.params
    if params.bandwidth_matrix is not None:
        return float(np.diag(params.bandwidth_matrix).max() ** 0.5)
    return float(np.max(params.bandwidth)) if isinstance(params.bandwidth, float | list) else 0.0
