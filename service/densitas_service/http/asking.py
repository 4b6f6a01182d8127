"""The one path from a request to a model's answer, for every question and both protocols."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

import numpy as np
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from densitas.columns import Points, read_points
from densitas.errors import LimitError
from densitas.limits import Limits
from densitas.tables import ReadOptions
from densitas_service.http.access import require_full_access
from densitas_service.http.bodies import Body, receive_body
from densitas_service.http.context import context
from densitas_service.http.forms import Options
from densitas_service.http.schemas import ViewOptions

if TYPE_CHECKING:
    from densitas.model import Model

_BYTES_PER_NUMBER = 40  # in an array, in a working copy, and as JSON
_SECONDS_PER_NUMBER = 2e-8
_VIEW_SECONDS, _TILTED_VIEW_SECONDS = 0.002, 0.2  # a tilt's marginal or conditional has to be normalised anew
_SECONDS_PER_KERNEL = 1e-8  # to lay out a KDE's rows, which any question may be the first to need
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
    """An answer's rough work, in `evaluations` of the log-density and its `derivatives`, and the `numbers` in it."""

    evaluations: float
    numbers: int = 0
    least_seconds: float = 0.0
    derivatives: float = 0.0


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
        _guard_rows(request, model, options.given or {})
        seconds += _TILTED_VIEW_SECONDS if model.summary.method in ("sme", "ame") else _VIEW_SECONDS
        seconds += model.kernels * 10 * _SECONDS_PER_KERNEL
    columns, points = await capacity.step(request, seconds, _read, model, options, view, rows, limits)
    del body, rows

    asked = Asked(request, model_id, model, options, view, columns, points)
    evaluations, numbers, seconds, derivatives = effort(asked)
    numbers += points.values.size
    capacity.hold(request, numbers * _BYTES_PER_NUMBER)
    seconds += (evaluations * model.cost + derivatives * model.derivatives_cost) * 1e-9
    seconds += numbers * _SECONDS_PER_NUMBER + model.kernels * _SECONDS_PER_KERNEL + (_VIEW_SECONDS if view else 0)
    if seconds > limits.max_query_seconds:
        raise LimitError(
            f"this question would take about {seconds:,.0f} s, past the limit of {limits.max_query_seconds:g}; "
            "ask in batches, or raise DENSITAS_MAX_QUERY_SECONDS"
        )
    return await capacity.run(request, seconds, answer, asked)


def _guard_rows(request: Request, model: "Model", given: dict[str, float]) -> None:
    """Far from the data, a KDE's conditional is the one kernel of the nearest row."""
    for name, value in given.items() if model.holds_rows else ():
        column = model.description.columns[model.columns.index(model.description.resolve(name))]
        if not column.min <= value <= column.max:
            require_full_access(request, "condition this model beyond its data, where the answer is a training row")


def _read(model: "Model", options: object, view: dict[str, Any], rows: Any, limits: Limits) -> tuple[list[str], Points]:
    columns = model.view(**view).columns if view else model.columns
    if rows is None:
        return columns, _NO_POINTS
    layout = options if isinstance(options, ReadOptions) else None
    return columns, read_points(rows, model.description, columns if view else None, layout, limits)
