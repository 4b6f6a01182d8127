"""Quick checks that a table and its options can be fitted, made before any work is queued."""

import math

import numpy as np

from densitas.arrays import Floats
from densitas.columns import Dataset, Description
from densitas.errors import InputError, LimitError
from densitas.limits import DEFAULT_LIMITS, Limits
from densitas.machine import cpu_count, memory_bytes
from densitas.numerics.statistics import effective_size
from densitas.options import FitOptions, Params

FEWEST_SEARCH_ROWS = 5
_LARGEST_VALUE, _SMALLEST_RANGE = 1e100, 1e-100


def check(dataset: Dataset, options: FitOptions, limits: Limits = DEFAULT_LIMITS) -> None:
    """Raise `InputError`, or `LimitError`, if the fit could not go ahead."""
    _check_size(dataset, options)
    _check_values(dataset.description, options)
    n, d = dataset.values.shape
    _check_params(options.params, n, d, limits)
    _check_memory(options, n, d)


def bounds_of(description: Description, options: FitOptions) -> Floats:
    """Each modelled column's (lower, upper), infinite where it is open."""
    bounds = np.tile([-np.inf, np.inf], (len(description.names), 1))
    ignored = {column.name for column in description.ignored_columns}
    for name, ends in options.bounds.items():
        if name not in ignored:
            row = bounds[description.names.index(description.resolve(name))]
            row[:] = [default if end is None else end for end, default in zip(ends, row, strict=True)]
    return np.where(np.abs(bounds) > _LARGEST_VALUE, np.copysign(np.inf, bounds), bounds)  # too far to matter


def _check_size(dataset: Dataset, options: FitOptions) -> None:
    n, d = dataset.values.shape
    fewest = 2 if options.is_fixed else max(FEWEST_SEARCH_ROWS, options.cv.folds)
    if d >= 2 * n and n < 10 and d >= 10 and not options.is_fixed and dataset.weights is None:
        raise InputError(
            f"the data has {n} rows of {d} columns, and looks transposed: transpose it, so that each row is one sample"
        )
    if n < fewest:
        way_out = "" if options.is_fixed else ", or fix every parameter (for kde, give params.bandwidth)"
        needs = "a fit" if options.is_fixed else f"a search with {options.cv.folds} folds"
        raise InputError(f"too few rows: {n} usable, and {needs} needs at least {fewest}; send more rows{way_out}")
    if dataset.weights is not None:
        size = effective_size(dataset.weights)
        if size < (1.1 if options.is_fixed else 3):
            raise InputError(
                f"the weights are too uneven: the effective sample size is {size:.3g}; even them out, or send more rows"
            )


def _check_values(description: Description, options: FitOptions) -> None:
    bandwidth = options.params.bandwidth
    narrowest = np.min(bandwidth) if isinstance(bandwidth, float | list) else np.inf
    for column, (lower, upper) in zip(description.columns, bounds_of(description, options), strict=True):
        if max(-column.min, column.max) > _LARGEST_VALUE or column.max - column.min < _SMALLEST_RANGE:
            raise InputError(
                f"column {column.name!r} runs from {column.min:g} to {column.max:g}; rescale it, so that its values "
                f"are under {_LARGEST_VALUE:g} and its range is over {_SMALLEST_RANGE:g}, or use `missing`"
            )
        if not options.transforms and narrowest < 16 * np.spacing(max(-column.min, column.max)):
            raise InputError(f"the bandwidth is finer than a float can resolve in column {column.name!r}; widen it")
        if column.min < lower or column.max > upper:
            value = column.min if column.min < lower else column.max
            raise InputError(
                f"column {column.name!r} has the value {value:g}, outside its bounds [{lower:g}, {upper:g}]; "
                "widen the bounds or remove such rows"
            )


def _check_params(params: Params, n: int, d: int, limits: Limits) -> None:
    candidates = math.prod(map(len, params.grids()))
    if candidates > limits.max_candidates:
        raise LimitError(
            f"the grid has {candidates:,} candidates, past the limit of {limits.max_candidates:,}; thin it"
        )
    if params.components is not None and np.max(params.components) > n:
        raise InputError(f"params.components cannot be more than the {n} rows")
    if params.bandwidth_matrix is not None:
        if len(params.bandwidth_matrix) != d or any(len(row) != d for row in params.bandwidth_matrix):
            raise InputError(f"params.bandwidth_matrix must be {d} × {d}, since the model has {d} columns")
        if not _is_covariance(np.array(params.bandwidth_matrix)):
            raise InputError(
                "params.bandwidth_matrix must be symmetric and positive definite (diagonal 1e-120 to 1e120)"
            )


def _is_covariance(matrix: Floats) -> bool:
    diagonal = np.diag(matrix)
    if diagonal.min() < 1e-120 or np.abs(matrix).max() > 1e120:
        return False
    correlation = matrix / np.sqrt(np.outer(diagonal, diagonal))
    return bool(np.abs(correlation - correlation.T).max() < 1e-9 and np.linalg.eigvalsh(correlation)[0] > 1e-14)


def _check_memory(options: FitOptions, n: int, d: int) -> None:
    """Only these options make memory grow faster than the table."""
    params = options.params
    at_once = 1 if options.is_fixed else min(cpu_count(), options.cv.folds)
    needs = {"this table needs": (12 * n * d, "send fewer rows or columns")}
    if params.centres is not None:
        m = min(params.centres, n)
        exact = options.method == "sme" and m == n
        floats = 2 * n * n + min(1500 * n * d, 2**27) if exact else 8 * (m * d if options.method == "sme" else m) ** 2
        needs[f"{m:,} centres need"] = (floats * at_once, "lower params.centres, or leave it out")
    if params.components is not None:
        size = int(np.max(params.components))
        floats = size * (4 * options.cv.folds * d * d + 6 * min(n, 180_000) * at_once)
        needs[f"{size:,} components need"] = (floats, "lower params.components, or leave it out")
    if params.grids():
        grid = math.prod(map(len, params.grids()))
        floats = grid * min(n, 12_500) * (2 if options.method == "kde" else 1 + options.cv.folds * (d + 2) // 4)
        needs[f"{grid:,} candidates need"] = (floats, "thin the grid")
    for what, (floats, way_out) in needs.items():
        if 8 * floats > 0.8 * memory_bytes():
            raise LimitError(
                f"{what} about {8 * floats / 2**30:,.1f} GB of memory, and the machine has "
                f"{memory_bytes() / 2**30:,.1f} GB; {way_out}"
            )
