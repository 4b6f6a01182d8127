"""What was read from a training table. It is stored with the model, and queries are matched against it."""

from functools import cached_property

from pydantic import BaseModel, Field

from densitas.errors import InputError
from densitas.tables.names import find_name, listed, shown
from densitas.tables.source import Kind, Source


class Column(BaseModel, frozen=True):
    """A modelled column, over the rows used."""

    name: str
    mean: float
    min: float
    max: float
    kind: Kind = Field("number", description="Time is in seconds since 1970-01-01 UTC; a boolean is 0 or 1")
    unit: str | None = Field(None, description="The sign or unit written beside each number. 25% is read as 0.25")


class IgnoredColumn(BaseModel, frozen=True):
    name: str
    reason: str


class Description(BaseModel, frozen=True):
    rows: int
    rows_dropped: int = 0
    columns: list[Column]
    ignored_columns: list[IgnoredColumn] = []
    warnings: list[str] = []
    source: Source = Source()

    @cached_property
    def names(self) -> list[str]:
        """The modelled columns."""
        return [column.name for column in self.columns]

    def resolve(self, name: str) -> str:
        """The exact name of the modelled column called `name`, in any letter case."""
        if (index := find_name(name, self.names)) is not None:
            return self.names[index]
        if (index := find_name(name, [column.name for column in self.ignored_columns])) is not None:
            problem = f"column {shown(name)} was left out of the model ({self.ignored_columns[index].reason})"
        else:
            problem = f"the model has no column {shown(name)}"
        raise InputError(f"{problem}; its columns are {listed(self.names)}")
