"""Disk space held back beside a SQLite database. Deleting a model is a write, and must work on a full disk."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa

from densitas_service.errors import DatabaseFullError
from densitas_service.storage.database import WAL_BYTES, transaction
from densitas_service.storage.files import LEAST_FREE_BYTES

T = TypeVar("T")

_RESERVE_BYTES = 2 * WAL_BYTES  # room to move the whole write-ahead log into the database, with as much to spare


class Reserve:
    """A file that is given up when the disk is full. Postgres's disk is its own, so there this does nothing."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._path = Path(f"{engine.url.database}-reserve") if engine.dialect.name == "sqlite" else None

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

    def release_if_full(self) -> None:
        """Call at a start, which writes a little, so that a server can come up on a full disk."""
        with suppress(FileNotFoundError):
            if self._path and shutil.disk_usage(self._path.parent).free < LEAST_FREE_BYTES:
                os.truncate(self._path, self._path.stat().st_size // 2)  # the rest is still there for a delete

    def despite_full_disk(self, write: Callable[[], T]) -> T:
        """Run a small transaction that leads to free space. If the disk is full, make room and run it again."""
        try:
            return write()
        except DatabaseFullError:
            if self._path is None:
                raise
        self._path.unlink(missing_ok=True)
        with transaction(self._engine) as connection:
            # The log then starts over in the blocks that it has, which no other program can take.
            connection.exec_driver_sql("PRAGMA wal_checkpoint(RESTART)")
        return write()
