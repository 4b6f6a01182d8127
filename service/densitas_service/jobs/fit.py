"""One fit, from its stored rows to its end. Safe to repeat, and to run on two workers at once."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from densitas_service.errors import NotFoundError, UnavailableError
from densitas_service.jobs.fitter import Beat, Failed, Fitted, FitterDiedError, Fitters
from densitas_service.records import UNFINISHED, Record
from densitas_service.settings import Settings
from densitas_service.storage import catalog, leftovers
from densitas_service.storage.files import artifact_key, checksum, rows_key
from densitas_service.storage.stores import Stores

log = logging.getLogger("densitas.fits")
T = TypeVar("T")

_ATTEMPTS = 5  # a process may die by chance, but a fit that is too large kills each one
_PROGRESS_STEP = 0.005  # each one recorded is a synced commit
_STORAGE_PATIENCE_SECONDS = 60.0  # outlasts a restart of the storage, and does not hold up the queue for long
_STOPPED = Failed("stopped")  # never recorded: the model has been cancelled or deleted


def _patiently(action: Callable[[], T], seconds: float = float("inf")) -> T:
    """Ride out an outage of the database or the storage."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(UnavailableError):
            return action()
        time.sleep(1)
    return action()


class FitJob:
    """One run of one model's fit, in a thread of the worker."""

    def __init__(self, model_id: str, settings: Settings, stores: Stores, fitters: Fitters) -> None:
        self._id = model_id
        self._settings = settings
        self._stores = stores
        self._fitters = fitters
        self._shown = Beat(0.0, "starting", 0)

    def run(self) -> None:
        """Do the fit unless it has ended, record its end, and delete its rows."""
        if record := _patiently(self._start):
            try:
                outcome = self._fit(record)
                if isinstance(outcome, Fitted):
                    self._store(outcome.artifact)
            except UnavailableError:
                outcome = Failed("the storage was full or could not be reached; post the fit again once it is mended")
            _patiently(lambda: self._finish(outcome))
        with suppress(UnavailableError):  # a sweep will
            self._stores.discard_leftovers(self._id)

    def _start(self) -> Record | None:
        with self._stores.transaction() as connection:
            if catalog.update_unfinished(connection, self._id, status="running", fraction=0.0, stage="starting"):
                return catalog.get(connection, self._id)
        return None

    def _fit(self, record: Record) -> Fitted | Failed:
        log.info("fit started", extra={"model_id": self._id})
        rows = _patiently(lambda: self._stores.files.get(rows_key(self._id)), _STORAGE_PATIENCE_SECONDS)
        for _ in range(_ATTEMPTS):
            try:
                return self._fitters.run(record, rows or b"", self._watch)
            except FitterDiedError:
                log.warning("a fit's process died", extra={"model_id": self._id})
        return Failed(f"the fit's process was killed {_ATTEMPTS} times, most likely for want of memory; use fewer rows")

    def _watch(self, beat: Beat | None, elapsed: float) -> Failed | None:
        """Record the progress, and say why the fit must stop, if it must."""
        seconds, most_bytes = self._settings.max_fit_seconds, self._settings.max_fit_bytes
        if elapsed > seconds:
            return Failed(
                f"the fit ran past the limit of {seconds:g} s; use fewer rows or a smaller grid, "
                "or raise DENSITAS_MAX_FIT_SECONDS"
            )
        if beat and beat.peak_bytes > most_bytes:
            return Failed(
                f"the fit ran out of memory (the limit is {most_bytes / 2**20:,.0f} MB); use fewer rows or columns, "
                "or raise DENSITAS_MAX_FIT_BYTES"
            )
        try:
            with suppress(UnavailableError), self._stores.transaction() as connection:
                if catalog.find(connection, self._id, "status")["status"] not in UNFINISHED:
                    return _STOPPED
                if beat and (beat.stage != self._shown.stage or beat.fraction >= self._shown.fraction + _PROGRESS_STEP):
                    self._shown = beat
                    catalog.update_unfinished(connection, self._id, fraction=beat.fraction, stage=beat.stage)
        except NotFoundError:
            return _STOPPED
        return None

    def _store(self, artifact: bytes) -> None:
        key = artifact_key(self._id, checksum(artifact))

        def announce() -> None:
            with self._stores.transaction() as connection:
                leftovers.add(connection, key, leftovers.WRITING_SECONDS)

        _patiently(announce)
        _patiently(lambda: self._stores.files.put(key, artifact), _STORAGE_PATIENCE_SECONDS)

    def _finish(self, outcome: Fitted | Failed) -> None:
        fields: dict[str, Any] = {"model_id": self._id}
        with self._stores.transaction() as connection:
            if isinstance(outcome, Failed):
                # The reason stays out of the log, as it may quote the rows. Postgres refuses NUL.
                ended = catalog.finish(connection, self._id, "failed", error=outcome.reason.replace("\0", ""))
                fields["status"] = "failed" if ended else "stopped"
            else:
                digest = checksum(outcome.artifact)
                reports = {"summary": outcome.summary, "holds_rows": outcome.holds_rows, "checksum": digest}
                key = artifact_key(self._id, digest)
                if ended := catalog.finish(connection, self._id, "ready", fraction=1.0, **reports):
                    catalog.count(connection, "fit_milliseconds", round(1000 * outcome.seconds))
                    leftovers.remove(connection, key)
                else:  # no model will hold it, so it is due at once
                    leftovers.add(connection, key)
                fields |= {"status": "ready" if ended else "stopped", "seconds": round(outcome.seconds, 3)}
        log.info("fit ended", extra=fields)
