"""What the routes work with, and how they get at it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from fastapi import Path, Request

from densitas.limits import Limits
from densitas_service.http.capacity import Capacity
from densitas_service.registry import Registry
from densitas_service.settings import Settings

ModelName = Annotated[str, Path(description="A model's id, or an alias", examples=["deliveries"])]


@dataclass(frozen=True)
class Context:
    settings: Settings
    registry: Registry
    capacity: Capacity

    @cached_property
    def query_limits(self) -> Limits:
        """The limits with a query's rows held to `max_points`, so that JSON is refused while it is parsed."""
        return self.settings.model_copy(update={"max_rows": self.settings.max_points})


def context(request: Request) -> Context:
    found: Context = request.scope["app"].state["context"]
    return found
