"""The options and the answers of the routes for models and aliases. Those of questions are in `densitas.questions`."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from densitas.columns import Column, IgnoredColumn
from densitas.questions.options import NoOptions
from densitas.reports import PointMass
from densitas_service.records import Record, Status


class PageOptions(NoOptions, frozen=True):
    """Which models to list."""

    limit: int = Field(100, ge=1, le=1_000)
    cursor: str | None = Field(None, description="The last page's next_cursor")
    status: Status | None = None


class AliasOptions(NoOptions, frozen=True):
    """Where an alias should point."""

    model_id: str


class Progress(BaseModel):
    """How far a fit has come."""

    fraction: float
    stage: str


class Model(BaseModel):
    """A model: its status, what was read, and what was chosen."""

    id: str
    status: Status
    progress: Progress
    method: str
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
        """The model that the registry's `record` describes."""
        read, options, summary = record.description, record.options, record.summary
        return cls(
            id=record.id,
            status=record.status,
            progress=Progress(fraction=record.fraction, stage=record.stage),
            method=summary.method if summary else options.method,
            params=summary.params if summary else options.params,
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
    """One page of the list of models."""

    items: list[Model] = Field(description="Newest first")
    next_cursor: str | None = Field(description="Null on the last page")


class Alias(BaseModel, from_attributes=True):
    """A name, and the model that it points to."""

    name: str
    model_id: str
    updated_at: datetime


class AliasList(BaseModel):
    """Every alias."""

    items: list[Alias]


class Health(BaseModel):
    """A probe's answer."""

    status: Literal["ok"] = "ok"
