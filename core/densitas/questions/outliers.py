"""How strange each row is."""

from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, Field

from densitas.answers import Outliers
from densitas.questions.base import EXAMPLE_POINTS, Query, Question
from densitas.questions.cost import Work
from densitas.questions.options import RowOptions
from densitas.questions.writing import Figures, Table, floats

_PASSES, _PASSES_PER_CATEGORY = 6, 2  # the numbers' cells are left out all at once, and the categories' one by one
_FIXED_SECONDS = 0.0025  # of Python, for even one row
_CONTROL_ROWS = 24  # that are scored for each pattern of blanks
_MOST_PATTERNS_PER_COLUMN = 200  # a generous bound, since counting the patterns would itself be work
_TRIALS_PER_CELL = 13  # to find whom to blame, a sum over rows tries each cell of a flagged row at a few values
_SECONDS_PER_ROW = 3e-6  # for its distance from the centres, and its p-value
_NUMBERS_PER_ROW = 6  # three figures, and a list of names that takes the room of three more


def cell_passes(query: Query[Any]) -> int:
    """Roughly how many passes over the density a row's surprise and its cells' take."""
    return _PASSES + _PASSES_PER_CATEGORY * len(query.model.description.category_names)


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
        n, width = query.n_points, len(query.columns)
        flagged = max(n * query.options.rate, 1)
        passes = n + flagged * width * _TRIALS_PER_CELL if query.model.holds_rows else n * cell_passes(query)
        partial = 0 if query.points is None else int(np.isnan(query.points.values).any(axis=1).sum())
        patterns = min(partial, 2 ** min(width, 30), _MOST_PATTERNS_PER_COLUMN * width)
        return Work(
            evaluations=passes + patterns * _CONTROL_ROWS,
            numbers=n * _NUMBERS_PER_ROW,
            seconds=_FIXED_SECONDS + n * _SECONDS_PER_ROW,
        )

    def to_json(self, result: Outliers, query: Query[OutliersOptions]) -> dict[str, Any]:
        return dict(vars(result))

    def from_json(self, members: dict[str, Any]) -> Outliers:
        flags = np.array(members["is_outlier"], dtype=np.bool_)
        return Outliers(floats(members["outlier_score"]), floats(members["p_value"]), flags, members["strange_columns"])

    def to_table(self, result: Outliers, query: Query[OutliersOptions]) -> Table:
        blamed = ["|".join(names) for names in result.strange_columns]
        return list({"row": np.arange(1, len(blamed) + 1), **vars(result), "strange_columns": blamed}.items())
