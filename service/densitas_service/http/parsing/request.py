"""Where a request's body is parsed: in this process if that is sure to be quick, and otherwise in a child."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Self, TypeVar

from fastapi import Request
from starlette.requests import ClientDisconnect

from densitas.limits import Limits
from densitas.tables import can_unfold
from densitas_service.http.capacity import INLINE_SECONDS, Capacity, Lane
from densitas_service.http.content import MULTIPART, NPY_MAGIC, Body
from densitas_service.http.parsing.channel import Allowance, Call
from densitas_service.http.parsing.children import Child, Children
from densitas_service.http.parsing.parser import Decoder, Parser

T = TypeVar("T")

_MOST_TEXT_BYTES = 2**17  # parsed in this process. So much JSON holds the GIL for about a millisecond
_SECONDS_PER_BYTE = 2e-8  # to parse it
_FILE_SECONDS = 0.005  # at the least, for a file that is not JSON or .npy: its reader may have to be imported

# A child's allowance grows with the body, so that a small file can do only small harm, and an honest one of any size
# is read.
_LEAST_BYTES = 256 * 2**20  # a million rows of ten columns, with working copies, however well they compress
_UNFOLDING_RATIO = 256  # a cell of one bit becomes a float of 64, in up to four copies
_TEXT_RATIO = 48  # the four bytes of JSON's "[1]," become some 100 of Python's objects, and then arrays
_BYTES_PER_SECOND = 50 * 2**20  # of allowance, for each second of processor time: 5 s for the smallest file
_SMALL_BYTES = _LEAST_BYTES + 64 * 2**20  # the allowance of 256 KiB of Parquet, or of 1.3 MiB of text
_MOST_SMALL_CHILDREN = 4  # at once: more would only compete for the cores


class Parsers:
    """An HTTP process's children, and the lanes in which requests wait for one.

    Small bodies share half of the memory budget and a medium one has the other half, so neither waits behind a large
    one. Large ones run one at a time, outside the budget, as the largest request always does.
    """

    def __init__(self, capacity: Capacity, limits: Limits) -> None:
        self.capacity = capacity
        self.limits = Limits(**{name: getattr(limits, name) for name in Limits.model_fields})  # without any keys
        self.children = Children()
        half = capacity.budget // 2
        self.lanes = (
            Lane(_SMALL_BYTES, threads=min(max(half // _SMALL_BYTES, 1), _MOST_SMALL_CHILDREN), max_waiting=256),
            Lane(half, threads=1, max_waiting=64),
            Lane(math.inf, threads=1, max_waiting=64),
        )

    def allowance(self, body: Body) -> Allowance:
        """What a child may spend on `body`."""
        may_unfold = body.is_compressed or body.media_type == MULTIPART or can_unfold(body.content)
        size = _LEAST_BYTES + len(body.content) * (_UNFOLDING_RATIO if may_unfold else _TEXT_RATIO)
        return Allowance(min(size, self.capacity.most_bytes), size / _BYTES_PER_SECOND)


class Parsing:
    """The parsing of one request's body. Use it in a `with` block: first `options`, and then `rows` if it has any."""

    __slots__ = ("_allowance", "_child", "_lane", "_parser", "_parsers", "_request", "_seconds")

    def __init__(self, request: Request, parsers: Parsers) -> None:
        self._request, self._parsers = request, parsers
        self._parser = Parser()
        self._lane: Lane | None = None
        self._child: Child | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        del self._parser  # and with it the rows as they were sent
        if self._child:
            self._parsers.children.give_back(self._child)
        if self._lane:
            self._lane.leave()

    async def options(self, decoder: Decoder[T], body: Body, columns: Sequence[str] = ()) -> T:
        """The options in `body`. `columns` are those of the model that is asked, if one is."""
        parsers, content = self._parsers, body.content
        arguments = (decoder, body, parsers.limits, columns)
        options: T
        if not body.is_compressed and decoder.text_bytes(body) <= _MOST_TEXT_BYTES:
            is_plain = not content or content.startswith((b"{", b"[", NPY_MAGIC))
            self._seconds = len(content) * _SECONDS_PER_BYTE + (0 if is_plain else _FILE_SECONDS)
            if self._seconds <= INLINE_SECONDS:  # as `step` would, but a coroutine is a hundredth of a small query
                options = self._parser.decode(*arguments)
            else:
                options = await parsers.capacity.step(self._request, self._seconds, self._parser.decode, *arguments)
            if not self._parser.rows_can_unfold:
                return options
        self._allowance = parsers.allowance(body)
        lane = next(lane for lane in parsers.lanes if self._allowance.bytes <= lane.max_size)
        parsers.capacity.leave_lane(self._request.scope)
        await lane.enter(self._request)
        self._lane = lane
        self._child = parsers.children.take()
        options = await self._in_child(self._child, lane, Parser.decode, arguments)
        return options

    def rows(self, method: Callable[..., T], *arguments: Any) -> Awaitable[T]:
        """The rows, by `Parser.points` or `Parser.dataset` with these `arguments`."""
        capacity = self._parsers.capacity
        if self._child and self._lane:
            capacity.leave_lane(self._request.scope)
            return self._in_child(self._child, self._lane, method, arguments)
        return capacity.step(self._request, self._seconds, method, self._parser, *arguments)

    async def _in_child(self, child: Child, lane: Lane, method: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        step = asyncio.wrap_future(lane.threads.submit(child.call, Call(method, arguments, self._allowance)))
        departure = asyncio.ensure_future(_departure(self._request))
        try:
            await asyncio.wait([step, departure], return_when=asyncio.FIRST_COMPLETED)
        finally:
            departure.cancel()
            if abandoned := not step.done():
                child.kill()
                await asyncio.gather(step, return_exceptions=True)  # its thread lets go of the child at once
                child.is_reusable = False
        if abandoned:
            raise ClientDisconnect
        value: T = step.result()
        return value


async def _departure(request: Request) -> None:
    """Returns when the caller has closed its connection."""
    while (await request.receive())["type"] != "http.disconnect":
        pass
