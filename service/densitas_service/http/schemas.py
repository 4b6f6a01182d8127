"""The options and the answers of the routes for models and aliases. Those of questions are in `densitas.questions`."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from densitas.columns import Column, IgnoredColumn
from densitas.labels import Labels
from densitas.options import FitOptions
from densitas.questions.options import NoOptions
from densitas.reports import PointMass, all_warnings
from densitas_service.records import Marks, Record, Status


class UpdateOptions(Labels, frozen=True):
    """What to change. Tags replace all of the model's, and an empty label removes it."""

    expose_rows: bool | None = Field(
        None, description="Let the query-only key ask a model whose answers could give away its training rows"
    )

    @property
    def marks(self) -> Marks:
        """These options, as the registry takes them."""
        return Marks(self.label, self.tags, self.expose_rows)


class FitRequest(UpdateOptions, FitOptions, frozen=True):
    """A fit's options, and what the service keeps beside them."""

    like: str | None = Field(
        None, description="A model's id or alias. Its options, its tags and its columns' kinds are the defaults"
    )
    # These two are not options. `Form` takes the first from the upload.
    file_name: SkipJsonSchema[str | None] = None
    null_params: SkipJsonSchema[tuple[str, ...]] = ()  # `params` drops them, yet each undoes one that `like` brings

    @model_validator(mode="before")
    @classmethod
    def _null_is_not_given(cls, options: dict[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in options.items() if value is not None}
        if "like" in given and isinstance(params := given.get("params"), dict):
            given["null_params"] = [name for name, value in params.items() if value is None]
        return given

    def given_options(self) -> dict[str, Any]:
        """Those of the fit's own options that the caller sent."""
        given = {name: getattr(self, name) for name in FitOptions.model_fields if name in self.model_fields_set}
        return given | {"params": self.params | dict.fromkeys(self.null_params)} if self.null_params else given


class PageOptions(NoOptions, frozen=True):
    """Which models to list."""

    limit: int = Field(100, ge=1, le=1_000)
    cursor: str | None = Field(None, description="The last page's next_cursor")
    status: Status | None = None
    search: str = Field(
        "", max_length=500, description="Words that must each be in the label, a tag or a column's name"
    )


class AliasOptions(NoOptions, frozen=True):
    """Where an alias should point."""

    model_id: str
    force: bool = Field(False, description="Move it even if this model cannot answer the present one's queries")


class RollbackOptions(NoOptions, frozen=True):
    """When to undo an alias's move."""

    if_model_id: str | None = Field(None, description="Only if it points to this id, which makes a retry safe")


class Progress(BaseModel):
    """How far a fit has come."""

    fraction: float
    stage: str


class Model(BaseModel):
    """A model: its status, what was read, and what was chosen."""

    id: str
    label: str | None
    tags: dict[str, str]
    status: Status
    progress: Progress
    method: str
    params: dict[str, Any] = Field(description="As chosen, once the model is ready; until then, as given")
    options: dict[str, Any] = Field(description="What it was fitted with, but for a list of weights. A fit takes them")
    holds_rows: bool | None = Field(description="Whether its density is a sum over training rows; null until ready")
    expose_rows: bool = Field(description="Whether the query-only key may ask it even so")
    rows: int = Field(description="The rows used")
    rows_dropped: int = Field(description="The rows left out, for missing values or a weight of 0")
    columns: list[Column]
    ignored_columns: list[IgnoredColumn]
    bounds: dict[str, tuple[float | None, float | None]]
    point_masses: list[PointMass]
    warnings: list[str] = Field(description="They may quote rows, so the query-only key needs expose_rows to get them")
    error: str | None = Field(description="Why the fit failed")
    created_at: datetime
    finished_at: datetime | None

    @classmethod
    def of(cls, record: Record) -> Self:
        """The model that the registry's `record` describes."""
        read, options, summary = record.description, record.options, record.summary
        return cls(
            id=record.id,
            label=record.label,
            tags=record.tags,
            status=record.status,
            progress=Progress(fraction=record.fraction, stage=record.stage),
            method=summary.method if summary else options.method,
            params=summary.params if summary else options.params,
            options=options.model_dump(),
            holds_rows=record.holds_rows,
            expose_rows=record.expose_rows,
            rows=read.rows,
            rows_dropped=read.rows_dropped,
            columns=read.columns,
            ignored_columns=read.ignored_columns,
            bounds=summary.bounds if summary else options.bounds,
            point_masses=summary.point_masses if summary else [],
            warnings=all_warnings(read, summary),
            error=record.error,
            created_at=record.created_at,
            finished_at=record.finished_at,
        )


class ModelPage(BaseModel):
    """One page of the list of models."""

    items: list[Model] = Field(description="Newest first")
    next_cursor: str | None = Field(description="Null on the last page")


class AliasMove(BaseModel, from_attributes=True):
    """A model that an alias was pointed at, and when."""

    model_id: str
    updated_at: datetime
    rollback: bool = Field(description="Whether this undid an earlier move")


class Alias(BaseModel, from_attributes=True):
    """A name, and the model that it points to."""

    name: str
    model_id: str
    updated_at: datetime
    previous_model_id: str | None = Field(description="Where a rollback would point it")
    history: list[AliasMove] = Field(description="Its last 100 moves, newest first")


class AliasList(BaseModel):
    """Every alias."""

    items: list[Alias]


class Health(BaseModel):
    """A probe's answer."""

    status: Literal["ok"] = "ok"
