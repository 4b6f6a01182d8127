"""The short way to read a query whose values need no parsing. None leaves the rest, errors too, to the long way."""

import datetime
import math
from typing import Any

import numpy as np

from densitas.arrays import Floats
from densitas.columns.description import Column, Description
from densitas.columns.matching import Wanted
from densitas.columns.timestamps import cycle_of
from densitas.tables.formats.memory import plain_numbers
from densitas.tables.spelling import PADDING, spelling_of

_MOST_CELLS = 5000  # beyond this, Arrow's work on whole columns is quicker than Python's on each cell
_MOST_FRAME_ROWS = 50  # of a table that is held by columns, which are quicker still to take whole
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


def quick_rows(data: Any, wanted: Wanted, most: int) -> tuple[Floats, list[str], dict[str, dict[int, str]]] | None:
    """A few rows of numbers, words and ISO timestamps, as `values`, `columns` and `spellings` of `Points`."""
    data = _by_rows(data)
    description, records = wanted.description, _as_records(data, wanted, min(most, _MOST_CELLS // len(wanted.names)))
    if not records:
        return None
    keys = records[0].keys()
    names = wanted.held(keys)
    if len(names) < len(wanted.names):  # any other key might be another spelling of a column that is absent
        is_known = all(key in description.by_name or key in description.source.names for key in keys)
        if not is_known or wanted.lacking(keys) or any(record.keys() != keys for record in records):
            return None
    takes_new_levels = len(records) == 1 or type(data[0]) is dict  # in several lists, they may be a header's names
    values: list[float | None] = []
    spellings: dict[str, dict[int, str]] = {}
    for row, record in enumerate(records):
        if description.source.constants and not _keeps_constants(record, description):
            return None
        for name in names:
            column = description.by_name[name]
            value = plain_value(record[name], column) if name in record else _cycle_code(record, column)
            if column.levels and type(cell := record.get(name)) is str and cell not in column.level_index.exact:
                if value is None and takes_new_levels and _is_word(cell):
                    value = column.level_index.unseen
                if value is not None and not math.isnan(value) and column.level_index.is_respelt(cell.strip(PADDING)):
                    spellings.setdefault(name, {})[row] = cell.strip(PADDING)
            values.append(value)
    return None if None in values else (np.array(values).reshape(len(records), len(names)), names, spellings)


def _by_rows(data: Any) -> Any:
    """A short frame, array of objects or dict of lists, as a list of its rows. Anything else is returned as it is."""
    if type(data) is np.ndarray:
        return data.tolist() if data.dtype == object and data.ndim == 2 and len(data) <= _MOST_FRAME_ROWS else data
    if type(data) is dict:
        lengths = {len(cells) if type(cells) is list else math.inf for cells in data.values()}
        if len(lengths) == 1 and max(lengths) <= _MOST_FRAME_ROWS:
            return [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    elif hasattr(data, "iloc") and data.ndim == 2 and len(data) <= _MOST_FRAME_ROWS and data.columns.is_unique:
        headings = data.columns.tolist()
        return [dict(zip(headings, row, strict=True)) for row in data.to_numpy(object).tolist()]
    return data


def _as_records(data: Any, wanted: Wanted, most: int) -> list[dict[Any, Any]] | None:
    """One row, or up to `most` of them, as dicts. Lists take the names of their likeliest layout."""
    if type(data) is not list or not data:
        return [data] if type(data) is dict and most else None
    if type(data[0]) not in (list, dict):
        # A flat list is surely one point if it has a word, and the question needs several columns.
        is_point = len(wanted.names) > 1 + len(wanted.optional) and any(type(cell) is str for cell in data)
        data = [data] if is_point else [None]
    if len(data) > most or len(types := set(map(type, data))) > 1 or not types <= {list, dict}:
        return None
    if dict in types:
        return list(data)
    layout = wanted.names if len(data[0]) == len(wanted.names) else next(wanted.layouts(len(data[0])), None)
    if layout is None or any(len(row) != len(layout) for row in data):
        return None
    return [dict(zip(layout, row, strict=True)) for row in data]


def _is_word(cell: str) -> bool:
    return cell.isprintable() and spelling_of(cell.strip(PADDING)) == "text"


def _keeps_constants(record: dict[Any, Any], description: Description) -> bool:
    """Whether a record agrees with the constant columns, and has no key that could be another spelling of one."""
    constants, names = description.source.constants, description.source.names
    return all(
        type(record[key]) in (str, float, int) and record[key] == constants[key]
        if key in constants
        else key in description.by_name or key in names
        for key in record
    )


def _cycle_code(record: dict[Any, Any], column: Column) -> float | None:
    """The code of an hour or a weekday, from the record's timestamp."""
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


def plain_value(cell: Any, column: Column) -> float | None:
    """A plain number, a known level's code, or NaN for None. None for any other cell."""
    kind = type(cell)
    if cell is None or (kind is float and math.isnan(cell)):
        return math.nan
    if column.levels is None:
        return float(cell) if (kind is float or kind is int) and -1e308 < cell < 1e308 else None
    index = column.level_index
    if kind is str and (code := index.exact.get(cell)) is not None:
        return code
    code = index.code(str(cell)) if kind in (str, bool, int, float) else None
    return None if code == index.unseen else code
