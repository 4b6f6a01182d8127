"""The values at which a conditional holds some columns."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from densitas.columns.description import Column, Description
from densitas.columns.points import read_column
from densitas.columns.quick import plain_value
from densitas.columns.timestamps import DAY, cycle_of
from densitas.errors import InputError
from densitas.limits import DEFAULT_LIMITS
from densitas.tables import ReadOptions
from densitas.tables.cells import Cells
from densitas.tables.formats.memory import as_column
from densitas.tables.names import listed, shown
from densitas.tables.table import Reading, Table

_OPTIONS = ReadOptions(missing=[])  # a given value is never a mark for a missing cell
_EXPECTED = {"number": "a finite number", "boolean": "true or false", "time": "a date, such as 2024-01-31 12:00"}


def read_given(given: Mapping[str, Any], description: Description) -> dict[str, float]:
    """`given`, as a number or a level's code under the exact name of each modelled column that it holds.

    A value is read as a query's cell would be. A timestamp's name holds its hour and its weekday, or just
    the weekday if it is given a plain date.
    """
    held: dict[str, float] = {}
    for key, value in given.items():
        parts = description.parts_of(str(key))
        if len(parts) > 1 and _is_plain_date(value):
            parts = [name for name in parts if cycle_of(name).step == DAY]
        for name in parts or [description.resolve(str(key))]:
            if name in held:
                raise InputError(f"given: {shown(name)} is given twice; give it once")
            column = description.by_name[name]
            held[name] = _read_value(value, str(column.timestamp) if parts else name, column, description)
    return held


def _is_plain_date(value: Any) -> bool:
    return ":" not in str(value)  # dates and times of every type print their time of day, if they have one


def _read_value(value: Any, name: str, column: Column, description: Description) -> float:
    if name == column.name and (plain := plain_value(value, column)) is not None and math.isfinite(plain):
        return plain
    reading = Reading(_OPTIONS, DEFAULT_LIMITS, description.source)
    value = value[()] if isinstance(value, np.ndarray) and not value.ndim else value
    try:
        values, unseen = read_column(Cells(Table([as_column([value], reading)]), 0, name, reading), column)
    except InputError as error:
        if "`date_order`" in str(error):
            raise InputError(f"given {shown(name)}: {shown(value)} is ambiguous; write it as 2024-01-31") from None
    else:
        if unseen:
            levels = listed(column.levels or [])
            raise InputError(f"given {shown(column.name)}: the model has no level {shown(unseen[0])}; it has {levels}")
        if math.isfinite(values[0]):
            return float(values[0])
    expected = _EXPECTED.get(column.kind if name == column.name else "time", "one of its levels")
    raise InputError(f"given {shown(name)}: {shown(value)} is not {expected}")
