"""Connections to SQLite or Postgres."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from densitas_service.errors import DatabaseFullError, StartupError, UnavailableError
from densitas_service.settings import Settings

log = logging.getLogger("densitas.storage")

WAL_BYTES = 2**20
"""The size at which SQLite's write-ahead log is moved into the database. It sets the disk space to hold back."""

_BACKENDS = ("postgres", "postgresql", "sqlite")
_OLDEST_SQLITE = (3, 35)  # the first with RETURNING
_SQLITE_PAGE_BYTES = 4096  # SQLite's default
_SQLITE_WAIT_SECONDS = 30  # for the write lock: outlasts the supervisor's wait to replace a frozen holder
# FULL syncs each commit, so that an accepted fit outlives a power cut.
_SQLITE_SESSION = (
    "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON;"
    f"PRAGMA wal_autocheckpoint={WAL_BYTES // _SQLITE_PAGE_BYTES}"
)
_SQLITE_DISK_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)  # no room for a page, or for the log's index
# A vanished server is noticed in seconds, not after TCP's default of a quarter of an hour or more.
_POSTGRES = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}
# Our transactions take milliseconds, so one that is silent for seconds, or leaves its answer unread, is a frozen
# process's. Postgres ends it, which frees its locks. Its other sessions may be in line for the same lock, so each
# statement has a limit too. (`lock_timeout` would start again for each session ahead in the line.)
_POSTGRES_SESSION = (
    "SET idle_in_transaction_session_timeout = '4s'; SET tcp_user_timeout = '10s'; SET statement_timeout = '10s'"
)
_POSTGRES_DISK_FULL = "53100"


def database_url(settings: Settings) -> sa.URL:
    """Where the database is. Raises `StartupError` for a URL of another kind, without quoting it."""
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data_dir.resolve() / "densitas.sqlite"))
    try:
        url = sa.make_url(settings.database_url.get_secret_value())
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in _BACKENDS or url.database in (None, "", ":memory:"):
        raise StartupError("DENSITAS_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE")
    return url if url.get_backend_name() == "sqlite" else url.set(drivername="postgresql+psycopg")


def is_embedded(settings: Settings) -> bool:
    """Whether the database is SQLite, so that one server is the whole deployment."""
    return database_url(settings).get_backend_name() == "sqlite"


def sqlite_file(settings: Settings) -> Path:
    """Where the database is, if it `is_embedded`."""
    return Path(str(database_url(settings).database)).resolve()


def create_engine(settings: Settings) -> sa.Engine:
    """An engine that has not connected yet."""
    url = database_url(settings)
    if not is_embedded(settings):
        engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, connect_args=_POSTGRES)
        sa.event.listen(engine, "connect", _start_postgres_session)
        return engine
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StartupError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and the service needs {_OLDEST_SQLITE[0]}."
            f"{_OLDEST_SQLITE[1]} or newer; use another Python, or set DENSITAS_DATABASE_URL to Postgres"
        )
    arguments = {"timeout": _SQLITE_WAIT_SECONDS, "isolation_level": "IMMEDIATE"}
    engine = sa.create_engine(url, hide_parameters=True, connect_args=arguments)
    sa.event.listen(engine, "connect", lambda connection, _: connection.executescript(_SQLITE_SESSION))
    return engine


def _start_postgres_session(connection: Any, _: object) -> None:
    connection.execute(_POSTGRES_SESSION)
    connection.commit()


@contextmanager
def transaction(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A transaction that commits at its end, and raises `UnavailableError` if the database fails it."""
    with reaching_database(engine), engine.begin() as connection:
        yield connection


@contextmanager
def reaching_database(engine: sa.Engine) -> Iterator[None]:
    """Log the errors that waiting may mend, and raise `UnavailableError` for them."""
    driver = engine.dialect.loaded_dbapi
    try:
        yield
    # psycopg's InternalError covers a session that timed out, and a database that has become read-only.
    except (sa.exc.OperationalError, sa.exc.InternalError, sa.exc.TimeoutError, driver.OperationalError) as error:
        cause = getattr(error, "orig", error)
        log.warning("the database is unavailable", extra={"cause": str(cause)})
        if is_disk_full(cause):
            raise DatabaseFullError from error
        raise UnavailableError("the database cannot be reached, or is busy; try again later") from error


def is_disk_full(error: BaseException) -> bool:
    """Whether an error of the database's driver says that there is no room."""
    sqlite_code, postgres_code = getattr(error, "sqlite_errorcode", None), getattr(error, "sqlstate", None)
    return sqlite_code in _SQLITE_DISK_FULL or postgres_code == _POSTGRES_DISK_FULL


def allow_pauses(connection: sa.Connection, seconds: int) -> None:
    """Let this transaction wait for a lock, or for the storage, for longer than a request's may."""
    if connection.dialect.name == "postgresql":
        for name in ("idle_in_transaction_session_timeout", "statement_timeout", "tcp_user_timeout"):
            connection.exec_driver_sql(f"SET LOCAL {name} = '{seconds}s'")
