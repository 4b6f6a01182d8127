"""From a name to a loaded model: through a cache that follows the database's changes, or else from the storage."""

import io
import mmap
import os
import threading
from typing import NamedTuple

import sqlalchemy as sa

import densitas
from densitas.errors import ModelFileError
from densitas_service.cache import Loaded, ModelCache
from densitas_service.errors import ConflictError
from densitas_service.storage import catalog
from densitas_service.storage.files import artifact_key, checksum
from densitas_service.storage.stores import Stores

# Memory shared with every process forked from this one. Whoever changes a model or an alias rewrites it, so that all
# of a server's processes see the change before their next answer. Other machines see it when they `refresh`.
_last_change = mmap.mmap(-1, 8)

_LOAD_LOCKS = 16  # names share them by hash: enough that the loads of two models seldom wait for each other


class Ready(NamedTuple):
    """What the database says of a ready model. `checksum` is its artifact's."""

    id: str
    checksum: str
    expose_rows: bool


def find_ready(connection: sa.Connection, name: str) -> Ready:
    """The model with this id or alias. Raises `NotFoundError`, or `ConflictError` unless it is ready."""
    row = catalog.find(connection, name, "id", "status", "checksum", "expose_rows", "error")
    if row["status"] == "ready":
        return Ready(row["id"], row["checksum"], row["expose_rows"])
    reasons = {
        "failed": f"its fit failed: {row['error']}",
        "cancelled": "its fit was cancelled; post it again",
    }
    reason = reasons.get(row["status"], f"it is {row['status']}; wait for it with the header 'Prefer: wait=60'")
    raise ConflictError(f"model {row['id']} is not ready: {reason}")


class Loader:
    """One HTTP process's way to its models. A `name` is a model's id or an alias."""

    def __init__(self, stores: Stores, cache_bytes: int) -> None:
        self._stores = stores
        self._cache = ModelCache(cache_bytes)
        self.announce_change()  # the process that this one replaces may have died between a commit and its announcement
        self._seen_change = _last_change[:]
        self._seen_revision = -1
        self._refreshing = threading.Lock()
        # Requests that miss on the same model wait for one load.
        self._loading = [threading.Lock() for _ in range(_LOAD_LOCKS)]

    def cached(self, name: str) -> Loaded | None:
        """The model, if it is held and nothing has changed since. No I/O."""
        return self._cache.get(name) if self._seen_change == _last_change[:] else None

    def model(self, name: str) -> Loaded:
        """The model, loaded if need be."""
        if self._seen_change != _last_change[:]:
            self.refresh()
        if found := self._cache.get(name):
            return found
        with self._loading[hash(name) % len(self._loading)]:
            return self._cache.get(name) or self._load(name)

    def artifact(self, name: str) -> tuple[str, bytes]:
        """The model's id and its file, checked against the database."""
        model_id, expected, _ = self._find(name)
        content = self._stores.files.get(artifact_key(model_id, expected))
        if content is not None and checksum(content) == expected:
            return model_id, content
        if self._find(name).id != model_id:  # the alias moved on, and its old model was deleted
            return self.artifact(name)
        problem = "missing" if content is None else "damaged"
        raise ModelFileError(f"the artifact of model {model_id} is {problem}; restore it from a backup, or fit again")

    def announce_change(self) -> None:
        """Call after a change to a model or an alias commits."""
        _last_change[:] = os.urandom(len(_last_change))

    def refresh(self) -> None:
        """Catch up with the database's deletes, alias moves and changes of `expose_rows`."""
        with self._refreshing, self._stores.transaction() as connection:
            change = _last_change[:]
            revision = catalog.totals(connection)["revision"]
            if revision != self._seen_revision:
                self._cache.update(catalog.exposures(connection, self._cache.ids()))
            self._seen_change, self._seen_revision = change, revision

    def _find(self, name: str) -> Ready:
        with self._stores.transaction() as connection:
            return find_ready(connection, name)

    def _load(self, name: str) -> Loaded:
        if held := self._cache.get(self._find(name).id):
            model_id, model = held.id, held.model
        else:
            model_id, content = self.artifact(name)
            model = densitas.load(io.BytesIO(content))
        # Look again under the lock: a change during the load is seen here, and a later one by the next refresh.
        with self._refreshing:
            if (ready := self._find(name)).id == model_id:
                self._cache.put(name, loaded := Loaded(model_id, model, ready.expose_rows))
                return loaded
        return self._load(name)  # the alias has moved on
