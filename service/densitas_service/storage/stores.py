"""A deployment's database and files, together."""

import logging
import math
import time
from contextlib import AbstractContextManager
from functools import cached_property, partial

import sqlalchemy as sa

from densitas_service.settings import Settings
from densitas_service.storage import catalog, leftovers
from densitas_service.storage.database import create_engine, transaction
from densitas_service.storage.files import Files, artifact_key, model_of
from densitas_service.storage.reserve import Reserve

log = logging.getLogger("densitas.storage")


class Stores:
    """Connects on first use. A file is written before the row that names it, and deleted after."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.engine = create_engine(settings)
        self.reserve = Reserve(self.engine)

    def transaction(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that commits at its end, and raises `UnavailableError` if the database fails it."""
        return transaction(self.engine)

    @cached_property
    def files(self) -> Files:
        """This database's folder in the storage."""
        with self.transaction() as connection:
            return Files(self._settings, catalog.deployment_id(connection))

    def discard_leftovers(self, model_id: str) -> None:
        """Delete the files that one model has no more use for."""
        with self.transaction() as connection:
            found = leftovers.of_model(connection, model_id)
        self._discard(found, time.time())

    def sweep(self, alone: bool = False) -> None:
        """Delete what crashes and outages left behind. If no other process runs (`alone`), no writer is waited for."""
        moment = math.inf if alone else time.time()
        with self.transaction() as connection:
            found = leftovers.due(connection, moment)
        self._discard(found, moment)
        if found:
            log.info("swept leftover files", extra={"files": len(found)})

    def _discard(self, found: list[leftovers.Leftover], moment: float) -> None:
        for key, due_at, checksum in found:
            if not checksum or key != artifact_key(model_of(key), checksum):  # two workers may have made the same file
                self.files.delete(key)
            if due_at <= moment:  # or else it may yet be written, so it stays listed for a sweep
                self.reserve.despite_full_disk(partial(self._forget, key))

    def _forget(self, key: str) -> None:
        with self.transaction() as connection:
            leftovers.remove(connection, key)
