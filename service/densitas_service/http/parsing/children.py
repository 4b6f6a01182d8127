"""An HTTP process's parsing children: started through its fork server, reused, and ended when idle."""

import asyncio
import logging
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

from densitas.errors import DensitasError, InputError, LimitError
from densitas.machine import cpu_count
from densitas_service.errors import UnavailableError
from densitas_service.http.parsing.channel import ENDING, OUT_OF_MEMORY, Allowance, Call, Reply, receive, send

log = logging.getLogger("densitas.http")

_IDLE_SECONDS = 30.0  # an idle child holds some memory, and a new one costs only milliseconds
_WALL_OVER_PROCESSOR = 10  # a child that takes this many times its processor allowance is stuck, and not just waiting
_MOST_THREADS = 4  # Arrow's, in one child. Each has a stack that counts towards the cap
# Python's code exits; Rust's and C++'s abort when an allocation fails; and the kernel kills when the machine is full.
_MEMORY_ENDINGS = (OUT_OF_MEMORY, -signal.SIGABRT, -signal.SIGKILL)
_ADVICE = "send fewer rows and columns, or send them uncompressed, as CSV or .npy"


class Child:
    """One parsing process. `call` blocks, so it is for a thread; the other methods are for the event loop.

    `connection` leads to the child itself. `leash` leads to the fork server, which kills the child when it is closed.
    """

    def __init__(self, connection: socket.socket, leash: socket.socket) -> None:
        self._connection, self._leash = connection, leash
        self.is_reusable = True

    def call(self, call: Call) -> Any:
        """The value of one step. Raises the parser's own error, or one that says why the child ended."""
        self.is_reusable = False
        try:
            self._connection.settimeout(call.allowance.seconds * _WALL_OVER_PROCESSOR)
            send(self._connection, call)
            reply: Reply = receive(self._connection)
        except TimeoutError:
            raise _too_slow(call.allowance) from None
        except (EOFError, OSError):
            raise self._why_ended(call.allowance) from None
        if reply.fault:
            raise self._why_ended(call.allowance, reply.fault)
        self.is_reusable = not reply.has_grown
        if reply.error:
            raise reply.error
        return reply.value

    def has_ended(self) -> bool:
        """Whether a child that was idle has gone. An idle one that is alive has nothing to say."""
        return bool(wait([self._connection], 0))

    def kill(self) -> None:
        """End the child now. A `call` that is under way then raises."""
        for one in (self._leash, self._connection):
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """End the child, once no `call` is under way."""
        self._leash.close()
        self._connection.close()

    def _why_ended(self, allowance: Allowance, fault: dict[str, str] | None = None) -> DensitasError:
        """The error for a child that has died, or that has reported a `fault` and is killed now."""
        ending = b""
        with suppress(OSError):
            self._leash.settimeout(allowance.seconds)
            self._leash.shutdown(socket.SHUT_WR)
            ending = self._leash.recv(ENDING.size)
        if not ending:
            return UnavailableError("the process that parses files stopped; retry in a moment")
        code, peak_kib = ENDING.unpack(ending)
        if code == -signal.SIGPROF:
            return _too_slow(allowance)
        # Code that fails to check an allocation ends in any way at all, but only after it has used much memory.
        if (code in _MEMORY_ENDINGS and not fault) or peak_kib * 2**10 > allowance.bytes / 2:
            return LimitError(
                f"reading this body takes over {allowance.bytes / 2**20:,.0f} MiB of memory, "
                f"which is the limit for one of its size; {_ADVICE}"
            )
        log.error("a parser crashed", extra=fault or {"exit_code": code})
        return InputError("the file is damaged, or of a kind that its parser cannot read; save it again, or send CSV")


def _too_slow(allowance: Allowance) -> LimitError:
    return LimitError(
        f"reading this body takes over {allowance.seconds:,.0f} s, which is the limit for one of its size; {_ADVICE}"
    )


class Children:
    """The idle children, and the source of new ones. Nothing is started until a body needs it."""

    def __init__(self) -> None:
        self._idle: dict[Child, asyncio.TimerHandle] = {}
        self._fork_server: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def take(self) -> Child:
        """The child that was used last, or a new one."""
        while self._idle:
            child, timer = self._idle.popitem()
            timer.cancel()
            if not child.has_ended():
                return child
            child.close()
        try:
            return self._fork()
        except OSError as error:
            raise UnavailableError(f"no process could be started to parse the body: {error.strerror}") from None

    def give_back(self, child: Child) -> None:
        """Keep `child` for a while, if it is fit for another request."""
        if child.is_reusable:
            self._idle[child] = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._retire, child)
        else:
            child.close()

    def close(self) -> None:
        """End every child and the fork server, as happens anyway when this process ends."""
        for child in list(self._idle):
            self._retire(child)
        if self._fork_server:
            (process, requests), self._fork_server = self._fork_server, None
            requests.close()
            process.wait()

    def _retire(self, child: Child) -> None:
        self._idle.pop(child).cancel()
        child.close()

    def _fork(self) -> Child:
        if self._fork_server and self._fork_server[0].poll() is not None:
            self.close()
        self._fork_server = self._fork_server or _start_fork_server()
        (connection, childs_end), (leash, servers_end) = socket.socketpair(), socket.socketpair()
        with childs_end, servers_end:
            socket.send_fds(self._fork_server[1], [b"."], [childs_end.fileno(), servers_end.fileno()])
        return Child(connection, leash)


def _start_fork_server() -> tuple[subprocess.Popen[bytes], socket.socket]:
    variables = {
        "ARROW_DEFAULT_MEMORY_POOL": "system",  # Arrow's own allocators claim a gigabyte at a time, past any small cap
        "OMP_NUM_THREADS": str(min(cpu_count(), _MOST_THREADS)),
        "ARROW_IO_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",  # so that the fork server has no threads of its own
        "JE_ARROW_MALLOC_CONF": "background_thread:false",  # likewise
        "RUST_BACKTRACE": "0",  # Rust deadlocks if it runs out of memory while it prints one
    }
    command = [sys.executable, "-P", "-m", "densitas_service.http.parsing.fork_server"]
    requests, far_end = socket.socketpair()
    with far_end:
        process = subprocess.Popen(command, stdin=far_end.fileno(), env=os.environ | variables)
    return process, requests
