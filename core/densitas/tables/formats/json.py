"""JSON and JSON Lines."""

import gc
from codecs import BOM_UTF8
from typing import IO, Any

from pydantic_core import from_json

from densitas.errors import InputError, LimitError
from densitas.limits import DEFAULT_LIMITS, Limits
from densitas.tables.formats.memory import read_memory
from densitas.tables.table import Reading, Table, too_many_rows

_PANDAS_MEMBERS = {"data", "columns", "index", "schema"}
_OPTION_BYTES = 2**15  # in a smaller document a long list may be an option, or one wide row


def parse_json(
    content: bytes | bytearray | memoryview, limits: Limits = DEFAULT_LIMITS, max_rows: int | None = None
) -> Any:
    """Decode `content`, NaN and Infinity included. With `max_rows`, it or a member may be a list of only so many."""
    if len(content) > limits.max_body_bytes:
        raise LimitError(f"the JSON is over the limit of {limits.max_body_bytes:,} bytes (max_body_bytes); send less")
    document = _decode(bytes(content))
    for member in document.values() if isinstance(document, dict) else [document]:
        if max_rows and isinstance(member, list) and len(member) > max_rows and len(content) > _OPTION_BYTES:
            raise too_many_rows(max_rows)
    return document


def read(file: IO[bytes], reading: Reading) -> Table:
    """Read a JSON document, or one document on each line."""
    content = file.read()
    try:
        data = _decode(content)
    except InputError as error:
        if "trailing characters" not in str(error):
            raise
        lines = enumerate(content.splitlines(), 1)
        data = [_decode(line, f" on line {number}") for number, line in lines if line.strip()]
    rows = data.get("data") if isinstance(data, dict) and data.keys() <= _PANDAS_MEMBERS else None
    if not (isinstance(rows, list) and rows and isinstance(rows[0], list | dict)):
        return read_memory(data, reading)
    table, names = read_memory(rows, reading), data.get("columns")  # pandas' "split" and "table" forms
    if isinstance(names, list) and len(names) == len(table.columns):
        table.names = list(map(str, names))
    return table


def _decode(text: bytes, where: str = "") -> Any:
    # Looking for cycles among the new lists, of which there can be none, would take longer than making them.
    if is_paused := len(text) > _OPTION_BYTES and gc.isenabled():
        gc.disable()
    try:
        return from_json(text.removeprefix(BOM_UTF8))
    except ValueError as error:
        if "recursion" in str(error):
            raise InputError("the JSON is nested too deeply; send a list of lists or of flat objects") from None
        raise InputError(f"the JSON is not valid{where}: {error}") from None
    finally:
        if is_paused:
            gc.enable()
