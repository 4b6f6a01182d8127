"""Quick checks that a table and its options can be fitted, made before any work is queued."""

import math
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from densitas.arrays import Floats
from densitas.columns import Dataset, Description
from densitas.errors import InputError, LimitError
from densitas.estimators import method_of
from densitas.limits import DEFAULT_LIMITS, LARGEST_VALUE, Limits
from densitas.machine import cpu_count, memory_bytes
from densitas.numerics.statistics import effective_size
from densitas.options import FitOptions
from densitas.schema.number import wrap
from densitas.schema.repeats import rows_of_counts
from densitas.selection.estimator import MemoryNeed, Method
from densitas.selection.folds import FEWEST_EFFECTIVE_ROWS, FEWEST_SEARCH_ROWS

T = TypeVar("T")

_SMALLEST_RANGE = 1e-100  # whose square is still a float
_COPIES_OF_THE_TABLE = 12  # that a fit may hold at once: its folds, each behind several warps
_USABLE_MEMORY = 0.8  # of the machine's
_FEWEST_FIXED_ROWS = 1.1  # effective rows, with no search: under it, the weights leave no spread to measure
_TRANSPOSED = 10  # a table with fewer rows than this, and as many columns, was probably sent on its side


def check(dataset: Dataset, options: FitOptions, limits: Limits = DEFAULT_LIMITS) -> None:
    """Raise `InputError`, or `LimitError`, if the fit could not go ahead."""
    method, description = method_of(options.method, options.params), dataset.description
    _check_size(dataset, method, options)
    _check_values(description, options)
    _check_turns(dataset, options)
    method.check(description, transforms(method, options))
    if options.cv.criterion == "score_objective" and not description.number_names:
        raise InputError("cv.criterion: the score objective needs a numeric column; leave the criterion out")
    if (candidates := math.prod(map(len, method.grids.values()))) > limits.max_candidates:
        raise LimitError(
            f"the grid has {candidates:,} candidates, past the limit of {limits.max_candidates:,}; thin it"
        )
    _check_memory(method, options, *dataset.values.shape)


def transforms(method: Method, options: FitOptions) -> bool:
    """Whether the columns are scaled and warped, and their ties spread."""
    wanted, asked = method.wants_transform, None if options.transform is None else options.transform == "auto"
    if wanted is not None and asked is not None and wanted != asked:
        raise InputError(f'params.warp does not go with transform "{options.transform}"; leave one of them out')
    return next(choice for choice in (asked, wanted, not method.in_data_units) if choice is not None)


def _by_place(given: Mapping[str, T], option: str, description: Description) -> dict[int, T]:
    """An option's entries for the modelled columns, which must be numeric."""
    ignored, entries = {column.name for column in description.ignored_columns}, {}
    for name, entry in given.items():
        if name not in ignored:
            place = description.names.index(description.resolve(name))
            if description.columns[place].levels is not None:
                raise InputError(f"{option}.{name}: this column is a category; make it a number with `kinds`")
            entries[place] = entry
    return entries


def bounds_of(description: Description, options: FitOptions) -> Floats:
    """Each modelled column's (lower, upper), infinite where it is open."""
    bounds = np.tile([-np.inf, np.inf], (len(description.names), 1))
    for place, ends in _by_place(options.bounds, "bounds", description).items():
        bounds[place] = [default if end is None else end for end, default in zip(ends, bounds[place], strict=True)]
    return np.where(np.abs(bounds) > LARGEST_VALUE, np.copysign(np.inf, bounds), bounds)  # too far to matter


def periods_of(description: Description, options: FitOptions) -> dict[int, tuple[float, float]]:
    """The (start, end) of each column that wraps round, by its place."""
    periods = _by_place(options.periods, "periods", description)
    for place in periods.keys() & _by_place(options.bounds, "bounds", description).keys():
        raise InputError(f"column {description.names[place]!r} wraps round, so it has no bounds; leave them out")
    return periods


def _check_size(dataset: Dataset, method: Method, options: FitOptions) -> None:
    (n, d), weights, is_fixed = dataset.values.shape, dataset.weights, method.is_fixed
    fewest = 2 if is_fixed else max(FEWEST_SEARCH_ROWS, options.cv.folds)
    if d >= max(2 * n, _TRANSPOSED) and n < _TRANSPOSED and not is_fixed and weights is None:
        raise InputError(
            f"the data has {n} rows of {d} columns, and looks transposed: transpose it, so that each row is one sample"
        )
    counted = rows_of_counts(weights, d, as_sent=method.takes_rows_as_sent(transforms(method, options)))
    if (n if counted is None else len(counted)) < fewest:
        way_out = "" if is_fixed else ", or fix every parameter (for kde, give params.bandwidth)"
        needs = "a fit" if is_fixed else f"a search with {options.cv.folds} folds"
        raise InputError(f"too few rows: {n} usable, and {needs} needs at least {fewest}; send more rows{way_out}")
    if (
        weights is not None
        and counted is None
        and (size := effective_size(weights)) < (_FEWEST_FIXED_ROWS if is_fixed else FEWEST_EFFECTIVE_ROWS)
    ):
        raise InputError(
            f"the weights are too uneven: the effective sample size is {size:.3g}; even them out, or send more rows"
        )
    if options.cv.groups is not None and dataset.groups is not None and not np.ptp(dataset.groups):
        raise InputError("cv.groups: every row is in the same group, so none could be held out; name another column")


def _check_values(description: Description, options: FitOptions) -> None:
    for column, (lower, upper) in zip(description.columns, bounds_of(description, options), strict=True):
        if column.levels is not None:
            continue
        if column.max - column.min < _SMALLEST_RANGE:
            raise InputError(
                f"column {column.name!r} runs from {column.min:g} to {column.max:g}; rescale it, so that its range "
                f"is over {_SMALLEST_RANGE:g}"
            )
        if column.min < lower or column.max > upper:
            value = column.min if column.min < lower else column.max
            raise InputError(
                f"column {column.name!r} has the value {value:g}, outside its bounds [{lower:g}, {upper:g}]; "
                "widen the bounds or remove such rows"
            )


def _check_turns(dataset: Dataset, options: FitOptions) -> None:
    for place, (start, end) in periods_of(dataset.description, options).items():
        turned = wrap(dataset.values[:, place], start, end - start)
        if np.nanmin(turned) == np.nanmax(turned):
            name = dataset.description.names[place]
            raise InputError(f"periods.{name}: every value is the same point of this period; correct the period")


def _check_memory(method: Method, options: FitOptions, n: int, d: int) -> None:
    folds_at_once = 1 if method.is_fixed else min(cpu_count(), options.cv.folds)
    table = MemoryNeed("this table needs", _COPIES_OF_THE_TABLE * n * d, "send fewer rows or columns")
    for cause, floats, advice in (table, *method.memory_needs(n, d, options.cv.folds, folds_at_once)):
        if 8 * floats > _USABLE_MEMORY * memory_bytes():
            raise LimitError(
                f"{cause} about {8 * floats / 2**30:,.1f} GB of memory, and the machine has "
                f"{memory_bytes() / 2**30:,.1f} GB; {advice}"
            )
