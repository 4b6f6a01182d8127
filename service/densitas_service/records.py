"""What the registry knows of models and aliases. Plain data."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Literal

from densitas.columns import Description
from densitas.options import FitOptions
from densitas.reports import Summary

Status = Literal["queued", "running", "ready", "failed", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")


@dataclass(frozen=True)
class Record:
    """One model, from its acceptance on. `summary` and `holds_rows` are there once it is ready."""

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
    label: str | None
    tags: dict[str, str]
    expose_rows: bool
    holds_rows: bool | None

    @property
    def withholds_answers(self) -> bool:
        """Whether it refuses the query-only key's questions."""
        return bool(self.holds_rows) and not self.expose_rows

    @property
    def finished(self) -> bool:
        """Whether its fit has ended, in any way."""
        return self.status not in UNFINISHED


@dataclass(frozen=True)
class Marks:
    """What an owner sets on a model, at its fit or later. None leaves one as it is, and an empty label is none."""

    label: str | None = None
    tags: dict[str, str] | None = None
    expose_rows: bool | None = None

    def over(self, defaults: "Marks") -> "Marks":
        """These marks, with `defaults` in place of any that is None."""
        return replace(defaults, **{name: value for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True)
class Page:
    """Models, newest first. `cursor` fetches the next page, and is None on the last."""

    items: list[Record]
    cursor: str | None


@dataclass(frozen=True)
class Move:
    """An alias's being pointed at a model, which was a `rollback` or was not."""

    model_id: str
    updated_at: datetime
    rollback: bool


@dataclass(frozen=True)
class Alias:
    """A name that points to a ready model. Its `history` is newest first, and starts with that model."""

    name: str
    model_id: str
    updated_at: datetime
    history: list[Move]

    @property
    def previous_model_id(self) -> str | None:
        """Where a rollback would point it. Each rollback undoes one move, so a second goes further back."""
        to_undo = 1
        for move, earlier in pairwise(self.history):
            to_undo += 1 if move.rollback else -1
            if not to_undo:
                return earlier.model_id
        return None
