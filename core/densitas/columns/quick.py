"""The short way to read a query whose values need no parsing. None leaves the rest, errors too, to the long way."""

import datetime
import math
from typing import Any

import numpy as np

from densitas.arrays import Floats
from densitas.columns.description import Column, Description
from densitas.columns.timestamps import cycle_of
from densitas.tables.formats.memory import plain_numbers

_MOST_CELLS = 5000  # beyond this, Arrow's work on whole columns is quicker than Python's on each cell
_EPOCH = datetime.datetime(1970, 1, 1)
_SHORTEST_TIMESTAMP = len("2024-01-31 12:00")


def quick_numbers(data: Any, names: list[str], most: int) -> Floats | None:
    """Plain numbers in just the columns `names`, as an array."""
    width = len(names)
    if type(data) is list and 0 < len(data) <= most:
        if type(data[0]) is dict:
            keys = set(names)
            if not all(type(row) is dict and row.keys() == keys for row in data):
                return None
            data = [[row[name] for name in names] for row in data]
        data = plain_numbers(data)
    if type(data) is not np.ndarray or data.dtype.kind not in "fiu" or data.itemsize > 8 or data.size > width * most:
        return None
    if data.dtype != np.float64 or not data.flags.carray:
        data = np.array(data, np.float64, order="C")
    if data.ndim == 1:
        data = data[:, None] if width == 1 else data[None]
    fits = data.ndim == 2 and data.shape[1] == width and 0 < len(data) <= most
    return data if fits and not has_infinity(data) else None


def has_infinity(values: Floats) -> bool:
    """Whether any of `values` is infinite."""
    if values.size <= 32 and math.isfinite(sum(values.ravel().tolist())):  # quicker than any call of a ufunc
        return False
    return bool(np.isinf(values).any())


def quick_rows(data: Any, description: Description, names: list[str], most: int) -> Floats | None:
    """A few lists or dicts of numbers, known levels and ISO timestamps, as numbers and codes."""
    if type(data) is not dict and not (type(data) is list and data):
        return None
    rows = [data] if type(data) is dict or (len(names) > 1 and type(data[0]) not in (list, dict)) else data
    if len(rows) > min(most, _MOST_CELLS // len(names)):
        return None
    columns = [description.by_name[name] for name in names]
    values: list[float | None] = []
    for row in rows:
        if type(row) is not type(rows[0]):
            return None
        if type(row) is dict:
            if description.source.constants and not _keeps_constants(row, description):
                return None
            values += [_from_record(row, column) for column in columns]
        elif type(row) is list and len(row) == len(columns):
            values += map(_value, row, columns)
        else:
            return None
    return None if None in values else np.array(values).reshape(len(rows), len(columns))


def _keeps_constants(record: dict[Any, Any], description: Description) -> bool:
    """Whether a record agrees with the constant columns, and has no key that could be another spelling of one."""
    constants, names = description.source.constants, description.source.names
    return all(
        type(record[key]) in (str, float, int) and record[key] == constants[key]
        if key in constants
        else key in description.by_name or key in names
        for key in record
    )


def _from_record(record: dict[Any, Any], column: Column) -> float | None:
    if column.name in record:
        return _value(record[column.name], column)
    moment = record.get(column.timestamp) if column.timestamp else None
    if type(moment) is str and len(moment) >= _SHORTEST_TIMESTAMP and moment[4] == moment[7] == "-":
        try:
            moment = datetime.datetime.fromisoformat(moment)
        except ValueError:
            return None
    if type(moment) is not datetime.datetime:
        return None
    seconds = (moment.replace(tzinfo=None) - _EPOCH).total_seconds()
    return column.level_index.exact.get(cycle_of(column.name).level(seconds))


def _value(cell: Any, column: Column) -> float | None:
    kind = type(cell)
    if cell is None:
        return math.nan
    if column.levels is None:
        return float(cell) if (kind is float or kind is int) and -1e308 < cell < 1e308 else None
    index = column.level_index
    if kind is str and (code := index.exact.get(cell)) is not None:
        return code
    code = index.code(str(cell)) if kind in (str, bool, int, float) else None
    return None if code == index.unseen else code
