"""A deployment's files, in a folder or a bucket: the rows of unfinished fits, and the artifacts of ready models."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from densitas_service.errors import StartupError, UnavailableError
from densitas_service.settings import Settings

if TYPE_CHECKING:
    from obstore.store import RetryConfig

log = logging.getLogger("densitas.storage")

# By default obstore retries for three minutes, and a request would hang for as long.
_RETRIES: "RetryConfig" = {"max_retries": 4, "retry_timeout": timedelta(seconds=10)}


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def rows_key(model_id: str) -> str:
    return f"{model_id}.rows.npz"


def artifact_key(model_id: str, checksum: str) -> str:
    """Named by its content, so that a worker wrongly taken for dead cannot overwrite its successor's artifact."""
    return f"{model_id}.{checksum[:16]}.joblib"


@contextmanager
def _reaching_storage() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        log.warning("the storage is unavailable", extra={"cause": str(error).partition("\n")[0]})
        raise UnavailableError("the storage cannot be reached, or is full; try again later") from error


def _open_store(settings: Settings, folder: str) -> LocalStore | S3Store:
    url = settings.storage_url or (settings.data_dir.resolve() / "models").as_uri()
    if url.startswith("file:///"):
        return LocalStore.from_url(f"{url.rstrip('/')}/{folder}", mkdir=True)
    if url.startswith("s3://"):
        # An http:// endpoint is the operator's own choice, made in AWS_ENDPOINT_URL.
        return S3Store.from_url(
            f"{url.rstrip('/')}/{folder}",
            retry_config=_RETRIES,
            client_options={"allow_http": True, "timeout": timedelta(minutes=5)},
        )
    raise StartupError("DENSITAS_STORAGE_URL must be s3://BUCKET, s3://BUCKET/PREFIX or file:///FOLDER")


class Files:
    def __init__(self, settings: Settings, deployment_id: str) -> None:
        with _reaching_storage():
            self._store = _open_store(settings, deployment_id)
        self._folder = self._store.prefix if isinstance(self._store, LocalStore) else None

    def put(self, key: str, content: bytes) -> None:
        """Write atomically and durably."""
        with _reaching_storage():
            # A crash in a multipart upload would leave parts that no listing shows.
            self._store.put(key, content, use_multipart=False)
            if self._folder:  # obstore never syncs
                _sync(self._folder / key)
                _sync(self._folder)

    def get(self, key: str) -> bytes | None:
        with _reaching_storage(), suppress(FileNotFoundError):
            return bytes(self._store.get(key).bytes())
        return None

    def discard(self, key: str) -> None:
        """Delete a file if it can be done now. If not, a sweep will."""
        with suppress(UnavailableError), _reaching_storage(), suppress(FileNotFoundError):
            self._store.delete(key)

    def older_than(self, age: timedelta) -> Iterator[list[str]]:
        """Keys, in batches."""
        cutoff = datetime.now(UTC) - age
        with _reaching_storage():
            for batch in self._store.list(chunk_size=500):
                yield [item["path"] for item in batch if item["last_modified"] <= cutoff]

    def discard_partial(self, age: timedelta) -> None:
        """Delete what interrupted writes left in a folder: obstore stages them as KEY#N, and lists none of them."""
        cutoff = (datetime.now(UTC) - age).timestamp()
        for path in self._folder.glob("*#*") if self._folder else ():
            with suppress(FileNotFoundError):
                if path.stat().st_mtime <= cutoff:
                    path.unlink()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
