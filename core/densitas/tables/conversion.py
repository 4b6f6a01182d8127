"""A column's cells as numbers, whatever their type or spelling."""

from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from densitas.arrays import Floats
from densitas.errors import InputError
from densitas.tables.cells import Cells
from densitas.tables.names import shown
from densitas.tables.table import Reading, Table

NumberKind = Literal["number", "time", "boolean"]

ROWS_IN_CACHE = 4096  # filling an array column by column is several times quicker in blocks that stay in the cache


class Numbers(NamedTuple):
    """A number or NaN for each row. A time is in seconds since 1970-01-01 UTC, and a boolean is 0 or 1."""

    values: Floats
    kind: NumberKind = "number"
    unit: str | None = None


def as_numbers(cells: Cells, kind: NumberKind | None = None, unit: str | None = None) -> Numbers:
    """The numbers in a column that must have them. In a query, `kind` and `unit` are those of the model's column."""
    if cells.is_plain:  # a time or a boolean may always be sent as its number
        return Numbers(cells.values, "number", "s" if cells.arrow_type.startswith("duration") else None)
    from densitas.tables.numbers import WrittenNumbers
    from densitas.tables.times import read_times
    from densitas.tables.written import Written

    content = cells.content
    if (content == "time" and kind in (None, "time")) or (content == "text" and kind == "time"):
        return Numbers(read_times(cells, in_utc=True), "time")
    if not cells.is_text:
        held = "dates" if content == "time" else "values that are not numbers"
        raise InputError(f"column {shown(cells.name)} holds {held}; send numbers there")
    if (kind == "boolean" and content != "number") or (kind is None and content == "boolean"):
        return Numbers(Written(cells).booleans(), "boolean")
    written = WrittenNumbers(cells, (unit or "") if kind else None)
    return Numbers(written.convert(), "number", written.unit)


def numbers_if_numeric(cells: Cells, fate: str) -> Numbers | None:
    """The same, or None if on a full count the column is words or codes. A warning may then tell its `fate`."""
    if cells.is_plain:
        return as_numbers(cells)
    from densitas.tables.numbers import WrittenNumbers

    written = WrittenNumbers(cells)
    return None if written.are_words(fate) else Numbers(written.convert(), "number", written.unit)


def side_by_side(table: Table, columns: list[Floats]) -> Floats:
    """`columns` as a C-ordered array of floats: the table's own, if they are just its columns and it is one."""
    own = table.columns if isinstance(table.columns, np.ndarray) else np.empty((0, 0))
    if [cells.__array_interface__ for cells in own] == [cells.__array_interface__ for cells in columns]:
        return np.require(own.T, np.float64, ["C", "A", "W"])
    values = np.empty((table.rows, len(columns)))
    for start in range(0, table.rows, ROWS_IN_CACHE):
        rows = slice(start, start + ROWS_IN_CACHE)
        np.stack([cells[rows] for cells in columns], axis=1, out=values[rows])
    return values


def without_sentinels(values: Floats, reading: Reading) -> Floats:
    """`values` with NaN for each number that `missing` names; a copy, if there is one."""
    marks = []
    for mark in reading.missing:
        with suppress(ValueError), np.errstate(over="ignore"):
            number = float(mark)
            marks += [number, -number] if np.isinf(number) else [number]  # "inf" stands for either sign
            if np.isfinite(single := np.float32(number)):  # which is what a file in single precision holds
                marks.append(float(single))
    return np.where(marked, np.nan, values) if marks and (marked := np.isin(values, marks)).any() else values
