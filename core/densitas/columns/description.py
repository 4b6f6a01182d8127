"""What was read from a training table. It is stored with the model, and queries are matched against it."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field

from densitas.columns.level_names import LevelIndex
from densitas.errors import InputError
from densitas.tables.names import find_name, listed, shown
from densitas.tables.options import Source

Kind = Literal["number", "category", "time", "boolean"]

if TYPE_CHECKING:
    Statistic = float | Any  # None only for a category, which code that has picked the numbers need not rule out again
else:
    Statistic = float | None


def _is_none(value: object) -> bool:
    return value is None


class Column(BaseModel, frozen=True):
    """A modelled column, over the rows used. A category has `levels`, and the others `mean`, `min` and `max`."""

    name: str
    kind: Kind = Field("number", description="Time is in seconds since 1970-01-01 UTC; a boolean is 0 or 1")
    mean: Statistic = Field(None, exclude_if=_is_none)
    min: Statistic = Field(None, exclude_if=_is_none)
    max: Statistic = Field(None, exclude_if=_is_none)
    unit: str | None = Field(None, description="The sign or unit written beside each number. 25% is read as 0.25")
    levels: list[str] | None = Field(
        None, exclude_if=_is_none, description="Commonest first, though hours and weekdays are in their own order"
    )
    missing: float = Field(0.0, description="The share of rows that have no value here")
    timestamp: str | None = Field(
        None, exclude_if=_is_none, description="The table's column of which this is the hour or the weekday"
    )

    @cached_property
    def level_index(self) -> LevelIndex:
        """The code of each way to write one of the levels."""
        return LevelIndex(self.levels or [])


class IgnoredColumn(BaseModel, frozen=True):
    """A column of the table that is not modelled, and why."""

    name: str
    reason: str


class Description(BaseModel, frozen=True):
    """The rows and columns that a fit used, those that it did not, and any warnings from the reading of them."""

    rows: int
    rows_dropped: int = 0
    columns: list[Column]
    ignored_columns: list[IgnoredColumn] = []
    warnings: list[str] = []
    source: Source = Source()

    @cached_property
    def by_name(self) -> dict[str, Column]:
        """The modelled columns, under their exact names."""
        return {column.name: column for column in self.columns}

    @cached_property
    def names(self) -> list[str]:
        """The names of the modelled columns."""
        return [column.name for column in self.columns]

    @cached_property
    def number_names(self) -> list[str]:
        """The names of the modelled columns that are not categories."""
        return [column.name for column in self.columns if column.kind != "category"]

    @cached_property
    def category_names(self) -> list[str]:
        """The names of the modelled categories."""
        return [column.name for column in self.columns if column.kind == "category"]

    @cached_property
    def levels(self) -> frozenset[str]:
        """The levels of all of the categories."""
        return frozenset(level for column in self.columns for level in column.levels or ())

    def parts_of(self, name: str) -> list[str]:
        """The modelled columns that come from the timestamp called `name`, in any letter case."""
        timestamps = list(dict.fromkeys(column.timestamp for column in self.columns if column.timestamp))
        if name in self.by_name or (index := find_name(name, timestamps)) is None:
            return []
        return [column.name for column in self.columns if column.timestamp == timestamps[index]]

    def resolve(self, name: str) -> str:
        """The exact name of the modelled column called `name`, in any letter case."""
        if (index := find_name(name, self.names)) is not None:
            return self.names[index]
        if (index := find_name(name, [column.name for column in self.ignored_columns])) is not None:
            problem = f"column {shown(name)} was left out of the model ({self.ignored_columns[index].reason})"
        elif parts := self.parts_of(name):
            problem = f"the timestamp {shown(name)} is modelled as {listed(parts)}"
        else:
            problem = f"the model has no column {shown(name)}"
        raise InputError(f"{problem}; its columns are {listed(self.names)}")
