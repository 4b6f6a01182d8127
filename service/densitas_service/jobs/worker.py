"""The worker process: takes jobs from the queue, and keeps the queue and the storage tidy.

It has no orderly shutdown. Its jobs are durable, so it stops by dying, and they start again here or elsewhere.
"""

import logging
import sys
import time
from contextlib import suppress
from importlib import import_module

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer

from densitas_service.chores import repeat
from densitas_service.errors import UnavailableError
from densitas_service.jobs import queue
from densitas_service.jobs.fit import FitJob
from densitas_service.jobs.fitter import Fitters
from densitas_service.jobs.presence import BEAT_SECONDS, ClusterPresence, LocalPresence
from densitas_service.settings import Settings
from densitas_service.storage import catalog, notices
from densitas_service.storage.database import is_embedded
from densitas_service.storage.leftovers import WRITING_SECONDS
from densitas_service.storage.stores import Stores

log = logging.getLogger("densitas.fits")

MAX_RESTARTS = 50
"""A fit whose worker has died this often is given up. High, as every restart of a server counts."""

_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_RECONCILE_SECONDS = 10.0  # how long a fit that DBOS gave up still seems to run
_JOBS_AT_ONCE = 500  # bounds the ids in one SQL statement
_SWEEP_SECONDS = 15.0  # how long a deleted model's files outlast an outage of the storage
_UNUSED_POLL_SECONDS = 3_600.0  # for DBOS's messages, schedules and own queue, all of which stay empty
_TIMEOUTS_POLL_SECONDS = 4.0  # for its timeouts and delays; it loses a lock if it pauses for five


def run_worker(settings: Settings, fitters: Fitters) -> None:
    """Run fits until this process is killed, or loses the database."""
    stores = Stores(settings)
    try:
        presence = LocalPresence() if is_embedded(settings) else ClusterPresence(stores.engine)
        _launch(settings, stores, fitters, presence.worker_id)
        repeat(queue.pass_on_wake_ups, BEAT_SECONDS)
        notices.follow(stores.engine, "densitas_fits", queue.wake_local_worker)
        repeat(lambda: reconcile(stores), _RECONCILE_SECONDS)
        repeat(stores.sweep, _SWEEP_SECONDS)
        repeat(lambda: stores.files.discard_partial(WRITING_SECONDS), WRITING_SECONDS)
        while True:
            presence.beat()
            time.sleep(BEAT_SECONDS)
    except sa.exc.DBAPIError as error:
        log.warning("the worker lost the database, and will start again", extra={"cause": str(error.orig)})
        sys.exit(1)


def _launch(settings: Settings, stores: Stores, fitters: Fitters, worker_id: str) -> None:
    dbos = DBOS(
        config={
            "name": queue.APPLICATION,
            "application_version": queue.VERSION,
            "executor_id": worker_id,
            "system_database_url": stores.engine.url.render_as_string(hide_password=False),
            "system_database_engine": stores.engine,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "enable_otlp": False,
            "notification_listener_polling_interval_sec": _UNUSED_POLL_SECONDS,
            "scheduler_polling_interval_sec": _UNUSED_POLL_SECONDS,
            "log_level": "WARNING",
        }
    )

    @DBOS.step(name="run")
    def run(model_id: str) -> None:
        FitJob(model_id, settings, stores, fitters).run()

    @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=MAX_RESTARTS)
    def fit(model_id: str) -> None:
        run(model_id)
        queue.wake_local_worker()

    queue.FitQueue(stores.engine).register(settings.fit_workers)
    _slow_unused_polling(dbos)
    DBOS.launch()
    log.info("worker ready", extra={"worker": worker_id, "fits_at_once": settings.fit_workers})


def _slow_unused_polling(dbos: DBOS) -> None:
    """DBOS has no setting for two polls, for features that go unused here, which are half of an idle worker's work."""
    dbos._registry.get_internal_queue()._polling_interval_sec = _UNUSED_POLL_SECONDS
    vars(import_module("dbos._workflow_commands"))["_BACKGROUND_JOBS_INTERVAL_SEC"] = _TIMEOUTS_POLL_SECONDS


def reconcile(stores: Stores) -> None:
    """Delete the jobs that have ended. DBOS tells no one when it gives a job up, so fail those jobs' models first."""
    while jobs := DBOS.list_workflows(status=_ENDED, limit=_JOBS_AT_ONCE, load_input=False, load_output=False):
        with stores.transaction() as connection:
            abandoned = set(catalog.unfinished(connection)) & {job.workflow_id for job in jobs}
        for model_id in abandoned:
            with stores.transaction() as connection:
                reason = "the fit was interrupted again and again, or its worker met an error; post it again"
                catalog.finish(connection, model_id, "failed", error=reason)
            with suppress(UnavailableError):  # a sweep will
                stores.discard_leftovers(model_id)
            log.error("fit abandoned", extra={"model_id": model_id})
        DBOS.delete_workflows([job.workflow_id for job in jobs])
