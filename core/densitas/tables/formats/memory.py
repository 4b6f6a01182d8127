"""Rows that are already in memory: arrays, lists, records, columns and data frames."""

import datetime
import decimal
import math
import numbers
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from densitas.arrays import Floats
from densitas.errors import InputError
from densitas.tables.names import counted, shown
from densitas.tables.spelling import spelling_of
from densitas.tables.table import Reading, Table, Texts, no_rows, ragged

_PLAIN = {float, int, type(None), np.float64}
_ROWS = {list, tuple}
_STEP = 1024  # the rows in one call of NumPy on Python objects, which keeps other threads waiting


def plain_numbers(items: Sequence[Any]) -> Floats | None:
    """A flat list, or equal rows, of nothing but numbers and None as an array. Otherwise None."""
    if len(items) > _STEP:
        return joined([plain_numbers(items[start : start + _STEP]) for start in range(0, len(items), _STEP)])
    try:
        # NumPy alone would take True for 1, and "1_0" for 10.
        if not items or type(items[0]) not in _ROWS:
            return np.array(items, np.float64) if _PLAIN.issuperset(map(type, items)) else None
        if len(items) == 1:
            return np.array(items, np.float64) if _PLAIN.issuperset(map(type, items[0])) else None
        if not _ROWS.issuperset(map(type, items)) or len(set(map(len, items))) > 1:
            return None
        cells = list(chain.from_iterable(items))
        shape = len(items), len(items[0])
        return (
            np.fromiter(cells, np.float64, len(cells)).reshape(shape) if _PLAIN.issuperset(map(type, cells)) else None
        )
    except OverflowError:
        return None


def joined(parts: Sequence[Any]) -> Floats | None:
    """`parts` end to end, if all are arrays of one width."""
    alike = all(isinstance(part, np.ndarray) and part.shape[1:] == parts[0].shape[1:] for part in parts)
    return np.concatenate(parts) if alike else None


def read_memory(data: Any, reading: Reading) -> Table:
    if isinstance(data, np.ndarray):
        return _from_array(data, reading)
    if isinstance(data, list | tuple):
        return _from_rows(data, reading)
    if isinstance(data, Mapping):
        return _from_mapping(data, reading)
    if hasattr(data, "iloc"):
        return _from_pandas(data, reading)
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        from densitas.tables.formats.arrow import read_arrow_object

        return read_arrow_object(data, reading)
    if hasattr(data, "__array__"):
        return _from_array(np.asarray(data), reading)
    if isinstance(data, numbers.Real | datetime.date):
        return _from_rows([data], reading)
    if isinstance(data, Iterable) and not isinstance(data, str):
        return _from_rows(list(islice(data, reading.max_rows + 1)), reading)
    raise InputError("the data must be rows, a flat list, a list of objects or an object of columns")


def from_columns(columns: Iterable[Any], rows: int, width: int, names: list[str] | None, reading: Reading) -> Table:
    """A table of `width` lists or arrays, each `rows` long."""
    reading.check_shape(rows, width)
    table = Table(np.empty((rows, width)), names)
    for index, cells in enumerate(columns):
        fill_column(table, index, cells)
    return table


def fill_column(table: Table, index: int, cells: Any) -> None:
    column = table.values[:, index]
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "fiubmM":
        if cells.dtype.kind in "mM":
            start = np.datetime64(0, "s") if cells.dtype.kind == "M" else np.timedelta64(0, "s")
            column[:] = (cells.astype(f"{cells.dtype.kind}8[us]") - start) / np.timedelta64(1, "s")
        else:
            column[:] = cells
        if cells.dtype.kind in "bM":
            table.types[index] = "time" if cells.dtype.kind == "M" else "boolean"
        if np.ma.is_masked(cells):
            column[np.ma.getmaskarray(cells)] = np.nan
        return
    cells = cells.tolist() if isinstance(cells, np.ndarray) else cells
    if (plain := plain_numbers(cells)) is not None and plain.ndim == 1:
        column[:] = plain
        return
    column[:] = np.nan
    rows, texts = [], []
    for row, cell in enumerate(cells):
        if isinstance(cell := _number_or_text(cell), str):
            rows.append(row)
            texts.append(cell)
        else:
            column[row] = cell
    if texts:
        table.texts[index] = Texts(np.array(rows), texts)


def _number_or_text(cell: Any) -> float | str:
    if isinstance(cell, str):
        return cell if cell.isascii() else cell.encode(errors="replace").decode()
    if cell is None:
        return math.nan
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    if isinstance(cell, np.timedelta64):
        return float(cell / np.timedelta64(1, "s"))
    if isinstance(cell, numbers.Real | decimal.Decimal):
        try:
            return float(cell)
        except OverflowError:
            return math.inf
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return reprlib.repr(cell) if isinstance(cell, list | tuple | dict) else str(cell)


def _from_array(array: NDArray[Any], reading: Reading) -> Table:
    if array.dtype.names:
        return _from_mapping({name: np.atleast_1d(array[name]) for name in array.dtype.names}, reading)
    if array.ndim > 2:
        raise InputError(f"the array has the shape {array.shape}; send rows and columns, as (n, d)")
    if array.dtype.kind == "c":
        raise InputError("the array holds complex numbers; send their real and imaginary parts as columns")
    if not array.size:
        raise no_rows()
    if not np.ma.is_masked(array):
        array = np.asarray(array)
    if array.ndim < 2:
        array = array.reshape((1, -1) if reading.flat_is_row else (-1, 1))
    rows, width = array.shape
    if array.dtype.kind not in "fiu" or np.ma.is_masked(array):
        return from_columns(array.T, rows, width, None, reading)
    reading.check_shape(rows, width)
    with np.errstate(over="ignore", invalid="ignore"):
        return Table(np.asarray(array, np.float64))


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple | range) or getattr(item, "ndim", 0) > 0


