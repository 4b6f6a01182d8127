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
    """Everything but the bandwidth. `shape` is round, or that of the data within its clusters."""

    warp: WarpKind
    shape: Literal["round", "diagonal", "full"]
    adaptive: bool

    def unit(self, frame: Frame) -> KernelDensity:
        """The estimate with a bandwidth of 1."""
        factor = np.eye(frame.rows.dimension)
        if self.shape != "round":
            covariance = frame.cluster_covariance
            factor = np.linalg.cholesky(covariance) if self.shape == "full" else np.diag(np.diag(covariance) ** 0.5)
        widths = _local_widths(frame, factor) if self.adaptive else None
        return KernelDensity(frame.z, factor, frame.rows.given_weights, widths)

    def recipe(self, bandwidth: float) -> Recipe:
        params = {"bandwidth": bandwidth} | ({} if self.shape == "round" else {"shape": self.shape})
        params |= {"adaptive": self.adaptive} if self.adaptive or self.warp != "none" else {}
        return Recipe("kde", params, self.warp, lambda frame, _share: _scaled(self.unit(frame), bandwidth))


def _scaled(unit: KernelDensity, bandwidth: float) -> KernelDensity:
    return replace(unit, factor=unit.factor * bandwidth)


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
        factor = np.linalg.cholesky(params.bandwidth_matrix)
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
    """One choice at a time: the warp, the shape, then local widths, each with its own search for the bandwidth."""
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
            study.progress(len(tried) / (len(warps) + 3), "kernel bandwidths")
            near = best([best(trials) for trials in tried.values()]).recipe.params["bandwidth"] if tried else None
            tried[kernel] = _search_bandwidth(study, kernel, near)
        return max(tried, key=lambda kernel: best(tried[kernel]).merit)

    shape: Literal["round", "full"] = "full" if free and rows.dimension > 1 else "round"
    kernel = attempt(*(_Kernel(warp, shape, bool(params.adaptive)) for warp in warps))
    if shape == "full":
        kernel = attempt(replace(kernel, shape="diagonal"))
    if may_adapt:
        kernel = attempt(replace(kernel, adaptive=True))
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
        added = axis.extend(best(trials).recipe.params["bandwidth"], 2 + extension // 2, floor)
        if not added:
            break
        trials += _try(study, kernel, units, added)
    return trials


def _try(study: Study, kernel: _Kernel, units: list[KernelDensity], bandwidths: list[float]) -> list[Trial]:
    def held_out(frame: Frame, k: int) -> Floats:
        z, log_jacobian = frame.forward(study.folds[k].test.x)
        return units[k].log_densities(z, np.array(bandwidths)) + log_jacobian

    def latents(bandwidth: float) -> list[KernelDensity]:
        return [_scaled(unit, bandwidth) for unit in units]

    # Each fold's sums are threaded already, and split more evenly than the folds would.
    folds = [held_out(fold.train.frame(kernel.warp), k) for k, fold in enumerate(study.folds)]
    return [
        study.trial(kernel.recipe(h), partial(latents, h), [fold[i] for fold in folds])
        for i, h in enumerate(bandwidths)
    ]


def grown(trial: Trial, ratio: float, rows: Training) -> list[Recipe]:
    """The narrower kernels that `ratio` times as many rows call for. Data that is thin in some directions narrows faster."""
    params, d = trial.recipe.params, rows.dimension
    kernel = _Kernel(trial.recipe.warp, params.get("shape", "round"), params.get("adaptive", False))
    floor = rows.resolutions.max() / 2
    return [kernel.recipe(max(params["bandwidth"] * ratio ** (-1 / (k + 4)), floor)) for k in (d, d / 3)]
