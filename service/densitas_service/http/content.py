"""What a request sent, and how it is decompressed and split into multipart's parts."""

import logging
import math
import zlib
from dataclasses import dataclass, replace
from io import BytesIO
from pickle import PickleBuffer
from typing import Any, cast

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from densitas.errors import InputError, LimitError
from densitas.limits import Limits
from densitas.tables import Upload

MULTIPART = "multipart/form-data"
NPY_MAGIC = b"\x93NUMPY"
_SLICE_BYTES = 2**18  # the multipart parser copies what it is given
_MOST_PARTS = 1_000  # far more than there are options, yet few enough to parse at once

logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # its complaints quote the body


@dataclass(slots=True)
class Body:
    """A request's body, with all else that its options and rows are read from.

    Attributes:
        content: The bytes, as they were sent.
        query_string: The URL's, which may hold options.
        content_type: The header, with its parameters.
        media_type: The same without them, in lower case.
        is_compressed: Whether `content` is under a Content-Encoding of gzip or deflate.
        json_length: The header by which the Open Inference Protocol says where the binary tensors start.
    """

    content: bytes | bytearray
    query_string: bytes
    content_type: str
    media_type: str
    is_compressed: bool
    json_length: bytes | None

    def __reduce__(self) -> tuple[Any, ...]:
        """The content travels outside the pickle, since copying it in would hold the GIL."""
        labels = (self.query_string, self.content_type, self.media_type, self.is_compressed, self.json_length)
        return _unpickled, (PickleBuffer(self.content), *labels)


def _unpickled(content: Any, *labels: Any) -> Body:
    return Body(bytes(content), *labels)


def check_size(size: int, limits: Limits) -> None:
    """Raise `LimitError` if a body of `size` bytes is too large."""
    if size > limits.max_body_bytes:
        raise LimitError(
            f"the body is over the limit of {limits.max_body_bytes:,} bytes; "
            "send less, or raise DENSITAS_MAX_BODY_BYTES"
        )


def decompressed(body: Body, limits: Limits) -> Body:
    """`body` with its Content-Encoding undone."""
    broken = InputError("the body is not one whole gzip or deflate stream, as its Content-Encoding says")
    inflater = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)  # either header, gzip's or zlib's
    try:
        content = inflater.decompress(body.content, limits.max_body_bytes + 1)
    except zlib.error:
        raise broken from None
    check_size(len(content), limits)
    if not inflater.eof or inflater.unused_data:
        raise broken
    return replace(body, content=content, is_compressed=False)


def split_parts(body: Body) -> list[tuple[str, Upload]]:
    """Each part of a multipart body, under its name."""
    parts: list[tuple[str, Upload]] = []
    ended: list[bool] = []

    def keep(part: Field | File) -> None:
        if len(parts) == _MOST_PARTS:
            raise LimitError(f"the multipart body has over {_MOST_PARTS:,} parts; send a long option as one JSON list")
        if isinstance(part, File):
            upload = Upload(cast(BytesIO, part.file_object).getvalue(), part.content_type, _text(part.file_name))
        else:
            upload = Upload(part.value or b"", part.content_type)
        parts.append((_text(part.field_name), upload))

    try:
        boundary = parse_options_header(body.content_type)[1].get(b"boundary")
        in_memory = {"MAX_MEMORY_FILE_SIZE": math.inf}
        parser = FormParser(body.media_type, keep, keep, lambda: ended.append(True), boundary, config=in_memory)
        for start in range(0, len(body.content), _SLICE_BYTES):
            parser.write(bytes(body.content[start : start + _SLICE_BYTES]))
    except FormParserError:
        pass
    if not ended:
        raise InputError(
            "the multipart body is malformed or cut short; let the client set Content-Type, as curl -F does"
        )
    return parts


def _text(name: bytes | None) -> str:
    return (name or b"").decode(errors="replace")
