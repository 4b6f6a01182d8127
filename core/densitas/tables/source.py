"""How a training table was written, which its queries inherit."""

from pydantic import BaseModel, Field

from densitas.tables.options import DateOrder, Decimal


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
