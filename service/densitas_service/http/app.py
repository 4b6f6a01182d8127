"""The ASGI application."""

from functools import cache

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from densitas_service.http.access import Gate
from densitas_service.http.capacity import MOST_OPEN_REQUESTS, Admission, Capacity
from densitas_service.http.context import Context
from densitas_service.http.openapi import specification
from densitas_service.http.parsing.request import Parsers
from densitas_service.http.problems import HANDLED, explain
from densitas_service.http.routes import ROUTES
from densitas_service.http.shortcut import Shortcut
from densitas_service.http.telemetry import Telemetry
from densitas_service.registry import Registry
from densitas_service.settings import Settings


def create_app(settings: Settings, registry: Registry, most_requests: int = MOST_OPEN_REQUESTS) -> FastAPI:
    """The routes, inside the layers that log, check keys, and shed any request past `most_requests` open ones."""
    app = FastAPIOffline(
        title="densitas",
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_oauth2_redirect_url="/docs/oauth2-redirect",
        swagger_ui_parameters={"validatorUrl": None},
        redirect_slashes=False,
        exception_handlers=dict.fromkeys((*HANDLED, Exception), explain),
        # FastAPI's own spans would record query strings, and those can hold values from rows.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.router.routes.extend(ROUTES)
    app.openapi = cache(specification)  # type: ignore[method-assign]
    capacity = Capacity(settings)
    app.state["context"] = Context(settings, registry, capacity, Parsers(capacity, settings))
    # `add_middleware` would put these inside three layers of FastAPI's own, which a question has no use for.
    routes = Shortcut(app.build_middleware_stack(), ROUTES)
    app.middleware_stack = Telemetry(Gate(Admission(routes, capacity, most_requests), settings))
    return app
