"""What every format is read into, and the terms on which it is read."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from densitas.arrays import Ints
from densitas.errors import InputError, LimitError
from densitas.limits import Limits
from densitas.tables.names import counted, folded
from densitas.tables.options import DateOrder, Decimal, ReadOptions, Source

_WIDEST_PICKED_FROM = 4096  # room for a survey or a wide export, of which only some columns are wanted
_SPARE_COLUMNS = 16  # labels, an index and weights, beside the most columns that a model may have
_SMALL_BYTES = 2**28  # any machine has this much, so it is not worth asking


@dataclass(slots=True)
class Table:
    """Cells, before any choice of columns.

    Each of `columns` is an Arrow array, or else what one is made from when it is needed: a NumPy array of numbers, or
    a list of str and None. A table of plain numbers is the transpose of one array, which may be the caller's own.
    """

    columns: Any
    names: list[str] | None = None
    flat: bool = False  # whether this was a flat list, which a query may mean as one row
    labels: list[str] | None = None  # the names that a flat list has as a row: a pandas series' index
    lines: Ints | None = None  # the line that each row starts on, in a text file or a sheet
    separator: str | None = None
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    units_row: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(self.columns[0]) if len(self.columns) else 0

    def place(self, row: int) -> str:
        """A row, counted from 1, as a message names it."""
        return f"row {row + 1}" + ("" if self.lines is None else f" (line {self.lines[row]})")


@dataclass
class Reading:
    """One call's options and limits."""

    options: ReadOptions
    limits: Limits
    trained_on: Source | None = None  # the model's table if this is a query, and None for a fit
    picks_columns: bool = True  # whether only some columns are wanted, so that the table may be wider
    needed: Collection[str] | None = None  # the only columns that will be looked at, if that is known
    verbatim: Collection[str] = ()  # the columns whose digits are labels, to be kept as they are written
    levels: Collection[str] = ()  # those of a query's model: a line that starts with one is never a note or units
    parses_numbers: bool = True  # False keeps all of a text file's cells as they are written
    inherits_names: bool = False  # whether `names` are an earlier fit's, and so yield to a header that has them all
    flat_is_row: Callable[[Table], bool] | None = None  # whether a flat list is one row, and not one column

    def __post_init__(self) -> None:
        self.max_rows = self.limits.max_points if self.trained_on else self.limits.max_rows
        self.known_names = set(map(folded, [*self.trained_on.names, *self.verbatim] if self.trained_on else ()))
        inherited = self.trained_on.missing if self.trained_on else []
        self.missing = inherited if self.options.missing is None else self.options.missing  # the user's own marks
        self.missing_words = [mark.strip() for mark in self.missing if isinstance(mark, str)]

    def check_shape(self, rows: int, width: int) -> None:
        """Refuse a table of at least this size, before room is made for it."""
        if rows > self.max_rows:
            raise too_many_rows(self.max_rows)
        most = self.limits.max_columns
        if width > max(most + _SPARE_COLUMNS, _WIDEST_PICKED_FROM * self.picks_columns):
            raise too_many_columns(width, most)
        if 8 * rows * width > _SMALL_BYTES:
            from densitas.machine import memory_bytes

            if 8 * rows * width > memory_bytes() // 3:  # the work to come needs the rest
                raise LimitError(f"{rows:,} rows × {width} columns are too many for this machine's memory; send fewer")

    def check_bytes(self, size: int, what: str = "the file, once decompressed,") -> None:
        """Refuse content of this many bytes, if they are too many."""
        if size > self.limits.max_body_bytes:
            raise LimitError(
                f"{what} is over the limit of {self.limits.max_body_bytes:,} bytes (max_body_bytes); "
                "send fewer rows or columns, or raise the limit"
            )


def too_many_rows(most: int) -> LimitError:
    """The refusal of more than `most` rows."""
    return LimitError(
        f"there are more rows than the limit of {most:,} (max_rows for a fit, max_points for a query); "
        "send fewer at a time, or raise the limit"
    )


def too_many_columns(width: int, most: int) -> LimitError:
    """The refusal of more than `most` columns."""
    return LimitError(
        f"there are {width:,} columns, over the limit of {most} (max_columns); "
        "choose some with `columns`, or transpose the data if each row holds one variable"
    )


def no_rows() -> InputError:
    """The refusal of a table with nothing in it."""
    return InputError("the data has no rows; send at least one")


def ragged(place: str, cells: int, width: int, advice: str = "") -> InputError:
    """The refusal of a row of the wrong length."""
    return InputError(
        f"{place} has {counted(cells, 'value')}, but the table has {counted(width, 'column')}; "
        f"give every row the same length{advice}"
    )
