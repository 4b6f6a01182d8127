"""How much one process takes on: where each piece of work runs, and when a request is shed with a 503.

Work is placed by its estimated seconds. The cheapest runs on the event loop, since a trip to a thread would cost more
than the work. The rest goes to one of three lanes, so that a small question never queues behind a large one.
"""

import asyncio
import math
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from densitas.errors import LimitError
from densitas.machine import memory_bytes
from densitas_service.errors import UnavailableError
from densitas_service.http.access import PROBES
from densitas_service.http.problems import problem
from densitas_service.settings import Settings

T = TypeVar("T")
Args = TypeVarTuple("Args")

STALL_SECONDS = 60.0  # a caller that stops sending or reading for this long loses what it holds
UNCOUNTED_BYTES = 2**18  # so that small requests are served while large ones hold the whole budget
INLINE_SECONDS = 0.0005  # a few times what a trip to a thread costs
MOST_OPEN_REQUESTS = 2_048  # each may hold UNCOUNTED_BYTES, so half a gigabyte in all
_SMALL_SECONDS = 0.05  # a caller does not notice a wait behind a few of these
_MEDIUM_SECONDS = 2.0  # beyond it a question is a batch, and only a few may wait, since each takes so long
_MOST_BUDGET_BYTES = 2 * 2**30  # more requests than this holds would only wait for the cores
# The loop gives up the GIL at each system call, and by default a busy thread may then keep it for 5 ms.
_SWITCH_SECONDS = 0.0001
_BUSY = "the service is busy; retry in a moment"


class Lane:
    """Threads for work of one size, and a bounded line of requests that wait for them.

    Args:
        max_size: The largest work that belongs here, in whatever unit the lane's owner sorts work by.
        threads: How many requests run at once.
        max_waiting: How many more may wait for a turn. Any beyond them are shed.
    """

    def __init__(self, max_size: float, threads: int, max_waiting: int) -> None:
        self.max_size = max_size
        self.free_places = threads + max_waiting
        self.threads = ThreadPoolExecutor(threads, "densitas-lane")
        self._turns = asyncio.Semaphore(threads)

    async def enter(self, request: Request) -> None:
        """Wait for a turn, which must be ended with `leave`. Raises if the line is full, or the caller has gone."""
        if not self.free_places:
            raise UnavailableError(_BUSY)
        self.free_places -= 1
        waits = self._turns.locked()
        try:
            await self._turns.acquire()
        except asyncio.CancelledError:
            self.free_places += 1
            raise
        try:
            if waits and await request.is_disconnected():
                raise ClientDisconnect
        except BaseException:
            self.leave()
            raise

    def leave(self) -> None:
        """End a turn."""
        self.free_places += 1
        self._turns.release()


class Capacity:
    """One HTTP process's threads and memory. It is used from the event loop alone, so it needs no lock.

    Attributes:
        lanes: For small, medium and large work, by its estimated seconds.
        most_bytes: The most memory that one request may hold.
        budget: The most that all requests but the largest may hold together.
    """

    def __init__(self, settings: Settings) -> None:
        self.lanes = (
            Lane(_SMALL_SECONDS, threads=4, max_waiting=256),
            Lane(_MEDIUM_SECONDS, threads=2, max_waiting=64),
            Lane(math.inf, threads=2, max_waiting=8),
        )
        self.most_bytes = memory_bytes() // 2
        self.budget = min(self.most_bytes // 2 // settings.workers, _MOST_BUDGET_BYTES)
        self.held: dict[int, int] = {}  # bytes, by request
        self.open_requests = 0
        sys.setswitchinterval(_SWITCH_SECONDS)

    async def step(self, request: Request, seconds: float, work: Callable[[*Args], T], *args: *Args) -> T:
        """Do `work`, and keep the turn for the next step: under overload, what was begun should be finished first."""
        if seconds <= INLINE_SECONDS:
            return work(*args)
        if "lane" not in request.scope or seconds > request.scope["lane"].max_size:
            self.leave_lane(request.scope)
            lane = next(lane for lane in self.lanes if seconds <= lane.max_size)
            await lane.enter(request)
            request.scope["lane"] = lane
        return await asyncio.get_running_loop().run_in_executor(request.scope["lane"].threads, work, *args)

    async def run(self, request: Request, seconds: float, work: Callable[[*Args], T], *args: *Args) -> T:
        """The last step, or the only one."""
        result = work(*args) if seconds <= INLINE_SECONDS else await self.step(request, seconds, work, *args)
        self.leave_lane(request.scope)
        return result

    def leave_lane(self, scope: Scope) -> None:
        """End the turn that a request has kept, if any, before it waits for something else."""
        if lane := scope.pop("lane", None):
            lane.leave()

    def hold(self, request: Request, size: int) -> None:
        """Count `size` bytes in all for this request until it ends, or refuse it.

        The largest request is left out of the budget, so that one of any size can run, and never shuts out the rest.
        """
        if size <= self.held.get(id(request.scope), UNCOUNTED_BYTES):
            return
        if size > self.most_bytes:
            raise LimitError(
                f"this request needs about {size / 2**30:.1f} GiB of memory, and {self.most_bytes / 2**30:.1f} GiB "
                "is the most that this machine can give one; split it into smaller ones"
            )
        held = self.held | {id(request.scope): size}
        if sum(held.values()) - max(held.values()) > self.budget:
            raise UnavailableError(_BUSY)
        self.held = held

    def release(self, scope: Scope) -> None:
        """Give back a request's memory and its turn."""
        self.held.pop(id(scope), None)
        self.leave_lane(scope)


class Admission:
    """Bounds the open requests, and gives back what each one held, however it ends."""

    def __init__(self, app: ASGIApp, capacity: Capacity, most_requests: int) -> None:
        self.app = app
        self.capacity = capacity
        self.most_requests = most_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, or answer 503 if too many are open."""
        capacity = self.capacity
        if scope["type"] != "http" or scope["path"] in PROBES:
            return await self.app(scope, receive, send)
        if capacity.open_requests >= self.most_requests:
            refusal = problem(scope, 503, "the service has too many callers; retry in a moment")
            return await refusal(scope, receive, send)
        capacity.open_requests += 1
        try:
            await self.app(scope, receive, send)
        finally:
            capacity.open_requests -= 1
            capacity.release(scope)
