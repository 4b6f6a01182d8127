"""Fitting a model, following its fit, and removing it."""

import asyncio
import re
import time
from contextlib import suppress
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from densitas.columns import Dataset
from densitas.errors import DensitasError, InputError, LimitError
from densitas.estimators import method_of, option_schemas
from densitas.fitting.checks import check
from densitas.options import FitOptions
from densitas.retraining import Plan, plan_like
from densitas_service.errors import ColumnsError, NotFoundError, UnavailableError
from densitas_service.http import examples, schemas
from densitas_service.http.access import has_full_access, require_full_access
from densitas_service.http.bodies import receive_body
from densitas_service.http.context import ModelName, context
from densitas_service.http.forms import Form
from densitas_service.http.operations import BINARY, answers, takes_body, takes_query
from densitas_service.http.parsing.parser import Parser
from densitas_service.http.parsing.request import Parsing
from densitas_service.http.plain_options import read_options
from densitas_service.http.problems import problems
from densitas_service.http.responses import MODEL_ID_HEADER, ChunkedResponse
from densitas_service.records import Marks, Record

router = APIRouter(tags=["Models"])

FIT = Form(schemas.FitRequest, rows="data", schemas=option_schemas())
_UPDATE = Form(schemas.UpdateOptions)
_PAGE = Form(schemas.PageOptions)
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?(\d+(?:\.\d+)?)', re.IGNORECASE | re.ASCII)
_LONGEST_WAIT = 3_600.0  # seconds: the default limit on a fit
_CHECKING_SECONDS = 0.005  # enough to keep the checks off the event loop
_DOWNLOAD_SECONDS = 1.0  # a guess at reading an artifact, which keeps it out of the small questions' lane
# A wait looks at its fit after pauses of this share of the time so far, so that it is late by only that share.
_PAUSE_SHARE, _SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.05, 0.005, 0.25
_COPIES_OF_ROWS = 3  # the dataset, and its file as that is written and sent to storage
_IDEMPOTENCY_KEY = r"^[ -~]{1,255}$"

Prefer = Annotated[  # for the OpenAPI file alone, since `_wait_seconds` reads every line of the header
    str | None,
    Header(alias="Prefer", description="`wait=N` holds the answer for up to N seconds, until the fit ends"),
]
IdempotencyKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", description="A retry with the same key and request gives the same model"),
]

_LOCATION = {"headers": {"Location": {"description": "The model's path", "schema": {"type": "string"}}}}


@router.post(
    "/models",
    status_code=202,
    summary="Fit a model",
    openapi_extra=takes_body(FIT, examples.FIT),
    responses={
        201: {"model": schemas.Model, "description": "Ready within the wait", **answers(examples.READY), **_LOCATION},
        202: {"description": "Accepted", **answers(examples.QUEUED), **_LOCATION},
        **problems(404, 409, 413, 422, 429),
    },
)
async def fit(
    request: Request, response: Response, prefer: Prefer = None, idempotency_key: IdempotencyKey = None
) -> schemas.Model:
    """Checks the data at once, stores it, and queues the fit."""
    require_full_access(request, "fit a model")
    if idempotency_key is not None and not re.fullmatch(_IDEMPOTENCY_KEY, idempotency_key):
        raise InputError("Idempotency-Key: must be 1 to 255 printable ASCII characters, such as a UUID")
    record = await _submit(request, idempotency_key)
    request.scope["model_id"] = record.id
    context(request).capacity.release(request.scope)
    if seconds := _wait_seconds(request):
        record = await _finished(request, record, seconds)
        if record.status == "ready":
            response.status_code = 201
    response.headers["Location"] = f"/models/{record.id}"
    return schemas.Model.of(record)


class SentFit(NamedTuple):
    """A request for a fit, once it has been read. The fields are the arguments of `Registry.submit`."""

    dataset: Dataset
    options: FitOptions
    marks: Marks
    default_marks: Marks


async def read_fit(request: Request, names_columns: bool = False) -> SentFit:
    """The rows and the options of a fit, with those of the model that `like` names filled in.

    With `names_columns`, a table that is refused for its columns is read again, to raise a `ColumnsError`.
    """
    service = context(request)
    with Parsing(request, service.parsers) as parsing:
        sent = await parsing.options(FIT, await receive_body(request))
        plan, default_marks = await _planned(request, sent)
        whole_table = method_of(plan.options.method, plan.options.params).models_whole_table
        try:
            dataset = await parsing.rows(Parser.dataset, whole_table, plan)
        except InputError as error:
            if names_columns and not isinstance(error, LimitError):
                with suppress(DensitasError):  # it is no table at all, which `error` says
                    names = await parsing.rows(Parser.names, plan.options)
                    error = ColumnsError(str(error), names)
            raise error from None
    service.capacity.hold(request, _COPIES_OF_ROWS * dataset.values.nbytes)
    return SentFit(dataset, plan.options, sent.marks, default_marks)


async def _submit(request: Request, idempotency_key: str | None) -> Record:
    service = context(request)
    dataset, options, marks, default_marks = await read_fit(request)
    await service.capacity.run(request, _CHECKING_SECONDS, check, dataset, options, service.settings)
    # Not in a lane, where a slow database or store would hold up questions.
    return await run_in_threadpool(service.registry.submit, dataset, options, idempotency_key, marks, default_marks)


