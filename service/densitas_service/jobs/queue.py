"""The DBOS queue of fits. A job's id is its model's id, which is also its only argument."""

import os
from contextlib import suppress
from multiprocessing.connection import wait

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, WorkflowSerializationFormat

from densitas_service.storage import notices

APPLICATION = "densitas"
# DBOS runs a job only under the version that queued it. Keep this across releases, or an upgrade strands the queue.
VERSION = "1"
QUEUE = "fits"
WORKFLOW = "fit"

_POLL_SECONDS = 5.0  # a worker is woken for each fit, so polling only makes up for a lost notice
# A look at the queue can come too early: before DBOS has freed the place of a fit that ended, or while another worker
# has the queue locked. So each wake-up is repeated after these pauses.
_ECHO_SECONDS = (0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64)
_PIPE_BYTES = 2**16  # all that a pipe holds, so that one read takes every wake-up

# A pipe shared with every process forked from this one. A byte in it wakes this machine's worker.
_wake_reader, _wake_writer = os.pipe()
os.set_blocking(_wake_writer, False)


def wake_local_worker() -> None:
    """Have this machine's worker look at the queue. Call after a fit is committed, or has ended."""
    with suppress(BlockingIOError):  # the pipe is full, so it will wake anyway
        os.write(_wake_writer, b".")


def announce(connection: sa.Connection) -> None:
    """Have a cluster's workers look at the queue, once this transaction commits."""
    notices.send(connection, "densitas_fits")


def pass_on_wake_ups() -> None:
    """In the worker: have DBOS look at the queue at each wake-up. Never returns."""
    pauses = iter(_ECHO_SECONDS)
    while True:
        if wait([_wake_reader], next(pauses, None)):
            os.read(_wake_reader, _PIPE_BYTES)
            pauses = iter(_ECHO_SECONDS)
        DBOS.wake_queue(QUEUE)


class FitQueue:
    """The queue as those who add to it see it."""

    def __init__(self, engine: sa.Engine) -> None:
        self._client = DBOSClient(
            system_database_engine=engine,
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            lazy=True,
            retry_connection_errors=False,
        )

    def register(self, fits_per_worker: int) -> None:
        """Create the queue, or set how many fits each of its workers runs at once."""
        self._client.register_queue(QUEUE, worker_concurrency=fits_per_worker, polling_interval_sec=_POLL_SECONDS)

    def add(self, connection: sa.Connection, model_id: str) -> None:
        """Queue a fit in the transaction that inserts its model, so that both exist or neither does."""
        self._client.enqueue_in_transaction(
            connection,
            {
                "workflow_name": WORKFLOW,
                "queue_name": QUEUE,
                "workflow_id": model_id,
                "app_version": VERSION,
                "serialization_type": WorkflowSerializationFormat.PORTABLE,
            },
            model_id,
        )
        announce(connection)
