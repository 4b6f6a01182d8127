"""How a route's `Form` and examples appear in the OpenAPI file, since FastAPI sees no body that it does not parse."""

from typing import Any

from densitas_service.http import examples
from densitas_service.http.forms import CELL_SCHEMA, Form
from densitas_service.http.responses import CSV, JSON, NPY

BINARY = {"type": "string", "format": "binary"}
_TEXT = {"type": "string"}
_CELLS = {"type": "array", "items": CELL_SCHEMA}
_NAMED_ROW = {"title": "Named row", "type": "object", "additionalProperties": CELL_SCHEMA}
_ROWS = {
    "description": "A list of rows, each a list or an object; a flat list, which is one column or one point; "
    "or an object of columns. Null marks a missing value",
    "anyOf": [  # with one branch for every list, since a generated client takes any list for the first such branch
        {"title": "Rows", "type": "array", "items": {"anyOf": [_CELLS, _NAMED_ROW, CELL_SCHEMA]}},
        {"title": "An object of columns", "type": "object", "additionalProperties": {"anyOf": [_CELLS, CELL_SCHEMA]}},
    ],
}
_FILE_HELP = (
    "JSON, with the options beside the rows. Or a file, raw or as the multipart part `file`: CSV, TSV, JSON Lines, "
    "xlsx, Parquet, Arrow or .npy. A file's options go in the query string, or in multipart fields."
)


def takes_query(form: Form[Any]) -> dict[str, Any]:
    """`openapi_extra` for options in the query string."""
    parameters = [parameter for name in form.types for parameter in _entries(form, name) or [_parameter(form, name)]]
    return {"parameters": parameters, "$defs": form.schema.get("$defs", {})}


def takes_body(form: Form[Any], example: dict[str, Any]) -> dict[str, Any]:
    """`openapi_extra` for options, and any rows, in the body."""
    envelope = {key: value for key, value in form.schema.items() if key not in ("$defs", "description")}
    name = envelope["title"] = envelope["title"].replace("Options", "Request")
    content: dict[str, Any] = {JSON: {"schema": {"$ref": f"#/components/schemas/{name}"}, "example": example}}
    body = {"required": bool(form.rows) or form.defaults is None, "content": content}
    extra = {"requestBody": body, "$defs": {**form.schema.get("$defs", {}), name: envelope}}
    if form.rows:
        envelope["properties"] = {form.rows: {"$ref": "#/components/schemas/Rows"}, **envelope["properties"]}
        envelope["required"] = [form.rows]
        parts = {"type": "object", "properties": {"file": BINARY}, "required": ["file"]}
        content[CSV] = {"schema": _TEXT, "example": examples.CSV}
        content["multipart/form-data"] = {"schema": parts, "example": {"file": examples.CSV}}
        content[NPY] = content["application/octet-stream"] = {"schema": BINARY}
        body["description"] = _FILE_HELP
        extra["$defs"]["Rows"] = _ROWS
        return {**takes_query(form), **extra}
    return extra


def answers(example: Any, *other_types: str) -> dict[str, Any]:
    """A successful response's example, and the other media types that it comes in."""
    others = {kind: {"schema": _TEXT if kind == CSV else BINARY} for kind in other_types}
    return {"content": {JSON: {"example": example}, **others}}


def _entries(form: Form[Any], name: str) -> list[dict[str, Any]]:
    """A parameter for each entry of an option whose entries have fixed names, such as `params.bandwidth`.

    Besides saying more, this avoids a parameter called `params`, with which openapi-python-client's code breaks.
    """
    return [
        {"name": f"{name}.{key}", "in": "query", "description": entry.get("description", ""), "schema": _TEXT}
        for key, entry in form.entries(name).items()
    ]


def _parameter(form: Form[Any], name: str) -> dict[str, Any]:
    """With no default, which Swagger UI would send, and which would then clash with the option in a JSON body."""
    schema = {key: value for key, value in form.schema["properties"][name].items() if key not in ("default", "title")}
    description = schema.pop("description", "")
    if branches := [branch for branch in schema.pop("anyOf", []) if branch != {"type": "null"}]:
        schema |= branches[0] if len(branches) == 1 else {"anyOf": branches}
    if "object" in form.types[name]:
        description = f"{description or name}. A JSON object, or one entry as NAME:VALUE"
        schema = {"type": "array", "items": {"type": "string"}}
    return {"name": name, "in": "query", "description": description, "schema": schema}
