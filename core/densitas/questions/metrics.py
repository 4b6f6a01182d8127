"""How good a model is: by its own held-out rows, or on the caller's."""

from typing import Any, ClassVar

from pydantic import Field

from densitas.questions.base import EXAMPLE_POINTS, Query, Question
from densitas.questions.cost import FIRST_USE_SECONDS, Work
from densitas.questions.options import NoOptions, Numbers
from densitas.questions.writing import Table, dump_json
from densitas.reports import Candidate, FitMetrics, PointMetrics
from densitas.tables import ReadOptions


class MetricsOfFit(Question[NoOptions, FitMetrics]):
    """The cross-validation table, and the figures on held-out rows.

    As CSV the answer is the table's candidates.
    """

    name = "metrics"
    operation = "fit_metrics"
    options = NoOptions
    http_method = "GET"
    answer = FitMetrics
    example_answer: ClassVar = {
        "cv": None,
        "log_likelihood": -7.3,
        "score_objective": -0.02,
        "log_partition": None,
        "log_partition_se": None,
        "fit_seconds": 0.01,
    }
    in_command = False  # `densitas show` gives these

    def ask(self, query: Query[NoOptions]) -> FitMetrics:
        return query.model.metrics()

    def work(self, query: Query[NoOptions]) -> Work:
        return Work(seconds=FIRST_USE_SECONDS)

    def to_json(self, result: FitMetrics, query: Query[NoOptions]) -> dict[str, Any]:
        return result.model_dump()

    def from_json(self, members: dict[str, Any]) -> FitMetrics:
        return FitMetrics.model_validate(members)

    def to_table(self, result: FitMetrics, query: Query[NoOptions]) -> Table:
        candidates = result.cv.candidates if result.cv else []
        rows = [vars(candidate) | {"params": dump_json(candidate.params).decode()} for candidate in candidates]
        return [(name, [row[name] for row in rows]) for name in Candidate.model_fields]


class MetricsOptions(ReadOptions, frozen=True, defer_build=True):
    """The options of `metrics` on the caller's rows."""

    true_density: Numbers | None = Field(None, description="The true density at each point")
    against: str | None = Field(None, description="Another model of the same columns, to compare with on these rows")


class MetricsOnPoints(Question[MetricsOptions, PointMetrics]):
    """The model's figures on these rows.

    With `against`, also the `difference` from another model's mean log-likelihood, and its `standard_error`.
    """

    name = "metrics"
    operation = "point_metrics"
    options = MetricsOptions
    takes_rows = True
    model_options = ("against",)
    answer = PointMetrics
    example: ClassVar = {"points": EXAMPLE_POINTS}
    example_answer: ClassVar = {"rows": 2, "log_likelihood": -11.6, "score_objective": 0.61}

    def ask(self, query: Query[MetricsOptions]) -> PointMetrics:
        return query.model.metrics(query.points, query.options.true_density, against=query.others.get("against"))

    def work(self, query: Query[MetricsOptions]) -> Work:
        return Work(derivatives=query.n_points, numbers=2 * query.n_points, seconds=FIRST_USE_SECONDS)

    def to_json(self, result: PointMetrics, query: Query[MetricsOptions]) -> dict[str, Any]:
        return result.model_dump()

    def from_json(self, members: dict[str, Any]) -> PointMetrics:
        return PointMetrics.model_validate(members)

    def to_table(self, result: PointMetrics, query: Query[MetricsOptions]) -> Table:
        return [(name, [figure]) for name, figure in result]
