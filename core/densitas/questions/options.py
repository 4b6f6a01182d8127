"""The options that questions share."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from densitas.columns import Description
from densitas.tables import ReadOptions
from densitas.tables.names import find_name

_MOST_MARKS_IN_A_NAME = 16  # bounds the work on a text that is nothing but marks


def _one_complaint(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    try:
        return handler(value)
    except ValidationError:
        raise ValueError("must be a finite number, a level or a date") from None


Cell = Annotated[bool | int | float | str, WrapValidator(_one_complaint)]
"""One value of a column. It keeps its type, since only the model knows what the column holds."""

Numbers = Annotated[
    list[float],
    Field(fail_fast=True, min_length=1),
    BeforeValidator(lambda value: value.tolist() if hasattr(value, "tolist") else value),
]
"""A list or an array of finite numbers."""

Seed = Annotated[int, Field(ge=0, lt=2**63)]
"""What a random generator starts from."""


class RowOptions(ReadOptions, frozen=True, defer_build=True):
    """The base of the options of a question whose answer has one line for each row."""

    with_input: bool = Field(False, description="Answer in CSV, beside all of the rows' own columns as they were sent")


class NoOptions(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True):
    """The base of every set of options. An unknown one is an error."""


class ViewOptions(NoOptions, frozen=True):
    """The options that turn a question to a marginal or a conditional of the model."""

    columns: list[str] | None = Field(None, min_length=1, description="Ask about these columns alone: a marginal")
    given: dict[str, Cell] | None = Field(None, description="Hold these columns at these values: a conditional")


def view_keywords(options: BaseModel) -> dict[str, Any]:
    """The keywords `columns` and `given` for a method of `densitas.Model`; or nothing, if neither is set."""
    columns, given = options.__dict__.get("columns"), options.__dict__.get("given")
    return {"columns": columns, "given": given} if columns or given else {}


def known_names(description: Description) -> list[str]:
    """The names by which a query may mean a column: the modelled ones, and all of the training table's."""
    return description.names + description.source.names


def split_entry(text: str, mark: str, names: Sequence[str] = ()) -> tuple[str, str] | None:
    """The name and the value in `text`, such as `minutes=20`; or None if it has no `mark`.

    Either side may hold the mark too, as in `income=<=50K` or `pickup:2024-01-05T10:30`. So the name is the longest
    start of the text that is one of `names`, and failing that it is everything before the last mark.
    """
    pieces, distinct = text.split(mark, _MOST_MARKS_IN_A_NAME), list(set(names))
    for count in range(len(pieces) - 1, 0, -1):
        if find_name(name := mark.join(pieces[:count]), distinct) is not None:
            return name, mark.join(pieces[count:])
    name, found, value = text.rpartition(mark)
    return (name, value) if found else None
