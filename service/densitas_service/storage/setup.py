"""Make the database and the storage ready for this release."""

import uuid
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from dbos import DBOS

from densitas_service.errors import StartupError, UnavailableError
from densitas_service.settings import Settings
from densitas_service.storage.database import is_embedded
from densitas_service.storage.files import Files
from densitas_service.storage.schema import deployment
from densitas_service.storage.stores import Stores

_MIGRATION_LOCK = 0x64656E73
_MARKER = "densitas"


def prepare(settings: Settings) -> None:
    """Safe to run on several machines at once. With SQLite, the caller must hold the data folder's lock."""
    stores = Stores(settings)
    try:
        DBOS.migrate(stores.engine.url.render_as_string(hide_password=False))
        with stores.engine.begin() as connection:
            migrate(connection)
            _pair_with_storage(connection, settings)
        if is_embedded(settings):
            stores.sweep(timedelta(0))
    except sa.exc.DBAPIError as error:
        raise StartupError(f"cannot use the database: {_first_line(error.orig)}") from None
    except UnavailableError as error:
        raise StartupError(f"cannot use the storage: {_first_line(error.__cause__)}") from None
    finally:
        stores.engine.dispose()


def migrate(connection: sa.Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # sqlite3 would commit each CREATE by itself
    else:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise StartupError(f"the database is from a newer release, or another program's ({error})") from None


def _pair_with_storage(connection: sa.Connection, settings: Settings) -> None:
    """Refuse a storage that is not this database's: a worker there would fail every fit that it took."""
    if deployment_id := connection.scalar(sa.select(deployment.c.id)):
        if Files(settings, deployment_id).get(_MARKER) is None:
            raise StartupError(
                f"the storage lacks this database's files (the folder {deployment_id}); give every process the same "
                "DENSITAS_STORAGE_URL, or restore that folder"
            )
    else:
        deployment_id = uuid.uuid4().hex
        Files(settings, deployment_id).put(_MARKER, b"This folder belongs to a densitas database. Keep this file.\n")
        connection.execute(deployment.insert().values(id=deployment_id))


def _first_line(error: BaseException | None) -> str:
    return str(error).partition("\n")[0]
