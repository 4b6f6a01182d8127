"""Options that say which columns a fit models, and as what."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from densitas.tables import ReadOptions

AskedKind = Literal["number", "category", "ignore"]


def _check_weights(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    try:
        return handler(value.tolist() if hasattr(value, "tolist") else value)
    except ValidationError:
        raise ValueError("must be one finite number per row, or a column's name") from None


class ColumnOptions(ReadOptions):
    """How to read a fit's rows, and what to make of each column."""

    columns: list[str] | None = Field(
        None, min_length=1, description="The columns to model; by default, all that the method can"
    )
    weights: Annotated[Annotated[list[float], Field(fail_fast=True)] | str | None, WrapValidator(_check_weights)] = None
    kinds: Annotated[dict[str, AskedKind], BeforeValidator(lambda kinds: {} if kinds is None else kinds)] = Field(
        default_factory=dict, description="What some columns are, in place of the guess: number, category or ignore"
    )
