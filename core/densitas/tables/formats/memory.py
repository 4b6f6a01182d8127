"""Rows that are already in memory: arrays, lists, records, columns and data frames."""

import datetime
import decimal
import math
import numbers
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from densitas.arrays import Floats
from densitas.errors import InputError
from densitas.tables.formats.layout import SAMPLE_ROWS, recurs
from densitas.tables.names import counted, folded, shown
from densitas.tables.spelling import decimal_shown_by, plainly, spelling_of
from densitas.tables.table import Reading, Table, ragged

_PLAIN = {float, int, type(None), np.float64}
_ROWS = {list, tuple}
_FEWEST_WORD_ROWS = 20  # in fewer rows, a first row of words may well be data whose words do not come again
MOST_EXACT = 2**53  # a float holds every whole number up to here


def read_memory(data: Any, reading: Reading) -> Table:
    """Read rows or columns that are Python objects."""
    if isinstance(data, list | tuple):
        return _from_rows(data, reading)
    if isinstance(data, Mapping):
        return _from_mapping(data, reading)
    if _is_typed(data):
        return _from_frame(data, reading)
    if hasattr(data, "__array__"):
        return _from_array(np.asanyarray(data), reading)
    if isinstance(data, numbers.Real | datetime.date):
        return _from_rows([data], reading)
    if isinstance(data, Iterable) and not isinstance(data, str):
        return _from_rows(list(islice(data, reading.max_rows + 1)), reading)
    raise InputError("the data must be rows, a flat list, a list of objects or an object of columns")


def plain_numbers(items: Sequence[Any]) -> Floats | None:
    """A flat list, or equal rows, of nothing but numbers and None as an array. Otherwise None."""
    cells, shape = items, [len(items)]
    if items and type(items[0]) in _ROWS:
        if len(items) > 1 and not (_ROWS.issuperset(map(type, items)) and len(set(map(len, items))) == 1):
            return None
        cells, shape = list(chain.from_iterable(items)), [len(items), len(items[0])]
    types = set(map(type, cells))
    if not types <= _PLAIN:  # NumPy alone would take True for 1, and "1_0" for 10
        return None
    try:
        array = np.fromiter(cells, np.float64, len(cells))
    except OverflowError:
        return None
    huge = np.flatnonzero(np.abs(array) > MOST_EXACT).tolist() if int in types else []
    return None if huge and any(type(cells[at]) is int for at in huge) else array.reshape(shape)  # ids, kept whole


def as_column(cells: Any, reading: Reading) -> Any:
    """A list, an array or a series as one of a table's columns. Objects that are not all numbers become text."""
    if isinstance(getattr(cells, "dtype", None), np.dtype) or (not _is_typed(cells) and hasattr(cells, "__array__")):
        cells = np.asanyarray(cells)
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "fiu":
            return _filled(cells)
        if cells.dtype.kind in "bmM":
            import pyarrow as pa

            return pa.array(cells if cells.dtype.kind == "b" else _in_usual_units(cells))
        cells = cells.tolist()
    elif _is_typed(cells):
        import pyarrow as pa

        with suppress(pa.ArrowException, TypeError, ValueError):  # as from sparse columns, or mixed categories
            column = pa.chunked_array(cells) if hasattr(cells, "__arrow_c_stream__") else pa.array(cells)
            if not (hasattr(cells, "isna") and "extension" in str(column.type)):  # as intervals and periods are
                return column
        cells = list(cells)
    if (plain := plain_numbers(cells)) is not None and plain.ndim == 1:
        return plain
    cells = [cell if type(cell) is str and cell.isascii() else _number_or_text(cell) for cell in cells]
    if (plain := plain_numbers(cells)) is not None:
        return plain
    if {str, type(None)}.issuperset(map(type, cells)):
        return cells
    texts = (cell for cell in cells if type(cell) is str)
    mark = reading.options.decimal or decimal_shown_by(islice(texts, SAMPLE_ROWS)) or "."
    return [cell if cell is None or type(cell) is str else plainly(cell).replace(".", mark) for cell in cells]


def _number_or_text(cell: Any) -> float | str | None:
    """Any object as Python's own number, as valid text, or as None if it is missing."""
    if isinstance(cell, str | bytes):
        return (cell.encode(errors="replace") if isinstance(cell, str) else cell).decode(errors="replace")
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = _in_usual_units(cell).item()
    if isinstance(cell, numbers.Integral):
        return int(cell) if int(cell).bit_length() < 1024 else math.inf
    if isinstance(cell, numbers.Real | decimal.Decimal):
        return None if math.isnan(number := float(cell)) else number
    if cell is None or cell is np.ma.masked:
        return None
    return reprlib.repr(cell) if isinstance(cell, list | tuple | dict) else str(cell)


def _in_usual_units(times: Any) -> Any:
    """NumPy's times in microseconds, which both Python and Arrow take. Plain dates stay plain."""
    return times if times.dtype == "M8[D]" else times.astype(f"{times.dtype.kind}8[us]")


def _is_typed(data: Any) -> bool:
    """Whether pyarrow knows this frame or column: it is pandas', or it offers Arrow's interface, as polars' does."""
    return any(hasattr(data, name) for name in ("isna", "__arrow_c_stream__", "__arrow_c_array__"))


def _filled(array: NDArray[Any]) -> NDArray[Any]:
    """Numbers as whole ones or as float64, with NaN where they are masked."""
    if array.dtype.kind == "f" or np.ma.is_masked(array):
        with np.errstate(over="ignore", invalid="ignore"):
            array = np.ma.filled(array.astype(np.float64, copy=False), np.nan)
    return np.asarray(array)


