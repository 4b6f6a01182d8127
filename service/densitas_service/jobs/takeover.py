"""Move a dead worker's fits to the living. DBOS notices no deaths, so each worker holds a Postgres advisory lock."""

import logging

import sqlalchemy as sa
from dbos import DBOS

log = logging.getLogger("densitas.fits")

# Postgres ends a session that is silent for this long, which frees the lock of a frozen or unplugged machine.
_SILENCE = "6s"


def _key(worker_id: str) -> sa.Function[int]:
    return sa.func.hashtextextended(worker_id, 0)


class Presence:
    """This worker's lock. If a call raises, the lock may be gone and its fits with it, so the worker must exit."""

    def __init__(self, engine: sa.Engine, worker_id: str) -> None:
        self._worker_id = worker_id
        self._connection = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        self._connection.execute(sa.select(sa.func.pg_advisory_lock(_key(worker_id))))

    def beat(self) -> None:
        """Call every second or so."""
        self._connection.execute(sa.select(sa.func.set_config("idle_session_timeout", _SILENCE, False)))
        running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        for other in {job.executor_id for job in running if job.executor_id} - {self._worker_id}:
            # A lock that can be had is a dead worker's. It is let go as the statement ends.
            if self._connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(_key(other)))):
                fits = [job.workflow_id for job in DBOS.recover_workflows([other])]
                log.warning("took over from a dead worker", extra={"worker": other, "model_ids": fits})
