"""Fork processes, start them again when they exit, and let none outlive this one."""

import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.connection import Pipe, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import IO, NoReturn

from densitas_service.errors import StartupError

log = logging.getLogger("densitas.server")

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_RESTART_SECONDS = 1.0  # the pause before a process that gave up is started again, and between looks at the others
_FROZEN_LOOKS = 10  # a child found stopped this many times in a row is replaced; a profiler's pauses are shorter


@dataclass(frozen=True)
class Role:
    """What one child does."""

    name: str
    run: Callable[[], None]
    unused: Sequence[socket.socket | IO[str]] = ()
    """What the child inherits and must not keep open."""


class Supervisor:
    """Children inherit this process's imports and compiled code. It must hold no connection and run no event loop."""

    def __init__(self) -> None:
        # Only this process keeps the writing end, so the pipe closes when it dies, however it dies.
        self._lifeline, self._held = os.pipe()
        self._children: dict[BaseProcess, Role] = {}
        self._stopped_looks: dict[BaseProcess, int] = {}

    @contextmanager
    def meanwhile(self, action: Callable[[], None]) -> Iterator[None]:
        """Run `action` in a child, which keeps its connections and threads out of here. Passes on StartupError."""
        reader, writer = Pipe(duplex=False)

        def run() -> None:
            try:
                action()
            except StartupError as error:
                writer.send(str(error))

        child = self._fork(Role("setup", run))
        yield
        child.join()
        if reader.poll():
            raise StartupError(reader.recv())
        if child.exitcode:
            raise StartupError("setting up the database and the storage failed; see the log above")

    def keep_running(self, roles: list[Role]) -> None:
        """Returns on SIGINT or SIGTERM."""
        signals: list[int] = []
        alarm, signalled = socket.socketpair()

        def note(number: int, _: object) -> None:
            signals.append(number)
            alarm.send(b".")

        for number in _STOP_SIGNALS:
            signal.signal(number, note)
        due = [(0.0, role) for role in roles]
        while not signals:
            now = time.monotonic()
            self._children |= {self._fork(role): role for when, role in due if when <= now}
            due = [(when, role) for when, role in due if when > now]
            exited = wait([signalled, *(child.sentinel for child in self._children)], timeout=_RESTART_SECONDS)
            self._kill_frozen()
            for child in [child for child in self._children if child.sentinel in exited]:
                child.join()
                role, code = self._children.pop(child), child.exitcode or 0
                child.close()
                if code and not signals:
                    log.info("a process ended", extra={"role": role.name, "exit_code": code})
                # One that gave up would give up again at once; one that was killed or is done need not wait.
                due.append((time.monotonic() + _RESTART_SECONDS * (code > 0), role))

    def stop(self, seconds: float) -> None:
        """Ask every child to stop, and kill those that are left after `seconds`, or at a second signal."""
        deadline = time.monotonic() + seconds
        with suppress(KeyboardInterrupt):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            for child in self._children:
                child.terminate()
            for child in self._children:
                child.join(max(deadline - time.monotonic(), 0))
        for child in self._children:
            child.kill()
            child.join()

    def _kill_frozen(self) -> None:
        """A child that is stopped while the rest run may hold SQLite's write lock, which nothing else would free."""
        self._stopped_looks = {
            child: self._stopped_looks.get(child, 0) + 1 for child in self._children if _is_stopped(child)
        }
        for child, looks in self._stopped_looks.items():
            if looks >= _FROZEN_LOOKS:
                log.warning("a process is frozen, and will be replaced", extra={"role": child.name})
                child.kill()

    def _fork(self, role: Role) -> BaseProcess:
        child = get_context("fork").Process(target=self._live, args=(role,), name=role.name, daemon=True)
        # Until the child has its own handlers, a signal would run the parent's and be lost.
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        child.start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        return child

    def _live(self, role: Role) -> NoReturn:
        # Ctrl-C reaches the whole group, and is the supervisor's to act on.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        os.close(self._held)
        for inherited in role.unused:
            inherited.close()
        threading.Thread(target=self._die_with_parent, daemon=True).start()
        code = 1
        try:
            role.run()
            code = 0
        except Exception:
            log.exception("a process crashed", extra={"role": role.name})
        finally:
            os._exit(code)  # without waiting for threads, which may be deep in a fit

    def _die_with_parent(self) -> None:
        os.read(self._lifeline, 1)
        os._exit(1)


def _is_stopped(child: BaseProcess) -> bool:
    with suppress(OSError):  # it has ended, or this is not Linux
        return Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"
    return False