def _from_columns(columns: Iterable[Any], names: Iterable[Any] | None, reading: Reading) -> Table:
    return Table([as_column(cells, reading) for cells in columns], None if names is None else list(map(str, names)))


def _from_array(array: NDArray[Any], reading: Reading) -> Table:
    if array.dtype.names:
        return _from_mapping({name: np.atleast_1d(array[name]) for name in array.dtype.names}, reading)
    if array.ndim > 2:
        raise InputError(f"the array has the shape {array.shape}; send rows and columns, as (n, d)")
    if array.dtype.kind == "c":
        raise InputError("the array holds complex numbers; send their real and imaginary parts as columns")
    if flat := array.ndim < 2:
        array = array.reshape(-1, 1)
    else:
        reading.check_shape(*array.shape)
    is_numbers = array.dtype.kind in "fiu"
    return Table(_filled(array).T if is_numbers else [as_column(cells, reading) for cells in array.T], flat=flat)


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple | range) or getattr(item, "ndim", 0) > 0


def _from_rows(rows: Sequence[Any], reading: Reading) -> Table:
    if (plain := plain_numbers(rows)) is not None:
        return _from_array(plain, reading)
    if isinstance(first := rows[0], Mapping) or hasattr(first, "_fields") or hasattr(first, "iloc"):
        return _from_records(rows, reading)
    if not _is_row(first):
        for number, item in enumerate(rows, 1):
            if _is_row(item) or isinstance(item, Mapping):
                raise InputError(f"row {number} holds several values, and row 1 only one; give each the same shape")
        return Table([as_column(rows, reading)], flat=True)
    reading.check_shape(len(rows) - 1, width := len(first))
    for number, row in enumerate(rows, 1):
        if not _is_row(row) or len(row) != width:
            raise ragged(f"row {number}", len(row) if _is_row(row) else 1, width, ", with null for a missing value")
    names, rows = (first, rows[1:]) if _starts_with_names(rows, reading) else (None, rows)
    return _from_columns(([row[index] for row in rows] for index in range(width)), names, reading)


def _starts_with_names(rows: Sequence[Any], reading: Reading) -> bool:
    """Whether these are a spreadsheet's rows with their header, as csv.reader gives them."""
    if reading.options.header is not None:
        return reading.options.header
    is_words = all(isinstance(cell, str) and spelling_of(cell) == "text" for cell in rows[0])
    if len(rows) < 2 or len(rows[0]) < 2 or not is_words:
        return False
    if reading.trained_on and reading.trained_on.named:
        return any(folded(cell) in reading.known_names and cell not in reading.levels for cell in rows[0])
    if any(spelling_of(cell) == "number" for cell in rows[1]):
        return True
    return not reading.trained_on and len(rows) > _FEWEST_WORD_ROWS and not recurs(rows[0], rows[1:SAMPLE_ROWS])


def _from_records(rows: Sequence[Any], reading: Reading) -> Table:
    """Rows whose cells have names: mappings, named tuples or pandas' series."""
    records = [row._asdict() if hasattr(row, "_fields") else dict(row) if hasattr(row, "iloc") else row for row in rows]
    keys: dict[Any, None] = {}
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict | Mapping):
            raise InputError(f"row {number} is not an object, as row 1 is; give every row the same shape")
        if not record.keys() <= keys.keys():
            keys.update(dict.fromkeys(record))
            reading.check_shape(len(records), len(keys))
    return _from_columns(([record.get(key) for record in records] for key in keys), keys, reading)


def _from_mapping(data: Mapping[Any, Any], reading: Reading) -> Table:
    """An object of columns, one object that is a row, or pandas' JSON: {column: {index: value}} or its transpose."""
    members = list(data.values())
    if members and all(isinstance(member, Mapping) for member in members):
        if len(members[0]) < len(members) and not all(str(key).isdigit() for key in members[0]):
            return _from_records(members, reading)
        index = dict.fromkeys(chain.from_iterable(members))
        reading.check_shape(len(index), len(members))
        return _from_columns(([member.get(key) for key in index] for member in members), data, reading)
    reading.check_shape(1, len(data))
    if not any(_is_row(member) or _is_typed(member) for member in members):
        return _from_records([data], reading)
    for key, member in data.items():
        if not (_is_row(member) or _is_typed(member)) or getattr(member, "ndim", 1) > 1:
            raise InputError(f"column {shown(key)} is not a flat list; an object of columns has a list for every name")
        if len(member) != len(members[0]):
            raise InputError(
                f"column {shown(key)} has {counted(len(member), 'value')}, but column {shown(next(iter(data)))} has "
                f"{len(members[0]):,}; give every column the same length, with null for a missing value"
            )
    return _from_columns(members, data, reading)


def _from_frame(data: Any, reading: Reading) -> Table:
    """A frame or a series of pandas, polars or Arrow."""
    if hasattr(data, "iloc") and data.ndim == 2:
        names = [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in data.columns]
        is_numbered = names == list(range(len(names)))
        return _from_columns((series for _, series in data.items()), None if is_numbered else names, reading)
    column, name = as_column(data, reading), getattr(data, "name", None)
    if (kind := str(getattr(column, "type", ""))).startswith("struct"):
        return Table(column.flatten(), column.type.names)
    if "list<" in kind:
        return _from_rows(column.to_pylist(), reading)
    labels = list(data.index) if hasattr(data, "iloc") and data.index.inferred_type == "string" else None
    return Table([column], [name] if isinstance(name, str) else None, flat=True, labels=labels)
