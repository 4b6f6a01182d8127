"""The worker process: takes jobs from the queue, and keeps the queue and the storage tidy.

It has no orderly shutdown. Its jobs are durable, so it stops by dying, and they start again here or elsewhere.
"""

import logging
import sys
import time
import uuid
from datetime import timedelta

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer

from densitas_service.chores import repeat
from densitas_service.jobs import queue
from densitas_service.jobs.fit import FitJob
from densitas_service.jobs.fitter import Fitters
from densitas_service.jobs.takeover import Presence
from densitas_service.settings import Settings
from densitas_service.storage import catalog
from densitas_service.storage.database import is_embedded
from densitas_service.storage.files import rows_key
from densitas_service.storage.stores import Stores

log = logging.getLogger("densitas.fits")

MAX_RESTARTS = 50
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_SWEEP_INTERVAL = timedelta(minutes=15)


def run_worker(settings: Settings, fitters: Fitters) -> None:
    stores = Stores(settings)
    # DBOS resumes its own id's jobs at launch. With SQLite there is one worker at a time, so one id will do.
    worker_id = "embedded" if is_embedded(settings) else uuid.uuid4().hex
    try:
        presence = None if is_embedded(settings) else Presence(stores.engine, worker_id)
        _launch(settings, stores, fitters, worker_id)
        repeat(lambda: reconcile(stores), 5.0)
        repeat(lambda: stores.sweep(_SWEEP_INTERVAL), _SWEEP_INTERVAL.total_seconds())
        while True:
            if presence:
                presence.beat()
            time.sleep(1)
    except sa.exc.DBAPIError as error:
        log.warning("the worker lost the database, and will start again", extra={"cause": str(error.orig)})
        sys.exit(1)


def _launch(settings: Settings, stores: Stores, fitters: Fitters, worker_id: str) -> None:
    DBOS(
        config={
            "name": queue.APPLICATION,
            "application_version": queue.VERSION,
            "executor_id": worker_id,
            "system_database_url": stores.engine.url.render_as_string(hide_password=False),
            "system_database_engine": stores.engine,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "enable_otlp": False,
            "log_level": "WARNING",
        }
    )

    @DBOS.step(name="run")
    def run(model_id: str) -> None:
        FitJob(model_id, settings, stores, fitters).run()

    @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=MAX_RESTARTS)
    def fit(model_id: str) -> None:
        run(model_id)

    queue.FitQueue(stores.engine).register(settings.fit_workers)
    DBOS.launch()
    log.info("worker ready", extra={"worker": worker_id, "fits_at_once": settings.fit_workers})


def reconcile(stores: Stores) -> None:
    """Delete the jobs that have ended. DBOS tells no one when it gives a job up, so fail those jobs' models first."""
    while jobs := DBOS.list_workflows(status=_ENDED, limit=500, load_input=False, load_output=False):
        with stores.transaction() as connection:
            abandoned = set(catalog.unfinished(connection)) & {job.workflow_id for job in jobs}
        for model_id in abandoned:
            with stores.transaction() as connection:
                reason = "the fit was interrupted again and again, or its worker met an error; post it again"
                catalog.finish(connection, model_id, "failed", error=reason)
            stores.files.discard(rows_key(model_id))
            log.error("fit abandoned", extra={"model_id": model_id})
        DBOS.delete_workflows([job.workflow_id for job in jobs])
