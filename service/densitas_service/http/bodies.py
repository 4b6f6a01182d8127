"""A request's bytes: received within the limits, decompressed, and split into multipart's parts."""

import asyncio
import logging
import math
import zlib
from dataclasses import dataclass
from io import BytesIO
from typing import cast

from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header
from starlette.requests import ClientDisconnect
from starlette.types import Message

from densitas.errors import InputError, LimitError
from densitas.tables import Upload
from densitas_service.http.capacity import STALL_SECONDS, UNCOUNTED_BYTES
from densitas_service.http.context import context

_HARMLESS_STALLS = 32
_SLICE_BYTES = 2**18
_MOST_PARTS = 1_000
_MEMORY_PER_BYTE = 4  # the body, and the table and the array that are read from it
_SECONDS_PER_BYTE = 2e-8
_FILE_SECONDS = 0.005  # at the least: a file's reader may have to be imported, and may have to decompress

logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # its complaints quote the body


@dataclass(slots=True)
class Body:
    content: bytes | bytearray
    content_type: str

    @property
    def media_type(self) -> str:
        return self.content_type.partition(";")[0].strip().lower()

    @property
    def reading_seconds(self) -> float:
        """A rough cost of reading the options and the rows."""
        plain = not self.content or self.content.startswith((b"{", b"[", b"\x93NUMPY"))
        return len(self.content) * _SECONDS_PER_BYTE + (0 if plain else _FILE_SECONDS)


async def receive_body(request: Request) -> Body:
    headers = dict(request.scope["headers"])
    declared = int(headers.get(b"content-length", 0))
    _check_size(request, declared)
    capacity = context(request).capacity
    capacity.hold(request, declared * _MEMORY_PER_BYTE)
    # A timer costs a twentieth of a small query, and a few stalled requests that hold no memory do no harm.
    harmless = capacity.open_requests <= _HARMLESS_STALLS and declared * _MEMORY_PER_BYTE <= UNCOUNTED_BYTES
    message = await (request.receive() if harmless else _receive_soon(request))
    content: bytes | bytearray = _chunk(message)
    if message.get("more_body") or len(content) > declared:  # the latter when it is chunked
        content = await _gather(request, message)
    if (encoding := headers.get(b"content-encoding", b"identity").lower()) != b"identity":
        if encoding not in (b"gzip", b"deflate"):
            raise InputError("the Content-Encoding must be gzip or deflate, or be left out")
        content = await _inflate(request, content)
    return Body(content, headers.get(b"content-type", b"").decode("latin-1"))


def _check_size(request: Request, size: int) -> None:
    if size > (limit := context(request).settings.max_body_bytes):
        raise LimitError(f"the body is over the limit of {limit:,} bytes; send less, or raise DENSITAS_MAX_BODY_BYTES")


def _append(request: Request, content: bytearray, chunk: bytes) -> None:
    size = len(content) + len(chunk)
    _check_size(request, size)
    context(request).capacity.hold(request, size * _MEMORY_PER_BYTE)
    content += chunk


async def _receive_soon(request: Request) -> Message:
    try:
        async with asyncio.timeout(STALL_SECONDS):
            return await request.receive()
    except TimeoutError:
        raise HTTPException(408, f"no more of the body came for {STALL_SECONDS:.0f} s; send it again") from None


def _chunk(message: Message) -> bytes:
    if message["type"] == "http.disconnect":
        raise ClientDisconnect
    chunk: bytes = message.get("body", b"")
    return chunk


async def _gather(request: Request, message: Message) -> bytearray:
    content = bytearray()
    _append(request, content, _chunk(message))
    while message.get("more_body"):
        message = await _receive_soon(request)
        _append(request, content, _chunk(message))
    return content


async def _inflate(request: Request, packed: bytes | bytearray) -> bytearray:
    """A slice at a time, so that the limits stop a small body that unpacks to a huge one."""
    content, stream = bytearray(), BytesIO(packed)
    inflater = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)  # either header, gzip's or zlib's
    try:
        while not inflater.eof:
            piece = inflater.unconsumed_tail or stream.read(_SLICE_BYTES)
            chunk = await asyncio.to_thread(inflater.decompress, piece, _SLICE_BYTES)
            if not piece and not chunk:
                break
            _append(request, content, chunk)
    except zlib.error:
        pass
    if not inflater.eof or inflater.unused_data or stream.read(1):
        raise InputError("the body is not one whole gzip or deflate stream, as its Content-Encoding says")
    return content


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
