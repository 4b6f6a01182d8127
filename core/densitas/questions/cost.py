"""Estimates of a question's time and memory, by which a service places it, or refuses it before it starts."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from densitas.arrays import Bools, Ints
from densitas.limits import MOST_FITTED_COLUMNS

if TYPE_CHECKING:
    from densitas.densities.base import IntegrationCosts
    from densitas.model import Model
    from densitas.questions.base import Query

FIRST_USE_SECONDS = 0.001
"""The least to charge a question whose first asking may build or compile something, so that it never counts as tiny."""

_BYTES_PER_NUMBER = 40  # in an array, in a working copy, and as text
_SECONDS_PER_NUMBER = 2e-8  # to copy it, and to write it as text
_SECONDS_PER_KERNEL = 1e-8  # to lay out a KDE's rows, which any question may be the first to need
_VIEW_SECONDS = 0.002  # to read `given`, and to select a schema's columns
_PATTERN_SECONDS = 0.001  # to lay out a KDE's rows for one pattern of blanks
_REJECTION_EVALUATIONS = 50_000  # for a density with no closed form to find the ceiling that it rejects under
_SECONDS_PER_DRAWN_CELL = 2e-7  # to draw it, to undo its warp, and to round it
# What one row's conditional takes, as benchmarks/costs.py measures it.
_CONDITIONAL_EVALUATIONS = 4  # for a mixture to weigh its components, and to pick those that matter
_QUANTILE_EVALUATIONS = 1.2  # and to solve for each quantile
_GAPPY_CONDITIONAL_DERIVATIVES = 2.5  # if other cells are missing, since each component then has to marginalise them
_DERIVATIVES_PER_BLANK_LEVEL = 0.1  # to sum over each level of a category that a row lacks
# For a sum over training rows, and as much again for each quantile. Compact kernels are summed anew for each cdf.
_SMOOTH_KERNEL_DERIVATIVES, _COMPACT_KERNEL_DERIVATIVES = 0.8, 5
_GAPPY_CONDITIONAL_INTEGRALS = 2  # a row with other gaps takes their integral, and the exact conditional that it weighs
_SAMPLED_ROWS = 1000  # that are searched for patterns of gaps, since an estimate must itself be quick


@dataclass(slots=True)
class Work:
    """What an answer takes, in terms that hold for any model.

    Attributes:
        evaluations: The number of points at which the log-density is computed.
        derivatives: The number of points at which its gradient and Laplacian are.
        numbers: The number of values in the answer, and in any array as large that is made on the way.
        seconds: The time that depends on none of these.
    """

    evaluations: float = 0
    derivatives: float = 0
    numbers: int = 0
    seconds: float = 0.0


@dataclass(slots=True)
class Cost:
    """Roughly how long an answer takes, and the most memory that it and its rows hold."""

    seconds: float
    bytes: int


def cost_of(work: Work, query: "Query[Any]") -> Cost:
    """The cost of doing `work` on the query's model, and on each other model that the query names."""
    seconds = work.seconds + _model_seconds(work, query.model) + (_VIEW_SECONDS if query.view else 0)
    numbers = work.numbers + (query.points.values.size if query.points else 0)
    for model, points in query.others.values():
        seconds += _model_seconds(work, model)
        numbers += work.numbers + points.values.size
    return Cost(seconds + numbers * _SECONDS_PER_NUMBER, numbers * _BYTES_PER_NUMBER)


def view_seconds(model: "Model") -> float:
    """Roughly how long `model` takes to make a marginal or a conditional."""
    return _VIEW_SECONDS + model.view().density.view_cost * 1e-9


def marginalising(query: "Query[Any]") -> Work:
    """The log-densities of the cells that the query's rows have."""
    gaps, levels = _gaps(query)
    if _integrated(query.model):
        return Work(evaluations=len(gaps), seconds=integrating_seconds(query.model, gaps))
    gappy = int(gaps.any(axis=1).sum())
    return Work(len(gaps) - gappy, gappy + float(gaps.sum(axis=0) @ levels) * _DERIVATIVES_PER_BLANK_LEVEL)


