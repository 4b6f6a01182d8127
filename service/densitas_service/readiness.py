"""Whether a fit that was posted now would be accepted and run."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import sqlalchemy as sa

from densitas_service.errors import DatabaseFullError, UnavailableError
from densitas_service.jobs.presence import any_worker
from densitas_service.storage import catalog
from densitas_service.storage.stores import Stores

_ANSWER_SECONDS = 3.0  # under the five that the container's health check waits
_WORKER_START_SECONDS = 5.0  # a worker that starts beside a server is ready a moment after it
_FULL_SECONDS = 30.0  # Postgres cannot be asked how much room it has, so a write that found none is believed this long


class Readiness:
    """Probes need no key, so those that come together share one look at the stores."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._worker_due = time.monotonic() + _WORKER_START_SECONDS
        self._full_until = 0.0
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "densitas-readiness")
        self._look: Future[None] | None = None

    def check(self) -> None:
        """Raise `UnavailableError` with the reason, if there is one. It does not wait long for a stalled store."""
        with self._lock:
            if self._look is None or self._look.done():
                self._look = self._thread.submit(self._look_at_stores)
            look = self._look
        try:
            look.result(_ANSWER_SECONDS)
        except TimeoutError:
            raise UnavailableError("the database or the storage does not answer; try again later") from None

    def note_write(self, found_room: bool) -> None:
        """Take account of how the database took the last fit."""
        self._full_until = 0.0 if found_room else time.monotonic() + _FULL_SECONDS

    def _look_at_stores(self) -> None:
        self._stores.reserve.keep()
        with self._stores.transaction() as connection:
            catalog.deployment_id(connection)
            if connection.dialect.name == "postgresql":
                if connection.scalar(sa.text("SHOW transaction_read_only")) == "on":
                    raise UnavailableError("the database is read-only")
                if time.monotonic() < self._full_until:
                    raise DatabaseFullError
            if not any_worker(connection) and time.monotonic() > self._worker_due:
                raise UnavailableError("no worker is running, so fits would wait; see the log, or start one")
        self._stores.files.check()
