"""The one path from a request to a model's answer, for every question and both protocols."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from densitas.columns import read_points
from densitas.errors import LimitError
from densitas.limits import Limits
from densitas.questions import Query, Question
from densitas.questions.cost import cost_of, view_seconds
from densitas.questions.options import view_keywords
from densitas.tables import ReadOptions
from densitas_service.http.access import has_full_access
from densitas_service.http.bodies import Body, receive_body
from densitas_service.http.context import context
from densitas_service.http.guards import guard_rows

if TYPE_CHECKING:
    from densitas.model import Model

AnyQuestion = TypeVar("AnyQuestion", bound=Question[Any, Any])


async def ask(
    request: Request,
    name: str,
    question: AnyQuestion,
    decode: Callable[[Request, Body, Limits, Sequence[str]], tuple[Any, Any]],
    respond: Callable[[Request, AnyQuestion, Query[Any]], Response],
) -> Response:
    """Find the model `name`, `decode` the options and any rows, and `respond`: each step wherever its cost allows."""
    service = context(request)
    capacity, limits, registry = service.capacity, service.settings, service.registry
    request.scope["model_id"], model = registry.cached(name) or await run_in_threadpool(registry.model, name)

    body = await receive_body(request)
    seconds = body.reading_seconds
    options, rows = await capacity.step(request, seconds, decode, request, body, limits, model.columns)
    view = view_keywords(options)
    guard_rows(request, question, model, view)
    query = await capacity.step(
        request, seconds + (view_seconds(model) if view else 0), _read, model, options, rows, limits
    )
    del body, rows
    query.show_rows = has_full_access(request)

    question.check(query, limits)
    cost = cost_of(question.work(query), query)
    capacity.hold(request, cost.bytes)
    if cost.seconds > limits.max_query_seconds:
        raise LimitError(
            f"this question would take about {cost.seconds:,.0f} s, past the limit of {limits.max_query_seconds:g}; "
            "ask in batches, or raise DENSITAS_MAX_QUERY_SECONDS"
        )
    return await capacity.run(request, cost.seconds, respond, request, question, query)


def _read(model: "Model", options: Any, rows: Any, limits: Limits) -> Query[Any]:
    query = Query.of(model, options)
    if rows is not None:
        layout = options if isinstance(options, ReadOptions) else None
        query.points = read_points(rows, model.description, query.chosen_columns, layout, limits)
    return query
