"""The density at each row, and its derivatives."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, Field

from densitas.arrays import Floats
from densitas.questions.base import EXAMPLE_POINTS, Query, Question
from densitas.questions.cost import Work, marginalising
from densitas.questions.options import RowOptions, ViewOptions
from densitas.questions.writing import Figures, Table, floats


class DensityOptions(RowOptions, ViewOptions, frozen=True):
    """The options of `density`."""

    marginalize_missing: bool = Field(False, description="Give a row with missing cells the density of the others")


class DensityAnswer(BaseModel, defer_build=True):
    """One entry for each row."""

    log_density: Figures = Field(description="Null outside the bounds, and for a row with a missing value")
    density: Figures = Field(description="0 outside the bounds; null for a missing value, or if too large for a float")


class Density(Question[DensityOptions, Floats]):
    """The normalised density at each row, and its logarithm.

    In NumPy's format the answer is the log-densities alone.
    """

    name = "density"
    options = DensityOptions
    takes_rows = True
    answer = DensityAnswer
    has_array = True
    example: ClassVar = {"points": EXAMPLE_POINTS}
    example_answer: ClassVar = {"log_density": [-5.42, -17.81], "density": [0.0044, 1.8e-08]}

    def ask(self, query: Query[DensityOptions]) -> Floats:
        marginalize = query.options.marginalize_missing
        return query.model.log_density(query.points, marginalize_missing=marginalize, **query.view)

    def work(self, query: Query[DensityOptions]) -> Work:
        n = query.n_points
        if query.options.marginalize_missing:
            work = marginalising(query)
            return replace(work, evaluations=work.evaluations * query.relative_cost, numbers=2 * n)
        return Work(evaluations=n * query.relative_cost, numbers=2 * n)

    @np.errstate(over="ignore")
    def to_json(self, result: Floats, query: Query[DensityOptions]) -> dict[str, Any]:
        return {"log_density": result, "density": np.exp(result)}

    def from_json(self, members: dict[str, Any]) -> Floats:
        log_density = floats(members["log_density"])
        return np.where(np.isnan(log_density) & (floats(members["density"]) == 0), -np.inf, log_density)

    def to_table(self, result: Floats, query: Query[DensityOptions]) -> Table:
        return list(self.to_json(result, query).items())


class ScoreOptions(RowOptions, frozen=True, defer_build=True):
    """The options of `score`."""


class ScoreAnswer(BaseModel, defer_build=True):
    """One entry for each row."""

    columns: list[str] = Field(description="The model's numeric columns")
    score: list[Figures] = Field(description="∇ log p, one row for each point")
    laplacian: Figures = Field(description="Δ log p")


class Score(Question[ScoreOptions, tuple[Floats, Floats]]):
    """The gradient and the Laplacian of the log-density at each row, along the numeric columns."""

    name = "score"
    options = ScoreOptions
    takes_rows = True
    answer = ScoreAnswer
    example: ClassVar = {"points": EXAMPLE_POINTS}
    example_answer: ClassVar = {
        "columns": ["distance_km", "minutes"],
        "score": [[0.0, 0.0], [1.28, -1.2]],
        "laplacian": [-0.12, -0.2],
    }

    def ask(self, query: Query[ScoreOptions]) -> tuple[Floats, Floats]:
        return query.model.derivatives(query.points)

    def work(self, query: Query[ScoreOptions]) -> Work:
        n = query.n_points
        return Work(derivatives=n, numbers=n * (len(query.model.description.number_names) + 1))

    def to_json(self, result: tuple[Floats, Floats], query: Query[ScoreOptions]) -> dict[str, Any]:
        return {"columns": query.model.description.number_names, "score": result[0], "laplacian": result[1]}

    def from_json(self, members: dict[str, Any]) -> tuple[Floats, Floats]:
        return floats(members["score"]), floats(members["laplacian"])

    def to_table(self, result: tuple[Floats, Floats], query: Query[ScoreOptions]) -> Table:
        members = self.to_json(result, query)
        names = [f"score_{name}" for name in members["columns"]]
        return [*zip(names, members["score"].T, strict=True), ("laplacian", members["laplacian"])]
