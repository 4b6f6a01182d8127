"""A deployment's files, in a folder or a bucket: the rows of unfinished fits, and the artifacts of ready models."""

import hashlib
import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from densitas_service.errors import StartupError, UnavailableError
from densitas_service.settings import Settings

log = logging.getLogger("densitas.storage")

LEAST_FREE_BYTES = 2**20
"""A disk with less than this free counts as full: it would not hold a small fit's rows, artifact and commits."""

_MARKER = "densitas"
_MARKER_TEXT = b"This folder belongs to a densitas database. Keep this file.\n"
_SILENCE_SECONDS = 20.0  # S3 that says nothing for this long has stalled. SeaweedFS pauses for 15 after it starts
_RETRY_SECONDS = 10.0  # how long quick failures are retried; less than the above, so that a stall is waited for once
_SLOWEST_BYTES_PER_SECOND = 1.5 * 2**20  # the slowest upload that is waited for
_SMALL_BYTES = 4 * 2**20  # an upload that takes a small part of _SILENCE_SECONDS even at that rate


def checksum(content: bytes) -> str:
    """The SHA-256, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def rows_key(model_id: str) -> str:
    """The name of an unfinished fit's rows."""
    return f"{model_id}.rows.npz"


def artifact_key(model_id: str, checksum: str) -> str:
    """Named by its content, so that a worker wrongly taken for dead cannot overwrite its successor's artifact."""
    return f"{model_id}.{checksum[:16]}.joblib"


def model_of(key: str) -> str:
    """The id of the model that a file is for."""
    return key.partition(".")[0]


class Files:
    """One database's folder in the storage. Any method may raise `UnavailableError`."""

    def __init__(self, settings: Settings, deployment_id: str) -> None:
        root = settings.storage_url or (settings.data_dir.resolve() / "models").as_uri()
        self._url = f"{root.rstrip('/')}/{deployment_id}"
        with _reaching_storage():
            self._store = _open_store(self._url)
        self._folder = self._store.prefix if isinstance(self._store, LocalStore) else None
        self._last_write_worked = False

    def mark(self) -> None:
        """Write the file by which a database knows its own storage."""
        self.put(_MARKER, _MARKER_TEXT)

    def is_marked(self) -> bool:
        """Whether `mark` was ever called here."""
        return self.get(_MARKER) is not None

    def check(self) -> None:
        """Raise unless a file could be written now. It writes only while in doubt, as S3 charges for each write."""
        if not self.is_marked():
            raise UnavailableError("the storage has lost this database's folder; mount it or restore it")
        with _reaching_storage():
            if self._folder and shutil.disk_usage(self._folder).free < LEAST_FREE_BYTES:
                raise UnavailableError("the storage's disk is full; delete some models, or make room")
        if not self._last_write_worked or (self._folder and not os.access(self._folder, os.W_OK)):
            self.mark()

    def put(self, key: str, content: bytes) -> None:
        """Write atomically and durably."""
        store = self._store
        try:
            with _reaching_storage():
                if not self._folder and len(content) > _SMALL_BYTES:
                    # obstore counts an upload's whole time as silence, so a large one gets longer. A small request
                    # goes first, to find a stalled server as quickly as ever.
                    self.is_marked()
                    store = _open_store(self._url, _SILENCE_SECONDS + len(content) / _SLOWEST_BYTES_PER_SECOND)
                # A crash in a multipart upload would leave parts that no listing shows.
                store.put(key, content, use_multipart=False)
                if self._folder:  # obstore never syncs
                    sync(self._folder / key)
                    sync(self._folder)
        except UnavailableError:
            self._last_write_worked = False
            raise
        self._last_write_worked = True

    def get(self, key: str) -> bytes | None:
        """A file's content, or None if there is no such file."""
        with _reaching_storage(), suppress(FileNotFoundError):
            return bytes(self._store.get(key).bytes())
        return None

    def delete(self, key: str) -> None:
        """Delete a file, if it is there."""
        with _reaching_storage(), suppress(FileNotFoundError):
            self._store.delete(key)

    def discard_partial(self, age_seconds: float) -> None:
        """Delete what interrupted writes left in a folder, where obstore stages them as KEY#N."""
        cutoff = time.time() - age_seconds
        for path in self._folder.glob("*#*") if self._folder else ():
            with _reaching_storage(), suppress(FileNotFoundError):
                if path.stat().st_mtime <= cutoff:
                    path.unlink()


def sync(path: Path) -> None:
    """Make a file, or a folder's list of files, outlast a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _reaching_storage() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        log.warning("the storage is unavailable", extra={"cause": str(error).partition("\n")[0]})
        raise UnavailableError("the storage cannot be reached, or is full; try again later") from error


def _open_store(url: str, silence_seconds: float = _SILENCE_SECONDS) -> LocalStore | S3Store:
    if url.startswith("file:///"):
        return LocalStore.from_url(url, mkdir=True)
    if url.startswith("s3://"):
        return S3Store.from_url(
            url,
            disable_bulk_delete=True,  # some servers lack it, and obstore would use it even for one file
            retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=_RETRY_SECONDS)},
            client_options={
                "allow_http": True,  # an http:// endpoint is the operator's own choice, made in AWS_ENDPOINT_URL
                "read_timeout": timedelta(seconds=round(silence_seconds)),
                "timeout": timedelta(minutes=5, seconds=round(silence_seconds)),
            },
        )
    raise StartupError("DENSITAS_STORAGE_URL must be s3://BUCKET, s3://BUCKET/PREFIX or file:///FOLDER")
