"""Anything that holds rows, as a Table. A file's format is told from its first bytes, never from its label."""

import gzip
import io
import os
import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, cast

from densitas.errors import InputError
from densitas.tables.formats.json import read_json
from densitas.tables.formats.memory import read_memory
from densitas.tables.formats.npy import read_npy
from densitas.tables.names import counted, shown, tidy_name
from densitas.tables.table import Reading, Table, no_rows

_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{|\[\s*([-\[\]{"0-9]|null|true|false|NaN|Infinity|$))')
_GZIP, _ZIP, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15"
_ARROW = (b"ARROW1\0\0", b"\xff\xff\xff\xff")  # a file, and a stream
_HEAD_BYTES = 1024  # enough to get past the white space before JSON
_COPIED_BYTES = 2**20  # a copy of up to this much costs less than importing pyarrow to avoid it
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "an old or a password-protected Excel workbook",
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\x89HDF": "HDF5",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"BZh91AY": "compressed with bzip2",
    _GZIP: "compressed twice",
}


@dataclass(frozen=True)
class Upload:
    """A file's content, with the labels that it came under."""

    content: bytes | bytearray | memoryview = field(repr=False)
    media_type: str | None = None
    filename: str | None = None


def can_unfold(content: bytes | bytearray | memoryview) -> bool:
    """Whether a file may take far more memory and time to read than its size suggests: gzip, xlsx, Parquet or Arrow."""
    return bytes(content[:8]).startswith((_GZIP, _ZIP, _PARQUET, *_ARROW))


def is_file(data: Any) -> bool:
    """Whether `data` is a file (an Upload, a path, bytes or an open file), and not rows in memory."""
    return isinstance(data, Upload | str | os.PathLike | bytes | bytearray | memoryview | io.IOBase)


def read_table(data: Any, reading: Reading) -> Table:
    """Read a file, or rows that are already in memory."""
    if is_file(data):
        with open_file(data, reading.limits.max_body_bytes) as file:
            table = _read_file(file, reading)
    else:
        table = read_memory(data, reading)
    if not table.rows:
        raise no_rows()
    if table.flat and reading.flat_is_row and reading.flat_is_row(table):
        reading.check_shape(1, len(cells := table.columns[0]))
        table = Table([cells[index : index + 1] for index in range(len(cells))], table.labels)
    reading.check_shape(table.rows, width := len(table.columns))
    if (names := reading.options.names) and len(names) != width:
        raise InputError(f"names: {counted(len(names), 'name')} for {counted(width, 'column')}; give one per column")
    if reading.inherits_names and set(names or ()) == set(table.names or ()):
        names = None
    if names := names or table.names:
        table.names = list(map(tidy_name, names))
    return table


def open_file(data: Any, most_bytes: int | None = None) -> IO[bytes]:
    """Any form of file as one that can seek. A stream is read only until it is over `most_bytes`."""
    if isinstance(data, str | os.PathLike):
        try:
            file = Path(data).expanduser().open("rb")
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise InputError(f"cannot open the file {shown(data, 200)}: {reason}") from None
        if file.seekable():
            return file
        with file:
            return open_file(file, most_bytes)
    content = data.content if isinstance(data, Upload) else data
    if isinstance(data, io.IOBase):
        content = cast(IO[Any], data).read(-1 if most_bytes is None else most_bytes + 1)
    if isinstance(content, bytes | str) or len(content) <= _COPIED_BYTES:
        return io.BytesIO(content.encode() if isinstance(content, str) else content)
    import pyarrow as pa

    return io.BufferedReader(pa.BufferReader(content))  # BytesIO shares bytes, but would copy any other buffer


def _read_file(file: IO[bytes], reading: Reading) -> Table:
    reading.check_bytes(file.seek(0, os.SEEK_END), "the file")
    head = _head(file)
    if head.startswith(_GZIP):
        file = _gunzip(file, reading)
        head = _head(file)
    if not head:
        raise InputError("the file is empty, so the data has no rows")
    if head.startswith(b"\x93NUMPY"):
        return read_memory(read_npy(file, reading), reading)
    if _JSON.match(head):
        return read_json(file.read(), reading)
    if head.startswith((_PARQUET, *_ARROW)):
        from densitas.tables.formats.arrow import read_arrow_file

        return read_arrow_file(file.read(), reading)
    if head.startswith(_ZIP):
        from densitas.tables.formats.workbook import read_workbook

        return read_workbook(file, reading)
    for magic, what in _REFUSED.items():
        if head.startswith(magic):
            raise InputError(f"this file is {what}; send CSV or other text, JSON, xlsx, Parquet, Arrow or .npy")
    from densitas.tables.formats.text import read_text

    return read_text(file, reading)


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    return head


def _gunzip(file: IO[bytes], reading: Reading) -> IO[bytes]:
    """The content as a stream, after a pass that measures it and keeps nothing."""
    unzipped = gzip.GzipFile(fileobj=file, mode="rb")
    try:
        while unzipped.read(2**20):
            reading.check_bytes(unzipped.tell())
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the gzip file is damaged or cut short ({error}); send it again") from None
    return cast(IO[bytes], unzipped)
