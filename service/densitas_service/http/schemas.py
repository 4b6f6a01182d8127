"""The options that each route takes, and the shapes of its answers.

The answers to questions are here for the OpenAPI file. They are written straight from arrays, and tests hold the two
together. A null stands for whatever JSON cannot say: a missing value, or an infinity.
"""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field

from densitas.columns import Column, IgnoredColumn
from densitas.options import Method
from densitas.reports import FitMetrics, PointMass, PointMetrics
from densitas.tables import ReadOptions
from densitas_service.records import Record, Status

_from_array = BeforeValidator(lambda value: value.tolist() if hasattr(value, "tolist") else value)
Numbers = Annotated[list[float], Field(fail_fast=True, min_length=1), _from_array]
Figures = list[float | None]


class NoOptions(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    pass


class ViewOptions(NoOptions, frozen=True):
    columns: list[str] | None = Field(None, min_length=1, description="Ask about these columns alone: a marginal")
    given: dict[str, float] | None = Field(None, description="Hold these columns at these values: a conditional")


class DensityOptions(ReadOptions, ViewOptions, frozen=True):
    pass


class CdfOptions(ReadOptions, ViewOptions, frozen=True):
    pass


class ScoreOptions(ReadOptions, frozen=True):
    pass


class MetricsOptions(ReadOptions, frozen=True):
    true_density: Numbers | None = Field(None, description="The true density at each point")


class OutliersOptions(ReadOptions, frozen=True):
    rate: float = Field(0.01, gt=0, lt=1, description="The share of ordinary rows that will be flagged")


class SampleOptions(ViewOptions, frozen=True):
    n: int = Field(1, ge=1, description="The number of rows to draw")
    seed: int | None = Field(None, ge=0, lt=2**63, description="The same seed gives the same rows; fresh by default")


class QuantileOptions(ViewOptions, frozen=True):
    probabilities: Numbers = Field(description="Each from 0 to 1")


class GridOptions(ViewOptions, frozen=True):
    size: int | None = Field(None, ge=2, description="The number of points along each axis")
    mass: Numbers = Field([0.5, 0.9, 0.95], description="The probabilities whose enclosing levels are wanted")


class PlotOptions(ViewOptions, frozen=True):
    format: Literal["png", "svg"] = "png"
    kind: Literal["density", "cv"] = Field("density", description="The density, or the cross-validation's results")


class PageOptions(NoOptions, frozen=True):
    limit: int = Field(100, ge=1, le=1_000)
    cursor: str | None = Field(None, description="The last page's next_cursor")
    status: Status | None = None


class AliasOptions(NoOptions, frozen=True):
    model_id: str


class Progress(BaseModel):
    fraction: float
    stage: str


class Model(BaseModel):
    id: str
    status: Status
    progress: Progress
    method: Method
    params: dict[str, Any] = Field(description="As chosen, once the model is ready; until then, as given")
    rows: int = Field(description="The rows used")
    rows_dropped: int = Field(description="The rows left out for a missing value")
    columns: list[Column]
    ignored_columns: list[IgnoredColumn]
    bounds: dict[str, tuple[float | None, float | None]]
    point_masses: list[PointMass]
    warnings: list[str]
    error: str | None = Field(description="Why the fit failed")
    created_at: datetime
    finished_at: datetime | None

    @classmethod
    def of(cls, record: Record) -> Self:
        read, options, summary = record.description, record.options, record.summary
        return cls(
            id=record.id,
            status=record.status,
            progress=Progress(fraction=record.fraction, stage=record.stage),
            method=summary.method if summary else options.method,
            params=summary.params if summary else options.params.given(),
            rows=read.rows,
            rows_dropped=read.rows_dropped,
            columns=read.columns,
            ignored_columns=read.ignored_columns,
            bounds=summary.bounds if summary else options.bounds,
            point_masses=summary.point_masses if summary else [],
            warnings=list(dict.fromkeys(read.warnings + (summary.warnings if summary else []))),
            error=record.error,
            created_at=record.created_at,
            finished_at=record.finished_at,
        )


class ModelPage(BaseModel):
    items: list[Model] = Field(description="Newest first")
    next_cursor: str | None = Field(description="Null on the last page")


class Alias(BaseModel, from_attributes=True):
    name: str
    model_id: str
    updated_at: datetime


class AliasList(BaseModel):
    items: list[Alias]


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Answer(BaseModel):
    model_id: str = Field(description="The model that answered, which matters when it was asked by an alias")


class DensityAnswer(Answer):
    log_density: Figures = Field(description="Null outside the bounds, and for a row with a missing value")
    density: Figures = Field(description="0 outside the bounds; null for a missing value, or if too large for a float")


class ScoreAnswer(Answer):
    columns: list[str]
    score: list[Figures] = Field(description="∇ log p, one row for each point")
    laplacian: Figures = Field(description="Δ log p")


class FitMetricsAnswer(FitMetrics, Answer, frozen=True):
    pass


class PointMetricsAnswer(PointMetrics, Answer, frozen=True):
    pass


class OutliersAnswer(Answer):
    outlier_score: Figures = Field(description="Higher is stranger")
    p_value: Figures = Field(description="The share of ordinary rows that are at least as strange")
    is_outlier: list[bool]
    strange_columns: list[list[str]] = Field(description="For a flagged row, the columns to blame, worst first")


class SampleAnswer(Answer):
    columns: list[str]
    samples: list[Figures]


class CdfAnswer(Answer):
    cdf: Figures


class QuantileAnswer(Answer):
    quantiles: Figures = Field(description="Null at 0 or 1 on a side with no bound")


class GridAnswer(Answer):
    columns: list[str]
    axes: list[Figures] = Field(description="One for each column, ascending; the steps need not be equal")
    density: Figures | list[Figures] = Field(description="density[i][j] is at (axes[0][i], axes[1][j])")
    mass: list[float]
    levels: Figures = Field(description="The region where the density is at least levels[k] holds mass[k]")


class Mode(BaseModel):
    point: list[float]
    log_density: float
    density: float | None
    mass: float = Field(description="The share of the probability that climbs to this peak")


class ModesAnswer(Answer):
    columns: list[str]
    modes: list[Mode] = Field(description="Highest first")