def conditioning(query: "Query[Any]", column: str | None, quantiles: int) -> Work:
    """A conditional, with that many `quantiles`: of `column` in each row or, if that is None, of each missing cell."""
    model, (gaps, levels) = query.model, _gaps(query, without=column)
    blanks = gaps.sum(axis=1)
    per_row, is_gappy = (blanks, blanks > 1) if column is None else (np.ones_like(blanks), blanks > 0)
    count = int(per_row.sum())
    mixture_evaluations = count * (_CONDITIONAL_EVALUATIONS + quantiles * _QUANTILE_EVALUATIONS)
    if parts := _integrated(model):
        seconds = int(per_row[~is_gappy].sum()) * sum(part.conditional for part in parts) * 1e-9
        seconds += integrating_seconds(model, gaps[is_gappy], per_row[is_gappy] * _GAPPY_CONDITIONAL_INTEGRALS)
        # A strong tilt's table needs each asked column's marginal, and a mild one takes part of that to be found so.
        seconds += (1 if column else int(gaps.any(axis=0).sum())) * view_seconds(model) / 2
        return Work(mixture_evaluations, seconds=seconds)
    if model.holds_rows:
        is_smooth = all(part.is_smooth for part in model.view().density.parts)
        each = (1 + quantiles) * (_SMOOTH_KERNEL_DERIVATIVES if is_smooth else _COMPACT_KERNEL_DERIVATIVES)
        return Work(derivatives=count * each, seconds=view_seconds(model) + count_patterns(gaps) * _PATTERN_SECONDS)
    # A row's components are weighed once, which sums over its blanks' levels. So does each level that is asked for.
    blank_levels = float(gaps.sum(axis=0) @ levels)
    asked_levels = blank_levels if column is None else count * len(model.description.by_name[column].levels or ())
    derivatives = int(is_gappy.sum()) * _GAPPY_CONDITIONAL_DERIVATIVES
    derivatives += (blank_levels + asked_levels) * _DERIVATIVES_PER_BLANK_LEVEL
    return Work(mixture_evaluations, derivatives, seconds=_VIEW_SECONDS)


def integrating_seconds(model: "Model", gaps: Bools, repeats: Ints | float = 1) -> float:
    """What parts with no closed form take over each row's `gaps`, so many times; or in few columns, each pattern."""
    gap_cost = sum(part.gaps for part in _integrated(model))
    if gap_cost and len(model.columns) - 1 <= MOST_FITTED_COLUMNS:
        return count_patterns(gaps) * view_seconds(model)
    return float((gaps.any(axis=1) * repeats).sum() * gap_cost * 1e-9)


def drawing(model: "Model", rows: int, width: int) -> Work:
    """Samples of that many rows and columns."""
    seconds = FIRST_USE_SECONDS + rows * width * _SECONDS_PER_DRAWN_CELL
    parts = _integrated(model)
    seconds += rows * sum(part.sample for part in parts) * 1e-9
    return Work(len(parts) * _REJECTION_EVALUATIONS, numbers=rows * width, seconds=seconds)


def count_patterns(gaps: Bools) -> float:
    """About how many ways to lack cells the rows have."""
    if not len(gaps := gaps[gaps.any(axis=1)]):
        return 0
    some = gaps[:: 1 + len(gaps) // _SAMPLED_ROWS]
    counts = np.array(list(Counter(row.tobytes() for row in some).values()))
    # Their number grows as a power of the rows', and the power is the share of those that were seen once (Heaps' law).
    return float(len(counts) * (len(gaps) / len(some)) ** (counts == 1).mean())


def _integrated(model: "Model") -> list["IntegrationCosts"]:
    """Of its parts with no closed form, such as a tilt, alone or in a stack."""
    return [costs for part in model.view().density.parts if (costs := part.integration_costs)]


def _gaps(query: "Query[Any]", without: str | None = None) -> tuple[Bools, Ints]:
    """Which of the rows' cells are missing, but for those of one column; and each column's number of levels."""
    assert query.points is not None
    names, by_name = query.points.columns, query.model.description.by_name
    gaps = np.isnan(query.points.values) & np.array([name != without for name in names])
    return gaps, np.array([len(by_name[name].levels or ()) for name in names])


def _model_seconds(work: Work, model: "Model") -> float:
    nanoseconds = work.evaluations * model.cost + work.derivatives * model.derivatives_cost
    return nanoseconds * 1e-9 + model.kernels * _SECONDS_PER_KERNEL
