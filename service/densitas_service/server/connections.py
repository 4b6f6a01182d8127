"""Keep an HTTP process's connections within its limit on open files, so that it can always take one more caller."""

import asyncio
import resource
from collections import OrderedDict
from typing import ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from densitas_service.http.capacity import MOST_OPEN_REQUESTS

_MOST_FILES = 16_384  # an idle connection takes about 10 KB, so this also bounds their memory
_CONNECTION_SHARE = 0.75  # of the files; the rest are for the database, the storage, uploads and child processes
_FEWEST_OTHER_FILES = 192  # what those need under load, however low the limit
_FEWEST_CONNECTIONS = 16  # so that a limit too low for those still lets a few callers in
_BUSY_SHARE = 0.75  # of the connections; the rest give a new caller time to speak before it is the longest idle


def most_connections() -> int:
    """Raise this process's limit on open files as far as is allowed and useful, and return the connections' part."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    if soft != resource.RLIM_INFINITY and soft < files:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    return max(min(int(files * _CONNECTION_SHARE), files - _FEWEST_OTHER_FILES), _FEWEST_CONNECTIONS)


def most_requests(connections: int) -> int:
    """How many requests may be open at once, and leave some of these `connections` for the probes and for refusals."""
    return min(int(connections * _BUSY_SHARE), MOST_OPEN_REQUESTS)


def evicting_protocol(most: int) -> type[asyncio.Protocol]:
    """Uvicorn's protocol, except that past `most` connections, each new one closes the one longest idle."""

    class Protocol(HttpToolsProtocol):
        # By when each was made or last answered. One that has become busy is dropped when its turn comes.
        idle: ClassVar[OrderedDict[HttpToolsProtocol, None]] = OrderedDict()

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self.idle[self] = None
            while len(self.connections) > most and self.idle:
                oldest = self.idle.popitem(last=False)[0]
                if oldest.cycle is None or oldest.cycle.response_complete:
                    self.connections.discard(oldest)
                    oldest.transport.abort()

        def on_response_complete(self) -> None:
            super().on_response_complete()
            if self in self.connections:
                self.idle[self] = None
                self.idle.move_to_end(self)

        def connection_lost(self, exc: Exception | None) -> None:
            self.idle.pop(self, None)
            super().connection_lost(exc)

    return Protocol
