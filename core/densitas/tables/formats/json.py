"""JSON and JSON Lines.

A parser holds the interpreter's lock from start to end, and its objects take twenty times the room of their text.
So a large document is decoded a slice at a time: limits are checked as it goes, and numbers become arrays at once.
"""

import re
from typing import IO, Any

import numpy as np
from pydantic_core import from_json

from densitas.errors import InputError, LimitError
from densitas.limits import DEFAULT_LIMITS, Limits
from densitas.tables.formats.memory import joined, plain_numbers, read_memory
from densitas.tables.table import Reading, Table, too_many_rows

_SLICE = 2**15
_DEEPEST = 32
_MOST_OBJECTS = 40_000_000  # about 3 GB of Python objects
_BOM = b"\xef\xbb\xbf"
_SPACE = re.compile(rb"[ \t\r\n]*+")
_SCALAR = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[-+.\w]++')
_CLOSERS = {b"[": b"]", b"{": b"}"}
_LIKELY_ENDS = {b"[": re.compile(rb"\]\s*+\]"), b"{": re.compile(rb"\}\s*+\]")}
_PANDAS_MEMBERS = {"data", "columns", "index", "schema"}


def parse_json(
    content: bytes | bytearray | memoryview, limits: Limits = DEFAULT_LIMITS, max_rows: int | None = None
) -> Any:
    """Decode `content`, NaN included. A long list of numbers, or of equal rows of them, comes back as an array."""
    if len(content) <= _SLICE:
        return _decode(bytes(content).removeprefix(_BOM))
    if len(content) > limits.max_body_bytes:
        raise LimitError(f"the JSON is over the limit of {limits.max_body_bytes:,} bytes (max_body_bytes); send less")
    return _Decoder(content, max_rows or limits.max_rows).document()


def read_json(file: IO[bytes], reading: Reading) -> Table:
    content = file.read()
    first_line, second_line = content[: content.find(b"\n") + 1], re.compile(rb"\n\s*+\S")
    if second_line.match(content, len(first_line) - 1) and _is_document(first_line):
        file.seek(0)
        return read_memory(_Decoder(b"", reading.max_rows).lines(file), reading)
    data = parse_json(content, reading.limits, reading.max_rows)
    if not (isinstance(data, dict) and "data" in data and data.keys() <= _PANDAS_MEMBERS and _is_rows(data["data"])):
        return read_memory(data, reading)
    table, names = read_memory(data["data"], reading), data.get("columns")  # pandas' "split" and "table" forms
    if isinstance(names, list) and len(names) == table.values.shape[1]:
        table.names = list(map(str, names))
    return table


def _is_rows(data: Any) -> bool:
    return isinstance(data, list | np.ndarray) and len(data) > 0 and isinstance(data[0], list | dict | np.ndarray)


def _is_document(text: bytes) -> bool:
    return len(text) <= 32 * _SLICE and _try(text.removeprefix(_BOM)) is not None


def _try(text: bytes) -> Any:
    try:
        return from_json(text, cache_strings="keys")
    except ValueError:
        return None


def _decode(text: bytes, where: str = "") -> Any:
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:
        if "recursion" in str(error):
            raise _too_deep() from None
        raise InputError(f"the JSON is not valid{where}: {error}") from None


def _too_deep() -> InputError:
    return InputError("the JSON is nested too deeply; send rows as a list of lists or of flat objects")


