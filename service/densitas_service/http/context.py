"""What the routes work with, and how they get at it."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Path, Request

from densitas_service.http.capacity import Capacity
from densitas_service.http.parsing.request import Parsers
from densitas_service.registry import Registry
from densitas_service.settings import Settings

ModelName = Annotated[str, Path(description="A model's id, or an alias", examples=["deliveries"])]


@dataclass(frozen=True)
class Context:
    """The parts of one HTTP process that every request shares."""

    settings: Settings
    registry: Registry
    capacity: Capacity
    parsers: Parsers


def context(request: Request) -> Context:
    """The context of the application that serves `request`."""
    found: Context = request.scope["app"].state["context"]
    return found
