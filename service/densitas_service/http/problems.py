"""Every error as an RFC 9457 problem. Only here does an exception get its status code."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import Request, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Scope

from densitas.errors import DensitasError, LimitError, ModelFileError
from densitas_service.errors import ColumnsError, ConflictError, NotFoundError, QueueFullError, UnavailableError

PROBLEM_JSON = "application/problem+json"
_LONGEST_DETAIL = 2_000  # a message may quote the caller's text, which can be of any length
_FAULT = "a fault in the service, which its log records under this request_id"

_STATUS_OF: dict[type[Exception], int] = {
    NotFoundError: 404,
    ConflictError: 409,
    ModelFileError: 409,
    LimitError: 413,
    QueueFullError: 429,
    UnavailableError: 503,
    DensitasError: 422,
}
HANDLED = (DensitasError, HTTPException, ClientDisconnect, MemoryError)


class Problem(BaseModel):
    """An error, as RFC 9457 lays it out."""

    type: str = Field(examples=["about:blank"])
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(description="The cause, and what to do", examples=["there is no model or alias 'trips'"])
    request_id: str = Field(description="Finds the request in the service's log", examples=["9c1f0b7e5a3d2468"])
    error: str | None = Field(None, description="Under /v2 only: `detail`, as the Open Inference Protocol names it")
    names: list[str] | None = Field(None, description="From /previews only: the table's columns, if it could be read")


def error_media_type(path: str) -> str:
    """The Open Inference Protocol's errors are plain JSON, and KServe's client reads no other."""
    return "application/json" if path.startswith("/v2") else PROBLEM_JSON


def problem(
    scope: Scope, status: int, detail: str, headers: Mapping[str, str] | None = None, **members: Any
) -> Response:
    """The response for an error, whose `detail` names the cause and says what to do. `members` are added to it."""
    detail = detail[:_LONGEST_DETAIL].encode(errors="replace").decode()
    body: dict[str, Any] = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": detail,
        "request_id": scope["request_id"],
        **members,
    }
    if scope["path"].startswith("/v2"):
        body["error"] = detail
    retry = {"Retry-After": "1"} if status in (429, 503) else {}
    return Response(orjson.dumps(body), status, {**retry, **(headers or {})}, error_media_type(scope["path"]))


async def explain(request: Request, error: Exception) -> Response:
    """The answer to an exception. One that is not `HANDLED` is a bug, of which the caller is shown nothing."""
    match error:
        case HTTPException(status_code=404):
            return problem(request.scope, 404, "there is no such path; /docs lists the routes")
        case HTTPException(status_code=405):
            allowed = ", ".join(_allowed_methods(request))
            return problem(request.scope, 405, f"this path takes {allowed}, not {request.method}", {"Allow": allowed})
        case HTTPException():
            return problem(request.scope, error.status_code, error.detail, error.headers)
        case ClientDisconnect():
            return problem(request.scope, 400, "the connection closed before the answer was ready")
        case MemoryError():
            return problem(request.scope, 503, "the service ran out of memory; send fewer rows at a time")
        case ColumnsError():
            return problem(request.scope, 422, str(error), names=error.names)
        case DensitasError():
            status = next(_STATUS_OF[kind] for kind in type(error).__mro__ if kind in _STATUS_OF)
            return problem(request.scope, status, str(error))
    return problem(request.scope, 500, _FAULT)


def _allowed_methods(request: Request) -> list[str]:
    """The router names only the methods of the first route on a path, though several may share it."""
    routes = [route for route in request.app.routes if route.path_regex.match(request.scope["path"])]
    return sorted({method for route in routes for method in getattr(route, "methods", ["GET"])} or {"GET"})


_MEANINGS = {
    401: "No valid key",
    403: "The key is query-only; or, with no key set, the Host or Origin is foreign",
    404: "No model or alias has this name",
    409: "The model's state forbids this",
    413: "Past a limit",
    422: "Unusable input, or an unknown option",
    429: "The queue of fits is full",
    503: "Overloaded, or the database or storage is out of reach; retry",
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """OpenAPI's `responses` for these errors, and for those that any route with a key can give."""
    return {
        status: {
            "description": _MEANINGS[status],
            "content": {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}},
        }
        for status in sorted({401, 403, 503, *statuses})
    }
