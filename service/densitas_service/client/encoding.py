"""Rows and options as the parts of a request, and answers as arrays."""

import io
import os
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import orjson

from densitas.arrays import Floats
from densitas.errors import InputError

NPY = "application/x-npy"
_JSON = "application/json"
_ARROW = "application/vnd.apache.arrow.stream"


def with_rows(rows: Any, options: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> dict[str, Any]:
    """httpx's arguments for a request that carries rows. Options go in the body, where length is no object."""
    content, media_type = _encoded(rows)
    if fields := spelled(options):
        return {"files": {"file": ("rows", content, media_type)}, "data": fields, "headers": headers}
    return {"content": content, "headers": {"Content-Type": media_type, **(headers or {})}}


def with_options(options: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> dict[str, Any]:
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
    return np.asarray(np.load(io.BytesIO(response.content), allow_pickle=False), dtype=np.float64)


def floats(values: Any) -> Floats:
    """JSON's numbers as an array, with NaN for null."""
    return np.array(values, dtype=np.float64)


def _encoded(rows: Any) -> tuple[bytes, str]:
    if isinstance(rows, str | os.PathLike):
        return Path(rows).read_bytes(), "application/octet-stream"
    if hasattr(rows, "iloc"):
        rows = _from_pandas(rows)
    if isinstance(rows, Mapping):
        of_arrays = bool(rows) and all(getattr(cells, "ndim", 0) == 1 for cells in rows.values())
        return (_arrow(rows), _ARROW) if of_arrays else (_json(dict(rows)), _JSON)
    if hasattr(rows, "__arrow_c_stream__"):
        return _arrow(rows.to_frame() if hasattr(rows, "to_frame") else rows), _ARROW
    if np.ma.is_masked(rows):
        rows = rows.astype(np.float64).filled(np.nan)
    if isinstance(rows, np.ndarray) and rows.dtype.kind not in "OUS":
        np.save(file := io.BytesIO(), np.asarray(rows), allow_pickle=False)
        return file.getvalue(), NPY
    return _json([rows] if isinstance(rows, Real) else rows), _JSON


def _from_pandas(data: Any) -> Any:
    """A mapping from names to cells, or an array if there are no names."""
    if data.ndim == 1:
        if isinstance(data.name, str):
            return _from_pandas(data.to_frame())
        return data.to_dict() if data.index.inferred_type == "string" else data.to_numpy()  # one row of a frame, or not
    if list(data.columns) == list(range(data.shape[1])):
        return data.to_numpy()
    if not data.columns.is_unique:
        raise InputError("the frame has two columns of the same name; rename one")
    # Arrow wants one type in a column, and the service reads numbers out of text.
    return {str(name): cells.astype("string") if cells.dtype == object else cells for name, cells in data.items()}


def _arrow(columns: Any) -> bytes:
    import pyarrow as pa

    try:
        table = pa.table(dict(columns) if isinstance(columns, Mapping) else columns)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"give each column a name, one type and the same length ({error})") from None
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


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
