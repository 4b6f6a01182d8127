"""The OpenAPI document. `python -m densitas_service.http.openapi` prints it."""

import json
from importlib.metadata import version
from typing import Any

from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute

from densitas_service.http.access import is_public
from densitas_service.http.problems import PROBLEM_JSON, Problem, error_media_type
from densitas_service.http.responses import JSON
from densitas_service.http.routes import ROUTES

_DESCRIPTION = """\
Fit a density to a table with `POST /models`, then ask it questions. Every result is in the caller's units.

JSON has no infinity or NaN, so null stands for both. Errors are `application/problem+json`, whose `detail` names the
cause and says what to do. If the service has a key, give it under **Authorize**.
"""
_TAGS = {
    "Models": "Fit a model, follow its fit, and remove it",
    "Questions": "Ask a ready model, by its id or an alias",
    "Aliases": "Keep one URL while the model behind it is replaced",
    "Open Inference Protocol": "For KServe's and Triton's clients",
    "Service": "Probes and metrics",
}


def specification() -> dict[str, Any]:
    """The whole document, as `/openapi.json` serves it."""
    document = get_openapi(
        title="densitas",
        version=version("densitas"),
        description=_DESCRIPTION,
        routes=ROUTES,
        tags=[{"name": name, "description": description} for name, description in _TAGS.items()],
    )
    schemas = document["components"]["schemas"] | {"Problem": Problem.model_json_schema()}
    for route in ROUTES:
        if isinstance(route, APIRoute) and route.include_in_schema:
            method = min(route.methods or ())
            operation = document["paths"][route.path][method.lower()]
            schemas |= operation.pop("$defs", {})
            _correct(operation, route)
    unused = ("HTTPValidationError", "ValidationError")
    document["components"] = {
        "schemas": {name: schemas[name] for name in sorted(schemas) if name not in unused},
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer", "description": "The API or query-only key"}},
    }
    document["security"] = [{"key": []}, {}]  # on loopback there may be no key
    return document


def _correct(operation: dict[str, Any], route: APIRoute) -> None:
    operation["operationId"] = route.name
    responses = operation["responses"]
    if 422 not in route.responses:  # FastAPI adds its own wherever there is a parameter
        responses.pop("422", None)
    for status, declared in route.responses.items():
        if example := declared["content"].get(JSON, {}).get("example"):  # FastAPI drops an example's nulls
            responses[str(status)]["content"][JSON]["example"] = example
    for response in responses.values():
        if PROBLEM_JSON in response.get("content", {}):
            response["content"] = {error_media_type(route.path): response["content"][PROBLEM_JSON]}
    if is_public(route.path):
        operation["security"] = []
        del responses["401"]


if __name__ == "__main__":
    print(json.dumps(specification(), indent=1))
