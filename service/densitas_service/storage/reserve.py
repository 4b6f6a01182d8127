"""Disk space held back beside a SQLite database, so that queries and deletes work on a full disk.

A delete is a write. Even a read needs room when no connection is open: SQLite then makes the index of its write-ahead
log, the `-shm` file, anew.
"""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa

from densitas_service.errors import DatabaseFullError
from densitas_service.storage.database import WAL_BYTES, is_disk_full, transaction
from densitas_service.storage.files import LEAST_FREE_BYTES

T = TypeVar("T")

_RESERVE_BYTES = 2 * WAL_BYTES  # room to move the whole write-ahead log into the database, with as much to spare
# Whatever filled the disk may take all that is freed, so little is freed at a time: the index and a few pages.
_SLICE_BYTES = 64 * 2**10


class Reserve:
    """A file that is given up, slice by slice, when the disk is full. With Postgres, this does nothing."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._path = Path(f"{engine.url.database}-reserve") if engine.dialect.name == "sqlite" else None
        if self._path:
            sa.event.listen(engine, "connect", self._make_room_to_read, insert=True)

    def keep(self) -> None:
        """Make the file if it is missing. Raises `DatabaseFullError` unless there is room beside it for new fits."""
        if self._path is None:
            return
        missing = _RESERVE_BYTES
        with suppress(FileNotFoundError):
            missing = max(_RESERVE_BYTES - self._path.stat().st_size, 0)
        if shutil.disk_usage(self._path.parent).free < missing + LEAST_FREE_BYTES:
            raise DatabaseFullError
        if missing:
            try:
                self._path.write_bytes(os.urandom(_RESERVE_BYTES))  # zeros take no room on a disk that compresses
            except OSError as error:  # such as a user's quota
                raise DatabaseFullError from error

    def despite_full_disk(self, write: Callable[[], T]) -> T:
        """Run a small transaction that leads to free space. If the disk is full, make room and run it again."""
        try:
            return write()
        except DatabaseFullError:
            if self._path is None:
                raise
        while True:
            try:
                with transaction(self._engine) as connection:
                    # The log then starts over in the blocks that it has, which no other program can take.
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(RESTART)")
                return write()
            except DatabaseFullError:
                if not self._give_up_slice():
                    raise

    def _make_room_to_read(self, connection: sqlite3.Connection, _: object) -> None:
        while True:
            try:
                connection.executescript("PRAGMA schema_version")  # any read makes the index
                return
            except sqlite3.OperationalError as error:
                if not (is_disk_full(error) and self._give_up_slice()):
                    raise

    def _give_up_slice(self) -> bool:
        """False if there is none left."""
        with suppress(FileNotFoundError):
            if self._path and (size := self._path.stat().st_size):
                os.truncate(self._path, max(size - _SLICE_BYTES, 0))
                return True
        return False
