"""Options spelled as text, in a query string or in multipart fields.

    method=kde                          a plain value
    columns=a&columns=b                 a list, by repeating
    given=waiting:80  params.s=0.5      one entry of an object
    params={"s": [0.1, 0.5]}            any list or object, as JSON

An option's JSON schema says which of these it takes, so that a column called 2020 stays text.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from densitas.errors import InputError
from densitas.questions.options import split_entry
from densitas.tables import parse_json


def accepted_types(schema: Mapping[str, Any]) -> frozenset[str]:
    """The JSON types that `schema` allows. A list of numbers gives "number[]" too, and an object of text "string{}"."""
    if "anyOf" in schema:
        return frozenset().union(*map(accepted_types, schema["anyOf"]))
    items = accepted_types(schema["items"]) if "items" in schema else ()
    entries = schema.get("additionalProperties")
    holds_text = isinstance(entries, dict) and entries.get("type") == "string"
    return frozenset({schema.get("type", "object"), *(f"{item}[]" for item in items), *["string{}"] * holds_text})


def decode_fields(
    fields: Iterable[tuple[str, str]],
    types: Mapping[str, frozenset[str]],
    columns: Sequence[str] = (),
    text_entries: Collection[str] = (),
) -> dict[str, Any]:
    """The options that `fields` spell. Plain values stay text, for pydantic to convert.

    The model's `columns`, if there is one, tell a colon in a name from a colon in a value. `text_entries`, such as
    `cv.groups`, take only text or null, so one that looks like a number stays as it is written.
    """
    options: dict[str, Any] = {}
    texts: dict[str, list[str]] = {}
    for field, text in fields:
        name, dot, key = field.partition(".")
        if "object" not in types.get(name, ()):
            texts.setdefault(field, []).append(text)
            continue
        entries = options.setdefault(name, {})
        decode = str if "string{}" in types[name] else _json_or_text  # so the tag 1.10 stays as it is written
        for entry, value in ({key: decode(text)} if dot else _entries(name, text, columns, decode)).items():
            if entry in entries:
                raise given_twice(f"{name}.{entry}")
            if dot and field in text_entries and not isinstance(value, str | None):
                value = text
            entries[entry] = value
    return options | {name: _value(name, values, types.get(name, frozenset())) for name, values in texts.items()}


def given_twice(name: str) -> InputError:
    """The error for an option that was sent in two places."""
    return InputError(f"{name}: this option is given twice; give it once")


def _json_or_text(text: str) -> Any:
    try:
        return parse_json(text.encode())
    except InputError:
        return text


def _entries(name: str, text: str, columns: Sequence[str], decode: Callable[[str], Any]) -> dict[str, Any]:
    if isinstance(whole := _json_or_text(text), dict):
        return whole
    entry = split_entry(text, ":", columns)
    if entry is None or text.startswith("{"):
        raise InputError(f"{name}: must be a JSON object, or one entry as {name}=NAME:VALUE or {name}.NAME=VALUE")
    return {entry[0]: decode(entry[1])}


def _value(name: str, texts: list[str], types: frozenset[str]) -> Any:
    if "array" not in types:
        if len(texts) > 1 and types:
            raise given_twice(name)
        return texts[0]
    if len(texts) == 1:
        whole = _json_or_text(texts[0]) if texts[0].startswith("[") else texts[0]
        if not isinstance(whole, str) or "string" in types:
            return whole
    return [_json_or_text(text) for text in texts] if "number[]" in types else texts
