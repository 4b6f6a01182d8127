"""Whether a batch still looks like the training rows."""

from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, Field

from densitas import answers
from densitas.questions.base import EXAMPLE_POINTS, Query, Question
from densitas.questions.cost import FIRST_USE_SECONDS, Work
from densitas.questions.outliers import surprise_derivatives
from densitas.questions.writing import Table
from densitas.tables import ReadOptions

_SECONDS_PER_COLUMN = 5e-4  # for its tests
_SECONDS_PER_CELL = 2e-7  # to count it, and to sum its relations
_SCORED_ROWS, _SCORED_CELLS = 5000, 200_000  # at most so many have their surprises found, under a mixture


class DriftOptions(ReadOptions, frozen=True, defer_build=True):
    """The options of `drift`."""

    rate: float = Field(0.01, gt=0, lt=1, description="The share of unchanged batches that will be called drifted")


class ColumnDriftAnswer(BaseModel, defer_build=True):
    """One column: its values, its levels, its blanks, and its relations with the others."""

    name: str
    drifted: bool
    p_value: float = Field(description="It allows for the number of columns")
    distance: float = Field(description="From 0 to 1: the largest change in the share of the rows of some kind")


class DriftAnswer(BaseModel, defer_build=True):
    """The verdict on the whole batch, and on each column."""

    drifted: bool
    p_value: float = Field(description="The share of unchanged batches that differ at least as much")
    distance: float = Field(description="The largest of the columns'. It does not grow with the number of rows")
    columns: list[ColumnDriftAnswer]


class Drift(Question[DriftOptions, answers.Drift]):
    """Whether these rows still look like the training rows, by how much they differ, and in which columns.

    As CSV the answer has a line for each column. The batch has drifted if any column has.
    """

    name = "drift"
    options = DriftOptions
    takes_rows = True
    answer = DriftAnswer
    example: ClassVar = {"points": EXAMPLE_POINTS, "rate": 0.01}
    example_answer: ClassVar = {
        "drifted": False,
        "p_value": 0.31,
        "distance": 0.56,
        "columns": [
            {"name": "distance_km", "drifted": False, "p_value": 1.0, "distance": 0.56},
            {"name": "minutes", "drifted": False, "p_value": 0.31, "distance": 0.48},
        ],
    }

    def ask(self, query: Query[DriftOptions]) -> answers.Drift:
        return query.model.drift(query.points, query.options.rate)

    def work(self, query: Query[DriftOptions]) -> Work:
        n, width = query.n_points, len(query.columns)
        seconds = FIRST_USE_SECONDS + width * (_SECONDS_PER_COLUMN + n * _SECONDS_PER_CELL)
        if query.model.holds_rows or not n:
            return Work(seconds=seconds)
        share = min(n, _SCORED_ROWS, _SCORED_CELLS / width) / n
        return Work(evaluations=share * n, derivatives=share * surprise_derivatives(query), seconds=seconds)

    def to_json(self, result: answers.Drift, query: Query[DriftOptions]) -> dict[str, Any]:
        return asdict(result)

    def from_json(self, members: dict[str, Any]) -> answers.Drift:
        columns = [answers.ColumnDrift(**column) for column in members["columns"]]
        return answers.Drift(members["drifted"], members["p_value"], members["distance"], columns)

    def to_table(self, result: answers.Drift, query: Query[DriftOptions]) -> Table:
        return [
            (name, np.array([getattr(column, name) for column in result.columns]))
            for name in ColumnDriftAnswer.model_fields
        ]
