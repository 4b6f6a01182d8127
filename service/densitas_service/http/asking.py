"""The one path from a request to a model's answer, for every question and both protocols."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

import numpy as np
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from densitas.limits import Limits
from densitas.tables import Points, ReadOptions, read_points
from densitas_service.http.bodies import Body, receive_body
from densitas_service.http.context import context
from densitas_service.http.forms import Options
from densitas_service.http.schemas import ViewOptions

if TYPE_CHECKING:
    from densitas.model import Model

_BYTES_PER_NUMBER = 40  # in an array, in a working copy, and as JSON
_SECONDS_PER_NUMBER = 2e-8
# A tilted model's marginal is an integral at each point, and its conditional has to be normalised first.
_VIEW_FACTOR = 10
_VIEW_SECONDS = 0.002
_NO_POINTS = Points(np.empty((0, 0)), {})


@dataclass(slots=True)
class Asked(Generic[Options]):
    """A question, read and checked. `columns` are those that remain after the options `columns` and `given`."""

    request: Request
    model_id: str
    model: "Model"
    options: Options
    view: dict[str, Any]  # the keywords `columns` and `given`, if either was sent
    columns: list[str]
    points: Points


class Effort(NamedTuple):
    """The rough size of an answer: its work, in `evaluations` of the log-density, and the `numbers` in it."""

    evaluations: float
    numbers: int = 0
    least_seconds: float = 0.0


async def ask(
    request: Request,
    name: str,
    decode: Callable[[Request, Body, Limits], tuple[Options, Any]],
    effort: Callable[[Asked[Options]], Effort],
    answer: Callable[[Asked[Options]], Response],
) -> Response:
    """Find the model, `decode` the options and any rows, and `answer`: each step wherever its cost allows."""
    service = context(request)
    capacity, limits = service.capacity, service.settings
    model_id, model = service.registry.cached(name) or await run_in_threadpool(service.registry.model, name)
    request.scope["model_id"] = model_id

    body = await receive_body(request)
    seconds = body.reading_seconds
    options, rows = await capacity.step(request, seconds, decode, request, body, limits)
    view = {}
    if isinstance(options, ViewOptions) and (options.columns or options.given):
        view = {"columns": options.columns, "given": options.given}
        seconds += _VIEW_SECONDS
    columns, points = await capacity.step(request, seconds, _read, model, options, view, rows, limits)
    del body, rows

    asked = Asked(request, model_id, model, options, view, columns, points)
    evaluations, numbers, seconds = effort(asked)
    numbers += points.values.size
    capacity.hold(request, numbers * _BYTES_PER_NUMBER)
    seconds += evaluations * model.cost * 1e-9 + numbers * _SECONDS_PER_NUMBER
    if view:
        seconds = seconds * _VIEW_FACTOR + _VIEW_SECONDS
    return await capacity.run(request, seconds, answer, asked)


def _read(model: "Model", options: object, view: dict[str, Any], rows: Any, limits: Limits) -> tuple[list[str], Points]:
    columns = model.view(**view).columns if view else model.columns
    if rows is None:
        return columns, _NO_POINTS
    layout = options if isinstance(options, ReadOptions) else None
    return columns, read_points(rows, model.description, columns if view else None, layout, limits)
