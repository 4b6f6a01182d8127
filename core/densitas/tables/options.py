"""How a table is written: as the options say, and as a training table was, which its queries inherit."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

Decimal = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]


def _as_list(value: Any) -> Any:
    """One value stands for a list of one, and an array or an index for its list."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return [value] if isinstance(value, str | int | float) else value


class ReadOptions(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """How to read rows, for a fit or a query. Each option is found from the data unless it is given."""

    names: Annotated[list[str] | None, BeforeValidator(_as_list)] = Field(
        None, min_length=1, description="The columns' names, for data that has none; x0, x1, … by default"
    )
    missing: Annotated[Annotated[list[float | str], Field(max_length=100)] | None, BeforeValidator(_as_list)] = Field(
        None, description="More values that mark a missing cell, such as -200. A query inherits its model's"
    )
    separator: str | None = Field(
        None, pattern=r"^([\t -/:-@\[-`{-~]|tab|space)$", description='The mark between cells, or "tab" or "space"'
    )
    decimal: Decimal | None = Field(None, description="The decimal mark")
    header: bool | None = Field(None, description="Whether the table's first row holds the columns' names")
    skip_rows: int | None = Field(None, ge=0, le=10_000, description="The number of lines above the table")
    sheet: str | None = Field(None, description="A workbook's sheet, by name; the first with numbers by default")
    encoding: str | None = Field(None, max_length=40, description="A text file's encoding, such as cp1252")
    date_order: DateOrder | None = Field(None, description="Whether 01/02/2024 starts with the day or the month")


class Source(BaseModel, frozen=True):
    """What a query may share with the training table."""

    names: list[str] = Field([], description="Every column of the table, in order")
    named: bool = Field(True, description="Whether the names came with the table")
    units_row: bool = False
    constants: dict[str, float | str] = Field({}, description="The value of each column left out as constant")
    numeric_ids: list[str] = Field([], description="The columns of numbers that were left out as ids")
    missing: list[float | str] = []
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
