"""Rows and options as the parts of a request, and answers as arrays."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import orjson

from densitas.arrays import Floats
from densitas.errors import InputError

NPY = "application/x-npy"
_JSON = "application/json"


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
    if hasattr(rows, "columns"):
        return _arrow(rows), "application/vnd.apache.arrow.stream"
    if isinstance(rows, np.ma.MaskedArray):
        rows = rows.astype(np.float64).filled(np.nan)
    if getattr(rows, "name", None) and isinstance(rows.name, str):  # a series keeps its name
        return _encoded(rows.to_frame())
    if not isinstance(rows, Mapping):
        try:
            array = np.atleast_1d(rows)
        except ValueError:  # ragged: the service says which row
            array = np.empty(0, dtype=object)
        if array.dtype.kind not in "OUS":
            np.save(file := io.BytesIO(), array, allow_pickle=False)
            return file.getvalue(), NPY
    return _json(rows), _JSON


def _arrow(frame: Any) -> bytes:
    import pyarrow as pa

    try:
        table = pa.Table.from_pandas(frame, preserve_index=False) if hasattr(frame, "iloc") else pa.table(frame)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"the frame cannot be sent; give each column one name and one type ({error})") from None
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def _json(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=lambda array: array.tolist(), option=orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise InputError(f"this cannot be sent as JSON: {error}") from None
