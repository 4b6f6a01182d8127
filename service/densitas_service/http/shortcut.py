"""The short way to a question's endpoint.

FastAPI's routing and solving of dependencies take longer than a one-point query does. A route that takes just the
request and the model's id needs neither, so it is called from here. By the long way it would give the same answer.
"""

import re
from collections.abc import Iterable

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from densitas_service.http.problems import HANDLED, explain

_MODEL_PATH = re.compile(r"((?:/v2)?/models/)([^/]+)(/[a-z]+)")


class DirectRoute(APIRoute):
    """Its endpoint is `async (request, id) -> Response`."""


class Shortcut:
    """The layer that calls each `DirectRoute` itself, and passes on every other request."""

    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self.app = app
        self.routes = {
            (method, *route.path.split("{id}")): route
            for route in routes
            if isinstance(route, DirectRoute)
            for method in route.methods or ()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer the request if it is a `DirectRoute`'s, or else pass it on."""
        parts = _MODEL_PATH.fullmatch(scope["path"]) if scope["type"] == "http" else None
        if not parts or not (route := self.routes.get((scope["method"], parts[1], parts[3]))):
            return await self.app(scope, receive, send)
        scope["route"], scope["path_params"] = route, {"id": parts[2]}
        request = Request(scope, receive)
        try:
            response = await route.endpoint(request, parts[2])
        except HANDLED as error:
            response = await explain(request, error)
        await response(scope, receive, send)
