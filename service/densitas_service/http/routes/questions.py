"""A route for each question that `densitas.questions` declares."""

from collections.abc import Callable
from inspect import getdoc
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, create_model

from densitas.questions import QUESTIONS, PictureQuestion, Query, Question
from densitas.questions.writing import csv_chunks
from densitas_service.http import examples
from densitas_service.http.asking import ask
from densitas_service.http.context import ModelName
from densitas_service.http.forms import Form
from densitas_service.http.operations import BINARY, answers, takes_body, takes_query
from densitas_service.http.problems import problems
from densitas_service.http.responses import (
    CSV,
    MODEL_ID_HEADER,
    NPY,
    ChunkedResponse,
    accepted,
    json_response,
    npy_response,
)
from densitas_service.http.shortcut import DirectRoute

router = APIRouter(tags=["Questions"], route_class=DirectRoute, responses=problems(404, 409, 413, 422))

_ANY_FILE = "application/octet-stream"  # the only type of binary answer that some generated clients know
_PICTURE_HEADERS = {
    "Cache-Control": "private, no-cache",
    # An SVG is a document: whatever a column is called, no script in it may run.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
}


def add_question(router: APIRouter, question: Question[Any, Any]) -> None:
    """Serve `question` under /models/{id}, and describe it for the OpenAPI file."""
    form = Form(question.options, "points" if question.takes_rows else None)

    async def endpoint(request: Request, id: ModelName) -> Response:
        return await ask(request, id, question, form, respond)

    answer: dict[str, Any]
    respond: Callable[[Request, Any, Query[Any]], Response]
    if isinstance(question, PictureQuestion):
        images = {kind: {"schema": BINARY} for kind in (*question.media_types.values(), _ANY_FILE)}
        respond, answer = _picture, {"response_class": Response, "responses": {200: {"content": images}}}
    else:
        example = {"model_id": examples.ID, **question.example_answer}
        formats = answers(example, CSV, NPY) if question.has_array else answers(example, CSV)
        respond, answer = _figures, {"response_model": _answer_schema(question), "responses": {200: formats}}
    summary, _, description = (getdoc(question) or "").partition("\n")
    router.add_api_route(
        f"/models/{{id}}/{question.name}",
        endpoint,
        methods=[question.http_method],
        name=question.operation,
        summary=summary.rstrip("."),
        description=description.strip(),
        openapi_extra=takes_query(form) if question.http_method == "GET" else takes_body(form, dict(question.example)),
        **answer,
    )


def _answer_schema(question: Question[Any, Any]) -> type[BaseModel]:
    model_id = Field(description="The model that answered, which matters when it was asked by an alias")
    name = question.operation.title().replace("_", "") + "Answer"
    return create_model(name, __base__=question.answer, __doc__=question.answer.__doc__, model_id=(str, model_id))


def _figures(request: Request, question: Question[Any, Any], query: Query[Any]) -> Response:
    """The answer, in the format that the caller likes best of those that it has. Beside its input, it is CSV."""
    result, model_id = question.ask(query), request.scope["model_id"]
    for media_type in [CSV] if query.points and query.points.sent is not None else accepted(request):
        if media_type == CSV:
            chunks = list(csv_chunks(question.to_table_with_input(result, query)))
            return ChunkedResponse(chunks, CSV, {MODEL_ID_HEADER: model_id})
        if (array := question.to_array(result)) is not None:
            return npy_response(array, {MODEL_ID_HEADER: model_id})
    return json_response({"model_id": model_id, **question.to_json(result, query)})


def _picture(request: Request, question: PictureQuestion[Any], query: Query[Any]) -> Response:
    headers = {MODEL_ID_HEADER: request.scope["model_id"], **_PICTURE_HEADERS}
    as_file = request.headers.get("Accept") == _ANY_FILE
    media_type = _ANY_FILE if as_file else question.media_types[query.options.format]
    return Response(question.ask(query), headers=headers, media_type=media_type)


for declared in QUESTIONS:
    add_question(router, declared)
