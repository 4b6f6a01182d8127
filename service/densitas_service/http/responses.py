"""Answers as JSON, as CSV or in NumPy's format, written so that a large one never holds up other requests."""

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from typing import Any

import numpy as np
from fastapi import Request, Response
from starlette.types import Receive, Scope, Send

from densitas.arrays import Floats
from densitas.questions.writing import dump_json
from densitas_service.http.capacity import STALL_SECONDS

JSON = "application/json"
NPY = "application/x-npy"
CSV = "text/csv"
MODEL_ID_HEADER = "Densitas-Model-Id"  # for the answers that are not JSON
_SLICE_NUMBERS = 4_096  # orjson holds the GIL throughout a call, so each call is kept short
_SLICE_BYTES = 2**18  # what is copied and sent before other requests get a turn
_ACCEPTED = re.compile(r"(application/x-npy|application/json|text/csv)[^,]*?(?:;\s*q=([01](?:\.\d*)?))?\s*(?:,|$)")

Chunk = bytes | memoryview


class ChunkedResponse(Response):
    """A body of known length, sent a piece at a time so that it is never copied whole."""

    def __init__(self, chunks: Sequence[Chunk], media_type: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(None, 200, {"content-length": str(sum(map(len, chunks))), **(headers or {})}, media_type)
        self.chunks = chunks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Send the body, and give other requests a turn after each piece."""
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        for chunk in self.chunks:
            for start in range(0, len(chunk), _SLICE_BYTES):
                piece = bytes(chunk[start : start + _SLICE_BYTES])
                async with asyncio.timeout(STALL_SECONDS):
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
                await asyncio.sleep(0)  # send yields only to a slow reader
        await send({"type": "http.response.body"})


class _SmallJson(Response):
    """Sets its two headers directly, since Starlette's way to them is a thirtieth of a small query."""

    def __init__(self, body: bytes) -> None:
        self.status_code, self.body, self.background = 200, body, None
        self.raw_headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]


def json_response(answer: Mapping[str, Any]) -> Response:
    """NaN and the infinities become null."""
    if _is_long(answer):
        return ChunkedResponse(list(json_chunks(answer)), JSON)
    return _SmallJson(dump_json(answer))


def npy_response(values: Floats, headers: Mapping[str, str]) -> Response:
    """`values` as a .npy file, which is sent from the array's own memory."""
    values, header = np.ascontiguousarray(values), BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(values))
    return ChunkedResponse([header.getvalue(), raw_bytes(values)], NPY, headers)


def raw_bytes(values: Floats) -> memoryview:
    """The bytes of `values` in row-major order, with no copy if they are contiguous."""
    return values.ravel().view(np.uint8).data


def accepted(request: Request) -> list[str]:
    """The formats that `Accept` names and likes no less than JSON, best first. JSON is always the last resort."""
    accept = b""
    for name, value in request.scope["headers"]:
        if name == b"accept":
            accept += value.lower() + b","
    if b"x-npy" not in accept and b"csv" not in accept:
        return []
    quality = {kind: float(q or 1) for kind, q in _ACCEPTED.findall(accept[:1_000].decode("latin-1"))}
    liked = [kind for kind in quality if kind != JSON and 0 < quality[kind] >= quality.get(JSON, 0)]
    return sorted(liked, key=lambda kind: -quality[kind])


def json_chunks(value: Any) -> Iterator[bytes]:
    """The JSON of `value`, in pieces that each take little time to write."""
    if not _is_long(value):
        yield dump_json(value)
    elif isinstance(value, Mapping):
        for index, (name, member) in enumerate(value.items()):
            yield (b"," if index else b"{") + dump_json(name) + b":"
            yield from json_chunks(member)
        yield b"}"
    elif isinstance(value[0], Mapping):
        for index, member in enumerate(value):
            yield b"," if index else b"["
            yield from json_chunks(member)
        yield b"]"
    else:
        step = max(_SLICE_NUMBERS // max(np.size(value[0]), 1), 1)
        for start in range(0, len(value), step):
            yield (b"," if start else b"[") + dump_json(value[start : start + step])[1:-1]
        yield b"]"


def _is_long(value: Any) -> bool:
    """Whether `value` is, or holds, an array or a list that is too long to write in one call."""
    for member in value.values() if type(value) is dict else (value,):
        if type(member) is np.ndarray:
            if member.size > _SLICE_NUMBERS:
                return True
        elif type(member) is list:
            if len(member) > _SLICE_NUMBERS or (member and type(member[0]) is dict and any(map(_is_long, member))):
                return True
        elif type(member) is dict and _is_long(member):
            return True
    return False
