"""The messages between an HTTP process, its fork server and their children."""

import pickle
import socket
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from densitas.errors import DensitasError

OUT_OF_MEMORY = 3
"""The exit code of a child that met its cap on memory."""

ENDING = struct.Struct("qq")
"""What the fork server says of a child that has ended: its exit code (a signal's is negative), and its peak KiB."""

_LENGTH = struct.Struct("Q")


class Allowance(NamedTuple):
    """What a child may spend on a request: memory beyond what it started with, and processor time on each step."""

    bytes: int
    seconds: float


class Call(NamedTuple):
    """One step for a child: a method of its `Parser`, and the arguments."""

    method: Callable[..., Any]
    arguments: tuple[Any, ...]
    allowance: Allowance


class Reply(NamedTuple):
    """How a step ended: with a `value`, with an `error` for the caller, or with an unexpected `fault` for the log."""

    value: Any = None
    error: DensitasError | None = None
    fault: dict[str, str] | None = None
    has_grown: bool = False  # if so, the child is ended after this request, to give its memory back


def send(connection: socket.socket, message: Any) -> None:
    """Send any object. Its arrays go from their own memory, so the GIL is not held for a copy."""
    buffers: list[pickle.PickleBuffer] = []
    head = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
    parts = [memoryview(head), *(one.raw() for one in buffers)]
    connection.sendall(b"".join(_LENGTH.pack(length) for length in (len(parts), *map(len, parts))))
    for part in parts:
        connection.sendall(part)


def receive(connection: socket.socket) -> Any:
    """The next object. Raises `EOFError` if the other end has gone."""
    (count,) = _LENGTH.unpack(_read(connection, _LENGTH.size))
    lengths = _LENGTH.iter_unpack(_read(connection, count * _LENGTH.size))
    head, *buffers = (_read(connection, length) for (length,) in lengths)
    return pickle.loads(head, buffers=buffers)


def _read(connection: socket.socket, length: int) -> memoryview:
    whole = rest = np.empty(length, np.uint8).data  # a bytearray would first be zeroed, under the GIL
    while rest:
        if not (received := connection.recv_into(rest)):
            raise EOFError
        rest = rest[received:]
    return whole
