"""Request ids, the access log and Prometheus metrics.

A request is known here by its route's template, never by its path, query string, headers or body, where keys and
rows may be. That also bounds the number of label values.
"""

import logging
import os
import random
import re
from functools import cache
from http import HTTPMethod
from time import perf_counter

from fastapi import Request
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from densitas_service import logs
from densitas_service.figures import FitCollector
from densitas_service.http.access import PROBES
from densitas_service.http.problems import explain
from densitas_service.registry import Registry

_log = logging.getLogger("densitas.http")
_REQUEST_ID = re.compile(rb"[\w.:=/+-]{1,128}")
_METHODS = frozenset(HTTPMethod.__members__)

_REQUESTS = Counter("densitas_http_requests", "Requests answered", ["method", "route", "status"], registry=None)
_SECONDS = Histogram(
    "densitas_http_request_duration_seconds",
    "Time from a request's headers to the end of its answer",
    ["method", "route"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
    registry=None,
)


class Telemetry:
    """The outermost layer, and so also the one that turns a bug into a logged 500."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Give the request an id, pass it on, and then log and count it."""
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start = perf_counter()
        request_id = scope["request_id"] = _request_id(scope)
        status = 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self.app(scope, receive, send_with_id)
        except Exception as error:
            _log.exception("request failed", extra={"request_id": request_id})
            if not status:
                response = await explain(Request(scope), error)
                await response(scope, receive, send_with_id)
        finally:
            _record(scope, status, perf_counter() - start)


def _request_id(scope: Scope) -> str:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _REQUEST_ID.fullmatch(value):
            return str(value.decode())
    return f"{random.getrandbits(64):016x}"


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _SECONDS.labels(method, route)


def _record(scope: Scope, status: int, seconds: float) -> None:
    method = scope["method"] if scope["method"] in _METHODS else "other"
    route = scope["route"].path if "route" in scope else "other"
    requests, durations = _series(method, route, status)
    requests.inc()
    durations.observe(seconds)
    fields = {
        "request_id": scope["request_id"],
        "method": method,
        "route": route,
        "status": status,
        "ms": round(seconds * 1e3, 2),
        "model_id": scope.get("model_id"),
        "client": (scope["client"] or [None])[0],
    }
    logs.event(_log, logging.DEBUG if route in PROBES and status == 200 else logging.INFO, "request", fields)


def exposition(registry: Registry) -> bytes:
    """The metrics of every HTTP process of this server, and the fits of the whole deployment."""
    collectors = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(collectors)  # type: ignore[no-untyped-call]
    else:
        collectors.register(_REQUESTS)
        collectors.register(_SECONDS)
    collectors.register(FitCollector(registry))
    return generate_latest(collectors)
