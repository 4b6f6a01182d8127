"""A flag for each field of a model of options, and the options that those flags spell."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from inspect import Parameter, Signature, signature
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from typer import Argument, Option

from densitas.errors import InputError
from densitas.tables import ReadOptions
from densitas_service.command.arguments import assignments, intervals, listed

Options = TypeVar("Options", bound=BaseModel)

_SHORT_FLAGS = {"columns": ["-c"], "given": ["-g"], "n": ["-n"]}
_METAVARS = {"column": "COLUMN", "against": "MODEL", "size": "SIZE"}


def parameter(name: str, annotation: Any, default: Any = Parameter.empty) -> Parameter:
    """One parameter of a subcommand, from which Typer makes an argument or a flag."""
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def set_parameters(command: Callable[..., None], parameters: Sequence[Parameter]) -> None:
    """Have Typer take these as the parameters of `command`."""
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {one.name: one.annotation for one in parameters}


def flag(name: str, field: FieldInfo, default: Any = None) -> Parameter:
    """The flag for one option. `default` takes the place of the option's own."""
    names, kind = [f"--{name.replace('_', '-')}", *_SHORT_FLAGS.get(name, [])], _type_of(field)
    required = field.is_required() and default is None
    if default is None and not required:
        default = field.default
    annotation, metavar, description = kind, None, field.description
    if get_origin(kind) is dict:
        annotation, metavar = list[str], "COLUMN=LO:HI" if _holds_intervals(kind) else "COLUMN=VALUE"
    elif get_origin(kind) in (list, tuple):
        if default and not required:
            description = f"{description}; {','.join(map(str, default))} by default"
        annotation, metavar, default = list[str], "A,B", None
    elif name in ReadOptions.model_fields or not (kind in (int, float, bool) or get_origin(kind) is Literal):
        # Left for pydantic to read. A boolean of the reader's is no switch, since leaving it out means a guess.
        choices = ("true", "false") if kind is bool else get_args(kind)
        annotation, metavar = str, "|".join(choices) or "VALUE"
    option = Option(*names, metavar=_METAVARS.get(name, metavar), help=description)
    return parameter(name, Annotated[annotation | None, option], Parameter.empty if required else default)


def argument(name: str, field: FieldInfo) -> Parameter:
    """One required option, given by position."""
    is_list = get_origin(_type_of(field)) is list
    described = Argument(metavar=name.upper(), help=field.description)
    return parameter(name, Annotated[list[str] if is_list else str, described])


def read_flags(options: type[Options], values: Mapping[str, Any], columns: Sequence[str] = ()) -> Options:
    """The `options` that the flags' `values` spell, for a model with these `columns`. Raises `InputError`."""
    spelled: dict[str, Any] = {}
    for name, field in options.model_fields.items():
        value, kind = values.get(name), _type_of(field)
        if value is None:
            continue
        if _holds_intervals(kind):
            pairs = intervals(f"--{name}", value, columns)
            spelled[name] = {column: [end and _cell(end) for end in pair] for column, pair in pairs.items()}
        elif get_origin(kind) is dict:
            entries = assignments(f"--{name}", value, "COLUMN=VALUE, such as distance_km=20", columns)
            spelled[name] = {column: _cell(text) for column, text in entries.items()}
        else:
            spelled[name] = listed(value) if get_origin(kind) in (list, tuple) else value
    try:
        return options.model_validate(spelled)
    except ValidationError as error:
        raise InputError.from_validation(error) from None


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` one flag for each of the reader's options. They reach it together, as `reading`."""

    @wraps(command)
    def run(**values: Any) -> None:
        reading = read_flags(ReadOptions, {name: values.pop(name) for name in ReadOptions.model_fields})
        command(**values, reading=reading)

    own = [one for one in signature(command).parameters.values() if one.name != "reading"]
    set_parameters(run, [*own, *(flag(name, field) for name, field in ReadOptions.model_fields.items())])
    return run


def _type_of(field: FieldInfo) -> Any:
    """The type of an option when it is set: without None, and without its constraints."""
    return _bare(field.annotation)


def _holds_intervals(kind: Any) -> bool:
    return get_origin(kind) is dict and get_origin(_bare(get_args(kind)[1])) in (tuple, list)


def _bare(kind: Any) -> Any:
    while get_origin(kind) in (Annotated, Union, UnionType):
        kind = next(member for member in get_args(kind) if member is not NoneType)
    return kind


def _cell(text: str) -> Any:
    """A number or a boolean if `text` is JSON for one, and otherwise text. Double quotes make anything text."""
    try:
        value = json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, bool | int | float | str) else text
