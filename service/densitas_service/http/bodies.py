"""Receiving a request's body, within the limits on its size, on memory and on stalls."""

import asyncio

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect
from starlette.types import Message

from densitas.errors import InputError
from densitas_service.http.capacity import STALL_SECONDS, UNCOUNTED_BYTES
from densitas_service.http.content import Body, check_size
from densitas_service.http.context import context

_HARMLESS_STALLS = 32  # up to so many open requests, a small one may wait for its first bytes with no timer
_MEMORY_PER_BYTE = 4  # the body, and the table and the array that are read from it


async def receive_body(request: Request) -> Body:
    """The whole body, as it was sent. Its memory is counted against the budget as it arrives."""
    headers = dict(request.scope["headers"])
    declared = int(headers.get(b"content-length", 0))
    service = context(request)
    capacity = service.capacity
    check_size(declared, service.settings)
    is_small = declared * _MEMORY_PER_BYTE <= UNCOUNTED_BYTES
    if not is_small:
        capacity.hold(request, declared * _MEMORY_PER_BYTE)
    # A timer costs a twentieth of a small query, and a few stalled requests that hold no memory do no harm.
    harmless = is_small and capacity.open_requests <= _HARMLESS_STALLS
    message = await (request.receive() if harmless else _receive_soon(request))
    content: bytes | bytearray = _chunk(message)
    if message.get("more_body") or len(content) > declared:  # the latter when it is chunked
        content = await _gather(request, message)
    encoding = headers.get(b"content-encoding", b"identity").lower()
    if encoding not in (b"identity", b"gzip", b"deflate"):
        raise InputError("the Content-Encoding must be gzip or deflate, or be left out")
    content_type = headers.get(b"content-type", b"").decode("latin-1")
    return Body(
        content,
        request.scope["query_string"],
        content_type,
        content_type.partition(";")[0].strip().lower(),
        encoding != b"identity",
        headers.get(b"inference-header-content-length"),
    )


def _append(request: Request, content: bytearray, chunk: bytes) -> None:
    size = len(content) + len(chunk)
    check_size(size, context(request).settings)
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
