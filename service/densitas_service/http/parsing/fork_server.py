"""The program that forks an HTTP process's parsers. It has their libraries loaded, so that a fork is ready at once.

Its standard input is a socket, over which each request for a child brings two more: the child's own connection, and a
leash. When the HTTP process lets go of the leash, the child is killed, and the leash is told how it ended. When the
HTTP process dies, however it dies, every child is killed and this program ends.
"""

import gc
import os
import pkgutil
import resource
import signal
import socket
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from typing import NoReturn, cast

import densitas.tables
from densitas.errors import DensitasError
from densitas.machine import give_way
from densitas_service.http.parsing.channel import ENDING, OUT_OF_MEMORY, Call, Reply, receive, send
from densitas_service.http.parsing.parser import Parser

_PRELOADED = (
    "densitas.options",
    "densitas_service.http.forms",
    "densitas_service.http.tensors",
    "pyarrow.parquet",
    "python_calamine",
)
_NICENESS = 5  # small queries come first, and fits, at 10, come last
_STACK_BYTES = 64 * 2**20  # the stacks of Arrow's threads count towards the cap, though they are hardly touched
_GROWTH_BYTES = 128 * 2**20  # what a child may keep between requests: above an ordinary batch's needs
_STATM = Path("/proc/self/statm")


def main() -> None:
    """Fork a child for each request on standard input, until that closes."""
    for number in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group, they must leave time to finish requests
        signal.signal(number, signal.SIG_IGN)
    _preload()
    requests = socket.socket(fileno=0)
    children: dict[socket.socket, int] = {}  # each one's process id, by its leash
    try:
        while True:
            for ready in cast(list[socket.socket], wait([requests, *children])):
                if ready is not requests:
                    _end(ready, children.pop(ready))
                    continue
                if not (descriptors := socket.recv_fds(requests, 1, 2)[1]):
                    return
                connection, leash = (socket.socket(fileno=descriptor) for descriptor in descriptors)
                with connection:
                    children[leash] = os.fork() or _be_child(connection, [requests, leash, *children])
    finally:
        for leash, pid in children.items():
            _end(leash, pid)


def _preload() -> None:
    readers = pkgutil.walk_packages(densitas.tables.__path__, "densitas.tables.")
    for name in (*_PRELOADED, *(module.name for module in readers)):
        import_module(name)
    import_module("pyarrow").scalar("")  # its first conversion imports pandas, where that is installed
    gc.freeze()  # the children's collectors then neither walk these objects nor copy their pages


def _end(leash: socket.socket, pid: int) -> None:
    """No child is reaped before this, so `pid` cannot have passed to another process."""
    os.kill(pid, signal.SIGKILL)
    _, status, usage = os.wait4(pid, 0)
    with leash, suppress(OSError):
        leash.sendall(ENDING.pack(os.waitstatus_to_exitcode(status), usage.ru_maxrss))


def _be_child(connection: socket.socket, inherited: list[socket.socket]) -> NoReturn:
    code = 1
    try:
        for one in inherited:
            one.close()
        give_way(_NICENESS)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # a parser's last words may quote rows, and the log must not
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _answer_calls(connection)
    except MemoryError:
        code = OUT_OF_MEMORY
    finally:
        os._exit(code)


def _answer_calls(connection: socket.socket) -> NoReturn:
    """Until the connection closes.

    The cap is RLIMIT_DATA, which counts only memory that can be written. RLIMIT_AS would also count the gigabytes of
    addresses that allocators and thread pools reserve and never use.
    """
    parser, start = Parser(), _data_bytes()
    ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    while True:
        call: Call = receive(connection)
        cap = start + _STACK_BYTES + call.allowance.bytes
        if start and (ceiling[0] == resource.RLIM_INFINITY or cap < ceiling[0]):
            resource.setrlimit(resource.RLIMIT_DATA, (cap, ceiling[1]))
        signal.setitimer(signal.ITIMER_PROF, call.allowance.seconds)  # SIGPROF kills it, even inside compiled code
        reply = _reply(parser, call)
        del call
        resource.setrlimit(resource.RLIMIT_DATA, ceiling)  # the next body is received before its cap is known
        send(connection, reply._replace(has_grown=_data_bytes() > start + _GROWTH_BYTES))
        del reply
        signal.setitimer(signal.ITIMER_PROF, 0)


def _reply(parser: Parser, call: Call) -> Reply:
    try:
        return Reply(call.method(parser, *call.arguments))
    except BaseException as error:  # a panic in a parser written in Rust is no Exception
        if _comes_of_memory(error):
            raise MemoryError from None
        if isinstance(error, DensitasError):
            return Reply(error=error.with_traceback(None))
        stack = "".join(traceback.format_tb(error.__traceback__))  # without the message, which may quote rows
        return Reply(fault={"exception": type(error).__name__, "stack": stack})


def _comes_of_memory(error: BaseException | None) -> bool:
    """The reader may have reported a failed allocation as a damaged file."""
    return error is not None and (isinstance(error, MemoryError) or _comes_of_memory(error.__context__))


def _data_bytes() -> int:
    """What RLIMIT_DATA counts now. It is 0 on systems other than Linux, where that limit does not cover mmap."""
    return int(_STATM.read_text().split()[5]) * resource.getpagesize() if sys.platform == "linux" else 0


if __name__ == "__main__":
    main()
