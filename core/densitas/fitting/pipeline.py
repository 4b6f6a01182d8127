"""`fit`: from a table and options to a model."""

import time
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from densitas.arrays import Floats
from densitas.columns import Dataset, read_dataset
from densitas.densities.tilt import Tilt
from densitas.fitting.checks import check
from densitas.fitting.collinearity import thicknesses
from densitas.fitting.selection import select
from densitas.fitting.study import Progress
from densitas.fitting.training import prepare
from densitas.limits import DEFAULT_LIMITS, Limits
from densitas.model import Model, Verdict
from densitas.numerics.parallel import SerialBlas
from densitas.options import FitOptions, Method
from densitas.reports import FitMetrics, Summary
from densitas.tables.names import listed

_PLOT_ROWS = 2000


def fit(
    data: Any,
    method: Method = "auto",
    params: Mapping[str, Any] | None = None,
    *,
    progress: Progress | None = None,
    limits: Limits = DEFAULT_LIMITS,
    **options: Any,
) -> Model:
    """Fit a density to `data`: an array, rows, a frame or a file's path.

    The options are those of `POST /models`. `progress` is called with the fraction done and the name of the stage.
    """
    parsed = FitOptions.parse({"method": method, "params": params, **options})
    dataset = read_dataset(data, parsed, limits)
    check(dataset, parsed, limits)
    return fit_dataset(dataset, parsed, progress)


def fit_dataset(dataset: Dataset, options: FitOptions, progress: Progress | None = None) -> Model:
    """Fit rows that have been read and checked."""
    started, names = time.perf_counter(), dataset.description.names
    done = 0.0

    def report(fraction: float, stage: str) -> None:
        nonlocal done
        done = max(done, fraction)  # a search may go back over its ground
        if progress is not None:
            progress(done, stage)

    report(0.0, "preparing")
    with SerialBlas():
        rows, point_masses = prepare(dataset, options)
        fitted = select(rows, options, report)
        rng = np.random.default_rng(options.seed)
        shown = rng.choice(len(dataset.values), min(len(dataset.values), _PLOT_ROWS), replace=False)
        if dataset.weights is not None:
            shown = rng.choice(len(dataset.values), _PLOT_ROWS, p=_shares(dataset.weights))
        sample_rows = dataset.values[shown]
        warnings = _warnings(dataset.values, names)
    seconds = time.perf_counter() - started
    tilt = fitted.latents[0] if options.method in ("sme", "ame") else None

    def verdict() -> Verdict:
        with SerialBlas():
            validation = fitted.validate()
        metrics = FitMetrics(
            cv=fitted.table,
            log_likelihood=validation.log_likelihood,
            score_objective=validation.score_objective,
            log_partition=tilt.log_partition if isinstance(tilt, Tilt) else None,
            log_partition_se=tilt.log_partition_se if isinstance(tilt, Tilt) else None,
            fit_seconds=seconds,
        )
        return Verdict(metrics, validation.calibration)

    bounds = {
        name: (lower if np.isfinite(lower) else None, upper if np.isfinite(upper) else None)
        for name, (lower, upper) in zip(names, rows.bounds.tolist(), strict=True)
        if np.isfinite([lower, upper]).any()
    }
    summary = Summary(
        method=options.method, params=fitted.params, bounds=bounds, point_masses=point_masses, warnings=warnings
    )
    # With nothing to search, the held-out figures would be most of the work, so they wait until they are wanted.
    return Model(
        dataset.description, summary, fitted.density, sample_rows, verdict if fitted.table is None else verdict()
    )


def _shares(weights: Floats) -> Floats:
    relative = weights / weights.max()
    return np.asarray(relative / relative.sum())


def _warnings(x: Floats, names: list[str]) -> list[str]:
    if len(x) < len(names):
        return [
            f"there are only {len(x)} rows for {len(names)} columns; if each column is a sample, transpose the data"
        ]
    if collinear := [names[j] for j in np.flatnonzero(thicknesses(x))]:
        return [
            f"columns {listed(collinear)} are collinear, so the rows lie on a plane and the density there depends on "
            "how thick the model makes it; leave one of them out with `columns`"
        ]
    return []


@cache
def warm_up() -> None:
    """Compile every loop that fits and queries use, or load it from Numba's cache on disk."""
    rng = np.random.default_rng(0)
    x = rng.random((12, 2))
    for method, params in (("ame", {"s": 1.0, "lambda": 1.0}), ("kde", {"bandwidth": 1.0})):
        model = fit(x[:4], method, params, transform="auto", bounds={"x0": [0, None]})  # type: ignore[arg-type]
        model.derivatives(x * 1e3)
        model.sample(1)
    fit(x, "mixture", {"components": [2], "covariance": "full"}).quantile([0.5], columns=["x0"])
    fit(rng.random((50_001, 2)), "kde", {"bandwidth": 0.1}).log_density(x)
    model.cdf([0.5], columns=["x0"])
