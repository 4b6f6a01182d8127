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
_GZIP = b"\x1f\x8b"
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


def read_table(data: Any, reading: Reading) -> Table:
    """Read a file (an Upload, a path, bytes or an open file), or rows that are already in memory."""
    if isinstance(data, str | os.PathLike):
        table = _read_path(Path(data).expanduser(), reading)
    elif isinstance(data, Upload | bytes | bytearray | memoryview):
        table = _read_file(_as_file(data.content if isinstance(data, Upload) else data), reading)
    elif isinstance(data, io.IOBase):
        content = cast(IO[Any], data).read(reading.limits.max_body_bytes + 1)
        table = _read_file(io.BytesIO(content.encode() if isinstance(content, str) else content), reading)
    else:
        table = read_memory(data, reading)
    if not table.values.size:
        raise no_rows()
    width = table.values.shape[1]
    if names := reading.options.names:
        if len(names) != width:
            raise InputError(
                f"names: {counted(len(names), 'name')} for {counted(width, 'column')}; give one per column"
            )
        table.names = names
    if table.names is not None:
        table.names = list(map(tidy_name, table.names))
    return table


def _read_path(path: Path, reading: Reading) -> Table:
    try:
        file = path.open("rb")
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"cannot open the file {shown(path, 200)}: {reason}") from None
    with file:
        return _read_file(file, reading) if file.seekable() else read_table(file, reading)


def _read_file(file: IO[bytes], reading: Reading) -> Table:
    reading.check_bytes(file.seek(0, os.SEEK_END), "the file")
    head = _head(file)
    if head.startswith(_GZIP):
        file = _gunzip(file, reading)
        head = _head(file)
    if head.startswith(b"\x93NUMPY"):
        return read_memory(read_npy(file, reading), reading)
    if _JSON.match(head):
        return read_json(file, reading)
    if head.startswith((b"PAR1\x15", b"ARROW1\0\0", b"\xff\xff\xff\xff")):
        from densitas.tables.formats.arrow import read_arrow_file

        return read_arrow_file(file.read(), reading)
    if head.startswith(b"PK\x03\x04"):
        from densitas.tables.formats.workbook import read_workbook

        return read_workbook(file, reading)
    for magic, what in _REFUSED.items():
        if head.startswith(magic):
            raise InputError(f"this file is {what}; send CSV or other text, JSON, xlsx, Parquet, Arrow or .npy")
    from densitas.tables.formats.text import read_text

    return read_text(file, reading)


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(1024)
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


def _as_file(content: bytes | bytearray | memoryview) -> IO[bytes]:
    """BytesIO shares `bytes`, but would copy any other buffer."""
    return io.BytesIO(content) if isinstance(content, bytes) else io.BufferedReader(_BufferFile(content))


class _BufferFile(io.RawIOBase):
    def __init__(self, content: bytearray | memoryview) -> None:
        self._view, self._position = memoryview(content).cast("B"), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, len(self._view))[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        part = self._view[self._position : self._position + len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)

    def readall(self) -> bytes:
        start = self._position
        return bytes(self._view[start : self.seek(0, os.SEEK_END)])
