"""A fitter is a process that does one fit at a time and nothing else, so a fit can be killed at any moment.

The worker hands a pipe to whichever fitter is idle, through a shared socket. A fitter exits after a large fit, which
gives its memory back, and the supervisor forks another from its warm self.
"""

import gc
import io
import logging
import os
import resource
import signal
import socket
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe

from densitas.errors import DensitasError
from densitas.fitting.pipeline import fit_dataset
from densitas.machine import give_way
from densitas_service.jobs.rows import unpack_rows
from densitas_service.records import Record
from densitas_service.storage.catalog import encode

log = logging.getLogger("densitas.fits")

_BEAT_SECONDS = 0.1  # how soon a cancel or a limit is acted on; each beat is a read of the database
_GROWTH_BYTES = 128 * 2**20  # the memory that an idle fitter may keep, to save a fork after each small fit
_NICENESS = 10  # queries come first, yet a fit still gets a tenth of a busy core


@dataclass(frozen=True)
class Beat:
    """A running fit's progress, and the most memory that its process has held."""

    fraction: float
    stage: str
    peak_bytes: int


@dataclass(frozen=True)
class Fitted:
    """A fit that ended well: the model file, its summary as JSON, its `holds_rows`, and the time that it took."""

    artifact: bytes
    summary: str
    holds_rows: bool
    seconds: float


@dataclass(frozen=True)
class Failed:
    """A fit that ended badly, with a reason that is fit to show to its owner."""

    reason: str


Watch = Callable[[Beat | None, float], Failed | None]
"""Takes the latest beat, if any, and the seconds that the fit has run. Returns a failure to kill the fit."""


class FitterDiedError(Exception):
    """The process ended without an answer: it was killed, or crashed."""


class Fitters:
    """Create this before forking the worker and the fitters."""

    def __init__(self) -> None:
        self._offers, self._takers = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)

    def run(self, record: Record, rows: bytes, watch: Watch) -> Fitted | Failed:
        """In the worker: run a fit. `watch` is called at least five times a second."""
        pipe, far_end = Pipe()
        with far_end:
            socket.send_fds(self._offers, [b"."], [far_end.fileno()])
        with pipe:
            try:
                pid, start = pipe.recv(), time.monotonic()
                pipe.send(record)
                pipe.send_bytes(rows)
                while True:
                    message = pipe.recv() if pipe.poll(2 * _BEAT_SECONDS) else None
                    if isinstance(message, Fitted | Failed):
                        return message
                    if failure := watch(message, time.monotonic() - start):
                        with suppress(ProcessLookupError):
                            os.kill(pid, signal.SIGKILL)
                        return failure
            except (EOFError, OSError):
                raise FitterDiedError from None

    def serve(self) -> None:
        """In a fitter: take fits until one has grown this process. If the worker dies, the next beat fails."""
        give_way(_NICENESS)
        thread, most_bytes = ThreadPoolExecutor(1), _peak_bytes() + _GROWTH_BYTES
        with suppress(EOFError, OSError):
            while _peak_bytes() < most_bytes:
                with Connection(socket.recv_fds(self._takers, 1, 1)[1][0]) as pipe:
                    _answer(pipe, thread)
                    pipe.poll(None)  # until the worker lets go, it may still kill this process
                gc.collect()  # arrays are too few objects to set off a collection


def _answer(pipe: Connection, thread: ThreadPoolExecutor) -> None:
    progress = (0.0, "starting")

    def report(fraction: float, stage: str) -> None:
        nonlocal progress
        progress = (fraction, stage)

    pipe.send(os.getpid())
    outcome = thread.submit(_fit, pipe.recv(), pipe, report)
    while not wait([outcome], _BEAT_SECONDS).done:
        pipe.send(Beat(*progress, _peak_bytes()))
    pipe.send(outcome.result())


def _fit(record: Record, pipe: Connection, report: Callable[[float, str], None]) -> Fitted | Failed:
    try:
        model = fit_dataset(unpack_rows(pipe.recv_bytes(), record.description), record.options, report)
        model.label, model.tags = record.label, record.tags
        artifact = io.BytesIO()
        model.save(artifact)
        return Fitted(artifact.getvalue(), encode(model.summary), model.holds_rows, model.metrics().fit_seconds)
    except DensitasError as error:
        return Failed(str(error))
    except MemoryError:
        return Failed("the fit ran out of memory; use fewer rows or columns, or set params.centres")
    except Exception as error:
        log.exception("a fit raised an unexpected error", extra={"model_id": record.id})
        return Failed(f"the fit met an internal error ({type(error).__name__}); the server's log has its stack")


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
