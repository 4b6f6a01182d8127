"""Which workers are alive. DBOS notices no deaths, so in a cluster each worker holds a Postgres advisory lock."""

import logging
import mmap
import struct
import time
import uuid

import sqlalchemy as sa
from dbos import DBOS

from densitas_service.jobs import queue
from densitas_service.storage.schema import MIGRATION_LOCK

log = logging.getLogger("densitas.fits")

BEAT_SECONDS = 1.5
"""How often a worker shows that it is alive, and looks for dead ones. A takeover is late by up to this."""

# A worker that is silent for this long is taken for dead: Postgres ends its session, which frees its lock.
_SILENCE_SECONDS = 6
_ANY_WORKER = sa.text(
    "SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND granted AND objid <> :migration"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))"
).bindparams(sa.bindparam("migration", MIGRATION_LOCK, literal_execute=True))
# Asked of DBOS's table directly: through its API, this alone would be a quarter of an idle worker's CPU time.
_BUSY_WORKERS = "SELECT DISTINCT executor_id FROM dbos.workflow_status WHERE status = 'PENDING'"

# With SQLite: the time of the worker's last beat, in memory shared with every process forked from this one.
_last_beat = mmap.mmap(-1, struct.calcsize("d"))


def any_worker(connection: sa.Connection) -> bool:
    """Whether the deployment has a live worker."""
    if connection.dialect.name == "sqlite":
        return bool(time.monotonic() - struct.unpack_from("d", _last_beat)[0] < _SILENCE_SECONDS)
    return bool(connection.scalar(_ANY_WORKER))


class LocalPresence:
    """The one worker of a SQLite deployment."""

    worker_id = "embedded"  # DBOS resumes its own id's jobs at launch, so each worker takes over from the last

    def beat(self) -> None:
        """Call every `BEAT_SECONDS`."""
        _last_beat[:] = struct.pack("d", time.monotonic())


class ClusterPresence:
    """A worker's lock. If a call raises, the lock may be gone and its fits with it, so the worker must exit."""

    def __init__(self, engine: sa.Engine) -> None:
        self.worker_id = uuid.uuid4().hex
        self._connection = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        self._connection.exec_driver_sql(f"SET idle_session_timeout = '{_SILENCE_SECONDS}s'")
        self._connection.execute(sa.select(sa.func.pg_advisory_lock(_key(self.worker_id))))

    def beat(self) -> None:
        """Call every `BEAT_SECONDS`. It also moves dead workers' fits back to the queue."""
        for other in set(self._connection.exec_driver_sql(_BUSY_WORKERS).scalars()) - {self.worker_id, None}:
            # A lock that can be had is a dead worker's. It is let go as the statement ends.
            if self._connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(_key(other)))):
                fits = [job.workflow_id for job in DBOS.recover_workflows([other])]
                log.warning("took over from a dead worker", extra={"worker": other, "model_ids": fits})
                queue.announce(self._connection)


def _key(worker_id: str) -> sa.Function[int]:
    return sa.func.hashtextextended(worker_id, 0)
