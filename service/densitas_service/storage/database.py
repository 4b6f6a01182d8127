"""Connections to SQLite or Postgres."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from densitas_service.errors import StartupError, UnavailableError
from densitas_service.settings import Settings

log = logging.getLogger("densitas.storage")

# A vanished server is noticed in seconds, not after TCP's default of a quarter of an hour or more.
_POSTGRES = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data_dir.resolve() / "densitas.sqlite"))
    try:
        url = sa.make_url(settings.database_url.get_secret_value())
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql", "sqlite") or not url.database:
        raise StartupError("DENSITAS_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE")
    return url if url.get_backend_name() == "sqlite" else url.set(drivername="postgresql+psycopg")


def is_embedded(settings: Settings) -> bool:
    return database_url(settings).get_backend_name() == "sqlite"


def create_engine(settings: Settings) -> sa.Engine:
    """An engine that has not connected yet."""
    url = database_url(settings)
    if not is_embedded(settings):
        return sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, connect_args=_POSTGRES)
    engine = sa.create_engine(url, hide_parameters=True, connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"})

    @sa.event.listens_for(engine, "connect")
    def set_pragmas(connection: sqlite3.Connection, _: object) -> None:
        # FULL syncs each commit, so that an accepted fit outlives a power cut.
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")

    return engine


@contextmanager
def transaction(engine: sa.Engine) -> Iterator[sa.Connection]:
    try:
        with engine.begin() as connection:
            yield connection
    except (sa.exc.OperationalError, sa.exc.TimeoutError) as error:
        log.warning("the database is unavailable", extra={"cause": str(getattr(error, "orig", error))})
        raise UnavailableError("the database cannot be reached, or its disk is full; try again later") from error
