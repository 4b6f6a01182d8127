"""Copy a deployment, as it stood at one moment, to a new one. A backup and a restore are both such copies."""

import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa
from alembic.migration import MigrationContext

from densitas_service.errors import StartupError, UnavailableError
from densitas_service.jobs.queue import FitQueue
from densitas_service.settings import Settings
from densitas_service.storage import catalog, schema
from densitas_service.storage.database import allow_pauses, create_engine, database_url, is_embedded, sqlite_file
from densitas_service.storage.files import Files, artifact_key, checksum, model_of, rows_key
from densitas_service.storage.setup import explaining_failures, migrate, migrate_queue, paired_files

_FILES_AT_ONCE = 4  # hides S3's latency; each is held in memory
_ROWS_AT_ONCE = 200  # bounds the memory, as a model's row holds all its columns' levels
_SNAPSHOT_SECONDS = 24 * 3600  # the snapshot stays open while the files are copied. It holds up no request
_NOT_COPIED = (schema.deployment.name, schema.leftovers.name)


@dataclass(frozen=True)
class Copied:
    """How many models a copy has, and the ids of those whose file was missing or damaged in the original."""

    models: int
    broken: list[str]


def copy_deployment(source: Settings, target: Settings) -> Copied:
    """Copy `source`, which may be running and is only read, to `target`, whose database must be unused.

    The copy has its own folder in the storage, so that neither can ever delete the other's files. Its tables stay at
    the source's revision, so that the release which wrote them can open it. Raises `StartupError`.
    """
    reader, writer = _read_only_engine(source), create_engine(target)
    try:
        with explaining_failures():
            with reader.connect() as connection:
                if _revision(connection) is None:
                    raise StartupError(f"the database {reader.url.database} holds no densitas deployment")
                originals = paired_files(source, catalog.deployment_id(connection))
            with writer.connect() as connection:
                if _revision(connection) is not None:
                    raise StartupError(f"the database {writer.url.database} is in use; restore to a new, empty one")
            migrate_queue(writer)
            copier = _FileCopier(originals, target)
            try:
                return _copy(reader, writer, copier)
            except BaseException:
                with suppress(UnavailableError):
                    copier.keep_only(set())
                raise
    finally:
        reader.dispose()
        writer.dispose()


class _FileCopier:
    """Fills a new folder in the target's storage, and remembers what it has copied."""

    def __init__(self, originals: Files, target: Settings) -> None:
        self.deployment_id = uuid.uuid4().hex
        self._originals, self._copies = originals, Files(target, self.deployment_id)
        self._copied: set[str] = set()
        self._copies.mark()

    def copy(self, checksums: dict[str, str | None]) -> set[str]:
        """Copy those of these files that are not copied yet. Returns the keys of the missing and the damaged."""

        def copy_one(key: str) -> None:
            content = self._originals.get(key)
            if content is not None and checksums[key] in (None, checksum(content)):
                self._copies.put(key, content)
                self._copied.add(key)

        with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
            list(pool.map(copy_one, [key for key in checksums if key not in self._copied]))
        return checksums.keys() - self._copied

    def keep_only(self, keys: set[str]) -> None:
        """Delete every copy but these."""
        for key in self._copied - keys:
            self._copies.delete(key)


def _copy(reader: sa.Engine, writer: sa.Engine, copier: _FileCopier) -> Copied:
    """A file vanishes when its fit ends or its model is deleted. Then take a newer snapshot, which needs few more."""
    lacking: set[str] = set()
    while True:
        with reader.connect() as snapshot:
            _begin_snapshot(snapshot)
            needed = _needed_files(snapshot)
            lacked_before, lacking = lacking, copier.copy(needed)
            if lacking <= lacked_before:  # still needed after it was seen to be gone, so the original lacks it too
                copier.keep_only(set(needed))
                return Copied(_copy_tables(snapshot, writer, copier.deployment_id), sorted(map(model_of, lacking)))


def _needed_files(snapshot: sa.Connection) -> dict[str, str | None]:
    """Each file's key, and its checksum if it has one. Rows come first, as they are the soonest to vanish."""
    models = schema.models.c
    ready = snapshot.execute(sa.select(models.id, models.checksum).where(models.status == "ready")).all()
    rows: dict[str, str | None] = dict.fromkeys(map(rows_key, catalog.unfinished(snapshot)))
    return rows | {artifact_key(model_id, expected): expected for model_id, expected in ready}


def _copy_tables(snapshot: sa.Connection, writer: sa.Engine, deployment_id: str) -> int:
    """In one transaction, so that a copy which is cut short leaves the target unused. Returns the number of models."""
    tables = sa.MetaData()  # as they are at the source's revision
    tables.reflect(snapshot, only=lambda name, _: name in schema.metadata.tables and name not in _NOT_COPIED)
    models = schema.models.c
    with writer.begin() as connection:
        migrate(connection, str(_revision(snapshot)))
        for table in tables.sorted_tables:
            connection.execute(table.delete())  # the rows that migrations put there
            query = table.select().execution_options(yield_per=_ROWS_AT_ONCE)
            for rows in snapshot.execute(query).mappings().partitions():
                connection.execute(table.insert(), [dict(row) for row in rows])
        connection.execute(schema.deployment.insert().values(id=deployment_id))
        queue = FitQueue(writer)
        for model_id in catalog.unfinished(connection):
            catalog.update_unfinished(connection, model_id, status="queued", stage="queued", fraction=0.0)
            queue.add(connection, model_id)
        return connection.execute(sa.select(sa.func.count(models.id))).scalar_one()


def _read_only_engine(settings: Settings) -> sa.Engine:
    if not is_embedded(settings):
        return create_engine(settings).execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
    path = sqlite_file(settings)
    if not path.is_file():
        raise StartupError(f"there is no database at {path}")
    return sa.create_engine(
        database_url(settings), creator=lambda: sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
    )


def _begin_snapshot(connection: sa.Connection) -> None:
    allow_pauses(connection, _SNAPSHOT_SECONDS)
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN")  # sqlite3 begins a transaction only for a write


def _revision(connection: sa.Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()
