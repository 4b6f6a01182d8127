"""Make the database and the storage ready for this release."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from dbos import DBOS

from densitas_service.errors import StartupError, UnavailableError
from densitas_service.settings import Settings
from densitas_service.storage.database import allow_pauses, is_embedded
from densitas_service.storage.files import Files
from densitas_service.storage.schema import MIGRATION_LOCK, deployment
from densitas_service.storage.stores import Stores

log = logging.getLogger("densitas.storage")

_MIGRATION_PAUSE_SECONDS = 60  # outlasts a stalled storage, and bounds the wait for a machine that froze as it started


def prepare(settings: Settings) -> None:
    """Safe to run on several machines at once. With SQLite, the caller must hold the data folder's lock."""
    stores = Stores(settings)
    try:
        with explaining_failures():
            migrate_queue(stores.engine)
            with stores.engine.begin() as connection:
                migrate(connection)
                _pair_with_storage(connection, settings)
        if is_embedded(settings):
            with suppress(UnavailableError):  # on a full disk, the server must still start and take deletes
                stores.files.discard_partial(0)
                stores.sweep(alone=True)
                stores.reserve.keep()
    finally:
        stores.engine.dispose()


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Turn a failure of the database or the storage into a `StartupError` that gives an operator its cause."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        raise StartupError(f"cannot use the database: {_first_line(error.orig)}") from None
    except UnavailableError as error:
        raise StartupError(f"cannot use the storage: {_first_line(error.__cause__)}") from None


def migrate_queue(engine: sa.Engine) -> None:
    """Bring DBOS's tables up to date."""
    engine.connect().close()  # fails on a mistyped Postgres database, which DBOS would create
    DBOS.migrate(engine.url.render_as_string(hide_password=False))


def migrate(connection: sa.Connection, revision: str = "head") -> None:
    """Bring our tables up to `revision`. Other processes that do so wait for this transaction's end."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # sqlite3 would commit each CREATE by itself
    else:
        allow_pauses(connection, _MIGRATION_PAUSE_SECONDS)
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, revision)
    except CommandError as error:
        raise StartupError(f"the database is from a newer release, or another program's ({error})") from None


def paired_files(settings: Settings, deployment_id: str) -> Files:
    """A database's files. Refuses a storage that is another's: a worker there would fail every fit that it took."""
    if (files := Files(settings, deployment_id)).is_marked():
        return files
    advice = "give every process the same DENSITAS_STORAGE_URL, or restore that folder"
    if settings.storage_url and (settings.data_dir / "models" / deployment_id).is_dir():
        advice = f"unset DENSITAS_STORAGE_URL, as {settings.data_dir} has its own"
    raise StartupError(f"the storage lacks this database's files (the folder {deployment_id}); {advice}")


def _pair_with_storage(connection: sa.Connection, settings: Settings) -> None:
    if deployment_id := connection.scalar(sa.select(deployment.c.id)):
        paired_files(settings, deployment_id)
    else:
        deployment_id = uuid.uuid4().hex
        Files(settings, deployment_id).mark()
        connection.execute(deployment.insert().values(id=deployment_id))
        log.info(
            "the database was empty, so this is a new deployment", extra={"database": connection.engine.url.database}
        )


def _first_line(error: BaseException | None) -> str:
    return str(error).partition("\n")[0]
