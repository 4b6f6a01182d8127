"""Samples, and one column's cdf and quantiles."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from numpy.typing import NDArray
from pydantic import BaseModel, Field

from densitas.arrays import Floats
from densitas.limits import Limits
from densitas.questions.base import Query, Question, check_length
from densitas.questions.cost import FIRST_USE_SECONDS, Work, drawing
from densitas.questions.options import Numbers, RowOptions, Seed, ViewOptions
from densitas.questions.writing import Figures, Table, floats, whole_rows

_TABLE_EVALUATIONS = 5_000  # the cdf and the quantiles are read off a table, which may have to be made first


def _table_evaluations(query: Query[Any]) -> float:
    """In evaluations of the whole model, which costs more than one column's marginal does."""
    return _TABLE_EVALUATIONS / math.sqrt(len(query.model.columns))


class SampleOptions(ViewOptions, frozen=True):
    """The options of `sample`."""

    n: int = Field(1, ge=1, description="The number of rows to draw")
    seed: Seed | None = Field(None, description="The same seed gives the same rows; fresh by default")


class SampleAnswer(BaseModel, defer_build=True):
    """Whole rows, with levels as strings, and no cell missing."""

    columns: list[str]
    samples: list[list[float | str | None]]


class Sample(Question[SampleOptions, NDArray[Any]]):
    """New rows, drawn from the model.

    NumPy's format holds only numbers, so rows with a category come as JSON or CSV.
    """

    name = "sample"
    options = SampleOptions
    answer = SampleAnswer
    has_array = True
    example: ClassVar = {"n": 2, "seed": 0}
    example_answer: ClassVar = {"columns": ["distance_km", "minutes"], "samples": [[21.3, 52.9], [4.4, 27.2]]}
    command_defaults: ClassVar = {"n": 10}

    def ask(self, query: Query[SampleOptions]) -> NDArray[Any]:
        return query.model.sample(query.options.n, query.options.seed, **query.view)

    def work(self, query: Query[SampleOptions]) -> Work:
        return drawing(query.model, query.options.n, len(query.columns))

    def check(self, query: Query[SampleOptions], limits: Limits) -> None:
        check_length("n", query.options.n, limits)

    def to_json(self, result: NDArray[Any], query: Query[SampleOptions]) -> dict[str, Any]:
        return {"columns": query.columns, "samples": result}

    def from_json(self, members: dict[str, Any]) -> NDArray[Any]:
        return whole_rows(members["samples"])

    def to_table(self, result: NDArray[Any], query: Query[SampleOptions]) -> Table:
        return list(zip(query.columns, result.T, strict=True))


class CdfOptions(RowOptions, ViewOptions, frozen=True):
    """The options of `cdf`."""


class CdfAnswer(BaseModel, defer_build=True):
    """One entry for each row."""

    cdf: Figures


class Cdf(Question[CdfOptions, Floats]):
    """The probability of a value no greater than each row's, in one column."""

    name = "cdf"
    options = CdfOptions
    takes_rows = True
    answer = CdfAnswer
    has_array = True
    example: ClassVar = {"points": [20, 30], "given": {"distance_km": 5}}
    example_answer: ClassVar = {"cdf": [0.36, 0.84]}

    def columns_to_read(self, query: Query[CdfOptions]) -> tuple[list[str] | None, Sequence[str]]:
        numbers = query.number_columns
        if len(numbers) == 1 and len(query.columns) > 1:  # the categories are summed over, so they are not read
            return numbers, ()
        return super().columns_to_read(query)

    def ask(self, query: Query[CdfOptions]) -> Floats:
        return query.model.cdf(query.points, **query.view)

    def work(self, query: Query[CdfOptions]) -> Work:
        return Work(evaluations=_table_evaluations(query), numbers=query.n_points, seconds=FIRST_USE_SECONDS)

    def to_json(self, result: Floats, query: Query[CdfOptions]) -> dict[str, Any]:
        return {"cdf": result}

    def from_json(self, members: dict[str, Any]) -> Floats:
        return floats(members["cdf"])

    def to_table(self, result: Floats, query: Query[CdfOptions]) -> Table:
        return [("cdf", result)]


class QuantileOptions(ViewOptions, frozen=True):
    """The options of `quantile`."""

    probabilities: Numbers = Field(description="Each from 0 to 1")


class QuantileAnswer(BaseModel, defer_build=True):
    """One entry for each probability."""

    quantiles: Figures = Field(description="Null at 0 or 1 on a side with no bound")


class Quantile(Question[QuantileOptions, Floats]):
    """The value at each probability, in one column."""

    name = "quantile"
    options = QuantileOptions
    answer = QuantileAnswer
    has_array = True
    example: ClassVar = {"probabilities": [0.5, 0.95], "columns": ["minutes"]}
    example_answer: ClassVar = {"quantiles": [30.6, 55.1]}
    command_argument = "probabilities"

    def ask(self, query: Query[QuantileOptions]) -> Floats:
        return query.model.quantile(query.options.probabilities, **query.view)

    def work(self, query: Query[QuantileOptions]) -> Work:
        count = len(query.options.probabilities)
        return Work(evaluations=_table_evaluations(query), numbers=2 * count, seconds=FIRST_USE_SECONDS)

    def check(self, query: Query[QuantileOptions], limits: Limits) -> None:
        check_length("probabilities", len(query.options.probabilities), limits)

    def to_json(self, result: Floats, query: Query[QuantileOptions]) -> dict[str, Any]:
        return {"quantiles": result}

    def from_json(self, members: dict[str, Any]) -> Floats:
        return floats(members["quantiles"])

    def to_table(self, result: Floats, query: Query[QuantileOptions]) -> Table:
        return [("probability", floats(query.options.probabilities)), ("quantile", result)]