class _Decoder:
    def __init__(self, content: bytes | bytearray | memoryview, max_rows: int) -> None:
        self.content, self.max_rows = content, max_rows
        self.at = len(_BOM) if content[:3] == _BOM else 0
        self.objects = 0

    def document(self) -> Any:
        value = self._value(0)
        if self._next():
            raise self._invalid("its end")
        return value

    def lines(self, file: IO[bytes]) -> Any:
        parts: list[Any] = []
        number = count = 0
        while lines := file.readlines(_SLICE):
            if len(text := b"".join(lines)) > 33 * _SLICE:
                raise LimitError(f"a line of the JSON is over {32 * _SLICE:,} bytes long; send one row on each line")
            items = [
                _decode(line.removeprefix(_BOM), f" on line {at}")
                for at, line in enumerate(lines, number + 1)
                if line.strip()
            ]
            number, count = number + len(lines), count + len(items)
            if count > self.max_rows:
                raise too_many_rows(self.max_rows)
            if items:
                parts.append(self._packed(items, text))
        return _list_of(parts)

    def _next(self) -> bytes:
        """The next byte that is not white space, which stays unread."""
        space = _SPACE.match(self.content, self.at)
        self.at = space.end() if space else self.at
        return bytes(self.content[self.at : self.at + 1])

    def _take(self, *allowed: bytes) -> bytes:
        if (found := self._next()) not in allowed:
            raise self._invalid(" or ".join(mark.decode() for mark in allowed))
        self.at += 1
        return found

    def _invalid(self, expected: str) -> InputError:
        return InputError(f"the JSON is not valid: expected {expected} at byte {self.at:,}")

    def _value(self, depth: int) -> Any:
        if self._next() in _CLOSERS:
            return self._container(depth)
        if not (scalar := _SCALAR.match(self.content, self.at)):
            raise self._invalid("a value")
        start, self.at = scalar.span()
        return _decode(bytes(scalar[0]), f" at byte {start:,}")

    def _container(self, depth: int) -> Any:
        if depth > _DEEPEST:
            raise _too_deep()
        opener = self._take(*_CLOSERS)
        closer, is_list = _CLOSERS[opener], opener == b"["
        parts: list[Any] = []
        count, singly_until = 0, 0
        more = self._next() != closer
        self.at += not more
        while more:
            text, part = b"", None
            if self.at >= singly_until:
                # Whatever decodes between brackets is a run of whole members, so a wrong guess can do no harm.
                text = self._likely_members(opener)
                part = _try(opener + text + closer)
                singly_until = self.at + (len(text) or _SLICE)
            if part:
                self.at += len(text)
            else:
                text, part = b"", [self._value(depth + 1)] if is_list else self._member(depth)
            if (count := count + len(part)) > (self.max_rows if is_list else max(self.max_rows, _SLICE)):
                raise too_many_rows(self.max_rows)
            more = self._take(b",", closer) == b","
            parts.append(self._packed(part, text, is_list and (more or bool(parts)) and count > 256))
            if more and len(parts) == 1 and isinstance(parts[0], np.ndarray):
                self._count_ahead(count, is_flat=parts[0].ndim == 1)
        return _list_of(parts) if is_list else {key: value for part in parts for key, value in part.items()}

    def _count_ahead(self, count: int, is_flat: bool) -> None:
        """Refuse too long a list of numbers or of their rows by its punctuation, far sooner than by decoding it."""
        if len(self.content) - self.at < 2 * (self.max_rows - count):
            return
        mark, ends = (b",", b']["{') if is_flat else (b"[", b'"{}')
        for start in range(self.at, len(self.content), _SLICE):
            window = bytes(self.content[start : start + _SLICE])
            stop = min((window.find(end) for end in ends if end in window), default=len(window))
            if (count := count + window.count(mark, 0, stop)) > self.max_rows:
                raise too_many_rows(self.max_rows)
            if stop < len(window):
                return

    def _member(self, depth: int) -> dict[str, Any]:
        if self._next() != b'"':
            raise self._invalid("a name in double quotes")
        key = self._value(depth)
        self._take(b":")
        return {key: self._value(depth + 1)}

    def _likely_members(self, opener: bytes) -> bytes:
        """The text from here to the container's end, or else to the end of the last member in the next slice."""
        first = self._next()
        window = bytes(self.content[self.at : self.at + _SLICE])
        if opener == b"[" and first in _CLOSERS:
            end = _LIKELY_ENDS[first].search(window)
            return window[: end.start() + 1 if end else window.rfind(_CLOSERS[first], 0, window.rfind(b",")) + 1]
        stop = window.find(_CLOSERS[opener])
        return window[: stop if stop >= 0 else max(window.rfind(b","), 0)]

    def _packed(self, part: Any, text: bytes, as_array: bool = True) -> Any:
        """`part` as an array if it can be one. If not, its objects count towards the most that are held."""
        if as_array and (array := plain_numbers(part)) is not None:
            return array
        self.objects += 1 + text.count(b",") + text.count(b"[") + text.count(b"{")
        if self.objects > _MOST_OBJECTS:
            raise LimitError(
                f"the JSON holds over {_MOST_OBJECTS:,} values outside lists of numbers; send CSV or Parquet"
            )
        return part


def _list_of(parts: list[Any]) -> Any:
    if any(isinstance(part, np.ndarray) for part in parts):
        arrays = [part if isinstance(part, np.ndarray) else plain_numbers(part) for part in parts]
        if (array := joined(arrays)) is not None:
            return array
    items: list[Any] = []
    for part in parts:
        items += part.tolist() if isinstance(part, np.ndarray) else part
    return items
