"""Finding a method by its name, and checking its parameters."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from densitas.errors import InputError
from densitas.selection.estimator import Method


def param_names(method: type[Method]) -> list[str]:
    """The names of a method's parameters, as a user writes them."""
    return [field.alias or name for name, field in method.model_fields.items()]


def method_of(name: str, params: Mapping[str, Any], within: tuple[str, ...] = ("params",)) -> Method:
    """The method called `name`, with those parameters. Raises `InputError`, naming the option `within` others."""
    if name not in Method.registry:
        raise InputError(f"method: must be one of {', '.join(sorted(Method.registry))}")
    for param in params.keys() - set(param_names(Method.registry[name])):
        if owners := [other for other, method in Method.registry.items() if param in param_names(method)]:
            place = ".".join([*within, param])
            raise InputError(f"{place} does not apply to method {name}; set method to {' or '.join(owners)}")
    try:
        return Method.registry[name].model_validate(params)
    except ValidationError as error:
        raise InputError.from_validation(error, within) from None


def option_schemas() -> dict[str, Any]:
    """JSON schemas of the options `method` and `params`. Each parameter is described with the methods that take it."""
    properties: dict[str, Any] = {}
    owners: dict[str, list[str]] = {}
    for name, method in Method.registry.items():
        schema = method.model_json_schema()
        for param, own in schema["properties"].items():
            properties.setdefault(param, _inlined(own, schema.get("$defs", {})))
            owners.setdefault(param, []).append(name)
    for param, own in properties.items():
        own["description"] = f"{', '.join(owners[param])}: {own.get('description', '')}"
    return {
        "method": {"enum": sorted(Method.registry)},
        "params": {"properties": properties, "additionalProperties": False},
    }


def _inlined(schema: Any, definitions: Mapping[str, Any]) -> Any:
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    return {key: _inlined(value, definitions) for key, value in schema.items()}