async def _planned(request: Request, sent: schemas.FitRequest) -> tuple[Plan, Marks]:
    """How to fit, and the marks for those that were not sent. New rows are exposed only on request."""
    if sent.like is None:
        return Plan(FitOptions.model_construct(**sent.given_options()), {}), Marks(sent.file_name)
    service = context(request)
    service.capacity.leave_lane(request.scope)
    try:
        earlier = await run_in_threadpool(service.registry.get, sent.like)
    except NotFoundError as error:
        raise NotFoundError(f"like: {error}") from None
    given = (earlier.options, earlier.description, sent.given_options())
    plan = await service.capacity.run(request, _CHECKING_SECONDS, plan_like, *given)
    return plan, Marks(sent.file_name or earlier.label, earlier.tags)


def _shown(request: Request, record: Record) -> schemas.Model:
    """A warning may quote a line of the training file, so the query-only key gets none unless rows are exposed."""
    model = schemas.Model.of(record)
    return model if record.expose_rows or has_full_access(request) else model.model_copy(update={"warnings": []})


def _wait_seconds(request: Request) -> float:
    """RFC 7240 has a server ignore any preference that it does not understand."""
    found = _WAIT.search(",".join(request.headers.getlist("Prefer")))
    return min(float(found[1]), _LONGEST_WAIT) if found else 0.0


async def _finished(request: Request, record: Record, seconds: float) -> Record:
    """The record once its fit has ended, or as it stands after `seconds`. The fit may be on another machine."""
    registry, start = context(request).registry, time.monotonic()
    while not record.finished and (waited := time.monotonic() - start) < seconds:
        if registry.draining.is_set() or await request.is_disconnected():
            break
        pause = min(max(waited * _PAUSE_SHARE, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
        await asyncio.sleep(min(pause, seconds - waited))
        with suppress(UnavailableError):  # the fit was accepted, and its caller must still learn its id
            if await run_in_threadpool(registry.has_finished, record.id):
                return await run_in_threadpool(registry.get, record.id)
    if seconds and not record.finished:
        with suppress(UnavailableError):
            return await run_in_threadpool(registry.get, record.id)
    return record


@router.get(
    "/models",
    summary="List the models",
    openapi_extra=takes_query(_PAGE),
    responses={200: answers({"items": [examples.READY], "next_cursor": None}), **problems(422)},
)
def list_models(request: Request) -> schemas.ModelPage:
    """Newest first, a page at a time."""
    options = _PAGE.query(request.scope["query_string"])
    page = context(request).registry.page(options.limit, options.cursor, options.status, options.search)
    return schemas.ModelPage(items=[_shown(request, record) for record in page.items], next_cursor=page.cursor)


@router.get("/models/{id}", summary="Show a model", responses={200: answers(examples.READY), **problems(404)})
async def get_model(request: Request, id: ModelName, prefer: Prefer = None) -> schemas.Model:
    """Its status, what was read, and what was chosen."""
    record = await run_in_threadpool(context(request).registry.get, id)
    return _shown(request, await _finished(request, record, _wait_seconds(request)))


@router.patch(
    "/models/{id}",
    summary="Label a model, or expose its rows",
    openapi_extra=takes_body(_UPDATE, examples.UPDATE),
    responses={200: answers(examples.READY), **problems(404, 413, 422)},
)
async def update_model(request: Request, id: ModelName) -> schemas.Model:
    """What is left out stays as it is."""
    require_full_access(request, "change a model")
    changes = await read_options(request, _UPDATE)
    record = await run_in_threadpool(context(request).registry.update, id, changes.marks)
    request.scope["model_id"] = record.id
    return schemas.Model.of(record)


@router.post(
    "/models/{id}/cancel",
    summary="Cancel a fit",
    responses={200: answers(examples.QUEUED | {"status": "cancelled"}), **problems(404, 409)},
)
def cancel(request: Request, id: ModelName) -> schemas.Model:
    """The model stays, with the status `cancelled`."""
    require_full_access(request, "cancel a fit")
    record = context(request).registry.cancel(id)
    request.scope["model_id"] = record.id
    return schemas.Model.of(record)


@router.delete("/models/{id}", status_code=204, summary="Delete a model", responses=problems(404, 409))
def delete_model(request: Request, id: ModelName) -> None:
    """Removes its data and its artifact too. Refused while an alias points to it."""
    require_full_access(request, "delete a model")
    context(request).registry.delete(id)
    request.scope["model_id"] = id


@router.get(
    "/models/{id}/artifact",
    summary="Download a model",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {"schema": BINARY}}}, **problems(404, 409, 413)},
)
async def artifact(request: Request, id: ModelName) -> Response:
    """The joblib file, which `densitas.load` opens."""
    require_full_access(request, "download a model, which holds training rows")
    service = context(request)
    model_id = request.scope["model_id"] = (await run_in_threadpool(service.registry.get, id)).id
    content = await service.capacity.run(request, _DOWNLOAD_SECONDS, service.registry.artifact, model_id)
    service.capacity.hold(request, len(content))
    headers = {"Content-Disposition": f'attachment; filename="{model_id}.joblib"', MODEL_ID_HEADER: model_id}
    return ChunkedResponse([content], "application/octet-stream", headers)
