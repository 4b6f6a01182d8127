"""The models and aliases of one deployment. Synchronous and thread-safe; knows nothing of HTTP."""

import logging
import re
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from densitas.columns import Dataset
from densitas.errors import InputError
from densitas.options import FitOptions
from densitas.retraining import without_row_weights
from densitas_service.cache import Loaded
from densitas_service.errors import ConflictError, DatabaseFullError, NotFoundError, QueueFullError, UnavailableError
from densitas_service.idempotency import KeyedRequest
from densitas_service.jobs.queue import FitQueue, wake_local_worker
from densitas_service.jobs.rows import pack_rows
from densitas_service.loader import Loader, find_ready
from densitas_service.readiness import Readiness
from densitas_service.records import UNFINISHED, Alias, Marks, Page, Record, Status
from densitas_service.settings import Settings
from densitas_service.storage import aliases, catalog, leftovers, notices
from densitas_service.storage.files import rows_key
from densitas_service.storage.stores import Stores
from densitas_service.succession import obstacle

log = logging.getLogger("densitas.registry")

_NO_MARKS = Marks()


class Registry:
    """A `name` is a model's id or an alias. Any method but `cached` may raise `UnavailableError`."""

    def __init__(self, settings: Settings) -> None:
        self.stores = Stores(settings)
        self.loader = Loader(self.stores, settings.cache_bytes)
        self.draining = threading.Event()
        """Set when the process is told to stop: requests should wait for a fit no longer."""
        self._queue = FitQueue(self.stores.engine)
        self._readiness = Readiness(self.stores)
        self._max_queued = settings.max_queued_fits
        self._has_query_key = settings.query_key is not None

    def submit(
        self,
        dataset: Dataset,
        options: FitOptions,
        idempotency_key: str | None = None,
        marks: Marks = _NO_MARKS,
        default_marks: Marks = _NO_MARKS,
    ) -> Record:
        """Store checked data and queue its fit. The same request with the same key gives the first one's model.

        `marks` are those that the caller gave. `default_marks`, such as the file's name, may differ in a retry.
        """
        options = without_row_weights(options)  # the dataset has them
        values = catalog.encode_marks(marks.over(default_marks), dataset.description)
        values |= {"options": catalog.encode(options), "description": catalog.encode(dataset.description)}
        keyed = None if idempotency_key is None else KeyedRequest(idempotency_key, dataset, options, marks)
        if keyed:
            values |= {"idempotency_key": keyed.key_digest, "fingerprint": keyed.fingerprint}
        try:
            record = self._accept(uuid.uuid4().hex, dataset, values, keyed)
        except DatabaseFullError:
            self._readiness.note_write(found_room=False)
            raise
        self._readiness.note_write(found_room=True)
        wake_local_worker()
        return record

    def get(self, name: str) -> Record:
        """A model's record, whatever its status."""
        with self.stores.transaction() as connection:
            return catalog.get(connection, name)

    def has_finished(self, name: str) -> bool:
        """Whether a model's fit has ended. Cheaper than `get`, for those who wait and ask again and again."""
        with self.stores.transaction() as connection:
            return catalog.find(connection, name, "status")["status"] not in UNFINISHED

    def page(self, limit: int = 100, cursor: str | None = None, status: Status | None = None, search: str = "") -> Page:
        """Models, newest first, from where the page with this `cursor` left off.

        Each word of `search` must be in the label, a tag or a column's name.
        """
        if cursor is not None and not re.fullmatch(r"[0-9]{1,18}", cursor):
            raise InputError("cursor: pass the one from the previous page, unchanged")
        with self.stores.transaction() as connection:
            return catalog.page(connection, limit, None if cursor is None else int(cursor), status, search)

    def update(self, name: str, marks: Marks) -> Record:
        """Change those of a model's marks that are not None, whatever its status."""
        with self._changing() as connection:
            record = catalog.get(connection, name)
            merged = marks.over(Marks(record.label, record.tags, record.expose_rows))
            catalog.update_any(connection, record.id, **catalog.encode_marks(merged, record.description))
            record = catalog.get(connection, record.id)
        log.info("model updated", extra={"model_id": record.id, "expose_rows": record.expose_rows})
        return record

    def cancel(self, name: str) -> Record:
        """Stop a fit. Repeating it is harmless; ConflictError if the model is ready or has failed."""

        def end_fit() -> Record:
            with self.stores.transaction() as connection:
                model_id = catalog.find(connection, name, "id")["id"]
                catalog.finish(connection, model_id, "cancelled")
                return catalog.get(connection, model_id)

        record = self.stores.reserve.despite_full_disk(end_fit)
        if record.status != "cancelled":
            raise ConflictError(
                f"the fit has already ended, and model {record.id} is {record.status}; delete it instead"
            )
        with suppress(UnavailableError):  # a sweep will
            self.stores.discard_leftovers(record.id)
        return record

    def delete(self, name: str) -> None:
        """Remove a model and its files, stopping its fit. ConflictError while an alias points to it.

        It returns only once the files are gone. If the storage fails, calling it again goes on from there.
        """

        def delete_record() -> str:
            with self._changing() as connection:
                model_id: str = catalog.find(connection, name, "id")["id"]
                if pointers := aliases.pointing_to(connection, model_id):
                    raise ConflictError(
                        f"the alias {pointers[0].name!r} points to model {model_id}; move or delete the alias first"
                    )
                catalog.delete(connection, model_id)
                return model_id

        try:
            model_id = self.stores.reserve.despite_full_disk(delete_record)
        except NotFoundError:
            with self.stores.transaction() as connection:
                if not (catalog.NAME.fullmatch(name) and leftovers.of_model(connection, name)):
                    raise
            model_id = name
        try:
            self.stores.discard_leftovers(model_id)
        except UnavailableError as error:
            raise UnavailableError(
                f"model {model_id} is deleted, but the storage still has its files; the service will keep trying"
            ) from error
        log.info("model deleted", extra={"model_id": model_id})

    def set_alias(self, name: str, model_id: str, force: bool = False) -> Alias:
        """Point an alias at a model. Repeating it changes nothing.

        InputError for a bad name. NotFoundError or ConflictError unless the model is ready. Without `force`,
        ConflictError if it could not answer the queries of the alias's present model.
        """
        aliases.check_name(name)
        with self._changing() as connection:
            model_id, present = find_ready(connection, model_id).id, aliases.find(connection, name)
            if present and present.model_id == model_id:
                return present
            if present and not force:
                old, new = catalog.get(connection, present.model_id), catalog.get(connection, model_id)
                if reason := obstacle(old, new, self._has_query_key):
                    raise ConflictError(
                        f"model {model_id} cannot answer the queries that {name!r} gets now: {reason}. "
                        "To move the alias all the same, set force to true"
                    )
            alias = aliases.put(connection, name, model_id)
        log.info("alias set", extra={"alias": name, "model_id": alias.model_id})
        return alias

    def rollback(self, name: str, if_model_id: str | None = None) -> Alias:
        """Undo an alias's last move that has not been undone.

        ConflictError if there is none, if its model is gone, or if `if_model_id` is not where the alias points now.
        """
        with self._changing() as connection:
            present = aliases.get(connection, name)
            if if_model_id not in (None, present.model_id):
                raise ConflictError(f"the alias {name!r} has moved, and now points to model {present.model_id}")
            if (previous := present.previous_model_id) is None:
                raise ConflictError(f"the alias {name!r} has no earlier model to go back to")
            try:
                find_ready(connection, previous)
            except NotFoundError:
                raise ConflictError(
                    f"the alias {name!r} pointed to model {previous}, which has been deleted; point it at another"
                ) from None
            alias = aliases.put(connection, name, previous, is_rollback=True)
        log.info("alias rolled back", extra={"alias": name, "model_id": alias.model_id})
        return alias

    def alias(self, name: str) -> Alias:
        """Where one alias points."""
        with self.stores.transaction() as connection:
            return aliases.get(connection, name)

    def aliases(self) -> list[Alias]:
        """Every alias, by name."""
        with self.stores.transaction() as connection:
            return aliases.every(connection)

    def delete_alias(self, name: str) -> None:
        """Remove an alias, and leave its model."""

        def delete_record() -> None:
            with self._changing() as connection:
                aliases.delete(connection, aliases.get(connection, name).name)

        self.stores.reserve.despite_full_disk(delete_record)

    def cached(self, name: str) -> Loaded | None:
        """The model, if this process holds it. No I/O, so it is safe on an event loop."""
        return self.loader.cached(name)

    def model(self, name: str) -> Loaded:
        """The model. NotFoundError; ConflictError unless it is ready; ModelFileError if its artifact is damaged."""
        return self.loader.model(name)

    def artifact(self, name: str) -> bytes:
        """A ready model's file, checked against its checksum."""
        return self.loader.artifact(name)[1]

    def check_ready(self) -> None:
        """Raise `UnavailableError`, with the reason, unless a fit would be accepted and run now."""
        if self.draining.is_set():
            raise UnavailableError("the service is stopping")
        self._readiness.check()

    def _accept(self, model_id: str, dataset: Dataset, values: dict[str, Any], keyed: KeyedRequest | None) -> Record:
        with self.stores.transaction() as connection:
            if earlier := self._admit(connection, keyed):
                return earlier
            self.stores.reserve.keep()
            leftovers.add(connection, rows_key(model_id), leftovers.WRITING_SECONDS)
        self.stores.files.put(rows_key(model_id), pack_rows(dataset))
        try:
            with self.stores.transaction() as connection:
                number = catalog.count(connection, "accepted")
                if earlier := self._admit(connection, keyed):  # again, now that other requests must wait
                    connection.rollback()
                else:
                    catalog.insert(connection, id=model_id, number=number, **values)
                    leftovers.remove(connection, rows_key(model_id))
                    self._queue.add(connection, model_id)
                    return catalog.get(connection, model_id)
        except (QueueFullError, InputError):
            self.stores.discard_leftovers(model_id)
            raise
        self.stores.discard_leftovers(model_id)
        return earlier

    def _admit(self, connection: sa.Connection, keyed: KeyedRequest | None) -> Record | None:
        """The model of an earlier request with this idempotency key, or else None if the queue has room."""
        if keyed and (earlier := catalog.with_key(connection, keyed.key_digest)):
            if not keyed.repeats(earlier["options"], earlier["fingerprint"]):
                raise InputError("this Idempotency-Key came with other data or options before; use a new key")
            return catalog.get(connection, earlier["id"])
        if catalog.queue_length(connection) >= self._max_queued:
            raise QueueFullError(
                f"{self._max_queued:,} fits are waiting, which is the limit (DENSITAS_MAX_QUEUED_FITS); try again later"
            )
        return None

    @contextmanager
    def _changing(self) -> Iterator[sa.Connection]:
        """A transaction that caches must hear of. These take turns, so no alias is set to a model being deleted."""
        with self.stores.transaction() as connection:
            catalog.count(connection, "revision")
            yield connection
            notices.send(connection, "densitas_changes")
        self.loader.announce_change()
