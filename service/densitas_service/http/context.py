"""What the routes work with, and how they get at it."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Path, Request

from densitas_service.http.capacity import Capacity
from densitas_service.registry import Registry
from densitas_service.settings import Settings

ModelName = Annotated[str, Path(description="A model's id, or an alias", examples=["deliveries"])]


@dataclass(frozen=True)
class Context:
    settings: Settings
    registry: Registry
    capacity: Capacity


def context(request: Request) -> Context:
    found: Context = request.scope["app"].state["context"]
    return found
