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
from typing import IO, NoReturn

from densitas_service.errors import StartupError

log = logging.getLogger("densitas.server")

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@dataclass(frozen=True)
class Role:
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
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda number, _: signals.append(number))
        due = [(0.0, role) for role in roles]
        while not signals:
            now = time.monotonic()
            self._children |= {self._fork(role): role for when, role in due if when <= now}
            due = [(when, role) for when, role in due if when > now]
            exited = wait([child.sentinel for child in self._children], timeout=0.1)
            for child in [child for child in self._children if child.sentinel in exited]:
                child.join()
                role, code = self._children.pop(child), child.exitcode or 0
                child.close()
                if code and not signals:
                    log.info("a process ended", extra={"role": role.name, "exit_code": code})
                # One that gave up would give up again at once; one that was killed or is done need not wait.
                due.append((time.monotonic() + (code > 0), role))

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

    def _fork(self, role: Role) -> BaseProcess:
        child = get_context("fork").Process(target=self._live, args=(role,), name=role.name, daemon=True)
        # Until the child has its own handlers, a signal would run the parent's and be lost.
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        child.start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        return child

    def _live(self, role: Role) -> NoReturn:
        signal.signal(
            signal.SIGINT, signal.SIG_IGN
        )  # Ctrl-C reaches the whole group, and is the supervisor's to act on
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
