"""Anything that holds rows, as a Table. A file's format is told from its first bytes, never from its label."""

import gzip
import io
import os
import re
import zlib
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import IO, Any, cast

from densitas.errors import InputError
from densitas.tables.formats.memory import read_memory
from densitas.tables.names import counted, shown, tidy_name
from densitas.tables.table import Reading, Table, no_rows

# How each format starts, under the name of the module that reads it. Each is imported only when it is needed.
_FORMATS = {
    "npy": rb"\x93NUMPY",
    "json": rb'(\xef\xbb\xbf)?\s*(\{|\[\s*([-\[\]{"0-9]|null|true|false|NaN|Infinity|$))',
    "arrow": rb"PAR1\x15|ARROW1\0\0|\xff\xff\xff\xff",
    "workbook": rb"PK\x03\x04",
}
_GZIP = b"\x1f\x8b"
_HEAD_BYTES = 1024  # enough to get past the white space before JSON
_COPIED_BYTES = 2**20  # a copy of up to this much costs less than importing pyarrow to avoid it
_REFUSED = {
    "an old or a password-protected Excel workbook": rb"\xd0\xcf\x11\xe0",
    "a PDF": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff",
    "HDF5": rb"\x89HDF",
    "a pickle": rb"\x80[\x04\x05]\x95",
    "compressed twice, or by other means than gzip": rb"\x1f\x8b|\xfd7zXZ|\x28\xb5\x2f\xfd|BZh91AY",
}


@dataclass(frozen=True)
class Upload:
    """A file's content, with the labels that it came under."""

    content: bytes | bytearray | memoryview = field(repr=False)
    media_type: str | None = None
    filename: str | None = None


def can_unfold(content: bytes | bytearray | memoryview) -> bool:
    """Whether a file may take far more memory and time to read than its size suggests: gzip, xlsx, Parquet or Arrow."""
    return bool(re.match(b"|".join([_GZIP, _FORMATS["workbook"], _FORMATS["arrow"]]), content))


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
    if not names or (reading.inherits_names and set(names) == set(table.names or ())):
        names = table.names
    table.names = list(map(tidy_name, names)) if names and any(names) else None
    return table


def open_file(data: Any, most_bytes: int | None = None) -> IO[bytes]:
    """Any form of file as one that can seek. A stream is read only until it is over `most_bytes`."""
    if isinstance(data, str | os.PathLike):
        try:
            file = Path(data).expanduser().open("rb")
        except (OSError, ValueError) as error:
            raise InputError(f"cannot open the file {shown(data, 200)}: {getattr(error, 'strerror', error)}") from None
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
    file.seek(0)
    if file.read(2) == _GZIP:
        file.seek(0)
        file = cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb"))
        try:
            reading.check_bytes(file.seek(reading.limits.max_body_bytes + 1))  # which keeps nothing of what it passes
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"the gzip file is damaged or cut short ({error}); send it again") from None
    file.seek(0)
    if not (head := file.read(_HEAD_BYTES)):
        raise InputError("the file is empty, so the data has no rows")
    for what, start in _REFUSED.items():
        if re.match(start, head):
            raise InputError(f"this file is {what}; send CSV or other text, JSON, xlsx, Parquet, Arrow or .npy")
    name = next((name for name, start in _FORMATS.items() if re.match(start, head)), "text")
    file.seek(0)
    return cast(Table, import_module(f"{__name__}.{name}").read(file, reading))
