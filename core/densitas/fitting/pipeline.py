"""`fit`: from a table and options to a model."""

import os
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from densitas.arrays import Floats
from densitas.columns import Dataset, read_dataset
from densitas.densities.mixture import Mixture
from densitas.errors import InputError
from densitas.estimators import method_of
from densitas.fitting.checks import bounds_of, check, periods_of, transforms
from densitas.fitting.compiling import compile_ahead, compiling_notice
from densitas.fitting.validation import validate
from densitas.inference.view import View
from densitas.labels import LONGEST_LABEL
from densitas.limits import DEFAULT_LIMITS, Limits
from densitas.model import Assessment, Model, checked_labels, load
from densitas.model_file import File
from densitas.numerics.parallel import SerialBlas
from densitas.options import FitOptions
from densitas.reports import FitMetrics, Summary
from densitas.retraining import plan_like, without_row_weights
from densitas.selection.collinearity import thicknesses
from densitas.selection.cross_validation import Progress
from densitas.selection.preparation import Preparation
from densitas.selection.select import select
from densitas.tables.names import listed

_PLOT_ROWS = 2000  # that a model keeps to draw: more would only blot the picture
_KERNELS_PER_BOUND = 2  # a bound is opened over this many kernel widths at least, or mass would pile up against it


def fit(
    data: Any,
    method: str | None = None,
    params: Mapping[str, Any] | None = None,
    *,
    like: Model | File | None = None,
    label: str | None = None,
    tags: Mapping[str, str] | None = None,
    progress: Progress | None = None,
    limits: Limits = DEFAULT_LIMITS,
    **options: Any,
) -> Model:
    """Fit a density to a table.

    Args:
        data: The rows: an array, nested lists, a list of dicts, a dict of columns, a pandas, polars or Arrow frame,
            or a file, as its path or its bytes.
        method: "auto" (the default) or "mixture", which model categories and missing cells too; or "kde", "sme" or
            "ame", which model the numeric columns of the complete rows.
        params: The method's parameters. A number is fixed, a list is the grid to cross-validate, and a missing one
            is searched for. A model's `summary.params` may be given back.
        like: A model, or its file. Its options, tags and columns' kinds are the defaults for this fit. A list of
            weights is not inherited, nor are `params` by another method.
        label, tags: Your own name for the model (by default, the file's), and a dict of strings.
        progress: Called with the fraction done and the name of the stage.
        limits: On the size of the table and of a grid.
        **options: The other fields of `densitas.options.FitOptions`, such as `columns`, `kinds`, `weights`, `bounds`,
            `periods`, `cv` and `seed`.

    Raises:
        InputError: If the table or an option cannot be used.
        FitError: If no trustworthy model came of them.

    Example:
        >>> model = fit({"minutes": [12, 15, 11, 19, 14, 22, 13], "depot": list("NSNSNSN")})
        >>> model.columns
        ['minutes', 'depot']
    """
    labels = checked_labels(label, tags)
    if not isinstance(like, Model | str | os.PathLike | None) and not hasattr(like, "read"):
        raise InputError("like must be a densitas model, or its file")
    earlier = like if like is None or isinstance(like, Model) else load(like)
    given = {"params": params, **options} | ({} if method is None else {"method": method})
    parsed, kinds = plan_like(earlier.options, earlier.description, given) if earlier else (FitOptions.parse(given), {})
    whole_table = method_of(parsed.method, parsed.params).models_whole_table
    dataset = read_dataset(data, parsed, limits, whole_table=whole_table, groups=parsed.cv.groups, usual_kinds=kinds)
    check(dataset, parsed, limits)
    model = fit_dataset(dataset, parsed, progress)
    if earlier:
        model.label, model.tags = earlier.label, dict(earlier.tags)
    if isinstance(data, str | os.PathLike):
        model.label = Path(data).name.encode(errors="replace").decode()[:LONGEST_LABEL]
    if labels.label is not None:
        model.label = labels.label or None
    if labels.tags is not None:
        model.tags = labels.tags
    return model


