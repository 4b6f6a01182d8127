"""What the registry knows of models and aliases. Plain data."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from densitas.columns import Description
from densitas.options import FitOptions
from densitas.reports import Summary

Status = Literal["queued", "running", "ready", "failed", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")


@dataclass(frozen=True)
class Record:
    """One model, from its acceptance on. `summary` is there once it is ready."""

    id: str
    status: Status
    fraction: float
    stage: str
    options: FitOptions
    description: Description
    summary: Summary | None
    error: str | None
    created_at: datetime
    finished_at: datetime | None

    @property
    def finished(self) -> bool:
        """Whether its fit has ended, in any way."""
        return self.status not in UNFINISHED


@dataclass(frozen=True)
class Page:
    """Models, newest first. `cursor` fetches the next page, and is None on the last."""

    items: list[Record]
    cursor: str | None


@dataclass(frozen=True)
class Alias:
    """A name that points to a ready model."""

    name: str
    model_id: str
    updated_at: datetime
