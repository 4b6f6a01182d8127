"""`backup` and `restore`. A backup is a data folder, whichever database and storage it was taken from."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa
from pydantic import SecretStr

from densitas_service.errors import StartupError
from densitas_service.server.copying import Copied, copy_deployment
from densitas_service.server.folder import key_file
from densitas_service.settings import Settings
from densitas_service.storage.database import is_embedded, sqlite_file
from densitas_service.storage.files import sync


def back_up(settings: Settings, folder: Path) -> Copied:
    """Copy a deployment, running or not, to a new or empty folder that only this user can read."""
    if folder.exists() and any(folder.iterdir()):
        raise StartupError(f"{folder} is not empty; give a new folder")
    backup, partial = _data_folder(settings, folder), folder.resolve() / "incomplete.sqlite"
    with _privately():
        folder.mkdir(parents=True, exist_ok=True)
        try:
            _copy_key(settings, backup)
            url = SecretStr(sa.URL.create("sqlite", database=str(partial)).render_as_string())
            copied = copy_deployment(settings, backup.model_copy(update={"database_url": url}))
            with closing(sqlite3.connect(partial)) as database:
                database.execute("PRAGMA journal_mode=DELETE")  # one file, which opens on a read-only disk
        except BaseException:
            for path in folder.iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            raise
    partial.rename(sqlite_file(backup))  # last, so that a backup which was cut short cannot be restored
    sync(folder)
    return copied


def restore(settings: Settings, folder: Path) -> Copied:
    """Copy a backup to the database and the storage that `settings` name. The database must be unused."""
    backup = _data_folder(settings, folder)
    with _privately():
        if is_embedded(settings):
            sqlite_file(settings).parent.mkdir(parents=True, exist_ok=True)
        copied = copy_deployment(backup, settings)
        _copy_key(backup, settings)
    return copied


def _data_folder(settings: Settings, folder: Path) -> Settings:
    return settings.model_copy(update={"data_dir": folder, "database_url": None, "storage_url": None})


def _copy_key(source: Settings, target: Settings) -> None:
    if key_file(source).exists() and not key_file(target).exists():
        target.data_dir.mkdir(parents=True, exist_ok=True)
        sync(shutil.copyfile(key_file(source), key_file(target)))


@contextmanager
def _privately() -> Iterator[None]:
    """Whatever is made meanwhile is closed to other users, from its first byte."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)
