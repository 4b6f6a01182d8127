"""What every format is read into, and the terms on which it is read."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from densitas.arrays import Bools, Floats, Ints
from densitas.errors import InputError, LimitError
from densitas.limits import Limits
from densitas.tables.names import counted, shown
from densitas.tables.options import DateOrder, Decimal, ReadOptions
from densitas.tables.source import Source

_SPARE_COLUMNS = 16  # labels, an index and weights, beside the most columns that a model may have
_WIDEST_PICKED_FROM = 4096
_SMALL_BYTES = 2**28


class Texts(NamedTuple):
    """The cells of one column that are not plain numbers, as a list of str or an Arrow array, and their rows."""

    rows: Ints
    cells: Any


@dataclass(slots=True)
class Table:
    """Cells, before any choice of columns.

    `values` is (rows, width), with NaN where a cell is missing or is in `texts`. Without `texts`, it may be the
    caller's own array.
    """

    values: Floats
    names: list[str] | None = None
    texts: dict[int, Texts] = field(default_factory=dict)
    types: dict[int, Literal["time", "boolean", "other"]] = field(default_factory=dict)  # where the format says so
    empty: Bools | None = None  # rows of bare separators
    lines: list[tuple[int, range | Ints]] = field(default_factory=list)  # runs of rows: a first line, and offsets
    separator: str | None = None
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    units_row: bool = False
    notes: list[str] = field(default_factory=list)

    def place(self, row: int) -> str:
        """A row, counted from 1, as a message names it."""
        rest = row
        for first, run in self.lines:
            if rest < len(run):
                return f"row {row + 1} (line {first + run[rest]})"
            rest -= len(run)
        return f"row {row + 1}"


@dataclass(slots=True)
class Reading:
    """One call's options and limits. `trained_on` is the model's table if this is a query, and None for a fit."""

    options: ReadOptions
    limits: Limits
    trained_on: Source | None = None
    picks_columns: bool = True
    flat_is_row: bool = False

    @property
    def max_rows(self) -> int:
        return self.limits.max_points if self.trained_on else self.limits.max_rows

    @property
    def missing(self) -> list[float | str]:
        if self.options.missing is not None:
            return self.options.missing
        return self.trained_on.missing if self.trained_on else []

    @property
    def missing_words(self) -> list[str]:
        return [mark.strip() for mark in self.missing if isinstance(mark, str)]

    def check_shape(self, rows: int, width: int) -> None:
        """Refuse a table of at least this size, before room is made for it."""
        if rows > self.max_rows:
            raise too_many_rows(self.max_rows)
        most = self.limits.max_columns
        if width > max(most + _SPARE_COLUMNS, _WIDEST_PICKED_FROM * self.picks_columns):
            raise too_many_columns(width, most)
        if 8 * rows * width > _SMALL_BYTES:
            from densitas.machine import memory_bytes

            if 8 * rows * width > memory_bytes() // 3:
                raise LimitError(f"{rows:,} rows × {width} columns are too many for this machine's memory; send fewer")

    def check_bytes(self, size: int, what: str = "the file, once decompressed,") -> None:
        if size > self.limits.max_body_bytes:
            raise LimitError(
                f"{what} is over the limit of {self.limits.max_body_bytes:,} bytes (max_body_bytes); "
                "send fewer rows or columns, or raise the limit"
            )


def too_many_rows(most: int) -> LimitError:
    return LimitError(
        f"there are more rows than the limit of {most:,} (max_rows for a fit, max_points for a query); "
        "send fewer at a time, or raise the limit"
    )


def too_many_columns(width: int, most: int) -> LimitError:
    return LimitError(
        f"there are {width:,} columns, over the limit of {most} (max_columns); "
        "choose some with `columns`, or transpose the data if each row holds one variable"
    )


def no_rows() -> InputError:
    return InputError("the data has no rows; send at least one row of numbers")


def ragged(place: str, cells: int, width: int, advice: str = "") -> InputError:
    return InputError(
        f"{place} has {counted(cells, 'value')}, but the table has {counted(width, 'column')}; "
        f"give every row the same length{advice}"
    )


def bad_cell(table: Table, row: int, name: str, value: object, problem: str) -> InputError:
    return InputError(f"{table.place(row)}, column {shown(name)}: {shown(value)} {problem}")
