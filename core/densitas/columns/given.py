"""The values at which a conditional holds some columns."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from densitas.columns.description import Column, Description
from densitas.columns.points import read_column
from densitas.columns.quick import plain_value
from densitas.errors import InputError
from densitas.limits import DEFAULT_LIMITS
from densitas.tables import ReadOptions
from densitas.tables.cells import Cells
from densitas.tables.formats.memory import as_column
from densitas.tables.names import listed, shown
from densitas.tables.table import Reading, Table

_OPTIONS = ReadOptions(missing=[])  # a given value is never a mark for a missing cell
_EXPECTED = {
    "number": "a finite number",
    "boolean": "true or false",
    "time": "a date and time, such as 2024-01-31 12:00",
    "category": "one of its levels",
}


def read_given(given: Mapping[str, Any], description: Description) -> dict[str, float]:
    """`given`, as a number or a level's code under the exact name of each modelled column that it holds.

    A value is read as a query's cell would be. So a timestamp's name holds its hour and its weekday, or just
    the weekday if it is given a plain date.
    """
    held: dict[str, float] = {}
    for key, value in given.items():
        parts = description.parts_of(str(key))
        columns = [description.by_name[name] for name in parts or [description.resolve(str(key))]]
        name = str(columns[0].timestamp) if parts else columns[0].name
        numbers = {column.name: _read_value(value, name, column, description) for column in columns}
        if not (found := {part: number for part, number in numbers.items() if math.isfinite(number)}):
            expected = _EXPECTED["time" if parts else columns[0].kind]
            raise InputError(f"given {shown(name)}: {shown(value)} is not {expected}")
        if twice := sorted(found.keys() & held.keys()):
            raise InputError(f"given: {shown(twice[0])} is given twice; give it once")
        held |= found
    return held


def _read_value(value: Any, name: str, column: Column, description: Description) -> float:
    """`value`, given under `name`, as a number or a code of `column`. NaN if it is neither."""
    if name == column.name and (plain := plain_value(value, column)) is not None:
        return plain
    reading = Reading(_OPTIONS, DEFAULT_LIMITS, description.source)
    value = value[()] if isinstance(value, np.ndarray) and not value.ndim else value
    try:
        values, spellings = read_column(Cells(Table([as_column([value], reading)]), 0, name, reading), column)
    except InputError as error:
        if "`date_order`" in str(error):
            raise InputError(f"given {shown(name)}: {shown(value)} is ambiguous; write it as 2024-01-31") from None
        return math.nan
    if column.levels and values[0] == column.level_index.unseen:
        levels = listed(column.levels)
        raise InputError(f"given {shown(column.name)}: the model has no level {shown(spellings[0])}; it has {levels}")
    return float(values[0])
