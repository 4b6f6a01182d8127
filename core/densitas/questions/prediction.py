"""One column's distribution in each row, given the row's other cells; and blanks filled from it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, Field

from densitas.answers import Imputation, Prediction
from densitas.limits import Limits
from densitas.questions.base import Query, Question, check_length
from densitas.questions.cost import Work, conditioning
from densitas.questions.options import Numbers, RowOptions, Seed
from densitas.questions.writing import Figures, Table, floats, whole_rows

_FIGURES_PER_ROW = 3  # beside its distribution: the prediction, the log-density and the cdf


class PredictOptions(RowOptions, frozen=True, defer_build=True):
    """The options of `predict`."""

    column: str = Field(description="The column to predict. The rows need not hold it")
    probabilities: Numbers = Field([0.05, 0.5, 0.95], description="For a number, those whose quantiles are wanted")


class PredictAnswer(BaseModel, defer_build=True):
    """One entry for each row. A row with another cell outside the bounds gets nulls."""

    column: str
    prediction: list[float | str | None] = Field(description="The median, or the likeliest level")
    probabilities: list[float] | None = Field(None, description="For a number")
    quantiles: list[Figures] | None = Field(None, description="For a number: each row's, at `probabilities`")
    levels: list[str] | None = Field(None, description="For a category")
    level_probabilities: list[Figures] | None = Field(None, description="For a category: each row's, of `levels`")
    log_density: Figures | None = Field(None, description="If the rows hold the column: of each row's own value")
    cdf: Figures | None = Field(None, description="Likewise, for a number: the probability at or below it")


class Predict(Question[PredictOptions, Prediction]):
    """The distribution of one column in each row, given the row's other cells.

    Any of those may be missing. As CSV the answer has a column for each quantile, or for each level's probability.
    """

    name = "predict"
    options = PredictOptions
    takes_rows = True
    answer = PredictAnswer
    example: ClassVar = {"points": [{"distance_km": 5.0}, {"distance_km": 20.0}], "column": "minutes"}
    example_answer: ClassVar = {
        "column": "minutes",
        "prediction": [22.0, 49.3],
        "probabilities": [0.05, 0.5, 0.95],
        "quantiles": [[12.4, 22.0, 33.1], [40.2, 49.3, 57.0]],
    }

    def optional_columns(self, options: PredictOptions) -> Sequence[str]:
        return [options.column]

    def ask(self, query: Query[PredictOptions]) -> Prediction:
        return query.model.predict(query.points, query.options.column, query.options.probabilities)

    def work(self, query: Query[PredictOptions]) -> Work:
        description, n = query.model.description, query.n_points
        column = description.by_name[description.resolve(query.options.column)]
        work = conditioning(query, column.name, 0 if column.levels else len(query.options.probabilities))
        return replace(work, numbers=n * (len(column.levels or query.options.probabilities) + _FIGURES_PER_ROW))

    def check(self, query: Query[PredictOptions], limits: Limits) -> None:
        check_length("probabilities", len(query.options.probabilities), limits)

    def to_json(self, result: Prediction, query: Query[PredictOptions]) -> dict[str, Any]:
        return {name: member for name, member in vars(result).items() if member is not None}

    def from_json(self, members: dict[str, Any]) -> Prediction:
        names = ("probabilities", "quantiles", "level_probabilities", "log_density", "cdf")
        arrays = {name: floats(members[name]) for name in names if name in members}
        if "levels" in members:
            prediction = np.array(members["prediction"], dtype=object)
            return Prediction(members["column"], prediction, levels=members["levels"], **arrays)
        # JSON has null for the infinities too: the end of an unbounded column, and a value outside the bounds.
        prediction, quantiles = floats(members["prediction"]), arrays["quantiles"]
        is_infinite = np.isnan(quantiles) & ~np.isnan(prediction)[:, None]
        arrays["quantiles"] = np.where(is_infinite, np.copysign(np.inf, arrays["probabilities"] - 0.5), quantiles)
        if "cdf" in arrays:
            arrays["log_density"][np.isnan(arrays["log_density"]) & ~np.isnan(arrays["cdf"])] = -np.inf
        return Prediction(members["column"], prediction, levels=None, **arrays)

    def to_table(self, result: Prediction, query: Query[PredictOptions]) -> Table:
        members = self.to_json(result, query)
        if result.levels is None:
            names, figures = [f"quantile_{p}" for p in members["probabilities"].tolist()], members["quantiles"]
        else:
            names, figures = [f"probability_{level}" for level in result.levels], members["level_probabilities"]
        own = [(name, members[name]) for name in ("log_density", "cdf") if name in members]
        return [("prediction", result.prediction), *zip(names, figures.T, strict=True), *own]


class ImputeOptions(RowOptions, frozen=True, defer_build=True):
    """The options of `impute`."""

    seed: Seed | None = Field(None, description="Draw each row's missing cells together, in place of predicting each")


class ImputeAnswer(BaseModel, defer_build=True):
    """The model's columns of each row."""

    columns: list[str]
    rows: list[list[float | str | None]]


class Impute(Question[ImputeOptions, Imputation]):
    """The rows with their blanks filled: with the median or the likeliest level, or with draws.

    The cells that are present are untouched.
    """

    name = "impute"
    options = ImputeOptions
    takes_rows = True
    answer = ImputeAnswer
    example: ClassVar = {"points": [[5.0, None], [None, 60.0]]}
    example_answer: ClassVar = {"columns": ["distance_km", "minutes"], "rows": [[5.0, 22.0], [23.6, 60.0]]}
    suffix = "_filled"

    def ask(self, query: Query[ImputeOptions]) -> Imputation:
        return query.model.impute(query.points, query.options.seed)

    def work(self, query: Query[ImputeOptions]) -> Work:
        return replace(conditioning(query, None, quantiles=1), numbers=2 * query.n_points * len(query.columns))

    def to_json(self, result: Imputation, query: Query[ImputeOptions]) -> dict[str, Any]:
        return {"columns": result.columns, "rows": result.rows}

    def from_json(self, members: dict[str, Any]) -> Imputation:
        return Imputation(whole_rows(members["rows"]), members["columns"])

    def to_table(self, result: Imputation, query: Query[ImputeOptions]) -> Table:
        table: Table = list(zip(result.columns, result.rows.T, strict=True))
        if (points := query.points) is None or points.sent is None:
            return table
        # Only the reader knows which of the input's cells it took for blanks.
        filled = ["|".join(compress(points.columns, blanks)) for blanks in np.isnan(points.values).tolist()]
        return [*table, ("filled_columns", filled)]
