"""Rows and options as the parts of a request, and answers as arrays."""

import io
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import orjson
from pydantic_core import to_json

from densitas.arrays import Floats
from densitas.errors import InputError
from densitas.limits import Limits
from densitas.tables import ReadOptions
from densitas.tables.formats import is_file, open_file
from densitas.tables.formats.memory import read_memory
from densitas.tables.table import Reading, no_rows

NPY = "application/x-npy"
_JSON = "application/json"
_ARROW = "application/vnd.apache.arrow.stream"
_NO_LIMITS = Limits(max_rows=sys.maxsize - 1, max_columns=sys.maxsize)  # the limits are the service's to set
_JSON_CELLS = 20_000  # up to here JSON is quicker than Arrow, which the service parses in another process


def with_rows(
    rows: Any, options: Mapping[str, Any], headers: Mapping[str, str] | None = None, *, send_name: bool = False
) -> dict[str, Any]:
    """httpx's arguments for a request that carries rows. Options go in the body, where length is no object.

    With `send_name`, a file's name goes too. With neither options nor a name, the rows go bare, which is quicker.
    """
    content, media_type = _encoded(rows, options.get("decimal"))
    filename = (
        Path(rows).name.encode(errors="replace").decode() if send_name and isinstance(rows, str | os.PathLike) else None
    )
    if (fields := spelled(options)) or filename:
        return {"files": {"file": (filename, content, media_type)}, "data": fields, "headers": headers}
    return {"content": content, "headers": {"Content-Type": media_type, **(headers or {})}}


def with_options(options: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> dict[str, Any]:
    """httpx's arguments for a request that carries only options."""
    given = {name: value for name, value in options.items() if value is not None}
    return {"content": _json(given), "headers": {"Content-Type": _JSON, **(headers or {})}}


def spelled(options: Mapping[str, Any]) -> dict[str, str]:
    """Options for a query string or a form: text as it is, and anything else as JSON."""
    return {
        name: value if isinstance(value, str) else _json(value).decode()
        for name, value in options.items()
        if value is not None
    }


def array_in(response: httpx.Response) -> Floats:
    """The array in an answer of NumPy's format."""
    return np.asarray(np.load(io.BytesIO(response.content), allow_pickle=False), dtype=np.float64)


def _encoded(rows: Any, decimal: Any) -> tuple[bytes, str]:
    """A file as it is. Other rows as the library reads them, in the quickest format that loses nothing."""
    if is_file(rows):
        with open_file(rows) as file:
            return file.read(), "application/octet-stream"
    # Whether a list's first row is its header depends on the model, so that is left to the service.
    options = ReadOptions(header=False, decimal="," if decimal == "," else None)
    table = read_memory(rows, Reading(options, _NO_LIMITS))
    if not table.rows:
        raise no_rows()
    is_bare = table.names is None and table.labels is None
    if is_bare and isinstance(table.columns, np.ndarray):
        np.save(buffer := io.BytesIO(), table.columns[0] if table.flat else table.columns.T, allow_pickle=False)
        return buffer.getvalue(), NPY
    is_small_record = not table.flat and len(set(table.names or ())) == len(table.columns) <= _JSON_CELLS / table.rows
    if (is_bare or is_small_record) and all(isinstance(cells, list | np.ndarray) for cells in table.columns):
        columns = [cells if isinstance(cells, list) else cells.tolist() for cells in table.columns]
        points: list[Any] = columns[0] if table.flat else list(zip(*columns, strict=True))
        if table.names:  # as records, because a column in an object of columns could be taken for an option
            points = [dict(zip(table.names, point, strict=True)) for point in points]
        return to_json(points), _JSON  # which, unlike orjson, writes Infinity
    from densitas.tables.formats.arrow import write_arrow

    return write_arrow(table), _ARROW


def _json(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=_plain, option=orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise InputError(f"this cannot be sent as JSON: {error}") from None


def _plain(value: Any) -> Any:
    """What orjson does not know, in terms that it does."""
    if hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "M":
        return value.astype(str).tolist()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Iterable) else str(value)
