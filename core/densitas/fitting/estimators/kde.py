"""Kernel density estimates: the bandwidth, and by default the kernel's shape, the warp and local widths too."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from densitas.arrays import Floats
from densitas.densities.kde import LATTICE_ROWS, KernelDensity
from densitas.fitting.study import Axis, Recipe, Study, Trial, best
from densitas.fitting.training import Frame, Training
from densitas.fitting.warps import WarpKind
from densitas.numerics.kernel import kernel_matrices
from densitas.numerics.parallel import for_blocks
from densitas.numerics.statistics import robust_scale
from densitas.options import FitOptions

_RATIO = math.sqrt(2)
_EXTENSIONS = 25
_REFERENCE_ROWS = 512


@dataclass(frozen=True)
class _Kernel:
    """Everything but the bandwidth."""

    warp: WarpKind
    shape: Literal["round", "diagonal", "full"]  # the last two are the data's shape within its clusters
    adaptive: bool
    shrunk: bool = False  # toward the middle, by just what the kernels add to each column's variance (Jones 1991)

    def unit(self, frame: Frame) -> KernelDensity:
        """The estimate with a bandwidth of 1."""
        factor: Any = np.eye(frame.rows.dimension)
        if self.shape != "round":
            covariance = frame.cluster_covariance
            factor = np.linalg.cholesky(covariance) if self.shape == "full" else np.diag(np.diag(covariance) ** 0.5)
        widths = _local_widths(frame, factor) if self.adaptive else None
        return KernelDensity(frame.z, factor, frame.rows.given_weights, widths)

    def scaled(self, unit: KernelDensity, bandwidth: float) -> KernelDensity:
        factor = unit.factor * bandwidth
        if not self.shrunk:
            return replace(unit, factor=factor)
        middle, scale = robust_scale(unit.rows, np.ones(len(unit.rows)) if unit.weights is None else unit.weights)
        shrinkage = (1 + (factor**2).sum(1) / scale**2) ** -0.5
        return replace(unit, rows=middle + (unit.rows - middle) * shrinkage, factor=factor * shrinkage[:, None])

    def log_densities(self, unit: KernelDensity, z: Floats, bandwidths: list[float]) -> Floats:
        if self.shrunk:
            return np.array([self.scaled(unit, bandwidth).log_density(z) for bandwidth in bandwidths])
        return unit.log_densities(z, np.array(bandwidths))

    def recipe(self, bandwidth: float) -> Recipe:
        params: dict[str, Any] = {"bandwidth": bandwidth} | ({} if self.shape == "round" else {"shape": self.shape})
        params |= {name: True for name in ("adaptive", "shrunk") if getattr(self, name)}
        return Recipe("kde", params, self.warp, lambda frame, _share: self.scaled(self.unit(frame), bandwidth))


def _local_widths(frame: Frame, factor: Floats) -> Floats:
    """Each row's distance to its k-th neighbour among a few hundred, damped. In one column this is Abramson's rule."""
    z, d = frame.z @ np.linalg.inv(factor).T, frame.rows.dimension
    chosen, weights = frame.rows.draw(_REFERENCE_ROWS)
    reference = z[chosen if weights is None else chosen[weights > 0.1 * weights.max()]]
    k = min(max(4, round(math.sqrt(len(reference) / d))), len(reference) - 1)
    reach = np.empty(len(z))

    def work(rows: slice) -> None:
        reach[rows] = np.partition(kernel_matrices(z[rows], reference, 0.0)[1], k, axis=1)[:, k]

    for_blocks(work, len(z), 8 * len(reference), 64)
    log_widths = 0.5 * d / (d + 1) * np.log(reach + 1e-12)
    return np.asarray(np.exp(np.clip(log_widths - frame.rows.weights @ log_widths, -3, 7)))


def _rule(frame: Frame, name: str) -> Floats:
    """Scott's or Silverman's bandwidth for each column."""
    rows, d = frame.rows, frame.rows.dimension
    variances = np.diag(np.atleast_2d(np.cov(frame.z.T, aweights=rows.given_weights)))
    factor = (rows.size * (1 if name == "scott" else (d + 2) / 4)) ** (-1 / (d + 4))
    return np.asarray(np.sqrt(np.where(variances > 0, variances, 1)) * factor)


def fixed(rows: Training, options: FitOptions) -> Recipe | None:
    params, warp = options.params, rows.plain_warp
    if not options.is_fixed:
        return None
    chosen: dict[str, Any] = params.given()
    if params.bandwidth_matrix is not None:
        factor: Any = np.linalg.cholesky(params.bandwidth_matrix)
    elif isinstance(params.bandwidth, str):
        factor = np.diag(_rule(rows.frame(warp), params.bandwidth))
        chosen["bandwidth_matrix"] = (factor**2).tolist()
    else:
        factor = np.eye(rows.dimension) * np.array(params.bandwidth)

    def build(frame: Frame, _share: float) -> KernelDensity:
        widths = _local_widths(frame, factor) if params.adaptive else None
        return KernelDensity(frame.z, factor, frame.rows.given_weights, widths)

    return Recipe("kde", chosen, warp, build)


def search(study: Study, warps: Sequence[WarpKind] | None = None) -> list[Trial]:
    """One choice at a time: the warp, the shape, then local widths or shrinkage. Each gets its own bandwidth."""
    rows, params = study.rows, study.options.params
    free = rows.transforms and params.bandwidth is None
    warps = warps or (study.warp_kinds if free else [rows.plain_warp])
    if np.isfinite(rows.bounds).any() and "power" in warps:  # the linear warp is no better, and is noisy at a bound
        warps = [warp for warp in warps if warp != "linear"]
    # Local widths would cost a large low-dimensional estimate its lattice.
    may_adapt = free and params.adaptive is None and (rows.dimension > 2 or study.full_size <= LATTICE_ROWS)
    tried: dict[_Kernel, list[Trial]] = {}

    def attempt(*kernels: _Kernel) -> _Kernel:
        for kernel in kernels:
            study.progress(len(tried) / (len(warps) + 4), "kernel bandwidths")
            near = best([best(trials) for trials in tried.values()]).recipe.params["bandwidth"] if tried else None
            tried[kernel] = _search_bandwidth(study, kernel, near)
        return max(tried, key=lambda kernel: best(tried[kernel]).merit)

    shape: Literal["round", "full"] = "full" if free and rows.dimension > 1 else "round"
    kernel = attempt(*(_Kernel(warp, shape, bool(params.adaptive)) for warp in warps))
    if shape == "full":
        kernel = attempt(replace(kernel, shape="diagonal"))
    variants = [replace(kernel, adaptive=True)] if may_adapt else []
    if free and not kernel.adaptive:
        variants.append(replace(kernel, shrunk=True))
    kernel = attempt(*variants)
    if params.bandwidth is None:
        centre = best(tried[kernel]).recipe.params["bandwidth"]
        finer = [centre * _RATIO**step for step in (-0.5, -0.25, 0.25, 0.5)]
        tried[kernel] += _try(
            study, kernel, _units(study, kernel), [h for h in finer if h >= rows.resolutions.max() / 2]
        )
    return [trial for trials in tried.values() for trial in sorted(trials, key=lambda t: t.recipe.params["bandwidth"])]


def _units(study: Study, kernel: _Kernel) -> list[KernelDensity]:
    return study.on_folds(kernel.warp, lambda frame, _: kernel.unit(frame))


def _search_bandwidth(study: Study, kernel: _Kernel, near: float | None) -> list[Trial]:
    rows, given, units = study.rows, study.options.params.bandwidth, _units(study, kernel)
    assert not isinstance(given, str)
    scale = 1.0 if rows.transforms else float(np.exp(np.log(robust_scale(rows.x, rows.weights)[1]).mean()))
    floor = rows.resolutions.max() / 2  # any narrower, and ties become spikes
    reach = 1 if near else 2
    centre = max(near or scale * rows.size ** (-1 / (rows.dimension + 4)), floor * _RATIO**reach)
    axis = Axis(given, centre, _RATIO, reach)
    trials = _try(study, kernel, units, axis.values)
    for extension in range(_EXTENSIONS):
        leader = best(trials)
        if added := axis.extend(leader.recipe.params["bandwidth"], 2 + extension // 2, floor):
            trials += _try(study, kernel, units, added)
        if best(trials).merit - leader.merit < 1e-4:
            break
    return trials


def _try(study: Study, kernel: _Kernel, units: list[KernelDensity], bandwidths: list[float]) -> list[Trial]:
    def held_out(frame: Frame, k: int) -> Floats:
        z, log_jacobian = frame.forward(study.folds[k].test.x)
        return kernel.log_densities(units[k], z, bandwidths) + log_jacobian

    def latents(bandwidth: float) -> list[KernelDensity]:
        return [kernel.scaled(unit, bandwidth) for unit in units]

    # Each fold's sums are threaded already, and split more evenly than the folds would.
    folds = [held_out(fold.train.frame(kernel.warp), k) for k, fold in enumerate(study.folds)]
    return [
        study.trial(kernel.recipe(h), partial(latents, h), [fold[i] for fold in folds])
        for i, h in enumerate(bandwidths)
    ]


def grown(trial: Trial, ratio: float, rows: Training) -> list[Recipe]:
    """The narrower kernels that `ratio` times as many rows call for: narrower still, if the data is thin some ways."""
    params, d = trial.recipe.params, rows.dimension
    kernel = _Kernel(trial.recipe.warp, params.get("shape", "round"), "adaptive" in params, "shrunk" in params)
    floor = rows.resolutions.max() / 2
    return [kernel.recipe(max(params["bandwidth"] * ratio ** (-1 / (k + 4)), floor)) for k in (d, d / 3)]