def _from_rows(rows: Sequence[Any], reading: Reading) -> Table:
    if not rows:
        raise no_rows()
    first = rows[0]
    reading.check_shape(len(rows), len(first) if _is_row(first) else 1)
    if isinstance(first, Mapping):
        return _from_records(rows, reading)
    if hasattr(first, "_fields"):
        return _from_records([row._asdict() if hasattr(row, "_fields") else row for row in rows], reading)
    if (plain := plain_numbers(rows)) is not None:
        return _from_array(plain, reading)
    if not _is_row(first):
        for number, item in enumerate(rows, 1):
            if _is_row(item) or isinstance(item, Mapping):
                raise InputError(
                    f"row {number} holds several values, but row 1 is a single one; give every row the same shape"
                )
        rows = [rows] if reading.flat_is_row else [[item] for item in rows]
    width = len(rows[0])
    for number, row in enumerate(rows, 1):
        if not _is_row(row) or len(row) != width:
            raise ragged(f"row {number}", len(row) if _is_row(row) else 1, width, ", with null for a missing value")
    if any(hasattr(row, "iloc") for row in rows):
        return _from_records([dict(row) if hasattr(row, "iloc") else row for row in rows], reading)
    names = None
    if _starts_with_names(rows, reading):
        names, rows = [str(cell) for cell in rows[0]], rows[1:]
    return from_columns(([row[index] for row in rows] for index in range(width)), len(rows), width, names, reading)


def _starts_with_names(rows: Sequence[Any], reading: Reading) -> bool:
    """Whether these are a spreadsheet's rows with their header, as csv.reader gives them."""
    if reading.options.header is not None:
        return reading.options.header
    if len(rows) < 2 or len(rows[0]) < 2:
        return False
    is_words = all(isinstance(cell, str) and spelling_of(cell) == "text" for cell in rows[0])
    return is_words and any(spelling_of(cell) == "number" for cell in rows[1])


def _from_records(records: Sequence[Any], reading: Reading) -> Table:
    keys: dict[Any, None] = {}
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict | Mapping):
            raise InputError(f"row {number} is not an object, as row 1 is; give every row the same shape")
        if not record.keys() <= keys.keys():
            keys.update(dict.fromkeys(record))
            reading.check_shape(len(records), len(keys))
    columns = ([record.get(key) for record in records] for key in keys)
    return from_columns(columns, len(records), len(keys), list(map(str, keys)), reading)


def _from_mapping(data: Mapping[Any, Any], reading: Reading) -> Table:
    """An object of columns, one object that is a row, or pandas' JSON: {column: {index: value}} or its transpose."""
    if not data:
        raise no_rows()
    if all(isinstance(member, Mapping) for member in data.values()):
        members = list(data.values())
        if len(members[0]) < len(members) and not all(str(key).isdigit() for key in members[0]):
            return _from_records(members, reading)
        reading.check_shape(len(members[0]), len(members))
        index = dict.fromkeys(chain.from_iterable(members))
        columns = ([member.get(key) for key in index] for member in members)
        return from_columns(columns, len(index), len(data), list(map(str, data)), reading)
    reading.check_shape(1, len(data))
    if not any(map(_is_row, data.values())) and not any(hasattr(member, "to_numpy") for member in data.values()):
        return _from_records([data], reading)
    cells = {key: _column(key, member) for key, member in data.items()}
    first, rows = next((key, len(column)) for key, column in cells.items())
    for key, column in cells.items():
        if len(column) != rows:
            raise InputError(
                f"column {shown(key)} has {counted(len(column), 'value')}, but column {shown(first)} has {rows:,}; "
                "give every column the same length, with null for a missing value"
            )
    return from_columns(cells.values(), rows, len(cells), list(map(str, cells)), reading)


def _column(key: Any, member: Any) -> Any:
    if hasattr(member, "iloc") and member.ndim == 1:
        return _pandas_column(member)
    column = np.asanyarray(member) if hasattr(member, "__array__") else member
    if not _is_row(column) or getattr(column, "ndim", 1) > 1:
        raise InputError(f"column {shown(key)} is not a flat list; an object of columns has a list under every name")
    return column


def _from_pandas(data: Any, reading: Reading) -> Table:
    if data.ndim == 1:
        if reading.flat_is_row:  # a row of a frame, whose index holds the names
            data = data.to_frame().T.infer_objects()
        else:
            data = data.to_frame(data.name if isinstance(data.name, str) else 0)
    labels = [" ".join(map(str, label)) if isinstance(label, tuple) else label for label in data.columns]
    names = None if labels == list(range(len(labels))) else list(map(str, labels))
    return from_columns((_pandas_column(series) for _, series in data.items()), len(data), len(labels), names, reading)


def _pandas_column(series: Any) -> Any:
    kind = series.dtype.kind
    if kind in "fiu":
        return series.to_numpy(np.float64, na_value=np.nan)
    if kind in "mM":
        return series.to_numpy(f"{kind}8[us]", na_value=np.array("NaT", f"{kind}8[us]")[()])
    return series.astype(object).to_numpy(object, na_value=None)
