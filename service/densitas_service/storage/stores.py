"""A deployment's database and files, together."""

import logging
from contextlib import AbstractContextManager
from datetime import timedelta
from functools import cached_property

import sqlalchemy as sa

from densitas_service.records import UNFINISHED
from densitas_service.settings import Settings
from densitas_service.storage import catalog
from densitas_service.storage.database import create_engine, transaction
from densitas_service.storage.files import Files, artifact_key

log = logging.getLogger("densitas.storage")


class Stores:
    """Connects on first use. A file is written before the row that names it, and deleted after."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.engine = create_engine(settings)

    def transaction(self) -> AbstractContextManager[sa.Connection]:
        return transaction(self.engine)

    @cached_property
    def files(self) -> Files:
        with self.transaction() as connection:
            return Files(self._settings, catalog.deployment_id(connection))

    def discard_unneeded(self, keys: list[str]) -> int:
        """Delete those of these files that no model needs, and count them."""
        with self.transaction() as connection:
            states = catalog.states(connection, {key.partition(".")[0] for key in keys})
        # An unfinished model needs its rows, and any artifact too, since its end may be waiting to commit.
        unfinished = {model_id for model_id, (status, _) in states.items() if status in UNFINISHED}
        needed = {key for key in keys if key.partition(".")[0] in unfinished}
        needed |= {artifact_key(model_id, checksum) for model_id, (_, checksum) in states.items() if checksum}
        unneeded = set(keys) - needed
        for key in unneeded:
            self.files.discard(key)
        return len(unneeded)

    def sweep(self, age: timedelta) -> None:
        """Delete what crashes left behind. A file younger than `age` is spared: its row may be about to commit."""
        self.files.discard_partial(age)
        batches = ([key for key in keys if key.endswith((".npz", ".joblib"))] for keys in self.files.older_than(age))
        if swept := sum(map(self.discard_unneeded, batches)):
            log.info("swept leftover files", extra={"files": swept})