def fit_dataset(dataset: Dataset, options: FitOptions, progress: Progress | None = None) -> Model:
    """Fit rows that have been read and checked."""
    started, description, method = time.perf_counter(), dataset.description, method_of(options.method, options.params)
    bounds, is_transformed, done = bounds_of(description, options), transforms(method, options), 0.0

    def report(fraction: float, stage: str) -> None:
        nonlocal done
        done = max(done, fraction)  # a search may go back over its ground
        if progress is not None:
            progress(done, stage)

    with compiling_notice(report), SerialBlas():
        report(0.0, "preparing")
        preparation = Preparation(
            dataset,
            bounds,
            periods_of(description, options),
            is_transformed,
            merges_copies=not method.takes_rows_as_sent(is_transformed),
            least_kappa=0.0 if is_transformed else _KERNELS_PER_BOUND * method.widest_kernel,
            seed=options.seed,
        )
        rows = method.prepare(preparation)
        del preparation
        selection = select(method, rows, options.cv, report)
        warnings = _warnings(dataset)
    seconds, whole = time.perf_counter() - started, View(selection.density, rows.source.schema, description.names)

    def assess() -> Assessment:
        with SerialBlas():
            validation = validate(rows, description, whole, selection.held_out())
        partition = None if method.stacks else selection.members[0].estimator.log_partition(selection.latents[0])
        metrics = FitMetrics(
            cv=selection.table,
            log_likelihood=validation.log_likelihood,
            log_likelihood_se=validation.log_likelihood_se,
            score_objective=validation.score_objective,
            log_partition=partition[0] if partition else None,
            log_partition_se=partition[1] if partition else None,
            fit_seconds=seconds,
        )
        return Assessment(metrics, validation.calibration, validation.reference)

    summary = Summary(
        method=options.method,
        params=method.report(selection.members),
        bounds={
            name: (lower if np.isfinite(lower) else None, upper if np.isfinite(upper) else None)
            for name, (lower, upper) in zip(description.names, bounds.tolist(), strict=True)
            if np.isfinite([lower, upper]).any()
        },
        point_masses=rows.source.point_masses,
        warnings=warnings,
    )
    return Model(
        description,
        summary,
        without_row_weights(options),
        whole,
        _rows_to_plot(dataset, options.seed),
        any(member.estimator.keeps_rows for member in selection.members),
        # With nothing to search, the held-out figures would be most of the work, so they wait until they are wanted.
        assess if selection.table is None else assess(),
    )


def _rows_to_plot(dataset: Dataset, seed: int) -> Floats:
    rng, n = np.random.default_rng(seed), len(dataset.values)
    if dataset.weights is None:
        return dataset.values[rng.choice(n, min(n, _PLOT_ROWS), replace=False)]
    relative = dataset.weights / dataset.weights.max()
    return dataset.values[rng.choice(n, _PLOT_ROWS, p=relative / relative.sum())]


def _warnings(dataset: Dataset) -> list[str]:
    (n, d), description = dataset.values.shape, dataset.description
    if n < d:
        return [f"there are only {n} rows for {d} columns; if each column is a sample, transpose the data"]
    names = description.number_names
    numbers = dataset.values[:: 1 + n // 100_000, [description.names.index(name) for name in names]]
    if collinear := [names[j] for j in np.flatnonzero(thicknesses(numbers))]:
        return [
            f"columns {listed(collinear)} are collinear, so the rows lie on a plane and the density there depends on "
            "how thick the model makes it; leave one of them out with `columns`"
        ]
    return []


@cache
def warm_up() -> None:
    """Compile every loop that fits and queries use, or load it from the cache on disk."""
    rng = np.random.default_rng(0)
    x = rng.random((12, 2))
    mixed = {"a": x[:, 0], "b": list("xy" * 6), "c": [*"xy" * 5, None, "x"]}
    model = fit(mixed, "mixture", {"components": [2], "covariance": "full", "warp": "linear", "tries": 1})
    model.predict(model.sample(2, seed=0), "a")
    model.outliers(model.impute(mixed).rows)
    compile_ahead()
    Mixture.round(x, np.ones(2)).completions(x, 4)
    for method, params in (("ame", {"s": 1.0, "lambda": 1.0}), ("kde", {"bandwidth": 1.0})):
        model = fit(x[:4], method, params, transform="auto", bounds={"x0": [0, None]})
        model.derivatives(x * 1e3)
        model.sample(1)
    fit(x, "kde", {"kernel": "uniform", "bandwidth": 1.0}).log_density(x)
    model.quantile(model.cdf([0.5], columns=["x0"]), columns=["x0"])
    fit(rng.random((50_001, 2)), "kde", {"bandwidth": 0.1}).log_density(x)
