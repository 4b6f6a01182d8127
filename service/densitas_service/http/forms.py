"""What a route takes: its options, perhaps rows, and every way of sending the two."""

import json
import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import PureWindowsPath
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from densitas.errors import InputError, LimitError
from densitas.labels import LONGEST_LABEL
from densitas.limits import Limits
from densitas.tables import Upload, parse_json
from densitas_service.http.content import MULTIPART, NPY_MAGIC, Body, split_parts
from densitas_service.http.fields import accepted_types, decode_fields, given_twice

Options = TypeVar("Options", bound=BaseModel)

SCHEMA_REFERENCE = "#/components/schemas/{model}"
CELL_SCHEMA = {"type": ["number", "string", "boolean", "null"]}
_OPENS_AS_JSON = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,1000}[\[{]")
_JSON_LINES = ("application/x-ndjson", "application/jsonl", "application/x-jsonlines")
_PANDAS_FORMS = ({"columns", "index", "data"}, {"schema", "data"})  # files, though they have a member called data
_PER_ROW_OPTIONS = ("weights", "true_density", "probabilities")
_MOST_OPTION_BYTES = 2**21  # room for a bandwidth matrix of 256 columns


class Form(Generic[Options]):
    """The `options` of one route. `rows` names the member of a JSON body that holds the rows, if it takes any.

    `schemas` adds to the JSON schemas of some options, where the options' own class cannot know them.
    """

    def __init__(self, options: type[Options], rows: str | None = None, schemas: dict[str, Any] | None = None) -> None:
        self.options = options
        self.rows = rows
        self.schema = options.model_json_schema(ref_template=SCHEMA_REFERENCE)
        for name, more in (schemas or {}).items():
            self.schema["properties"][name] |= more
        self._schemas = json.dumps(schemas)
        self.types = {name: accepted_types(schema) for name, schema in self.schema["properties"].items()}
        self._text_entries = {
            f"{name}.{key}"
            for name in self.types
            for key, entry in self.entries(name).items()
            if accepted_types(entry) <= {"string", "null"} and name not in (schemas or {})
        }
        self.defaults = None if self.schema.get("required") else options()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.options, self.rows, self._schemas)

    def entries(self, name: str) -> dict[str, Any]:
        """The schema of each entry of an option whose entries have fixed names, such as `cv`. Others have none."""
        schema = self.schema["properties"][name]
        references = [branch["$ref"] for branch in (schema, *schema.get("anyOf", [])) if "$ref" in branch]
        objects = [schema, *(self.schema["$defs"][reference.rpartition("/")[2]] for reference in references)]
        return {key: entry for one in objects for key, entry in one.get("properties", {}).items()}

    def text_bytes(self, body: Body) -> int:
        """How much of the body has to be parsed: all of it, unless it is an array in NumPy's format."""
        is_array = body.content.startswith(NPY_MAGIC) and body.media_type not in (MULTIPART, "application/json")
        return 0 if is_array else len(body.content)

    def read(self, body: Body, limits: Limits, columns: Sequence[str] = ()) -> tuple[Options, Any]:
        """The options, and the rows in whichever form the reader of tables will get them.

        `columns` are those of the model that is asked, by which a column is told from an option of the same name.
        """
        fields = _query_fields(body.query_string)
        options: dict[str, Any] = {}
        rows: Any = None
        if body.media_type == MULTIPART:
            for name, part in split_parts(body):
                if name != "file" or not self.rows:
                    fields.append((name, bytes(part.content).decode(errors="replace")))
                elif rows is None:
                    rows = part
                else:
                    raise InputError("the multipart body has more than one part called file; send one table")
            if self.rows and rows is None:
                raise InputError("the multipart body needs a part called file, as in curl -F file=@data.csv")
        elif body.content:
            options, rows = self._split(body, limits, columns)
        if self.rows and not (rows.content if isinstance(rows, Upload) else body.content):
            raise InputError(f'the file is empty; send a table with rows in it, or JSON with them under "{self.rows}"')
        if self.rows and rows is None:
            raise InputError(f'{self.rows}: required; send {{"{self.rows}": [[…], …]}} with any options, or a file')
        if fields:
            spelled = decode_fields(fields, self.types, columns, self._text_entries)
            if twice := spelled.keys() & options.keys():
                raise given_twice(min(twice))
            options |= spelled
        valid = self._validate(options, len(body.content))
        if isinstance(rows, Upload) and rows.filename and "file_name" in self.options.model_fields:
            name = PureWindowsPath(rows.filename).name  # some clients send a whole path, with either slash
            valid = valid.model_copy(update={"file_name": name[:LONGEST_LABEL]})
        return valid, rows

    def query(self, query_string: bytes) -> Options:
        """The options of a request that has no body."""
        return self._validate(decode_fields(_query_fields(query_string), self.types, (), self._text_entries), 0)

    def _split(self, body: Body, limits: Limits, columns: Sequence[str]) -> tuple[dict[str, Any], Any]:
        """curl labels any body as a form unless told otherwise, so the bytes decide what is JSON."""
        is_fit = self.rows == "data"
        most = limits.max_rows if is_fit else limits.max_points
        if self.rows is None:
            if not _OPENS_AS_JSON.match(body.content) or not isinstance(
                whole := parse_json(body.content, limits, most), dict
            ):
                raise InputError(f"the body must be a JSON object, with any of: {', '.join(self.types)}")
            return whole, None
        media_type = body.media_type
        if media_type in _JSON_LINES or not (media_type == "application/json" or _OPENS_AS_JSON.match(body.content)):
            return {}, Upload(body.content, media_type or None)
        try:
            whole = parse_json(body.content, limits, most)
        except InputError as error:
            if isinstance(error, LimitError) or media_type == "application/json":
                raise
            return {}, Upload(body.content, media_type or None)  # JSON Lines, or text that starts with a bracket
        if isinstance(whole, dict) and "data" in whole and whole.keys() in _PANDAS_FORMS:
            return {}, Upload(body.content, media_type or None)
        if isinstance(whole, dict) and self._holds_options(whole, columns):
            rows = whole.pop(self.rows, None)
        else:
            whole, rows = {}, whole
        if isinstance(rows, str):  # the reader would take it for the path of a file on this machine
            raise InputError(f"{self.rows}: must be a list or an object, not text; send a file as the body itself")
        return whole, rows

    def _holds_options(self, members: dict[str, Any], columns: Sequence[str]) -> bool:
        """Whether a JSON object is options beside the rows, and not itself an object of columns."""
        if self.rows in members:  # it is a column only if the model has it, and the object has another of the model's
            return self.rows not in columns or (members.keys() - self.types.keys() - {self.rows}).isdisjoint(columns)
        if clashes := [name for name in members if name not in columns and self._may_be_option(name, members[name])]:
            raise InputError(
                f'{self.rows}: required; send the rows under "{self.rows}". If this object is the table itself, its '
                f'column "{clashes[0]}" is named like an option, so send it as {{"{self.rows}": {{…}}}}'
            )
        return not members

    def _may_be_option(self, name: str, value: Any) -> bool:
        """A list called `label` can only be a column, since that option is text."""
        if value is None or isinstance(value, str | int | float):
            return name in self.types
        return ("object" if isinstance(value, dict) else "array") in self.types.get(name, ())

    def _validate(self, options: dict[str, Any], body_bytes: int) -> Options:
        if not options and self.defaults is not None:
            return self.defaults
        for name, value in options.items():
            if name not in self.types:
                raise InputError(f"{name}: unknown option; {self._advice(name, value)}")
            # pydantic's complaints about a huge option would take far more memory than the option does.
            if body_bytes > _MOST_OPTION_BYTES and name not in _PER_ROW_OPTIONS and _size(value) > _MOST_OPTION_BYTES:
                raise LimitError(f"{name}: this option is over {_MOST_OPTION_BYTES:,} bytes; shorten it")
        try:
            return self.options.model_validate(options)
        except ValidationError as error:
            raise InputError.from_validation(error) from None

    def _advice(self, name: str, value: Any) -> str:
        if "params" in self.types and name in self.entries("params"):
            return f"give it as params.{name}"
        if close := get_close_matches(name[:100], self.types, n=1):
            return f"did you mean {close[0]}?"
        known = f"this route takes {', '.join(self.types) or 'no options'}"
        if self.rows and not isinstance(value, str | int | float | dict | None):
            return f'{known}. If it is a column, and "{self.rows}" is another, put the whole object under "{self.rows}"'
        return known


@cache
def _unpickled(options: type[BaseModel], rows: str | None, schemas: str) -> Form[Any]:
    """A child that parses bodies makes each form once."""
    return Form(options, rows, json.loads(schemas))


def _query_fields(query: bytes) -> list[tuple[str, str]]:
    return parse_qsl(query.decode(errors="replace"), keep_blank_values=True) if query else []


def _size(value: Any) -> int:
    return len(to_json(value, fallback=lambda array: array.tolist()))
