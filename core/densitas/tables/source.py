"""How a training table was written, which its queries inherit."""

from typing import Literal

from pydantic import BaseModel, Field

from densitas.tables.options import DateOrder, Decimal

Kind = Literal["number", "time", "boolean"]


class Source(BaseModel, frozen=True):
    """What a query may share with the training table."""

    names: list[str] = Field([], description="Every column of the table, in order")
    named: bool = Field(True, description="Whether the names came with the table")
    units_row: bool = False
    constants: dict[str, float] = Field({}, description="The value of each column left out as constant")
    missing: list[float | str] = []
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
