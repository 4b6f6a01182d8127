"""How strange each row is."""

from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, Field

from densitas.answers import Outliers
from densitas.questions.base import EXAMPLE_POINTS, Query, Question
from densitas.questions.cost import Work, count_patterns, integrating_seconds
from densitas.questions.options import RowOptions
from densitas.questions.writing import Figures, Table, floats

# What a row takes, in derivatives, as benchmarks/costs.py measures it. A strange row's cells take several times more
# than an ordinary one's, and an estimate cannot tell which it is, so their figures lie between the two.
_FOR_CELLS, _FOR_CELLS_PER_LEVEL = 0.8, 0.008
_FOR_CHEAP_CELLS, _CHEAP_NS = 2.0, 30_000  # a model this cheap measures the cells of ordinary rows too
_FOR_BLANKS, _PER_BLANK_NUMBER, _PER_BLANK_LEVEL = 0.3, 0.5, 0.04
_TRIALS_PER_CELL = 13  # to find whom to blame, a sum over rows tries each cell of a flagged row at a few values
_CONTROL_ROWS = 24  # that are scored for each pattern of blanks
_SECONDS_PER_ROW = 3e-6  # for its distance from the centres, and its p-value
_FIXED_SECONDS = 0.0025  # of Python, for even one row
_NUMBERS_PER_ROW = 6  # three figures, and a list of names that takes the room of three more


def surprise_derivatives(query: Query[Any], rows_per_pattern: int = 0) -> float:
    """Roughly what the surprises of the rows' cells take, and summing out their blanks.

    `rows_per_pattern` more rows are scored for each pattern of blanks.
    """
    assert query.points is not None
    by_name, gaps = query.model.description.by_name, np.isnan(query.points.values)
    levels = np.array([len(by_name[name].levels or ()) for name in query.points.columns])
    for_cells = _FOR_CHEAP_CELLS if query.model.derivatives_cost < _CHEAP_NS else _FOR_CELLS
    total = 0.0 if query.model.holds_rows else len(gaps) * (for_cells + _FOR_CELLS_PER_LEVEL * levels.sum())
    if len(gaps := gaps[gaps.any(axis=1)]):
        each = _FOR_BLANKS + gaps.mean(axis=0) @ np.where(levels, _PER_BLANK_LEVEL * levels, _PER_BLANK_NUMBER)
        total += each * (len(gaps) + rows_per_pattern * count_patterns(gaps))
    return float(total)


class OutliersOptions(RowOptions, frozen=True, defer_build=True):
    """The options of `outliers`."""

    rate: float = Field(0.01, gt=0, lt=1, description="The share of ordinary rows that will be flagged")


class OutliersAnswer(BaseModel, defer_build=True):
    """One entry for each row."""

    outlier_score: Figures = Field(description="Higher is stranger")
    p_value: Figures = Field(description="The share of ordinary rows that are at least as strange")
    is_outlier: list[bool]
    strange_columns: list[list[str]] = Field(description="For a flagged row, the columns to blame, worst first")


class FindOutliers(Question[OutliersOptions, Outliers]):
    """How strange each row is, whether to flag it, and which columns make it so."""

    name = "outliers"
    options = OutliersOptions
    takes_rows = True
    answer = OutliersAnswer
    example: ClassVar = {"points": EXAMPLE_POINTS, "rate": 0.1}
    example_answer: ClassVar = {
        "outlier_score": [0.08, 7.12],
        "p_value": [0.92, 0.001],
        "is_outlier": [False, True],
        "strange_columns": [[], ["minutes"]],
    }
    flagged_by = "is_outlier"

    def ask(self, query: Query[OutliersOptions]) -> Outliers:
        return query.model.outliers(query.points, query.options.rate)

    def work(self, query: Query[OutliersOptions]) -> Work:
        assert query.points is not None
        n, gaps = query.n_points, np.isnan(query.points.values)
        controls = _CONTROL_ROWS * count_patterns(gaps) / max(gaps.any(axis=1).sum(), 1)  # for each row with blanks
        trials = max(n * query.options.rate, 1) * len(query.columns) * _TRIALS_PER_CELL if query.model.holds_rows else 0
        return Work(
            evaluations=n + trials,
            derivatives=surprise_derivatives(query, _CONTROL_ROWS),
            numbers=n * _NUMBERS_PER_ROW,
            seconds=_FIXED_SECONDS + n * _SECONDS_PER_ROW + integrating_seconds(query.model, gaps, 1 + controls),
        )

    def to_json(self, result: Outliers, query: Query[OutliersOptions]) -> dict[str, Any]:
        return dict(vars(result))

    def from_json(self, members: dict[str, Any]) -> Outliers:
        flags = np.array(members["is_outlier"], dtype=np.bool_)
        return Outliers(floats(members["outlier_score"]), floats(members["p_value"]), flags, members["strange_columns"])

    def to_table(self, result: Outliers, query: Query[OutliersOptions]) -> Table:
        blamed = ["|".join(names) for names in result.strange_columns]
        return list({"row": np.arange(1, len(blamed) + 1), **vars(result), "strange_columns": blamed}.items())
