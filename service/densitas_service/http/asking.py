"""The one path from a request to a model's answer, for every question and both protocols."""

from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from densitas.errors import LimitError
from densitas.questions import Query, Question
from densitas.questions.cost import cost_of, view_seconds
from densitas.questions.options import known_names, view_keywords
from densitas_service.http.access import has_full_access, require_answers
from densitas_service.http.bodies import receive_body
from densitas_service.http.context import context
from densitas_service.http.parsing.parser import Decoder, Parser
from densitas_service.http.parsing.request import Parsing

AnyQuestion = TypeVar("AnyQuestion", bound=Question[Any, Any])


async def ask(
    request: Request,
    name: str,
    question: AnyQuestion,
    decoder: Decoder[Any],
    respond: Callable[[Request, AnyQuestion, Query[Any]], Response],
) -> Response:
    """Find the model `name`, read the options and any rows, and `respond`: each step wherever its cost allows."""
    service = context(request)
    capacity, limits, registry = service.capacity, service.settings, service.registry
    loaded = registry.cached(name) or await run_in_threadpool(registry.model, name)
    request.scope["model_id"], model = loaded.id, loaded.model
    require_answers(request, loaded)

    with Parsing(request, service.parsers) as parsing:
        options = await parsing.options(decoder, await receive_body(request), known_names(model.description))
        view = view_keywords(options)
        if view:
            query = await capacity.step(request, view_seconds(model), Query.of, model, options)
        else:
            query = Query(model, options, view, model.columns)
        if question.takes_rows:
            query.points = await parsing.rows(Parser.points, model.description, *question.columns_to_read(query))
        for option in question.model_options:
            if (other_name := getattr(options, option)) is not None:
                capacity.leave_lane(request.scope)
                other = await run_in_threadpool(registry.model, other_name)
                require_answers(request, other)
                query.others[option] = other.model, await parsing.rows(Parser.points, other.model.description, None)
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
